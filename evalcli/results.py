"""What the commands return, as plain data. A field's name is its JSON key, and None stands for undefined."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cache
from typing import Any, ClassVar

from evalcli import __version__
from evalcli.text import p_text

GroupKey = dict[str, str]  # a group: each column with its value
MetricValues = dict[str, float | None]  # by metric


def number(value: Any) -> float | None:
    return float(value) + 0.0 if math.isfinite(value) else None


def amount(value: Any) -> float:
    """A count, as an integer if it is one."""
    return int(value) if float(value).is_integer() and abs(value) <= 2**53 else float(value)


def as_json_value(value: Any) -> Any:
    """A model's parameter may be infinite, or any Python object, which JSON cannot hold."""
    if isinstance(value, dict):
        return {str(name): as_json_value(item) for name, item in value.items()}
    if isinstance(value, list):
        return [as_json_value(item) for item in value]
    is_plain = value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))
    return value if is_plain else str(value)


def unlisted(**default: Any) -> Any:
    """A field that serves display or Python callers, and is no JSON key."""
    return field(metadata={"unlisted": True}, repr=False, **default)


@dataclass
class Interval:
    low: float | None
    high: float | None
    method: str
    reason: str | None = None


@dataclass
class Gate:
    rule: str
    value: float | None
    passed: bool
    group: GroupKey | None = None
    model: str | None = None
    reason: str | None = None


@dataclass(kw_only=True, repr=False)
class Result:
    command: ClassVar[str]
    version: str = __version__
    signature: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    rows: int = 0
    items: int | None = None
    dropped: int = 0
    filtered: int = 0
    notes: list[str] = field(default_factory=list)
    gates: list[Gate] = field(default_factory=list)
    source: str = unlisted(default="")
    render: Callable[["Result", str], str] | None = unlisted(default=None)

    def __repr__(self) -> str:
        return self.render(self, "text") if self.render else repr(self.to_dict())

    def _repr_html_(self) -> str | None:
        return self.render(self, "html") if self.render else None

    @property
    def passed(self) -> bool:
        return all(gate.passed for gate in self.gates)

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        return {"command": self.command} | plain(self)


class LongTable(dict[str, Any]):
    """A table that may be long: an array for each column, with NaN for undefined. JSON has it row by row."""

    def rows(self) -> list[dict[str, Any]]:
        columns = ([None if value != value else value for value in column.tolist()] for column in self.values())
        return [dict(zip(self, row, strict=True)) for row in zip(*columns, strict=True)]


@cache
def _listed_names(kind: type) -> list[str]:
    return [it.name for it in fields(kind) if not it.metadata.get("unlisted")]


def listed_fields(record: object) -> dict[str, Any]:
    kind: type = type(record)
    return {name: getattr(record, name) for name in _listed_names(kind)}


def plain(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, LongTable):
        return value.rows()
    if hasattr(value, "tolist"):
        return value.tolist()
    if is_dataclass(value):
        return plain(listed_fields(value))
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    return [plain(item) for item in value]


@dataclass
class CurveBin:
    rows: float
    low: float | None
    high: float | None


@dataclass
class Curve:
    model: str
    kind: str
    area: float | None
    points: Any  # an array with a row (x, y) for each point
    break_even: float | None = None
    chance: float | None = None  # the share of positives, where a guide line needs it
    ece: float | None = None
    bins: list[CurveBin] = field(default_factory=list)
    legend: str = unlisted(default="")
    density: Any = unlisted(default=None)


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
    curves: list[Curve] = unlisted(default_factory=list)
    has_tags: bool = unlisted(default=False)
    plot: bool = unlisted(default=False)
    worst_groups: list[int] = unlisted(default_factory=list)  # their places, from the worst by the first metric


@dataclass
class Dominance:
    kind: str
    better: str
    worse: str


@dataclass(kw_only=True, repr=False)
class CurveResult(Result):
    command = "curve"
    curves: list[Curve]
    dominance: list[Dominance]
    figure: str | None = unlisted(default=None)  # the file that it was saved in
    verdicts: list[str] = unlisted(default_factory=list)


@dataclass(kw_only=True, repr=False)
class SweepResult(Result):
    command = "sweep"
    table: LongTable
    best: MetricValues | None
    break_even: float | None
    shares: list[str] = unlisted(default_factory=list)  # the metrics that run from 0 to 1
    plot: bool = unlisted(default=False)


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


@dataclass
class SliceFinding:
    where: list[str]
    rows: int
    value: float
    rest: float
    p_adjusted: float


@dataclass
class WorstRow:
    line: int | None
    file: str | None  # if the table has several
    id: str | None
    label: Any
    pred: Any
    score: float | None
    loss: float


@dataclass
class Changed:
    fixed: float
    broken: float


@dataclass(kw_only=True, repr=False)
class DiagnoseResult(Result):
    command = "diagnose"
    loss: str
    value: float
    slices: list[SliceFinding] = field(default_factory=list)
    worst: list[WorstRow] = field(default_factory=list)
    changed: Changed | None = None
    searched: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    output: str | None = None
    verdict: str = ""
    unit: str = unlisted(default="row")


@dataclass
class RoundSizes:
    name: str
    train: int
    test: int
    validation: int
    # For each side, the number of rows in each stratum.
    strata: dict[str, dict[str, int]] = field(default_factory=dict)


@dataclass(kw_only=True, repr=False)
class SplitResult(Result):
    command = "split"
    parts: list[RoundSizes]
    fingerprint: str
    out_of_bag: float | None = None
    output: str | None = None
    columns: Any = unlisted(default=None)  # the added columns, as a polars frame


@dataclass
class TrainedModel:
    name: str
    train: MetricValues
    test: MetricValues
    test_std: MetricValues
    params: dict[str, Any]
    threshold: float | None = None


@dataclass(kw_only=True, repr=False)
class RunResult(Result):
    command = "run"
    models: list[TrainedModel]
    comparisons: list[Comparison]
    winner: str
    winner_test: MetricValues
    no_skill: MetricValues = field(default_factory=dict)
    filled: dict[str, int] = field(default_factory=dict)
    verdict: str = ""
    files: list[str] = field(default_factory=list)
    leaders: dict[str, list[str]] = unlisted(default_factory=dict)
    curves: list[Curve] = unlisted(default_factory=list)
    estimate: str = unlisted(default="")  # how the test values were formed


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


@dataclass
class MetricEntry:
    name: str
    aliases: list[str]
    task: str
    direction: str
    range: list[float | None]
    formula: str
    undefined: str


@dataclass(kw_only=True, repr=False)
class MetricList(Result):
    command = "metrics"
    metrics: list[MetricEntry]
