"""A result's main table as CSV, at full precision and safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from evalcli import results
from evalcli.results import listed_fields
from evalcli.text import FORMULA_STARTS, PLAIN_NUMBER, visible

_SLICE_ROWS = 1 << 18


def csv_text(result: results.Result) -> Iterator[str]:
    if isinstance(result, results.SweepResult):
        yield _written([list(result.table)])
        yield from _long(result.table)
    elif isinstance(result, results.CurveResult):
        yield _written([["model", "kind", "x", "y"]])
        for curve in result.curves:
            yield from _long(
                {"x": curve.points[:, 0], "y": curve.points[:, 1]}, model=_as_text(curve.model), kind=curve.kind
            )
    elif isinstance(result, results.DiagnoseResult):
        rows = ([" and ".join(it.where), it.rows, it.value, it.rest, it.p_adjusted] for it in result.slices)
        yield _written([["where", "rows", "value", "rest", "p_adjusted"], *rows])
    elif isinstance(result, results.ScoreResult):
        yield _written(_score_rows(result))
    elif isinstance(result, results.CompareResult) and "by" in result.settings.get("columns", {}):
        yield _written(_sliced_comparison_rows(result))
    else:
        yield _written(_record_rows(_records(result)))


@lru_cache(1024)
def _as_text(text: str) -> str:
    is_formula = text.lstrip().startswith(FORMULA_STARTS) and not PLAIN_NUMBER.fullmatch(text)
    return "'" + visible(text) if is_formula else visible(text)


def _written(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [_as_text(it) if isinstance(it, str) else it for it in row] for row in rows
    )
    return text.getvalue()


def _long(columns: dict[str, Any], **constants: str) -> Iterator[str]:
    import polars as pl

    for rows in pl.DataFrame(columns, nan_to_null=True).iter_slices(_SLICE_ROWS):
        yield rows.select(*(pl.lit(it).alias(name) for name, it in constants.items()), pl.all()).write_csv(
            include_header=False
        )


def _score_rows(result: results.ScoreResult) -> Iterator[list[Any]]:
    """The pooled values come first, with the group columns empty."""
    by = dict.fromkeys(result.groups[0].key if result.groups else (), "")
    yield [*by, "rows", "metric", "value", "low", "high"]
    for group in (results.Group(by, result.rows, result.metrics, result.intervals), *result.groups):
        for name, value in group.metrics.items():
            ends = (it.low, it.high) if (it := group.intervals.get(name)) else (None, None)
            yield [*group.key.values(), group.rows, name, value, *ends]


def _sliced_comparison_rows(result: results.CompareResult) -> Iterator[list[Any]]:
    """The pooled comparisons come first, with the group columns empty."""
    records, groups = _records(result), {model.name: model.groups for model in result.models}
    by = list(result.models[0].groups[0].key)
    yield [*records[0], "rows", *by]
    for record in records:
        yield [*record.values(), result.rows, *[""] * len(by)]
    for record, it in zip(records, result.comparisons, strict=True):
        for own, after, before in zip(it.groups, groups[it.model], groups[it.baseline], strict=False):
            values = {"statistic": None, "value": after.metrics[it.metric], "baseline_value": before.metrics[it.metric]}
            cells = record | listed_fields(own) | values
            yield [*(cells[name] for name in record), own.rows, *own.key.values()]


def _record_rows(records: list[dict[str, Any]]) -> list[Iterable[Any]]:
    return [list(records[0]), *(record.values() for record in records)] if records else []


def _records(result: results.Result) -> list[dict[str, Any]]:
    match result:
        case results.CompareResult():
            values = {model.name: model.metrics for model in result.models}
            return [
                {name: value for name, value in listed_fields(it).items() if name != "groups"}
                | {"value": values[it.model][it.metric], "baseline_value": values[it.baseline][it.metric]}
                for it in result.comparisons
            ]
        case results.SplitResult():
            return [
                {"name": it.name, "train": it.train, "validation": it.validation, "test": it.test}
                for it in result.parts
            ]
        case results.RunResult():
            return [
                {
                    "model": it.name,
                    "metric": name,
                    "train": it.train[name],
                    "test": value,
                    "test_std": it.test_std.get(name),
                    "winner_test": result.winner_test[name] if it.name == result.winner else None,
                }
                for it in result.models
                for name, value in it.test.items()
            ]
        case results.FitResult():
            return result.version_space or [
                {"term": name} | listed_fields(it) for name, it in result.coefficients.items()
            ]
    assert isinstance(result, results.MetricList)
    return [
        {name: value for name, value in listed_fields(it).items() if name != "range"}
        | {"aliases": " ".join(it.aliases), "lowest": it.range[0], "highest": it.range[1]}
        for it in result.metrics
    ]
