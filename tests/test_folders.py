"""Folders as Spark, Hive and their kin write them."""

import gzip
import os
from pathlib import Path

import polars as pl
import pytest
from conftest import FOUR_ROWS, write

import evalcli
from evalcli.formats.table import InputTable

WRITERS = {"csv": pl.DataFrame.write_csv, "jsonl": pl.DataFrame.write_ndjson, "parquet": pl.DataFrame.write_parquet}
READERS = {"csv": pl.read_csv, "jsonl": pl.read_ndjson, "parquet": pl.read_parquet}
PARTITIONS = {
    "day=1/region=north": [0.1, 0.9, 0.2, 0.8],
    "day=1/region=a%2Cb%22c": [0.7, 0.3, 0.2, 0.8],
    "day=2/region=__HIVE_DEFAULT_PARTITION__": [0.9, 0.1, 0.8, 0.2],
}
each_format = pytest.mark.parametrize("suffix", WRITERS)


def partitioned(suffix):
    for folder, scores in PARTITIONS.items():
        os.makedirs(f"t/{folder}")
        WRITERS[suffix](pl.DataFrame({"label": [0, 1, 0, 1], "score": scores}), f"t/{folder}/part-0.{suffix}")
    write("t/_SUCCESS", "")


@each_format
@pytest.mark.parametrize("source", ["t", "t/*/*/part-*"])
def test_a_partition_folder_is_a_column(suffix, source):
    partitioned(suffix)
    groups = evalcli.score(source, metrics="auc", by="region").groups
    assert {it.key["region"]: it.metrics["auc"] for it in groups} == {"north": 1, 'a,b"c': 0.75, "(missing)": 0}


@each_format
def test_a_split_keeps_the_partition_columns(suffix):
    partitioned(suffix)
    evalcli.split("t", kfold=2, output=f"s.{suffix}")
    rows = READERS[suffix](f"s.{suffix}")
    assert rows.columns == ["label", "score", "day", "region", "fold"]
    assert rows["day"].cast(int).to_list() == [1] * 8 + [2] * 4
    assert rows["region"].fill_null("").to_list() == ['a,b"c'] * 4 + ["north"] * 4 + [""] * 4


def test_the_label_can_be_a_partition():
    write("t/label=0/a.csv", "score\n0.5\n0.1\n")
    write("t/label=1/a.csv", "score\n0.8\n0.4\n")
    assert evalcli.score("t", metrics="auc").metrics == {"auc": 0.75}
    write("t/label=1/b.csv", "score\n0.8\nx\n")
    with pytest.raises(evalcli.UsageError, match=r"b\.csv, line 3"):
        evalcli.score("t")


@pytest.mark.parametrize(
    ("mark", "message"),
    [
        ("_delta_log/0.json", "Delta"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
        ("_spark_metadata/0", "Spark stream"),
        ("_temporary/0/x", "not finished"),
    ],
)
@pytest.mark.parametrize("source", ["t", "t/day=1", "t/**/*.parquet", "t/day=1/region=north/*.parquet"])
def test_a_table_whose_files_are_not_its_rows_stops(mark, message, source):
    partitioned("parquet")
    write(f"t/{mark}", "{}")
    with pytest.raises(evalcli.UsageError, match=message):
        evalcli.score(source)


def test_json_parts_may_order_and_omit_their_keys():
    write("t/a.json", '{"label":1,"slice":"a","score":0.9}\n{"label":0,"score":0.2}\n')
    write("t/b.json", '{"score":0.4,"label":1}\n{"score":0.6,"label":0}\n')
    write("t/c.json.gz", gzip.compress(b""))
    write("t/.DS_Store", b"\x00\x00\x00\x01Bud1")
    result = evalcli.score("t", metrics="auc", by="slice")
    assert (result.metrics, [it.rows for it in result.groups]) == ({"auc": 0.75}, [1, 3])


@pytest.mark.parametrize("command", ["score p.csv", "split p.csv --kfold 2 -o s.csv"])
def test_a_file_that_grows_while_it_is_read_stops(cli, command, monkeypatch):
    blocks = InputTable.blocks

    def while_another_job_appends(table, columns):
        yield from blocks(table, columns)
        with open("p.csv", "a") as file:
            file.write("1,0.3\n")

    write("p.csv", FOUR_ROWS)
    monkeypatch.setattr(InputTable, "blocks", while_another_job_appends)
    outcome = cli(command)
    assert (outcome.status, outcome.out) == (2, "")
    assert "p.csv changed while it was being read" in outcome.err
    assert not Path("s.csv").exists()
