"""One column that holds a value for each class, as a list or a map."""

from collections.abc import Sequence

from evalcli.columns.class_names import DistinctValues
from evalcli.columns.numbers import looks_numeric
from evalcli.columns.spellings import by_value, loosely
from evalcli.errors import UsageError
from evalcli.formats.table import InputTable, fold
from evalcli.text import counted, listed, quoted

_NAMES = ("probs", "proba", "probability", "probabilities")
_LOGITS = "logits"


def find_list(table: InputTable, spec: str | None, label: str) -> int | None:
    """Probabilities and logits say the same, so the former are taken where there are both."""
    if spec:
        return _named_list(table, spec)
    for names in ((*_NAMES, f"predicted_{label}_probs"), [_LOGITS]):
        found = [at for at in table.named(*names) if _holds_numbers(table, at)]
        if len(found) > 1:
            lists = listed(table.columns[at] for at in found)
            raise UsageError(f"{table.name} has several lists of probabilities: {lists}. Choose with --proba.")
        if found:
            return found[0]
    return None


def _named_list(table: InputTable, spec: str) -> int | None:
    if "{class}" in spec or ("=" in spec and table.find(spec) is None):
        return None
    place = table.index(spec, "--proba")
    if len(members := table.members(place)) < 2:
        score = table.columns[next(iter(members.values()), place)]
        raise UsageError(
            "--proba takes a list or a map, a pattern such as 'p_{class}', or columns such as 0=COL,1=COL, but "
            f"{quoted(spec)} has one value in a row. For the positive class's probability, use --score {score}."
        )
    return place


def _holds_numbers(table: InputTable, index: int) -> bool:
    members = list(table.members(index).values())
    return len(members) > 1 and any(map(looks_numeric, table.head(members[0])[:20]))


def holds_logits(table: InputTable, index: int) -> bool:
    return fold(table.columns[index]).rpartition(".")[2] == _LOGITS


def list_classes(table: InputTable, index: int, labels: DistinctValues, order: Sequence[str]) -> dict[str, int] | None:
    """Each class with its column. None for a list whose order is not known."""
    members = table.members(index)
    if not table.is_list(index):
        if order:
            raise UsageError(f"--classes is for a list, but {quoted(table.columns[index])} names its classes itself.")
        return members
    if not order:
        return members if _count_from_0(labels, len(members)) else None
    if not len(order) == len(set(order)) == len(members):
        given, held = counted(len(set(order)), "class"), counted(len(members), "value")
        raise UsageError(f"--classes names {given}, but the lists in {quoted(table.columns[index])} have {held}.")
    named = set(map(loosely, order))
    if strays := sorted(name for name in labels.real if loosely(name) not in named):
        raise UsageError(f"--classes must name every class, but lacks {listed(strays)}.")
    return dict(zip(order, members.values(), strict=True))


def _count_from_0(labels: DistinctValues, size: int) -> bool:
    """Without a 0 among them, the classes may as well count from 1."""
    values = set(map(by_value, labels.real))
    return values <= set(map(str, range(size))) and ("0" in values or size == 2)


def order_needed(table: InputTable, index: int, labels: DistinctValues) -> UsageError:
    size = len(table.members(index))
    return UsageError(
        f"Column {quoted(table.columns[index])} of {table.name} lists {size:,} values, but the classes are "
        f"{listed(sorted(labels.real), 8)}, not 0 to {size - 1:,}. Give the order of the list with --classes.",
        ["--classes", "FIRST,SECOND" + (",..." if size > 2 else "")],
    )
