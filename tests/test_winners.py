"""`run` reports what to expect of its winner, and stops at what would leak."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from conftest import write
from sklearn.linear_model import LogisticRegression
from test_run import LOGISTIC, TREE, command

import evalcli
from evalcli.engine.predictions import Predictions
from evalcli.inference.selection import expected_of_best
from evalcli.metrics.names import parse_measures
from evalcli.models import leaks
from evalcli.models.training_table import Feature
from evalcli.options.shared import Inference

DUMMY = {"estimator": "sklearn.dummy.DummyClassifier"}
TREES = {f"t{it}": TREE | {"params": {"max_depth": 3, "max_features": 2, "random_state": it}} for it in range(10)}
# Its score is the column that it is told to read.
READER = """
import csv, sys
rows = csv.DictReader(open(sys.argv[2]))
open(sys.argv[3], "w").write(sys.argv[5] + "\\n" + "".join(row[sys.argv[4]] + "\\n" for row in rows))
"""


def reader(column, role="score"):
    return command(READER, column, role)


def table(rows=100, worth=0.0, share=0.5, seed=0):
    random = np.random.default_rng(seed)
    label = (random.permutation(rows) < share * rows).astype(int)
    return pl.DataFrame({"label": label} | {f"x{it}": random.normal(worth * label) for it in range(6)})


def test_the_best_of_many_on_noise_is_expected_to_be_at_chance():
    measures, found = parse_measures(["accuracy"]), []
    for random in np.random.default_rng(0).spawn(40):
        label, *preds = random.integers(2, size=(11, 40))
        models = [Predictions(pl.LazyFrame({"label": label, "pred": it}), 40, ("0", "1"), 1) for it in preds]
        reported = np.mean(label == preds, axis=1, keepdims=True)
        expected = expected_of_best(models, reported, measures, np.arange(40), Inference(resamples=200))
        found.append([reported.max(), expected[0]])
    assert np.mean(found, axis=0) == pytest.approx([0.62, 0.5], abs=0.025)


def test_the_verdict_and_the_gates_use_what_to_expect():
    rules = ["auc >= 0", "auc.low >= 0", "auc.diff >= -1"]
    result = evalcli.run(data=table(), holdout=0.3, metrics="auc", models=TREES, out="out", require=rules)
    tested, expected = max(it.test["auc"] for it in result.models), result.winner_test["auc"]
    assert expected < tested - 0.03
    assert f"auc {expected:.4f} to expect" in result.verdict
    low = evalcli.score(f"out/{result.winner}.csv", metrics="auc", ci=True).intervals["auc"].low
    values = [expected, low + expected - tested, expected - result.models[0].test["auc"]]
    assert [gate.value for gate in result.gates] == pytest.approx(values)


def test_a_clear_winner_needs_no_correction():
    models = {"dummy": DUMMY, "logit": LOGISTIC}
    result = evalcli.run(data=table(300, 1), kfold=3, repeats=2, metrics="auc,tp,ks", models=models)
    assert (result.winner, result.winner_test) == ("logit", result.models[1].test)


def test_with_a_validation_part_the_test_rows_choose_nothing():
    frame, scheme = table(), {"holdout": 0.3, "validation": 0.3}
    part = evalcli.split(frame, **scheme).columns["split"]
    right_on = {it: pl.when(part == it).then("label").otherwise(1 - pl.col("label")) for it in ("test", "validation")}
    models = {name: reader(name) for name in right_on}
    result = evalcli.run(data=frame.with_columns(**right_on), features=list(models), models=models, **scheme)
    assert (result.winner, result.winner_test["auc"], result.models[0].test["auc"]) == ("validation", 0, 1)


def test_by_default_a_model_with_no_skill_does_not_win_on_a_rare_class():
    result = evalcli.run(data=table(1500, 0.5, 0.02), kfold=3, models={"dummy": DUMMY, "logit": LOGISTIC})
    assert (result.winner, list(result.winner_test)) == ("logit", ["auc", "accuracy"])
    assert result.no_skill == pytest.approx({"auc": 0.5, "accuracy": 0.98})


def test_without_scores_the_default_is_balanced_accuracy():
    frame = table(200, 2, 0.1).with_columns(never=0, guess=(pl.col("x0") > 0).cast(int))
    result = evalcli.run(data=frame, kfold=2, models={it: reader(it, "pred") for it in ("never", "guess")})
    assert (result.winner, list(result.winner_test)) == ("guess", ["balanced_accuracy", "accuracy"])


def test_a_cost_is_judged_at_a_threshold_tuned_on_training_rows():
    frame, costs = table(1500, 0.4, 0.2), {"metrics": "cost", "cost_fp": 1, "cost_fn": 9}
    tuned = evalcli.run(data=frame, holdout=0.5, models={"x": reader("x0")}, out="out", **costs)
    train, test = (frame.filter(evalcli.split(frame, holdout=0.5).columns["split"] == it) for it in ("train", "test"))
    best = [evalcli.sweep(it, score="x0", best="cost", **costs).best["threshold"] for it in (train, frame)]
    assert tuned.winner_test == evalcli.score(test, score="x0", threshold=best[0], **costs).metrics
    assert tuned.models[0].threshold == json.loads(Path("out/winner.json").read_text())["threshold"] == best[1]


@pytest.mark.parametrize("positive", ["no", "yes"])
def test_the_saved_winner_cuts_at_its_threshold(positive):
    frame = table(300, 0.5).with_columns(pl.col("label").replace_strict({0: "no", 1: "yes"}))
    evalcli.run(data=frame, kfold=2, positive=positive, threshold=0.3, models={"m": LOGISTIC}, out="out")
    held = pl.read_csv("out/m.csv")
    assert ((held["pred"] == positive) == (held["score"] >= 0.3)).all()
    model, raw = pickle.loads(Path("out/winner.pkl").read_bytes()), pd.DataFrame(frame.to_dict(as_series=False))
    scores = model.predict_proba(raw)[:, list(model.classes_).index(positive)]
    assert ((model.predict(raw) == positive) == (scores >= 0.3)).all()


def test_gaps_are_counted_and_models_see_where_they_were():
    frame = table(300)
    is_gap = (pl.col("label") == 1) & (pl.col("x1") > -0.5)
    frame = frame.select("label", "x2", x0=pl.when(~is_gap).then("x0"))
    result = evalcli.run(data=frame, kfold=3, models={"m": LOGISTIC})
    assert result.filled == {"x0": frame["x0"].null_count()}
    assert result.winner_test["auc"] > 0.8


def test_codes_become_categories_in_the_saved_winner_too():
    code = np.arange(90) % 3 + 1
    frame = pl.DataFrame({"ward": code, "label": code == 2})
    result = evalcli.run(data=frame, kfold=2, categorical="ward", models={"m": LOGISTIC}, out="out")
    assert result.winner_test["accuracy"] == 1
    with_gap = pd.DataFrame({"ward": [1, 2, 3, np.nan]})
    assert pickle.loads(Path("out/winner.pkl").read_bytes()).predict(with_gap).tolist()[:3] == [False, True, False]


class Boosted(LogisticRegression):
    """As XGBoost: it wants the classes 0 to k - 1, and only its base class names the seed."""

    def __init__(self, **others):
        super().__init__(**others)

    def get_params(self, deep=True):
        return {"random_state": self.random_state}

    def fit(self, inputs, label):
        if set(label) != set(range(len(set(label)))) or self.random_state != 7:
            raise ValueError("Invalid classes, or no seed")
        return super().fit(inputs, label)


@pytest.mark.parametrize("classes", [["ill", "well"], [1, 2, 5]])
def test_a_model_that_wants_codes_gets_them_and_predicts_the_users_names(classes):
    place = np.arange(90) % len(classes)
    frame = pl.DataFrame({"x": 9.0 * place + np.arange(90) % 5 / 9, "label": np.array(classes)[place]})
    result = evalcli.run(data=frame, kfold=2, seed=7, models={"m": {"estimator": "test_winners.Boosted"}}, out="out")
    assert result.winner_test == {"auc": 1, "accuracy": 1}
    model = pickle.loads(Path("out/winner.pkl").read_bytes())
    assert model.predict(pd.DataFrame({"x": frame["x"].to_list()})).tolist() == frame["label"].to_list()


@pytest.mark.parametrize("classes", [3, 4])
def test_margins_of_pairs_are_not_read_as_scores_of_classes(classes):
    frame = table(120).with_columns(label=np.arange(120) % classes).with_columns(x0=pl.col("x0") + 2 * pl.col("label"))
    models = {it: {"estimator": "sklearn.svm.SVC", "params": {"decision_function_shape": it}} for it in ("ovr", "ovo")}
    ovr, ovo = evalcli.run(data=frame, kfold=2, models=models).models
    assert ovo.test == ovr.test


def test_row_numbers_ids_and_split_columns_are_left_out_and_named():
    frame = table().sort("label")
    frame = frame.with_columns(nr=np.arange(100) * 3 // 2, caseID=np.arange(100) * 97, fold=np.arange(100) % 5)
    frame = frame.with_columns(file=pl.format("img{}.png", "nr"), paid=np.arange(100) % 2, customer=pl.col("x0") > 0)
    result = evalcli.run(data=frame, kfold=2, models={"tree": TREE})
    assert result.settings["columns"]["features"] == ["x0", "x1", "x2", "x3", "x4", "x5", "paid", "customer"]
    assert all(f"'{name}'" in " ".join(result.notes) for name in ("nr", "caseID", "fold", "file"))


LEAKS = {
    "a grade": pl.col("label") * 3 + (pl.col("x0") > 0),
    "a measurement": pl.col("label") * 20 + pl.col("x0"),
    "a word": pl.col("label").replace_strict({0: "kept", 1: "cancelled"}),
    "an amount that only one class has": pl.when(pl.col("label") == 1).then("x0"),
    "a date that only one class has": pl.when(pl.col("label") == 1).then(pl.format("day {}", pl.int_range(pl.len()))),
    "with a few slips": pl.col("label") + (pl.int_range(pl.len()) < 3),
}


@pytest.mark.parametrize("leak", LEAKS)
def test_a_column_that_gives_the_label_away_stops_with_the_line_to_paste(leak):
    options = {"data": table(600, share=0.3).with_columns(after=LEAKS[leak]), "kfold": 2, "models": {"tree": TREE}}
    with pytest.raises(evalcli.UsageError, match="'after' alone") as stop:
        evalcli.run(exclude="x5", **options)
    config = write("c.yaml", "columns:\n" + str(stop.value).splitlines()[-1])
    assert evalcli.run(config, **options).settings["columns"]["features"] == ["x0", "x1", "x2", "x3", "x4"]


def test_a_leak_that_features_names_is_used():
    frame = table().with_columns(after=LEAKS["a grade"])
    assert evalcli.run(data=frame, kfold=2, features="after,x0", models={"tree": TREE}).winner_test["auc"] == 1


@pytest.mark.parametrize("rows", [12, 30, 100, 3000])
def test_a_strong_predictor_is_no_leak_but_a_copy_of_a_value_is(rows):
    for random in np.random.default_rng(rows).spawn(10):
        label, value = random.permutation(rows) % 2, random.normal(size=rows)
        classes, values = Feature("y", label, ["0", "1"]), Feature("y", value)
        leaks.refuse_giveaways(classes, [Feature("x", random.normal(2.5 * label))], None, ())
        leaks.refuse_giveaways(values, [Feature("x", random.normal(value, 0.2))], None, ())
    if rows >= 30:
        with pytest.raises(evalcli.UsageError, match="'log' alone"):
            leaks.refuse_giveaways(values, [Feature("log", np.log(value + 9))], None, ())


def visits(name):
    return pl.concat([table(40).with_columns(pl.Series(name, np.arange(40) * 31))] * 30)


@pytest.mark.parametrize("name", ["id", "patient_id", "PatientID", "userid", "patient", "patient_nbr"])
@pytest.mark.parametrize("options", [{}, {"features": "x0,x1"}])
def test_an_id_that_repeats_stops_a_run(name, options):
    with pytest.raises(evalcli.UsageError, match=f"row 41.*'group: {name}'"):
        evalcli.run(data=visits(name), kfold=2, models={"tree": TREE}, **options)


def test_grouping_ends_the_leak_and_no_group_accepts_it():
    options = {"data": visits("patient_id"), "kfold": 4, "models": {"tree": TREE}}
    assert evalcli.run(group="patient_id", **options).winner_test["auc"] < 0.75
    assert evalcli.run(no_group=True, features="x0", **options).winner_test["auc"] == 1


def test_an_id_that_repeats_stops_a_split_until_the_user_chooses(cli):
    visits("id").write_csv("d.csv")
    outcome = cli("split d.csv --kfold 4")
    assert (outcome.status, Path("d.split.csv").exists()) == (2, False)
    assert "line 42" in outcome.err
    assert outcome.err.endswith("--group id\n")
    assert [cli(f"split d.csv --kfold 4 --force {it}").status for it in ("--group id", "--time x0")] == [0, 0]
    unnamed = evalcli.split(visits("id").drop("id"), kfold=4)
    assert cli("split d.csv --kfold 4 --no-group --force --format json").json["fingerprint"] == unnamed.fingerprint
