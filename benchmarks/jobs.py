"""What is timed. The first file named in a command is also each peer's input."""

from collections.abc import Callable
from dataclasses import dataclass

K, M = 1_000, 1_000_000
KINDS = ("roc", "calibration", "cost", "decision", "gain")
RANKING = "--metrics f1,auc,ap"
FAST_PEERS = ("scors", "rapidstats", "polars_ds")
NESTED = """
columns: {exclude: [value]}
split: {kfold: 5}
metrics: [auc]
models: {logit: {estimator: sklearn.linear_model.LogisticRegression, tune: {C: [0.001, 0.01, 0.1, 1]}}}
out: out
"""


@dataclass
class Job:
    title: str
    command: str
    peers: tuple[str, ...] = ()
    target: str = ""
    # From evalcli's JSON, the values that the peers must agree with.
    values: Callable[[dict], dict] = lambda out: out["metrics"]
    tolerance: float = 1e-9


@dataclass
class Pair:
    title: str
    command: str
    plain: str
    sizes: tuple[int, ...] = (M, 5 * M)


def coefficient(out):
    return out["coefficients"]["x0"]


TARGETS = [
    Job(
        "score, 10M distinct scores",
        f"score distinct-{10 * M}.csv {RANKING}",
        (*FAST_PEERS, "sklearn", "parse_only"),
        "3x, 550 MB",
    ),
    Job("score, 10M tied scores, quoted text", f"score tied-{10 * M}.csv {RANKING}", FAST_PEERS, "1.1x, 420 MB"),
    Job("score, 1,000 rows", f"score distinct-{K}.csv {RANKING}", ("sklearn", "polars_ds"), "3.3x scikit-learn"),
    Job(
        "score, 10M joined on text ids",
        f"score ids-{10 * M}.csv --truth truth-{10 * M}.csv {RANKING}",
        ("polars_ds_joined",),
        "2x, 2.2 GB",
    ),
    Job(
        "sweep, 10M",
        f"sweep distinct-{10 * M}.csv",
        ("rapidstats_sweep", "parse_only"),
        "1.6x",
        lambda out: out["best"],
    ),
    Job(
        "score --by, 1M in 10,000 groups",
        f"score groups-{M}.csv {RANKING} --by slice",
        ("polars_ds_groups",),
        "5x",
        lambda out: {"mean_auc": out["across"]["auc"]["mean"]},
    ),
    Job("score, 1M, 10 classes", f"score ten-{M}.csv --metrics f1,auc,log_loss", ("sklearn_classes",), "5x"),
    Job("score, 20,000, 1,000 classes", f"score thousand-{20 * K}.csv --metrics f1,auc,log_loss", ("sklearn_classes",)),
    Job(
        "score, 10M predicted of 1,000 classes",
        f"score predicted-{10 * M}.csv --metrics f1 --task multiclass",
        ("sklearn_predicted",),
    ),
    Job(
        "score, 10M regression",
        f"score regression-{10 * M}.csv --metrics rmse,mae,r2",
        ("sklearn_regression", "parse_only"),
        "2.8x",
    ),
    Job(
        "bootstrap, 100,000 x 1,000",
        f"score distinct-{100 * K}.csv {RANKING} --ci --ci-method bootstrap",
        ("sklearn_bootstrap",),
        "45x",
        lambda out: {name: interval["low"] for name, interval in out["intervals"].items()},
        tolerance=2e-3,
    ),
    Job("--ci, 1M regression", f"score regression-{M}.csv --ci"),
    Job("--ci, 1M with weights", f"score weights-{M}.csv --weight weight --ci"),
    Job("--ci, 10,000, 1,000 classes", f"score thousand-{10 * K}.csv --ci"),
    Job(
        "compare, DeLong, 1M",
        f"compare two-{M}.csv --score a --score b",
        ("mlstatkit",),
        "8x",
        lambda out: {"z": out["comparisons"][0]["statistic"]},
        tolerance=1e-6,
    ),
    Job(
        "split, 10 folds of 10M",
        f"split distinct-{10 * M}.csv --kfold 10 -o out.csv",
        ("sklearn_split", "polars_split"),
        "10x scikit-learn",
        lambda out: out,
    ),
    Job(
        "compare --value, two logs of 200,000",
        f"compare oldlog-{200 * K}.jsonl newlog-{200 * K}.jsonl --value metrics.acc --id doc_id",
        ("statsmodels_paired",),
        "5x",
        lambda out: out["comparisons"][0],
    ),
    Job(
        "retrieval, 7,000 queries of 1,000",
        f"score run-{7 * M}.txt --truth qrels-{7 * M}.txt --metrics ndcg@10,map,mrr",
        ("pytrec_eval",),
        "4x",
    ),
    Job("multi-label, 1M, 100 tags", f"score tags-{M}.jsonl --metrics f1_micro,f1,f1_samples", ("sklearn_tags",), "5x"),
    Job("diagnose, 50,000 x 20", f"diagnose weak-{50 * K}.csv", ("sliceline",), "10x", lambda out: out["slices"][0]),
    Job("diagnose, 1M x 20", f"diagnose weak-{M}.csv", target="1 GB"),
    Job(
        "diagnose, 1M x 19 numbers", f"diagnose features-{M}.csv --label value --pred x0 --exclude label", target="1 GB"
    ),
    Job("diagnose, 50,000 x 300", f"diagnose weakwide-{50 * K}.csv"),
    Job(
        "fit linear, 1M x 20",
        f"fit features-{M}.csv --model linear --label value --exclude label",
        ("statsmodels_linear",),
        "1x",
        coefficient,
    ),
    Job(
        "fit logit, 1M x 20",
        f"fit features-{M}.csv --model logit --exclude value",
        ("statsmodels_logit",),
        "1x",
        coefficient,
        1e-7,
    ),
    *(
        Job(
            f"run, nested 5 x 5, {rows:,} x 20",
            f"run nested.yaml --data features-{rows}.csv",
            ("sklearn_nested",),
            "1x",
            lambda out: out["models"][0]["test"],
            tolerance=2e-2,
        )
        for rows in (K, 100 * K)
    ),
]

# Each is timed at 1,000, 1M and 10M rows, by the command and by the Python API. {n} is the number of rows.
SHAPES = [
    Job("clean CSV", f"score distinct-{{n}}.csv {RANKING}", ("polars_ds",)),
    Job("semicolons, decimal commas", f"score semicolons-{{n}}.csv {RANKING}"),
    Job("every cell quoted", f"score quoted-{{n}}.csv {RANKING}"),
    Job("a quote in plain cells", f"score stray-{{n}}.csv {RANKING}"),
    Job("gzip", f"score distinct-{{n}}.csv.gz {RANKING}", ("polars_ds",)),
    Job("Parquet", f"score distinct-{{n}}.parquet {RANKING}", ("polars_ds",)),
    Job("JSON Lines", f"score distinct-{{n}}.jsonl {RANKING}"),
    Job("tied scores, quoted text", f"score tied-{{n}}.csv {RANKING}", ("polars_ds",)),
    Job("0.1% positives", f"score rare-{{n}}.csv {RANKING}", ("polars_ds",)),
    Job("weights", f"score weights-{{n}}.csv {RANKING} --weight weight", ("sklearn",)),
    Job("200 unused columns", f"score wide-{{n}}.csv {RANKING}", ("polars_ds",)),
    Job("long text cells", f"score text-{{n}}.csv {RANKING}", ("polars_ds",)),
    Job("join on text ids", f"score ids-{{n}}.csv --truth truth-{{n}}.csv {RANKING}"),
    Job("default summary", "score distinct-{n}.csv --format table"),
    Job("default summary with --ci", "score distinct-{n}.csv --ci"),
    Job("summary as Markdown and JUnit", "score distinct-{n}.csv --format markdown --report out.xml"),
    Job("summary as an HTML page", "score distinct-{n}.csv --report out.html"),
    Job("regression by rank", "score regression-{n}.csv --metrics spearman,median_ae"),
    Job("--by with --ci, 10 slices", f"score slices-{{n}}.csv {RANKING} --by slice --ci"),
    Job("--by, 100 rows a group, as CSV", f"score groups-{{n}}.csv {RANKING} --by slice --format csv"),
    Job("sweep --all, as CSV", "sweep distinct-{n}.csv --all --format csv"),
    Job("curve, drawn", "curve distinct-{n}.csv --format table"),
    *(Job(f"curve, {kind} alone", f"curve distinct-{{n}}.csv --kind {kind} --format table") for kind in KINDS),
    Job("curve, residuals", "curve regression-{n}.csv --kind residual --format table"),
    Job("calibration slope, with interval", "score distinct-{n}.csv --metrics cal_slope,cal_intercept,oe --ci"),
    Job("curve, as JSON", "curve distinct-{n}.csv"),
    Job("compare auc, f1, accuracy", "compare two-{n}.csv --score a --score b --metrics auc,f1,accuracy"),
    Job("values, 4 samples an item", "score oldlog-{n}.jsonl --value metrics.acc --id doc_id --by doc.subject --ci"),
    Job("quantiles", "score regression-{n}.csv --value pred --ci"),
    Job("retrieval", "score run-{n}.txt --truth qrels-{n}.txt"),
    Job("multi-label", "score tags-{n}.jsonl"),
    Job("split, 10 rows a group", "split patients-{n}.csv --kfold 10 --group patient -o out.csv"),
    Job("split by time", "split days-{n}.csv --kfold 5 --time day -o out.csv"),
    Job("split by time, all distinct", "split stamps-{n}.csv --kfold 5 --time ts -o out.csv"),
    Job("split, long text cells", "split text-{n}.csv --kfold 5 -o out.csv"),
    Job("split, 200 columns", "split wide-{n}.csv --holdout 0.2 -o out.csv"),
]
SIZES = (K, M, 10 * M)
# At 10M rows these files would take 3 to 8 GB.
UP_TO_1M = ("wide-", "text-", "oldlog-")

CLASSES = "--metrics f1,auc,log_loss"
NESTED_PAIRS = [
    *(
        Pair(f"lists of 10, {name}", f"score lists-{{n}}.{it} {CLASSES}", f"score ten-{{n}}.{it} {CLASSES}")
        for name, it in (("JSON Lines", "jsonl"), ("Parquet", "parquet"))
    ),
    Pair("maps of 10, JSON Lines", f"score maps-{{n}}.jsonl {CLASSES}", f"score ten-{{n}}.jsonl {CLASSES}", (M,)),
    *(
        Pair(
            f"--where, 80% kept, {title}",
            f"score {shape}-{{n}}.{suffix} {RANKING} --where {rule}",
            f"score kept-{{n}}.{suffix} {RANKING}",
            (M, 10 * M),
        )
        for title, shape, suffix, rule in (
            ("by text", "mixed", "csv", "split==test"),
            ("by a number", "mixed", "csv", "amount>=20"),
            ("by time", "mixed", "csv", "ts>=2026-01-21"),
            ("Parquet", "mixed", "parquet", "split==test"),
        )
    ),
    *(
        Pair(
            f"a path beside 1 kB of unused text, {name}",
            f"score replies-{{n}}.{it} {RANKING} --score output.score",
            f"score distinct-{{n}}.{it} {RANKING}",
            (M,),
        )
        for name, it in (("JSON Lines", "jsonl"), ("Parquet", "parquet"))
    ),
    Pair("a JSON array", f"score distinct-{{n}}.json {RANKING}", f"score distinct-{{n}}.jsonl {RANKING}"),
]

LARGE = [
    Job("ranking, 10M", f"score distinct-{10 * M} {RANKING}"),
    Job("ranking, 100M in ten parts", f"score distinct-{100 * M} {RANKING}", ("rank_sum",), "13x the time, 2.5 GB"),
    Job("no ranking, 10M", f"score distinct-{10 * M} --metrics f1,log_loss"),
    Job("no ranking, 100M in ten parts", f"score distinct-{100 * M} --metrics f1,log_loss", target="flat memory"),
]
