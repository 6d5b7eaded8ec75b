"""The C functions give what the estimators give, and refuse what they must."""

import gc
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_size_t, c_void_p

import numpy as np
import pandas as pd
import pytest
from embedding import binding as c
from embedding.binding import Map, Model, Trainer, api, at, intervals
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

import symsom
from symsom import SOM, FuzzyCMeans, Grid, KMeans, Minkowski

DISTANCES = {
    "euclidean": (c.EUCLIDEAN, 0),
    "cityblock": (c.CITYBLOCK, 0),
    "hausdorff": (c.HAUSDORFF, 0),
    "wasserstein": (c.WASSERSTEIN, 0),
    "kl": (c.KL, 0),
    Minkowski(1): (c.MINKOWSKI, 1),
    Minkowski(2.5): (c.MINKOWSKI, 2.5),
}
each_distance = pytest.mark.parametrize("distance", DISTANCES, ids=str)
PLAIN = {"scale": False, "reg": 0}
HUGE = c_size_t(-1).value

ESTIMATORS = [
    lambda **k: SOM((3, 4), n_epochs=3, radius=(2, 0.8), **k),
    lambda **k: SOM((3, 4), n_epochs=3, assignment="nearest", scope="local", **k),
    lambda **k: SOM(
        Grid(4, 5, lattice="hexagonal", toroidal=True, neighborhood="bubble"),
        n_epochs=3,
        radius=(2, 1),
        scope="local",
        weighting="sum",
        **k,
    ),
    lambda **k: KMeans(4, n_init=1, random_state=0, weighting=None, **k),
    lambda **k: FuzzyCMeans(3, n_init=1, random_state=0, tol=0.1, **k),
]


def assert_same_results(estimator, X, rows):
    model = Model.of(estimator)
    labels = estimator.predict(X)
    assert_array_equal(model.predict(rows), labels)
    assert_array_equal([model.predict(row[None])[0] for row in rows[:20]], labels[:20])
    assert_array_equal(model.transform(rows), estimator.transform(X))


@each_distance
@pytest.mark.parametrize("make", ESTIMATORS)
def test_a_model_predicts_as_its_estimator(make, distance):
    estimator = make(distance=distance).fit(intervals(80))
    for X in intervals(300), intervals(300, gaps=0.2):
        assert_same_results(estimator, X, X)


@pytest.mark.parametrize("options", [{}, {"distance": "hausdorff"}, {"weight_by": "component"}])
def test_a_row_may_mix_numbers_and_intervals(options):
    X = intervals(200, 3, gaps=0.1) + 1e9
    a, b = (pd.arrays.IntervalArray.from_arrays(*X[:, j].T, closed="both") for j in (1, 2))
    frame = pd.DataFrame({"x": X[:, 0, 1], "a": a, "b": b, "constant": 1.0})
    rows = np.column_stack([X.reshape(200, 6)[:, 1:], np.ones(200)])
    assert_same_results(SOM((3, 3), n_epochs=3, **options).fit(frame), frame, rows)


def test_a_model_outlives_its_estimator_and_serves_many_threads():
    X = intervals(20_000, gaps=0.0001)
    som = SOM((6, 6), distance="hausdorff", n_epochs=3).fit(X[:500])
    model, labels, costs = Model.of(som), som.predict(X), som.transform(X)
    del som
    gc.collect()
    with ThreadPoolExecutor(6) as pool:
        for found in pool.map(model.predict, [X] * 12, [1, 1, 2] * 4):
            assert_array_equal(found, labels)
    assert_array_equal(model.transform(X, threads=3), costs)


def test_models_that_c_cannot_predict_are_refused():
    X = intervals(40, 2)
    for distance in "mahalanobis", symsom.Separable(lambda x, w: (x - w) ** 2):
        with pytest.raises(ValueError, match="computed in Python"):
            Model.of(SOM((1, 2), distance=distance, n_epochs=1).fit(X))
    frame = pd.DataFrame({"x": X[:, 0, 0], "kind": pd.Categorical(X[:, 1, 0] > 10)})
    with pytest.raises(ValueError, match="'kind' holds category cells"):
        Model.of(SOM((1, 2)).fit(frame))
    with pytest.raises(NotFittedError):
        Model.of(SOM())
    with pytest.raises(TypeError, match="got str"):
        Model.of("map.symsom")


@each_distance
@pytest.mark.parametrize("scope", ["global", "local"])
def test_a_model_from_arrays_is_the_unscaled_estimator(distance, scope):
    X = intervals(300, gaps=0.1)
    som = SOM((3, 4), distance=distance, scope=scope, assignment="nearest", n_epochs=2, **PLAIN)
    som.fit(X)
    model = Model.new(*DISTANCES[distance], som.prototypes_, som.weights_)
    assert_allclose(model.transform(X), som.transform(X), rtol=1e-8, atol=1e-8)
    assert_array_equal(model.predict(X), som.predict(X))


@each_distance
@pytest.mark.parametrize("assignment", ["nearest", "neighborhood"])
@pytest.mark.parametrize("lattice, gaps", [("rectangular", 0), ("hexagonal", 0.1)])
def test_passes_are_the_maps_epochs(distance, assignment, lattice, gaps):
    X, start = intervals(150, gaps=gaps), intervals(12, seed=0) + 0.1
    weights = np.random.default_rng(0).uniform(0, 2, len(X)) if gaps else None
    trainer = Trainer(*DISTANCES[distance], X, weights)
    shape = Map(3, 4, 0.7, lattice == "hexagonal", assignment == "neighborhood")
    som = SOM(Grid(3, 4, lattice=lattice), distance=distance, weighting=None, init=start, **PLAIN)
    som.set_params(assignment=assignment, radius=(0.7, 0.7), n_epochs=2)
    som.fit(X, sample_weight=weights)

    prototypes = trainer.step(shape, trainer.step(shape, start)[1])[1]
    assert_allclose(prototypes, som.prototypes_, rtol=1e-9)
    assert_array_equal(trainer.step(shape, prototypes)[0], som.labels_)


@each_distance
def test_dispersions_give_the_maps_weights(distance):
    X, start = intervals(150), intervals(6) + 0.1
    som = SOM((2, 3), distance=distance, scope="local", assignment="nearest", init=start, **PLAIN)
    som.set_params(radius=(0.7, 0.7), n_epochs=2).fit(X)
    trainer, prototypes, weights = Trainer(*DISTANCES[distance], X), start, None
    for _ in range(2):
        _, prototypes, dispersions = trainer.step(Map(2, 3, 0.7), prototypes, weights)
        weights = np.exp(np.log(dispersions).mean(axis=1, keepdims=True)) / dispersions
    assert_allclose(weights, som.weights_, rtol=1e-7)
    assert_allclose(prototypes, som.prototypes_, rtol=1e-7)


@each_distance
def test_radius_0_is_k_means_at_any_thread_count(distance):
    X = intervals(6000, 3)
    start = np.concatenate([X[:4], np.full((1, 3, 2), [1000.1, 1000.7])])
    trainer = Trainer(*DISTANCES[distance], X)
    trainer.step(Map(3, 3, 1), X[:9])  # its labels must not reach a smaller map
    labels, prototypes, dispersions = results = trainer.step(Map(1, 5, 0), start)
    assert_array_equal(labels, Model.new(*DISTANCES[distance], start).predict(X))
    assert_array_equal(prototypes[4], start[4])
    costs = Model.new(*DISTANCES[distance], prototypes).transform(X)
    own = np.bincount(labels, costs[np.arange(len(X)), labels], 5)
    assert_allclose(dispersions.sum(axis=1), own)
    for one, several in zip(results, trainer.step(Map(1, 5, 0), start, threads=3), strict=True):
        assert_array_equal(one, several)


@pytest.mark.parametrize(
    "cell, position",
    [((2, 1), 1), ((np.nan, 1), 1), ((1, np.inf), 1), ((-1e200, 1), 0), ((-1, 1), 0)],
)
def test_a_bad_cell_is_refused_and_found(cell, position):
    X, good, out, found = intervals(9000), intervals(4), np.empty(9000 * 4), c_size_t()
    model, trainer, handle = Model.new(c.KL, 0, good), Trainer(c.KL, 0, good), c_void_p(1)
    assert api.check(model.pointer, at(X), 9000, 10, byref(found)) == c.OK
    X[8999, 2] = cell
    for function in api.predict, api.transform:
        assert function(model.pointer, at(X), 9000, 10, at(out), 2) == c.BAD_CELL
    assert api.check(model.pointer, at(X), 9000, 10, byref(found)) == c.BAD_CELL
    assert found.value == 89_994 + position
    for function in api.model_new, api.trainer_new:
        assert function(c.KL, 0, at(X), None, 9000, 5, byref(handle)) == c.BAD_CELL
        assert handle.value is None
    status = api.train_pass(trainer.pointer, byref(Map(1, 2)), at(X[-2:]), None, None, None, 1)
    assert status == c.BAD_CELL


def test_a_prototype_may_have_no_gap():
    prototypes = intervals(5, gaps=0.1)
    assert api.model_new(0, 0, at(prototypes), None, 5, 5, byref(c_void_p())) == c.BAD_CELL


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_losses_that_vanish_or_overflow_are_refused(scale):
    X = intervals(5) * scale
    assert api.model_new(c.MINKOWSKI, 50, at(X), None, 5, 5, byref(c_void_p())) == c.BAD_PARAMETER


@each_distance
@pytest.mark.parametrize("scale, shift", [(1e-70, 0), (1e70, 0), (1, 1e9), (0, 1)])
@pytest.mark.parametrize("units, variables", [(1, 1), (7, 1), (60, 9)])
def test_labels_are_the_least_dissimilarities_at_any_scale(
    distance, scale, shift, units, variables
):
    X = intervals(1100, variables, gaps=0.01).round() * scale + shift
    X[:, 1:2] = np.nan
    prototypes = intervals(units, variables, seed=1).round() * scale + shift
    weights = np.random.default_rng(0).integers(3, size=(units, variables)).astype(float)
    model = Model.new(*DISTANCES[distance], prototypes, weights)
    costs = model.transform(X)
    expected = np.where(np.isnan(costs[:, 0]), -1, costs.argmin(axis=1))
    assert_array_equal(model.predict(X), expected)
    if isinstance(distance, str):  # a search takes long, and assigns as the others do
        trainer = Trainer(*DISTANCES[distance], X)
        for _ in range(2):  # the second pass prunes
            labels, *results = trainer.step(Map(1, units, 0.5), prototypes, weights)
            assert_array_equal(labels, expected)
            assert all(np.isfinite(result).all() for result in results)


def assert_refuses(function, arguments, faults):
    """`faults` lists (status, argument's position, its bad values)."""
    assert function(*arguments) == c.OK
    for status, position, *values in faults:
        for value in values:
            changed = [*arguments[:position], value, *arguments[position + 1 :]]
            assert function(*changed) == status, (position, value)


def test_bad_arguments_return_a_status():
    X, out, size = intervals(4), np.empty(16), byref(c_size_t())
    bad_weights = [at(np.full(20, value)) for value in (-1.0, np.nan, np.inf)]
    for new in api.model_new, api.trainer_new:
        faults = [
            (c.BAD_PARAMETER, 0, -1, 6),
            (c.BAD_PARAMETER, 1, 0.5, np.nan, np.inf),
            (c.NULL_POINTER, 2, None),
            (c.BAD_PARAMETER, 3, *bad_weights),
            (c.BAD_SIZE, 4, 0, 2**31, HUGE),
            (c.BAD_SIZE, 5, 0, 2**31, HUGE),
            (c.NULL_POINTER, 6, None),
        ]
        assert_refuses(new, [c.MINKOWSKI, 3, at(X), None, 4, 5, byref(c_void_p())], faults)

    model, trainer = Model.new(c.EUCLIDEAN, 0, X), Trainer(c.EUCLIDEAN, 0, X)
    faults = [(c.NULL_POINTER, position, None) for position in (0, 1, 4)]
    faults += [(c.BAD_SIZE, 2, HUGE, 2**60), (c.BAD_SIZE, 3, 0, 5, HUGE)]
    arguments = [model.pointer, at(X), 4, 10, at(out)]
    assert_refuses(api.check, arguments, faults)
    for function in api.predict, api.transform:
        assert_refuses(function, [*arguments, 1], [*faults, (c.BAD_PARAMETER, 5, 0, -1)])
        assert function(model.pointer, None, 0, 10, None, 1) == c.OK

    nulls = [(c.NULL_POINTER, position, None) for position in range(3)]
    assert_refuses(api.model_shape, [model.pointer, size, size], nulls)
    faults = [
        *nulls,
        (c.BAD_SIZE, 1, *(byref(Map(*sides)) for sides in [(0, 2), (2, HUGE), (2**32, 2**32)])),
        (c.BAD_PARAMETER, 1, *(byref(Map(2, 2, radius)) for radius in (-1, np.nan, np.inf))),
        (c.BAD_PARAMETER, 3, *bad_weights),
        (c.BAD_PARAMETER, 6, 0),
    ]
    arguments = [trainer.pointer, byref(Map(2, 2, 1)), at(X), None, None, None, 1]
    assert_refuses(api.train_pass, arguments, faults)
    api.model_free(None)
    api.trainer_free(None)


def test_each_status_has_its_own_message():
    assert len({api.message(status) for status in range(-1, 6)}) == 7
