import random

import pytest
from fuzzing import CASES


@pytest.mark.parametrize("case", CASES)
def test_property(case):
    for seed in range(120):
        case(random.Random(seed))
