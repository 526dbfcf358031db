"""How the results of `compare`, `run` and `fit` are shown."""

from collections.abc import Iterator

from evalcli.report import interval_plots
from evalcli.report.document import (
    Block,
    Charts,
    Paragraph,
    RankDiagram,
    TextTable,
    from_columns,
    shown,
    span,
    tone_of,
)
from evalcli.report.score_view import MOST_GROUPS, WORST_ROWS
from evalcli.results import CompareResult, Comparison, FitResult, Result, RunResult
from evalcli.text import key_text, p_text, p_value

_MOST_RULES = 40
_TEST_NAMES = {
    "delong": "DeLong",
    "mcnemar": "McNemar",
    "corrected_t": "corrected t",
    "paired_t": "paired t",
    "wilcoxon": "Wilcoxon",
    "nemenyi": "Nemenyi",
}


def _level(result: Result) -> str:
    return f"{100 * result.settings['level']:g}% CI"


def compare_blocks(result: CompareResult, with_curves: bool) -> Iterator[Block]:
    models, friedman = result.models, result.friedman
    has_folds = "folds" in result.settings.get("columns", {})
    cells = [(model, name) for name in models[0].metrics for model in models]
    columns = {
        "metric": [name if model is models[0] else "" for model, name in cells],
        "model": [model.name for model, _ in cells],
        "value": [shown(model.metrics[name]) for model, name in cells],
        _level(result): [span(model.intervals[name]) if model.intervals else "" for model, name in cells],
        "mean rank": [f"{friedman.ranks[model.name]:.2f}" if friedman else "" for model, _ in cells],
    }
    table = from_columns(columns, "Means over the folds" if has_folds else "", names=2)
    yield _with_leaders(table, [(model.name, name) for model, name in cells], result.leaders, "value")
    yield _comparisons(result, result.comparisons)
    yield from interval_plots.of_comparisons(result.comparisons, result.settings["level"]) if with_curves else ()
    yield from (_by_group(result, it) for it in result.comparisons if it.groups)
    if friedman:
        yield Paragraph(f"Friedman test: chi-square {shown(friedman.statistic)}, {p_text(friedman.p)}")
        yield RankDiagram(friedman)
    if with_curves and result.curves:
        from evalcli.report.charts import charts_of

        yield Charts(charts_of(result.curves))


def _by_group(result: CompareResult, it: Comparison) -> TextTable:
    level, models = result.settings["level"], {model.name: model.groups for model in result.models}
    places, title = list(range(len(it.groups))), f"{it.metric} in each slice"
    if len(places) > MOST_GROUPS:
        title = (
            f"{it.metric} in the {WORST_ROWS} of {len(places):,} slices that differ most surely (--format csv has all)"
        )
        places.sort(key=lambda at: (it.groups[at].p_adjusted is None, it.groups[at].p, -abs(it.groups[at].diff or 0)))
        places = places[:WORST_ROWS]
    groups = [it.groups[at] for at in places]
    figures = [
        [
            f"{own.rows:,}",
            *(shown(models[name][at].metrics[it.metric]) for name in (it.baseline, it.model)),
            "" if own.diff is None else shown(own.diff, True),
            "" if own.low is None else span(own),
            "" if own.p_adjusted is None else p_value(own.p_adjusted),
        ]
        for at, own in zip(places, groups, strict=True)
    ]
    header = [*groups[0].key, "rows", it.baseline, it.model, "diff", _level(result), "adj. p"]
    rows = [[*own.key.values(), *cells] for own, cells in zip(groups, figures, strict=True)]
    tones = {(row, len(header) - 3): tone_of(own, it.model, level) for row, own in enumerate(groups)}
    return TextTable(header, rows, title, len(groups[0].key), tones={at: tone for at, tone in tones.items() if tone})


def _with_leaders(
    table: TextTable, cells: list[tuple[str, str]], leaders: dict[str, list[str]], column: str
) -> TextTable:
    """`cells` has each row's model and metric."""
    at = table.header.index(column)
    table.tones = {(row, at): "strong" for row, (model, metric) in enumerate(cells) if model in leaders.get(metric, ())}
    return table


def _comparisons(result: Result, comparisons: list[Comparison]) -> TextTable:
    tests = list(dict.fromkeys(_TEST_NAMES.get(it.test, it.test) for it in comparisons))
    is_adjusted = any(it.p != it.p_adjusted for it in comparisons)
    columns = {
        "model": [it.model for it in comparisons],
        "metric": [it.metric for it in comparisons],
        "diff": [shown(it.diff, True) for it in comparisons],
        _level(result): ["" if it.low is None else span(it) for it in comparisons],
        "p": ["none" if it.p is None else p_value(it.p) for it in comparisons],
        "adj. p": [p_value(it.p_adjusted) if is_adjusted and it.p_adjusted is not None else "" for it in comparisons],
        "test": [_TEST_NAMES.get(it.test, it.test) if len(tests) > 1 else "" for it in comparisons],
    }
    title = f"Against {comparisons[0].baseline}" + (f" ({tests[0]} test)" if len(tests) == 1 else "")
    table = from_columns(columns, title, names=2, words=("test",))
    for row, it in enumerate(comparisons):
        if tone := tone_of(it, it.model, result.settings["level"]):
            table.tones[row, 2] = tone
    return table


def run_blocks(result: RunResult, with_curves: bool) -> Iterator[Block]:
    cells = [(model, name) for name in result.models[0].test for model in result.models]

    def gap(train: float | None, test: float | None) -> str:
        return "" if train is None or test is None else shown(test - train, True)

    table = from_columns(
        {
            "metric": [name if model is result.models[0] else "" for model, name in cells],
            "model": [model.name for model, _ in cells],
            "train": [shown(model.train[name]) for model, name in cells],
            "test": [shown(model.test[name]) for model, name in cells],
            "test std": ["" if (std := model.test_std.get(name)) is None else shown(std) for model, name in cells],
            "test - train": [gap(model.train[name], model.test[name]) for model, name in cells],
            "no skill": [_no_skill(result, name) if model is result.models[0] else "" for model, name in cells],
        },
        result.estimate,
        names=2,
    )
    yield _with_leaders(table, [(model.name, name) for model, name in cells], result.leaders, "test")
    if result.comparisons:
        yield _comparisons(result, result.comparisons)
        yield from interval_plots.of_comparisons(result.comparisons, result.settings["level"]) if with_curves else ()
    if with_curves and result.curves:
        from evalcli.report.charts import charts_of

        yield Charts(charts_of(result.curves))
    for model in result.models:
        tuned = [f"{name}={it}" for name, it in model.params.items()]
        if model.threshold is not None and model.threshold != result.settings.get("threshold"):
            tuned.append(f"threshold={model.threshold:.4g}")
        if tuned:
            yield Paragraph(f"{model.name}, tuned on all rows: {', '.join(tuned)}")
    if result.files:
        yield Paragraph(f"Wrote {', '.join(result.files)}")


def _no_skill(result: RunResult, metric: str) -> str:
    return "" if (value := result.no_skill.get(metric)) is None else shown(value)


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
    return {_level(result): [_slope_span(it.low, it.high) for it in result.coefficients.values()]}


def _odds_ratios(result: FitResult) -> dict[str, list[str]]:
    """One column, so that a narrow screen never parts a ratio from its interval."""
    terms = result.coefficients.values()
    if all(it.low is None for it in terms):
        return {"odds ratio": [_slope(it.odds_ratio) for it in terms]}
    cells = [f"{_slope(it.odds_ratio)} ({_slope_span(it.odds_ratio_low, it.odds_ratio_high)})" for it in terms]
    return {f"odds ratio ({_level(result)})": cells}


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
