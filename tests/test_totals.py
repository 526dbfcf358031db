"""Rows that sum up other rows stop a command, and rows that only have such a word are data."""

import numpy as np
import pandas as pd
import pytest
from conftest import write

import evalcli


def sales(rows, seed=0):
    random = np.random.default_rng(seed)
    actual = random.gamma(9, 11, rows).round(2)
    predicted = (actual + random.normal(0, 9, rows)).round(2)
    return pd.DataFrame({"region": np.repeat(["East", "West"], rows // 2), "actual": actual, "predicted": predicted})


def summary(frame, word, how="sum"):
    return pd.DataFrame([{"region": word, **frame[["actual", "predicted"]].agg(how).round(2)}])


def with_subtotals(frame, word, above=False):
    pieces = [[part, summary(part, word.format(region))] for region, part in frame.groupby("region")]
    return [piece for pair in pieces for piece in (pair[::-1] if above else pair)]


# The pieces of a table, and the first row that is no data, as a share of the data rows.
LAYOUTS = {
    "last": (lambda it: [it, summary(it, "Total")], 1),
    "first": (lambda it: [summary(it, "Total"), it], 0),
    "then an average": (lambda it: [it, summary(it, "Total"), summary(it, "Average", "mean")], 1),
    "an average alone": (lambda it: [it, summary(it, "Mean", "mean")], 1),
    "in German": (lambda it: [it, summary(it, "Gesamtergebnis")], 1),
    "an unknown word": (lambda it: [it, summary(it, "Razem")], 1),
    "no word": (lambda it: [it, summary(it, "")], 1),
    "no word, first": (lambda it: [summary(it, ""), it], 0),
    "subtotals": (lambda it: with_subtotals(it, "{} Total"), 0.5),
    "subtotals above": (lambda it: with_subtotals(it, "Subtotal", above=True), 0),
    "subtotals and a total": (lambda it: [*with_subtotals(it, "{} Total"), summary(it, "Grand Total")], 0.5),
    "subtotals with no word": (lambda it: with_subtotals(it, "{}"), 0.5),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("rows", [10, 30_000])
def test_a_summary_row_stops_at_its_line(layout, rows):
    pieces, place = LAYOUTS[layout]
    pd.concat(pieces(sales(rows))).to_csv("p.csv", index=False)
    with pytest.raises(evalcli.UsageError, match=rf"line {int(place * rows) + 2}: .*sum.*--skip-footer"):
        evalcli.score("p.csv", metrics="r2")


def test_skipping_the_last_line_does_not_excuse_the_subtotals():
    frame = sales(10)
    pd.concat(LAYOUTS["subtotals and a total"][0](frame)).to_csv("p.csv", index=False)
    with pytest.raises(evalcli.UsageError, match="line 7"):
        evalcli.score("p.csv", skip_footer=1)
    assert evalcli.score("p.csv", skip_footer=0).rows == 13


@pytest.mark.parametrize("form", ["frame", "JSON Lines", "decimal commas"])
def test_totals_are_found_in_any_format(form):
    table = pd.concat([sales(10), summary(sales(10), "Total")])
    if form == "JSON Lines":
        table = write("p.jsonl", table.to_json(orient="records", lines=True))
    elif form == "decimal commas":
        table = write("p.csv", table.to_csv(index=False, sep=";", decimal=","))
    with pytest.raises(evalcli.UsageError, match="'Total' marks a totals row"):
        evalcli.score(table)


def test_a_pivot_tables_margins():
    counts = pd.crosstab(pd.Series([*"aaabbbbc"], name="label"), pd.Series([*"aabbbbac"], name="pred"), margins=True)
    counts.stack().rename("n").to_csv("p.csv")
    with pytest.raises(evalcli.UsageError, match="line 5: 'All'"):
        evalcli.score("p.csv", count="n")


def test_an_average_below_a_table_of_results():
    scores = pd.DataFrame(np.random.default_rng(0).uniform(0.6, 0.9, (8, 3)).round(3), columns=[*"abc"])
    scores = scores.set_axis([f"set {it}" for it in range(8)]).rename_axis("dataset")
    scores.loc["Average"] = scores.mean().round(3)
    with pytest.raises(evalcli.UsageError, match="line 10: 'Average'"):
        evalcli.compare(results=write("r.csv", scores.to_csv()))


@pytest.mark.parametrize("word", ["Total", "Total Energies", "Average", "All", "Sum"])
@pytest.mark.parametrize("row", [0, 5, 11])
def test_a_company_with_such_a_name_is_data(word, row):
    frame = sales(12, seed=row)
    frame.loc[row, "region"] = word
    assert evalcli.score(write("p.csv", frame.to_csv(index=False))).rows == 12


def test_coarse_numbers_round_zero_are_data():
    for seed in range(150):
        random = np.random.default_rng([seed, 30])
        label = random.normal(size=30).round(1)
        frame = pd.DataFrame({"label": label, "pred": (label + random.normal(0, 0.1, 30)).round(1)})
        assert evalcli.score(frame, metrics="mae").rows == 30


def test_class_numbers_that_happen_to_add_up_twice_are_data():
    classes = [1, 0, 1, 2, 4, 1, 1, 1, 3, *[0, 2, 1, 5, 0, 1] * 9]
    assert evalcli.score(pd.DataFrame({"label": classes, "pred": classes})).rows == 63


def test_the_unmarked_total_of_gains_and_losses_stops():
    rows = pd.DataFrame({"label": [120.55, -98.1, 45.72, -60.01, 12.4], "pred": [101.3, -80.25, 51.0, -72.66, 9.1]})
    with pytest.raises(evalcli.UsageError, match="row 6: this row is the sum"):
        evalcli.score(pd.concat([rows, rows.sum().round(2).to_frame().T]))


@pytest.mark.parametrize("seed", range(20))
def test_a_class_called_average_is_data(seed):
    random = np.random.default_rng(seed)
    grades = random.choice(["good", "average", "poor"], (12, 2))
    frame = pd.DataFrame(grades, columns=["label", "pred"]).assign(stars=random.integers(1, 6, 12))
    assert evalcli.score(write("p.csv", frame.to_csv())).rows == 12
