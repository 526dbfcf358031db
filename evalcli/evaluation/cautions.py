"""Notes on results that are right, but easy to misread."""

import numpy as np

from evalcli.inference.scores import Scores
from evalcli.metrics.families import CLASSES, RANKING
from evalcli.metrics.names import parse_measure
from evalcli.text import counted, listed

FEW_CLUSTERS = 20
FEW_ROWS = 50


def cautions(scores: Scores, name: str = "") -> list[str]:
    notes = _on_direction(scores, name) + _on_averages(scores)
    return notes + on_small_samples(scores) if scores.intervals else notes


def _on_direction(scores: Scores, name: str) -> list[str]:
    own = scores.predictions
    if own.positive is None or not any(it.family is RANKING for it in scores.measures.values()):
        return []
    if not scores.pooled.value(parse_measure("auc"))[0] < 0.5:
        return []
    return [
        f"The AUC{f' of {name}' if name else ''} is under 0.5: higher scores go with "
        f"{own.classes[1 - own.positive]}, not {own.classes[own.positive]}. Check --positive and --score."
    ]


def _on_averages(scores: Scores) -> list[str]:
    own = scores.predictions
    averaged = [it for it in scores.measures.values() if it.average in ("macro", "weighted")]
    names, notes = np.array(own.classes), []
    if any(it.family is CLASSES for it in averaged) or "f1_macro_pr" in scores.measures:
        counts = scores.pooled.confusion.each_class
        if len(never := names[(counts.predicted == 0) & (counts.actual > 0)]):
            notes.append(f"Never predicted, and so counted with precision 0: {listed(never.tolist())}.")
    if averaged and len(absent := names[scores.pooled.class_totals[0] == 0]):
        notes.append(
            f"Not in the truth, and so left out of mean recall and ranking metrics: {listed(absent.tolist())}."
        )
    return notes


def on_small_samples(scores: Scores) -> list[str]:
    own, unweighted = scores.predictions, scores.pooled.unweighted
    if own.has("cluster") and (clusters := int(own.array("cluster").max()) + 1) < FEW_CLUSTERS:
        return [f"With only {counted(clusters, 'cluster')}, intervals and tests are rough, and may claim too much."]
    sizes = unweighted.class_totals[0] if own.classes else unweighted.totals
    if (fewest := sizes[sizes > 0].min()) < FEW_ROWS:
        where = " in the rarest class" if own.classes else ""
        return [f"With only {counted(fewest, 'row')}{where}, intervals may cover less often than their level says."]
    return []
