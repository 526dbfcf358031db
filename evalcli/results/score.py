"""The result of `score`."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from evalcli.results import GroupKey, Interval, MetricValues, Result, unlisted

if TYPE_CHECKING:
    from evalcli.results.curve import Curve


@dataclass
class ConfusionMatrix:
    classes: list[str]
    counts: list[list[float]] | None  # a row for each true class; None past the limit on classes
    most_confused: list[tuple[str, str, float]]


@dataclass
class Group:
    key: GroupKey
    rows: int
    metrics: MetricValues
    intervals: dict[str, Interval] = field(default_factory=dict)
    excluded: bool = False
    items: int | None = None
    positives: int | None = None


@dataclass
class Across:
    mean: float | None
    std: float | None
    min: float | None
    max: float | None
    of_means: float | None = None


@dataclass(kw_only=True, repr=False)
class ScoreResult(Result):
    command = "score"
    metrics: MetricValues
    undefined: dict[str, str] = field(default_factory=dict)
    intervals: dict[str, Interval] = field(default_factory=dict)
    thresholds: MetricValues = field(default_factory=dict)
    no_skill: MetricValues = field(default_factory=dict)
    baseline: MetricValues = field(default_factory=dict)
    class_counts: dict[str, int] = field(default_factory=dict)
    confusion: ConfusionMatrix | None = None
    per_class: dict[str, MetricValues] = field(default_factory=dict)
    groups: list[Group] = field(default_factory=list)
    across: dict[str, Across] = field(default_factory=dict)
    excluded: list[GroupKey] = field(default_factory=list)
    averages: dict[str, str] = unlisted(default_factory=dict)
    curves: list["Curve"] = unlisted(default_factory=list)
    has_tags: bool = unlisted(default=False)
    plot: bool = unlisted(default=False)
    worst_groups: list[int] = unlisted(default_factory=list)  # their places, from the worst by the first metric
