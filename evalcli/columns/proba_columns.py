"""Matching probability columns to classes, by name and never by position."""

from collections.abc import Collection
from itertools import chain

import numpy as np

from evalcli.arrays import Array
from evalcli.columns import roles
from evalcli.columns.class_names import DistinctValues
from evalcli.columns.numbers import head_numbers
from evalcli.errors import UsageError
from evalcli.formats.table import InputTable, fold
from evalcli.text import listed, quoted

PREFIXES = ("", "p", "p_", "prob_", "proba_", ".pred_", "prediction_", "prediction_score_")
_ROUNDING = 0.02
ProbaColumns = tuple[tuple[str, int], ...]  # each class name, with its column


def _patterns(label: str) -> list[list[tuple[str, str]]]:
    """What stands before and after a class's name. Those of KNIME, RapidMiner and SAS count only without the others."""
    of_tools = [(f"P ({label}=", ")"), ("confidence(", ")"), (f"P_{label}", ""), (f"P_{label}_", "")]
    return [[(prefix, "") for prefix in PREFIXES], of_tools]


def _outputs(table: InputTable, label: str, taken: Collection[int | None]) -> set[int | None]:
    return {*taken, *roles.predictions_of(table, label, taken), *roles.candidates(table, "score")}


def find_proba(
    table: InputTable, spec: str | None, label: str, labels: DistinctValues, taken: Collection[int | None], logits: bool
) -> ProbaColumns:
    if spec and "{class}" not in spec:
        return listed_columns(table, spec)
    taken = _outputs(table, label, taken)
    if spec:
        prefix, _, suffix = spec.partition("{class}")
        if not (found := _behind(table, prefix, suffix, labels, taken, logits, must_cover=False)):
            raise UsageError(f"--proba {quoted(spec)} fits no class's column among {listed(table.columns, 40)}.")
        return found
    for patterns in _patterns(label):
        sets = {it: found for it in patterns if len(found := _behind(table, *it, labels, taken, logits)) > 1}
        if len(sets) > 1:
            raise UsageError(
                f"{table.name} has several sets of probability columns: {listed(map('{class}'.join, sets))}. "
                "Choose with --proba.",
                ["--proba", "PATTERN"],
            )
        if sets:
            return next(iter(sets.values()))
    return ()


def possible_proba(
    table: InputTable, spec: str | None, label: str, labels: DistinctValues, taken: Collection[int | None]
) -> dict[int, bool]:
    """The columns that `find_proba` could choose once every label is known; and whether the first labels, which
    are given, already make each sure."""
    if spec and "{class}" not in spec:
        return {index: True for _, index in listed_columns(table, spec)}
    taken = _outputs(table, label, taken)
    possible: dict[int, bool] = {}
    for prefix, suffix in [spec.partition("{class}")[::2]] if spec else chain(*_patterns(label)):
        middles = columns_like(table, prefix, suffix, taken)
        named = _named_as_classes(middles, labels) if middles else {}
        if named or spec:
            numeric = [at for at in middles if at in named or spec or DistinctValues(table.head(at)[:20]).is_numeric]
            possible = dict.fromkeys(numeric, False) | possible | dict.fromkeys(named if len(named) > 1 else (), True)
    return possible if spec or len(possible) > 1 else {}


def columns_like(table: InputTable, prefix: str, suffix: str, taken: Collection[int | None]) -> dict[int, str]:
    """The columns whose names start and end so, each with what stands between."""
    return {
        index: name[len(prefix) : len(name) - len(suffix)]
        for index, name in enumerate(table.columns[: table.width])
        if index not in taken
        and len(name) > len(prefix + suffix)
        and fold(name).startswith(prefix.casefold())
        and fold(name).endswith(suffix.casefold())
    }


def _named_as_classes(middles: dict[int, str], labels: DistinctValues) -> dict[int, str]:
    """The columns whose names spell a label's class, each with that class."""
    exact, loose = labels.exact_and_loose
    spelled = {exact.identity(name) for name in exact.names}
    by_loose = {loose.identity(name): name for name in exact.names}
    matched = {index: middle for index, middle in middles.items() if exact.identity(middle) in spelled}
    covered = {loose.identity(name) for name in matched.values()}
    for index, middle in middles.items():
        if (identity := loose.identity(middle)) in by_loose and identity not in covered:
            matched[index] = by_loose[identity]
    return matched


def listed_columns(table: InputTable, spec: str) -> ProbaColumns:
    pairs = [item.partition("=") for item in spec.split(",")]
    if not all(name.strip() and column.strip() for name, _, column in pairs):
        raise UsageError(
            f"--proba must be a pattern such as 'p_{{class}}' or a list such as 0=COL,1=COL, not {quoted(spec)}."
        )
    found = tuple((name.strip(), table.index(column.strip(), "--proba")) for name, _, column in pairs)
    if len({index for _, index in found}) < len(found):
        raise UsageError("--proba names one column for two classes.")
    return found


def _behind(
    table: InputTable,
    prefix: str,
    suffix: str,
    labels: DistinctValues,
    taken: Collection[int | None],
    logits: bool,
    must_cover: bool = True,
) -> ProbaColumns:
    """The columns named prefix + class + suffix. With `must_cover`, nothing unless each class has one."""
    middles = columns_like(table, prefix, suffix, taken)
    if must_cover and len(middles) < labels.count:
        return ()
    matched = _named_as_classes(middles, labels)
    if not matched or (must_cover and DistinctValues(matched.values()).count < labels.count):
        return ()
    spare = [index for index in middles if index not in matched]
    matched |= {
        index: middles[index] for index in _unseen_classes(table, list(matched), spare, bool(prefix + suffix), logits)
    }
    return tuple((matched[index], index) for index in sorted(matched))


def _unseen_classes(
    table: InputTable, matched: list[int], spare: list[int], has_affix: bool, logits: bool
) -> list[int]:
    """The columns of classes that no label has. Leaving one out would hide the rows that wrongly predict it."""
    heads = {index: head_numbers(table, index) for index in (matched + spare if spare else ())}
    numeric = [at for at in spare if np.isfinite(heads[at]).sum() > len(heads[at]) / 2]
    if not numeric:
        return []
    if logits:
        doubtful = [at for at in numeric if (heads[at] % 1 > 0).any() or not (heads[matched[0]] % 1 > 0).any()]
        return numeric if has_affix else _refuse_doubt(table, doubtful)
    left_over = 1 - np.sum([heads[at] for at in matched], axis=0)
    shares = [at for at in numeric if not ((heads[at] < 0) | (heads[at] > 1)).any()]
    # Coarse rounding of many columns adds up, but a prefix and a sum near 1 leave no doubt.
    if has_affix and _add_up_to(left_over, [heads[at] for at in shares]):
        return shares
    fitting = [at for at in shares if np.mean(heads[at] > left_over + _ROUNDING) <= 0.05]
    if not (left_over > _ROUNDING).any():
        return fitting if has_affix else []
    if fitting and _add_up_to(left_over, [heads[at] for at in fitting]):
        return fitting
    return [] if (left_over < -_ROUNDING).any() and not has_affix else _refuse_doubt(table, shares)


def _add_up_to(total: Array, columns: list[Array]) -> bool:
    """In the typical row of those that have every number."""
    gaps = np.abs(total - np.sum(columns, axis=0))
    known = gaps[~np.isnan(gaps)]
    return bool(len(known) and np.median(known) < _ROUNDING)


def _refuse_doubt(table: InputTable, columns: list[int]) -> list[int]:
    if columns:
        raise UsageError(
            f"In {table.name}, {listed(table.columns[at] for at in columns)} could be for classes that no label has. "
            "List each class's column with --proba CLASS=COLUMN,CLASS=COLUMN."
        )
    return []
