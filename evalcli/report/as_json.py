"""Strict JSON at full precision, with a line for each key and for each item of a short list."""

import json
from collections.abc import Iterator
from dataclasses import is_dataclass
from typing import Any

from evalcli.results import LongTable, Result, listed_fields

_MOST_LINES = 1000
_dumps = json.JSONEncoder(allow_nan=False, check_circular=False, default=listed_fields).encode


def json_text(result: Result) -> Iterator[str]:
    yield f'{{\n  "command": {_dumps(result.command)}'
    for name, value in listed_fields(result).items():
        yield f",\n  {_dumps(name)}: "
        yield from _value(value)
    yield "\n}\n"


def _value(value: Any) -> Iterator[str]:
    if isinstance(value, LongTable):
        yield from _long_table(value)
    elif _has_a_line_for_each(value):
        for place, item in enumerate(value):
            yield ",\n    " if place else "[\n    "
            yield from _curve(item) if hasattr(item, "points") else [_dumps(item)]
        yield "\n  ]"
    else:
        yield _dumps(value)


def _has_a_line_for_each(value: Any) -> bool:
    if not (isinstance(value, list) and value and is_dataclass(value[0])):
        return False
    return len(value) <= _MOST_LINES or hasattr(value[0], "points")


def _long_table(columns: LongTable) -> Iterator[str]:
    from evalcli.report.long_tables import in_pieces

    for place, rows in enumerate(in_pieces(columns, lambda it: it.write_ndjson()[:-1].replace("\n", ",\n    "))):
        yield ",\n    " if place else "[\n    "
        yield rows
    yield "\n  ]"


def _curve(curve: Any) -> Iterator[str]:
    from evalcli.report.long_tables import in_pieces

    others = {name: value for name, value in listed_fields(curve).items() if name != "points"}
    yield _dumps(others)[:-1] + ', "points": ['
    columns = {"x": curve.points[:, 0], "y": curve.points[:, 1]}
    for place, rows in enumerate(
        in_pieces(columns, lambda it: it.write_csv(include_header=False, line_terminator="],["))
    ):
        yield ",[" if place else "["
        yield rows[:-2]
    yield "]}"
