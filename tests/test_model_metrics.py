"""The measures of a fitted model, against their definitions."""

import numpy as np
import pytest
import transcription as plain
from samples import intervals, mixed
from sklearn.metrics import silhouette_score

from symsom import SOM, FuzzyCMeans, KMeans, metrics

X = intervals(700)
FLAT = X.reshape(len(X), -1)
PLAIN = {"weighting": None, "scale": False, "random_state": 0}


def test_map_errors():
    table = X.copy()
    table[0] = np.nan
    som = SOM((5, 6)).fit(table)
    D = som.transform(table)[1:]
    first, second = np.argsort(D, axis=1)[:, :2].T
    assert metrics.quantization_error(som, table) == pytest.approx(D.min(axis=1).mean())
    torn = np.mean(plain.grid_distances(5, 6)[first, second] > 1.42)
    assert metrics.topographic_error(som, table) == pytest.approx(torn) and torn > 0


@pytest.mark.parametrize("model", [SOM((2, 3)), KMeans(3), FuzzyCMeans(3)], ids=repr)
def test_explained_dispersion(model):
    model.set_params(scope="local", scale=False, random_state=0).fit(X)
    weights = model.weights_[model.labels_][..., None]
    within = (weights * (X - model.prototypes_[model.labels_]) ** 2).sum()
    total = (weights * (X - X.mean(axis=0)) ** 2).sum()
    assert metrics.explained_dispersion(model, X) == pytest.approx(1 - within / total)


@pytest.mark.parametrize("distance", ["euclidean", "cityblock"])
def test_the_plain_silhouette_is_scikit_learns(distance):
    model = KMeans(4, distance=distance, **PLAIN).fit(X)
    expected = silhouette_score(FLAT, model.labels_, metric=distance)
    assert metrics.silhouette(model, X) == pytest.approx(expected)
    assert metrics.silhouette(model, X, sample_size=300) == pytest.approx(expected, abs=0.04)
    groups = np.array([0, 0, 0, 1])
    expected = silhouette_score(FLAT, groups[model.labels_], metric=distance)
    assert metrics.silhouette(model, X, groups=groups) == pytest.approx(expected)


def test_the_silhouette_of_a_given_partition():
    model, labels = KMeans(4, **PLAIN).fit(X), (FLAT[:, 0] > FLAT[:, 0].mean()).astype(int)
    assert metrics.silhouette(model, X, labels) == pytest.approx(silhouette_score(FLAT, labels))
    sampled = metrics.silhouette(model, X, labels, sample_size=300)
    assert sampled == pytest.approx(silhouette_score(FLAT, labels), abs=0.04)
    names = [None] * 50 + np.array(["a", "b"])[labels[50:]].tolist()
    expected = silhouette_score(FLAT[50:], labels[50:])
    assert metrics.silhouette(model, X, names) == pytest.approx(expected)
    with pytest.raises(ValueError, match="labels has 3 rows, but X has 700"):
        metrics.silhouette(model, X, [0, 1, 0])


def test_the_dispersion_that_groups_explain():
    som = SOM((4, 4), n_groups=3, **PLAIN).fit(X)
    within = sum(FLAT[som.groups_ == g].var(0).sum() * np.mean(som.groups_ == g) for g in range(3))
    explained = metrics.explained_dispersion(som, X, groups=som.superclusters())
    assert explained == pytest.approx(1 - within / FLAT.var(axis=0).sum())


def test_the_silhouette_uses_the_weights():
    model = KMeans(3, weighting="product", scale=False, random_state=0).fit(X)
    weighted = (X * np.sqrt(model.weights_[0])[:, None]).reshape(len(X), -1)
    assert metrics.silhouette(model, X) == pytest.approx(silhouette_score(weighted, model.labels_))


@pytest.mark.parametrize("distance", ["hausdorff", "mahalanobis", "kl"])
def test_the_silhouette_of_a_mixed_table(distance):
    table, _ = mixed()
    right, wrong = (KMeans(k, distance=distance, scope="local", random_state=0) for k in (3, 6))
    assert (
        1
        > metrics.silhouette(right.fit(table), table)
        > metrics.silhouette(wrong.fit(table), table)
    )


def test_the_silhouette_with_a_beta_for_each_cluster():
    options = {"weighting": "sum", "scope": "local", "random_state": 0}
    one, each = (KMeans(3, beta=beta, **options).fit(X) for beta in (3, [3, 3, 3]))
    assert metrics.silhouette(each, X) == pytest.approx(metrics.silhouette(one, X))


def test_fuzzy_indices():
    model = FuzzyCMeans(3, fuzzifier=2, **PLAIN).fit(FLAT)
    u, W = model.memberships_, model.prototypes_
    assert metrics.partition_coefficient(model, FLAT) == pytest.approx((u**2).sum() / len(X))
    compactness = (u**2 * np.square(FLAT[:, None] - W).sum(axis=2)).sum() / len(X)
    separation = np.square(W[:, None] - W).sum(axis=2)[np.triu_indices(3, 1)].min()
    assert metrics.xie_beni(model, FLAT) == pytest.approx(compactness / separation)


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        (metrics.topographic_error, "needs a SOM"),
        (metrics.partition_coefficient, "needs a FuzzyCMeans"),
        (metrics.silhouette, "two clusters"),
        (metrics.xie_beni, "two units"),
    ],
)
def test_measures_that_do_not_apply(metric, message):
    with pytest.raises(ValueError, match=message):
        metric(KMeans(1).fit(X), X)
