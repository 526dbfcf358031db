"""Families of metrics. Those of one family read the same columns, and are computed from the same kind of tally."""

from typing import Literal, NamedTuple


class Family(NamedTuple):
    name: str
    tally: Literal["confusion", "ranked", "class pairs", "rows"]
    # The model's outputs that it may read. Formulas and resamples are given no others.
    reads: tuple[str, ...]
    needs: str  # what a model must give, in words
    listed_under: str


CLASSES = Family("classes", "confusion", ("pred",), "predicted classes", "classes")
RANKING = Family("ranking", "ranked", ("score", "proba"), "scores", "ranking")
PAIRS = Family("pairs", "class pairs", ("score", "proba"), "scores", "ranking")
PROBABILITY = Family("probability", "rows", ("score", "proba"), "probabilities", "probability")
REGRESSION = Family("regression", "rows", ("pred",), "predicted values", "regression")

FAMILIES = {family.name: family for family in (CLASSES, RANKING, PAIRS, PROBABILITY, REGRESSION)}
