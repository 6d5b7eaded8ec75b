"""Which variables carry a table's structure, by evidence that none can supply for itself.

Where rows form groups, the variables that tell the groups apart depend on each other, and noise
depends on nothing. docs/method.md gives the rule.
"""

from typing import NamedTuple

import numpy as np

from .._encoding.variables import Category
from .._kernels import serial_blas
from .._types import Floats, Mask
from .links import MAX_COPIES, dependence
from .moments import Moments, per_mass
from .rows import Rows
from .scaling import ColumnStatistics
from .scores import Scores

MIN_ROWS, MAX_ROWS, SAMPLE_VALUES = 300, 1000, 2**18
# To rule out the rest, the usual link must be this many times the least r^2 that is significant,
# or less in proportion if not all variables are linked.
CLEAR = 4
UNIFORM = 0.75**0.5  # the evenness of a uniform variable
MIN_CLUMPING = 5  # standard errors, and more where more variables are tried


class Relevance(NamedTuple):
    evidence: Floats  # for each group, from 0 for noise to 1. If none stands out, each has 1
    weights: Floats  # for each group, from 0 to 1
    linked: bool  # whether any variables depend on each other
    alone: bool = False  # whether any holds clusters by itself


def sample_size(width: int) -> int:
    return min(max(SAMPLE_VALUES // width, MIN_ROWS), MAX_ROWS)


def _set_by_hand(stats: ColumnStatistics) -> Mask:
    """Return the groups that `feature_weights` singles out."""
    weights = np.broadcast_to(stats.scaling.feature_weights, stats.active.shape)
    return (weights != 1) & (len(np.unique(weights[stats.active])) > 1)


def assess(rows: Rows, stats: ColumnStatistics) -> Relevance:
    alike = np.ones(len(stats.lead))
    if np.count_nonzero(stats.active) < 2:
        return Relevance(alike, alike, False)
    with serial_blas():
        scores = Scores.of(rows.sample(sample_size(len(stats.group))), stats)
        evidence, margins = dependence(scores, stats, _set_by_hand(stats))
    linked, count = evidence > 0, np.count_nonzero(stats.active)
    weights = (scores.evenness / UNIFORM).clip(0.01, 1)
    alone = np.zeros_like(linked)
    share = np.count_nonzero(linked) / count
    if share > 1 / 3 and np.median(margins[linked]) < CLEAR * share:
        # Most links are faint, so the test misses others like them, and silence proves little.
        evidence = np.maximum(evidence, 0.01)
    elif (alone := _clumped_alone(scores, stats, linked)).any():
        evidence[alone] = 1
        weights[~alone] /= MAX_COPIES  # or a few copies of one noise would outvote it
    evidence = np.where(stats.active & evidence.any() & ~_set_by_hand(stats), evidence, 1)
    weights = np.where(stats.active & ~_set_by_hand(stats), weights * (evidence > 0), 1)
    # Rounded, so that the order of a sum cannot change them.
    return Relevance(evidence.round(3), weights.round(2), bool(linked.any()), bool(alone.any()))


def explained(moments: Moments, stats: ColumnStatistics) -> Floats:
    """Return the share of each group's variance that lies between the units. Gaps lower it."""
    sums, masses = moments.sums / stats.spread, moments.masses
    mean = per_mass(sums.sum(axis=0), masses.sum(axis=0))
    between = per_mass(np.square(sums - mean * masses), masses).sum(axis=0)
    between /= masses.sum(axis=0).max()
    variances = stats.encoding.layout.factors * stats.spread**2
    shares = np.bincount(stats.group, between * variances) / np.bincount(stats.group, variances)
    return np.where(shares > 1e-12, shares, 0)


def _clumped_alone(scores: Scores, stats: ColumnStatistics, linked: Mask) -> Mask:
    """Find the unlinked variables that hold clusters by themselves.

    A shuffled copy has clumps too, so theirs must be far clearer than any linked variable's.
    """
    least = MIN_CLUMPING + np.log(np.count_nonzero(stats.active)) / 2
    clumping = _clumping(scores, stats, ~linked)
    if clumping.max() > least:
        least = max(least, 2 * _clumping(scores, stats, linked).max())
    return clumping > least


def _clumping(scores: Scores, stats: ColumnStatistics, among: Mask) -> Floats:
    """Return, in standard errors, how much each group's values thin out between two clumps.

    A flag or a category has clumps by its nature, so it scores 0.
    """
    encoding, clumping = stats.encoding, np.zeros(len(among))
    measured = np.array([not isinstance(variable, Category) for variable in encoding.variables])
    scores = scores.take((among & measured[encoding.layout.variable])[scores.group])
    count = len(scores.shares)
    window = int(2 * np.sqrt(count))
    if not len(scores.group) or count < 3 * window:
        return clumping
    seen = scores.seen
    values = np.sort(scores.values if seen is None else np.where(seen, scores.values, np.nan))
    steps = np.diff(values)
    # Tied values are as wide as the rounding that made them.
    rounding = steps.min(axis=1, keepdims=True, where=steps > 1e-5, initial=1)
    widths = values[:, window:] - values[:, :-window] + rounding
    before = np.fmin.accumulate(widths, axis=1)
    after = np.fmin.accumulate(widths[:, ::-1], axis=1)[:, ::-1]
    ratios = np.fmax.reduce(widths / np.maximum(before, after), axis=1, initial=1)
    real = (np.count_nonzero(steps > 1e-5, axis=1) >= 10) & (ratios > 2.1)
    depths = np.log(ratios) * np.sqrt(window * scores.n_rows / count)
    np.maximum.at(clumping, scores.group, depths * real)
    return clumping
