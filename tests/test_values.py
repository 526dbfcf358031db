"""The task `values`, against statsmodels, scipy and numpy."""

import json
from math import comb

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from conftest import write
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.proportion import proportion_confint
from test_python_inputs import in_duckdb

import evalcli

each_seed = pytest.mark.parametrize("seed", range(3))


def samples(seed, shift=0.0):
    random = np.random.default_rng([seed, int(shift * 100)])
    item = random.permutation(np.repeat(np.arange(60), random.integers(1, 5, 60)))
    return pl.DataFrame({"id": item, "topic": item // 5, "x": item % 7 + shift + random.gamma(2, 1, len(item))})


def item_means(frame):
    return frame.group_by("id", "topic").agg(pl.mean("x")).sort("id")


def ends(it):
    return it.low, it.high


@each_seed
def test_a_mean_is_over_items_and_so_is_its_interval(seed):
    result, means = evalcli.score(samples(seed), value="x", ci=True), item_means(samples(seed))["x"]
    assert (result.items, result.metrics["mean"]) == (60, pytest.approx(means.mean()))
    assert ends(result.intervals["mean"]) == pytest.approx(stats.ttest_1samp(means, 0).confidence_interval())


@each_seed
@pytest.mark.parametrize("weighted", [False, True])
def test_clustered_means_and_their_differences_equal_statsmodels(seed, weighted):
    old, new = (samples(seed, it).with_columns(w=pl.col("id") % 3 + 1.0) for it in (0, 0.3))
    options = {"value": "x", "cluster": "topic", "metrics": "mean", "weight": "w" if weighted else None}
    result = evalcli.compare({"old": old, "new": new}, **options)
    before, after = item_means(old), item_means(new)

    def fitted(values):
        model = sm.WLS(values.to_numpy(), np.ones(60), np.arange(60) % 3 + 1 if weighted else 1)
        return model.fit(cov_type="cluster", cov_kwds={"groups": before["topic"].to_numpy()}, use_t=True)

    assert ends(result.models[0].intervals["mean"]) == pytest.approx(fitted(before["x"]).conf_int()[0])
    test, expected = result.comparisons[0], fitted(after["x"] - before["x"])
    assert (test.test, test.p, *ends(test)) == (
        "paired_t",
        *map(pytest.approx, [expected.pvalues[0], *expected.conf_int()[0]]),
    )


@each_seed
def test_items_are_paired_whatever_their_numbers_of_samples(seed):
    old, new = samples(seed), samples(seed, 0.3)
    result = evalcli.compare(old, new, value="x", metrics="mean,median", by="topic")
    expected = stats.ttest_rel(item_means(new)["x"], item_means(old)["x"])
    assert (result.comparisons[0].p, result.comparisons[0].statistic) == pytest.approx(
        (expected.pvalue, expected.statistic)
    )
    assert [it.metrics["median"] for it in result.models] == pytest.approx([old["x"].median(), new["x"].median()])
    first = stats.ttest_rel(item_means(new)["x"][:5], item_means(old)["x"][:5])
    assert result.comparisons[0].groups[0].p == pytest.approx(first.pvalue)


def test_one_0_or_1_for_an_item_gets_wilson_and_mcnemar():
    old, new = [True] * 20 + [False] * 20, [True] * 18 + [False] * 2 + [True] * 11 + [False] * 9
    write("p.jsonl", "".join(json.dumps({"m": {"old": a, "new": b}}) + "\n" for a, b in zip(old, new, strict=True)))
    result = evalcli.compare("p.jsonl", value=["m.old", "m.new"])
    assert ends(result.models[1].intervals["mean"]) == pytest.approx(proportion_confint(29, 40, method="wilson"))
    assert (result.comparisons[0].test, result.comparisons[0].p) == (
        "mcnemar",
        pytest.approx(mcnemar([[18, 2], [11, 9]]).pvalue),
    )


@each_seed
def test_pass_at_k_and_pass_all_k(seed):
    random = np.random.default_rng(seed)
    sizes = random.integers(3, 9, 30)
    wins = random.integers(sizes + 1)
    rows = pl.DataFrame(
        {
            "id": np.repeat(np.arange(30), sizes),
            "ok": np.concatenate([np.arange(n) < c for n, c in zip(sizes, wins, strict=True)]),
        }
    )
    pairs = list(zip(sizes.tolist(), wins.tolist(), strict=True))
    expected = {
        "pass@3": np.mean([1 - comb(n - c, 3) / comb(n, 3) for n, c in pairs]),
        "pass^2": np.mean([comb(c, 2) / comb(n, 2) for n, c in pairs]),
        "pass@4": None,
    }
    counted = rows.group_by("id", "ok").len("n")
    for data, options in ((rows, {}), (counted, {"count": "n"}), (in_duckdb(rows), {})):
        assert evalcli.score(data, value="ok", metrics=list(expected), **options).metrics == pytest.approx(expected)
    assert list(evalcli.score(rows, value="ok").metrics) == ["mean", "pass@3", "pass^3"]


@each_seed
def test_quantiles_are_numpys_over_rows(seed):
    frame = samples(seed)
    result = evalcli.score(frame.with_columns(w=0.3), value="x", metrics="p0.5,p25,median,p99.9", weight="w")
    assert list(result.metrics.values()) == pytest.approx(np.percentile(frame["x"], [0.5, 25, 50, 99.9]))


@pytest.mark.parametrize(("rows", "q"), [(6, 50), (100, 50), (72, 95), (1000, 99), (333, 10)])
def test_a_quantiles_interval_is_the_exact_one(rows, q):
    values = np.random.default_rng(0).lognormal(size=rows)
    found = evalcli.score({"x": values}, value="x", metrics=f"p{q}", ci=True).intervals[f"p{q}"]
    assert ends(found) == tuple(stats.quantile_test(values, p=q / 100).confidence_interval())


def test_too_few_items_bound_no_far_quantile():
    result = evalcli.compare({"a": np.arange(70.0), "b": np.arange(70.0) ** 1.5}, value=["a", "b"], metrics="p95")
    assert (result.models[0].intervals["p95"].high, result.comparisons[0].p) == (None, None)


def test_ratings_that_agree_prove_no_margin():
    rows = {"a": [1, 2, 3, 4, 5] * 4, "b": [1, 2, 3, 4, 5] * 4}
    result = evalcli.compare(rows, value=["a", "b"], require=["mean.diff_low > -0.01", "mean not worse"])
    assert [gate.passed for gate in result.gates] == [False, True]


def test_lower_is_better_turns_gates_and_the_verdict():
    rows = {"old": np.arange(30.0), "new": np.arange(30.0) * 0.5 - 1}
    result = evalcli.compare(rows, value=["old", "new"], lower_is_better=True, require="mean better")
    assert (result.passed, result.verdict.startswith("new beats old")) == (True, True)
    assert not evalcli.compare(rows, value=["old", "new"], require="mean not worse").passed


def test_the_bootstrap_on_request():
    old, new = samples(0), samples(0, 0.3)
    by_t, resampled = (evalcli.compare(old, new, value="x", ci_method=it) for it in ("auto", "bootstrap"))
    assert resampled.comparisons[0].test == resampled.models[0].intervals["mean"].method == "bootstrap"
    assert ends(resampled.comparisons[0]) == pytest.approx(ends(by_t.comparisons[0]), abs=0.06)


def test_slices_may_come_from_a_table_of_the_items():
    frame = samples(0)
    item_means(frame).drop("x").write_csv("items.csv")
    joined = evalcli.score(frame.drop("topic"), truth="items.csv", value="x", by="topic")
    assert joined.groups == evalcli.score(frame, value="x", by="topic").groups


def test_a_baseline_may_have_other_numbers_of_samples():
    evalcli.score(samples(0), value="x", report="old.json")
    assert evalcli.score(samples(0, 1), value="x", baseline="old.json", require="mean.diff > 0.5").passed
    with pytest.raises(evalcli.UsageError, match="60 items, not 59"):
        evalcli.score(samples(0), value="x", where="id > 0", baseline="old.json", require="mean.diff > 0")


@pytest.mark.parametrize(
    ("text", "flags", "says"),
    [
        ("id,x\n1,1\n2,good\n", "", "line 3, column 'x': 'good' is not a number"),
        ("id,x\n1,true\n2,maybe\n", "", "line 3, column 'x': 'maybe' is not a number"),
        ("id,x\n1,1\n2,\n", "", "--missing-as"),
        ("id,x\n1,1\n,0\n,1\n", "", "line 3, column 'id'"),
        ("id,x\n1,1\n1,0.5\n", "--metrics pass@1", "line 3, column 'x': pass@1 needs values that are 0 or 1"),
        ("task_id,x\n1,1\n2,0\n1,0\n", "--ci", "--id task_id"),
        ("id,x,w\n1,1,1\n1,0,2\n", "--weight w", "line 3, column 'w'"),
        ("id,x\n1,1\n2,0\n", "--metrics auc", "no metric for the task values"),
        ("id,x\n1,1\n2,0\n", "--pred x", "--pred is not for"),
    ],
)
def test_bad_input_stops(text, flags, says, cli):
    write("p.csv", text)
    done = cli(f"score p.csv --value x {flags}")
    assert (done.status, says in done.err) == (2, True), done.err


def test_words_for_right_and_wrong():
    assert evalcli.score({"x": ["PASS", "fail", "Yes", "correct"]}, value="x").metrics == {"mean": 0.75}


def test_missing_values_and_independent_rows():
    write("p.csv", "id,x\n1,1\n1,\n1,1\n2,0\n")
    assert evalcli.score("p.csv", value="x", missing_as=0).metrics["mean"] == pytest.approx(1 / 3)
    assert evalcli.score("p.csv", value="x", drop_missing=True).metrics["mean"] == 0.5
    assert evalcli.score("p.csv", value="x", missing_as=0, independent=True, ci=True).items == 4


@pytest.mark.parametrize("repeat", ["", "1,0\n"])
def test_an_item_that_one_model_lacks_stops(repeat):
    write("a.csv", f"id,x\n1,1\n2,0\n3,1\n{repeat}"), write("b.csv", "id,x\n3,1\n1,0\n")
    with pytest.raises(evalcli.UsageError, match=r"a.csv, line 3: the id '2' is not in b.csv"):
        evalcli.compare("a.csv", "b.csv", value="x")
    assert evalcli.compare("a.csv", "b.csv", value="x", drop_missing=True).items == 2


@pytest.mark.parametrize(
    "row", ['{"doc_id": 1, "target": "A", "acc": 1.0}', '{"task": "a", "metrics": {"passed": true}}']
)
def test_a_result_is_offered(row, cli):
    write("p.jsonl", f"{row}\n" * 3)
    offered = cli("score p.jsonl").err.partition("Try: evalcli ")[2]
    assert ("--value" in offered, cli(offered).status) == (True, 0)
