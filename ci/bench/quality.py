"""How good the defaults' results are beside the peers'. Name parts to run only those."""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from local_data import local_data
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from timing import header, row

import symsom
from symsom import datasets
from symsom.metrics import corrected_rand

MAPS = [((4, 6), 30), ((10, 15), 30), ((20, 20), 10)]  # grid, epochs
MAP_SEEDS, CLASS_SEEDS = range(3), range(5)
LABELLED = "fish car cities33 fungi china_temp iris_intervals horses mushroom abalone"


def bounds(table):
    return np.stack([np.c_[cells.array.left, cells.array.right] for _, cells in table.items()], 1)


def scaled(X):
    """Centre each variable and give it unit dispersion, as scale=True does."""
    centred = X - X.mean(axis=(0, 2), keepdims=True)
    return centred / np.sqrt(X.var(axis=0).sum(axis=1, keepdims=True))


def columns(X):
    return X.reshape(len(X), -1)


# Each returns its prototypes with the grid's rows and columns as the first two axes.


def by_symsom(X, grid, epochs, seed):
    som = symsom.SOM(grid, weighting=None, n_epochs=epochs, random_state=seed).fit(X)
    return som.prototypes_.reshape(*grid, -1)


def by_minisom(X, grid, epochs, seed):
    from minisom import MiniSom

    som = MiniSom(*grid, X[0].size, random_seed=seed)
    som.train(columns(X), epochs, random_order=True, use_epochs=True)
    return som.get_weights()


def by_somoclu(X, grid, epochs, seed):
    from somoclu import Somoclu

    som = Somoclu(n_rows=grid[0], n_columns=grid[1])  # it takes no seed
    som.train(columns(X).astype(np.float32), epochs)
    return som.codebook


def by_fastersom(X, grid, epochs, seed):
    from fastersom import SOM

    som = SOM(*grid, n_epochs=epochs, random_state=seed, device="cpu")
    return som.fit(columns(X).astype(np.float32)).weights_.reshape(*grid, -1)


TRAINERS = {
    "symsom": by_symsom,
    "MiniSom": by_minisom,
    "somoclu": by_somoclu,
    "fastersom": by_fastersom,
}


def errors(X, codebook):
    """Return the mean distance to the nearest cell, and the share of rows whose nearest two
    cells do not touch at a side or a corner."""
    distances = cdist(columns(X), codebook.reshape(-1, X[0].size))
    nearest = np.argsort(distances, axis=1, kind="stable")[:, :2]
    steps = np.abs(np.diff(np.unravel_index(nearest, codebook.shape[:2])))
    return distances.min(axis=1).mean(), (steps.max(axis=0) > 1).mean()


def maps(title, fetch):
    X = scaled(bounds(fetch().data))
    print(f"\nQuantization and topographic error on {title}; the mean of {len(MAP_SEEDS)} seeds.")
    header("grid", "epochs", *TRAINERS, "better than symsom on both")
    for grid, epochs in MAPS:
        found = {
            name: np.mean([errors(X, train(X, grid, epochs, seed)) for seed in MAP_SEEDS], axis=0)
            for name, train in TRAINERS.items()
        }
        better = [name for name, pair in found.items() if (pair < found["symsom"]).all()]
        cells = ("{:.4f}, {:.3f}".format(*pair) for pair in found.values())
        row("{} x {}".format(*grid), epochs, *cells, ", ".join(better) or "none")


def labelled_tables():
    if folder := os.environ.get("SYMSOM_TEST_DATA"):
        for name in LABELLED.split():
            table = symsom.read_table(Path(folder, "tables", f"{name}.csv"))
            yield name, table.drop(columns="class"), table["class"]
    else:
        for name in "fish", "cars", "city_temperatures", "china_temperatures":
            data = getattr(datasets, f"fetch_{name}")()
            yield name, data.data, data.target
    cancer = datasets.load_breast_cancer_intervals()
    yield "breast cancer", cancer.data, cancer.target


def recovery(X, classes, copies, seed):
    """Return scikit-learn's and symsom's corrected Rand, with shuffled copies of each variable."""
    rng, k = np.random.default_rng(seed), pd.Series(classes).nunique()
    noise = [rng.permutation(X[:, [j]]) for _ in range(copies) for j in range(X.shape[1])]
    X = np.concatenate([X, *noise], axis=1)
    theirs = KMeans(k, n_init=20, random_state=seed).fit(columns(scaled(X)))
    ours = symsom.KMeans(k, random_state=seed).fit(X)
    return [corrected_rand(classes, model.labels_) for model in (theirs, ours)]


def classes():
    print(
        f"\nCorrected Rand of KMeans against known classes; the mean of {len(CLASS_SEEDS)} seeds."
    )
    header("table", "scikit-learn", "symsom", "with noise: scikit-learn", "with noise: symsom")
    scores = []
    for name, table, known in labelled_tables():
        runs = [[recovery(bounds(table), known, n, seed) for n in (0, 3)] for seed in CLASS_SEEDS]
        scores.append(np.mean(runs, axis=0).ravel())
        row(name, *(f"{score:.3f}" for score in scores[-1]))
    mean = np.mean(scores, axis=0)
    row("mean", *(f"{score:.3f}" for score in mean))
    row("ratio", "", f"{mean[1] / mean[0]:.2f}x", "", f"{mean[3] / mean[2]:.2f}x")


PARTS = {
    "stations": lambda: maps("the WMO stations", datasets.fetch_climate_normals),
    "china": lambda: maps("China's temperatures", datasets.fetch_china_temperatures),
    "classes": classes,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - PARTS.keys():
        sys.exit(f"no part is named {min(unknown)}: choose among {', '.join(PARTS)}")
    with local_data():
        for part in sys.argv[1:] or PARTS:
            PARTS[part]()
