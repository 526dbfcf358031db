"""How surely a slice's loss is above that of the other rows. Evidence is minus the log of a p-value.

The p-value is that of a permutation test, by the exponent of its saddlepoint (Robinson, 1982). A normal tail would be
far too small for rare errors or skewed losses, at the depth that a search among many slices needs.
"""

from functools import cached_property

import numpy as np

from evalcli.arrays import Array
from evalcli.columns.slices import bin_ends

_LEVELS = 64
_NEWTON_STEPS = 40


def tamed(loss: Array, counts: Array | None) -> tuple[Array, Array]:
    """A few levels, and each row's. A bin's median stands for its losses, so that no outlier rules the test."""
    ordered = np.sort(loss)
    levels = ordered[np.append(True, ordered[1:] != ordered[:-1])]
    if len(levels) <= _LEVELS:
        return levels, levels.searchsorted(loss).astype(np.uint8)
    marks = bin_ends(loss, counts, 2 * _LEVELS)
    # A value that many rows have, such as 0, keeps a level of its own.
    sizes = np.diff(ordered.searchsorted(marks, "right"), prepend=0)
    heavy = marks[ordered.searchsorted(marks, "right") - ordered.searchsorted(marks) > len(loss) / _LEVELS]
    ends = np.union1d(marks[sizes > 0][::-2], np.concatenate([heavy, np.nextafter(heavy, -np.inf)]))
    through = np.unique(ordered.searchsorted(ends, "right"))
    through = through[through > 0]
    middles = (np.append(0, through[:-1]) + through) // 2
    return ordered[middles], ordered[through - 1].searchsorted(loss).astype(np.uint8)


class SliceTest:
    """For the rows that are not yet set aside."""

    def __init__(self, levels: Array, codes: Array, counts: Array | None, clusters: Array | None) -> None:
        self.counts, self._clusters = counts, clusters
        self._sizes = np.bincount(codes, counts, len(levels)).astype(float)
        self.total = self._sizes.sum()
        centred = levels - np.average(levels, weights=self._sizes)
        self.has_spread = np.count_nonzero(self._sizes) > 1
        self._levels = centred / np.sqrt(np.average(centred**2, weights=self._sizes))
        self._skew = np.average(self._levels**3, weights=self._sizes)
        self.loss = self._levels.take(codes)
        self.weighted = self.loss if counts is None else self.loss * counts

    def rough(self, sizes: Array, sums: Array) -> Array:
        """Cheap enough for every slice: as if the sum were Poisson, with the right variance and skewness."""
        share = sizes / self.total
        variance, step = sizes * (1 - share), np.maximum(self._skew * (1 - 2 * share), 1e-3)
        ratio = step * np.maximum(sums, 0) / variance
        evidence = variance / step**2 * ((1 + ratio) * np.log1p(ratio) - ratio)
        return np.where(variance > 0.1, evidence, 0)

    def of_rows(self, sizes: Array, sums: Array) -> Array:
        """It is the log-likelihood ratio of a logistic regression of being in the slice on the loss."""
        x, rows, share = self._levels, self._sizes, sizes / self.total
        point = np.stack([np.log(share / (1 - share)), np.zeros(len(sizes))])

        def likelihood(at: Array) -> Array:
            return at[0] * sizes + at[1] * sums - (rows * np.logaddexp(0, at[0][:, None] + at[1][:, None] * x)).sum(1)

        start = best = likelihood(point)
        stride = np.ones(len(sizes))
        for _ in range(_NEWTON_STEPS):
            chance = 0.5 + 0.5 * np.tanh((point[0][:, None] + point[1][:, None] * x) / 2)
            slope = sizes - (rows * chance).sum(1), sums - (rows * chance * x).sum(1)
            a, b, c = ((rows * chance * (1 - chance) * x**power).sum(1) for power in range(3))
            tried = point + stride * np.stack([c * slope[0] - b * slope[1], a * slope[1] - b * slope[0]]) / (
                a * c - b * b
            )
            is_better = (value := likelihood(tried)) > best
            point, best = np.where(is_better, tried, point), np.where(is_better, value, best)
            stride = np.where(is_better, np.minimum(2 * stride, 1), stride / 4)
        return np.where(sums > 0, best - start, 0)

    def of_slice(self, has: Array) -> float:
        """Allowing for clusters, and for a slice whose losses are more spread out but no higher."""
        counts = has if self.counts is None else has * self.counts
        size, total = float(counts.sum()), float(self.weighted[has].sum())
        if not (0 < size < self.total and total > 0):
            return 0.0
        evidence = float(self.of_rows(np.array([size]), np.array([total]))[0])
        if self._clusters is None and np.count_nonzero(self._sizes) == 2:
            return evidence
        contrast = has - size / self.total
        if self._clusters is None:
            squares = (contrast**2 * self.weighted * self.loss).sum()
        else:
            squares = np.square(np.bincount(self._clusters, contrast * self.weighted)).sum()
            evidence /= self._design_effect(self._clusters, contrast)
        from scipy.special import log_ndtr

        return min(evidence, -float(log_ndtr(-total / np.sqrt(squares))))

    def _design_effect(self, clusters: Array, contrast: Array) -> float:
        """Rao and Scott's correction, for rows that are equally alike in every cluster."""
        weighted = contrast if self.counts is None else contrast * self.counts
        together = np.square(np.bincount(clusters, weighted)).sum() / (weighted * contrast).sum()
        return max(1 + self._likeness * (together - 1), 1.0)

    @cached_property
    def _likeness(self) -> float:
        assert self._clusters is not None
        pairs = np.square(np.bincount(self._clusters, self.counts).astype(float)).sum() - self.total
        products = np.square(np.bincount(self._clusters, self.weighted)).sum() - self.total
        return float(np.clip(products / pairs, 0, 1)) if pairs else 0.0
