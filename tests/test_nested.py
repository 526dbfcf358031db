"""Paths into nested values, and lists and maps of probabilities, in every way that people store them."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import write
from sklearn import metrics as sk

import evalcli

METRICS = ["accuracy", "auc", "log_loss"]
NAMES = ["neg", "mixed", "pos"]
random = np.random.default_rng(5)
LABEL = np.r_[0, 1, 2, random.integers(3, size=57)]
PROBA = random.dirichlet([1, 1, 1], 60).round(6)
PROBA[:, 2] = (1 - PROBA[:, :2].sum(1)).round(6)
EXPECTED = pytest.approx(
    {
        "accuracy": sk.accuracy_score(LABEL, PROBA.argmax(1)),
        "auc": sk.roc_auc_score(LABEL, PROBA, multi_class="ovr"),
        "log_loss": sk.log_loss(LABEL, PROBA),
    }
)
WORDS = [NAMES[it] for it in LABEL]
MAPS = [dict(zip(NAMES, row, strict=True)) for row in PROBA.tolist()]


def lines(rows, name="p.jsonl"):
    return write(name, "".join(json.dumps(row) + "\n" for row in rows))


def stored(how, label, probs):
    rows = [{"label": one, "probs": other} for one, other in zip(label, probs, strict=True)]
    if how == "jsonl":
        return lines(rows)
    if how == "json":
        return write("p.json", json.dumps(rows, indent=1))
    if how == "parquet":
        pl.DataFrame(rows).write_parquet("p.parquet")
        return "p.parquet"
    if how.startswith("csv"):
        spelled = {"csv json": json.dumps, "csv python": str}[how]
        pd.DataFrame({"label": label, "probs": map(spelled, probs)}).to_csv("p.csv", index=False)
        return "p.csv"
    return {"pandas": pd.DataFrame(rows), "columns": {"label": label, "probs": probs}, "rows": rows}[how]


STORES = ["jsonl", "json", "parquet", "csv json", "csv python", "pandas", "columns", "rows"]


@pytest.mark.parametrize("how", STORES)
def test_a_list_goes_by_position_or_by_the_classes_given(how):
    assert evalcli.score(stored(how, LABEL.tolist(), PROBA.tolist()), metrics=METRICS).metrics == EXPECTED
    named = stored(how, WORDS, PROBA.tolist())
    assert evalcli.score(named, metrics=METRICS, classes=NAMES).metrics == EXPECTED
    with pytest.raises(evalcli.UsageError, match="--classes"):
        evalcli.score(named, metrics=METRICS)


@pytest.mark.parametrize("how", STORES)
def test_a_map_goes_by_its_keys_in_any_order(how):
    shuffled = [dict(sorted(row.items(), key=lambda it: it[1])) for row in MAPS]
    assert evalcli.score(stored(how, WORDS, shuffled), metrics=METRICS).metrics == EXPECTED


@pytest.mark.parametrize("how", STORES)
def test_a_list_of_label_and_score_is_a_map(how):
    """As Hugging Face's pipelines and BigQuery ML write it, from the likeliest down."""
    entries = [[{"label": k, "score": v} for k, v in sorted(row.items(), key=lambda it: -it[1])] for row in MAPS]
    assert evalcli.score(stored(how, WORDS, entries), metrics=METRICS).metrics == EXPECTED


@pytest.mark.parametrize("how", ["jsonl", "parquet"])
def test_spark_vectors(how):
    vectors = [{"type": 1, "values": row} for row in PROBA.tolist()]
    frame = pl.DataFrame({"label": LABEL * 1.0, "probability": vectors, "prediction": PROBA.argmax(1) * 1.0})
    frame.write_ndjson("p") if how == "jsonl" else frame.write_parquet("p")
    assert evalcli.score("p", metrics=METRICS).metrics == EXPECTED


def test_arrays_as_numpy_holds_and_prints_them():
    assert evalcli.score({"label": LABEL, "probs": PROBA}, metrics=METRICS).metrics == EXPECTED
    frame = pd.DataFrame({"label": LABEL, "probs": list(PROBA)})
    assert evalcli.score(frame, metrics=METRICS).metrics == EXPECTED
    frame.to_csv("p.csv", index=False)
    assert evalcli.score("p.csv", metrics=METRICS).metrics == EXPECTED


def test_a_parquet_map():
    maps = pa.array([list(row.items()) for row in MAPS], pa.map_(pa.string(), pa.float64()))
    pq.write_table(pa.table({"label": WORDS, "out": maps}), "p.parquet")
    assert evalcli.score("p.parquet", proba="out", metrics=METRICS).metrics == EXPECTED


def test_a_list_named_logits_declares_them_for_itself_alone():
    result = evalcli.score({"label": LABEL, "logits": np.log(PROBA) + 3}, metrics=METRICS)
    assert (result.metrics, result.settings["logits"]) == (EXPECTED, True)
    beside = {"label": [0, 1, 1, 0], "score": [0.2, 0.7, 0.4, 0.6], "logits": np.ones((4, 2))}
    assert evalcli.score(beside, metrics="accuracy").metrics == {"accuracy": 0.5}


def test_classes_without_a_0_may_count_from_1():
    rows = {"label": [1, 2, 1, 2], "probs": [[0.8, 0.1, 0.1], [0.1, 0.8, 0.1]] * 2}
    with pytest.raises(evalcli.UsageError, match="--classes"):
        evalcli.score(rows, metrics="accuracy")
    assert evalcli.score(rows, metrics="accuracy", classes="1,2,3").metrics == {"accuracy": 1}
    with pytest.raises(evalcli.UsageError, match=r"names 2 classes, but .* 3 values"):
        evalcli.score(rows, metrics="accuracy", classes="1,2")


def test_a_list_of_unknown_order_does_not_block_predicted_classes():
    result = evalcli.score({"label": WORDS, "pred": WORDS, "probs": PROBA})
    assert result.metrics["accuracy"] == 1
    assert "auc" not in result.metrics
    assert "--classes" in result.notes[0]


@pytest.mark.parametrize("how", ["jsonl", "parquet", "csv json", "csv python"])
@pytest.mark.parametrize("odd", [[0.5, 0.5], [0.25, 0.25, 0.25, 0.25]])
def test_a_list_of_the_wrong_length_stops_at_its_line(how, odd):
    probs = [*PROBA.tolist() * 20, odd]
    line = {"jsonl": "line 1201", "parquet": "row 1201"}.get(how, "line 1202")
    with pytest.raises(evalcli.UsageError, match=f"{line}, .*has {len(odd)} values here, but others have 3"):
        evalcli.score(stored(how, [*LABEL.tolist() * 20, 0], probs), metrics="accuracy", drop_missing=True)


@pytest.mark.parametrize("how", ["jsonl", "csv python"])
def test_a_key_that_comes_late_is_not_passed_over(how):
    late = {"neg": 0.2, "mixed": 0.1, "pos": 0.1, "other": 0.6}
    with pytest.raises(evalcli.UsageError, match="has 4 values here"):
        evalcli.score(stored(how, [*WORDS * 20, "neg"], [*MAPS * 20, late]), metrics="accuracy")


NESTED = [
    {"gold": {"class": label}, "out": [{"p": [1 - score, score]}], "doc": {"a.b": {"c": group}}, "doc.n": at}
    for at, (label, score, group) in enumerate([(0, 0.2, "x"), (1, 0.7, "x"), (1, 0.4, "y"), (0, 0.6, "y")])
]


@pytest.mark.parametrize("how", ["jsonl", "parquet", "csv"])
def test_every_flag_takes_a_path(how):
    if how == "jsonl":
        lines(NESTED, "p")
    elif how == "parquet":
        pl.DataFrame(NESTED).write_parquet("p")
    else:
        pd.DataFrame(NESTED).to_csv("p", index=False)
    paths = {"label": "gold.class", "score": "out.0.p.-1", "metrics": "auc"}
    result = evalcli.score("p", by="doc.a.b.c", **paths)
    assert [result.metrics, *(it.metrics for it in result.groups)] == [{"auc": 0.75}, {"auc": 1}, {"auc": 0}]
    assert evalcli.score("p", where=["doc.a.b.c == y", "doc.n >= 1"], **paths).metrics == {"auc": 0}


def test_json_inside_a_json_string():
    rows = [{"label": it, "reply": json.dumps({"answer": it if at else "b"})} for at, it in enumerate("abab")]
    assert evalcli.score(lines(rows), pred="reply.answer", metrics="accuracy").metrics == {"accuracy": 0.75}


@pytest.mark.parametrize("odd", [{}, {"other": 1}, None, "failed", [1], 7])
def test_a_row_that_lacks_the_path_stops_at_its_line(odd, cli):
    lines([{"label": 1, "out": {"p": 0.9}}, {"label": 0, "out": {"p": 0.2}}, {"label": 1, "out": odd}])
    done = cli("score p.jsonl --score out.p")
    assert (done.status, "line 3, column 'out.p'" in done.err) == (2, True)


def test_a_mistyped_path_shows_the_keys(cli):
    lines(NESTED)
    assert "Did you mean 'class'?" in cli("score p.jsonl --label gold.clas").err
    assert "'gold.class'" in cli("score p.jsonl").err


def test_a_list_of_another_name_is_offered(cli):
    lines({"label": int(label), "output": row} for label, row in zip(LABEL, PROBA.tolist(), strict=True))
    assert "Try: evalcli score p.jsonl --proba output" in cli("score p.jsonl").err


@pytest.mark.parametrize("cell", ["tensor(1)", "array([1])", "np.int64(1)", "[1]"])
@pytest.mark.parametrize("column", ["pred", "score"])
def test_a_wrapped_value_names_its_cause(cell, column, cli):
    write("p.csv", f"label,{column}\n0,0\n1,{cell}\n1,1\n")
    done = cli("score p.csv")
    assert (done.status, "line 3" in done.err) == (2, True)
    assert ("COLUMN.0" if cell == "[1]" else ".item()") in done.err


def test_fit_does_not_learn_from_the_map_that_holds_its_label():
    rows = [{"truth": {"y": 2 * x + x % 3}, "x": x} for x in range(12)]
    assert evalcli.fit(lines(rows), label="truth.y", model="linear").settings["columns"]["features"] == ["x"]
