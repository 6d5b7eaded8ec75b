"""The method in plain NumPy, as the slides and docs/method.md write it. Slow, and easy to check.

Tables are (rows, variables, 2) arrays, and nothing here imports symsom.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import kl_div


def centre_radius(x):
    return np.stack([x.mean(axis=-1), (x[..., 1] - x[..., 0]) / 2], axis=-1)


def mean(x, h):
    return h @ x / h.sum()


def median(x, h):
    order = np.argsort(x)
    return x[order][np.argmax(np.cumsum(h[order]) >= h.sum() * (0.5 - 1e-13))]


def power_centre(p):
    def slope(w, x, h):
        return h @ (np.sign(w - x) * np.abs(w - x) ** (p - 1)) / h.sum()

    return lambda x, h: brentq(slope, x.min() - 1, x.max() + 1, (x, h), xtol=1e-14)


def on_bounds(rule):
    return lambda x, h: np.array([rule(x[:, 0], h), rule(x[:, 1], h)])


def on_centre_radius(rule):
    def prototype(x, h):
        centre, radius = on_bounds(rule)(centre_radius(x), h)
        return np.array([centre - radius, centre + radius])

    return prototype


# Each distance: d(x, w) over the last axis, and the prototype of one variable.
DISTANCES = {
    "euclidean": (lambda x, w: ((x - w) ** 2).sum(-1), on_bounds(mean)),
    "cityblock": (lambda x, w: np.abs(x - w).sum(-1), on_bounds(median)),
    "hausdorff": (lambda x, w: np.abs(x - w).max(-1), on_centre_radius(median)),
    "wasserstein": (
        lambda x, w: (centre_radius(x) - centre_radius(w)) ** 2 @ [1, 1 / 3],
        on_bounds(mean),
    ),
    "kl": (lambda x, w: kl_div(x, w).sum(-1), on_bounds(mean)),
    1.5: (lambda x, w: (np.abs(x - w) ** 1.5).sum(-1), on_bounds(power_centre(1.5))),
    3: (lambda x, w: (np.abs(x - w) ** 3).sum(-1), on_bounds(power_centre(3))),
}


def grid_distances(rows, columns, hexagonal=False, toroidal=False):
    row, column = np.divmod(np.arange(rows * columns), columns)
    height = np.sqrt(3) / 2 if hexagonal else 1
    points = np.column_stack([column + hexagonal * (row % 2) / 2, row * height])
    turns = [-1, 0, 1] if toroidal else [0]
    copies = [points + np.array([i * columns, j * rows * height]) for i in turns for j in turns]
    return np.min([np.linalg.norm(points[:, None] - copy, axis=2) for copy in copies], axis=0)


def map_passes(delta, radius, n_epochs, assignment, bubble=False):
    """The memberships of a map: for the first assignment, and then for each epoch."""
    t_max, t_min = radius
    tail = max(1, n_epochs // 6) if assignment == "auto" else 0
    for t in range(n_epochs + 1):
        T = t_max * (t_min / t_max) ** min(t / (n_epochs - tail), 1)
        K = 1.0 * (delta <= T + 1e-9) if bubble else np.exp(-(delta**2) / (2 * T**2))
        smoothed = assignment == "neighborhood" or t > n_epochs - tail
        yield Hard(K, smoothed)


class Hard:
    def __init__(self, K, smoothed=False):
        self.K, self.smoothed = K, smoothed

    def assign(self, D):
        return (D @ self.K if self.smoothed else D).argmin(axis=1)

    def h(self, labels):
        return self.K[labels]


class Fuzzy:
    def __init__(self, fuzzifier):
        self.fuzzifier = fuzzifier

    def assign(self, D):
        u = D ** (-1 / (self.fuzzifier - 1))
        return u / u.sum(axis=1, keepdims=True)

    def h(self, u):
        return u**self.fuzzifier


def fit(
    X, W, passes, distance="euclidean", weighting="product", scope="global", beta=2.0, reg=0.0,
    scale=True, sample_weight=None, feature_weights=None,
):  # fmt: skip
    """Return the last assignment, the prototypes, the weights, J after each pass, and D.

    That D is without epsilon.
    """
    d, prototype = DISTANCES[distance]
    (n, p, _), m = X.shape, len(W)
    s = np.ones(n) if sample_weight is None else sample_weight
    f = np.ones(p) if feature_weights is None else np.array(feature_weights)
    seen = ~np.isnan(X[..., 0])

    def represent(h):
        return np.array([prototype(X[seen[:, j], j], h[seen[:, j]]) for j in range(p)])

    overall = s @ np.where(seen, d(X, represent(s)), 0) / (s @ seen)
    divisor = overall if scale else 1
    epsilon = max(reg, 1e-12) * overall / divisor if weighting else 0
    beta = np.reshape(beta, (-1, 1))

    def terms(W, epsilon=epsilon):  # (rows, units, variables)
        return np.where(seen[:, None], d(X[:, None], W) / divisor + epsilon, 0)

    def dissimilarities(W, weights, epsilon=epsilon):
        return (f * terms(W, epsilon) * (weights**beta if weighting == "sum" else weights)).sum(2)

    weights = np.full((m, p), 1 / f.sum() if weighting == "sum" else 1.0)
    passes, history = iter(passes), []
    assigned = next(passes).assign(dissimilarities(W, weights))
    for rule in passes:
        h = s[:, None] * rule.h(assigned)
        W = np.array([represent(h[:, r]) if h[:, r].any() else W[r] for r in range(m)])
        S, observed = np.einsum("ir,irj->rj", h, terms(W)), h.T @ seen
        if scope == "global":
            S, observed = S.sum(axis=0), observed.sum(axis=0)
        if weighting:
            S = np.broadcast_to(S / observed, (m, p))
        if weighting == "product":
            weights = np.prod(S**f, axis=1, keepdims=True) ** (1 / f.sum()) / S
        if weighting == "sum":
            weights = S ** (-1 / (beta - 1))
            weights /= (f * weights).sum(axis=1, keepdims=True)
        D = dissimilarities(W, weights)
        assigned = rule.assign(D)
        history.append((s[:, None] * rule.h(assigned) * D).sum())
    return assigned, W, weights * (f > 0), np.array(history), dissimilarities(W, weights, 0)
