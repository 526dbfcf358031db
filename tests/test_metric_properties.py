"""Invariants that hold for every metric in the registry."""

import numpy as np
import polars as pl
import pytest
from cases import COSTS, OPTIONS, entries, names, predictions

import evalcli
from evalcli import limits
from evalcli.engine import predictions as engine_predictions
from evalcli.engine.sorting import sort_order

pytestmark = pytest.mark.parametrize("seed", range(4))
COUNTED = ["binary", "multiclass", "graded", "regression", "values", "successes", "multilabel"]
each_task = pytest.mark.parametrize("task", [*COUNTED, "retrieval"])
each_counted_task = pytest.mark.parametrize("task", COUNTED)


def scored(frame, task, with_points=True, **options):
    # Weights have no unit, so they cannot count the top rows.
    metrics = [
        it for it in names(task, with_points) if not (task == "binary" and options.get("weight") and it.endswith("@3"))
    ]
    return evalcli.score(frame, metrics=metrics, **COSTS, **OPTIONS.get(task, {}), **options)


def close(values):
    return pytest.approx(values, rel=1e-10, abs=1e-12)


def lows(result):
    return np.array([it.low for it in result.intervals.values()], float)


def expanded(frame):
    copies = frame.with_columns(copy=pl.int_ranges("n")).filter(pl.col("n") > 0).explode("copy")
    return copies.with_columns(q=pl.col("q") * 4 + pl.col("copy")) if "q" in frame else copies


@each_task
@pytest.mark.parametrize("weight", [None, "w"])
def test_row_order_changes_nothing(task, seed, weight):
    frame = predictions(task, seed)
    shuffled = frame[np.random.default_rng(seed).permutation(len(frame))]
    assert scored(shuffled, task, weight=weight).metrics == close(scored(frame, task, weight=weight).metrics)


@each_counted_task
def test_a_count_equals_repeated_rows_even_in_intervals(task, seed):
    frame = predictions(task, seed, rows=80)
    counted, repeated = (
        scored(frame, task, count="n", ci=True, resamples=50),
        scored(expanded(frame), task, ci=True, resamples=50),
    )
    assert (counted.rows, counted.metrics) == (repeated.rows, close(repeated.metrics))
    for end in ("low", "high"):
        ends = [
            {name: getattr(it, end) for name, it in result.intervals.items() if not it.reason}
            for result in (counted, repeated)
        ]
        assert ends[0] == close(ends[1])


@each_task
def test_a_whole_weight_equals_repeated_rows(task, seed):
    frame = predictions(task, seed)
    weighted, repeated = scored(frame, task, weight="n").metrics, scored(expanded(frame), task).metrics
    # Between two values, a quantile goes by the effective number of rows, which weights do not raise.
    for name in {"median", "p80"} & set(repeated):
        assert weighted.pop(name) == pytest.approx(repeated.pop(name), rel=0.1)
    assert weighted == close({name: repeated[name] for name in weighted})


@each_task
def test_values_stay_in_range_on_tiny_samples(task, seed):
    frame = predictions(task, seed).with_columns(g=pl.col("q") if task == "retrieval" else pl.int_range(pl.len()) // 3)
    groups = scored(frame, task, by="g", weight="w").groups
    for name, entry in entries(task).items():
        if name not in groups[0].metrics:
            continue
        values = [it.metrics[name] for it in groups if it.metrics[name] is not None]
        low, high = (
            bound if bound is not None else sign * np.inf for bound, sign in zip(entry.range, (-1, 1), strict=True)
        )
        assert low <= min(values) <= max(values) <= high, name


@each_task
@pytest.mark.parametrize("weight", [None, "w"])
def test_a_group_equals_a_file_of_its_own(task, seed, weight):
    # One group outweighs the next by far, which a running sum across groups would not survive.
    frame = predictions(task, seed).with_columns(w=pl.col("w") * 1e-9 ** pl.col("g"))
    options = {"with_points": False, "weight": weight, "ci": seed == 0, "resamples": 40}
    for group in scored(frame, task, by="g", **options).groups:
        alone = scored(frame.filter(g=int(group.key["g"])), task, **options)
        assert (group.rows, group.metrics) == (alone.rows, pytest.approx(alone.metrics, rel=1e-9))
        assert lows(group) == pytest.approx(lows(alone), nan_ok=True)


@each_counted_task
def test_columns_on_disk_give_the_same_values(task, seed, monkeypatch):
    frame = predictions(task, seed)
    in_memory = scored(frame, task, by="g", count="n")
    monkeypatch.setattr(limits, "ROWS_IN_MEMORY", 50)
    monkeypatch.setattr(engine_predictions, "CHUNK_ROWS", 64)
    on_disk = scored(frame, task, by="g", count="n")
    assert [on_disk.metrics, on_disk.groups[1].metrics] == [
        close(in_memory.metrics),
        close(in_memory.groups[1].metrics),
    ]


def test_symmetric_metrics_need_no_positive_class(seed):
    frame = predictions("binary", seed).with_columns(p_cat=pl.col("score") + 1e-3, p_dog=1 - 1e-3 - pl.col("score"))
    frame = (
        frame.filter(pl.col("p_dog") > 0)
        .with_columns(pl.col("label").replace_strict({1: "cat", 0: "dog"}))
        .drop("score")
    )
    unnamed = {}
    for name in entries("binary"):
        try:
            unnamed |= evalcli.score(frame, metrics=name, **COSTS).metrics
        except evalcli.UsageError as error:
            assert "--positive" in str(error)
    assert {"accuracy", "auc", "log_loss"} <= set(unnamed)
    for positive in ("cat", "dog"):
        assert evalcli.score(frame, metrics=list(unnamed), positive=positive).metrics == close(unnamed)


@pytest.mark.parametrize("groups", [None, 7, 5000])
def test_the_quick_sort_order_is_the_stable_one(seed, groups):
    random = np.random.default_rng(seed)
    values = random.choice([-1e300, -1.0, -0.0, 0.0, 1e-300, 0.3, 1.0], 20_000) * (
        1 + random.integers(50, size=20_000) * 2.0**-52
    )
    group = groups and random.integers(groups, size=len(values))
    order, ordered = sort_order(values, group)
    assert order.tolist() == np.lexsort([values] if group is None else [values, group]).tolist()
    assert (ordered == values[order]).all()
