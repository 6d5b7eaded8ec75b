"""Statistics, distances and encodings of tables, against NumPy and numerical integration."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import frame, intervals, mixed
from scipy.spatial.distance import cdist
from scipy.stats import contingency
from sklearn.utils.estimator_checks import parametrize_with_checks

import symsom
from symsom import Encoder, Histogram, KMeans, map_values, stats

pytestmark = pytest.mark.filterwarnings("error")
LEVELS = (np.arange(4000) + 0.5) / 4000
TABLE, CLASSES = mixed(24)
NUMERIC = ["v0", "v1", "number", "ages"]
HOLES = np.random.default_rng(0).random(TABLE.shape) < 0.2
GAPPY = pd.DataFrame({name: TABLE[name].mask(HOLES[:, j]) for j, name in enumerate(TABLE)})


def points(column):
    """Each cell as numbers whose squared distance is the Wasserstein one, or the shares'."""
    cells = column.array
    if column.dtype == "category":
        return np.where(column.isna().to_numpy()[:, None], np.nan, np.eye(3)[cells.codes]) / 2**0.5
    if column.dtype == "modal":
        return cells.shares
    if column.dtype == "histogram":
        ends = [np.append(0, np.cumsum(cell.shares)) if pd.notna(cell) else 0 for cell in cells]
        curves = [
            np.interp(LEVELS, end, np.append(cell.lower, cell.upper[-1])) if np.ndim(end) else None
            for end, cell in zip(ends, cells, strict=True)
        ]
        return np.array([LEVELS * np.nan if c is None else c for c in curves]) / len(LEVELS) ** 0.5
    lower, upper = (cells.left, cells.right) if column.dtype == "interval" else (column, column)
    lower, upper = np.asarray(lower)[:, None], np.asarray(upper)[:, None]
    return (lower + (upper - lower) * LEVELS) / len(LEVELS) ** 0.5


def variance(values):
    return np.nanvar(values, axis=0).sum()


@pytest.fixture(params=[False, True], ids=["whole", "in chunks"])
def chunked(request, monkeypatch):
    if request.param:
        monkeypatch.setattr("symsom.stats._variables.CHUNK_VALUES", 2000)


@pytest.mark.parametrize("by", [None, CLASSES])
def test_means(by, chunked):
    means = stats.mean(GAPPY, by)
    assert [dtype.name for dtype in means.dtypes][2:] == ["modal", "float64", "modal", "histogram"]
    groups = np.zeros(24) if by is None else by
    for name in GAPPY:
        values = points(GAPPY[name]) * (2**0.5 if name == "colour" else 1)
        expected = [np.nanmean(values[groups == group], axis=0) for group in np.unique(groups)]
        assert_allclose(points(means[name]), expected, atol=1e-9)


def test_describe(chunked):
    whole, grouped = stats.describe(GAPPY), stats.describe(GAPPY, CLASSES)
    assert list(whole["missing"]) == list(HOLES.sum(axis=0))
    for name in GAPPY:
        values, found = points(GAPPY[name]), grouped.xs(name, level="variable")
        parts = [values[(group == CLASSES) & ~np.isnan(values[:, 0])] for group in range(3)]
        assert list(found["count"]) == list(map(len, parts))
        assert_allclose(whole.loc[name, "std"] ** 2, variance(values), rtol=1e-5)
        assert_allclose(found["std"] ** 2, list(map(variance, parts)), rtol=1e-5, atol=1e-12)
        within = sum(len(part) * variance(part) for part in parts) / sum(map(len, parts))
        assert_allclose(found["eta_squared"], 1 - within / variance(values), rtol=1e-5)
        if name in NUMERIC:
            means = np.array([part.mean() for part in parts]) * len(LEVELS) ** 0.5
            overall = np.nanmean(values) * len(LEVELS) ** 0.5
            assert_allclose(found["mean"], means, rtol=1e-6)
            assert_allclose(found["effect"], (means - overall) / variance(values) ** 0.5, atol=1e-4)
    v0 = GAPPY["v0"].array
    expected = v0.left.min(), v0.right.max(), np.nanmean(v0.length)
    assert_allclose(whole.loc["v0", ["min", "max", "width"]].astype(float), expected)
    votes, shares = grouped.xs("votes", level="variable"), GAPPY["votes"].array.shares
    own = [np.nanmean(shares[group == CLASSES, group]) for group in range(3)]
    assert list(votes["top"]) == ["a", "b", "c"]
    assert_allclose(votes["share"], own)
    assert_allclose(votes["effect"], (own - np.nanmean(shares, 0)) / np.nanstd(shares, 0))


def test_groups_by_a_column_and_variables_that_say_nothing():
    table = TABLE.assign(same=0.1, none=np.nan, text=list("xy") * 12)
    table.loc[CLASSES == 0, "ages"] = None
    found = stats.describe(table, by="colour")
    assert found.index.names == ["colour", "variable"] and len(found) == 3 * 8
    assert not found.xs("same", level=1)[["effect", "eta_squared"]].any(axis=None)
    assert found.loc[("red", "ages"), ["mean", "std", "effect"]].isna().all()
    means = stats.mean(table, by="colour")
    assert pd.isna(means.loc["red", "ages"]) and means["none"].isna().all()
    assert means.loc["red", "text"].to_dict() == {"x": 0.5, "y": 0.5}
    assert stats.corr(table)[["same", "none"]].isna().all(axis=None)


def test_correlations(chunked):
    found = stats.corr(GAPPY)
    assert_allclose(found, found.T)
    for first in NUMERIC:
        for second in NUMERIC:
            both = GAPPY[[first, second]].notna().all(axis=1)
            x, y = (points(GAPPY.loc[both, name]) for name in (first, second))
            covariance = ((x - x.mean(axis=0)) * (y - y.mean(axis=0))).sum() / len(x)
            expected = covariance / np.sqrt(variance(x) * variance(y))
            assert_allclose(found.loc[first, second], expected, atol=1e-5)
    both = GAPPY[["number", "colour", "votes"]].dropna(subset=["number", "colour"])
    between = both.groupby("colour", observed=True)["number"].transform("mean")
    assert_allclose(found.loc["number", "colour"], between.std() / both["number"].std())
    both = GAPPY[["number", "votes"]].dropna()
    shares = both["votes"].array.shares
    fitted = shares @ np.linalg.lstsq(shares, both["number"])[0]
    assert_allclose(found.loc["number", "votes"], np.corrcoef(fitted, both["number"])[0, 1])


def test_two_categories_get_cramers_v():
    table = pd.DataFrame(np.random.default_rng(0).integers(0, [3, 5], (60, 2))).astype("category")
    expected = contingency.association(pd.crosstab(table[0], table[1]))
    assert_allclose(stats.corr(table), [[1, expected], [expected, 1]])


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("table", [TABLE, GAPPY], ids=["full", "gaps"])
def test_distances_are_sums_over_the_shared_variables(table, scale):
    X, Y = table[:15], table[15:]
    expected = np.zeros((15, 9))
    for name in table:
        x, y = points(X[name]), points(Y[name])
        mode = 1 - X[name].value_counts(normalize=True).max() if name == "colour" else None
        expected += np.nan_to_num(cdist(x, y, "sqeuclidean")) / (mode or variance(x)) ** scale
    assert_allclose(stats.pairwise_distances(X, Y, "wasserstein", scale), expected, rtol=1e-5)


def test_one_row_is_scaled_with_the_table_that_it_is_compared_to():
    X = intervals(30, 3)
    X[0, 1] = np.nan
    assert_allclose(stats.pairwise_distances(X[:1], X[1:]), stats.pairwise_distances(X)[:1, 1:])


@pytest.mark.parametrize(
    ("distance", "loss"),
    [
        ("euclidean", lambda x, y: ((x - y) ** 2).sum(axis=-1)),
        ("cityblock", lambda x, y: abs(x - y).sum(axis=-1)),
        ("hausdorff", lambda x, y: abs(x - y).max(axis=-1)),
        ("kl", lambda x, y: (x * np.log(x / y) - x + y).sum(axis=-1)),
        (symsom.Minkowski(3), lambda x, y: (abs(x - y) ** 3).sum(axis=-1)),
        (symsom.Separable(lambda x, w: (x - w) ** 4), lambda x, y: ((x - y) ** 4).sum(axis=-1)),
    ],
)
def test_each_distance_between_intervals(distance, loss, monkeypatch):
    monkeypatch.setattr("symsom.stats._pairwise.SLAB_WORK", 2000)
    X = intervals(30, 3, gaps=0.4)
    terms = loss(X[:, None], X)
    expected = np.where(np.isnan(terms).all(axis=2), np.nan, np.nansum(terms, axis=2))
    assert np.isnan(expected).any()
    assert_allclose(stats.pairwise_distances(X, None, distance, False), expected, atol=1e-9)


@pytest.mark.parametrize(
    "options",
    [{}, {"scope": "local"}, {"distance": "mahalanobis"}, {"weight_by": "component"}],
    ids=str,
)
def test_a_models_distances_to_its_prototypes_are_its_transform(options):
    model = KMeans(3, weighting="product", n_init=1, random_state=0, **options).fit(TABLE)
    found = stats.pairwise_distances(TABLE, model.prototypes_, model=model)
    assert_allclose(found, model.transform(TABLE), rtol=1e-6)


@pytest.mark.parametrize("distance", ["euclidean", "wasserstein"])
@pytest.mark.parametrize("scale", [False, True])
def test_the_encoder_keeps_distances_and_is_undone(distance, scale):
    table = GAPPY.assign(same=7.0).set_axis(list("abcdefghijklmnopqrstuvwx"))
    encoder = Encoder(distance, scale).set_output(transform="pandas")
    numbers = encoder.fit_transform(table)
    assert numbers.columns.is_unique and list(numbers["colour_red"].index) == list(table.index)
    assert list(dict.fromkeys(encoder.variables_)) == list(table)
    squares = np.nansum((numbers.to_numpy()[:, None] - numbers.to_numpy()) ** 2, axis=2)
    assert_allclose(squares, stats.pairwise_distances(table, None, distance, scale), atol=1e-9)
    back = encoder.inverse_transform(numbers)
    assert back.index.equals(table.index) and list(back.dtypes) == list(table.dtypes)
    for name in table:
        assert_allclose(points(back[name]), points(table[name]), atol=1e-9)


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks([Encoder()])
def test_the_encoder_is_a_scikit_learn_transformer(estimator, check):
    check(estimator)


def test_arrays_give_what_frames_give():
    X = intervals(gaps=0.1)
    for function in stats.corr, stats.pairwise_distances, Encoder().fit_transform:
        assert_allclose(function(X), function(frame(X)))
    assert_allclose(stats.describe(X)["std"], stats.describe(frame(X))["std"])
    assert_allclose(Encoder().fit(X).inverse_transform(Encoder().fit_transform(X)), X)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Encoder("cityblock").fit(TABLE), "not a sum of squares"),
        (lambda: Encoder("mahalanobis").fit(TABLE), "not a sum of squares"),
        (lambda: Encoder().fit(TABLE).inverse_transform([[1, 2]]), "has 2 columns"),
        (lambda: stats.pairwise_distances(TABLE, distance="mahalanobis"), "model="),
        (lambda: stats.pairwise_distances(TABLE, TABLE[NUMERIC]), "missing .*colour"),
        (lambda: stats.pairwise_distances(np.arange(50_000.0)[:, None]), "over the limit"),
        (lambda: stats.mean(TABLE.assign(number=np.inf)), "row 0, variable 'number'"),
        (lambda: stats.mean(TABLE, by=CLASSES[1:]), "by has 23 values"),
        (lambda: stats.describe(da.ones((3, 2))), "compute"),
        (lambda: map_values(TABLE, lambda x: np.log(x - 100)), "row 0, variable 'v0'.* nan"),
        (lambda: map_values(TABLE, np.sin), "rises and falls"),
        (lambda: map_values(TABLE, np.log, "votes"), "holds no numbers"),
        (lambda: map_values(TABLE, np.log, ["v9"]), "X lacks"),
        (lambda: map_values(TABLE, np.sum), "one value for each"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_map_values_changes_bounds_and_edges():
    logs = map_values(GAPPY, np.log)
    assert_allclose(logs["v0"].array.right, np.log(GAPPY["v0"].array.right))
    assert_allclose(logs["ages"].array.lower, np.log(GAPPY["ages"].array.lower))
    assert_allclose(logs["number"], np.log(GAPPY["number"]))
    assert logs[["colour", "votes"]].equals(GAPPY[["colour", "votes"]])
    assert map_values(GAPPY, np.log, "v0").drop(columns="v0").equals(GAPPY.drop(columns="v0"))


def test_a_falling_function_turns_cells_round():
    cells = pd.DataFrame({"h": symsom.HistogramArray([Histogram([1, 2], [2, 5], [3, 1])])})
    assert map_values(cells, np.negative)["h"][0] == Histogram([-5, -2], [-2, -1], [1, 3])
    X = intervals(gaps=0.1)
    assert_array_equal(map_values(X, np.negative), -X[..., ::-1])
    assert map_values(frame(X), np.negative).equals(frame(-X[..., ::-1]))
