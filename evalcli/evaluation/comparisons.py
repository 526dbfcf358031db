"""Models against a baseline, by the tests that suit the design."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from evalcli.errors import UsageError
from evalcli.inference.folds import fold_test
from evalcli.inference.outcome import NAN, TestResult, holm
from evalcli.inference.paired import paired_tests
from evalcli.inference.scores import Scores
from evalcli.metrics.ranking import TOLERANCE
from evalcli.metrics.record import Measure
from evalcli.options.shared import Inference
from evalcli.results import MetricValues, number
from evalcli.results.compare import Comparison, SliceComparison


class FoldDesign(NamedTuple):
    """What a comparison over folds needs to know of them."""

    test_to_train: float


def fold_design(repeats: int, folds: int, rows: float, distinct_rows: int | None) -> FoldDesign:
    if repeats * folds < 2:
        raise UsageError("There is one fold only, so there is nothing to compare over. Leave out --folds.")
    if folds > 1:
        return FoldDesign(1 / (folds - 1))
    # Repeated hold-outs do not say how many rows trained. The other rows that were ever tested give a safe floor.
    tested = rows / repeats
    if distinct_rows is None or distinct_rows <= tested:
        raise UsageError("Each repeat has one fold, and the ids (--id) do not show how many rows it was trained on.")
    return FoldDesign(tested / (distinct_rows - tested))


def compare_models(models: Mapping[str, Scores], rounds: FoldDesign | None, options: Inference) -> list[Comparison]:
    """Every model, metric and slice is one family of tests."""
    (baseline, first), *others = models.items()
    if not others:
        return []
    outcomes = _over_folds(models, rounds, options.level) if rounds else _paired(models, options)
    in_slices = _in_slices(models, options) if first.keys and not rounds else {}
    comparisons: list[Comparison] = []
    family: list[tuple[Comparison | SliceComparison, TestResult]] = []
    for place, (name, _) in enumerate(others):
        for text, measure in first.measures.items():
            outcome = outcomes[text][place]
            better = _better(measure, mean_value(first, text, rounds), outcome.diff, name, baseline)
            comparisons.append(whole := comparison(name, baseline, text, outcome, NAN, better))
            family.append((whole, outcome))
            if text in in_slices:
                whole.groups = _slices(whole, first, in_slices[text][place])
                tested = zip(whole.groups, in_slices[text][place], first.included, strict=True)
                family += [(it, own) for it, own, is_included in tested if is_included and it.p is not None]
    for (it, _), p in zip(family, holm([np.maximum(it.p, it.merit_p) for _, it in family]), strict=True):
        it.p_adjusted = number(p)
    return comparisons


def _paired(models: Mapping[str, Scores], options: Inference) -> dict[str, list[TestResult]]:
    measures = next(iter(models.values())).measures
    found = paired_tests([scores.pooled for scores in models.values()], list(measures.values()), options)
    return {text: [groups[0] for groups in found[measure]] for text, measure in measures.items()}


def _in_slices(models: Mapping[str, Scores], options: Inference) -> dict[str, list[list[TestResult]]]:
    measures = next(iter(models.values())).measures
    plain = {text: measure for text, measure in measures.items() if not measure.at}
    found = paired_tests([scores.grouped for scores in models.values()], list(plain.values()), options)
    results = {text: found[measure] for text, measure in plain.items()}
    for text in measures.keys() - plain.keys():
        sources = [source for scores in models.values() if (source := scores.in_groups(text))]
        if len(sources) == len(models):
            (results[text],) = paired_tests([tallies for tallies, _ in sources], [sources[0][1]], options).values()
    return results


def _slices(whole: Comparison, baseline: Scores, outcomes: list[TestResult]) -> list[SliceComparison]:
    measure, slices = baseline.measures[whole.metric], []
    levels = baseline.group_values[whole.metric].tolist()
    for key, rows, level, it in zip(baseline.keys, baseline.group_rows.tolist(), levels, outcomes, strict=True):
        diff, low, high, p = map(number, (it.diff, it.low, it.high, it.p))
        better = _better(measure, level, it.diff, whole.model, whole.baseline)
        slices.append(SliceComparison(key, int(rows), diff, low, high, p, None, better))
    return slices


def leaders(values: Mapping[str, MetricValues], measures: Iterable[Measure]) -> dict[str, list[str]]:
    """For each metric, the models with the best value."""
    found = {}
    for measure in measures:
        merits = {
            name: measure.merit(own[measure.text]) for name, own in values.items() if own[measure.text] is not None
        }
        found[measure.text] = [name for name, merit in merits.items() if merit == max(merits.values())]
    return found


def mean_value(scores: Scores, text: str, rounds: FoldDesign | None) -> float | None:
    """The mean over rounds, or else the pooled value."""
    return scores.across(text).mean if rounds else scores.values[text]


def _over_folds(models: Mapping[str, Scores], rounds: FoldDesign, level: float) -> dict[str, list[TestResult]]:
    baseline, *others = models.values()

    def tested(text: str, model: Scores) -> TestResult:
        before, after = baseline.group_values[text], model.group_values[text]
        outcome = fold_test(before, after, rounds.test_to_train, level)
        if (ideal := baseline.measures[text].metric.ideal) is None:
            return outcome
        # Turned so that both means are positive, the values differ by the difference in their distance from the ideal.
        before, after = before - ideal, after - ideal
        turned = fold_test(before * np.sign(before.mean()), after * np.sign(after.mean()), rounds.test_to_train, level)
        return outcome._replace(merit_p=turned.p)

    return {text: [tested(text, model) for model in others] for text in baseline.measures}


def _better(measure: Measure, level: float | None, diff: float, model: str, baseline: str) -> str | None:
    if level is None or math.isnan(diff) or abs(diff) <= TOLERANCE * abs(level):
        return None
    return model if measure.merit(level + diff) > measure.merit(level) else baseline


def comparison(
    model: str, baseline: str, metric: str, outcome: TestResult, p_adjusted: float, better: str | None
) -> Comparison:
    diff, low, high, statistic, p, adjusted = map(number, (*outcome[1:6], p_adjusted))
    return Comparison(model, baseline, metric, diff, low, high, outcome.test, statistic, p, adjusted, better)
