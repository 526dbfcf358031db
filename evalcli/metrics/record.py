"""The record that declares a metric, and a metric as the user asked for it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from evalcli.arrays import Array
from evalcli.metrics.families import FAMILIES, RANKING, Family
from evalcli.metrics.tallies import ConfusionCounts, Rows, Term

Formula = Callable[..., Array]

METRICS: list["Metric"] = []
# A name that several tasks use stands for the first, until the task is known.
REGISTRY: dict[str, "Metric"] = {}
UNBOUNDED = (0.0, math.inf)


@dataclass(frozen=True, eq=False)
class Metric:
    name: str
    family: Family
    formula: Formula
    definition: str
    direction: Literal["higher", "lower", "zero", "one"] = "higher"
    range: tuple[float, float] = (0.0, 1.0)
    undefined: str = ""
    aliases: tuple[str, ...] = ()
    # For a name with a number in it: a pattern whose named groups are arguments of the formula.
    pattern: str = ""
    # Options that are arguments of the formula.
    options: tuple[str, ...] = ()
    # The formula covers all classes at once, so no class is the positive one.
    whole: bool = False
    # With two classes, swapping them changes nothing.
    symmetric: bool = False
    binary_only: bool = False
    # It goes by how far apart classes are, so more than two must be numbers.
    by_distance: bool = False
    # The formula averages over classes by itself.
    averages: bool = False
    # A macro average runs over the classes in the truth, not over all that are seen.
    over_truth: bool = False
    # What an undefined class counts as in an average. NaN makes the average undefined too.
    fill: float = math.nan
    # For a proportion: the rows that it is a share of.
    trials: Callable[[ConfusionCounts], Array] | None = None
    interval: Literal["bootstrap", "wilson", "delong", "logit", "order", "wald", "none"] = "bootstrap"
    # For a loss: the power of its value that is a mean over rows.
    mean_power: int = 0
    # For a loss that is a ratio of two means, or a merit that is 1 minus one: their terms.
    ratio: Callable[[Rows], tuple[Term, Term]] | None = None
    # For a maximum, which resampling overstates: what a resample says that the truth is at least.
    floor: Formula | None = None
    # The value is a number of rows.
    is_count: bool = False
    # For Wald's interval: the variance of the value, times the number of rows.
    variance: Formula | None = None

    @property
    def ideal(self) -> float | None:
        """The best value, if that is at neither end."""
        return {"zero": 0.0, "one": 1.0}.get(self.direction)


def metric(name: str, family: str, definition: str, **traits: Any) -> Callable[[Formula], Formula]:
    """Declare the decorated formula as a metric."""

    def register(formula: Formula) -> Formula:
        METRICS.append(Metric(name, FAMILIES[family], formula, definition, **traits))
        REGISTRY.setdefault(name, METRICS[-1])
        return formula

    return register


@dataclass(frozen=True)
class Measure:
    """A metric with its arguments. Two spellings of the same thing are equal."""

    text: str = field(compare=False)
    metric: Metric
    arguments: tuple[tuple[str, float | None], ...] = ()
    average: str | None = None
    of_class: str | None = None
    # For an operating point: the metric that is held to a bound, and the bound.
    at: tuple[Metric, float] | None = None

    def formula(self, tally: Any) -> Array:
        return self.metric.formula(tally, **dict(self.arguments))

    @property
    def family(self) -> Family:
        return RANKING if self.at else self.metric.family

    @property
    def is_one_sided(self) -> bool:
        """Whether it looks at one class against the rest, so that more classes need an average."""
        return self.family.tally in ("confusion", "ranked") and not self.metric.whole

    @property
    def is_mean_over_classes(self) -> bool:
        return self.average in ("macro", "weighted") or (self.metric.averages and self.is_single)

    @property
    def needs_positive(self) -> bool:
        return (self.is_one_sided or self.metric.binary_only) and not (
            self.metric.symmetric or self.average or self.of_class
        )

    @property
    def is_single(self) -> bool:
        """Whether it is one formula on one tally, and no average or operating point."""
        return self.at is None and self.average is None

    def over_classes(self) -> "Measure":
        """Where no class is the positive one, a bare name of a metric of one class is its macro average."""
        return replace(self, average="macro") if self.is_one_sided and not (self.average or self.of_class) else self

    def merit(self, value: Any) -> Any:
        """The value, turned so that more is better."""
        if self.metric.ideal is not None:
            return -abs(value - self.metric.ideal)
        return value if self.metric.direction == "higher" else -value

    @property
    def undefined(self) -> str:
        if self.at:
            return f"no threshold brings {self.at[0].name} to {self.at[1]:g}, or the truth has one class"
        return self.metric.undefined or "the values are too large to compute with"
