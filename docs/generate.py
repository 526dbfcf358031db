"""Rewrite the generated parts of the README and the docs, and the stub that editors read: ./dev docs

A part stands between <!-- generated: WHAT --> and <!-- end -->. WHAT is `metrics`, `commands`, or an evalcli
command line whose output is shown.
"""

import inspect
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

import evalcli
from evalcli import list_metrics
from evalcli.cli.catalog import CATALOG, SECTIONS
from evalcli.options.declare import flag

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
STUB = ROOT / "evalcli" / "__init__.pyi"
PART = re.compile(r"(<!-- generated: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)


def metric_tables():
    entries = list_metrics().metrics
    for task in dict.fromkeys(entry.task for entry in entries):
        yield f"### {task.capitalize()}\n\n| name, aliases | formula | better | range | undefined if |\n{'| --- ' * 5}|"
        for it in (entry for entry in entries if entry.task == task):
            names, formula = ", ".join(f"`{name}`" for name in (it.name, *it.aliases)), it.formula.replace("|", r"\|")
            ends = (sign + "inf" if end is None else f"{end:g}" for sign, end in zip(("-", ""), it.range, strict=True))
            yield f"| {names} | {formula} | {it.direction} | {' to '.join(ends)} | {it.undefined} |"
        yield ""


def command_section(command):
    yield f"## {command.name}\n\n`evalcli {command.name} [OPTIONS] {command.argument}`".replace(" `", "`")
    yield f"\n{command.question}\n\n```text"
    yield from (f"evalcli {example}" for example in command.examples)
    yield "```\n\n| section | flag | meaning |\n| --- | --- | --- |"
    for section in SECTIONS:
        flags = [(name, it) for name, it in command.flags.items() if it.section == section]
        for place, (name, it) in enumerate(flags):
            usage = " ".join(filter(None, [it.short and f"{it.short},", flag(name), it.takes]))
            yield f"| {'' if place else section} | `{usage}` | {it.described} |"
    yield ""


def output_of(line):
    environment = os.environ | {"COLUMNS": "80", "PYTHONIOENCODING": "utf-8", "NO_COLOR": "1"}
    words = [sys.executable, "-m", *shlex.split(line)]
    return subprocess.run(words, cwd=ROOT, env=environment, capture_output=True, encoding="utf-8", check=True).stdout


def content(what):
    if what == "metrics":
        return "\n".join(metric_tables())
    if what == "commands":
        return "\n".join(line for command in CATALOG.values() for line in command_section(command))
    return f"```console\n$ {what}\n{output_of(what)}```\n"


def regenerated(page):
    return PART.sub(lambda part: part[1] + content(part[2]) + part[3], page.read_text(encoding="utf-8"))


def stub():
    functions = [it for name in evalcli.__all__ if inspect.isfunction(it := getattr(evalcli, name))]
    lines = ["# Made by ./dev docs.", "from typing import Any", ""]
    lines += [f"from evalcli.errors import {name} as {name}" for name in ("ModelError", "UsageError")]
    kinds = [inspect.signature(it).return_annotation for it in functions]
    lines += sorted(f"from {it.__module__} import {it.__name__}" for it in kinds)
    lines += ["", "__version__: str", "__all__: list[str]", ""]
    for function in functions:
        signature = inspect.signature(function)
        loose = signature.replace(parameters=[it.replace(annotation=Any) for it in signature.parameters.values()])
        parameters = str(loose.replace(return_annotation=loose.empty))[1:-1].replace("typing.", "")
        lines += [f"def {function.__name__}(", *(f"    {it}," for it in parameters.split(", "))]
        lines += [f") -> {signature.return_annotation.__name__}:"]
        lines += [f'    """{function.__doc__.splitlines()[0]}"""', ""]
    return "\n".join(lines)


if __name__ == "__main__":
    STUB.write_text(stub(), encoding="utf-8")
    for path in PAGES:
        path.write_text(regenerated(path), encoding="utf-8")
