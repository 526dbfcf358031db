"""What formulas are written over. The engine builds these.

A formula returns one value for each group, and for each resample if there are several, so it is written once for a
file, a group, a threshold and a bootstrap alike. NaN means undefined.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from evalcli.arrays import Array

T = TypeVar("T")


class ConfusionCounts(NamedTuple):
    """One class against the rest. With `add_classes`, the last axis runs over each group's classes, and that
    function adds them up."""

    tp: Array
    fp: Array
    fn: Array
    tn: Array
    add_classes: Callable[[Array], Array] | None = None
    # For a power: the mean of that power of the distance from true to predicted class, as seen and by chance.
    distances: Callable[[int], tuple[Array, Array]] | None = None

    @property
    def actual(self) -> Array:
        return self.tp + self.fn

    @property
    def predicted(self) -> Array:
        return self.tp + self.fp

    @property
    def total(self) -> Array:
        return self.sum_classes(lambda c: c.actual)

    def sum_classes(self, term: Callable[["ConfusionCounts"], Array]) -> Array:
        if self.add_classes:
            return self.add_classes(term(self))
        return term(self) + term(ConfusionCounts(self.tn, self.fn, self.fp, self.tp))

    def mean_classes(
        self, term: Callable[["ConfusionCounts"], Array], weight: Callable[["ConfusionCounts"], Array]
    ) -> Array:
        total = self.sum_classes(lambda c: np.where(weight(c) > 0, weight(c) * term(c), 0))
        return total / self.sum_classes(lambda c: weight(c) * 1.0)


class Steps(NamedTuple):
    """The counts at each distinct score of a positive row, from the highest down."""

    hits: Array  # positives at exactly this score
    tied: Array  # negatives at exactly this score
    tp: Array  # positives at or above it
    fp: Array  # negatives at or above it
    positives: Array
    negatives: Array

    @property
    def confusion(self) -> ConfusionCounts:
        return ConfusionCounts(self.tp, self.fp, self.positives - self.tp, self.negatives - self.fp)


class Ranked(Protocol):
    positives: Array
    negatives: Array

    def total(self, term: Callable[[Steps], Array]) -> Array: ...

    def largest(self, term: Callable[[Steps], Array]) -> Array:
        """NaN terms are passed over."""

    def each(self, term: Callable[[Steps], Array]) -> Array:
        """The term at every step."""

    @property
    def origin(self) -> "Ranked":
        """For resamples: the same steps in the sample that they were drawn from."""


class ClassPairs(Protocol):
    def mean_auc(self) -> Array:
        """The mean, over ordered pairs of classes in the truth, of the first class's AUC against the second."""


class Chunk(Protocol):
    """Some rows."""

    label: Array
    is_binary: bool

    @property
    def column(self) -> Callable[[str], Array]:
        """Any column that the metric's family reads."""

    @property
    def pred(self) -> Array: ...

    @property
    def proba(self) -> Array:
        """A column for each class."""

    @property
    def log_likelihood(self) -> Array:
        """The log of the probability given to the true class."""

    @property
    def forecast(self) -> tuple[Array, Array]:
        """The probability of an event, and whether it happened: the positive class, or else the likeliest class."""

    @property
    def log_odds(self) -> Array:
        """Of the positive class."""

    def spread(self, values: Array) -> Array:
        """From a value for each group to a value for each row."""


Term = Callable[[Chunk], Array]


class Rows(Protocol):
    def mean(self, term: Term) -> Array: ...

    def means(self, terms: Callable[[Chunk], list[Array]]) -> Array:
        """Of several terms in one pass, along the first axis."""

    def largest(self, term: Term) -> Array: ...

    def median(self, term: Term) -> Array: ...

    def once(self, work: Callable[..., T], *arguments: object) -> T:
        """`work` of these rows and the arguments, which is kept for the next caller."""

    def binned(self, term: Term, bin_of: Term, bins: int) -> Array:
        """Each bin's part of the mean, on a last axis."""

    def ranks(self) -> "Rows":
        """The same rows, with labels and predictions replaced by their mid-ranks."""


class Items(Protocol):
    """Rows that belong to items."""

    def column(self, name: str) -> Array: ...

    def total(self, values: Array) -> Array:
        """From a value for each row to their sum in each item."""

    @property
    def sizes(self) -> Array:
        """Each item's number of samples."""


class Quantiles(Protocol):
    def quantile(self, share: float) -> Array: ...
