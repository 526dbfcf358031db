"""What a command wants of its input."""

from collections.abc import Sequence
from typing import NamedTuple

from evalcli.columns.column import Column
from evalcli.metrics.families import CLASSES, Family
from evalcli.metrics.record import Measure


class Needs(NamedTuple):
    measures: Sequence[Measure] = ()
    whatever_there_is: bool = False  # for a default summary
    scores_if_any: bool = False  # for the curves on a page
    scores_only: bool = False  # for curves and sweeps, which set their own thresholds
    or_values: bool = False  # but predicted values will do too
    drawn_scores: bool = False  # classes without scores will not do
    probabilities: bool = False
    positive: bool = False
    thresholds: Sequence[float] = ()
    by: Sequence[str] = ()
    folds: Sequence[str] = ()  # the repeat, if any, and the fold
    cluster: str | None = None
    independent_rows: bool = False
    features: Sequence[Column] | None = None  # further columns to read; and then each row is kept, in order
    samples: bool = False  # rows that share an id are samples of one item
    same_order: bool = False  # tables without ids must not show that their orders differ

    def asks_for(self, family: Family) -> Measure | None:
        return next((measure for measure in self.measures if measure.family is family), None)

    @property
    def classes(self) -> bool:
        return self.whatever_there_is or bool(self.asks_for(CLASSES))

    @property
    def scores(self) -> bool:
        """Whether it cannot do without them."""
        return (
            self.scores_only
            or self.drawn_scores
            or bool(self.thresholds)
            or any("score" in it.family.reads for it in self.measures)
        )

    @property
    def any_scores(self) -> bool:
        """Whether it would use them, if there are any."""
        return self.scores or self.whatever_there_is or self.scores_if_any

    @property
    def pred_column(self) -> bool:
        """Whether a column of predicted classes would be used."""
        return self.classes and not (self.scores_only or self.thresholds)
