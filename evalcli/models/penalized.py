"""Ridge and lasso, with the strength chosen by cross-validation. scikit-learn does the fitting."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.preprocessing import StandardScaler

from evalcli.arrays import Array
from evalcli.errors import UsageError
from evalcli.models.design import INTERCEPT, Design
from evalcli.options.shared import Scheme
from evalcli.progress import tracked
from evalcli.results import MetricValues, number
from evalcli.results.fit import Coefficient
from evalcli.splitting.schemes import make_split
from evalcli.splitting.split import Split
from evalcli.splitting.strata import RowsToSplit, Strata

FOLDS = 5
_STRENGTHS = 40


def fit_penalized(
    design: Design, label: Array, cluster: Array | None, model: str, penalty: str, seed: int
) -> tuple[dict[str, Coefficient], MetricValues, bool]:
    """Also says whether the final fit converged."""
    is_linear, columns = model == "linear", design.columns
    strongest = np.abs((label - label.mean()) @ columns).max() / len(label)
    if not strongest or (not is_linear and min(label.sum(), len(label) - label.sum()) < 2):
        raise UsageError("The label varies too little to choose a penalty by cross-validation.")
    first, last = (strongest * 1.001, strongest * 1e-4) if penalty == "lasso" else (1e3, 1e-5)
    strengths = np.geomspace(first, last, _STRENGTHS)
    strata = None if is_linear else Strata(label.astype(np.uint8), [])
    split = make_split(RowsToSplit(len(label), strata, True, cluster), Scheme(kfold=FOLDS, seed=seed))
    losses = _cross_validate(columns, label, is_linear, penalty, strengths, split)
    chosen = _choose(losses, penalty)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        fitted = next(_path(columns, label, is_linear, penalty, strengths[chosen : chosen + 1], tolerance=1e-7))
    # Of two collinear columns, the lasso may leave one with nothing but rounding.
    slopes = np.where(np.abs(fitted.coef_) > 1e-12 * np.abs(fitted.coef_).max(), fitted.coef_, 0)
    estimates = design.unscaling() @ np.append(fitted.intercept_, slopes) + 0.0
    terms = {
        name: Coefficient(float(estimate), odds_ratio=None if is_linear else number(np.exp(estimate)))
        for name, estimate in zip([INTERCEPT, *design.names], estimates, strict=True)
    }
    fit: MetricValues = {
        "r2": number(fitted.score(columns, label)) if is_linear else None,
        "log_likelihood": None,
        "aic": None,
    }
    fit |= {
        "strength": float(strengths[chosen]),
        "cv_mse" if is_linear else "cv_log_loss": float(losses[:, chosen].mean()),
    }
    return terms, fit, not any(it.category is ConvergenceWarning for it in caught)


def _choose(losses: Array, penalty: str) -> int:
    """Ridge takes the lowest loss. Lasso takes the strongest penalty within one standard error of it, since the
    lowest loss alone keeps many variables that do not matter."""
    means = losses.mean(0)
    best = int(means.argmin())
    margin = losses[:, best].std(ddof=1) / np.sqrt(len(losses)) if penalty == "lasso" else 0
    return int((means <= means[best] + margin).argmax())


def _cross_validate(
    columns: Array, label: Array, is_linear: bool, penalty: str, strengths: Array, split: Split
) -> Array:
    losses = []
    for each in split.rounds():
        train, test, scaler = each.counts("train"), each.counts("test"), StandardScaler()
        trained, tested, truth = scaler.fit_transform(columns[train]), scaler.transform(columns[test]), label[test]
        with warnings.catch_warnings():
            # Rough fits are enough to rank the strengths, and the library's notices are not the user's to act on.
            warnings.simplefilter("ignore")
            path = _path(trained, label[train], is_linear, penalty, strengths, tolerance=1e-4)
            outputs = (tested @ fitted.coef_.ravel() + fitted.intercept_ for fitted in path)
            losses.append(
                [((it - truth) ** 2 if is_linear else np.logaddexp(0, it * (1 - 2 * truth))).mean() for it in outputs]
            )
    return np.array(losses)


def _path(
    columns: Array, label: Array, is_linear: bool, penalty: str, strengths: Array, tolerance: float
) -> Iterator[Any]:
    """A strength is glmnet's lambda: the penalty's weight against the mean loss, on columns of unit variance."""
    rows, is_lasso = len(label), penalty == "lasso"
    if is_linear:
        model = Lasso(precompute=True, warm_start=True, tol=tolerance, max_iter=10_000) if is_lasso else Ridge()
    else:
        solver = "saga" if is_lasso else "lbfgs"
        model = LogisticRegression(
            l1_ratio=int(is_lasso), solver=solver, warm_start=True, tol=tolerance, max_iter=2000, random_state=0
        )
    for strength in tracked(strengths, "Tuning", len(strengths)):
        setting = {"alpha": strength if is_lasso else strength * rows} if is_linear else {"C": 1 / (strength * rows)}
        yield model.set_params(**setting).fit(columns, label)
