"""When a column cannot be found: a message, and the flags that mend it, with a blank wherever the evidence is weak.

The guesses here only ever reach the user as a command to check and paste. Nothing is computed from them.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import polars as pl

from evalcli.columns import roles
from evalcli.columns.class_names import Classes, DistinctValues
from evalcli.columns.numbers import head_numbers
from evalcli.columns.roles import BLANK
from evalcli.columns.spellings import OUTCOMES, loosely
from evalcli.errors import UsageError
from evalcli.formats.paths import containers, keys_of
from evalcli.formats.table import Fault, InputTable
from evalcli.text import listed, quoted

_TRUE_WORDS = re.compile("true|truth|actuals?|labels?|targets?|outcomes?|gold|observed|measured")
_PREDICTED_WORDS = re.compile("pred(?:s|ict.*)?|estimated?|forecasts?|fitted|y?hat")
_SCORE_WORDS = re.compile(f"{_PREDICTED_WORDS.pattern}|p|prob(?:s|a|abilit.*)?|scores?|risk")
_OUTPUT_WORDS = re.compile("pred(?:s|ict.*)?|prob(?:s|a|abilit.*)?|logits?|logprobs?|confidence")
# These hold the confidence in the predicted class, which is no score.
_CONFIDENCE = re.compile("prediction_score$|conf|max", re.IGNORECASE)
_RESULT = re.compile(
    "acc|acc_norm|accuracy|(?:is_)?correct|pass(?:ed)?|reward|success|resolved|exact_match|em|rating", re.I
)
_MOST_COLUMNS = 300


def _heads(table: InputTable, taken: Collection[int | None]) -> dict[int, DistinctValues]:
    taken = {*taken, *table.named("", "id")}
    free = [at for at in range(min(table.width, _MOST_COLUMNS)) if at not in taken]
    return {at: values for at in free if (values := DistinctValues(table.head(at))).real}


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+", name)]


def sounds_predicted(name: str) -> bool:
    return _sounds(name, _PREDICTED_WORDS)


def sounds_like_output(name: str) -> bool:
    """Like a model's output or a row's result. A credit score or a risk group may well be neither."""
    return _sounds(name, _OUTPUT_WORDS) or bool(_RESULT.fullmatch(name.rpartition(".")[2]))


def _sounds(name: str, words: re.Pattern[str]) -> bool:
    return any(map(words.fullmatch, _words(name)))


def _sole(found: Iterable[int]) -> int | None:
    places = list(found)
    return places[0] if len(places) == 1 else None


def class_columns(table: InputTable) -> list[str]:
    """The columns that hold a few classes."""
    heads = _heads(table, ())
    few = [at for at, values in heads.items() if 1 < values.count < len(table.head(at)) and values.count <= 20]
    return [table.columns[at] for at in sorted(few, key=lambda at: heads[at].count) if not heads[at].is_fractional]


def _likely_label(table: InputTable, taken: Collection[int | None]) -> int | None:
    """The only column that is named like a truth, that has the predicted classes, or that is no model's output."""
    heads = {at: it for at, it in _heads(table, taken).items() if not _sounds(table.columns[at], _SCORE_WORDS)}
    if named := [at for at in heads if _sounds(table.columns[at], _TRUE_WORDS)]:
        return _sole(named)
    for pred in (DistinctValues(table.head(at)) for at in roles.candidates(table, "pred")):
        if not pred.is_continuous and pred.count > 1:
            return _sole(at for at, values in heads.items() if values.real == pred.real)
    return _sole(at for at in heads if not counts_rows(table, at))


def counts_rows(table: InputTable, index: int) -> bool:
    cells = table.head(index)
    return len(cells) > 2 and any(cells == [str(first + row) for row in range(len(cells))] for first in (0, 1))


def _likely_prediction(table: InputTable, label: int, taken: Collection[int | None], needs_score: bool) -> list[str]:
    truth, heads = DistinctValues(table.head(label)), _heads(table, [label, *taken])
    predicted = [at for at in heads if sounds_predicted(table.columns[at])]
    if truth.is_continuous:
        pred = _sole(at for at in predicted if heads[at].is_numeric)
        return ["--pred", BLANK if pred is None else table.columns[pred]]
    pred = _sole(at for at in predicted if heads[at].real <= truth.real)
    if pred is not None and not needs_score:
        return ["--pred", table.columns[pred]]
    lists = [at for at in range(min(table.width, _MOST_COLUMNS)) if at != label and _holds_shares(table, at)]
    if len(lists) == 1:
        return ["--proba", table.columns[lists[0]]]
    shares = [at for at in heads if heads[at].is_fractional and _are_shares(table, at)]
    if pattern := _proba_pattern(table, shares, truth):
        return ["--proba", pattern]
    if truth.count > 2:
        return ["--proba", "PATTERN"] if needs_score else ["--pred", BLANK]
    names = {at: table.columns[at] for at in shares if not _CONFIDENCE.search(table.columns[at])}
    return _score_flags(table, label, _sole(at for at, name in names.items() if _sounds(name, _SCORE_WORDS)), truth)


def _holds_shares(table: InputTable, index: int) -> bool:
    """Whether its lists or maps sum to 1."""
    members = list(table.members(index).values())[:_MOST_COLUMNS]
    return len(members) > 1 and bool(np.allclose(np.sum([head_numbers(table, at) for at in members], 0), 1, atol=0.02))


def _are_shares(table: InputTable, index: int) -> bool:
    values = head_numbers(table, index)
    return not ((values < 0) | (values > 1)).any()


def _proba_pattern(table: InputTable, shares: list[int], truth: DistinctValues) -> str | None:
    """The only pattern that gives each class a column."""
    names, classes = {table.columns[at] for at in shares}, sorted(truth.real)
    patterns = {
        f"{name[:at]}{{class}}{name[at + len(classes[0]) :]}"
        for name in names
        for at in range(len(name))
        if len(classes) > 1 and name.startswith(classes[0], at)
    }
    fitting = [it for it in patterns if all(it.replace("{class}", name) in names for name in classes)]
    return fitting[0] if len(fitting) == 1 else None


def _score_flags(table: InputTable, label: int, score: int | None, truth: DistinctValues) -> list[str]:
    """A column that falls as the positive class gets likelier is the other class's probability."""
    higher = None
    if score is not None:
        cells = pl.LazyFrame({"label": table.head_cells(label), "score": head_numbers(table, score)})
        higher = higher_scoring(cells.filter(pl.col("label").str.strip_chars().is_in(truth.real)).drop_nans())
    if score is None or higher is None:
        return ["--score", BLANK]
    if not truth.pair:
        return ["--score", table.columns[score], "--positive", str(higher).strip()]
    classes = Classes(truth, "loose")
    return ["--score", table.columns[score] if classes.find(str(higher)) == classes.known_positive() else BLANK]


def higher_scoring(rows: pl.LazyFrame) -> Any:
    """Of two labels, the one whose scores are clearly the higher, if either."""
    means = rows.group_by("label").agg(pl.mean("score")).sort("score").collect()
    spread = rows.select(pl.std("score")).collect().item() or 0
    return means["label"][1] if len(means) == 2 and np.diff(means["score"].to_numpy())[0] > spread / 2 else None


def no_label(table: InputTable, taken: Collection[int | None] = (), needs_prediction: bool = False) -> UsageError:
    if needs_prediction and _results(table) and not roles.candidates(table, "pred"):
        return no_value(table, "There is no truth and prediction to score. ")
    label = _likely_label(table, taken)
    fix = ["--label", BLANK if label is None else table.columns[label]]
    has_output = roles.candidates(table, "pred") or roles.candidates(table, "score")
    if needs_prediction and label is not None and not has_output:
        fix += _likely_prediction(table, label, taken, needs_score=False)
    return UsageError(f"Which column of {table.name} is the truth? Name it with --label. {_columns(table)}", fix)


def _results(table: InputTable) -> list[str]:
    """The columns that are named like a row's own result, and hold one."""
    places = list(range(min(table.width, _MOST_COLUMNS)))
    for at in places[:40]:
        keys = filter(_RESULT.fullmatch, keys_of(containers(table.head_values(at).head(20))))
        places += [place for key in keys if (place := table.find(f"{table.columns[at]}.{key}")) is not None]
    named = [at for at in places if _RESULT.fullmatch(table.columns[at].rpartition(".")[2])]
    return [table.columns[at] for at in named if (it := DistinctValues(table.head(at))).is_numeric or _are_outcomes(it)]


def _are_outcomes(values: DistinctValues) -> bool:
    return bool(values.real) and {name.lower() for name in values.real} <= set(OUTCOMES)


def no_value(table: InputTable, cause: str = "") -> UsageError:
    results = _results(table)
    return UsageError(
        f"{cause}If each row of {table.name} has its own result, name that with --value. {_columns(table)}",
        ["--value", results[0] if len(results) == 1 else BLANK],
    )


def no_id(table: InputTable, truth: InputTable) -> UsageError:
    """Row numbers would join by position, which is no evidence that the rows belong together."""
    if table.columns[:4] == ["id", "repeat", "fold", "label"] and not truth.named("id"):
        return UsageError(
            f"{truth.name} has no id column. If the ids are its row numbers, say so with --row-ids.", ["--row-ids"]
        )
    keys = []
    for at, name in enumerate(table.columns[: min(table.width, _MOST_COLUMNS)]):
        cells, theirs = table.head(at), truth.named(name)
        is_unique = len(set(map(loosely, cells))) == len(cells) > 2 and not DistinctValues(cells).is_fractional
        if name and is_unique and theirs and not (counts_rows(table, at) and counts_rows(truth, theirs[0])):
            keys.append(name)
    problem = "--truth joins two files on an id column that both have. Name it with --id."
    return UsageError(problem, ["--id", keys[0] if len(keys) == 1 else BLANK])


def _stray_class(table: InputTable, label: int) -> UsageError | None:
    """A typo among the labels looks like one more class, for which there is then no column."""
    cells = [cell.strip() for cell in table.head_cells(label)]
    counts = Counter(filter(None, cells)).most_common()
    if len(counts) < 3 or counts[-1][1] > 1 or counts[-2][1] < 3 or DistinctValues(cells).is_continuous:
        return None
    stray, others = counts[-1][0], listed(sorted(name for name, _ in counts[:-1]))
    problem = f"{quoted(stray)} stands alone beside the classes {others}. Mend it, or give it a column with --proba"
    return Fault(table, table.row_of_head(cells.index(stray)), label, problem).error()


def no_prediction(table: InputTable, label: int | None, need: str, needs_score: bool, own_label: str) -> UsageError:
    """With the truth in another table, `own_label` is a column of this one that is named like it."""
    if label is not None and (stray := _stray_class(table, label)):
        return stray
    has_outputs = any(_sounds(name, _SCORE_WORDS) for name in table.columns[:_MOST_COLUMNS])
    if _results(table) and not (needs_score or has_outputs):
        return no_value(table, f"{need} ")
    fix = ["--pred", own_label] if own_label and not needs_score else []
    if label is not None:
        fix = _likely_prediction(table, label, (), needs_score)
    return UsageError(f"{need} No column of {table.name} has a name that says so. {_columns(table)}", fix)


def _columns(table: InputTable) -> str:
    """With the paths one step into nested ones."""
    names = []
    for at, name in enumerate(table.columns[: table.width]):
        keys = keys_of(containers(table.head_values(at).head(20))) if at < 40 else []
        names += [f"{name}.{key}" for key in keys[:8]] or [name]
    return f"Its columns are {listed(names, 40)}."
