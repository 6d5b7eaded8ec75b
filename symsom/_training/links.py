"""Test which variables of a sample depend on others."""

import numpy as np
from scipy.special import betainccinv, chdtri

from .._types import Floats, Labels, Mask, Positions
from .scaling import ColumnStatistics
from .scores import Scores, Singles

MAX_COMPARED = 1024  # scores that are all compared with each other
MAX_COPIES = 3  # so few linked variables may be one measurement, taken again
COPY = 0.9999  # the r^2 of a variable with itself in other units
FAINT = 1.5  # times the least r^2 that is significant: a table with no more has no links


def dependence(scores: Scores, stats: ColumnStatistics, set_by_hand: Mask) -> Floats:
    """Return each group's strongest correlation, and how many times over it is significant.

    Both are 0 unless it is linked to a large set of variables, or to a group that is `set_by_hand`.
    """
    results = np.zeros((2, len(stats.lead)))
    if scores.n_rows >= 4 and len(scores.group):
        scores = scores.bounded()
        count = len(scores.group)
        for part in np.array_split(np.arange(count), -(-count // MAX_COMPARED)):
            some = scores.take(slice(part[0], part[-1] + 1))
            for result, found in zip(results, _links(some, stats, set_by_hand), strict=True):
                np.maximum.at(result, some.group, found)
    return results


def _links(scores: Scores, stats: ColumnStatistics, set_by_hand: Mask) -> tuple[Floats, Floats]:
    """Return what `dependence` does, for each score."""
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
    # A copy, such as the other dummy of a flag, is evidence that a variable supplies for itself.
    others[(variable[:, None] == variable) | (squares > COPY)] = 0
    margins = others / np.where(leading[:, None] & leading, *critical)
    if margins.max() < FAINT:
        return np.zeros(len(group)), np.zeros(len(group))
    linked = margins > 1
    kept = _in_large_sets(others * linked, group, scores.size, set_by_hand[scores.group])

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


def _in_large_sets(links: Singles, group: Positions, size: Floats, set_by_hand: Mask) -> Mask:
    """Say which scores are in a linked set that is more than a few copies of one measurement.

    A set's strength is the sum of its groups' strongest r^2, given as `links`.
    """
    roots, strengths = np.sqrt(size, dtype=np.float32), np.zeros(group[-1] + 1)
    np.maximum.at(strengths, group, (links * roots).max(axis=1) * roots)
    sets = _connected_sets((links > 0) | (group[:, None] == group), strengths[group] > 0)
    totals = np.bincount(sets, (strengths / np.bincount(group))[group])
    large = totals >= min(totals.max() / 2, MAX_COPIES)
    large[sets[set_by_hand & (sets > 0)]] = True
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
