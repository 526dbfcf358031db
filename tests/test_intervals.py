import gc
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
from evalcli.engine.predictions import Predictions, frame_of
from evalcli.engine.tallies import MANY_CLASSES, Tallies
from evalcli.metrics.ranking import ap, auc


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
    frame = predictions("binary", seed, rows=500)
    sides = placements(frame["label"].to_numpy(), frame["score"].to_numpy())
    auc, half = sides[0].mean(), stats.norm.ppf(0.975) * np.sqrt(sum(it.var(ddof=1) / len(it) for it in sides))
    assert ends(frame, "auc", ci_method="wald") == pytest.approx((auc - half, auc + half))
    assert ends(frame, "auc") == pytest.approx(
        special.expit(special.logit(auc) + np.array([-1, 1]) * half / (auc * (1 - auc)))
    )


def test_the_ap_of_few_positives_gets_an_exact_binomial_interval():
    frame = predictions("binary", 0, rows=60)
    ap, positives = sk.average_precision_score(frame["label"], frame["score"]), frame["label"].sum()
    assert ends(frame, "ap") == pytest.approx(proportion_confint(ap * positives, positives, method="beta"))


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


@pytest.mark.parametrize("cluster", [pl.int_range(200) % 5, (pl.int_range(200) - 150).clip(0)])
def test_too_few_clusters_give_no_interval_and_no_test(cluster):
    frame = predictions("binary", 0).with_columns(c=cluster)
    result = evalcli.score(frame, metrics="f1,auc,brier", ci=True, cluster="c", require="auc.low > 0")
    assert all(it.low is None and "under 8 clusters" in it.reason for it in result.intervals.values())
    compared = evalcli.compare(frame, score=["w", "score"], cluster="c", require="auc better")
    assert (result.passed, compared.passed, compared.comparisons[0].p) == (False, False, None)


@pytest.mark.parametrize(("hits", "trials"), [(0, 12), (3, 12), (12, 12), (95, 100)])
def test_the_bootstrap_of_a_proportion_is_clopper_and_pearsons(hits, trials):
    frame = pl.DataFrame({"label": [1, 1, 0], "pred": [1, 0, 0], "n": [hits, trials - hits, 5000]})
    found = ends(frame, "recall", count="n", ci_method="bootstrap", resamples=40_000)
    assert found == pytest.approx(proportion_confint(hits, trials, method="beta"), abs=0.006)


def test_a_nearly_perfect_auc_with_few_positives_gets_newcombes_end():
    frame = pl.DataFrame({"label": [0] * 1970 + [1, 0] * 10 + [1] * 10, "score": range(2000)})
    auc, (low, _) = sk.roc_auc_score(frame["label"], frame["score"]), ends(frame, "auc")
    variance = low * (1 - low) * (1 + 999 * ((1 - low) / (2 - low) + low / (1 + low))) / (20 * 1980)
    assert (auc - low) / np.sqrt(variance) == pytest.approx(stats.norm.ppf(0.975))


@pytest.mark.parametrize("weight", [None, "w"])
def test_a_loss_gets_the_bootstrap_t_on_a_log_scale(weight):
    random = np.random.default_rng(0)
    frame = pl.DataFrame({"label": 0.5, "pred": 0.5 + random.lognormal(0, 0.5, 60), "w": random.gamma(4, 1, 60)})
    loss, w = (frame["pred"].to_numpy() - 0.5) ** 2, frame["w"].to_numpy() if weight else np.ones(60)

    def log_mean_and_error(rows):
        mean = np.average(loss[rows], -1, w[rows], keepdims=True)
        error = np.linalg.norm(w[rows] * (loss[rows] - mean), axis=-1) / w[rows].sum(-1)
        return np.log(mean[..., 0]), error / mean[..., 0]

    (centre, error), (centres, errors) = map(
        log_mean_and_error, (np.arange(60), random.integers(60, size=(40_000, 60)))
    )
    expected = np.sqrt(np.exp(centre - error * np.quantile((centres - centre) / errors, [0.975, 0.025])))
    assert ends(frame, "rmse", weight=weight, resamples=40_000) == pytest.approx(expected, rel=0.01)


def test_balanced_accuracy_is_covered_with_a_rare_class_among_ten():
    random, shares = np.random.default_rng(0), 0.72 ** np.arange(10)
    label = random.choice(10, 60_000, p=shares / shares.sum())
    pred = np.where(random.random(60_000) < 0.9, label, (label + 1) % 10)
    frame = pl.DataFrame({"label": label, "pred": pred, "g": np.arange(60_000) // 300})
    groups = evalcli.score(frame, metrics="balanced_accuracy", by="g", ci=True, resamples=400).groups
    found = [group.intervals["balanced_accuracy"] for group in groups]
    assert np.mean([it.low <= 0.9 <= it.high for it in found]) > 0.92


def test_a_seed_gives_these_intervals_with_every_numpy():
    """Each takes another kind of draw: single rows, counts, and smooth counts."""
    rows = pl.DataFrame({"label": np.arange(60) % 7 + 0.5, "pred": np.arange(60) % 5 * 1.0, "n": 40})
    classes = rows.select(pl.col("label", "pred") > 2)
    found = [*ends(rows, "mae"), *ends(rows, "bias", count="n"), *ends(classes, "f1")]
    assert found == pytest.approx(
        [1.8406780254, 2.7038662531, -1.5008333333, -1.3045833333, 0.3711090452, 0.6860843971], rel=1e-9
    )


@pytest.mark.parametrize(
    "options", [{}, {"ci_method": "bootstrap"}, {"ci_method": "wald"}, {"weight": "w"}, {"cluster": "id"}]
)
def test_a_perfect_sample_never_gives_a_point(options):
    frame = pl.DataFrame({"label": [0, 1] * 12, "score": [0.2, 0.8] * 12, "w": [1.0, 2, 3] * 8, "id": range(24)})
    metrics = names("binary", weighted="weight" in options)
    result = evalcli.score(frame, metrics=metrics, cost_fp=1, cost_fn=1, ci=True, resamples=200, **options)
    for name, interval in result.intervals.items():
        assert interval.reason if interval.low is None else interval.high - interval.low > 0.01, name
    if "cluster" not in options:
        assert all(0.4 < result.intervals[name].low < 0.95 for name in ("accuracy", "f1", "auc", "ap", "mcc"))


@pytest.mark.parametrize(
    ("text", "metric", "reason"),
    [
        ("label,score\n1,0.9\n0,0.2\n0,0.95\n", "auc", "under two rows"),
        ("label,score\n1,0.9\n0,0.2\n0,0.95\n", "ece", "biased"),
        ("label,pred\n1.5,2\n3,2\n4,4.5\n", "pearson", "5% of resamples"),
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


def test_one_outlier_gives_no_end_beyond_itself():
    frame = pl.DataFrame({"label": [1.5, 2.5] * 50 + [3], "pred": [1.51, 2.51] * 50 + [13]})
    assert ends(frame, "rmse")[1] == pytest.approx(10)


def many_classes(random, rows, classes, right):
    label, guess = random.integers(classes, size=(2, rows))
    return pl.DataFrame({"label": label, "pred": np.where(random.random(rows) < right, label, guess)})


def test_macro_f1_of_many_small_classes_holds_its_truth_and_its_value():
    truth, covered = 0.42 + 0.58 / 200, 0
    for seed in range(20):
        frame = many_classes(np.random.default_rng(seed), 2000, 200, 0.42)
        result = evalcli.score(frame, metrics="f1", task="multiclass", ci=True, resamples=200)
        interval = result.intervals["f1"]
        assert interval.low < result.metrics["f1"] < interval.high
        covered += interval.low <= truth <= interval.high
    assert covered >= 17


def test_a_mean_over_classes_of_a_few_rows_gets_no_interval():
    frame = many_classes(np.random.default_rng(0), 300, 100, 0.8)
    found = evalcli.score(
        frame, metrics="f1,balanced_accuracy,mcc", task="multiclass", ci=True, resamples=100
    ).intervals
    assert [it.low is None for it in found.values()] == [True, True, False]
    assert found["f1"].reason == "most classes have under 5 rows"


def test_resamples_of_many_classes_equal_scikit_learn_under_the_same_weights():
    random, classes = np.random.default_rng(3), MANY_CLASSES + 1
    label, proba = np.arange(200) % classes, random.integers(20, size=(200, classes)) / 20
    rows = frame_of({"label": label, "proba": proba, "count": np.ones(200)}).lazy()
    masses = random.exponential(size=(3, 200))
    tally = Tallies(Predictions(rows, 200, tuple(map(str, range(classes))))).resampled(masses).ranked(4)
    for ours, theirs in ((auc, sk.roc_auc_score), (ap, sk.average_precision_score)):
        expected = [theirs(label == 4, proba[:, 4], sample_weight=it) for it in masses]
        assert ours(tally)[:, 0] == pytest.approx(expected)


def test_macro_precision_holds_its_truth_when_each_class_has_as_many_rows():
    label, covered = np.arange(3000) % 300, 0
    for seed in range(20):
        random = np.random.default_rng(seed)
        frame = {"label": label, "pred": np.where(random.random(3000) < 0.75, label, random.integers(300, size=3000))}
        found = evalcli.score(frame, metrics="precision", task="multiclass", ci=True, resamples=200).intervals
        covered += found["precision"].low <= 0.75 + 0.25 / 300 <= found["precision"].high
    assert covered >= 17


def test_macro_ap_of_many_classes_holds_its_truth_within_a_few_standard_errors():
    def scored(seed, rows, **options):
        random = np.random.default_rng(seed)
        label = random.integers(30, size=rows)
        logits = 2.5 * (random.normal(size=(rows, 30)) + 2.5 * np.eye(30)[label])
        return evalcli.score({"label": label, "logits": logits}, metrics="ap", task="multiclass", **options)

    truth, results = (
        scored(99, 100_000).metrics["ap"],
        [scored(seed, 300, ci=True, resamples=100) for seed in range(10)],
    )
    assert sum(it.intervals["ap"].low <= truth <= it.intervals["ap"].high for it in results) >= 9
    assert max(it.metrics["ap"] - it.intervals["ap"].low for it in results) < 0.13


@pytest.mark.parametrize("metric", ["f1", "cal_slope"])
def test_each_resample_is_freed_without_the_garbage_collector(metric, monkeypatch):
    monkeypatch.setenv("POLARS_MAX_THREADS", "1")
    random = np.random.default_rng(0)
    rows = {"label": random.integers(2, size=20_000), "score": random.random(20_000), "w": random.random(20_000)}

    def peak(resamples):
        gc.disable()
        tracemalloc.start()
        try:
            evalcli.score(rows, metrics=metric, weight="w", ci=True, resamples=resamples)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
            gc.enable()

    peak(20)  # the first call imports
    assert peak(200) < 1.5 * peak(20)
