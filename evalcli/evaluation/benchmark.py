"""The result of `compare --results`: models over several data sets."""

from collections.abc import Sequence

import numpy as np

from evalcli.arrays import Array
from evalcli.evaluation.comparisons import comparison
from evalcli.evaluation.settings import signed
from evalcli.evaluation.verdict import verdict
from evalcli.gates import checking
from evalcli.gates.comparing import read_comparison
from evalcli.gates.rules import TEST_FIELDS, Rule
from evalcli.inference.datasets import friedman, wilcoxon
from evalcli.options.commands import CompareOptions
from evalcli.results.compare import CompareResult, Friedman, ModelScores
from evalcli.text import p_text

METRIC = "mean"
_FEW_DATASETS = 6


def evaluate_results(
    names: list[str], values: Array, dropped: int, rules: Sequence[Rule], options: CompareOptions
) -> CompareResult:
    """The values have a row for each data set and a column for each model."""
    models = [ModelScores(name, {METRIC: float(mean)}) for name, mean in zip(names, values.mean(0), strict=True)]
    result = CompareResult(models=models, comparisons=[], rows=len(values), dropped=dropped)
    best = (min if options.lower_is_better else max)(values.mean(0))
    result.leaders = {METRIC: [it.name for it in models if it.metrics[METRIC] == best]}
    (_two_models if len(names) == 2 else _many_models)(result, names, values, options)
    if len(values) < _FEW_DATASETS:
        result.notes.append(f"With only {len(values)} data sets, these tests can hardly show a difference.")
    result.gates = checking.check_gates(
        rules, result, lambda rule, name: _find(rule, name, result, options.level), names[1:]
    )
    return signed(result, {"models": names, "lower_is_better": options.lower_is_better, "level": options.level})


def _find(rule: Rule, name: str, result: CompareResult, level: float) -> checking.Finding:
    """The table does not say which metric it holds, so a rule may call it by any metric's name."""
    if rule.field in TEST_FIELDS:
        return read_comparison(rule, next(it for it in result.comparisons if it.model == name), level)
    means = {model.name: model.metrics[METRIC] for model in result.models}
    return checking.read_value(rule, means[name], result.models[0].metrics[METRIC] if rule.field else 0)


def _two_models(result: CompareResult, names: list[str], values: Array, options: CompareOptions) -> None:
    outcome = wilcoxon(values[:, 0], values[:, 1])
    gains = (values[:, 1] - values[:, 0]) * (-1 if options.lower_is_better else 1)
    # The test is about signed ranks, so they name the better model; one large loss can turn the mean the other way.
    lead = (np.sign(gains) * np.abs(gains).argsort().argsort()).sum() or gains.sum()
    better = names[int(lead > 0)] if lead else None
    result.comparisons = [comparison(names[1], names[0], METRIC, outcome, outcome.p, better)]
    if better and outcome.p < 1 - options.level:
        wins = f"it wins on {(gains * lead > 0).sum()} of {len(values)} data sets"
        result.verdict = f"{better} beats {names[int(lead < 0)]}: {wins} ({p_text(outcome.p)})."
    else:
        result.verdict = verdict(result.comparisons, options.level, "These data sets")


def _many_models(result: CompareResult, names: list[str], values: Array, options: CompareOptions) -> None:
    found = friedman(values, options.lower_is_better, options.level)
    ranks = dict(zip(names, found.mean_ranks.tolist(), strict=True))
    result.friedman = Friedman(found.statistic, found.p, found.critical_difference, ranks)
    for name, outcome in zip(names[1:], found.versus_first, strict=True):
        better = None if ranks[name] == ranks[names[0]] else min(name, names[0], key=ranks.__getitem__)
        # Nemenyi's test counts only once Friedman's has found some difference.
        result.comparisons.append(comparison(name, names[0], METRIC, outcome, max(outcome.p, found.p), better))
    best = min(names, key=ranks.__getitem__)
    beaten = [name for name in names if ranks[name] - ranks[best] >= found.critical_difference]
    test = f"Friedman {p_text(found.p)}"
    if found.p >= 1 - options.level:
        result.verdict = f"These data sets cannot tell the models apart ({test})."
    elif beaten:
        result.verdict = (
            f"{best} ranks best, and beats {', '.join(beaten)} by more than the critical difference ({test})."
        )
    else:
        result.verdict = (
            f"The models differ ({test}) and {best} ranks best, but no pair is the critical difference apart."
        )
