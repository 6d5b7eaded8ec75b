"""Histograms, modal values, categories and components, alone and mixed."""

import numpy as np
import pandas as pd
import pytest
import transcription as plain
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from samples import assert_never_rises, frame, histograms, intervals, mixed

import symsom
from symsom import SOM, FuzzyCMeans, Histogram, KMeans, metrics
from symsom._encoding import Coding, Encoding

PLAIN = {"weighting": None, "scale": False}
LEVELS = (np.arange(200_000) + 0.5) / 200_000


def quantiles(cell):
    ends = np.cumsum(cell.shares)
    inside = np.minimum(np.searchsorted(ends, LEVELS), len(ends) - 1)
    left = (ends[inside] - LEVELS) / cell.shares[inside]
    return cell.upper[inside] - left * (cell.upper - cell.lower)[inside]


def rough_histograms(seed, n):
    """Cells with gaps between bins, empty bins and point masses."""
    rng, cells = np.random.default_rng(seed), []
    for _ in range(n):
        edges = rng.normal(0, 3) + np.cumsum(rng.exponential(size=8) * (rng.random(8) < 0.7))
        cells.append(Histogram(edges[::2], edges[1::2], rng.random(4) * [1, rng.integers(2), 1, 1]))
    return pd.DataFrame({"h": pd.array(cells, dtype="histogram")})


@pytest.mark.parametrize(
    ("distance", "power", "n", "tolerance"),
    [
        ("euclidean", 2, 12, 1e-4),
        ("wasserstein", 2, 12, 1e-4),
        ("wasserstein", 2, 400, 1e-2),  # too many levels to keep
        ("cityblock", 1, 12, 3e-3),
        ("hausdorff", 1, 400, 1e-2),
        (symsom.Minkowski(3), 3, 12, 1e-3),
    ],
)
def test_histogram_distances_are_integrals_over_quantiles(distance, power, n, tolerance):
    table = rough_histograms(0, n)
    model = KMeans(3, distance=distance, n_init=1, max_iter=3, random_state=0, **PLAIN).fit(table)
    rows, units = ([quantiles(cell) for cell in t["h"][:12]] for t in (table, model.prototypes_))
    integrals = [[np.mean(np.abs(row - unit) ** power) for unit in units] for row in rows]
    assert_allclose(model.transform(table)[:12], integrals, rtol=tolerance, atol=tolerance)


def ratings(n, **options):
    """Histograms of a few ratings from 1 to 5 each, whose quantile functions jump."""
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(n), rng.integers(5, 40, n))
    stars = np.rint(rng.normal(rng.uniform(2, 4.5, n)[groups])).clip(1, 5)
    return symsom.aggregate(pd.DataFrame({"g": groups, "h": stars}), "g", "histogram", **options)


@pytest.mark.parametrize("options", [{}, {"bins": 10}], ids=str)
def test_a_large_table_of_histograms_keeps_its_distances(options):
    table = ratings(8000, **options)
    model = KMeans(4, n_init=1, max_iter=5, random_state=0, **PLAIN).fit(table)
    rows, units = ([quantiles(cell) for cell in t["h"][:20]] for t in (table, model.prototypes_))
    integrals = [[np.mean((row - unit) ** 2) for unit in units] for row in rows]
    assert_allclose(model.transform(table[:20]), integrals, rtol=0.01)
    between = [[np.mean((row - other) ** 2) for other in rows[:5]] for row in rows]
    found = symsom.stats.pairwise_distances(table[:20], table, scale=False)[:, :5]
    assert_allclose(found, between, rtol=0.01)


def test_smooth_histograms_take_few_columns():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({j: histograms(rng.normal(0, 2, 200), 3, j, bins=20) for j in range(12)})
    assert Encoding.learn(table, 100_000, Coding()).width <= 12 * 25


@pytest.mark.parametrize("learn", ["fit", "partial_fit"])
def test_new_rows_keep_the_detail_that_no_prototype_has(learn):
    table = rough_histograms(2, 1500)
    model = getattr(KMeans(2, n_init=1, random_state=0, **PLAIN), learn)(table)
    new = ratings(6, bins=10)
    integrals = [
        [np.mean((quantiles(row) - quantiles(unit)) ** 2) for unit in model.prototypes_["h"]]
        for row in new["h"]
    ]
    assert_allclose(model.transform(new), integrals, rtol=0.01)
    assert_allclose(model.transform(model.prototypes_).min(axis=1), 0, atol=1e-9)


@pytest.mark.parametrize("distance", ["cityblock", symsom.Minkowski(1.5)], ids=str)
def test_split_histogram_prototypes_stay_within_the_data(distance):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 10)
    shares = rng.beta(*rng.uniform(0.1, 2, (2, 40))[:, groups])
    table = symsom.aggregate(pd.DataFrame({"g": groups, "h": shares}), "g", "histogram", bins=3)
    model = KMeans(12, distance=distance, weight_by="component", n_init=1, max_iter=2)
    cells = model.set_params(random_state=0).fit(table).prototypes_["h"].array
    assert shares.min() <= cells.lower.min() and cells.upper.max() <= shares.max()


@pytest.mark.parametrize("weight_by", ["variable", "component"])
def test_a_histogram_prototype_is_the_mean_quantile_function(weight_by):
    table = rough_histograms(1, 10)
    prototype = KMeans(1, weight_by=weight_by).fit(table).prototypes_["h"][0]
    expected = np.mean([quantiles(cell) for cell in table["h"]], axis=0)
    assert_allclose(quantiles(prototype), expected, atol=1e-6)


@pytest.mark.parametrize("weight_by", ["variable", "component"])
def test_a_one_bin_histogram_is_an_interval(weight_by):
    X = intervals()
    bins = {
        j: symsom.HistogramArray.from_bins(np.arange(91), *X[:, j].T, np.ones(90)) for j in range(4)
    }
    first, second = (
        SOM((2, 3), distance="wasserstein", scale=False, init="random", random_state=0)
        .set_params(weight_by=weight_by)
        .fit(table)
        for table in (X, pd.DataFrame(bins))
    )
    assert_array_equal(first.labels_, second.labels_)
    assert_allclose(first.history_, second.history_)
    assert_allclose(first.weights_, second.weights_)
    assert_allclose(first.prototypes_[:, 0, 1], second.prototypes_[0].array.upper)


@pytest.mark.parametrize(
    ("distance", "on_numbers", "factors"),
    [
        ("euclidean", "euclidean", np.sqrt([2, 2])),
        ("wasserstein", "euclidean", np.sqrt([1, 1 / 3])),
        ("hausdorff", "cityblock", [1, 1]),
        ("cityblock", "cityblock", [2, 2]),
    ],
)
@pytest.mark.parametrize("weighting", ["product", "sum"])
def test_components_are_weighted_like_variables(distance, on_numbers, factors, weighting):
    X = intervals()
    numbers = (plain.centre_radius(X) * factors).reshape(90, 8)
    options = {"n_clusters": 3, "weighting": weighting, "scope": "local", "scale": False}
    split = KMeans(distance=distance, weight_by="component", init=X[:3], **options).fit(frame(X))
    apart = KMeans(distance=on_numbers, init=numbers[:3], **options).fit(numbers)
    assert_allclose(split.weights_, apart.weights_)
    assert_allclose(split.history_, apart.history_)
    assert list(split.weight_names_[:2]) == ["v0 (location)", "v0 (spread)"]


def test_widths_that_differ_by_rounding_take_no_part():
    lower = intervals()[..., 0]
    model = KMeans(3, weight_by="component").fit(np.stack([lower, lower + 0.3], axis=2))
    assert not model.weights_[:, 1::2].any()


def test_a_mixed_table_adds_up_its_variables():
    table, _ = mixed()
    table = table.drop(columns="ages")
    model = KMeans(3, weighting="product", scope="local", random_state=0, distance="cityblock")
    model.fit(table)
    whole = KMeans(1, distance="cityblock").fit(table).prototypes_

    def losses(units):
        def pairs(values):
            return np.asarray(values(table))[:, None], np.asarray(values(units))

        def bounds(name):
            x, w = pairs(lambda t: np.column_stack([t[name].array.left, t[name].array.right]))
            return np.abs(x - w).sum(axis=2)

        colour = np.not_equal(*pairs(lambda t: t["colour"].astype(object)))
        number = np.abs(np.subtract(*pairs(lambda t: t["number"])))
        votes = np.square(np.subtract(*pairs(lambda t: t["votes"].array.shares))).sum(axis=2)
        return np.stack([bounds("v0"), bounds("v1"), colour, number, votes], axis=2)

    scaled = losses(model.prototypes_) / losses(whole).mean(axis=0)
    assert_allclose(model.transform(table), (scaled * model.weights_).sum(axis=2), 1e-6)


DISTANCES = [
    "euclidean",
    "cityblock",
    "hausdorff",
    "wasserstein",
    "kl",
    "mahalanobis",
    symsom.Minkowski(1.5),
    symsom.InnerProduct(np.eye(6) + 0.2),
    symsom.Separable(lambda x, w: np.logaddexp(x - w, w - x) - np.log(2)),
]


@pytest.mark.parametrize("distance", DISTANCES, ids=lambda distance: str(distance)[:11])
@pytest.mark.parametrize("scope", ["global", "local"])
@pytest.mark.parametrize("estimator", [SOM, KMeans, FuzzyCMeans])
def test_every_distance_takes_every_kind(distance, scope, estimator):
    table, classes = mixed(30)
    table["ages"] = histograms(20 + 5 * classes, 3, bins=1)
    model = estimator(distance=distance, scope=scope, init=table[:3])
    if estimator is SOM:
        model.set_params(grid=(1, 3), radius=(0.4, 0.4), assignment="neighborhood", n_epochs=3)
    else:
        model.set_params(n_clusters=3, max_iter=3)
    assert metrics.corrected_rand(classes, model.fit(table).labels_) == 1
    assert_never_rises(model.history_)
    assert list(model.prototypes_.dtypes) == list(table.dtypes)
    assert list(model.prototypes_["colour"]) == ["red", "green", "blue"]
    assert_array_equal(model.predict(model.prototypes_), [0, 1, 2])


@given(seed=st.integers(0, 1000), distance=st.sampled_from(["euclidean", "cityblock"]))
def test_impute_fills_only_the_gaps_of_every_kind(seed, distance):
    table, _ = mixed(30)
    holes = np.random.default_rng(seed).random(table.shape) < 0.2
    holes[0] = True
    gappy = pd.DataFrame({name: table[name].mask(holes[:, j]) for j, name in enumerate(table)})
    som = SOM((2, 2), n_epochs=4, distance=distance).fit(gappy)
    filled = som.impute(gappy)
    assert list(filled.dtypes) == list(table.dtypes) and not filled.isna().any(axis=None)
    for j, name in enumerate(table):
        assert list(filled[name][~holes[:, j]]) == list(table[name][~holes[:, j]])
        placed = holes[:, j] & (som.labels_ >= 0)
        assert list(filled[name][placed]) == list(som.prototypes_[name][som.labels_[placed]])


def test_real_histograms_give_ordered_maps(real_data):
    for name in "hist_blood", "hist_age_pyramids_2014", "hist_agronomique":
        table = symsom.read_table(real_data / "tables" / f"{name}.csv")
        som = SOM().fit(table)
        assert metrics.explained_dispersion(som, table) > 0.7
        assert metrics.topographic_error(som, table) < 0.25
