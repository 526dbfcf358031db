from typing import Any

from evalcli.columns.needs import Needs
from evalcli.commands.common import check_slice_sizes, finished, one_model_only, protect_inputs, undefined_is_nan
from evalcli.errors import UsageError
from evalcli.evaluation.score import evaluate_score
from evalcli.gates.baseline import Baseline
from evalcli.gates.checking import needing_intervals
from evalcli.gates.rules import DIFF_FIELDS, FIELDS_NEEDING_GROUPS, TEST_FIELDS, parse_rules, with_gated
from evalcli.metrics.names import parse_measures
from evalcli.options.commands import ScoreOptions
from evalcli.options.keywords import with_keywords
from evalcli.options.resolve import resolve
from evalcli.report.formats import wants_page
from evalcli.results.score import ScoreResult
from evalcli.tasks.loading import load_predictions, open_tables


@with_keywords(ScoreOptions)
def score(predictions: Any, /, **arguments: Any) -> ScoreResult:
    """Score one model's predictions, from a path, a data frame or a dict of columns."""
    return execute([predictions], resolve(ScoreOptions, arguments))


@undefined_is_nan
def execute(sources: list[Any], options: ScoreOptions) -> ScoreResult:
    one_model_only(options, "`evalcli compare` or `evalcli sweep`")
    check_slice_sizes(options)
    asked = parse_measures(options.metrics, options)
    rules = parse_rules(options.require, options, _refused_fields(options))
    baseline = Baseline(options.baseline, rules, options) if options.baseline else None
    tables, truth = open_tables(sources, options)
    protect_inputs(options, [*tables, truth], [options.baseline])
    draws = options.plot or wants_page(options.report)
    needs = Needs(
        with_gated(asked, rules),
        whatever_there_is=not asked,
        scores_if_any=draws,
        drawn_scores=options.plot,
        thresholds=options.threshold,
        by=options.by,
        cluster=options.cluster,
        independent_rows=options.ci or bool(needing_intervals(rules)),
        positive=bool(options.min_positives or options.plot),
    )
    loaded = load_predictions(tables, truth, options, needs)
    result, scores = evaluate_score(loaded, asked, rules, baseline, options)
    if options.plot and not loaded.curve_kinds():
        raise UsageError("--plot draws scores of classes or predicted values, and these rows have neither.")
    if draws:
        from evalcli.curves.kinds import curves_of

        kinds = loaded.curve_kinds() if wants_page(options.report) else loaded.task.curves
        result.curves = curves_of(loaded.lone_name, scores.pooled, kinds, level=options.level)
    result.plot = options.plot
    return finished(result, tables, options)


def _refused_fields(options: ScoreOptions) -> dict[str, str]:
    refused = dict.fromkeys(TEST_FIELDS, "needs both models' predictions, and so `evalcli compare`")
    refused |= {} if options.by else dict.fromkeys(FIELDS_NEEDING_GROUPS, "needs --by")
    return refused | ({} if options.baseline else dict.fromkeys(DIFF_FIELDS, "needs --baseline"))
