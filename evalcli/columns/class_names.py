"""Which spellings are the same class, which are missing values, and which class is positive."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import polars as pl

from evalcli.arrays import code_type
from evalcli.columns.checked import CheckedRows, looked_up
from evalcli.columns.column import Column, NaWords
from evalcli.columns.numbers import has_fraction, looks_numeric
from evalcli.columns.spellings import BOOLEANS, are_quantities, by_value, loosely, refuse_near_twins
from evalcli.errors import UsageError
from evalcli.text import MISSING_WORDS, listed, natural_key, nearest, quoted

# Each is (negative, positive). true and false are 1 and 0.
KNOWN_PAIRS = (("0", "1"), ("-1", "1"), ("no", "yes"), ("negative", "positive"), ("否", "是"))
MOST_WHOLE_NUMBER_CLASSES = 20
OTHER = "(other)"


class DistinctValues:
    """The distinct, trimmed values of one or more columns, and what they suggest."""

    def __init__(self, *columns: Iterable[str], na: NaWords = NaWords.AMONG_NUMBERS_AND_PAIRS) -> None:
        self._columns = [set(names) for names in columns]
        self.spellings: set[str] = set().union(*self._columns)
        self.real = {name for name in self.spellings if name.lower() not in MISSING_WORDS}
        if na is NaWords.NOWHERE or (na is NaWords.AMONG_NUMBERS and not all(map(looks_numeric, self.real))):
            self.real = self.spellings - {""}

    @cached_property
    def are_quantities(self) -> bool:
        return all(are_quantities(names - self.missing) for names in self._columns)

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
        return set(map(by_value, self.real))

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
        return len({loosely(name) for name in self.spellings - self.missing})

    @cached_property
    def exact_and_loose(self) -> tuple["Classes", "Classes"]:
        return Classes(self, "exact"), Classes(self, "loose")

    def count_under(self, match: str | None) -> int:
        return len(self.exact_and_loose[0].names) if match == "exact" else self.count


class Classes:
    """The classes of a task, in natural order. As strata, equal numbers are always one: that changes no metric."""

    def __init__(self, values: DistinctValues, match: str | None, are_strata: bool = False) -> None:
        self.values, self._match = values, match
        self._goes_by_value = are_strata or (match is None and values.are_quantities)
        shown: dict[str, str] = {}
        for name in sorted(values.spellings - values.missing, key=natural_key):
            identity = self.identity(name)
            shown.setdefault(identity, identity if looks_numeric(name) else name)
        self._shown = shown
        self.names = self._in_order()
        if match is None:
            refuse_near_twins(shown.values(), "class")

    def identity(self, name: str) -> str:
        name = unicodedata.normalize("NFC", name.strip())
        if self._match == "loose":
            return loosely(name)
        if self.values.pair:
            return by_value(name).casefold()
        return by_value(name) if self._goes_by_value else name

    def _in_order(self) -> list[str]:
        return sorted(self._shown.values(), key=natural_key)

    def complete_pair(self) -> None:
        """Name the absent class of a two-class task that shows only one."""
        if len(self._shown) == 1:
            are_words = next(iter(self._shown.values())).lower() in BOOLEANS
            for identity in self.values.pair or (OTHER,):
                self._shown.setdefault(identity, ("false", "true")[int(identity)] if are_words else identity)
            self.names = self._in_order()

    def _shown_as(self, name: str) -> str | None:
        """A name from elsewhere, as in recall[1], may spell a number in another way."""
        if (shown := self._shown.get(self.identity(name))) is not None:
            return shown
        alike = self._by_value.get(by_value(name.strip()), [])
        return alike[0] if len(alike) == 1 else None

    @cached_property
    def _by_value(self) -> dict[str, list[str]]:
        alike = defaultdict(list)
        for name in self.names:
            alike[by_value(name)].append(name)
        return alike

    def find(self, name: str) -> int | None:
        shown = self._shown_as(name)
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
        lookup = [places.get(self._shown_as(name) or "", 0) for name in rows.names[column]]
        return looked_up(np.array(lookup, code_type(len(places))), column.expr)
