"""Which variables carry a table's structure, by evidence that none can supply for itself.

Where rows form groups, the variables that tell the groups apart depend on each other, and noise
depends on nothing. docs/method.md gives the rule.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betainccinv, chdtri

from .._encoding.variables import Category
from .._kernels import serial_blas
from .._types import Floats, Labels, Mask, Positions
from .moments import Moments, per_mass
from .rows import Rows
from .scaling import ColumnStatistics
from .scores import Scores, Singles

MIN_ROWS, MAX_ROWS, SAMPLE_VALUES = 300, 1000, 2**18
MAX_COMPARED = 1024  # scores that are all compared with each other
MAX_COPIES = 3  # so few linked variables may be one measurement, taken again
# In multiples of the least r^2 that is significant:
FAINT = 1.5  # the strongest link of a table must be more
CLEAR = 4  # and the usual one this, times the share of linked variables, to rule out the rest
UNIFORM = 0.75**0.5  # the evenness of a uniform variable
MIN_CLUMPING = 5  # standard errors, and more where more variables are tried


class Relevance(NamedTuple):
    evidence: Floats  # for each group, from 0 for noise to 1. If none stands out, each has 1
    weights: Floats  # for each group, from 0 to 1
    linked: bool  # whether any variables depend on each other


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
        evidence, margins = _dependence(scores, stats)
    linked, count = evidence > 0, np.count_nonzero(stats.active)
    weights = (scores.evenness / UNIFORM).clip(0.01, 1)
    share = np.count_nonzero(linked) / count
    if share > 1 / 3 and np.median(margins[linked]) < CLEAR * share:
        # Most links are faint, so the test misses others like them, and silence proves little.
        evidence = np.maximum(evidence, 0.01)
    elif (alone := _clumped_alone(scores, stats, linked)).any():
        evidence[alone] = 1
        weights[~alone] /= MAX_COPIES  # or a few copies of one noise would outvote it
    evidence = np.where(stats.active & evidence.any(), evidence, 1)
    weights = np.where(stats.active & ~_set_by_hand(stats), weights * (evidence > 0), 1)
    # Rounded, so that the order of a sum cannot change them.
    return Relevance(evidence.round(3), weights.round(2), bool(linked.any()))


def explained(moments: Moments, stats: ColumnStatistics) -> Floats:
    """Return the share of each group's variance that lies between the units. Gaps lower it."""
    sums, masses = moments.sums / stats.spread, moments.masses
    mean = per_mass(sums.sum(axis=0), masses.sum(axis=0))
    between = (
        per_mass(np.square(sums - mean * masses), masses).sum(axis=0) / masses.sum(axis=0).max()
    )
    variances = stats.encoding.layout.factors * stats.spread**2
    shares = np.bincount(stats.group, between * variances) / np.bincount(stats.group, variances)
    return np.where(shares > 1e-12, shares, 0)


def _dependence(scores: Scores, stats: ColumnStatistics) -> Floats:
    """Return what `_links` does, for each group."""
    results = np.zeros((2, len(stats.lead)))
    if scores.n_rows >= 4 and len(scores.group):
        scores = scores.bounded()
        count = len(scores.group)
        for part in np.array_split(np.arange(count), -(-count // MAX_COMPARED)):
            some = scores.take(slice(part[0], part[-1] + 1))
            for result, found in zip(results, _links(some, stats), strict=True):
                np.maximum.at(result, some.group, found)
    return results


def _links(scores: Scores, stats: ColumnStatistics) -> tuple[Floats, Floats]:
    """Return each score's strongest correlation, and how many times over it is significant.

    Both are 0 for one that is not linked to a large set of variables.
    """
    n, leading = scores.n_rows, scores.leading
    group, count = np.cumsum(leading) - 1, np.count_nonzero(leading)
    variable = stats.encoding.layout.variable[scores.group]
    squares = scores.squared_correlations()
    # The chance of keeping a noise variable. With more rows, a real one passes a harder test.
    level = min(0.1, (32 / n) ** 3) / 2
    # It is spent once on the pairs of leading scores, and once on all the other pairs.
    pairs = count * np.array([1, max((len(group) / count) ** 2 - 1, 1)])
    critical = betainccinv(0.5, n / 2 - 1, level / pairs).astype(np.float32)
    others = _discount_tails(scores.discount_gaps(squares), scores, critical[0])
    others[variable[:, None] == variable] = 0
    margins = others / np.where(leading[:, None] & leading, *critical)
    if margins.max() < FAINT:
        return np.zeros(len(group)), np.zeros(len(group))
    linked = margins > 1
    kept = _in_large_sets(others * linked, group, scores.size, _set_by_hand(stats)[scores.group])

    # Many faint links to those variables count too. By chance, a sum of r^2 is about a multiple
    # of a chi-squared (Satterthwaite).
    weights = (kept * scores.size).astype(np.float32)
    expected = np.maximum(weights.sum() - np.bincount(variable, weights)[variable], 1e-3)
    multiple = weights @ squares @ weights / weights.sum()
    least = multiple * chdtri(expected / multiple, level * count / len(group))
    pooled = (n - 1) * (others @ weights) / np.maximum(least, 1e-3)
    kept |= pooled > 1
    rest = np.flatnonzero(leading & (np.bincount(group, kept) == 0)[group])
    if _faintly_linked((n - 1) * (others[rest] * ~linked[rest])[:, rest]):
        kept[:] = True
    correlations = np.sqrt((others * weights).max(axis=1) * scores.size)
    return kept * correlations, kept * np.maximum(margins.max(axis=1), pooled)


def _in_large_sets(links: Singles, group: Positions, size: Floats, vouched: Mask) -> Mask:
    """Say which scores are in a linked set that is more than a few copies of one measurement.

    A set's strength is the sum of its groups' strongest r^2, given as `links`.
    """
    roots, strengths = np.sqrt(size, dtype=np.float32), np.zeros(group[-1] + 1)
    np.maximum.at(strengths, group, (links * roots).max(axis=1) * roots)
    sets = _connected_sets((links > 0) | (group[:, None] == group), strengths[group] > 0)
    totals = np.bincount(sets, (strengths / np.bincount(group))[group])
    large = totals >= min(totals.max() / 2, MAX_COPIES)
    large[sets[vouched & (sets > 0)]] = True
    return large[sets]


def _faintly_linked(statistics: Singles) -> bool:
    """Say whether the pairs' n r^2, none significant alone, are too high in all to be chance."""
    pairs = len(statistics) * (len(statistics) - 1) // 2
    return bool(pairs and statistics.sum() / 2 > max(2 * pairs, chdtri(pairs, 1e-5)))


def _discount_tails(squares: Singles, scores: Scores, critical: float) -> Singles:
    """Lower the r^2 of long-tailed scores: two rare flags that meet in one row have a high one.

    This is Cornish and Fisher's term for skewness, with a two-sided tail counted like a skew.
    """
    cubes = np.square(scores.values) * scores.values
    skews = np.maximum(np.abs(cubes @ scores.shares), np.abs(cubes) @ scores.shares - 1.6)
    factors = np.outer(skews * np.float32(np.sqrt(critical) / 6), skews) + 1
    return squares / np.square(factors, out=factors)


def _connected_sets(linked: Mask, among: Mask) -> Labels:
    """Number the connected sets from 1. On a dense graph this is far quicker than SciPy's."""
    sets = np.zeros(len(linked), np.int32)
    while (reached := among & (sets == 0)).any():
        number, reached = sets.max() + 1, np.arange(len(sets)) == reached.argmax()
        while reached.any():
            sets[reached] = number
            reached = linked[reached].any(axis=0) & (sets == 0)
    return sets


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
