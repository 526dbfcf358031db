"""Which files in `out` an earlier run wrote. Those are replaced or removed, and no other is touched."""

import hashlib
import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from evalcli.errors import UsageError

CARD = "winner.json"
_HELD_OUT_HEADER = b"id,repeat,fold,label,"


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def own_files(out: Path, planned: Collection[Path]) -> set[Path]:
    """Stops if a planned file is there, and is someone else's or has been edited."""
    card = _card(out / CARD)
    files = [path for path in out.iterdir() if path.is_file()] if card else []
    own = {path for path in files if path.name == CARD or _is_own(path, card, planned)}
    for path in planned:
        if path.exists() and path not in own:
            raise UsageError(
                f"{path} exists, and is not as an earlier run left it. Move it away, or choose another --out."
            )
    return own


def _card(path: Path) -> dict[str, Any]:
    try:
        card = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return card if isinstance(card, dict) and {"name", "params", "file", "task"} <= card.keys() else {}


def _is_own(path: Path, card: dict[str, Any], planned: Collection[Path]) -> bool:
    if isinstance(digests := card.get("sha256"), dict):
        return path.name in digests and digests[path.name] == digest(path)
    # Version 0.1.0 names only the winner's file. A user's copy of held-out predictions looks like the original, so
    # those are known by their header only where they are about to be replaced.
    if path not in planned:
        return path.name == card["file"]
    with path.open("rb") as file:
        return path.name == card["file"] or file.read(len(_HELD_OUT_HEADER)) == _HELD_OUT_HEADER
