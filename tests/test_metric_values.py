"""Every metric against scikit-learn, scipy, or its definition written out by brute force."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from cases import AMBIGUOUS, CLASSES, COSTS, entries, predictions
from conftest import FOUR_ROWS, write
from scipy import special, stats
from sklearn import metrics as sk
from statsmodels.stats.weightstats import DescrStatsW

import evalcli

SEEDS = range(4)


def agree(frame, expected, weight, **options):
    result = evalcli.score(frame, metrics=list(expected), weight=weight, **options)
    assert result.metrics == pytest.approx(expected, rel=1e-9, abs=1e-12)


def weights(frame, weight):
    return frame["w"].to_numpy() if weight else np.ones(len(frame))


def binned_gap(probability, happened, w):
    bins = np.searchsorted(np.arange(1, 10) / 10, probability)
    return sum(abs(np.sum((w * (probability - happened))[bins == it])) for it in range(10)) / w.sum()


def hits_in_top(y, score, w, room):
    hits = 0
    for level in np.unique(score)[::-1]:
        here = score == level
        taken = min(room, w[here].sum())
        hits, room = hits + taken * w[here & (y == 1)].sum() / w[here].sum(), room - taken
    return hits


def binary_references(y, score, w):
    pred, by = (score >= 0.5).astype(int), {"sample_weight": w}
    tn, fp, fn, tp = sk.confusion_matrix(y, pred, **by).ravel()
    fpr, tpr, _ = sk.roc_curve(y, score, drop_intermediate=False, **by)
    precision, recall, _ = (it[:-1] for it in sk.precision_recall_curve(y, score, **by))
    macro_p, macro_r, _, _ = sk.precision_recall_fscore_support(y, pred, average="macro", **by)
    log_odds, binomial = special.logit(score), {"family": sm.families.Binomial(), "freq_weights": w}
    top = {"@3": 3, "@3%": 0.03 * w.sum()}
    hits = {name: hits_in_top(y, score, w, rows) for name, rows in top.items()}
    return {
        **{f"precision{name}": hits[name] / rows for name, rows in top.items()},
        **{f"recall{name}": hits[name] / (tp + fn) for name in top},
        **{f"lift{name}": hits[name] / rows / np.average(y, weights=w) for name, rows in top.items()},
        **dict(zip(("lr_pos", "lr_neg"), sk.class_likelihood_ratios(y, pred, **by), strict=True)),
        "cal_slope": sm.GLM(y, sm.add_constant(log_odds), **binomial).fit(tol=1e-14).params[1],
        "cal_intercept": sm.GLM(y, np.ones(len(y)), offset=log_odds, **binomial).fit(tol=1e-14).params[0],
        "oe": (tp + fn) / (w * score).sum(),
        "accuracy": sk.accuracy_score(y, pred, **by),
        "error": sk.zero_one_loss(y, pred, **by),
        "balanced_accuracy": sk.balanced_accuracy_score(y, pred, **by),
        "precision": sk.precision_score(y, pred, **by),
        "recall": sk.recall_score(y, pred, **by),
        "specificity": sk.recall_score(y, pred, pos_label=0, **by),
        "npv": sk.precision_score(y, pred, pos_label=0, **by),
        "fpr": fp / (fp + tn),
        "fnr": fn / (fn + tp),
        "f1": sk.f1_score(y, pred, **by),
        "jaccard": sk.jaccard_score(y, pred, **by),
        "f2": sk.fbeta_score(y, pred, beta=2, **by),
        "f0.5": sk.fbeta_score(y, pred, beta=0.5, **by),
        "f1_macro": sk.f1_score(y, pred, average="macro", **by),
        "f1_macro_pr": stats.hmean([macro_p, macro_r]),
        "mcc": sk.matthews_corrcoef(y, pred, **by),
        "kappa": sk.cohen_kappa_score(y, pred, **by),
        "kappa_linear": sk.cohen_kappa_score(y, pred, weights="linear", **by),
        "kappa_quadratic": sk.cohen_kappa_score(y, pred, weights="quadratic", **by),
        "youden": sk.balanced_accuracy_score(y, pred, adjusted=True, **by),
        "tp": tp,
        "fp": fp,
        "fn": fn,
        "tn": tn,
        "cost": (fp + 4 * fn) / w.sum(),
        "auc": sk.roc_auc_score(y, score, **by),
        "auc_ovo": sk.roc_auc_score(y, score, **by),
        "gini": 2 * sk.roc_auc_score(y, score, **by) - 1,
        "ap": sk.average_precision_score(y, score, **by),
        "ap[0]": sk.average_precision_score(1 - y, -score, **by),
        "bep": hits_in_top(y, score, w, tp + fn) / (tp + fn),
        "ks": np.abs(tpr - fpr).max(),
        "recall@fpr=0.2": tpr[fpr <= 0.2].max(),
        "sensitivity@specificity=0.9": tpr[fpr <= 0.1 + 1e-12].max(),
        "recall@precision=0.5": recall[precision >= 0.5].max(),
        "precision@recall=0.8": precision[recall >= 0.8].max(),
        "log_loss": sk.log_loss(y, score, **by),
        "brier": sk.brier_score_loss(y, score, **by),
        "ece": binned_gap(score, y, w),
        "top2_accuracy": 1,
    }


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("seed", SEEDS)
def test_binary(seed, weight):
    frame = predictions("binary", seed)
    expected = binary_references(frame["label"].to_numpy(), frame["score"].to_numpy(), weights(frame, weight))
    assert set(entries("binary")) <= set(expected), "a new metric needs a reference value here"
    agree(
        frame,
        {name: value for name, value in expected.items() if not (weight and name.endswith("@3"))},
        weight,
        **COSTS,
    )


@pytest.mark.parametrize(("seed", "weight"), [(0, None), (1, None), (2, "w")])
def test_binary_over_many_chunks(seed, weight):
    frame = predictions("binary", seed, rows=300_000)
    y, score, by = frame["label"].to_numpy(), frame["score"].to_numpy(), {"sample_weight": weights(frame, weight)}
    expected = {"auc": sk.roc_auc_score(y, score, **by), "ap": sk.average_precision_score(y, score, **by)}
    agree(frame, expected | {"mcc": sk.matthews_corrcoef(y, score >= 0.5, **by)}, weight)


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("seed", SEEDS)
def test_multiclass(seed, weight):
    frame = predictions("multiclass", seed)
    y, proba = np.searchsorted(CLASSES, frame["label"].to_list()), frame.select("^p_.*$").to_numpy()
    pred, by, hot = proba.argmax(1), {"sample_weight": weights(frame, weight)}, np.eye(4)[y]
    expected = {
        "accuracy": sk.accuracy_score(y, pred, **by),
        "balanced_accuracy": sk.balanced_accuracy_score(y, pred, **by),
        "mcc": sk.matthews_corrcoef(y, pred, **by),
        "kappa": sk.cohen_kappa_score(y, pred, **by),
        "f1": sk.f1_score(y, pred, average="macro", **by),
        "mcc_macro": np.mean([sk.matthews_corrcoef(y == it, pred == it, **by) for it in range(4)]),
        "accuracy[elm]": sk.accuracy_score(y == 1, pred == 1, **by),
        "recall[elm]": sk.recall_score(y, pred, average=None, **by)[1],
        "auc[oak]": sk.roc_auc_score(y == 3, proba[:, 3], **by),
        "log_loss": sk.log_loss(y, proba, **by),
        "brier": sk.brier_score_loss(y, proba, **by),
        "ece": binned_gap(proba.max(1), pred == y, by["sample_weight"]),
    }
    for average in ("macro", "micro", "weighted"):
        precision, recall, f2, _ = sk.precision_recall_fscore_support(y, pred, beta=2, average=average, **by)
        expected |= {f"precision_{average}": precision, f"recall_{average}": recall, f"f2_{average}": f2}
        expected[f"auc_{average}"] = sk.roc_auc_score(hot, proba, average=average, **by)
        expected[f"ap_{average}"] = sk.average_precision_score(hot, proba, average=average, **by)
    pairs = [(one, (y == one) | (y == other)) for one in range(4) for other in range(4) if one != other]
    w = by["sample_weight"]
    expected["auc_ovo"] = np.mean([sk.roc_auc_score(y[it] == k, proba[it, k], sample_weight=w[it]) for k, it in pairs])
    if seed % 2 == 0:
        expected["top2_accuracy"] = sk.top_k_accuracy_score(y, proba, k=2, **by)
    agree(frame, expected, weight)


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("seed", SEEDS)
def test_weighted_kappa_goes_by_the_value_of_a_grade(seed, weight):
    frame = predictions("graded", seed)
    y, pred = frame["label"].cast(int), np.array([1, 2, 5, 9])[frame.select("^p_.*$").to_numpy().argmax(1)]
    # scikit-learn goes by position, so it is given the grades in between.
    by = {"labels": range(1, 10), "sample_weight": weights(frame, weight)}
    expected = {f"kappa_{it}": sk.cohen_kappa_score(y, pred, weights=it, **by) for it in ("linear", "quadratic")}
    agree(frame, expected | {"qwk": expected["kappa_quadratic"]}, weight)


def test_weighted_kappa_needs_numbers():
    with pytest.raises(evalcli.UsageError, match="numbers"):
        evalcli.score(predictions("multiclass", 0), metrics="qwk")


@pytest.mark.parametrize("name", sorted(AMBIGUOUS))
def test_a_name_with_two_meanings_stops(name):
    with pytest.raises(evalcli.UsageError, match=r"kappa_quadratic|balanced_accuracy"):
        evalcli.score(predictions("graded", 0), metrics=name)


@pytest.mark.parametrize(
    ("typed", "meant"), [("pr_auc", "ap"), ("auprc", "ap"), ("aucpr", "ap"), ("auc_roc", "auc"), ("recal", "recall")]
)
def test_a_hint_names_the_metric_that_was_meant(typed, meant):
    with pytest.raises(evalcli.UsageError, match=f"Did you mean '{meant}'"):
        evalcli.score(predictions("binary", 0), metrics=typed)


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("seed", SEEDS)
def test_regression(seed, weight):
    frame = predictions("regression", seed)
    y, pred, w = frame["label"].to_numpy(), frame["pred"].to_numpy(), weights(frame, weight)
    ranks = np.column_stack([((it[:, None] > it) + (it[:, None] == it) / 2) @ w for it in (y, pred)])
    expected = {
        "mse": sk.mean_squared_error(y, pred, sample_weight=w),
        "rmse": sk.root_mean_squared_error(y, pred, sample_weight=w),
        "mae": sk.mean_absolute_error(y, pred, sample_weight=w),
        "median_ae": sk.median_absolute_error(y, pred, sample_weight=w if weight else None),
        "max_error": sk.max_error(y, pred),
        "r2": sk.r2_score(y, pred, sample_weight=w),
        "wape": sk.mean_absolute_error(y, pred, sample_weight=w) / np.average(np.abs(y), weights=w),
        "pinball0.9": sk.mean_pinball_loss(y, pred, sample_weight=w, alpha=0.9),
        "mape": sk.mean_absolute_percentage_error(y, pred, sample_weight=w),
        "bias": np.average(pred - y, weights=w),
        "pearson": DescrStatsW(np.column_stack([y, pred]), w).corrcoef[0, 1],
        "spearman": DescrStatsW(ranks, w).corrcoef[0, 1] if weight else stats.spearmanr(y, pred).statistic,
    }
    assert set(entries("regression")) <= set(expected), "a new metric needs a reference value here"
    agree(frame, expected, weight)


def test_ks_is_scipys_also_for_an_inverted_model():
    frame = predictions("binary", 1).with_columns(score=1 - pl.col("score"))
    sides = [frame.filter(label=it)["score"] for it in (0, 1)]
    result = evalcli.score(frame, metrics="ks")
    assert result.metrics["ks"] == pytest.approx(stats.ks_2samp(*sides).statistic)
    assert "under 0.5" in result.notes[0]


def test_regression_far_from_zero_keeps_its_digits():
    frame = predictions("regression", 1).select("label", "pred")
    near, far = (evalcli.score(frame + it, metrics="r2,pearson,rmse").metrics for it in (0, 2.0**40))
    assert far == pytest.approx(near, rel=1e-12)


def test_extreme_logits_give_a_finite_loss():
    frame = pl.DataFrame({"label": [1, 0, 1, 0], "score": [800.0, -800.0, -900.0, 0.3]})
    result = evalcli.score(frame, metrics="log_loss,accuracy", logits=True)
    assert result.metrics == pytest.approx({"log_loss": (900 - special.log_expit(-0.3)) / 4, "accuracy": 0.5})


def test_logits_for_several_classes_go_through_softmax():
    frame = predictions("multiclass", 0)
    logits = frame.with_columns(pl.col("^p_.*$").log() + pl.col("w"))
    asked = "log_loss,auc,accuracy"
    assert evalcli.score(logits, metrics=asked, logits=True).metrics == pytest.approx(
        evalcli.score(frame, metrics=asked).metrics
    )


def test_top_k_shares_a_tie():
    frame = pl.DataFrame({"label": ["a", "c"], "a": [0.25, 0.6], "b": [0.25, 0.3], "c": [0.5, 0.1]})
    assert evalcli.score(frame, metrics="top2_accuracy").metrics["top2_accuracy"] == 0.25


@pytest.mark.parametrize(
    ("text", "metric", "reason"),
    [
        ("label,score\n1,0.9\n1,0.2\n", "auc", "one class"),
        ("label,score\n0,0.9\n0,0.2\n", "ap", "no row is truly positive"),
        ("label,score\n1,0.1\n0,0.2\n", "precision", "no row is predicted positive"),
        ("label,score\n1,0.1\n0,0.2\n", "mcc", "one class"),
        ("label,score\n1,0\n0,0.2\n", "log_loss", "--clip"),
        ("label,score\n0,0.9\n1,0.2\n", "recall@precision=0.9", "no threshold"),
        ("label,pred\n0,1.5\n2.5,2\n", "mape", "label is 0"),
        ("label,pred\n0.1,0.2\n0.1,0.1\n0.1,0\n", "r2", "constant"),
        ("label,pred\n0.1,0.7\n0.2,0.7\n0.4,0.7\n", "pearson", "constant"),
        ("label,pred\n1e200,-1e200\n0.5,1\n", "mse", "too large"),
    ],
)
def test_undefined_is_null_with_a_reason(text, metric, reason):
    result = evalcli.score(write("p.csv", text), metrics=metric)
    assert result.metrics == {metric: None}
    assert reason in result.undefined[metric]


def test_clip_bounds_the_loss():
    result = evalcli.score(write("p.csv", "label,score\n1,0\n0,0\n"), metrics="log_loss", clip=0.01)
    assert result.metrics["log_loss"] == pytest.approx(-np.log(0.01 * 0.99) / 2)


def test_a_class_never_predicted_counts_with_precision_0():
    result = evalcli.score(write("p.csv", "label,pred\na,a\nb,a\nc,c\nc,z\n"), metrics="precision,recall")
    assert result.metrics == pytest.approx({"precision": (0.5 + 0 + 1 + 0) / 4, "recall": (1 + 0 + 0.5) / 3})
    assert any("'b'" in note and "precision 0" in note for note in result.notes)


def test_an_operating_point_shows_its_threshold_and_groups_use_it():
    frame = predictions("binary", 0)
    result = evalcli.score(frame, metrics="recall@fpr=0.2", by="g")
    fixed = evalcli.score(frame, metrics="recall,fpr", by="g", threshold=result.thresholds["recall@fpr=0.2"])
    assert fixed.metrics["recall"] == result.metrics["recall@fpr=0.2"]
    assert fixed.metrics["fpr"] <= 0.2
    assert [it.metrics["recall@fpr=0.2"] for it in result.groups] == [it.metrics["recall"] for it in fixed.groups]


def test_the_summary_shows_what_no_skill_gets():
    frame = pl.DataFrame({"label": [1] + [0] * 99, "score": [0.1] * 100})
    result = evalcli.score(frame)
    assert result.metrics["accuracy"] == result.no_skill["accuracy"] == 0.99
    expected = {"auc": 0.5, "ap": 0.01, "mcc": 0, "f1": 2 / 101, "log_loss": stats.entropy([0.01, 0.99])}
    assert {name: result.no_skill[name] for name in expected} == pytest.approx(expected)


def test_across_groups_is_the_macro_result():
    frame = predictions("binary", 0)
    across = evalcli.score(frame, metrics="f2", by="g").across["f2"]
    parts = [(it["label"], it["score"] >= 0.5) for it in frame.partition_by("g")]
    precision, recall, f2 = np.array(
        [sk.precision_recall_fscore_support(*it, beta=2, average="binary")[:3] for it in parts]
    ).T
    of_means = 5 * precision.mean() * recall.mean() / (4 * precision.mean() + recall.mean())
    expected = [f2.mean(), f2.std(ddof=1), f2.min(), f2.max(), of_means]
    assert [across.mean, across.std, across.min, across.max, across.of_means] == pytest.approx(expected)


def test_crossed_groups_come_in_natural_order():
    text = "label,pred,a,b\n1,1,f10,x\n1,0,f2,y\n0,0,f2,x\n0,0,,x\n"
    keys = [
        tuple(it.key.values()) for it in evalcli.score(write("p.csv", text), metrics="accuracy", by=["a", "b"]).groups
    ]
    assert keys == [("f2", "x"), ("f2", "y"), ("f10", "x"), ("(missing)", "x")]


def test_the_confusion_matrix_has_a_row_for_each_true_class():
    assert evalcli.score(write("p.csv", FOUR_ROWS + "1,0.1\n"), metrics="f1").confusion.counts == [[1, 1], [2, 1]]
    frame = predictions("multiclass", 0)
    pred = np.array(CLASSES)[frame.select("^p_.*$").to_numpy().argmax(1)]
    assert evalcli.score(frame).confusion.counts == sk.confusion_matrix(frame["label"], pred).tolist()
