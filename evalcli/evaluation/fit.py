"""The result of `fit`."""

from evalcli.evaluation.settings import signed
from evalcli.models import concept
from evalcli.models.design import INTERCEPT, design_of
from evalcli.models.training_table import TrainingTable
from evalcli.options.commands import FitOptions
from evalcli.results import FitResult, GroupKey
from evalcli.text import counted, key_text

_MOST_NAMED = 8


def evaluate_fit(training: TrainingTable, options: FitOptions) -> FitResult:
    result = FitResult(rows=len(training.label.values), dropped=training.dropped, notes=list(training.notes))
    if options.model == "concept":
        _add_concept(result, training)
    else:
        _add_coefficients(result, training, options)
    penalty = {"penalty": options.penalty, "seed": options.seed} if options.penalty else {}
    return signed(result, {"model": options.model} | penalty | training.settings() | {"level": options.level})


def _add_coefficients(result: FitResult, training: TrainingTable, options: FitOptions) -> None:
    design, model = design_of(training.features), options.model or ""
    label = training.label.values if model == "linear" else training.is_positive.astype(float)
    result.reference_levels = design.reference_levels
    if options.penalty:
        from evalcli.models.penalized import fit_penalized

        result.coefficients, result.fit, has_converged = fit_penalized(
            design, label, model, options.penalty, options.seed
        )
        if not has_converged:
            result.notes.append("The solver did not converge, so the estimates are approximate.")
        result.verdict = _penalty_verdict(result, dict(zip(design.names, design.scales, strict=True)), options.penalty)
        return
    from evalcli.models.likelihood import fit_by_likelihood

    result.coefficients, result.fit = fit_by_likelihood(design, label, model, options.level)
    p_values = {name: it.p for name, it in result.coefficients.items() if name != INTERCEPT and it.p is not None}
    sure = [name for name, p in p_values.items() if p < 1 - options.level]
    unsure = [name for name in p_values if name not in sure]
    findings = [
        f"{verb} {_named(names)} from zero" for verb, names in (("tell", sure), ("cannot tell", unsure)) if names
    ]
    exact = "The fit is exact, so there is no noise to test against."
    result.verdict = f"These rows {', but '.join(findings)}." if findings else exact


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
