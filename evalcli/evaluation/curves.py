"""The result of `curve`: a curve for each model, class or group."""

from collections.abc import Iterator
from itertools import combinations

from evalcli import limits
from evalcli.curves.kinds import KINDS, curves_of
from evalcli.curves.points import encloses
from evalcli.engine.predictions import Predictions
from evalcli.engine.subsets import each_group
from evalcli.engine.tallies import Tallies
from evalcli.evaluation.settings import input_settings, signed
from evalcli.options.commands import CurveOptions
from evalcli.results.curve import Curve, CurveResult, Dominance
from evalcli.tasks.record import PredictionSet
from evalcli.text import key_text

_MOST_COMPARED = 30


def evaluate_curves(loaded: PredictionSet, options: CurveOptions) -> CurveResult:
    kinds = list(dict.fromkeys(options.kind or loaded.task.curves))
    per_model = 1 if loaded.lone_name else len(loaded.truth.names)
    limits.check(len(loaded.models) * max(len(loaded.group_keys), 1) * per_model, limits.CURVES, "curves of a kind")
    found = [
        curve
        for name, own in _subjects(loaded)
        for curve in curves_of(name, Tallies(own), kinds, options.bins, options.level)
    ]
    result = CurveResult(curves=sorted(found, key=lambda curve: kinds.index(curve.kind)), dominance=[])
    for kind in KINDS:
        _add_dominance(result, kind, [curve for curve in found if curve.kind == kind and len(curve.points)])
    for curve in found:
        if not len(curve.points):
            result.notes.append(f"{curve.model} has no {KINDS[curve.kind].short_name} curve: its truth has one class.")
    for curve in found:
        if curve.kind == "roc" and curve.area is not None and curve.area < 0.5:
            result.notes.append(f"The AUC of {curve.model} is under 0.5. Check --positive and --score.")
    settings = input_settings(loaded, options) | ({"bins": options.bins} if any(it.bins for it in found) else {})
    return signed(result, settings | ({"level": options.level} if "calibration" in kinds else {}), loaded)


def _subjects(loaded: PredictionSet) -> Iterator[tuple[str, Predictions]]:
    several = len(loaded.models) > 1
    for model in loaded.models:
        if not loaded.group_keys:
            yield model.name if several else loaded.lone_name, model.predictions
        for key, own in zip(loaded.group_keys, each_group(model.predictions), strict=False):
            yield f"{model.name}: {key_text(key)}" if several else key_text(key), own


def _add_dominance(result: CurveResult, kind: str, drawn: list[Curve]) -> None:
    lead, verdicts = KINDS[kind].lead, []
    if lead is None or len(drawn) < 2:
        return
    if len(drawn) > _MOST_COMPARED:
        result.notes.append(f"With over {_MOST_COMPARED} curves, none is checked for enclosing another.")
        return
    for one, other in combinations(drawn, 2):
        order = encloses(lead, one.points, other.points)
        better, worse = (other, one) if order == -1 else (one, other)
        if order:
            result.dominance.append(Dominance(kind, better.model, worse.model))
            verdicts.append(f"{better.model} encloses {worse.model}")
        elif order == 0 or len(drawn) == 2:
            outcome = "are the same" if order == 0 else "cross, so which is better depends on the threshold"
            verdicts.append(f"{one.model} and {other.model} {outcome}")
    rest = ["all other pairs cross"] if 0 < len(verdicts) < len(drawn) * (len(drawn) - 1) / 2 else []
    if len(verdicts) > 6:
        verdicts = [*verdicts[:5], f"{len(verdicts) - 5} more pairs are in --format json"]
    result.verdicts.append(f"{KINDS[kind].short_name}: {'; '.join(verdicts + rest) or 'all pairs of curves cross'}.")
