"""From files of predictions to a sample for each model, all over the same rows."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from evalcli.arrays import Array, first_row, total
from evalcli.errors import UsageError
from evalcli.options.shared import Predictions
from evalcli.reading import checks
from evalcli.reading.aligned import Aligned, count_rows
from evalcli.reading.class_names import Classes
from evalcli.reading.columns import Columns
from evalcli.reading.groups import by_name, cross, first_repeat
from evalcli.reading.join import SEPARATOR
from evalcli.reading.layout import Layout, Place
from evalcli.reading.outcomes import Model, Outcomes, check_probabilities, differ
from evalcli.reading.plan import Needs, Plan
from evalcli.reading.sample import Sample
from evalcli.reading.sources import open_table
from evalcli.reading.survey import read_to_plan
from evalcli.reading.table import Fault, Table
from evalcli.text import quoted


@dataclass
class Dataset:
    task: str
    models: list[Model]
    classes: Classes | None
    positive: str | None
    rows: int
    dropped: int
    lost_rows: bool  # to dropping, or to a count of 0
    group_keys: list[dict[str, str]]
    distinct_ids: int | None
    columns: dict[str, Any]
    encodings: list[str]
    notes: list[str]

    @property
    def has_scores(self) -> bool:
        return all(model.sample.has_scores for model in self.models)


def open_tables(sources: Sequence[Any], options: Predictions) -> tuple[list[Table], Table | None]:
    if not sources:
        raise UsageError("Give a table of predictions.")
    if [str(it) for it in (*sources, options.truth) if isinstance(it, str | Path)].count("-") > 1:
        raise UsageError("Only one input can come from stdin.")
    tables = [open_table(source, options) for source in sources]
    return tables, open_table(options.truth, options) if options.truth else None


def read_predictions(tables: list[Table], truth: Table | None, options: Predictions, needs: Needs) -> Dataset:
    layout = Layout(tables, truth, options, needs)
    if len(needs.thresholds) not in (0, 1, len(layout.sources)):
        raise UsageError(f"--threshold is given {len(needs.thresholds)} times, but give one, or one for each model.")
    if options.task or needs.asks_for("regression") or not (options.drop_missing or options.count):
        return _read(layout, options, needs)
    # The task is planned from all rows, but rows that are dropped or counted 0 times must have no say in it.
    as_binary = options.changed(task="binary")
    try:
        dataset = _read(layout, options, needs)
    except UsageError:
        with suppress(UsageError):
            if (dataset := _read(layout, as_binary, needs)).lost_rows:
                return dataset
        raise
    return _read(layout, as_binary, needs) if dataset.lost_rows and _has_two_classes_left(dataset) else dataset


def _has_two_classes_left(dataset: Dataset) -> bool:
    if dataset.classes:
        return dataset.task == "multiclass" and len(dataset.classes.names) <= 2
    return first_row(lambda label: (label != 0) & (label != 1), dataset.models[0].sample.label) is None


def _read(layout: Layout, options: Predictions, needs: Needs) -> Dataset:
    plan, reads = read_to_plan(layout, options, needs)
    _check_values(layout, plan, reads, options, needs)
    preds = [
        Place(it.table, model.pred)
        for it, model in zip(layout.sources, plan.models, strict=True)
        if model.pred is not None
    ]
    aligned = Aligned(layout, reads, [] if plan.task == "regression" else layout.labels + preds, options)
    outcomes = Outcomes(layout, plan, aligned, preds, options, needs)
    shared, group_keys = _shared_columns(layout, aligned, outcomes.truth())
    return Dataset(
        task=plan.task,
        models=[outcomes.model(place, shared) for place in range(len(plan.models))],
        classes=outcomes.classes,
        positive=outcomes.positive_name,
        rows=len(shared) if shared.count is None else count_rows(shared.count),
        dropped=aligned.dropped,
        lost_rows=len(shared) < max(read.rows for read in reads.values()),
        group_keys=group_keys,
        distinct_ids=_check_ids(layout, aligned, needs),
        columns=_column_names(layout),
        encodings=sorted({part.encoding for table in layout.tables for part in table.parts if part.encoding}),
        notes=[note for table in layout.tables for note in table.notes] + outcomes.notes,
    )


def _check_values(layout: Layout, plan: Plan, reads: dict[Table, Columns], options: Predictions, needs: Needs) -> None:
    for source, model in zip(layout.sources, plan.models, strict=True):
        read = reads[source.table]
        if options.skip_footer is None and source.table.parts[0].delimiter:
            labels = [place.column for place in layout.labels if place.table is source.table]
            checks.check_unmarked_totals(read, labels + [at for at in (model.score, model.pred) if at is not None])
        if (needs.probabilities or needs.asks_for("probability")) and not options.logits:
            check_probabilities(read, model)


def _shared_columns(layout: Layout, aligned: Aligned, sample: Sample) -> tuple[Sample, list[dict[str, str]]]:
    sample = replace(
        sample,
        weight=aligned.numbers(*layout.weight) if layout.weight else None,
        count=aligned.numbers(*layout.count) if layout.count else None,
        cluster=by_name(aligned.coded(layout.cluster)) if layout.cluster else None,
    )
    if layout.weight and sample.weight is not None and not 1e-60 < total(sample.weight) < 1e60:
        raise UsageError(f"The weights in column {quoted(layout.weight.name)} sum to {total(sample.weight):g}.")
    _check_agreement(layout, aligned)
    if not (slicing := [*layout.by, *(places[0] for places in layout.folds)]):
        return sample, []
    groups = cross([(place.name, aligned.coded(place)) for place in slicing])
    return replace(sample, group=groups.codes, groups=len(groups.keys)), groups.keys


def _check_agreement(layout: Layout, aligned: Aligned) -> None:
    def values(place: Place, is_number: bool) -> Array:
        return aligned.numbers(*place) if is_number else (column := aligned.coded(place)).names.to_numpy()[column.codes]

    for is_number, columns in ((True, layout.shared_numbers), (False, layout.shared_keys)):
        for first, *others in filter(None, columns):
            for place in others:
                if (row := first_row(differ, values(first, is_number), values(place, is_number))) is not None:
                    problem = (
                        f"this differs from {first.table.name}, but all models need the same folds, groups and weights"
                    )
                    raise aligned.error(place.table, Fault(row, place.column, problem))


def _check_ids(layout: Layout, aligned: Aligned, needs: Needs) -> int | None:
    """Repeats of a row are no new evidence. Gives the number of distinct ids, if folds need it."""
    if not layout.ids or not (needs.folds or (needs.independent_rows and not needs.cluster)):
        return None
    ids, place = aligned.ids(), layout.ids[0]
    if (row := first_repeat(ids)) is not None and len(needs.folds) < 2:
        problem = f"{quoted(ids[row])} is repeated, and repeats of a row are no new evidence. "
        if needs.folds:
            raise aligned.error(place.table, Fault(row, place.column, problem + "Name their column with --repeat"))
        problem += "Resample them together with --cluster, or compare cross-validated models with --folds and --repeat"
        raise aligned.error(place.table, Fault(row, place.column, problem, ("--cluster", place.name)))
    return ids.str.split(SEPARATOR).list.first().n_unique() if needs.folds else None


def _column_names(layout: Layout) -> dict[str, Any]:
    single = {"label": layout.labels[0], "weight": layout.weight, "count": layout.count, "cluster": layout.cluster}
    single |= {"id": layout.ids[0]} if layout.joins_on_id else {}
    single |= dict(zip(("folds", "repeat"), (places[0] for places in reversed(layout.folds)), strict=False))
    names: dict[str, Any] = {role: place.name for role, place in single.items() if place}
    return names | ({"by": [place.name for place in layout.by]} if layout.by else {})
