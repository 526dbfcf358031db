"""What the commands return, as plain data. A field's name is its JSON key, and None stands for undefined."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cache
from typing import Any, ClassVar

from evalcli import __version__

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
def _unlisted_names(kind: type) -> set[str]:
    return {it.name for it in fields(kind) if it.metadata.get("unlisted")}


def listed_fields(record: object) -> dict[str, Any]:
    kind: type = type(record)
    if unlisted := _unlisted_names(kind):
        return {name: value for name, value in vars(record).items() if name not in unlisted}
    return vars(record)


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
