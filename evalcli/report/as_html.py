"""One self-contained page, with no scripts and nothing to fetch."""

import html
from collections.abc import Iterator
from importlib.util import find_spec

from evalcli.report.charts import charts_of
from evalcli.report.document import Block, Charts, Paragraph, TextTable, Verdict
from evalcli.report.screen import Screen
from evalcli.report.terminal import terminal_text
from evalcli.report.views import blocks_of, headline, verdict_first
from evalcli.results import Result
from evalcli.text import visible

_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>body {{ margin: 0; background: #fff; }}</style>
</head>
<body>
{section}
</body>
</html>
"""
# Every rule is for what is inside one element, so that a notebook's own look stays as it is.
_STYLE = """
{ font: 16px/1.5 system-ui, sans-serif; color: #1f2328; background: #fff; }
{ margin: 0 auto; padding: 1rem; max-width: 58rem; }
:is(h1, h2, p) { overflow-wrap: anywhere; }
h1 { font-size: 1.3em; }
h2 { font-size: 1em; margin: 1.8rem 0 .3rem; }
.scroll { overflow-x: auto; margin-bottom: 1rem; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; color: inherit; margin: 0; }
:is(th, td) { padding: .25rem .7rem; text-align: right; white-space: nowrap; border-bottom: 1px solid #e4e7eb; }
th { border-bottom: 2px solid #c4cad1; }
.words { text-align: left; }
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
.charts svg { width: 27rem; max-width: 100%; height: auto; }
"""


def html_text(result: Result) -> Iterator[str]:
    yield _PAGE.format(title=_escaped(headline(result)), section=html_section(result))


def html_section(result: Result) -> str:
    style = "".join(f".evalcli {rule.strip()}\n" for rule in _STYLE.strip().splitlines())
    body = "\n".join(map(_block, verdict_first(blocks_of(result, with_curves=True), result)))
    # Notebooks would take text between two dollar signs for a formula.
    return f'<div class="evalcli tex2jax_ignore mathjax_ignore">\n<style>\n{style}</style>\n{body}\n</div>'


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
    if isinstance(block, Charts) and find_spec("matplotlib"):
        from evalcli.report.figure import figure_bytes

        files = [figure_bytes([chart], "svg").decode() for chart in charts_of(block.curves)]
        return f'<div class="charts">{"".join(svg[svg.index("<svg") :] for svg in files)}</div>'
    return f'<pre class="scroll">{html.escape(terminal_text([block], Screen(ascii=True)))}</pre>'


def _table(table: TextTable) -> str:
    def row_of(texts: list[str], row: int, tag: str) -> str:
        kinds = ["words" if table.is_words(at) else "" for at in range(len(texts))]
        classes = (f"{kind} {table.tones.get((row, at), '')}".strip() for at, kind in enumerate(kinds))
        cells = (f'<{tag} class="{name}">{_escaped(text)}</{tag}>' for name, text in zip(classes, texts, strict=True))
        return f"<tr>{''.join(cells)}</tr>\n"

    rows = row_of(table.header, -1, "th") + "".join(row_of(texts, row, "td") for row, texts in enumerate(table.rows))
    title = f"<h2>{_escaped(table.title)}</h2>\n" if table.title else ""
    return title + (f'<div class="scroll"><table>\n{rows}</table></div>' if table.rows else "")
