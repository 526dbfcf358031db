"""How soon input past each limit is refused under a 2 GB cap on memory, and a fault on the last line is found."""

import resource
import shutil
import subprocess
import sys
import time

from timing import DATA, EVALCLI, HERE

SMALL = "label,score\n1,0.8\n1,0.4\n0,0.5\n0,0.1\n"
ALIASES = "require:\n- &a0 [x, x, x]\n" + "".join(f"- &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(25))
CASES = {
    "100,000 columns": ("score limit.csv", lambda: ",".join(f"c{n}" for n in range(1_000_000)) + "\n"),
    "16 MiB a line": ("score limit.csv", lambda: SMALL + "1," + "1" * (300 << 20)),
    "an unclosed quote": ("score limit.csv", lambda: SMALL + '1,"0.5\n' + "0,0.25\n" * 10_000_000),
    "50,000 classes": ("score limit.csv", lambda: "label,pred\n" + "".join(f"c{n},c{n}\n" for n in range(3_000_000))),
    "config size": ("score small.csv --config limit.csv", lambda: "# " + "x" * (50 << 20)),
    "config depth": ("score small.csv --config limit.csv", lambda: "a: " + "[" * 500_000),
    "config aliases": ("score small.csv --config limit.csv", lambda: ALIASES),
    "10,000 rounds": ("split distinct-10000000.csv --kfold 2 --repeats 1000000000", str),
    "100,000 rounds of --loo": ("split distinct-10000000.csv --loo", str),
    "1,000,000 resamples": ("score small.csv --ci --resamples 1000001", str),
    "a total count of 2^53": ("score limit.csv --count n", lambda: "label,pred,n\n1,1,1e300\n0,0,1\n"),
    "a fault on line 10,000,002": ("score last.csv", str),
}


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))


def main():
    DATA.mkdir(parents=True, exist_ok=True)
    subprocess.run([sys.executable, HERE / "inputs.py", DATA, "distinct-10000000.csv"], check=True)
    (DATA / "small.csv").write_text(SMALL)
    with open(shutil.copy(DATA / "distinct-10000000.csv", DATA / "last.csv"), "a") as file:
        file.write("1,oops\n")
    for title, (command, content) in CASES.items():
        (DATA / "limit.csv").write_text(content())
        start = time.perf_counter()
        done = subprocess.run(
            [EVALCLI, *command.split()], cwd=DATA, capture_output=True, text=True, preexec_fn=cap_memory
        )
        print(f"{title}: exit {done.returncode} in {time.perf_counter() - start:.2f} s. {done.stderr.strip()[:130]}")
        if done.returncode != 2:
            sys.exit(f"{title} was not refused.")


if __name__ == "__main__":
    main()
