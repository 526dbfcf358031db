"""Inputs long enough to be sorted, gathered and counted in chunks, on several threads."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics

import evalcli
from evalcli.arrays import sort_in_place
from evalcli.columns.repeats import counted, numbered
from evalcli.engine.sorting import sort_order

ROWS = 300_000


@pytest.fixture(params=["1", "3"], autouse=True)
def threads(request, monkeypatch):
    monkeypatch.setenv("POLARS_MAX_THREADS", request.param)


@pytest.fixture(params=[3, 17], ids=["tied", "distinct"])
def frame(request):
    random = np.random.default_rng(request.param)
    label = random.random(ROWS) < 0.3
    score, other = ((label * it + random.normal(size=ROWS)).round(request.param) for it in (1, 1.01))
    group = random.choice(4, ROWS, p=[0.6, 0.3, 0.099, 0.001])
    return pl.DataFrame({"label": label * 1, "score": score, "other": other, "g": group, "w": random.random(ROWS)})


def ranking_of(rows, weight):
    arguments = {"y_true": rows["label"], "y_score": rows["score"], "sample_weight": weight and rows[weight]}
    return {"auc": metrics.roc_auc_score(**arguments), "ap": metrics.average_precision_score(**arguments)}


@pytest.mark.parametrize("weight", [None, "w"])
def test_rankings_equal_scikit_learn_pooled_and_in_groups(frame, weight):
    result = evalcli.score(frame, metrics="auc,ap", weight=weight, by="g")
    assert result.metrics == pytest.approx(ranking_of(frame, weight), rel=1e-10)
    for place, group in enumerate(result.groups):
        assert group.rows == len(own := frame.filter(g=place))
        assert group.metrics == pytest.approx(ranking_of(own, weight), rel=1e-10)


def delong_z(rows):
    is_hit = rows["label"].to_numpy() == 1

    def placements(score):
        ranks = stats.rankdata(score)
        return [(ranks[it] - stats.rankdata(score[it])) / (~it).sum() for it in (is_hit, ~is_hit)]

    shifts = [b - a for a, b in zip(*(placements(rows[it].to_numpy()) for it in ("score", "other")), strict=True)]
    return shifts[0].mean() / np.sqrt(sum(it.var(ddof=1) / len(it) for it in shifts))


def test_delong_equals_the_textbook_form(frame):
    (found,) = evalcli.compare(frame, score=["score", "other"], by="g").comparisons
    assert found.statistic == pytest.approx(delong_z(frame), rel=1e-8)
    assert found.groups[1].p == pytest.approx(2 * stats.norm.sf(abs(delong_z(frame.filter(g=1)))), rel=1e-3)


def test_quantiles_equal_numpy(frame):
    result = evalcli.score(frame, value="score", metrics="p0.001,median,p99.9", by="g")
    for own, rows in [(result, frame), *((it, frame.filter(g=at)) for at, it in enumerate(result.groups))]:
        assert list(own.metrics.values()) == pytest.approx(np.percentile(rows["score"], [0.001, 50, 99.9]))


def test_sets_of_tags_equal_scikit_learn():
    true, predicted = np.random.default_rng(0).random((2, 70_000, 4)) < 0.4
    lists = [[np.flatnonzero(row).tolist() for row in it] for it in (true, predicted)]
    result = evalcli.score(pl.DataFrame(lists, ["label", "pred"], orient="col"), metrics="f1,f1_micro,f1_samples")
    expected = [metrics.f1_score(true, predicted, average=it, zero_division=1) for it in ("macro", "micro", "samples")]
    assert list(result.metrics.values()) == pytest.approx(expected)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("groups", [None, 50_000])
def test_the_sort_order_is_the_stable_one(frame, groups, sign):
    values = frame["score"].to_numpy(writable=True)
    values[:2] = 1e300, -np.inf
    group = groups and np.random.default_rng(0).integers(groups, size=ROWS)
    order, ordered = sort_order(values, group, sign)
    assert (order == np.lexsort([sign * values] if group is None else [sign * values, group])).all()
    assert (ordered == sign * values[order]).all()


def test_sorting_in_parts_sorts_the_whole(frame):
    values = np.tile(frame["score"].to_numpy(), 2)
    expected = np.sort(values)
    sort_in_place(values)
    assert (values == expected).all()


def test_counted_rows_are_those_of_a_group_by(frame):
    with_gaps = frame["score"].abs().scatter([5, 70, 900], None).scatter([6, 80], np.nan)
    rows = frame.select(pl.col("label").cast(pl.UInt8), with_gaps, pl.col("other").round(0).abs())
    groups = rows.with_row_index("row").group_by(rows.columns, maintain_order=True)
    expected = groups.agg(pl.first("row"), repeats=pl.len().cast(pl.Float64))
    assert counted(rows, "row").equals(expected.select("row", *rows.columns, "repeats"))


def test_names_are_numbered_even_where_their_hashes_are_equal(frame, monkeypatch):
    cells, real = frame["score"].cast(pl.String), pl.Series.hash
    monkeypatch.setattr(pl.Series, "hash", lambda own, seed: real(own, seed) if seed else real(own) % 1000)
    names, codes = numbered(cells)
    assert names.equals(cells.unique(maintain_order=True))
    assert names.gather(codes).equals(cells)


def test_many_groups_stay_whole_however_they_are_padded():
    random = np.random.default_rng(0)
    patient = pl.Series(random.integers(100_000, size=ROWS)).cast(pl.String)
    padded = pl.DataFrame(
        {"label": random.integers(2, size=ROWS), "patient": patient + pl.Series(["", " "] * (ROWS // 2))}
    )
    result = evalcli.split(padded, kfold=5, group="patient")
    assert result.columns.group_by(patient).n_unique()["fold"].max() == 1
    assert (
        result.fingerprint == evalcli.split(padded.with_columns(patient=patient), kfold=5, group="patient").fingerprint
    )


@pytest.mark.parametrize(
    "options",
    [
        {"label": "zero", "pred": "error", "task": "regression", "metrics": "rmse,mae"},
        {"label": "zero", "pred": "error", "task": "regression", "metrics": "rmse,mae", "weight": "w"},
        {"metrics": "f1,mcc", "weight": "w"},
    ],
)
def test_units_drawn_by_bins_give_the_interval_that_single_rows_give(options, monkeypatch):
    random = np.random.default_rng(5)
    label, is_wrong = random.random((2, 3000)) < 0.2
    rows = pl.DataFrame({"label": label * 1, "pred": (label ^ is_wrong) * 1, "zero": 0.0})
    rows = rows.with_columns(error=random.lognormal(size=3000), w=random.exponential(size=3000).round(3))
    single = evalcli.score(rows, **options, ci=True, resamples=10_000)
    for module in ("studentized", "bootstrap"):
        monkeypatch.setattr(f"evalcli.inference.{module}.MANY_UNITS", 0)
    binned = evalcli.score(rows, **options, ci=True, resamples=10_000)
    for name, interval in single.intervals.items():
        assert binned.intervals[name] != interval
        width = interval.high - interval.low
        assert binned.intervals[name].low == pytest.approx(interval.low, abs=0.04 * width)
        assert binned.intervals[name].high == pytest.approx(interval.high, abs=0.04 * width)
