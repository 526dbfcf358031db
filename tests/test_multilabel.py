"""The task `multilabel`, against scikit-learn."""

import json
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from conftest import write
from sklearn import metrics as sk

import evalcli

TAGS = np.array(["a", "b", "c d", "e", "only predicted"])
FORMULAS = {
    "precision": sk.precision_score,
    "recall": sk.recall_score,
    "f1": sk.f1_score,
    "f2": partial(sk.fbeta_score, beta=2),
    "jaccard": sk.jaccard_score,
}


def marks(seed):
    random = np.random.default_rng(seed)
    true = random.random((150, 5)) < [0.5, 0.3, 0.2, 0.05, 0]
    proba = (0.35 * true + 0.6 * random.random(true.shape)).round(1)
    return true, proba >= 0.5, proba, random.gamma(2, 1, 150)


def lists(matrix):
    return [TAGS[row].tolist()[::-1] for row in matrix]


def expected(true, pred, w):
    values = {
        "accuracy": sk.accuracy_score(true, pred, sample_weight=w),
        "hamming": sk.hamming_loss(true, pred, sample_weight=w),
    }
    both_empty = np.average(~(true | pred).any(1), weights=w)
    for name, formula in FORMULAS.items():
        of = partial(formula, true, pred, sample_weight=w, zero_division=0)
        values |= {f"{name}_{it}": of(average=it) for it in ("micro", "macro", "weighted")}
        values |= {f"{name}_samples": of(average="samples") + both_empty, f"{name}[c d]": of(average=None)[2]}
    return values


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("weight", [None, "w"])
def test_values_equal_scikit_learns(seed, weight):
    true, pred, proba, w = marks(seed)
    w, rows = w if weight else None, {"label": lists(true), "probs": proba, "w": w}
    values = expected(true, pred, w)
    for name, formula in (("auc", sk.roc_auc_score), ("ap", sk.average_precision_score)):
        values |= {
            f"{name}_{it}": formula(true[:, :4], proba[:, :4], average=it, sample_weight=w)
            for it in ("macro", "weighted")
        }
        values[f"{name}_micro"] = formula(true, proba, average="micro", sample_weight=w)
    assert evalcli.score(rows, classes=TAGS, metrics=list(values), weight=weight).metrics == pytest.approx(values)


def each_tag(matrix, prefix):
    return {f"{prefix}{tag}": column for tag, column in zip(TAGS, matrix.T, strict=True)}


def as_csv(columns):
    pd.DataFrame(columns).to_csv("p.csv", index=False)
    return "p.csv"


def as_jsonl(columns):
    return write(
        "p.jsonl", "".join(json.dumps({"label": a, "out": {"tags": b}}) + "\n" for a, b in zip(*columns, strict=True))
    )


SPELLINGS = {
    "JSON, with a path": lambda a, b: (as_jsonl([lists(a), lists(b)]), {"pred": "out.tags"}),
    "polars": lambda a, b: (pl.DataFrame({"labels": lists(a), "predictions": lists(b)}), {}),
    "pandas' CSV": lambda a, b: (as_csv({"label": lists(a), "pred": lists(b)}), {}),
    "numpy's and sets": lambda a, b: (as_csv({"label": [TAGS[it] for it in a], "pred": list(map(set, lists(b)))}), {}),
    "delimited, padded, twice": lambda a, b: (
        as_csv({"label": map("; ".join, lists(a)), "pred": [";".join(it * 2) + ";" for it in lists(b)]}),
        {"tags": ";"},
    ),
    "a column for each": lambda a, b: (
        as_csv(each_tag(a, "y_") | each_tag(b * 1, "y_hat_")),
        {"label": "y_{class}", "pred": "y_hat_{class}"},
    ),
    "matrices": lambda a, b: ({"label": a * 1.0, "pred": b * 1}, {"classes": TAGS}),
    "matrices of true and false": lambda a, b: (
        as_jsonl([a.tolist(), b.tolist()]),
        {"classes": TAGS, "pred": "out.tags"},
    ),
    "lists beside columns": lambda a, b: ({"label": lists(a)} | each_tag(b, "p_"), {"pred": "p_{class}"}),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same(spelling):
    true, pred, _, _ = marks(0)
    (data, options), values = SPELLINGS[spelling](true, pred), expected(true, pred, None)
    assert evalcli.score(data, metrics=list(values), **options).metrics == pytest.approx(values)


def test_a_perfect_prediction_scores_1():
    rows = {"y_a": [1, 0, 0], "y_b": [1, 1, 0], "y_never": [0, 0, 0]}
    rows |= {name.replace("y", "p"): marks for name, marks in rows.items()}
    result = evalcli.score(rows, label="y_{class}", proba="p_{class}")
    assert result.metrics == dict.fromkeys(result.metrics, 1) | {"hamming": 0}


def test_models_are_joined_and_compared():
    true, pred, proba, _ = marks(0)
    old = pl.DataFrame({"id": range(150), "label": lists(true), "pred": lists(proba >= 0.3)})
    new = pl.DataFrame({"id": range(150), "label": [it[::-1] for it in lists(true)], "pred": lists(pred)}).reverse()
    result = evalcli.compare({"old": old, "new": new}, metrics="f1_micro,f1,accuracy,hamming", require="f1 better")
    assert [it.test for it in result.comparisons] == ["bootstrap", "bootstrap", "mcnemar", "paired_t"]
    assert (result.passed, result.models[1].metrics["f1"]) == (
        True,
        pytest.approx(expected(true, pred, None)["f1_macro"]),
    )
    with pytest.raises(evalcli.UsageError, match="the label differs"):
        evalcli.compare(old, new.with_columns(label="pred"))


def test_memory_follows_the_tags_that_occur():
    rows = 30_000
    frame = pl.DataFrame({"label": [[f"t{it}", "x"] for it in range(rows)], "pred": [[f"t{it}"] for it in range(rows)]})
    tracemalloc.start()
    result = evalcli.score(frame.with_columns(g=pl.int_range(rows) % 1000), metrics="recall_micro,f1_samples", by="g")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (result.metrics["recall_micro"], peak < 50e6) == (0.5, True)


@pytest.mark.parametrize(
    ("rows", "options", "says"),
    [
        ({"label": [["a", "b"], ["a"]], "pred": [["a"], "a"]}, {}, "row 2, column 'pred': 'a' is no list of tags"),
        ({"label": [["a", "b"], ["a"]], "pred": [["a"], None]}, {}, "row 2, column 'pred'.*--missing-as"),
        ({"label": [["a", "b"], ["a"]], "pred": [["A"], ["a"]]}, {}, "differ only in letter case"),
        ({"label": [["a", "b"], ["a"]], "pred": [[3], [4, 5]]}, {}, "no tag in common"),
        ({"label": [["a", "b"], ["a"]], "probs": [[0.2, 0.3], [0.8, 0.1]]}, {}, "--classes"),
        ({"label": [["a", "b"], ["c"]], "probs": [{"a": 0.2, "b": 0.3}] * 2}, {}, "no value for the tag 'c'"),
        ({"label": [[0, 2], [1]], "pred": [[1.0, 0.0, 0.7], [0.1, 1.0, 0.0]]}, {}, "fractions.*--proba"),
        ({"label": [[0, 1], [1, 0]], "probs": [[0.2, 0.8], [0.8, 0.2]]}, {}, "one-hot"),
        ({"y_a": [1, 0], "p_a": [0.7, 0.1]}, {"label": "y_{class}", "pred": "p_{class}"}, "row 1, .*use --proba"),
        ({"y_a": [1, 0], "p_a": [7, -1]}, {"label": "y_{class}", "proba": "p_{class}", "metrics": "f1"}, "--threshold"),
        ({"label": [["a", "b"], ["a"]], "pred": [["a"], []]}, {"metrics": "mcc"}, "no metric for the task"),
        ({"label": [["a", "b"], ["a"]], "pred": ["{}", "{}"]}, {}, "maps in 'pred' name no tag"),
        ({"label": [0, 1], "pred": [0, 1]}, {"metrics": "f1_samples"}, "no metric for the task"),
    ],
)
def test_bad_input_stops(rows, options, says):
    with pytest.raises(evalcli.UsageError, match=says):
        evalcli.score(rows, **options)


def test_no_answer_may_count_as_no_tags():
    rows = {"label": [["a", "b"], ["a"]], "pred": [["a"], None]}
    assert evalcli.score(rows, missing_as="[]", metrics="recall_micro").metrics["recall_micro"] == pytest.approx(1 / 3)
