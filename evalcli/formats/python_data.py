"""Tables that a Python caller holds in memory, as polars frames."""

import math
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from evalcli.errors import UsageError
from evalcli.formats.cells import as_cell
from evalcli.text import quoted

_EXPECTED = 'a path, a data frame, or a dict of columns such as {"label": y, "score": p}'


def is_table(value: Any) -> bool:
    """As against a column."""
    return isinstance(value, str | os.PathLike | Mapping | pl.LazyFrame) or hasattr(value, "columns")


def as_polars(data: Any) -> pl.LazyFrame:
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return data.lazy()
    if _is_pandas(data) and hasattr(data, "columns"):
        # Polars' own conversion needs pyarrow.
        return _of_columns([(name, data.iloc[:, place]) for place, name in enumerate(data.columns)])
    if isinstance(data, Mapping):
        _refuse_other_index(data)
        return _of_columns(list(data.items()))
    if isinstance(data, list | tuple) and data and all(isinstance(row, Mapping) for row in data):
        names = dict.fromkeys(name for row in data for name in row)
        return _of_columns([(name, [row.get(name) for row in data]) for name in names])
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "column_names"):
        return pl.DataFrame(data).lazy()
    raise UsageError(f"Expected {_EXPECTED}, not {type(data).__name__}.")


def _is_pandas(value: Any) -> bool:
    return hasattr(value, "iloc")


def _refuse_other_index(columns: Mapping[Any, Any]) -> None:
    """Pandas would line them up by index, and numpy by position, so either could be meant."""
    indexed = [(str(name), column.index) for name, column in columns.items() if _is_pandas(column)]
    for name, index in indexed[1:]:
        if not index.equals(indexed[0][1]):
            raise UsageError(
                f"The columns {quoted(indexed[0][0])} and {quoted(name)} have different pandas indexes. "
                "Pass a DataFrame of them to line them up by index, or .to_numpy() of each to go by position."
            )


def _of_columns(columns: list[tuple[Any, Any]]) -> pl.LazyFrame:
    series = [_column(str(name), values).alias(str(name)) for name, values in columns]
    if not series:
        raise UsageError("The data has no columns.")
    if len({it.name for it in series}) < len(series):
        raise UsageError("The data frame has two columns of the same name.")
    if other := next((it.name for it in series if len(it) != len(series[0])), None):
        lengths = {it.name: len(it) for it in series}
        first = series[0].name
        raise UsageError(f"{quoted(first)} has {lengths[first]:,} values, but {quoted(other)} has {lengths[other]:,}.")
    return pl.LazyFrame(series)


def _column(name: str, values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values
    if hasattr(values, "cat") and _is_pandas(values):
        levels = _column(name, values.cat.categories.to_series())
        return levels.extend_constant(None, 1).gather(values.cat.codes.to_numpy())
    if _is_pandas(values) and values.ndim == 1 and not getattr(values.dtype, "isnative", False):
        is_numeric = getattr(values.dtype, "kind", "O") != "O"
        return _of_objects((values.astype("string") if is_numeric else values).to_numpy(object, na_value=None))
    if isinstance(values, np.ma.MaskedArray):
        return _of_objects(values.tolist())
    if hasattr(values, "__array__") and (array := np.asarray(values)).ndim in (1, 2):
        return _of_array(array)
    if isinstance(values, Sequence) and not isinstance(values, str | bytes):
        return _of_objects(values)
    raise UsageError(f"The column {quoted(name)} must be a list or an array of 1 or 2 dimensions.")


def _of_array(array: np.ndarray[Any, Any]) -> pl.Series:
    if array.dtype.kind not in "biufM":
        return _of_objects(array.tolist())
    return pl.Series(array.astype(array.dtype.newbyteorder("="), copy=False), nan_to_null=True)


def _of_objects(values: Any) -> pl.Series:
    """Polars goes by the first value, and would cut the 2.5 of [1, 2.5] to 2."""
    values = list(values)
    kinds = set(map(type, values))
    if kinds <= {str, type(None)}:
        with suppress(UnicodeError):
            return pl.Series(values, dtype=pl.String)
    if len(kinds) == 1 and not kinds & {str, dict}:
        with suppress(ValueError, TypeError):
            array = np.asarray(values)
            if array.ndim <= 2 and array.size and array.dtype.kind in ("biu" if kinds == {int} else "biuf"):
                return _of_array(array)
    return pl.Series([_spelled(value) for value in values], dtype=pl.String)


def _spelled(value: Any) -> str | None:
    if (
        value is None
        or (isinstance(value, float) and math.isnan(value))
        or type(value).__name__ in ("NAType", "NaTType")
    ):
        return None
    is_nested = isinstance(value, list | tuple | dict | set | frozenset) or np.ndim(value) > 0
    return as_cell(value if is_nested else str(value))
