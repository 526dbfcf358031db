import ast
import re
import subprocess
import sys
from collections import Counter

import pytest
from conftest import ROOT, write

from evalcli.metrics.record import metric
from evalcli.tasks.registry import TASKS

SHARED = {"errors", "limits", "text", "progress", "parallel", "arrays", "files", "options", "results"}
ORDER = "metrics formats columns splitting engine tasks inference curves gates models evaluation report commands cli"
LAYERS = [SHARED, *({name} for name in ORDER.split())]
PACKAGE = ROOT / "evalcli"


def nodes():
    for path in PACKAGE.rglob("*.py"):
        yield from ((path, node) for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))))


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)


def layer_of(name):
    return next(place for place, layer in enumerate(LAYERS) if name.removesuffix(".py") in layer)


def test_a_module_imports_only_from_the_layers_above_it():
    for path in set(PACKAGE.rglob("*.py")) - set(PACKAGE.glob("__*__.py")):
        own = layer_of(path.relative_to(PACKAGE).parts[0])
        for top, *rest in imports_of(path):
            if top == "evalcli" and rest != ["__version__"]:
                assert layer_of(rest[0]) <= own, f"{path} imports {'.'.join(rest)}"
            assert top != "polars" or own > layer_of("metrics"), f"{path} loads polars"


def test_no_command_calls_another():
    for path in (PACKAGE / "commands").glob("*.py"):
        assert {parts[2] for parts in imports_of(path) if parts[:2] == ["evalcli", "commands"]} <= {"common"}


def test_no_type_name_has_two_meanings():
    names = Counter(node.name for _, node in nodes() if isinstance(node, ast.ClassDef))
    assert [name for name, times in names.items() if times > 1] == []


def test_only_the_tasks_know_a_task_by_its_name():
    for path, node in nodes():
        if isinstance(node, ast.Compare | ast.Match) and path.parent.name != "tasks":
            words = {part.value for part in ast.walk(node) if isinstance(part, ast.Constant)}
            assert not words & set(TASKS), f"{path}, line {node.lineno}"


def test_the_task_option_offers_every_task(cli):
    assert set(re.findall("'([a-z]+)'", cli("score p.csv --task 7").err)) == set(TASKS)


def test_a_metric_of_an_unknown_family_is_refused():
    with pytest.raises(KeyError, match="unheard of"):
        metric("novel", "unheard of", "has no tally")(lambda tally: tally)


def test_importing_and_using_evalcli_leaves_the_process_as_it_was():
    write("p.csv", "label,pred\nné,né\nnon,né\n".encode("cp1252"))
    program = """
import csv, gc, os, signal, sys, warnings, numpy, polars
def state():
    handlers = [signal.getsignal(number) for number in signal.Signals if number not in (9, 19)]
    return csv.field_size_limit(), gc.isenabled(), dict(os.environ), handlers, numpy.geterr(), list(warnings.filters)
before = state()
import evalcli
evalcli.score("p.csv", metrics="accuracy")
sys.exit(state() != before)
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
