"""JSON arrays, Arrow, zstd and tables with spaces; and columns as common tools name them."""

import json
from pathlib import Path

import polars as pl
import pytest
from cases import predictions
from conftest import write

import evalcli
from evalcli.formats.stored import zstd

FRAME = predictions("binary", 0).select("label", "score", note=pl.lit('a "b", [c] {d}\\'))


def r_table(row_names):
    rows = [f'{label} {score!r} "a, b"' for label, score, _ in FRAME.rows()]
    rows = [f'"{at + 1}" {row}' for at, row in enumerate(rows)] if row_names else rows
    return '"label" "score" "my note"\n' + "\n".join(rows) + "\n"


WRITERS = {
    "one-line.json": lambda name: FRAME.write_json(name),
    "indented.json": lambda name: write(name, json.dumps(FRAME.to_dicts(), indent=2).replace("\n", "\r\n")),
    "powershell.json": lambda name: write(name, json.dumps(FRAME.to_dicts(), indent=2), "utf-16"),
    "p.feather": lambda name: FRAME.write_ipc(name, compression="lz4"),
    "stream.arrow": lambda name: FRAME.write_ipc_stream(name),
    "p.csv.zst": lambda name: write(name, zstd().compress(FRAME.write_csv().encode())),
    "r.txt": lambda name: write(name, r_table(False)),
    "row-names.txt": lambda name: write(name, r_table(True)),
    "aligned.txt": lambda name: write(
        name, " label  score\n" + "".join(f"{a:6} {b!r:>24}\n" for a, b, _ in FRAME.rows())
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_it_is_scored_and_split_in_its_own_format(name):
    WRITERS[name](name)
    assert evalcli.score(name).metrics == evalcli.score(FRAME).metrics
    output = evalcli.split(name, kfold=4).output
    assert Path(output).read_bytes()[:1] == Path(name).read_bytes()[:1]
    folds = evalcli.score(FRAME.hstack(evalcli.split(FRAME, kfold=4).columns), by="fold").groups
    assert evalcli.score(output, by="fold").groups == folds


def test_a_long_json_array_is_cut_anywhere():
    rows = [{"t": '\\"' * (at % 7) + "],{\\" * (at % 50), "label": at % 2, "pred": at % 4 // 2} for at in range(90_000)]
    result = evalcli.score(write("p.json", json.dumps(rows)), metrics="accuracy")
    assert (result.rows, result.metrics["accuracy"]) == (90_000, 0.5)
    evalcli.split("p.json", kfold=2, output="o.json")
    assert [row["t"] for row in json.loads(Path("o.json").read_text())] == [row["t"] for row in rows]


ROW = '{"label": 1, "pred": 1}'


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (f"[{ROW}, {ROW}", "cut short"),
        (f"[{ROW}]\n[{ROW}]\n", "goes on after"),
        (f"[{ROW}, {ROW} {ROW}]", "item 2: this is not a JSON object"),
        (f"[{ROW}, {ROW}, 5]", "item 3: this is not a JSON object"),
        (f'[{ROW},\n\n{{"label": 0}}]', "item 2, column 'pred'"),
        ("[]", "is empty"),
    ],
)
def test_a_broken_json_array_stops(text, says):
    with pytest.raises(evalcli.UsageError, match=says):
        evalcli.score(write("p.json", text))


def test_cut_zstd_stops():
    with pytest.raises(evalcli.UsageError, match="Cannot read"):
        evalcli.score(write("p.zst", zstd().compress(FRAME.write_csv().encode())[:-9]))


def test_a_column_of_prose_is_no_table_with_spaces():
    write("p.csv", "my text\ngood day\nbad day\nfine day\nno day\n")
    assert Path(evalcli.split("p.csv", kfold=2).output).read_text().startswith("my text,fold\n")


BINARY = ["1,1,0.2,0.8", "1,0,0.6,0.4", "0,1,0.45,0.55", "0,0,0.9,0.1"]


@pytest.mark.parametrize(
    "header",
    [
        "y,Prediction (y),P (y=0),P (y=1)",
        "Churn,Prediction (Churn),P (Churn=0),P (Churn=1)",
        "class,prediction(class),confidence(0),confidence(1)",
        "Bought,I_Bought,P_Bought0,P_Bought1",
        "Bought,other,P_Bought0,P_Bought1",
        "true_class,pred_class,p_0,p_1",
        "churned,predicted_churned,p0,p1",
    ],
)
def test_names_of_common_tools(header):
    result = evalcli.score(write("p.csv", "\n".join([header, *BINARY])), metrics="auc,accuracy")
    assert (result.metrics, result.settings["columns"]["label"]) == (
        {"auc": 0.75, "accuracy": 0.5},
        header.split(",")[0],
    )


@pytest.mark.parametrize(
    "header", ["actual_cycles,predicted_cycles,x", "price_true,price_pred,x", "Price,Predicted Price,class"]
)
def test_a_truth_beside_its_prediction(header):
    assert evalcli.score(write("p.csv", f"{header}\n1.5,2,1\n2.5,2,0\n"), metrics="mae").metrics == {"mae": 0.5}


@pytest.mark.parametrize(
    "header",
    ["actual_cycles,predicted_cost,x,z", "actual_a,predicted_a,actual_b,predicted_b", "label,predicted_cost,x,z"],
)
def test_names_that_leave_doubt_stop(header):
    with pytest.raises(evalcli.UsageError, match=r"--label|--pred"):
        evalcli.score(write("p.csv", f"{header}\n1.5,2,1,1\n2.5,2,0,1\n"), metrics="mae")


def test_bigquery_ml():
    rows = [
        {
            "sold": a,
            "predicted_sold": b,
            "predicted_sold_probs": [{"label": "1", "prob": float(d)}, {"label": "0", "prob": float(c)}],
        }
        for a, b, c, d in (row.split(",") for row in BINARY)
    ]
    write("p.json", "\n".join(map(json.dumps, rows)))
    assert evalcli.score("p.json", metrics="auc,accuracy").metrics == {"auc": 0.75, "accuracy": 0.5}
