"""Choosing rows with --where. They are chosen as they are read, so that the others are never checked or held."""

from collections.abc import Sequence
from functools import reduce
from operator import and_
from typing import NamedTuple

import polars as pl

from evalcli.columns.decimal_mark import decimal_mark
from evalcli.columns.row_tests import ConditionTest, row_test
from evalcli.errors import UsageError
from evalcli.formats.frames import as_requested, plain_cells
from evalcli.formats.part import HEAD_ROWS, Request, RowBlock, key
from evalcli.formats.table import Fault, InputTable
from evalcli.options.shared import Filtered
from evalcli.text import listed, nearest, quoted


class Chosen(NamedTuple):
    keeps: pl.Series
    stop: Fault | None  # at the first cell that cannot be compared, in a row that nothing else leaves out


def choose_rows(tables: Sequence[InputTable], options: Filtered) -> None:
    """A condition applies to each table that has its column."""
    for condition in dict.fromkeys(options.where):
        having = [table for table in tables if table.find(condition.column) is not None] or tables[:1]
        for table in having:
            test = row_test(table, condition, options)
            table.conditions.append(condition)
            if not _left_to_the_engine(table, test):
                table.tests.append(test)
    for table in tables:
        table.time_format = options.time_format
        table.forget_head()
        if table.tests:
            table.decimal = options.decimal or decimal_mark(table, sorted(with_tested(table, Request()).numbers))
            _choose_head(table)
        elif table.conditions and not len(table.head_values(0)):
            raise no_rows_left(table)


def _left_to_the_engine(table: InputTable, test: ConditionTest) -> bool:
    part = table.engine
    if part is None or test.place in table.inner:
        return False
    if test.bound is not None and part.keep_compared(test.place, test.compare, test.bound):
        return True
    values = part.distinct(test.place)
    meets = test.holds(as_requested(values, test.reads_numbers, table.name))
    if not meets.has_nulls():
        part.keep_among(test.place, values.filter(meets))
    return not meets.has_nulls()


def with_tested(table: InputTable, request: Request) -> Request:
    numbers = {test.place for test in table.tests if test.reads_numbers}
    texts = {test.place for test in table.tests if not test.reads_numbers}
    return request._replace(texts=request.texts | texts, numbers=request.numbers | numbers, days=request.days - texts)


def chosen(table: InputTable, cells: pl.DataFrame) -> Chosen:
    results = [test.holds(cells[key(test.place)]) for test in table.tests]
    keeps, stop = reduce(and_, results), None
    if keeps.has_nulls():
        row = keeps.is_null().arg_true()[0]
        test = next(test for test, own in zip(table.tests, results, strict=True) if own[row] is None)
        stop = Fault(table, row, test.place, lambda cell: f"for --where {quoted(str(test))}, {test.problem(cell)}")
    return Chosen(keeps.fill_null(False), stop)


def _choose_head(table: InputTable) -> None:
    """Columns and the task are guessed from the first rows, so those must be rows that are kept."""
    request = with_tested(table, Request(decimal=table.decimal))
    first = pl.DataFrame({key(at): pl.Series(table.head_cells(at), dtype=pl.String) for at in request.columns})
    if len(first) and len(rows := chosen(table, first).keeps.arg_true()):
        table.take_head(rows, 0, None)
    elif not table.engine:
        _search_for_head(table, request)


def _search_for_head(table: InputTable, request: Request) -> None:
    def judged(block: RowBlock) -> tuple[RowBlock, Chosen, str | None]:
        cells, problem = block.parse(request)
        return block, chosen(table, cells), problem

    start = 0
    for block, (keeps, stop), problem in table.scan(judged, request):
        if keeps.any():
            return table.take_head(keeps.arg_true().head(HEAD_ROWS), start, block)
        if stop or problem:
            fault = stop or Fault(table, len(keeps), None, str(problem))
            raise fault._replace(row=start + fault.row).error()
        start += len(keeps)
        table.passed_over.append(len(keeps))
    raise no_rows_left(table)


def no_rows_left(table: InputTable) -> UsageError:
    """It shows what the columns do hold."""
    hints = []
    for condition in table.conditions:
        values = table.first_values(table.index(condition.column, "--where"))
        cells = list(dict.fromkeys(filter(None, map(str.strip, plain_cells(values)))))
        if cells and condition.value not in cells:
            hint = "" if condition.is_ordering else nearest(condition.value, cells)
            hints.append(f" {quoted(condition.column)} has values such as {listed(cells[:5])}.{hint}")
    conditions = " and ".join(quoted(str(it)) for it in table.conditions)
    return UsageError(f"No row of {table.name} meets --where {conditions}.{''.join(hints)}")
