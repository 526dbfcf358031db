"""Lists and maps that are spelled as text in a cell, and Python values spelled as cells."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

import polars as pl

# As numpy prints a row: [0.1 0.2 0.7], or ['a' 'b']. Python would read the latter as one word.
_BETWEEN_ITEMS = re.compile(r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(\s+(?=['"]))?|(?<=[\w.])(\s+)(?=[-+.\w])""")
_NUMPY_SCALAR = re.compile(r"""\bnp\.\w+\(('[^']*'|[^()']*)\)""")
_LONGEST_LITERAL = 1 << 20


def nested_value(cell: str | None) -> list[Any] | dict[Any, Any] | None:
    """The list or map that a cell spells as JSON, Python or numpy does. None if it spells neither."""
    text = (cell or "").strip()
    if not text.startswith(("[", "{", "(")):
        return None
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    value = _literal(text) if len(text) < _LONGEST_LITERAL else None
    if isinstance(value, set):
        return sorted(value, key=str)
    if isinstance(value, tuple | list):
        return list(value)
    return value if isinstance(value, dict) else None


def _literal(text: str) -> Any:
    text = _BETWEEN_ITEMS.sub(
        lambda it: (it[1] or "") + ("," if it[2] or it[3] else ""), _NUMPY_SCALAR.sub(r"\1", text)
    )
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.literal_eval(text)
    return None


def decoded(cells: pl.Series, shape: pl.DataType) -> pl.Series | None:
    """The quick way to many nested values. None unless every cell is empty, or JSON of this shape."""
    text = cells.replace("", None)
    values = _from_json(text, shape)
    if values is None and not text.str.contains(r'["\\]').any():
        return _from_json(text.str.replace_all("'", '"', literal=True), shape)
    return values


def _from_json(text: pl.Series, shape: pl.DataType) -> pl.Series | None:
    with suppress(pl.exceptions.PolarsError):
        values = text.str.json_decode(shape)
        return values if len(values) == len(text) else None
    return None


def as_cell(value: Any) -> str:
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=_plain)
    return text.encode(errors="replace").decode()


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    return sorted(value, key=str) if isinstance(value, set | frozenset) else str(value)
