"""The result of `fit`."""

from dataclasses import dataclass, field

from evalcli.results import GroupKey, MetricValues, Result, unlisted


@dataclass
class Coefficient:
    estimate: float
    std_error: float | None = None
    statistic: float | None = None
    p: float | None = None
    low: float | None = None
    high: float | None = None
    odds_ratio: float | None = None
    odds_ratio_low: float | None = None
    odds_ratio_high: float | None = None


@dataclass
class VariableTest:
    statistic: float | None
    df: int
    p: float | None
    terms: list[str] = unlisted(default_factory=list)


@dataclass(kw_only=True, repr=False)
class FitResult(Result):
    command = "fit"
    coefficients: dict[str, Coefficient] = field(default_factory=dict)
    variables: dict[str, VariableTest] = field(default_factory=dict)
    reference_levels: dict[str, str] = field(default_factory=dict)
    fit: MetricValues = field(default_factory=dict)
    hypothesis_space: int | None = None
    version_space: list[GroupKey] | None = None
    verdict: str = ""
