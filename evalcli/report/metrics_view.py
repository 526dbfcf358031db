"""How the list of metrics is shown."""

from collections.abc import Iterator

from evalcli.report.document import Block, Paragraph, from_columns
from evalcli.results.metrics import MetricList


def metrics_blocks(result: MetricList, with_curves: bool) -> Iterator[Block]:
    for task in dict.fromkeys(entry.task for entry in result.metrics):
        entries = [entry for entry in result.metrics if entry.task == task]
        columns = {
            "name": [it.name for it in entries],
            "better": [it.direction for it in entries],
            "range": [
                "{} to {}".format(
                    *(
                        sign + "inf" if end is None else f"{end:g}"
                        for sign, end in zip(("-", ""), it.range, strict=True)
                    )
                )
                for it in entries
            ],
            "formula": [it.formula + (f"; also {', '.join(it.aliases)}" if it.aliases else "") for it in entries],
        }
        yield from_columns(columns, task.capitalize(), words=("better", "range", "formula"))
    yield Paragraph("Add _macro, _micro or _weighted to a class or ranking metric, or name one class: recall[cat].")
    yield Paragraph(
        "Sets of tags also take precision, recall, F-scores and jaccard, with _samples too; and auc and ap."
    )
    yield Paragraph(
        "An operating point sets recall against fpr, specificity or precision: recall@fpr=0.01, precision@recall=0.8."
    )
