"""The options of each command."""

from decimal import Decimal
from pathlib import Path
from typing import Any

from evalcli.options import shared, values
from evalcli.options.declare import option
from evalcli.options.shared import column, gate_option, interval_option, metric_option, output_option
from evalcli.options.values import choice, switch, whole


class SplitOptions(shared.Scheme, shared.Labelled):
    output: Path | None = output_option(
        "Write here, or to stdout with -. Without it, NAME.split.SUFFIX.", Path, "FILE", short="-o", rivals="target"
    )
    dir: Path | None = output_option("Write DIR/ROUND/train and test files instead.", Path, "DIR", rivals="target")
    column: str | None = output_option("A name for the added column.", str, "NAME")
    force: bool = output_option("Replace an output that has other content.", switch)


class ScoreOptions(
    shared.Inference, shared.Clustered, shared.Thresholded, shared.SizedSlices, shared.PredictionOptions
):
    ci: bool = interval_option("Give a confidence interval for each metric.", switch)
    baseline: Path | None = gate_option("An earlier JSON result, for rules such as 'auc.diff >= 0'.", Path, "FILE")
    allow_different_rows: bool = gate_option("Accept a baseline that was scored on other rows.", switch)
    plot: bool = output_option("Draw the ROC and PR curves too, or the residuals.", switch)


class CurveOptions(shared.Level, shared.Sliced, shared.PredictionOptions):
    kind: tuple[str, ...] = option(
        "roc and pr (the default), calibration, cost, decision, gain; for regression, predicted and residual.",
        choice("roc", "pr", "calibration", "cost", "decision", "gain", "predicted", "residual"),
        "KINDS",
        many=True,
        commas=True,
    )
    bins: int = option("Bins of equal count, for calibration and regression.", whole(1, 1000), "N", default=10)
    output: Path | None = output_option("Save a figure, as .svg, .png or .pdf.", Path, "FILE", short="-o")


class SweepOptions(shared.Inference, shared.Clustered, shared.PredictionOptions):
    step: Decimal = option(
        "The step between thresholds; between quantiles if scores leave [0, 1].",
        values.exact,
        "X",
        default=Decimal("0.05"),
        rivals="grid",
    )
    thresholds: tuple[float, ...] = option(
        "Tabulate these thresholds.", values.number, "LIST", many=True, commas=True, rivals="grid"
    )
    all: bool = option("Tabulate every distinct score.", switch, rivals="grid")
    best: str = option("Find the threshold that is best for this metric.", str, "METRIC", default="f1")
    subject_to: tuple[str, ...] = gate_option(
        "Search only where this holds, as in 'precision >= 0.9'.", str, "RULE", many=True, adds_up=True
    )
    plot: bool = output_option("Draw the metrics against the threshold too.", switch)


class CompareOptions(
    shared.Paired, shared.Inference, shared.Clustered, shared.Thresholded, shared.SizedSlices, shared.PredictionOptions
):
    folds: str | None = column("Compare fold by fold, as after cross-validation.")
    repeat: str | None = column("With --folds, which repeat a row is from.")
    results: Path | None = option("Compare over data sets: a row for each, a column for each model.", Path, "FILE")


class DiagnoseOptions(
    shared.Paired, shared.MetricChoice, shared.Level, shared.Clustered, shared.Thresholded, shared.PredictionOptions
):
    metrics: tuple[str, ...] = metric_option("The loss, such as log_loss or fpr.", str, "NAME", many=True, commas=True)
    features: tuple[str, ...] = column("The columns to search. Without it, all others.", many=True, commas=True)
    exclude: tuple[str, ...] = column("Columns not to search.", many=True, commas=True)
    top: int = option("How many of the worst rows to show.", whole(0, 10_000), "N", default=10)
    output: Path | None = output_option("Write every row with its loss, the worst first.", Path, "FILE", short="-o")


class RunOptions(shared.Inference, shared.Scheme, shared.FeatureOptions, shared.TaskOptions):
    data: Path | None = option("The table to learn from.", Path, "FILE")
    models: Any = option("The models, by name.", config_only=True)
    threshold: tuple[float | str, ...] = metric_option(
        "Where to cut the scores: a number, best (tuned), or own (the model's classes). One, or one for each model.",
        values.cut,
        "X",
        many=True,
    )
    inner_folds: int = option("Folds for tuning, inside each training part.", whole(2, 100), "K", default=5)
    jobs: int = option("Rounds to run at once.", whole(1, 256), "N", default=1)
    out: Path | None = output_option("A folder for held-out predictions and the refitted winner.", Path, "DIR")


class FitOptions(shared.Level, shared.Seeded, shared.FeatureOptions):
    model: str | None = option(
        "linear, logit, probit or concept.", choice("linear", "logit", "probit", "concept"), "MODEL"
    )
    penalty: str | None = option("ridge or lasso, tuned by cross-validation.", choice("ridge", "lasso"), "KIND")
    reference: tuple[str, ...] = option("The level that others are set against.", str, "COL=LEVEL", many=True)
    cluster: str | None = column("Rows that belong together, such as one patient's. Errors and tests allow for that.")


COMMANDS: dict[str, type[shared.Output]] = {
    "split": SplitOptions,
    "score": ScoreOptions,
    "curve": CurveOptions,
    "sweep": SweepOptions,
    "compare": CompareOptions,
    "diagnose": DiagnoseOptions,
    "run": RunOptions,
    "fit": FitOptions,
    "metrics": shared.Output,
}
