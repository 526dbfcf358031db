"""Values with their intervals, as plots for a page. Each repeats what a table beside it says."""

import math
from collections.abc import Iterator

from evalcli.report.document import IntervalPlot, IntervalPlots, PlottedRow, Tone
from evalcli.results.compare import Comparison, SliceComparison, surely_better
from evalcli.results.fit import FitResult
from evalcli.results.score import Group, ScoreResult
from evalcli.text import key_text

_MOST_PLOTS, _MOST_ROWS = 6, 60


def tone_of(it: Comparison | SliceComparison, model: str, level: float) -> Tone:
    if winner := surely_better(it, level):
        return "good" if winner == model else "bad"
    return ""


def _block(plots: list[IntervalPlot]) -> Iterator[IntervalPlots]:
    if drawn := [it for it in plots if 0 < len(it.rows) <= _MOST_ROWS][:_MOST_PLOTS]:
        yield IntervalPlots(drawn)


def of_groups(result: ScoreResult, groups: list[Group]) -> Iterator[IntervalPlots]:
    def row(group: Group, metric: str, value: float) -> PlottedRow:
        ends = (it.low, it.high) if (it := group.intervals.get(metric)) else (None, None)
        return PlottedRow(", ".join(group.key.values()), value, *ends, "faint" if group.excluded else "")

    plots = []
    for metric, pooled in result.metrics.items():
        rows = [row(it, metric, value) for it in groups if (value := it.metrics[metric]) is not None]
        plots.append(
            IntervalPlot(f"{metric} by {', '.join(groups[0].key)}", f"{metric} (dotted: all rows)", rows, pooled)
        )
    return _block(plots)


def of_comparisons(comparisons: list[Comparison], level: float) -> Iterator[IntervalPlots]:
    plots = []
    for metric in dict.fromkeys(it.metric for it in comparisons):
        alike = [it for it in comparisons if it.metric == metric]
        rows, with_slices = [], sum(len(it.groups) + 1 for it in alike) <= _MOST_ROWS
        for it in alike:
            parts: list[tuple[str, Comparison | SliceComparison]] = [(it.model, it)]
            parts += [(key_text(own.key), own) for own in it.groups if with_slices]
            rows += [
                PlottedRow(name, own.diff, own.low, own.high, tone_of(own, it.model, level))
                for name, own in parts
                if own.diff is not None
            ]
        plots.append(IntervalPlot(metric, f"difference from {alike[0].baseline}", rows, 0))
    return _block([it for it in plots if any(row.low is not None for row in it.rows)])


def of_coefficients(result: FitResult, unsure: set[str]) -> Iterator[IntervalPlots]:
    terms = dict(list(result.coefficients.items())[1:])
    ends = [end for it in terms.values() for end in (it.estimate, it.low, it.high) if end is not None]
    is_ratio = result.settings["model"] == "logit" and all(abs(end) < 50 for end in ends)

    def scaled(value: float | None) -> float | None:
        return math.exp(value) if is_ratio and value is not None else value

    rows = [
        PlottedRow(name, scaled(it.estimate) or 0, scaled(it.low), scaled(it.high), "faint" if name in unsure else "")
        for name, it in terms.items()
    ]
    title, label = ("Odds ratios", "odds ratio") if is_ratio else ("Coefficients", "estimate")
    return _block([IntervalPlot(title, f"{label}, for one unit of each", rows, float(is_ratio), is_ratio)])
