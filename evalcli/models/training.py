"""The honest procedure: whatever is chosen or fitted in a round sees that round's training rows only."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from evalcli.arrays import Array
from evalcli.errors import UsageError
from evalcli.models.learner import Learner, Predicted
from evalcli.options.commands import RunOptions
from evalcli.options.models import ModelSpec, Params
from evalcli.options.shared import Scheme
from evalcli.parallel import in_parallel
from evalcli.progress import tracked
from evalcli.results import MetricValues
from evalcli.splitting.schemes import make_split
from evalcli.splitting.split import Round
from evalcli.splitting.strata import RowsToSplit


class Scorer(NamedTuple):
    """Both take a model's name, some rows, and its predictions for them."""

    merit: Callable[[str, Array, Predicted], float]  # higher is better; NaN if undefined
    values: Callable[[str, Array, Predicted], MetricValues]


class Trial(NamedTuple):
    """One model in one round."""

    train: MetricValues
    rows: Array
    predicted: Predicted


@dataclass
class Trainer:
    learners: list[tuple[ModelSpec, Learner]]
    population: RowsToSplit
    scorer: Scorer
    options: RunOptions

    def train(self, rounds: list[Round]) -> tuple[dict[str, list[Trial]], dict[str, Params]]:
        """Each model's trial in each round, and its parameters as tuned on all rows."""

        def task(job: tuple[Round | None, ModelSpec, Learner]) -> Trial | Params:
            each, spec, learner = job
            if each:
                return self._trial(each, spec, learner)
            return self._tuned(spec, learner, np.ones(self.population.rows, np.uint8))

        # Round by round, so that a broken model shows in the first moments.
        jobs = [(each, spec, learner) for each in (*rounds, None) for spec, learner in self.learners]
        trials: dict[str, list[Trial]] = {spec.name: [] for spec, _ in self.learners}
        params: dict[str, Params] = {}
        outcomes = tracked(in_parallel(task, jobs, self.options.jobs), "Training", len(jobs))
        for (_, spec, _), outcome in zip(jobs, outcomes, strict=True):
            if isinstance(outcome, Trial):
                trials[spec.name].append(outcome)
            else:
                params[spec.name] = outcome
        return trials, params

    def _trial(self, each: Round, spec: ModelSpec, learner: Learner) -> Trial:
        train, validation, test = each.rows("train"), each.rows("validation"), each.rows("test")
        if len(validation):
            tuned = self._best(spec, learner, lambda: iter([(train, validation)]))
            train = np.union1d(train, validation)
        else:
            tuned = self._tuned(spec, learner, each.counts("train"))
        on_train, on_test = learner.fit_predict(tuned, train, [train, test])
        return Trial(self.scorer.values(spec.name, train, on_train), test, on_test)

    def _tuned(self, spec: ModelSpec, learner: Learner, counts: Array) -> Params:
        return self._best(spec, learner, lambda: inner_folds(self.population, counts, self.options))

    def _best(self, spec: ModelSpec, learner: Learner, folds: Callable[[], Iterator[tuple[Array, Array]]]) -> Params:
        """The first of the candidates with the best mean."""
        if len(spec.candidates) == 1:
            return spec.candidates[0]

        def merit(params: Params, train: Array, test: Array) -> float:
            return self.scorer.merit(spec.name, test, learner.fit_predict(params, train, [test])[0])

        merits = np.array([[merit(it, train, test) for it in spec.candidates] for train, test in folds()])
        # A fold that can judge no candidate is left out. A candidate that is undefined elsewhere loses.
        merits = merits[~np.isnan(merits).all(1)]
        if not len(merits):
            raise UsageError(f"{spec.name} cannot be tuned: the first metric is undefined on every inner fold.")
        return spec.candidates[int(np.nan_to_num(merits.mean(0), nan=-np.inf).argmax())]


def inner_folds(population: RowsToSplit, counts: Array, options: RunOptions) -> Iterator[tuple[Array, Array]]:
    """A k-fold split of a training part, by the same rules. A bootstrap's copies of a row stay together."""
    rows = np.flatnonzero(counts)
    part = replace(population.take(rows), is_stratified=not (options.no_stratify or options.time))
    units = len(rows) if part.groups is None else len(np.unique(part.groups))
    units = units if part.times is None else len(np.unique(part.times)) // (options.gap + 1) - 1
    if units < 2:
        raise UsageError("A training part is too small to tune on: it does not split into two folds.")
    scheme = Scheme(kfold=min(options.inner_folds, units), time=options.time, gap=options.gap, seed=options.seed)
    try:
        split = make_split(part, scheme)
    except UsageError as error:
        raise UsageError(f"A training part cannot be split for tuning; try fewer --inner-folds. {error}") from None
    for each in split.rounds():
        train = rows[each.rows("train")]
        yield np.repeat(train, counts[train]), rows[each.rows("test")]
