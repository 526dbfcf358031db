"""Random predictions whose truth is known. Each has the outputs of two equally good models, unless told otherwise."""

import numpy as np
import polars as pl
from scipy import special


def gap_for(auc):
    return np.sqrt(2) * special.ndtri(auc)


def labels(random, rows, share):
    label = (random.random(rows) < share).astype(int)
    label[:4] = 0, 0, 1, 1
    return label


def scored(label, margins, share, gap):
    """Binormal margins, as the true probabilities."""
    score, other = special.expit(gap * (margins - gap / 2) + special.logit(share))
    return pl.DataFrame({"label": label, "score": score, "other": other})


def binary(random, rows, share=0.5, auc=0.85, other_auc=None, spread=1.0, alike=0.5):
    """`spread` is that of the positives, and `alike` the correlation of the models' noise."""
    label = labels(random, rows, share)
    noise = np.sqrt(1 - alike) * random.normal(size=(2, rows)) + np.sqrt(alike) * random.normal(size=rows)
    gaps = gap_for(np.array([[auc], [other_auc or auc]])) * np.sqrt((1 + spread**2) / 2)
    frame = scored(label, noise * np.where(label, spread, 1) + gaps * label, share, gaps[0])
    return frame.with_columns(w=random.gamma(2, 1, rows))


def with_missed_positives(random, rows):
    """A tenth of the positives look just like negatives, and the others stand far out."""
    label = labels(random, rows, 0.01)
    return scored(label, random.normal(size=(2, rows)) + 4 * label * (random.random(rows) < 0.9), 0.01, 4)


def clustered(random, clusters, size=5, unequal=0.0, share_class=True):
    """The rows of a cluster share half of each model's noise. Sizes are log-normal with the spread `unequal`."""
    cluster = np.repeat(np.arange(clusters), np.ceil(size * random.lognormal(0, unequal, clusters)).astype(int))
    label = labels(random, clusters, 0.5)[cluster] if share_class else labels(random, len(cluster), 0.5)
    own = random.normal(size=(2, clusters))[:, cluster] * (2 * label - 1)
    noise = np.sqrt(0.5) * (random.normal(size=(2, len(label))) + own)
    return scored(label, noise + 1.5 * label, 0.5, 1.5).with_columns(c=cluster)


def multiclass(random, rows, shares, skill=1.5):
    shares = np.array(shares) / sum(shares)
    label = random.choice(len(shares), rows, p=shares)
    margins = random.normal(size=(rows, len(shares))) + skill * np.eye(len(shares))[label]
    proba = special.softmax(skill * margins + np.log(shares), axis=1)
    return pl.DataFrame({"label": label} | {f"p_{place}": proba[:, place] for place in range(len(shares))})


def many_classes(random, rows, classes, right, skew=0.0, equal=False):
    """Predicted classes. Shares fall as rank to the power of `skew`; with `equal`, each class has as many rows."""
    shares = 1 / np.arange(1, classes + 1) ** skew
    label, guess = random.choice(classes, (2, rows), p=shares / shares.sum())
    label = np.arange(rows) % classes if equal else label
    return pl.DataFrame({"label": label, "pred": np.where(random.random(rows) < right, label, guess)})


ERRORS = {
    "normal": lambda random, size: random.normal(size=size),
    "t3": lambda random, size: random.standard_t(3, size),
    "t5": lambda random, size: random.standard_t(5, size),
    "log-normal": lambda random, size: random.lognormal(size=size) - np.exp(0.5),
    "Laplace": lambda random, size: random.laplace(size=size),
}


def regression(random, rows, errors="normal", other_scale=1.0):
    label = random.normal(size=rows)
    pred, other = label + 0.5 * ERRORS[errors](random, (2, rows)) * [[1], [other_scale]]
    return pl.DataFrame({"label": label, "pred": pred, "other": other})


def slightly_worse(random, rows, shares, lost, copies=1):
    """Predicted classes. The other model is the same, but loses this share of the rarest class's right answers."""
    label = random.choice(len(shares), rows, p=np.array(shares) / sum(shares))
    wrong = (label + random.integers(1, len(shares), rows)) % len(shares)
    pred = np.where(random.random(rows) < np.where(label == len(shares) - 1, 0.2, 0.03), wrong, label)
    is_lost = (label == len(shares) - 1) & (random.random(rows) < lost)
    frame = pl.DataFrame({"label": label, "pred": pred, "other": np.where(is_lost, wrong, pred), "c": range(rows)})
    return pl.concat([frame] * copies)


def churning(random, rows, shares, changed):
    """The other model answers this share of the rows anew, and is right less often."""
    label = random.choice(len(shares), rows, p=np.array(shares) / sum(shares))
    wrong = (label + random.integers(1, len(shares), (2, rows))) % len(shares)
    pred, anew = np.where(random.random((2, rows)) < [[0.85], [0.7]], label, wrong)
    return pl.DataFrame({"label": label, "pred": pred, "other": np.where(random.random(rows) < changed, anew, pred)})


def sliced(random, sizes, share=0.3, first_auc=0.84):
    """In the first slice the other model has this AUC, and elsewhere both have 0.84."""
    parts = [binary(random, rows, share, 0.84, 0.84 if place else first_auc) for place, rows in enumerate(sizes)]
    return pl.concat(part.with_columns(slice=place) for place, part in enumerate(parts))


def flat_precision(random, rows, precision):
    return pl.DataFrame({"label": random.random(rows) < precision, "score": random.random(rows)})


def features(random, rows, worth=0.0):
    label = np.arange(rows) % 2
    return pl.DataFrame({"label": label} | {f"x{it}": random.normal(worth * label) for it in range(10)})


def cross_validated(random, repeats, folds, other_worth=0.5):
    """Two nearest-mean learners, each with its own five features, really trained on each fold."""
    label = np.arange(100) % 2
    features = random.normal(size=(2, 100, 5)) + np.array([0.5, other_worth])[:, None, None] * label[:, None]
    parts = []
    for repeat in range(repeats):
        fold = np.repeat(random.permutation(50) % folds, 2)
        scores = np.empty((2, 100))
        for test in (fold == it for it in range(folds)):
            high, low = (features[:, ~test & (label == it)].mean(1, keepdims=True) for it in (1, 0))
            scores[:, test] = special.expit(((features[:, test] - (high + low) / 2) * (high - low)).sum(-1))
        columns = {"label": label, "score": scores[0], "other": scores[1], "fold": fold, "repeat": repeat}
        parts.append(pl.DataFrame(columns))
    return pl.concat(parts)


RESULTS = {
    "0 or 1": lambda random, skill: 1.0 * (random.random(skill.shape) < special.expit(1.5 * skill + 0.5)),
    "mostly 1": lambda random, skill: 1.0 * (random.random(skill.shape) < special.expit(1.5 * skill + 3.5)),
    "ratings": lambda random, skill: np.clip(np.round(4 + skill + 0.7 * random.normal(size=skill.shape)), 1, 5),
    "normal": lambda random, skill: skill + random.normal(size=skill.shape),
    "log-normal": lambda random, skill: np.exp(np.sqrt(0.5) * (skill + random.normal(size=skill.shape))),
}


def item_results(random, items, kind, samples=1, per_topic=1, lead=0.0):
    """Each model has its own skill on an item, part of it shared with the item's topic."""
    item = np.repeat(np.arange(items), samples)
    own, topics = random.normal(size=(2, 2, items))
    skill = np.sqrt(0.5) * random.normal(size=items) + 0.5 * own + 0.5 * topics[:, np.arange(items) // per_topic]
    value, other = RESULTS[kind](random, np.add(skill, [[0], [lead]])[:, item])
    return pl.DataFrame({"id": item, "topic": item // per_topic, "value": value, "other": other})


def queries(random, count, relevant=0.1, lead=0.0):
    query = np.repeat(np.arange(count), 20)
    label = (random.random(len(query)) < relevant) * random.integers(1, 4, len(query))
    ease = random.gamma(2, 0.4, count)[query]
    score, other = label * np.add(ease, [[0], [lead]]) + random.normal(size=(2, len(query)))
    return pl.DataFrame({"q": query, "label": label, "score": score, "other": other})


def tagged(random, rows, shares, other_skill=2.0):
    """A row's tags are easy or hard together."""
    has = random.random((rows, len(shares))) < shares
    has[0] = True
    noise = np.sqrt(0.5) * (random.normal(size=(2, *has.shape)) + random.normal(size=(2, rows, 1)) * (2 * has - 1))
    margins = noise + np.array([2.0, other_skill])[:, None, None] * 1.5 * has - 2
    return pl.DataFrame({"label": has, "pred": margins[0] > 0, "other": margins[1] > 0}).cast(
        pl.Array(pl.Int8, len(shares))
    )


def tag_scores(random, rows, shares):
    has = random.random((rows, len(shares))) < shares
    has[0] = True
    return pl.DataFrame(
        {"label": has.astype(np.int8), "probs": special.expit(random.normal(size=has.shape) + 2 * has - 2)}
    )


def seldom_worse(random, items, share, kind="ratings"):
    """The other model gives the same results, but the lowest on this share of the items."""
    frame = item_results(random, items, kind, samples=2)
    is_lost = pl.Series((random.random(items) < share).repeat(2))
    return frame.with_columns(other=pl.when(is_lost).then(1.0 if kind == "ratings" else 0.0).otherwise("value"))


def missed_tags(random, rows, share):
    """The other model is the same, but misses this share of the tags."""
    frame = tagged(random, rows, np.array([0.2, 0.1, 0.05]))
    pred = frame["pred"].to_numpy()
    return frame.with_columns(other=pl.Series(pred * (random.random(pred.shape) > share)))


LOSSES = {
    "errors": lambda random, level: random.random(len(level)) < 0.1 * level,
    "rare errors": lambda random, level: random.random(len(level)) < 0.003 * level,
    "mostly errors": lambda random, level: random.random(len(level)) > 0.1 / level,
    "log-normal": lambda random, level: level * random.lognormal(0, 1.5, len(level)),
    "Cauchy": lambda random, level: level * np.abs(random.standard_cauchy(len(level))),
    "mostly 0": lambda random, level: (random.random(len(level)) < 0.05 * level) * random.lognormal(size=len(level)),
}


def with_losses(random, rows, loss="errors", columns=10, levels=(2, 4, 10), weak=1.0, cluster=1, likeness=0.0):
    """Half of the columns are numbers. `weak` multiplies the loss in 4% of the rows, where two levels meet. In a
    cluster, every other column is constant, and the share `likeness` of the rows has the first one's loss."""
    first = np.arange(rows) // cluster * cluster
    made = {"a": random.integers(5, size=rows).astype(str), "b": random.integers(5, size=rows).astype(str)}
    made = {name: np.char.add(name, values) for name, values in made.items()} if columns > 1 else {}
    for place in range(columns - len(made)):
        size = levels[place // 2 % len(levels)]
        values = (
            random.lognormal(size=rows)
            if place % 2
            else np.char.add("v", (size * random.random(rows) ** 2).astype(int).astype(str))
        )
        made[f"x{place}"] = values[first] if place % 4 < 2 else values
    level = np.where((made["a"] == "a0") & (made["b"] == "b0"), weak, 1) if columns > 1 else np.ones(rows)
    value = LOSSES[loss](random, level) * 1.0
    return pl.DataFrame(made | {"c": first, "loss": np.where(random.random(rows) < likeness, value[first], value)})
