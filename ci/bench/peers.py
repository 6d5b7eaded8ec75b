"""Whole fits against the fastest peers. Name workloads to run only those."""

import contextlib
import io
import sys

import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits
from timing import header, ms, race, row

import symsom

with contextlib.redirect_stdout(io.StringIO()):
    import fastersom
    import fcmeans
    import torch
    import xpysom

THREADS = 2
WEIGHTS = {"none": {"weighting": None}, "global": {}, "local": {"scope": "local"}}


def clusters(n, p):
    return symsom.datasets.make_intervals(n, p, as_frame=False, random_state=0).data


def noise(n, p):
    rng = np.random.default_rng(0)
    centres, radii = rng.uniform(-5, 5, (n, p)), rng.uniform(0.1, 1, (n, p))
    return np.stack([centres - radii, centres + radii], axis=2)


def ours(estimator, X, **options):
    return {
        name: lambda weights=weights: estimator(random_state=0, **options, **weights).fit(X)
        for name, weights in WEIGHTS.items()
    }


def large_map(X, grid, epochs):
    flat = X.reshape(len(X), -1).astype(np.float32)  # its own precision, so it converts nothing
    peer = fastersom.SOM(*grid, n_epochs=epochs, random_state=0, device="cpu")
    mine = ours(symsom.SOM, X, grid=grid, n_epochs=epochs)
    return race({"fastersom": lambda: peer.fit(flat), **mine})


def restarts():
    X = clusters(500, 12)
    flat = X.reshape(len(X), -1).astype(np.float32)

    def peer():
        for seed in range(50):
            xpysom.XPySom(5, 8, flat.shape[1], random_seed=seed, xp=np).train(flat, 30)

    return race({"xpysom": peer, **ours(symsom.SOM, X, grid=(5, 8), init="random", n_init=50)})


def per_pass(contenders, rounds):
    """Time whole fits, and divide by the passes that each made."""
    passes = {name: getattr(run(), "n_iter_", 20) for name, run in contenders.items()}
    return {name: time / passes[name] for name, time in race(contenders, rounds).items()}


def hard():
    X = clusters(200_000, 16)
    flat, options = X.reshape(len(X), -1), {"n_clusters": 32, "max_iter": 20, "tol": 0}
    peers = {
        f"scikit-learn {name}": lambda name=name: KMeans(
            init=flat[:32], algorithm=name, **options
        ).fit(flat)
        for name in ("lloyd", "elkan")
    }
    return per_pass({**peers, **ours(symsom.KMeans, X, init=X[:32], **options)}, 5)


def fuzzy():
    X = clusters(200_000, 16)
    flat, options = X.reshape(len(X), -1), {"n_clusters": 32, "max_iter": 20}
    # At the peer's default of 2 it collapses and stops early, so both get symsom's default.
    fuzzifier = symsom.FuzzyCMeans(32, max_iter=1, init=X[:32]).fit(X).fuzzifier_
    peer = fcmeans.FCM(m=fuzzifier, error=1e-9, random_state=0, **options)
    mine = ours(symsom.FuzzyCMeans, X, init=X[:32], fuzzifier=fuzzifier, tol=0, **options)
    return per_pass({"fuzzy-c-means": lambda: peer.fit(flat), **mine}, 3)


WORKLOADS = {
    "M": lambda: large_map(clusters(100_000, 12), (10, 10), 30),
    "L": lambda: large_map(clusters(200_000, 32), (20, 20), 10),
    "noise": lambda: large_map(noise(100_000, 12), (10, 10), 30),
    "S": restarts,
    "K": hard,
    "F": fuzzy,
    "tall": lambda: large_map(clusters(700_000, 3), (6, 9), 15),
    "wide": lambda: large_map(clusters(15_000, 150), (13, 17), 20),
}

if __name__ == "__main__":
    torch.set_num_threads(THREADS)
    header("workload", "peer", "peer, ms", *(f"{name} weights: ms, ratio" for name in WEIGHTS))
    with threadpool_limits(THREADS):
        for workload in sys.argv[1:] or WORKLOADS:
            times = WORKLOADS[workload]()
            peer = min(times.keys() - WEIGHTS, key=times.get)
            ratios = (f"{ms(times[name])}, {times[peer] / times[name]:.1f}x" for name in WEIGHTS)
            row(workload, peer, ms(times[peer]), *ratios)
