"""The formats that a result can be written in. A new one is a module with one function, and a row here."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

from evalcli.errors import UsageError
from evalcli.files import staged
from evalcli.results import Result

BY_SUFFIX = {".json": "json", ".csv": "csv", ".md": "markdown", ".html": "html", ".xml": "junit"}


def rendered(result: Result, name: str) -> Iterator[str]:
    return getattr(import_module(f"evalcli.report.as_{name}"), f"{name}_text")(result)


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
