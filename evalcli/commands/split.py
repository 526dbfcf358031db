import os
from typing import Any

from evalcli.columns.checked import CheckedRows, source_row
from evalcli.columns.checks import refuse_repeats
from evalcli.columns.column import Column, Kind
from evalcli.columns.reading import read_columns
from evalcli.commands.common import finished, protect_inputs, undefined_is_nan
from evalcli.errors import UsageError
from evalcli.evaluation.split import evaluate_split
from evalcli.formats.opening import open_table
from evalcli.formats.registry import copier_for
from evalcli.formats.table import InputTable
from evalcli.options.commands import SplitOptions
from evalcli.options.keywords import with_keywords
from evalcli.options.resolve import resolve
from evalcli.results.split import SplitResult
from evalcli.splitting.destination import STDOUT, added_columns, destination, write_file, write_folder
from evalcli.splitting.schemes import added_names, check_scheme, leaves_repeats_open, make_split
from evalcli.splitting.strata import SplitColumns
from evalcli.text import quoted


@with_keywords(SplitOptions)
def split(data: Any, /, **arguments: Any) -> SplitResult:
    """Assign rows to training and testing. The result's `columns` holds the assignment, as a polars frame.

    For a path, this writes a file as the command does. For a frame, it writes only if `output` or `dir` is given.
    """
    return execute([data], resolve(SplitOptions, arguments))


@undefined_is_nan
def execute(sources: list[Any], options: SplitOptions) -> SplitResult:
    check_scheme(options)
    table = open_table(sources[0], options)
    names = added_names(options, options.column)
    if not options.dir:
        _refuse_clash(table, names)
    target = destination(table, options, is_frame=not isinstance(sources[0], str | os.PathLike))
    protect_inputs(options, [table], outputs=[None if target == STDOUT else target])
    placing = SplitColumns(table, options, options)
    placed = _placed(table, placing, options)
    population = placing.rows_to_split(placed)
    assignment, copier, rows = make_split(population, options), copier_for(table), table.rows
    kept = placed.series(source_row(table)).to_numpy() if placed.size < rows else None
    added = added_columns(assignment, names, kept, rows)
    if options.dir:
        write_folder(copier, assignment, kept, rows, options.dir, options.force)
    elif target:
        write_file(copier, added, target, options.force)
    hashes = copier.row_hashes() if kept is None else copier.row_hashes()[kept]
    result = evaluate_split(assignment, population, placing, hashes, rows - placed.size, options)
    result.columns, result.output = added, None if target in (None, STDOUT) else str(target)
    result.notes[:0] = table.notes
    return finished(result, [table], options)


def _placed(table: InputTable, placing: SplitColumns, options: SplitOptions) -> CheckedRows:
    ids = [Column(table, at, Kind.TEXT) for at in table.named("id") if leaves_repeats_open(options)]
    placed = placing.place(read_columns(table, placing.required, options, [*placing.to_read, *ids]))
    for column in ids:
        mend = "Keep its rows on one side with --group, split by --time, or say --no-group if they are independent"
        refuse_repeats(placed, column, f". {mend}", "--group", column.name)
    return placed


def _refuse_clash(table: InputTable, names: list[str]) -> None:
    if clashes := table.named(*names):
        raise UsageError(
            f"{table.name} already has a column {quoted(table.columns[clashes[0]])}. Name the new one with --column.",
            ["--column", f"new_{names[0].split('_')[0]}"],
        )
