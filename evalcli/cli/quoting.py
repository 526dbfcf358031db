"""A command that the user can paste into a shell."""

import re
import shlex
import sys

from evalcli.text import visible

_PLAIN_ON_WINDOWS = re.compile(r"--[a-z-]+|-[a-z]?|[\w./\\][\w./\\:-]*")
# Between double quotes, cmd or PowerShell would still act on these.
_UNQUOTABLE_ON_WINDOWS = re.compile(r'["“”„$`!]|%.*%|\\$')


def offered_command(words: list[str], platform: str = sys.platform) -> str:
    quote = _for_windows if platform == "win32" else shlex.quote
    return visible(" ".join(["evalcli", *map(quote, words)]))


def _for_windows(word: str) -> str:
    """One spelling for cmd and PowerShell, or a blank where they have none in common."""
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    return "___" if _UNQUOTABLE_ON_WINDOWS.search(word) else f'"{word}"'
