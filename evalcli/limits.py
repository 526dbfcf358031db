"""The stated limits. Input past one is refused before any long work starts."""

from decimal import Decimal

from evalcli.errors import UsageError

COLUMNS = 100_000
LINE_BYTES = 16 << 20
CLASSES = 50_000
TAGS = 5_000_000
MATRIX_CLASSES = 2_000
CONFIG_BYTES = 1 << 20
CONFIG_DEPTH = 32
ROUNDS = 10_000
LEAVE_ONE_OUT_ROUNDS = 100_000
RESAMPLES = 1_000_000
TOTAL_COUNT = 2**53
THRESHOLD_STEPS = 1_000_000
CURVES = 2_000
TUNING_CANDIDATES = 10_000
SEARCHED_COLUMNS = 500
DESIGN_COLUMNS = 2_000
LISTED_RULES = 2**16
COUNTED_ROWS = 10_000_000
# Rows past these wait on disk, and are streamed through each query.
ROWS_IN_MEMORY = 12_000_000


def check(amount: float | Decimal, limit: int, what: str) -> None:
    if amount > limit:
        found = f"{int(amount):,}" if amount < 10**18 else "over 10^18"
        raise UsageError(f"Too many {what}: {found}, and the limit is {limit:,}.")
