"""Correlations between variables of any kinds."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import orth
from scipy.sparse import csr_array

from .._encoding.histograms import Quantiles
from .._encoding.slicing import CHEAP_VALUES, distinct_levels
from .._encoding.variables import Category, Shares, Variable
from .._types import Cells, Floats, Mask, Table
from ._variables import CODING, as_frame, cell_means, chunks, variables_of

VariableCells = tuple[Variable, Cells]


def corr(X: Table) -> pd.DataFrame:
    """Return the correlation of each two variables, over the rows that have both.

    Numbers, intervals and histograms get Irpino and Verde's Wasserstein correlation, which is
    Pearson's between their quantile functions. A pair with a modal value or a category has no
    sign: it gets the root mean square of the canonical correlations, with a numeric cell taken at
    its mean. That is Cramér's V for two categories, and the correlation ratio for one.

    Parameters
    ----------
    X : DataFrame, or array of shape (rows, variables, 2) or (rows, variables)

    Returns
    -------
    pandas.DataFrame
        Of shape (variables, variables), with NaN where one of the two does not vary.

    Examples
    --------
    >>> import pandas as pd, symsom
    >>> X = pd.DataFrame({"t_min": [0, 2, 10], "t_max": [4, 8, 20], "snow": [90, 40, 0]})
    >>> symsom.stats.corr(X).round(2)
             t  snow
    t     1.00 -0.93
    snow -0.93  1.00
    """
    table = as_frame(X)
    columns = variables_of(table)
    is_nominal = np.array([isinstance(variable, Shares) for variable, _ in columns])
    numeric, result = np.flatnonzero(~is_nominal), np.empty((len(columns),) * 2)
    if len(numeric):
        result[np.ix_(numeric, numeric)] = _wasserstein([columns[j] for j in numeric])
    if is_nominal.any():
        present = table.notna().to_numpy().T
        bases = [_basis(*column, rows) for column, rows in zip(columns, present, strict=True)]

        def basis(j: int, rows: Mask) -> Any:
            return bases[j] if (rows == present[j]).all() else _basis(*columns[j], rows)

        for j, k in np.argwhere(np.triu(is_nominal | is_nominal[:, None])):
            both = present[j] & present[k]
            result[j, k] = result[k, j] = _canonical(basis(j, both), basis(k, both))
    np.fill_diagonal(result, np.diagonal(result).round())
    return pd.DataFrame(result.clip(-1, 1), table.columns, table.columns)


def _wasserstein(columns: list[VariableCells]) -> Floats:
    """Correlate quantile functions, at the Gauss points of slices that all variables share."""
    n, p = len(columns[0][1]), len(columns)
    own = [np.array(getattr(variable, "levels", [0.0, 1.0])) for variable, _ in columns]
    levels = distinct_levels(*own)
    # A large table keeps about as many of the levels as its roughest variable needs.
    step = max(1, len(levels) // max(4 * CHEAP_VALUES // (n * p), *map(len, own)))
    shared = Quantiles(None, (*levels[:-1:step], 1.0))
    roots = np.sqrt(shared.factors(CODING))[:, None]
    # Where each point lies in an interval, from -1 to 1.
    places = 2 * shared.point_levels[:, None] - 1

    def points(variable: Variable, cells: Cells) -> Any:
        if isinstance(variable, Quantiles):
            return shared.encode(cells, CODING)
        centres, *radii = variable.encode(cells, CODING)
        return centres + places * (radii[0] if radii else 0)

    # Sums are taken about each variable's first cell, so a constant one is exactly 0.
    firsts = [cells[[np.argmin(pd.isna(cells))]] for _, cells in columns]
    origin = np.array([points(v, first) for (v, _), first in zip(columns, firsts, strict=True)])
    counts, squares, products = np.zeros((3, p, p))
    sums = np.zeros((p, len(roots), p))
    for rows in chunks(n, p * len(roots)):
        values = (np.array([points(v, cells[rows]) for v, cells in columns]) - origin) * roots
        present = 1.0 * ~np.isnan(values[:, 0])
        np.copyto(values, 0, where=present[:, None] == 0)
        flat = values.reshape(p, -1)
        products += flat @ flat.T
        # [j, k] is over the rows that have both j and k.
        counts += present @ present.T
        squares += np.einsum("jln,jln->jn", values, values) @ present.T
        sums += values @ present.T
    with np.errstate(invalid="ignore", divide="ignore"):
        deviations = squares - np.einsum("jlk,jlk->jk", sums, sums) / counts
        deviations = np.sqrt(np.where(deviations > 1e-12 * squares, deviations, np.nan))
        covariances = products - np.einsum("jlk,klj->jk", sums, sums) / counts
    return covariances / (deviations * deviations.T)


def _basis(variable: Variable, cells: Cells, rows: Mask) -> Any:
    """Return orthonormal columns that span a constant and the variable, in these rows."""
    if not rows.any():
        return np.empty((0, 0))
    if isinstance(variable, Category):
        _, codes, counts = np.unique(
            variable.codes(cells)[rows], return_inverse=True, return_counts=True
        )
        return csr_array((counts[codes] ** -0.5, codes, np.arange(len(codes) + 1)))
    if isinstance(variable, Shares):
        return orth(cells.shares[rows])
    values = cell_means(variable, cells)[rows]
    values = values - values[0]
    return orth(np.column_stack([np.ones(len(values)), values / (np.abs(values).max() or 1)]))


def _canonical(first: Any, second: Any) -> float:
    # The constant, which both span, has a correlation of 1.
    count = min(first.shape[1], second.shape[1]) - 1
    if count < 1:
        return np.nan
    return float(np.sqrt(max(0, ((first.T @ second) ** 2).sum() - 1) / count))
