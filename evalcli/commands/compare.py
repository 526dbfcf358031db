from typing import Any

from evalcli.columns.needs import Needs
from evalcli.columns.results_table import read_results
from evalcli.commands.common import check_slice_sizes, each_model, finished, protect_inputs, undefined_is_nan
from evalcli.curves.kinds import curves_of
from evalcli.errors import UsageError
from evalcli.evaluation.compare import evaluate_compare
from evalcli.formats.opening import open_table
from evalcli.gates.rules import FIELDS, FIELDS_NEEDING_GROUPS, INTERVAL_FIELDS, WORDS, parse_rules, with_gated
from evalcli.metrics.names import parse_measures
from evalcli.options.commands import CompareOptions
from evalcli.options.keywords import with_keywords
from evalcli.options.resolve import resolve
from evalcli.report.formats import wants_page
from evalcli.results.compare import CompareResult
from evalcli.tasks.loading import load_predictions, open_tables


@with_keywords(CompareOptions)
def compare(*predictions: Any, **arguments: Any) -> CompareResult:
    """Test models against the first. They are tables, a dict of named tables, or several columns of one table."""
    return execute(each_model(predictions), resolve(CompareOptions, arguments))


@undefined_is_nan
def execute(sources: list[Any], options: CompareOptions) -> CompareResult:
    if options.results:
        return _over_datasets(sources, options)
    _check_design(sources, options)
    asked = parse_measures(options.metrics, options)
    rules = parse_rules(options.require, options, _refused_fields(options))
    tables, truth = open_tables(sources, options)
    protect_inputs(options, [*tables, truth])
    gated = with_gated(asked, rules)
    needs = Needs(
        gated,
        whatever_there_is=not gated,
        thresholds=options.threshold,
        by=options.by,
        folds=[name for name in (options.repeat, options.folds) if name],
        cluster=options.cluster,
        independent_rows=True,
        positive=bool(options.min_positives),
        same_order=not options.by_position,
    )
    loaded = load_predictions(tables, truth, options, needs)
    result, models = evaluate_compare(
        loaded, gated or parse_measures([loaded.task.comparison_metric(loaded.models)]), rules, options
    )
    if wants_page(options.report) and loaded.lone_name:
        kinds = loaded.curve_kinds()
        result.curves = [
            it for name, own in models.items() for it in curves_of(name, own.pooled, kinds, level=options.level)
        ]
    return finished(result, tables, options)


def _check_design(sources: list[Any], options: CompareOptions) -> None:
    if not sources or max(len(sources), len(options.score), len(options.pred), len(options.value)) < 2:
        raise UsageError(
            "Give two models or more: several files, several --score, --pred or --value columns, or --results TABLE."
        )
    if options.repeat and not options.folds:
        raise UsageError("--repeat needs --folds.")
    if options.folds and (options.by or options.cluster):
        raise UsageError("--folds compares whole folds, so it does not combine with --by or --cluster.")
    check_slice_sizes(options)


def _refused_fields(options: CompareOptions) -> dict[str, str]:
    if options.folds:
        return dict.fromkeys(INTERVAL_FIELDS, "is not known over folds, though .diff_low and .diff_high are")
    return {} if options.by else dict.fromkeys(FIELDS_NEEDING_GROUPS, "needs --by or --folds")


def _over_datasets(sources: list[Any], options: CompareOptions) -> CompareResult:
    from evalcli.evaluation.benchmark import evaluate_results

    if sources:
        raise UsageError("--results is the only input of a comparison over data sets. Leave out the other files.")
    refused = {field: "is not known over data sets" for field in FIELDS if field not in ("diff", "p", *WORDS)}
    rules = parse_rules(options.require, options, refused)
    named = with_gated([], rules)
    if len(set(named)) > 1:
        raise UsageError("--results holds one metric, but the rules name several.")
    if named and (named[0].metric.direction == "higher") == options.lower_is_better:
        raise UsageError(f"{'Leave out' if options.lower_is_better else 'Give'} --lower-is-better for {named[0].text}.")
    table = open_table(options.results, options)
    protect_inputs(options, [table])
    names, values, dropped, notes = read_results(table, options)
    result = evaluate_results(names, values, dropped, rules, options)
    result.notes[:0] = notes
    return finished(result, [table], options)
