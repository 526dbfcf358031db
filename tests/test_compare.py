import numpy as np
import polars as pl
import pytest
from cases import names, predictions
from conftest import write
from scipy import stats
from sklearn import metrics as sk
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from test_intervals import placements

import evalcli

TWO = {"score": ["score", "b"]}


def two_models(seed=0, rows=300):
    frame, random = predictions("binary", seed, rows), np.random.default_rng(99)
    other = (frame["score"] + 0.05 * frame["label"] + random.normal(0, 0.15, rows)).clip(0.01, 0.99)
    return frame.with_columns(b=other.round(1 if seed % 2 else 12), c=random.random(rows), id=np.arange(rows))


@pytest.mark.parametrize("seed", range(4))
def test_delong_is_the_test_on_paired_placements(seed):
    frame = two_models(seed)
    first, second = (placements(frame["label"].to_numpy(), frame[it].to_numpy()) for it in TWO["score"])
    shifts = [new - old for old, new in zip(first, second, strict=True)]
    z = shifts[0].mean() / np.sqrt(sum(it.var(ddof=1) / len(it) for it in shifts))
    (found,) = evalcli.compare(frame, **TWO).comparisons
    assert (found.test, found.diff, found.statistic, found.p) == pytest.approx(
        ("delong", shifts[0].mean(), z, 2 * stats.norm.sf(abs(z)))
    )


@pytest.mark.parametrize("seed", range(4))
def test_mcnemar_and_holm_are_statsmodels(seed):
    frame = two_models(seed)
    right = [(frame[it] >= 0.5) == frame["label"] for it in ("score", "b", "c")]
    expected = [mcnemar(sk.confusion_matrix(right[0], other), exact=True).pvalue for other in right[1:]]
    found = evalcli.compare(frame, score=["score", "b", "c"], metrics="accuracy,auc").comparisons
    assert [it.p for it in found if it.metric == "accuracy"] == pytest.approx(expected)
    assert [it.p_adjusted for it in found] == pytest.approx(multipletests([it.p for it in found], method="holm")[1])


def test_the_interval_for_error_mirrors_that_for_accuracy():
    accuracy, error = evalcli.compare(two_models(), metrics="accuracy,error", **TWO).comparisons
    assert (error.diff, error.low, error.high) == pytest.approx((-accuracy.diff, -accuracy.high, -accuracy.low))
    assert accuracy.low < accuracy.diff < accuracy.high


def test_the_paired_bootstrap_agrees_with_a_paired_t_test():
    frame = two_models(rows=1500)
    expected = stats.ttest_rel(*((frame[it] - frame["label"]) ** 2 for it in ("b", "score")))
    (found,) = evalcli.compare(frame, metrics="brier", resamples=5000, **TWO).comparisons
    assert (found.low, found.high) == pytest.approx(expected.confidence_interval(), abs=5e-4)
    assert found.p == pytest.approx(expected.pvalue, abs=0.03)


def test_a_count_equals_repeated_rows():
    frame = two_models(1)
    counted = evalcli.compare(frame.drop("id"), count="n", metrics="auc,accuracy,f1", **TWO)
    repeated = evalcli.compare(
        frame.drop("id")[np.repeat(np.arange(300), frame["n"])], metrics="auc,accuracy,f1", **TWO
    )
    assert [it.p for it in counted.comparisons] == pytest.approx([it.p for it in repeated.comparisons])


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("design", [{}, {"weight": "w"}, {"folds": "g"}])
def test_a_model_against_itself_gives_p_1(task, design):
    frame = predictions(task, 0)
    metrics = names(task, weighted="weight" in design)
    result = evalcli.compare(frame, frame, metrics=metrics, cost_fp=1, cost_fn=2, resamples=30, **design)
    assert {(it.diff, it.p) for it in result.comparisons} == {(0, 1)}
    assert "cannot tell" in result.verdict


@pytest.mark.parametrize("differing", [1, 2, 3, 4, 5])
def test_a_few_rows_that_differ_cannot_be_significant(differing):
    label = np.arange(500) + 0.5
    frame = pl.DataFrame({"label": label, "a": label + 1, "b": label + (np.arange(500) >= differing)})
    (found,) = evalcli.compare(frame, pred=["a", "b"]).comparisons
    assert found.p > 0.05
    assert found.low < 0 <= found.high


def fold_differences(frame):
    parts = frame.sort("repeat", "fold").partition_by("repeat", "fold")
    return np.array(
        [sk.roc_auc_score(it["label"], it["b"]) - sk.roc_auc_score(it["label"], it["score"]) for it in parts]
    )


def test_the_corrected_t_test():
    frame = two_models(rows=1200).with_columns(repeat=pl.col("id") // 400, fold=pl.col("id") % 4, id=pl.col("id") % 400)
    differences = fold_differences(frame)
    t = differences.mean() / np.sqrt(differences.var(ddof=1) * (1 / 12 + 1 / 3))
    (found,) = evalcli.compare(frame, folds="fold", repeat="repeat", **TWO).comparisons
    assert (found.diff, found.statistic, found.p) == pytest.approx((differences.mean(), t, 2 * stats.t.sf(abs(t), 11)))
    with pytest.raises(evalcli.UsageError, match="--repeat"):
        evalcli.compare(frame, folds="fold", **TWO)


def test_five_repeats_of_two_folds_get_the_corrected_t_test_too():
    frame = two_models(rows=1000).with_columns(repeat=pl.col("id") // 200, fold=pl.col("id") % 2)
    differences = fold_differences(frame)
    (found,) = evalcli.compare(frame, folds="fold", repeat="repeat", **TWO).comparisons
    p = 2 * stats.t.sf(abs(differences.mean()) / np.sqrt(differences.var(ddof=1) * 1.1), 9)
    assert (found.test, found.p, found.p_adjusted) == pytest.approx(("corrected_t", p, p))


def results_table(models):
    values = np.random.default_rng(1).integers(60, 70, (15, models)) + 2 * np.arange(models)
    pl.DataFrame(
        {"dataset": [f"d{it}" for it in range(15)]} | {f"m{at}": values[:, at] / 100 for at in range(models)}
    ).write_csv("r.csv")
    return values


def test_wilcoxon_sees_ties_that_floats_would_break():
    values = results_table(2)
    expected = stats.wilcoxon(values[:, 1] - values[:, 0])
    (found,) = evalcli.compare(results="r.csv").comparisons
    assert (found.statistic, found.p) == pytest.approx((expected.statistic, expected.pvalue))


def test_friedman_and_nemenyi(cli):
    values = results_table(4)
    friedman = evalcli.compare(results="r.csv").friedman
    assert (friedman.statistic, friedman.p) == pytest.approx(tuple(stats.friedmanchisquare(*values.T)))
    # 2.569 is the published critical value for four models.
    assert friedman.critical_difference == pytest.approx(2.569 * np.sqrt(4 * 5 / (6 * 15)), rel=1e-4)
    flipped = evalcli.compare(results="r.csv", lower_is_better=True).friedman
    assert friedman.ranks["m3"] == pytest.approx(5 - flipped.ranks["m3"]) == min(friedman.ranks.values())
    assert "Critical-difference diagram" in cli("compare --results r.csv").out
    assert [it.passed for it in evalcli.compare(results="r.csv", require="auc.p<0.05").gates] == [False, False, True]


def test_files_are_joined_on_id():
    frame = two_models()
    old, new = frame.select("id", "label", "score"), frame.select("id", score="b").reverse()
    assert evalcli.compare(old, new).comparisons[0].p == pytest.approx(evalcli.compare(frame, **TWO).comparisons[0].p)


def test_rows_are_dropped_for_every_model_alike():
    frame = two_models()
    old = frame.select("id", "label", pl.when(pl.col("id") != 7).then("score")).head(290)
    result = evalcli.compare(old, frame.select("id", "label", score="b"), drop_missing=True)
    alike = evalcli.compare(frame.head(290).filter(pl.col("id") != 7), **TWO)
    assert (result.dropped, result.comparisons[0].p) == (11, pytest.approx(alike.comparisons[0].p))


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ("label,score\n0,0.1\n1,0.9\n", r"b.csv, line 2.*--id"),
        ("label,score\n1,0.1\n", "2 rows.*has 1"),
        ("id,label,score\nx,1,0.1\nz,0,0.9\n", r"a.csv, line 3.*'y' is not in b.csv"),
        ("id,label,score\ny,0,0.1\ny,0,0.9\n", r"b.csv, line 3.*repeated"),
        ("id,label,score\ny,1,0.1\nx,1,0.9\n", r"b.csv, line 2.*label differs"),
    ],
)
def test_files_that_do_not_line_up_stop(other, message):
    with pytest.raises(evalcli.UsageError, match=message):
        evalcli.compare(write("a.csv", "id,label,score\nx,1,0.8\ny,0,0.3\n"), write("b.csv", other))


def test_models_tested_on_other_folds_stop():
    old = two_models().select("id", "label", "score", "g")
    with pytest.raises(evalcli.UsageError, match="same folds"):
        evalcli.compare(old, old.with_columns(pl.col("g").reverse()), folds="g")


def test_each_model_can_have_its_own_threshold():
    frame = two_models()
    models = evalcli.compare(frame, metrics="f1", threshold=[0.3, 0.6], **TWO).models
    expected = [sk.f1_score(frame["label"], frame[name] >= at) for name, at in (("score", 0.3), ("b", 0.6))]
    assert [it.metrics["f1"] for it in models] == pytest.approx(expected)


def test_the_verdict_names_the_better_model_whichever_is_first():
    frame = two_models()
    for order in (["score", "c"], ["c", "score"]):
        for metric in ("auc", "log_loss"):
            assert evalcli.compare(frame, score=order, metrics=metric).verdict.startswith(
                f"score beats c on {metric} by 0."
            )


@pytest.mark.parametrize("design", [{}, {"folds": "g"}])
def test_opposite_biases_of_one_size_are_equally_good(design):
    label, noise = np.arange(40) + 0.5, np.random.default_rng(0).normal(0, 0.2, 40)
    frame = pl.DataFrame(
        {"label": label, "a": label + 1 + noise, "b": label - 0.99 + noise[::-1], "g": np.arange(40) % 5}
    )
    result = evalcli.compare(frame, pred=["a", "b"], metrics="bias", require="bias.p < 0.05", **design)
    assert (result.comparisons[0].p < 0.01, result.passed, "cannot tell" in result.verdict) == (True, False, True)


def test_files_must_agree_on_weights():
    old = two_models().select("id", "label", "score", "w")
    with pytest.raises(evalcli.UsageError, match="column 'w': this differs"):
        evalcli.compare(old, old.with_columns(w=1), weight="w")


def test_a_table_of_results_has_each_data_set_once_and_seeds_are_no_model():
    result = evalcli.compare(results=write("r.csv", "seed,a,b\n42,.9,.7\n7,.8,.6\n13,.8,.5\n"))
    assert ([it.name for it in result.models], "'seed'" in result.notes[0]) == (["a", "b"], True)
    with pytest.raises(evalcli.UsageError, match=r"line 3.*repeated"):
        evalcli.compare(results=write("r.csv", "dataset,a,b\nd1,.9,.7\nd1,.8,.6\nd2,.8,.5\n"))
