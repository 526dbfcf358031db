from pathlib import Path
from typing import Any

import polars as pl

from evalcli.columns.checked import source_row
from evalcli.columns.features import find_features
from evalcli.columns.needs import Needs
from evalcli.commands.common import each_model, finished, protect_inputs, undefined_is_nan
from evalcli.errors import UsageError
from evalcli.evaluation.diagnose import RankedRows, evaluate_diagnose
from evalcli.files import staged
from evalcli.formats.rewriting import check_suffix, stored_rows, write_rows
from evalcli.formats.table import InputTable
from evalcli.metrics.names import parse_measure, parse_measures
from evalcli.options.commands import DiagnoseOptions
from evalcli.options.keywords import with_keywords
from evalcli.options.resolve import resolve
from evalcli.results.diagnose import DiagnoseResult
from evalcli.tasks.loading import load_predictions, open_tables
from evalcli.tasks.record import PredictionSet


@with_keywords(DiagnoseOptions)
def diagnose(*predictions: Any, **arguments: Any) -> DiagnoseResult:
    """The slices and rows where a model goes wrong; or, with two models, where the second does worse than the first."""
    return execute(each_model(predictions), resolve(DiagnoseOptions, arguments))


@undefined_is_nan
def execute(sources: list[Any], options: DiagnoseOptions) -> DiagnoseResult:
    _check_call(sources, options)
    asked = parse_measures(options.metrics, options)
    tables, truth = open_tables(sources, options)
    tables[0].require_rows()
    protect_inputs(options, [*tables, truth], outputs=[options.output])
    features = find_features([*tables, truth] if truth else tables, options.features, options.exclude, options.match)
    needs = Needs(
        asked,
        whatever_there_is=not asked,
        scores_if_any=True,
        thresholds=options.threshold,
        cluster=options.cluster,
        independent_rows=True,
        same_order=not options.by_position,
        features=[column for copies in features.columns.values() for column in copies],
    )
    loaded = load_predictions(tables, truth, options, needs)
    (measure,) = loaded.bound(asked or [parse_measure(loaded.task.loss_metric)])
    result, ranked = evaluate_diagnose(loaded, measure, features, options)
    if options.output:
        _write(loaded, ranked, truth, result.searched, options.output)
        result.output = str(options.output)
    return finished(result, tables, options)


def _check_call(sources: list[Any], options: DiagnoseOptions) -> None:
    if max(map(len, (sources, options.score, options.pred, options.value))) > 2:
        raise UsageError("`evalcli diagnose` takes one model, or two to see what a change broke.")
    if len(options.metrics) > 1:
        raise UsageError("`evalcli diagnose` takes one loss in --metrics, such as error or log_loss.")
    if options.weight:
        raise UsageError("`evalcli diagnose` has no test that holds under --weight. Leave it out, or use --count.")
    if options.output:
        check_suffix(options.output)


def _write(
    loaded: PredictionSet, ranked: RankedRows, truth: InputTable | None, searched: list[str], path: Path
) -> None:
    """The last model's own columns, and those that only the truth has. A query's row has only what is the query's."""
    checked = loaded.checked.frame.gather(ranked.places).collect()
    columns: list[pl.Series] = []
    if not loaded.task.keeps_rows:
        columns.append(checked[str(loaded.id_key)].alias(loaded.columns["query"]))
    for table in filter(None, [loaded.shared.model_tables[-1], truth]):
        places = [at for at in range(table.width) if table.columns[at] not in {it.name for it in columns}]
        places = [at for at in places if loaded.task.keeps_rows or table.columns[at] in searched]
        columns += stored_rows(table, places, checked[source_row(table)]) if places else []
    with staged(path) as draft:
        write_rows([*columns, pl.Series("loss", ranked.losses)], draft, path.suffix.lower())
