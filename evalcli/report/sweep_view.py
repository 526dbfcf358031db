"""How a result of `sweep` is shown."""

from collections.abc import Iterator

import numpy as np

from evalcli.report.charts import sweep_chart
from evalcli.report.document import Block, Charts, Paragraph, TextTable, from_columns, shown
from evalcli.results.sweep import SweepResult
from evalcli.text import shortest

_MOST_THRESHOLDS, _MOST_ON_A_PAGE = 10_000, 201


def sweep_blocks(result: SweepResult, with_curves: bool) -> Iterator[Block]:
    table = _thresholds(result, _MOST_ON_A_PAGE if with_curves else _MOST_THRESHOLDS)
    if not with_curves:
        yield table
    if with_curves or result.plot:
        yield Charts(sweep_chart(result))
    if result.best:
        within = f" with {' and '.join(limits)}" if (limits := result.settings["subject_to"]) else ""
        row = [shortest(value or 0) if name == "threshold" else shown(value) for name, value in result.best.items()]
        yield TextTable(list(result.best), [row], f"Best {result.settings['best']}{within}", tones={(0, 0): "strong"})
    if result.break_even is not None:
        yield Paragraph(f"Break-even point, where precision equals recall: {shown(result.break_even)}")
    if with_curves:
        table.title = table.title or "Each threshold"
        yield table


def _thresholds(result: SweepResult, most: int) -> TextTable:
    total = len(result.table["threshold"])
    chosen = np.unique(np.linspace(0, total - 1, min(total, most)).round().astype(int))
    columns = {
        name: ["-" if it != it else shown(it) for it in values[chosen].tolist()]
        for name, values in result.table.items()
    }
    spelled = columns["threshold"] = [shortest(it) for it in result.table["threshold"][chosen]]
    # Trailing zeros line the decimal points up, where the thresholds are short.
    if (decimals := max(len(it.partition(".")[2]) for it in spelled)) <= 6 and "e" not in "".join(spelled):
        columns["threshold"] = [f"{float(it):.{decimals}f}" for it in spelled]
    title = f"{len(chosen):,} of {total:,} thresholds (--format csv has all)" if len(chosen) < total else ""
    return from_columns(columns, title)
