"""Whatever a user passes as y, as encoded columns."""

import numpy as np
import pandas as pd
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from .._encoding import Coding, Encoding, read_input
from .._encoding.variables import Shares
from .._estimators.sources import learn_encoding
from .._training.moments import per_mass
from .._types import Floats, Labels, Mask, Table
from .training import Target

MAX_CLASSES = 2_000
STRATA = 8  # of equal weight, into which a numeric target is cut to judge the variables


def known_labels(y: Table) -> tuple[np.ndarray, Mask]:
    """Return the labels that are not missing, and which those are."""
    categorical = isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)
    is_pandas = isinstance(y, pd.Series | pd.api.extensions.ExtensionArray)
    labels = column_or_1d(np.asarray(y, object if is_pandas else None), warn=True)
    known = ~pd.isna(labels)
    labels = labels[known]
    if labels.dtype == object:  # without its gaps, it may be an array of numbers
        labels = pd.Series(labels).infer_objects().to_numpy()
    if labels.dtype.kind == "f" and np.isinf(labels).any():
        raise ValueError("y holds an infinite value")
    if not categorical:
        check_classification_targets(labels)
    return labels, known


def encode_classes(y: Table, weights: Floats) -> tuple[np.ndarray, Target]:
    """Return the classes, and a column for each. A missing label is a gap."""
    labels, known = known_labels(y)
    classes, found = np.unique(labels, return_inverse=True)
    if len(classes) > MAX_CLASSES:
        raise ValueError(f"y has {len(classes):,} classes, and the limit is {MAX_CLASSES:,}")
    codes = np.full(len(known), -1, np.int32)
    codes[known] = found
    values = np.where(known[:, None], codes[:, None] == np.arange(len(classes)), np.nan)
    dispersion = squared_errors(values, weights).sum()
    return classes, Target(values, np.full(len(classes), 1 / (dispersion or 1)), [codes])


def as_target_table(y: Table) -> tuple[Table, bool]:
    """Return y as a table, and whether it was a single column."""
    if isinstance(y, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return pd.DataFrame({"y": pd.Series(y).array}), True
    if hasattr(y, "columns"):
        return y, False
    array = np.asarray(y)
    return (pd.DataFrame({"y": array}), True) if array.ndim == 1 else (array, False)


def encode_values(table: Table, weights: Floats) -> tuple[Encoding, Target]:
    """Encode numbers, intervals, histograms or modal values. Each variable counts equally."""
    table, inputs = read_input(table)
    for name, dtype in table.dtypes.items() if isinstance(table, pd.DataFrame) else ():
        if dtype == "category" or pd.api.types.infer_dtype(table[name]) == "string":
            raise ValueError(f"the target {name!r} holds classes: use SOMClassifier")
    encoding = learn_encoding(table, Coding(), inputs)
    values, layout, strata = encoding.encode(table)[0], encoding.layout, []
    dispersions = np.bincount(layout.group, layout.factors * squared_errors(values, weights))
    for variable, span in zip(encoding.variables, layout.spans, strict=True):
        cells = values[:, span]
        if isinstance(variable, Shares):
            strata.append(
                np.where(np.isnan(cells[:, 0]), -1, cells.argmax(axis=1)).astype(np.int32)
            )
        else:
            strata.append(_strata(np.einsum("ic,c->i", cells, layout.factors[span]), weights))
    sizes = np.where(dispersions > 0, dispersions, 1) * len(dispersions)
    return encoding, Target(values, layout.factors / sizes[layout.group], strata)


def check_length(y: np.ndarray, n_rows: int) -> None:
    if len(y) != n_rows:
        raise ValueError(f"y has {len(y)} rows, but X has {n_rows}")


def squared_errors(values: Floats, weights: Floats, estimates: Floats | None = None) -> Floats:
    """Return each column's mean squared error: from these estimates, or else from its mean."""
    check_length(values, len(weights))
    masses = np.einsum("i,ic->c", weights, ~np.isnan(values))
    if not (masses.size and masses.all()):
        raise ValueError("y has no values: it is missing (NaN) in every row that has weight")

    def mean(columns: Floats) -> Floats:
        return per_mass(np.nansum(weights[:, None] * columns, axis=0), masses)

    return mean(np.square(values - (mean(values) if estimates is None else estimates)))


def _strata(values: Floats, weights: Floats) -> Labels:
    known, strata = ~np.isnan(values), np.full(len(values), -1, np.int32)
    ranks = np.unique(values[known], return_inverse=True)[1]
    masses = np.bincount(ranks, weights[known])
    middles = (masses.cumsum() - masses / 2) / masses.sum()
    strata[known] = np.minimum(middles * STRATA, STRATA - 1)[ranks]
    return strata
