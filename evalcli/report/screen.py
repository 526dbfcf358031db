"""Lines of styled text, and what the stream they go to can show."""

import os
import shutil
import textwrap
from collections.abc import Iterable
from typing import NamedTuple, TextIO

from evalcli.text import visible

Span = tuple[str, str]  # text, and a rich style
Line = list[Span]

STYLES = {"": "", "title": "bold", "faint": "dim", "strong": "bold", "good": "green", "bad": "bold red"}


class Screen(NamedTuple):
    width: int = 80
    ascii: bool = False
    # Off a terminal, nothing is wrapped or broken up, so that line-based tools see whole rows.
    fits: bool = False

    @classmethod
    def of(cls, stream: TextIO, ascii: bool = False) -> "Screen":
        is_utf8 = (stream.encoding or "").lower().replace("-", "").startswith("utf8")
        fits = stream.isatty() or "COLUMNS" in os.environ
        return cls(max(shutil.get_terminal_size().columns, 30) if fits else 80, ascii or not is_utf8, fits)

    def safe(self, text: str) -> str:
        return visible(text).encode("ascii", "backslashreplace").decode() if self.ascii else visible(text)

    def wrapped(self, text: str, indent: str = "") -> list[str]:
        text = self.safe(text)
        if not self.fits or width_of(text) <= self.width:
            return [text]
        return wrap(text, self.width - (width_of(text) > len(text)) * self.width // 4, indent)


def wrap(text: str, width: int, indent: str = "") -> list[str]:
    return textwrap.wrap(text, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False) or [""]


def width_of(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def unstyled(lines: Iterable[Line]) -> str:
    return "".join("".join(text for text, _ in line).rstrip() + "\n" for line in lines)


def show(lines: list[Line], stream: TextIO) -> None:
    if os.environ.get("NO_COLOR") or not (stream.isatty() or os.environ.get("FORCE_COLOR")):
        stream.write(unstyled(lines))
        return
    from rich.console import Console
    from rich.segment import Segment, Segments
    from rich.style import Style

    console = Console(file=stream)
    # Segments go out as they are: no markup, no highlighting, and no cropping.
    segments = (
        Segment(text, Style.parse(style) if style else None) for line in lines for text, style in (*line, ("\n", ""))
    )
    with console.capture() as captured:
        console.print(Segments(segments), crop=False, end="")
    stream.write(captured.get())
