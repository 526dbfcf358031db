"""The tasks, and deciding among them."""

from evalcli.columns.class_names import Classes, DistinctValues
from evalcli.columns.column import Kind, NaWords
from evalcli.columns.needs import Needs
from evalcli.errors import UsageError
from evalcli.tasks.binary import Binary
from evalcli.tasks.classification import Classification
from evalcli.tasks.multiclass import Multiclass
from evalcli.tasks.record import Evidence, Task
from evalcli.tasks.regression import Regression
from evalcli.text import listed, quoted

REGRESSION, MULTICLASS, BINARY = Regression(), Multiclass(), Binary()
# The first that applies is taken.
TASKS: dict[str, Task] = {task.name: task for task in (REGRESSION, MULTICLASS, BINARY)}


def declared_task(name: str | None, needs: Needs) -> Task | None:
    """The task that --task names, or the only one that has all the metrics."""
    fitting = [TASKS[name]] if name else list(TASKS.values())
    if name and needs.scores_only and not TASKS[name].has_scores:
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


def na_words(declared: Task | None) -> NaWords:
    return declared.na if declared else Task.na


def label_kind(declared: Task | None, first_labels: DistinctValues, may_lose_rows: bool) -> Kind:
    """Labels that are read as classes can become numbers later, so they are read as numbers only when that is sure."""
    if declared:
        return declared.outcome
    if first_labels.has_many_numbers or (first_labels.is_fractional and not may_lose_rows):
        return Kind.NUMBERS
    return Kind.CLASSES


def decide_task(evidence: Evidence, needs: Needs) -> Task:
    task = next(task for task in TASKS.values() if task.applies(evidence))
    for measure in needs.measures:
        if measure.family not in task.families:
            raise task.misfit(evidence, measure.text)
    if needs.scores_only and not task.has_scores:
        raise task.misfit(evidence, "this command")
    return task


def task_to_learn(task: Task, classes: Classes, label: str) -> Classification:
    """A model that is trained here can only predict the classes that the labels have."""
    if len(classes.names) <= 2:
        return BINARY
    if task is BINARY:
        raise UsageError(f"This needs two classes, but {quoted(label)} has {listed(classes.names)}.")
    return MULTICLASS
