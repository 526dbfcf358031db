from typing import Any

from evalcli.columns.needs import Needs
from evalcli.commands.common import each_model, finished, protect_inputs, undefined_is_nan
from evalcli.curves.kinds import KINDS
from evalcli.errors import UsageError, require_extra
from evalcli.evaluation.curves import evaluate_curves
from evalcli.files import staged
from evalcli.options.commands import CurveOptions
from evalcli.options.keywords import with_keywords
from evalcli.options.resolve import resolve
from evalcli.results import CurveResult
from evalcli.tasks.loading import load_predictions, open_tables


@with_keywords(CurveOptions)
def curve(*predictions: Any, **arguments: Any) -> CurveResult:
    """The ROC, PR or calibration curves of one or more models."""
    return execute(each_model(predictions), resolve(CurveOptions, arguments))


@undefined_is_nan
def execute(sources: list[Any], options: CurveOptions) -> CurveResult:
    figure = options.output
    if figure:
        if figure.suffix.lower() not in (".svg", ".png"):
            raise UsageError(f"-o saves a figure, so {figure} must end in .svg or .png. For the points, use --report.")
        require_extra("plots", "Saving a figure", "matplotlib")
    tables, truth = open_tables(sources, options)
    protect_inputs(options, [*tables, truth], outputs=[figure])
    probabilities = any(KINDS[kind].needs_probabilities for kind in options.kind)
    needs = Needs(scores_only=True, positive=True, probabilities=probabilities, by=options.by)
    result = evaluate_curves(load_predictions(tables, truth, options, needs), options)
    if figure:
        from evalcli.report.charts import charts_of
        from evalcli.report.figure import figure_bytes

        with staged(figure) as draft:
            draft.write_bytes(figure_bytes(charts_of(result.curves), figure.suffix.lower()[1:]))
    return finished(result, tables, options)
