"""The result of `diagnose`."""

from dataclasses import dataclass, field
from typing import Any

from evalcli.results import Result, unlisted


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
