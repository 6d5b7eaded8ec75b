"""Dissimilarities between rows, by the kernel that a model uses between rows and units."""

from dataclasses import replace

import numpy as np
import pandas as pd

from .._encoding import Encoding, check_in_memory, read_input
from .._estimators.base import Estimator, unwrap
from .._kernels import using_threads
from .._training.costs import CostTable, Model
from .._training.measuring import pairwise_statistics
from .._training.objective import Distance, Objective
from .._training.rows import DENSE_VALUES, Block
from .._training.weighting import Weighting
from .._types import Floats, Positions, Table
from ..distances import resolve

MAX_PAIRS = 2**31
SLAB_WORK = 2**30  # pairs x columns in one call of the kernel, which bounds Ctrl-C's delay
OWNER = "pairwise_distances"


def pairwise_distances(
    X: Table,
    Y: Table | None = None,
    distance: str | Distance = "euclidean",
    scale: bool = True,
    model: Estimator | None = None,
) -> Floats:
    """Return the dissimilarity d of each row of X to each row of Y, summed over the variables.

    No root is taken, so ``"euclidean"`` gives squared distances. A variable that either row lacks
    adds nothing, and two rows with no variable in common get NaN.

    Parameters
    ----------
    X : DataFrame, or array of shape (rows, variables, 2) or (rows, variables)
    Y : the same, optional
        With the variables of X. By default, X itself.
    distance : str or distance, default="euclidean"
        As for the estimators. ``"mahalanobis"`` is learned, so it needs `model`.
    scale : bool, default=True
        Whether each variable's d is divided by its dispersion in X or, if it has none there, in
        X and Y together.
    model : estimator, optional
        A fitted model, whose distance, scales and weights are used instead. Local weights are
        those of the unit that the row of Y falls in.

    Returns
    -------
    numpy.ndarray of shape (len(X), len(Y))

    Examples
    --------
    >>> import numpy as np, symsom
    >>> X = np.array([[[0, 1]], [[3, 5]]])
    >>> symsom.stats.pairwise_distances(X, scale=False)
    array([[ 0., 25.],
           [25.,  0.]])
    """
    X, Y = check_in_memory(X), check_in_memory(Y)
    if model is not None:
        return _under_model(X, Y, unwrap(model))
    loss = resolve(distance)
    if loss.always_learns:
        raise ValueError(f"distance={distance!r} is learned by a fit: pass the fitted model=")
    table, inputs = read_input(X)
    encoding = Encoding.learn(table, len(table), loss.coding, inputs, pairwise=True)
    if Y is not None:
        Y = encoding.match(Y, OWNER)
        encoding = _covering(encoding, table, Y)
    first = encoding.encode(table)[0]
    second = None if Y is None else encoding.encode(Y, quiet=True)[0]
    objective = loss.objective(
        pairwise_statistics(encoding, loss, scale, first, second), Weighting(), loss
    )
    second = first if second is None else second
    weights = objective.start(second[None, :1]).weights
    return _between(first, second, objective, weights, np.zeros(len(second), np.intp))


def _covering(encoding: Encoding, X: Table, Y: Table) -> Encoding:
    """Return the encoding with slices and modal categories that serve both tables."""
    if not (isinstance(X, pd.DataFrame) and isinstance(Y, pd.DataFrame)):
        return encoding
    names = [n for n in X if X[n].dtype.name == Y[n].dtype.name in ("histogram", "modal")]
    if not names:
        return encoding
    both = pd.concat([X[names], Y[names]])
    learned = Encoding.learn(both, len(both), encoding.coding, pairwise=True)
    wider = dict(zip(learned.names, learned.variables, strict=True))
    return replace(encoding, variables=tuple(wider.get(v.name, v) for v in encoding.variables))


def _under_model(X: Table, Y: Table | None, model: Estimator) -> Floats:
    fitted = model._fitted
    with using_threads(model.n_jobs):
        rows = model._open(X)
        others = rows if Y is None else model._open(Y)
        first = rows.sample(rows.count).values
        second = first if Y is None else others.sample(others.count).values
        units = fitted.labels(others) if fitted.weighting.local else np.zeros(len(second), np.intp)
        return _between(first, second, fitted.objective.unregularised, fitted.model.weights, units)


def _between(
    first: Floats, second: Floats, objective: Objective, weights: Floats, units: Positions
) -> Floats:
    """Return D from encoded rows to others, each of which has the weights of its unit."""
    if len(first) * len(second) > MAX_PAIRS:
        raise ValueError(
            f"{len(first):,} x {len(second):,} distances are over the limit of {MAX_PAIRS:,}: "
            "take a sample of the rows"
        )
    costs = _as_units(second, objective, weights, units)
    width, budget = costs.slab_width(), DENSE_VALUES
    if costs.compiled:
        width, budget = second.size, SLAB_WORK
    slabs = list(Block.of(first).slabs(width, budget))
    if len(slabs) == 1:
        result = costs(slabs[0])
    else:
        result, start = np.empty((len(first), len(second))), 0
        for slab in slabs:
            result[start : start + len(slab)] = costs(slab)
            start += len(slab)
    columns = objective.stats.lead[objective.stats.active]
    seen, seen_too = (~np.isnan(values[:, columns]) for values in (first, second))
    if not seen_too.all():
        # Only two rows with this many gaps between them can have nothing in common.
        sparse = np.flatnonzero(seen.sum(axis=1) + seen_too.sum(axis=1).min() <= len(columns))
        shared = seen[sparse].astype(np.float32) @ seen_too.T.astype(np.float32)
        result[sparse] = np.where(shared > 0, result[sparse], np.nan)
    return result


def _as_units(rows: Floats, objective: Objective, weights: Floats, units: Positions) -> CostTable:
    """Return the costs of rows that stand as prototypes. A gap is a weight of 0."""
    stats, missing = objective.stats, np.isnan(rows)
    if not missing.any():
        return objective.costs_as(Model(rows[None], weights), units, rows)
    weighting = objective.weighting
    weighting = weighting.of_units(units) if weighting.local else replace(weighting, local=True)
    model = Model(
        np.where(missing, stats.centre, rows)[None], weights[:, units] * ~missing[:, stats.lead]
    )
    return replace(objective, weighting=weighting).costs(model)
