"""Timing whole processes in turn, and checking that their values agree."""

import json
import math
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from jobs import NESTED, Job

HERE = Path(__file__).resolve().parent
DATA = HERE / ".work" / "data"
EVALCLI = str(Path(sys.executable).with_name("evalcli"))
SECONDS_FOR_EACH = 6

# Prints the time of the call alone: a Python caller has paid for the imports already.
API = """
import sys, time, evalcli
from evalcli.cli.app import parse
command, sources, arguments = parse(sys.argv[1:])
function = getattr(evalcli, command.name)
start = time.perf_counter()
function(*sources, **arguments)
print(time.perf_counter() - start)
"""


@dataclass
class Timing:
    seconds: float
    megabytes: float
    output: str


def run_once(words):
    for old in DATA.glob("out*"):
        shutil.rmtree(old) if old.is_dir() else old.unlink()
    # These are set on some machines to work round old OpenBLAS builds, and slow a current one.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    with (DATA / "stdout").open("w+") as stdout, (DATA / "stderr").open("w+") as stderr:
        start = time.perf_counter()
        process = subprocess.Popen(words, cwd=DATA, stdout=stdout, stderr=stderr, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, status
        if status:
            sys.exit(f"{' '.join(words)} failed:\n{(DATA / 'stderr').read_text()[-2000:]}")
        stdout.seek(0)
        return Timing(
            seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024), stdout.read(1 << 23)
        )


def in_turn(contenders, repeats):
    """The median of several rounds, in each of which every contender runs once. Slow ones stop early."""
    runs = {name: [] for name in contenders}
    for _ in range(repeats):
        for name, words in contenders.items():
            if sum(run.seconds for run in runs[name]) < SECONDS_FOR_EACH:
                runs[name].append(run_once(words))
    return {
        name: Timing(statistics.median(it.seconds for it in own), max(it.megabytes for it in own), own[-1].output)
        for name, own in runs.items()
    }


def inputs_of(command):
    files = re.findall(r"[a-z]+-[0-9]+\S*", command)
    DATA.mkdir(parents=True, exist_ok=True)
    (DATA / "nested.yaml").write_text(NESTED)
    subprocess.run([sys.executable, HERE / "inputs.py", DATA, *files], check=True)
    return files


def time_pair(*commands):
    """Two commands that must give the same metrics."""
    inputs_of(" ".join(commands))
    timings = list(in_turn({it: [EVALCLI, *it.split(), "--format", "json"] for it in commands}, 7).values())
    one, other = (json.loads(it.output)["metrics"] for it in timings)
    if not all(math.isclose(one[name], other[name]) for name in one):
        sys.exit(f"{commands[0]} gives {one}, but {commands[1]} gives {other}")
    return timings


def time_job(job: Job, repeats, with_api=False):
    files = inputs_of(job.command)
    words = job.command.split() + ([] if "--format" in job.command else ["--format", "json"])
    contenders = {"evalcli": [EVALCLI, *words]}
    contenders |= {peer: [sys.executable, str(HERE / "peers.py"), peer, files[0]] for peer in job.peers}
    timings = in_turn(contenders, repeats)
    for peer in job.peers:
        ours = job.values(json.loads(timings["evalcli"].output))
        for name, value in json.loads(timings[peer].output).items():
            if not math.isclose(ours[name], value, rel_tol=job.tolerance):
                sys.exit(f"{job.title}: {name} is {ours[name]} here, but {value} from {peer}")
    if with_api:
        call = run_once([sys.executable, "-c", API, *words])
        timings["api"] = Timing(float(call.output), call.megabytes, "")
    return timings
