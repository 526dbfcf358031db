"""Make the files in this folder. It needs the `models` extra: python sample_data/make.py"""

from pathlib import Path

import numpy as np
import polars as pl
from sklearn import datasets
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, PredefinedSplit, StratifiedKFold, cross_val_predict, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

HERE = Path(__file__).parent


def logistic():
    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))


def breast_cancer():
    """Ten measurements of each tumour, and two models' held-out predictions on the same ten folds."""
    source = datasets.load_breast_cancer()
    features, malignant = source.data[:, :10], 1 - source.target
    ids = np.arange(1, len(malignant) + 1)
    names = [name.removeprefix("mean ").replace(" ", "_") for name in source.feature_names[:10]]
    yield "data.csv", {"id": ids, **dict(zip(names, features.T, strict=True)), "label": malignant}
    fold = np.empty(len(ids), int)
    for number, (_, test) in enumerate(StratifiedKFold(10, shuffle=True, random_state=0).split(features, malignant)):
        fold[test] = number + 1
    tree = DecisionTreeClassifier(max_depth=3, min_samples_leaf=10, random_state=0)
    for name, model in {"preds.csv": logistic(), "old_preds.csv": tree}.items():
        score = cross_val_predict(model, features, malignant, cv=PredefinedSplit(fold), method="predict_proba")[:, 1]
        yield name, {"id": ids, "fold": fold, "label": malignant, "score": score.round(6)}


def iris():
    source = datasets.load_iris()
    sepals = source.data[:, :2]
    proba = cross_val_predict(logistic(), sepals, source.target, cv=5, method="predict_proba").round(6)
    columns = {f"p_{name}": proba[:, place] for place, name in enumerate(source.target_names)}
    yield "iris_preds.csv", {"label": source.target_names[source.target], **columns}


def diabetes():
    source = datasets.load_diabetes()
    folds = KFold(5, shuffle=True, random_state=0)
    pred = cross_val_predict(LinearRegression(), source.data, source.target, cv=folds)
    yield "diabetes_preds.csv", {"label": source.target, "pred": pred.round(2)}


def benchmark():
    """Four learners' cross-validated accuracy on real tasks: three data sets, and each digit against the next."""
    tasks = {name: getattr(datasets, f"load_{name}")(return_X_y=True) for name in ("iris", "wine", "breast_cancer")}
    pixels, digit = datasets.load_digits(return_X_y=True)
    for one in range(9):
        rows = (digit == one) | (digit == one + 1)
        tasks[f"digits_{one}_{one + 1}"] = pixels[rows], digit[rows]
    learners = {
        "tree": DecisionTreeClassifier(random_state=0),
        "naive_bayes": GaussianNB(),
        "knn": make_pipeline(StandardScaler(), KNeighborsClassifier()),
        "logistic": logistic(),
    }
    results = {
        name: [cross_val_score(it, *task).mean().round(4) for task in tasks.values()] for name, it in learners.items()
    }
    yield "benchmark.csv", {"dataset": list(tasks), **results}


def simulated():
    random = np.random.default_rng(1)
    workers, hours = random.integers(20, 80, 80), random.uniform(6, 10, 80).round(1)
    # Mild days draw more workers in, so the weather goes with the output although it has no effect on it.
    weather = (5 + 0.2 * workers + random.normal(0, 4, 80)).round(1)
    output = (3 * workers + 8 * hours + random.normal(0, 6, 80)).round(1)
    yield "factory.csv", {"workers": workers, "hours": hours, "weather": weather, "output": output}
    patient = random.integers(1, 41, 200)
    pressure = (random.normal(125, 12, 41)[patient] + random.normal(0, 6, 200)).round().astype(int)
    day = np.datetime64("2024-01-01") + np.sort(random.integers(0, 120, 200))
    label = np.where(pressure + random.normal(0, 8, 200) > 132, "yes", "no")
    yield "visits.csv", {"patient": [f"P{it:02}" for it in patient], "day": day, "pressure": pressure, "label": label}
    yield (
        "parts.csv",
        {
            "material": ["steel", "brass", "steel", "brass"],
            "finish": ["polished", "polished", "rough", "painted"],
            "shape": ["round", "round", "square", "flat"],
            "fits": ["yes", "yes", "no", "no"],
        },
    )


def prompts():
    """Three tries at each of 120 questions. The new prompt helps with law, and little with the rest."""
    random = np.random.default_rng(2)
    question = np.repeat(np.arange(120), 3)
    subject, ease = np.array(["biology", "law", "maths"])[question % 120 // 40], random.normal(0.5, 1.5, 120)[question]
    for name, gain in (("old_prompt", 0), ("new_prompt", np.where(subject == "law", 1.4, 0.4))):
        correct = random.logistic(size=360) < ease + gain
        seconds = random.lognormal(0.5 + 0.1 * (name == "new_prompt"), 0.5, 360).round(2)
        yield f"{name}.jsonl", {"id": question, "subject": subject, "correct": correct, "seconds": seconds}


def search():
    random = np.random.default_rng(3)
    query, doc = np.divmod(np.arange(30 * 40), 40)
    pool = pl.DataFrame({"query": query + 1, "id": [f"D{it:04}" for it in doc * 31 + query]})
    pool = pool.with_columns(label=random.choice(3, len(pool), p=[0.88, 0.08, 0.04]))
    yield "qrels.txt", pool.filter((pl.col("label") > 0) | (doc % 4 == 0)).select("query", pl.lit(0), "id", "label")
    for name, skill in (("old_run", 0.8), ("new_run", 1.3)):
        scored = pool.with_columns(score=(skill * pool["label"] + random.normal(10, 1, len(pool))).round(3))
        top = scored.sort("query", "score", descending=[False, True]).group_by("query", maintain_order=True).head(15)
        rank = (pl.int_range(pl.len()).over("query") + 1).alias("rank")
        yield f"{name}.txt", top.select("query", pl.lit("Q0"), "id", rank, "score", run=pl.lit(name))


def tickets():
    random, tags = np.random.default_rng(4), np.array(["billing", "bug", "login", "refund", "urgent"])
    has = random.random((200, 5)) < [0.35, 0.4, 0.2, 0.12, 0.08]
    probs = (1 / (1 + np.exp(3 - 4.5 * has - random.normal(0, 1.6, has.shape)))).round(3)
    maps = [dict(zip(tags.tolist(), row, strict=True)) for row in probs.tolist()]
    yield "tickets.jsonl", {"labels": [tags[row].tolist() for row in has], "probs": maps}


def orders():
    """Both models are weak for TVs in Brazil, and the new one also for old accounts."""
    random = np.random.default_rng(5)
    country, device = random.choice(["BR", "DE", "JP", "US"], 2000), random.choice(["laptop", "phone", "tv"], 2000)
    years, label = random.integers(0, 15, 2000), random.integers(2, size=2000)
    skill, noise = np.where((country == "BR") & (device == "tv"), 0.2, 2.2), random.normal(0, 1.6, 2000)
    scores = {"score": skill, "new_score": np.where(years >= 12, 0.3, skill + 0.2)}
    columns = {"id": np.arange(1, 2001), "country": country, "device": device, "years": years, "label": label}
    yield (
        "orders.csv",
        columns | {name: (1 / (1 + np.exp(noise - it * (2 * label - 1)))).round(3) for name, it in scores.items()},
    )


def save(frame, path):
    if path.suffix == ".jsonl":
        frame.write_ndjson(path)
    else:
        frame.write_csv(path, separator=" " if path.suffix == ".txt" else ",", include_header=path.suffix != ".txt")


if __name__ == "__main__":
    for maker in (breast_cancer, iris, diabetes, benchmark, simulated, prompts, search, tickets, orders):
        for name, columns in maker():
            save(pl.DataFrame(columns), HERE / name)
