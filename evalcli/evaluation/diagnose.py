"""The result of `diagnose`."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from evalcli.arrays import Array
from evalcli.columns.checked import source_row
from evalcli.columns.features import FoundFeatures
from evalcli.engine.cuts import Cuts
from evalcli.engine.losses import Losses, losses_of, wrongness
from evalcli.engine.sorting import sort_order
from evalcli.engine.tallies import Tallies
from evalcli.errors import UsageError
from evalcli.evaluation.searched_columns import SearchedUnits, cut_column
from evalcli.evaluation.settings import input_settings, signed
from evalcli.inference.clusters import FEW_CLUSTERS, has_too_few_clusters
from evalcli.inference.weak_slices import SliceSearch, WeakSlice
from evalcli.metrics.record import Measure
from evalcli.options.commands import DiagnoseOptions
from evalcli.parallel import in_parallel
from evalcli.progress import tracked
from evalcli.results import amount
from evalcli.results.diagnose import Changed, DiagnoseResult, SliceFinding, WorstRow
from evalcli.tasks.record import PredictionSet
from evalcli.text import counted, listed, plural, rounded


class RankedRows(NamedTuple):
    """The checked rows that have a loss, from the worst on."""

    places: Array
    losses: Array


def evaluate_diagnose(
    loaded: PredictionSet, measure: Measure, features: FoundFeatures, options: DiagnoseOptions
) -> tuple[DiagnoseResult, RankedRows]:
    tallies = [Tallies(model.predictions) for model in loaded.models]
    if "pred" in measure.family.reads and not all(it.predictions.has("pred") for it in tallies):
        raise UsageError("Scores outside [0, 1] have no default threshold. Give --threshold, or --logits for log-odds.")
    each = [losses_of(it, measure) for it in tallies]
    loss = each[0] if len(each) == 1 else each[1]._replace(values=each[1].values - each[0].values)
    items, has_loss = tallies[-1].items, ~np.isnan(loss.values)
    counts = None if items.count is None else items.count[has_loss]
    result = DiagnoseResult(loss=loss.name, value=float(np.average(loss.values[has_loss], weights=counts)))
    result.unit = loaded.task.unit if items.of_row is not None else "row"
    if len(each) == 2:
        moves = loss.sign * loss.values[has_loss]
        result.changed = Changed(
            *(amount(np.sum(it if counts is None else it * counts)) for it in (moves < 0, moves > 0))
        )
    _add_slices(result, loaded, tallies, [*each, loss][: 2 * len(each) - 1], features, options)
    order = _worst_first(loss, wrongness(tallies[-1], loaded.models[-1].threshold))
    is_bad = loss.sign * loss.values[order] > (0 if len(each) == 2 else np.nanmin(loss.sign * loss.values))
    result.worst = _worst_rows(loaded, items.first[order[is_bad][: options.top]], loss.values[order[is_bad]])
    settings = input_settings(loaded, options) | {"loss": measure.text, "level": options.level}
    return signed(result, settings, loaded), _with_samples(order, loss.values, tallies[-1], loaded.checked.size)


def _add_slices(
    result: DiagnoseResult,
    loaded: PredictionSet,
    tallies: list[Tallies],
    losses: list[Losses],
    features: FoundFeatures,
    options: DiagnoseOptions,
) -> None:
    items, loss = tallies[-1].items, losses[-1]
    chosen = np.flatnonzero(~np.isnan(loss.values))
    counts, clusters = (None if it is None else it[chosen] for it in (items.count, items.cluster))
    first_of_item = None if items.of_row is None else items.first[items.of_row[: loaded.checked.size]]
    scores = [it.predictions.array("score")[chosen] for it in tallies if it.predictions.has("score")]
    units = SearchedUnits(items.first[chosen], first_of_item, counts, [it.values[chosen] for it in losses], scores)
    cuts = _searched(result, loaded, features, units, are_named=bool(options.features))
    if has_too_few_clusters(tallies[-1].predictions):
        result.verdict = f"No slice can be tested: {FEW_CLUSTERS}."
        return
    search = SliceSearch(cuts, loss.sign * loss.values[chosen], counts, clusters, options.level)
    result.slices = [_finding(it, loss.values[chosen], counts) for it in search.slices()]
    result.verdict = _verdict(result, search.tried, loaded.models[-1].name)


def _searched(
    result: DiagnoseResult, loaded: PredictionSet, features: FoundFeatures, units: SearchedUnits, are_named: bool
) -> list[Cuts]:
    used = loaded.shared.used_names

    def is_other(name: str) -> bool:
        return are_named or not any(name == it or name.startswith(f"{it}.") for it in used)

    names = list(filter(is_other, features.columns))
    each = in_parallel(lambda name: cut_column(loaded.checked, features.columns[name], units, are_named), names)
    found = dict(zip(names, tracked(each, "Cutting", len(names)), strict=True))
    result.left_out = {name: reason for name, reason in features.left_out.items() if is_other(name)}
    result.left_out |= {name: it for name, it in found.items() if isinstance(it, str)}
    by_reason = defaultdict(list)
    for name, reason in result.left_out.items():
        by_reason[reason].append(name)
    result.notes += [f"Not searched, as {reason}: {listed(own, 8)}." for reason, own in by_reason.items()]
    cuts = [it for it in found.values() if isinstance(it, Cuts)]
    result.searched = [it.name for it in cuts]
    return cuts


def _finding(weak: WeakSlice, loss: Array, counts: Array | None) -> SliceFinding:
    counts = np.ones(len(loss)) if counts is None else counts
    inside, rest = (float(np.average(loss[it], weights=counts[it])) for it in (weak.has, ~weak.has))
    return SliceFinding(list(map(str, weak.conditions)), int(counts[weak.has].sum()), inside, rest, weak.p_adjusted)


def _verdict(result: DiagnoseResult, tried: int, model: str) -> str:
    def spelled(value: float) -> str:
        return rounded(value, signed=bool(result.changed))

    name = f"{result.loss} changes by" if result.changed else result.loss
    overall = f"Over all {plural(result.unit)}: {name} {spelled(result.value)}."
    if not result.searched:
        return f"No slice was found, as there is no other column to search; --truth can add some. {overall}"
    if not result.slices:
        among = f"{counted(tried, 'slice')} of {counted(len(result.searched), 'column')}"
        return f"No slice was found to be surely worse than the rest, among {among}. {overall}"
    first, start = result.slices[0], f"The change to {model} does worst" if result.changed else "Worst"
    inside = f"{name} {spelled(first.value)} in {counted(first.rows, result.unit)}"
    return f"{start} where {' and '.join(first.where)}: {inside}, against {spelled(first.rest)} elsewhere."


def _worst_first(loss: Losses, tie_breaker: Array | None) -> Array:
    keys = [-loss.sign * loss.values] if tie_breaker is None else [-tie_breaker, -loss.sign * loss.values]
    order = np.arange(len(loss.values))
    for values in keys:
        order = order[sort_order(np.nan_to_num(values[order], nan=np.inf))[0]]
    return order[: np.count_nonzero(~np.isnan(loss.values))]


def _with_samples(order: Array, losses: Array, tallies: Tallies, size: int) -> RankedRows:
    """Each row of an item has the item's loss."""
    if tallies.items.of_row is None:
        return RankedRows(order, losses[order])
    rank, item = np.full(len(losses), np.inf), tallies.items.of_row[:size]
    rank[order] = np.arange(len(order))
    places = sort_order(rank[item])[0][: np.count_nonzero(np.isfinite(rank[item]))]
    return RankedRows(places, losses[item[places]])


def _worst_rows(loaded: PredictionSet, places: Array, losses: Array) -> list[WorstRow]:
    table, predictions = loaded.shared.model_tables[-1], loaded.models[-1].predictions
    checked = loaded.checked.frame.gather(places).collect()
    outputs = predictions.rows.select(predictions.columns("label", "pred", "score") or "*").gather(places).collect()
    outputs = outputs.with_columns(pl.col("score") * predictions.sign) if "score" in outputs else outputs
    positions = table.positions(checked[source_row(table)].to_list())
    cells = outputs.to_dict(as_series=False)

    def shown(role: str, row: int) -> Any:
        value = cells[role][row] if role in cells else None
        if isinstance(value, list):
            return [predictions.classes[it] for it in sorted(set(value))]
        return predictions.classes[value] if predictions.classes and isinstance(value, int) else value

    ids = checked[loaded.id_key].to_list() if loaded.id_key else [None] * len(places)
    return [
        WorstRow(line, file, ids[row], shown("label", row), shown("pred", row), shown("score", row), float(losses[row]))
        for row, (file, line) in enumerate(positions)
    ]
