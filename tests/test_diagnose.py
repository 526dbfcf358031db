"""`diagnose`: what it finds, what it leaves out, and that its conditions give the same rows to `score`."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from conftest import write
from scipy import stats

import evalcli
from evalcli import limits
from evalcli.inference.slice_tests import SliceTest

ROWS = 4000
WEAKNESSES = {
    "a level": (pl.col("city") == "x == y", ['city == "x == y"']),
    "two levels": ((pl.col("city") == "Oslo") & pl.col("member"), ["city == Oslo", "member == true"]),
    "a code": (pl.col("zip") == "007", ['zip == "007"']),
    "a missing level": (pl.col("city").is_null(), ["city == (missing)"]),
    "a missing number": (pl.col("amount").is_null(), ["amount == (missing)"]),
    "one of a few numbers": (pl.col("stars") == 3, ["stars == 3"]),
    "a range": (pl.col("stars").is_between(2, 3), ["stars >= 2", "stars < 4"]),
    "a nested field": (pl.col("doc").struct["topic"] == "law", ["doc.topic == law"]),
    "a tail": (pl.col("amount") > 3, None),
    "late days": (pl.col("ts") > pl.datetime(2026, 3, 10), None),
}


def table(is_weak, seed=0):
    random = np.random.default_rng(seed)
    frame = pl.DataFrame(
        {
            "id": np.arange(ROWS),
            "city": pl.Series(["Oslo", "Rome", "x == y", "Lima", None]).gather(random.integers(5, size=ROWS)),
            "zip": random.choice(["007", "7", "123", "5000"], ROWS),
            "member": random.random(ROWS) < 0.4,
            "amount": pl.Series(
                np.where(random.random(ROWS) < 0.1, np.nan, random.lognormal(size=ROWS)), nan_to_null=True
            ),
            "stars": random.integers(1, 7, ROWS),
            "ts": np.datetime64("2026-01-01T00:00", "ms") + random.integers(90 * 1440, size=ROWS).astype("m8[m]"),
            "doc": [
                {"topic": it, "text": f"text {at}"} for at, it in enumerate(random.choice(["law", "art", "war"], ROWS))
            ],
            "label": random.integers(2, size=ROWS),
        }
    )
    is_wrong = pl.Series(random.random(ROWS)) < pl.when(is_weak).then(0.45).otherwise(0.08)
    return frame.with_columns(pred=(pl.col("label") + is_wrong) % 2)


@pytest.mark.parametrize("weakness", WEAKNESSES)
def test_a_weakness_is_named_once_in_conditions_that_score_takes(weakness):
    is_weak, conditions = WEAKNESSES[weakness]
    table(is_weak).write_ndjson("p.jsonl")
    (found,) = evalcli.diagnose("p.jsonl").slices
    again = evalcli.score("p.jsonl", where=found.where, metrics="error")
    assert (again.rows, again.metrics["error"]) == (found.rows, pytest.approx(found.value))
    assert (found.where, found.value > 0.35) == (conditions or found.where, True)


def test_two_weaknesses_come_strongest_first():
    result = evalcli.diagnose(table((pl.col("stars") == 1) | ((pl.col("zip") == "123") & (pl.col("city") == "Rome"))))
    assert [it.where for it in result.slices] == [["stars == 1"], ["city == Rome", 'zip == "123"']]
    assert result.verdict.startswith("Worst where stars == 1: error 0.4")


@pytest.mark.parametrize("seed", range(3))
def test_noise_shows_nothing(seed):
    result = evalcli.diagnose(table(pl.lit(False), seed))
    assert (result.slices, result.verdict.startswith("No slice was found")) == ([], True)


@pytest.mark.parametrize(
    ("errors", "size", "inside"), [(500, 200, 50), (10, 3, 3), (2500, 2500, 1400), (4500, 100, 100)]
)
def test_the_p_value_is_near_fishers_and_no_smaller(errors, size, inside):
    test = SliceTest(np.array([0.0, 1.0]), (np.arange(5000) < errors).astype(np.uint8), None, None)
    has = np.zeros(5000, bool)
    has[:inside] = has[errors : errors + size - inside] = True
    exact = -stats.hypergeom.logsf(inside - 1, 5000, errors, size)
    with np.errstate(all="ignore"):
        assert exact - 3.5 < test.of_slice(has) < exact + 0.5


def test_what_is_left_out_is_named():
    random, frame = np.random.default_rng(0), table(pl.lit(False))
    error = random.normal(size=ROWS)
    frame = frame.with_columns(
        label=pl.col("stars") + 0.5, pred=pl.col("stars") + 0.5 + error, gap=error, is_big=np.abs(error) > 1e9
    )
    frame = frame.with_columns(
        other_pred="pred", user_id=pl.col("id") * 7 % 4001, grade=pl.col("gap").abs().rank() * -3
    )
    result = evalcli.diagnose(frame, exclude="ts")
    assert result.left_out == {
        "doc.text": "ids or free text",
        "other_pred": "the model's outputs",
        "user_id": "ids or free text",
        "gap": "giving the loss away",
        "grade": "giving the loss away",
    }
    assert (result.slices, result.loss, "ts" in result.searched) == ([], "mae", False)
    assert evalcli.diagnose(frame, features="gap").slices


def test_bands_of_the_score_and_a_mark_of_the_mistakes_are_left_out():
    frame = table(pl.lit(False)).with_columns(score=np.random.default_rng(1).random(ROWS)).drop("pred")
    frame = frame.with_columns(
        band=(pl.col("score") * 3).floor(), hit=(pl.col("score") >= 0.5) == (pl.col("label") == 1)
    )
    assert {"band": "the model's outputs", "hit": "giving the loss away"}.items() <= evalcli.diagnose(
        frame
    ).left_out.items()


def test_counts_equal_their_rows():
    frame = table(pl.col("stars") >= 5).select("city", "stars", "label", "pred")
    (counted,), (plain,) = (
        evalcli.diagnose(frame.group_by(pl.all()).len("n"), count="n").slices,
        evalcli.diagnose(frame).slices,
    )
    assert (counted.where, counted.rows, counted.p_adjusted) == (
        plain.where,
        plain.rows,
        pytest.approx(plain.p_adjusted, rel=1e-6, abs=0),
    )


def test_copies_of_a_row_are_no_evidence():
    frame = pl.concat([table(pl.lit(False)).head(150).select("id", "city", "stars", "zip", "label", "pred")] * 30)
    assert evalcli.diagnose(frame.drop("id")).slices
    with pytest.raises(evalcli.UsageError, match="--cluster"):
        evalcli.diagnose(frame)
    assert not evalcli.diagnose(frame, cluster="id").slices


def test_more_churn_is_not_worse():
    random, frame = np.random.default_rng(0), table(pl.lit(False))
    noise = random.normal(size=(2, ROWS)) * np.where(frame["stars"] == 1, 30, 1)
    assert not evalcli.diagnose(frame.select("stars", "zip", a=noise[0], b=noise[1]), value=["a", "b"]).slices


def test_a_rate_looks_at_its_own_rows_only():
    frame = table((pl.col("label") == 0) & (pl.col("stars") == 6))
    (found,) = evalcli.diagnose(frame, metrics="fpr").slices
    negatives = frame.filter(label=0, stars=6)
    assert (found.where, found.rows, found.value) == (
        ["stars == 6"],
        len(negatives),
        pytest.approx(negatives["pred"].mean()),
    )
    assert not evalcli.diagnose(frame, metrics="recall").slices


def test_every_task_has_its_loss():
    frame = table(pl.col("city") == "Rome").select("city", "stars", "label", "pred", q=pl.int_range(ROWS))
    is_right = pl.col("label") == pl.col("pred")
    samples = pl.concat([frame.select("city", id="q", ok=is_right, trial=pl.lit(it)) for it in (1, 2)])
    ranked = pl.concat([frame.select("q", "city", label=pl.lit(it), score=is_right == it) for it in (True, False)])
    tagged = frame.select(
        "city", label=pl.lit(["a", "b"]), pred=pl.when(is_right).then(pl.lit(["a", "b"])).otherwise(["a"])
    )
    wrong = 1 - frame.filter(city="Rome").select(is_right.mean()).item()
    for data, options, loss, value in (
        (samples, {"value": "ok"}, "mean", 1 - wrong),
        (ranked, {"query": "q"}, "1 - ndcg", wrong * (1 - 1 / np.log2(3))),
        (tagged, {}, "1 - f1_samples", wrong / 3),
    ):
        result = evalcli.diagnose(data, output="o.csv", **options)
        (found,) = result.slices
        assert (result.loss, found.where, found.value) == (loss, ["city == Rome"], pytest.approx(value))
        assert (found.rows, pl.read_csv("o.csv")["loss"][0]) == (len(frame.filter(city="Rome")), result.worst[0].loss)


def test_lines_are_those_of_the_file():
    write("p/a.csv", 'id,note,label,score\n\na,"two\nlines",1,0.9\nb,x,0,0.7\nc,skip,1,0\n')
    write("p/b.csv", "id,note,label,score\n" + "".join(f"r{it},x,1,0.8\n" for it in range(400_000)) + "d,x,1,0.1\n")
    worst = evalcli.diagnose("p", where="note != skip").worst
    assert [(it.file, it.line, it.id, it.label, it.pred) for it in worst] == [
        ("p/b.csv", 400_002, "d", "1", "0"),
        ("p/a.csv", 5, "b", "0", "1"),
    ]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_every_row_is_written_with_its_loss(suffix):
    (
        write("p.csv", "id,note,loss,pred\n1,=SUM(A1),9,1.5\n2,-3,9,5\n3,,9,2\n"),
        write("t.csv", "id,label,g\n3,2.5,c\n2,2,b\n1,1.5,a\n"),
    )
    evalcli.diagnose("p.csv", truth="t.csv", output=f"o.{suffix}")
    rows = {"csv": pl.read_csv, "jsonl": pl.read_ndjson, "parquet": pl.read_parquet}[suffix](f"o.{suffix}")
    assert rows.columns == ["id", "note", "loss_", "pred", "label", "g", "loss"]
    formula = "'=SUM(A1)" if suffix == "csv" else "=SUM(A1)"
    assert rows.select("g", "note", "loss").rows() == [("b", "-3", 3), ("c", None, 0.5), ("a", formula, 0)]
    with pytest.raises(evalcli.UsageError, match="input"):
        evalcli.diagnose("p.csv", truth="t.csv", output="t.csv")


def test_a_failed_gate_offers_the_command_that_shows_what_broke(cli):
    old, new = table(pl.lit(False)), table(pl.col("city") == "Rome")
    for name, frame in (("old", old), ("same", old), ("new", new.reverse())):
        frame.rename({"pred": "answer"}).write_parquet(f"{name} model.parquet")
    write("gate.yaml", "compare: {pred: answer, where: stars > 1, metrics: [f1], require: [f1 not worse]}\n")
    done = cli("compare 'old model.parquet' 'same model.parquet' 'new model.parquet' --config gate.yaml")
    offered = done.err.partition("To see where: evalcli ")[2]
    assert (done.status, shlex.split(offered)[:3]) == (1, ["diagnose", "old model.parquet", "new model.parquet"])
    found = cli(f"{offered} --format json").json
    changed = old.join(new, "id").filter(pl.col("stars") > 1, pl.col("pred") != pl.col("pred_right"))
    assert (found["slices"][0]["where"], found["changed"]) == (["city == Rome"], {"fixed": 0, "broken": len(changed)})


def test_every_report_format(cli):
    table(pl.col("city") == "x == y").with_columns(pl.col("city").replace("x == y", "<i>")).write_parquet("p.parquet")
    done = cli("diagnose p.parquet --report r.html --report r.md --report r.csv --report r.xml --report r.json")
    assert (len(done.out.splitlines()) <= 26, done.out.splitlines()[-1].startswith("Worst where")) == (True, True)
    assert re.search(r'<span class="part">\d\.\de-\d+</span>', Path("r.html").read_text("utf-8"))
    with open("r.html") as page, open("r.json") as stored:
        assert ("&lt;i&gt;" in page.read(), pl.read_csv("r.csv")["where"].to_list()) == (
            True,
            json.load(stored)["slices"][0]["where"],
        )


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"weight": "stars"}, "--weight"),
        ({"metrics": "auc", "score": "stars"}, "no mean of a loss"),
        ({}, "limit of 3 columns"),
    ],
)
def test_what_it_cannot_do_is_refused_by_name(options, says, monkeypatch):
    monkeypatch.setattr(limits, "SEARCHED_COLUMNS", 100 if options else 3)
    with pytest.raises(evalcli.UsageError, match=says):
        evalcli.diagnose(table(pl.lit(False)), **options)


def test_held_out_predictions_find_their_features_by_row_number(cli):
    frame = table(pl.col("city") == "Rome").select("city", "stars", hint="pred", outcome="label")
    frame.write_csv("data.csv"), frame.reverse().write_csv("other.csv")
    evalcli.run(
        data="data.csv",
        kfold=3,
        features="hint",
        out="out",
        models={"m": {"estimator": "sklearn.tree.DecisionTreeClassifier"}},
    )
    offered = cli("diagnose out/m.csv --truth data.csv").err.partition("Try: evalcli ")[2]
    assert cli(f"{offered} --format json").json["slices"][0]["where"] == ["city == Rome"]
    assert (
        evalcli.score("out/m.csv", truth="data.csv", row_ids=True, where="stars > 2").rows == (frame["stars"] > 2).sum()
    )
    assert "the label differs" in cli("diagnose out/m.csv --truth other.csv --row-ids").err
