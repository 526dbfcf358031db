"""The same jobs done with other libraries: python peers.py FUNCTION FILE prints the values as JSON.

Each function imports only what it needs, as a script of its own would.
"""

import json
import sys


def _polars_columns(path):
    import polars as pl

    frame = pl.read_parquet(path) if path.endswith(".parquet") else pl.read_csv(path, columns=["label", "score"])
    is_positive = pl.col("label") == ("yes" if frame["label"].dtype == pl.String else 1)
    return frame.with_columns(is_positive)


def parse_only(path):
    """The floor: polars parses the file, and nothing is computed."""
    import polars as pl

    pl.scan_csv(path).select(pl.all().null_count()).collect()
    return {}


def scors(path):
    import numpy as np
    import scors

    frame = _polars_columns(path)
    label, score = frame["label"].to_numpy(), frame["score"].to_numpy()
    predicted = score >= 0.5
    f1 = 2 * np.count_nonzero(label & predicted) / (np.count_nonzero(label) + np.count_nonzero(predicted))
    return {"f1": f1, "auc": scors.roc_auc(label, score), "ap": scors.average_precision(label, score)}


def rapidstats(path):
    from rapidstats import metrics

    frame = _polars_columns(path)
    label, score = frame["label"], frame["score"]
    f1 = metrics.confusion_matrix(label, score >= 0.5).fbeta
    return {"f1": f1, "auc": metrics.roc_auc(label, score), "ap": metrics.average_precision(label, score)}


def _polars_ds(frame):
    import polars_ds

    values = frame.select(polars_ds.query_binary_metrics("label", "score")).item()
    return {"f1": values["f"], "auc": values["roc_auc"], "ap": values["avg_precision"]}


def polars_ds(path):
    return _polars_ds(_polars_columns(path))


def polars_ds_joined(path):
    import polars as pl

    rows = pl.scan_csv(path).join(pl.scan_csv(path.replace("ids-", "truth-")), on="id")
    return _polars_ds(rows.select(pl.col("label") == 1, "score").collect())


def polars_ds_groups(path):
    import polars as pl
    import polars_ds

    values = pl.read_csv(path).group_by("slice").agg(polars_ds.query_binary_metrics("label", "score").alias("m"))
    return {"mean_auc": values["m"].struct["roc_auc"].mean()}


def rapidstats_sweep(path):
    from rapidstats import metrics

    frame = _polars_columns(path)
    table = metrics.confusion_matrix_at_thresholds(
        frame["label"], frame["score"], metrics=["fbeta"], strategy="cum_sum"
    )
    return {"f1": table["value"].max()}


def rank_sum(path):
    """The textbook rank-sum AUC over a folder of parts, to check that a large input is scored exactly."""
    import numpy as np
    import polars as pl

    frame = pl.read_csv(f"{path}/*.csv", schema={"label": pl.Int8, "score": pl.Float64})
    ranks = frame["score"].rank().filter(frame["label"] == 1).to_numpy()
    hits, misses = len(ranks), len(frame) - len(ranks)
    return {"auc": (np.sum(ranks) - hits * (hits + 1) / 2) / (hits * misses)}


def sklearn(path):
    import pandas as pd
    from sklearn import metrics

    frame = pd.read_csv(path, usecols=lambda name: name in ("label", "score", "weight"))
    label, score, weight = frame["label"].isin([1, "yes"]), frame["score"], frame.get("weight")
    return {
        "f1": metrics.f1_score(label, score >= 0.5, sample_weight=weight),
        "auc": metrics.roc_auc_score(label, score, sample_weight=weight),
        "ap": metrics.average_precision_score(label, score, sample_weight=weight),
    }


def sklearn_classes(path):
    import pandas as pd
    from sklearn import metrics

    frame = pd.read_csv(path)
    label, proba = frame.pop("label"), frame.to_numpy()
    return {
        "f1": metrics.f1_score(label, proba.argmax(1), average="macro"),
        "auc": metrics.roc_auc_score(label, proba, multi_class="ovr"),
        "log_loss": metrics.log_loss(label, proba),
    }


def sklearn_predicted(path):
    import pandas as pd
    from sklearn import metrics

    frame = pd.read_csv(path)
    return {"f1": metrics.f1_score(frame["label"], frame["pred"], average="macro")}


def sklearn_regression(path):
    import pandas as pd
    from sklearn import metrics

    frame = pd.read_csv(path)
    pair = frame["label"], frame["pred"]
    return {
        "rmse": metrics.root_mean_squared_error(*pair),
        "mae": metrics.mean_absolute_error(*pair),
        "r2": metrics.r2_score(*pair),
    }


def sklearn_bootstrap(path):
    import numpy as np
    import pandas as pd
    from sklearn import metrics

    label, score = (column.to_numpy() for _, column in pd.read_csv(path).items())
    random, values = np.random.default_rng(0), []
    for _ in range(1000):
        rows = random.integers(len(label), size=len(label))
        y, s = label[rows], score[rows]
        values.append(
            [metrics.f1_score(y, s >= 0.5), metrics.roc_auc_score(y, s), metrics.average_precision_score(y, s)]
        )
    return dict(zip(("f1", "auc", "ap"), np.quantile(values, 0.025, axis=0), strict=True))


def mlstatkit(path):
    import polars as pl
    from MLstatkit import Delong_test

    columns = (column.to_numpy() for column in pl.read_csv(path))
    return {"z": Delong_test(*columns, return_ci=False, return_auc=False)[0]}


def sklearn_split(path):
    import pandas as pd
    from sklearn.model_selection import StratifiedKFold

    frame = pd.read_csv(path)
    frame["fold"] = 0
    for fold, (_, test) in enumerate(StratifiedKFold(10, shuffle=True, random_state=0).split(frame, frame["label"])):
        frame.loc[test, "fold"] = fold + 1
    frame.to_csv("out.csv", index=False)
    return {"rows": len(frame)}


def polars_split(path):
    import polars as pl

    frame = pl.read_csv(path).with_columns(fold=pl.int_range(pl.len()).shuffle(0).over("label") % 10 + 1)
    frame.write_csv("out.csv")
    return {"rows": len(frame)}


def _statsmodels(path, kind, label):
    import pandas as pd
    import statsmodels.api as sm

    frame = pd.read_csv(path)
    fitted = getattr(sm, kind)(frame[label], sm.add_constant(frame.filter(like="x"))).fit(
        **{} if kind == "OLS" else {"disp": False}
    )
    return {"estimate": fitted.params["x0"], "std_error": fitted.bse["x0"]}


def statsmodels_linear(path):
    return _statsmodels(path, "OLS", "value")


def statsmodels_logit(path):
    return _statsmodels(path, "Logit", "label")


def sklearn_nested(path):
    """The same amount of work as `run`, on scikit-learn's own folds. A test checks equality on the same folds."""
    import pandas as pd
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV, cross_validate
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    frame = pd.read_csv(path)
    inputs, label = frame.filter(like="x"), frame["label"]
    pipeline = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), LogisticRegression())
    search = GridSearchCV(pipeline, {"logisticregression__C": [0.001, 0.01, 0.1, 1]}, scoring="roc_auc")
    auc = cross_validate(search, inputs, label, scoring="roc_auc", return_train_score=True)["test_score"].mean()
    search.fit(inputs, label)
    return {"auc": auc}


def statsmodels_paired(path):
    import pandas as pd
    from statsmodels.stats.weightstats import DescrStatsW

    def item_means(log):
        frame = pd.read_json(log, lines=True)
        return frame["metrics"].str.get("acc").groupby(frame["doc_id"]).mean()

    differences = DescrStatsW(item_means(path.replace("oldlog", "newlog")) - item_means(path))
    return {"diff": differences.mean, "low": differences.tconfint_mean()[0], "p": differences.ttest_mean()[1]}


def pytrec_eval(path):
    import pytrec_eval

    with open(path) as run, open(path.replace("run-", "qrels-")) as qrels:
        ranked, judged = pytrec_eval.parse_run(run), pytrec_eval.parse_qrel(qrels)
    names = {"ndcg@10": "ndcg_cut_10", "map": "map", "mrr": "recip_rank"}
    found = pytrec_eval.RelevanceEvaluator(judged, set(names.values())).evaluate(ranked)
    return {ours: sum(it[theirs] for it in found.values()) / len(judged) for ours, theirs in names.items()}


def sklearn_tags(path):
    import pandas as pd
    from sklearn.metrics import f1_score
    from sklearn.preprocessing import MultiLabelBinarizer

    frame, binarizer = pd.read_json(path, lines=True), MultiLabelBinarizer(sparse_output=True)
    true, pred = binarizer.fit_transform(frame["label"]), binarizer.transform(frame["pred"])
    averages = {"f1_micro": "micro", "f1": "macro", "f1_samples": "samples"}
    return {name: f1_score(true, pred, average=average) for name, average in averages.items()}


def sliceline(path):
    import pandas as pd
    from sliceline.slicefinder import Slicefinder

    frame = pd.read_csv(path)
    errors = (frame.pop("label") != frame.pop("pred")).to_numpy(float)
    finder = Slicefinder(alpha=0.95, k=1, max_l=2, verbose=False).fit(frame, errors)
    is_inside = finder.transform(frame)[:, 0].astype(bool)
    return {"rows": int(is_inside.sum()), "value": errors[is_inside].mean()}


if __name__ == "__main__":
    print(json.dumps({name: float(value) for name, value in globals()[sys.argv[1]](sys.argv[2]).items()}))
