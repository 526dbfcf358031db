"""How a result of `score` is shown."""

from collections.abc import Iterator

from evalcli.report.document import (
    Block,
    Charts,
    Paragraph,
    TextTable,
    from_columns,
    interval_title,
    shown,
    span,
    with_interval,
)
from evalcli.results.score import ConfusionMatrix, Group, ScoreResult
from evalcli.text import counted, plural, shortest

MOST_GROUPS = 100
WORST_ROWS = 20
_MOST_MATRIX_CLASSES = 25


def score_blocks(result: ScoreResult, with_curves: bool) -> Iterator[Block]:
    yield _metrics(result)
    reasons = {f"{name} is undefined": reason for name, reason in result.undefined.items()}
    reasons |= {
        f"{name} has no interval": it.reason
        for name, it in result.intervals.items()
        if it.reason and name not in result.undefined
    }
    yield from (Paragraph(f"{what}: {reason}.") for what, reason in reasons.items())
    if result.confusion:
        yield _confusion(result.confusion)
    if result.per_class:
        yield _per_class(result)
    if result.groups:
        yield _groups(groups := _shown_groups(result), len(result.groups))
        if with_curves:
            from evalcli.report.interval_plots import of_groups

            yield from of_groups(result, groups)
        yield _across(result)
    if result.curves and (with_curves or result.plot):
        from evalcli.report.charts import charts_of

        yield Charts(charts_of([it for it in result.curves if with_curves or it.kind != "calibration"]))


def _metrics(result: ScoreResult) -> TextTable:
    names, values, intervals = list(result.metrics), result.metrics, result.intervals
    before = {name: value for name, value in result.baseline.items() if value is not None}
    table = from_columns(
        {
            "metric": [f"{name} ({result.averages[name]})" if name in result.averages else name for name in names],
            "value": [shown(values[name]) for name in names],
            interval_title(result) if intervals else "": [
                span(intervals[it]) if it in intervals else "" for it in names
            ],
            "method": [intervals[name].method if name in intervals else "" for name in names],
            "threshold": ["" if (at := result.thresholds.get(name)) is None else shortest(at) for name in names],
            "no skill": ["" if (blind := result.no_skill.get(name)) is None else shown(blind) for name in names],
            "baseline": [shown(before[name]) if name in before else "" for name in names],
            "change": [
                shown(now - before[it], True) if it in before and (now := values[it]) is not None else ""
                for it in names
            ],
        },
        words=("method",),
    )
    faint = [at for at, name in enumerate(table.header) if name in ("method", "no skill")]
    for row in range(len(names)):
        table.tones[row, 1] = "strong"
        table.tones.update({(row, at): "faint" for at in faint})
    return table


def _confusion(confusion: ConfusionMatrix) -> TextTable:
    rows = [[true, predicted, shown(count)] for true, predicted, count in confusion.most_confused]
    title = f"Most frequent confusions among {len(confusion.classes):,} classes"
    if not rows:
        title = "No class is confused with another"
    frequent = TextTable(["true", "predicted", "rows"], rows, title, names=2)
    if confusion.counts is None or len(confusion.classes) > _MOST_MATRIX_CLASSES:
        return frequent
    rows = [[name, *map(shown, counts)] for name, counts in zip(confusion.classes, confusion.counts, strict=True)]
    matrix = TextTable(
        ["true \\ predicted", *confusion.classes], rows, "Confusion matrix", narrow=frequent if len(rows) > 2 else None
    )
    for row, counts in enumerate(confusion.counts):
        matrix.tones |= {(row, at + 1): "faint" for at, count in enumerate(counts) if not count}
        matrix.tones[row, row + 1] = "good"
    return matrix


def _per_class(result: ScoreResult) -> TextTable:
    classes, title, noun = list(result.per_class.items()), "Each class against the rest", "class"
    if result.has_tags:
        title, noun = "Each tag", "tag"
    if len(classes) > _MOST_MATRIX_CLASSES:
        by = "f1" if "f1" in classes[0][1] else "ap"
        title = f"The {WORST_ROWS} {plural(noun)} with the lowest {by}, of {len(classes):,} (--format json has all)"
        classes = sorted(classes, key=lambda item: 2 if (value := item[1][by]) is None else value)[:WORST_ROWS]
    return TextTable([noun, *classes[0][1]], [[name, *map(shown, values.values())] for name, values in classes], title)


def _shown_groups(result: ScoreResult) -> list[Group]:
    return (
        result.groups
        if len(result.groups) <= MOST_GROUPS
        else [result.groups[at] for at in result.worst_groups[:WORST_ROWS]]
    )


def _groups(groups: list[Group], total: int) -> TextTable:
    title, metrics, columns = counted(total, "group"), list(groups[0].metrics), list(groups[0].key)
    if len(groups) < total:
        title = f"The {WORST_ROWS} worst of {title} by {metrics[0]} (--format csv has all)"
    any_excluded = any(group.excluded for group in groups)
    rows = [
        [*group.key.values(), f"{group.rows if group.items is None else group.items:,}"]
        + ([] if group.positives is None else [f"{group.positives:,}"])
        + [with_interval(group.metrics[name], group.intervals.get(name)) for name in metrics]
        + (["excluded" if group.excluded else ""] if any_excluded else [])
        for group in groups
    ]
    sizes = ["rows" if groups[0].items is None else "items", *([] if groups[0].positives is None else ["positives"])]
    return TextTable([*columns, *sizes, *metrics, *([""] if any_excluded else [])], rows, title, names=len(columns))


def _across(result: ScoreResult) -> TextTable:
    columns = {"metric": list(result.across), "pooled": [shown(result.metrics[name]) for name in result.across]}
    columns |= {
        name: [shown(getattr(it, name)) for it in result.across.values()] for name in ("mean", "std", "min", "max")
    }
    columns["F of means"] = ["" if it.of_means is None else shown(it.of_means) for it in result.across.values()]
    return from_columns(columns, "All rows pooled (micro), and across the groups (macro)")
