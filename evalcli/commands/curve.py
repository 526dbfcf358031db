from typing import Any

from evalcli.columns.needs import Needs
from evalcli.commands.common import each_model, finished, protect_inputs, undefined_is_nan
from evalcli.curves.kinds import KINDS
from evalcli.errors import UsageError, require_extra
from evalcli.evaluation.curves import evaluate_curves
from evalcli.files import staged
from evalcli.metrics.families import PROBABILITY, REGRESSION
from evalcli.metrics.names import parse_measures
from evalcli.options.commands import CurveOptions
from evalcli.options.keywords import with_keywords
from evalcli.options.resolve import resolve
from evalcli.results.curve import CurveResult
from evalcli.tasks.loading import load_predictions, open_tables


@with_keywords(CurveOptions)
def curve(*predictions: Any, **arguments: Any) -> CurveResult:
    """ROC, PR, calibration, cost, decision, gain or residual curves of one or more models."""
    return execute(each_model(predictions), resolve(CurveOptions, arguments))


@undefined_is_nan
def execute(sources: list[Any], options: CurveOptions) -> CurveResult:
    figure = options.output
    if figure:
        if figure.suffix.lower() not in (".svg", ".png", ".pdf"):
            raise UsageError(
                f"-o saves a figure, so {figure} must end in .svg, .png or .pdf. For the points, use --report."
            )
        require_extra("plots", "Saving a figure", "matplotlib")
    needs = _needs(options)
    tables, truth = open_tables(sources, options)
    protect_inputs(options, [*tables, truth], outputs=[figure])
    result = evaluate_curves(load_predictions(tables, truth, options, needs), options)
    if figure:
        from evalcli.report.charts import charts_of
        from evalcli.report.figure import chart_figure

        with staged(figure) as draft:
            draft.write_bytes(chart_figure(charts_of(result.curves), figure.suffix.lower()[1:]))
        result.figure = str(figure)
    return finished(result, tables, options)


def _needs(options: CurveOptions) -> Needs:
    families = {KINDS[kind].family for kind in options.kind}
    if REGRESSION not in families:
        probabilities = PROBABILITY in families
        return Needs(
            scores_only=True, or_values=not families, positive=True, probabilities=probabilities, by=options.by
        )
    if len(families) > 1:
        raise UsageError(
            "The kinds predicted and residual are for regression, and the others for classes. Choose one task."
        )
    return Needs(parse_measures(["mae"]), by=options.by)
