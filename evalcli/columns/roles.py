"""Finding the column that plays a role, by its whole name, or by the name of the column that it predicts."""

from collections.abc import Collection

from evalcli.errors import UsageError
from evalcli.formats.table import InputTable, fold
from evalcli.text import listed, plural

BLANK = "COLUMN"  # in an offered command, for the user to fill in
NAMES = {
    "label": "label true_label y y_true target truth ground_truth actual obs class outcome",
    "score": "score y_score prob proba probability y_prob",
    "pred": "pred y_pred pred_label predict predicted prediction prediction_label estimate .pred .pred_class",
}
# These count only where none of the above is there.
_FURTHER_NAMES = {
    "label": "true_class actual_class actual_label gold gold_label reference",
    "pred": "pred_class predicted_class predicted_label prediction_class",
}
_SEARCHED_COLUMNS = 2000
_TRUE_FORMS = [
    form for word in ("actual", "true", "observed") for form in (f"{word}_{{}}", f"{{}}_{word}", f"{word} {{}}")
]
_PREDICTED_FORMS = [
    *(
        form
        for word in ("predicted", "pred", "prediction")
        for form in (f"{word}_{{}}", f"{{}}_{word}", f"{word} {{}}")
    ),
    "prediction ({})",  # KNIME
    "prediction({})",  # RapidMiner
]


def _with_plurals(names: str) -> list[str]:
    return names.split() + [plural(name) for name in names.split() if name != "y"]


def candidates(table: InputTable, role: str, taken: Collection[int | None] = ()) -> list[int]:
    return [index for index in table.named(*_with_plurals(NAMES[role])) if index not in taken]


def predictions_of(table: InputTable, label: str, taken: Collection[int | None]) -> list[int]:
    """The columns that could hold what a model predicts for this truth."""
    if found := candidates(table, "pred", taken):
        return found
    names = [*_with_plurals(_FURTHER_NAMES["pred"]), *_predicted_names(fold(label), table)]
    return [index for index in table.named(*names) if index not in taken]


def _predicted_names(label: str, table: InputTable) -> list[str]:
    stems = [label]
    for before, _, after in (form.partition("{}") for form in _TRUE_FORMS):
        if label.startswith(before) and label.endswith(after) and len(label) > len(before + after):
            stems.append(label[len(before) : len(label) - len(after)])
    names = [form.replace("{}", stem) for stem in stems for form in _PREDICTED_FORMS]
    # SAS writes the predicted class so, beside P_ columns of probabilities.
    return [*names, f"i_{label}"] if table.has_name_starting(f"p_{label}") else names


def guess_truth(table: InputTable, taken: Collection[int | None]) -> int | None:
    """Where no column is simply called a prediction, one that is named for another says which is the truth."""
    named = candidates(table, "label", taken)
    if not (named and (any(taken) or 0 in taken or candidates(table, "pred") or candidates(table, "score"))):
        predicted = [at for at in _predicted_columns(table) if at not in taken]
        if predicted and (not named or not any(predictions_of(table, table.columns[at], [at]) for at in named)):
            named = predicted
    further = [at for at in table.named(*_with_plurals(_FURTHER_NAMES["label"])) if at not in taken]
    return only(table, "label", named or further)


def _predicted_columns(table: InputTable) -> list[int]:
    names = [fold(name) for name in table.columns[: min(table.width, _SEARCHED_COLUMNS)]]
    present = set(names)
    return [
        at
        for at, name in enumerate(names)
        if name
        and (not present.isdisjoint(_predicted_names(name, table)) or _has_sas_probabilities(table, at, present))
    ]


def _has_sas_probabilities(table: InputTable, index: int, names: set[str]) -> bool:
    start = f"p_{fold(table.columns[index])}"
    if not table.has_name_starting(start):
        return False
    classes = {fold(cell) for cell in table.head(index)}
    return len(classes) > 1 and all(start + name in names for name in classes)


def guess(table: InputTable, role: str, taken: Collection[int | None] = ()) -> int | None:
    return only(table, role, candidates(table, role, taken))


def only(table: InputTable, role: str, found: list[int]) -> int | None:
    if len(found) > 1:
        names = [table.columns[index] for index in found]
        table.find(names[0])  # A repeated header has a message of its own, since no flag mends it.
        raise UsageError(
            f"{table.name} has {len(found)} columns that could be the {role}: {listed(names)}. Choose with --{role}.",
            [f"--{role}", BLANK],
        )
    return found[0] if found else None


def find(table: InputTable, role: str, name: str | None, taken: Collection[int | None] = ()) -> int | None:
    return table.index(name, f"--{role}") if name else guess(table, role, taken)


def find_id(table: InputTable, name: str | None) -> int | None:
    return table.index(name, "--id") if name else table.find("id")
