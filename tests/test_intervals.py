import tracemalloc

import numpy as np
import polars as pl
import pytest
from cases import names, predictions
from conftest import write
from scipy import special, stats
from sklearn import metrics as sk
from statsmodels.stats.proportion import proportion_confint

import evalcli


def ends(frame, metric, **options):
    interval = evalcli.score(frame, metrics=metric, ci=True, **options).intervals[metric]
    return interval.low, interval.high


def placements(y, score):
    """DeLong's structural components, pair by pair."""
    wins = (score[y == 1, None] > score[y == 0]) + (score[y == 1, None] == score[y == 0]) / 2
    return wins.mean(1), wins.mean(0)


def test_proportions_get_wilsons_interval():
    frame = predictions("binary", 0)
    tn, fp, fn, tp = sk.confusion_matrix(frame["label"], frame["score"] >= 0.5).ravel()
    for metric, (hits, trials) in {
        "accuracy": (tp + tn, 200),
        "precision": (tp, tp + fp),
        "fnr": (fn, tp + fn),
    }.items():
        assert ends(frame, metric, level=0.9) == pytest.approx(proportion_confint(hits, trials, 0.1, "wilson"))


def test_weighted_proportions_use_kishs_size():
    frame = predictions("binary", 0)
    w, hit = frame.filter(label=1).select("w", pl.col("score") >= 0.5).to_numpy().T
    size = w.sum() ** 2 / (w**2).sum()
    expected = proportion_confint(np.average(hit, weights=w) * size, size, method="wilson")
    assert ends(frame, "recall", weight="w") == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(4))
def test_auc_gets_delongs_variance(seed):
    frame = predictions("binary", seed)
    sides = placements(frame["label"].to_numpy(), frame["score"].to_numpy())
    auc, half = sides[0].mean(), stats.norm.ppf(0.975) * np.sqrt(sum(it.var(ddof=1) / len(it) for it in sides))
    assert ends(frame, "auc", ci_method="wald") == pytest.approx((auc - half, auc + half))
    assert ends(frame, "auc") == pytest.approx(
        special.expit(special.logit(auc) + np.array([-1, 1]) * half / (auc * (1 - auc)))
    )


def test_ap_gets_boyds_interval():
    frame = predictions("binary", 0)
    ap = sk.average_precision_score(frame["label"], frame["score"])
    half = stats.norm.ppf(0.975) / np.sqrt(frame["label"].sum() * ap * (1 - ap))
    assert ends(frame, "ap") == pytest.approx(special.expit(special.logit(ap) + np.array([-half, half])))


@pytest.mark.parametrize(
    ("task", "metric", "statistic"),
    [
        ("binary", "f1", lambda y, s, axis: 2 * (y * (s >= 0.5)).sum(axis) / (y.sum(axis) + (s >= 0.5).sum(axis))),
        ("binary", "brier", lambda y, s, axis: ((y - s) ** 2).mean(axis)),
        ("regression", "rmse", lambda y, s, axis: np.sqrt(((y - s) ** 2).mean(axis))),
        ("regression", "median_ae", lambda y, s, axis: np.median(np.abs(y - s), axis)),
    ],
)
def test_the_bootstrap_agrees_with_scipys(task, metric, statistic):
    frame = predictions(task, 0, rows=1000)
    columns = frame[:, :2].to_numpy().T
    expected = stats.bootstrap(
        columns, statistic, paired=True, method="percentile", n_resamples=4000, rng=0
    ).confidence_interval
    assert ends(frame, metric, resamples=4000) == pytest.approx(expected, abs=0.08 * (expected.high - expected.low))


def test_the_bootstrap_of_auc_agrees_with_delong():
    frame = predictions("binary", 1, rows=2000)
    assert ends(frame, "auc", ci_method="bootstrap", resamples=3000) == pytest.approx(ends(frame, "auc"), abs=0.003)


def test_an_interval_depends_on_the_seed_alone():
    frame = predictions("binary", 0)
    among_others = evalcli.score(frame.reverse(), metrics="ks,f1,brier", ci=True).intervals["f1"]
    assert ends(frame, "f1") == (among_others.low, among_others.high) != ends(frame, "f1", seed=1)


def test_copies_in_a_cluster_are_no_new_evidence():
    once = predictions("binary", 0).with_row_index("id")
    ten_times = pl.concat([once] * 10)
    assert ends(ten_times, "accuracy", cluster="id", resamples=3000) == pytest.approx(ends(once, "accuracy"), abs=0.012)
    with pytest.raises(evalcli.UsageError, match=r"row 201.*--cluster"):
        ends(ten_times, "accuracy")


def test_few_clusters_or_rows_get_a_note():
    frame = predictions("binary", 0)
    assert "only 3 clusters" in evalcli.score(frame, metrics="f1", ci=True, cluster="g").notes[0]
    assert "rarest class" in evalcli.score(frame.head(30), metrics="f1", ci=True).notes[0]


@pytest.mark.parametrize(
    "options", [{}, {"ci_method": "bootstrap"}, {"ci_method": "wald"}, {"weight": "w"}, {"cluster": "id"}]
)
def test_a_perfect_sample_never_gives_a_point(options):
    frame = pl.DataFrame({"label": [0, 1] * 12, "score": [0.2, 0.8] * 12, "w": [1.0, 2, 3] * 8, "id": range(24)})
    result = evalcli.score(frame, metrics=names("binary"), cost_fp=1, cost_fn=1, ci=True, resamples=200, **options)
    for name, interval in result.intervals.items():
        assert interval.reason if interval.low is None else interval.high - interval.low > 0.01, name
    if "cluster" not in options:
        assert all(0.4 < result.intervals[name].low < 0.95 for name in ("accuracy", "f1", "auc", "ap", "mcc"))


@pytest.mark.parametrize(
    ("text", "metric", "reason"),
    [
        ("label,score\n1,0.9\n0,0.2\n0,0.95\n", "auc", "under two rows"),
        ("label,score\n1,0.9\n0,0.2\n0,0.95\n", "ece", "biased"),
        ("label,score\n1,0.9\n0,0.2\n0,0.95\n0,0.1\n", "mcc", "5% of resamples"),
        ("label,pred\n1.5,2\n3,2\n4,4.5\n", "max_error", "biased"),
    ],
)
def test_some_intervals_are_null_with_a_reason(text, metric, reason):
    interval = evalcli.score(write("p.csv", text), metrics=metric, ci=True).intervals[metric]
    assert (interval.low, interval.high) == (None, None)
    assert reason in interval.reason


def test_counts_in_the_billions_are_resampled_without_expanding():
    frame = pl.DataFrame({"label": [1, 1, 0, 0], "pred": [1, 0, 1, 0], "n": [6 * 10**9, 10**9, 2 * 10**9, 7 * 10**9]})
    low, high = ends(frame, "f1", count="n")
    assert 0.8 - 1e-4 < low < 0.8 < high < 0.8 + 1e-4


def test_memory_does_not_grow_with_resamples():
    frame, peaks = predictions("binary", 0, rows=5000), []
    for resamples in (300, 3000):
        tracemalloc.start()
        ends(frame, "ks", resamples=resamples)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    # Holding every resample would take 120 MB.
    assert peaks[1] < peaks[0] + 30e6


def test_gini_has_the_interval_and_test_of_the_auc():
    frame = predictions("binary", 0)
    assert ends(frame, "gini") == pytest.approx(2 * np.array(ends(frame, "auc")) - 1)
    auc, gini = evalcli.compare(frame, score=["score", "w"], metrics="auc,gini").comparisons
    assert (gini.p, gini.low) == pytest.approx((auc.p, 2 * auc.low))


def test_the_interval_of_ks_allows_for_its_upward_bias():
    random, truth = np.random.default_rng(0), 2 * stats.norm.cdf(0.75) - 1
    label = np.arange(20_000) % 2
    frame = pl.DataFrame({"label": label, "score": random.normal(1.5 * label), "g": np.arange(20_000) // 100})
    groups = evalcli.score(frame, metrics="ks", by="g", ci=True, resamples=300).groups
    # Plain percentiles cover under 80%.
    assert np.mean([it.intervals["ks"].low <= truth <= it.intervals["ks"].high for it in groups]) > 0.9


def test_one_outlier_gives_no_impossible_upper_end():
    frame = pl.DataFrame({"label": [1.5, 2.5] * 50 + [3], "pred": [1.51, 2.51] * 50 + [13]})
    assert 1.5 < ends(frame, "rmse")[1] < 3
