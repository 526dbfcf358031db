"""Options that several commands share."""

from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

from evalcli import limits
from evalcli.options import values
from evalcli.options.conditions import Condition, condition
from evalcli.options.declare import Options, option
from evalcli.options.values import choice, switch, whole

_TASKS = ("binary", "multiclass", "regression", "values", "retrieval", "multilabel")
COLUMNS = "Columns"
metric_option = partial(option, section="Metrics")
interval_option = partial(option, section="Intervals and tests")
gate_option = partial(option, section="Gates")
scheme_option = partial(option, section="Scheme")
input_option = partial(option, section="Input")
output_option = partial(option, section="Output")


def column(help: str, **traits: Any) -> Any:
    return option(help, str, "COL", section=COLUMNS, **traits)


class Output(Options):
    format: str = output_option(
        "What to print: table, json, csv or markdown.",
        choice("table", "json", "csv", "markdown"),
        "FORMAT",
        default="table",
    )
    report: tuple[Path, ...] = output_option(
        "Also write the result to a .json, .csv, .md, .html or .xml (JUnit) file.", Path, "FILE", many=True
    )
    ascii: bool = output_option("Print nothing but ASCII.", switch)
    config: Path | None = output_option("Take options from a YAML file. Flags win over it.", Path, "FILE")


class InputOptions(Options):
    delimiter: str | None = input_option("The character between cells, or 'tab'.", values.delimiter, "CHAR")
    decimal: str | None = input_option("The decimal mark: . or ,", choice(".", ","), "CHAR")
    encoding: tuple[str, ...] = input_option(
        "The text encoding, such as cp1252. One for all inputs, or one for each.", values.encoding, "NAME", many=True
    )
    quotes: str | None = input_option(
        "How a quote in a cell is written: doubled, after a backslash, or as it is (none).",
        choice("doubled", "backslash", "none"),
        "HOW",
    )
    skip_rows: int | None = input_option("Lines to skip above the header.", whole(0), "N")
    skip_footer: int | None = input_option(
        "Lines to skip at the end, such as totals. 0 says that every row is data.", whole(0, 1000), "N"
    )
    drop_missing: bool = input_option("Drop and count rows with a missing value or an unmatched id.", switch)
    na_is_class: bool = input_option("NA, None and the like are classes, and not missing values.", switch)
    match: str | None = input_option(
        "Whether classes or groups such as Cat and cat, or 3.1 and 3.10, differ (exact) or not (loose).",
        choice("exact", "loose"),
        "HOW",
    )


class Timed(Options):
    time_format: str | None = input_option("How times are spelled, such as %d/%m/%Y.", str, "FORMAT")


class Filtered(Timed, InputOptions):
    where: tuple[Condition, ...] = input_option(
        "Keep only the rows where this holds, as in 'split == test' or 'age >= 65'.", condition, "RULE", many=True
    )


class Labelled(InputOptions, Output):
    label: str | None = column("The true class or value.")


class Positive(Options):
    positive: str | None = metric_option("The positive class, unless it is 1, true, yes or positive.", str, "CLASS")


class TaskOptions(Positive):
    task: str | None = metric_option(
        f"{', '.join(_TASKS)}. Found from the flags, the metrics and the data.",
        choice(*_TASKS),
        "TASK",
    )
    id: str | None = column("What identifies a row. A column named id is used without asking.")


class PredictionOptions(TaskOptions, Filtered, Labelled):
    score: tuple[str, ...] = column("Higher means more positive.", many=True)
    pred: tuple[str, ...] = column("The predicted class or value.", many=True)
    proba: str | None = option(
        "A probability for each class: a column of lists or maps, 'p_{class}', or 0=COL,1=COL.",
        str,
        "SPEC",
        section=COLUMNS,
    )
    classes: tuple[str, ...] = input_option(
        "The classes in the order of a list of probabilities.", str, "NAMES", many=True, commas=True
    )
    missing_as: str | None = input_option("What a missing prediction counts as, such as '(no answer)'.", str, "VALUE")
    value: tuple[str, ...] = column("Each row's own result, such as 0 or 1, a rating or a latency.", many=True)
    query: str | None = column("Rank the rows within each value of this. The label is then their relevance.")
    weight: str | None = column("How much each row matters.")
    count: str | None = column("How many rows each row stands for.")
    truth: Path | None = input_option("Take the labels from this file, joined on --id.", Path, "FILE")
    row_ids: bool = input_option("The ids are row numbers of --truth, from 1, as `run` writes them.", switch)
    tags: str | None = input_option("A row has a set of tags, with this between them, as in '|'.", str, "TEXT")
    independent: bool = input_option("With --value, each row is an item of its own, whatever its id.", switch)
    gain: str | None = metric_option("For ndcg: linear, or exp for 2^grade - 1.", choice("linear", "exp"), "HOW")
    lower_is_better: bool = metric_option("The results in --value or --results are errors, losses or times.", switch)
    lower_is_positive: bool = metric_option(
        "The scores fall as the positive class gets likelier, as points do.", switch
    )
    logits: bool = metric_option("The scores are log-odds, and so is the threshold.", switch)


class Seeded(Options):
    seed: int = option("The same seed gives the same result. Default: 0.", whole(0, 2**64 - 1), "N", default=0)


class MetricChoice(Options):
    metrics: tuple[str, ...] = metric_option(
        "Metrics, such as f1,auc. `evalcli metrics` lists them.", str, "NAMES", many=True, commas=True
    )
    cost_fp: float | None = metric_option("What a false positive costs, for `cost`.", values.not_negative, "X")
    cost_fn: float | None = metric_option("What a false negative costs, for `cost`.", values.not_negative, "X")
    clip: float | None = metric_option("Keep probabilities this far from 0 and 1.", values.between(0, 0.5), "EPS")


class Measuring(MetricChoice):
    require: tuple[str, ...] = gate_option(
        "Exit 1 unless this holds, as in 'auc >= 0.9' or, against a baseline, 'auc not worse'.",
        str,
        "RULE",
        many=True,
        adds_up=True,
    )


class Level(Options):
    level: float = interval_option("The confidence level.", values.between(0.5, 1), "P", default=0.95)


class Inference(Measuring, Level, Seeded):
    ci_method: str = interval_option(
        "auto, wald (pROC's interval for AUC), or bootstrap for every metric.",
        choice("auto", "wald", "bootstrap"),
        "HOW",
        default="auto",
    )
    resamples: int = interval_option("Bootstrap resamples.", whole(20, limits.RESAMPLES), "N", default=1000)


class Clustered(Options):
    cluster: str | None = column("Rows that belong together, such as one patient's. They are resampled whole.")


class Paired(Options):
    by_position: bool = option("Pair files without ids row by row, even if a column shows another order.", switch)


class Thresholded(Options):
    threshold: tuple[float, ...] = metric_option(
        "A score at or above this is positive. `compare` takes one for each model.", values.number, "X", many=True
    )


class Sliced(Options):
    by: tuple[str, ...] = column(
        "Give a result for each fold or slice; or period or quantile, as in day:month or age:q5. Several are crossed.",
        many=True,
    )


class SizedSlices(Sliced):
    min_rows: int = metric_option("Leave smaller groups out of summaries and gates.", whole(0), "N", default=0)
    min_positives: int = metric_option("The same, for groups with fewer positives.", whole(0), "N", default=0)


class FeatureOptions(Positive, Filtered, Labelled):
    features: tuple[str, ...] = column("The input columns. Without it, all others.", many=True, commas=True)
    other_roles: Any = option("Columns that the config gives to flags of other commands.", config_only=True)
    categorical: tuple[str, ...] = column("Columns whose numbers are codes, not amounts.", many=True, commas=True)
    exclude: tuple[str, ...] = column("Columns that are not inputs.", many=True, commas=True)

    @property
    def other_columns(self) -> dict[str, list[str]]:
        """The names in `other_roles`, by role."""
        return {role: [it] if isinstance(it, str) else list(it) for role, it in (self.other_roles or {}).items()}


class Scheme(Timed, Seeded):
    kfold: int | None = scheme_option("Test each row once, in one of K folds.", whole(2), "K", rivals="scheme")
    holdout: Decimal | None = scheme_option(
        "Hold out this share of the rows, or this many, for testing.", values.size, "SIZE", rivals="scheme"
    )
    validation: Decimal | None = scheme_option("With --holdout, a validation part too.", values.size, "SIZE")
    loo: bool = scheme_option("Leave one row out at a time, or one group.", switch, rivals="scheme")
    bootstrap: int | None = scheme_option(
        "Draw B samples with replacement, and test on the rows left out.", whole(1), "B", rivals="scheme"
    )
    repeats: int = scheme_option("Repeat a k-fold or hold-out split with new shuffles.", whole(1), "P", default=1)
    stratify: tuple[str, ...] = column(
        "Keep this column's shares in every part. A class label is used without asking.", many=True, rivals="strata"
    )
    no_stratify: bool = scheme_option("Do not stratify on the label.", switch, rivals="strata")
    group: str | None = column("Keep rows with the same value on one side.", rivals="groups")
    no_group: bool = scheme_option("Split row by row, though an id is repeated.", switch, rivals="groups")
    time: str | None = column("Train on earlier rows and test on later ones.")
    gap: int = scheme_option("Leave out this many distinct times before each tested part.", whole(0), "N", default=0)
