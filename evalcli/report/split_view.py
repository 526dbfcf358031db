"""How a result of `split` is shown."""

from collections.abc import Iterator

from evalcli.report.document import Block, Paragraph, TextTable
from evalcli.results.split import RoundSizes, SplitResult

_MOST_PARTS = 30
_MOST_SHARES = 10


def split_blocks(result: SplitResult, with_curves: bool) -> Iterator[Block]:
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
