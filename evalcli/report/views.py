"""From any result to the blocks that show it."""

from collections.abc import Callable, Iterator
from typing import Any

from evalcli.report.diagnose_view import diagnose_blocks
from evalcli.report.document import Block, Paragraph, TextTable, Verdict, from_columns, shown
from evalcli.report.model_views import compare_blocks, fit_blocks, run_blocks
from evalcli.report.score_view import score_blocks
from evalcli.results import CurveResult, Gate, MetricList, Result, RoundSizes, SplitResult, SweepResult
from evalcli.text import PLAIN_NUMBER, counted, key_text, shortest

_MOST_PARTS = 30
_MOST_SHARES = 10


def blocks_of(result: Result, with_curves: bool = False) -> list[Block]:
    blocks: list[Block] = [Paragraph(headline(result), "title"), *_VIEWS[result.command](result, with_curves)]
    if result.signature:
        blocks.append(Paragraph(result.signature, "faint"))
    blocks += [Verdict(gate_line(gate), "good" if gate.passed else "bad") for gate in result.gates]
    return [*blocks, Verdict(verdict)] if (verdict := getattr(result, "verdict", "")) else blocks


def verdict_first(blocks: list[Block], result: Result) -> list[Block]:
    """The order for a page, which is read from the top, and has no stderr for its notes."""
    verdicts = [block for block in blocks if isinstance(block, Verdict)]
    title, *body = (block for block in blocks if not isinstance(block, Verdict))
    notes = [Paragraph(f"Note: {note}") for note in result.notes]
    return [title, *verdicts, *body[:-1], *notes, *body[-1:]]


def headline(result: Result) -> str:
    if isinstance(result, MetricList):
        return "Metrics"
    settings = result.settings
    facts = [counted(result.rows, "data set" if "models" in settings and result.command == "compare" else "row")]
    if result.items is not None and result.items != result.rows:
        facts.append(counted(result.items, "query" if "query" in settings["columns"] else "item"))
    facts += [f"{result.filtered:,} left out"] if result.filtered else []
    facts += [f"{result.dropped:,} dropped"] if result.dropped else []
    facts += [settings[name] for name in ("model", "task") if name in settings][:1]
    facts += [f"positive class {settings['positive']}"] if settings.get("positive") else []
    side = " or lower" if settings.get("lower_is_positive") else ""
    facts += [f"threshold {shortest(at)}{side}"] if isinstance(at := settings.get("threshold"), float) else []
    return f"{result.source}: {', '.join(facts)}"


def gate_line(gate: Gate) -> str:
    where = (f" for {gate.model}" if gate.model else "") + (f" in {key_text(gate.group)}" if gate.group else "")
    reason = f" ({gate.reason})" if gate.reason else ""
    return f"{'PASS' if gate.passed else 'FAIL'}  {gate.rule}: {_gated_value(gate)}{where}{reason}"


def _gated_value(gate: Gate) -> str:
    """Rounding must not make a value look as if it were on the other side of its bound."""
    if gate.value is None or gate.rule.rstrip()[-1].isalpha():
        return shown(gate.value, signed=True)
    bound, rounding = float(PLAIN_NUMBER.findall(gate.rule)[-1]), gate.value - float(shown(gate.value).replace(",", ""))
    return shortest(gate.value) if rounding and abs(gate.value - bound) <= abs(rounding) else shown(gate.value)


def _curve_blocks(result: CurveResult | SweepResult, with_curves: bool) -> Iterator[Block]:
    from evalcli.report.curve_view import curve_blocks, sweep_blocks

    return curve_blocks(result, with_curves) if isinstance(result, CurveResult) else sweep_blocks(result, with_curves)


def _split_blocks(result: SplitResult, with_curves: bool) -> Iterator[Block]:
    parts = result.parts if len(result.parts) <= _MOST_PARTS else result.parts[:10]
    classes = list(next(iter(parts[0].strata.values()), {}))
    classes = classes if len(classes) <= _MOST_SHARES else []
    yield _sides(parts[0], classes) if len(result.parts) == 1 else _rounds(parts, classes, len(result.parts))
    if strata := result.settings["columns"].get("stratify"):
        yield Paragraph(f"Stratified on {', '.join(strata)}.")
    if group := result.settings["columns"].get("group"):
        yield Paragraph(f"Each {group} is on one side only.")
    if result.out_of_bag is not None:
        yield Paragraph(
            f"Out of bag: {result.out_of_bag:.1%} of the rows on average; 36.8% (1/e) is expected of many rows."
        )
    written = f"Wrote {result.output}, with fingerprint" if result.output else "Fingerprint"
    yield Paragraph(f"{written} {result.fingerprint}.")


def _shares(part: RoundSizes, side: str, classes: list[str]) -> list[str]:
    return [f"{part.strata[side][name] / getattr(part, side):.1%}" if side in part.strata else "" for name in classes]


def _sides(part: RoundSizes, classes: list[str]) -> TextTable:
    sides = [side for side in ("train", "validation", "test") if getattr(part, side)]
    rows = [[side, f"{getattr(part, side):,}", *_shares(part, side, classes)] for side in sides]
    return TextTable(["part", "rows", *classes], rows, "Sizes and class shares" if classes else "")


def _rounds(parts: list[RoundSizes], classes: list[str], total: int) -> TextTable:
    sides = ["train", "validation", "test"] if parts[0].validation else ["train", "test"]
    rows = [
        [part.name, *(f"{getattr(part, side):,}" for side in sides), *_shares(part, "test", classes)] for part in parts
    ]
    title = "Sizes, and class shares of the tested rows" if classes else "Sizes"
    return TextTable(
        ["round", *sides, *classes],
        rows,
        title + (f" (first {len(parts)} of {total:,} rounds)" if len(parts) < total else ""),
    )


def _metric_blocks(result: MetricList, with_curves: bool) -> Iterator[Block]:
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


_VIEWS: dict[str, Callable[[Any, bool], Iterator[Block]]] = {
    "split": _split_blocks,
    "score": score_blocks,
    "curve": _curve_blocks,
    "sweep": _curve_blocks,
    "compare": compare_blocks,
    "diagnose": diagnose_blocks,
    "run": run_blocks,
    "fit": fit_blocks,
    "metrics": _metric_blocks,
}
