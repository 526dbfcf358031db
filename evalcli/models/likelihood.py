"""Linear, logit and probit models by maximum likelihood. The rows are taken in runs, so a fit can be stopped."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy import special

from evalcli.arrays import Array
from evalcli.engine.sums import added
from evalcli.errors import UsageError
from evalcli.models.design import Design, qr_triangle, triangle_of
from evalcli.parallel import in_parallel
from evalcli.progress import tracked
from evalcli.text import listed

_MOST_ITERATIONS = 50
_CONVERGED = 1e-8
# On columns of unit variance, only a likelihood that is flat in some direction gives a standard error this large.
_FLAT = 1e3


class Fitted(NamedTuple):
    """On an orthogonal basis of the design, which keeps the digits that X'X would lose."""

    params: Array
    covariance_root: Array
    to_design: Array
    log_likelihood: float
    goodness: dict[str, float]
    # Given each row's cluster: a root of the sandwich covariance.
    cluster_root: Callable[[Array], Array]
    residual_freedom: float = math.inf
    # For other parameters: the log-likelihood and its gradient. None where it is a parabola.
    profile: Callable[[Array], tuple[float, Array]] | None = None


def least_squares(design: Design, label: Array) -> Fitted:
    """The QR factorisation of the columns with the label beside them leaves nothing for a solver to do."""
    if label.min() == label.max():
        raise UsageError("The label is constant, so there is nothing to explain.")
    triangle, to_design = triangle_of(design, label)
    (rows, width), params, residual = design.matrix.shape, triangle[:-1, -1], triangle[-1, -1] ** 2
    # What is left of an exact fit is rounding, and no noise to test against.
    residual *= residual > (1e-14 * np.linalg.norm(label)) ** 2
    unexplained = residual / np.square(label - label.mean()).sum()
    goodness = {"r2": 1 - unexplained, "adjusted_r2": 1 - unexplained * (rows - 1) / (rows - width)}
    log_likelihood = -rows / 2 * (np.log(2 * np.pi * residual / rows) + 1)

    def cluster_root(cluster: Array) -> Array:
        residuals = (label - design.matrix @ (to_design @ params)) * (residual > 0)
        return to_design.T @ _root_of_sums(design.matrix, residuals, cluster)

    root = np.eye(width) * np.sqrt(residual / (rows - width))
    return Fitted(params, root, to_design, log_likelihood, goodness, cluster_root, rows - width)


def _root_of_sums(columns: Array, slopes: Array, cluster: Array) -> Array:
    sums = np.column_stack([np.bincount(cluster, column * slopes) for column in columns.T])
    return qr_triangle(sums).T


def _logit(margin: Array) -> tuple[Array, Array, Array]:
    """Each row's log-likelihood, its slope and its curvature, from its margin towards its own class."""
    odds = np.exp(-np.abs(margin))
    likelier = 1 / (1 + odds)
    return np.minimum(margin, 0) + np.log(likelier), np.where(margin > 0, odds, 1) * likelier, odds * likelier**2


def _probit(margin: Array) -> tuple[Array, Array, Array]:
    log_share = special.log_ndtr(margin)
    slope = np.exp(-(margin**2) / 2 - log_share) / math.sqrt(2 * math.pi)
    return log_share, slope, np.maximum(slope * (slope + margin), 0)


class _TwoClasses:
    """The basis overwrites the design's matrix. Each row is turned towards its own class."""

    def __init__(self, design: Design, label: Array, model: str) -> None:
        self.to_design = triangle_of(design)[1] * math.sqrt(len(label))
        self.basis, self._runs, self.link = design.matrix, design.runs, _logit if model == "logit" else _probit
        for rows in tracked(self._runs, "Preparing", len(self._runs)):
            self.basis[rows] = self.basis[rows] @ self.to_design * (2 * label[rows, None] - 1)

    def profile(self, params: Array) -> tuple[float, Array]:
        def of_run(rows: slice) -> Array:
            log_shares, slopes, _ = self.link(self.basis[rows] @ params)
            return np.append(log_shares.sum(), slopes @ self.basis[rows])

        sums = added(in_parallel(of_run, self._runs))
        return float(sums[0]), sums[1:]

    def curvature(self, params: Array) -> Array:
        def of_run(rows: slice) -> Array:
            weighted = self.basis[rows] * np.sqrt(self.link(self.basis[rows] @ params)[2])[:, None]
            return weighted.T @ weighted

        return added(in_parallel(of_run, self._runs))


def two_classes(design: Design, label: Array, model: str) -> Fitted:
    """By Newton's method."""
    _refuse_lone_separators(design, label == 1)
    rows = _TwoClasses(design, label, model)
    params, covariance, step = np.zeros(len(rows.to_design)), np.eye(len(rows.to_design)), np.array(np.inf)
    with suppress(np.linalg.LinAlgError):
        for _ in tracked(range(_MOST_ITERATIONS), "Fitting"):
            (log_likelihood, gradient), covariance = rows.profile(params), np.linalg.inv(rows.curvature(params))
            params = params + (step := covariance @ gradient)
            if np.abs(step).max() < _CONVERGED:
                break
    if not (np.abs(step).max() < _CONVERGED and np.sqrt(covariance.diagonal()).max() < _FLAT):
        variances = (rows.to_design @ covariance * rows.to_design).sum(1)
        diverging = _diverging(design.names, np.abs(rows.to_design @ params)[1:], variances[1:])
        raise _separated(f"{listed(diverging)} together separate the classes")

    def cluster_root(cluster: Array) -> Array:
        return covariance @ _root_of_sums(rows.basis, rows.link(rows.basis @ params)[1], cluster)

    mcfadden = 1 - log_likelihood / (len(label) * -(special.entr(label.mean()) + special.entr(1 - label.mean())))
    root = np.linalg.cholesky(covariance)
    return Fitted(params, root, rows.to_design, log_likelihood, {"r2": mcfadden}, cluster_root, profile=rows.profile)


def _refuse_lone_separators(design: Design, hits: Array) -> None:
    ranges = ((column.compress(hits), column.compress(~hits)) for column in design.columns.T)
    alone = [
        name
        for name, (yes, no) in zip(design.names, ranges, strict=True)
        if yes.min() >= no.max() or no.min() >= yes.max()
    ]
    if alone:
        raise _separated(f"{listed(alone)} alone separates the classes, wholly or for some rows")


def _diverging(names: list[str], sizes: Array, variances: Array) -> list[str]:
    """The columns whose estimate and variance both ran away."""
    is_tame = (sizes < 0.1 * sizes.max()) | (variances < 1e-4 * variances.max())
    return [name for name, tame in zip(names, is_tame, strict=True) if not tame] or names


def _separated(cause: str) -> UsageError:
    return UsageError(
        f"Perfect separation: {cause}, so the likelihood has no maximum and no estimate is finite. "
        "Leave a column out with --exclude, or use --model logit --penalty ridge."
    )
