"""Linear, logit and probit models by maximum likelihood. statsmodels does the fitting."""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np
from scipy import special

from evalcli.arrays import Array
from evalcli.errors import UsageError
from evalcli.models.design import INTERCEPT, Design, orthogonal_basis
from evalcli.results import Coefficient, Values, number
from evalcli.text import listed

_MOST_ITERATIONS = 50
# On columns of unit variance, only a likelihood that is flat in some direction gives a standard error this large.
_FLAT = 1e3


def fit_by_likelihood(design: Design, label: Array, model: str, level: float) -> tuple[dict[str, Coefficient], Values]:
    fitted, to_design = _least_squares(design, label) if model == "linear" else _binary(design, label, model)
    to_user = design.unscaling() @ to_design
    estimates = to_user @ fitted.params
    # Through a square root of the covariance, since to_user @ cov @ to_user.T cancels badly where columns are alike.
    root = np.linalg.cholesky(fitted.normalized_cov_params) * np.sqrt(fitted.scale)
    errors = np.linalg.norm(to_user @ root, axis=1)
    if model == "linear":
        is_exact = fitted.ssr <= (1e-14 * np.linalg.norm(label)) ** 2
        statistics = estimates / (np.nan if is_exact else errors)
        p, critical = (
            2 * special.stdtr(fitted.df_resid, -np.abs(statistics)),
            -special.stdtrit(fitted.df_resid, (1 - level) / 2),
        )
        fit = {"r2": fitted.rsquared, "adjusted_r2": fitted.rsquared_adj}
    else:
        statistics, is_exact = estimates / errors, False
        p, critical = 2 * special.ndtr(-np.abs(statistics)), -special.ndtri((1 - level) / 2)
        share = label.mean()
        fit = {"r2": 1 - fitted.llf / (len(label) * (share * np.log(share) + (1 - share) * np.log1p(-share)))}
    fit |= {"log_likelihood": np.nan if is_exact else fitted.llf, "aic": np.nan if is_exact else fitted.aic}
    odds = np.exp(estimates) if model == "logit" else np.full(len(estimates), np.nan)
    columns = zip(
        estimates,
        errors,
        statistics,
        p,
        estimates - critical * errors,
        estimates + critical * errors,
        odds,
        strict=True,
    )
    terms = [Coefficient(float(estimate), *map(number, rest)) for estimate, *rest in columns]
    return dict(zip([INTERCEPT, *design.names], terms, strict=True)), {name: number(it) for name, it in fit.items()}


def _least_squares(design: Design, label: Array) -> tuple[Any, Array]:
    if label.min() == label.max():
        raise UsageError("The label is constant, so there is nothing to explain.")
    basis, to_design = orthogonal_basis(design)
    from statsmodels.regression.linear_model import OLS

    model = OLS(label, basis, hasconst=True)
    # The basis is orthonormal, so its pseudo-inverse and rank are known, and statsmodels need not factor it again.
    model.pinv_wexog, model.rank, model.normalized_cov_params = basis.T, basis.shape[1], np.eye(basis.shape[1])
    return model.fit(), to_design


def _binary(design: Design, label: Array, model: str) -> tuple[Any, Array]:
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
            return fitted, to_design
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
