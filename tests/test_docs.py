"""The docs are true: generated parts are fresh, and every example runs."""

import inspect
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest
import yaml
from conftest import ROOT, SAMPLES, posix_only

import evalcli
from evalcli.cli.catalog import CATALOG

GENERATOR = runpy.run_path(str(ROOT / "docs" / "generate.py"))
each_page = pytest.mark.parametrize("page", GENERATOR["PAGES"], ids=lambda page: page.name)


@each_page
def test_generated_parts_are_fresh(page):
    assert GENERATOR["regenerated"](page) == page.read_text(encoding="utf-8"), "run ./dev docs"


def test_the_stub_for_editors_is_fresh():
    assert GENERATOR["stub"]() == GENERATOR["STUB"].read_text(encoding="utf-8"), "run ./dev docs"


@each_page
def test_examples_run_and_links_lead_somewhere(page, cli, project):
    shutil.copytree(ROOT / "docs", "docs")
    text = page.read_text(encoding="utf-8")
    for language, block in re.findall(r"^```(sh|python|yaml)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "yaml":
            assert yaml.safe_load(block)
        elif language == "python" and "pyspark" not in block:
            assert subprocess.run([sys.executable, "-c", block]).returncode == 0
        for line in block.splitlines() if language == "sh" else ():
            if line.startswith("evalcli "):
                assert cli(line.removeprefix("evalcli ").partition(" #")[0]).status == 0, line
    assert [link for link in re.findall(r"\]\(([^):#]+)[)#]", text) if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("example", [example for command in CATALOG.values() for example in command.examples])
def test_examples_in_the_help_run(example, cli, project, monkeypatch):
    monkeypatch.chdir("sample_data")
    assert f"evalcli {example}" in cli(f"{example.split()[0]} --help").out
    assert cli(example).status == 0


@pytest.mark.parametrize("config", sorted(ROOT.glob("configs/*.yaml")), ids=lambda path: path.name)
def test_each_config_runs_as_its_first_line_says(config, cli, project):
    line = config.read_text().splitlines()[0].removeprefix("# evalcli ")
    assert f"configs/{config.name}" in shlex.split(line)
    assert cli(line).status == 0


@posix_only
def test_the_ci_script_passes_a_better_or_equal_model_and_fails_a_worse():
    old, new = SAMPLES / "old_preds.csv", SAMPLES / "preds.csv"
    statuses = [
        subprocess.run(["sh", ROOT / "docs" / "gate.sh", *pair]).returncode
        for pair in ((old, new), (new, new), (new, old))
    ]
    assert statuses == [0, 0, 1]
    assert "<failure" in Path("report.xml").read_text()


def test_every_json_key_is_documented():
    page = (ROOT / "docs" / "json.md").read_text(encoding="utf-8")
    functions = filter(inspect.isfunction, (getattr(evalcli, name) for name in evalcli.__all__))
    kinds = [inspect.signature(function).return_annotation for function in functions]
    assert len(kinds) == len(CATALOG)
    for kind in kinds:
        rows = "".join(re.findall(rf"^\| (?:all|{kind.command}) \|.*", page, re.MULTILINE))
        assert [it.name for it in fields(kind) if not it.metadata and f"`{it.name}`" not in rows] == []
