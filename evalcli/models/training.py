"""The honest procedure: whatever is chosen or fitted in a round sees that round's training rows only."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import starmap
from typing import NamedTuple, Protocol

import numpy as np

from evalcli.arrays import Array
from evalcli.errors import UsageError
from evalcli.models.learner import Learner, Predicted
from evalcli.options.commands import RunOptions
from evalcli.options.models import ModelSpec, Params
from evalcli.options.shared import Scheme
from evalcli.options.values import BEST
from evalcli.parallel import in_parallel
from evalcli.progress import tracked
from evalcli.results import MetricValues
from evalcli.splitting.schemes import make_split
from evalcli.splitting.split import Round
from evalcli.splitting.strata import RowsToSplit


class Tested(NamedTuple):
    rows: Array
    predicted: Predicted


class Scorer(Protocol):
    """Each takes a model's name."""

    def merit(self, name: str, tested: Tested) -> float:
        """Higher is better; NaN if undefined."""

    def values(self, name: str, tested: Tested) -> MetricValues: ...

    def cut(self, name: str, tested: Tested, threshold: float | None) -> Tested:
        """With the classes that a threshold predicts; with None, the model's own."""

    def best_threshold(self, name: str, folds: Sequence[Tested]) -> float | None:
        """None for a model that gives no scores."""


class Tuning(NamedTuple):
    params: Params
    threshold: float | None


class Trial(NamedTuple):
    """One model in one round."""

    train: MetricValues
    validation: MetricValues
    test: Tested


class Trained(NamedTuple):
    trials: list[Trial]
    final: Tuning  # as tuned on all rows

    @property
    def tests(self) -> list[Tested]:
        return [trial.test for trial in self.trials]

    @property
    def tested_rows(self) -> Array:
        return np.concatenate([test.rows for test in self.tests])


class Contestant(NamedTuple):
    spec: ModelSpec
    learner: Learner
    threshold: float | str | None  # None for the model's own classes


@dataclass
class Trainer:
    contestants: list[Contestant]
    population: RowsToSplit
    scorer: Scorer
    options: RunOptions

    def train(self, rounds: list[Round]) -> dict[str, Trained]:
        def task(job: tuple[Round | None, Contestant]) -> Trial | Tuning:
            each, model = job
            return self._trial(each, model) if each else self._tuned(model, np.ones(self.population.rows, np.uint8))

        # Round by round, so that a broken model shows in the first moments.
        jobs = [(each, model) for each in (*rounds, None) for model in self.contestants]
        trials: dict[str, list[Trial]] = {model.spec.name: [] for model in self.contestants}
        trained = {}
        outcomes = tracked(in_parallel(task, jobs, self.options.jobs), "Training", len(jobs))
        for (_, model), outcome in zip(jobs, outcomes, strict=True):
            if isinstance(outcome, Trial):
                trials[model.spec.name].append(outcome)
            else:
                trained[model.spec.name] = Trained(trials[model.spec.name], outcome)
        return trained

    def _trial(self, each: Round, model: Contestant) -> Trial:
        train, validation, test = each.rows("train"), each.rows("validation"), each.rows("test")
        on_validation: MetricValues = {}
        if len(validation):
            tuning = self._best(model, lambda: iter([(train, validation)]))
            if len(self.contestants) > 1:
                on_validation = self.scorer.values(model.spec.name, *self._tested(model, tuning, train, [validation]))
            train = np.union1d(train, validation)
        else:
            tuning = self._tuned(model, each.counts("train"))
        on_train, on_test = self._tested(model, tuning, train, [train, test])
        return Trial(self.scorer.values(model.spec.name, on_train), on_validation, on_test)

    def _tested(self, model: Contestant, tuning: Tuning, train: Array, tests: list[Array]) -> list[Tested]:
        outputs = zip(tests, model.learner.fit_predict(tuning.params, train, tests), strict=True)
        return [self.scorer.cut(model.spec.name, Tested(*it), tuning.threshold) for it in outputs]

    def _tuned(self, model: Contestant, counts: Array) -> Tuning:
        return self._best(model, lambda: inner_folds(self.population, counts, self.options))

    def _best(self, model: Contestant, folds: Callable[[], Iterator[tuple[Array, Array]]]) -> Tuning:
        """The first of the candidates with the best mean, each at its own best threshold if that is tuned too."""
        name, fixed = model.spec.name, None if isinstance(model.threshold, str) else model.threshold
        tunings = [Tuning(params, fixed) for params in model.spec.candidates]
        if len(tunings) == 1 and model.threshold != BEST:
            return tunings[0]

        def on_fold(train: Array, test: Array) -> Iterable[Tested]:
            return (self._tested(model, it, train, [test])[0] for it in tunings)

        tried: Iterable[Iterable[Tested]] = starmap(on_fold, folds())
        if model.threshold == BEST:
            by_candidate = list(zip(*map(list, tried), strict=True))
            cuts = [self.scorer.best_threshold(name, own) for own in by_candidate]
            tunings = [Tuning(it.params, cut) for it, cut in zip(tunings, cuts, strict=True)]
            tried = (map(partial(self.scorer.cut, name), fold, cuts) for fold in zip(*by_candidate, strict=True))
        merits = np.array([[self.scorer.merit(name, it) for it in fold] for fold in tried])
        # A fold that can judge no candidate is left out. A candidate that is undefined elsewhere loses.
        merits = merits[~np.isnan(merits).all(1)]
        if not len(merits):
            raise UsageError(f"{name} cannot be tuned: the first metric is undefined on every inner fold.")
        return tunings[int(np.nan_to_num(merits.mean(0), nan=-np.inf).argmax())]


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
