"""The schemes, and which options combine with each."""

from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from evalcli import limits
from evalcli.arrays import Array, code_type, taken
from evalcli.errors import UsageError
from evalcli.options.declare import flag
from evalcli.options.shared import Scheme
from evalcli.progress import tracked
from evalcli.splitting import rows
from evalcli.splitting.grouped import deal_groups
from evalcli.splitting.shuffle import Chance, Purpose, by_first_row
from evalcli.splitting.split import TEST, TRAIN, VALIDATION, Split
from evalcli.splitting.strata import RowsToSplit
from evalcli.splitting.timeline import Timeline
from evalcli.text import counted

_SENSELESS = (
    ("time", "loo", "leaving one out would train on the future"),
    ("time", "bootstrap", "a bootstrap would train on the future"),
    ("time", "repeats", "a split by time has no shuffle, so every repeat would be the same"),
    ("time", "stratify", "time alone decides where a row goes"),
    ("time", "group", "a group that spans a cut could keep to neither rule"),
    ("loo", "repeats", "every repeat would be the same"),
    ("loo", "stratify", "each round tests one row or group"),
    ("bootstrap", "repeats", "--bootstrap already says how many samples to draw"),
    ("stratify", "no_stratify", "they say the opposite"),
    ("group", "no_group", "they say the opposite"),
)
_DEPENDENT = (("validation", "holdout"), ("gap", "time"))


class Units(NamedTuple):
    """What is dealt: rows, or whole groups."""

    rows: int
    size: int
    groups: Array | None
    strata: Array | None
    times: Array | None

    @property
    def described(self) -> str:
        return counted(self.size, "row" if self.groups is None else "group")


def check_scheme(options: Scheme) -> str:
    """The name of the scheme that the options choose, if they make sense together."""

    def given(name: str) -> bool:
        return options.repeats > 1 if name == "repeats" else bool(getattr(options, name))

    chosen = [name for name in SCHEMES if given(name)]
    if not chosen:
        raise UsageError("Choose a scheme: --kfold K, --holdout SHARE, --loo or --bootstrap B.", ["--kfold", "5"])
    if len(chosen) > 1:
        raise UsageError(f"Choose one scheme, not {' and '.join(map(flag, chosen))}.")
    for one, other, reason in _SENSELESS:
        if given(one) and given(other):
            raise UsageError(f"{flag(one)} does not combine with {flag(other)}: {reason}.")
    for name, needed in _DEPENDENT:
        if given(name) and not given(needed):
            raise UsageError(f"{flag(name)} needs {flag(needed)}.")
    if options.bootstrap and options.group and options.stratify:
        raise UsageError("--bootstrap draws whole groups or draws within strata, but cannot do both.")
    limits.check((options.kfold or options.bootstrap or 1) * options.repeats, limits.ROUNDS, "rounds")
    return chosen[0]


def leaves_repeats_open(scheme: Scheme) -> bool:
    """Rows of one patient or user on both sides make the test too easy, so a repeated id must be explained."""
    return not (scheme.group or scheme.no_group or scheme.time)


def make_split(population: RowsToSplit, options: Scheme) -> Split:
    if not population.rows:
        raise UsageError("There are no rows left to split.")
    strata = by_first_row(population.strata.codes)[0] if population.strata and population.is_stratified else None
    groups, count = (None, population.rows) if population.groups is None else by_first_row(population.groups)
    return SCHEMES[check_scheme(options)](Units(population.rows, count, groups, strata, population.times), options)


def _repeated(deal: Callable[[Chance], Array], times: int, seed: int) -> list[Array]:
    return [deal(Chance(seed, repeat)) for repeat in tracked(range(times), "Splitting", times)]


def _kfold(units: Units, options: Scheme) -> Split:
    folds = options.kfold or 0
    if units.size < folds:
        raise UsageError(f"{folds:,} folds need at least as many as that, but the data has {units.described}.")
    if units.times is not None:
        return Split("split", Timeline(units.times, options.gap).windows(folds), is_one_repeat=True)

    def deal(chance: Chance) -> Array:
        if units.groups is None:
            return rows.deal_folds(units.rows, folds, units.strata, chance)
        names = (chance.order(Purpose.FOLD_NAMES, folds) + 1).astype(code_type(folds))
        return taken(names[deal_groups(units.groups, units.size, units.strata, [1] * folds, chance)], units.groups)

    return Split("fold", _repeated(deal, options.repeats, options.seed), folds)


def _holdout(units: Units, options: Scheme) -> Split:
    test, validation = _rows_in(options.holdout, units.rows), _rows_in(options.validation, units.rows)
    sizes = {TRAIN: units.rows - test - validation, TEST: test} | (
        {VALIDATION: validation} if options.validation else {}
    )
    if min(sizes.values()) < 1:
        parts = f"{test:,} for testing" + (f", {validation:,} for validation" if options.validation else "")
        raise UsageError(
            f"A part would be empty: of {units.rows:,} rows, {parts} and {max(sizes[TRAIN], 0):,} for training."
        )
    if units.size < len(sizes):
        raise UsageError(f"{len(sizes)} parts need at least as many groups, but the data has {units.described}.")
    if units.times is not None:
        return Split("split", [Timeline(units.times, options.gap).hold_out(test, validation)])

    def deal(chance: Chance) -> Array:
        if units.groups is None:
            return rows.hold_out(units.rows, test, validation, units.strata, chance)
        parts = deal_groups(units.groups, units.size, units.strata, list(sizes.values()), chance)
        return taken(np.array(list(sizes), np.uint8)[parts], units.groups)

    return Split("split", _repeated(deal, options.repeats, options.seed))


def _rows_in(size: Decimal | None, total: int) -> int:
    """A share is the exact product, rounded half up."""
    return 0 if size is None else int(size if size >= 1 else Fraction(size) * total + Fraction(1, 2))


def _leave_one_out(units: Units, options: Scheme) -> Split:
    limits.check(units.size, limits.LEAVE_ONE_OUT_ROUNDS, "rounds for --loo")
    if units.size < 2:
        raise UsageError(f"--loo would leave nothing to train on: the data has {units.described}.")
    unit = np.arange(units.rows) if units.groups is None else units.groups
    return Split("fold", [unit.astype(code_type(units.size)) + 1], units.size)


def _bootstrap(units: Units, options: Scheme) -> Split:
    def deal(chance: Chance) -> Array:
        draws = rows.draw(units.size, units.strata, chance)
        return draws if units.groups is None else taken(draws, units.groups)

    if units.size < 2:
        raise UsageError(f"A bootstrap would leave nothing to test on: the data has {units.described}.")
    return Split("draws", _repeated(deal, options.bootstrap or 0, options.seed))


SCHEMES: dict[str, Callable[[Units, Scheme], Split]] = {
    "kfold": _kfold,
    "holdout": _holdout,
    "loo": _leave_one_out,
    "bootstrap": _bootstrap,
}


def added_names(options: Scheme, stem: str | None) -> list[str]:
    """The names of the columns that a split adds, known before any row is read."""
    kind, columns = "split" if options.holdout or options.time else "fold", options.repeats
    if options.bootstrap:
        kind, columns = "draws", options.bootstrap
    elif options.time and options.kfold:
        columns = options.kfold
    elif columns == 1:
        return [stem or kind]
    return [f"{stem or kind}_{place}" for place in range(1, columns + 1)]


def scheme_settings(options: Scheme) -> dict[str, object]:
    chosen = {name: getattr(options, name) for name in (*SCHEMES, "validation", "gap", "time_format")}
    chosen["repeats"] = options.repeats > 1 and options.repeats
    settings = {name: it for name, it in chosen.items() if it}
    for name, size in settings.items():
        if isinstance(size, Decimal):
            settings[name] = float(size) if size < 1 else int(size)
    return settings | {"seed": options.seed}
