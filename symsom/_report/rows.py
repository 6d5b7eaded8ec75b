"""The rows on the page: their names, units, scores, classes and memberships."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._display import members
from .._encoding import is_lazy, take_rows
from .._estimators.base import Estimator
from .._estimators.clustering import FuzzyCMeans
from .._types import Floats, Labels, Table

MAX_ROWS = 1_000_000  # that are listed by name
MAX_UNUSUAL = 100
MAX_CAUSES = 3
MAX_MEMBERSHIPS = 5  # of each row


def describe_rows(
    model: Estimator, X: Table, labels: Labels, classes: pd.Categorical | None
) -> dict[str, object]:
    scores = np.asarray(model.score_samples(X))
    count = min(max(len(scores) // 10, 10), MAX_UNUSUAL)
    unusual = pd.Series(scores).dropna().nsmallest(count).index.to_numpy()
    listed = _listed(labels, unusual)
    index = members.row_names(X, len(labels))[listed]
    rows: dict[str, object] = {
        "total": len(labels),
        "heading": ", ".join(str(name) for name in index.names if name is not None),
        "names": members.name_texts(index),
        "numbered": index.dtype.kind in "iuf",
        "units": labels[listed].astype(np.int32),
        "scores": scores[listed].astype(np.float32),
        "medianScore": float(np.nanmedian(scores)),
        "unusual": np.searchsorted(listed, unusual).tolist(),
        "causes": _causes(model, X, unusual),
    }
    if classes is not None:
        rows["classes"] = classes.codes[listed].astype(np.int32)
        rows["classNames"] = list(map(str, classes.categories))
        rows["classCounts"] = np.column_stack(members.count_pairs(labels, classes.codes)).astype(
            np.int32
        )
    if isinstance(model, FuzzyCMeans):
        rows |= _memberships(np.asarray(model.predict_proba(X)), labels, listed)
    return rows


def _listed(labels: Labels, needed: NDArray[np.intp]) -> NDArray[np.intp]:
    """List small units whole, and as many rows of each larger one as there is room for."""
    sizes = np.sort(np.bincount(labels + 1))
    room = (MAX_ROWS - (np.cumsum(sizes) - sizes)) // np.arange(len(sizes), 0, -1)
    if not len(cut := room[sizes > room]):
        return np.arange(len(labels))
    return np.union1d(members.some_of_each(labels, max(cut[0], 1)), needed)


def _causes(model: Estimator, X: Table, rows: NDArray[np.intp]) -> list[list[tuple[int, float]]]:
    """Return, for each row, the variables that lower its score most, and their shares of that."""
    if is_lazy(X):
        parts = np.asarray(model.contributions(X))[rows]
    else:
        parts = np.asarray(model.contributions(take_rows(X, rows)))
    parts = np.nan_to_num(parts).clip(0)
    shares = parts / np.maximum(parts.sum(axis=1, keepdims=True), 1e-300)
    return [
        [(j, float(row[j])) for j in np.argsort(-row)[:MAX_CAUSES].tolist() if row[j] > 0.005]
        for row in shares
    ]


def _memberships(degrees: Floats, labels: Labels, listed: NDArray[np.intp]) -> dict[str, object]:
    own = pd.Series(degrees[np.arange(len(labels)), labels]).groupby(labels).mean()
    degrees = degrees[listed]
    top = np.argsort(-degrees, axis=1, kind="stable")[:, :MAX_MEMBERSHIPS]
    return {
        "clusters": top.astype(np.int32),
        "memberships": np.take_along_axis(degrees, top, axis=1).astype(np.float32),
        "meanMemberships": own.reindex(range(degrees.shape[1])).to_numpy(),
    }
