"""How a result of `run` is shown."""

from collections.abc import Iterator

from evalcli.report import interval_plots
from evalcli.report.compare_view import comparison_table, with_leaders
from evalcli.report.document import (
    Block,
    Charts,
    Paragraph,
    from_columns,
    shown,
)
from evalcli.results.run import RunResult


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
    yield with_leaders(table, [(model.name, name) for model, name in cells], result.leaders, "test")
    if result.comparisons:
        yield comparison_table(result, result.comparisons)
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
