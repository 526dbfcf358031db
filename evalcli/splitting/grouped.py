"""Dealing whole groups, so that parts get their shares of the rows and of each stratum as nearly as groups allow.

Groups are first spread evenly and at random. Then single moves and swaps are made while they improve the balance.
"""

import numpy as np

from evalcli.arrays import Array, counts_of, filled
from evalcli.splitting.shuffle import GOLDEN, Chance, Purpose

# The search runs over this many of the largest groups, and as many others.
_SEARCHED = 400
_MOST_SWEEPS = 30


def deal_groups(groups: Array, count: int, strata: Array | None, targets: list[int], chance: Chance) -> Array:
    """Each group's part. Part p aims at targets[p] / sum(targets) of everything, and none is left empty."""
    strata = np.zeros(len(groups), np.uint8) if strata is None else strata
    sizes = counts_of(groups, count)
    part = _spread(sizes, counts_of(groups, count, strata).astype(np.int64), targets, chance)
    shuffled = chance.order(Purpose.SEARCH, count)
    largest = shuffled[np.argsort(-sizes[shuffled], kind="stable")[:_SEARCHED]]
    searched = np.concatenate([largest, shuffled[~np.isin(shuffled, largest)][:_SEARCHED]])
    search = _Search(*_contents(groups, strata, part, searched, targets), part[searched], np.bincount(part))
    for _ in range(_MOST_SWEEPS):
        if not sum(search.improve(group) for group in range(len(searched))):
            break
    part[searched] = search.part
    return part


def _spread(sizes: Array, strata_sums: Array, targets: list[int], chance: Chance) -> Array:
    """Line similar groups up, and give neighbours far-apart tickets: steps of the golden ratio round a circle."""
    count, total = len(sizes), sum(targets)
    shuffled = chance.order(Purpose.ORDER, count)
    lined_up = shuffled[np.lexsort((strata_sums[shuffled], sizes[shuffled]))]
    tickets = chance.numbers(Purpose.OFFSET, 0, 1) + np.arange(count, dtype=np.uint64) * GOLDEN
    ends = 1 + np.arange(len(targets)) + np.cumsum(targets) * (count - len(targets)) // total
    part = np.empty(count, np.intp)
    part[lined_up[tickets.argsort()]] = np.repeat(np.arange(len(targets)), np.diff(ends, prepend=0))
    return part


def _contents(groups: Array, strata: Array, part: Array, searched: Array, targets: list[int]) -> tuple[Array, Array]:
    """What each searched group holds, and how far each part is over its target.

    Both have a column for each stratum and one for all rows, scaled so that every column's total counts alike.
    """
    width, parts = int(strata.max()) + 1, len(targets)

    # A searched group is counted on its own, after the parts, and then added to its part.
    owner, owners = part.astype(np.uint32), parts + len(searched)
    owner[searched] = np.arange(parts, owners)
    cells = filled(len(groups), np.intp, lambda own: owner.take(groups[own]).astype(np.intp) * width + strata[own])
    counts = counts_of(cells, owners * width).reshape(owners, width)
    loads, held = np.split(np.column_stack([counts, counts.sum(1)]), [parts])
    np.add.at(loads, part[searched], held)
    totals = loads.sum(0)
    scale = np.maximum(2 ** ((58 - (width + 1).bit_length()) // 2) // np.maximum(totals, 1), 1)
    return held * scale, loads * scale - np.outer(targets, totals * scale) // sum(targets)


class _Search:
    """Lowers the sum of squared excesses. Dot products are kept, so a step's cost does not grow with the strata."""

    def __init__(self, held: Array, excess: Array, part: Array, members: Array) -> None:
        self.part, self._members = part, members
        self._overlap = held @ held.T
        self._own = self._overlap.diagonal().copy()
        self._pull = excess @ held.T
        self._everyone = np.arange(len(part))

    def improve(self, group: int) -> bool:
        """Make the best move or swap for this group, if any helps."""
        home, pull, own = self.part[group], self._pull, self._own
        moves = pull[:, group] - pull[home, group] + own[group]
        swaps = moves[self.part] + pull[home] - pull[self.part, self._everyone] + own - 2 * self._overlap[group]
        target, partner = int(moves.argmin()), int(swaps.argmin())
        if self._members[home] > 1 and moves[target] < 0 and moves[target] <= swaps[partner]:
            self._move(group, target)
        elif swaps[partner] < 0:
            self._move(group, self.part[partner])
            self._move(partner, home)
        else:
            return False
        return True

    def _move(self, group: int, target: int) -> None:
        for part, sign in ((self.part[group], -1), (target, 1)):
            self._pull[part] += sign * self._overlap[group]
            self._members[part] += sign
        self.part[group] = target
