"""The real command, as a Unix tool."""

import os
import re
import signal
import subprocess
import sys

import pytest
from cases import predictions
from conftest import EVALCLI, FOUR_ROWS, SAMPLES, posix_only, process, write

import evalcli


def on_a_terminal(words, **environment):
    ours, theirs = pytest.importorskip("pty", exc_type=ImportError).openpty()
    env = os.environ | {"TERM": "xterm"} | environment
    with subprocess.Popen(words, stdin=theirs, stdout=theirs, stderr=theirs, env=env):
        os.close(theirs)
        output = b""
        try:
            while chunk := os.read(ours, 1 << 16):
                output += chunk
        except OSError:
            pass
    os.close(ours)
    return output.decode()


def test_version():
    assert process("--version").out == f"evalcli {evalcli.__version__}\n"


@pytest.mark.parametrize(
    "line",
    [
        "",
        "scroe p.csv",
        "score",
        "score a b",
        "score p.csv --metrcs f1",
        "score p.csv --met f1",
        "score p.csv --threshold nan",
        "score p.csv --label",
        "score nowhere.csv",
        "compare p.csv",
    ],
)
def test_bad_usage_exits_2_without_a_traceback(cli, line):
    write("p.csv", FOUR_ROWS)
    outcome = cli(line)
    assert outcome.status == 2
    assert "Traceback" not in outcome.err


def test_other_spellings_of_flags_work(cli):
    write("-p.csv", FOUR_ROWS)
    assert cli("score --metrics=tp --threshold -1 --format json -- -p.csv").json["metrics"] == {"tp": 2}


@pytest.mark.parametrize(
    ("line", "unwanted"),
    [
        ("--help", "polars numpy"),
        ("score --help", "polars numpy"),
        ("metrics", "polars"),
        (f"score {SAMPLES / 'preds.csv'}", "scipy sklearn pandas matplotlib yaml pydantic"),
        (f"split {SAMPLES / 'data.csv'} --kfold 2", "scipy sklearn pandas matplotlib yaml pydantic"),
    ],
)
def test_start_up_loads_only_what_it_needs(line, unwanted):
    outcome = process(line, PYTHONPROFILEIMPORTTIME="1")
    loaded = set(re.findall(r"\| +(\w+)$", outcome.err, re.MULTILINE))
    assert (outcome.status, "evalcli" in loaded, loaded & set(unwanted.split())) == (0, True, set())


def test_colour_is_for_terminals_unless_no_color():
    words = [*EVALCLI, "score", write("p.csv", FOUR_ROWS), "--require", "auc>0.9"]
    assert "\x1b[1;31mFAIL" in on_a_terminal(words)
    assert "\x1b" not in on_a_terminal(words, NO_COLOR="1")
    assert "\x1b" not in process("score p.csv").out


def test_another_encoding_gets_pure_ascii():
    write("p.csv", "label,score\n是,0.8\n否,0.1\n")
    outcome = process("score p.csv --plot", PYTHONIOENCODING="latin-1")
    assert (outcome.status, outcome.out.isascii(), "\\u662f" in outcome.out) == (0, True, True)


def test_long_work_shows_progress_on_a_terminal():
    script = (
        "import evalcli, evalcli.progress as p; p._PATIENCE_SECONDS = 0; evalcli.score({!r}, metrics='ks', ci=True)"
    )
    assert "Resampling" in on_a_terminal([sys.executable, "-c", script.format(str(SAMPLES / "preds.csv"))])


@posix_only
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_is_quiet_and_leaves_no_file(number, tmp_path):
    env = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(
        [*EVALCLI, "score", "-"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=env,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        # This returns only once the command is reading.
        child.stdin.write(b"label,score\n" + b"1,0.5\n" * 500_000)
        child.stdin.flush()
        child.send_signal(number)
        assert (child.communicate()[1], child.returncode) == (b"", -number)
    assert not list(tmp_path.iterdir())


def test_shell_completion():
    def complete(line):
        return process(
            "", _EVALCLI_COMPLETE="complete_bash", COMP_WORDS=line, COMP_CWORD=str(len(line.split()) - 1)
        ).out.split()

    assert complete("evalcli sw") == ["sweep"]
    assert complete("evalcli split d.csv --kf") == ["--kfold"]


def test_output_does_not_depend_on_threads_or_hash_seed():
    predictions("binary", 0, rows=280_000).write_csv("p.csv")
    line = "score p.csv --weight w --by g --metrics f1,auc,log_loss --ci --resamples 20 --format json"
    one, many = (process(line, POLARS_MAX_THREADS=it, PYTHONHASHSEED=it) for it in ("1", "5"))
    assert one.json["groups"]
    assert one == many
