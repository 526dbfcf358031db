"""Gathering checked blocks into one lazy frame, whose rows wait on disk if they are many."""

import shutil
import tempfile
import weakref
from pathlib import Path

import polars as pl

from evalcli import limits
from evalcli.columns.checked import source_row
from evalcli.formats.frames import explained
from evalcli.formats.part import REPEATS
from evalcli.formats.table import InputTable


class BlockStore:
    def __init__(self, table: InputTable, may_spill: bool) -> None:
        self.size, self.has_repeats = 0, False
        self._table, self._may_spill = table, may_spill
        self._row = source_row(table)
        self._held: list[pl.DataFrame] = []
        self._held_from = 0
        self._stretches: list[pl.LazyFrame] = []

    def add(self, frame: pl.DataFrame, rows: int) -> None:
        """`rows` is how many of the table's rows the frame stands for. Their numbers, if it has any, come first."""
        start, is_numbered = self._table.rows, self._row in frame.columns
        if self._held and frame.columns != self._held[0].columns:
            self._set_aside(on_disk=False)
        if not self._held:
            self._held_from = start
        self._held.append(frame.replace_column(0, frame[self._row] + start) if is_numbered else frame)
        self._table.block_rows.append(rows)
        self.size += len(frame)
        self.has_repeats |= REPEATS in frame.columns
        if self._may_spill and sum(map(len, self._held)) > limits.ROWS_IN_MEMORY:
            self._set_aside(on_disk=True)

    def _set_aside(self, on_disk: bool) -> None:
        rows, self._held = pl.concat(self._held, how="vertical_relaxed").lazy(), []
        if on_disk:
            folder = tempfile.mkdtemp(prefix="evalcli-")
            weakref.finalize(self._table, shutil.rmtree, folder, ignore_errors=True)
            with explained(f"Cannot write in {folder}, which TMPDIR can move"):
                rows.sink_ipc(Path(folder, "rows"), compression="uncompressed")
            rows = pl.scan_ipc(Path(folder, "rows"), glob=False)
        is_numbered = self._row in rows.collect_schema()
        self._stretches.append(rows if is_numbered else rows.with_row_index(self._row, self._held_from))

    def finish(self) -> pl.LazyFrame:
        if self._held:
            self._set_aside(on_disk=False)
        frame = pl.concat(self._stretches, how="diagonal_relaxed")
        return frame.with_columns(pl.col(REPEATS).fill_null(1.0)) if self.has_repeats else frame
