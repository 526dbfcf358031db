"""Spark and Ibis count the rows, and the results must equal those of the rows. It needs Java 17 or later.

Each size runs in a process of its own, so that its peak memory is its own.
"""

import math
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from inputs import distinct

import evalcli

# Rows, and the decimals of their scores.
SIZES = ((2_000_000, 3), (20_000_000, 3), (20_000_000, 6))
CALL = {"by": "slice", "ci": True, "metrics": "f1,auc,ap"}
CHOSEN = {"where": ["ts >= 2026-02-01", "score > 0.1", "city != Rome"], "by": "ts:month", "metrics": "auc"}
ZONE = "Asia/Kolkata"


def session():
    from pyspark.sql import SparkSession

    settings = {"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
    settings |= {"spark.ui.showConsoleProgress": "false", "spark.sql.session.timeZone": ZONE}
    return SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()


def numbers(result):
    holders = [result, *result.groups]
    ends = [end for it in holders for interval in it.intervals.values() for end in (interval.low, interval.high)]
    return [result.filtered, *(it.rows for it in holders), *(v for it in holders for v in it.metrics.values()), *ends]


def largest_gap(one, other):
    gap = max(abs(a - b) for a, b in zip(one, other, strict=True))
    if not gap < 1e-9:
        sys.exit(f"The engine's result differs from that of the rows by {gap}.")
    return gap


def make(path, rows, decimals):
    random = np.random.default_rng(0)
    frame = pl.DataFrame(distinct(random, rows, share=0.02) | {"slice": random.integers(4, size=rows)})
    frame.with_columns(pl.col("score").round(decimals)).write_parquet(path)
    print(*numbers(evalcli.score(path, **CALL)))


def measure(path, *expected):
    frame = session().read.parquet(path)
    rows, start = frame.count(), time.perf_counter()
    result = evalcli.score(frame, **CALL)
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6 * 1024
    counts = frame.select("label", "score", "slice").distinct().count()
    gap = largest_gap(numbers(result), map(float, expected))
    print(f"| {rows:,} | {counts:,} | {seconds:.1f} | {peak:,.0f} MB | {gap:.0e} |")


def check_other_calls(path):
    """Filters, periods, a model's own output, and Ibis."""
    import ibis
    from pyspark.ml.classification import LogisticRegression
    from pyspark.ml.evaluation import BinaryClassificationEvaluator
    from pyspark.ml.feature import VectorAssembler

    random = np.random.default_rng(1)
    minutes = pl.duration(minutes=pl.Series(random.integers(200_000, size=50_000)))
    rows = pl.DataFrame(distinct(random, 50_000) | {"city": random.choice(["Oslo", "Rome"], 50_000)})
    rows = rows.with_columns(
        pl.col("score").round(2), ts=(pl.datetime(2026, 1, 1) + minutes).dt.replace_time_zone(ZONE)
    )
    rows.write_parquet(path)
    frame, expected = session().read.parquet(path), numbers(evalcli.score(rows, **CHOSEN))
    largest_gap(numbers(evalcli.score(frame, **CHOSEN)), expected)
    table = ibis.memtable(rows.with_columns(pl.col("ts").dt.replace_time_zone(None)))
    largest_gap(numbers(evalcli.score(table, **CHOSEN)), expected)
    features = VectorAssembler(inputCols=["score"], outputCol="features").transform(frame).drop("score")
    predicted = LogisticRegression().fit(features).transform(features)
    own = BinaryClassificationEvaluator(numBins=0).evaluate(predicted)
    if not math.isclose(evalcli.score(predicted).metrics["auc"], own, rel_tol=1e-9):
        sys.exit("The AUC of a Spark ML model's output differs from Spark's own.")


def step(*words):
    done = subprocess.run([sys.executable, __file__, *map(str, words)], stdout=subprocess.PIPE, text=True, check=True)
    return done.stdout


def main(path):
    print("| rows | distinct rows | seconds | Python's peak memory | largest difference |\n" + "| --- " * 5 + "|")
    for rows, decimals in SIZES:
        print(step("measure", path, *step("make", path, rows, decimals).split()), end="", flush=True)
    check_other_calls(path)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["make", path, rows, decimals]:
            make(path, int(rows), int(decimals))
        case ["measure", *words]:
            measure(*words)
        case _:
            with tempfile.TemporaryDirectory() as scratch:
                main(str(Path(scratch, "rows.parquet")))
