"""How a result of `fit` is shown."""

from collections.abc import Iterator

from evalcli.report import interval_plots
from evalcli.report.document import (
    Block,
    Paragraph,
    TextTable,
    from_columns,
    interval_title,
    shown,
)
from evalcli.results.fit import FitResult
from evalcli.text import key_text, p_value

_MOST_RULES = 40


def fit_blocks(result: FitResult, with_curves: bool) -> Iterator[Block]:
    if result.version_space is not None:
        yield from _concept(result, result.version_space)
        return
    alpha = 1 - result.settings["level"]
    doubted = [it for it in result.variables.values() if it.p is not None and it.p >= alpha]
    unsure = {term for it in doubted for term in it.terms}
    yield _coefficients(result, [term in unsure for term in result.coefficients])
    yield from interval_plots.of_coefficients(result, unsure) if with_curves else ()
    by_ratio = result.settings["model"] != "linear" and "cluster" not in result.settings["columns"]
    if any(by_ratio or it.df > 1 for it in result.variables.values()):
        yield _variables(result, by_ratio, alpha)
    if unsure:
        yield Paragraph(f"? marks a variable that these rows cannot tell from zero (p >= {alpha:g}).")
    if result.reference_levels:
        yield Paragraph(f"Reference levels: {key_text(result.reference_levels)}")
    yield Paragraph(", ".join(f"{name} {shown(value)}" for name, value in result.fit.items() if value is not None))


def _coefficients(result: FitResult, unsure: list[bool]) -> TextTable:
    terms = result.coefficients.values()
    statistic = "t" if result.settings["model"] == "linear" or "cluster" in result.settings["columns"] else "z"
    dropped = [result.settings.get("penalty") == "lasso" and it.estimate == 0 for it in terms]
    columns = {
        "term": list(result.coefficients),
        "estimate": [_slope(it.estimate) for it in terms],
        "std err": [_slope(it.std_error) for it in terms],
        statistic: ["" if it.statistic is None else f"{it.statistic:.2f}" for it in terms],
        "p": ["" if it.p is None else p_value(it.p) for it in terms],
        "": ["?" if is_unsure else "" for is_unsure in unsure],
        **(_odds_ratios(result) if result.settings["model"] == "logit" else _spans(result)),
        " ": ["dropped" if is_dropped else "" for is_dropped in dropped],
    }
    table = from_columns(columns)
    faint = [row for row in range(len(terms)) if unsure[row] or dropped[row]]
    table.tones = {(row, at): "faint" for row in faint for at in range(len(table.header))}
    return table


def _spans(result: FitResult) -> dict[str, list[str]]:
    return {interval_title(result): [_slope_span(it.low, it.high) for it in result.coefficients.values()]}


def _odds_ratios(result: FitResult) -> dict[str, list[str]]:
    """One column, so that a narrow screen never parts a ratio from its interval."""
    terms = result.coefficients.values()
    if all(it.low is None for it in terms):
        return {"odds ratio": [_slope(it.odds_ratio) for it in terms]}
    cells = [f"{_slope(it.odds_ratio)} ({_slope_span(it.odds_ratio_low, it.odds_ratio_high)})" for it in terms]
    return {f"odds ratio ({interval_title(result)})": cells}


def _slope_span(low: float | None, high: float | None) -> str:
    return "" if low is None else f"{_slope(low)} to {_slope(high) or 'inf'}"


def _variables(result: FitResult, by_ratio: bool, alpha: float) -> TextTable:
    tests = result.variables.values()
    columns = {
        "variable": list(result.variables),
        "df": [f"{it.df:,}" for it in tests],
        "chi-square" if by_ratio else "F": ["" if it.statistic is None else f"{it.statistic:,.2f}" for it in tests],
        "p": ["none" if it.p is None else p_value(it.p) for it in tests],
        "": ["?" if it.p is not None and it.p >= alpha else "" for it in tests],
    }
    return from_columns(columns, "Each variable as a whole" + (" (likelihood ratio)" if by_ratio else ""))


def _slope(value: float | None) -> str:
    """A slope's size depends on its unit, so a small one needs its digits as much as a large one."""
    if value is None:
        return ""
    return f"{value:#.3g}" if 1e-4 <= abs(value) < 0.01 else shown(value)


def _concept(result: FitResult, rules: list[dict[str, str]]) -> Iterator[Block]:
    yield Paragraph(
        f"Hypothesis space: {result.hypothesis_space:,} conjunctive rules, counting the one that accepts nothing."
    )
    if rules:
        title = (
            f"Version space: the {len(rules):,} that fit every row, from most specific to most general (* is any value)"
        )
        rows = [list(rule.values()) for rule in (rules if len(rules) <= _MOST_RULES else rules[:20] + rules[-20:])]
        yield TextTable(list(rules[0]), rows, title, names=0, words=frozenset(range(len(rules[0]))))
        if len(rules) > _MOST_RULES:
            yield Paragraph("These are the first and last 20. --format csv has all.")
