"""The result of `sweep`."""

from dataclasses import dataclass

from evalcli.results import LongTable, MetricValues, Result, unlisted


@dataclass(kw_only=True, repr=False)
class SweepResult(Result):
    command = "sweep"
    table: LongTable
    best: MetricValues | None
    break_even: float | None
    shares: list[str] = unlisted(default_factory=list)  # the metrics that run from 0 to 1
    plot: bool = unlisted(default=False)
