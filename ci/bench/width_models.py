"""The cases of width.py that fit a model or use one."""

import copy
import io
import pickle
from functools import partial
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import sklearn.cluster
import sklearn.metrics
from scipy.cluster.hierarchy import ward
from scipy.spatial.distance import cdist

import symsom
from symsom import SOM, FuzzyCMeans, Grid, KMeans, metrics, plot
from symsom.datasets import make_intervals

matplotlib.use("agg")
GRID = (10, 10)


def array(n, p=12):
    return make_intervals(n, p, as_frame=False, random_state=0).data


def frame(n, p=12):
    return make_intervals(n, p, random_state=0).data


def with_gaps(X):
    return np.where(np.random.default_rng(0).random(X.shape[:2])[..., None] < 0.1, np.nan, X)


def histograms(n, p, bins=8):
    """Return histograms whose bins and shares differ from cell to cell."""
    rng, offsets = np.random.default_rng(0), np.arange(n + 1) * bins

    def column(starts):
        edges = starts[:, None] + rng.uniform(0.1, 1, (n, bins + 1)).cumsum(axis=1)
        parts = edges[:, :-1], edges[:, 1:], rng.dirichlet(np.ones(bins), n)
        return symsom.HistogramArray.from_bins(offsets, *map(np.ravel, parts))

    return pd.DataFrame({f"h{j}": column(x) for j, x in enumerate(array(n, p)[..., 0].T)})


def modal_values(n, p):
    shares = np.random.default_rng(0).dirichlet(np.ones(4), (p, n))
    cells = (symsom.ModalArray.from_shares(part, list("abcd")) for part in shares)
    return pd.DataFrame(dict(enumerate(cells))).add_prefix("m")


def categories(n, p):
    codes = np.digitize(array(n, p)[..., 0], [-3, -1, 1, 3])
    return pd.DataFrame(codes).add_prefix("c").astype("category")


def som(X, grid=GRID, **options):
    return partial(SOM(grid, random_state=0, **options).fit, X)


def products(X, units, passes):
    """Return the yardstick of a fit: float32 products of each row with each unit, and no more."""
    rows = X.reshape(len(X), -1).astype(np.float32)
    others = np.resize(rows, (units, rows.shape[1])).T
    slabs = np.array_split(rows, len(rows) * units // 2**18 + 1)

    def multiply():
        for slab in slabs * passes:
            slab @ others

    return "BLAS products", multiply


def maps(n):
    """Maps of 10 x 10 cells on 12 intervals, 30 epochs."""
    X = array(n)
    default = "default fit", som(X)
    yield *default, products(X, 100, 31)
    for option, values in {
        "distance": ["wasserstein", "cityblock", "hausdorff"],
        "weighting": [None, "product", "sum"],
        "scope": ["local"],
        "weight_by": ["component"],
        "assignment": ["nearest", "neighborhood"],
        "init": ["random"],
    }.items():
        for value in values:
            yield f"{option}={value}", som(X, **{option: value}), default
    yield "distance=kl", som(X - X.min(), distance="kl"), default
    yield "hexagonal torus", som(X, Grid(*GRID, lattice="hexagonal", toroidal=True)), default
    yield "bubble", som(X, Grid(*GRID, neighborhood="bubble")), default
    yield "10% gaps", som(with_gaps(X)), default
    yield "DataFrame", som(frame(n)), default
    yield "float32", som(X.astype(np.float32)), default
    yield "sample weights", partial(som(X), sample_weight=np.linspace(1, 2, n)), default


def kinds(n):
    """Maps of 10 x 10 cells on 12 variables of each kind, 30 epochs."""
    default = "12 intervals", som(frame(n))
    yield "numbers", som(array(n)[..., 0]), default
    yield "categories", som(categories(n, 12)), default
    yield "modal values", som(modal_values(n, 12)), default
    yield "histograms", som(histograms(n, 12)), default
    mixed = [make(n, 3) for make in (frame, categories, modal_values, histograms)]
    yield "all kinds", som(pd.concat(mixed, axis=1)), default


def searched(n):
    """Maps of 5 x 5 cells on 12 intervals, 10 epochs, under the dearer distances."""
    X = array(n)
    fit = partial(som, X, (5, 5), n_epochs=10)
    default = "Euclidean fit", fit()

    def squares(x, w):
        return np.square(x - w)

    def mean(x, weights):
        return x @ weights / weights.sum()

    for name, distance in {
        "Minkowski(3)": symsom.Minkowski(3),
        "Minkowski(1.5)": symsom.Minkowski(1.5),
        "InnerProduct": symsom.InnerProduct(np.eye(12) + 0.1),
        "mahalanobis": "mahalanobis",
        "Separable with a rule": symsom.Separable(squares, mean),
        "Separable": symsom.Separable(squares),
    }.items():
        yield name, fit(distance=distance), default
    yield "local mahalanobis", fit(distance="mahalanobis", scope="local"), default


def clusters(n):
    """Eight clusters of 12 intervals: one start and at most 20 passes, unless by default."""
    X, once = array(n), {"n_init": 1, "max_iter": 20, "tol": 0, "random_state": 0}
    flat = X.reshape(n, -1)
    peer = "scikit-learn", partial(sklearn.cluster.KMeans(8, **once).fit, flat)
    yield "KMeans", partial(KMeans(8, **once).fit, X), peer
    yield "KMeans, city-block", partial(KMeans(8, distance="cityblock", **once).fit, X), peer
    yield "KMeans, 10% gaps", partial(KMeans(8, **once).fit, with_gaps(X)), peer
    yield "FuzzyCMeans", partial(FuzzyCMeans(8, **once).fit, X), peer
    median = FuzzyCMeans(8, distance="cityblock", **once)
    yield "FuzzyCMeans, city-block", partial(median.fit, X), peer
    ten = sklearn.cluster.KMeans(8, n_init=10, random_state=0)
    peer = "scikit-learn, 10 starts", partial(ten.fit, flat)
    yield "KMeans by default", partial(KMeans(8, random_state=0).fit, X), peer
    yield "FuzzyCMeans by default", partial(FuzzyCMeans(8, random_state=0).fit, X), peer


def variables(p):
    """Maps of 5 x 5 cells on 500 rows, or of 3 x 3 on 60 rows of histograms."""
    X, table = array(500, p), frame(500, p)
    on_array = "fit on an array", som(X, (5, 5))
    yield *on_array, products(X, 25, 31)
    yield "fit on a DataFrame", som(table, (5, 5)), on_array
    yield "fit on histograms", som(histograms(60, p), (3, 3))
    one = "one row of an array", partial(on_array[1]().predict, X[:1])
    yield "predict one row of a DataFrame", partial(som(table, (5, 5))().predict, table[:1]), one


def cells(m):
    """Square maps on 10,000 rows of 12 intervals."""
    X, side = array(10_000), round(m**0.5)
    fit = som(X, (side, side))
    yield "fit", fit, products(X, side**2, 31)
    model = fit()
    peer = "SciPy's Ward", partial(ward, model.prototypes_.reshape(side**2, -1))
    # A map keeps its tree, so each call takes a copy that has none yet.
    yield "superclusters(4)", lambda: copy.deepcopy(model).superclusters(4), peer
    yield "superclusters()", lambda: copy.deepcopy(model).superclusters(), peer


def methods(n):
    """A fitted map of 10 x 10 cells, or 8 fuzzy clusters, on 12 intervals."""
    X, table, classes = array(n), frame(n), np.arange(n) % 20
    flat = X.reshape(n, -1)
    model, named = som(X)(), som(table)()
    fuzzy = FuzzyCMeans(8, n_init=1, max_iter=10, random_state=0).fit(X)
    peer = sklearn.cluster.KMeans(100, n_init=1, max_iter=1, random_state=0).fit(flat[:1000])
    nearest = "scikit-learn's predict", partial(peer.predict, flat)
    one = "scikit-learn's, one row", partial(peer.predict, flat[:1])
    distances = "scikit-learn's transform", partial(peer.transform, flat)
    yield "predict", partial(model.predict, X), nearest
    yield "predict, DataFrame", partial(named.predict, table), nearest
    bounds = pd.DataFrame(flat[:1000]).add_prefix("x")
    framed = sklearn.cluster.KMeans(100, n_init=1, max_iter=1, random_state=0).fit(bounds)
    one_framed = "scikit-learn's, one row of a DataFrame", partial(framed.predict, bounds[:1])
    yield "predict one row", partial(model.predict, X[:1]), one
    yield "predict one row, DataFrame", partial(named.predict, table[:1]), one_framed
    yield "transform", partial(model.transform, X), distances
    yield "score", partial(model.score, X), nearest
    yield "impute", partial(model.impute, with_gaps(X)), nearest
    yield "predict_proba", partial(fuzzy.predict_proba, X), nearest
    yield "partial_fit", partial(copy.deepcopy(model).partial_fit, X), nearest
    yield "summary", named.summary
    for method in "predict_group", "score_samples", "contributions":
        yield method, partial(getattr(model, method), X), nearest
    yield "stats.describe", partial(symsom.stats.describe, table), nearest
    yield "stats.corr", partial(symsom.stats.corr, table), nearest
    yield "Encoder", partial(symsom.Encoder().fit_transform, table), nearest
    few = min(n, 5000)
    squares = "SciPy's cdist", partial(cdist, flat[:few], flat[:few], "sqeuclidean")
    yield "pairwise_distances", partial(symsom.stats.pairwise_distances, X[:few]), squares
    fit = "the map's fit", som(X)
    yield "select_k", partial(symsom.select_k, model, X, range(2, 9)), fit
    yield "stability", partial(symsom.stability, model, X), fit
    yield "SOMClassifier", partial(symsom.SOMClassifier(GRID).fit, X, classes), fit
    path, other = Path("map.symsom"), Path("map.pickle")
    dump = "pickle.dumps", lambda: other.write_bytes(pickle.dumps(named))
    yield "save", partial(symsom.save, named, path), dump
    undump = "pickle.loads", lambda: pickle.loads(other.read_bytes())
    yield "load", partial(symsom.load, path), undump
    for metric in "quantization_error", "topographic_error", "explained_dispersion":
        yield metric, partial(getattr(metrics, metric), model, X), nearest
    for metric in "partition_coefficient", "xie_beni":
        yield metric, partial(getattr(metrics, metric), fuzzy, X), nearest
    rand = (
        "scikit-learn's Rand",
        partial(sklearn.metrics.adjusted_rand_score, classes, model.labels_),
    )
    for metric in "corrected_rand", "error_rate", "f_measure":
        yield metric, partial(getattr(metrics, metric), classes, model.labels_), rand
    score = partial(sklearn.metrics.silhouette_score, flat, fuzzy.labels_, sample_size=10_000)
    yield "silhouette", partial(metrics.silhouette, fuzzy, X), ("scikit-learn's silhouette", score)


def drawn(function, *arguments):
    function(*arguments)
    plt.gcf().savefig(io.BytesIO(), format="raw")
    plt.close("all")


def plots(n):
    """Plots, drawn to pixels, of a map with a cell for every 222 rows: 30 x 30 at the most."""
    X, side = frame(n), max(3, round((n / 222) ** 0.5))
    fit = "the map's fit", som(X, (side, side), scope="local")
    model = fit[1]()
    for name, arguments in {
        "hits": (),
        "u_matrix": (),
        "component_plane": ("x0",),
        "component_planes": (),
        "weight_maps": (),
        "prototypes": (),
        "classes": (np.arange(n) % 5,),
        "names": (X,),
        "superclusters": (4,),
        "dendrogram": (4,),
        "history": (),
        "importances": (),
        "profiles": (),
        "rectangles": (X, "x0", "x1"),
    }.items():
        yield name, partial(drawn, getattr(plot, name), model, *arguments), fit
    yield "report", partial(symsom.report, model, X, "map.html"), fit
