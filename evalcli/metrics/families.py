"""Families of metrics. Those of one family read the same columns, and are computed from the same kind of tally."""

from typing import Literal, NamedTuple


class Family(NamedTuple):
    name: str
    tally: Literal["confusion", "ranked", "class pairs", "rows", "items", "sets", "quantiles"]
    # The model's outputs that it may read. Formulas and resamples are given no others.
    reads: tuple[str, ...]
    needs: str  # what a model must give, in words
    listed_under: str

    @property
    def is_item_mean(self) -> bool:
        """Whether its formulas give a value for each item, of which the metric is the mean."""
        return self.tally in ("items", "sets")


CLASSES = Family("classes", "confusion", ("pred",), "predicted classes", "classes")
RANKING = Family("ranking", "ranked", ("score", "proba"), "scores", "ranking")
PAIRS = Family("pairs", "class pairs", ("score", "proba"), "scores", "ranking")
PROBABILITY = Family("probability", "rows", ("score", "proba"), "probabilities", "probability")
REGRESSION = Family("regression", "rows", ("pred",), "predicted values", "regression")
VALUES = Family("values", "items", ("value",), "each row's result", "values")
SUCCESSES = Family("successes", "items", ("value",), "each row's result", "values")
QUANTILES = Family("quantiles", "quantiles", ("value",), "each row's result", "values")
RETRIEVAL = Family("retrieval", "items", ("rank", "found"), "ranked documents", "retrieval")
TAGS = Family("tags", "confusion", ("pred",), "predicted tags", "multilabel")
SETS = Family("sets", "sets", ("pred",), "predicted tags", "multilabel")

FAMILIES = {
    it.name: it
    for it in (CLASSES, RANKING, PAIRS, PROBABILITY, REGRESSION, VALUES, SUCCESSES, QUANTILES, RETRIEVAL, TAGS, SETS)
}
