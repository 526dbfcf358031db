"""Finding the column that plays a role, by its whole name."""

from collections.abc import Collection

from evalcli.errors import UsageError
from evalcli.formats.table import InputTable
from evalcli.text import listed, plural

BLANK = "COLUMN"  # in an offered command, for the user to fill in
NAMES = {
    "label": "label true_label y y_true target truth ground_truth actual obs class outcome",
    "score": "score y_score prob proba probability y_prob",
    "pred": "pred y_pred pred_label predict predicted prediction prediction_label estimate .pred .pred_class",
}


def _with_plurals(names: str) -> list[str]:
    return names.split() + [plural(name) for name in names.split() if name != "y"]


def candidates(table: InputTable, role: str, taken: Collection[int | None] = ()) -> list[int]:
    return [index for index in table.named(*_with_plurals(NAMES[role])) if index not in taken]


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
