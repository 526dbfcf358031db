"""The result of `split`: sizes, class shares, and what to watch out for."""

import hashlib

import numpy as np

from evalcli.arrays import Array, counts_of, map_chunks, sort_in_place
from evalcli.evaluation.settings import signed
from evalcli.options.shared import Scheme
from evalcli.results.split import RoundSizes, SplitResult
from evalcli.splitting.schemes import scheme_settings
from evalcli.splitting.shuffle import by_first_row
from evalcli.splitting.split import SIDES, UNUSED, Split
from evalcli.splitting.strata import RowsToSplit, SplitColumns
from evalcli.text import counted, listed

_MOST_STRATA_CELLS = 100_000


def evaluate_split(
    split: Split, population: RowsToSplit, placing: SplitColumns, hashes: Array, dropped: int, options: Scheme
) -> SplitResult:
    strata, rounds = population.strata, len(split.columns) * split.folds
    if strata and len(strata.names) * rounds > _MOST_STRATA_CELLS:
        strata = None
    sizes = split.sizes(strata.codes, len(strata.names)) if strata else split.sizes(None, 1)
    parts = []
    for each, (train, validation, test), by_side in zip(
        split.rounds(), sizes.sum(-1).tolist(), sizes.tolist(), strict=True
    ):
        shares = {}
        if strata:
            filled = [(side, counts) for side, counts in zip(SIDES, by_side, strict=True) if any(counts)]
            shares = {side: dict(zip(strata.names, counts, strict=True)) for side, counts in filled}
        parts.append(RoundSizes(each.name, train, test, validation, shares))
    result = SplitResult(parts=parts, fingerprint=fingerprint(split), rows=population.rows, dropped=dropped)
    if split.kind == "draws":
        result.out_of_bag = float(np.mean([part.test for part in parts])) / population.rows
    result.notes = placing.notes() + split_notes(split, population, options)
    result.notes += on_identical_rows(split, hashes)
    if empty := sum(not part.test for part in parts):
        result.notes.append(f"{counted(empty, 'sample')} drew every row, and so left none to test on.")
    if result.dropped:
        result.notes.append("A dropped row stays in a split file, with its added cells empty.")
    return signed(result, scheme_settings(options) | {"columns": placing.names()})


def fingerprint(split: Split) -> str:
    digest = hashlib.sha256(split.kind.encode())
    for column in split.columns:
        digest.update((column.astype(np.uint8, copy=False) if column.max() < 256 else column.astype("<u4")).data)
    return digest.hexdigest()[:16]


def split_notes(split: Split, population: RowsToSplit, options: Scheme) -> list[str]:
    notes = []
    if population.strata and population.is_stratified:
        counts = counts_of(population.strata.codes, len(population.strata.names))
        if options.kfold:
            scarce = counts < options.kfold
            problem = f"Some folds test no row of these, which have under {options.kfold} rows"
        else:
            scarce = (split.sizes(population.strata.codes, len(counts))[:, [0, 2]] == 0).any((0, 1))
            problem = "These are too rare to be in both training and testing"
        if rare := [population.strata.names[at] for at in np.flatnonzero(scarce & (counts > 0))]:
            notes.append(f"{problem}: {listed(rare)}.")
    if options.repeats > 1 and population.groups is not None and (same := _same_repeats(split)):
        notes.append(
            f"The groups allow few balanced splits, so {counted(same, 'repeat')} came out the same as another."
        )
    return notes


def _same_repeats(split: Split) -> int:
    partitions = (by_first_row(column)[0] if split.kind == "fold" else column for column in split.columns)
    return len(split.columns) - len({hashlib.sha256(partition.data).digest() for partition in partitions})


def on_identical_rows(split: Split, hashes: Array) -> list[str]:
    """This uses the hashes up."""
    for place, column in enumerate(split.columns, start=1):
        side = (column > 0).view(np.uint8) + 1 if split.kind == "draws" else column
        crossing = _on_two_sides(hashes if place == len(split.columns) else hashes.copy(), side)
        if crossing is None:
            return []
        if crossing:
            where = f" of column {place}" if len(split.columns) > 1 else ""
            return [
                f"Identical rows land on both sides{where} ({crossing:,} distinct). "
                "If they are copies, the test is too easy: remove them, or keep them together with --group."
            ]
    return []


def _on_two_sides(packed: Array, side: Array) -> int | None:
    """How many hashes are on more than one side; None if no two are equal at all."""
    bits = int(side.max()).bit_length()
    # Sorted with the side in their last bits, identical rows stand together, side by side.
    packed <<= bits
    packed |= side
    sort_in_place(packed)

    def twins(rows: slice) -> tuple[bool, Array]:
        change = packed[:-1][rows] ^ packed[1:][rows]
        crossing = packed[rows].compress((change > 0) & (change < 2**bits))
        return bool((change < 2**bits).any()), crossing[crossing % 2**bits != UNUSED] >> bits

    any_twins, crossings = zip(*map_chunks(twins, len(packed) - 1), strict=True)
    ordered = np.concatenate(crossings)
    return int(np.count_nonzero(ordered[1:] != ordered[:-1])) + bool(len(ordered)) if any(any_twins) else None
