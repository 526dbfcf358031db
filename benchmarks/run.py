"""Set up and run a benchmark: python3 benchmarks/run.py [SUITE [WORD...]]

It installs evalcli as a user would, and the peers, in benchmarks/.work. docs/speed.md describes the suites.
"""

import subprocess
import sys
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent
PYTHON = HERE / ".work" / "venv" / "bin" / "python"
PEERS = [
    "pandas",
    "pyarrow",
    "scikit-learn",
    "statsmodels",
    "scors",
    "rapidstats",
    "polars-ds",
    "MLstatkit",
    "pytrec-eval-terrier",
    "sliceline",
]
SUITES = {
    "targets": (["speed.py", "targets"], PEERS),
    "shapes": (["speed.py", "shapes"], PEERS),
    "nested": (["speed.py", "nested"], []),
    "large": (["speed.py", "large"], []),
    "spark": (["spark.py"], ["pyspark", "ibis-framework[duckdb]"]),
    "coverage": (["calibration.py"], []),
    "limits": (["limits.py"], []),
    "balance": (["balance.py"], []),
    "fuzz": (["fuzz.py"], ["pytest"]),
}


def main(suite="targets", *words):
    if suite not in SUITES:
        sys.exit(f"Choose a suite: {', '.join(SUITES)}.")
    (script, *arguments), packages = SUITES[suite]
    if not PYTHON.exists():
        venv.create(PYTHON.parents[1], with_pip=True)
    subprocess.run(
        [PYTHON, "-m", "pip", "install", "--quiet", f"{HERE.parent}[engines,models,plots]", *packages], check=True
    )
    sys.exit(subprocess.run([PYTHON, HERE / script, *arguments, *words], check=False).returncode)


if __name__ == "__main__":
    main(*sys.argv[1:])
