import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from evalcli.cli.main import run_command_line

ROOT = Path(__file__).resolve().parent.parent
SAMPLES = ROOT / "sample_data"
FOUR_ROWS = "label,score\n1,0.8\n1,0.4\n0,0.5\n0,0.1\n"
EVALCLI = [sys.executable, "-m", "evalcli"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs sh, signals, a pty or resource limits")


def words_of(line):
    """shlex would take the backslashes of a Windows path for escapes."""
    return shlex.split(re.sub(r"\b[A-Z]:\\\S+", lambda path: path[0].replace("\\", "/"), line))


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("COLUMNS", "FORCE_COLOR", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def cli(capfd):
    """Run a command line in this process."""

    def run(line):
        capfd.readouterr()
        status = run_command_line(words_of(line))
        return Outcome(status, *capfd.readouterr())

    return run


@pytest.fixture
def project():
    """The sample data and configs, in the current folder."""
    for name in ("sample_data", "configs"):
        shutil.copytree(ROOT / name, name, ignore=shutil.ignore_patterns("results"))


def process(line, stdin="", **environment):
    """Run the real command."""
    done = subprocess.run(
        [*EVALCLI, *words_of(line)], input=stdin, capture_output=True, encoding="utf-8", env=os.environ | environment
    )
    return Outcome(done.returncode, done.stdout, done.stderr)


def write(name, content, encoding="utf-8"):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return name
