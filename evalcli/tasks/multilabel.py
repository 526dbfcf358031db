"""A row has a set of tags."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from evalcli import limits
from evalcli.columns import advice, roles
from evalcli.columns.checked import CheckedRows
from evalcli.columns.class_names import Classes, DistinctValues
from evalcli.columns.column import Column, Kind, NaWords
from evalcli.columns.missing import refuse_faults
from evalcli.columns.needs import Needs
from evalcli.columns.outputs import named_sources
from evalcli.columns.proba_columns import columns_like, listed_columns
from evalcli.columns.proba_lists import find_list, holds_logits
from evalcli.columns.reading import as_results
from evalcli.columns.shared_rows import SharedRows
from evalcli.columns.tag_columns import PATTERN, TagColumns, holds_sets, marks_of, of_one_column, of_pattern
from evalcli.columns.tag_lists import NO_LIST
from evalcli.engine.predictions import Predictions, proba_column
from evalcli.errors import UsageError
from evalcli.formats.table import Fault, InputTable
from evalcli.metrics.families import CLASSES, RANKING, SETS, TAGS
from evalcli.metrics.record import Measure
from evalcli.metrics.tags import OF_EACH_TAG, over_samples, over_tags
from evalcli.options.shared import PredictionOptions
from evalcli.tasks.record import Model, PredictionSet, SelfReadingTask, Truth, assembled
from evalcli.text import listed, quoted

_CODE = pl.UInt32


class _Outputs(NamedTuple):
    name: str
    pred: TagColumns | None
    proba: TagColumns | None
    logits: bool

    @property
    def given(self) -> list[TagColumns]:
        return [it for it in (self.pred, self.proba) if it]


class Multilabel(SelfReadingTask):
    name = "multilabel"
    families = (TAGS, SETS, RANKING)
    curves = ("roc", "pr")
    loss_metric = "f1_samples"
    own_options = ("tags",)
    unused_options = ("score", "positive")

    def is_asked_for(self, tables: list[InputTable], truth: InputTable | None, options: PredictionOptions) -> bool:
        table = truth or tables[0]
        if options.tags or PATTERN in (options.label or ""):
            return True
        places = [table.find(options.label)] if options.label else roles.candidates(table, "label")
        if options.match == "exact" or len(places) != 1 or places[0] is None or not holds_sets(table, places[0]):
            return False
        if (marks := marks_of(table, places[0])) and all(it.count("1") == 1 for it in marks):
            raise UsageError(
                f"Each list in {quoted(table.columns[places[0]])} marks one place, so they may be one-hot classes. "
                "Write each row's class instead; or if they are tags, say so with --task multilabel."
            )
        return True

    def load(
        self, tables: list[InputTable], truth: InputTable | None, options: PredictionOptions, needs: Needs
    ) -> PredictionSet:
        shared = SharedRows(tables, truth, options, needs)
        labels = _labels([truth] if truth else tables, options, shared.joins_on_id)
        sources = named_sources(tables, options.pred, "--pred")
        outputs = [_outputs(name, table, pred, labels[0], options, needs) for name, table, pred in sources]
        every = [*labels, *(it for own in outputs for it in own.given)]
        used = [*(column for it in every for column in it.used), *shared.required]
        predicted = [own.pred.listing for own in outputs if own.pred and own.pred.listing]
        rows = shared.read(used, [], predicted, NaWords.NOWHERE)
        rows = as_results(rows, [it for it in used if it.kind is Kind.CATEGORIES])
        used = [it.read_as(Kind.NUMBERS) if it.kind is Kind.CATEGORIES else it for it in used]
        marking = [*labels, *(own.pred for own in outputs if own.pred)]
        refuse_faults(rows, used, options.drop_missing, [*shared.faults(rows), *(_misfit(rows, it) for it in marking)])
        dropped, rows = shared.dropped(rows, used), shared.usable(rows, used)
        tags = _find_tags(rows, every, options)
        true = {it.used[0]: _as_lists(rows, it, tags) for it in labels}
        if len(true) > 1:
            true = {column: lists.list.unique().list.sort() for column, lists in true.items()}
        common, keys = shared.values(rows, true)
        base = Predictions(rows.frame.with_columns(**common), rows.size, tuple(tags.names), groups=len(keys) or 1)
        models = [
            _model(own, place, base, rows, tags, needs, options.lower_is_positive) for place, own in enumerate(outputs)
        ]
        loaded = assembled(self, Truth(tags), models, rows, shared, keys, dropped)
        loaded.columns = {"label": labels[0].name} | loaded.columns
        return loaded

    def own(self, measure: Measure) -> Measure:
        name = measure.metric.name
        if measure.family is CLASSES and name in OF_EACH_TAG:
            if measure.average == "samples":
                return replace(measure, metric=over_samples(name), average=None)
            return replace(measure, metric=over_tags(name))
        if measure.at or measure.metric.binary_only or (measure.metric.whole and measure.of_class):
            raise UsageError(f"{measure.text} is no metric for sets of tags.")
        return super().own(measure)

    def bound(self, measures: Sequence[Measure], truth: Truth) -> list[Measure]:
        return [it.over_classes() for it in super().bound(measures, truth)]

    def summary_metrics(self, model: Model, truth: Truth) -> tuple[list[str], list[str]]:
        names = ["auc", "ap"] if model.predictions.has("proba") else []
        if not model.predictions.has("pred"):
            return names, ["Scores outside [0, 1] have no default threshold. Give --threshold or --logits for f1."]
        return ["precision_micro", "recall_micro", "f1_micro", "f1", "f1_samples", "accuracy", "hamming", *names], []

    def comparison_metric(self, models: Sequence[Model]) -> str:
        return "f1_micro" if all(model.predictions.has("pred") for model in models) else "ap_micro"


def _patterned(table: InputTable, pattern: str, flag: str, options: PredictionOptions) -> TagColumns:
    """A column that two patterns fit belongs to the longer, as y_pred_a does beside y_a."""
    others = [
        it for it in (options.label, options.proba, *options.pred) if it and PATTERN in it and len(it) > len(pattern)
    ]
    taken: set[int | None] = {at for it in others for at in columns_like(table, *it.partition(PATTERN)[::2], ())}
    taken |= {table.find(name) for name in (options.weight, options.count, options.id or "id") if name}
    return of_pattern(table, pattern, flag, taken, are_scores=flag == "--proba")


def _labels(tables: list[InputTable], options: PredictionOptions, are_joined: bool) -> list[TagColumns]:
    """Every table's own truth. With ids to join on, only the first needs one."""
    found: list[TagColumns] = []
    for table in tables:
        try:
            if PATTERN in (options.label or ""):
                found.append(_patterned(table, str(options.label), "--label", options))
            elif (place := roles.find(table, "label", options.label)) is not None:
                found.append(of_one_column(table, place, options.classes, are_scores=False))
            else:
                raise advice.no_label(table)
        except UsageError:
            if not (found and are_joined):
                raise
    return found


def _outputs(
    name: str, table: InputTable, pred: str | None, label: TagColumns, options: PredictionOptions, needs: Needs
) -> _Outputs:
    wants_sets = needs.whatever_there_is or bool(needs.asks_for(TAGS) or needs.asks_for(SETS))
    sets = _predicted(table, pred, label, options) if wants_sets and not needs.thresholds else None
    proba, logits = _scores(table, label, options) if needs.any_scores or not sets else (None, False)
    if not proba and (needs.scores or not sets):
        either = "" if needs.scores else "predicted tags with --pred, or "
        raise UsageError(
            f"Name {either}a probability for each tag with --proba. "
            f"The columns of {table.name} are {listed(table.columns[: table.width], 40)}."
        )
    return _Outputs(name, sets, proba, logits or options.logits)


def _predicted(table: InputTable, pred: str | None, label: TagColumns, options: PredictionOptions) -> TagColumns | None:
    if pred and PATTERN in pred:
        return _patterned(table, pred, "--pred", options)
    of_labels = [it.place for it in label.used if it.table is table]
    taken = [*of_labels, table.find(options.proba) if options.proba else None]
    place = (
        table.index(pred, "--pred")
        if pred
        else roles.only(table, "pred", roles.predictions_of(table, label.name, taken))
    )
    if place is None:
        return None
    if place in of_labels:
        raise UsageError(f"Column {quoted(label.name)} cannot be both truth and prediction.")
    return of_one_column(table, place, options.classes, are_scores=False)


def _scores(table: InputTable, label: TagColumns, options: PredictionOptions) -> tuple[TagColumns | None, bool]:
    spec = options.proba
    if (place := find_list(table, spec, label.name)) is not None:
        return of_one_column(table, place, options.classes, are_scores=True), holds_logits(table, place)
    if not spec:
        return None, False
    if PATTERN in spec:
        return _patterned(table, spec, "--proba", options), False
    each = tuple((tag, Column(table, at, Kind.NUMBERS)) for tag, at in listed_columns(table, spec))
    return TagColumns(spec, None, each), False


def _misfit(rows: CheckedRows, columns: TagColumns) -> Fault | None:
    if column := columns.listing:
        if not len(codes := (rows.names[column] == NO_LIST).arg_true()):
            return None
        problem = "is no list of tags. For tags in text such as a|b, name the delimiter with --tags"
        return rows.first_fault(column, column.expr.list.contains(codes[0]), lambda cell: f"{quoted(cell)} {problem}")
    marks = [it.read_as(Kind.NUMBERS) for it in columns.used]
    is_odd = [(it.expr != 0) & (it.expr != 1) & it.expr.is_not_nan() for it in marks]
    odd = rows.frame.select(it.any() for it in is_odd).collect().row(0)
    problem = "does not mark a tag, as 0 and 1 do. For probabilities, use --proba"
    faults = (
        rows.first_fault(it, own, lambda cell: f"{quoted(cell)} {problem}")
        for it, own, has in zip(marks, is_odd, odd, strict=True)
        if has
    )
    return next(faults, None)


def _present(rows: CheckedRows, columns: TagColumns) -> set[str]:
    if not columns.listing:
        return {tag for tag, _ in columns.each}
    names = rows.names[columns.listing]
    if not rows.has_every_name:
        names = names.gather(rows.series(columns.listing.expr.explode().unique().drop_nulls()))
    return set(names) - {""}


def _find_tags(rows: CheckedRows, every: list[TagColumns], options: PredictionOptions) -> Classes:
    present = [_present(rows, it) for it in every]
    tags = Classes(DistinctValues(*present, na=NaWords.NOWHERE), options.match)
    limits.check(len(tags.names), limits.TAGS, "tags")
    known = [set(map(tags.identity, names)) for names in present]
    if not known[0]:
        raise UsageError(f"No row has a tag in {quoted(every[0].name)}.")
    for columns, names in zip(every, present, strict=True):
        if columns.listing and not DistinctValues(present[0]).is_fractional and DistinctValues(names).is_fractional:
            raise UsageError(
                f"The lists in {quoted(columns.name)} hold fractions, and no tags. Name scores with --proba."
            )
    for columns, own in zip(every, known, strict=True):
        if columns.each and len(own) < len(columns.each):
            raise UsageError(f"{quoted(columns.name)} has two columns for one tag. See --match.")
        if own and own.isdisjoint(known[0]):
            raise UsageError(
                f"The labels ({listed(sorted(present[0]), 5)}) and {quoted(columns.name)} ({listed(sorted(own), 5)}) "
                "have no tag in common. Spell them alike, or give the order of a list with --classes."
            )
        if columns.each and (lacking := [name for name in tags.names if tags.identity(name) not in own]):
            raise UsageError(f"{quoted(columns.name)} has no value for the tag {listed(lacking)}.")
    return tags


def _as_lists(rows: CheckedRows, columns: TagColumns, tags: Classes) -> pl.Expr:
    if not columns.listing:
        return _marked([it.read_as(Kind.NUMBERS).expr == 1 for it in _in_order(columns, tags)])
    places = {tags.identity(name): place for place, name in enumerate(tags.names)}
    lookup = pl.Series(
        [places.get(tags.identity(name)) if name else None for name in rows.names[columns.listing]], dtype=_CODE
    )
    lists = columns.listing.expr.list.eval(pl.element().map_batches(lookup.gather, _CODE, is_elementwise=True))
    return lists.list.drop_nulls() if lookup.has_nulls() else lists


def _in_order(columns: TagColumns, tags: Classes) -> list[Column]:
    by_tag = {tags.identity(tag): column for tag, column in columns.each}
    return [by_tag[tags.identity(name)] for name in tags.names]


def _marked(marks: list[pl.Expr]) -> pl.Expr:
    return pl.concat_list(pl.when(it).then(pl.lit(place, _CODE)) for place, it in enumerate(marks)).list.drop_nulls()


def _model(
    outputs: _Outputs, place: int, base: Predictions, rows: CheckedRows, tags: Classes, needs: Needs, falls: bool
) -> Model:
    names: dict[str, object] = {role: it.name for role, it in (("pred", outputs.pred), ("proba", outputs.proba)) if it}
    model = Model(outputs.name, base, names | ({"logits": True} if outputs.logits else {}))
    if outputs.pred:
        model.predictions = base.with_columns(pred=_as_lists(rows, outputs.pred, tags))
    if not outputs.proba:
        return model
    scores = [-column.expr if falls else column.expr for column in _in_order(outputs.proba, tags)]
    model.predictions = model.predictions.with_columns(**{proba_column(at): it for at, it in enumerate(scores)})
    if outputs.pred or not (needs.whatever_there_is or needs.asks_for(TAGS) or needs.asks_for(SETS)):
        return model
    if needs.thresholds:
        model.threshold = needs.thresholds[place % len(needs.thresholds)]
    elif outputs.logits:
        model.threshold = 0.0
    elif not falls and rows.value(pl.all_horizontal(it.is_between(0, 1).all() for it in scores)):
        model.threshold = 0.5
    elif measure := needs.asks_for(TAGS) or needs.asks_for(SETS):
        raise UsageError(
            f"{measure.text} needs predicted tags, and scores outside [0, 1] have no default threshold. "
            "Give --threshold, or --logits if they are log-odds."
        )
    if model.threshold is not None:
        least = -model.threshold if falls else model.threshold
        model.predictions = model.predictions.with_columns(pred=_marked([it >= least for it in scores]))
    return model
