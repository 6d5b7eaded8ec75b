"""Whole fits against the fastest peers. Name parts (maps, kmeans, synthetic) to run only those.

Everybody gets the same float32 table, which is what the peers are quickest on.
"""

import contextlib
import io
import sys
import warnings
from functools import partial

import numpy as np
import tables
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits
from timing import header, ms, race, ratio, row

import symsom

with contextlib.redirect_stdout(io.StringIO()):
    import fastersom
    import fcmeans
    import superkmeans
    import torch
    import xpysom

THREADS = 2
PASSES = 20
WEIGHTS = {"default": {}, "local": {"weighting": "product", "scope": "local"}}
REAL = {
    "flights": tables.flights,
    "aircraft's months": tables.aggregated_flights,
    "patches, 3 x 3": partial(tables.patches, 120_000, 3),
    "patches, 6 x 6": partial(tables.patches, 70_000, 6),
    "patches, 11 x 11": partial(tables.patches, 40_000, 11),
    "MNIST": tables.mnist,
    "patches, 18 x 18": partial(tables.patches, 20_000, 18),
}


def flat(X):
    return X.reshape(len(X), -1)


def shape(X):
    return f"{len(X):,} x {flat(X).shape[1]}"


def clusters(n, p):
    made = symsom.datasets.make_intervals(n, p, as_frame=False, random_state=0)
    return made.data.astype(np.float32)


def ours(estimator, X, **options):
    return {
        name: lambda weights=weights: estimator(random_state=0, **options, **weights).fit(X)
        for name, weights in WEIGHTS.items()
    }


def report(name, times):
    peer = min(times.keys() - WEIGHTS, key=times.get)
    leads = (f"{ms(times[own])} ({ratio(times[peer] / times[own])})" for own in WEIGHTS)
    row(*name, peer, ms(times[peer]), *leads)


def columns(*names):
    header(*names, "fastest peer", "peer, ms", "default weights, ms", "local weights, ms")


def a_map(X, grid, epochs=30):
    peer = fastersom.SOM(*grid, n_epochs=epochs, random_state=0, device="cpu")
    mine = ours(symsom.SOM, X, grid=grid, n_epochs=epochs)
    return race({"fastersom": lambda: peer.fit(flat(X)), **mine}, 3)


def k_means(X, k):
    start = X[np.random.default_rng(0).choice(len(X), k, replace=False)]
    options = {"n_clusters": k, "max_iter": PASSES, "tol": 0}
    fits = {
        f"scikit-learn {name}": lambda name=name: KMeans(
            init=flat(start), algorithm=name, **options
        ).fit(flat(X))
        for name in ("lloyd", "elkan")
    }
    # It takes no start. It must use every row in every pass, as the others do.
    whole = {"sampling_fraction": 1.0, "max_points_per_cluster": len(X), "early_termination": False}
    fits["superkmeans"] = lambda: superkmeans.SuperKMeans(
        k, flat(X).shape[1], hierarchical=False, iters=PASSES, n_threads=THREADS, **whole
    ).train(flat(X))
    return twenty_passes({**fits, **ours(symsom.KMeans, X, init=start, **options)})


def twenty_passes(contenders):
    """Time whole fits. One that converges sooner is charged for the passes that it saved."""
    passes = {name: getattr(run(), "n_iter_", PASSES) for name, run in contenders.items()}
    return {name: time * PASSES / passes[name] for name, time in race(contenders, 3).items()}


def restarts():
    X = clusters(500, 12)

    def peer():
        for seed in range(50):
            xpysom.XPySom(5, 8, 24, random_seed=seed, xp=np).train(flat(X), 30)

    return race({"xpysom": peer, **ours(symsom.SOM, X, grid=(5, 8), init="random", n_init=50)})


def fuzzy():
    X, options = clusters(200_000, 16), {"n_clusters": 32, "max_iter": PASSES}
    # At the peer's default of 2 it collapses and stops early, so both get symsom's default.
    fuzzifier = symsom.FuzzyCMeans(32, max_iter=1, init=X[:32]).fit(X).fuzzifier_
    peer = fcmeans.FCM(m=fuzzifier, error=1e-9, random_state=0, **options)
    mine = ours(symsom.FuzzyCMeans, X, init=X[:32], fuzzifier=fuzzifier, tol=0, **options)
    return twenty_passes({"fuzzy-c-means": lambda: peer.fit(flat(X)), **mine})


def maps():
    columns("table", "rows x columns")
    for name, load in REAL.items():
        X = load()
        report((name, shape(X)), a_map(X, (18, 24)))


def kmeans():
    columns("table", "clusters")
    for name, load in REAL.items():
        X = load()
        for k in 40, 160:
            report((name, k), k_means(X, k))


def synthetic():
    columns("workload")
    report(["M"], a_map(clusters(100_000, 12), (10, 10)))
    report(["L"], a_map(clusters(200_000, 32), (20, 20), 10))
    report(["S"], restarts())
    report(["K"], k_means(clusters(200_000, 16), 32))
    report(["F"], fuzzy())


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".* far rows? had no weight")
    torch.set_num_threads(THREADS)
    parts = {part.__name__: part for part in (maps, kmeans, synthetic)}
    with threadpool_limits(THREADS):
        for part in sys.argv[1:] or parts:
            parts[part]()
