"""The result of `run`."""

from dataclasses import dataclass, field
from typing import Any

from evalcli.results import MetricValues, Result, unlisted
from evalcli.results.compare import Comparison
from evalcli.results.curve import Curve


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
