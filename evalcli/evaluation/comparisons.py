"""Models against a baseline: the tests that suit the design, and the answer in one line."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from evalcli.errors import UsageError
from evalcli.inference.folds import fold_test
from evalcli.inference.paired import TestResult, holm, paired_tests
from evalcli.inference.scores import Scores
from evalcli.metrics.ranking import TOLERANCE
from evalcli.metrics.record import REGISTRY, Measure
from evalcli.options.shared import Inference
from evalcli.results import Comparison, number
from evalcli.text import p_text, rounded


class FoldDesign(NamedTuple):
    """The design of a comparison over folds, whose groups come repeat by repeat."""

    repeats: int
    folds: int
    test_to_train: float


def fold_design(repeats: int, folds: int, rows: float, distinct_rows: int | None) -> FoldDesign:
    if repeats * folds < 2:
        raise UsageError("There is one fold only, so there is nothing to compare over. Leave out --folds.")
    if folds > 1:
        return FoldDesign(repeats, folds, 1 / (folds - 1))
    # Repeated hold-outs do not say how many rows trained. The other rows that were ever tested give a safe floor.
    tested = rows / repeats
    if distinct_rows is None or distinct_rows <= tested:
        raise UsageError("Each repeat has one fold, and the ids (--id) do not show how many rows it was trained on.")
    return FoldDesign(repeats, 1, tested / (distinct_rows - tested))


def compare_models(models: Mapping[str, Scores], rounds: FoldDesign | None, options: Inference) -> list[Comparison]:
    (baseline, first), *others = models.items()
    if not others:
        return []
    if rounds:
        outcomes = {
            text: [_over_folds(first, it, text, rounds, options.level) for _, it in others] for text in first.measures
        }
    else:
        found = paired_tests([scores.pooled for scores in models.values()], list(first.measures.values()), options)
        outcomes = {text: found[measure] for text, measure in first.measures.items()}
    rows = [(name, text, outcomes[text][place]) for place, (name, _) in enumerate(others) for text in first.measures]
    adjusted = holm([np.maximum(outcome.p, outcome.cautious_p) for _, _, outcome in rows])
    levels = {text: mean_value(first, text, rounds) for text in first.measures}
    return [
        comparison(
            name, baseline, text, outcome, p, _better(first.measures[text], levels[text], outcome.diff, name, baseline)
        )
        for (name, text, outcome), p in zip(rows, adjusted, strict=True)
    ]


def mean_value(scores: Scores, text: str, rounds: FoldDesign | None) -> float | None:
    """The mean over rounds, or else the pooled value."""
    return scores.across(text).mean if rounds else scores.values[text]


def _over_folds(baseline: Scores, model: Scores, text: str, rounds: FoldDesign, level: float) -> TestResult:
    values = [it.group_values[text].reshape(rounds.repeats, rounds.folds) for it in (baseline, model)]
    outcome = fold_test(values[0], values[1], rounds.test_to_train, level)
    if baseline.measures[text].metric.direction != "zero":
        return outcome
    # Turned so that both means are positive, the values differ by the difference in their distance from 0.
    turned = fold_test(
        values[0] * np.sign(values[0].mean()), values[1] * np.sign(values[1].mean()), rounds.test_to_train, level
    )
    return outcome._replace(cautious_p=float(np.maximum(turned.p, turned.cautious_p)))


def _better(measure: Measure, level: float | None, diff: float, model: str, baseline: str) -> str | None:
    if level is None or np.isnan(diff) or abs(diff) <= TOLERANCE * abs(level):
        return None
    return model if measure.merit(level + diff) > measure.merit(level) else baseline


def comparison(
    model: str, baseline: str, metric: str, outcome: TestResult, p_adjusted: float, better: str | None
) -> Comparison:
    diff, low, high, statistic, p, adjusted = map(number, (*outcome[1:6], p_adjusted))
    return Comparison(model, baseline, metric, diff, low, high, outcome.test, statistic, p, adjusted, better)


def verdict(comparisons: Sequence[Comparison], level: float, evidence: str = "These rows") -> str:
    """Who is better, by how much and how surely. A sure difference comes first, then the first metric, then p."""
    metrics = list(dict.fromkeys(it.metric for it in comparisons))
    sure = [it for it in comparisons if it.better and it.p_adjusted is not None and it.p_adjusted < 1 - level]

    def rank(it: Comparison) -> tuple[float, ...]:
        return metrics.index(it.metric), it.better != it.model, -abs(it.diff or 0) if sure else it.p or 1

    chosen = min(sure or comparisons, key=rank)
    if chosen.diff is None:
        return f"{evidence} cannot compare {chosen.model} with {chosen.baseline}: {chosen.metric} is undefined."
    surety = _surety(chosen, level, flip=bool(sure) and chosen.diff < 0, is_adjusted=chosen.p != chosen.p_adjusted)
    if not sure:
        who = chosen.model if len({it.model for it in comparisons}) == 1 else f"any model, even {chosen.model},"
        difference = f"{chosen.metric} differs by {rounded(chosen.diff, True)}"
        return f"{evidence} cannot tell {who} from {chosen.baseline}: {difference} ({surety})."
    loser = chosen.baseline if chosen.better == chosen.model else chosen.model
    against = [it.metric for it in sure if it.model == chosen.model and it.better != chosen.better]
    but = f", but loses on {', '.join(against)}" if against else ""
    record = REGISTRY.get(chosen.metric.lower())
    by = ", which differs by" if record and record.direction == "zero" else " by"
    return f"{chosen.better} beats {loser} on {chosen.metric}{by} {rounded(abs(chosen.diff))} ({surety}){but}."


def _surety(it: Comparison, level: float, flip: bool, is_adjusted: bool) -> str:
    p = "no test is possible"
    if it.p_adjusted is not None:
        p = f"{'adjusted ' if is_adjusted else ''}{p_text(it.p_adjusted)}"
    if it.low is None or it.high is None:
        return p
    low, high = (-it.high, -it.low) if flip else (it.low, it.high)
    return f"{100 * level:g}% CI {rounded(low)} to {rounded(high)}, {p}"
