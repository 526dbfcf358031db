"""A column means the same whatever is asked of it, and an offered command is right or leaves a blank."""

import shlex

import numpy as np
import polars as pl
import pytest
from conftest import write
from sklearn import metrics as sk
from statsmodels.stats.contingency_tables import mcnemar

import evalcli


def classifier(rows=200):
    random = np.random.default_rng(0)
    label = random.integers(2, size=rows)
    p = (1 / (1 + np.exp(1 - 2 * label - random.normal(size=rows)))).round(4)
    columns = {"id": range(rows), "label": label, "pred": (p >= 0.5).astype(int), "p": p}
    return pl.DataFrame(columns | {"sure": np.maximum(p, 1 - p), "age": random.random(rows).round(3)})


@pytest.mark.parametrize(
    "line", ["score p.csv", "score p.csv --metrics auc", "curve p.csv", "sweep p.csv", "compare p.csv p.csv"]
)
@pytest.mark.parametrize(("name", "scale"), [("pred", 1), ("pred", 100), ("predicted_class", 1)])
def test_a_confidence_is_no_score_for_any_command(cli, line, name, scale):
    classifier().select("label", pl.col("pred").alias(name), score=pl.col("sure") * scale).write_csv("p.csv")
    outcome = cli(line)
    assert (outcome.status, outcome.out) == (2, "")
    assert "confidence in the predicted class" in outcome.err


def test_a_true_score_that_is_never_under_a_half_is_scored():
    frame = classifier().select("label", "pred", score=0.5 + pl.col("p") / 2)
    assert evalcli.score(frame, metrics="auc").metrics["auc"] == pytest.approx(
        sk.roc_auc_score(frame["label"], frame["score"])
    )


def test_a_models_own_label_column_is_not_passed_over():
    frame = classifier()
    frame.select("id", "label").write_csv("t.csv")
    frame.select("id", label="pred", score="sure").write_csv("p.csv")
    with pytest.raises(evalcli.UsageError, match="--pred label"):
        evalcli.score("p.csv", truth="t.csv", metrics="accuracy")
    result = evalcli.score("p.csv", truth="t.csv", pred="label", metrics="accuracy")
    assert result.metrics["accuracy"] == sk.accuracy_score(frame["label"], frame["pred"])
    with pytest.raises(evalcli.UsageError, match="confidence"):
        evalcli.score("p.csv", truth="t.csv", pred="label", metrics="auc")


def test_a_copy_of_the_truth_beside_a_score_is_no_fault():
    frame = classifier()
    frame.select("id", "label").write_csv("t.csv")
    result = evalcli.score(frame.select("id", "label", score="p"), truth="t.csv", metrics="auc")
    assert result.metrics["auc"] == pytest.approx(sk.roc_auc_score(frame["label"], frame["p"]))


def sorted_by_label(key):
    """Two models whose files have the same labels in the same order, but not the same rows."""
    frame = classifier().with_columns(key=key, other=(pl.col("p") >= 0.7).cast(int))
    frame.sort("label", "id").select("key", "label", "pred").write_csv("a.csv")
    frame.sort("label", "age").select("key", "label", pred="other").write_csv("b.csv")
    return frame


@pytest.mark.parametrize("key", [pl.col("id"), pl.format("img/{}.png", "id")])
def test_files_in_another_order_are_joined_on_the_offered_key(cli, key):
    frame = sorted_by_label(key)
    line = "compare a.csv b.csv --metrics accuracy --format json"
    assert cli(line).err.endswith(f"Try: evalcli {line} --id key\n")
    table = sk.confusion_matrix(frame["pred"] == frame["label"], frame["other"] == frame["label"])
    assert cli(f"{line} --id key").json["comparisons"][0]["p"] == pytest.approx(mcnemar(table).pvalue)
    assert cli(f"{line} --by-position").status == 0


def test_a_repeated_key_in_another_order_stops_too():
    sorted_by_label(pl.col("id") // 2)
    with pytest.raises(evalcli.UsageError, match="another order") as stop:
        evalcli.compare("a.csv", "b.csv")
    assert not stop.value.fix


def test_columns_that_each_model_has_for_itself_say_nothing_of_the_order():
    frame = classifier()
    for name, score in (("a", "p"), ("b", "age")):
        own = {"score": score, "rank": pl.col(score).rank("ordinal"), "model": pl.lit(name), "ms": pl.col(score) * 9}
        frame.select("label", **own).write_csv(f"{name}.csv")
    assert evalcli.compare("a.csv", "b.csv").rows == 200


@pytest.mark.parametrize(
    ("columns", "offer"),
    [
        ({"P_Bought0": 1 - pl.col("p"), "P_Bought1": "p"}, "--proba 'P_Bought{class}'"),
        ({"age": "age", "risk_score": "p"}, "--score risk_score"),
        ({"prob_stay": 1 - pl.col("p")}, "--score COLUMN"),
        ({"row": "id", "age": "age"}, "--score COLUMN"),
        ({"income": "p"}, "--score COLUMN"),
        ({"max_prob": "sure"}, "--score COLUMN"),
    ],
)
def test_a_score_is_offered_only_on_evidence(cli, columns, offer):
    frame = classifier()
    frame.select("label", **columns).write_csv("p.csv")
    offered = cli("score p.csv --metrics auc --format json").err.split("Try: evalcli ")[1].strip()
    assert offered == f"score p.csv --metrics auc --format json {offer}"
    if "COLUMN" not in offer:
        assert cli(offered).json["metrics"]["auc"] == pytest.approx(sk.roc_auc_score(frame["label"], frame["p"]))


@pytest.mark.parametrize(
    ("text", "offer"),
    [
        ("label,target,score\n1,0,0.8\n0,1,0.1\n", "--label COLUMN"),
        ("sex,ill,score\n1,0,0.8\n0,1,0.1\n0,0,0.3\n", "--label COLUMN"),
        ("row,ill,score\n1,0,0.8\n2,1,0.1\n3,0,0.3\n", "--label ill"),
    ],
)
def test_a_label_is_offered_only_on_evidence(cli, text, offer):
    assert shlex.split(cli(f"score {write('p.csv', text)}").err.split("Try: ")[1])[3:] == offer.split()


def test_numbered_predictions_beside_named_labels_are_told_so():
    path = write("p.csv", "label,pred\nspam,1\nham,0\nspam,0\nham,0\n")
    for options in ({}, {"positive": "spam"}, {"metrics": "f1"}):
        with pytest.raises(evalcli.UsageError, match="no class in common"):
            evalcli.score(path, **options)
