"""Paths into nested values, such as output.label or probs.1. A column's first values show what its paths mean."""

import re
from collections import Counter
from typing import Any, NamedTuple

import polars as pl

from evalcli.formats.cells import as_cell, nested_value

_SPARK_VECTOR = {"type", "values"}
_ENTRY_KEYS = ("label", "class", "key", "name")


class Entry(NamedTuple):
    """A step into a list such as [{"label": "cat", "score": 0.9}, ...], which is a map in all but name."""

    key_field: str
    value_field: str
    name: str


Step = str | int | Entry


class InnerColumn(NamedTuple):
    name: str
    root: int
    steps: tuple[Step, ...]
    # For one of a row's values for each class: the names of them all, which every row must have, and no more.
    siblings: tuple[str, ...] = ()


def containers(head: pl.Series) -> list[Any]:
    """The lists and maps among a column's first values."""
    if head.dtype != pl.String and not head.dtype.is_nested():
        return []
    values = map(nested_value, head) if head.dtype == pl.String else head.to_list()
    return [value for value in values if isinstance(value, list | dict)]


def steps_of(path: str, values: list[Any]) -> tuple[Step, ...] | None:
    """None if no value has the path. A key that has dots of its own wins, as a column's name does."""
    pieces = path.split(".")
    for taken in range(len(pieces), 0, -1):
        step = _step(".".join(pieces[:taken]), values)
        if step is None:
            continue
        if taken == len(pieces):
            return (step,)
        if rest := steps_of(".".join(pieces[taken:]), _inside(values, step)):
            return step, *rest
    return None


def _step(name: str, values: list[Any]) -> Step | None:
    if name in keys_of(values):
        return name
    if re.fullmatch(r"-?[0-9]{1,9}", name) and any(child(value, int(name)) is not None for value in values):
        return int(name)
    return _entries(values).get(name)


def keys_of(values: list[Any]) -> list[str]:
    return list(dict.fromkeys(key_name(key) for value in values if isinstance(value, dict) for key in value))


def key_name(key: Any) -> str:
    return as_cell(key).removesuffix(".0") if isinstance(key, float) else as_cell(key)


def child(value: Any, step: Step) -> Any:
    if isinstance(step, str):
        items = value.items() if isinstance(value, dict) else ()
        return next((item for key, item in items if key_name(key) == step), None)
    if not isinstance(value, list):
        return None
    if isinstance(step, int):
        return value[step] if -len(value) <= step < len(value) else None
    named = (it for it in value if isinstance(it, dict) and key_name(it.get(step.key_field)) == step.name)
    return next((it.get(step.value_field) for it in named), None)


def _inside(values: list[Any], step: Step) -> list[Any]:
    children = (child(value, step) for value in values)
    unpacked = (nested_value(it) if isinstance(it, str) else it for it in children)
    return [it for it in unpacked if isinstance(it, list | dict)]


def _entries(values: list[Any]) -> dict[str, Step]:
    items = [item for value in values if isinstance(value, list) for item in value]
    fields = keys_of(items)
    key_field = next((name for name in _ENTRY_KEYS if name in fields), None)
    if len(fields) != 2 or key_field is None or not all(isinstance(item, dict) for item in items):
        return {}
    fields.remove(key_field)
    names = dict.fromkeys(key_name(item.get(key_field)) for item in items)
    return {name: Entry(key_field, fields[0], name) for name in names}


def members_of(values: list[Any]) -> dict[str, tuple[Step, ...]]:
    """The way to each member of a map, by its key, or of a list, by its position."""
    keys = keys_of(values)
    if set(keys) - {"size", "indices"} == _SPARK_VECTOR:
        return {name: ("values", *steps) for name, steps in members_of(_inside(values, "values")).items()}
    if keys:
        return {key: (key,) for key in keys}
    if entries := _entries(values):
        return {name: (step,) for name, step in entries.items()}
    lengths = Counter(filter(None, map(len, values)))
    return {str(place): (place,) for place in range(lengths.most_common(1)[0][0] if lengths else 0)}
