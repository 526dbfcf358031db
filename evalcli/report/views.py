"""From any result to the blocks that show it. A command's own are `NAME_blocks` in `NAME_view.py`."""

from importlib import import_module

from evalcli.report.document import Block, Paragraph, Verdict, shown
from evalcli.results import Gate, Result
from evalcli.text import PLAIN_NUMBER, counted, key_text, shortest


def blocks_of(result: Result, with_curves: bool = False) -> list[Block]:
    view = getattr(import_module(f"evalcli.report.{result.command}_view"), f"{result.command}_blocks")
    blocks: list[Block] = [Paragraph(headline(result), "title"), *view(result, with_curves)]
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
    if result.command == "metrics":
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
