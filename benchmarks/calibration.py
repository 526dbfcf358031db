"""How often 95% intervals cover the truth, and 5% tests reject a true null.

calibration.py [SAMPLES [coverage|tests]]
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
from scipy import special

import evalcli

BINARY = "accuracy,balanced_accuracy,precision,recall,f1,mcc,kappa,auc,ap,bep,ks,gini,recall@fpr=0.2,log_loss,brier"
MULTICLASS = "f1_macro,precision_macro,auc_macro,auc_ovo,top2_accuracy"
REGRESSION = "rmse,mae,median_ae,r2,bias,pearson,spearman"
random = np.random.default_rng(0)


def binary(per_class, auc):
    """Binormal scores as true probabilities, with a second model that is exactly as good."""
    gap, label = np.sqrt(2) * special.ndtri(auc), random.integers(2, size=2 * per_class)
    label[:4] = 0, 0, 1, 1
    noise = np.sqrt(0.5) * (random.normal(size=(2, len(label))) + random.normal(size=len(label)))
    score, other = special.expit(gap * (noise + gap * (label - 0.5)))
    return pl.DataFrame({"label": label, "score": score, "other": other, "w": random.gamma(2, 1, len(label))})


def clustered(clusters):
    """Five rows a cluster, which share their class and half of each model's noise."""
    label = np.repeat(random.integers(2, size=clusters), 5)
    noise = np.sqrt(0.5) * (
        random.normal(size=(2, len(label))) + np.repeat(random.normal(size=(2, clusters)), 5, axis=1)
    )
    score, other = special.expit(1.5 * (noise + 1.5 * (label - 0.5)))
    return pl.DataFrame({"label": label, "score": score, "other": other, "c": np.arange(len(label)) // 5})


def multiclass(per_class):
    label = random.integers(3, size=3 * per_class)
    proba = special.softmax(1.5 * (random.normal(size=(len(label), 3)) + 1.5 * np.eye(3)[label]), axis=1)
    return pl.DataFrame({"label": label} | {f"p_{place}": proba[:, place] for place in range(3)})


def regression(half):
    label = random.normal(size=2 * half)
    pred, other = label + random.normal(0, 0.5, (2, len(label)))
    return pl.DataFrame({"label": label, "pred": pred, "other": other})


DESIGNS = {
    "AUC 0.85": (lambda size: binary(size, 0.85), BINARY, {}),
    "AUC 0.95": (lambda size: binary(size, 0.95), BINARY, {}),
    "weighted": (lambda size: binary(size, 0.85), "accuracy,recall,f1,auc,ap", {"weight": "w"}),
    "clustered": (lambda size: clustered(2 * size), "accuracy,recall,f1,auc,ap", {"cluster": "c"}),
    "--ci-method bootstrap": (lambda size: binary(size, 0.85), "accuracy,recall,auc,ap", {"ci_method": "bootstrap"}),
    "3 classes": (multiclass, MULTICLASS, {}),
    "regression": (regression, REGRESSION, {}),
}
SIZES = (50, 10)


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def coverage(samples):
    """Coverage is among the intervals given. The share withheld, as null with a reason, follows in brackets."""
    row("design", "metric", *(f"{size} rows a class" for size in SIZES))
    row(*["---"] * (2 + len(SIZES)))
    for title, (make, metrics, options) in DESIGNS.items():
        truth = evalcli.score(make(1_000_000), metrics=metrics, **options).metrics
        cells = {name: [] for name in truth}
        for size in SIZES:
            given, covered = Counter(), Counter()
            for seed in range(samples):
                for name, it in evalcli.score(
                    make(size), metrics=metrics, ci=True, seed=seed, **options
                ).intervals.items():
                    given[name] += it.low is not None
                    covered[name] += it.low is not None and it.low <= truth[name] <= it.high
            for name in truth:
                withheld = 1 - given[name] / samples
                cells[name].append(
                    f"{covered[name] / max(given[name], 1):.1%}" + f" ({withheld:.0%})" * (withheld >= 0.005)
                )
        for name, values in cells.items():
            row(title, name, *values)


def cross_validated(repeats, folds):
    """Two nearest-mean learners, each with its own five features of equal worth, really trained on each fold."""
    label = np.arange(100) % 2
    features = random.normal(size=(2, 100, 5)) + 0.5 * label[:, None]
    parts = []
    for repeat in range(repeats):
        fold = np.repeat(random.permutation(50) % folds, 2)
        scores = np.empty((2, 100))
        for test in (fold == it for it in range(folds)):
            high, low = (features[:, ~test & (label == it)].mean(1, keepdims=True) for it in (1, 0))
            scores[:, test] = special.expit(((features[:, test] - (high + low) / 2) * (high - low)).sum(-1))
        parts.append(
            pl.DataFrame({"label": label, "score": scores[0], "other": scores[1], "fold": fold, "repeat": repeat})
        )
    return pl.concat(parts)


def over_datasets(models):
    with tempfile.TemporaryDirectory() as folder:
        pl.from_numpy(random.normal(size=(12, models)) + random.normal(size=(12, 1))).write_csv(
            path := Path(folder, "r.csv")
        )
        result = evalcli.compare(results=path)
    return {"friedman": result.friedman.p} if result.friedman else {"wilcoxon": result.comparisons[0].p}


def p_values(frame, metrics, **options):
    models = {"pred": ["pred", "other"]} if "pred" in frame else {"score": ["score", "other"]}
    found = evalcli.compare(frame, metrics=metrics, seed=int(random.integers(1 << 30)), **models, **options).comparisons
    if found[0].test == "5x2cv_f":
        return {"5x2cv_f alone": found[0].p, "as gates and the verdict use it": found[0].p_adjusted}
    return {f"{it.test} {it.metric}": it.p for it in found}


def false_alarms(samples):
    over_folds = {"metrics": "auc,accuracy", "folds": "fold", "repeat": "repeat"}
    nulls = {
        "50 rows a class": lambda: p_values(binary(50, 0.85), "auc,accuracy,f1,ap,log_loss"),
        "10 rows a class": lambda: p_values(binary(10, 0.85), "auc,accuracy,f1,ap,log_loss"),
        "weighted, 50 a class": lambda: p_values(binary(50, 0.85), "auc,accuracy", weight="w"),
        "20 clusters": lambda: p_values(clustered(20), "auc,accuracy", cluster="c"),
        "regression, 100 rows": lambda: p_values(regression(50), "rmse,mae"),
        "regression, 20 rows": lambda: p_values(regression(10), "rmse,mae"),
        "10 folds": lambda: p_values(cross_validated(1, 10), **over_folds),
        "10 times 10 folds": lambda: p_values(cross_validated(10, 10), **over_folds),
        "5 times 2 folds": lambda: p_values(cross_validated(5, 2), **over_folds | {"metrics": "auc"}),
        "12 data sets": lambda: over_datasets(2) | over_datasets(4),
    }
    row("design", "share of true nulls rejected")
    row("---", "---")
    for title, draw in nulls.items():
        rejected = Counter()
        for _ in range(samples):
            rejected.update({test: int(p is not None and p < 0.05) for test, p in draw().items()})
        row(title, ", ".join(f"{test} {count / samples:.1%}" for test, count in rejected.items()))


if __name__ == "__main__":
    for name, table in {"coverage": coverage, "tests": false_alarms}.items():
        if sys.argv[2:] in ([], [name]):
            table(int(sys.argv[1]) if sys.argv[1:] else 2000)
            print()
