"""The fetchers, against a server on loopback."""

import hashlib
import shutil
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from symsom import Histogram, datasets
from symsom.datasets import _download, _extracts


class Files(SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


class CutOff(Files):
    def copyfile(self, source, output):
        output.write(source.read()[:-3])


@contextmanager
def serve(folder, handler=Files):
    with HTTPServer(("127.0.0.1", 0), partial(handler, directory=folder)) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SYMSOM_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return tmp_path / "cache"


@pytest.fixture
def mirror(real_data):
    with serve(real_data / "upstream") as address:
        yield address


@pytest.fixture
def remote(tmp_path):
    (tmp_path / "table.txt").write_bytes(b"1 2 3 4\n")
    return _download.Remote("table.txt", hashlib.sha256(b"1 2 3 4\n").hexdigest())


def assert_same_intervals(data, expected):
    assert data.index.tolist() == expected.index.tolist()
    assert [f"{name}_lower" for name in data] == list(expected.filter(like="_lower"))
    for name, column in data.items():
        assert column.dtype == "interval[float64, both]"
        assert_allclose(column.array.left, expected[f"{name}_lower"])
        assert_allclose(column.array.right, expected[f"{name}_upper"])


@pytest.mark.parametrize(
    ("fetch", "table", "extra_rows"),
    [
        (datasets.fetch_cars, "car", []),
        (datasets.fetch_fish, "fish", []),
        (datasets.fetch_china_temperatures, "china_temp", []),
        (
            datasets.fetch_city_temperatures,
            "cities33",
            ["Mauritius", "Nairobi", "Singapore", "Tehran"],
        ),
    ],
)
def test_labelled_intervals(fetch, table, extra_rows, mirror, real_data):
    expected = pd.read_csv(real_data / "tables" / f"{table}.csv", index_col="name")
    found = fetch(mirror=mirror)
    assert_same_intervals(found.data.drop(extra_rows), expected)
    assert found.target.drop(extra_rows).tolist() == expected["class"].tolist()
    assert "Source:" in found.DESCR


def test_climate_normals(mirror, real_data):
    found = datasets.fetch_climate_normals(mirror=mirror)
    expected = pd.read_csv(real_data / "tables/wmo_stations.csv", index_col="name")
    assert_same_intervals(found.data, expected)
    meta = pd.read_csv(
        real_data / "tables/wmo_stations_meta.csv", index_col="name", dtype={"id": str}
    )
    stations = found.stations
    assert stations.index.equals(found.data.index)
    assert stations["latitude"].abs().max() <= 90
    assert stations["elevation"].min() > -500
    placed = stations.dropna()
    assert len(placed) > 5500
    pd.testing.assert_frame_equal(placed, meta.loc[placed.index, placed.columns])


@pytest.mark.parametrize(
    ("fetch", "table"),
    [(datasets.fetch_blood, "hist_blood"), (datasets.fetch_age_pyramids, "hist_age_pyramids_2014")],
)
def test_histograms(fetch, table, mirror, real_data):
    expected = pd.read_csv(real_data / "tables" / f"{table}.csv")
    data = fetch(mirror=mirror).data
    assert data.index.tolist() == expected["name"].unique().tolist()
    assert data.columns.tolist() == expected["variable"].unique().tolist()
    for name, bins in expected.groupby("variable"):
        column = data[name].array
        found = np.column_stack([column.lower, column.upper, column.shares])
        assert_allclose(found, bins[["lower", "upper", "weight"]], atol=1e-9)


def test_an_extract_spares_the_parser_and_is_replaced_if_damaged(tmp_path, monkeypatch):
    cells = [Histogram([0, 1], [1, 3], [0.25, 0.75]), Histogram([2], [5], [1])]
    table = pd.DataFrame({"age": pd.array(cells, "histogram")}, pd.Index(["a", "b"], name="name"))
    parsed = []
    monkeypatch.setattr(_extracts, "read_table", lambda *_, select: parsed.append(select) or table)

    def check(parses):
        pd.testing.assert_frame_equal(_extracts.read_histograms(tmp_path / "H.RData", "T"), table)
        assert len(parsed) == parses

    check(1)
    check(1)
    (extract,) = tmp_path.iterdir()
    extract.write_bytes(extract.read_bytes()[:-30])
    check(2)
    check(2)


def test_a_file_put_in_place_needs_no_download(real_data, tmp_path):
    shutil.copy(real_data / "upstream" / _download.FISH.path, tmp_path)
    with serve(tmp_path / "nothing") as empty:
        assert datasets.fetch_fish(data_home=tmp_path, mirror=empty).data.shape == (12, 13)


def test_a_download_is_cached_and_a_damaged_copy_replaced(remote, tmp_path, cache):
    with serve(tmp_path) as address:
        path = _download.download(remote, None, address + "/")
        assert path == cache / "table.txt"
        path.write_bytes(b"damaged")
        assert _download.download(remote, None, address).read_bytes() == b"1 2 3 4\n"
    with serve(tmp_path / "nothing") as empty:
        assert _download.download(remote, None, empty) == path


def test_a_wrong_hash_leaves_no_file(remote, tmp_path, cache):
    (tmp_path / "table.txt").write_bytes(b"1 2 3 5\n")
    with serve(tmp_path) as address, pytest.raises(ValueError, match="does not match"):
        _download.download(remote, None, address)
    assert not list(cache.iterdir())


def test_a_cut_off_download_leaves_no_file(remote, tmp_path, cache):
    with serve(tmp_path, CutOff) as address, pytest.raises(OSError, match="could not download"):
        _download.download(remote, None, address)
    assert not list(cache.iterdir())


def test_a_failure_says_which_file_to_put_where(tmp_path, cache):
    class HangUp(Files):
        def do_GET(self):
            pass

    for handler in (Files, HangUp):
        with serve(tmp_path, handler) as address, pytest.raises(OSError) as failure:
            datasets.fetch_cars(mirror=address)
        assert f"{_download.GITHUB}/{_download.CARS.path}" in str(failure.value)
        assert str(cache / "car_models.txt") in str(failure.value)


def test_a_mirror_is_an_address(tmp_path):
    with pytest.raises(ValueError, match="mirror must be"):
        datasets.fetch_cars(mirror=str(tmp_path))
