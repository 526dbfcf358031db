"""What a stream can show."""

import os
import shutil
from typing import NamedTuple, TextIO

from evalcli.text import visible

Span = tuple[str, str]  # text, and a rich style
Line = list[Span]


class Screen(NamedTuple):
    width: int = 80
    ascii: bool = False
    # Off a terminal, nothing is wrapped or broken up, so that line-based tools see whole rows.
    fits: bool = False
    has_colour: bool = False

    @classmethod
    def of(cls, stream: TextIO, ascii: bool = False) -> "Screen":
        is_utf8 = (stream.encoding or "").lower().replace("-", "").startswith("utf8")
        fits = stream.isatty() or "COLUMNS" in os.environ
        has_colour = bool(stream.isatty() or os.environ.get("FORCE_COLOR")) and not os.environ.get("NO_COLOR")
        return cls(max(shutil.get_terminal_size().columns, 30) if fits else 80, ascii or not is_utf8, fits, has_colour)

    def safe(self, text: str) -> str:
        return visible(text).encode("ascii", "backslashreplace").decode() if self.ascii else visible(text)
