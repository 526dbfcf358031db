"""A record for each command. Its options are in `options/commands.py`, and its function in `commands/`."""

import math
from typing import NamedTuple

from evalcli.options.commands import COMMANDS
from evalcli.options.declare import Option, declared

SECTIONS = ("Options", "Scheme", "Metrics", "Columns", "Intervals and tests", "Gates", "Input", "Output", "Other")


class Command(NamedTuple):
    name: str
    question: str
    argument: str
    sources: tuple[int, float]  # the fewest and the most arguments
    examples: tuple[str, ...]
    module: str = ""  # if it is not the name
    argument_option: str = ""  # an option that is given as the argument, and not as a flag
    leading: str = ""  # the few flags that most people need, which the help shows first

    @property
    def flags(self) -> dict[str, Option]:
        """In the order of the help."""
        options = declared(COMMANDS[self.name])
        flags = {name: options[name]._replace(section="Options") for name in self.leading.split()}
        for name, it in options.items():
            if not (name in flags or it.config_only or name == self.argument_option):
                flags[name] = it._replace(section="Other") if self.leading and it.section == "Options" else it
        return dict(sorted(flags.items(), key=lambda item: SECTIONS.index(item[1].section)))


_COMMANDS = (
    Command(
        "split",
        "Which rows train, and which test?",
        "DATA",
        (1, 1),
        (
            "split data.csv --kfold 10",
            "split data.csv --holdout 0.2 --validation 0.1 --dir rounds",
            "split visits.csv --kfold 5 --repeats 3 --group patient",
            "split visits.csv --kfold 4 --time day --gap 7 -o windows.csv",
        ),
    ),
    Command(
        "score",
        "How good is this model, and does it pass?",
        "PREDS",
        (1, 1),
        (
            "score preds.csv",
            "score preds.csv --metrics f1,auc --ci",
            "score preds.csv --metrics recall --by fold",
            "score new_prompt.jsonl --value correct --ci",
            "score preds.csv --require 'auc.low >= 0.95' --report report.html",
        ),
        leading="metrics label score pred positive by ci require report",
    ),
    Command(
        "curve",
        "What do its ROC, calibration, cost or residual curves look like?",
        "PREDS...",
        (1, math.inf),
        (
            "curve preds.csv",
            "curve old_preds.csv preds.csv --kind roc",
            "curve preds.csv --kind cost,decision,gain",
            "curve preds.csv --kind calibration -o curve.svg",
        ),
    ),
    Command(
        "sweep",
        "Which threshold should I use?",
        "PREDS",
        (1, 1),
        (
            "sweep preds.csv",
            "sweep preds.csv --best recall --subject-to 'precision >= 0.95'",
            "sweep preds.csv --best cost --cost-fp 1 --cost-fn 10",
        ),
    ),
    Command(
        "compare",
        "Is the new model really better?",
        "PREDS...",
        (0, math.inf),
        (
            "compare old_preds.csv preds.csv",
            "compare old_preds.csv preds.csv --require 'auc.diff_low > -0.01'",
            "compare old_preds.csv preds.csv --folds fold --metrics auc,f1",
            "compare --results benchmark.csv",
        ),
        leading="metrics label score pred value id by require report",
    ),
    Command(
        "diagnose",
        "Where does it go wrong, and what did a change break?",
        "PREDS...",
        (1, math.inf),
        (
            "diagnose orders.csv",
            "diagnose orders.csv --metrics log_loss -o worst.csv",
            "diagnose orders.csv --score score --score new_score",
        ),
    ),
    Command(
        "run",
        "Split, train, tune, score and refit, from one YAML file.",
        "CONFIG",
        (1, 1),
        ("run ../configs/run_learners.yaml", "run ../configs/run_tuned.yaml --jobs 2"),
        argument_option="config",
    ),
    Command(
        "fit",
        "Which variables matter, and how surely?",
        "DATA",
        (1, 1),
        (
            "fit factory.csv --label output --model linear",
            "fit factory.csv --label output --model linear --penalty lasso",
            "fit parts.csv --label fits --model concept",
        ),
    ),
    Command("metrics", "Which metrics exist?", "", (0, 0), ("metrics", "metrics --format json"), module="list_metrics"),
)
CATALOG = {command.name: command for command in _COMMANDS}
