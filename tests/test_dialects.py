"""Encodings, quoting styles and delimiters give the clean result, or a message that names the cause."""

import csv
import gzip
import io
from pathlib import Path

import polars as pl
import pytest
from conftest import FOUR_ROWS, write

import evalcli
from evalcli.formats import delimited

SPANISH = ["niño", "niña", "adulto"]
RUSSIAN = ["кошка", "собака", "птица"]


def named(header, names, rows=30):
    return header + "\n" + "".join(f"{row},{names[row % len(names)]}\n" for row in range(rows))


def accuracy(*sources, **options):
    return evalcli.score(*sources, metrics="accuracy", **options).metrics["accuracy"]


def group_names(source, by="city", **options):
    return [group.key[by] for group in evalcli.score(source, metrics="accuracy", by=by, **options).groups]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
@pytest.mark.parametrize("names", [SPANISH, ["café", "thé"], ["groß", "mäßig", "klein"], ["Øst", "Sør", "Vest"]])
def test_truth_from_a_spreadsheet_matches_predictions_in_utf8(names, encoding):
    truth = write("t.csv", named("id,label", names), encoding)
    assert accuracy(write("p.csv", named("id,pred", names)), truth=truth) == 1


def test_a_wrong_guess_stops_and_each_file_can_be_given_its_encoding(cli):
    write("p.csv", named("id,pred", [*RUSSIAN, "other"]))
    write("t.csv", named("id,label", [*RUSSIAN, "other"]), "cp1251")
    line = "score p.csv --truth t.csv --metrics accuracy --format json"
    assert "--encoding once for each input" in cli(line).err
    assert "--encoding once for each input" in cli(f"{line} --encoding cp1251").err
    assert cli(f"{line} --encoding utf-8 --encoding cp1251").json["metrics"] == {"accuracy": 1}
    assert "3 times for 2 inputs" in cli(line + " --encoding utf-8" * 3).err


def test_ids_that_a_wrong_guess_garbles_are_not_dropped_as_unmatched():
    ids = ["кот", "пёс", "a", "b"]
    write("p.csv", "id,pred\n" + "".join(f"{it},{row % 2}\n" for row, it in enumerate(ids)))
    write("t.csv", "id,label\n" + "".join(f"{it},{row // 2}\n" for row, it in enumerate(ids)), "cp1251")
    with pytest.raises(evalcli.UsageError, match="--encoding"):
        accuracy("p.csv", truth="t.csv", drop_missing=True)


def test_the_parts_of_a_table_share_one_guess():
    cities = ["Málaga,1,1\n", "Málaga,0,1\nKöln,0,0\nBesançon,1,1\n" * 20, "Oslo,1,1\n"]
    for place, rows in enumerate(cities):
        write(f"t/{place}.csv", "city,label,pred\n" + rows, "cp1252")
    assert sorted(group_names("t")) == ["Besançon", "Köln", "Málaga", "Oslo"]


def test_parts_in_two_encodings_do_not_make_two_cities_of_one():
    for encoding in ("utf-8", "cp1252"):
        write(f"t/{encoding}.csv", "city,label,pred\nMálaga,1,1\nOslo,0,1\n", encoding)
    with pytest.raises(evalcli.UsageError, match="ncoding"):
        group_names("t")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize("padding", range(3))
def test_a_long_line_of_wide_letters_is_read_wherever_it_is_sampled(encoding, padding):
    mark = "" if encoding == "utf-8" else "\ufeff"
    text = f"{mark}city,text,label,pred\n東京,{'x' * padding}{'語' * 40_000},1,1\nOslo,y,0,0\n"
    assert group_names(write("p.csv", text, encoding)) == ["Oslo", "東京"]


def test_many_parts_of_utf8_are_read_as_utf8():
    for place in range(12):
        write(f"t/{place}.csv", "city,label,pred\n" + "x" * place + "東京,1,1\n" * 3000)
    assert "東京" in group_names("t")


def test_euro_amounts_from_a_spreadsheet():
    path = write("p.csv", "actual;predicted\n" + "151,50 €;150,00 €\n20,25 €;22,75 €\n" * 20, "cp1252")
    assert evalcli.score(path, metrics="mae").metrics == {"mae": 2}


TOKENS = ["a", '"Hi" he', '"', "said", "so", '"', '"open', 'shut"', "d"]
TEXTS = ['say "hi", twice', "plain", 'a "b"\nc', "back\\slash, too", '"', '12" pipe']
STYLES = {
    "doubled": ({}, TEXTS),
    "backslash": ({"doublequote": False, "escapechar": "\\", "quoting": csv.QUOTE_NONNUMERIC}, TEXTS[:3] + TEXTS[4:]),
    "none": ({"delimiter": "\t", "quoting": csv.QUOTE_NONE, "quotechar": None}, TOKENS),
}


def written_in(style, plain_rows=0):
    dialect, texts = STYLES[style]
    file = io.StringIO()
    rows = [(text, row % 2, int(row % 3 == 0)) for row, text in enumerate(["x"] * plain_rows + texts * 2)]
    csv.writer(file, lineterminator="\n", **dialect).writerows([("text", "label", "pred"), *rows])
    return file.getvalue(), rows


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize("plain_rows", [0, 30_000])
def test_each_way_to_write_a_quote_is_read_and_split_as_written(style, given, plain_rows, monkeypatch):
    monkeypatch.setattr(delimited, "_block_bytes", lambda part: 1 << 16)
    text, rows = written_in(style, plain_rows)
    options = {"quotes": style} if given else {}
    result = evalcli.score(write("p.csv", text), metrics="accuracy", by="text", **options)
    assert {group.key["text"] for group in result.groups} == {row[0] for row in rows}
    assert (result.rows, result.metrics["accuracy"]) == (len(rows), sum(it[1] == it[2] for it in rows) / len(rows))

    evalcli.split("p.csv", kfold=2, output="s.csv", **options)
    dialect = STYLES[style][0] | {"quoting": csv.QUOTE_NONE if style == "none" else csv.QUOTE_MINIMAL}
    with open("s.csv", newline="") as file:
        copied = list(csv.reader(file, **dialect))[1:]
    assert [(it[0], int(it[1]), int(it[2])) for it in copied] == rows


def test_a_windows_folder_that_ends_a_quoted_cell_is_no_escape():
    text = 'folder,label,pred\n"C:\\a\\",1,1\n"C:\\b\\",0,1\n'
    assert group_names(write("p.csv", text), "folder") == ["C:\\a\\", "C:\\b\\"]


def test_two_bare_quotes_that_would_swallow_rows_stop_until_the_style_is_given():
    path = write("p.tsv", 'token\tlabel\tpred\na\t1\t1\n"\t1\t0\nsaid\t0\t1\n"\t0\t0\nb\t0\t0\n')
    assert evalcli.score(path, metrics="accuracy", quotes="none").rows == 5
    assert evalcli.score(path, metrics="accuracy", quotes="doubled").rows == 3
    with pytest.raises(evalcli.UsageError, match=r"line 3.*--quotes"):
        accuracy(path)


def test_a_long_cell_with_just_enough_commas_is_one_cell():
    assert accuracy(write("p.csv", 'text,label,pred\n"Flat 2, High St,\nLondon",1,1\nOslo,0,1\n')) == 0.5


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize(
    "cell", ["Here:\n| a | b |\n|---|---|\n| 1 | 2 |", "for (;;) {\n\ta = 1;\n\tb = 2;\n\tc = 3;\n}", "1,2\n3,4\n5,6"]
)
def test_code_and_tables_in_quoted_cells_do_not_choose_the_delimiter(delimiter, cell):
    frame = pl.DataFrame({"answer": cell, "label": [0, 1, 1, 0] * 3, "pred": [0, 1, 0, 0] * 3})
    frame.write_csv("p.csv", separator=delimiter)
    assert accuracy("p.csv") == 0.75


@pytest.mark.parametrize(("late", "mae"), [('"1,000.5",999.5', 1), ('"2,5",1', 1 + 0.5 / 50_001)])
def test_a_decimal_mark_far_down_counts_as_one_at_the_top(late, mae):
    path = write("p.csv", "label,pred\n" + "".join(f"{it % 90},{it % 90 + 1}\n" for it in range(50_000)) + late)
    assert evalcli.score(path, metrics="mae").metrics["mae"] == pytest.approx(mae)


def test_a_first_thousands_mark_far_down_asks_the_same_question_as_at_the_top():
    path = write("p.csv", "label,pred\n" + "".join(f"{it % 90},1\n" for it in range(50_000)) + '"1,000",2\n')
    with pytest.raises(evalcli.UsageError, match=r"line 50002.*'1,000' could be.*--decimal"):
        evalcli.score(path, metrics="mae")
    assert evalcli.score(path, metrics="max_error", decimal=".").metrics == {"max_error": 998}


@pytest.mark.parametrize(
    ("name", "start", "message"),
    [
        ("p.csv.snappy", b"\x00\x00\x01\x10\x00\x00\x00\xc8", "Snappy"),
        ("p.sz", b"\xff\x06\x00\x00sNaPpY", "Snappy"),
        ("p.csv", b"\x04\x22\x4d\x18", "LZ4"),
        ("p.csv", b"ORC\x11\x00\x00", "ORC"),
        ("p.csv", b"Obj\x01", "Avro"),
    ],
)
def test_a_format_that_is_not_read_is_named(name, start, message):
    with pytest.raises(evalcli.UsageError, match=message):
        evalcli.score(write(name, start + gzip.compress(FOUR_ROWS.encode())))


def test_a_header_that_starts_like_another_format_is_text():
    assert accuracy(write("p.csv", "ORCID,label,pred\na,1,1\nb,0,1\n")) == 0.5


def test_an_unused_parquet_column_of_a_type_that_polars_cannot_load():
    path = Path(__file__).with_name("stored") / "decimal256.parquet"
    assert accuracy(path) == 0.75
    with pytest.raises(evalcli.UsageError, match=r"Cannot read.*precision"):
        accuracy(path, by="wide")
