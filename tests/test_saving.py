import datetime as dt
import io
import json
import warnings
import zipfile
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.pipeline import make_pipeline

import symsom
from symsom import SOM, FuzzyCMeans, Grid, InnerProduct, KMeans, Minkowski, Separable, load, save
from symsom.datasets import make_intervals


def mixed_table(n=40):
    rng = np.random.default_rng(0)
    table = make_intervals(n, 2, 3, random_state=0).data
    edges = np.sort(rng.uniform(0, 9, (n, 3)))
    table["histogram"] = symsom.HistogramArray.from_bins(
        np.arange(n + 1) * 2, edges[:, :2].ravel(), edges[:, 1:].ravel(), np.tile([0.3, 0.7], n)
    )
    table["modal"] = symsom.ModalArray.from_shares(rng.dirichlet([1, 1], n), ["a", ("b", 1)])
    table["category"] = pd.cut(rng.random(n), 3)
    table["number"] = rng.random(n)
    return table


def assert_same(first, second):
    if isinstance(first, pd.DataFrame):
        pd.testing.assert_frame_equal(first, second)
    else:
        np.testing.assert_array_equal(first, second, strict=True)


def assert_round_trip(model, X, path, **options):
    save(model, path)
    loaded = load(path, **options)
    assert type(loaded) is type(model)
    assert vars(loaded).keys() == vars(model).keys()
    for name in ["prototypes_", *(name for name in vars(model) if name.endswith("_"))]:
        assert_same(getattr(loaded, name), getattr(model, name))
    for method in "predict", "transform", "score":
        assert_same(getattr(loaded, method)(X), getattr(model, method)(X))
    return loaded


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "map.symsom"
    save(SOM((2, 3), n_epochs=3).fit(mixed_table()), path)
    return path


def rewrite(source, target, change):
    """Copy a saved file, letting `change` edit its manifest and arrays."""
    with np.load(source) as archive:
        arrays = dict(archive)
    manifest = json.loads(arrays.pop("model.json"))
    change(manifest, arrays)
    with target.open("wb") as stream:
        np.savez(stream, **arrays)
    with zipfile.ZipFile(target, "a") as archive:
        archive.writestr("model.json", json.dumps(manifest))
    return target


@pytest.mark.parametrize("make", [SOM, KMeans, FuzzyCMeans])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"distance": "hausdorff", "weighting": None},
        {"distance": "wasserstein", "weight_by": "component", "scope": "local"},
        {"distance": "mahalanobis", "scope": "local"},
        {"distance": InnerProduct(np.eye(6) + 0.1), "weighting": "sum"},
        {"distance": Minkowski(1), "weighting": "sum", "scope": "local", "beta": [2, 3, 4]},
    ],
)
@pytest.mark.filterwarnings("ignore:found . clusters")
def test_everything_comes_back(make, options, tmp_path):
    X = mixed_table()
    model = make((1, 3) if make is SOM else 3, n_init=1, random_state=0, **options).fit(X)
    loaded = assert_round_trip(model, X, tmp_path / "m")
    assert loaded.get_params() == model.get_params()


@pytest.mark.parametrize("shape", [(30, 3), (30, 3, 2)])
def test_arrays_with_gaps_on_a_torus(shape, tmp_path):
    X = np.sort(np.random.default_rng(0).random(shape))
    X[::7, 1] = X[3] = np.nan
    grid = Grid(2, 3, lattice="hexagonal", toroidal=True, neighborhood="bubble")
    model = SOM(grid, radius=(2, 1), assignment="nearest", distance="kl").fit(X)
    assert assert_round_trip(model, X, tmp_path / "m").get_params() == model.get_params()


def test_names_keep_their_types(tmp_path):
    names = [1, "1", 2.5, np.inf, ("a", 2), b"x", dt.date(2020, 1, 2), Decimal("0.1"), "é\n\ud800"]
    names += [pd.Timestamp("2021-03-04 05:06"), pd.Period("2020Q1"), pd.Timedelta(5), dt.time(3)]
    X = pd.DataFrame(np.random.default_rng(0).random((9, len(names))), columns=names)
    loaded = assert_round_trip(KMeans(2).fit(X), X, tmp_path / "m")
    assert list(map(type, loaded.prototypes_.columns)) == list(map(type, names))


@pytest.mark.parametrize("X", [mixed_table(), np.arange(40.0).reshape(10, 2, 2)])
def test_a_table_given_as_init_comes_back(X, tmp_path):
    model = KMeans(3, init=X[2:5]).fit(X)
    assert_same(assert_round_trip(model, X, tmp_path / "m").init, X[2:5])


def test_parameters_set_after_the_fit_do_not_change_it(tmp_path):
    X = mixed_table()
    model = SOM((2, 2)).fit(X).set_params(distance="kl", grid=(5, 5), assignment="nearest")
    assert assert_round_trip(model, X, tmp_path / "m").grid == (5, 5)


def test_a_generator_is_saved_as_a_seed_and_left_untouched(tmp_path):
    X = mixed_table()
    model = KMeans(5, n_init=1, random_state=np.random.RandomState(0)).fit(X)
    loaded = assert_round_trip(model, X, tmp_path / "m")
    assert_same(loaded.fit(X).history_, model.fit(X).history_)


def test_a_separable_distance_is_passed_again(saved, tmp_path):
    X, distance = mixed_table()[["x0", "x1"]], Separable(lambda x, w: (x - w) ** 2)
    model = KMeans(2, distance=distance, n_init=1, max_iter=2).fit(X)
    assert_round_trip(model, X, tmp_path / "m", distance=distance)
    with pytest.raises(ValueError, match=r"pass it again.*Separable"):
        load(tmp_path / "m")
    with pytest.raises(ValueError, match="holds its own"):
        load(saved, distance=distance)


def test_fixed_and_automatic_weights_come_back(tmp_path):
    X = mixed_table(200)
    X.loc[7, "number"] = 1e6
    for fixed in {"x1": 3, "modal": 0}, pd.Series({"x1": 3, "modal": 0}):
        with warnings.catch_warnings(action="ignore"):
            model = SOM((2, 3), n_groups=2, feature_weights=fixed).fit(X)
        loaded = assert_round_trip(model, X, tmp_path / "m")
        assert dict(loaded.feature_weights) == dict(fixed)
        assert_same(loaded.contributions(X), model.contributions(X))


def test_paired_columns_are_remembered(tmp_path):
    X = pd.DataFrame(np.arange(40.0).reshape(10, 4), columns=["a_min", "b", "a_max", "c"])
    loaded = assert_round_trip(KMeans(2).fit(X), X, tmp_path / "m")
    assert_same(loaded.predict(X.to_numpy()), loaded.labels_)


@pytest.mark.parametrize(
    "y",
    [
        np.array(["a", "bcd"] * 20),
        np.arange(40) % 2 > 0,
        pd.Series(["a", "b", None, "c"] * 10),
        *(mixed_table()[name] for name in ("x0", "histogram", "modal", "number", ["x0", "x1"])),
    ],
)
def test_supervised_maps_come_back(y, tmp_path):
    X, classifies = mixed_table(), getattr(y, "name", None) is None and y.ndim == 1
    model = (symsom.SOMClassifier if classifies else symsom.SOMRegressor)((2, 2), target_weight=2)
    save(model.fit(X, y), tmp_path / "m")
    loaded = load(tmp_path / "m")
    assert loaded.get_params() == model.get_params()
    assert_same(*(pd.DataFrame(each.predict(X)) for each in (loaded, model)))
    assert_same(loaded.prototypes_, model.prototypes_)


def records(seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({"shop": np.arange(300) % 20, "price": rng.lognormal(size=300)})


def test_an_aggregator_is_kept_with_its_model(tmp_path):
    model = make_pipeline(symsom.Aggregator("shop", quantiles=(0.1, 0.9)), KMeans(3))
    save(model.fit(records(0)), tmp_path / "m")
    assert_same(load(tmp_path / "m").transform(records(1)), model.transform(records(1)))
    save(model[0], tmp_path / "m")
    assert_same(load(tmp_path / "m").transform(records(1)), model[0].transform(records(1)))


def test_a_stream_in_its_warm_up_is_saved_without_its_rows(tmp_path):
    X = make_intervals(3000, 4, 3, as_frame=False, random_state=0).data
    model = KMeans(3, random_state=0).partial_fit(X[:100]).partial_fit(X[100:110])
    loaded = assert_round_trip(model, X, tmp_path / "m")
    content = (tmp_path / "m").read_bytes()
    assert not any(row.tobytes() in content for row in X[:110])
    assert loaded.partial_fit(X[110:]).n_samples_seen_ == 3000
    assert symsom.metrics.corrected_rand(loaded.predict(X), KMeans(3).fit(X).labels_) > 0.99


def test_a_failed_save_keeps_the_old_file(tmp_path):
    path = tmp_path / "m"
    path.write_text("old")
    odd = KMeans(1).fit(pd.DataFrame({frozenset([1]): [1.0, 2.0]}))
    for model, message in (odd, "frozenset"), (SOM(), "not fitted"), ("text", "save takes"):
        with pytest.raises(ValueError, match=message):
            save(model, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_foreign_and_newer_files(saved, tmp_path):
    path = tmp_path / "m.npz"
    for write in path.touch, lambda: path.write_text("a,b\n"), lambda: np.savez(path, a=[1]):
        write()
        with pytest.raises(ValueError, match="not a model"):
            load(path)
    with pytest.raises(ValueError, match=r"newer.*upgrade"):
        load(rewrite(saved, path, lambda manifest, _: manifest.update(version=3)))


def test_every_array_is_checked(saved, tmp_path):
    with np.load(saved) as archive:
        names = set(archive) - {"model.json", "losses", "whole_losses"}  # these have no columns
    faults = [
        lambda a: a[..., :0],
        lambda a: a[None],
        lambda a: a * np.nan,
        lambda a: a.astype("O"),
    ]
    for name in names:
        shorter = [] if name in ("labels", "history") else [lambda a: a[1:], lambda a: a[..., 1:]]
        for fault in faults + shorter:

            def change(_, arrays, name=name, fault=fault):
                arrays[name] = fault(arrays[name])

            with pytest.raises(ValueError, match="damaged"):
                load(rewrite(saved, tmp_path / "m", change))


def test_absurd_sizes_are_refused(saved, tmp_path):
    header = io.BytesIO()
    claim = {"descr": "<f8", "fortran_order": False, "shape": (10**14,)}
    np.lib.format.write_array_header_1_0(header, claim)
    path = tmp_path / "m"
    for data, packing, message in [
        (header.getvalue(), zipfile.ZIP_STORED, "damaged"),
        (bytes(10**7), zipfile.ZIP_DEFLATED, "more than its own size"),
    ]:
        path.write_bytes(saved.read_bytes())
        with zipfile.ZipFile(path, "a") as archive:
            archive.writestr("vast.npy", data, packing)
        with pytest.raises(ValueError, match=message):
            load(path)


@given(place=st.floats(0, 1, exclude_max=True), cut=st.booleans())
def test_a_damaged_byte_is_refused_or_harmless(saved, place, cut):
    data = bytearray(saved.read_bytes())
    at = int(place * len(data))
    data[at] ^= 0x55
    path = saved.with_name("damaged")
    path.write_bytes(data[:at] if cut else data)
    with suppress(ValueError):
        assert_same(load(path).prototypes_, load(saved).prototypes_)
        assert not cut


@pytest.mark.filterwarnings("ignore:variable .* did not see")
def test_any_wrong_field_is_refused_or_gives_a_working_model(saved, tmp_path):
    def places(node, route=()):
        keys = node if isinstance(node, dict) else range(len(node) * isinstance(node, list))
        for key in keys:
            yield (*route, key)
            if isinstance(node[key], dict | list):
                yield from places(node[key], (*route, key))

    X = mixed_table()
    with zipfile.ZipFile(saved) as archive:
        routes = list(places(json.loads(archive.read("model.json"))))
    for route in routes:
        for wrong in None, -7, []:

            def change(node, _, route=route, wrong=wrong):
                for key in route[:-1]:
                    node = node[key]
                node[route[-1]] = wrong

            with suppress(ValueError):
                assert np.isfinite(load(rewrite(saved, tmp_path / "m", change)).transform(X)).all()


def test_a_file_of_format_1_still_loads():
    """It is a map of `mixed_table(12)`, saved during a stream's warm-up. Never write it again."""
    model = load(Path(__file__).parent / "data" / "format1.symsom")
    X = model._state.held.table()
    assert [dtype.name for dtype in X.dtypes[2:]] == ["histogram", "modal", "category", "float64"]
    assert model.grid_ == Grid(2, 2, lattice="hexagonal")
    assert_same(model.predict(X), model.labels_)
    assert model.score(X) == pytest.approx(-model.criterion_)
    assert model.partial_fit(X).n_samples_seen_ == 24


def shop_records():
    """Made without random numbers, whose streams may change."""
    k = np.arange(600)
    shop = k % 30
    return pd.DataFrame(
        {
            "shop": shop,
            "price": 10.0 * (shop % 3) + k * 7 % 11,
            "wait": (shop % 3 + 1) * (k * 5 % 13) / 2,
            "paid": np.array(["card", "cash"])[(k % 7 < 2 * (shop % 3)).astype(int)],
            "size": shop * 11 % 17 + k % 4 / 4,
        }
    )


def test_files_of_format_2_still_load():
    """They were fitted on `shop_records`. Never write them again."""
    folder, raw = Path(__file__).parent / "data", shop_records()
    pipeline = load(folder / "format2-pipeline.symsom")
    table, classifier = pipeline[0].transform(raw), pipeline[1]
    assert [dtype.name for dtype in table.dtypes] == ["interval", "histogram", "modal", "float64"]
    assert pipeline.predict(raw).tolist() == ["a", "b", "c"] * 10
    assert classifier.feature_weights == {"size": 0}
    assert_same(classifier.som_.predict(table), classifier.labels_)
    assert symsom.metrics.corrected_rand(classifier.groups_, np.arange(30) % 3) == 1

    fuzzy = load(folder / "format2-stream.symsom")
    np.testing.assert_allclose(fuzzy.predict_proba(table), fuzzy.memberships_, atol=1e-9)
    assert fuzzy.score(table) == pytest.approx(-fuzzy.criterion_)
    assert fuzzy.partial_fit(table).n_samples_seen_ == 60
