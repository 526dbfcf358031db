"""How a result of `compare` is shown."""

from collections.abc import Iterator

from evalcli.report import interval_plots
from evalcli.report.document import (
    Block,
    Charts,
    Paragraph,
    RankDiagram,
    TextTable,
    from_columns,
    interval_title,
    shown,
    span,
)
from evalcli.report.interval_plots import tone_of
from evalcli.report.score_view import MOST_GROUPS, WORST_ROWS
from evalcli.results import Result
from evalcli.results.compare import CompareResult, Comparison
from evalcli.text import p_text, p_value

_TEST_NAMES = {
    "delong": "DeLong",
    "mcnemar": "McNemar",
    "corrected_t": "corrected t",
    "paired_t": "paired t",
    "wilcoxon": "Wilcoxon",
    "nemenyi": "Nemenyi",
}


def compare_blocks(result: CompareResult, with_curves: bool) -> Iterator[Block]:
    models, friedman = result.models, result.friedman
    has_folds = "folds" in result.settings.get("columns", {})
    cells = [(model, name) for name in models[0].metrics for model in models]
    columns = {
        "metric": [name if model is models[0] else "" for model, name in cells],
        "model": [model.name for model, _ in cells],
        "value": [shown(model.metrics[name]) for model, name in cells],
        interval_title(result): [span(model.intervals[name]) if model.intervals else "" for model, name in cells],
        "mean rank": [f"{friedman.ranks[model.name]:.2f}" if friedman else "" for model, _ in cells],
    }
    table = from_columns(columns, "Means over the folds" if has_folds else "", names=2)
    yield with_leaders(table, [(model.name, name) for model, name in cells], result.leaders, "value")
    yield comparison_table(result, result.comparisons)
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
    header = [*groups[0].key, "rows", it.baseline, it.model, "diff", interval_title(result), "adj. p"]
    rows = [[*own.key.values(), *cells] for own, cells in zip(groups, figures, strict=True)]
    tones = {(row, len(header) - 3): tone_of(own, it.model, level) for row, own in enumerate(groups)}
    return TextTable(header, rows, title, len(groups[0].key), tones={at: tone for at, tone in tones.items() if tone})


def with_leaders(
    table: TextTable, cells: list[tuple[str, str]], leaders: dict[str, list[str]], column: str
) -> TextTable:
    """`cells` has each row's model and metric."""
    at = table.header.index(column)
    table.tones = {(row, at): "strong" for row, (model, metric) in enumerate(cells) if model in leaders.get(metric, ())}
    return table


def comparison_table(result: Result, comparisons: list[Comparison]) -> TextTable:
    tests = list(dict.fromkeys(_TEST_NAMES.get(it.test, it.test) for it in comparisons))
    is_adjusted = any(it.p != it.p_adjusted for it in comparisons)
    columns = {
        "model": [it.model for it in comparisons],
        "metric": [it.metric for it in comparisons],
        "diff": [shown(it.diff, True) for it in comparisons],
        interval_title(result): ["" if it.low is None else span(it) for it in comparisons],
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
