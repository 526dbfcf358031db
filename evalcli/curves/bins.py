"""Rows in bins of equal count, and in the cells of a grid."""

from typing import NamedTuple

import numpy as np

from evalcli.arrays import Array, chunks, map_chunks
from evalcli.columns.slices import bin_ends
from evalcli.curves.axes import Axis
from evalcli.engine.predictions import Predictions
from evalcli.parallel import in_parallel

GRID = 240


class BinMeans(NamedTuple):
    points: Array  # the means of x and y
    rows: Array
    effective_rows: Array  # Kish's, under weights


def bin_means(x: Array, y: Array, predictions: Predictions, bins: int) -> BinMeans:
    """Equal values of x stay together, so there may be fewer bins."""
    count, weight, mass = map(predictions.array, ("count", "weight", "mass"))
    ends = bin_ends(x, count, bins)

    def of_chunk(rows: slice) -> Array:
        place = ends.searchsorted(x[rows])
        own = 1 if mass is None else mass[rows]
        terms = [None if count is None else count[rows], own * x[rows], own * y[rows]]
        terms += [] if weight is None else [own, own * weight[rows]]
        return np.array([np.bincount(place, it, len(ends)) for it in terms])

    rows, sum_x, sum_y, *weights = np.sum(map_chunks(of_chunk, len(x)), axis=0)
    total, squares = weights or (rows, rows)
    points, has_mass = np.column_stack([sum_x / total, sum_y / total]), total > 0
    return BinMeans(points[has_mass], rows[has_mass], (total**2 / squares)[has_mass])


class Density(NamedTuple):
    x: Axis
    y: Axis
    rows: Array  # in each cell, with y along the first axis


def density(x: Array, y: Array, axes: tuple[Axis, Axis], count: Array | None) -> Density:
    def of_chunk(rows: slice) -> Array:
        across, up = (
            np.clip(axis.share(it[rows]) * GRID, 0, GRID - 1).astype(np.intp)
            for axis, it in zip(axes, (x, y), strict=True)
        )
        return np.bincount(up * GRID + across, None if count is None else count[rows], GRID * GRID)

    return Density(*axes, sum(in_parallel(of_chunk, chunks(len(x))), np.zeros(GRID * GRID)).reshape(GRID, GRID))
