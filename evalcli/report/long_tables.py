"""Tables that may have millions of rows, which polars spells far faster than the csv and json modules."""

from collections.abc import Callable, Iterator, Mapping

import polars as pl

from evalcli.arrays import Array
from evalcli.parallel import in_parallel
from evalcli.progress import tracked

_SLICE_ROWS = 1 << 15


def in_pieces(columns: Mapping[str, Array], spell: Callable[[pl.DataFrame], str]) -> Iterator[str]:
    """NaN is spelled as a missing value."""
    rows = pl.DataFrame(dict(columns))
    pieces = in_parallel(lambda own: spell(own.fill_nan(None)), rows.iter_slices(_SLICE_ROWS))
    return tracked(pieces, "Writing", -(-len(rows) // _SLICE_ROWS))
