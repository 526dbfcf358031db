"""Reading runs and judgements: documents under their queries, which every table numbers alike."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl

from evalcli.arrays import Array
from evalcli.columns import roles
from evalcli.columns.checked import CheckedRows, looked_up, source_row
from evalcli.columns.column import Column, Kind
from evalcli.columns.groups import matched_keys
from evalcli.columns.missing import complete_rows, with_gaps_filled
from evalcli.columns.reading import read_columns
from evalcli.columns.shared import SharedColumns
from evalcli.errors import UsageError
from evalcli.formats.table import InputTable
from evalcli.options.shared import PredictionOptions
from evalcli.text import listed, quoted

QUERY_NAME = "query name"
_DOCUMENT_NAMES = ("doc_id", "docid", "docno", "doc", "document_id", "document", "corpus-id", "corpus_id")
_RELEVANCE_NAMES = ("relevance", "rel", "relevant", "grade")


class QueryColumns(NamedTuple):
    query: Column
    doc: Column | None
    label: Column | None
    scores: list[Column]


def query_columns(
    table: InputTable, query: str, scores: list[Column], has_labels: bool, options: PredictionOptions
) -> QueryColumns:
    place, doc = table.index(query, "--query"), roles.find_id(table, options.id)
    if doc is None:
        doc = roles.only(table, "id", [at for at in table.named(*_DOCUMENT_NAMES) if at != place])
    label = None
    if has_labels:
        taken = [place, doc, *(it.place for it in scores)]
        label = roles.find(table, "label", options.label, taken)
        label = roles.only(table, "label", table.named(*_RELEVANCE_NAMES)) if label is None else label
        if label is None:
            raise UsageError(
                f"Which column of {table.name} is the relevance? Name it with --label, or give the judgements with "
                f"--truth. Its columns are {listed(table.columns, 40)}."
            )
    own_doc = None if doc is None else Column(table, doc, Kind.TEXT)
    own_label = None if label is None else Column(table, label, Kind.CATEGORIES)
    return QueryColumns(Column(table, place, Kind.KEYS), own_doc, own_label, scores)


def read_documents(columns: QueryColumns, shared: SharedColumns) -> CheckedRows:
    table, options = columns.query.table, shared.options
    required = [columns.query, *filter(None, [columns.doc, columns.label]), *columns.scores]
    required += [it for it in shared.required if it.table is table]
    others = [it for it in chain(shared.cluster, *shared.by) if it.table is table]
    shared.used += [*required, *others]
    others += [it for it in shared.needs.features or () if it.table is table]
    rows = read_columns(table, required, options, others, aside=[columns.query])
    return complete_rows(with_gaps_filled(rows, columns.scores, options.missing_as), required, options.drop_missing)


class QueryNames:
    """A number for each query of any table."""

    def __init__(self, reads: Sequence[CheckedRows], columns: Sequence[QueryColumns], match: str | None) -> None:
        own = [read.names[it.query] for read, it in zip(reads, columns, strict=True)]
        spellings = pl.concat(own).unique().sort()
        meant = matched_keys(columns[0].query, spellings, match)
        self.names, numbers = meant.unique().sort(), meant.rank("dense") - 1
        self._numbers = {
            it.query: names.replace_strict(spellings, numbers) for it, names in zip(columns, own, strict=True)
        }

    def of(self, column: Column) -> pl.Expr:
        return looked_up(self._numbers[column], column.expr)

    def among(self, rows: pl.DataFrame | pl.LazyFrame | None, column: Column) -> Array:
        """For each query, whether these rows have it."""
        has = np.zeros(len(self.names), bool)
        if rows is not None:
            has[rows.lazy().select(self.of(column).unique()).collect().to_series().to_numpy()] = True
        return has


def by_query(
    reads: Sequence[CheckedRows], queries: Sequence[Column], names: QueryNames, kept: Array, shared: SharedColumns
) -> CheckedRows:
    """A row for each kept query, with its weight, cluster and groups, each from the last table that has it; and with
    the features that are the same throughout each query."""
    own_roles = [shared.weight, shared.cluster, *shared.by, *shared.folds]
    for role in own_roles:
        del role[:-1]
    frame = pl.DataFrame({"query": kept.astype(np.uint32), QUERY_NAME: names.names[kept]})
    spellings = {}
    for read, query in zip(reads, queries, strict=True):
        columns = _same_throughout(read, names.of(query), list(chain(*own_roles)), shared.needs.features or ())
        firsts = read.frame.group_by(query=names.of(query)).agg(
            pl.first(source_row(query.table), *(it.key for it in columns))
        )
        frame = frame.join(firsts.collect(), on="query", how="left", maintain_order="left")
        for column in columns:
            if column in shared.required and len(lacking := frame.filter(column.expr.is_null())):
                name = quoted(lacking[QUERY_NAME][0])
                raise UsageError(f"The query {name} is not in {column.table.name}, so it has no {quoted(column.name)}.")
            if column.is_coded:
                spellings[column] = read.names[column].extend_constant("", 1)
                frame = frame.with_columns(column.expr.cast(pl.UInt32).fill_null(len(read.names[column])))
    flawed = {column for read in reads for column in read.flawed}
    return CheckedRows(frame.lazy(), len(frame), shared.tables, spellings, flawed, reads[0].na, has_every_name=False)


def _same_throughout(
    rows: CheckedRows, query: pl.Expr, needed: list[Column], features: Sequence[Column]
) -> list[Column]:
    own = [it for it in dict.fromkeys([*needed, *features]) if it.table is rows.tables[0]]
    problem = "this differs from an earlier row of the same query, but a query has one weight, cluster and slice"
    faults = {column: rows.first_change(column, query, problem) for column in own}
    if fault := next(filter(None, map(faults.get, needed)), None):
        raise fault.error()
    return [column for column in own if not faults[column]]
