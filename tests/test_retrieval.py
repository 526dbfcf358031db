"""The task `retrieval`, against trec_eval."""

import numpy as np
import polars as pl
import pytest
import pytrec_eval
from conftest import write
from scipy import stats

import evalcli

TREC_NAMES = {
    "ndcg": "ndcg",
    "ndcg@5": "ndcg_cut_5",
    "mrr": "recip_rank",
    "map": "map",
    "precision@10": "P_10",
    "recall@5": "recall_5",
    "hit@5": "success_5",
}


def documents(random, queries, size, **columns):
    rows = [(f"q{query}", f"d{doc}") for query in queries for doc in random.permutation(40)[: random.integers(1, size)]]
    frame = pl.DataFrame(rows, ["query", "id"], orient="row")
    return frame.with_columns(**{name: make(len(frame)) for name, make in columns.items()})


def judgements(seed):
    random = np.random.default_rng(seed)
    return documents(random, range(30), 20, label=lambda size: random.choice([0, 0, 0, 1, 2, 3], size))


def run(seed, levels=5):
    """It has many ties, lacks three queries, and has two that are not judged."""
    random = np.random.default_rng([seed, 1])
    return documents(random, range(3, 32), 30, score=lambda size: random.integers(levels, size=size) / 4)


def by_trec_eval(ranked, judged):
    def nested(frame):
        return {query: {doc: value for _, doc, value in own.rows()} for (query,), own in frame.group_by("query")}

    found = pytrec_eval.RelevanceEvaluator(nested(judged), set(TREC_NAMES.values())).evaluate(nested(ranked))
    return {
        ours: np.array([found.get(f"q{it}", {}).get(theirs, 0) for it in range(30)])
        for ours, theirs in TREC_NAMES.items()
    }


def as_trec(ranked, judged, gap=" ", end="\n"):
    write("qrels", "".join(gap.join([query, "0", doc, str(label)]) + end for query, doc, label in judged.rows()))
    return write(
        "run", "".join(gap.join([query, "Q0", doc, "1", str(score), "x"]) + end for query, doc, score in ranked.rows())
    )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("levels", [1, 5, 10**6])
@pytest.mark.parametrize("order", ["ranked", "by query", "shuffled"])
def test_values_equal_trec_evals(seed, levels, order):
    ranked, judged = run(seed, levels), judgements(seed)
    expected = {name: values.mean() for name, values in by_trec_eval(ranked, judged).items()}
    if order != "by query":
        ranked = (
            ranked.sort("query", "score", descending=True)
            if order == "ranked"
            else ranked.sample(fraction=1, shuffle=True, seed=0)
        )
    result = evalcli.score(as_trec(ranked, judged), truth="qrels", metrics=list(expected))
    assert (result.items, result.metrics) == (30, pytest.approx(expected))
    assert {"Left out for lack of judgements: 2 queries.", "Scored 0 for lack of an answer in run: 3 queries."} <= set(
        result.notes
    )


@pytest.mark.parametrize(("gap", "end"), [("\t", "\n"), ("  \t ", " \r\n"), (" ", "\n\n")])
def test_any_white_space(gap, end):
    expected = evalcli.score(as_trec(run(0), judgements(0)), truth="qrels").metrics
    assert evalcli.score(as_trec(run(0), judgements(0), gap, end), truth="qrels").metrics == expected


def test_runs_are_paired_by_query():
    judgements(0).write_csv("qrels.csv")
    result = evalcli.compare(run(0), run(1), truth="qrels.csv", query="query", metrics="map,hit@5")
    before, after = (by_trec_eval(run(it), judgements(0))["map"] for it in (0, 1))
    assert [it.test for it in result.comparisons] == ["paired_t", "mcnemar"]
    assert result.comparisons[0].p == pytest.approx(stats.ttest_rel(after, before).pvalue)
    found = result.models[0].intervals["map"]
    assert (found.low, found.high) == pytest.approx(stats.ttest_1samp(before, 0).confidence_interval())


def test_runs_with_their_own_labels_are_held_to_the_same_relevant_documents():
    old = {"q": [1, 1], "id": ["a", "b"], "label": [1, 0], "score": [2, 1]}
    new = {"q": [1, 1], "id": ["a", "c"], "label": [1, 1], "score": [2, 1]}
    assert [it.metrics["recall@2"] for it in evalcli.compare(old, new, query="q", metrics="recall@2").models] == [
        0.5,
        1,
    ]
    with pytest.raises(evalcli.UsageError, match="row 1: the label differs"):
        evalcli.compare(old, new | {"label": [0, 1]}, query="q")


def test_a_rank_is_no_score_and_a_cut_counts():
    rows = {"q": [1, 1, 1], "relevant": [False, True, False], "rank": [3, 2, 1], "position": [1, 3, 2]}
    assert evalcli.score(rows, query="q", score="rank", metrics="mrr,mrr@1").metrics == {"mrr": 0.5, "mrr@1": 0}
    assert evalcli.score(rows, query="q", score="position", metrics="mrr").metrics == {"mrr": 1 / 3}


@pytest.mark.parametrize("holder", ["truth", "both"])
def test_slices_and_filters_are_of_queries(holder):
    half = pl.col("query").str.slice(1).cast(int) % 2
    judgements(0).with_columns(half=half).write_csv("qrels.csv")
    ranked = run(0).with_columns(half=half) if holder == "both" else run(0)
    options, each = (
        {"truth": "qrels.csv", "query": "query", "metrics": "map"},
        by_trec_eval(run(0), judgements(0))["map"],
    )
    groups = evalcli.score(ranked, by="half", **options).groups
    assert [(it.items, it.metrics["map"]) for it in groups] == [
        (15, pytest.approx(each[at::2].mean())) for at in (0, 1)
    ]
    assert evalcli.score(ranked, where="half == 1", **options).metrics == groups[1].metrics


def test_a_filter_on_documents_leaves_no_query_out():
    judgements(0).write_csv("qrels.csv")
    options = {"truth": "qrels.csv", "query": "query"}
    result = evalcli.score(run(0), where="score >= 1", **options)
    assert (result.items, result.metrics) == (30, evalcli.score(run(0).filter(score=1), **options).metrics)
    with pytest.raises(evalcli.UsageError, match="not known whether it meets --where"):
        evalcli.score(run(0).with_columns(lang=pl.col("query").str.len_chars()), where="lang == 3", **options)


RUN, QRELS = "1 Q0 a 1 2.0 x\n1 Q0 b 2 1.0 x\n1 Q0 c 3 0.5 x\n", "1 0 a 1\n1 0 b 0\n"


@pytest.mark.parametrize(
    ("ranked", "judged", "says"),
    [
        (RUN + "1 Q0 d 4 0.1\n", QRELS, "run, line 4: the row has 5 cells, but a line of a TREC run file has 6"),
        (RUN + "1 Q0 d 4 high x\n", QRELS, "run, line 4, column 'score': 'high' is not a number"),
        (RUN + "1 Q0 a 4 0.1 x\n", QRELS, "run, line 4: the query '1' has the document 'a' twice"),
        (RUN, QRELS + "1 0 a 2\n", "qrels, line 3: the query '1' has the document 'a' twice"),
        (RUN, QRELS + "1 0 c high\n", "qrels, line 3, column 'label': 'high' is not a number"),
        (RUN, "q1 0 a 1\n", "No query of run is judged"),
        (RUN, "1 0 doc-a 1\n", "No document of run is judged"),
    ],
)
def test_bad_files_stop(ranked, judged, says):
    with pytest.raises(evalcli.UsageError, match=says):
        evalcli.score(write("run", ranked), truth=write("qrels", judged))


def test_what_does_not_fit_a_query_stops(cli):
    write("p.csv", "q,label,score,g\n1,1,0.5,a\n1,0,0.2,b\n")
    assert "line 3, column 'g'" in cli("score p.csv --query q --by g").err
    assert "--query" in cli("score p.csv --metrics ndcg").err
    assert "--truth" in cli(f"score {write('run', RUN)}").err


def test_class_columns_named_by_number_are_no_trec_file():
    write("p.tsv", "label\t0\t1\t2\n0\t1\t0\t0\n1\t0\t1\t0\n2\t0\t1\t0\n")
    assert evalcli.score("p.tsv", metrics="accuracy").metrics["accuracy"] == pytest.approx(2 / 3)


@pytest.mark.parametrize("twin_of", [65_535, 69_999, 0])
def test_a_document_twice_is_found_across_the_pieces_of_a_long_run(twin_of):
    frame = pl.DataFrame({"doc": range(70_000)}).with_columns(query=pl.col("doc") // 5000, label=1, score=0.5)
    with pytest.raises(evalcli.UsageError, match=f"the document '{twin_of}' twice"):
        evalcli.score(pl.concat([frame, frame[twin_of]]), query="query")
