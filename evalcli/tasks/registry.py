"""The tasks, and deciding among them."""

from evalcli.columns.class_names import Classes, DistinctValues
from evalcli.columns.column import Kind, NaWords
from evalcli.columns.needs import Needs
from evalcli.errors import UsageError
from evalcli.formats.table import InputTable
from evalcli.options.declare import flag
from evalcli.options.shared import PredictionOptions
from evalcli.tasks.binary import Binary
from evalcli.tasks.classification import Classification
from evalcli.tasks.multiclass import Multiclass
from evalcli.tasks.multilabel import Multilabel
from evalcli.tasks.record import Evidence, LabelTask, SelfReadingTask, Task
from evalcli.tasks.regression import Regression
from evalcli.tasks.retrieval import Retrieval
from evalcli.tasks.values import Values
from evalcli.text import listed, quoted

REGRESSION, MULTICLASS, BINARY = Regression(), Multiclass(), Binary()
# The first that applies is taken.
_BY_LABELS: dict[str, LabelTask] = {task.name: task for task in (REGRESSION, MULTICLASS, BINARY)}
_SELF_READING: dict[str, SelfReadingTask] = {task.name: task for task in (Values(), Retrieval(), Multilabel())}
TASKS: dict[str, Task] = {**_BY_LABELS, **_SELF_READING}


def self_reading_task(
    tables: list[InputTable], truth: InputTable | None, options: PredictionOptions, needs: Needs
) -> SelfReadingTask | None:
    """The one that --task, its flags, its files or its metrics call for. Flags of any other task stop."""
    task = _SELF_READING.get(options.task or "")
    if not options.task:
        task = next((it for it in _SELF_READING.values() if it.is_asked_for(tables, truth, options)), None)
        task = task or _only_by_metrics(needs)
    for other in _SELF_READING.values():
        if other is not task and (name := next((it for it in other.own_options if getattr(options, it)), None)):
            raise UsageError(f"{flag(name)} is for the task {other.name}, which {flag(other.own_options[0])} chooses.")
    if task is None:
        return None
    if needs.scores_only:
        raise UsageError(f"This command is for scores of classes, and so not for the task {task.name}.")
    if name := next((it for it in task.unused_options if getattr(options, it)), None):
        raise UsageError(f"{flag(name)} is not for the task {task.name}.")
    return task


def _only_by_metrics(needs: Needs) -> SelfReadingTask | None:
    of_labels = {family for task in _BY_LABELS.values() for family in task.families}
    others = [it.family for it in needs.measures if it.family not in of_labels]
    return next((task for task in _SELF_READING.values() if others and others[0] in task.families), None)


def declared_task(name: str | None, needs: Needs) -> LabelTask | None:
    """The task that --task names, or the only one that has all the metrics."""
    if name in _SELF_READING or (not name and _only_by_metrics(needs)):
        raise UsageError(f"Models are trained for these tasks only: {', '.join(_BY_LABELS)}.")
    fitting = [_BY_LABELS[name]] if name else list(_BY_LABELS.values())
    if name and needs.scores_only and not needs.or_values and not _BY_LABELS[name].has_scores:
        raise UsageError(f"This command is for scores of classes, and so not for --task {name}.")
    for measure in needs.measures:
        fitting = [task for task in fitting if measure.family in task.families]
        if name and not fitting:
            raise UsageError(f"{measure.text} is no metric for --task {name}.")
        if not fitting:
            first = needs.measures[0]
            raise UsageError(
                f"{first.text} needs {first.family.needs} and {measure.text} {measure.family.needs}; ask for one kind."
            )
    return fitting[0] if len(fitting) == 1 else None


def na_words(declared: LabelTask | None) -> NaWords:
    return declared.na if declared else LabelTask.na


def label_kind(declared: LabelTask | None, first_labels: DistinctValues, may_lose_rows: bool) -> Kind:
    """Labels that are read as classes can become numbers later, so they are read as numbers only when that is sure."""
    if declared:
        return declared.outcome
    if first_labels.has_many_numbers or (first_labels.is_fractional and not may_lose_rows):
        return Kind.NUMBERS
    return Kind.CLASSES


def decide_task(evidence: Evidence, needs: Needs) -> LabelTask:
    task = next(task for task in _BY_LABELS.values() if task.applies(evidence))
    for measure in needs.measures:
        if measure.family not in task.families:
            raise task.misfit(evidence, measure.text)
    if needs.scores_only and not (task.has_scores or needs.or_values):
        raise task.misfit(evidence, "this command")
    return task


def task_to_learn(task: LabelTask, classes: Classes, label: str) -> Classification:
    """A model that is trained here can only predict the classes that the labels have."""
    if len(classes.names) <= 2:
        return BINARY
    if task is BINARY:
        raise UsageError(f"This needs two classes, but {quoted(label)} has {listed(classes.names)}.")
    return MULTICLASS
