"""Metrics of documents ranked within a query. A formula gives each query's own value.

The rows are the relevant documents, with their `gain`, their `rank` (infinite if not retrieved), their place among the
relevant ones as they were `found`, and their `ideal` rank. A row of no gain stands for the query itself.
"""

import math

import numpy as np

from evalcli.arrays import Array
from evalcli.metrics.record import metric
from evalcli.metrics.tallies import Items

_K = "@(?P<k>[1-9][0-9]{0,8})"


def _within(queries: Items, k: float, order: str = "rank") -> Array:
    return (queries.column(order) <= k) & np.isfinite(queries.column(order))


def _share(part: Array, whole: Array) -> Array:
    """A query with nothing relevant scores 0."""
    return np.where(whole > 0, part / whole, 0)


def _relevant(queries: Items) -> Array:
    return queries.total(_within(queries, math.inf, "ideal"))


@metric("ndcg@k", "retrieval", "the same, over the first k of both orders", pattern=f"ndcg{_K}")
@metric("ndcg", "retrieval", "sum of gain / log2(1 + rank), as a share of that in the ideal order")
def ndcg(queries: Items, k: float = math.inf) -> Array:
    def discounted(order: str) -> Array:
        return queries.total(_within(queries, k, order) * queries.column("gain") / np.log2(1 + queries.column(order)))

    return _share(discounted("rank"), discounted("ideal"))


@metric("mrr@k", "retrieval", "the same, but 0 past rank k", pattern=f"mrr{_K}")
@metric("mrr", "retrieval", "1 / rank of the first relevant document")
def mrr(queries: Items, k: float = math.inf) -> Array:
    return queries.total((_within(queries, k) & (queries.column("found") == 1)) / queries.column("rank"))


@metric("map", "retrieval", "mean, over relevant documents, of the precision at each")
def average_precision(queries: Items) -> Array:
    return _share(queries.total(queries.column("found") / queries.column("rank")), _relevant(queries))


@metric("precision@k", "retrieval", "relevant among the first k / k", pattern=f"precision{_K}")
def precision_at(queries: Items, k: float) -> Array:
    return queries.total(_within(queries, k)) / k


@metric("recall@k", "retrieval", "relevant among the first k / all relevant", pattern=f"recall{_K}")
def recall_at(queries: Items, k: float) -> Array:
    return _share(queries.total(_within(queries, k)), _relevant(queries))


@metric("hit@k", "retrieval", "1 if any of the first k is relevant", pattern=f"hit{_K}")
def hit_at(queries: Items, k: float) -> Array:
    return np.minimum(queries.total(_within(queries, k)), 1)
