"""One row that a sample may well lack: a rare mistake, or a row on which two models differ.

Resampling only ever gives the rows that were seen, so it is too sure where such rows are few. Walley's imprecise
Dirichlet model adds the worst row for an interval's low end, and the best for its high end. For a proportion that gives
Clopper and Pearson's interval, and for two accuracies McNemar's exact test.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

import numpy as np
import polars as pl

from evalcli.arrays import Array
from evalcli.engine.predictions import Predictions, proba_column
from evalcli.engine.sums import sum_by
from evalcli.engine.tallies import Tallies
from evalcli.metrics.record import Measure

# A row at the very end of a ranking is far from a typical mistake, so it counts as half, as Benavoli et al. advise.
_PRIOR_OF_CLASSES, _PRIOR_OF_SCORES = 1.0, 0.5
# From here on, half a row is lost in a ranking's own spread.
_MANY_IN_A_CLASS = 1000
_RAREST_CLASSES = 3
_FAR = 1e300


class UnseenRows(NamedTuple):
    models: list[Predictions]  # with the rows to choose from at their end, at a count of 0
    masses: Array  # what each of those rows weighs
    prior: float


def unseen_rows(distinct: Sequence[Predictions], measure: Measure) -> UnseenRows | None:
    """For one model, or for the predicted classes of two. None where plain resampling does as well."""
    first = distinct[0]
    if measure.family.tally in ("rows", "quantiles"):
        return None
    if first.has_sets:
        return _unseen_sets(distinct, measure) if first.has("pred") else None
    sizes = sum_by(first.array("label"), first.array("count"), len(first.classes))
    classes = _telling_classes(first, sizes, measure)
    if first.has("pred"):
        labels, outputs = _predicted_classes(classes, len(distinct))
    elif len(distinct) == 1 and sizes[sizes > 0].min() < _MANY_IN_A_CLASS:
        labels, outputs = _extreme_scores(classes, first)
    else:
        return None
    models = [_extended(model, labels, own) for model, own in zip(distinct, outputs, strict=True)]
    masses = _typical_weights(first)[labels] * _design_effect(distinct, classes[0])
    return UnseenRows(models, masses, _PRIOR_OF_CLASSES if first.has("pred") else _PRIOR_OF_SCORES)


def _unseen_sets(distinct: Sequence[Predictions], measure: Measure) -> UnseenRows:
    """A row with one rare tag, or none, that a model gets wrong."""
    first = distinct[0]
    sizes = Tallies(first.without("weight")).class_totals[0]
    rows: list[tuple[list[int], ...]] = []
    for tag in (it for it in _telling_classes(first, sizes, measure) if it < len(sizes)):
        for right, wrong in permutations([[tag], []]):
            rows += (
                [(right, wrong), (right, right)]
                if len(distinct) == 1
                else [(right, right, wrong), (right, wrong, right)]
            )
    labels, *predicted = (pl.Series(it, dtype=pl.List(pl.UInt32)) for it in zip(*rows, strict=True))
    models = [_extended(model, labels, {"pred": own}) for model, own in zip(distinct, predicted, strict=True)]
    mass = np.average(first.array("weight"), weights=first.array("mass")) if first.has("weight") else 1.0
    return UnseenRows(models, np.full(len(rows), mass), _PRIOR_OF_CLASSES)


def _telling_classes(predictions: Predictions, sizes: Array, measure: Measure) -> list[int]:
    """Those in which one row can move the measure most, from the rarest on."""
    present = np.flatnonzero(sizes)
    classes = present[np.argsort(sizes[present], kind="stable")][:_RAREST_CLASSES].tolist()
    if measure.of_class is not None:
        classes.append(predictions.classes.index(measure.of_class))
    if measure.metric.by_distance and len(sizes) > 2:
        values = np.array(predictions.classes, float)
        classes += [int(values.argmin()), int(values.argmax())]
    return list(dict.fromkeys(classes if len(present) > 1 else [*classes, 0, 1]))


def _predicted_classes(classes: list[int], models: int) -> tuple[list[int], list[dict[str, Array]]]:
    pairs = list(permutations(classes, 2))
    if models == 1:
        rows = [*pairs, *zip(classes, classes, strict=True)]
    else:
        rows = [row for right, wrong in pairs for row in ((right, right, wrong), (right, wrong, right))]  # type: ignore[misc]
    labels, *predicted = np.array(rows).T
    return labels.tolist(), [{"pred": own} for own in predicted]


def _extreme_scores(classes: list[int], predictions: Predictions) -> tuple[list[int], list[dict[str, Array]]]:
    """Each class once scored as wrongly, and once as rightly, as can be. A row's probabilities sum to 1, so a wrong
    one tops the ranking of one other class, and not of all."""
    labels = np.repeat(classes, 2)
    top = np.column_stack([np.roll(classes, -1), classes]).ravel()
    scored = {proba_column(index): index for index in range(len(predictions.classes))} | {"score": predictions.positive}
    columns = predictions.columns("score", "proba")
    return labels.tolist(), [{name: np.where(top == scored[name], _FAR, -_FAR) for name in columns}]


def _extended(
    model: Predictions, labels: list[int] | pl.Series, outputs: Mapping[str, Array | pl.Series]
) -> Predictions:
    rows = model.collect(model.rows)
    added = rows[[0] * len(labels)].with_columns(pl.DataFrame({"label": labels, **outputs}), count=0.0)
    return replace(model, rows=pl.concat([rows, added.cast(rows.schema)]).lazy(), size=len(rows) + len(added))


def _typical_weights(distinct: Predictions) -> Array:
    """For each class, its mass over its effective number of rows."""
    classes = len(distinct.classes)
    if not distinct.has("weight"):
        return np.ones(classes)
    label, mass, weight = (distinct.array(role) for role in ("label", "mass", "weight"))
    squares, totals = sum_by(label, mass * weight, classes), sum_by(label, mass, classes)
    return np.where(totals > 0, squares / totals, squares.sum() / totals.sum())


def _design_effect(distinct: Sequence[Predictions], rarest: int) -> float:
    """How many rows come at a time, as Korn and Graubard allow for clusters. It is measured on the rows most like the
    unseen one that there are: those where models differ, else mistakes, else those of the rarest class."""
    first, last = distinct[0], distinct[-1]
    if not first.has("cluster"):
        return 1.0
    label, count, cluster = (first.array(role) for role in ("label", "count", "cluster"))
    kinds = [first.array("pred") != it for it in (last.array("pred"), label)] if first.has("pred") else []
    for is_such in [*kinds, label == rarest]:
        if 0 < (share := np.average(is_such, weights=count)) < 1:
            residuals = np.bincount(cluster, count * (is_such - share))
            return max(float(np.square(residuals).sum() / (count.sum() * share * (1 - share))), 1.0)
    return 1.0
