"""Spark does the counting, and evalcli scores its output exactly. It needs Java 17 or later."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from inputs import distinct
from pyspark.ml.evaluation import BinaryClassificationEvaluator
from pyspark.sql import SparkSession
from sklearn.metrics import roc_auc_score
from timing import EVALCLI

ROWS = 5_000_000


def timed(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def main(folder):
    random = np.random.default_rng(0)
    frame = pl.DataFrame(distinct(random, ROWS, share=0.02) | {"slice": random.integers(4, size=ROWS)})
    frame = frame.with_columns(pl.col("score").round(5))
    frame.write_parquet(folder / "rows.parquet")
    exact = roc_auc_score(frame["label"], frame["score"])
    last_slice = roc_auc_score(*frame.filter(slice=3).select("label", "score"))
    settings = {"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
    spark = (
        SparkSession.builder.master("local[*]")
        .config(map=settings | {"spark.ui.showConsoleProgress": "false"})
        .getOrCreate()
    )
    rows = spark.read.parquet(str(folder / "rows.parquet"))
    rows.count()
    print("| method | AUC | error against scikit-learn | seconds |\n| --- | --- | --- | --- |")
    auc, seconds = timed(lambda: BinaryClassificationEvaluator(rawPredictionCol="score").evaluate(rows))
    print(f"| Spark's own, 1,000 bins | {auc:.12f} | {abs(auc - exact):.1e} | {seconds:.1f} |")
    counts = rows.groupBy("label", "score", "slice").count().withColumnRenamed("count", "n")
    for kind in ("parquet", "csv"):
        target = str(folder / kind)
        _, counting = timed(
            lambda kind=kind, target=target: counts.write.option("header", True).format(kind).save(target)
        )
        words = [EVALCLI, "score", target, "--count", "n", "--by", "slice", "--metrics", "auc", "--format", "json"]
        output, scoring = timed(lambda words=words: json.loads(subprocess.check_output(words)))
        auc = output["metrics"]["auc"]
        if (
            output["rows"] != ROWS
            or max(abs(auc - exact), abs(output["groups"][3]["metrics"]["auc"] - last_slice)) > 1e-12
        ):
            raise SystemExit(f"The counts as {kind} do not give the exact result.")
        print(
            f"| counts as {kind}, then evalcli | {auc:.12f} | {abs(auc - exact):.1e} | {counting:.1f} + {scoring:.1f} |"
        )
    spark.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
