"""The commands, as `--help` describes them."""

from typing import Literal, NamedTuple


class Command(NamedTuple):
    question: str
    argument: str
    arity: Literal["none", "one", "several"]
    examples: tuple[str, ...]
    module: str = ""


CATALOG = {
    "split": Command(
        "Which rows train, and which test?",
        "DATA",
        "one",
        (
            "split data.csv --kfold 10",
            "split data.csv --holdout 0.2 --validation 0.1 --dir rounds",
            "split visits.csv --kfold 5 --repeats 3 --group patient",
            "split visits.csv --kfold 4 --time day --gap 7 -o windows.csv",
        ),
    ),
    "score": Command(
        "How good is this model, and does it pass?",
        "PREDS",
        "one",
        (
            "score preds.csv",
            "score preds.csv --metrics f1,auc --ci",
            "score preds.csv --metrics recall --by fold",
            "score preds.csv --require 'auc.low >= 0.95' --report report.html",
        ),
    ),
    "curve": Command(
        "What do its ROC, PR and calibration curves look like?",
        "PREDS...",
        "several",
        (
            "curve preds.csv",
            "curve old_preds.csv preds.csv --kind roc",
            "curve preds.csv --kind calibration -o curve.svg",
        ),
    ),
    "sweep": Command(
        "Which threshold should I use?",
        "PREDS",
        "one",
        (
            "sweep preds.csv",
            "sweep preds.csv --best recall --subject-to 'precision >= 0.95'",
            "sweep preds.csv --best cost --cost-fp 1 --cost-fn 10",
        ),
    ),
    "compare": Command(
        "Is the new model really better?",
        "PREDS...",
        "several",
        (
            "compare old_preds.csv preds.csv",
            "compare old_preds.csv preds.csv --require 'auc.diff_low > -0.01'",
            "compare old_preds.csv preds.csv --folds fold --metrics auc,f1",
            "compare --results benchmark.csv",
        ),
    ),
    "run": Command(
        "Split, train, tune, score and refit, from one YAML file.",
        "CONFIG",
        "one",
        ("run ../configs/run_learners.yaml", "run ../configs/run_tuned.yaml --jobs 2"),
    ),
    "fit": Command(
        "Which variables matter, and how surely?",
        "DATA",
        "one",
        (
            "fit factory.csv --label output --model linear",
            "fit factory.csv --label output --model linear --penalty lasso",
            "fit parts.csv --label fits --model concept",
        ),
    ),
    "metrics": Command("Which metrics exist?", "", "none", ("metrics", "metrics --format json"), "list_metrics"),
}
