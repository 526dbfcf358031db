from typing import Any

from evalcli.columns.checks import refuse_repeats
from evalcli.columns.column import Column, Kind
from evalcli.columns.groups import by_name
from evalcli.columns.missing import complete_rows
from evalcli.columns.reading import read_columns
from evalcli.commands.common import finished, protect_inputs, undefined_is_nan
from evalcli.errors import UsageError, require_extra
from evalcli.evaluation.fit import evaluate_fit
from evalcli.formats.opening import open_table
from evalcli.formats.table import InputTable
from evalcli.models.training_table import TrainingColumns, TrainingTable, choose_columns, training_table
from evalcli.options.commands import FitOptions
from evalcli.options.keywords import with_keywords
from evalcli.options.resolve import resolve
from evalcli.results.fit import FitResult
from evalcli.tasks.binary import positive_needed
from evalcli.tasks.registry import BINARY, REGRESSION


@with_keywords(FitOptions)
def fit(data: Any, /, **arguments: Any) -> FitResult:
    """Fit a linear, logit, probit or concept model, to see which variables matter."""
    return execute([data], resolve(FitOptions, arguments))


@undefined_is_nan
def execute(sources: list[Any], options: FitOptions) -> FitResult:
    if options.model is None:
        raise UsageError("Choose --model: linear for values, logit or probit for two classes, or concept for rules.")
    if options.penalty and options.model not in ("linear", "logit"):
        raise UsageError("--penalty works with --model linear and --model logit.")
    if options.model == "concept" and options.reference:
        raise UsageError("--reference is for coefficients, which --model concept does not have.")
    if options.penalty:
        require_extra("models", "--penalty", "sklearn")
    table = open_table(sources[0], options)
    protect_inputs(options, [table])
    chosen = choose_columns(table, options, [options.cluster], all_categories=options.model == "concept")
    task = REGRESSION if options.model == "linear" else BINARY
    label = Column(table, chosen.label, task.outcome)
    cluster = [Column(table, table.index(options.cluster, "--cluster"), Kind.KEYS)] if options.cluster else []
    columns, ids = [label, *chosen.features, *cluster], _ids_to_check(table, chosen, options)
    rows = complete_rows(read_columns(table, columns, options, ids), columns, options.drop_missing)
    for column in ids:
        mend = "Its rows are no separate evidence, so name what holds them together with --cluster"
        refuse_repeats(rows, column, f". {mend}", "--cluster", column.name)
    training = training_table(rows, label, chosen, task, options)
    if training.truth.classes:
        _check_classes(training, may_lack_negatives=chosen.all_categories)
    clusters = rows.series(by_name(rows, cluster[0])).to_numpy() if cluster else None
    return finished(evaluate_fit(training, clusters, options), [table], options)


def _ids_to_check(table: InputTable, chosen: TrainingColumns, options: FitOptions) -> list[Column]:
    """The id, and the group that a config names for its splits."""
    if options.cluster or chosen.all_categories:
        return []
    groups = set(table.named(*options.other_columns.get("group", ()))) - set(table.named(*options.exclude))
    places = sorted({*table.named("id"), *groups} - {column.place for column in chosen.features})
    return [Column(table, at, Kind.TEXT) for at in places]


def _check_classes(training: TrainingTable, may_lack_negatives: bool) -> None:
    if training.truth.positive is None:
        raise positive_needed(training.predictions(slice(None)))
    if not training.is_positive.any():
        raise UsageError("No row is positive, so there is nothing to learn.")
    if training.is_positive.all() and not may_lack_negatives:
        raise UsageError("No row is negative, so there is nothing to learn.")
