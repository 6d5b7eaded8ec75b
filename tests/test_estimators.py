"""The estimators as scikit-learn estimators, and what they do with good and bad input."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from samples import assert_never_rises, frame, intervals, mixed
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import symsom
from symsom import SOM, FuzzyCMeans, Grid, KMeans
from symsom._training.starts import random_rows

X = intervals()
each_estimator = pytest.mark.parametrize(
    "make",
    [
        lambda **options: SOM((2, 3), random_state=0, **options),
        lambda **options: KMeans(3, random_state=0, **options),
        lambda **options: FuzzyCMeans(3, random_state=0, **options),
    ],
    ids=["SOM", "KMeans", "FuzzyCMeans"],
)


def expected_failures(estimator):
    if isinstance(estimator, SOM):
        if estimator.grid is None:
            return {"check_clustering": "a default map has many more cells than three blobs"}
        return {}
    reason = "random starts draw other rows once rows are repeated or shuffled"
    return {"check_sample_weight_equivalence_on_dense_data": reason}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [SOM(), SOM((1, 3)), KMeans(), FuzzyCMeans()], expected_failed_checks=expected_failures
)
def test_scikit_learn(estimator, check):
    check(estimator)


def test_pipeline_grid_search_and_pickle():
    table = frame(X).assign(note="text")
    drop = FunctionTransformer(lambda table: table.drop(columns="note"))
    search = GridSearchCV(make_pipeline(drop, SOM()), {"som__grid": [(1, 2), (3, 3)]}, cv=3)
    som = search.fit(table).best_estimator_[-1]
    assert som.grid == (3, 3)
    assert_array_equal(pickle.loads(pickle.dumps(som)).predict(frame(X)), search.predict(table))


@each_estimator
def test_every_form_of_a_table_gives_one_result(make):
    expected = make().fit(X)
    names = [f"v{j}_{side}" for j in range(4) for side in ("min", "max")]
    paired = pd.DataFrame(X.reshape(len(X), -1), columns=names)
    for form in frame(X), paired, X.tolist(), np.asfortranarray(X):
        assert_array_equal(make().fit(form).history_, expected.history_)
    model = make().fit(paired)
    pd.testing.assert_frame_equal(model.prototypes_, frame(expected.prototypes_))
    assert list(model.feature_names_in_) == names
    assert list(model.variable_names_) == ["v0", "v1", "v2", "v3"]
    assert_array_equal(model.predict(frame(X).iloc[:, ::-1]), model.labels_)
    assert_array_equal(model.predict(X), model.labels_)


@each_estimator
@pytest.mark.parametrize("distance", ["euclidean", "hausdorff"])
def test_the_input_is_untouched(make, distance):
    values = intervals(gaps=0.1)
    values.flags.writeable = False
    assert not np.isnan(make(distance=distance).fit(values).impute(values)).any()
    assert_array_equal(values, intervals(gaps=0.1))


@given(
    seed=st.integers(0, 1000),
    distance=st.sampled_from(["euclidean", "cityblock", "mahalanobis"]),
    scope=st.sampled_from(["global", "local"]),
)
def test_a_weight_counts_like_copies(seed, distance, scope):
    X, copies = intervals(40, seed=seed), np.random.default_rng(seed).integers(0, 4, 40)
    weighted = SOM((2, 3), n_epochs=6, distance=distance, scope=scope).fit(X, sample_weight=copies)
    repeated = SOM((2, 3), n_epochs=6, distance=distance, scope=scope).fit(X.repeat(copies, axis=0))
    assert_allclose(weighted.prototypes_, repeated.prototypes_)
    assert_allclose(weighted.history_, repeated.history_)


@given(
    seed=st.integers(0, 1000),
    distance=st.sampled_from(["euclidean", "wasserstein", "mahalanobis"]),
    weighting=st.sampled_from([None, "product", "sum"]),
)
def test_units_of_measure_change_nothing(seed, distance, weighting):
    units = 10 ** np.random.default_rng(seed).uniform(-30, 30, (4, 1))
    X = intervals(seed=seed)
    first, second = (
        SOM((2, 3), n_epochs=6, distance=distance, weighting=weighting).fit(table)
        for table in (X, X * units)
    )
    assert_array_equal(first.labels_, second.labels_)
    assert_allclose(first.prototypes_ * units, second.prototypes_)
    assert_allclose(first.feature_importances_, second.feature_importances_)


@each_estimator
def test_noise_is_unimportant(make):
    table = intervals(300)
    table[:, 0] = 100 * np.sort(np.random.default_rng(0).normal(size=(300, 2)))
    importances = make().fit(table).feature_importances_
    assert importances.sum() == pytest.approx(1)
    assert importances.argmin() == 0


@pytest.mark.parametrize("together", [True, False])
def test_restarts_keep_the_least_criterion(together, monkeypatch):
    table, starts = intervals(60, clusters=9), []

    def record(*arguments):
        starts.extend(drawn := random_rows(*arguments))
        return drawn

    monkeypatch.setattr("symsom._estimators.som.random_rows", record)
    if not together:
        monkeypatch.setattr("symsom._estimators.batch.BATCH_WORK", 1)
    many = SOM((2, 3), weighting="product", init="random", n_init=12, random_state=0).fit(table)
    each = [
        SOM((2, 3), weighting="product", init=start.reshape(6, 4, 2)).fit(table).criterion_
        for start in starts
    ]
    assert len(each) == 12
    assert min(each) < 0.999 * min(each[0], each[-1])  # so keeping the first or last would fail
    assert many.criterion_ == pytest.approx(min(each), rel=1e-9)
    assert many.score(table) == pytest.approx(-many.criterion_)
    assert_array_equal(many.predict(table), many.labels_)


def test_restarts_on_more_rows_than_one_kernel_call_takes():
    table = np.random.default_rng(0).normal(size=(300_000, 1)) + np.arange(300_000)[:, None] % 2 * 9
    model = KMeans(2, n_init=3, random_state=0).fit(table)
    assert_allclose(np.sort(model.prototypes_.ravel()), [0, 9], atol=0.02)


@pytest.mark.parametrize("max_iter", [1, 3, 300])
def test_restarts_that_settle_at_different_times(max_iter):
    table = intervals(200, clusters=9)
    model = KMeans(6, n_init=40, max_iter=max_iter, tol=0, random_state=0).fit(table)
    assert len(model.history_) == model.n_iter_ <= max_iter
    assert_never_rises(model.history_)
    assert model.score(table) == pytest.approx(-model.criterion_)


def test_the_default_grid_follows_the_data():
    rng = np.random.default_rng(0)
    round_cloud = rng.normal(size=(400, 2))
    long_cloud = round_cloud @ [[1, 1], [0.1, -0.1]]
    assert SOM().fit(round_cloud).grid_.shape == (10, 10)
    assert SOM().fit(long_cloud).grid_.shape == (6, 17)
    torus = SOM(Grid(lattice="hexagonal", toroidal=True)).fit(round_cloud).grid_
    assert torus.hexagonal and torus.rows % 2 == 0


@each_estimator
@pytest.mark.parametrize("distance", ["euclidean", "cityblock", "mahalanobis"])
@pytest.mark.parametrize("learn", ["fit", "partial_fit"])
def test_a_supplementary_variable_gets_prototypes_and_moves_no_row(make, distance, learn):
    table = frame(intervals(1100 if learn == "partial_fit" else 90))
    options = {"distance": distance, "weighting": "product", "n_init": 1}
    model = getattr(make(feature_weights={"v1": 0}, **options), learn)(table)
    without = getattr(make(**options), learn)(table.drop(columns="v1"))
    assert_array_equal(model.labels_, without.labels_)
    assert model.criterion_ == pytest.approx(without.criterion_)
    assert model.feature_importances_[1] == model.weights_[0, 1] == 0
    assert not model.contributions(table)["v1"].any()
    assert model.prototypes_["v1"].nunique() > 1


@pytest.mark.parametrize("weighting", [None, "product", "sum"])
def test_a_feature_weight_counts_like_copies_of_the_variable(weighting):
    options = {"weighting": weighting, "scope": "local"}
    weighted = KMeans(3, feature_weights=[1, 3, 1, 1], init=X[:3], **options).fit(X)
    copies = X[:, [0, 1, 2, 3, 1, 1]]
    assert_allclose(weighted.history_, KMeans(3, init=copies[:3], **options).fit(copies).history_)


@each_estimator
def test_prototypes_cannot_be_changed_from_outside(make):
    for table in X, mixed()[0]:
        model = make().fit(table)
        before, given = pickle.dumps(model.prototypes_), model.prototypes_
        cells = given.iloc if isinstance(given, pd.DataFrame) else given
        cells[[0]] = cells[[1]]
        assert pickle.dumps(model.prototypes_) == before


@each_estimator
def test_a_prototype_is_at_no_distance_from_itself(make):
    model = make(weighting="product", scope="local").fit(X)
    assert symsom.metrics.quantization_error(model, model.prototypes_) == 0


@pytest.mark.parametrize("neighborhood", ["gaussian", "bubble"])
def test_a_wide_last_radius_leaves_the_map_full(neighborhood):
    som = SOM(Grid(8, 8, neighborhood=neighborhood), radius=(4, 1)).fit(intervals(600))
    assert len(set(som.labels_)) >= 56


@pytest.mark.parametrize("seed", range(8))
def test_the_order_of_the_columns_does_not_change_a_hexagonal_map(seed):
    table, som = intervals(120, 5, 6, seed), SOM(Grid(4, 5, lattice="hexagonal"), n_epochs=12)
    assert_array_equal(som.fit(table).labels_, som.fit(table[:, ::-1]).labels_)


def test_equal_memberships_get_a_warning():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(300, 40)) + rng.normal(0, 0.6, (4, 40))[np.arange(300) % 4]
    with pytest.warns(ConvergenceWarning, match=r"every membership is near 1/4.*such as 1\.05"):
        FuzzyCMeans(4, fuzzifier=2, weighting="product", random_state=0).fit(table)
    with warnings.catch_warnings(action="error"):
        FuzzyCMeans(4, weighting="product", random_state=0).fit(table)


def test_the_default_fuzzifier_counts_the_categories_of_a_modal_variable():
    rng, groups = np.random.default_rng(0), np.arange(400) % 8
    counts = rng.multinomial(30, rng.dirichlet(np.ones(40), 8)[groups])
    table = pd.DataFrame({"basket": symsom.ModalArray.from_shares(counts / 30, range(40))})
    labels = FuzzyCMeans(8, random_state=0).fit_predict(table)
    assert symsom.metrics.corrected_rand(groups, labels) > 0.9


def test_verbose_shows_progress(capsys):
    SOM((2, 2)).fit(X)
    assert capsys.readouterr().err == ""
    SOM((2, 2), n_epochs=7, verbose=1).fit(X)
    assert "7/7" in capsys.readouterr().err


def spoil(value):
    table = X.copy()
    table[5, 2] = value
    return table


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (spoil([3, 1]), r"row 5, variable 2: \[3.0, 1.0\] has lower > upper"),
        (spoil([0, np.inf]), "row 5, variable 2: .*infinite"),
        (spoil([np.nan, 1]), "row 5, variable 2: .*one bound missing"),
        (spoil([0, 1e200]), "row 5, variable 2: .*limit"),
        (pd.DataFrame({"x": [1, -np.inf]}, ["a", "b"]), "row 'b', variable 'x': .*infinite"),
        (X * 1e-200, "variable 0 .*change its units"),
        (np.zeros((5, 2, 3)), r"shape \(5, 2, 3\)"),
        (np.zeros(5), "2D array"),
        (X[:0], "0 sample"),
        (frame(X)[:0], "no rows"),
        (frame(X).assign(name="text"), "'name' holds text: drop it, or make it a category"),
        (frame(X).assign(day=pd.Timestamp(0)), "'day' holds datetime"),
        (pd.DataFrame({"id": pd.Categorical(range(5000))}), "'id' has 5,000 categories"),
        (pd.DataFrame(np.eye(3), columns=["a", "b", "a"]), "named 'a'"),
    ],
)
def test_bad_tables_are_named(table, message):
    with pytest.raises(ValueError, match=message):
        SOM((1, 2)).fit(table)


@pytest.mark.parametrize(
    ("estimator", "name", "value"),
    [
        (SOM, "grid", (0, 3)),
        (SOM, "grid", (2.5, 3)),
        (SOM, "grid", 5),
        (SOM, "grid", (100_000, 100_000)),
        (SOM, "radius", (0.3, 2)),
        (SOM, "radius", (1, 0)),
        (SOM, "radius", 2),
        (SOM, "radius", (np.nan, 1)),
        (SOM, "n_epochs", 0),
        (SOM, "assignment", "best"),
        (SOM, "init", "k-means++"),
        (SOM, "init", X[:3]),
        (SOM, "init", 7),
        (SOM, "n_init", 0),
        (SOM, "distance", "manhattan"),
        (SOM, "weighting", "none"),
        (SOM, "scope", None),
        (SOM, "weight_by", "bound"),
        (SOM, "beta", 1),
        (SOM, "beta", [2, 3]),
        (SOM, "reg", -1),
        (SOM, "n_groups", 0),
        (SOM, "feature_weights", [1, 2]),
        (SOM, "feature_weights", {"price": 2}),
        (SOM, "feature_weights", {0: -1}),
        (SOM, "feature_weights", [0, 0, 0, 0]),
        (SOM, "feature_weights", [1, 1, np.nan, 1]),
        (SOM, "scale", "no"),
        (SOM, "n_jobs", 0),
        (SOM, "random_state", "seed"),
        (KMeans, "n_clusters", 0),
        (KMeans, "n_clusters", 10**9),
        (KMeans, "max_iter", 0),
        (KMeans, "tol", -1),
        (FuzzyCMeans, "fuzzifier", 1),
        (FuzzyCMeans, "fuzzifier", 1e6),
    ],
)
def test_bad_parameters_are_named(estimator, name, value):
    with pytest.raises(ValueError, match=name):
        estimator(**{name: value}).fit(X)


@pytest.mark.parametrize("weights", [np.ones(3), -np.ones(90), np.zeros(90), np.full(90, np.nan)])
def test_bad_sample_weights_are_named(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        SOM().fit(X, sample_weight=weights)


def test_other_variables_at_predict_are_named():
    table, _ = mixed()
    som = SOM((2, 2)).fit(table)
    for other, message in [
        (table.rename(columns={"v1": "w"}), r"missing \['v1'\], unexpected \['w'\]"),
        (table.assign(v0=1.0), "'v0' has dtype float64, but was fitted on interval"),
        (np.zeros((3, 6)), "fitted on category and histogram"),
    ]:
        with pytest.raises(ValueError, match=message):
            som.predict(other)
    with pytest.raises(ValueError, match="fitted on interval cells"):
        SOM((2, 2)).fit(X).predict(X[..., 0])
    with pytest.raises(NotFittedError):
        SOM().predict(X)


def test_a_failed_fit_keeps_the_last_one():
    som = SOM((2, 2)).fit(X)
    with pytest.raises(ValueError):
        som.fit(spoil([3, 1])[:, 1:])
    assert_array_equal(som.predict(X), som.labels_)


def test_the_default_map_is_well_used(real_data):
    for name, grid in ("china_temp", (4, 6)), ("wmo_stations_sample492", (5, 8)):
        table = symsom.read_table(real_data / "tables" / f"{name}.csv")
        table = table.drop(columns="class", errors="ignore")
        assert len(set(SOM(grid).fit(table).labels_)) >= 0.9 * grid[0] * grid[1]
        auto, his = (SOM(grid, reg=0, assignment=a).fit(table) for a in ("auto", "neighborhood"))
        assert auto.criterion_ <= 0.55 * his.criterion_
