"""How a result of `curve` is shown."""

from collections.abc import Iterator

import numpy as np

from evalcli.report.charts import charts_of
from evalcli.report.document import Block, Charts, Paragraph, TextTable, from_columns, interval_title, shown, span
from evalcli.results.curve import Curve, CurveResult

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
            yield _lifts(curve) if kind == "gain" else _bins(curve, interval_title(result))
    yield from map(Paragraph, result.verdicts)


def _bins(curve: Curve, interval: str) -> TextTable:
    columns = {
        "rows": [f"{it.rows:,}" for it in curve.bins],
        "predicted": list(map(shown, curve.points[:, 0].tolist())),
        "observed": list(map(shown, curve.points[:, 1].tolist())),
        interval: list(map(span, curve.bins)),
    }
    return from_columns(columns, f"Calibration of {curve.model}", names=0)


def _lifts(curve: Curve) -> TextTable:
    recall = np.interp(_TOP_SHARES, *curve.points.T)
    figures = {"recall": recall, "precision": recall * (curve.chance or 0) / _TOP_SHARES, "lift": recall / _TOP_SHARES}
    columns = {"top": [f"{it:.0%}" for it in _TOP_SHARES]} | {
        name: list(map(shown, it.tolist())) for name, it in figures.items()
    }
    return from_columns(columns, f"Lift of {curve.model}", names=0)
