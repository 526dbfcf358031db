from typing import Any

from evalcli import limits
from evalcli.columns.needs import Needs
from evalcli.commands.common import finished, one_model_only, protect_inputs, undefined_is_nan
from evalcli.errors import UsageError
from evalcli.evaluation.sweep import evaluate_sweep, has_formula_for_bounds
from evalcli.evaluation.thresholds import is_swept
from evalcli.gates.checking import needing_intervals
from evalcli.gates.rules import FIELDS, INTERVAL_FIELDS, Rule, parse_rules, with_gated
from evalcli.metrics.names import parse_measure, parse_measures
from evalcli.metrics.record import Measure
from evalcli.options.commands import SweepOptions
from evalcli.options.keywords import with_keywords
from evalcli.options.resolve import resolve
from evalcli.results.sweep import SweepResult
from evalcli.tasks.loading import load_predictions, open_tables
from evalcli.text import listed, quoted

_COUNTS = ("tp", "fp", "fn", "tn")
_DEFAULT_METRICS = ("precision", "recall", "f1")


@with_keywords(SweepOptions)
def sweep(predictions: Any, /, **arguments: Any) -> SweepResult:
    """Metrics at many thresholds, and the best threshold."""
    return execute([predictions], resolve(SweepOptions, arguments))


@undefined_is_nan
def execute(sources: list[Any], options: SweepOptions) -> SweepResult:
    one_model_only(options, "`evalcli compare` or `evalcli curve`")
    if options.all and options.thresholds:
        raise UsageError("Choose --all or --thresholds, not both.")
    limits.check(1 / options.step, limits.THRESHOLD_STEPS, "thresholds at this --step")
    refused = {field: "has no meaning in a sweep" for field in FIELDS if field not in INTERVAL_FIELDS}
    constraints, rules = (parse_rules(texts, options, refused) for texts in (options.subject_to, options.require))
    goal = parse_measure(options.best, options)
    _check_search(goal, constraints, options)
    asked = with_gated(
        [*parse_measures([*_COUNTS, *(options.metrics or _DEFAULT_METRICS)], options), goal], constraints
    )
    tables, truth = open_tables(sources, options)
    protect_inputs(options, [*tables, truth])
    needs = Needs(
        with_gated([], rules),
        scores_only=True,
        positive=True,
        cluster=options.cluster,
        independent_rows=bool(needing_intervals([*constraints, *rules])),
    )
    loaded = load_predictions(tables, truth, options, needs)
    if loaded.truth.positive is None:
        raise UsageError(f"A threshold parts two classes, but the classes are {listed(loaded.truth.names)}.")
    result = evaluate_sweep(loaded, list(filter(is_swept, asked)), goal, constraints, rules, options)
    if others := [measure.text for measure in asked if not is_swept(measure)]:
        result.notes.append(
            f"Left out, as no single value at a threshold: {listed(others)}. `evalcli score` gives them."
        )
    return finished(result, tables, options)


def _check_search(goal: Measure, constraints: list[Rule], options: SweepOptions) -> None:
    for text, measure in [(goal.text, goal), *((rule.text, rule.measure) for rule in constraints)]:
        if measure is None or not is_swept(measure):
            raise UsageError(f"--best and --subject-to need a metric of the counts at a threshold, not {quoted(text)}.")
    for rule in constraints:
        if rule.field and rule.measure and not has_formula_for_bounds(rule.measure, options):
            raise UsageError(
                f"{quoted(rule.text)} would need a bootstrap at every threshold. --subject-to takes .low and .high "
                "only for Wilson's interval of a proportion; use --require to check it at the best threshold."
            )
