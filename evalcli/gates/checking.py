"""Checking rules against values. Whatever is undefined fails."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from evalcli.arrays import Array
from evalcli.gates.rules import BETTER, INTERVAL_FIELDS, WORDS, Rule
from evalcli.inference.scores import Scores
from evalcli.metrics.ranking import TOLERANCE
from evalcli.results import Comparison, Gate, GroupKey, Result, adjusted_p_text, number, surely_better
from evalcli.text import quoted


class Finding(NamedTuple):
    """The value that a rule looks at, where it is from, and why it is undefined or cannot pass."""

    value: float | None
    group: GroupKey | None = None
    reason: str | None = None


class Reference(NamedTuple):
    """The baseline's values, by metric: pooled, and for each of the model's groups."""

    pooled: dict[str, float | None]
    groups: dict[str, Array]


def check_gates(
    rules: Sequence[Rule], result: Result, find: Callable[[Rule, str], Finding], models: Sequence[str] = ("",)
) -> list[Gate]:
    """Each rule for each gated model. `find` gives the value that a rule on a metric looks at."""
    gates = []
    for rule in rules:
        if rule.measure is None:
            fact = getattr(result, rule.name)
            gates.append(Gate(rule.text, fact, fact is not None and bool(rule.holds(fact))))
            continue
        for model in models:
            value, group, reason = find(rule, model)
            passed = value is not None and reason is None and bool(rule.holds(value))
            gates.append(Gate(rule.text, value, passed, group, model or None, reason))
    return gates


def needing_intervals(rules: Sequence[Rule]) -> list[str]:
    return list(dict.fromkeys(rule.name for rule in rules if rule.field in INTERVAL_FIELDS))


def read_scores(rule: Rule, scores: Scores, reference: Reference | None = None) -> Finding:
    name, field = rule.name, rule.field
    if field in INTERVAL_FIELDS:
        interval = scores.intervals[name]
        return Finding(getattr(interval, field), reason=interval.reason)
    if field in ("", "diff"):
        return read_value(rule, scores.values[name], reference.pooled[name] if field and reference else 0.0)
    values = scores.group_values[name]
    if reference and field.startswith("diff"):
        values = np.array(
            [_minus(*pair) for pair in zip(values.tolist(), reference.groups[name].tolist(), strict=True)]
        )
    return _read_groups(rule, values, scores)


def read_value(rule: Rule, value: float | None, baseline: float | None = 0.0) -> Finding:
    assert rule.measure is not None
    if value is None or baseline is None:
        return Finding(None, reason=rule.measure.undefined if value is None else "the baseline's value is undefined")
    return Finding(_minus(value, baseline) if baseline else value)


def _minus(value: float, baseline: float) -> float:
    """Values that differ only by rounding differ by 0, so that 'diff >= 0' holds for the same model."""
    return 0.0 if math.isclose(value, baseline, rel_tol=TOLERANCE) else value - baseline


def _read_groups(rule: Rule, values: Array, scores: Scores) -> Finding:
    places = np.flatnonzero(scores.included)
    if not len(places):
        return Finding(None, reason="every group is excluded")
    if (undefined := np.isnan(values[places])).any():
        assert rule.measure is not None
        elsewhere = ", or the baseline has no value" if rule.field.startswith("diff") else ""
        return Finding(None, scores.keys[places[undefined.argmax()]], rule.measure.undefined + elsewhere)
    if rule.field == "mean":
        return Finding(number(values[places].mean()))
    place = places[values[places].argmin() if rule.field.endswith("min") else values[places].argmax()]
    return Finding(number(values[place]), scores.keys[place])


def read_comparison(rule: Rule, comparison: Comparison, level: float) -> Finding:
    if rule.field in WORDS:
        return _read_in_words(rule, comparison, level)
    value = {"p": comparison.p_adjusted, "diff_low": comparison.low, "diff_high": comparison.high}[rule.field]
    if value is None:
        return Finding(None, reason="these rows give no such value")
    if rule.field == "p" and comparison.better != comparison.model:
        return Finding(value, reason=f"it is not better than {comparison.baseline}")
    return Finding(value)


def _read_in_words(rule: Rule, it: Comparison, level: float) -> Finding:
    """The value is the difference, and the reason says why the rule fails."""
    if it.p_adjusted is None:
        return Finding(it.diff, reason="these rows give no test")
    winner, p = surely_better(it, level), adjusted_p_text(it)
    if rule.field == BETTER:
        return Finding(it.diff, reason=None if winner == it.model != it.baseline else f"not surely better, {p}")
    if winner == it.baseline:
        return Finding(it.diff, reason=f"surely worse than {it.baseline}, {p}")
    if worst := it.worst_slice(level):
        return Finding(worst.diff, worst.key, f"surely worse than {it.baseline}, {adjusted_p_text(worst)}")
    return Finding(it.diff)


def notes_on(rules: Sequence[Rule]) -> list[str]:
    return [
        f"The gate {quoted(rule.text)} looks at the best group only, so it passes however bad the others are."
        for rule in rules
        if rule.field.endswith("max" if rule.is_floor else "min")
    ]
