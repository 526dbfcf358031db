"""What to expect of the best of several models, whose own result is flattered by its having been chosen."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.random import RandomState

from evalcli.arrays import Array
from evalcli.engine.predictions import Predictions
from evalcli.engine.tallies import Tallies
from evalcli.inference.draws import DrawnUnits, in_batches, values_under
from evalcli.metrics.record import Measure
from evalcli.options.shared import Inference

# A mean needs fewer resamples than an interval, and many rows leave little to correct.
_RESAMPLED_ROWS, _FEWEST_RESAMPLES = 10_000_000, 50


def expected_of_best(
    models: Sequence[Predictions], reported: Array, measures: Sequence[Measure], unit: Array, options: Inference
) -> Array:
    """Tsamardinos's bootstrap bias correction: choose by the first measure on each resample of the held-out rows, and
    score that choice on the rows left out. `reported` has a row of values for each model, and `unit` says which
    row or group each prediction is for. Gives a value for each measure."""
    tallies = [Tallies(it.pooled().with_columns(count=pl.lit(1.0), cluster=pl.Series(unit))) for it in models]
    units, rounds = DrawnUnits(tallies[0].predictions), models[0].groups

    def values(drawn: Array, wanted: Sequence[Measure]) -> Array:
        mass = units.masses(drawn)
        # A count is to be that of one round.
        mass *= models[0].size / rounds / np.maximum(mass.sum(1, keepdims=True), 1)
        return values_under(tallies, mass, wanted)

    def score(random: RandomState, resamples: int) -> Array:
        drawn = units.drawn(random, resamples)
        return np.array([*values(drawn, measures[:1]), *values((drawn == 0) * 1.0, measures)])

    resamples = min(options.resamples, max(_RESAMPLED_ROWS // models[0].size, _FEWEST_RESAMPLES))
    found = in_batches(score, units.width, options.changed(resamples=resamples))
    # Each model varies round its reported value, which over folds is a mean and not the pooled value.
    deviations = found - _mean(found)[..., None]
    in_bag, left_out = np.nan_to_num(deviations[0]) + reported[:, :1], deviations[1:] + reported.T[..., None]
    return _mean(left_out[:, measures[0].merit(in_bag).argmax(0), np.arange(resamples)])


def _mean(values: Array) -> Array:
    return np.nansum(values, -1) / np.isfinite(values).sum(-1)
