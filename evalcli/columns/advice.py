"""When a column cannot be found: a message, and the flags that would most likely mend it.

The guesses here only ever reach the user as a command to check and paste. Nothing is computed from them.
"""

import re
from collections import Counter
from collections.abc import Collection

from evalcli.columns import roles
from evalcli.columns.class_names import DistinctValues
from evalcli.errors import UsageError
from evalcli.formats.table import Fault, InputTable
from evalcli.text import listed, quoted

_SOUNDS_TRUE = re.compile("true|actual|label|target|truth|class|outcome|status", re.IGNORECASE)
_SOUNDS_PREDICTED = re.compile("pred|prob|score|estimate", re.IGNORECASE)
# These hold the confidence in the predicted class, which is no score.
_CONFIDENCE = re.compile("prediction_score$|confidence", re.IGNORECASE)
_MOST_COLUMNS = 300
PLACEHOLDER = "COLUMN"


def _heads(table: InputTable, taken: Collection[int | None]) -> dict[int, DistinctValues]:
    taken = {*taken, *table.named("", "id")}
    free = [at for at in range(min(len(table.columns), _MOST_COLUMNS)) if at not in taken]
    return {at: values for at in free if (values := DistinctValues(table.head(at))).real}


def class_columns(table: InputTable) -> list[str]:
    """The columns that hold a few classes."""
    heads = _heads(table, ())
    few = [at for at, values in heads.items() if 1 < values.count < len(table.head(at)) and values.count <= 20]
    return [table.columns[at] for at in sorted(few, key=lambda at: heads[at].count) if not heads[at].is_fractional]


def _likely_label(table: InputTable, taken: Collection[int | None]) -> int | None:
    heads = _heads(table, [*taken, *roles.candidates(table, "pred"), *roles.candidates(table, "score")])
    preds = [DistinctValues(table.head(at)) for at in roles.candidates(table, "pred")]

    def promise(at: int) -> tuple[bool, ...]:
        name, values = table.columns[at], heads[at]
        return (
            not _SOUNDS_PREDICTED.search(name),
            bool(_SOUNDS_TRUE.search(name)),
            any(values.real == pred.real or (values.is_continuous and pred.is_continuous) for pred in preds),
            values.pair is not None,
            values.count == 2,
            at == 0 and len(heads) == 2,
        )

    return max(reversed(heads), key=promise, default=None)


def _likely_prediction(table: InputTable, label: int, taken: Collection[int | None], needs_score: bool) -> list[str]:
    truth, heads = DistinctValues(table.head(label)), _heads(table, [label, *taken])
    names = {at: table.columns[at] for at in heads if not _CONFIDENCE.search(table.columns[at])}
    twins = [at for at in names if not truth.is_continuous and heads[at].real <= truth.real and heads[at].count > 1]
    numbers = [at for at in names if heads[at].is_continuous]
    if twins and not needs_score:
        return ["--pred", names[twins[-1]]]
    if truth.count > 2 and not truth.is_continuous:
        prefixed = [names[at] for at in numbers if _SOUNDS_PREDICTED.search(names[at])]
        pairs = zip(sorted(truth.real), prefixed, strict=False)
        is_complete = len(prefixed) == truth.count
        return ["--proba", ",".join(f"{name}={column}" for name, column in pairs) if is_complete else "p_{class}"]
    sounding = [at for at in numbers if _SOUNDS_PREDICTED.search(names[at])]
    if not sounding and not roles.candidates(table, "pred"):
        sounding = sorted(numbers, key=lambda at: not heads[at].is_fractional)
    fix = ["--pred" if truth.is_continuous else "--score", names[sounding[0]] if sounding else PLACEHOLDER]
    if truth.count == 2 and not truth.pair and sounding:
        cells = table.head(label)
        named = [name for name in sorted(truth.real) if name.lower().rstrip("s") in fix[1].lower().split("_")]
        fix += ["--positive", named[0] if named else min(sorted(truth.real), key=cells.count)]
    return fix


def no_label(table: InputTable, taken: Collection[int | None] = (), needs_prediction: bool = False) -> UsageError:
    label = _likely_label(table, taken)
    fix = ["--label", PLACEHOLDER if label is None else table.columns[label]]
    if (
        needs_prediction
        and label is not None
        and not (roles.candidates(table, "pred") or roles.candidates(table, "score"))
    ):
        fix += _likely_prediction(table, label, taken, needs_score=False)
    return UsageError(f"Which column of {table.name} is the truth? Name it with --label. {_columns(table)}", fix)


def _stray_class(table: InputTable, label: int) -> UsageError | None:
    """A typo among the labels looks like one more class, for which there is then no column."""
    cells = [cell.strip() for cell in table.head_cells(label)]
    counts = Counter(filter(None, cells)).most_common()
    if len(counts) < 3 or counts[-1][1] > 1 or counts[-2][1] < 3:
        return None
    stray, others = counts[-1][0], listed(sorted(name for name, _ in counts[:-1]))
    problem = f"{quoted(stray)} stands alone beside the classes {others}. Mend it, or give it a column with --proba"
    return Fault(table, cells.index(stray), label, problem).error()


def no_prediction(table: InputTable, label: int | None, need: str, needs_score: bool) -> UsageError:
    if (
        label is not None
        and not DistinctValues(table.head(label)).is_continuous
        and (stray := _stray_class(table, label))
    ):
        return stray
    fix = [] if label is None else _likely_prediction(table, label, (), needs_score)
    guess = " The command below is a guess, so check it." if fix else ""
    return UsageError(f"{need} No column of {table.name} has a name that says so. {_columns(table)}{guess}", fix)


def _columns(table: InputTable) -> str:
    return f"Its columns are {listed(table.columns, 40)}."
