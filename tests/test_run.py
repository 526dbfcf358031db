import json
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from conftest import SAMPLES, posix_only, write
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import evalcli
from evalcli.options.models import parse_models
from evalcli.options.yaml_file import load

DATA = SAMPLES / "data.csv"
LOGISTIC = {"estimator": "sklearn.linear_model.LogisticRegression"}
TREE = {"estimator": "sklearn.tree.DecisionTreeClassifier"}
# Notes which rows each call saw.
SPY = """
import csv, json, sys
train, test = (list(csv.DictReader(open(path))) for path in sys.argv[1:3])
seen = [[row.get("row") for row in rows] for rows in (train, test)]
print(json.dumps([*seen, "label" in test[0]]), file=open("calls", "a"))
open(sys.argv[3], "w").write("score\\n" + "".join(row["x"] + "\\n" for row in test))
"""


def command(script, *arguments, **keys):
    return {
        "command": [sys.executable, "-S", write("model.py", script), "{train}", "{test}", "{predictions}", *arguments],
        **keys,
    }


def toy(rows=24):
    random = np.random.default_rng(0)
    return pl.DataFrame(
        {"row": range(rows), "x": random.random(rows), "g": np.arange(rows) // 2, "label": [0, 1] * (rows // 2)}
    )


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def folds_of(frame, k):
    return PredefinedSplit(evalcli.split(frame, kfold=k).columns["fold"])


def test_it_equals_nested_cross_validation_on_the_same_folds():
    frame, grid = pl.read_csv(DATA).drop("id"), [0.001, 0.03, 30]
    result = evalcli.run(data=frame, kfold=3, metrics="auc", models={"m": LOGISTIC | {"tune": {"C": grid}}})

    def search(part):
        pipeline = make_pipeline(StandardScaler(), LogisticRegression())
        tuner = GridSearchCV(pipeline, {"logisticregression__C": grid}, scoring="roc_auc", cv=folds_of(part, 5))
        return tuner.fit(part[:, :-1].to_numpy(), part["label"])

    scores = []
    for train, test in folds_of(frame, 3).split():
        tuned = search(frame[train])
        scores.append([tuned.score(frame[rows, :-1].to_numpy(), frame[rows]["label"]) for rows in (train, test)])
    (model,) = result.models
    assert [model.train["auc"], model.test["auc"]] == pytest.approx(np.mean(scores, axis=0), rel=1e-9)
    assert model.params == {"C": search(frame).best_params_["logisticregression__C"]}


def test_a_tuned_model_stays_at_chance_on_noise():
    random = np.random.default_rng(0)
    frame = pl.from_numpy(random.normal(size=(400, 8))).with_columns(
        label=np.arange(400) % 2, id=np.arange(400) % 2 * 1000 + np.arange(400)
    )
    tune = {"random_state": {"from": 1, "to": 25, "step": 1}}
    result = evalcli.run(
        data=frame, kfold=4, inner_folds=2, models={"m": TREE | {"params": {"max_features": 1}, "tune": tune}}
    )
    assert result.models[0].train["accuracy"] == 1
    assert result.models[0].test["accuracy"] == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize(
    "scheme",
    [{"kfold": 2, "group": "g"}, {"bootstrap": 2}, {"holdout": 0.25, "validation": 0.25}, {"kfold": 2, "time": "row"}],
)
def test_no_call_of_a_model_trains_on_what_it_is_judged_by(scheme):
    spy = command(SPY, "{k}", tune={"k": [1, 2]})
    evalcli.run(data=toy(), features="row,x", inner_folds=2, metrics="brier", models={"spy": spy}, out="out", **scheme)
    held_out = [set(part["id"] - 1) for part in pl.read_csv("out/spy.csv").partition_by("repeat", "fold")]
    for line in Path("calls").read_text().splitlines():
        train, test, has_label = json.loads(line)
        assert not has_label
        if train == test:
            continue
        train, test, unit = set(map(int, train)), set(map(int, test)), 2 if "group" in scheme else 1
        assert not {row // unit for row in train} & {row // unit for row in test}
        assert "time" not in scheme or max(train) < min(test)
        # Until a round's own test, no call sees its test rows at all.
        if held_out and test == held_out[0]:
            held_out.pop(0)
        elif held_out:
            assert not (train | test) & held_out[0]
    assert not held_out


@pytest.mark.parametrize("scheme", [{"kfold": 3, "repeats": 2}, {"bootstrap": 4}, {"holdout": 0.3}])
def test_score_and_compare_give_the_numbers_that_run_printed(scheme):
    result = evalcli.run(data=DATA, metrics="auc,f1", models={"tree": TREE, "logit": LOGISTIC}, out="out", **scheme)
    design = {} if "holdout" in scheme else {"folds": "fold", "repeat": "repeat"}
    compared = evalcli.compare("out/tree.csv", "out/logit.csv", metrics="auc,f1", **design)
    assert compared.comparisons == result.comparisons
    across = evalcli.score("out/logit.csv", metrics="auc,f1", by=["repeat", "fold"]).across
    assert {name: it.mean for name, it in across.items()} == result.models[1].test


def test_jobs_change_nothing():
    models = {
        "forest": {
            "estimator": "sklearn.ensemble.RandomForestClassifier",
            "params": {"n_estimators": 3},
            "tune": {"max_depth": [1, 4]},
        }
    }
    one, two = (
        evalcli.run(data=DATA, kfold=3, inner_folds=2, metrics="auc", models=models, jobs=jobs) for jobs in (1, 2)
    )
    assert one.to_dict() == two.to_dict()


def test_the_saved_winner_predicts_from_raw_rows_without_evalcli():
    rows = [
        f"{'' if it % 7 == 0 else it % 5},{[' red', 'green ', 'blue', ''][it % 4]},"
        f"{['TRUE', 'FALSE'][it % 2]},{'abca'[it % 4]}"
        for it in range(60)
    ]
    write("d.csv", "size,colour,ripe,label\n" + "\n".join(rows))
    models = {"guess": {"estimator": "sklearn.dummy.DummyClassifier"}, "logit": LOGISTIC}
    options = {"features": "size,colour,ripe", "metrics": "accuracy,log_loss", "require": "accuracy.min >= 1"}
    result = evalcli.run(data="d.csv", kfold=3, models=models, out="out", **options)
    assert (result.winner, result.passed) == ("logit", True)
    saved = Path("out/winner.pkl").read_bytes()
    assert b"evalcli" not in saved
    raw = pd.read_csv("d.csv")
    assert pickle.loads(saved).predict(raw).tolist() == raw["label"].tolist()
    assert evalcli.score("out/logit.csv", metrics="auc").metrics["auc"] == 1


def test_regression_under_leave_one_out_is_pooled():
    frame = pl.read_csv(SAMPLES / "factory.csv").head(15)
    result = evalcli.run(
        data=frame, label="output", loo=True, models={"ols": {"estimator": "sklearn.linear_model.LinearRegression"}}
    )
    inputs = np.column_stack([np.ones(15), frame[:, :-1]])
    hat = inputs @ np.linalg.pinv(inputs)
    press = (frame["output"].to_numpy() - hat @ frame["output"].to_numpy()) / (1 - hat.diagonal())
    assert result.models[0].test["rmse"] == pytest.approx(np.sqrt(np.mean(press**2)))


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


HANG = "import subprocess as s; c = s.Popen(['sleep', '60']); print(c.pid, file=open('pid', 'w')); c.wait()"


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("import sys; sys.exit('no such kernel')", "status 1.*no such kernel"),
        ("pass", "wrote no"),
        ("import sys; open(sys.argv[3], 'w').write('pred\\n1\\n')", "1 row for 12 test rows"),
        ("import sys; open(sys.argv[3], 'w').write('pred\\n' + 'maybe\\n' * 12)", "'maybe' is none of the classes"),
        pytest.param(HANG, "timeout of 1.5 s", marks=posix_only),
    ],
)
def test_a_failing_command_is_named_and_earlier_results_stay(script, message):
    evalcli.run(data=toy(), kfold=2, models={"bad": command(SPY)}, out="out")
    earlier = contents("out")
    with pytest.raises(evalcli.ModelError, match=f"(?s)model bad.*{message}"):
        evalcli.run(data=toy(), kfold=2, models={"bad": command(script, timeout=1.5)}, out="out")
    assert contents("out") == earlier
    assert script != HANG or not is_alive(Path("pid").read_text().strip())


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("print('thinking'); 1 / 0", r"ZeroDivisionError(.|\n)*thinking"),
        ("import os; os._exit(1)", "status 1"),
        ("import time; time.sleep(60)", "timeout"),
    ],
)
def test_a_failing_estimator_exits_3(cli, body, message):
    write("lab/mine.py", f"class Model:\n    def fit(self, X, y):\n        {body}\n    def predict(self, X): pass\n")
    write("lab/e.yaml", f"data: {DATA}\nsplit: {{kfold: 2}}\nmodels: {{own: {{estimator: mine.Model, timeout: 2}}}}\n")
    outcome = cli("run lab/e.yaml")
    assert (outcome.status, outcome.out) == (3, "")
    assert re.search(f"model own.*{message}", outcome.err)


def test_command_models_need_no_extra_and_get_no_shell(monkeypatch):
    monkeypatch.setattr("evalcli.errors.find_spec", lambda name: None)
    script = SPY + "assert sys.argv[4] == '$(touch x); a b'\nopen(sys.argv[5], 'w').write('weights')"
    evalcli.run(
        data=toy(),
        holdout=0.5,
        models={"spy": command(script, "{p}", "{model}", params={"p": "$(touch x); a b"})},
        out="out",
    )
    assert Path("out/winner.model").read_text() == "weights"
    with pytest.raises(evalcli.UsageError, match=r'pip install "\.\[models\]"'):
        evalcli.run(data=toy(), kfold=2, models={"tree": TREE})


@pytest.mark.parametrize(
    ("models", "message"),
    [
        ("{m: {estimater: a.B}}", "Did you mean 'estimator'"),
        ("{../m: {estimator: a.B}}", "file"),
        ("{m: {command: 'python3 m.py'}}", "list of words"),
        ("{m: {command: [x, '{predictions}'], tune: {k: [1]}}}", "never uses"),
        ("{m: {command: [no-such-program, '{predictions}']}}", "not an executable"),
        ("{m: {estimator: a.B, tune: {k: {from: 1, to: 1e12, step: 1}}}}", "10,000"),
        ("{m: {estimator: sklearn.tree.DecisionTreeClassifier, params: {depht: 1}}}", "depht"),
        ("{m: {estimator: sklearn.linear_model.Perceptron}}\nmetrics: [log_loss]", "no probabilities"),
        ("{d: {estimator: a.B}}\nout: .", "not as an earlier run left it"),
    ],
)
def test_a_bad_experiment_stops(models, message):
    toy().write_csv("d.csv")
    with pytest.raises(evalcli.UsageError, match=message):
        evalcli.run(write("e.yaml", f"data: d.csv\nsplit: {{kfold: 2}}\nmodels: {models}\n"))


def test_parameters_keep_their_types_and_ranges_are_exact():

    text = "m: {estimator: a.B, params: {a: 1e-3, b: no, c: null, d: '1', e: true, f: {0: 2}}, "
    text += "tune: {x: {from: 0.1, to: 0.3, step: 0.1}}}"
    (spec,) = parse_models(load(Path(write("m.yaml", text))), "m.yaml")
    assert spec.params == {"a": 0.001, "b": "no", "c": None, "d": "1", "e": True, "f": {0: 2}}
    assert spec.candidates == [{"x": 0.1}, {"x": 0.2}, {"x": 0.3}]


@pytest.mark.parametrize("role", ["weight", "count"])
def test_a_configs_weights_are_not_passed_over_in_silence(role):
    frame, config = toy().with_columns(w=2), write("e.yaml", f"columns: {{{role}: w}}\n")
    with pytest.raises(evalcli.UsageError, match=f"'w' as the {role}"):
        evalcli.run(config, data=frame, kfold=3, models={"tree": TREE})
    with pytest.raises(evalcli.UsageError, match=f"'w' as the {role}"):
        evalcli.fit(frame, config=config, model="linear", features="x")
    assert evalcli.fit(frame, config=config, model="linear", features="x", exclude="w").rows == len(frame)


def test_a_configs_clusters_are_not_parted_in_silence():
    frame, config = toy().with_columns(ward=pl.int_range(pl.len()) // 2), write("e.yaml", "columns: {cluster: ward}\n")
    with pytest.raises(evalcli.UsageError, match="group: ward"):
        evalcli.run(config, data=frame, kfold=3, features="x", models={"tree": TREE})
    assert evalcli.run(config, data=frame, kfold=3, features="x", group="ward", models={"tree": TREE}).passed


def test_columns_with_another_job_are_no_features_and_copies_get_a_note():
    frame = pl.concat([toy()] * 2).with_columns(__index_level_0__=pl.col("label"), s=pl.col("label") + 1, row=0, g=0)
    config = write("e.yaml", "columns: {score: s, exclude: [row, g]}\nsplit: {kfold: 3}\n")
    result = evalcli.run(config, data=frame, models={"tree": TREE})
    assert result.settings["columns"]["features"] == ["x"]
    assert any("Identical rows" in note for note in result.notes)


def test_a_grouped_hold_out_can_be_compared_again_by_cluster():
    models = {"tree": TREE, "logit": LOGISTIC}
    result = evalcli.run(
        data=SAMPLES / "visits.csv", holdout=0.5, group="patient", features="pressure", models=models, out="o"
    )
    assert (
        evalcli.compare("o/tree.csv", "o/logit.csv", metrics="auc,accuracy", cluster="group").comparisons
        == result.comparisons
    )


def test_a_command_gets_plain_numbers_and_one_spelling_of_each_class():
    write("d.csv", "code;x;label\n" + "007;2,5;Yes\n008;NA;yes\n009;1;no\n" * 2)
    script = "import shutil, sys; shutil.copy(sys.argv[1], 'seen.csv'); "
    script += "open(sys.argv[3], 'w').write('pred\\n' + 'no\\n' * 3)"
    evalcli.run(data="d.csv", kfold=2, models={"m": command(script)})
    seen = pl.read_csv("seen.csv", infer_schema=False)
    assert set(seen.rows()) <= {("007", "2.5", "Yes"), ("008", None, "Yes"), ("009", "1.0", "no")}


def test_typed_categories_booleans_and_counts_stay_what_they_are():
    frame = pl.DataFrame({"code": pl.Series(["10", "20", "30"] * 10, dtype=pl.Categorical), "n": [1, 2, 3] * 10})
    models = {
        "bayes": {"estimator": "sklearn.naive_bayes.MultinomialNB", "scale": False},
        "logit": LOGISTIC | {"params": {"class_weight": {True: 3, False: 1}}},
    }
    result = evalcli.run(
        data=frame.with_columns(label=pl.col("code") == "20"), features="code,n", kfold=2, models=models
    )
    assert [it.test["accuracy"] for it in result.models] == [1, 1]


def test_leave_one_out_does_not_pick_by_a_pooled_auc_unless_asked():
    frame = pl.read_csv(SAMPLES / "data.csv").gather_every(30).select("label", "radius")
    models = {"logit": {"estimator": "sklearn.linear_model.LogisticRegression"}}
    assert list(evalcli.run(data=frame, loo=True, models=models).winner_test) == ["balanced_accuracy", "accuracy"]
