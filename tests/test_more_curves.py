"""Calibration, cost, decision, gain and regression curves; falling scores; and figures."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from cases import predictions
from conftest import SAMPLES
from scipy import special
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve
from statsmodels.stats.proportion import proportion_confint

import evalcli
from evalcli.curves.axes import axis_over
from evalcli.curves.kinds import KINDS

each_seed = pytest.mark.parametrize("seed", range(4))
OF_VALUES = ["predicted", "residual"]


def only(frame, kind, **options):
    (curve,) = evalcli.curve(frame, kind=kind, **options).curves
    return curve


def test_calibration_has_bins_of_equal_count_with_wilsons_interval():
    frame = predictions("binary", 0)
    curve = only(frame, "calibration", bins=8, level=0.9)
    observed, predicted = calibration_curve(frame["label"], frame["score"], n_bins=8, strategy="quantile")
    assert curve.points == pytest.approx(np.column_stack([predicted, observed]))
    expected = np.column_stack([[25] * 8, *proportion_confint(observed * 25, 25, 0.1, "wilson")])
    assert np.array([(it.rows, it.low, it.high) for it in curve.bins]) == pytest.approx(expected)


def test_ties_stay_in_one_bin():
    curve = only({"label": [0, 1] * 50, "score": [0.2] * 70 + [0.9] * 30}, "calibration")
    assert ([it.rows for it in curve.bins], curve.points[:, 0].tolist()) == ([70, 30], pytest.approx([0.2, 0.9]))


@each_seed
@pytest.mark.parametrize("rows", [12, 200, 150_000])
def test_the_cost_curve_is_the_lowest_of_every_thresholds_line(seed, rows):
    frame = predictions("binary", seed, rows)
    fpr, tpr, _ = sk.roc_curve(frame["label"], frame["score"], sample_weight=frame["w"])
    curve, x = only(frame, "cost", weight="w"), np.linspace(0, 1, 201)
    lowest = np.array([(fpr * (1 - it) + (1 - tpr) * it).min() for it in x])
    assert np.interp(x, *curve.points.T) == pytest.approx(lowest, abs=1e-9)
    assert curve.area == pytest.approx(np.trapezoid(lowest, x), abs=1e-4)


@each_seed
def test_net_benefit_and_gains(seed):
    frame = predictions("binary", seed)
    y, score, risks = frame["label"].to_numpy(), frame["score"].to_numpy(), np.arange(1, 100) / 100
    benefits = [((score >= t) * np.where(y, 1, -t / (1 - t))).mean() for t in risks]
    assert only(frame, "decision").points == pytest.approx(np.column_stack([risks, benefits]))
    if not seed % 2:
        assert only(frame.with_columns(score=special.logit(score)), "decision", logits=True).points[
            :, 1
        ] == pytest.approx(benefits)
    recalls = evalcli.score(frame, metrics=[f"recall@{it}%" for it in (1, 12.5, 60, 100)]).metrics
    assert np.interp([0.01, 0.125, 0.6, 1], *only(frame, "gain").points.T) == pytest.approx(list(recalls.values()))


def test_regression_is_drawn_by_default_and_every_row_counts():
    frame = predictions("regression", 0, 100_000)
    predicted, residual = evalcli.curve(frame).curves
    means = (
        frame.sort("pred")
        .group_by(bin=pl.int_range(pl.len()) // 10_000, maintain_order=True)
        .agg(pl.mean("pred", "label"))
    )
    assert predicted.points == pytest.approx(means.select("pred", "label").to_numpy())
    assert residual.points[:, 1] == pytest.approx((means["label"] - means["pred"]).to_numpy())
    assert predicted.density.rows.sum() == residual.density.rows.sum() == 100_000


@pytest.mark.parametrize("kind", KINDS)
def test_a_count_equals_repeated_rows(kind):
    frame = predictions("regression" if kind in OF_VALUES else "binary", 1)
    counted, repeated = only(frame, kind, count="n"), only(frame[np.repeat(np.arange(200), frame["n"])], kind)
    assert (counted.points, [it.rows for it in counted.bins]) == (
        pytest.approx(repeated.points),
        [it.rows for it in repeated.bins],
    )


def test_calibration_intervals_are_the_sandwichs():
    frame = predictions("binary", 0)
    y, x = frame["label"].to_numpy(), special.logit(frame["score"].to_numpy())
    found = evalcli.score(frame, metrics="cal_slope,cal_intercept", ci=True).intervals
    models = {"cal_slope": (sm.add_constant(x), None), "cal_intercept": (np.ones(200), x)}
    for name, (columns, offset) in models.items():
        fitted = sm.GLM(y, columns, sm.families.Binomial(), offset=offset).fit(cov_type="HC0")
        assert (found[name].low, found[name].high) == pytest.approx(fitted.conf_int()[-1], abs=2e-3)


@pytest.mark.parametrize("score", [[0.1, 0.2, 0.8, 0.9], [0.3] * 4, [0.0, 0.6, 0.4, 0.9], [0.1, 0.5, 0.5, 0.9]])
def test_a_slope_that_does_not_exist_is_undefined(score):
    assert evalcli.score({"label": [0, 0, 1, 1], "score": score}, metrics="cal_slope").metrics == {"cal_slope": None}


def test_risks_far_off_still_settle_and_nearer_to_1_is_better():
    frame = predictions("binary", 0, 3000)
    log_odds = special.logit(frame["score"].to_numpy())
    plain, far = (
        evalcli.score({"label": frame["label"], "score": it}, logits=True, metrics="cal_slope,cal_intercept").metrics
        for it in (log_odds, 30 * log_odds - 20)
    )
    assert (far["cal_slope"], far["cal_intercept"] is None) == (pytest.approx(plain["cal_slope"] / 30), False)
    both = frame.with_columns(score=special.expit(1.5 * log_odds - 0.3), other=special.expit(0.5 * log_odds - 2))
    result = evalcli.compare(both, score=["other", "score"], metrics="cal_slope,oe", require="oe better", resamples=100)
    assert ([it.better for it in result.comparisons], result.passed) == (["score", "score"], True)


def test_top_rows_need_enough_rows_and_no_weights():
    with pytest.raises(evalcli.UsageError, match="counts rows"):
        evalcli.score(predictions("binary", 0), metrics="lift@5", weight="w")
    assert evalcli.score({"label": [0, 1], "score": [0.1, 0.9]}, metrics="precision@3,lift@2").metrics == {
        "precision@3": None,
        "lift@2": 1,
    }


@each_seed
def test_falling_scores_give_what_their_negatives_do(seed):
    frame = predictions("binary", seed).with_columns(score=pl.col("score") * 100 - 700, other=pl.col("w"))
    turned, falling = frame.with_columns(-pl.col("score", "other")), {"lower_is_positive": True}
    options = {"metrics": "auc,f1,lift@10%,recall@fpr=0.2", "by": "g", "ci": True, "resamples": 30}
    one, other = (
        evalcli.score(frame, threshold=-650, **options),
        evalcli.score(turned, threshold=650, **options, **falling),
    )
    assert (one.metrics, one.groups, one.thresholds) == (
        other.metrics,
        other.groups,
        {name: -it for name, it in other.thresholds.items()},
    )
    one, other = (
        evalcli.sweep(frame, all=True, require="f1 > 0.5"),
        evalcli.sweep(turned, all=True, require="f1 > 0.5", **falling),
    )
    assert (one.best | {"threshold": -one.best["threshold"]}, one.gates) == (other.best, other.gates)
    assert [other.table[it].tolist() for it in ("threshold", "tp")] == [
        (-one.table["threshold"])[::-1].tolist(),
        one.table["tp"][::-1].tolist(),
    ]
    assert only(turned, "cost", **falling).area == only(frame, "cost").area
    models = {"score": ["score", "other"]}
    assert evalcli.compare(turned, **models, **falling).comparisons == evalcli.compare(frame, **models).comparisons
    worst = evalcli.diagnose(turned, threshold=650, **falling).worst
    assert [(it.line, -it.score) for it in worst] == [
        (it.line, it.score) for it in evalcli.diagnose(frame, threshold=-650).worst
    ]


def test_falling_scores_are_no_probabilities_and_rank_documents():
    rows, falling = {"q": [1] * 4, "label": [1, 0, 1, 0], "score": [0.1, 0.3, 0.4, 0.9]}, {"lower_is_positive": True}
    assert list(evalcli.score(rows, **falling).metrics) == ["auc", "ap"]
    assert evalcli.sweep(rows, step=0.5, **falling).table["fp"].tolist() == [0, 1, 2]
    assert evalcli.score(rows, query="q", metrics="mrr", **falling).metrics == {"mrr": 1}
    tagged = evalcli.score(
        {"y_a": rows["label"], "p_a": rows["score"]}, label="y_{class}", proba="p_{class}", threshold=0.3, **falling
    )
    assert (tagged.metrics["auc"], tagged.metrics["recall_micro"]) == (0.75, 0.5)
    with pytest.raises(evalcli.UsageError, match="no probabilities"):
        evalcli.score(rows, metrics="brier", **falling)


@each_seed
def test_an_axis_holds_its_values_and_labels_its_ticks_truly(seed):
    random = np.random.default_rng(seed)
    for _ in range(200):
        values = (random.normal(size=2) + random.choice([0, 3, 1000])) * 10.0 ** random.integers(-4, 10)
        axis = axis_over(values)
        assert axis.low <= values.min() <= values.max() <= axis.high <= axis.low + 2 * np.ptp(values)
        read = [float(it.replace("k", "e3").replace("M", "e6").replace("G", "e9")) for it in axis.labels]
        assert read == pytest.approx(axis.ticks, abs=(axis.high - axis.low) / 100)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rows", [3, 5000])
def test_every_kind_is_drawn_in_every_medium(kind, rows, cli, monkeypatch):
    frame = predictions("regression" if kind in OF_VALUES else "binary", 0, rows)
    frame.with_columns(g=pl.format("$<b>{}$", pl.col("g"))).write_csv("p.csv")
    monkeypatch.setenv("COLUMNS", "80")
    for flags in ("", "--ascii", "--by g"):
        done = cli(f"curve p.csv --kind {kind},{kind} {flags}")
        assert (done.status, max(map(len, done.out.splitlines())) <= 80, KINDS[kind].y_label in done.out) == (
            0,
            True,
            True,
        )
        assert done.out.isascii() == (flags == "--ascii")
    assert cli(f"curve p.csv --kind {kind} -o f.pdf --report r.html").status == 0
    assert Path("f.pdf").read_bytes().startswith(b"%PDF")
    assert KINDS[kind].x_label in Path("r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("line", "drawn"),
    [
        ("score preds.csv", ["true positive rate", "observed share"]),
        ("score diabetes_preds.csv", ["residual: truth - prediction"]),
        ("score orders.csv --by country --metrics f1 --ci", ["f1 by country"]),
        ("sweep preds.csv --all", ["At each threshold"]),
        ("compare old_preds.csv preds.csv --by fold", ["difference from old_preds"]),
        ("compare --results benchmark.csv", ["mean rank"]),
        ("fit visits.csv --model logit --features pressure", ["Odds ratios"]),
        ("run ../configs/run_learners.yaml", ["true positive rate", "difference from"]),
    ],
)
def test_pages_have_their_figures_and_nothing_to_fetch(line, drawn, cli, project, monkeypatch):
    monkeypatch.chdir("sample_data")
    assert cli(f"{line} --report r.html").status == 0
    page = Path("r.html").read_text(encoding="utf-8")
    figures = "".join(re.findall("<svg.*?</svg>", page, re.DOTALL))
    assert ([it for it in drawn if it not in figures], "<script" in page, len(page) < 1e6) == ([], False, True)
    assert all(it.startswith(("#", "data:")) for it in re.findall('href="([^"]*)', page))


def test_bold_marks_the_best_value_and_slices_show_their_positives(cli):
    frame = predictions("binary", 0).with_columns(other=pl.col("score") / 2)
    frame.write_csv("p.csv")
    table = cli("compare p.csv --score score --score other --metrics recall,fpr --format markdown").out
    assert re.findall(r"(score|other) \| \*\*0", table) == ["score", "other"]
    assert [it.positives for it in evalcli.score(frame, by="g").groups] == frame.group_by("g").sum().sort("g")[
        "label"
    ].to_list()
    assert "positives" in cli(f"score {SAMPLES / 'preds.csv'} --by fold --metrics f1").out
