"""The failures that are the user's to mend. Any other exception is a bug."""

from collections.abc import Sequence
from importlib.util import find_spec


class UsageError(Exception):
    """Bad usage, config or input. `fix` holds flags that mend it when added to the same command."""

    def __init__(self, message: str, fix: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.fix = tuple(fix)


class ModelError(Exception):
    """A user's model failed, hung or gave unusable predictions in `run`."""


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise UsageError(f"{purpose} needs the '{extra}' extra. In evalcli's source folder: pip install \".[{extra}]\"")
