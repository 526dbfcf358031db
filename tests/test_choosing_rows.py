"""--where, slices by period and quantile, and --missing-as."""

from datetime import datetime

import numpy as np
import polars as pl
import pytest
from cases import predictions
from conftest import write

import evalcli
from evalcli.options.conditions import condition

CELLS = {
    "n": ["9", "100", "", "20.0", "1e3", "NA"],
    "word": ["b", "a b", "", " c ", "x == y", "NA"],
    "code": ["007", "7", "3.10", "3.1", "12345678901234567", "12345678901234568"],
    "flag": ["True", "false", "TRUE", "False", "true", ""],
    "iso": ["2026-03-01", "2026-03-02 00:00", "2026-03-02T10:30:00", "", "2025-12-31 23:59:59.5", "2026-11-01"],
    "zoned": [f"2026-03-02T0{hour}:00:00+02:00" for hour in range(6)],
    "local": ["01/03/2026", "02/03/2026", "13/03/2026", "", "31/12/2025", "01/11/2026"],
}


def kept(where, **options):
    pl.DataFrame({"row": range(6), "label": [0.5] * 6, "pred": [1.5] * 6, **CELLS}).write_csv("p.csv")
    result = evalcli.score("p.csv", where=where, by="row", metrics="mae", **options)
    assert result.rows + result.filtered == 6
    return [int(group.key["row"]) for group in result.groups]


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("n >= 20", [1, 3, 4]),
        ("n<20", [0]),
        ("n == 20", [3]),
        ("n != 20", [0, 1, 2, 4, 5]),
        ("n == (missing)", [2, 5]),
        ("n != (missing)", [0, 1, 3, 4]),
        ("word == c", [3]),
        ("word == a b", [1]),
        ("word == 'x == y'", [4]),
        ("word == NA", [5]),
        ("word == (missing)", [2]),
        ("word < b", [1, 5]),
        ("code == 007", [0]),
        ("code == '3.10'", [2]),
        ("code == 12345678901234568", [5]),
        ("flag == true", [0, 2, 4]),
        ("flag == 0", [1, 3]),
        ("iso >= 2026-03-02", [1, 2, 5]),
        ("iso < '2026-03-02 10:30'", [0, 1, 4]),
        ("iso == 2026-03-02", [1]),
        ("zoned >= 2026-03-02 04:00", [4, 5]),
        ("zoned >= 2026-03-02T01:00Z", [3, 4, 5]),
        ("local > 2026-03-01", [1, 2, 5]),
        (["n > 10", "word != c"], [1, 4]),
    ],
)
def test_conditions(where, rows):
    assert kept(where) == rows


@pytest.mark.parametrize(
    ("where", "says"),
    [
        ("word = b", "OP is one of"),
        ("n => 5", "OP is one of"),
        ("n <> 5", "one condition"),
        ("n > 5 and n < 50", "repeat --where"),
        ("word == b,n > 5", "repeat --where"),
        ("n > 1,000", "needs a number"),
        ("n > (missing)", "== or !="),
        ("word > 5", "line 2, column 'word'.*'b' is not a number"),
        ("iso > 01/03/2026", "needs a time"),
        ("iso > 2026-03-02T01:00Z", "no time with a zone"),
        ("word == B", "differ only in letter case"),
        ("word == bb", "No row .* Did you mean 'b'"),
        ("wrd == b", "Did you mean 'word'"),
    ],
)
def test_a_condition_that_cannot_be_read_stops(where, says):
    with pytest.raises(evalcli.UsageError, match=says):
        kept(where)


def test_match_settles_letter_case():
    assert kept("word == B", match="loose") == [0]
    assert kept("word != B", match="exact") == list(range(6))


@pytest.mark.parametrize("value", ["a", "a b", "it's", '"x"', "a and b > c", "=1", "<5", "x == y", "(missing)"])
@pytest.mark.parametrize("column", ["plain", "a > b", "P (y=1)"])
def test_a_condition_reads_back_as_it_is_spelled(column, value):
    made = condition("x == y")._replace(column=column, value=value, is_quoted=value == "(missing)")
    assert condition(str(made))[:3] == made[:3]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize("others", [5, 400_000])
def test_rows_left_out_have_no_say_at_all(suffix, others):
    """They look like another task, and come first."""
    wanted = predictions("binary", 1).select(pl.col("label").cast(pl.String), "score", split=pl.lit("test"))
    noise = pl.DataFrame({"label": np.arange(others) + 0.5}).cast(pl.String).with_columns(split=pl.lit("training set"))
    frame = pl.concat([noise, wanted], how="diagonal")
    {"csv": frame.write_csv, "jsonl": frame.write_ndjson, "parquet": frame.write_parquet}[suffix]("p")
    result = evalcli.score("p", where="split == test")
    assert (result.rows, result.filtered, result.metrics) == (200, others, evalcli.score(wanted).metrics)
    assert "where='split == test'" in result.signature


def test_a_fault_keeps_its_line_among_rows_left_out(cli):
    write("p.csv", "id,s,label,score\n" + "9,no,1,oops\n" * 500_000 + "1,yes,1,0.5\n2,yes,0,\n1,yes,0,0.2\n")
    assert "line 500003, column 'score'" in cli("score p.csv --where 's == yes'").err
    assert "line 500004, column 'id'" in cli("score p.csv --where 's == yes' --drop-missing --ci").err


def test_counts_are_left_out_whole():
    frame = predictions("binary", 0)
    result = evalcli.score(frame, where="g != 1", count="n")
    assert (result.rows, result.filtered) == (frame.filter(pl.col("g") != 1)["n"].sum(), frame.filter(g=1)["n"].sum())


def test_tied_rows_that_are_counted_as_they_are_read():
    frame = predictions("binary", 1, rows=90_000)
    assert evalcli.score(frame, where="w > 1").metrics == pytest.approx(
        evalcli.score(frame.filter(pl.col("w") > 1)).metrics
    )


@pytest.mark.parametrize("predicted", ["1,1\n2,1\n3,0\n", "3,0\n2,1\n", "1,\n3,0\n2,1\n"])
def test_a_column_of_the_truth_chooses_the_predictions_too(predicted):
    write("t.csv", "id,split,label\n1,train,0\n2,test,1\n3,test,1\n")
    result = evalcli.score(write("p.csv", f"id,pred\n{predicted}"), truth="t.csv", where="split == test")
    assert (result.rows, result.metrics["accuracy"]) == (2, 0.5)


def test_files_paired_by_position_lose_the_same_rows():
    write("a.csv", "label,pred,g\n1,1,x\n1,0,y\n0,0,y\n0,1,x\n"), write("b.csv", "label,pred\n1,0\n1,1\n0,0\n0,1\n")
    result = evalcli.compare("a.csv", "b.csv", where="g == y")
    assert ([it.metrics["accuracy"] for it in result.models], result.filtered) == ([0.5, 1], 2)


def test_every_command_but_split_takes_where(cli):
    frame = predictions("binary", 0).with_columns(other=pl.col("score") ** 2)
    part = frame.filter(g=1).drop("g")
    models = {"tree": {"estimator": "sklearn.tree.DecisionTreeClassifier"}}
    for call in (
        lambda data, **it: evalcli.sweep(data, **it).best,
        lambda data, **it: evalcli.curve(data, **it).curves[0].area,
        lambda data, **it: evalcli.compare(data, score=["score", "other"], metrics="brier", **it).comparisons,
        lambda data, **it: evalcli.fit(data, model="logit", exclude="other", **it).coefficients,
        lambda data, **it: evalcli.run(data=data, kfold=3, models=models, **it).models,
    ):
        assert call(frame, where="g == 1") == call(part)
    assert cli("split p.csv --kfold 2 --where 'g == 1'").status == 2


def slices(values, by, **options):
    frame = {"x": values, "label": [0.5] * len(values), "pred": [1.5] * len(values)} | options.pop("more", {})
    return [(*it.key.values(), it.rows) for it in evalcli.score(frame, by=by, metrics="mae", **options).groups]


TIMES = [datetime(2027, 1, 3, 23, 30), datetime(2026, 12, 28), datetime(2026, 9, 30, 1), None]


@pytest.mark.parametrize(
    "spelling", [None, "%Y-%m-%dT%H:%M:%S-08:00", "%d/%m/%Y %H:%M", "%b %d, %Y %I:%M %p", "%Y%m%d"]
)
def test_calendar_periods(spelling):
    times = [it and it.strftime(spelling) for it in TIMES] if spelling else pl.Series(TIMES)
    found = {cut: slices(times, f"x:{cut}")[:-1] for cut in ("day", "week", "month", "quarter", "year")}
    assert found == {
        "day": [("2026-09-30", 1), ("2026-12-28", 1), ("2027-01-03", 1)],
        "week": [("2026-W40", 1), ("2026-W53", 2)],
        "month": [("2026-09", 1), ("2026-12", 1), ("2027-01", 1)],
        "quarter": [("2026-Q3", 1), ("2026-Q4", 1), ("2027-Q1", 1)],
        "year": [("2026", 2), ("2027", 1)],
    }


def test_days_that_could_be_months_stop_until_the_format_is_given():
    with pytest.raises(evalcli.UsageError, match="--time-format"):
        slices(["01/02/2026", "03/02/2026"], "x:month")
    assert slices(["01/02/2026", "03/02/2026 10:00"], "x:month", time_format="%d/%m/%Y") == [("2026-02", 2)]
    assert slices([0, 86_400 * 40], "x:month", time_format="%s") == [("1970-01", 1), ("1970-02", 1)]
    for values, row in (([17, 1_700_000_000], 1), (["2026-01-01", "soon"], 2)):
        with pytest.raises(evalcli.UsageError, match=f"row {row}, .* is no date"):
            slices(values, "x:month")


def test_quantile_bins_rise_and_keep_ties_together():
    values = [100, -5, 9, 9, 9, 9, 20, None, 1000.5]
    assert slices(values, "x:q4") == [("-5 to 9", 5), ("20", 1), ("100 to 1000.5", 2), ("(missing)", 1)]
    counted = slices([1, 2, 3, 4], "x:q2", count="n", more={"n": [5, 1, 1, 1]})
    assert counted == slices([1] * 5 + [2, 3, 4], "x:q2") == [("1", 5), ("2 to 4", 3)]


def test_by_takes_commas_unless_a_column_has_that_name():
    more = {"z": ["a", "b"], "x,z": ["c", "c"]}
    assert slices([1, 2], "z,x:q2", more=more) == [("a", "1", 1), ("b", "2", 1)]
    assert slices([1, 2], "x,z", more=more) == [("c", 2)]
    with pytest.raises(evalcli.UsageError, match="must end in :day"):
        slices([1, 2], "x:hour")


@pytest.mark.parametrize(
    ("label", "pred", "value", "metric", "expected"),
    [
        ("a b c a", ["a", "b", None, None], "(no answer)", "accuracy", 0.5),
        ("yes no yes no", ["yes", "no", None, "NA"], "(no answer)", "accuracy", 0.5),
        ("1 0 1 0", ["1", "0", None, None], "0", "recall", 0.5),
        ("1.5 2.5 3 4", ["1.5", "2.5", None, "NaN"], "0", "mae", 1.75),
    ],
)
def test_missing_as_fills_predictions(label, pred, value, metric, expected):
    rows = {"label": label.split(), "pred": pred}
    with pytest.raises(evalcli.UsageError, match=r"--missing-as.*--drop-missing"):
        evalcli.score(rows, metrics=metric)
    result = evalcli.score(rows, metrics=metric, missing_as=value)
    assert (result.rows, result.metrics[metric], result.settings["missing_as"]) == (4, expected, value)
    assert "Counted 2 missing values" in result.notes[0]


def test_missing_as_fills_no_label_and_changes_no_metrics_meaning():
    with pytest.raises(evalcli.UsageError, match="column 'label'"):
        evalcli.score({"label": ["a", None], "pred": ["a", "b"]}, missing_as="a")
    with pytest.raises(evalcli.UsageError, match="--task multiclass"):
        evalcli.score({"label": [0, 1, 1], "pred": [0, 1, None]}, missing_as="(no answer)", metrics="f1")
