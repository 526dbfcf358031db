"""When two spellings are one name: 1 and 1.0, or Cat and cat."""

import re
from collections.abc import Collection, Iterable
from decimal import Decimal

from evalcli.errors import UsageError
from evalcli.text import PLAIN_NUMBER, quoted

BOOLEANS = {"false": "0", "true": "1"}
OUTCOMES = BOOLEANS | {"no": "0", "yes": "1", "fail": "0", "pass": "1", "incorrect": "0", "correct": "1"}
_LEADING_ZERO = re.compile(r"[-+]?0[0-9]")
_WHOLE_WITH_COMMA = re.compile(r"([-+]?[0-9]+),0{1,2}")
_INTEGER = re.compile(r"[-+−]?[0-9]+")
_PADDED_FRACTION = re.compile(r"\.[0-9]+0$")
_HALF_OPEN_RANGE = re.compile(r"\(.+,.+\]|\[.+,.+\)")
# As JSON, Python and numpy write them. [UNK] is a word.
_LIST = re.compile(r"""\[\s*(?:['"\[{].*|(?:[-+.\de,\s]|true|false)*)\]|\{\s*(?:['"].*)?\}|\(['"].*,.*\)""", re.DOTALL)
_PRINTED_OBJECT = re.compile(r"(?:tensor|tf\.Tensor|[aA]rray|np\.\w+)\(.*\)", re.DOTALL)


def by_value(name: str, keep_zeros: bool = True) -> str:
    """One spelling for 1, 1.0, 1e0 and true."""
    if match := _WHOLE_WITH_COMMA.fullmatch(name):
        name = match[1]
    number = name.replace("−", "-")
    if len(name) > 40 or not PLAIN_NUMBER.fullmatch(number) or (keep_zeros and _LEADING_ZERO.match(number)):
        return BOOLEANS.get(name.lower(), name)
    value = Decimal(number)
    return name if abs(value.adjusted()) > 25 or len(value.as_tuple().digits) > 25 else f"{(value + 0).normalize():f}"


def loosely(name: str) -> str:
    return by_value(name, keep_zeros=False).casefold()


def are_quantities(names: Collection[str]) -> bool:
    """Whether a column's names are numbers as a program writes them, and not codes such as 3.1 and 3.10."""
    values = [by_value(name) for name in names]
    if not all(map(PLAIN_NUMBER.fullmatch, values)):
        return False
    if all(map(_INTEGER.fullmatch, values)):
        with_decimals = [by_value(name) for name in names if "." in name]
        return len(set(with_decimals)) == len(with_decimals)
    has_fixed_width = len({len(name.partition(".")[2]) for name in names}) == 1
    return len(set(values)) == len(values) and (has_fixed_width or not any(map(_PADDED_FRACTION.search, names)))


def refuse_near_twins(names: Iterable[str], what: str) -> None:
    first_spelling: dict[str, str] = {}
    for name in names:
        if (twin := first_spelling.setdefault(loosely(name), name)) == name:
            continue
        is_case = twin.casefold() == name.casefold()
        raise UsageError(
            f"{quoted(twin)} and {quoted(name)} {'differ only in letter case' if is_case else 'are equal as numbers'}. "
            f"Use --match loose if they are one {what}, or --match exact if they are two.",
            # Single letters and codes may well differ in case alone, but words seldom do.
            ["--match", "loose"] if is_case and name.isalpha() and len(name) > 2 else [],
        )


def wrapped_names(names: Collection[str]) -> list[str]:
    """Beside (10,20], the name [0,10] is a range."""
    wrapped = [name for name in names if name.endswith(("]", "}", ")")) and wrapping_of(name)]
    return wrapped if wrapped and not any(map(_HALF_OPEN_RANGE.fullmatch, names)) else []


def wrapping_of(cell: str) -> str | None:
    """What a cell is that holds its value inside something else, and what to do about it."""
    if _PRINTED_OBJECT.fullmatch(cell):
        return "how Python prints a tensor or an array, not the value in it. Save the column after .item() or .tolist()"
    if _LIST.fullmatch(cell):
        return "a list or a map, not one value. Name a value in it by its path, such as COLUMN.0 or COLUMN.KEY"
    return None
