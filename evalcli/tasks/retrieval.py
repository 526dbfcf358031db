"""Documents ranked within a query, against graded judgements. The conventions are those of trec_eval -c."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from evalcli.arrays import Array
from evalcli.columns import checks, roles
from evalcli.columns.checked import CheckedRows, source_row
from evalcli.columns.column import Column, Kind
from evalcli.columns.missing import refuse_faults
from evalcli.columns.needs import Needs
from evalcli.columns.outputs import named_sources
from evalcli.columns.queries import QUERY_NAME, QueryColumns, QueryNames, by_query, query_columns, read_documents
from evalcli.columns.reading import as_results
from evalcli.columns.shared_rows import SharedRows
from evalcli.engine.documents import first_twice, judged_rows, pair_hashes, query_sizes, ranks_of
from evalcli.engine.predictions import Predictions
from evalcli.errors import UsageError
from evalcli.formats.table import Fault, InputTable, fold
from evalcli.formats.trec import QUERY, TrecPart
from evalcli.metrics.families import RETRIEVAL
from evalcli.options.shared import PredictionOptions
from evalcli.parallel import in_parallel
from evalcli.tasks.record import Model, PredictionSet, SelfReadingTask, Truth
from evalcli.text import counted, listed, quoted

_RANKS = ("rank", "position")
_HIGHEST_EXPONENT = 500


class _Documents(NamedTuple):
    """One table's rows: query, doc, any label, and the scores."""

    columns: QueryColumns
    rows: CheckedRows
    frame: pl.DataFrame
    hashes: Array

    def fault(self, place: int, problem: str) -> UsageError:
        table = self.columns.query.table
        return Fault(table, self.rows.source(table, place), None, problem).error()


class Retrieval(SelfReadingTask):
    name = "retrieval"
    families = (RETRIEVAL,)
    loss_metric = "ndcg"
    unit = "query"
    keeps_rows = False
    own_options = ("query", "gain")
    unused_options = ("proba", "positive", "count", "classes")

    def is_asked_for(self, tables: list[InputTable], truth: InputTable | None, options: PredictionOptions) -> bool:
        return bool(options.query) or isinstance(tables[0].parts[0], TrecPart)

    def load(
        self, tables: list[InputTable], truth: InputTable | None, options: PredictionOptions, needs: Needs
    ) -> PredictionSet:
        _check_call(tables, truth, options, needs)
        sources = _score_columns(tables, options)
        shared = SharedRows(tables, truth, options, needs, finds_ids=False)
        columns = [_columns_of(table, sources, table is truth or not truth, options) for table in shared.tables]
        reads = [_with_grades(read_documents(it, shared), it) for it in columns]
        for read in reads:
            refuse_faults(
                read, [], False, [checks.negative_weight(read, it) for it in shared.weight if it.table in read.tables]
            )
        names = QueryNames(reads, columns, options.match)
        documents = list(in_parallel(lambda pair: _documents(*pair, names), zip(columns, reads, strict=True)))
        judged = _judgements(documents[-1:] if truth else documents)
        kept, notes = _kept_queries(documents, judged, names)
        judged = judged.filter(pl.col("query").is_in(pl.Series(kept, dtype=pl.UInt32).implode()))
        queries = by_query(reads, [it.query for it in columns], names, kept, shared)
        common, keys = shared.values(queries, {})
        of_queries = queries.frame.select("query", **common).collect()
        models = []
        for name, score in sources:
            run = documents[shared.tables.index(score.table)]
            ranked, own_notes = _ranked(
                run, score, judged, kept, options.lower_is_positive or fold(score.name) in _RANKS
            )
            rows = _rows(ranked, of_queries, documents[0], options)
            models.append(
                Model(name, Predictions(rows.lazy(), len(rows), groups=len(keys) or 1), {"score": score.name})
            )
            notes += own_notes
        named = {"query": columns[0].query.name, "label": _name(columns[-1].label), "id": _name(columns[0].doc)}
        dropped = sum(it.tables[0].rows - it.tables[0].filtered - it.size for it in reads)
        return PredictionSet(
            task=self,
            truth=Truth(),
            models=models,
            rows=int(models[0].predictions.array("listed").sum()),
            dropped=dropped,
            group_keys=keys,
            columns=named | shared.names(),
            notes=shared.notes + notes,
            shared=shared,
            checked=queries,
            id_key=QUERY_NAME,
            distinct_ids=len(kept),
            items=len(kept),
        )

    def summary_metrics(self, model: Model, truth: Truth) -> tuple[list[str], list[str]]:
        return ["ndcg@10", "mrr", "map", "precision@10", "recall@10", "hit@10"], []

    def comparison_metric(self, models: Sequence[Model]) -> str:
        return "ndcg@10"


def _name(column: Column | None) -> str | None:
    return column.name if column else None


def _check_call(tables: list[InputTable], truth: InputTable | None, options: PredictionOptions, needs: Needs) -> None:
    if not options.query and not isinstance(tables[0].parts[0], TrecPart):
        raise UsageError("Documents are ranked within a query. Name its column with --query.", ["--query", roles.BLANK])
    if needs.thresholds:
        raise UsageError("--threshold is for scores of classes. To cut a ranking, ask for a metric such as recall@10.")
    tables[0].require_rows()


def _score_columns(tables: list[InputTable], options: PredictionOptions) -> list[tuple[str, Column]]:
    found = []
    for name, table, given in named_sources(tables, options.score or options.pred, "--score"):
        place = table.index(given, "--score") if given else None
        for role in ("score", "pred"):
            place = roles.guess(table, role) if place is None else place
        place = roles.only(table, "score", table.named(*_RANKS)) if place is None else place
        if place is None:
            problem = f"Which column of {table.name} ranks the documents? Name it with --score"
            raise UsageError(f"{problem}. Its columns are {listed(table.columns, 40)}.", ["--score", roles.BLANK])
        found.append((name, Column(table, place, Kind.NUMBERS)))
    return found


def _columns_of(
    table: InputTable, sources: list[tuple[str, Column]], has_labels: bool, options: PredictionOptions
) -> QueryColumns:
    scores = [column for _, column in sources if column.table is table]
    if isinstance(table.parts[0], TrecPart):
        return query_columns(table, QUERY, scores, has_labels, options.changed(id=None, label=None))
    columns = query_columns(table, options.query or QUERY, scores, has_labels, options)
    if options.truth and columns.doc is None:
        raise UsageError(f"Which column of {table.name} names the document? Say so with --id.", ["--id", roles.BLANK])
    return columns


def _with_grades(rows: CheckedRows, columns: QueryColumns) -> CheckedRows:
    if not rows.size:
        raise UsageError(f"No rows of {rows.tables[0].name} are left once those with missing values are dropped.")
    if columns.label is None:
        return rows
    rows = as_results(rows, [columns.label])
    refuse_faults(rows, [columns.label.read_as(Kind.NUMBERS)], False)
    return rows


def _documents(columns: QueryColumns, rows: CheckedRows, names: QueryNames) -> _Documents:
    """Without ids, a document is known by its row."""
    used = {"query": names.of(columns.query).cast(pl.UInt32)}
    used["doc"] = columns.doc.expr if columns.doc else pl.col(source_row(columns.query.table))
    if columns.label:
        used["label"] = columns.label.read_as(Kind.NUMBERS).expr
    frame = rows.frame.select(*dict.fromkeys(it.key for it in columns.scores), **used).collect()
    documents = _Documents(columns, rows, frame, pair_hashes(frame))
    if columns.doc and (place := first_twice(frame, documents.hashes)) is not None:
        query = names.names[frame["query"][place]]
        raise documents.fault(place, f"the query {quoted(query)} has the document {quoted(frame['doc'][place])} twice")
    return documents


def _judgements(sources: list[_Documents]) -> pl.DataFrame:
    """Runs that bring their own labels pool them, so that each is held to the same relevant documents."""
    judged = sources[0].frame.select("query", "doc", "label")
    for other in sources[1:]:
        own = other.frame.select("query", "doc", "label")
        if not (other.columns.doc and sources[0].columns.doc):
            if not own.equals(judged):
                raise UsageError("Without ids, the files need the same queries and labels, row by row. See --id.")
            continue
        both = own.join(judged, on=["query", "doc"], how="left", maintain_order="left")
        if len(differing := (both["label"] != both["label_right"]).arg_true()):
            raise other.fault(differing[0], "the label differs from that of the same document in an earlier file")
        judged = pl.concat([judged, own.filter(both["label_right"].is_null())])
    return judged


def _kept_queries(documents: list[_Documents], judged: pl.DataFrame, names: QueryNames) -> tuple[Array, list[str]]:
    size = len(names.names)
    is_judged = np.bincount(judged["query"].to_numpy(), minlength=size) > 0
    has = [query_sizes(it.frame["query"].to_numpy(), size) > 0 for it in documents]
    is_gone = np.zeros(size, bool)
    for own, is_there in zip(documents, has, strict=True):
        is_gone |= _left_out(own, is_there, names)
    is_kept = is_judged & ~is_gone
    for own, is_there in zip(documents, has, strict=True):
        _refuse_unknown_queries(own, is_kept & ~is_there, documents, names)
    if not all((is_kept & it).any() for it in has):
        raise UsageError(
            f"No query of {documents[0].rows.tables[0].name} is judged. Do the files spell the queries alike?"
        )
    notes = []
    if unjudged := np.count_nonzero(np.any(has, axis=0) & ~is_judged & ~is_gone):
        notes.append(f"Left out for lack of judgements: {counted(unjudged, 'query')}.")
    has_relevant = np.bincount(judged.filter(pl.col("label") > 0)["query"].to_numpy(), minlength=size) > 0
    if hopeless := np.count_nonzero(is_kept & ~has_relevant):
        notes.append(f"Scored 0 for lack of a relevant document: {counted(hopeless, 'query')}.")
    return np.flatnonzero(is_kept), notes


def _left_out(own: _Documents, is_there: Array, names: QueryNames) -> Array:
    """A condition that parts some query's rows is on documents, and leaves out no query."""
    lost_rows = names.among(own.rows.left_out, own.columns.query)
    return lost_rows & ~(lost_rows & is_there).any()


def _refuse_unknown_queries(own: _Documents, lacking: Array, documents: list[_Documents], names: QueryNames) -> None:
    table, last = own.rows.tables[0], documents[-1].rows.tables[0]
    is_its_alone = any(condition not in last.conditions for condition in table.conditions)
    if is_its_alone and lacking.any() and _left_out(own, names.among(own.rows.frame, own.columns.query), names).any():
        raise UsageError(
            f"The query {quoted(names.names[int(lacking.argmax())])} is judged, but not in {table.name}, so it is "
            f"not known whether it meets --where. Give {last.name} that column."
        )


def _ranked(
    run: _Documents, score: Column, judged: pl.DataFrame, kept: Array, falls: bool
) -> tuple[pl.DataFrame, list[str]]:
    """The relevant documents, each with its rank in this run."""
    frame, name = run.frame, score.table.name
    matched = judged_rows(frame, run.hashes, judged)
    if matched["row"].is_null().all():
        raise UsageError(f"No document of {name} is judged. Do the files spell the ids alike? See --id.")
    relevant = matched.filter(pl.col("label") > 0)
    is_retrieved, query = relevant["row"].is_not_null().to_numpy(), frame["query"].to_numpy()
    values = frame[score.key].to_numpy()
    rank = np.full(len(relevant), np.inf)
    rank[is_retrieved] = ranks_of(
        relevant["row"].drop_nulls().to_numpy().astype(np.intp),
        query,
        -values if falls else values,
        frame["doc"] if run.columns.doc else -frame["label"],
    )
    sizes, notes = query_sizes(query, int(kept[-1]) + 1)[kept], []
    if unanswered := np.count_nonzero(sizes == 0):
        notes.append(f"Scored 0 for lack of an answer in {name}: {counted(unanswered, 'query')}.")
    if unjudged := int(sizes.sum()) - matched["row"].count():
        notes.append(
            f"Not judged, and so not relevant: {unjudged:,} of the {counted(sizes.sum(), 'document')} in {name}."
        )
    return relevant.select("query", "label", rank=rank), notes


def _rows(ranked: pl.DataFrame, queries: pl.DataFrame, first: _Documents, options: PredictionOptions) -> pl.DataFrame:
    """As the formulas read them. They are the same rows, in the same order, for every model."""
    label = pl.col("label")
    if options.gain == "exp" and (ranked["label"] > _HIGHEST_EXPONENT).any():
        raise UsageError(f"--gain exp is for small grades, but one is over {_HIGHEST_EXPONENT}.")
    relevant = ranked.select(
        "query",
        "rank",
        gain=2**label - 1 if options.gain == "exp" else label,
        found=pl.col("rank").rank("ordinal").over("query").cast(pl.Float64),
        ideal=label.rank("ordinal", descending=True).over("query").cast(pl.Float64),
        listed=0.0,
    )
    numbers = queries["query"].to_numpy()
    sizes = np.bincount(first.frame["query"].to_numpy(), minlength=int(numbers[-1]) + 1)[numbers]
    own = queries.select("query", rank=np.inf, gain=0.0, found=0.0, ideal=np.inf, listed=sizes.astype(float))
    return pl.concat([own, relevant]).join(queries, on="query", maintain_order="left").rename({"query": "item"})
