"""One table gives one fit, whether it is in memory, in a memory map or in Dask partitions."""

import os
import pickle
import threading

import numpy as np
import pandas as pd
import pytest

import symsom
from symsom import SOM, FuzzyCMeans, KMeans, Minkowski, Separable, metrics
from symsom._kernels import threads
from symsom._training import dask_tasks, loop, rows
from symsom.datasets import make_intervals

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

CHUNKS = (0, 250, 1, 0, 99, 50, 0)
CUTS = np.cumsum([0, *CHUNKS])
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, 400) * (np.arange(400) % 10 > 0)


def intervals(gaps=False):
    X = make_intervals(400, 3, 4, as_frame=False, random_state=0).data + 20
    if gaps:  # in one partition only
        X[260:340:3, 1] = X[300] = np.nan
    return X


def mixed():
    rng = np.random.default_rng(0)
    X = make_intervals(400, 2, 4, random_state=0).data
    edges = np.sort(rng.uniform(0, 9, (400, 3)))
    shares = rng.dirichlet([1, 1], 400).ravel()
    X["histogram"] = symsom.HistogramArray.from_bins(
        np.arange(401) * 2, edges[:, :2].ravel(), edges[:, 1:].ravel(), shares
    )
    X["modal"] = symsom.ModalArray.from_shares(rng.dirichlet([1, 1], 400), ["a", "b"])
    X["category"] = pd.Categorical(rng.choice(["z", "y"], 400), ["z", "y"], ordered=True)
    X["number"] = rng.random(400)
    return X


def partitioned(X):
    if isinstance(X, np.ndarray):
        return da.from_array(X, (CHUNKS, 2, *X.shape[2:]))
    return dd.from_map(lambda k: X.iloc[CUTS[k] : CUTS[k + 1]], range(len(CHUNKS)), meta=X[:0])


def mapped(X, folder, monkeypatch):
    monkeypatch.setattr(rows, "BLOCK_VALUES", 900)
    monkeypatch.setattr(rows, "MAPPED_BYTES", 100)
    np.save(folder / "X.npy", X)
    return np.load(folder / "X.npy", mmap_mode="r")


def make(kind, **options):
    if kind is SOM:
        return SOM((2, 3), **{"n_epochs": 3, "random_state": 0} | options)
    return kind(4, **{"n_init": 1, "max_iter": 3, "random_state": 0} | options)


def assert_agree(first, second):
    np.testing.assert_array_equal(first.labels_, second.labels_)
    np.testing.assert_allclose(first.history_, second.history_, rtol=1e-9)
    np.testing.assert_allclose(first.weights_, second.weights_, rtol=1e-8)
    prototypes = first._state.model.prototypes, second._state.model.prototypes
    np.testing.assert_allclose(*prototypes, rtol=1e-8, atol=1e-10)


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
    ) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as client:
        yield client


@pytest.mark.parametrize("kind", [SOM, KMeans, FuzzyCMeans])
@pytest.mark.parametrize(
    ("options", "gaps"),
    [
        ({"init": "random"}, False),
        ({"distance": "wasserstein", "scope": "local", "weighting": "sum"}, True),
        ({"distance": "cityblock"}, True),
        ({"distance": "hausdorff", "scope": "local"}, False),
        ({"distance": "kl"}, True),
        ({"distance": "mahalanobis"}, False),
    ],
)
def test_every_source_gives_the_same_fit(kind, options, gaps, tmp_path, monkeypatch):
    X, weights = intervals(gaps), WEIGHTS if gaps else None
    expected = make(kind, **options).fit(X, sample_weight=weights)
    for source in partitioned(X), mapped(X, tmp_path, monkeypatch):
        model = make(kind, **options).fit(source, sample_weight=weights)
        assert_agree(model, expected)
        np.testing.assert_array_equal(model.predict(source), expected.labels_)
        np.testing.assert_allclose(model.transform(source), expected.transform(X), rtol=1e-7)
        assert model.score(source, sample_weight=weights) == pytest.approx(-model.criterion_)


@pytest.mark.parametrize("kind", [SOM, KMeans, FuzzyCMeans])
def test_restarts_train_together_on_partitions(kind):
    X, options = intervals(gaps=True), {"n_init": 3, "distance": "cityblock"}
    assert_agree(make(kind, **options).fit(partitioned(X)), make(kind, **options).fit(X))


def test_restarts_on_more_rows_than_one_call_of_the_kernel_takes():
    X = np.random.default_rng(0).random((300_000, 1))
    model = make(KMeans, n_init=2).fit(X)
    np.testing.assert_array_equal(model.labels_, model.predict(X))


@pytest.mark.parametrize("distance", [Minkowski(3), Separable(lambda x, w: (x - w) ** 2)])
def test_searched_prototypes(distance):
    X, options = intervals(), {"distance": distance, "max_iter": 1}
    found, expected = (make(KMeans, **options).fit(X) for X in (partitioned(X), X))
    np.testing.assert_allclose(found.prototypes_, expected.prototypes_, rtol=1e-6)


def test_medians_are_exact_among_ties_and_outliers(tmp_path, monkeypatch):
    X = np.round(intervals())
    X[::50, 0], X[1::50, 2] = [-1e15, 1e15], [1e-300, 2e-300]
    expected = make(SOM, distance="cityblock", scale=False).fit(X)
    found = make(SOM, distance="cityblock", scale=False).fit(mapped(X, tmp_path, monkeypatch))
    np.testing.assert_array_equal(found.prototypes_, expected.prototypes_)


def test_single_precision_and_tables_too_large_to_keep(tmp_path, monkeypatch):
    X = intervals(gaps=True).astype(np.float32)
    expected = make(FuzzyCMeans).fit(X)
    monkeypatch.setattr(rows, "RESIDENT_VALUES", 10)
    monkeypatch.setattr(dask_tasks, "FAN_IN", 2)
    for source in mapped(X, tmp_path, monkeypatch), partitioned(X), X:
        model = make(FuzzyCMeans).fit(source)
        assert_agree(model, expected)
        np.testing.assert_allclose(model.memberships_, expected.memberships_, atol=1e-9)


def test_empty_clusters_are_refilled_from_any_partition():
    X = intervals()
    init = np.concatenate([X[:2], X[:2] + 1000])
    assert_agree(make(KMeans, init=init).fit(partitioned(X)), make(KMeans, init=init).fit(X))


def test_partitions_are_read_as_the_whole_table_is(monkeypatch):
    monkeypatch.setattr("symsom._estimators.sources.LEARNING_ROWS", 40)
    X, rng = intervals(gaps=True), np.random.default_rng(0)
    frame = pd.DataFrame({"a_min": X[:, 1, 0], "a_max": X[:, 1, 1]})
    frame["x.1"], frame["x.2"] = rng.random((2, 400))  # coordinates, which one row cannot show
    frame["text"] = [None if i == 250 else f"[{a}, {b}]" for i, (a, b) in enumerate(X[:, 2])]
    frame.loc[300, "text"] = None
    frame["shares"] = ["{a, 0.5; b, 0.5}"] * 399 + ["{rare, 1}"]
    frame["class"] = ["z"] * 250 + ["b"] * 150
    as_category = {"class": "category"}
    model = make(KMeans).fit(partitioned(frame).astype(as_category))
    expected = make(KMeans).fit(frame.astype(as_category))
    assert_agree(model, expected)
    assert model.prototypes_.dtypes.equals(expected.prototypes_.dtypes)


def test_per_row_results_are_lazy():
    def refuse(*_, **__):
        raise AssertionError("computed")

    for X in intervals(gaps=True), mixed().mask(np.eye(400, 6, dtype=bool)):
        model, lazy = make(FuzzyCMeans).fit(X), partitioned(X)
        methods = model.predict, model.transform, model.predict_proba, model.impute
        with dask.config.set(scheduler=refuse):
            results = [method(lazy) for method in methods]
        for method, result in zip(methods, results, strict=True):
            if isinstance(expected := method(X), pd.DataFrame):
                pd.testing.assert_frame_equal(result.compute(), expected)
            else:
                np.testing.assert_allclose(result.compute(), expected)
    assert lazy.assign(unit=results[0]).compute()["unit"].tolist() == model.labels_.tolist()


def test_metrics_lazy_weights_and_unknown_lengths():
    X = intervals()
    kept = X[:, 0, 0] > 18
    lazy, weights = partitioned(X)[da.from_array(kept, (CHUNKS,))], WEIGHTS[kept]
    expected = make(SOM).fit(X[kept], sample_weight=weights)
    for given in da.from_array(weights, 33), dd.from_pandas(pd.Series(weights), 3):
        assert_agree(make(SOM).fit(lazy, sample_weight=given), expected)
    for metric in metrics.topographic_error, metrics.explained_dispersion, metrics.silhouette:
        assert metric(expected, lazy) == pytest.approx(metric(expected, X[kept]))


def test_errors_name_the_row_in_the_whole_table(tmp_path, monkeypatch):
    X = intervals()
    model, X[333, 2] = make(SOM).fit(X), [5, 1]
    for source in partitioned(X), mapped(X, tmp_path, monkeypatch):
        for call in make(SOM).fit, lambda X: np.asarray(model.predict(X)):
            with pytest.raises(ValueError, match="row 333, variable 2"):
                call(source)
    lazy = partitioned(intervals())
    for X, weights, message in [
        (lazy, da.where(da.arange(400) == 260, -1, 1), "-1.0 in row 260"),
        (lazy, da.zeros(400), "zero in every row"),
        (lazy, da.ones(3), "has shape"),
        (lazy[:0], None, "no rows"),
        (lazy[:, 0, 0], None, "2 or 3 dimensions"),
    ]:
        with pytest.raises(ValueError, match=message):
            make(SOM).fit(X, sample_weight=weights)
    with pytest.raises(ValueError, match="expecting 3 features"):
        model.predict(lazy[:, :2])


def test_a_task_has_one_thread_and_carries_no_rows(monkeypatch):
    X = da.random.default_rng(0).random((200_000, 2), chunks=100_000)
    sizes, counts = [], set()

    def scheduler(graph, keys, **_):
        sizes.extend(
            len(cloudpickle.dumps(graph[key]))
            for key in graph
            if "symsom" in key[0] and callable(graph[key])
        )
        return dask.threaded.get(graph, keys)

    def counted_threads():
        if threading.current_thread() is not threading.main_thread():
            counts.add(threads())
        return threads()

    cloudpickle = pytest.importorskip("cloudpickle")
    monkeypatch.setattr("symsom._training.membership.threads", counted_threads)
    with dask.config.set(scheduler=scheduler):
        make(SOM, distance="cityblock", n_epochs=1, n_jobs=2).fit(X)
    assert counts == {1}
    assert max(sizes) < 20_000


@pytest.mark.parametrize(
    ("kind", "distance", "X"),
    [
        (SOM, "euclidean", intervals(gaps=True)),
        (SOM, "hausdorff", intervals()),
        (KMeans, "cityblock", intervals(gaps=True)),
        (FuzzyCMeans, "euclidean", mixed()),
    ],
)
def test_a_cluster_gives_the_same_fit(cluster, kind, distance, X):
    expected = make(kind, distance=distance).fit(X, sample_weight=WEIGHTS)
    with distributed.Client(cluster), distributed.get_task_stream() as stream:
        model = make(kind, distance=distance).fit(partitioned(X), sample_weight=WEIGHTS)
    assert any("symsom-assign" in str(task["key"]) for task in stream.data)
    assert_agree(model, expected)  # its lazy labels need the cluster no longer


def test_killing_a_worker_changes_nothing(client, monkeypatch):
    X = make_intervals(20_000, 3, 4, as_frame=False, random_state=0).data
    passes, killed = iter(range(100)), []

    def train(*arguments):
        def kill_midway():
            if next(passes) == 3:
                held = client.has_what()
                victim = max(held, key=lambda w: sum("symsom-" in str(key) for key in held[w]))
                killed.append(client.run(os.getpid, workers=[victim])[victim])
                os.kill(killed[0], 9)

        return loop.train(*arguments[:-1], kill_midway)

    lazy = da.from_array(X, (4000, -1, -1)).persist()
    expected = make(SOM, n_epochs=8).fit(lazy)
    monkeypatch.setattr("symsom._estimators.batch.train", train)
    model = make(SOM, n_epochs=8).fit(lazy)
    np.testing.assert_array_equal(model.labels_, expected.labels_)
    assert killed
    assert pickle.dumps(model._state.model) == pickle.dumps(expected._state.model)
    np.testing.assert_array_equal(model.history_, expected.history_)


def test_a_lazy_fit_is_saved_without_its_rows(tmp_path):
    X = intervals()
    model = make(FuzzyCMeans).fit(partitioned(X))
    symsom.save(model, tmp_path / "m")
    loaded = symsom.load(tmp_path / "m")
    assert not hasattr(loaded, "labels_")
    np.testing.assert_allclose(loaded.predict_proba(X), model.memberships_)
    assert f"{len(X)} rows" in loaded.summary()
