"""The result of `metrics`."""

from dataclasses import dataclass

from evalcli.results import Result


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
