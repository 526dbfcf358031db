"""An earlier result of `score`, stored as JSON, to measure change against."""

import json
import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from evalcli.columns.spellings import loosely
from evalcli.errors import UsageError
from evalcli.gates.checking import Reference
from evalcli.gates.rules import DIFF_FIELDS, GROUP_DIFF_FIELDS, Rule
from evalcli.inference.scores import Scores
from evalcli.metrics.names import parse_measure
from evalcli.metrics.record import Measure
from evalcli.options.commands import ScoreOptions
from evalcli.results import GroupKey, MetricValues
from evalcli.results.score import ScoreResult
from evalcli.text import key_text, listed, quoted


class Baseline:
    def __init__(self, path: Path, rules: Sequence[Rule], options: ScoreOptions) -> None:
        self.path, self.options = path, options
        self._stored = _load(path)
        self._by_groups = any(rule.field in GROUP_DIFF_FIELDS for rule in rules)
        for rule in rules:
            if rule.field in DIFF_FIELDS and rule.measure and self._spelling(rule.measure) is None:
                raise UsageError(
                    f"The baseline {path} has no {rule.name} with these settings; it holds "
                    f"{listed(self._stored['metrics'])}. Score the old model again with --metrics {rule.name}."
                )

    def _spelling(self, measure: Measure) -> str | None:
        """What the baseline calls a measure. Under other costs or clipping, it is another measure."""
        if any(self._stored["settings"].get(name) != getattr(self.options, name) for name in measure.metric.options):
            return None
        for text in (measure.text, *self._stored["metrics"]):
            with suppress(UsageError):
                if text in self._stored["metrics"] and parse_measure(text, self.options) == parse_measure(
                    measure.text, self.options
                ):
                    return text
        return None

    def check(self, result: ScoreResult) -> None:
        stored, settings = self._stored, self._stored["settings"]
        for name in ("task", "positive"):
            if loosely(str(settings.get(name))) != loosely(str(result.settings[name])):
                raise UsageError(
                    f"The baseline {self.path} has {name} {settings.get(name)}, not {result.settings[name]}."
                )
        if ("weight" in settings["columns"]) != ("weight" in result.settings["columns"]):
            raise UsageError(
                f"Only one of this run and the baseline {self.path} uses --weight, so they do not compare."
            )
        if settings.get("gain") != result.settings.get("gain"):
            raise UsageError(f"This run and the baseline {self.path} differ in --gain, so they do not compare.")
        if self.options.allow_different_rows:
            return
        # Two models may have other numbers of samples or documents for the same items.
        unit = "rows" if result.items is None else "items"
        size = getattr(result, unit)
        before, now = stored["class_counts"], result.class_counts
        counts = [sorted((loosely(name), count) for name, count in it.items() if count) for it in (before, now)]
        if stored.get(unit) != size or counts[0] != counts[1]:
            difference = "other class counts"
            if stored.get(unit) != size:
                difference = f"{stored.get(unit) or 0:,} {unit}, not {size:,}"
            raise UsageError(
                f"The baseline {self.path} was scored on {difference}, so a difference may come from the data. "
                "Score both on the same rows, or accept that with --allow-different-rows.",
                ["--allow-different-rows"],
            )

    def reference(self, scores: Scores) -> Reference:
        spellings = {text: it for text, measure in scores.measures.items() if (it := self._spelling(measure))}
        pooled: MetricValues = {text: self._stored["metrics"][spelling] for text, spelling in spellings.items()}
        if not self._by_groups:
            return Reference(pooled, {})
        stored = self._groups(scores.keys)
        groups = {
            text: np.array([stored.get(tuple(key.values()), {}).get(spelling) for key in scores.keys], float)
            for text, spelling in spellings.items()
        }
        return Reference(pooled, groups)

    def _groups(self, keys: list[GroupKey]) -> dict[tuple[str, ...], MetricValues]:
        groups = self._stored.get("groups")
        if not groups or len(groups[0]["key"]) != len(keys[0]):
            raise UsageError(
                f"The baseline {self.path} does not have these groups. Score the old model with the same --by."
            )
        order = list(keys[0]) if set(keys[0]) == set(groups[0]["key"]) else list(groups[0]["key"])
        by_values = {tuple(group["key"][column] for column in order): group for group in groups}
        present = {tuple(key.values()) for key in keys}
        gone = [
            group["key"] for values, group in by_values.items() if values not in present and not group.get("excluded")
        ]
        if gone and not self.options.allow_different_rows:
            raise UsageError(
                f"The baseline {self.path} has the group {quoted(key_text(gone[0]))}, which these rows lack. "
                "Accept that with --allow-different-rows."
            )
        return {values: group["metrics"] for values, group in by_values.items()}


def _load(path: Path) -> dict[str, Any]:
    try:
        stored = json.loads(path.read_bytes())
    except OSError as error:
        raise UsageError(f"Cannot read the baseline {path}: {error.strerror}.") from None
    except (ValueError, RecursionError):
        stored = None
    if not _is_score_result(stored):
        raise UsageError(f"The baseline {path} is not the JSON that `evalcli score --report FILE.json` writes.")
    return stored


def _is_score_result(stored: Any) -> bool:
    try:
        groups = stored.get("groups", [])
        values = [value for holder in (stored, *groups) for value in holder["metrics"].values()]
        return (
            stored["command"] == "score"
            and isinstance(stored["rows"], int)
            and isinstance(stored["settings"]["columns"], dict)
            and all(isinstance(count, int) for count in stored["class_counts"].values())
            and all(value is None or math.isfinite(value) for value in values)
            and all(list(group["key"]) == list(groups[0]["key"]) for group in groups)
            and all(isinstance(value, str) for group in groups for value in group["key"].values())
        )
    except (AttributeError, KeyError, TypeError, OverflowError):
        return False
