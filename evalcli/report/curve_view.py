"""How results of `curve` and `sweep` are shown."""

from collections.abc import Iterator

import numpy as np

from evalcli.report.charts import charts_of, sweep_chart
from evalcli.report.document import Block, Charts, Paragraph, TextTable, from_columns, shown, span
from evalcli.results import Curve, CurveResult, SweepResult
from evalcli.text import shortest

_MOST_THRESHOLDS, _MOST_ON_A_PAGE = 10_000, 201
_TOP_SHARES = np.array([1, 5, 10, 20, 30, 40, 50, 75]) / 100
_MOST_TABLES, _MOST_BINS = 2, 20


def curve_blocks(result: CurveResult, with_curves: bool) -> Iterator[Block]:
    charts = charts_of(result.curves)
    if with_curves or not result.figure:
        yield Charts(charts)
    else:
        yield Paragraph(f"Wrote {result.figure}: {'; '.join(chart.title for chart in charts)}.")
        yield from (
            Paragraph(f"{it.name}: {it.legend}")
            for chart in charts
            if not chart.density
            for it in chart.series
            if it.legend
        )
    for kind in ("calibration", "gain"):
        alike = [it for it in result.curves if it.kind == kind and len(it.points) and len(it.bins) <= _MOST_BINS]
        for curve in alike if len(alike) <= _MOST_TABLES else ():
            yield _lifts(curve) if kind == "gain" else _bins(curve, result.settings["level"])
    yield from map(Paragraph, result.verdicts)


def _bins(curve: Curve, level: float) -> TextTable:
    columns = {
        "rows": [f"{it.rows:,}" for it in curve.bins],
        "predicted": list(map(shown, curve.points[:, 0].tolist())),
        "observed": list(map(shown, curve.points[:, 1].tolist())),
        f"{100 * level:g}% CI": list(map(span, curve.bins)),
    }
    return from_columns(columns, f"Calibration of {curve.model}", names=0)


def _lifts(curve: Curve) -> TextTable:
    recall = np.interp(_TOP_SHARES, *curve.points.T)
    figures = {"recall": recall, "precision": recall * (curve.chance or 0) / _TOP_SHARES, "lift": recall / _TOP_SHARES}
    columns = {"top": [f"{it:.0%}" for it in _TOP_SHARES]} | {
        name: list(map(shown, it.tolist())) for name, it in figures.items()
    }
    return from_columns(columns, f"Lift of {curve.model}", names=0)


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
