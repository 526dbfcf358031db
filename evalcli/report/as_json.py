"""Strict JSON at full precision, with a line for each key and for each item of a short list."""

import json
from collections.abc import Iterator
from dataclasses import is_dataclass
from typing import Any

from evalcli.results import Curve, LongTable, Result, listed_fields

_MOST_LINES = 1000
_SLICE_ROWS = 1 << 18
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
    elif (
        isinstance(value, list)
        and value
        and is_dataclass(value[0])
        and (len(value) <= _MOST_LINES or isinstance(value[0], Curve))
    ):
        for place, item in enumerate(value):
            yield ",\n    " if place else "[\n    "
            yield from _curve(item) if isinstance(item, Curve) else [_dumps(item)]
        yield "\n  ]"
    else:
        yield _dumps(value)


def _long_table(columns: LongTable) -> Iterator[str]:
    """Polars writes millions of rows far faster than the json module."""
    import polars as pl

    for place, rows in enumerate(pl.DataFrame(columns, nan_to_null=True).iter_slices(_SLICE_ROWS)):
        yield (",\n    " if place else "[\n    ") + rows.write_ndjson()[:-1].replace("\n", ",\n    ")
    yield "\n  ]"


def _curve(curve: Curve) -> Iterator[str]:
    import polars as pl

    yield (
        _dumps({name: value for name, value in listed_fields(curve).items() if name != "points"})[:-1] + ', "points": ['
    )
    for place, rows in enumerate(
        pl.DataFrame({"x": curve.points[:, 0], "y": curve.points[:, 1]}).iter_slices(_SLICE_ROWS)
    ):
        yield (",[" if place else "[") + rows.write_csv(include_header=False, line_terminator="],[")[:-2]
    yield "]}"
