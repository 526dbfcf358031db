"""How good is this model?

Each command is also a function here, and its long flags are keyword arguments:

    evalcli.score("preds.csv", metrics=["f1", "auc"]).metrics["auc"]
"""

from importlib import import_module
from typing import Any

from evalcli.errors import ModelError, UsageError

__version__ = "0.2.0"
__all__ = [
    "ModelError",
    "UsageError",
    "compare",
    "curve",
    "diagnose",
    "fit",
    "list_metrics",
    "run",
    "score",
    "split",
    "sweep",
]


def __getattr__(name: str) -> Any:
    # Start-up time is import time, so a command is loaded when it is first used.
    if name in __all__:
        return getattr(import_module(f"evalcli.commands.{name}"), name)
    raise AttributeError(f"module 'evalcli' has no attribute {name!r}")
