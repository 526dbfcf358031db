"""The result of `split`."""

from dataclasses import dataclass, field
from typing import Any

from evalcli.results import Result, unlisted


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
