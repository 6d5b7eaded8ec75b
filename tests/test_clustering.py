"""Clustering against other packages, the non-separable distances, and the published cases."""

import numpy as np
import pandas as pd
import pytest
import sklearn.cluster
import transcription as plain
from numpy.testing import assert_allclose, assert_array_equal
from samples import assert_never_rises, intervals
from scipy.optimize import minimize

from symsom import SOM, FuzzyCMeans, InnerProduct, KMeans, Minkowski, Separable, metrics

X = intervals()
NUMBERS = intervals(400, 5, clusters=6)[..., 0]
PLAIN = {"weighting": None, "scale": False}
A = np.array([[2, 0.8, 0, 0.3], [0.8, 1, -0.4, 0], [0, -0.4, 1.5, 0.5], [0.3, 0, 0.5, 1]])
MODELS = [
    lambda **options: KMeans(3, init=X[:3] + 0.1, max_iter=5, tol=0, **options),
    lambda **options: FuzzyCMeans(3, init=X[:3] + 0.1, max_iter=5, tol=0, **options),
    lambda **options: SOM(
        (1, 3), init=X[:3], radius=(0.5, 0.5), assignment="neighborhood", n_epochs=5, **options
    ),
]
each_model = pytest.mark.parametrize("make", MODELS, ids=["KMeans", "FuzzyCMeans", "SOM"])
each_scope = pytest.mark.parametrize("scope", ["global", "local"])
each_weighting = pytest.mark.parametrize(
    ("weighting", "beta"), [(None, 2), ("product", 2), ("sum", 2), ("sum", 3)]
)


def categories(n=150, p=6, seed=0):
    rng = np.random.default_rng(seed)
    codes = rng.integers(4, size=(3, p))[np.arange(n) % 3]
    codes = np.where(rng.random((n, p)) < 0.35, rng.integers(4, size=(n, p)), codes)
    return codes, pd.DataFrame(codes).astype("category")


@pytest.mark.parametrize("tol", [1e-4, 1e-2, 0])
def test_kmeans_gives_scikit_learns_labels(tol):
    theirs = sklearn.cluster.KMeans(7, init=NUMBERS[:7], tol=tol).fit(NUMBERS)
    ours = KMeans(7, init=NUMBERS[:7], tol=tol, **PLAIN).fit(NUMBERS)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_allclose(ours.prototypes_, theirs.cluster_centers_)
    assert ours.criterion_ == pytest.approx(theirs.inertia_)


def test_fuzzy_c_means_gives_scikit_fuzzys_memberships():
    cmeans = pytest.importorskip("skfuzzy").cmeans
    start = NUMBERS[:4] + 0.5
    first = plain.Fuzzy(2).assign(np.square(NUMBERS[:, None] - start).sum(axis=2))
    centres, u, *_ = cmeans(NUMBERS.T, 4, 2, error=0, maxiter=16, init=first.T)
    ours = FuzzyCMeans(4, fuzzifier=2, init=start, tol=0, max_iter=16, **PLAIN).fit(NUMBERS)
    assert_allclose(ours.memberships_, u.T, atol=1e-9)
    assert_allclose(ours.prototypes_, centres)
    assert_array_equal(ours.predict_proba(NUMBERS), ours.memberships_)


@pytest.mark.parametrize("k", [3, 6])
def test_categories_reach_the_cost_of_kmodes(k):
    kmodes = pytest.importorskip("kmodes.kmodes")
    codes, table = categories()
    theirs = kmodes.KModes(k, init="Huang", random_state=0).fit(codes)
    assert KMeans(k, random_state=0, **PLAIN).fit(table).criterion_ <= theirs.cost_ + 1e-9


@each_scope
@pytest.mark.parametrize("distance", ["euclidean", "cityblock", "mahalanobis"])
def test_empty_clusters_are_refilled(scope, distance):
    start = np.concatenate([X[:2], X[:2] + 1000, X[:1]])
    model = KMeans(5, init=start, scope=scope, distance=distance).fit(X)
    assert len(set(model.labels_)) == 5
    assert_never_rises(model.history_)


def test_seeding_finds_a_rare_cluster_and_heeds_weights():
    table = np.random.default_rng(0).normal(size=(30_000, 2))
    table[:3] += 1000
    model = KMeans(2, n_init=1, random_state=0, **PLAIN)
    assert sorted(np.bincount(model.fit(table).labels_)) == [3, 29_997]
    assert model.fit(table, sample_weight=np.arange(30_000) >= 3).prototypes_.max() < 5


def assert_same(first, second, rtol):
    assert_array_equal(first.labels_, second.labels_)
    assert_allclose(first.prototypes_, second.prototypes_, rtol)
    assert_allclose(first.weights_, second.weights_, 10 * rtol)
    assert_allclose(first.history_, second.history_, rtol)


@each_model
@each_scope
@each_weighting
def test_a_diagonal_inner_product_is_separable(make, scope, weighting, beta):
    options = {"scope": scope, "weighting": weighting, "beta": beta, "scale": False}
    roots = np.array([[1], [2], [0.5], [3]])
    matrix = make(distance=InnerProduct(np.diag(roots.ravel() ** 2)), **options).fit(X)
    separable = make(**options)
    separable.set_params(init=separable.init * roots).fit(X * roots)
    assert_array_equal(matrix.labels_, separable.labels_)
    assert_allclose(matrix.weights_, separable.weights_, 1e-6)
    assert matrix.criterion_ == pytest.approx(separable.criterion_)


@each_model
@each_scope
@pytest.mark.parametrize("rule", [None, lambda x, weights: np.average(x, weights=weights)])
def test_a_squared_difference_of_ones_own_is_euclidean(make, scope, rule):
    table = intervals(gaps=0.1)
    options = {"scope": scope, "weighting": "product"}
    own = make(distance=Separable(lambda x, w: (x - w) ** 2, rule), **options).fit(table)
    assert_same(own, make(**options).fit(table), 1e-6)


def shares(model):
    if isinstance(model, FuzzyCMeans):
        return model.memberships_**model.fuzzifier_
    delta = plain.grid_distances(1, 3)
    return (np.exp(-2 * delta**2) if isinstance(model, SOM) else np.eye(3))[model.labels_]


def converge(model):
    """Return the model at a fixed point, with its differences e and its scatter matrices."""
    passes = "n_epochs" if isinstance(model, SOM) else "max_iter"
    model.set_params(scale=False, reg=0, **{passes: 150}).fit(X)
    assert_never_rises(model.history_)
    h, e = shares(model), X[:, None] - model.prototypes_
    assert_allclose(model.prototypes_, np.einsum("ir,ijb->rjb", h / h.sum(axis=0), X), 1e-5)
    S = np.einsum("ir,irjb,irkb->rjk", h, e, e)
    return e, S if model.scope == "local" else np.tile(S.sum(axis=0), (3, 1, 1))


@each_model
@each_scope
@each_weighting
def test_inner_product_weights_are_the_best(make, scope, weighting, beta):
    model = make(distance=InnerProduct(A), scope=scope, weighting=weighting, beta=beta)
    e, S = converge(model)
    power = beta / 2 if weighting == "sum" else 0.5
    v = model.weights_**power
    D = np.einsum("rj,irjb,jk,rk,irkb->ir", v, e, A, v, e)
    assert_allclose(model.transform(X), D, 1e-6)
    assert model.criterion_ == pytest.approx((shares(model) * D).sum(), 1e-6)
    if weighting is None:
        return

    def cost(logs, form):
        weights = np.exp(logs - logs.mean())
        v = (weights / weights.sum() if weighting == "sum" else weights) ** power
        return v @ form @ v

    for weights, form in zip(model.weights_, A * S, strict=True):
        assert (weights.sum() if weighting == "sum" else weights.prod()) == pytest.approx(1)
        best = minimize(cost, np.zeros(4), (form / form.max(),)).fun * form.max()
        assert weights**power @ form @ weights**power <= best * (1 + 1e-5)


@each_model
@each_scope
def test_mahalanobis_learns_the_inverse_scatter(make, scope):
    model = make(distance="mahalanobis", scope=scope)
    e, S = converge(model)
    learned = np.linalg.det(S)[:, None, None] ** (1 / 4) * np.linalg.inv(S)
    assert_allclose(model.transform(X), np.einsum("irjb,rjk,irkb->ir", e, learned, e), 1e-4)
    assert_allclose(model.weights_, np.diagonal(learned, axis1=1, axis2=2), 1e-4)


@each_scope
@pytest.mark.parametrize("reg", [0, 0.03])
def test_a_singular_scatter(scope, reg):
    table = np.column_stack([NUMBERS, NUMBERS[:, 0] * 2, np.ones(400)])[:14]
    model = KMeans(4, distance="mahalanobis", scope=scope, reg=reg, random_state=0).fit(table)
    assert np.isfinite(model.transform(table)).all() and len(set(model.labels_)) == 4


@pytest.mark.parametrize(
    ("distance", "table", "message"),
    [
        (lambda: InnerProduct([[1, 2], [2, 1]]), X, "positive definite"),
        (lambda: InnerProduct([[1, 1], [1, 1]]), X, "positive definite"),
        (lambda: InnerProduct([[1, 0.5], [0, 1]]), X, "symmetric"),
        (lambda: InnerProduct(np.ones(3)), X, "square"),
        (lambda: InnerProduct(np.eye(3)), X, "4 variables"),
        (lambda: "mahalanobis", intervals(gaps=0.1), r"row \d+, variable \d: .*missing"),
        (lambda: "kl", X - 14, r"row \d+, variable 0: .*negative"),
        (lambda: Minkowski(0.5), X, "Minkowski p"),
        (lambda: Separable(lambda x, w: x - w), X, "not negative"),
        (lambda: Separable(lambda x, w: 1.0), X, "one loss for each"),
        (lambda: Separable("abs"), X, "functions"),
    ],
)
def test_bad_distances_are_refused(distance, table, message):
    with pytest.raises(ValueError, match=message):
        KMeans(2, distance=distance()).fit(table)


# The table in docs/clustering.md. Each case's own update rules must hold at a fixed point.
PUBLISHED = {"weighting": "sum", "scale": False, "reg": 0}
CASES = {
    "W-k-means": (KMeans, {**PUBLISHED, "beta": 4}),
    "Chan et al.": (KMeans, {**PUBLISHED, "scope": "local", "beta": 3}),
    "Keller-Klawonn": (FuzzyCMeans, {**PUBLISHED, "scope": "local", "beta": 3, "fuzzifier": 2}),
    "SCAD2": (FuzzyCMeans, {**PUBLISHED, "scope": "local", "beta": 2, "fuzzifier": 1.5}),
    "weighted FCM": (FuzzyCMeans, {**PUBLISHED, "beta": 2, "fuzzifier": 1.5}),
    "Minkowski": (KMeans, {**PUBLISHED, "scope": "local", "beta": 3, "distance": Minkowski(3)}),
    "k-modes": (KMeans, PLAIN),
    "fuzzy k-modes": (FuzzyCMeans, {**PLAIN, "fuzzifier": 1.3}),
}


@pytest.mark.parametrize("case", CASES)
def test_published_special_cases(case):
    estimator, options = CASES[case]
    values, table = categories() if "modes" in case else (X[..., 0], X[..., 0])
    model = estimator(3, init=table[:3], tol=0, max_iter=400, **options).fit(table)
    W, h, p = np.asarray(model.prototypes_), shares(model), 3 if case == "Minkowski" else 2
    if "modes" in case:
        losses, gains = values[:, None] != W, 1
        counts = np.einsum("ir,ijc->rjc", h, values[..., None] == np.arange(4))
        assert_array_equal(W, counts.argmax(axis=2))
    else:
        losses = np.abs(values[:, None] - W) ** p
        centre = plain.power_centre(p)
        assert_allclose(W, [[centre(x, weights) for x in values.T] for weights in h.T], 1e-6)
        S = np.einsum("ir,irj->rj", h, losses)
        S = S if model.scope == "local" else np.tile(S.sum(axis=0), (3, 1))
        weights = 1 / ((S[:, :, None] / S[:, None]) ** (1 / (model.beta - 1))).sum(axis=2)
        assert_allclose(model.weights_, weights, 1e-5)
        gains = weights**model.beta
    D = (losses * gains).sum(axis=2)
    if estimator is KMeans:
        assert_array_equal(model.labels_, D.argmin(axis=1))
    else:
        assert_allclose(model.memberships_, plain.Fuzzy(model.fuzzifier).assign(D + 1e-60), 0, 1e-5)


@pytest.mark.parametrize("scope", ["global", "local"])
def test_variables_constant_within_a_class_do_not_mislead(scope):
    rng = np.random.default_rng(0)
    classes = np.arange(210) % 7
    flags = rng.integers(2, size=(7, 12))[classes] ^ (rng.random((210, 12)) < 0.02)
    table = np.column_stack([flags, rng.normal(size=(210, 6))])
    model = KMeans(7, scope=scope, random_state=0).fit(table)
    assert metrics.corrected_rand(classes, model.labels_) > 0.9
