from fractions import Fraction
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from conftest import SAMPLES, write
from scipy import stats
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.preprocessing import StandardScaler

import evalcli

FACTORY = SAMPLES / "factory.csv"


def mixed(rows=200):
    random = np.random.default_rng(0)
    x, z, kind = random.normal(1000, 50, rows), random.normal(size=rows), random.choice(["a", "b", "c"], rows)
    signal = 0.02 * (x - 1000) + (kind == "c")
    return pl.DataFrame({"x": x, "z": z, "kind": kind, "y": signal + random.normal(size=rows)})


@pytest.mark.parametrize("model", ["linear", "logit", "probit"])
def test_it_agrees_with_statsmodels_on_the_raw_columns(model):
    frame = mixed() if model == "linear" else mixed().with_columns(y=(pl.col("y") > 0).cast(int))
    reference = getattr(smf, model.replace("linear", "ols"))(
        "y ~ x + z + kind", pd.DataFrame(frame.to_dict(as_series=False))
    ).fit(disp=False)
    result = evalcli.fit(frame, model=model, level=0.9)
    names = {"intercept": "Intercept", "x": "x", "z": "z", "kind[b]": "kind[T.b]", "kind[c]": "kind[T.c]"}
    assert (list(result.coefficients), result.reference_levels) == (list(names), {"kind": "a"})
    for ours, theirs in names.items():
        it = result.coefficients[ours]
        expected = [
            *(column[theirs] for column in (reference.params, reference.bse, reference.tvalues, reference.pvalues)),
            *reference.conf_int(0.1).loc[theirs],
        ]
        assert [it.estimate, it.std_error, it.statistic, it.p, it.low, it.high] == pytest.approx(expected, rel=1e-6)
        assert it.odds_ratio == (pytest.approx(np.exp(it.estimate)) if model == "logit" else None)
    r2 = reference.rsquared if model == "linear" else reference.prsquared
    assert [result.fit[name] for name in ("r2", "log_likelihood", "aic")] == pytest.approx(
        [r2, reference.llf, reference.aic]
    )


def exact_least_squares(columns, y):
    """Gauss-Jordan on the normal equations, in fractions."""
    size = len(columns)
    rows = [
        [sum(map(Fraction.__mul__, a, b)) for b in [*columns, y]] + [Fraction(a is b) for b in columns] for a in columns
    ]
    for at in range(size):
        rows[at] = [it / rows[at][at] for it in rows[at]]
        rows = [
            row if place == at else [a - row[at] * b for a, b in zip(row, rows[at], strict=True)]
            for place, row in enumerate(rows)
        ]
    slopes = [row[size] for row in rows]
    residual = sum(
        (it - sum(map(Fraction.__mul__, slopes, point))) ** 2 for it, *point in zip(y, *columns, strict=True)
    )
    return list(map(float, slopes)), [
        float(residual / (len(y) - size) * rows[at][size + 1 + at]) ** 0.5 for at in range(size)
    ]


def test_a_tenth_degree_polynomial_keeps_its_digits():
    random = np.random.default_rng(0)
    x = [Fraction(int(it), 100) for it in random.integers(-880, -310, 80)]
    y, powers = (
        [Fraction(int(it), 1000) for it in random.integers(700, 900, 80)],
        [[it**n for it in x] for n in range(11)],
    )
    frame = pl.DataFrame({f"x{n}": list(map(float, powers[n])) for n in range(1, 11)} | {"y": list(map(float, y))})
    terms = evalcli.fit(frame, model="linear").coefficients.values()
    slopes, errors = exact_least_squares(powers, y)
    assert ([it.estimate for it in terms], [it.std_error for it in terms]) == (
        pytest.approx(slopes, rel=1e-5),
        pytest.approx(errors, rel=1e-5),
    )


def test_the_weather_only_seems_to_matter():
    assert evalcli.fit(FACTORY, label="output", model="linear", features="weather").coefficients["weather"].p < 0.001
    tested = evalcli.fit(FACTORY, label="output", model="linear")
    assert "cannot tell weather from zero" in tested.verdict
    lasso = evalcli.fit(FACTORY, label="output", model="linear", penalty="lasso")
    assert [(it.estimate == 0, it.p) for it in lasso.coefficients.values()] == [(False, None)] * 3 + [(True, None)]


@pytest.mark.parametrize(("model", "penalty"), list(product(["linear", "logit"], ["ridge", "lasso"])))
def test_a_penalty_gives_scikit_learns_fit_in_the_users_units(model, penalty):
    frame = mixed().drop("kind").with_columns(pl.col("y") if model == "linear" else pl.col("y") > 0)
    result = evalcli.fit(frame, model=model, penalty=penalty)
    strength, scaler = result.fit["strength"], StandardScaler().fit(frame[:, :2].to_numpy())
    reference = Lasso(strength, tol=1e-9) if penalty == "lasso" else Ridge(200 * strength)
    if model == "logit":
        reference = LogisticRegression(
            C=1 / (200 * strength), l1_ratio=int(penalty == "lasso"), solver="saga", tol=1e-9, max_iter=9999
        )
    slopes = reference.fit(scaler.transform(frame[:, :2].to_numpy()), frame["y"]).coef_.ravel() / scaler.scale_
    expected = [np.ravel(reference.intercept_)[0] - slopes @ scaler.mean_, *slopes]
    assert [it.estimate for it in result.coefficients.values()] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("change", "model", "message"),
    [
        ({"w": pl.col("x") * 0.1 - pl.col("z")}, "linear", "'w' is exactly collinear with 'x', 'z'"),
        ({"w": 3}, "linear", "'w' is constant"),
        ({"w": pl.format("n{}", pl.int_range(200))}, "linear", "like an id"),
        ({"z": pl.when(pl.col("z") < 2).then("z")}, "linear", "--drop-missing"),
        ({"y": pl.col("z") > 0}, "logit", "separation: 'z' alone"),
        ({"y": (pl.col("y") > 0) | (pl.col("kind") == "c")}, "probit", r"separation: 'kind\[c\]' alone"),
        ({"y": (pl.col("y") > 0) | (pl.col("kind") == "a")}, "logit", r"separation: 'kind\[b\]', 'kind\[c\]' together"),
        ({"y": pl.col("z") + (pl.col("x") - 1000) / 50 > 0}, "logit", "separation: 'x', 'z' together"),
        ({"y": pl.col("z") + (pl.col("x") - 1000) / 50 > 0}, "probit", "separation: 'x', 'z' together"),
        ({"y": pl.col("kind")}, "logit", "two classes"),
    ],
)
def test_what_has_no_estimate_stops(change, model, message):
    with pytest.raises(evalcli.UsageError, match=message):
        evalcli.fit(mixed().with_columns(**change), model=model)


def test_an_exact_fit_claims_no_p_values():
    result = evalcli.fit(write("d.csv", "x,z,y\n1,5,3\n2,1,5\n3,7,7\n4,2,9\n5,2,11\n"), model="linear")
    assert [(round(it.estimate, 9), it.p) for it in result.coefficients.values()] == [(1, None), (2, None), (0, None)]


@pytest.mark.parametrize("seed", range(8))
def test_the_version_space_is_every_rule_that_fits(seed):
    table = np.random.default_rng(seed).choice(["u", "v", "w"], (7, 4))
    table[0, :2], table[1, 0] = "u", "v"
    fits = (table[:, :2] == "u").all(1)
    result = evalcli.fit(
        pl.DataFrame(table.tolist(), schema=list("abcd"), orient="row").with_columns(label=fits), model="concept"
    )
    rules = list(product(*([*set(column), "*"] for column in table.T)))
    expected = {rule for rule in rules if (((table == rule) | (np.array(rule) == "*")).all(1) == fits).all()}
    found = [tuple(rule.values()) for rule in result.version_space]
    assert (result.hypothesis_space, set(found)) == (len(rules) + 1, expected)
    assert found == sorted(found, key=lambda rule: rule.count("*"))


def test_a_version_space_too_large_to_list_is_refused():
    frame = pl.DataFrame({f"c{it}": ["u", "v"] for it in range(30)} | {"label": [1, 0]})
    with pytest.raises(evalcli.UsageError, match="too large to list"):
        evalcli.fit(frame, model="concept")


def test_positive_rows_alone_leave_every_generalisation():
    rules = evalcli.fit(write("d.csv", "a,b,y\nu,p,1\nu,q,1\n"), model="concept").version_space
    assert rules == [{"a": "u", "b": "*"}, {"a": "*", "b": "*"}]
    with pytest.raises(evalcli.UsageError, match="any value"):
        evalcli.fit(write("d.csv", "a,y\n*,1\nk,0\n"), model="concept")


def for_model(model, rows=200):
    frame = mixed(rows).with_columns(site=np.arange(rows) % 25)
    frame = frame if model == "linear" else frame.with_columns(y=(pl.col("y") > 0).cast(int))
    table = pd.DataFrame(frame.to_dict(as_series=False))
    return frame, lambda terms, **how: getattr(smf, model.replace("linear", "ols"))(f"y ~ {terms}", table).fit(
        disp=False, **how
    )


@pytest.mark.parametrize("model", ["linear", "logit", "probit"])
@pytest.mark.parametrize("rows", [200, 120_000])
def test_each_variable_is_tested_against_the_model_without_it(model, rows):
    frame, fitted = for_model(model, rows)
    result, full = evalcli.fit(frame, model=model, exclude="site"), fitted("x + z + kind")
    for name, test in result.variables.items():
        without = fitted(f"x + z + kind - {name}")
        ratio = 2 * (full.llf - without.llf)
        expected = (
            full.compare_f_test(without) if model == "linear" else (ratio, stats.chi2.sf(ratio, test.df), test.df)
        )
        assert (test.statistic, test.p, test.df) == pytest.approx(expected, rel=1e-6)
    assert [it.df for it in result.variables.values()] == [1, 1, 2]


def test_the_verdict_and_the_marks_rest_on_the_joint_test(cli):
    # Against a rare reference, no single level stands out.
    kind = np.array(["a"] * 2 + ["b", "c"] * 60)
    y = np.where(kind == "a", 0.5, kind == "b") + np.tile([-1, -1, 1, 1], 31)[:122] * np.where(kind == "a", 0, 1)
    pl.DataFrame({"kind": kind, "y": y}).write_csv("d.csv")
    result = evalcli.fit("d.csv", model="linear")
    assert min(it.p for it in result.coefficients.values()) > 0.4
    assert result.verdict == "These rows tell kind from zero."
    assert "?" not in cli("fit d.csv --model linear").out


def test_an_odds_ratio_is_shown_with_its_own_interval(cli):
    frame, fitted = for_model("logit")
    frame.write_csv("d.csv")
    low, high = np.exp(fitted("x + z + kind").conf_int().loc["z"])
    term = evalcli.fit("d.csv", model="logit", exclude="site").coefficients["z"]
    assert (term.odds_ratio_low, term.odds_ratio_high) == pytest.approx((low, high))
    assert f"{term.odds_ratio:.4f} ({low:.4f} to {high:.4f})" in cli("fit d.csv --model logit --exclude site").out


def test_a_reference_level_and_numbers_as_categories():
    frame, fitted = for_model("linear")
    result = evalcli.fit(frame, model="linear", categorical="site", reference=["kind=c", "site=10"])
    expected = fitted("x + z + C(kind, Treatment('c')) + C(site, Treatment(10))").params
    assert result.reference_levels == {"kind": "c", "site": "10"}
    assert sorted(it.estimate for it in result.coefficients.values()) == pytest.approx(sorted(expected))
    for reference, message in {"kind=d": "levels of 'kind'", "x=1": "--categorical", "kind": "COL=LEVEL"}.items():
        with pytest.raises(evalcli.UsageError, match=message):
            evalcli.fit(frame, model="linear", reference=reference)


@pytest.mark.parametrize("model", ["linear", "logit", "probit"])
def test_errors_and_tests_allow_for_clusters(model):
    frame, fitted = for_model(model)
    expected = fitted("kind + x + z", cov_type="cluster", cov_kwds={"groups": frame["site"].to_numpy()}, use_t=True)
    result = evalcli.fit(frame, model=model, cluster="site")
    assert [result.coefficients[it].std_error for it in "xz"] == pytest.approx(expected.bse[["x", "z"]].tolist())
    assert result.coefficients["z"].p == pytest.approx(2 * stats.t.sf(abs(expected.tvalues["z"]), 24))
    joint = expected.f_test(np.eye(5)[1:3]).statistic
    assert (result.variables["kind"].statistic, result.variables["kind"].p) == pytest.approx(
        (joint, stats.f.sf(joint, 2, 24))
    )


def test_too_few_clusters_give_no_errors():
    frame = for_model("linear")[0]
    few = evalcli.fit(frame.with_columns(pl.col("site") % 5), model="linear", cluster="site")
    assert ({it.std_error for it in few.coefficients.values()}, few.variables) == ({None}, {})
    many_levels = evalcli.fit(
        frame.with_columns(k=np.arange(200) // 5), model="linear", cluster="site", categorical="k"
    )
    assert many_levels.verdict.endswith("have too few clusters to test k.")


def test_an_id_that_repeats_stops_until_its_rows_are_clustered():
    once = mixed().with_row_index("id")
    with pytest.raises(evalcli.UsageError, match=r"row 201.*--cluster"):
        evalcli.fit(pl.concat([once] * 4), model="linear")
    errors = [
        evalcli.fit(it, model="linear", cluster="id").coefficients["x"].std_error
        for it in (once, pl.concat([once] * 4))
    ]
    assert errors[1] == pytest.approx(errors[0], rel=0.02)


def test_a_configs_group_stops_until_it_is_the_cluster_or_excluded():
    frame, config = for_model("linear")[0], write("c.yaml", "columns: {group: site}\n")
    with pytest.raises(evalcli.UsageError, match="--cluster") as stopped:
        evalcli.fit(frame, model="linear", config=config)
    assert stopped.value.fix == ("--cluster", "site")
    for answer in ({"cluster": "site"}, {"exclude": "site"}):
        expected = evalcli.fit(frame, model="linear", **answer).coefficients
        assert evalcli.fit(frame, model="linear", config=config, **answer).coefficients == expected
