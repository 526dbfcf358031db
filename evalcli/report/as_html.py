"""One self-contained page, with no scripts and nothing to fetch."""

import html
import re
from collections.abc import Iterator
from importlib.util import find_spec

from evalcli.report.document import Block, Charts, IntervalPlots, Paragraph, RankDiagram, TextTable, Verdict
from evalcli.report.rank_diagram import CAPTION
from evalcli.report.screen import Screen
from evalcli.report.terminal import panels, terminal_text
from evalcli.report.views import blocks_of, headline, verdict_first
from evalcli.results import Result
from evalcli.text import visible

_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<title>{title}</title>
<style>body {{ margin: 0; background: #fff; }}</style>
</head>
<body>
{section}
</body>
</html>
"""
_PHONE_LETTERS, _DESK_LETTERS = 46, 110
_MOST_DOUBLED_CELLS = 3000
_ON_A_PHONE = "@media (max-width: 48rem) { .evalcli .wide { display: none; } .evalcli .narrow { display: block; } }\n"
# Every rule is for what is inside one element, so that a notebook's own look stays as it is.
_STYLE = """
{ font: 16px/1.5 system-ui, sans-serif; color: #1f2328; background: #fff; }
{ margin: 0 auto; padding: 1rem; max-width: 76rem; }
:is(h1, h2, p) { overflow-wrap: anywhere; }
h1 { font-size: 1.3em; }
h2 { font-size: 1em; margin: 1.8rem 0 .3rem; }
.scroll { overflow-x: auto; margin-bottom: 1rem; }
.narrow { display: none; }
table { font-size: clamp(.8em, 3.3vw, 1em); }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; color: inherit; margin: 0; }
:is(th, td) { padding: .25rem clamp(.35rem, 1vw, .7rem); text-align: right; border-bottom: 1px solid #e4e7eb; }
th { border-bottom: 2px solid #c4cad1; }
.words { text-align: left; overflow-wrap: break-word; }
.strong { font-weight: 600; }
.faint { color: #636c76; }
p.faint { font: .8em ui-monospace, monospace; margin-top: 2rem; }
.good { background: #dcf5e3; }
.bad { background: #ffe3e0; }
.verdict { padding: .5rem .8rem; margin: .5rem 0; border-left: 4px solid #636c76; border-radius: 4px; }
.verdict.strong { background: #f2f4f7; }
.verdict.good { border-color: #1a7f37; }
.verdict.bad { border-color: #cf222e; font-weight: 600; }
.charts { display: flex; flex-wrap: wrap; gap: 1rem; margin-top: 1.8rem; align-items: flex-start; }
.charts svg { max-width: 100%; height: auto; }
.part { display: inline-block; white-space: nowrap; }
"""


def html_text(result: Result) -> Iterator[str]:
    yield _PAGE.format(title=_escaped(headline(result)), section=html_section(result))


def html_section(result: Result) -> str:
    style = "".join(f".evalcli {rule.strip()}\n" for rule in _STYLE.strip().splitlines())
    body = "\n".join(map(_block, verdict_first(blocks_of(result, with_curves=True), result)))
    # Notebooks would take text between two dollar signs for a formula.
    return f'<div class="evalcli tex2jax_ignore mathjax_ignore">\n<style>\n{style}{_ON_A_PHONE}</style>\n{body}\n</div>'


def _escaped(text: str) -> str:
    return html.escape(visible(text))


def _block(block: Block) -> str:
    if isinstance(block, TextTable):
        return _table(block)
    if isinstance(block, Verdict):
        return f'<p class="verdict {block.tone}">{_escaped(block.text)}</p>'
    if isinstance(block, Paragraph):
        text = _escaped(block.text)
        return f"<h1>{text}</h1>" if block.tone == "title" else f'<p class="{block.tone}">{text}</p>'
    if find_spec("matplotlib"):
        return _figures(block)
    drawing = terminal_text([block], Screen(ascii=True))
    return f'<pre class="scroll">{html.escape(drawing)}</pre>' if drawing else ""


def _figures(block: Charts | IntervalPlots | RankDiagram) -> str:
    from evalcli.report.figure import chart_figure, interval_figure, rank_figure

    title = caption = ""
    if isinstance(block, Charts):
        files = [chart_figure([chart], "svg") for chart in block.charts]
    elif isinstance(block, IntervalPlots):
        files = [interval_figure(plot, "svg") for plot in block.plots]
    else:
        files, title = [rank_figure(block.friedman, "svg")], "<h2>Critical-difference diagram</h2>"
        caption = f"<p>{CAPTION.format(block.friedman.critical_difference)}</p>"
    drawings = "".join(svg[svg.index(b"<svg") :].decode() for svg in files)
    return f'{title}<div class="charts">{drawings}</div>{caption}'


def _table(table: TextTable) -> str:
    """A table that is too wide for a phone, or even for a desk, is broken into panels, as in a terminal."""
    title = f"<h2>{_escaped(table.title)}</h2>\n" if table.title else ""
    if not table.rows:
        return title
    widths = [
        max(_least_width(it, table.is_words(at) or not row) for row, it in enumerate(cells))
        for at, cells in enumerate(zip(table.header, *table.rows, strict=True))
    ]
    wide, narrow = (panels(table.names, widths, room) for room in (_DESK_LETTERS, _PHONE_LETTERS))
    if wide == narrow or len(table.rows) * len(widths) > _MOST_DOUBLED_CELLS:
        return title + "".join(_panel(table, it, "") for it in wide)
    return title + "".join(
        [*(_panel(table, it, "wide") for it in wide), *(_panel(table, it, "narrow") for it in narrow)]
    )


def _least_width(text: str, is_words: bool) -> int:
    return max(map(len, text.split(" ") if is_words else _parts(text)))


def _parts(text: str) -> list[str]:
    """A line may break before an interval in brackets, and nowhere else."""
    return re.split(r" (?=\()", text)


def _panel(table: TextTable, columns: list[int], shown_when: str) -> str:
    def cell(text: str, row: int, at: int) -> str:
        tag, kind = (
            "th" if row < 0 else "td",
            f"{'words' if table.is_words(at) else ''} {table.tones.get((row, at), '')}",
        )
        content = _escaped(text)
        if row >= 0 and not table.is_words(at) and (" " in content or "e-" in content):
            content = " ".join(f'<span class="part">{it}</span>' for it in _parts(content))
        return f'<{tag} class="{kind.strip()}">{content}</{tag}>' if kind.strip() else f"<{tag}>{content}</{tag}>"

    rows = enumerate([table.header, *table.rows], start=-1)
    body = "".join(f"<tr>{''.join(cell(texts[at], row, at) for at in columns)}</tr>\n" for row, texts in rows)
    return f'<div class="scroll {shown_when}"><table>\n{body}</table></div>'
