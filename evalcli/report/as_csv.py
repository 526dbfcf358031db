"""A result's main table as CSV, at full precision and safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from evalcli.results import Result, listed_fields
from evalcli.text import FORMULA_STARTS, PLAIN_NUMBER, visible

if TYPE_CHECKING:
    from evalcli.results.compare import CompareResult
    from evalcli.results.curve import CurveResult
    from evalcli.results.diagnose import DiagnoseResult
    from evalcli.results.fit import FitResult
    from evalcli.results.metrics import MetricList
    from evalcli.results.run import RunResult
    from evalcli.results.score import ScoreResult
    from evalcli.results.split import SplitResult
    from evalcli.results.sweep import SweepResult


def csv_text(result: Result) -> Iterator[str]:
    return _TABLES[result.command](result)


def _as_text(text: str) -> str:
    is_formula = text.lstrip().startswith(FORMULA_STARTS) and not PLAIN_NUMBER.fullmatch(text)
    return "'" + visible(text) if is_formula else visible(text)


def _safe(row: Iterable[Any]) -> list[Any]:
    return [_as_text(it) if isinstance(it, str) else it for it in row]


def _written(safe_rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(safe_rows)
    return text.getvalue()


def _of_records(records: list[dict[str, Any]]) -> Iterator[str]:
    if records:
        yield _written(map(_safe, [records[0], *(it.values() for it in records)]))


def _long(columns: Mapping[str, Any], **constants: str) -> Iterator[str]:
    import polars as pl

    from evalcli.report.long_tables import in_pieces

    before = [pl.lit(_as_text(it)).alias(name) for name, it in constants.items()]
    return in_pieces(columns, lambda rows: rows.select(*before, pl.all()).write_csv(include_header=False))


def _sweep(result: "SweepResult") -> Iterator[str]:
    yield _written([_safe(result.table)])
    yield from _long(result.table)


def _curve(result: "CurveResult") -> Iterator[str]:
    yield _written([["model", "kind", "x", "y"]])
    for curve in result.curves:
        yield from _long({"x": curve.points[:, 0], "y": curve.points[:, 1]}, model=curve.model, kind=curve.kind)


def _diagnose(result: "DiagnoseResult") -> Iterator[str]:
    rows = ([" and ".join(it.where), it.rows, it.value, it.rest, it.p_adjusted] for it in result.slices)
    yield _written([["where", "rows", "value", "rest", "p_adjusted"], *map(_safe, rows)])


def _score(result: "ScoreResult") -> Iterator[str]:
    """The pooled values come first, with the group columns empty."""
    by, names = list(result.groups[0].key if result.groups else ()), {it: _as_text(it) for it in result.metrics}

    def rows(key: Iterable[str], own: Any) -> Iterator[list[Any]]:
        start = [*map(_as_text, key), own.rows]
        for name, value in own.metrics.items():
            ends = (it.low, it.high) if (it := own.intervals.get(name)) else (None, None)
            yield [*start, names[name], value, *ends]

    yield _written([[*_safe(by), "rows", "metric", "value", "low", "high"], *rows([""] * len(by), result)])
    yield _written(row for group in result.groups for row in rows(group.key.values(), group))


def _compare(result: "CompareResult") -> Iterator[str]:
    values = {model.name: model.metrics for model in result.models}
    records = [
        {name: value for name, value in listed_fields(it).items() if name != "groups"}
        | {"value": values[it.model][it.metric], "baseline_value": values[it.baseline][it.metric]}
        for it in result.comparisons
    ]
    if "by" in result.settings.get("columns", {}):
        yield _written(map(_safe, _with_slices(records, result)))
    else:
        yield from _of_records(records)


def _with_slices(records: list[dict[str, Any]], result: "CompareResult") -> Iterator[list[Any]]:
    """The pooled comparisons come first, with the group columns empty."""
    groups, by = {model.name: model.groups for model in result.models}, list(result.models[0].groups[0].key)
    yield [*records[0], "rows", *by]
    for record in records:
        yield [*record.values(), result.rows, *[""] * len(by)]
    for record, it in zip(records, result.comparisons, strict=True):
        for own, after, before in zip(it.groups, groups[it.model], groups[it.baseline], strict=False):
            values = {"statistic": None, "value": after.metrics[it.metric], "baseline_value": before.metrics[it.metric]}
            cells = record | listed_fields(own) | values
            yield [*(cells[name] for name in record), own.rows, *own.key.values()]


def _split(result: "SplitResult") -> Iterator[str]:
    return _of_records(
        [{"name": it.name, "train": it.train, "validation": it.validation, "test": it.test} for it in result.parts]
    )


def _run(result: "RunResult") -> Iterator[str]:
    records = [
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
    return _of_records(records)


def _fit(result: "FitResult") -> Iterator[str]:
    terms = [{"term": name} | listed_fields(it) for name, it in result.coefficients.items()]
    return _of_records(result.version_space or terms)


def _metrics(result: "MetricList") -> Iterator[str]:
    records = [
        {name: value for name, value in listed_fields(it).items() if name != "range"}
        | {"aliases": " ".join(it.aliases), "lowest": it.range[0], "highest": it.range[1]}
        for it in result.metrics
    ]
    return _of_records(records)


_TABLES: dict[str, Callable[[Any], Iterator[str]]] = {
    "split": _split,
    "score": _score,
    "curve": _curve,
    "sweep": _sweep,
    "compare": _compare,
    "diagnose": _diagnose,
    "run": _run,
    "fit": _fit,
    "metrics": _metrics,
}
