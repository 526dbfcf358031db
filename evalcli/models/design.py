"""From features to a design matrix, and a well-conditioned basis for it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from evalcli import limits
from evalcli.arrays import Array, chunks
from evalcli.errors import UsageError
from evalcli.models.training_table import Feature
from evalcli.progress import tracked
from evalcli.text import listed, nearest, quoted

INTERCEPT = "intercept"
_RUN_CELLS = 1 << 18
_EPSILON = np.finfo(float).eps


class Design(NamedTuple):
    """Columns are centred and scaled. A category has a 0/1 column for each level but its reference."""

    names: list[str]
    matrix: Array  # ones, then the columns
    means: Array
    scales: Array
    reference_levels: dict[str, str]
    terms_of: dict[str, slice]  # for each feature, its places in the matrix

    @property
    def runs(self) -> list[slice]:
        """The rows, in runs that each take no more than a moment."""
        rows, width = self.matrix.shape
        return chunks(rows, max(_RUN_CELLS // width, 2 * width))

    @property
    def columns(self) -> Array:
        return self.matrix[:, 1:]

    def unscaling(self) -> Array:
        """The matrix that turns an intercept and slopes on these columns into those on the user's own."""
        matrix = np.diag(np.append(1, 1 / self.scales))
        matrix[0, 1:] = -self.means / self.scales
        return matrix


def design_of(features: list[Feature], chosen_references: Mapping[str, str]) -> Design:
    rows, references, terms_of = len(features[0].values), {}, {}
    terms: dict[str, tuple[Array, int | None]] = {}
    for feature in features:
        start = len(terms) + 1
        if feature.levels is None:
            terms[f"{feature.name} (column)" if feature.name == INTERCEPT else feature.name] = feature.values, None
        else:
            first, *others = _levels(feature, feature.levels, chosen_references.get(feature.name))
            references[feature.name] = feature.levels[first]
            terms |= {f"{feature.name}[{feature.levels[code]}]": (feature.values, code) for code in others or [first]}
        terms_of[feature.name] = slice(start, len(terms) + 1)
    limits.check(len(terms), limits.DESIGN_COLUMNS, "terms")
    matrix, means, scales = np.empty((rows, len(terms) + 1), order="F"), np.empty(len(terms)), np.empty(len(terms))
    matrix[:, 0] = 1
    for place, (name, (values, code)) in enumerate(tracked(terms.items(), "Preparing", len(terms))):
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
    return Design(list(terms), matrix, means, scales, references, terms_of)


def _levels(feature: Feature, levels: list[str], reference: str | None) -> list[int]:
    """The codes that occur, with that of the reference first."""
    codes, rows = np.unique(feature.values).tolist(), len(feature.values)
    if len(codes) > max(min(rows // 2, limits.DESIGN_COLUMNS), 11):
        raise UsageError(
            f"Column {quoted(feature.name)} is text with {len(codes):,} different values in {rows:,} rows, "
            "like an id. Leave it out with --exclude.",
            ["--exclude", feature.name],
        )
    present = [levels[code] for code in codes]
    if reference is not None and reference not in present:
        raise UsageError(
            f"--reference names {quoted(reference)}, but the levels of {quoted(feature.name)} are "
            f"{listed(present)}.{nearest(reference, present)}"
        )
    return sorted(codes, key=lambda code: levels[code] != reference)


def qr_triangle(matrix: Array) -> Array:
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def triangle_of(design: Design, *beside: Array) -> tuple[Array, Array]:
    """R of the QR factorisation of the matrix, with any further columns beside it; and the matrix that turns
    coefficients on Q into those on the design."""
    rows, width = design.matrix.shape
    if rows <= width:
        raise UsageError(f"{rows:,} rows cannot estimate {width:,} coefficients. Use fewer --features, or a --penalty.")
    triangle = np.empty((0, width + len(beside)))
    for run in tracked(design.runs, "Factorising", len(design.runs)):
        more = np.column_stack([design.matrix[run], *(column[run] for column in beside)])
        triangle = qr_triangle(np.vstack([triangle, more]))
    _refuse_collinear(design, triangle[:width, :width] / np.sqrt(rows))
    return triangle, np.linalg.inv(triangle[:width, :width])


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
