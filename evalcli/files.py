"""Writing files so that a failure or an interrupt leaves what was there before."""

import errno
import os
import re
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from evalcli.errors import UsageError

_DESCRIPTOR = re.compile(r"/(?:proc/\d+|dev)/fd/(\d+)")
_MOST_LINKS = 40
STDIN = Path("/dev/stdin")


def is_litter(path: Path) -> bool:
    """What a file manager leaves in a folder that was only looked at."""
    return path.name in (".DS_Store", "Thumbs.db", "desktop.ini") or path.name.startswith("._")


def is_stdout(path: Path | None) -> bool:
    return path is not None and (str(path) == "-" or _descriptor(path) == 1)


def _descriptor(path: Path) -> int | None:
    """For a name such as /dev/stdout, which stands for an open stream and not for the file behind it."""
    for _ in range(_MOST_LINKS):
        path = path.parent.resolve() / path.name
        if match := _DESCRIPTOR.fullmatch(str(path)):
            return int(match[1])
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path], new_folder: Path | None = None) -> None:
    """Stop before any work if an output would replace an input or another output, or has nowhere to go."""
    sources = {source: status for source in inputs if (status := _status(source))}
    taken: set[str] = set()
    for output in outputs:
        target = output.resolve()
        for source, status in sources.items():
            if target.exists() and (os.path.samestat(target.stat(), status) or target in source.resolve().parents):
                raise UsageError(f"Writing {output} would replace the input {source}. Choose another name.")
        # The usual file systems of macOS and Windows ignore case.
        name = str(target).casefold() if sys.platform in ("darwin", "win32") else str(target)
        if name in taken:
            raise UsageError(f"Two outputs are both named {output}.")
        if not (target.parent.is_dir() or (new_folder and target.parent == new_folder.resolve())):
            raise UsageError(f"Cannot write {output}: the folder {output.parent} does not exist.")
        _check_writable(output, target)
        taken.add(name)


def _status(source: Path) -> os.stat_result | None:
    try:
        # Only on Linux does the name of stdin lead to the file behind it.
        return os.fstat(0) if source == STDIN else source.stat()
    except OSError:
        return None


def _check_writable(output: Path, target: Path) -> None:
    if _descriptor(output) is not None or (target.exists() and not (target.is_file() or target.is_dir())):
        raise UsageError(f"Cannot write {output}: it is not a regular file.")
    # Renaming a draft over it would succeed all the same.
    if target.exists() and not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):
        raise UsageError(f"Cannot write {output}: it is read-only.")
    with writing(output), _scratch_in(next(folder for folder in target.parents if folder.exists())):
        pass


@contextmanager
def _scratch_in(folder: Path) -> Iterator[Path]:
    """On Windows, a file made in one of tempfile's folders would stay private to its owner after it is moved out."""
    scratch = folder / f".evalcli-{os.urandom(8).hex()}"
    scratch.mkdir()
    try:
        with suppress(OSError):  # Some shared drives have no modes.
            scratch.chmod(scratch.stat().st_mode & ~0o077)
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def refuse_stdout_into(inputs: Iterable[Path]) -> None:
    with suppress(OSError):
        for source in inputs:
            status = _status(source)
            if status and stat.S_ISREG(status.st_mode) and os.path.samestat(status, os.fstat(1)):
                raise UsageError(f"Stdout goes to the input {source}. Send it to another file.")


@contextmanager
def writing(what: object) -> Iterator[None]:
    """Gives a failure such as a full disk the name of the place."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        # That is how Windows tells of a pipe whose reader has gone.
        if sys.platform == "win32" and what == "stdout" and error.errno == errno.EINVAL:
            raise BrokenPipeError from error
        raise UsageError(f"Cannot write {what}: {error.strerror or error}.") from error


@contextmanager
def staged(path: Path, *, replace: bool = True, folder: bool = False) -> Iterator[Path]:
    """Yield a path to write; it becomes `path` once whole. Without `replace`, other content there stops it."""
    target = path.resolve()
    if target.exists() and target.is_dir() != folder:
        raise UsageError(f"Cannot write {path}: it is a {'file' if folder else 'folder'}.")
    with writing(path), _scratch_in(target.parent) as scratch:
        draft = Path(scratch, "new")
        yield draft
        if target.exists():
            if not replace and not _holds_nothing_else(target, draft):
                raise UsageError(f"{path} exists, with other content. Replace it with --force.", ["--force"])
            shutil.copymode(target, draft)
        _swap(draft, target, Path(scratch, "old"))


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
        return all(is_litter(entry) or _holds_nothing_else(entry, new / entry.name) for entry in old.iterdir())
    return new.is_file() and cmp(old, new, shallow=False)
