"""Which spellings are the same class, which are missing values, and which class is positive."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from functools import cached_property

import numpy as np
import polars as pl

from evalcli.arrays import code_type
from evalcli.columns.checked import CheckedRows, looked_up
from evalcli.columns.column import Column
from evalcli.columns.numbers import has_fraction, looks_numeric
from evalcli.errors import UsageError
from evalcli.text import MISSING_WORDS, PLAIN_NUMBER, listed, natural_key, nearest, quoted

# Each is (negative, positive). true and false are 1 and 0.
KNOWN_PAIRS = (("0", "1"), ("-1", "1"), ("no", "yes"), ("negative", "positive"), ("否", "是"))
MOST_WHOLE_NUMBER_CLASSES = 20
OTHER = "(other)"

_BOOLEANS = {"false": "0", "true": "1"}
_LEADING_ZERO = re.compile(r"[-+]?0[0-9]")
_WHOLE_WITH_COMMA = re.compile(r"([-+]?[0-9]+),0{1,2}")


def _by_value(name: str, keep_zeros: bool = True) -> str:
    """One spelling for 1, 1.0, 1e0 and true."""
    if match := _WHOLE_WITH_COMMA.fullmatch(name):
        name = match[1]
    number = name.replace("−", "-")
    if len(name) > 40 or not PLAIN_NUMBER.fullmatch(number) or (keep_zeros and _LEADING_ZERO.match(number)):
        return _BOOLEANS.get(name.lower(), name)
    value = Decimal(number)
    return name if abs(value.adjusted()) > 25 or len(value.as_tuple().digits) > 25 else f"{(value + 0).normalize():f}"


def _loosely(name: str) -> str:
    return _by_value(name, keep_zeros=False).casefold()


class DistinctValues:
    """The distinct, trimmed values of one or more columns, and what they suggest."""

    def __init__(self, names: Iterable[str]) -> None:
        self.spellings = set(names)
        self.real = {name for name in self.spellings if name.lower() not in MISSING_WORDS}

    @cached_property
    def numbers(self) -> set[str]:
        return set(filter(looks_numeric, self.real))

    @property
    def is_numeric(self) -> bool:
        """Mostly numbers. A stray word among them is then a fault with a line, and not a class."""
        return 2 * len(self.numbers) > len(self.real)

    @cached_property
    def is_fractional(self) -> bool:
        return self.is_numeric and any(map(has_fraction, self.numbers))

    @property
    def is_continuous(self) -> bool:
        return self.is_fractional or self.has_many_numbers

    @property
    def has_many_numbers(self) -> bool:
        return self.is_numeric and self.count > MOST_WHOLE_NUMBER_CLASSES

    @cached_property
    def _values(self) -> set[str]:
        return set(map(_by_value, self.real))

    @cached_property
    def pair(self) -> tuple[str, str] | None:
        if not 0 < len(self._values) < 100:
            return None
        folded = {value.casefold() for value in self._values}
        return next((pair for pair in KNOWN_PAIRS if folded <= set(pair)), None)

    @cached_property
    def missing(self) -> set[str]:
        """NA and its kin are missing among numbers and known pairs, and class names elsewhere."""
        is_typed = bool(self.real) and (self.pair is not None or self.numbers == self.real)
        return (self.spellings - self.real if is_typed else set()) | {""}

    @cached_property
    def count(self) -> int:
        """How many classes there are at the least."""
        return len({_loosely(name) for name in self.spellings - self.missing})

    @cached_property
    def exact_and_loose(self) -> tuple["Classes", "Classes"]:
        return Classes(self, "exact"), Classes(self, "loose")

    def count_under(self, match: str | None) -> int:
        return len(self.exact_and_loose[0].names) if match == "exact" else self.count


class Classes:
    """The classes of a task, in natural order."""

    def __init__(self, values: DistinctValues, match: str | None) -> None:
        self.values, self._match = values, match
        shown: dict[str, str] = {}
        for name in sorted(values.spellings - values.missing, key=natural_key):
            identity = self.identity(name)
            shown.setdefault(identity, identity if looks_numeric(name) else name)
        self._shown = shown
        self.names = self._in_order()
        if match is None:
            _refuse_near_twins(shown)

    def identity(self, name: str) -> str:
        name = unicodedata.normalize("NFC", name.strip())
        if self._match == "loose":
            return _loosely(name)
        return _by_value(name).casefold() if self.values.pair else _by_value(name)

    def _in_order(self) -> list[str]:
        return sorted(self._shown.values(), key=natural_key)

    def complete_pair(self) -> None:
        """Name the absent class of a two-class task that shows only one."""
        if len(self._shown) == 1:
            are_words = next(iter(self._shown.values())).lower() in _BOOLEANS
            for identity in self.values.pair or (OTHER,):
                self._shown.setdefault(identity, ("false", "true")[int(identity)] if are_words else identity)
            self.names = self._in_order()

    def find(self, name: str) -> int | None:
        shown = self._shown.get(self.identity(name))
        return None if shown is None else self.names.index(shown)

    def index(self, name: str, named_by: str) -> int:
        if (index := self.find(name)) is None:
            names = [name for name in self.names if name != OTHER]
            raise UsageError(
                f"{named_by} names {quoted(name)}, but the classes are {listed(names)}.{nearest(name, names[:2000])}"
            )
        return index

    def known_positive(self) -> int | None:
        return self.find(self.values.pair[1]) if self.values.pair else None

    def encode(self, rows: CheckedRows, column: Column) -> pl.Expr:
        """A name that is no class belongs to dropped rows only, so its code is never seen."""
        places = {name: place for place, name in enumerate(self.names)}
        lookup = [places.get(self._shown.get(self.identity(name), ""), 0) for name in rows.names[column]]
        return looked_up(np.array(lookup, code_type(len(places))), column.expr)


def _refuse_near_twins(shown: dict[str, str]) -> None:
    first_spelling: dict[str, str] = {}
    for name in shown.values():
        if (twin := first_spelling.setdefault(_loosely(name), name)) != name:
            raise UsageError(
                f"The classes {quoted(twin)} and {quoted(name)} differ only in letter case or leading zeros. "
                "Use --match loose if they are one class, or --match exact if they are two.",
                ["--match", "loose"],
            )
