"""A split never loses or alters a cell, and never harms what was there."""

import csv
import gzip
import json
import os
import subprocess
from pathlib import Path

import polars as pl
import pytest
from conftest import EVALCLI, SAMPLES, process, write

import evalcli
from evalcli.formats.text_file import TextFile

ROWS = ["id,label,x", '007,1," a ""b"" "', "9007199254740993,0,1.50", "=1+1,1,", '4,0,""']
DATA = SAMPLES / "data.csv"


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("encoding", "mark"),
    [("utf-8", ""), ("utf-8", "\ufeff"), ("utf-16-be", "\ufeff"), ("utf-16-le", "\ufeff"), ("cp1252", "")],
)
def test_every_byte_is_kept(end, encoding, mark):
    lines = ["Résumé de l'été", *ROWS, "Müller,1,x"]
    folds = evalcli.split(write("d.csv", mark + end.join(lines), encoding), kfold=2).columns["fold"]
    added = ["", ",fold", *(f",{fold}" for fold in folds)]
    assert Path("d.split.csv").read_bytes() == (
        mark + "".join(a + b + end for a, b in zip(lines, added, strict=True))
    ).encode(encoding)


def test_gzip_json_lines_and_parquet_keep_their_format():
    evalcli.split(write("d.tsv.gz", gzip.compress(b"a\tb\n1\t2\n3\t4\n")), loo=True)
    assert gzip.decompress(Path("d.split.tsv.gz").read_bytes()) == b"a\tb\tfold\n1\t2\t1\n3\t4\t2\n"
    evalcli.split(write("d.jsonl", '{"t": 1, "a": [1.50]}\n\n{"t": 2}\n{"t": 3}'), kfold=2, time="t")
    lines = Path("d.split.jsonl").read_text().splitlines()
    assert lines[0] == '{"t": 1, "a": [1.50], "split_1": "train", "split_2": "train"}'
    assert json.loads(lines[2]) == {"t": 3, "split_1": None, "split_2": "test"}
    frame = pl.DataFrame(
        {"*": pl.Series([0.1, None, 0.3], dtype=pl.Float32), "list": [[1], [], None], "label": [True, False, True]}
    )
    frame.write_parquet("d.parquet")
    evalcli.split("d.parquet", holdout=1)
    assert pl.read_parquet("d.split.parquet").drop("split").equals(frame)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("scheme", [{"kfold": 2, "repeats": 2}, {"holdout": 0.2, "validation": 0.1}, {"bootstrap": 2}])
def test_a_folder_for_each_round_holds_the_rows_of_the_summary(suffix, scheme):
    source, read = pl.read_csv(DATA), getattr(pl, f"read_{suffix}")
    getattr(source, f"write_{suffix}")(f"d.{suffix}")
    for part in evalcli.split(f"d.{suffix}", dir="out", **scheme).parts:
        sides = {path.stem: read(path) for path in Path("out", part.name).iterdir()}
        assert {side: len(it) for side, it in sides.items()} == {
            side: n for side in ("train", "validation", "test") if (n := getattr(part, side))
        }
        assert pl.concat(it.unique() for it in sides.values()).sort("id").equals(source)


def test_parts_become_one_file():
    write("parts/a.csv", "x\n1\n2\n")
    write("parts/b.csv", "x\n3\n")
    evalcli.split("parts", loo=True)
    assert Path("parts.split.csv").read_text() == "x,fold\n1,1\n2,2\n3,3\n"


def test_stdout_gets_rows_and_stderr_the_summary():
    outcome = process("split - --kfold 2 -o - --column 'my,fold'", "\n".join(ROWS))
    assert [len(row) for row in csv.reader(outcome.out.splitlines())] == [4] * 5
    assert "Stratified on label" in outcome.err


def test_a_dropped_row_stays_with_no_fold():
    path = write("d.csv", "label,x\na,1\n,2\nb,3\n")
    with pytest.raises(evalcli.UsageError, match="line 3"):
        evalcli.split(path, kfold=2)
    assert evalcli.split(path, kfold=2, drop_missing=True).dropped == 1
    assert Path("d.split.csv").read_text().splitlines()[2] == ",2,"


def test_other_content_needs_force(cli):
    assert [cli(f"split {DATA} --kfold {flags}").status for flags in ("5", "5", "4", "4 --force")] == [0, 0, 2, 0]
    assert [cli(f"split {DATA} --dir out --kfold {flags}").status for flags in ("3", "3", "2", "2 --force")] == [
        0,
        0,
        2,
        0,
    ]
    assert sorted(os.listdir("out")) == ["1", "2"]


@pytest.mark.parametrize(
    "target",
    ["-o d.csv", "-o link.csv", "-o hard.csv", "--dir .", "--report d.csv", "--dir notes", "-o o.csv --report o.csv"],
)
def test_nothing_of_the_users_is_replaced_even_by_force(cli, target):
    write("d.csv", "\n".join(ROWS))
    write("notes/thesis.txt", "mine")
    os.symlink("d.csv", "link.csv")
    os.link("d.csv", "hard.csv")
    assert cli(f"split d.csv --kfold 2 --force {target}").status == 2
    assert (Path("d.csv").read_text(), Path("notes/thesis.txt").read_text()) == ("\n".join(ROWS), "mine")


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize("target", ["-o o.csv", "--dir out"])
def test_an_interrupt_leaves_what_was_there(cli, monkeypatch, target):
    cli(f"split {DATA} --kfold 2 {target}")
    before = snapshot()

    def interrupted(file, blocks):
        yield next(iter(blocks))
        raise KeyboardInterrupt

    monkeypatch.setattr(TextFile, "encoded", interrupted)
    assert cli(f"split {DATA} --kfold 3 --force {target}").status == 130
    assert snapshot() == before


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_full_disk_leaves_what_was_there(suffix):
    resource = pytest.importorskip("resource")
    getattr(pl.read_csv(DATA), f"write_{suffix}")(f"d.{suffix}")
    evalcli.split(f"d.{suffix}", kfold=2)
    before = snapshot()
    done = subprocess.run(
        [*EVALCLI, "split", f"d.{suffix}", "--kfold", "3", "--force"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, snapshot()) == (2, before)
    assert "too large" in done.stderr


def test_a_frame_is_split_without_writing(tmp_path):
    assert evalcli.split(pl.read_csv(DATA), kfold=3).columns["fold"].n_unique() == 3
    assert not list(tmp_path.iterdir())


def test_a_folder_that_only_looks_like_a_split_is_kept(cli):
    for name in ("a/2024/test.xlsx", "b/2024/test.csv"):
        assert cli(f"split {DATA} --kfold 2 --force --dir {write(name, 'mine')[0]}").status == 2
        assert Path(name).read_text() == "mine"


def test_parquet_keeps_its_metadata():
    pl.DataFrame({"x": [1, 2]}).write_parquet("d.parquet", metadata={"origin": "lab 3"})
    evalcli.split("d.parquet", kfold=2)
    assert pl.read_parquet_metadata("d.split.parquet")["origin"] == "lab 3"


def test_a_key_late_in_json_lines_clashes_too(cli):
    write("d.jsonl", '{"x": {"fold": 1}}\n' * 1500 + '{"x": 4, "fold": 7}\n')
    assert "--column" in cli("split d.jsonl --kfold 2").err
    assert "format" in cli("split d.jsonl --kfold 2 -o o.csv").err
    assert os.listdir() == ["d.jsonl"]
