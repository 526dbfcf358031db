"""The formats that a result can be written in. A new one is a module with one function, and a row here."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

from evalcli.errors import UsageError
from evalcli.files import staged
from evalcli.report.screen import Screen
from evalcli.results import Result
from evalcli.text import visible

BY_SUFFIX = {".json": "json", ".csv": "csv", ".md": "markdown", ".html": "html", ".xml": "junit"}


def rendered(result: Result, name: str) -> Iterator[str]:
    return getattr(import_module(f"evalcli.report.as_{name}"), f"{name}_text")(result)


def shown_as(result: Result, medium: str) -> str:
    """For Python: as the command prints it ("text"), or as part of a notebook ("html")."""
    if medium == "html":
        from evalcli.report.as_html import html_section

        return html_section(result)
    from evalcli.report.terminal import terminal_text
    from evalcli.report.views import blocks_of

    notes = "".join(f"Note: {visible(note)}\n" for note in result.notes)
    return notes + terminal_text(blocks_of(result), Screen()).removesuffix("\n")


def wants_page(reports: Sequence[Path]) -> bool:
    return any(path.suffix.lower() == ".html" for path in reports)


def check_reports(reports: Sequence[Path]) -> None:
    for path in reports:
        if path.suffix.lower() not in BY_SUFFIX or path.is_dir():
            raise UsageError(f"--report {path} must name a file that ends in one of {' '.join(BY_SUFFIX)}.")


def write_reports(result: Result, reports: Sequence[Path]) -> None:
    """No file is replaced until all are ready."""
    with ExitStack() as stack:
        for path in reports:
            with stack.enter_context(staged(path)).open("w", encoding="utf-8", newline="") as file:
                file.writelines(rendered(result, BY_SUFFIX[path.suffix.lower()]))
