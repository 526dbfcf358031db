"""What the training procedure needs of a model, of whatever kind."""

from pathlib import Path
from typing import Any, NamedTuple, Protocol

from evalcli.arrays import Array


class Predicted(NamedTuple):
    pred: Array | None = None  # class codes, or values
    score: Array | None = None  # of the positive class
    proba: Array | None = None  # a column for each class


class Learner(Protocol):
    warnings: list[str]

    def fit_predict(self, tuned: dict[str, Any], train: Array, tests: list[Array]) -> list[Predicted]:
        """Train on some rows, and predict each set of other rows."""

    def save(self, tuned: dict[str, Any], threshold: float | None, path: Path) -> None:
        """Train on all rows, and store the model at the path if it can be stored. An estimator keeps the threshold."""
