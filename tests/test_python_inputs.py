"""What the Python functions take, and how their results show."""

import inspect
import pickle
import pydoc

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from cases import predictions

import evalcli
from evalcli import limits

LABEL, SCORE = [0, 1, 1, 0], [0.2, 0.7, 0.4, 0.6]


@pytest.mark.parametrize(
    "column", [list, tuple, np.array, pd.Series, pl.Series, pa.array, lambda it: list(np.array(it))]
)
def test_a_dict_of_columns(column):
    assert evalcli.score({"label": column(LABEL), "score": column(SCORE)}, metrics="auc").metrics == {"auc": 0.75}


def test_an_arrow_table():
    assert evalcli.score(pa.table({"label": LABEL, "score": SCORE}), metrics="auc").metrics == {"auc": 0.75}


def test_mixed_numbers_are_not_cut_to_the_first_ones_type():
    assert (
        evalcli.score({"label": [1, 2.5], "pred": [np.int64(1), np.float32(2.25)]}, metrics="mae").metrics["mae"]
        == 0.125
    )


@pytest.mark.parametrize(
    ("data", "says"),
    [
        ({"label": LABEL, "score": SCORE[1:]}, "4 values, but 'score' has 3"),
        ({"label": pd.Series(LABEL), "score": pd.Series(SCORE)[::-1]}, "different pandas indexes"),
        ({"label": LABEL, "score": np.ma.array(SCORE, mask=[0, 0, 1, 0])}, "row 3"),
        ({"label": LABEL, "score": 0.5}, "must be a list"),
        (np.array(SCORE), "dict of columns"),
    ],
)
def test_columns_that_do_not_fit_stop(data, says):
    with pytest.raises(evalcli.UsageError, match=says):
        evalcli.score(data)


def test_named_models():
    pl.DataFrame({"label": LABEL, "score": SCORE}).write_csv("p.csv")
    models = {"v1.2": "p.csv", "new/best": {"label": LABEL, "score": LABEL}}
    assert [(it.name, it.metrics["auc"]) for it in evalcli.compare(models).models] == [("v1.2", 0.75), ("new/best", 1)]
    assert [it.model for it in evalcli.curve(models, kind="roc").curves] == list(models)
    columns = evalcli.compare({"label": LABEL, "a": SCORE, "b": LABEL}, score=["a", "b"])
    assert [it.name for it in columns.models] == ["a", "b"]


def test_a_result_prints_as_the_command_does(cli):
    pl.DataFrame({"label": LABEL, "score": SCORE, "g": ["<b>", "$x$"] * 2}).write_csv("p.csv")
    result = pickle.loads(pickle.dumps(evalcli.score("p.csv", metrics="accuracy", by="g")))
    assert f"{result}\n" == f"{result!r}\n" == cli("score p.csv --metrics accuracy --by g").out
    page = result._repr_html_()
    assert ("&lt;b&gt;" in page, "<b>" in page, "<html" in page) == (True, False, False)
    rules = page.partition("<style>")[2].partition("</style>")[0].strip().splitlines()
    assert all(rule.startswith((".evalcli ", "@media")) for rule in rules)


def test_keywords_show_in_the_signature_and_the_help():
    assert {"metrics", "where", "ci"} <= set(inspect.signature(evalcli.score).parameters)
    assert "kfold: Test each row once" in pydoc.render_doc(evalcli.split)


@pytest.fixture
def rows():
    frame = predictions("binary", 1, rows=3000).with_row_index("id")
    return frame.with_columns(
        other=(pl.col("score") + pl.col("g") / 10).round(1),
        amount=pl.when(pl.col("n") > 0).then((pl.col("w") * 10).round() / 10).cast(pl.Float32),
        city=pl.col("n").replace_strict({0: None, 1: "Oslo", 2: " Rome", 3: "Lima"}),
        ts=pl.datetime(2026, 1, 1) + pl.duration(minutes=pl.col("id") * 77),
        doc=pl.struct("g", text=pl.col("id").cast(pl.String)),
        fold=pl.col("id") % 4,
    )


def in_duckdb(frame):
    return duckdb.connect().from_arrow(frame.to_arrow())


def flat(value):
    if isinstance(value, dict):
        return [it for name, item in value.items() if name not in ("notes", "model") for it in [name, *flat(item)]]
    if isinstance(value, list):
        return [it for item in value for it in flat(item)]
    return [value]


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("score", {"by": "city", "ci": True, "resamples": 50}),
        ("score", {"where": ["amount >= 0.7", "city != Rome", "ts < 2026-04-01 12:00"], "count": "n"}),
        ("score", {"where": ["amount != 0.7", "city == (missing)"], "by": "ts:month"}),
        ("score", {"where": "doc.g == 1", "by": "amount:q3", "weight": "n"}),
        ("score", {"by": "doc.g", "metrics": "auc,f1", "cluster": "amount", "drop_missing": True, "ci": True}),
        ("sweep", {"where": "g > 0"}),
        ("curve", {}),
        ("compare", {"score": ["score", "other"], "metrics": "auc,ap", "by": "g", "resamples": 50}),
        ("compare", {"score": ["score", "other"], "folds": "fold"}),
    ],
)
def test_duckdb_counts_and_the_result_is_that_of_the_rows(command, options, rows, monkeypatch):
    expected = getattr(evalcli, command)(rows, **options).to_dict()
    monkeypatch.setattr(limits, "COUNTED_ROWS", len(rows) - 1)
    found = getattr(evalcli, command)(in_duckdb(rows), **options).to_dict()
    assert flat(found) == [pytest.approx(it, rel=1e-9) if isinstance(it, float) else it for it in flat(expected)]


def test_duckdb_stops_with_the_cause(rows, monkeypatch):
    for frame, options, says in (
        (rows.with_columns(id=pl.col("id") // 2), {"ci": True}, "'id': '0' is repeated"),
        (
            rows.with_columns(score=pl.col("score") * 2),
            {"metrics": "brier"},
            "column 'score': 1.* is not a probability",
        ),
        (rows, {"score": "amount"}, "DuckDB frame, column 'amount': the cell is empty"),
        (rows, {"where": "city == Bonn"}, "No row"),
    ):
        with pytest.raises(evalcli.UsageError, match=says):
            evalcli.score(in_duckdb(frame), **options)
    with pytest.raises(evalcli.UsageError, match="Join the tables in its own engine"):
        evalcli.compare(in_duckdb(rows), rows)
    with pytest.raises(evalcli.UsageError, match="needs the rows themselves"):
        evalcli.split(in_duckdb(rows), kfold=2)
    monkeypatch.setattr(limits, "COUNTED_ROWS", 100)
    with pytest.raises(evalcli.UsageError, match=r"limit of 100 distinct rows.*Round the scores"):
        evalcli.score(in_duckdb(rows), score="w")
