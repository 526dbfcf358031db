"""Class balance of grouped folds, beside scikit-learn's StratifiedGroupKFold."""

import warnings

import numpy as np
import polars as pl
from sklearn.model_selection import StratifiedGroupKFold

import evalcli

FOLDS, TRIALS = 5, 40


def grouped(random, groups, classes, skew):
    """Groups differ in size, and each has class shares of its own."""
    sizes = np.ceil(random.lognormal(2, skew, groups)).astype(int)
    shares = random.dirichlet(np.linspace(1, 0.3, classes), groups)
    label = np.concatenate([random.choice(classes, size, p=own) for size, own in zip(sizes, shares, strict=True)])
    return label, np.repeat(np.arange(groups), sizes)


def imbalance(label, fold):
    """The standard deviation of the folds' shares of a class, averaged over classes; and of their shares of rows."""
    counts = np.array([np.bincount(fold[label == it], minlength=FOLDS) for it in np.unique(label)])
    return (counts / counts.sum(1, keepdims=True)).std(1).mean(), (counts.sum(0) / len(label)).std()


def main():
    print("| groups | classes | size spread | classes: ours | theirs | rows: ours | theirs | no worse in |")
    print("| --- " * 8 + "|")
    for groups, classes, skew in [(12, 2, 0.5), (30, 2, 1), (30, 5, 1), (100, 3, 1.5), (300, 10, 1), (3000, 2, 1)]:
        results = []
        for seed in range(TRIALS):
            label, group = grouped(np.random.default_rng(seed), groups, classes, skew)
            theirs = np.empty(len(label), int)
            for fold, (_, test) in enumerate(StratifiedGroupKFold(FOLDS).split(label, label, group)):
                theirs[test] = fold
            ours = evalcli.split(pl.DataFrame({"label": label, "g": group}), kfold=FOLDS, group="g", seed=seed)
            results.append([imbalance(label, ours.columns["fold"].to_numpy() - 1), imbalance(label, theirs)])
        no_worse = np.mean([ours[0] <= theirs[0] + 1e-12 for ours, theirs in results])
        means = " | ".join(f"{it:.4%}" for it in np.mean(results, axis=0).T.ravel())
        print(f"| {groups:,} | {classes} | {skew} | {means} | {no_worse:.0%} |", flush=True)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The least populated class")
    main()
