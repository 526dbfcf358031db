"""From features to a design matrix, and a well-conditioned basis for it."""

from typing import NamedTuple

import numpy as np

from evalcli import limits
from evalcli.arrays import Array
from evalcli.errors import UsageError
from evalcli.models.training_table import Feature
from evalcli.text import listed, quoted

INTERCEPT = "intercept"
_EPSILON = np.finfo(float).eps


class Design(NamedTuple):
    """Columns are centred and scaled. A category has a 0/1 column for each level but its first."""

    names: list[str]
    matrix: Array  # ones, then the columns
    means: Array
    scales: Array
    reference_levels: dict[str, str]

    @property
    def columns(self) -> Array:
        return self.matrix[:, 1:]

    def unscaling(self) -> Array:
        """The matrix that turns an intercept and slopes on these columns into those on the user's own."""
        matrix = np.diag(np.append(1, 1 / self.scales))
        matrix[0, 1:] = -self.means / self.scales
        return matrix


def design_of(features: list[Feature]) -> Design:
    rows, terms, references = len(features[0].values), {}, {}
    for feature in features:
        if feature.levels is None:
            terms[f"{feature.name} (column)" if feature.name == INTERCEPT else feature.name] = feature.values, None
            continue
        first, *others = np.unique(feature.values).tolist()
        if len(others) >= min(rows // 2, limits.DESIGN_COLUMNS) and len(others) > 10:
            raise UsageError(
                f"Column {quoted(feature.name)} is text with {len(others) + 1:,} different values in {rows:,} rows, "
                "like an id. Leave it out with --exclude.",
                ["--exclude", feature.name],
            )
        references[feature.name] = feature.levels[first]
        terms |= {f"{feature.name}[{feature.levels[code]}]": (feature.values, code) for code in others or [first]}
    limits.check(len(terms), limits.DESIGN_COLUMNS, "terms")
    matrix, means, scales = np.empty((rows, len(terms) + 1), order="F"), np.empty(len(terms)), np.empty(len(terms))
    matrix[:, 0] = 1
    for place, (name, (values, code)) in enumerate(terms.items()):
        column = matrix[:, place + 1]
        column[:] = values if code is None else values == code
        if column.min() == column.max():
            raise UsageError(
                f"{quoted(name)} is constant, and so collinear with the intercept. Leave it out with --exclude."
            )
        means[place], scales[place] = column.mean(), column.std()
        if not 0 < scales[place] < np.inf:
            raise UsageError(f"The values of {quoted(name)} are too large or too small to compute with. Rescale them.")
        column -= means[place]
        column /= scales[place]
    return Design(list(terms), matrix, means, scales, references)


def orthogonal_basis(design: Design) -> tuple[Array, Array]:
    """Orthonormal columns that span the design's matrix, and the matrix that turns coefficients on them into those
    on the design. Fitting on these keeps the digits that X'X would lose. The basis overwrites the design's matrix."""
    from scipy import linalg

    rows, width = design.columns.shape
    if rows <= width + 1:
        raise UsageError(
            f"{rows:,} rows cannot estimate {width + 1:,} coefficients. Use fewer --features, or a --penalty."
        )
    basis, triangle = linalg.qr(design.matrix, mode="economic", overwrite_a=True, check_finite=False)
    _refuse_collinear(design, triangle / np.sqrt(rows))
    return basis, linalg.solve_triangular(triangle, np.eye(width + 1))


def _refuse_collinear(design: Design, triangle: Array) -> None:
    """A column is collinear if what earlier ones leave of it is no more than the rounding in the columns."""
    noise = np.maximum.accumulate(1 + np.abs(design.means) / design.scales) * _EPSILON * 1000
    if len(lost := np.flatnonzero(np.abs(triangle.diagonal()[1:]) <= noise)):
        at = int(lost[0]) + 1
        shares = np.linalg.solve(triangle[:at, :at], triangle[:at, at])[1:]
        makers = [name for name, share in zip(design.names, shares, strict=False) if abs(share) > 1e-6]
        raise UsageError(
            f"{quoted(design.names[at - 1])} is exactly collinear with {listed(makers or [INTERCEPT])}, "
            "so their effects cannot be told apart. Leave one out with --exclude."
        )
