"""Fewer rows made from predictions: one group's, or each distinct row once."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from evalcli.engine.predictions import Predictions
from evalcli.metrics.families import Family
from evalcli.progress import tracked


def each_group(predictions: Predictions, doing: str = "") -> Iterator[Predictions]:
    """With `doing`, long work on them shows progress."""
    if not predictions.has("group"):
        yield predictions
        return
    parts = predictions.collect(predictions.rows).partition_by("group", as_dict=True, include_key=False)
    for group in tracked(sorted(parts), doing, len(parts)) if doing else sorted(parts):
        yield replace(predictions, rows=parts[group].lazy(), size=len(parts[group]), groups=1)


def beside_each_other(models: Sequence[Predictions], family: Family) -> tuple[pl.LazyFrame, list[dict[str, str]]]:
    """The first model's rows, with every model's outputs that a family reads; and what each one's are called there."""
    names = [{name: f"{place}/{name}" for name in it.columns(*family.reads)} for place, it in enumerate(models)]
    outputs = [it.rows.select(list(own)).rename(own) for it, own in zip(models, names, strict=True)]
    shared = models[0].rows.select(models[0].columns("label", "cluster", "weight", "count"))
    return pl.concat([shared, *outputs], how="horizontal"), names


def differing_units(one: Predictions, other: Predictions, family: Family) -> float:
    """In how many rows, or clusters, the models' outputs differ."""
    rows, (own, others) = beside_each_other([one, other], family)
    differs = pl.any_horizontal(False, *(pl.col(own[name]) != pl.col(others[name]) for name in own if name in others))
    count = pl.sum("count") if one.has("count") else pl.len()
    return float(
        one.collect(rows.filter(differs).select(pl.n_unique("cluster") if one.has("cluster") else count)).item()
    )


def is_same_model(one: Predictions, other: Predictions, family: Family) -> bool:
    """Outputs that are only ever 0 or 1 can agree by chance."""
    outputs = pl.col(one.columns(*family.reads))
    has_many = one.collect(one.rows.select(pl.any_horizontal(~outputs.is_in([0.0, 1.0])).any())).item()
    return has_many and not differing_units(one, other, family)


def with_tied_gaps(predictions: Predictions) -> Predictions:
    """With equal scores for all negatives between two positives, which changes no ranking metric of the positives."""
    positives = pl.col("score").filter(pl.col("label") == predictions.positive).unique().sort()
    before, through = (
        positives.search_sorted(pl.col("score"), "left"),
        positives.search_sorted(pl.col("score"), "right"),
    )
    return predictions.with_columns(score=before.cast(pl.Float64) + through)


def distinct_rows(models: Sequence[Predictions], family: Family) -> list[Predictions]:
    """Each distinct row once, with a count, in an order of its own. Only what the family reads is kept, so neither
    row order, nor repeats against counts, nor other columns can change a resample."""
    first, (rows, names) = models[0], beside_each_other(models, family)
    label, shared = first.columns("label"), first.columns("cluster", "weight")
    keys = [*label, *(name for own in names for name in own.values()), *shared]
    count = pl.col("count").sum() if first.has("count") else pl.len().cast(pl.Float64)
    distinct = first.collect(rows.group_by(keys).agg(count=count).sort(keys))
    return [
        replace(it, rows=distinct.select(*label, "count", *shared, **own).lazy(), size=len(distinct), groups=1)
        for it, own in zip(models, names, strict=True)
    ]


def with_binned_weights(distinct: Sequence[Predictions]) -> list[Predictions]:
    """For what `distinct_rows` gave of predicted classes. Rows of a cell whose weights are within 1% become one, at
    their mean weight, so no cell's mass changes."""
    first = distinct[0]
    weight, count = first.array("weight"), first.array("count")
    keys = [np.floor(100 * np.log(weight)), first.array("label"), *(it.array("pred") for it in distinct)]
    starts = np.flatnonzero(np.append(True, np.any([key[1:] != key[:-1] for key in keys], axis=0)))
    counts = np.add.reduceat(count, starts)
    merged = {"count": counts, "weight": np.nan_to_num(np.add.reduceat(count * weight, starts) / counts)}
    return [
        replace(it, rows=it.collect(it.rows)[starts].with_columns(**merged).lazy(), size=len(starts)) for it in distinct
    ]
