"""The answer of a comparison in one line: who is better, by how much and how surely."""

from collections.abc import Sequence

from evalcli.metrics.record import REGISTRY
from evalcli.results.compare import Comparison, SliceComparison, adjusted_p_text, surely_better
from evalcli.text import key_text, rounded


def verdict(comparisons: Sequence[Comparison], level: float, evidence: str = "These rows") -> str:
    """A sure difference comes first, then the first metric, then p."""
    metrics = list(dict.fromkeys(it.metric for it in comparisons))
    sure = [it for it in comparisons if surely_better(it, level)]

    def rank(it: Comparison) -> tuple[float, ...]:
        return metrics.index(it.metric), it.better != it.model, -abs(it.diff or 0) if sure else it.p or 1

    chosen = min(sure or comparisons, key=rank)
    if chosen.diff is None:
        return f"{evidence} cannot compare {chosen.model} with {chosen.baseline}: {chosen.metric} is undefined."
    if sure:
        return _on_winner(chosen, sure, level) + _on_slices(comparisons, level)
    who = chosen.model if len({it.model for it in comparisons}) == 1 else f"any model, even {chosen.model},"
    difference = f"{chosen.metric} differs by {rounded(chosen.diff, True)} ({surety(chosen, level)})"
    return f"{evidence} cannot tell {who} from {chosen.baseline}: {difference}.{_on_slices(comparisons, level)}"


def _on_winner(chosen: Comparison, sure: list[Comparison], level: float) -> str:
    assert chosen.diff is not None
    loser = chosen.baseline if chosen.better == chosen.model else chosen.model
    against = [it.metric for it in sure if it.model == chosen.model and it.better != chosen.better]
    but = f", but loses on {', '.join(against)}" if against else ""
    record = REGISTRY.get(chosen.metric.lower())
    by = ", which differs by" if record and record.ideal is not None else " by"
    amount = f"{rounded(abs(chosen.diff))} ({surety(chosen, level, flip=chosen.diff < 0)})"
    return f"{chosen.better} beats {loser} on {chosen.metric}{by} {amount}{but}."


def _on_slices(comparisons: Sequence[Comparison], level: float) -> str:
    for it in comparisons:
        if (worst := it.worst_slice(level)) and worst.diff is not None:
            others = sum(surely_better(group, level) == it.baseline for group in it.groups) - 1
            more = f", and in {others:,} more of the slices" if others else ""
            amount = f"{it.metric} differs by {rounded(worst.diff, True)} ({surety(worst, level)})"
            return f" {it.model} is worse in {key_text(worst.key)}, where {amount}{more}."
    return ""


def surety(it: Comparison | SliceComparison, level: float, flip: bool = False) -> str:
    """An interval is not adjusted, so it is left out where it would seem to say more than the adjusted p."""
    if it.p is None or it.p_adjusted is None:
        return "no test is possible"
    p = adjusted_p_text(it)
    if it.low is None or it.high is None or it.p < 1 - level <= it.p_adjusted:
        return p
    low, high = (-it.high, -it.low) if flip else (it.low, it.high)
    return f"{100 * level:g}% CI {rounded(low)} to {rounded(high)}, {p}"
