"""Gates and verdicts hold their error rates, and never contradict an interval."""

import numpy as np
import polars as pl
import pytest
from cases import entries, predictions
from conftest import write
from scipy import stats
from statsmodels.stats.multitest import multipletests
from test_intervals import placements

import evalcli

CLASS_METRICS = [name for name, entry in entries("binary").items() if entry.task == "classes"]
PREDS, SCORES = {"pred": ["a", "b"]}, {"score": ["a", "b"]}


def counted(*cells):
    return pl.DataFrame(list(cells), schema=["label", "a", "b", "n"], orient="row")


def test_agreeing_on_a_sample_proves_no_tight_margin():
    frame = counted((1, 1, 1, 32), (1, 0, 0, 8), (0, 1, 1, 20), (0, 0, 0, 940))
    result = evalcli.compare(frame, count="n", metrics=CLASS_METRICS, cost_fp=1, cost_fn=1, resamples=4000, **PREDS)
    found = {it.metric: it for it in result.comparisons}
    assert all(it.low < 0 < it.high and it.p == 1 for it in found.values())
    # No loss in n rows leaves room for a rate of 1 - 0.025 ** (1 / n).
    assert found["accuracy"].low == pytest.approx(0.025 ** (1 / 1000) - 1, rel=0.08)
    assert found["recall"].low == pytest.approx(0.025 ** (1 / 40) - 1, rel=0.08)


@pytest.mark.parametrize(("gained", "lost", "same"), [(0, 7, 50), (9, 2, 300), (1, 60, 0), (400, 350, 10**6)])
def test_mcnemars_interval_is_that_of_the_dirichlet_model(gained, lost, same):
    frame = counted((1, 0, 1, gained), (0, 0, 1, lost), (1, 1, 1, same))
    (found,) = evalcli.compare(frame, count="n", **PREDS).comparisons
    random, ends = np.random.default_rng(0), []
    for more, tail in (([0, 1, 0], 0.025), ([1, 0, 0], 0.975)):
        masses = random.gamma(np.add([gained, lost, same], more), size=(400_000, 3))
        ends.append(np.quantile((masses[:, 0] - masses[:, 1]) / masses.sum(1), tail))
    assert [found.low, found.high] == pytest.approx(ends, abs=0.02 * (ends[1] - ends[0]))


def test_copies_in_a_cluster_prove_no_tighter_margin():
    frame = counted((1, 1, 1, 160), (1, 0, 0, 40), (0, 0, 0, 100))
    once = frame[np.repeat(np.arange(3), frame["n"])].with_row_index("c")
    lows = [
        evalcli.compare(it, metrics="recall", cluster="c", resamples=4000, **PREDS).comparisons[0].low
        for it in (once, pl.concat([once] * 5))
    ]
    assert lows[1] == pytest.approx(lows[0], rel=0.05)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("design", [{}, {"weight": "w"}, {"cluster": "c", "level": 0.999}, {"level": 0.8}])
def test_an_interval_its_p_value_and_the_verdict_agree(seed, design):
    frame, random = predictions("binary", seed, rows=150), np.random.default_rng(seed)
    is_helped = random.random(150) < 0.02 * (seed + 1)
    frame = frame.with_columns(a="score", c=np.arange(150) // 3)
    frame = frame.with_columns(b=pl.when(is_helped).then(0.1 + 0.8 * pl.col("label")).otherwise("a"))
    metrics, alpha = "accuracy,f1,mcc,auc,ap,ks,brier", 1 - design.get("level", 0.95)
    result = evalcli.compare(frame, metrics=metrics, resamples=99, **design, **SCORES)
    for it in result.comparisons:
        assert (it.low > 0 or it.high < 0) == (it.p < alpha), it
    is_sure = any(it.p_adjusted < alpha for it in result.comparisons)
    assert ("beats" in result.verdict) == is_sure
    if "CI" in result.verdict:
        low, high = map(float, result.verdict.split("CI ")[1].split(",")[0].split(" to "))
        assert (low >= 0 and high > 0) if is_sure else (low <= 0 <= high)


def countries(slices=4, rows=600, fall=1.2):
    random = np.random.default_rng(0)
    label, country = random.integers(2, size=slices * rows), np.arange(slices * rows) // rows
    a, b = random.normal(size=len(label)) + random.normal(0, 0.5, (2, len(label))) + 1.6 * (label - 0.5)
    b += (label - 0.5) * np.where(country == 1, -fall, fall / (slices - 1))
    return pl.DataFrame({"country": country, "label": label, "a": a, "b": b})


def test_each_slice_is_tested_and_all_are_adjusted_together():
    frame = countries()
    (found,) = evalcli.compare(frame, by="country", **SCORES).comparisons
    for group, part in zip(found.groups, frame.partition_by("country"), strict=True):
        before, after = (placements(part["label"].to_numpy(), part[it].to_numpy()) for it in "ab")
        # Welch's test on the placements has DeLong's variance and Satterthwaite's degrees of freedom.
        shifts = after[0] - before[0], after[1] - before[1]
        expected = stats.ttest_ind(shifts[0], shifts[1] - shifts[1].mean(), equal_var=False)
        assert (group.rows, group.p) == (600, pytest.approx(expected.pvalue))
        assert (group.low, group.high) == pytest.approx(expected.confidence_interval())
    tests = [found, *found.groups]
    assert [it.p_adjusted for it in tests] == pytest.approx(multipletests([it.p for it in tests], method="holm")[1])


@pytest.mark.parametrize("metric", ["accuracy", "f1", "log_loss"])
def test_a_slice_is_tested_as_a_file_of_its_own(metric):
    frame, options = countries(), {"metrics": metric, "logits": True} | SCORES
    group = evalcli.compare(frame, by="country", **options).comparisons[0].groups[2]
    (alone,) = evalcli.compare(frame.filter(country=2), **options).comparisons
    assert (group.diff, group.low, group.high, group.p) == pytest.approx((alone.diff, alone.low, alone.high, alone.p))


@pytest.mark.parametrize("metric", ["auc", "f1", "error", "log_loss", "recall@fpr=0.2"])
@pytest.mark.parametrize("slices", [4, 40])
def test_a_slice_that_got_worse_fails_though_the_whole_did_not(metric, slices):
    """With 40 slices, p must reach below what counting the resamples can show."""
    options = {"require": f"{metric} not worse", "logits": True, "resamples": 200} | SCORES
    frame = countries(slices)
    assert evalcli.compare(frame, **options).passed
    result = evalcli.compare(frame, by="country", **options)
    assert (result.passed, result.gates[0].group) == (False, {"country": "1"})
    assert "b is worse in country=1" in result.verdict


def test_small_and_undefined_slices_are_listed_and_passed_over(cli):
    small = countries().filter(country=1).head(200)
    lone = pl.DataFrame({"country": 9, "label": 0, "a": 0.1, "b": 0.2})
    pl.concat([countries().filter(pl.col("country") != 1), small, lone]).write_csv("p.csv")
    line = "compare p.csv --score a --score b --by country --require 'auc not worse'"
    assert cli(line).status == 1
    for flag in ("--min-rows 201", "--min-positives 150"):
        outcome = cli(f"{line} {flag}")
        assert outcome.status == 0
        assert "'country=1', 'country=9'" in outcome.err


def test_a_slice_where_a_perfect_model_turns_constant_fails():
    broken = pl.DataFrame({"country": 7, "label": [0, 1] * 60, "a": [0.0, 1.0] * 60, "b": 0.5})
    frame = pl.concat([countries(fall=0), broken], how="vertical_relaxed")
    assert evalcli.compare(frame, by="country", require="auc not worse", **SCORES).gates[0].group == {"country": "7"}


@pytest.mark.parametrize(
    ("models", "passes"),
    [(["rough", "fine"], [True, True]), (["fine", "rough"], [False, False]), (["fine", "twin"], [False, True])],
)
def test_gates_in_words_know_the_direction(models, passes):
    label, (rough, fine, twin) = np.arange(80) + 0.5, np.random.default_rng(0).normal(size=(3, 80))
    frame = pl.DataFrame({"label": label, "rough": label + 9 * rough + 7, "fine": label + fine, "twin": label + twin})
    for metric in ("rmse", "r2", "bias"):
        gates = evalcli.compare(frame, pred=models, require=[f"{metric} better", f"{metric} not worse"]).gates
        assert [it.passed for it in gates] == passes, metric


def test_gates_in_words_need_a_baseline(cli):
    write("p.csv", "label,score\n1,0.8\n0,0.1\n")
    assert "evalcli compare" in cli("score p.csv --require 'auc not worse'").err
    assert "'auc not worse'" in cli("score p.csv --require 'auc worse'").err
