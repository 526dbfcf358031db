import os
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from evalcli.columns.needs import Needs
from evalcli.commands.common import finished, protect_inputs, undefined_is_nan
from evalcli.errors import UsageError, require_extra
from evalcli.evaluation.run import Judge, evaluate_run, is_one_test_set
from evalcli.evaluation.split import on_identical_rows, split_notes
from evalcli.formats.opening import open_table
from evalcli.gates.rules import FIELDS_NEEDING_GROUPS, INTERVAL_FIELDS, Rule, parse_rules, with_gated
from evalcli.metrics.names import parse_measures
from evalcli.metrics.record import Measure
from evalcli.models.children import Children
from evalcli.models.command import CommandLearner
from evalcli.models.estimator import EstimatorLearner, Workers
from evalcli.models.learner import Learner
from evalcli.models.run_input import RunInput, read_run_input
from evalcli.models.store import held_out_table, planned_files, store
from evalcli.models.training import Trainer
from evalcli.options.commands import RunOptions
from evalcli.options.models import ModelSpec, parse_models
from evalcli.options.resolve import resolve
from evalcli.results import RunResult
from evalcli.splitting.schemes import check_scheme, make_split
from evalcli.tasks.binary import positive_needed


def run(config: str | os.PathLike[str] | None = None, /, *, data: Any = None, **arguments: Any) -> RunResult:
    """Split, train, tune, score and refit. Keyword arguments win over the config; `data` may be a frame."""
    options = resolve(RunOptions, arguments | {"config": config})
    return _run(options.data if data is None else data, options)


def execute(sources: list[Any], options: RunOptions) -> RunResult:
    return _run(options.data, options)


@undefined_is_nan
def _run(source: Any, options: RunOptions) -> RunResult:
    where, folder = str(options.config or "The call"), options.config.parent if options.config else Path()
    if source is None:
        raise UsageError(f"{where} needs 'data', the table to learn from.")
    specs = parse_models(options.models, where)
    check_scheme(options)
    rules = parse_rules(options.require, options, _refused_fields(options))
    asked = parse_measures(options.metrics, options)
    if has_estimators := any(spec.estimator for spec in specs):
        require_extra("models", "An 'estimator' model", "sklearn", "pandas")
    table = open_table(source, options)
    protect_inputs(options, [table], outputs=planned_files(options.out, specs))
    with closing(Children()) as children:
        workers = Workers(options.jobs if has_estimators else 0, folder, children)
        data = read_run_input(table, options, Needs(with_gated(asked, rules)), any(spec.command for spec in specs))
        judge = Judge(data.training, _measures(asked, rules, data))
        workers.load(data.training, options.seed)

        def learner(spec: ModelSpec) -> Learner:
            if spec.estimator:
                return EstimatorLearner(spec, workers)
            return CommandLearner(spec, data.training, data.cells, folder, children)

        result = _experiment(data, judge, [(spec, learner(spec)) for spec in specs], rules, options)
    return finished(result, [table], options)


def _refused_fields(options: RunOptions) -> dict[str, str]:
    if is_one_test_set(options):
        return dict.fromkeys(FIELDS_NEEDING_GROUPS, "needs results for several rounds")
    return dict.fromkeys(INTERVAL_FIELDS, "is not known over rounds, though .min, .diff_low and .diff_high are")


def _measures(asked: list[Measure], rules: list[Rule], data: RunInput) -> list[Measure]:
    training, task = data.training, data.training.task
    measures = task.bound(with_gated(asked or parse_measures([task.training_metric]), rules), training.truth)
    if training.truth.positive is None and any(measure.needs_positive for measure in measures):
        raise positive_needed(training.predictions(slice(None)))
    return measures


def _experiment(
    data: RunInput, judge: Judge, learners: list[tuple[ModelSpec, Learner]], rules: list[Rule], options: RunOptions
) -> RunResult:
    split = make_split(data.population, options)
    rounds = [each for each in split.rounds() if split.kind != "draws" or np.any(each.counts("test"))]
    if not rounds:
        raise UsageError("Every bootstrap sample drew every row, so none is left to test on.")
    trials, params = Trainer(learners, data.population, judge.scorer(), options).train(rounds)
    result = evaluate_run(judge, trials, params, rounds, data.population.groups, rules, options)
    result.notes[:0] = (
        data.notes + split_notes(split, data.population, options) + on_identical_rows(split, data.row_hashes())
    )
    result.notes += [f"{spec.name} warned: {learner.warnings[0]}" for spec, learner in learners if learner.warnings]
    if options.out:
        tables = {name: held_out_table(*judge.held_out(name, own), data, rounds) for name, own in trials.items()}
        spec, learner = next(pair for pair in learners if pair[0].name == result.winner)
        result.files = store(options.out, tables, spec, learner, params[spec.name], data.training.settings())
    return result
