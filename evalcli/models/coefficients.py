"""From a fit to the user's coefficients, their errors, and a test of each column as a whole."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from evalcli.arrays import Array
from evalcli.models.design import INTERCEPT, Design
from evalcli.models.likelihood import Fitted
from evalcli.progress import tracked
from evalcli.results import number
from evalcli.results.fit import Coefficient, VariableTest


class Uncertainty(NamedTuple):
    root: Array  # times its transpose, the covariance of the parameters on the basis
    freedom: float
    is_clustered: bool = False


def uncertainty_of(fitted: Fitted, cluster: Array | None) -> Uncertainty:
    if cluster is None:
        return Uncertainty(fitted.covariance_root, fitted.residual_freedom)
    clusters, rows = int(cluster.max()) + 1, len(cluster)
    # Stata's and statsmodels' allowance for a small sample.
    allowance = clusters / (clusters - 1) * (rows - 1) / (rows - len(fitted.params))
    return Uncertainty(fitted.cluster_root(cluster) * math.sqrt(allowance), clusters - 1, is_clustered=True)


def coefficients_of(
    design: Design, fitted: Fitted, uncertainty: Uncertainty | None, level: float, with_odds: bool
) -> dict[str, Coefficient]:
    to_user = design.unscaling() @ fitted.to_design
    estimates, errors, freedom = to_user @ fitted.params, np.full(len(to_user), np.nan), math.inf
    if uncertainty:
        # Through a root of the covariance, since to_user @ cov @ to_user.T cancels badly where columns are alike.
        errors, freedom = np.linalg.norm(to_user @ uncertainty.root, axis=1), uncertainty.freedom
    statistics = estimates / np.where(errors > 0, errors, np.nan)
    p = 2 * special.stdtr(freedom, -np.abs(statistics))
    half = -special.stdtrit(freedom, (1 - level) / 2) * errors
    ends = [estimates - half, estimates + half]
    odds = [np.exp(it) for it in (estimates, *ends)] if with_odds else []
    rows = zip(estimates, errors, statistics, p, *ends, *odds, strict=True)
    terms = [Coefficient(float(estimate), *map(number, rest)) for estimate, *rest in rows]
    return dict(zip([INTERCEPT, *design.names], terms, strict=True))


def variable_tests(design: Design, fitted: Fitted, uncertainty: Uncertainty) -> dict[str, VariableTest]:
    """Each tests that all terms of a column are zero."""
    spread, estimates = fitted.to_design @ uncertainty.root, fitted.to_design @ fitted.params
    tests = {}
    for name, terms in tracked(design.terms_of.items(), "Testing", len(design.terms_of)):
        freedom = len(names := design.names[terms.start - 1 : terms.stop - 1])
        # The shortest move, in standard errors, that brings these terms to zero.
        directions, triangle = np.linalg.qr(spread[terms].T)
        sizes = np.abs(triangle.diagonal())
        if len(sizes) < freedom or not sizes.min() > 1e-9 * sizes.max():
            tests[name] = VariableTest(None, freedom, None, names)
            continue
        move = -directions @ np.linalg.solve(triangle.T, estimates[terms])
        if fitted.profile and not uncertainty.is_clustered:
            statistic = _likelihood_ratio(fitted, fitted.profile, move, directions)
            p = special.chdtrc(freedom, statistic)
        else:
            statistic = float(move @ move) / freedom
            p = special.fdtrc(freedom, uncertainty.freedom, statistic)
        tests[name] = VariableTest(number(statistic), freedom, number(p), names)
    return tests


def _likelihood_ratio(
    fitted: Fitted, profile: Callable[[Array], tuple[float, Array]], move: Array, held: Array
) -> float:
    """The refit starts from that move and never goes along `held`. In these units the likelihood is nearly round, so
    a few steps do."""
    from scipy.optimize import minimize

    def free(direction: Array) -> Array:
        return direction - held @ (held.T @ direction)

    def loss(further: Array) -> tuple[float, Array]:
        log_likelihood, gradient = profile(fitted.params + fitted.covariance_root @ (move + free(further)))
        return fitted.log_likelihood - log_likelihood, -free(gradient @ fitted.covariance_root)

    # The solver's first step has length 1, so that is made the length of Newton's step.
    at_start = loss(start := np.zeros(len(move)))
    unit = float(np.linalg.norm(at_start[1])) or 1.0

    def scaled_loss(steps: Array) -> tuple[float, Array]:
        value, gradient = loss(unit * steps) if steps.any() else at_start
        return value, unit * gradient

    found = minimize(scaled_loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-10, "gtol": 1e-4 * unit})
    return max(2 * float(found.fun), 0.0)
