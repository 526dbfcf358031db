"""The bias of a mean over many small classes, whose noise cancels while their biases do not.

The value is biased once and its resamples twice. So an end moves out by twice the drift of the resamples from the
value, to where Efron and Tibshirani's bias correction puts it.
"""

from collections.abc import Sequence

import numpy as np
from numpy.random import RandomState

from evalcli.arrays import Array
from evalcli.engine.predictions import Predictions
from evalcli.engine.sums import sum_by
from evalcli.engine.tallies import Tallies
from evalcli.inference.draws import DrawnUnits, in_batches, outcomes, shared_width
from evalcli.metrics.families import RANKING
from evalcli.metrics.record import Measure
from evalcli.options.shared import Inference

_FEW_CLASSES = 10
_RESAMPLES = 200


def is_mean_of_many(measure: Measure, predictions: Predictions) -> bool:
    return measure.is_mean_over_classes and len(predictions.classes) > _FEW_CLASSES


def _may_drift(measure: Measure, predictions: Predictions) -> bool:
    """A class's AP is so biased that a mean of a few is too."""
    return measure.is_mean_over_classes if measure.family is RANKING else is_mean_of_many(measure, predictions)


def drifts(
    models: Sequence[Predictions], measures: Sequence[Measure], units: DrawnUnits, options: Inference
) -> dict[Measure, list[float]]:
    """For measures of one family. As drawn, and with each class kept at its size: nothing tells whether the test
    set's sizes were chosen."""
    first, are_ranked = models[0], measures[0].family is RANKING
    if not (measures := [it for it in measures if _may_drift(it, first)]):
        return {}
    tallies, as_seen = list(map(Tallies, models)), units.masses(units.counts[None])

    def class_totals(mass: Array) -> Array:
        return sum_by(first.array("label"), mass, len(first.classes))[:, first.array("label")]

    sizes = None if first.has_sets else class_totals(as_seen)

    def score(random: RandomState, resamples: int) -> Array:
        # Smooth counts show too little of a ranking's bias.
        mass = units.masses(units.drawn(random, resamples) if are_ranked else units.dirichlet(random, resamples, 0)[0])
        kept = [] if sizes is None else [np.nan_to_num(mass * sizes / class_totals(mass))]
        return np.array([outcomes(tallies, it, measures) for it in (mass, *kept)])

    drawn = in_batches(score, shared_width(units.width, first), options.changed(resamples=_RESAMPLES))
    found = np.nan_to_num(drawn.mean(-1) - outcomes(tallies, as_seen, measures)[:, 0])
    return dict(zip(measures, found.T.tolist(), strict=True))
