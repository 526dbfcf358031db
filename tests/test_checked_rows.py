"""The ways in which rows reach the engine (one pass, counted, on disk, joined) all give the plain result."""

import os
import tracemalloc
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from conftest import write
from sklearn import metrics as reference

import evalcli
from evalcli import UsageError, limits
from evalcli.columns import reading
from evalcli.formats.table import InputTable


@pytest.fixture
def passes(monkeypatch):
    """The name of a table, for each time that it is read through."""
    names, blocks = [], InputTable.blocks

    def spy(table, columns):
        names.append(Path(table.name).name)
        return blocks(table, columns)

    monkeypatch.setattr(InputTable, "blocks", spy)
    return names


def tied(rows=60_000):
    random = np.random.default_rng(0)
    label = random.integers(2, size=rows)
    score = np.round((label + random.random(rows) * 2) / 3, 1)
    return pl.DataFrame({"label": label, "score": score, "g": random.integers(3, size=rows), "w": label + 0.5})


@pytest.mark.parametrize(
    ("last", "task"),
    [("2,\n", "binary"), ("2,1\n", "multiclass"), ("0.5,0.7\n", "regression"), ("0.5,\n", "binary")],
)
def test_a_table_is_read_once_whatever_its_last_row_makes_of_the_task(last, task, passes):
    write("p.csv", "label,pred\n" + "1,1\n0,1\n0,0\n" * 500 + last)
    assert (evalcli.score("p.csv", drop_missing=True).settings["task"], passes) == (task, ["p.csv"])


def test_run_reads_its_table_once(passes):
    write("d.csv", "x,label\n" + "".join(f"{row % 7},{row % 2}\n" for row in range(30)))
    write("c.yaml", "data: d.csv\nsplit: {kfold: 2}\nmodels: {blind: {estimator: sklearn.dummy.DummyClassifier}}\n")
    evalcli.run("c.yaml")
    assert passes == ["d.csv"]


@pytest.mark.parametrize("options", [{}, {"by": "g"}, {"weight": "w"}, {"ci": True, "resamples": 30}])
def test_counting_equal_rows_changes_no_result(options, monkeypatch):
    (frame := tied()).write_csv("p.csv")
    counted = evalcli.score("p.csv", **options)
    monkeypatch.setattr(reading, "_FEWEST_COUNTED_ROWS", 10**9)
    plain = evalcli.score("p.csv", **options)
    weights = frame["w"] if "weight" in options else None
    assert counted.metrics["auc"] == pytest.approx(
        reference.roc_auc_score(frame["label"], frame["score"], sample_weight=weights)
    )
    assert (counted.rows, counted.metrics) == (plain.rows, pytest.approx(plain.metrics))
    assert [(it.rows, it.metrics) for it in counted.groups] == [
        (it.rows, pytest.approx(it.metrics)) for it in plain.groups
    ]
    assert [it.low for it in counted.intervals.values()] == pytest.approx([it.low for it in plain.intervals.values()])


@pytest.mark.parametrize(("cell", "problem"), [("high", "not a number"), (None, "empty"), ("1.5", "not a probability")])
def test_a_fault_among_counted_rows_keeps_its_line(cell, problem):
    frame = tied().cast(pl.String)
    frame[45_678, "score"] = frame[50_000, "score"] = cell
    frame.write_csv("p.csv")
    with pytest.raises(UsageError, match=f"line 45680, .*{problem}"):
        evalcli.score("p.csv", metrics="log_loss")


def test_rows_that_wait_on_disk_keep_their_lines_and_leave_no_file(monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "ROWS_IN_MEMORY", 10)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    write("p.csv", "label,score\n" + "".join(f"{row % 2},{row / 100}\n" for row in range(90)) + "1,\n")
    assert evalcli.score("p.csv", metrics="auc", drop_missing=True).metrics["auc"] == pytest.approx(46 / 90)
    assert os.listdir() == ["p.csv"]
    with pytest.raises(UsageError, match="line 92"):
        evalcli.score("p.csv")


@pytest.mark.parametrize("rows", ['1,0.2,"a\n1,"3" and,4\n', '1,0.2,"a"b"c"\n', '1,0.2,"a\n0,0.3,b\n1,0.4,"c"\n'])
def test_quotes_that_polars_would_let_swallow_rows_are_refused(rows):
    write("p.csv", "label,score,note\n" + "0,0.1,x\n" * 3 + rows + "0,0.1,x\n")
    with pytest.raises(UsageError, match="line 5"):
        evalcli.score("p.csv")


def test_ids_that_share_a_hash_are_still_told_apart(monkeypatch):
    monkeypatch.setattr(pl.Series, "hash", lambda self: self.str.len_bytes().cast(pl.UInt64) * 2**40)
    write("t.csv", "id,label\na,1\nbb,0\nccc,1\n")
    write("p.csv", "id,pred\nbb,0\nzzz,0\na,1\n")
    result = evalcli.score("p.csv", truth="t.csv", metrics="accuracy", drop_missing=True)
    assert (result.rows, result.dropped, result.metrics["accuracy"]) == (2, 2, 1)


@pytest.mark.parametrize("seed", range(4))
def test_a_join_equals_polars_own(seed, monkeypatch):
    if seed % 2:
        real = pl.Series.hash
        monkeypatch.setattr(pl.Series, "hash", lambda self: real(self) // 2**50 * 2**50)
    random = np.random.default_rng(seed)
    truth, preds = (
        pl.DataFrame({"id": random.permutation(90_000)[:rows].astype(str), name: random.normal(size=rows)})
        for name, rows in (("label", 80_000), ("pred", 70_000))
    )
    truth.write_csv("t.csv")
    both = truth.join(preds, on="id")
    result = evalcli.score(preds, truth="t.csv", metrics="mae", drop_missing=True)
    assert (result.rows, result.dropped) == (len(both), 150_000 - 2 * len(both))
    assert result.metrics["mae"] == pytest.approx(reference.mean_absolute_error(both["label"], both["pred"]), rel=1e-12)


@pytest.mark.parametrize(("preds", "truth"), [("aab", "ba"), ("ba", "aab"), ("aab", "bca"), ("aba", "aab")])
def test_a_repeated_id_stops_a_join_on_either_side(preds, truth):
    for name, ids in (("pred", preds), ("label", truth)):
        write(f"{name}.csv", f"id,{name}\n" + "".join(f"{it},1\n" for it in ids))
    with pytest.raises(UsageError, match="the id 'a' is repeated"):
        evalcli.score("pred.csv", truth="label.csv", drop_missing=True)


def test_memory_follows_the_rows_and_not_groups_times_classes():
    cells = np.random.default_rng(0).integers(3000, size=(20_000, 3))
    frame = pl.DataFrame(cells, schema=["g", "label", "pred"])
    tracemalloc.start()
    result = evalcli.score(frame, by="g", task="multiclass", metrics="f1")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # One table of groups by classes would take 72 MB.
    assert peak < 30e6
    first = frame.filter(g=int(result.groups[0].key["g"]))
    assert result.groups[0].metrics["f1"] == reference.f1_score(first["label"], first["pred"], average="macro")
