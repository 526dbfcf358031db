"""What a stream can show, and rendering for it with rich."""

import io
import os
import shutil
from collections.abc import Iterable
from typing import NamedTuple, TextIO

from rich.console import Console, RenderableType
from rich.text import Text

from evalcli.text import visible

Span = tuple[str, str]  # text, and a rich style
Line = list[Span]

_NEVER_WRAPPED = 1 << 24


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

    def text(self, text: str, style: str = "") -> Text:
        """Users' text, which rich must not read as markup."""
        return Text(self.safe(text), style)

    def render(self, parts: Iterable[RenderableType]) -> str:
        out = io.StringIO()
        width = self.width if self.fits else _NEVER_WRAPPED
        console = Console(file=out, width=width, height=25, force_terminal=self.has_colour, force_jupyter=False)
        for part in parts:
            console.print(part, crop=False)
        return "".join(line.rstrip(" ") + "\n" for line in out.getvalue().splitlines())


def unwrapped(line: Line) -> Text:
    return Text.assemble(*line, no_wrap=True, overflow="ignore")
