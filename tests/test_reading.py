"""Files as people save them give the clean result, or a message that names the cause."""

import gzip
import shlex
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from cases import predictions
from conftest import FOUR_ROWS, process, write

import evalcli
from evalcli.formats import delimited

CLEAN = {"auc": 0.75, "f1": 0.5, "brier": pytest.approx(0.165)}
JSON_LINES = "".join(
    f'{{"label": {y}, "score": {s}}}\n' for y, s in [("true", 0.8), ("true", 0.4), ("false", 0.5), ("false", 0.1)]
)

ORDINARY = {
    "semicolons": "Label;Score\r\n1;0,8\r\n1;0,4\r\n0;0,5\r\n0;0,1\r\n",
    "quoted decimal commas": 'label,score\n1,"0,8"\n1,"0,4"\n0,"0,5"\n0,"0,1"\n',
    "pipes": FOUR_ROWS.replace(",", "|"),
    "old Mac": FOUR_ROWS.replace("\n", "\r"),
    "doubled returns": FOUR_ROWS.replace("\n", "\r\r\n"),
    "BOM": "\ufeff" + FOUR_ROWS.rstrip(),
    "sep line": "sep=;\n" + FOUR_ROWS.replace(",", ";"),
    "title": "Results, March\n\n" + FOUR_ROWS,
    "title over semicolons": "Results, March\n" + FOUR_ROWS.replace(",", ";").replace(".", ","),
    "comments": "# model: a, b\n# date: today\n" + FOUR_ROWS,
    "numpy's header": "# " + FOUR_ROWS,
    "padded title": "Results,,\nid,label,score\n1,1,0.8\n2,1,0.4\n3,0,0.5\n4,0,0.1\n",
    "blank rows": "label,score\n\n1,0.8\n  \n1,0.4\n,\n0,0.5\n0,0.1\n\n,\n",
    "spaces": ' LABELS , "Score" \nYes , 0.8\n "yes" , 0.4\nNO, 0.5\nNo ,1e-1\n',
    "index": '"","truth","prob"\n"1",1,0.8\n"2",1,0.4\n"3",-1,0.5\n"4",-1,0.1\n',
    "line breaks": 'text,label,score\n"a\nb, c",1,0.8\n"say ""hi""",1,0.4\nx,0,0.5\ny,0,0.1',
    "inches": 'label,score,note\n1,0.8,12" pipe\n1,0.4,x\n0,0.5,14" pipe\n0,0.1,1" tap\n',
    "inches, then a line break": 'label,score,note\n1,0.8,12" pipe\n1,0.4,"x\ny"\n0,0.5,""\n0,0.1,y\n',
    "looks compressed": "note,label,score\nx^2,1,0.8\nx,1,0.4\nx,0,0.5\nx,0,0.1\n",
    "pattern names": "*,^a$,label,score,*\n1,1,1,0.8,1\n1,1,1.0,0.4,1\n1,1,0,0.5,1\n1,1,false,0.1,1\n",
    "percent": "label,score\n1,80%\n1,40 %\n0,５０％\n0,10%\n",
    "a category named total": "kind,label,score\ntotal,1,0.8\npartial,1,0.4\npartial,0,0.5\ntotal,0,0.1\n",
    "JSON Lines": JSON_LINES,
    "gzip": gzip.compress(FOUR_ROWS.encode()),
    "UTF-16": FOUR_ROWS.replace(",", "\t").encode("utf-16"),
    "GBK": "编号,label,score\n一号西瓜,是,0.8\n二号西瓜,是,0.4\n三号西瓜,否,0.5\n四号西瓜,否,0.1\n".encode("gbk"),
    "cp1252": "name,label,score\nZoë,1,0.8\nMüller,1,0.4\nx,0,0.5\ny,0,0.1\n".encode("cp1252"),
}

BROKEN = {
    "long row": ("label,score,note\n1,0.8,a\n0,0,7,b\n1,0.4,c\n", "line 3: the row has 4 cells"),
    "short row": ("id,label,score,x\n1,1,0.8,0.3\n0,1,0.9\n3,0,0.5,0.2\n", "line 3: the row has 3 cells"),
    "long and short rows": ("label,score,x,z\n1,0.8,a,b,c\n0,0.9,a\n1,0.5,a,b\n0,0.5,a,b\n", "line 2"),
    "every row long": ("label,score\n1,0,8\n0,0,4\n1,0,3\n", "line 2"),
    "open quote": ('label,score,x\n1,0.8,a\n0,0.4,"b\n1,0.3,c\n', "line 3: a quote"),
    "text after a quote": ('label,score,x\n1,0.8,"a\n0,0.4,"b\n1,0.3,c\n', "line 2: a quote"),
    "after a multi-line cell": (
        'x,label,score\n"a\nb",1,0.8\n\nc,0,oops\n',
        "line 5, column 'score': 'oops' is not a number",
    ),
    "after a title": ("Results\n\nlabel,score\n1,0.8\n0,\n", "line 5, column 'score'.*--drop-missing"),
    "the earliest of several": ("label,score\n1,0.8\nNA,0.3\n0,\n1,2,3\n", "line 3, column 'label'"),
    "infinity": ("label,score\n1,0.8\n0,inf\n", "line 3, column 'score'"),
    "second header": (FOUR_ROWS * 2, "line 6: the header stands here again"),
    "second header over classes": ("label,pred\na,a\nb,b\nlabel,pred\nc,a\n", "line 4: the header"),
    "second header with a quote": ('label,pred,size"\na,a,1\nlabel,pred,size"\nb,a,2"\n', "line 3: the header"),
    "totals": ("id,label,pred\n1,1.5,2\n2,2.5,2\n3,1,1\nTotal,5,5\n", "line 5: 'Total'.*--skip-footer"),
    "subtotal": ("id,label,pred\n1,1.5,2\n2,2.5,2\nSubtotal,4,4\n3,1,1\n4,2,2\n", "line 4: 'Subtotal'"),
    "totals as a class": ("label,pred,n\na,a,3\nb,b,4\nb,a,1\nTotal,,8\n", "line 5: 'Total'"),
    "unmarked totals": ("label,pred\n1.5,2\n2.5,2\n1,1\n3,4\n8,9\n", "line 6: this row is the sum"),
    "either number": ('label,pred\n"1,234","1,250"\n999,"2,400"\n', "line 2.*--decimal"),
    "either number, by semicolons": ("label;pred\n1.234;1.250\n2.500;2.400\n", "--decimal"),
    "two decimal marks": ("label;score\n1;0,8\n0;0.4\n", "line 3.*--decimal"),
    "two labels": ("label,target,score\n1,0,0.8\n0,1,0.1\n", "'label', 'target'.*--label"),
    "repeated header": ("label,score,score\n1,0.8,0.1\n0,0.1,0.8\n", "2 columns named 'score'"),
    "no header": ("1,0.8\n0,0.4\n", "header"),
    "no rows": ("label,score\n", "no rows"),
    "empty": ("", "empty"),
    "letter case": ("label,pred\ncat,Cat\ndog,dog\nowl,cat\n", "--match"),
    "leading zeros": ("label,pred\n01,1\n2,2\n3,3\n", "--match"),
    "nothing in common": ("label,pred\ncat,0\ndog,1\nowl,2\n", "no class in common"),
    "a stray prediction": ("label,pred\nyes,yes\nno,yse\nno,no\n", "line 3.*'yse'"),
    "a stray label": (FOUR_ROWS + "1,0.3\n0,0.3\nl,0.9\n", "line 8, column 'label': 'l' stands alone"),
    "a row of units": ("label,pred\n-,-\n1,1\n0,1\n", "line 2, column 'label'"),
    "a confidence": ("label,pred,score\n1,1,0.7\n0,0,0.9\n1,0,0.6\n", "confidence"),
    "a workbook": (b"PK\x03\x04" + bytes(50), "Save As > CSV"),
    "cut gzip": (gzip.compress(FOUR_ROWS.encode() * 50)[:-9], "Cannot read"),
    "cut Parquet": (b"PAR1\x15\x04" + bytes(50), "Cannot read"),
    "bad JSON": (JSON_LINES + "\n{oops}\n", "line 6: this is not a JSON object"),
    "NaN in JSON": (JSON_LINES + '{"label": true, "score": NaN}\n', "line 5, column 'score'"),
}


@pytest.fixture(params=["whole", "in tiny blocks"])
def blocks(request, monkeypatch):
    if request.param != "whole":
        monkeypatch.setattr(delimited, "_block_bytes", lambda part: 9)
    return request.param


@pytest.mark.parametrize("form", ORDINARY)
def test_an_ordinary_file_gives_the_clean_result(form, blocks):
    result = evalcli.score(write("p[1].csv", ORDINARY[form]), metrics=list(CLEAN))
    assert (result.rows, result.metrics) == (4, CLEAN)


@pytest.mark.parametrize("form", BROKEN)
def test_a_broken_file_names_the_cause(form):
    text, message = BROKEN[form]
    with pytest.raises(evalcli.UsageError, match=message):
        evalcli.score(write("p.csv", text))


@pytest.mark.parametrize(
    "form", [form for form, (_, message) in BROKEN.items() if "line" in message and "total" not in form]
)
def test_lines_are_counted_across_blocks(form, monkeypatch):
    monkeypatch.setattr(delimited, "_block_bytes", lambda part: 9)
    test_a_broken_file_names_the_cause(form)


@pytest.mark.parametrize(
    ("text", "options", "mae"),
    [
        ('label,pred\n"1,234","1,250"\n', {"decimal": "."}, 16),
        ('label,pred\n"1,234","1,250"\n', {"decimal": ","}, 0.016),
        ('label,pred\n"1,234","1,250.5"\n', {}, 16.5),
        ("label;pred\n1.234;1.250,5\n", {}, 16.5),
        ("label;pred\n1\u00a0234,5;−0,5\n", {}, 1235),
        ('label,pred\n"$1,234.50",(0.5)\n', {}, 1235),
        ("label,pred\n1,2\n2,4\nsee the notes\n\n", {"skip_footer": 1}, 1.5),
        ("id,label,pred\n1,1,2\n2,2,2\n3,1,1\nTotal,4,5\n", {"skip_footer": 0}, 0.5),
        ("a b\nlabel pred\n1 2.5\n", {"skip_rows": 1, "delimiter": " "}, 1.5),
    ],
)
def test_numbers_and_overrides(text, options, mae, blocks):
    assert evalcli.score(write("p.csv", text), metrics="mae", **options).metrics["mae"] == pytest.approx(mae)


def test_a_guessed_encoding_is_shown_and_valid_utf8_is_never_guessed_at():
    assert "gb18030" in evalcli.score(write("p.csv", ORDINARY["GBK"])).notes[0]
    for name in ("é", "+ZeVnLIqe-", "~{<:Ky~}", "№ 7 µm", "\x1b[2J"):
        result = evalcli.score(write("p.csv", f"label,pred,g\n1,1,{name}\n0,0,{name}\n"), metrics="accuracy", by="g")
        assert (result.groups[0].key, result.notes) == ({"g": name}, [])


def test_bytes_that_do_not_fit_the_encoding_name_their_line():
    with pytest.raises(evalcli.UsageError, match=r"line 3.*--encoding"):
        evalcli.score(write("p.csv", b"label,score,x\n1,0.8,a\n0,0.4,\xe9\n"), encoding="utf-8")


@pytest.mark.parametrize(
    ("text", "options", "classes"),
    [
        ("label,pred\n1,1.0\n2,2.00\n10,1e1\n", {}, ["1", "2", "10"]),
        ("label,pred\nNone,None\nNA,mild\n", {}, ["mild", "NA", "None"]),
        ("label,pred\ncat,Cat\ndog,dog\nowl,owl\n", {"match": "loose"}, ["Cat", "dog", "owl"]),
        ("label,pred\n01,1\n2,2\n", {"match": "exact"}, ["01", "1", "2"]),
        ("label,pred\ncafé,cafe\u0301\nb,b\n", {}, ["b", "café"]),
        ("label,pred\n1,1\n0,0\nNA,1\n2,\n", {"drop_missing": True}, ["0", "1"]),
        ("label,pred,n\n1,1,2\n0,0,1\n2,2,0\n", {"count": "n"}, ["0", "1"]),
    ],
)
def test_class_names(text, options, classes):
    result = evalcli.score(write("p.csv", text), metrics="accuracy", **options)
    assert result.confusion.classes == classes


@pytest.mark.parametrize(
    ("text", "task"),
    [
        ("label,pred\n1.5,2\n2,2\n", "regression"),
        ("label,pred\n1,1.4\n2,2.2\n5,4.1\n", "regression"),
        ("label,pred\n" + "".join(f"{it},{it}\n" for it in range(21)), "regression"),
        ("label,pred\n" + "".join(f"{it},{it}\n" for it in range(20)), "multiclass"),
        ("label,pred\n1,0.7\n0,0.2\n", "binary"),
        ("label,pred\n" + "0,0\n1,1\n" * 900 + "2.5,2\n", "regression"),
        ("label,pred\n" + "0,0\n1,1\n" * 900 + "2,2\n", "multiclass"),
        ("label,pred\n" + "0,0\n1,1\n" * 900 + "1,0.7\n", "binary"),
        ("label,a,b,c\n" + "a,0.8,0.2,0\n" * 1500 + "b,0.1,0.9,0\nc,0,0.5,0.5\n", "multiclass"),
    ],
    ids=range(9),
)
def test_the_task_follows_the_whole_file(text, task):
    assert evalcli.score(write("p.csv", text)).settings["task"] == task


def test_probability_columns_go_by_name():
    frame = predictions("multiclass", 0)
    expected = evalcli.score(frame, metrics="log_loss").metrics
    for prefix in ("", "p", ".pred_", "prediction_score_"):
        renamed = frame.select(frame.columns[::-1]).rename(lambda name, prefix=prefix: name.replace("p_", prefix))
        assert evalcli.score(renamed, metrics="log_loss").metrics == expected
    absent = evalcli.score(frame.filter(pl.col("label") != "oak"), metrics="accuracy")
    assert absent.confusion.classes == ["ash", "elm", "fir", "oak"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (
            "label,a,b,c\na,.5,.3,.2\nb,.5,.4,.3\nc,0,0,1\n",
            {"metrics": "log_loss"},
            "line 3: the class probabilities sum to 1.2",
        ),
        ("label,score\n1,0.5\n0,1.2\n", {"metrics": "brier"}, "line 3.*--logits"),
        (
            "label,p_a,p_b\na,.5,.5\nb,.5,.5\nc,.5,.5\n",
            {"proba": "p_{class}"},
            "no probability column for the class 'c'",
        ),
        ("label,score\n1,3\n0,-1\n", {"metrics": "f1"}, "--threshold"),
        ("label,score\ncat,0.3\ndog,0.1\n", {"metrics": "auc"}, "--positive"),
        ("label,score\ncat,0.3\ndog,0.1\n", {"positive": "cta"}, "Did you mean 'cat'"),
        ("label,pred\n1.5,1\n2,2\n", {"metrics": "f1"}, "--task"),
        ("label,prediction_label,prediction_score\n1,1,0.7\n0,0,0.9\n", {"metrics": "auc"}, "--score"),
        ("label,score,w\n1,0.5,1\n0,0.2,-1\n", {"weight": "w"}, "line 3.*negative"),
        ("label,score,w\n1,0.5,0\n0,0.2,0\n", {"weight": "w"}, "sum to 0"),
        ("label,score,n\n1,0.5,1.5\n", {"count": "n"}, "line 2.*whole number"),
        (f"label,score,n\n1,0.5,{2**53}\n0,0.5,1\n", {"count": "n"}, "limit"),
    ],
)
def test_what_cannot_be_known_stops(text, options, message):
    with pytest.raises(evalcli.UsageError, match=message):
        evalcli.score(write("p.csv", text), **options)


def test_rounded_probabilities_sum_to_one_closely_enough():
    text = "label,a,b,c\na,0.33,0.33,0.33\nb,0.1,0.8,0.1\nc,0.17,0.17,0.67\n"
    assert evalcli.score(write("p.csv", text), metrics="log_loss").metrics["log_loss"] == pytest.approx(
        -np.log(0.33 * 0.8 * 0.67) / 3
    )


@pytest.mark.parametrize(
    "text",
    [
        "diagnosis,risk\nill,0.9\nwell,0.2\nwell,0.4\n",
        "measured,prediction\n1.5,1.2\n2.5,2.9\n",
        "label,score\n1,0.8\n,0.3\n0,0.1\n",
        "label,pred\na,a\nb,\nc,c\n",
    ],
)
def test_the_command_that_an_error_offers_works(cli, text):
    offered = cli(f"score {write('p.csv', text)}").err.split("Try: ")[1]
    assert cli(shlex.join(shlex.split(offered)[1:])).status == 0


def test_parts_are_one_table_and_faults_name_their_part():
    write("parts/part-10.csv", "label,score\n0,0.5\n0,0.1\n")
    write("parts/part-2.csv.gz", gzip.compress(b"label,score\n1,0.8\n1,0.4\n"))
    write("parts/part-3.csv", "")
    write("parts/part-4.csv", "label,score\n")
    write("parts/_SUCCESS", "x")
    write("parts/.part-2.crc", b"\x00\xff")
    assert [evalcli.score(it, metrics=list(CLEAN)).metrics for it in ("parts", "parts/part-*")] == [CLEAN] * 2
    write("parts/part-11.csv", "label,score\n0,0.5\n0,x\n")
    with pytest.raises(evalcli.UsageError, match=r"part-11\.csv, line 3"):
        evalcli.score("parts")
    write("parts/part-11.csv", "score,label\n0.5,1\n")
    with pytest.raises(evalcli.UsageError, match="differ"):
        evalcli.score("parts")


def test_stdin_has_lines_too_and_leaves_no_file(tmp_path):
    assert process("score - --metrics auc --format json", FOUR_ROWS, TMPDIR=str(tmp_path)).json["metrics"] == {
        "auc": 0.75
    }
    assert "stdin, line 6" in process("score -", FOUR_ROWS + "1,x\n", TMPDIR=str(tmp_path)).err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("label_type", [pl.Boolean, pl.Categorical, pl.Float32, pl.Int8])
@pytest.mark.parametrize("score_type", [pl.Float32, pl.Decimal(5, 3), pl.String])
def test_parquet_types(label_type, score_type):
    label = pl.Series(["1", "1", "0"]).cast(label_type if label_type == pl.Categorical else pl.Int8).cast(label_type)
    score = pl.Series([Decimal("0.3"), Decimal("0.7"), Decimal("0.1")]).cast(score_type)
    pl.DataFrame({"label": label, "score": score, "unused": [[1], [2], []]}).write_parquet("p[1].parquet")
    assert [evalcli.score("p[1].parquet", metrics="tp", threshold=it).metrics["tp"] for it in (0.3, 0.7)] == [2, 1]


@pytest.mark.parametrize("dtype", ["category", "string", "object"])
def test_pandas_frames(dtype):
    frame = pd.DataFrame(
        {
            "label": pd.Series(["yes", "yes", None, "no", "no"], dtype=dtype),
            "score": np.float32([0.8, 0.4, 1, 0.5, 0.1]),
        }
    )
    assert evalcli.score(frame, metrics=list(CLEAN), drop_missing=True).metrics == CLEAN
    with pytest.raises(evalcli.UsageError, match="row 3, column 'label'"):
        evalcli.score(frame)


def test_truth_is_joined_on_exact_text():
    truth = write("t.csv", "key,label,g\n01,1,a\n1,0,a\n2,1,b\n3,0,b\n9,1,b\n")
    preds = write("p.csv", "key,score\n3,0.1\n1,0.5\n2,0.4\n01,0.8\n7,0.9\n")
    result = evalcli.score(preds, truth=truth, id="key", metrics=list(CLEAN), by="g", drop_missing=True)
    assert (result.metrics, result.dropped, [it.rows for it in result.groups]) == (CLEAN, 2, [2, 2])
    with pytest.raises(evalcli.UsageError, match=r"p.csv, line 6: the id '7' is not in t.csv"):
        evalcli.score(preds, truth=truth, id="key")
    with pytest.raises(evalcli.UsageError, match="--id"):
        evalcli.score(preds, truth=truth)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ",".join(f"c{it}" for it in range(100_001)) + "\n", "100,000"),
        (lambda: "label,score,x\n1,0.5,a\n0,0.5," + "x" * (17 << 20) + "\n", "line 3.*16 MiB"),
        (lambda: "x" * (17 << 20), "line 1.*16 MiB"),
        (lambda: "label,pred\n" + "".join(f"c{it},c{it}\n" for it in range(50_001)), "50,000"),
    ],
)
def test_limits(make, message):
    with pytest.raises(evalcli.UsageError, match=message):
        evalcli.score(write("p.csv", make()), metrics="accuracy")


def test_past_2000_classes_there_are_metrics_but_no_matrix(cli):
    write("p.csv", "label,pred\nc0,c1\n" + "".join(f"c{it},c{it}\n" for it in range(2001)))
    assert cli("score p.csv --format json").json["confusion"]["counts"] is None
    assert "Most frequent confusions" in cli("score p.csv").out


@pytest.mark.parametrize(
    ("text", "options", "accuracy"),
    [
        ("label,p_a,p_b,p_c\na,3,1,0\nb,0,2,1\na,1,0,5\nb,0,1,4\n", {"logits": True}, 0.5),
        ("label,0,1,2,3,w\n0,.7,.2,.1,0,.4\n1,.1,.8,.1,0,.4\n2,.1,.1,.8,0,.4\n0,.3,.1,.1,.5,.4\n", {}, 0.75),
        ("label,p_a,p_b,p_c,p_value\na,.7,.3,0,.5\nb,.2,.8,0,.1\na,.3,.1,.6,.5\na,.6,.2,.1,.3\n", {}, 0.75),
        ("label,a,b,flag\na,.7,.3,0\nb,.6,.4,0\n", {"positive": "a"}, 0.5),
    ],
)
def test_a_class_that_no_label_has_can_still_be_predicted(text, options, accuracy):
    assert evalcli.score(write("p.csv", text), metrics="accuracy", **options).metrics["accuracy"] == accuracy


def test_a_column_that_may_be_a_class_stops():
    with pytest.raises(evalcli.UsageError, match=r"'c' could be.*--proba"):
        evalcli.score(write("p.csv", "label,a,b,c\na,3.5,1,0\nb,0,1,4.5\n"), logits=True)


@pytest.mark.parametrize("last", ["2,0.9,0", "2,,1", "0.5,,1", "inf,0.9,1"])
@pytest.mark.parametrize("metrics", [None, "f1"])
@pytest.mark.parametrize("role", ["score", "pred"])
def test_rows_that_go_have_no_say_in_the_task(last, metrics, role):
    text = f"label,{role},n\n0,0,5\n1,1,5\n1,0,3\n{last.replace('0.9', '1')}\n"
    result = evalcli.score(write("p.csv", text), metrics=metrics, count="n", drop_missing=True)
    assert (result.settings["task"], result.metrics["f1"]) == ("binary", 10 / 13)


def test_a_submission_may_call_its_predictions_label_but_not_repeat_an_id():
    truth, preds = write("t.csv", "id,label\n1,1\n2,0\n"), write("p.csv", "id,label\n1,1\n2,1\n")
    assert evalcli.score(preds, truth=truth, pred="label", metrics="accuracy").metrics == {"accuracy": 0.5}
    with pytest.raises(evalcli.UsageError, match="line 3: the id '1' is repeated"):
        evalcli.score(write("p.csv", "id,pred\n1,1\n1,0\n"), truth=write("t.csv", "id,label\n1,1\n1,0\n"))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("#chrom,label,pred\nchrX,a,a\n1,a,b\n", {}),
        ("label,pred\n\nNA,NA\n1,1\n0,1\n", {"drop_missing": True}),
        ("label,pred\n0.5,0.5\n1.5,0.5\n", {"task": "binary"}),
    ],
)
def test_odd_first_rows_and_class_names(text, options):
    assert evalcli.score(write("p.csv", text), metrics="accuracy", **options).metrics == {"accuracy": 0.5}


def test_typed_numbers_have_no_decimal_mark():
    write("d/a.csv", "y;pred\n1,5;2,5\n")
    pl.DataFrame({"y": [1.234], "pred": [2.234]}).cast(pl.Float32).write_parquet("d/b.parquet")
    assert evalcli.score("d", metrics="mae").metrics["mae"] == pytest.approx(1)


@pytest.mark.parametrize("width", [3, 12, 70])
@pytest.mark.parametrize("changes", [(0, 0), (1, -1), (-1, 1), (0, 1), (-1, 0)])
def test_every_row_is_counted_in_columns_that_are_not_used(width, changes):
    rows = ["1,0.5" + ",x" * (width + change) for change in (0, *changes, 0, 0)]
    path = write("p.csv", "label,score" + "".join(f",c{it}" for it in range(width)) + "\n" + "\n".join(rows))
    if any(changes):
        with pytest.raises(evalcli.UsageError, match=f"line {3 if changes[0] else 4}: the row has"):
            evalcli.score(path, metrics="tp")
    else:
        assert evalcli.score(path, metrics="tp").metrics == {"tp": 5}
