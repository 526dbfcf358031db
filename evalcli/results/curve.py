"""The result of `curve`."""

from dataclasses import dataclass, field
from typing import Any

from evalcli.results import Result, unlisted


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
