from typing import Any

from evalcli.columns.column import Column
from evalcli.columns.missing import complete_rows
from evalcli.columns.reading import read_columns
from evalcli.commands.common import finished, protect_inputs, undefined_is_nan
from evalcli.errors import UsageError, require_extra
from evalcli.evaluation.fit import evaluate_fit
from evalcli.formats.opening import open_table
from evalcli.models.training_table import TrainingTable, choose_columns, training_table
from evalcli.options.commands import FitOptions
from evalcli.options.resolve import resolve
from evalcli.results import FitResult
from evalcli.tasks.binary import positive_needed
from evalcli.tasks.registry import BINARY, REGRESSION


def fit(data: Any, /, **arguments: Any) -> FitResult:
    """Fit a linear, logit, probit or concept model, to see which variables matter."""
    return execute([data], resolve(FitOptions, arguments))


@undefined_is_nan
def execute(sources: list[Any], options: FitOptions) -> FitResult:
    if options.model is None:
        raise UsageError("Choose --model: linear for values, logit or probit for two classes, or concept for rules.")
    if options.penalty and options.model not in ("linear", "logit"):
        raise UsageError("--penalty works with --model linear and --model logit.")
    if options.penalty or options.model in ("logit", "probit"):
        require_extra(
            "models", "--penalty" if options.penalty else f"--model {options.model}", "sklearn", "statsmodels"
        )
    table = open_table(sources[0], options)
    protect_inputs(options, [table])
    chosen = choose_columns(table, options, all_categories=options.model == "concept")
    task = REGRESSION if options.model == "linear" else BINARY
    label = Column(table, chosen.label, task.outcome)
    columns = [label, *chosen.features]
    rows = complete_rows(read_columns(table, columns, options), columns, options.drop_missing)
    training = training_table(rows, label, chosen, task, options)
    if training.truth.classes:
        _check_classes(training, may_lack_negatives=chosen.all_categories)
    return finished(evaluate_fit(training, options), [table], options)


def _check_classes(training: TrainingTable, may_lack_negatives: bool) -> None:
    if training.truth.positive is None:
        raise positive_needed(training.predictions(slice(None)))
    if not training.is_positive.any():
        raise UsageError("No row is positive, so there is nothing to learn.")
    if training.is_positive.all() and not may_lack_negatives:
        raise UsageError("No row is negative, so there is nothing to learn.")
