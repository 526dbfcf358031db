"""Reading and spelling the conditions of --where."""

import operator
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from evalcli.text import PLAIN_NUMBER

MISSING = "(missing)"
COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}
_IN_QUOTES = r"""'(?:[^']|'')*'|"(?:[^"]|"")*\""""
_CONDITION = re.compile(rf"({_IN_QUOTES}|[^<>]+?)\s*({'|'.join(COMPARISONS)})\s*(.+)", re.DOTALL)
# Unquoted, these are a second condition, or an operator of another language.
_MORE_THAN_A_VALUE = re.compile(r"""^[=<>!'"]|[=!]=|(?:\s(?:and|or)\s|[&|,]).*[<>=]""", re.IGNORECASE | re.DOTALL)


class Condition(NamedTuple):
    column: str
    sign: str
    value: str
    is_quoted: bool = False

    @property
    def is_ordering(self) -> bool:
        return self.sign not in ("==", "!=")

    @property
    def is_on_missing(self) -> bool:
        return self.value == MISSING and not self.is_quoted

    def __str__(self) -> str:
        column = _in_quotes(self.column) if re.search(r"""[<>]|[=!]=|^['"]|[=!]$|^$""", self.column) else self.column
        needs_quotes = self.is_quoted or _MORE_THAN_A_VALUE.search(self.value)
        return f"{column} {self.sign} {_in_quotes(self.value) if needs_quotes else self.value}"


def condition(text: str) -> Condition:
    if not (match := _CONDITION.fullmatch(text)) or match[1].endswith(("=", "!")):
        raise ValueError(f"COLUMN OP VALUE, as in 'split == test', where OP is one of {' '.join(COMPARISONS)}")
    column, sign, value = match.groups()
    is_quoted = bool(re.fullmatch(_IN_QUOTES, value))
    if not is_quoted and _MORE_THAN_A_VALUE.search(value):
        raise ValueError("one condition (repeat --where for more), with quotes round a value that holds an operator")
    found = Condition(_unquoted(column), sign, _unquoted(value).strip(), is_quoted)
    if found.is_on_missing and found.is_ordering:
        raise ValueError(f"== or != before {MISSING}")
    return found


def equality(column: str, cell: str) -> Condition:
    """For a cell that is text, whatever it looks like."""
    return Condition(column, "==", cell or MISSING, is_quoted=cell == MISSING or bool(PLAIN_NUMBER.fullmatch(cell)))


def _unquoted(text: str) -> str:
    return text[1:-1].replace(text[0] * 2, text[0]) if re.fullmatch(_IN_QUOTES, text) else text


def _in_quotes(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
