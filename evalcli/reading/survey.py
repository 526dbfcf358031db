"""Reading with a plan that the first rows suggest, and again if the whole file overturns it."""

from collections.abc import Iterable

from evalcli.errors import UsageError
from evalcli.options.shared import Predictions
from evalcli.reading.class_names import Values
from evalcli.reading.columns import Columns, Wanted, read_columns
from evalcli.reading.layout import Layout
from evalcli.reading.plan import Needs, Plan, Seen, make_plan
from evalcli.reading.table import Table


def read_to_plan(layout: Layout, options: Predictions, needs: Needs) -> tuple[Plan, dict[Table, Columns]]:
    seen: Seen = {}

    def current_plan() -> Plan:
        return make_plan(layout.sources, layout.labels[0], options, needs, seen)

    try:
        plan = current_plan()
    except UsageError:
        _look_further(seen, options)
        plan = current_plan()
    while True:
        reads = {table: read_columns(table, wanted, options) for table, wanted in layout.wanted(plan).items()}
        for read in reads.values():
            _learn(seen, read)
        try:
            revised = current_plan()
        except UsageError:
            _raise_broken_row(reads.values())
            raise
        if revised == plan:
            return plan, reads
        plan = revised
        del reads


def _learn(seen: Seen, read: Columns) -> None:
    for index, column in read.coded.items():
        if (known := seen.get((read.table, index))) is not None:
            names = set(column.present() if read.faults else column.names) - {""}
            if not names <= known.spellings:
                seen[read.table, index] = Values(known.spellings | names)


def _look_further(seen: Seen, options: Predictions) -> None:
    """The first rows may mislead: a sorted file starts with one class, and a totals row adds one."""
    for table in dict.fromkeys(table for table, _ in seen):
        undecided = {index for (owner, index), values in seen.items() if owner is table and not values.is_fractional}
        if undecided:
            read = read_columns(table, Wanted(classes=undecided), options)
            _raise_broken_row([read])
            _learn(seen, read)


def _raise_broken_row(reads: Iterable[Columns]) -> None:
    for read in reads:
        if not read.rows or any(fault.column is None for fault in read.faults):
            read.raise_first_fault()
