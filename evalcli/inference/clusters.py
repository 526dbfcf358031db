"""Whether there are enough clusters for an interval or a test to hold its level."""

import numpy as np

from evalcli.arrays import Array
from evalcli.engine.predictions import Predictions

FEWEST_CLUSTERS = 8
FEW_CLUSTERS = f"there are under {FEWEST_CLUSTERS} clusters, allowing for their unequal sizes"


def has_too_few_clusters(predictions: Predictions) -> bool:
    if not predictions.has("cluster"):
        return False
    return are_too_few(np.bincount(predictions.array("cluster"), predictions.array("mass")))


def are_too_few(cluster_sizes: Array) -> bool:
    """By Kish's effective number."""
    sizes = cluster_sizes.astype(float)
    return not sizes.sum() ** 2 / np.square(sizes).sum() > FEWEST_CLUSTERS - 0.5
