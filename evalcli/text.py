"""Small helpers for naming things in messages and putting them in order."""

import re
from collections.abc import Iterable
from typing import SupportsFloat

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_DIGITS = re.compile(r"([0-9]{1,200})")
PLAIN_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,4})?")
FORMULA_STARTS = ("=", "+", "-", "@")
MISSING_WORDS = frozenset(
    {"", "na", "nan", "null", "none", "n/a", "#n/a", "<na>", "-", "--", "?", "inf", "+inf", "-inf"}
)


def visible(text: str) -> str:
    """Spell out control characters, so that users' text cannot drive a terminal or break a line."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def quoted(text: str, longest: int = 60) -> str:
    return f"'{visible(text[:longest])}{'...' if len(text) > longest else ''}'"


def listed(names: Iterable[str], most: int = 12) -> str:
    names = list(names)
    shown = ", ".join(map(quoted, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def plural(noun: str) -> str:
    if noun.endswith(("ty", "ry")):
        return noun[:-1] + "ies"
    return noun + ("es" if noun.endswith("s") else "s")


def counted(amount: SupportsFloat, noun: str) -> str:
    return f"{float(amount):,.0f} {noun if amount == 1 else plural(noun)}"


def nearest(name: str, names: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence that suggests the closest name, or nothing if none is close."""
    from difflib import get_close_matches

    spellings = {other.lower(): other for other in names}
    close = get_close_matches(name[:100].lower(), spellings, n=1, cutoff=cutoff)
    return f" Did you mean {quoted(spellings[close[0]])}?" if close else ""


def natural_key(text: str) -> tuple[int, float, list[str | int], str]:
    """Numbers first, by value; then text, with 'fold2' before 'fold10'."""
    if PLAIN_NUMBER.fullmatch(text):
        return 0, float(text), [], text
    pieces = _DIGITS.split(text.casefold())
    return 1, 0.0, [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], text


def shortest(number: float) -> str:
    """The shortest spelling that reads back as the same number."""
    return repr(float(number) + 0.0).removesuffix(".0")


def key_text(key: dict[str, str]) -> str:
    return ", ".join(f"{column}={value}" for column, value in key.items())


def rounded(value: float, signed: bool = False) -> str:
    """Four decimals, or as many as it takes not to pass for 0 or 1."""
    size, sign = abs(value), "+" if signed and value else ""
    if isinstance(value, int):
        return f"{value:{sign},}"
    if size >= 1e15 or 0 < size < 1e-3:
        return f"{value:{sign}.3e}" if not 1e-4 <= size < 1e-3 else f"{value:{sign}.6f}"
    if size >= 1000:
        return f"{value:{sign},.{1 if size < 1e6 else 0}f}"
    decimals = next((digits for digits in range(4, 10) if round(size, digits) != 1), 4)
    return f"{value + 0.0:{sign}.{decimals}f}"


def p_value(p: float) -> str:
    if p < 1e-300:
        return "<1e-300"
    return f"{p:.1e}" if p < 1e-4 else f"{p:.4f}"


def p_text(p: float) -> str:
    return "p < 1e-300" if p < 1e-300 else f"p = {p_value(p)}"
