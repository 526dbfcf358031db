"""Notes on results that are right, but easy to misread."""

import numpy as np

from evalcli.inference.clusters import FEW_CLUSTERS, has_too_few_clusters
from evalcli.inference.scores import Scores
from evalcli.metrics.families import RANKING
from evalcli.metrics.names import parse_measure
from evalcli.text import listed


def cautions(scores: Scores, name: str = "") -> list[str]:
    notes = _on_direction(scores, name) + _on_averages(scores)
    return notes + on_few_clusters(scores) if scores.intervals else notes


def _on_direction(scores: Scores, name: str) -> list[str]:
    own = scores.predictions
    if own.positive is None or not any(it.family is RANKING for it in scores.measures.values()):
        return []
    if not scores.pooled.value(parse_measure("auc"))[0] < 0.5:
        return []
    side = "higher" if own.sign > 0 else "lower"
    return [
        f"The AUC{f' of {name}' if name else ''} is under 0.5: {side} scores go with {own.classes[1 - own.positive]}, "
        f"not {own.classes[own.positive]}. Check --positive, --score and --lower-is-positive."
    ]


def _on_averages(scores: Scores) -> list[str]:
    own = scores.predictions
    averaged = [it for it in scores.measures.values() if it.average in ("macro", "weighted")]
    names, notes = np.array(own.classes), []
    if any(it.family.tally == "confusion" for it in averaged) or "f1_macro_pr" in scores.measures:
        counts = scores.pooled.confusion.each_class
        if len(never := names[(counts.predicted == 0) & (counts.actual > 0)]):
            notes.append(f"Never predicted, and so counted with precision 0: {listed(never.tolist())}.")
    if own.has_sets:
        averaged = [it for it in averaged if it.family is RANKING]
    if averaged and len(absent := names[scores.pooled.class_totals[0] == 0]):
        metrics = "ranking metrics" if own.has_sets else "mean recall and ranking metrics"
        notes.append(f"Not in the truth, and so left out of {metrics}: {listed(absent.tolist())}.")
    return notes


def on_few_clusters(scores: Scores) -> list[str]:
    if has_too_few_clusters(scores.predictions):
        return [f"No interval or test would hold its level: {FEW_CLUSTERS}."]
    return []
