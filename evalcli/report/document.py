"""What a person sees of a result, whatever the medium. All text here is plain: each renderer escapes it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from evalcli.results import Interval, Result
from evalcli.text import rounded

if TYPE_CHECKING:
    from evalcli.report.charts import Chart
    from evalcli.results.compare import Comparison, Friedman, SliceComparison
    from evalcli.results.curve import CurveBin

Tone = Literal["", "title", "faint", "strong", "good", "bad"]
UNDEFINED = "undefined"


class Paragraph(NamedTuple):
    text: str
    tone: Tone = ""


@dataclass
class TextTable:
    header: list[str]
    rows: list[list[str]]
    title: str = ""
    # The first columns name a row, and are repeated if the table has to be broken up. Others hold numbers.
    names: int = 1
    words: frozenset[int] = frozenset()  # further columns that hold words
    tones: dict[tuple[int, int], Tone] = field(default_factory=dict)
    # What to show where there is no room.
    narrow: "TextTable | None" = None

    def is_words(self, column: int) -> bool:
        return column < self.names or column in self.words


class Charts(NamedTuple):
    charts: list["Chart"]


class PlottedRow(NamedTuple):
    name: str
    value: float
    low: float | None
    high: float | None
    tone: Tone


class IntervalPlot(NamedTuple):
    title: str
    label: str
    rows: list[PlottedRow]
    reference: float | None
    is_ratio: bool = False


class IntervalPlots(NamedTuple):
    plots: list[IntervalPlot]


class RankDiagram(NamedTuple):
    friedman: "Friedman"


class Verdict(NamedTuple):
    text: str
    tone: Tone = "strong"


Block = Paragraph | TextTable | Charts | IntervalPlots | RankDiagram | Verdict


def shown(value: float | None, signed: bool = False) -> str:
    return UNDEFINED if value is None else rounded(value, signed)


def span(it: "Interval | CurveBin | Comparison | SliceComparison") -> str:
    return "none" if it.low is None or it.high is None else f"{rounded(it.low)} to {rounded(it.high)}"


def interval_title(result: Result) -> str:
    return f"{100 * result.settings['level']:g}% CI"


def with_interval(value: float | None, interval: Interval | None) -> str:
    return shown(value) if interval is None or value is None else f"{shown(value)} ({span(interval)})"


def from_columns(
    columns: dict[str, list[str]], title: str = "", names: int = 1, words: tuple[str, ...] = ()
) -> TextTable:
    """Columns with nothing in them are left out."""
    filled = {name: cells for name, cells in columns.items() if any(cells)}
    rows = [list(row) for row in zip(*filled.values(), strict=True)]
    return TextTable(list(filled), rows, title, names, frozenset(at for at, name in enumerate(filled) if name in words))
