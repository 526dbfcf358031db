"""Linear, logit and probit models by maximum likelihood. SciPy and statsmodels do the fitting."""

import math
import warnings
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy import special

from evalcli.arrays import Array
from evalcli.errors import UsageError
from evalcli.models.design import INTERCEPT, Design, orthogonal_basis
from evalcli.results import Coefficient, MetricValues, number
from evalcli.text import listed

_MOST_ITERATIONS = 50
# On columns of unit variance, only a likelihood that is flat in some direction gives a standard error this large.
_FLAT = 1e3


class _Fitted(NamedTuple):
    """On the orthogonal basis."""

    params: Array
    covariance_root: Array
    to_design: Array
    log_likelihood: float
    goodness: dict[str, float]
    degrees_of_freedom: float = math.inf


def fit_by_likelihood(
    design: Design, label: Array, model: str, level: float
) -> tuple[dict[str, Coefficient], MetricValues]:
    fitted = _least_squares(design, label) if model == "linear" else _binary(design, label, model)
    to_user = design.unscaling() @ fitted.to_design
    estimates = to_user @ fitted.params
    # Through a square root of the covariance, since to_user @ cov @ to_user.T cancels badly where columns are alike.
    errors = np.linalg.norm(to_user @ fitted.covariance_root, axis=1)
    statistics = estimates / np.where(errors > 0, errors, np.nan)
    p = 2 * special.stdtr(fitted.degrees_of_freedom, -np.abs(statistics))
    half = -special.stdtrit(fitted.degrees_of_freedom, (1 - level) / 2) * errors
    odds = np.exp(estimates) if model == "logit" else np.full(len(estimates), np.nan)
    columns = zip(estimates, errors, statistics, p, estimates - half, estimates + half, odds, strict=True)
    terms = [Coefficient(float(estimate), *map(number, rest)) for estimate, *rest in columns]
    fit = fitted.goodness | {"log_likelihood": fitted.log_likelihood, "aic": 2 * (len(terms) - fitted.log_likelihood)}
    return dict(zip([INTERCEPT, *design.names], terms, strict=True)), {name: number(it) for name, it in fit.items()}


def _least_squares(design: Design, label: Array) -> _Fitted:
    """On an orthonormal basis this is a projection, so the QR factorisation leaves nothing for a solver to do."""
    if label.min() == label.max():
        raise UsageError("The label is constant, so there is nothing to explain.")
    basis, to_design = orthogonal_basis(design)
    (rows, width), params = basis.shape, label @ basis
    residual = np.square(label - basis @ params).sum()
    # What is left of an exact fit is rounding, and no noise to test against.
    residual *= residual > (1e-14 * np.linalg.norm(label)) ** 2
    unexplained = residual / np.square(label - label.mean()).sum()
    goodness = {"r2": 1 - unexplained, "adjusted_r2": 1 - unexplained * (rows - 1) / (rows - width)}
    log_likelihood = -rows / 2 * (np.log(2 * np.pi * residual / rows) + 1)
    root = np.eye(width) * np.sqrt(residual / (rows - width))
    return _Fitted(params, root, to_design, log_likelihood, goodness, rows - width)


def _binary(design: Design, label: Array, model: str) -> _Fitted:
    from statsmodels.discrete.discrete_model import Logit, Probit

    hits = label == 1
    ranges = ((column.compress(hits), column.compress(~hits)) for column in design.columns.T)
    alone = [
        name
        for name, (yes, no) in zip(design.names, ranges, strict=True)
        if yes.min() >= no.max() or no.min() >= yes.max()
    ]
    if alone:
        raise _separated(f"{listed(alone)} alone separates the classes, wholly or for some rows")
    basis, to_design = orthogonal_basis(design)
    basis *= np.sqrt(len(label))
    to_design *= np.sqrt(len(label))
    steps, covariance = [np.zeros(len(to_design))], None
    with warnings.catch_warnings(), suppress(np.linalg.LinAlgError):
        warnings.simplefilter("ignore")
        unfitted = (Logit if model == "logit" else Probit)(label, basis, hasconst=True, check_rank=False)
        fitted = unfitted.fit(disp=False, maxiter=_MOST_ITERATIONS, callback=steps.append)
        covariance = fitted.normalized_cov_params
        if fitted.mle_retvals["converged"] and covariance is not None and fitted.bse.max() < _FLAT:
            mcfadden = 1 - fitted.llf / (len(label) * -(special.entr(label.mean()) + special.entr(1 - label.mean())))
            return _Fitted(fitted.params, np.linalg.cholesky(covariance), to_design, fitted.llf, {"r2": mcfadden})
    variances = np.ones(len(to_design)) if covariance is None else (to_design @ covariance @ to_design.T).diagonal()
    diverging = _diverging(design.names, np.abs(to_design @ steps[-1])[1:], variances[1:])
    raise _separated(f"{listed(diverging)} together separate the classes")


def _diverging(names: list[str], sizes: Array, variances: Array) -> list[str]:
    """The columns whose estimate and variance both ran away."""
    is_tame = (sizes < 0.1 * sizes.max()) | (variances < 1e-4 * variances.max())
    return [name for name, tame in zip(names, is_tame, strict=True) if not tame] or names


def _separated(cause: str) -> UsageError:
    return UsageError(
        f"Perfect separation: {cause}, so the likelihood has no maximum and no estimate is finite. "
        "Leave a column out with --exclude, or use --model logit --penalty ridge."
    )
