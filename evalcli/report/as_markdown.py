"""Markdown that fits a pull-request comment: the verdict first."""

import re
from collections.abc import Iterator

from evalcli.report.document import Block, Paragraph, TextTable, Verdict
from evalcli.report.screen import Screen
from evalcli.report.terminal import terminal_text
from evalcli.report.views import blocks_of, verdict_first
from evalcli.results import Result
from evalcli.text import visible

# An underscore or an at sign inside a word has no meaning, so log_loss and recall@fpr stay readable.
_SPECIAL = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])[_@]|_(?![^\W_])|^[-+>]|(?<=^\d)\.(?= )|:(?=//)|(?<=www)\.")


def markdown_text(result: Result) -> Iterator[str]:
    yield "\n\n".join(map(_block, verdict_first(blocks_of(result), result))) + "\n"


def escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", visible(text)).replace("&", "&amp;").replace("<", "&lt;")


def _block(block: Block) -> str:
    if isinstance(block, TextTable):
        return _table(block)
    if isinstance(block, Paragraph | Verdict):
        form = {"title": "### {}", "faint": "<sub>{}</sub>", "strong": "**{}**", "good": "✅ {}", "bad": "❌ **{}**"}
        return form.get(block.tone, "{}").format(escaped(block.text))
    drawing = terminal_text([block], Screen(ascii=True))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", drawing))])
    return f"{fence}text\n{drawing}{fence}"


def _table(table: TextTable) -> str:
    def cell(text: str, at: int, row: int) -> str:
        text = escaped(text) if table.is_words(at) or row < 0 else text.replace("<", "&lt;")
        return f"**{text}**" if table.tones.get((row, at)) in ("strong", "good", "bad") else text

    rows = [
        [cell(text, at, row) for at, text in enumerate(texts)]
        for row, texts in enumerate([table.header, *table.rows], start=-1)
    ]
    rows.insert(1, [":--" if table.is_words(at) else "--:" for at in range(len(table.header))])
    body = "\n".join(f"| {' | '.join(row)} |" for row in rows) if table.rows else ""
    return "\n\n".join(filter(None, [table.title and f"**{escaped(table.title)}**", body]))
