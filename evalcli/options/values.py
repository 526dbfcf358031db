"""Readers that turn an option's text into its value. Each raises ValueError with what it expected."""

import codecs
import math
import re
from collections.abc import Callable
from decimal import Decimal

from evalcli.text import PLAIN_NUMBER

BEST, OWN = "best", "own"
_SWITCHES = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


def switch(text: str) -> bool:
    if text.lower() not in _SWITCHES:
        raise ValueError("true or false")
    return _SWITCHES[text.lower()]


def number(text: str) -> float:
    if not PLAIN_NUMBER.fullmatch(text) or not math.isfinite(float(text)):
        raise ValueError("a number, such as 0.5")
    return float(text)


def cut(text: str) -> float | str:
    if text.lower() in (BEST, OWN):
        return text.lower()
    try:
        return number(text)
    except ValueError:
        raise ValueError(f"a number, {BEST} or {OWN}") from None


def not_negative(text: str) -> float:
    if number(text) < 0:
        raise ValueError("a number that is 0 or more")
    return float(text)


def between(low: float, high: float) -> Callable[[str], float]:
    def read(text: str) -> float:
        if not low < number(text) < high:
            raise ValueError(f"a number above {low:g} and below {high:g}")
        return float(text)

    return read


def whole(least: int, most: int = 2**63 - 1) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not re.fullmatch(r"[0-9]{1,20}", text) or not least <= int(text) <= most:
            raise ValueError(f"a whole number from {least}" + (f" to the limit of {most:,}" if most < 2**62 else " up"))
        return int(text)

    return read


def exact(text: str) -> Decimal:
    """A number above 0, kept as typed: 0.28 of 25 rows is 7, which floats would miss."""
    if number(text) <= 0:
        raise ValueError("a number above 0")
    return Decimal(text)


def size(text: str) -> Decimal:
    value = exact(text)
    if value >= 1 and not text.isdecimal():
        raise ValueError("a share below 1, or a whole number of rows")
    return value


def choice(*choices: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError(" or ".join(map(repr, choices)))
        return text.lower()

    return read


def delimiter(text: str) -> str:
    character = "\t" if text.lower() in ("tab", "\\t") else text
    if len(character) != 1 or not character.isascii() or character in '"\r\n\0' or character.isalnum():
        raise ValueError("one punctuation character, a space, or 'tab'")
    return character


def encoding(text: str) -> str:
    try:
        "".encode(text)
        return codecs.lookup(text).name
    except (LookupError, ValueError):
        raise ValueError("the name of an encoding, such as utf-8 or cp1252") from None


def comma_list(text: str) -> list[str]:
    """Split at commas, except inside brackets: a class name in `recall[a,b]` may hold one."""
    return [item.strip() for item in re.findall(r"(?:\[[^\]]*\]?|[^,\[])+", text) if item.strip()]
