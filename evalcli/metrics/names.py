"""Reading metric names such as f2, auc_macro, recall[cat] and recall@fpr=0.01."""

import re
from collections.abc import Iterable
from dataclasses import replace

from evalcli.errors import UsageError
from evalcli.metrics import calibration, classes, probability, ranking, regression, retrieval, tags, values  # noqa: F401  (they fill the registry)
from evalcli.metrics.families import CLASSES, RANKING
from evalcli.metrics.record import REGISTRY, Measure
from evalcli.options.declare import flag
from evalcli.text import PLAIN_NUMBER, nearest, quoted

_AVERAGED = re.compile(r"(?P<name>.+)_(?P<average>macro|micro|weighted|samples)")
_ONE_CLASS = re.compile(r"(?P<name>[^\[]+)\[(?P<of_class>.+)\]", re.DOTALL)
_OPERATING_POINT = re.compile(r"(?P<name>\w+) *@ *(?P<held>\w+) *= *(?P<bound>\S+)")
_OPTIONAL_ARGUMENTS = ("clip",)
# Averaged over each class against the rest, these would not be what their names say elsewhere.
_TWO_MEANINGS: dict[tuple[str, str | None], str] = {
    (name, average): "accuracy or error over all rows, or balanced_accuracy for the mean over classes"
    for name in ("accuracy", "error")
    for average in ("macro", "micro", "weighted")
} | {("kappa", "weighted"): "kappa_linear or kappa_quadratic, which weight a mistake by the distance of the classes"}
# Names from other tools that are close to the wrong one of ours.
_MEANT = {
    "ap": "au_?c?_?prc?|prc?_?auc|avg_?prec.*",
    "auc": "auc_?roc|roc|c_?(?:index|statistic)",
    "balanced_accuracy": "bal_?acc.*|bacc|uar",
    "kappa_quadratic": "(?:quadratic_)?weighted_kappa|quadratic_kappa",
}


def parse_measures(names: Iterable[str], options: object = None) -> list[Measure]:
    return [parse_measure(name, options) for name in dict.fromkeys(names)]


def parse_measure(text: str, options: object = None) -> Measure:
    """`options` supplies what a formula needs besides its name, such as costs."""
    if match := _OPERATING_POINT.fullmatch(text):
        return _operating_point(text, _plain(match["name"], options), _plain(match["held"], options), match["bound"])
    if match := _ONE_CLASS.fullmatch(text):
        measure = replace(_plain(match["name"], options), of_class=match["of_class"].strip())
    elif match := _AVERAGED.fullmatch(text.lower()):
        measure = replace(_plain(match["name"], options), average=match["average"])
    else:
        return _plain(text, options)
    if meant := _TWO_MEANINGS.get((measure.metric.name, measure.average)):
        raise UsageError(f"{quoted(text)} means different things to different people. Ask for {meant}.")
    if measure.average == "samples" and measure.metric.name not in tags.OF_EACH_TAG:
        raise UsageError(f"{quoted(text)} is not a metric: _samples is for precision, recall, F-scores and jaccard.")
    if measure.family not in (CLASSES, RANKING) or measure.metric.binary_only or measure.metric.by_distance:
        raise UsageError(f"{quoted(text)} is not a metric: {measure.text} has no value for a single class.")
    return replace(measure, text=text)


def _plain(text: str, options: object) -> Measure:
    name = text.strip().lower()
    metric = next((it for it in REGISTRY.values() if name in (it.name, *it.aliases) and not it.pattern), None)
    if metric:
        arguments = tuple((option, getattr(options, option, None)) for option in metric.options)
        if unset := [
            flag(option) for option, value in arguments if value is None and option not in _OPTIONAL_ARGUMENTS
        ]:
            raise UsageError(f"The metric {metric.name} needs {' and '.join(unset)}.")
        return Measure(text, metric, arguments)
    for metric in REGISTRY.values():
        if metric.pattern and (match := re.fullmatch(metric.pattern, name)):
            return Measure(text, metric, tuple((key, float(value)) for key, value in match.groupdict().items()))
    raise UsageError(f"Unknown metric {quoted(text)}.{_hint(name)} `evalcli metrics` lists them all.")


def _hint(name: str) -> str:
    for meant, pattern in _MEANT.items():
        if re.fullmatch(pattern, name.replace("-", "_")):
            return f" Did you mean {quoted(meant)}?"
    known = [spelling for it in REGISTRY.values() for spelling in (it.name, *it.aliases)]
    return nearest(name.removesuffix("_score"), known, cutoff=0.66)


def _operating_point(text: str, goal: Measure, held: Measure, bound: str) -> Measure:
    names = {goal.metric.name, held.metric.name}
    if not (names & set(ranking.RISES_WITH_HITS) and names & set(ranking.RISES_WITH_ALARMS)):
        raise UsageError(
            f"{quoted(text)} is not an operating point. Set recall against fpr, specificity or precision, "
            "as in recall@fpr=0.01 or precision@recall=0.8."
        )
    if not PLAIN_NUMBER.fullmatch(bound) or not 0 <= float(bound) <= 1:
        raise UsageError(f"The bound in {quoted(text)} must be a number from 0 to 1.")
    return replace(goal, text=text, at=(held.metric, float(bound)))
