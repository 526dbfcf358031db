"""Dealing single rows, stratum by stratum."""

import numpy as np

from evalcli.arrays import Array, code_type, map_chunks
from evalcli.splitting.shuffle import Chance, Purpose
from evalcli.splitting.split import TEST, TRAIN, VALIDATION


def _in_shuffled_order(values: Array, strata: Array | None, chance: Chance) -> Array:
    """Hand the values out to the rows: stratum by stratum, and in shuffled order within each."""
    order, column = chance.order(Purpose.ORDER, len(values), strata), np.empty_like(values)
    map_chunks(lambda rows: column.put(order[rows], values[rows]), len(values))
    return column


def deal_folds(rows: int, folds: int, strata: Array | None, chance: Chance) -> Array:
    """Dealing carries on from one stratum to the next, so sizes differ by at most 1 overall as well as in each."""
    names = (chance.order(Purpose.FOLD_NAMES, folds) + 1).astype(code_type(folds))
    return _in_shuffled_order(np.tile(names, -(-rows // folds))[:rows], strata, chance)


def hold_out(rows: int, test: int, validation: int, strata: Array | None, chance: Chance) -> Array:
    sizes = np.array([rows]) if strata is None else np.bincount(strata)
    luck = chance.order(Purpose.TIES, len(sizes))
    tested = _share_out(test, sizes, luck)
    validated = _share_out(validation, sizes - tested, luck)
    lengths = np.column_stack([tested, validated, sizes - tested - validated]).ravel()
    roles = np.tile(np.array([TEST, VALIDATION, TRAIN], np.uint8), len(sizes))
    return _in_shuffled_order(np.repeat(roles, lengths), strata, chance)


def _share_out(amount: int, sizes: Array, luck: Array) -> Array:
    """By largest remainder. Of strata with equal remainders, the earlier in `luck` gains."""
    shares, remainders = np.divmod(sizes * amount, sizes.sum())
    gainers = luck[np.argsort(-remainders[luck], kind="stable")]
    shares[gainers[: amount - shares.sum()]] += 1
    return shares


def draw(units: int, strata: Array | None, chance: Chance) -> Array:
    """How often each unit is drawn. Each unit makes one draw, from its own stratum."""
    numbers = chance.numbers(Purpose.DRAWS, 0, units)
    if strata is None:
        picks = (numbers % np.uint64(units)).view(np.int64)
    else:
        sizes = np.bincount(strata)
        within = (numbers % sizes.astype(np.uint64)[strata]).view(np.int64)
        picks = strata.argsort(kind="stable")[(sizes.cumsum() - sizes)[strata] + within]
    counts = np.bincount(picks, minlength=units)
    return counts.astype(code_type(int(counts.max())))
