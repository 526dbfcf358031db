"""The result of `curve`: a curve for each model, class or group."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from evalcli import limits
from evalcli.engine import curves
from evalcli.engine.subsets import each_group
from evalcli.engine.tallies import Tallies
from evalcli.evaluation.settings import dataset_settings, signed
from evalcli.metrics.probability import ece
from evalcli.metrics.ranking import ap, auc, bep
from evalcli.options.commands import CurveOptions
from evalcli.reading.predictions import Dataset
from evalcli.reading.sample import Sample
from evalcli.results import Curve, CurveResult, Dominance, number
from evalcli.text import key_text

KIND_NAMES = {"roc": "ROC", "pr": "PR", "calibration": "Calibration"}
_MOST_COMPARED = 30


def curves_of(name: str, tallies: Tallies, kinds: Sequence[str]) -> list[Curve]:
    """With over two classes, ROC and PR set each class against the rest, and calibration is of the likeliest."""
    sample = tallies.sample
    classes = {name: sample.positive}
    if sample.task == "multiclass":
        classes = {f"{name}: {it}" if name else it: index for index, it in enumerate(sample.classes)}
    found = []
    for title, index in classes.items() if set(kinds) - {"calibration"} else ():
        ranked = tallies.ranked(index)
        if "roc" in kinds:
            found.append(Curve(title, "roc", number(auc(ranked)[0]), curves.roc_points(ranked)))
        if "pr" in kinds:
            chance = number((ranked.positives / (ranked.positives + ranked.negatives))[0])
            found.append(
                Curve(title, "pr", number(ap(ranked)[0]), curves.pr_points(ranked), number(bep(ranked)[0]), chance)
            )
    if "calibration" in kinds:
        points = curves.calibration_points(tallies.rows)
        found.append(Curve(name or "likeliest class", "calibration", None, points, ece=number(ece(tallies.rows)[0])))
    return found


def evaluate_curves(dataset: Dataset, options: CurveOptions) -> CurveResult:
    kinds = list(dict.fromkeys(options.kind))
    per_model = len(dataset.models[0].sample.classes) if dataset.task == "multiclass" else 1
    limits.check(len(dataset.models) * max(len(dataset.group_keys), 1) * per_model, limits.CURVES, "curves of a kind")
    found = [curve for name, sample in _subjects(dataset) for curve in curves_of(name, Tallies.of(sample), kinds)]
    result = CurveResult(curves=sorted(found, key=lambda curve: kinds.index(curve.kind)), dominance=[])
    for kind in ("roc", "pr"):
        drawn = [curve for curve in found if curve.kind == kind and len(curve.points)]
        if len(drawn) > _MOST_COMPARED:
            result.notes.append(f"With over {_MOST_COMPARED} curves, none is checked for enclosing another.")
        else:
            _add_dominance(result, kind, drawn)
    result.notes += [
        f"{it.model} has no {KIND_NAMES[it.kind]} curve: its truth has one class." for it in found if not len(it.points)
    ]
    result.notes += [
        f"The AUC of {curve.model} is under 0.5. Check --positive and --score."
        for curve in found
        if curve.kind == "roc" and curve.area is not None and curve.area < 0.5
    ]
    return signed(result, dataset_settings(dataset, options), dataset)


def _subjects(dataset: Dataset) -> Iterator[tuple[str, Sample]]:
    several = len(dataset.models) > 1
    for model in dataset.models:
        if not dataset.group_keys:
            yield model.name if several or dataset.task == "binary" else "", model.sample
        for key, sample in zip(dataset.group_keys, each_group(model.sample), strict=False):
            yield f"{model.name}: {key_text(key)}" if several else key_text(key), sample


def _add_dominance(result: CurveResult, kind: str, drawn: list[Curve]) -> None:
    verdicts = []
    for one, other in combinations(drawn, 2):
        order = curves.encloses(kind, one.points, other.points)
        better, worse = (other, one) if order == -1 else (one, other)
        if order:
            result.dominance.append(Dominance(kind, better.model, worse.model))
            verdicts.append(f"{better.model} encloses {worse.model}")
        elif order == 0 or len(drawn) == 2:
            outcome = "are the same" if order == 0 else "cross, so which is better depends on the threshold"
            verdicts.append(f"{one.model} and {other.model} {outcome}")
    if len(drawn) > 1:
        shown = (
            verdicts if len(verdicts) <= 6 else [*verdicts[:5], f"{len(verdicts) - 5} more pairs are in --format json"]
        )
        rest = ["all other pairs cross"] if 0 < len(verdicts) < len(drawn) * (len(drawn) - 1) / 2 else []
        result.verdicts.append(f"{KIND_NAMES[kind]}: {'; '.join(shown + rest) or 'all pairs of curves cross'}.")
