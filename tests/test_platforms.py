"""What differs between Linux, macOS and Windows. Each of these can run on any of them."""

import gc
import io
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from conftest import EVALCLI, FOUR_ROWS, write

import evalcli
from evalcli.cli.quoting import offered_command
from evalcli.files import check_outputs
from evalcli.models.children import Children


@pytest.mark.parametrize(
    ("word", "on_posix", "on_windows"),
    [
        ("--by", "--by", "--by"),
        ("C:\\data\\p.csv", "'C:\\data\\p.csv'", "C:\\data\\p.csv"),
        ("age>=65", "'age>=65'", '"age>=65"'),
        ("a & b", "'a & b'", '"a & b"'),
        ("f1,auc", "f1,auc", '"f1,auc"'),
        ("recall@10%", "recall@10%", '"recall@10%"'),
        ("%d/%m/%Y", "%d/%m/%Y", "___"),
        ("$HOME", "'$HOME'", "___"),
        ('5" disk', "'5\" disk'", "___"),
    ],
)
def test_an_offered_command_is_quoted_for_the_shell_or_leaves_a_blank(word, on_posix, on_windows):
    assert offered_command([word], "darwin") == f"evalcli {on_posix}"
    assert offered_command([word], "win32") == f"evalcli {on_windows}"


def test_outputs_that_differ_only_in_case_are_one_file_on_a_laptop(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(evalcli.UsageError, match="Two outputs"):
        check_outputs([Path("Rows.csv"), Path("rows.csv")], [])


def test_a_redirected_input_is_not_written_over():
    with open(write("p.csv", FOUR_ROWS), "rb") as stdin:
        done = subprocess.run([*EVALCLI, "score", "-", "--report", "p.csv"], stdin=stdin, capture_output=True)
    assert (done.returncode, Path("p.csv").read_text()) == (2, FOUR_ROWS)


@pytest.mark.parametrize("content", [FOUR_ROWS.encode(), b"PAR1\0\0\0\0"])
def test_the_copy_of_a_pipe_is_removed_even_if_it_is_unreadable(content, cli, monkeypatch):
    os.mkdir("scratch")
    monkeypatch.setattr(tempfile, "tempdir", os.path.abspath("scratch"))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert cli("score - --metrics auc").status == (2 if content.startswith(b"PAR1") else 0)
    gc.collect()
    assert os.listdir("scratch") == []


def test_a_grandchild_ends_with_its_model_even_after_the_model_has_exited():
    ticking = "import time\nfor _ in range(600): open('ticks', 'a').write('.'); time.sleep(0.05)"
    starting = f"import subprocess, sys; subprocess.Popen([sys.executable, '-c', {ticking!r}])"
    children, ticks = Children(), Path("ticks")
    assert children.start([sys.executable, "-c", starting]).process.wait() == 0
    deadline = time.monotonic() + 20
    while not ticks.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    children.close()
    time.sleep(0.2)
    seen = ticks.read_text()
    time.sleep(0.3)
    assert ticks.read_text() == seen
