"""Cutting rows by time. A cut falls between distinct times, so equal times never part."""

import numpy as np

from evalcli.arrays import Array, counts_of, taken
from evalcli.errors import UsageError
from evalcli.splitting.split import TEST, TRAIN, VALIDATION


class Timeline:
    def __init__(self, times: Array, gap: int) -> None:
        counts = counts_of(times, int(times.max()) + 1)
        self._times, self._step_of_time = times, (counts > 0).cumsum() - 1
        self._rows_before = np.append(0, counts[counts > 0].cumsum())
        self._steps, self._gap = len(self._rows_before) - 1, gap

    def windows(self, folds: int) -> list[Array]:
        """An expanding window over folds + 1 blocks."""
        cuts = self._cuts([self._rows_before[-1] * block for block in range(1, folds + 1)], folds + 1)
        ends = [*cuts[1:], self._steps]
        return [self._roles([(TRAIN, 0), (TEST, cut)], end) for cut, end in zip(cuts, ends, strict=True)]

    def hold_out(self, test: int, validation: int) -> Array:
        rows = self._rows_before[-1]
        roles = [VALIDATION, TEST] if validation else [TEST]
        cuts = self._cuts([rows - test - validation, rows - test][-len(roles) :], 1)
        return self._roles([(TRAIN, 0), *zip(roles, cuts, strict=True)], self._steps)

    def _cuts(self, targets: list[int], divisor: int) -> list[int]:
        """The cuts nearest to target / divisor rows, the earlier of two as near, with a time left for each block."""
        if self._steps <= len(targets):
            raise UsageError(f"This split needs {len(targets) + 1:,} distinct times, but there are {self._steps:,}.")
        before, cuts = self._rows_before * divisor, [0]
        for place, target in enumerate(targets):
            after = int(before.searchsorted(target))
            nearest = after - int(target - before[after - 1] <= before[after] - target)
            cuts.append(min(max(nearest, cuts[-1] + 1), self._steps - len(targets) + place))
        return cuts[1:]

    def _roles(self, starts: list[tuple[int, int]], end: int) -> Array:
        by_step = np.zeros(self._steps, np.uint8)
        stops = [*(start - self._gap for _, start in starts[1:]), end]
        for (role, start), stop in zip(starts, stops, strict=True):
            if stop <= start:
                raise UsageError(
                    f"--gap {self._gap} leaves a part empty: it has only {stop + self._gap - start:,} distinct times."
                )
            by_step[start:stop] = role
        return taken(by_step.take(self._step_of_time), self._times)
