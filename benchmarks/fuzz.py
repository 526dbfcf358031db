"""A long run of the parsers' property tests, on fresh seeds: fuzz.py [SECONDS]"""

import faulthandler
import os
import random
import sys
import tempfile
import time
import traceback
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from fuzzing import CASES

HANG_SECONDS = 20


def main(seconds=300):
    deadline, seed, failures = time.monotonic() + float(seconds), 1000, {}
    while time.monotonic() < deadline:
        seed += 1
        for case in CASES:
            faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
            try:
                case(random.Random(seed))
            except BaseException as error:
                if isinstance(error, KeyboardInterrupt):
                    raise
                place = traceback.extract_tb(error.__traceback__)[-1]
                if failures.setdefault((case, place.filename, place.lineno), seed) == seed:
                    print(f"{case.__name__}, seed {seed}, on {Path('f.csv').read_bytes()[:300]!r}")
                    traceback.print_exception(error, limit=-3)
    print(f"{(seed - 1000) * len(CASES):,} cases, {len(failures)} distinct failures")
    return bool(failures)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        sys.exit(main(*sys.argv[1:]))
