"""The critical-difference diagram, with a row for each model."""

from rich.cells import cell_len

from evalcli.report.screen import Line, Screen
from evalcli.results.compare import Friedman

CAPTION = "A bar joins models closer than the critical difference, {:.2f}."


def diagram_lines(friedman: Friedman, screen: Screen) -> list[Line]:
    ranks = sorted(((rank, screen.safe(name)) for name, rank in friedman.ranks.items()), key=lambda item: item[0])
    dot, faint, bar, floor, notch = "*.=-+" if screen.ascii else "●·━─┬"
    margin = max(cell_len(name) for _, name in [*ranks, (0, "mean rank")]) + 7
    scale = max(min(screen.width - margin - 3, 60), 10) / (len(ranks) - 1)

    def place(rank: float) -> int:
        return round((rank - 1) * scale)

    axis, numbers = [floor] * (place(len(ranks)) + 1), ""
    for tick in range(1, len(ranks) + 1):
        if place(tick) >= len(numbers):
            axis[place(tick)], numbers = notch, numbers.ljust(place(tick)) + f"{tick} "
    lines: list[Line] = [[("Critical-difference diagram", "bold")], [("mean rank".ljust(margin) + numbers, "dim")]]
    lines.append([(" " * margin + "".join(axis), "dim")])
    for rank, name in ranks:
        label = f"{name}{' ' * (margin - 7 - cell_len(name))}{rank:6.2f} "
        lines.append([(label, ""), (faint * place(rank), "dim"), (dot, "cyan")])
    for first, last in cliques([rank for rank, _ in ranks], friedman.critical_difference):
        lines.append([(" " * (margin + place(first)), ""), (bar * (place(last) - place(first) + 1), "yellow")])
    return lines


def cliques(ranks: list[float], critical_difference: float) -> list[tuple[float, float]]:
    """The longest runs of rising ranks that the test cannot tell apart."""
    runs, reached = [], 0
    for start, rank in enumerate(ranks):
        end = max(at for at, other in enumerate(ranks) if other - rank < critical_difference)
        if end > max(start, reached):
            runs.append((rank, ranks[end]))
            reached = end
    return runs
