"""Writing files so that a failure or an interrupt leaves what was there before."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from evalcli.errors import UsageError


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path], new_folder: Path | None = None) -> None:
    """Stop before any work if an output would replace an input or another output, or has nowhere to go."""
    sources = [source for source in inputs if source.exists()]
    taken: set[Path] = set()
    for output in outputs:
        target = output.resolve()
        for source in sources:
            if target.exists() and (target.samefile(source) or target in source.resolve().parents):
                raise UsageError(f"Writing {output} would replace the input {source}. Choose another name.")
        if target in taken:
            raise UsageError(f"Two outputs are both named {output}.")
        if target.exists() and not (target.is_file() or target.is_dir()):
            raise UsageError(f"Cannot write {output}: it is not a regular file.")
        if not (target.parent.is_dir() or (new_folder and target.parent == new_folder.resolve())):
            raise UsageError(f"Cannot write {output}: the folder {output.parent} does not exist.")
        taken.add(target)


@contextmanager
def staged(path: Path, *, replace: bool = True, folder: bool = False) -> Iterator[Path]:
    """Yield a path to write; it becomes `path` once whole. Without `replace`, other content there stops it."""
    target = path.resolve()
    if target.exists() and target.is_dir() != folder:
        raise UsageError(f"Cannot write {path}: it is a {'file' if folder else 'folder'}.")
    try:
        with tempfile.TemporaryDirectory(prefix=".evalcli-", dir=target.parent) as scratch:
            draft = Path(scratch, "new")
            yield draft
            if target.exists():
                if not replace and not _holds_nothing_else(target, draft):
                    raise UsageError(f"{path} exists, with other content. Replace it with --force.", ["--force"])
                shutil.copymode(target, draft)
            _swap(draft, target, Path(scratch, "old"))
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror or error}.") from error


def _swap(draft: Path, target: Path, aside: Path) -> None:
    try:
        # A folder cannot be renamed over one that has content.
        if target.is_dir():
            os.rename(target, aside)
        os.replace(draft, target)
    finally:
        if aside.exists() and not target.exists():
            os.rename(aside, target)


def _holds_nothing_else(old: Path, new: Path) -> bool:
    from filecmp import cmp

    if old.is_dir():
        return all(_holds_nothing_else(entry, new / entry.name) for entry in old.iterdir())
    return new.is_file() and cmp(old, new, shallow=False)
