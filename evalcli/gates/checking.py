"""Checking rules against values. Whatever is undefined fails."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from evalcli.arrays import Array
from evalcli.gates.rules import INTERVAL_FIELDS, Rule
from evalcli.inference.scores import Scores
from evalcli.metrics.ranking import TOLERANCE
from evalcli.results import Gate, GroupKey, Result, number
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


def notes_on(rules: Sequence[Rule]) -> list[str]:
    return [
        f"The gate {quoted(rule.text)} looks at the best group only, so it passes however bad the others are."
        for rule in rules
        if rule.field.endswith("max" if rule.is_floor else "min")
    ]
