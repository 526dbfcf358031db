"""Concept learning over conjunctive rules: each column is held to one value, or free."""

import math
from itertools import combinations

import numpy as np

from evalcli import limits
from evalcli.arrays import Array
from evalcli.errors import UsageError
from evalcli.models.training_table import Feature
from evalcli.results import GroupKey
from evalcli.text import listed

ANY = "*"


def hypothesis_space(features: list[Feature]) -> int:
    """The one that is added is the rule that accepts nothing."""
    size = math.prod(len(np.unique(feature.values)) + 1 for feature in features) + 1
    if size > 10**100:
        raise UsageError("The hypothesis space is too large to list: it has over 10^100 rules. Use fewer --features.")
    return size


def version_space(features: list[Feature], is_positive: Array) -> list[GroupKey]:
    """The rules that fit every row, from most specific to most general.

    Such a rule can only hold columns on which all positives agree, and must hold one on which each negative differs.
    """
    if starred := [feature.name for feature in features if ANY in (feature.levels or ())]:
        raise UsageError(
            f"Column {listed(starred)} holds {ANY}, which in a rule stands for any value. Rename that value."
        )
    shared = [(it, int(codes[0])) for it in features if len(codes := np.unique(it.values[is_positive])) == 1]
    if 2 ** len(shared) > limits.LISTED_RULES:
        raise UsageError(
            f"The version space is too large to list: it may have 2^{len(shared)} rules, and the limit is "
            f"{limits.LISTED_RULES:,}. Use fewer --features, or more positive rows."
        )
    differences = np.zeros((~is_positive).sum(), np.int64)
    for bit, (feature, code) in enumerate(shared):
        differences |= (feature.values[~is_positive] != code).astype(np.int64) << bit
    differences = np.unique(differences)
    free = dict.fromkeys((feature.name for feature in features), ANY)
    return [
        free | {shared[bit][0].name: (shared[bit][0].levels or [])[shared[bit][1]] for bit in held}
        for size in range(len(shared), -1, -1)
        for held in combinations(range(len(shared)), size)
        if (differences & sum(1 << bit for bit in held)).all()
    ]
