"""Rules such as 'auc.low >= 0.8' and 'auc not worse', for gates and for a sweep's constraints."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from evalcli.errors import UsageError
from evalcli.metrics.names import parse_measure
from evalcli.metrics.ranking import TOLERANCE
from evalcli.metrics.record import Measure
from evalcli.options.values import number
from evalcli.text import nearest, quoted

INTERVAL_FIELDS = ("low", "high")
GROUP_FIELDS = ("min", "max", "mean")
GROUP_DIFF_FIELDS = ("diff_min", "diff_max")
DIFF_FIELDS = ("diff", *GROUP_DIFF_FIELDS)
FIELDS_NEEDING_GROUPS = GROUP_FIELDS + GROUP_DIFF_FIELDS
BETTER = "better"
WORDS = (BETTER, "not worse")
TEST_FIELDS = ("diff_low", "diff_high", "p", *WORDS)
FIELDS = INTERVAL_FIELDS + GROUP_FIELDS + DIFF_FIELDS + TEST_FIELDS
# Facts about the input that a rule can name, as it would a metric.
FACTS = ("rows", "dropped", "items")

_RULE = re.compile(r"(?P<subject>.*[^<>=\s])\s*(?P<operator>[<>]=?)\s*(?P<bound>[^<>=\s]+)", re.DOTALL)
_IN_WORDS = re.compile(r"(?P<name>.*?\S)\s+(?:is\s+)?(?P<words>better|not\s+worse)", re.DOTALL | re.IGNORECASE)
_FIELD = re.compile(r"(?P<name>.+)\.(?P<field>[A-Za-z_]+)", re.DOTALL)


@dataclass(frozen=True)
class Rule:
    text: str
    name: str
    measure: Measure | None  # None for a fact
    field: str
    operator: str = ""  # none for a rule in words
    bound: float = 0.0

    def holds(self, value: Any) -> Any:
        """For a number or an array of them. NaN fails."""
        if not self.operator:
            return True
        equal = np.abs(value - self.bound) <= TOLERANCE * np.maximum(np.abs(value), abs(self.bound))
        beyond = value > self.bound if self.is_floor else value < self.bound
        return beyond | equal if self.operator.endswith("=") else beyond & ~equal

    @property
    def is_floor(self) -> bool:
        return self.operator.startswith(">")


def parse_rules(texts: Iterable[str], options: object, refused: dict[str, str]) -> list[Rule]:
    """`refused` gives, for each field that cannot be used here, what it would need."""
    rules = [parse_rule(text, options) for text in texts]
    for rule in rules:
        if rule.field in refused:
            field = quoted(rule.field) if rule.field in WORDS else f".{rule.field}"
            raise UsageError(f"The rule {quoted(rule.text)} cannot be checked: {field} {refused[rule.field]}.")
    return rules


def parse_rule(text: str, options: object = None) -> Rule:
    if len(text) < 1000 and (match := _IN_WORDS.fullmatch(text.strip())):
        return Rule(
            text, match["name"], parse_measure(match["name"], options), " ".join(match["words"].lower().split())
        )
    match = _RULE.fullmatch(text.strip().replace("≥", ">=").replace("≤", "<=")) if len(text) < 1000 else None
    if not match:
        raise UsageError(
            f"{quoted(text)} is not a rule. Write a metric, one of >= > <= <, and a number, "
            "in quotes so that the shell leaves it alone: 'auc >= 0.9'. "
            "To compare models, write 'auc not worse' or 'auc better'."
        )
    try:
        bound = number(match["bound"])
    except ValueError as error:
        raise UsageError(f"The rule {quoted(text)} must end in {error}.") from None
    dotted = _FIELD.fullmatch(match["subject"])
    name, field = (dotted["name"], dotted["field"].lower()) if dotted else (match["subject"], "")
    if field and (field not in FIELDS or field in WORDS or name in FACTS):
        raise UsageError(
            f"The rule {quoted(text)} has no field {quoted(field)}.{nearest(field, set(FIELDS) - {field, *WORDS})}"
        )
    if field == "p" and match["operator"].startswith(">"):
        raise UsageError(f"{quoted(text)} would pass for lack of evidence. To rule out a drop, gate on .diff_low.")
    return Rule(text, name, None if name in FACTS else parse_measure(name, options), field, match["operator"], bound)


def with_gated(measures: Iterable[Measure], rules: Iterable[Rule]) -> list[Measure]:
    """The measures asked for, then those that only rules name."""
    by_text = {measure.text: measure for measure in measures}
    return list((by_text | {rule.measure.text: rule.measure for rule in rules if rule.measure}).values())
