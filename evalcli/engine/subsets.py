"""Fewer rows made from predictions: one group's, or each distinct row once."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from evalcli.engine.predictions import Predictions
from evalcli.metrics.families import Family


def each_group(predictions: Predictions) -> Iterator[Predictions]:
    if not predictions.has("group"):
        yield predictions
        return
    parts = predictions.collect(predictions.rows).partition_by("group", as_dict=True, include_key=False)
    for group in sorted(parts):
        yield replace(predictions, rows=parts[group].lazy(), size=len(parts[group]), groups=1)


def beside_each_other(models: Sequence[Predictions], family: Family) -> tuple[pl.LazyFrame, list[dict[str, str]]]:
    """The first model's rows, with every model's outputs that a family reads; and what each one's are called there."""
    names = [{name: f"{place}/{name}" for name in it.columns(*family.reads)} for place, it in enumerate(models)]
    outputs = [it.rows.select(list(own)).rename(own) for it, own in zip(models, names, strict=True)]
    shared = models[0].rows.select(models[0].columns("label", "cluster", "weight", "count"))
    return pl.concat([shared, *outputs], how="horizontal"), names


def distinct_rows(models: Sequence[Predictions], family: Family) -> list[Predictions]:
    """Each distinct row once, with a count, in an order of its own. Only what the family reads is kept, so neither
    row order, nor repeats against counts, nor other columns can change a resample."""
    first, (rows, names) = models[0], beside_each_other(models, family)
    shared = first.columns("cluster", "weight")
    keys = ["label", *(name for own in names for name in own.values()), *shared]
    count = pl.col("count").sum() if first.has("count") else pl.len().cast(pl.Float64)
    distinct = first.collect(rows.group_by(keys).agg(count=count).sort(keys))
    return [
        replace(it, rows=distinct.select("label", "count", *shared, **own).lazy(), size=len(distinct), groups=1)
        for it, own in zip(models, names, strict=True)
    ]
