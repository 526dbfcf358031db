"""The error rates of intervals, tests and gates: calibration.py [SAMPLES [TABLE...]]

Every cell is a mean over so many random samples, in percent. docs/statistics.md holds the tables.
"""

import multiprocessing
import os
import pickle
import sys
import tempfile
from functools import partial
from pathlib import Path

import designs as d
import numpy as np
import pandas as pd
import polars as pl
from sklearn.metrics import roc_auc_score

import evalcli

TRUTH_ROWS = 2_000_000
TEN_CLASSES = list(0.7 ** np.arange(10))


def design(make, size, **options):
    return make, size, options


def coverage(make, size, options, metrics):
    """Among the intervals that are given."""
    large = TRUTH_ROWS // (40 if {"cluster", "query"} & set(options) else 4 if {"value", "task"} & set(options) else 1)
    if size > 50_000:
        large = 500 * size
    truth = evalcli.score(make(np.random.default_rng(2**32), large), metrics=metrics, **options).metrics

    def trial(random):
        found = evalcli.score(make(random, size), metrics=metrics, ci=True, seed=seed(random), **options).intervals
        return {name: None if it.low is None else it.low <= truth[name] <= it.high for name, it in found.items()}

    return trial


def seed(random):
    return int(random.integers(1 << 30))


def compared(random, frame, **options):
    role = next(it for it in ("pred", "score", "value") if it in frame)
    return evalcli.compare(frame, seed=seed(random), **options | {role: [role, "other"]})


def rejections(make, size, options, metrics):
    def trial(random):
        found = compared(random, make(random, size), metrics=metrics, **options).comparisons
        for it in found:
            assert it.low is None or (it.low > 0 or it.high < 0) == (it.p < 0.05), it
        return {it.metric: it.p is not None and it.p < 0.05 for it in found}

    return trial


def margin_passes(make, size, options, metrics):
    """The margin is the true loss, so no gate should pass; or, for equal models, 0.05."""
    pair = make(np.random.default_rng(2**32), TRUTH_ROWS)
    role = "pred" if "pred" in pair else "value"
    own = {name: value for name, value in options.items() if name == "task"}
    before, after = (evalcli.score(pair, metrics=metrics, **own, **{role: it}).metrics for it in (role, "other"))
    rules = {name: f"{name}.diff_low > {after[name] - before[name] or -0.05}" for name in metrics}

    def trial(random):
        gates = compared(random, make(random, size), require=list(rules.values()), **options).gates
        return {name: gate.passed for name, gate in zip(rules, gates, strict=True)}

    return trial


def slice_failures(make, size, options, metrics):
    def trial(random):
        frame = make(random, size)
        return {it: not compared(random, frame, by="slice", require=f"{it} not worse").passed for it in metrics}

    return trial


def diagnoses(make, size, options, columns):
    def trial(random):
        found = evalcli.diagnose(
            make(random, size), value="loss", lower_is_better=True, exclude="c", top=0, **options
        ).slices
        is_first = bool(found) and found[0].where == ["a == a0", "b == b0"]
        return dict(zip(columns, (bool(found), is_first, len(found) > 1), strict=True))

    return trial


def certified(make, size, options, bounds):
    def trial(random):
        frame, truth = make(random, size), options["truth"]
        rules = {it: f"precision.low >= {truth + float(it)}" for it in bounds}
        return {it: evalcli.sweep(frame, best="recall", subject_to=rule).passed for it, rule in rules.items()}

    return trial


def over_datasets(make, size, options, tests):
    def p_value(random, models):
        with tempfile.TemporaryDirectory() as folder:
            pl.from_numpy(make(random, size, models)).write_csv(path := Path(folder, "r.csv"))
            result = evalcli.compare(results=path)
        return result.friedman.p if result.friedman else result.comparisons[0].p

    return lambda random: {test: p_value(random, models) < 0.05 for test, models in zip(tests, (2, 4), strict=True)}


def winners(make, size, options, columns):
    """The AUC of the best of ten trees, as tested and as reported; and its refitted model's on many new rows."""
    tree = {"estimator": "sklearn.tree.DecisionTreeClassifier"}
    models = {f"t{it}": tree | {"params": {"max_depth": 3, "max_features": 2, "random_state": it}} for it in range(10)}

    def trial(random):
        with tempfile.TemporaryDirectory() as folder:
            result = evalcli.run(data=make(random, size), metrics="auc", models=models, out=folder, **options)
            refitted = pickle.loads(Path(folder, "winner.pkl").read_bytes())
        new = pd.DataFrame(make(random, 20_000).to_dict(as_series=False))
        tested = next(it.test["auc"] for it in result.models if it.name == result.winner)
        truth = roc_auc_score(new["label"], refitted.predict_proba(new)[:, 1])
        return dict(zip(columns, (tested, result.winner_test["auc"], truth), strict=True))

    return trial


def results(random, size, models, lead=0):
    return random.normal(size=(size, models)) + random.normal(size=(size, 1)) + lead * (np.arange(models) == 1)


def rare(**traits):
    return partial(d.binary, share=0.01, **traits)


def worse(shares, lost, **traits):
    return partial(d.slightly_worse, shares=shares, lost=lost, **traits)


def over_folds(repeats, folds, **traits):
    return design(lambda random, _: d.cross_validated(random, repeats, folds, **traits), 0, **FOLDS)


FOLDS = {"folds": "fold", "repeat": "repeat"}
BINARY = {
    "100 rows": design(d.binary, 100),
    "20 rows": design(d.binary, 20),
    "100 rows, AUC 0.95": design(partial(d.binary, auc=0.95), 100),
    "2,000 rows": design(d.binary, 2000),
    "100 weighted rows": design(d.binary, 100, weight="w"),
    "20 positives in 2,000": design(rare(), 2000),
    "the same, AUC 0.95": design(rare(auc=0.95), 2000),
    "the same, AUC 0.7": design(rare(auc=0.7), 2000),
    "the same, spread twice as wide": design(rare(auc=0.95, spread=2), 2000),
    "the same, a tenth like negatives": design(d.with_missed_positives, 2000),
    "60 positives in 6,000 †": design(rare(auc=0.9), 6000),
    "15 positives in 5,000 †": design(partial(d.binary, share=0.003, auc=0.93, spread=1.5), 5000),
    "100 clusters of 5 †": design(d.clustered, 100, cluster="c"),
    "10 clusters of 20": design(partial(d.clustered, size=20), 10, cluster="c"),
    "8 clusters with both classes": design(partial(d.clustered, size=20, share_class=False), 8, cluster="c"),
    "30 unequal clusters †": design(partial(d.clustered, size=10, unequal=0.8, share_class=False), 30, cluster="c"),
}
RISKS = {
    "100 rows †": design(d.binary, 100),
    "1,000 rows †": design(d.binary, 1000),
    "300 rows, risks too extreme †": design(partial(d.binary, spread=2), 300),
    "20 positives in 2,000 †": design(rare(), 2000),
    "100 weighted rows †": design(d.binary, 100, weight="w"),
}
RISK_PAIRS = {
    "100 rows †": design(d.binary, 100),
    "300 rows, a tenth positive †": design(partial(d.binary, share=0.1), 300),
}
MANY_CLASSES = {
    title: design(partial(d.many_classes, **shape), rows, task="multiclass")
    for title, shape, rows in (
        ("200 classes, 2,000 rows", {"classes": 200, "right": 0.42}, 2000),
        ("the same, 10 rows of each", {"classes": 200, "right": 0.42, "equal": True}, 2000),
        ("100 classes with a long tail, 5,000 rows", {"classes": 100, "right": 0.8, "skew": 1}, 5000),
        ("40 unequal classes, 600 rows †", {"classes": 40, "right": 0.7, "skew": 0.7}, 600),
        ("150 classes, 20 rows of each †", {"classes": 150, "right": 0.7, "equal": True}, 3000),
    )
}
MULTICLASS = {
    "3 classes, 30 rows †": design(partial(d.multiclass, shares=[1, 1, 1]), 30),
    "3 classes, 150 rows †": design(partial(d.multiclass, shares=[1, 1, 1]), 150),
    "10 classes from 31% to 1%, 300 rows": design(partial(d.multiclass, shares=TEN_CLASSES, skill=2.5), 300),
    "10 classes, one of 2%, 300 rows †": design(partial(d.multiclass, shares=[11] * 9 + [2], skill=2), 300),
}
RANKED_CLASSES = {
    title: design(
        partial(d.multiclass, shares=1 / np.arange(1, classes + 1) ** skew, skill=skill), rows, task="multiclass"
    )
    for title, classes, skew, skill, rows in (
        ("10 classes with a long tail, 300 rows", 10, 1, 1.5, 300),
        ("40 classes, 400 rows", 40, 0, 2.5, 400),
        ("6 classes, 120 rows †", 6, 0.5, 1, 120),
        ("25 classes with a long tail, 1,000 rows †", 25, 1, 2, 1000),
        ("60 classes, 900 rows †", 60, 0.3, 2, 900),
    )
} | {"20 tags of 3%, 500 rows †": design(partial(d.tag_scores, shares=np.full(20, 0.03)), 500, task="multilabel")}
BINNED = {
    "60,000 weighted rows †": design(d.binary, 60_000, weight="w"),
    "the same, without weights †": design(d.binary, 60_000),
}
BINNED_ERRORS = {
    f"{it}, 60,000 rows †": design(partial(d.regression, errors=it), 60_000) for it in ("t5", "log-normal")
}
REGRESSION = {"normal, 20 rows": design(d.regression, 20)} | {
    f"{errors}, {rows:,} rows{mark}": design(partial(d.regression, errors=errors), rows)
    for errors, rows, mark in [
        ("normal", 100, ""),
        ("Laplace", 100, " †"),
        ("t5", 100, " †"),
        ("t3", 100, ""),
        ("log-normal", 100, ""),
        ("log-normal", 2000, " †"),
    ]
}
PAIRS = {
    "100 rows": design(d.binary, 100),
    "20 rows": design(d.binary, 20),
    "1,000 rows, nearly the same model": design(partial(d.binary, alike=0.999), 1000),
    "20 positives in 2,000": design(rare(), 2000),
    "100 weighted rows": design(d.binary, 100, weight="w"),
    "20 clusters of 5": design(d.clustered, 20, cluster="c"),
    "10 folds": over_folds(1, 10),
    "10 times 10 folds": over_folds(10, 10),
    "5 times 2 folds": over_folds(5, 2),
    "power: AUC 0.85 and 0.9, 300 rows": design(partial(d.binary, other_auc=0.9), 300),
    "power: 5 times 2 folds": over_folds(5, 2, other_worth=1),
}
VALUE_PAIRS = {
    "normal, 100 rows": design(d.regression, 100),
    "normal, 20 rows": design(d.regression, 20),
    "t3, 100 rows": design(partial(d.regression, errors="t3"), 100),
    "power: errors 30% larger, 100 rows": design(partial(d.regression, other_scale=1.3), 100),
}
MARGINS = {
    "40 positives in 1,000, 3% of hits lost": design(worse([96, 4], 0.03), 1000),
    "the same, 12% lost": design(worse([96, 4], 0.12), 1000),
    "200 positives in 400, 2% lost": design(worse([1, 1], 0.02), 400),
    "a class of 5% among four, 15% lost": design(worse([40, 30, 25, 5], 0.15), 600),
    "each row five times, as a cluster": design(worse([7, 3], 0.06, copies=5), 200, cluster="c"),
    "gains and losses, 100 positives in 1,000 †": design(partial(d.churning, shares=[9, 1], changed=0.2), 1000),
    "the same, ten unequal classes in 300 †": design(partial(d.churning, shares=TEN_CLASSES, changed=0.3), 300),
    "power: equal models, 100 positives, margin 0.05": design(worse([9, 1], 0), 1000),
}
SLICES = {
    "4 slices of 600 to 6,000 rows": design(d.sliced, [600, 3000, 6000, 6000]),
    "30 slices of 40 rows": design(d.sliced, [40] * 30),
    "12 slices of 300, 3% positive": design(partial(d.sliced, share=0.03), [300] * 12),
    "power: the first of 4 falls to AUC 0.69": design(partial(d.sliced, first_auc=0.69), [600, 3000, 6000, 6000]),
    "power: the same in 30 slices of 200": design(partial(d.sliced, first_auc=0.69), [200] * 30),
}
SEARCHES = {
    f"{precision}, {rows:,} rows": design(partial(d.flat_precision, precision=precision), rows, truth=precision)
    for precision, rows in [(0.79, 500), (0.79, 20_000), (0.95, 2000), (0.1, 2000)]
}
RUNS = {
    "noise, 30 of 100 rows held out": design(d.features, 100, holdout=0.3),
    "the same, with 20 to validate": design(d.features, 100, holdout=0.3, validation=0.2),
    "noise, 5 folds of 100 rows †": design(d.features, 100, kfold=5),
    "signal, 5 folds of 300 rows †": design(partial(d.features, worth=0.6), 300, kfold=5),
}
DATASETS = {"12 data sets": design(results, 12), "power: one leads by 1": design(partial(results, lead=1), 12)}


def items(count, kind, **traits):
    cluster = {"cluster": "topic"} if "per_topic" in traits else {}
    return design(partial(d.item_results, kind=kind, **traits), count, value="value", **cluster)


ITEMS = {
    "0 or 1, 20 items †": items(20, "0 or 1"),
    "0 or 1, 50 items of 4 samples †": items(50, "0 or 1", samples=4),
    "92% right, 30 items of 4 samples †": items(30, "mostly 1", samples=4),
    "0 or 1, 10 topics of 20 items †": items(200, "0 or 1", per_topic=20),
    "ratings, 10 items †": items(10, "ratings"),
    "ratings, 100 items of 3 samples †": items(100, "ratings", samples=3),
    "normal, 5 items †": items(5, "normal"),
    "log-normal, 10 items †": items(10, "log-normal"),
    "log-normal, 100 items †": items(100, "log-normal"),
    "log-normal, 100 items of 5 samples †": items(100, "log-normal", samples=5),
    "log-normal, 20 topics of 50 items †": items(1000, "log-normal", per_topic=50),
}
ITEM_PAIRS = ITEMS | {"power: normal, 100 items, a lead of 0.5": items(100, "normal", lead=0.5)}
QUERIES = {f"{count} queries †": design(d.queries, count, query="q") for count in (10, 50)}
QUERIES["50 queries, 2% relevant †"] = design(partial(d.queries, relevant=0.02), 50, query="q")
QUERY_PAIRS = QUERIES | {"power: 50 queries": design(partial(d.queries, lead=0.4), 50, query="q")}
TAGGED = {
    title: design(partial(d.tagged, shares=np.array(shares)), rows, task="multilabel")
    for title, shares, rows in [
        ("4 tags, 30 rows", [0.4] * 4, 30),
        ("10 tags from 30% to 1%, 300 rows", 0.3 * np.array(TEN_CLASSES), 300),
        ("30 tags of 2%, 500 rows †", [0.02] * 30, 500),
    ]
}
TAGGED_PAIRS = TAGGED | {
    "power: 4 tags, 200 rows": design(
        partial(d.tagged, shares=np.full(4, 0.4), other_skill=2.3), 200, task="multilabel"
    )
}
ITEM_MARGINS = {
    "100 ratings, 2% of them lost": design(partial(d.seldom_worse, share=0.02), 100),
    "300 ratings, 5% lost †": design(partial(d.seldom_worse, share=0.05), 300),
    "200 items of 0 or 1, 4% lost †": design(partial(d.seldom_worse, share=0.04, kind="0 or 1"), 200),
}
TAG_MARGINS = {"300 rows, 3% of tags missed": design(partial(d.missed_tags, share=0.03), 300, task="multilabel")}


def losses(rows=5000, **traits):
    return design(partial(d.with_losses, **traits), rows, **({"cluster": "c"} if "cluster" in traits else {}))


DIAGNOSES = {
    **{f"noise: {loss}": losses(loss=loss) for loss in d.LOSSES},
    "noise: errors, 60 rows": losses(60),
    "noise: log-normal, 200 rows": losses(200, loss="log-normal"),
    "noise: errors, one column of two levels": losses(columns=1),
    "noise: rare errors, 500 levels": losses(loss="rare errors", levels=[500]),
    "noise: errors, 250 clusters of 20 that are alike": losses(cluster=20, likeness=0.7),
    "noise: mostly errors, 100 clusters of 50 that are equal": losses(loss="mostly errors", cluster=50, likeness=1),
    "noise: log-normal, 12 clusters of 200": losses(2400, loss="log-normal", cluster=200, likeness=0.5),
    "power: errors of 0.35 in 4% of the rows": losses(weak=3.5),
    "power: the same, 20 columns": losses(weak=3.5, columns=20),
    "power: the same, in clusters of 5": losses(weak=3.5, cluster=5, likeness=0.3),
    "power: log-normal, three times as large": losses(loss="log-normal", weak=3),
}
OF_QUERIES, OF_TAGS = "ndcg@10 mrr map precision@10 hit@10", "f1_micro f1 f1_samples accuracy hamming"

# What is tried, on which designs, for which columns, and on what share of the samples.
TABLES = {
    "binary": (coverage, BINARY, "accuracy recall f1 balanced_accuracy auc ap ks recall@fpr=0.2 log_loss brier", 1),
    "risks": (coverage, RISKS, "cal_slope cal_intercept oe lr_pos lr_neg precision@10% lift@10%", 1),
    "risk-pairs": (rejections, RISK_PAIRS, "cal_slope oe lr_pos recall@10%", 0.5),
    "multiclass": (coverage, MULTICLASS, "balanced_accuracy f1 precision mcc kappa auc log_loss", 1),
    "many-classes": (coverage, MANY_CLASSES, "balanced_accuracy f1 precision mcc", 0.2),
    "ranked-classes": (coverage, RANKED_CLASSES, "auc ap", 0.2),
    "binned": (coverage, BINNED, "f1 log_loss brier", 0.3),
    "binned-errors": (coverage, BINNED_ERRORS, "rmse mae r2", 0.3),
    "regression": (coverage, REGRESSION, "rmse mae median_ae r2 bias pearson spearman", 1),
    "items": (coverage, ITEMS, "mean median p95", 1),
    "queries": (coverage, QUERIES, OF_QUERIES, 1),
    "tags": (coverage, TAGGED, OF_TAGS, 1),
    "item-pairs": (rejections, ITEM_PAIRS, "mean median p95", 1),
    "query-pairs": (rejections, QUERY_PAIRS, OF_QUERIES, 1),
    "tag-pairs": (rejections, TAGGED_PAIRS, OF_TAGS, 1),
    "pairs": (rejections, PAIRS, "auc accuracy f1 ap log_loss", 1),
    "values": (rejections, VALUE_PAIRS, "rmse mae median_ae", 1),
    "datasets": (over_datasets, DATASETS, "Wilcoxon Friedman", 1),
    "margins": (margin_passes, MARGINS, "accuracy balanced_accuracy recall f1 mcc kappa", 1),
    "item-margins": (margin_passes, ITEM_MARGINS, "mean", 1),
    "tag-margins": (margin_passes, TAG_MARGINS, OF_TAGS, 1),
    "diagnoses": (diagnoses, DIAGNOSES, "any first more", 0.5),
    "slices": (slice_failures, SLICES, "auc accuracy f1", 0.5),
    "winners": (winners, RUNS, "test winner_test truth", 0.1),
    "searches": (certified, SEARCHES, "+0.001 -0.03 -0.08", 1),
}


def cell(outcomes):
    """The share of samples that gave no interval follows in brackets."""
    given = [it for it in outcomes if it is not None]
    withheld = 1 - len(given) / len(outcomes)
    text = f"{100 * np.mean(given):.1f}" if given else ""
    return f"{text} ({withheld:.0%})" if withheld >= 0.005 else text


def measured(samples, table, title):
    tried, designs, columns, share = TABLES[table]
    trial = tried(*designs[title], columns.split())
    outcomes = [trial(np.random.default_rng(sample)) for sample in range(int(samples * share))]
    return [title, *(cell([it[name] for it in outcomes]) for name in columns.split())]


def row(cells):
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    os.environ["POLARS_MAX_THREADS"] = "1"
    with multiprocessing.get_context("spawn").Pool() as pool:
        for name in sys.argv[2:] or TABLES:
            header = ["design", *TABLES[name][2].split()]
            print(f"\n{name}\n")
            row(header)
            row(["---"] * len(header))
            for cells in pool.imap(partial(measured, int((sys.argv[1:] or [1000])[0]), name), TABLES[name][1]):
                row(cells)
