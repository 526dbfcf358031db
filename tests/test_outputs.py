"""Nothing of the user's is lost or replaced, and nothing is left behind."""

import json
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
from conftest import EVALCLI, FOUR_ROWS, posix_only, write
from test_run import HANG, LOGISTIC, SPY, TREE, command, contents, is_alive, toy

import evalcli
from evalcli.models.children import Child


def shell(line):
    """The real command, with redirections."""
    if os.name != "posix":
        pytest.skip("needs sh")
    return subprocess.run(["sh", "-c", f'"$@" {line}', "sh", *EVALCLI], capture_output=True, text=True)


def run(models, **options):
    return evalcli.run(data=toy(), kfold=2, models=models, out="out", **options)


@pytest.mark.parametrize("name", ["spy.csv", "winner.json", "winner.model"])
def test_run_stops_before_training_at_a_file_that_it_did_not_write(name):
    write(f"out/{name}", "notes")
    with pytest.raises(evalcli.UsageError, match=f"{name} exists"):
        run({"spy": command(SPY)})
    assert contents("out") == {name: b"notes"}
    assert not Path("calls").exists()


def test_run_removes_its_own_stale_files_and_no_other():
    write("out/notes.csv", "notes")
    run({"logit": LOGISTIC, "tree": TREE, "edited": TREE})
    write("out/copy.csv", Path("out/tree.csv").read_bytes())
    write("out/edited.csv", "my own now")
    run({"spy": command(SPY)})
    assert sorted(contents("out")) == ["copy.csv", "edited.csv", "notes.csv", "spy.csv", "winner.json"]
    with pytest.raises(evalcli.UsageError, match=r"edited\.csv exists"):
        run({"edited": TREE})


def test_run_replaces_results_whose_card_has_no_digests():
    """As 0.1.0 wrote them."""
    run({"logit": LOGISTIC})
    card = json.loads(Path("out/winner.json").read_text())
    write("out/winner.json", json.dumps({key: value for key, value in card.items() if key != "sha256"}))
    earlier = contents("out")
    run({"logit": LOGISTIC}, seed=1)
    assert contents("out").keys() == earlier.keys()
    assert contents("out")["logit.csv"] != earlier["logit.csv"]


def test_run_finds_a_folder_that_it_cannot_write_before_training():
    write("file", "")
    with pytest.raises(evalcli.UsageError, match="Cannot write file/out"):
        evalcli.run(data=toy(), kfold=2, models={"spy": command(SPY)}, out="file/out")
    assert not Path("calls").exists()


@pytest.mark.parametrize(
    "line",
    [
        "score - --report p.csv < p.csv",
        "split - --kfold 2 -o p.csv --force < p.csv",
        "split p.csv --kfold 2 -o - >> p.csv",
        "split p.csv --kfold 2 -o /dev/fd/3 --force 3>> p.csv",
    ],
)
def test_a_redirection_does_not_hide_that_an_output_is_the_input(line):
    write("p.csv", FOUR_ROWS)
    assert shell(line).returncode == 2
    assert Path("p.csv").read_text() == FOUR_ROWS


def test_stdout_by_name_appends():
    write("p.csv", FOUR_ROWS)
    write("log", "earlier\n")
    assert shell("split p.csv --kfold 2 -o /dev/stdout >> log").returncode == 0
    assert Path("log").read_text().splitlines()[:2] == ["earlier", "label,score,fold"]


@pytest.mark.parametrize("line", ["score p.csv --report kept.csv", "split p.csv --kfold 2 -o kept.csv --force"])
def test_a_read_only_file_is_not_replaced(cli, line):
    write("p.csv", FOUR_ROWS)
    Path(write("kept.csv", "signed off")).chmod(0o444)
    assert "read-only" in cli(line).err
    assert Path("kept.csv").read_text() == "signed off"


@pytest.mark.parametrize(("rule", "status"), [("auc > 0.7", 0), ("auc > 0.8", 1)])
@pytest.mark.parametrize("closed", [">&-", "2>&-", ">&- 2>&- <&-"])
def test_with_closed_streams_the_gate_and_the_report_still_hold(rule, status, closed):
    write("p.csv", FOUR_ROWS)
    done = shell(f"score p.csv --require '{rule}' --report r.json {closed}")
    assert (done.returncode, "Traceback" in done.stderr) == (status, False)
    assert json.loads(Path("r.json").read_text())["metrics"]["auc"] == 0.75


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("line", ["score p.csv", "score p.csv --format csv", "split p.csv --kfold 2 -o -"])
def test_a_full_disk_names_the_place(line):
    write("p.csv", FOUR_ROWS)
    done = shell(f"{line} > /dev/full")
    assert done.returncode == 2
    assert "Cannot write stdout: No space left" in done.stderr


@posix_only
@pytest.mark.parametrize("number", [it for it in signal.Signals if it.name in ("SIGTERM", "SIGHUP")])
def test_a_signal_leaves_no_child_and_no_draft(number):
    toy().write_csv("d.csv")
    config = {"data": "d.csv", "split": {"kfold": 2}, "jobs": 2, "models": {"slow": command(HANG)}}
    os.mkdir("scratch")
    words = [*EVALCLI, "run", write("e.yaml", json.dumps(config))]
    with subprocess.Popen(
        words, env=os.environ | {"TMPDIR": "scratch"}, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as child:
        while child.poll() is None and not (os.path.exists("pid") and Path("pid").read_text()):
            time.sleep(0.05)
        child.send_signal(number)
        assert child.wait() == -number
    assert not is_alive(Path("pid").read_text().strip())
    assert os.listdir("scratch") == []


@posix_only
def test_two_threads_close_one_child_in_turn():
    def close_slowly():
        steps.append("start")
        time.sleep(0.05)
        steps.append("end")

    steps, child = [], Child(["true"], subprocess.DEVNULL)
    child._log = SimpleNamespace(close=close_slowly)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(Child.close, [child, child]))
    assert steps == ["start", "end"] * 2


@pytest.mark.parametrize("litter", [".DS_Store", "1/.DS_Store", "Thumbs.db"])
def test_a_file_managers_litter_does_not_block_a_new_split(cli, litter):
    toy().write_csv("d.csv")
    assert cli("split d.csv --kfold 2 --dir folds").status == 0
    write(f"folds/{litter}", b"\x00")
    assert cli("split d.csv --kfold 3 --dir folds --force").status == 0
    assert sorted(os.listdir("folds")) == ["1", "2", "3"]
