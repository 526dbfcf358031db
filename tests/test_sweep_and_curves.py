import numpy as np
import polars as pl
import pytest
from cases import COSTS, entries, predictions
from conftest import FOUR_ROWS, SAMPLES, write
from scipy import stats

import evalcli
from evalcli.metrics.names import parse_measure
from evalcli.options.commands import SweepOptions

SWEPT = [name for name, entry in entries("binary").items() if entry.task == "classes"]


@pytest.mark.parametrize(("seed", "weight"), [(0, None), (1, None), (3, "w")])
def test_scoring_at_a_printed_threshold_gives_that_row(seed, weight, cli):
    predictions("binary", seed, rows=30).write_csv("p.csv")
    flags = f"--metrics {','.join(SWEPT)} --cost-fp 1 --cost-fn 4 --format json" + " --weight w" * bool(weight)
    swept = cli(f"sweep p.csv --all {flags}").json
    assert [row["threshold"] for row in swept["table"]] == sorted(set(pl.read_csv("p.csv")["score"]))
    for row in [*swept["table"], swept["best"]]:
        threshold = row.pop("threshold")
        assert cli(f"score p.csv --threshold {threshold!r} {flags}").json["metrics"] == pytest.approx(row, abs=1e-12)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("constraint", [None, "precision>=0.5", "recall>=0.6", "fpr>=0.3"])
def test_best_is_the_highest_of_the_best_thresholds(seed, constraint):
    frame = predictions("binary", seed, rows=25)
    table = evalcli.sweep(frame, all=True, metrics=SWEPT, **COSTS).table
    name, _, floor = (constraint or "tp>=0").partition(">=")
    for metric in SWEPT:
        merit = np.where(
            table[name] >= float(floor), parse_measure(metric, SweepOptions(**COSTS)).merit(table[metric]), np.nan
        )
        best = evalcli.sweep(frame, best=metric, subject_to=constraint, **COSTS).best
        expected = None if np.isnan(merit).all() else table["threshold"][merit >= np.nanmax(merit) - 1e-12].max()
        assert (best and best["threshold"]) == expected, metric


@pytest.mark.parametrize("weight", [None, "w"])
def test_a_certified_bound_asks_more_than_one_at_a_fixed_threshold(weight):
    frame, rule = predictions("binary", 0, rows=2000), "precision.low >= 0.7"
    result = evalcli.sweep(frame, best="recall", subject_to=rule, weight=weight)
    fixed = evalcli.score(frame, threshold=result.best["threshold"], require=rule, weight=weight)
    assert 0.7 <= result.gates[0].value < 0.702 < 0.71 < fixed.gates[0].value


def test_a_bound_on_recall_needs_no_allowance_for_the_search():
    frame = predictions("binary", 0, rows=2000)
    result = evalcli.sweep(frame, best="precision", subject_to="recall.low >= 0.8")
    expected = stats.binomtest(result.best["tp"], frame["label"].sum()).proportion_ci(method="wilsoncc").low
    assert result.gates[0].value == pytest.approx(expected)


@pytest.mark.parametrize("how", ["subject_to", "require"])
def test_a_search_seldom_certifies_a_bound_that_no_threshold_has(how):
    def is_certified(random):
        frame = pl.DataFrame({"label": random.random(2000) < 0.79, "score": random.random(2000)})
        options = {"subject_to": ["precision >= 0.81"], "require": []}
        options[how].append("precision.low >= 0.79")
        return evalcli.sweep(frame, best="recall", **options).passed

    assert sum(map(is_certified, np.random.default_rng(0).spawn(100))) <= 3


def test_steps_are_exact_decimals():
    table = evalcli.sweep(write("p.csv", FOUR_ROWS), step=0.1).table
    assert table["threshold"].tolist() == [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]


@pytest.mark.parametrize("seed", range(4))
def test_other_scores_go_by_quantiles(seed):
    frame = predictions("binary", seed, rows=97).with_columns(pl.col("score") * 40 - 7)
    expected = np.unique(np.quantile(frame["score"], np.arange(11) / 10, method="inverted_cdf"))
    assert evalcli.sweep(frame, step=0.1).table["threshold"].tolist() == expected.tolist()


def test_no_qualifying_threshold_fails_as_a_gate(cli):
    write("p.csv", "label,score\n0,0.9\n1,0.6\n0,0.2\n")
    outcome = cli("sweep p.csv --subject-to 'precision>=0.9' --require 'recall>0' --format json")
    assert (outcome.status, outcome.json["best"]) == (1, None)
    assert [gate["passed"] for gate in outcome.json["gates"]] == [False, False]


@pytest.mark.parametrize(("seed", "weight"), [(0, None), (1, None), (1, "n")])
def test_points_enclose_the_stated_areas(seed, weight):
    roc, pr = evalcli.curve(predictions("binary", seed), weight=weight).curves
    assert np.trapezoid(roc.points[:, 1], roc.points[:, 0]) == pytest.approx(roc.area)
    assert np.diff(pr.points[:, 0]) @ pr.points[1:, 1] == pytest.approx(pr.area)


def test_enclosing_is_decided_on_the_full_curves():
    label = np.tile([1, 0, 0], 20_000)
    better = np.arange(len(label), 0, -1) + 3000.5 * label
    worse = np.arange(len(label), 0, -1) + 0.5 * label
    frame = pl.DataFrame({"label": label, "a": better, "b": worse})
    assert [(it.kind, it.better) for it in evalcli.curve(frame, score=["a", "b"]).dominance] == [
        ("roc", "a"),
        ("pr", "a"),
    ]
    # One negative on top, of 40,000, is far too little to see in a drawing.
    better[1] = 1e9
    assert evalcli.curve(frame.with_columns(a=better), score=["a", "b"]).dominance == []


def test_a_curve_for_each_class_or_group():
    frame = predictions("multiclass", 0)
    areas = {it.model: it.area for it in evalcli.curve(frame, kind="roc").curves}
    assert areas == {name: values["auc"] for name, values in evalcli.score(frame).per_class.items()}
    frame = predictions("binary", 0)
    areas = [it.area for it in evalcli.curve(frame, kind="pr", by="g").curves]
    assert areas == pytest.approx([it.metrics["ap"] for it in evalcli.score(frame, metrics="ap", by="g").groups])


@pytest.mark.parametrize(("name", "start"), [("f.png", b"\x89PNG"), ("f.svg", b"<?xml")])
def test_figures_are_saved(name, start, tmp_path):
    evalcli.curve(SAMPLES / "preds.csv", SAMPLES / "old_preds.csv", kind="roc,pr,calibration", output=name)
    assert (tmp_path / name).read_bytes().startswith(start)


def test_a_likelihood_ratio_without_a_false_positive_is_undefined_and_never_the_best():
    frame = {"label": [1, 1, 0, 1, 0], "score": [0.9, 0.8, 0.7, 0.6, 0.5]}
    result = evalcli.sweep(frame, all=True, best="lr_pos")
    assert (result.best["threshold"], result.best["lr_pos"]) == (0.6, 2)
    assert np.isnan(result.table["lr_pos"][-2:]).all()
