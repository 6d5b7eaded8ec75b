"""Small tables for the tests."""

import numpy as np
import pandas as pd

import symsom


def intervals(n=90, p=4, clusters=3, seed=0, gaps=0.0):
    """Positive intervals in overlapping clusters, with variables on different scales."""
    rng = np.random.default_rng(seed)
    centres = rng.normal(0, 2, (clusters, p))[np.arange(n) % clusters] + rng.normal(size=(n, p))
    radii = rng.uniform(0.1, 1, (n, p))
    X = (np.stack([centres - radii, centres + radii], axis=2) + 15) * np.linspace(1, 3, p)[:, None]
    holes = rng.random((n, p)) < gaps
    X[holes & ~holes.all(axis=1, keepdims=True)] = np.nan
    return X


def frame(X):
    columns = (pd.arrays.IntervalArray.from_arrays(*x.T, closed="both") for x in X.swapaxes(0, 1))
    return pd.DataFrame({f"v{j}": column for j, column in enumerate(columns)})


def histograms(means, spreads, seed=0, bins=5):
    """A histogram column whose cells have their own bins and shares."""
    rng = np.random.default_rng(seed)
    cells = []
    for mean, spread in np.broadcast(means, spreads):
        edges = mean + spread * (np.linspace(-1, 1, bins + 1) + rng.uniform(-0.05, 0.05, bins + 1))
        cells.append(symsom.Histogram(edges[:-1], edges[1:], rng.uniform(0.8, 1.2, bins)))
    return pd.array(cells, dtype="histogram")


def mixed(n=60, seed=0):
    """A table with every kind of variable, and the class of each row."""
    rng = np.random.default_rng(seed)
    classes = np.arange(n) % 3
    shares = rng.dirichlet(np.ones(3), n) + 2 * np.eye(3)[classes]
    table = frame(intervals(n, 2, seed=seed)).assign(
        colour=pd.Categorical(np.array(["red", "green", "blue"])[classes]),
        number=10 + 3 * classes + rng.normal(size=n),
        votes=symsom.ModalArray.from_shares(shares, ["a", "b", "c"]),
        ages=histograms(20 + 5 * classes + rng.normal(size=n), 3, seed),
    )
    return table, classes


def distance(name):
    """symsom's distance for one of the transcription's."""
    return name if isinstance(name, str) else symsom.Minkowski(name)


def assert_never_rises(history):
    assert (np.diff(history) <= 1e-9 * np.abs(history[:-1])).all(), history
