"""What users get wrong, or push: each gives a right answer or a clear refusal."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import intervals, mixed

import symsom
from symsom import SOM, FuzzyCMeans, Grid, KMeans, Minkowski

pytestmark = pytest.mark.filterwarnings("error")
X = intervals()
TABLE, _ = mixed()


@pytest.mark.parametrize(
    ("given", "advice"),
    [(TABLE.iloc[0], "iloc"), (TABLE["ages"], "to_frame"), ("cars.csv", "read_table")],
)
def test_what_is_not_a_table_is_named(given, advice):
    with pytest.raises(ValueError, match=advice):
        SOM().fit(given)


def test_a_grid_without_sides_has_no_cells_yet():
    with pytest.raises(ValueError, match="grid_"):
        _ = Grid().positions


@pytest.mark.parametrize(
    ("distance", "unit"), [(Minkowski(60), 1e6), ("cityblock", 1e-170), ("kl", 1e-170)]
)
def test_a_range_whose_powers_overflow_is_refused(distance, unit):
    with pytest.raises(ValueError, match=r"variable 0 .*change its units"):
        SOM((2, 2), distance=distance).fit(X * unit)


def test_kl_takes_histograms_that_are_mostly_zero():
    dry = np.random.default_rng(0).uniform(0.2, 0.9, 400)
    cells = [symsom.Histogram([0, 5], [0, 9], [share, 1 - share]) for share in dry]
    rain = pd.DataFrame({"rain": symsom.HistogramArray(cells)})
    model = KMeans(2, distance="kl", n_init=1, random_state=0).fit(rain)
    assert model.prototypes_["rain"].array.lower.min() > -1e-12
    means = pd.Series(rain["rain"].array.mean()).groupby(model.labels_).mean()
    assert_allclose(model.prototypes_["rain"].array.mean(), means, rtol=0.02)


def test_kl_says_why_it_cannot_split_a_histogram():
    with pytest.raises(ValueError, match=r"variable 'ages'.*weight_by='variable'"):
        SOM(distance="kl", weight_by="component").fit(TABLE)


@pytest.mark.parametrize("kind", [KMeans, FuzzyCMeans])
@pytest.mark.parametrize("scale", [False, True])
def test_the_criterion_survives_a_far_outlier(kind, scale):
    numbers = X[:, :1, 0].copy()
    numbers[3] = 1e12
    model = kind(4, weighting=None, scale=scale, n_init=3, random_state=0).fit(numbers)
    shares = np.eye(4)[model.labels_] if kind is KMeans else model.memberships_**model.fuzzifier_
    expected = (shares * model.transform(numbers)).sum()
    assert_allclose([model.criterion_, -model.score(numbers)], expected, rtol=1e-6)


def test_a_map_assigns_by_its_rule_beside_a_far_outlier():
    numbers = X[:, :1, 0].copy()
    numbers[3] = 1e12
    som = SOM((1, 20), weighting=None, scale=False).fit(numbers)
    cells = np.arange(20)
    kernel = np.exp(-((cells[:, None] - cells) ** 2) / 2 / 0.33**2)
    assert_array_equal(som.labels_, (som.transform(numbers) @ kernel).argmin(axis=1))


@pytest.mark.parametrize(
    ("options", "line"),
    [
        ({}, "euclidean distance, automatic weights"),
        ({"distance": "cityblock", "weighting": None}, "cityblock distance, no weighting"),
        (
            {"distance": Minkowski(3), "weighting": "product", "scope": "local"},
            "Minkowski distance, local product weights",
        ),
        ({"distance": "mahalanobis"}, "mahalanobis distance, global matrix"),
    ],
)
def test_the_summary_tells_of_the_fit_and_not_of_later_parameters(options, line, tmp_path):
    som = SOM((2, 2), n_epochs=2, **options).fit(X).set_params(distance="kl", weighting="sum")
    symsom.save(som, tmp_path / "map.symsom")
    for model in som, symsom.load(tmp_path / "map.symsom"):
        assert model.summary().splitlines()[1] == line


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (SOM((100_000, 100_000)), "grid"),
        (SOM(n_epochs=10**9), "n_epochs"),
        (SOM(n_init=10**9), "n_init"),
        (KMeans(n_init=10**9), "n_init"),
        (SOM(reg=1e300), "reg"),
        (SOM(radius=(1e300, 1)), "radius"),
    ],
)
def test_absurd_sizes_are_refused(model, name):
    with pytest.raises(ValueError, match=name):
        model.fit(X)


def test_an_absurd_table_is_not_generated():
    with pytest.raises(ValueError, match="n_samples"):
        symsom.datasets.make_intervals(10**12)


def test_a_stream_keeps_its_grid():
    som = SOM((2, 6), n_epochs=2).fit(X)
    with pytest.raises(ValueError, match="continues a fit on"):
        som.set_params(grid=(3, 4)).partial_fit(X)


def test_a_stream_keeps_its_clusters():
    model = KMeans(6, n_init=1, random_state=0).fit(X)
    with pytest.raises(ValueError, match="continues a fit of 6 units"):
        model.set_params(n_clusters=9).partial_fit(X)


def test_the_summary_of_a_stream_counts_all_its_rows():
    model = KMeans(2, n_init=1, random_state=0).fit(X).partial_fit(X[:1])
    assert model.summary().splitlines()[0].endswith(f": {len(X) + 1} rows")


@pytest.mark.parametrize("model", [SOM((2, 3)), KMeans(3), FuzzyCMeans(3)], ids=repr)
def test_random_restarts_on_one_column(model):
    model.set_params(init="random", n_init=2, random_state=0)
    assert_array_equal(model.fit(X[:, :1, 0]).labels_, model.predict(X[:, :1, 0]))
