"""Seeded random predictions, and every metric that fits each task."""

import re

import numpy as np
import polars as pl

from evalcli import list_metrics

CLASSES = ["ash", "elm", "fir", "oak"]
GRADES = ["1", "2", "5", "9"]
BY_DISTANCE = ("kappa_linear", "kappa_quadratic")
# Names that have two meanings elsewhere, and are refused.
AMBIGUOUS = {"kappa_weighted", *(f"{it}_{by}" for it in ("accuracy", "error") for by in ("macro", "micro", "weighted"))}
FOR_TWO = ("cost", "lr_pos", "lr_neg", "cal_slope", "cal_intercept", "oe")
COSTS = {"cost_fp": 1, "cost_fn": 4}
EXAMPLES = {"f<beta>": "f2", "top<k>_accuracy": "top2_accuracy", "pinball<q>": "pinball0.9", "p<q>": "p80"}
OPTIONS = {"values": {"value": "x"}, "successes": {"value": "x"}, "retrieval": {"query": "q"}}
OF_TAGS = [
    f"{name}{how}"
    for name in ("precision", "recall", "f1", "f2", "jaccard")
    for how in ("", "_micro", "_weighted", "_samples", "[elm]")
]
POINTS = ["recall@fpr=0.2", "recall@precision=0.5", "precision@recall=0.8", "fpr@recall=0.7"]


def predictions(task, seed, rows=200):
    """Odd seeds have many ties. The task "graded" is multiclass, with numbers for classes."""
    random = np.random.default_rng(seed)
    if task == "retrieval":
        return _retrieval(random, seed, rows)
    if task in ("values", "successes"):
        columns = {
            "x": random.gamma(2, 2, rows).round(0 if seed % 2 else 12)
            if task == "values"
            else random.integers(2, size=rows)
        }
    elif task == "multilabel":
        has = random.random((rows, 4)) < [0.5, 0.3, 0.2, 0.1]
        proba = (0.3 * has + 0.7 * random.random((rows, 4))).round(1 if seed % 2 else 12)
        columns = {
            "label": [np.array(CLASSES)[it].tolist() for it in has],
            "probs": [dict(zip(CLASSES, it, strict=True)) for it in proba],
        }
    elif task == "regression":
        label = random.normal(50, 10, rows).round(0 if seed % 2 else 12) + 0.5
        columns = {"label": label, "pred": (label + random.normal(1, 5, rows)).round(0 if seed % 2 else 12)}
    elif task == "binary":
        label = (random.random(rows) < 0.35).astype(int)
        score = 1 / (1 + np.exp(1 - 1.5 * label - random.normal(size=rows)))
        columns = {"label": label, "score": score.round(1).clip(0.05, 0.95) if seed % 2 else score}
    else:
        label = random.integers(4, size=rows)
        odds = random.integers(1, 5, (rows, 4)).astype(float) if seed % 2 else random.random((rows, 4))
        odds[np.arange(rows), label] *= 2
        proba = odds / odds.sum(1, keepdims=True)
        classes = GRADES if task == "graded" else CLASSES
        columns = {"label": np.array(classes)[label]} | {f"p_{name}": proba[:, at] for at, name in enumerate(classes)}
    extra = {"w": random.gamma(2, 1, rows), "n": random.integers(0, 4, rows), "g": random.integers(3, size=rows)}
    return pl.DataFrame(columns | extra)


def _retrieval(random, seed, rows):
    label = random.choice([0, 0, 0, 1, 2, 3], rows)
    query = random.integers(rows // 6, size=rows)
    extra = {"w": random.gamma(2, 1, rows), "n": random.integers(0, 4, rows), "g": random.integers(3, size=rows)}
    columns = {"q": query, "label": label, "score": (label / 3 + random.normal(size=rows)).round(0 if seed % 2 else 12)}
    return pl.DataFrame(columns | {name: values[query] for name, values in extra.items()})


def entries(task):
    """Each metric name that the task takes, with its registry entry. A new metric joins in by itself."""
    found = {}
    for entry in list_metrics().metrics:
        name = re.sub(r"(?<=[@^])k(?=%?$)", "1" if task == "successes" else "3", EXAMPLES.get(entry.name, entry.name))
        if task == "multilabel" and entry.task in ("classes", "ranking"):
            found |= {
                it: entry for it in (*OF_TAGS, "auc", "ap", "auc_micro", "ap[elm]") if re.match(f"{name}(_|\\[|$)", it)
            }
        if not _fits(name, entry, task):
            continue
        found[name] = entry
        if task == "multiclass" and entry.task in ("classes", "ranking") and name not in ("auc_ovo", "f1_macro_pr"):
            found |= dict.fromkeys([f"{name}_macro", f"{name}_micro", f"{name}_weighted", f"{name}[elm]"], entry)
    return {name: entry for name, entry in found.items() if name not in AMBIGUOUS}


def _fits(name, entry, task):
    if task == "graded":
        return name in BY_DISTANCE
    if task == "multiclass" and (name in (*FOR_TWO, *BY_DISTANCE) or "@" in name):
        return False
    if task in ("values", "successes"):
        return entry.task == "values" and name.startswith("pass") == (task == "successes")
    return (
        entry.task in ("classes", "ranking", "probability") if task in ("binary", "multiclass") else entry.task == task
    )


def names(task, with_points=True, weighted=False):
    """A number of top rows has no meaning under weights."""
    plain = [it for it in entries(task) if not (weighted and task == "binary" and it.endswith("@3"))]
    return [*plain, *(POINTS if task == "binary" and with_points else [])]
