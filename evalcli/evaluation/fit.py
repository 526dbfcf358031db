"""The result of `fit`."""

from typing import Any

import numpy as np

from evalcli.arrays import Array
from evalcli.errors import UsageError
from evalcli.evaluation.settings import signed
from evalcli.formats.table import fold
from evalcli.inference.clusters import FEW_CLUSTERS, are_too_few
from evalcli.models import concept
from evalcli.models.design import Design, design_of
from evalcli.models.training_table import TrainingTable
from evalcli.options.commands import FitOptions
from evalcli.results import GroupKey, number
from evalcli.results.fit import FitResult, VariableTest
from evalcli.text import counted, key_text, listed, quoted

_MOST_NAMED = 8


def evaluate_fit(training: TrainingTable, cluster: Array | None, options: FitOptions) -> FitResult:
    result = FitResult(rows=len(training.label.values), dropped=training.dropped, notes=list(training.notes))
    if options.model == "concept":
        _add_concept(result, training)
    else:
        design = design_of(training.features, _references(training, options))
        label = training.label.values if options.model == "linear" else training.is_positive.astype(float)
        result.reference_levels = design.reference_levels
        (_add_penalized if options.penalty else _add_likelihood)(result, design, label, cluster, options)
    settings: dict[str, Any] = {"model": options.model} | training.settings() | {"level": options.level}
    settings["columns"] |= {"cluster": options.cluster} if options.cluster else {}
    return signed(result, settings | ({"penalty": options.penalty, "seed": options.seed} if options.penalty else {}))


def _references(training: TrainingTable, options: FitOptions) -> dict[str, str]:
    """A column's name or a level may hold an = too."""
    categories, chosen = [it.name for it in training.features if it.levels is not None], {}
    for text in options.reference:
        name = max((it for it in categories if fold(text).startswith(f"{fold(it)}=")), key=len, default=None)
        if name is None:
            those = f"Those are {listed(categories)}." if categories else "There is none."
            raise UsageError(
                f"--reference {quoted(text)} must be COL=LEVEL, for a column of categories. {those} "
                "--categorical makes numbers into categories."
            )
        chosen[name] = text.split("=", name.count("=") + 1)[-1].strip()
    return chosen


def _add_penalized(result: FitResult, design: Design, label: Array, cluster: Array | None, options: FitOptions) -> None:
    from evalcli.models.penalized import fit_penalized

    assert options.model and options.penalty
    result.coefficients, result.fit, has_converged = fit_penalized(
        design, label, cluster, options.model, options.penalty, options.seed
    )
    if not has_converged:
        result.notes.append("The solver did not converge, so the estimates are approximate.")
    result.verdict = _penalty_verdict(result, dict(zip(design.names, design.scales, strict=True)), options.penalty)


def _add_likelihood(
    result: FitResult, design: Design, label: Array, cluster: Array | None, options: FitOptions
) -> None:
    from evalcli.models.coefficients import coefficients_of, uncertainty_of, variable_tests
    from evalcli.models.likelihood import least_squares, two_classes

    assert options.model
    fitted = least_squares(design, label) if options.model == "linear" else two_classes(design, label, options.model)
    fit = {"log_likelihood": fitted.log_likelihood, "aic": 2 * (len(fitted.params) - fitted.log_likelihood)}
    result.fit = {name: number(value) for name, value in (fitted.goodness | fit).items()}
    uncertainty = None if cluster is not None and are_too_few(np.bincount(cluster)) else uncertainty_of(fitted, cluster)
    result.coefficients = coefficients_of(design, fitted, uncertainty, options.level, options.model == "logit")
    if uncertainty:
        result.variables = variable_tests(design, fitted, uncertainty)
        result.verdict = _verdict(result.variables, options.level, uncertainty.is_clustered)
    else:
        result.verdict = f"No error or test would hold its level: {FEW_CLUSTERS}."


def _verdict(variables: dict[str, VariableTest], level: float, is_clustered: bool) -> str:
    sure = [name for name, it in variables.items() if it.p is not None and it.p < 1 - level]
    unsure = [name for name, it in variables.items() if it.p is not None and name not in sure]
    findings = [f"{verb} {_named(it)} from zero" for verb, it in (("tell", sure), ("cannot tell", unsure)) if it]
    if untested := [name for name, it in variables.items() if it.p is None and is_clustered]:
        findings.append(f"have too few clusters to test {_named(untested)}")
    return (
        f"These rows {', but '.join(findings)}."
        if findings
        else "The fit is exact, so there is no noise to test against."
    )


def _named(names: list[str]) -> str:
    if len(names) > _MOST_NAMED:
        return counted(len(names), "term")
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _penalty_verdict(result: FitResult, scales: dict[str, float], penalty: str) -> str:
    effects = {name: abs(result.coefficients[name].estimate) * scale for name, scale in scales.items()}
    if penalty == "lasso":
        dropped = [name for name, effect in effects.items() if not effect]
        kept = [name for name in effects if name not in dropped]
        return f"The lasso dropped {_named(dropped) or 'nothing'}, and kept {_named(kept) or 'nothing'}."
    ordered = sorted(effects, key=effects.__getitem__, reverse=True)
    shown = ordered if len(ordered) <= _MOST_NAMED else ordered[:4] + ordered[-2:]
    sizes = ", ".join(f"{name} {effects[name]:.3g}" for name in shown)
    return f"Ridge drops nothing. Effect of one standard deviation: {sizes}."


def _add_concept(result: FitResult, training: TrainingTable) -> None:
    result.hypothesis_space = concept.hypothesis_space(training.features)
    rules = result.version_space = concept.version_space(training.features, training.is_positive)
    held = [{column: value for column, value in rule.items() if value != concept.ANY} for rule in rules]
    if len(held) < 2:
        result.verdict = f"One rule fits: {_rule(held[0])}." if held else "No conjunctive rule fits every row."
        return
    conditions = {frozenset(rule.items()) for rule in held}
    general = [
        rule for rule in held if not any(frozenset(rule.items()) - {item} in conditions for item in rule.items())
    ]
    choices = " or ".join(map(_rule, general[:3])) + (f" or {len(general) - 3:,} others" if len(general) > 3 else "")
    result.verdict = f"Preferring the most specific picks {_rule(held[0])}; the most general, {choices}."


def _rule(held: GroupKey) -> str:
    return f"({key_text(held) or 'anything'})"
