"""The result of `compare`."""

from dataclasses import dataclass, field

from evalcli.results import GroupKey, Interval, MetricValues, Result, unlisted
from evalcli.results.curve import Curve
from evalcli.results.score import Group
from evalcli.text import p_text


@dataclass
class ModelScores:
    name: str
    metrics: MetricValues
    intervals: dict[str, Interval] = field(default_factory=dict)
    groups: list[Group] = field(default_factory=list)


@dataclass
class SliceComparison:
    key: GroupKey
    rows: int
    diff: float | None
    low: float | None
    high: float | None
    p: float | None
    p_adjusted: float | None  # None for a slice that is passed over
    better: str | None


@dataclass
class Comparison:
    model: str
    baseline: str
    metric: str
    diff: float | None
    low: float | None
    high: float | None
    test: str
    statistic: float | None
    p: float | None
    p_adjusted: float | None
    better: str | None  # whose value is better, however unsurely
    groups: list[SliceComparison] = field(default_factory=list)

    def worst_slice(self, level: float) -> SliceComparison | None:
        """Of the slices where the model is surely worse, that with the strongest evidence."""
        worse = [it for it in self.groups if surely_better(it, level) == self.baseline]
        return min(worse, key=lambda it: (it.p_adjusted, -abs(it.diff or 0)), default=None)


def adjusted_p_text(it: Comparison | SliceComparison) -> str:
    text = p_text(it.p_adjusted or 0)
    return text if it.p == it.p_adjusted else f"adjusted {text}"


def surely_better(it: Comparison | SliceComparison, level: float) -> str | None:
    return it.better if it.p_adjusted is not None and it.p_adjusted < 1 - level else None


@dataclass
class Friedman:
    statistic: float
    p: float
    critical_difference: float
    ranks: dict[str, float]


@dataclass(kw_only=True, repr=False)
class CompareResult(Result):
    command = "compare"
    models: list[ModelScores]
    comparisons: list[Comparison]
    friedman: Friedman | None = None
    verdict: str = ""
    curves: list[Curve] = unlisted(default_factory=list)
    leaders: dict[str, list[str]] = unlisted(default_factory=dict)  # for each metric, the models with the best value
    next_command: list[str] = unlisted(default_factory=list)
