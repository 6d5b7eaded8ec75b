"""What a fit finds out before it trains: which variables and rows to trust."""

import warnings
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from .._encoding import Loss
from .._training.k_means import k_means
from .._training.moments import per_mass
from .._training.objective import Objective
from .._training.outliers import far_rows
from .._training.relevance import MAX_ROWS, MIN_ROWS, Relevance, assess
from .._training.rows import Block, EncodedRows, Rows
from .._training.scaling import ColumnStatistics
from .._types import Floats, Positions
from .plan import Problem

MAX_TRIAL_WORK = 2**19  # rows x clusters x columns
TRIAL_RESTARTS = 16
MIN_HELD_OUT = 0.97  # of what fixed weights explain, for learned ones to be kept
MAX_NAMED = 20


def examine(problem: Problem, automatic: bool, n_clusters: int | None) -> Problem:
    """Return the problem with its evidence and, if `automatic`, its rows and weights chosen.

    `n_clusters` is None for a map.
    """
    if automatic and len(far := far_rows(problem.rows, problem.objective.stats)):
        with suppress(ValueError):  # some variable has values in those rows alone
            problem = problem.without(far)
            warn_of_far_rows(far, problem.rows)
    stats = problem.objective.stats
    found = assess(problem.rows, stats)
    problem = problem._replace(evidence=found.evidence)
    if not automatic:
        return problem
    learned = problem.reweighted(np.sign(found.weights), learns=True)
    if problem.objective.distance.always_learns:
        return learned
    if problem.objective.weighting.local:
        return _tempered(learned)
    fixed = problem.reweighted(found.weights, learns=False)
    return learned if n_clusters and _learning_pays(found, fixed, learned, n_clusters) else fixed


def _tempered(problem: Problem) -> Problem:
    """Raise epsilon if a variable could otherwise take all of a unit's weight."""
    stats = problem.objective.stats
    if not _can_be_made_constant(problem.rows.sample(MIN_ROWS), stats):
        return problem
    stats = replace(stats, scaling=stats.scaling._replace(reg=max(stats.scaling.reg, 1.0)))
    return problem._replace(objective=replace(problem.objective, stats=stats))


def warn_of_far_rows(far: Positions, rows: Rows, stacklevel: int = 5) -> None:
    index = getattr(getattr(rows, "table", None), "index", None)
    first = far[:MAX_NAMED] if index is None else index[far[:MAX_NAMED]]
    names = (first.astype(str) if isinstance(first, pd.DatetimeIndex) else first).tolist()
    more = f" and {len(far) - MAX_NAMED:,} more" * (len(far) > MAX_NAMED)
    warnings.warn(
        f"{len(far):,} far row{'s' * (len(far) > 1)} had no weight in the fit, though labels_ "
        f"covers every row: {', '.join(map(repr, names))}{more}. weighting=None fits them all",
        stacklevel=stacklevel,
    )


def _learning_pays(found: Relevance, fixed: Problem, learned: Problem, k: int) -> bool:
    """Say whether product weights suit a small table, judged on held-out variables."""
    rows, objective = fixed.rows, fixed.objective
    stats = objective.stats
    # A stream's first rows may hold one cluster only, and a lone variable explains no other.
    if np.count_nonzero(stats.active) < 2 or not fixed.complete or (found.alone and found.linked):
        return False
    if not (1 < k < rows.count <= MAX_ROWS and rows.count * k * len(stats.group) <= MAX_TRIAL_WORK):
        return False
    if stats.loss != Loss.SQUARED or not objective.distance.compiled:
        return False
    sample = rows.sample(MAX_ROWS)
    if _can_be_made_constant(sample, stats):
        return False
    if not found.linked:
        return True
    first, second = (_held_out(sample, p.objective, k) @ stats.gains for p in (fixed, learned))
    return bool(second > MIN_HELD_OUT * first)


def _can_be_made_constant(sample: Block, stats: ColumnStatistics) -> bool:
    """Say whether some column has one value in half of the rows, as a flag has."""
    ordered = np.sort(sample.values.T[(stats.gains > 0) & (stats.high > stats.low)])
    half = (len(sample) - 1) // 2
    tied = (ordered[:, half:] == ordered[:, : len(sample) - half]).any(axis=1)
    return bool(tied.any())


def _held_out(sample: Block, objective: Objective, k: int) -> Floats:
    """Return each column's sum of squares between clusters that are assigned without its group."""
    stats = objective.stats
    model, _ = k_means(EncodedRows(sample), objective, k, TRIAL_RESTARTS)
    terms = np.nan_to_num(objective.group_losses(sample.values[:, None], model.prototypes))
    terms *= model.weights
    without = (terms.sum(axis=2, keepdims=True) - terms).argmin(axis=1)[:, stats.group]
    bins = (without + k * np.arange(len(stats.group))).ravel()
    weights = ~np.isnan(sample.values) * (
        1.0 if sample.weights is None else sample.weights[:, None]
    )
    values = np.nan_to_num(sample.values - stats.origin) * weights
    sums, masses = np.array(
        [np.bincount(bins, w.ravel(), k * len(stats.group)) for w in (values, weights)]
    )
    return (sums * per_mass(sums, masses)).reshape(-1, k).sum(axis=1)
