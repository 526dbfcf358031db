from typing import Any

from evalcli.commands.common import finished, protect_inputs, undefined_is_nan
from evalcli.errors import UsageError, require_extra
from evalcli.evaluation.fit import evaluate_fit
from evalcli.options.commands import FitOptions
from evalcli.options.resolve import resolve
from evalcli.reading.examples import choose_columns, read_examples
from evalcli.reading.outcomes import positive_needed
from evalcli.reading.sources import open_table
from evalcli.results import FitResult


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
    examples = read_examples(table, choose_columns(table, options), options, lambda _: options.model == "linear")
    examples.keep(examples.usable)
    if examples.classes and examples.positive is None:
        raise positive_needed(examples.classes, examples.label)
    if examples.classes and (examples.label != examples.positive).all():
        raise UsageError("No row is positive, so there is nothing to learn.")
    if examples.classes and (examples.label == examples.positive).all() and options.model != "concept":
        raise UsageError("No row is negative, so there is nothing to learn.")
    return finished(evaluate_fit(examples, options), [table], options)
