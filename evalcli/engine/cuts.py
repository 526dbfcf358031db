"""A column cut into bins, with the conditions that choose some of them."""

from collections.abc import Callable, Sequence
from datetime import date
from itertools import combinations
from typing import NamedTuple

import numpy as np

from evalcli.arrays import Array
from evalcli.columns.slices import bin_ends
from evalcli.options.conditions import MISSING, Condition, equality
from evalcli.text import shortest

_BINS = 20
# Rarer levels than these are searched alone, and not in pairs.
_PAIRED_LEVELS = 30


class Span(NamedTuple):
    """The bins from `start` up to `stop`."""

    start: int
    stop: int
    conditions: tuple[Condition, ...]


class Cuts:
    def __init__(self, name: str, codes: Array, spans: list[Span], paired: int) -> None:
        """The first `paired` spans are also tried with those of other columns."""
        self.name, self.spans, self.paired = name, spans, paired
        self.bins = max(it.stop for it in spans) + 1
        self.codes = codes.astype(np.min_scalar_type(self.bins))
        self.starts, self.stops = np.array([it[:2] for it in spans]).T
        self.paired_bins = int(self.stops[:paired].max()) + 1
        self.paired_codes = np.minimum(self.codes, self.paired_bins - 1).astype(np.uint8)

    def has(self, span: int) -> Array:
        return (self.codes >= self.starts[span]) & (self.codes < self.stops[span])


def cuts_of_levels(name: str, codes: Array, levels: Sequence[str], counts: Array | None) -> Cuts | None:
    """`levels` are in order, so that of two that are as common the first is the first."""
    sizes = np.bincount(codes, counts, len(levels))
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    if len(order) < 2:
        return None
    places = np.zeros(len(levels), np.intp)
    places[order] = np.arange(len(order))
    spans = [Span(at, at + 1, (equality(name, levels[code]),)) for at, code in enumerate(order.tolist())]
    return Cuts(name, places.take(codes), spans, min(len(spans), _PAIRED_LEVELS))


def cuts_of_numbers(name: str, values: Array, counts: Array | None, are_days: bool = False) -> Cuts | None:
    """NaN is a missing value. Days count from 1970."""
    is_there = ~np.isnan(values)
    if not is_there.any():
        return None
    ordered = np.sort(values[is_there])
    distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])]
    edges = distinct[1:]
    if len(distinct) > _BINS:
        ends = bin_ends(ordered, None, _BINS) if counts is None else bin_ends(values[is_there], counts[is_there], _BINS)
        edges = distinct[distinct.searchsorted(ends[ends < distinct[-1]], "right")]
        edges = edges if are_days else np.unique([_rounded(it, ordered) for it in edges.tolist()])
    spell = _day if are_days else shortest
    spans, others = _spans(
        name, edges.tolist(), spell, distinct.tolist() if len(distinct) <= _BINS and not are_days else []
    )
    if not is_there.all():
        spans.append(Span(len(edges) + 1, len(edges) + 2, (Condition(name, "==", MISSING),)))
    if not spans:
        return None
    # With so few edges, comparing with each is several times as fast as a search.
    codes = sum(((values >= edge).view(np.uint8) for edge in edges), np.zeros(len(values), np.uint8))
    return Cuts(name, np.where(is_there, codes, len(edges) + 1), spans + others, len(spans))


def _day(number: float) -> str:
    return date.fromordinal(date(1970, 1, 1).toordinal() + int(number)).isoformat()


def _rounded(edge: float, ordered: Array) -> float:
    """In as few digits as move hardly any rows."""
    place = ordered.searchsorted(edge)
    tried = (float(f"{edge:.{digits}g}") for digits in range(1, 18))
    return next(it for it in tried if abs(ordered.searchsorted(it) - place) <= len(ordered) // 200 and it > ordered[0])


def _spans(
    name: str, edges: list[float], spell: Callable[[float], str], values: list[float]
) -> tuple[list[Span], list[Span]]:
    """Those of one condition, and those between two edges. With `values`, each bin holds just that one."""
    bins = len(edges) + 1
    at_least = [Condition(name, ">=", spell(edge)) for edge in edges]
    under = [Condition(name, "<", spell(edge)) for edge in edges]
    plain = {(0, at + 1): (it,) for at, it in enumerate(under)} | {
        (at + 1, bins): (it,) for at, it in enumerate(at_least)
    }
    if bins > 1:
        plain |= {(at, at + 1): (Condition(name, "==", spell(value)),) for at, value in enumerate(values)}
    between = {(low + 1, high + 1): (at_least[low], under[high]) for low, high in combinations(range(len(edges)), 2)}
    return [Span(a, b, it) for (a, b), it in plain.items()], [
        Span(a, b, it) for (a, b), it in between.items() if (a, b) not in plain
    ]
