"""How a result of `diagnose` is shown."""

from collections.abc import Iterator
from typing import Any

from evalcli.report.document import Block, Paragraph, TextTable, from_columns, shown
from evalcli.results.diagnose import DiagnoseResult
from evalcli.text import counted, p_value, plural

_LONGEST_CELL = 24


def diagnose_blocks(result: DiagnoseResult, with_curves: bool) -> Iterator[Block]:
    if result.changed:
        fixed, broken = (counted(it, result.unit) for it in (result.changed.fixed, result.changed.broken))
        yield Paragraph(f"The change made {fixed} better, and {broken} worse.")
    if result.slices:
        yield _slices(result)
    if result.worst:
        yield _worst(result)
    if result.output:
        yield Paragraph(f"Wrote {result.output}, with the worst rows first.")


def _loss_title(result: DiagnoseResult) -> str:
    return f"change in {result.loss}" if result.changed else result.loss


def _slices(result: DiagnoseResult) -> TextTable:
    slices, signed = result.slices, bool(result.changed)
    columns = {
        plural(result.unit): [f"{it.rows:,}" for it in slices],
        "change" if signed else result.loss: [shown(it.value, signed) for it in slices],
        "elsewhere": [shown(it.rest, signed) for it in slices],
        "adj. p": [p_value(it.p_adjusted) for it in slices],
        "where": [" and ".join(it.where) for it in slices],
    }
    table = from_columns(columns, "Slices that are surely worse than the rest", names=0, words=("where",))
    table.tones = {(row, 1): "strong" for row in range(len(slices))}
    return table


def _worst(result: DiagnoseResult) -> TextTable:
    rows = result.worst
    are_whole = all(it.loss.is_integer() for it in rows)
    columns = {
        "file": [_cell(it.file) for it in rows],
        "line": [_cell(it.line) for it in rows],
        "query" if result.unit == "query" else "id": [_cell(it.id) for it in rows],
        "truth": [_cell(it.label) for it in rows],
        "predicted": [_cell(it.pred) for it in rows],
        "score": [_cell(it.score) for it in rows],
        _loss_title(result): [shown(int(it.loss) if are_whole else it.loss, bool(result.changed)) for it in rows],
    }
    words = ["file", "id", "query", *(() if isinstance(rows[0].label, float) else ("truth", "predicted"))]
    return from_columns(columns, f"The worst {plural(result.unit)}", names=0, words=tuple(words))


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return shown(value)
    if isinstance(value, list):
        value = ", ".join(value) or "(none)"
    text = "" if value is None else str(value)
    return (
        text if len(text) <= _LONGEST_CELL else f"{text[: _LONGEST_CELL // 2 - 2]}...{text[1 - _LONGEST_CELL // 2 :]}"
    )
