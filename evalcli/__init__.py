"""How good is this model?

Each command is also a function here, and its long flags are keyword arguments:

    evalcli.score("preds.csv", metrics=["f1", "auc"]).metrics["auc"]
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from evalcli.errors import ModelError, UsageError

if TYPE_CHECKING:
    from evalcli.commands.compare import compare
    from evalcli.commands.curve import curve
    from evalcli.commands.fit import fit
    from evalcli.commands.list_metrics import list_metrics
    from evalcli.commands.run import run
    from evalcli.commands.score import score
    from evalcli.commands.split import split
    from evalcli.commands.sweep import sweep

__version__ = "0.1.0"
__all__ = ["ModelError", "UsageError", "compare", "curve", "fit", "list_metrics", "run", "score", "split", "sweep"]


def __getattr__(name: str) -> Any:
    # Start-up time is import time, so a command is loaded when it is first used.
    if name in __all__:
        return getattr(import_module(f"evalcli.commands.{name}"), name)
    raise AttributeError(f"module 'evalcli' has no attribute {name!r}")
