"""A sample of rows as a few standard scores for each variable, whatever its kind."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .._types import Floats, Index, Labels, Mask, Positions
from .rows import Block
from .scaling import ColumnStatistics

MAX_AXES = 4  # of a group
MIN_AXIS = 0.05  # the least variance along an axis, as a share of that along the first

Singles = NDArray[np.float32]


class Scores(NamedTuple):
    """The groups' principal components, in the order of the groups."""

    values: Singles  # (scores, rows): mean 0 and variance 1, with 0 for a gap
    group: Labels
    size: Floats  # each one's variance, as a share of its group's largest
    observed: Mask | None  # (groups, rows), if there are gaps
    shares: Singles  # of the rows' weight
    n_rows: float  # the independent rows of equal weight that the sample is worth
    evenness: Floats  # for each group, the mean distance from its mean, over the root mean square

    @classmethod
    def of(cls, sample: Block, stats: ColumnStatistics) -> Self:
        weights = sample.row_weights
        shares = (weights / weights.sum()).astype(np.float32)
        columns = ((sample.values - stats.origin) / stats.spread).T.astype(np.float32, order="C")
        seen = ~np.isnan(columns) if sample.gaps else None
        if seen is not None:
            columns[~seen] = 0
        _centre(columns, shares, seen)
        scales = stats.spread * np.sqrt(stats.encoding.layout.factors)
        widths = np.bincount(stats.group)
        observed = None if seen is None else seen[stats.lead]
        present = np.ones(len(widths)) if observed is None else observed @ shares
        evenness, parts = np.zeros(len(widths)), []
        for width in np.unique(widths[stats.active]):
            groups = np.flatnonzero(stats.active & (widths == width))
            index = stats.lead[groups, None] + np.arange(width)
            relative = scales[index] / scales[index].max(axis=1, keepdims=True)
            block = columns[index] * relative[..., None].astype(np.float32)
            squares = np.einsum("gcr,gcr->gr", block, block)
            total = np.maximum(squares @ shares * present[groups], 1e-30)
            evenness[groups] = np.sqrt(squares) @ shares / np.sqrt(total)
            parts.append(_components(block, shares, groups, present[groups]))
        values, group, size = map(np.concatenate, zip(*parts, strict=True))
        evenness *= np.bincount(group, minlength=len(widths)) > 0  # the others hardly ever vary
        order = np.argsort(group, kind="stable")
        values = values[order] if len(parts) > 1 else values
        n_rows = _effective_rows(sample.values, weights, stats)
        return cls(values, group[order], size[order], observed, shares, n_rows, evenness)

    @property
    def leading(self) -> Mask:
        """Each group's first score."""
        return np.diff(self.group, prepend=-1) > 0

    @property
    def seen(self) -> Mask | None:
        return None if self.observed is None else self.observed[self.group]

    def take(self, index: Index) -> Self:
        values, group, size = self.values[index], self.group[index], self.size[index]
        return self._replace(values=values, group=group, size=size)

    def bounded(self) -> Self:
        """Return scores that no few rows dominate, with waves of them to show curved links."""
        squashed = np.tanh(self.values / 2)
        first = self._replace(values=squashed).take(self.leading)
        parts = [self._standardized(squashed)]
        earlier = [parts[0].values[self.leading]]
        # More waves would cost a small sample its power, and a wide table its time.
        narrow = len(first.group) <= 32 and self.n_rows >= 200
        for wave in range(2, 5 if narrow else 3 if len(first.group) <= 256 else 2):
            values = np.cos((first.values + 1) * np.float32(wave * np.pi / 2))
            _centre(values, self.shares, first.seen)
            for other in earlier:
                values -= ((values * other) @ self.shares)[:, None] * other
            curved = first._standardized(values)
            earlier.append(curved.values)
            real = np.flatnonzero(curved.values.any(axis=1))  # a flag has no curves
            parts.append(curved.take(real))
        if len(parts) == 1:
            return parts[0]
        values, group, size = (np.concatenate([part[i] for part in parts]) for i in range(3))
        joined = self._replace(values=values, group=group, size=size)
        return joined.take(np.argsort(group, kind="stable"))

    def _standardized(self, values: Singles) -> Self:
        _centre(values, self.shares, self.seen)
        variances = np.square(values) @ self.shares
        values /= np.sqrt(np.where(variances > 1e-8, variances, np.inf))[:, None]
        return self._replace(values=values)

    def squared_correlations(self) -> Singles:
        weighted = self.values * np.sqrt(self.shares)
        return np.square(weighted @ weighted.T)

    def discount_gaps(self, squares: Singles) -> Singles:
        """Lower the r^2 of scores with the same gaps, which agree by chance in their fewer rows."""
        if (seen := self.seen) is None:
            return squares
        weighted = seen * np.sqrt(self.shares)
        both = weighted @ weighted.T
        return squares * np.minimum(np.outer(both.diagonal(), both.diagonal()) / (both + 1e-30), 1)


def _centre(values: Singles, shares: Singles, seen: Mask | None) -> None:
    """Take from each row of `values` its mean, and make its gaps 0, in place."""
    if seen is None:
        values -= (values @ shares)[:, None]
    else:
        values *= seen
        values -= (values @ shares / np.maximum(seen @ shares, 1e-30))[:, None] * seen


def _components(
    block: Singles, shares: Singles, groups: Positions, present: Floats
) -> tuple[Singles, Positions, Floats]:
    """Return the leading components of (groups, columns, rows) values about their means."""
    width = block.shape[1]
    if width > 2 * MAX_AXES:  # one step of subspace iteration comes near enough
        start = np.random.default_rng(0).standard_normal((2 * MAX_AXES, width), np.float32)
        axes = np.linalg.qr(block @ (start @ block * shares).swapaxes(1, 2))[0]
        block = axes.swapaxes(1, 2) @ block
    if width == 1:
        variances = np.square(block) @ shares
    else:
        variances, axes = np.linalg.eigh((block * shares) @ block.swapaxes(1, 2))
        variances, axes = variances[:, ::-1][:, :MAX_AXES], axes[..., ::-1][..., :MAX_AXES]
        block = np.ascontiguousarray(axes.swapaxes(1, 2)) @ block
    # Rounding leaves a little of a variable that is constant in the sample.
    rounding = 1e-9 * np.square(block[:, :1, 0]) + 1e-13
    group, axis = np.nonzero(variances > np.maximum(MIN_AXIS * variances[:, :1], rounding))
    values = block[group, axis]
    values *= np.sqrt(present[group] / variances[group, axis]).astype(np.float32)[:, None]
    return values, groups[group], variances[group, axis] / variances[group, 0]


def _effective_rows(values: Floats, weights: Floats, stats: ColumnStatistics) -> float:
    """Return Kish's effective sample size, with copies of a row counted as its weight."""
    some = np.linspace(0, values.shape[1] - 1, min(values.shape[1], 32)).astype(int)
    part = np.nan_to_num((values[:, some] - stats.origin[some]) / stats.spread[some])
    keys = np.einsum("rc,c->r", part, np.sqrt(np.arange(2, len(some) + 2) + np.pi))
    distinct, copy_of = np.unique(keys, return_inverse=True)
    if len(distinct) < len(keys):
        # Rows of flags or counts agree by chance. Those of a measurement do not.
        levels = 1 + np.count_nonzero(np.diff(np.sort(part.T)), axis=1)
        if levels.max() >= 0.9 * len(distinct) > 10:
            weights = np.bincount(copy_of, weights).astype(float)
    return float(1 / np.square(weights / weights.sum()).sum())
