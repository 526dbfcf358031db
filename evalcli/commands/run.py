import os
from contextlib import closing
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from evalcli.columns.needs import Needs
from evalcli.commands.common import finished, protect_inputs, undefined_is_nan
from evalcli.errors import UsageError, require_extra
from evalcli.evaluation.judge import Judge
from evalcli.evaluation.run import evaluate_run, is_one_test_set
from evalcli.evaluation.split import on_identical_rows, split_notes
from evalcli.evaluation.thresholds import is_swept
from evalcli.formats.opening import open_table
from evalcli.gates.rules import FIELDS_NEEDING_GROUPS, INTERVAL_FIELDS, Rule, parse_rules, with_gated
from evalcli.metrics.families import RANKING
from evalcli.metrics.names import parse_measures
from evalcli.metrics.record import Measure
from evalcli.models.children import Children
from evalcli.models.command import CommandLearner
from evalcli.models.estimator import EstimatorLearner, Workers
from evalcli.models.learner import Learner
from evalcli.models.run_input import RunInput, read_run_input
from evalcli.models.store import held_out_table, planned_files, store
from evalcli.models.training import Contestant, Trainer
from evalcli.options.commands import RunOptions
from evalcli.options.keywords import with_keywords
from evalcli.options.models import ModelSpec, parse_models
from evalcli.options.resolve import resolve
from evalcli.options.values import BEST, OWN
from evalcli.report.formats import wants_page
from evalcli.results.run import RunResult
from evalcli.splitting.schemes import check_scheme, make_split
from evalcli.tasks.binary import positive_needed
from evalcli.text import counted, listed


@with_keywords(RunOptions)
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
    if not options.threshold and asked and asked[0].metric.name == "cost":
        options = options.changed(threshold=(BEST,))
    if len(options.threshold) not in (0, 1, len(specs)):
        raise UsageError(f"'threshold' has {len(options.threshold)} values, but give one, or one for each model.")
    if has_estimators := any(spec.estimator for spec in specs):
        require_extra("models", "An 'estimator' model", "sklearn", "pandas")
    table = open_table(source, options)
    protect_inputs(options, [table], outputs=planned_files(options.out, specs))
    with closing(Children()) as children:
        workers = Workers(options.jobs if has_estimators else 0, folder, children)
        data = read_run_input(table, options, Needs(with_gated(asked, rules)), any(spec.command for spec in specs))
        judge = _judge(asked, rules, data, options)
        workers.load(data.training, options.seed)

        def learner(spec: ModelSpec) -> Learner:
            if spec.estimator:
                return EstimatorLearner(spec, workers)
            return CommandLearner(spec, data.training, data.cells, folder, children)

        cuts = cycle([None if it == OWN else it for it in options.threshold] or [None])
        result = _experiment(data, judge, [Contestant(it, learner(it), next(cuts)) for it in specs], rules, options)
    if has_estimators:
        _add_filled(result, data)
    return finished(result, [table], options)


def _refused_fields(options: RunOptions) -> dict[str, str]:
    if is_one_test_set(options):
        return dict.fromkeys(FIELDS_NEEDING_GROUPS, "needs results for several rounds")
    return dict.fromkeys(INTERVAL_FIELDS, "is not known over rounds, though .min, .diff_low and .diff_high are")


def _judge(asked: list[Measure], rules: list[Rule], data: RunInput, options: RunOptions) -> Judge:
    training, task = data.training, data.training.task
    defaults = task.bound([] if asked else parse_measures(task.training_metrics), training.truth)
    if options.loo and defaults and defaults[0].family is RANKING:
        # A ranking that is pooled over such rounds is biased, so it picks the winner only where nothing else can.
        defaults[:2] = defaults[1::-1]
    required = task.bound(with_gated(asked, rules), training.truth)
    is_cut = any(it != OWN for it in options.threshold)
    if is_cut and len(training.truth.names) != 2:
        raise UsageError("'threshold' is for two classes.")
    if training.truth.positive is None and (is_cut or any(measure.needs_positive for measure in required)):
        raise positive_needed(training.predictions(slice(None)))
    if BEST in options.threshold and not any(map(is_swept, [*defaults, *required])):
        raise UsageError("'threshold: best' needs a metric of predicted classes to tune for, such as f1 or cost.")
    return Judge(training, defaults, required)


def _experiment(
    data: RunInput, judge: Judge, contestants: list[Contestant], rules: list[Rule], options: RunOptions
) -> RunResult:
    split = make_split(data.population, options)
    rounds = [each for each in split.rounds() if split.kind != "draws" or np.any(each.counts("test"))]
    if not rounds:
        raise UsageError("Every bootstrap sample drew every row, so none is left to test on.")
    trained = Trainer(contestants, data.population, judge, options).train(rounds)
    result = evaluate_run(judge, trained, rounds, data.population.groups, rules, options)
    result.notes[:0] = (
        data.notes + split_notes(split, data.population, options) + on_identical_rows(split, data.row_hashes())
    )
    result.notes += [f"{it.spec.name} warned: {it.learner.warnings[0]}" for it in contestants if it.learner.warnings]
    if wants_page(options.report):
        result.curves = judge.curves({name: own.tests for name, own in trained.items()})
    if options.out:
        tables = {
            name: held_out_table(judge.held_out(name, own.tests), own.tested_rows, data, rounds)
            for name, own in trained.items()
        }
        winner = next(it for it in contestants if it.spec.name == result.winner)
        result.files = store(options.out, tables, winner, trained[result.winner].final, data.training.settings())
    return result


def _add_filled(result: RunResult, data: RunInput) -> None:
    gaps = {it.name: int(np.isnan(it.values).sum()) for it in data.training.features if it.levels is None}
    result.filled = {name: cells for name, cells in gaps.items() if cells}
    if result.filled:
        result.notes.append(
            f"Filled {counted(sum(gaps.values()), 'empty cell')} of {listed(result.filled)} with the median of the "
            "training rows. Estimators also get a 0/1 column that says which."
        )
