import numpy as np
import pandas as pd
import pytest

import symsom
from symsom import SOM, FuzzyCMeans, Grid, InnerProduct, KMeans, Minkowski, Separable
from symsom._streaming import warm_up
from symsom.datasets import make_intervals
from symsom.metrics import corrected_rand, quantization_error

DATA = make_intervals(3000, 5, 4, as_frame=False, random_state=0)
X, CLASSES = DATA.data + 20, DATA.target
KINDS = [SOM, KMeans, FuzzyCMeans]


@pytest.fixture
def short_warm_up(monkeypatch):
    monkeypatch.setattr(warm_up, "MIN_ROWS", 60)


def make(kind, **options):
    if kind is SOM:
        return SOM((2, 3), **{"n_epochs": 12, "random_state": 0} | options)
    return kind(4, **{"n_init": 2, "max_iter": 6, "random_state": 0} | options)


def feed(model, table, size, weights=None):
    for start in range(0, len(table), size):
        part = slice(start, start + size)
        model.partial_fit(table[part], sample_weight=None if weights is None else weights[part])
    return model


def gappy(table):
    table = table.copy()
    table[np.random.default_rng(0).random(table.shape[:2]) < 0.15] = np.nan
    table[0, 1] = table[70] = np.nan
    return table


def one_by_one(model, rows, sample_weights, p, cells, fuzzifier, smoothed):
    """The per-row equations in NumPy, from a fitted model's statistics."""
    state = model._state
    w, loss_means = state.model.prototypes[0].copy(), state.stream.losses.copy()
    mass = cells @ state.moments.masses + np.zeros_like(w)
    gains = np.repeat(model.weights_, 2, axis=1) * state.stats.gains

    def loss(x, w):
        return x * np.log(x / w) - x + w if p == "kl" else np.abs(x - w) ** p

    for x, s in zip(rows.reshape(len(rows), -1), sample_weights, strict=True):
        seen = ~np.isnan(x)
        D = np.nansum(gains * loss(x, w), axis=1) + model.weights_ @ (
            state.stats.epsilon * seen[::2]
        )
        h = cells[np.argmin(cells @ D if smoothed else D)]
        if fuzzifier:
            u = D ** (-1 / (fuzzifier - 1))
            h = (u / u.sum()) ** fuzzifier
        mass += s * h[:, None] * seen
        rate, e = s * h[:, None] * seen / mass, np.nan_to_num(x - w)
        if p not in (2, "kl"):
            loss_means += rate * (np.abs(e) ** p - loss_means)
            rate = np.minimum(
                1, rate * (np.maximum(np.abs(e) ** p, 1e-99) / loss_means) ** (1 - 2 / p)
            )
        w += rate * e
    return w


@pytest.mark.parametrize("p", [2, 1, 1.5, 3, "kl"])
@pytest.mark.parametrize("kind", [*KINDS, "neighborhood"])
def test_the_compiled_steps_equal_a_transcription(kind, p):
    options = {"distance": "kl" if p == "kl" else Minkowski(p), "scope": "local", "n_init": 1}
    cells, fuzzifier = np.eye(4), 1.7 * (kind is FuzzyCMeans)
    if kind in (SOM, "neighborhood"):
        grid = Grid(2, 3, lattice="hexagonal")
        rule = "nearest" if kind is SOM else kind
        model = SOM(grid, radius=(2, 0.7), n_epochs=2, assignment=rule, **options)
        cells = np.exp(-(grid.distance(np.arange(6)[:, None], np.arange(6)) ** 2) / (2 * 0.7**2))
    else:
        model = make(kind, max_iter=2, **options, **{"fuzzifier": fuzzifier} if fuzzifier else {})
    model.fit(X[:1600])
    rows, weights = gappy(X[2000:2100])[:49], np.linspace(0.5, 30, 49)  # one short of a refresh
    expected = one_by_one(model, rows, weights, p, cells, fuzzifier, kind == "neighborhood")
    model.partial_fit(rows, sample_weight=weights)
    np.testing.assert_allclose(model._state.model.prototypes[0], expected, rtol=1e-9)


@pytest.mark.parametrize("half_life", [None, 800])
def test_a_refresh_forgets_and_takes_the_batch_steps(half_life):
    model = KMeans(1, weighting="product", reg=0.1, scale=False, half_life=half_life).fit(X[:1600])
    model.partial_fit(X[1600:1650]).partial_fit(X[1650:1701])
    rows = X[:1701].reshape(1701, -1)
    kept = 0.5 ** (50 / half_life) if half_life else 1600 / 1650
    s = np.where(np.arange(1701) < 1650, kept, 1)
    mean = np.average(rows, axis=0, weights=s)
    dispersions = np.average((rows - mean) ** 2, axis=0, weights=s).reshape(-1, 2).sum(axis=1)
    np.testing.assert_allclose(model.prototypes_.ravel(), mean)
    np.testing.assert_allclose(model.weights_[0], dispersions.prod() ** 0.2 / dispersions)
    assert model.n_samples_seen_ == 1701


@pytest.mark.usefixtures("short_warm_up")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("distance", ["euclidean", "hausdorff", "mahalanobis"])
def test_neither_the_cuts_nor_a_save_change_a_stream(kind, distance, tmp_path):
    table = X[:150] if distance == "mahalanobis" else gappy(X[:150])
    weights = np.arange(1, 151) % 4 * 1.5
    whole, model = (make(kind, distance=distance, n_init=1, half_life=100) for _ in range(2))
    whole.partial_fit(table, sample_weight=weights)
    for part in slice(30), slice(30, 101), slice(101, None):
        feed(model, table[part], 1, weights[part])
        if part.stop != 30:  # once the warm-up is over
            symsom.save(model, tmp_path / "m")
            model = symsom.load(tmp_path / "m")
        np.testing.assert_array_equal(model.labels_, model.predict(table[part][-1:]))
    np.testing.assert_allclose(model.prototypes_, whole.prototypes_, rtol=1e-8)
    np.testing.assert_allclose(model.weights_, whole.weights_, rtol=1e-7)


@pytest.mark.usefixtures("short_warm_up")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"distance": "cityblock", "scope": "local"},
        {"distance": "kl", "weighting": "sum"},
        {"distance": Minkowski(3), "weighting": None, "n_init": 1},
        {"distance": "mahalanobis", "scope": "local"},
        {"distance": InnerProduct(np.eye(5) + 0.2), "n_init": 1},
    ],
)
def test_a_stream_ends_near_a_batch_fit(kind, options):
    model = feed(make(kind, **options), X, 500)
    batch = make(kind, **options).fit(X)
    assert quantization_error(model, X) < 1.1 * quantization_error(batch, X)


def test_a_map_cools_over_the_rows_that_it_is_given():
    model = SOM((1, 8), radius=(6, 0.3), cooling=20_000)
    errors = [quantization_error(model.partial_fit(X), X) for _ in range(9)]
    assert errors[0] > errors[2] > errors[4] > errors[8]
    assert errors[8] < 1.1 * quantization_error(SOM((1, 8)).fit(X), X)


def test_absolute_losses_find_medians_and_not_means():
    skewed = np.random.default_rng(0).exponential(size=(30_000, 1))
    model = KMeans(1, distance="cityblock").partial_fit(skewed)
    assert model.prototypes_.item() == pytest.approx(np.log(2), abs=0.03)


@pytest.mark.usefixtures("short_warm_up")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("distance", ["euclidean", "cityblock"])
@pytest.mark.parametrize("columns", [1, slice(None)])
@pytest.mark.parametrize("before", [1e9 + 20, np.nan])
def test_variables_that_begin_to_vary_take_part(kind, distance, columns, before):
    table = X + 1e9
    table[:100, columns] = before
    model = make(kind, distance=distance).partial_fit(table[:100])
    assert not model.weights_[:, columns].any()
    feed(model, table[100:], 700)
    batch = make(kind, distance=distance).fit(table[100:])
    assert model.weights_.min() > 0 and model.feature_importances_.min() > 0
    rows = table[100:]
    assert symsom.metrics.error_rate(CLASSES[100:], model.predict(rows)) < 0.3
    assert quantization_error(model, rows) < 2 * quantization_error(batch, rows)


@pytest.mark.parametrize("kind", KINDS)
def test_a_half_life_follows_a_change(kind):
    model = make(kind, half_life=100).fit(X[:500]).partial_fit(np.tile(X, (2, 1, 1)) * 3 + 50)
    assert symsom.metrics.error_rate(CLASSES, model.predict(X * 3 + 50)) < 0.3
    assert model.prototypes_[np.unique(model.labels_)].min() > 60


@pytest.mark.usefixtures("short_warm_up")
def test_frames_whose_kinds_and_categories_show_late():
    frame = make_intervals(3000, 5, 4, random_state=0).data[:200]
    frame["name"] = np.array(list("dcba"))[CLASSES[:200]]
    model = KMeans(4, random_state=0)
    for k in range(200):
        row = frame[k : k + 1].astype({"name": "category"})
        model.partial_fit(row.assign(x1=np.nan) if k in (0, 1, 2, 3, 4, 30) else row)
    assert corrected_rand(CLASSES[:200], model.predict(frame)) == 1
    assert sorted(model.prototypes_["name"]) == list("abcd")
    assert isinstance(model.prototypes_["x1"].dtype, pd.IntervalDtype)


def test_the_first_call_is_a_fit_and_its_rows_are_copied():
    buffer, model = X[:200].copy(), make(SOM)
    np.testing.assert_allclose(
        model.partial_fit(buffer).prototypes_, make(SOM).fit(buffer).prototypes_
    )
    buffer[:] = X[200:400]
    np.testing.assert_allclose(
        model.partial_fit(buffer).prototypes_, make(SOM).fit(X[:400]).prototypes_
    )


@pytest.mark.parametrize("start", [10, 2000])
def test_a_bad_call_changes_nothing(start):
    model, bad = make(SOM).partial_fit(X[:start]), X[:1500].copy()
    before, bad[1200, 3] = model.prototypes_, [2, 1]
    with pytest.raises(ValueError, match="row 1200, variable 3"):
        model.partial_fit(bad)
    np.testing.assert_array_equal(model.prototypes_, before)
    assert model.n_samples_seen_ == start
    with pytest.raises(ValueError, match=r"continues a fit on Grid\(rows=2"):
        model.set_params(grid=(3, 3)).partial_fit(X)
    with pytest.raises(ValueError, match="no running statistics"):
        make(SOM, distance=Separable(np.hypot)).partial_fit(X)


def test_the_weather_stations_in_shuffled_batches(real_data):
    table = symsom.read_table(real_data / "tables" / "wmo_stations.csv")
    model = feed(SOM((10, 15)), table.sample(frac=1, random_state=0), 100)
    batch = SOM((10, 15)).fit(table)
    assert quantization_error(model, table) < 1.1 * quantization_error(batch, table)


def test_held_rows_may_change_their_form_but_not_their_kind():
    frame = make_intervals(3000, 5, 4, random_state=0).data[:60]
    bounds = make_intervals(3000, 5, 4, as_frame=False, random_state=0).data[:60]
    model = make(KMeans).partial_fit(frame[:20]).partial_fit(bounds[20:])
    pd.testing.assert_frame_equal(model.prototypes_, make(KMeans).fit(frame).prototypes_)
    with pytest.raises(ValueError, match="'x0' has dtype float64, but was fitted on interval"):
        model.partial_fit(frame.assign(x0=1.5))
