"""Metrics of results that each row already has. But for quantiles, a formula gives each item's own value."""

import math

import numpy as np

from evalcli.arrays import Array
from evalcli.metrics.record import metric
from evalcli.metrics.tallies import Items, Quantiles

_ANY = (-math.inf, math.inf)
_TOO_FEW = "an item has fewer than k samples; see --id"
_K = "(?P<k>[1-9][0-9]{0,5})"


@metric("mean", "values", "mean over items of the mean of each item's samples", range=_ANY)
def mean(items: Items) -> Array:
    return items.total(items.column("value")) / items.sizes


@metric("median", "quantiles", "the same as p50", range=_ANY, interval="order")
@metric(
    "p<q>",
    "quantiles",
    "the qth percentile over rows, as in p95 or p99.9",
    pattern=r"p(?P<q>[1-9][0-9]?(?:\.[0-9]{1,6})?|0\.[0-9]{0,5}[1-9])",
    range=_ANY,
    interval="order",
)
def percentile(rows: Quantiles, q: float = 50.0) -> Array:
    return rows.quantile(q / 100)


def _all_among(chosen: Array, samples: Array, k: float) -> Array:
    """The chance that k of the samples, drawn without replacement, are all among the chosen."""
    if k > samples.max():
        return np.full(len(samples), np.nan)
    # Few pairs of these are distinct. As complex numbers they sort far faster than as rows.
    pairs, places = np.unique(chosen + 1j * samples, return_inverse=True)
    chosen, distinct = pairs.real, pairs.imag
    drawn = np.arange(k)[:, None]
    chances = np.prod(np.maximum(chosen - drawn, 0) / (distinct - drawn), axis=0)
    return np.where(distinct < k, np.nan, chances)[places]


@metric(
    "pass@k",
    "successes",
    "chance that any of k of an item's n samples is 1: 1 - C(n-c, k) / C(n, k)",
    pattern=f"pass@{_K}",
    undefined=_TOO_FEW,
)
def pass_at(items: Items, k: float) -> Array:
    return 1 - _all_among(items.sizes - items.total(items.column("value")), items.sizes, k)


@metric("pass^k", "successes", "chance that all k are 1: C(c, k) / C(n, k)", pattern=rf"pass\^{_K}", undefined=_TOO_FEW)
def pass_all(items: Items, k: float) -> Array:
    return _all_among(items.total(items.column("value")), items.sizes, k)
