"""An interval for a quantile between two of the values seen. It assumes nothing about their distribution."""

import numpy as np

from evalcli.arrays import Array
from evalcli.engine.predictions import Predictions
from evalcli.engine.quantiles import QuantileTally
from evalcli.engine.sums import spread, sum_by
from evalcli.engine.tallies import Tallies
from evalcli.inference.formulas import Ends, normal_quantile
from evalcli.inference.item_means import clustered_error
from evalcli.metrics.record import Measure

TOO_FEW = "too few items lie beyond this quantile to bound it"


def quantile_ends(tallies: Tallies, measure: Measure, level: float) -> Ends:
    """NaN where the sample's own ends do not bound it."""
    from scipy.special import bdtrik

    rows, share = tallies.quantiles, (dict(measure.arguments).get("q") or 50) / 100
    size = np.floor(_effective_size(rows, tallies.predictions, share, level) + 1e-9)
    tail = (1 - level) / 2

    def rank_from_end(chance: float) -> Array:
        """The last that the quantile passes too seldom."""
        return np.where((1 - chance) ** size <= tail, np.floor(bdtrik(tail, size, chance)) + 1, np.nan)

    low, high = rank_from_end(share), size + 1 - rank_from_end(1 - share)
    # Under a design effect, a rank stands for a run of rows, of which the outermost is taken.
    return rows.first_reaching((low - 1) / size + 0.5 / rows.size), rows.first_reaching(high / size)


def _effective_size(rows: QuantileTally, predictions: Predictions, share: float, level: float) -> Array:
    """Woodruff's way, with Korn and Graubard's effective size for the share of rows under the quantile."""
    from scipy.special import stdtrit

    if not predictions.has("cluster", "item"):
        return rows.size
    cluster = predictions.array("cluster" if predictions.has("cluster") else "item")[rows.rows]
    is_under = rows.values <= spread(rows.quantile(share), rows.group)
    under = sum_by(rows.group, rows.mass * is_under, rows.groups) / sum_by(rows.group, rows.mass, rows.groups)
    residuals = rows.mass * (is_under - spread(under, rows.group))
    error, freedom = clustered_error(rows.group, rows.groups, cluster, rows.mass, residuals)
    size = np.where(error == 0, freedom + 1, under * (1 - under) / error**2)
    return np.minimum(size, rows.size) * (normal_quantile(level) / stdtrit(freedom, 0.5 + level / 2)) ** 2
