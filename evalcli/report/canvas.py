"""A grid of terminal cells to draw on, in Braille dots or plain ASCII. Points run from 0 to 1 across it."""

from itertools import pairwise

import numpy as np

from evalcli.arrays import Array
from evalcli.report.screen import Span

_DOT_BITS = np.array([[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]])
_MOST_SCATTERED = 1500


class Canvas:
    """0 and 1 fall in the middle of the outer cells, level with their ticks."""

    def __init__(self, columns: int, rows: int, ascii: bool) -> None:
        self.columns, self.rows, self.ascii = columns, rows, ascii
        self.cells: list[list[Span]] = [[(" ", "")] * columns for _ in range(rows)]
        self._bits = np.zeros((rows, columns), int)

    def _dots(self, points: Array) -> Array:
        x, y = (points[:, 0] * (self.columns - 1) + 0.5) * 2, ((1 - points[:, 1]) * (self.rows - 1) + 0.5) * 4
        return np.column_stack([x, y]) - 1e-9

    def _inside(self, dots: Array) -> Array:
        return dots[((dots >= 0) & (dots < (2 * self.columns, 4 * self.rows))).all(1)].astype(int)

    def _trace(self, points: Array) -> Array:
        """The dots along the path, in order."""
        dots = self._dots(points)
        pieces = [np.linspace(start, end, int(np.abs(end - start).max()) + 2) for start, end in pairwise(dots)]
        return self._inside(np.concatenate(pieces or [dots]))

    def put(self, points: Array, cell: Span) -> None:
        for across, down in self._inside(self._dots(points)).tolist():
            self.cells[down // 4][across // 2] = cell

    def guide(self, points: Array, cell: Span) -> None:
        """A mark in each row that it passes, or in every other column where it is flat."""
        dots = self._trace(points)
        moves = np.abs(np.diff(dots, axis=0, prepend=dots[:1])).cumsum(0)
        is_flat = not len(moves) or moves[-1, 0] > 4 * moves[-1, 1]
        passed = (moves[:, 0 if is_flat else 1] / 4 + 0.375).astype(int)
        for step in np.unique(passed):
            run = dots[passed == step]
            across, down = run[{0: 0, passed[-1]: -1}.get(step, len(run) // 2)]
            self.cells[down // 4][across // 2] = cell

    def draw(self, points: Array, mark: str, style: str) -> None:
        self._set(self._trace(points), mark, style)

    def _set(self, dots: Array, mark: str, style: str) -> None:
        for across, down in np.unique(dots, axis=0).tolist():
            row, column = down // 4, across // 2
            self._bits[row, column] |= _DOT_BITS[down % 4, across % 2]
            self.cells[row][column] = (mark if self.ascii else chr(0x2800 + self._bits[row, column]), style)

    def label(self, points: Array, mark: str, style: str, offset: float) -> None:
        """Letters along a curve tell it from the others without colour."""
        dots = self._trace(points)
        for share in np.arange(offset, 3) / 3 if len(dots) else ():
            across, down = dots[int(share * len(dots))]
            self.cells[down // 4][across // 2] = (mark, f"bold {style}")

    def shade(self, rows: Array) -> str:
        """From a grid of counts: dots for few rows, or else darker cells for more. Gives the marks that it used."""
        up, across = np.nonzero(rows)
        dots = self._dots((np.column_stack([across, up]) + 0.5) / len(rows)).astype(int)
        if rows.sum() <= _MOST_SCATTERED and not self.ascii:
            self._set(dots, "", "dim")
            self._bits[:] = 0
            return "⠡"
        counts, shades = np.zeros(self._bits.shape), ".:+#" if self.ascii else "·░▒▓"
        np.add.at(counts, (dots[:, 1] // 4, dots[:, 0] // 2), rows[up, across])
        depth = np.log(np.maximum(counts, 1)) / np.log(max(counts.max(), 8) + 1) * len(shades)
        for row, column in zip(*np.nonzero(counts), strict=True):
            self.cells[row][column] = (shades[int(depth[row, column])], "dim")
        return shades
