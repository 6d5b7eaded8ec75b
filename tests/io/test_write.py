import csv
import os
import subprocess
import sys
import threading
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from symsom._files import atomic_write
from symsom.io import read_table, write_table
from symsom.table import Histogram, HistogramArray, ModalArray

FORMATS = ["csv", "rsda", "excel", "parquet"]
AWKWARD = [
    "=1+1",
    "-x",
    "@a",
    "\t=b",
    "007",
    "1,5",
    "NA",
    "",
    " a ",
    "'",
    "'=c",
    "TRUE",
    "$I",
    "1-2",
    "Total",
]
TEXT = st.sampled_from(AWKWARD) | st.text("ab1 \t\r\n\"',;|[]{}=é\u0301", max_size=5)
NUMBERS = st.floats(-1e300, 1e300)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("write") / "table.csv"


def round_trip(table, path, format):
    pytest.importorskip({"parquet": "pyarrow", "excel": "openpyxl"}.get(format, "csv"))
    write_table(table, path, format=format)
    return read_table(path)


def every_kind():
    return pd.DataFrame(
        {
            "interval": pd.arrays.IntervalArray.from_tuples([(-0.1, 1 / 3), None, (2, 2)], "both"),
            "histogram": HistogramArray.from_bins(
                [0, 0, 3, 5], [0, 1, 2, -1, 0.5], [1, 1, 3, 0, 4], [0, 1, 2, 1, 6]
            ),
            "modal": ModalArray.from_shares(
                [[1, 2, 0], [0, 0, 1], [np.nan] * 3], ["a; b", "[0, 1)", '"1"']
            ),
            "number": [1.234, np.nan, -1e-300],
            "class": ["1", "2", np.nan],
            "text": ["[1, 2]", "a", "b"],
        },
        index=pd.Index(["x", "NA", "x"], name="city"),
    )


@pytest.mark.parametrize("format", FORMATS)
def test_every_kind_of_column_comes_back(path, format):
    table = every_kind().drop(columns=["histogram"] * (format == "rsda"))
    assert_frame_equal(round_trip(table, path, format), table, check_exact=True)
    for name in table.columns.drop("text"):
        alone = table[[name]].reset_index(drop=True)
        assert_frame_equal(round_trip(alone, path, format), alone, check_exact=True)


@pytest.mark.parametrize("format", ["csv", "excel", "parquet"])
def test_integers_and_flags_come_back(path, format):
    table = pd.DataFrame({"n": [1, 2], "flag": [True, False]}, pd.Index([1990, 2000], name="year"))
    assert_frame_equal(round_trip(table, path, format), table)


@pytest.mark.parametrize("format", ["csv", "rsda", "excel"])
@given(
    rows=st.lists(st.tuples(TEXT, TEXT, NUMBERS, NUMBERS), min_size=1, max_size=4),
    names=st.lists(TEXT, min_size=4, max_size=4, unique=True),
)
def test_any_text_and_numbers_come_back(path, format, rows, names):
    assume(format != "excel" or "\\r" not in repr((rows, names)))  # XML turns it into \n
    labels, texts, *bounds = map(list, zip(*rows, strict=True))
    intervals = pd.arrays.IntervalArray.from_arrays(*np.sort(bounds, axis=0), "both")
    table = pd.DataFrame(
        dict(zip(names, [texts, intervals, bounds[0]], strict=False)),
        pd.Index(labels, name=names[3]),
    )
    assert_frame_equal(
        round_trip(table, path, format), table, check_exact=True, check_dtype=format != "excel"
    )


@pytest.mark.parametrize("format", ["csv", "rsda"])
def test_no_text_runs_as_a_formula(path, format):
    formulas = ["=1+1", "+a", "-a", "@a", "\t=a", "\r=a", " =a"]
    table = pd.DataFrame(
        {
            "=text": formulas,
            "=category": pd.Categorical(formulas),
            "=interval": pd.interval_range(0, 7),
            "=modal": ModalArray.from_shares(np.eye(7), formulas),
        },
        pd.Index(formulas, name="=index"),
    )
    write_table(table, path, format=format)
    with path.open(newline="") as file:
        cells = np.ravel(list(csv.reader(file, delimiter=";" if format == "rsda" else ",")))
    assert "'=1+1" in cells
    assert not [cell for cell in cells if cell.strip().startswith(tuple("=+-@"))]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("old")
    with pytest.raises(ValueError, match="'x' has 3000 categories"):
        write_table(pd.DataFrame({"x": [f"a{k}" for k in range(3000)]}), path, format="rsda")
    with pytest.raises(ValueError, match="format="):
        write_table(every_kind(), tmp_path / "table.json")
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_a_workbook_holds_text_as_text(tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    write_table(pd.DataFrame({"x": ["=1+1", "007", "#N/A"]}), tmp_path / "a.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "a.xlsx").active["B"][1:]
    assert [(c.value, c.data_type) for c in cells] == [("=1+1", "s"), ("007", "s"), ("#N/A", "s")]
    with pytest.raises(ValueError, match="32,767 characters"):
        write_table(pd.DataFrame({"x": ["a" * 40_000]}), tmp_path / "a.xlsx")


@pytest.mark.parametrize("format", ["csv", "excel", "parquet"])
def test_an_index_of_several_levels_comes_back(path, format):
    index = pd.MultiIndex.from_tuples([("a", 1), ("a", 2)], names=["shop", "month"])
    table = pd.DataFrame({"x": [1.5, 2]}, index)
    assert_frame_equal(round_trip(table, path, format), table)


def test_parquet_keeps_categories_of_any_type(path):
    table = pd.DataFrame(
        {
            "bin": pd.cut([1, 5, np.nan], [0, 2, 4, 6]),
            "count": pd.Categorical([3, None, 1], [3, 2, 1]),
            "flag": pd.Categorical([True, False, None]),
            "day": pd.Categorical(pd.to_datetime(["2020-01-01", "2020-01-05", None])),
        }
    )
    assert_frame_equal(round_trip(table, path, "parquet"), table)


def test_rsda_gets_one_list_of_breaks_and_plain_names(path):
    cells = HistogramArray([Histogram([0, 4], [2, 8], [1, 1]), None, Histogram([1e-5], [6], [1])])
    table = pd.DataFrame({"h": cells}, ["1974", "1975", "1976"])
    back = round_trip(table, path, "rsda")
    header, first = list(csv.reader(path.read_text().splitlines(), delimiter=";"))[:2]
    breaks = ["0.0", "0.00001", "2.0", "4.0", "6.0", "8.0"]
    assert header[3:] == [f"[{a} : {b}]" for a, b in pairwise(breaks)]
    assert (first[0], first[5:]) == ("1974", ["0.0", "0.25", "0.25"])
    assert back.index.equals(table.index)
    levels = np.linspace(0, 1, 9)
    np.testing.assert_allclose(back["h"].array.quantile(levels), cells.quantile(levels))


@pytest.mark.parametrize(("lower", "problem"), [(-1, "a negative break"), (2, "no width")])
def test_rsda_is_refused_bins_that_it_would_misread(path, lower, problem):
    table = pd.DataFrame({"h": HistogramArray([Histogram([lower], [2], [1])])})
    with pytest.raises(ValueError, match=f"'h' has a bin with {problem}"):
        write_table(table, path, format="rsda")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe.csv")
    writer = threading.Thread(target=write_table, args=(every_kind(), pipe), daemon=True)
    writer.start()
    assert_frame_equal(read_table(pipe), every_kind())
    writer.join()
    assert pipe.is_fifo()


def test_a_draft_is_made_in_the_folder_of_its_target(tmp_path):
    with atomic_write(tmp_path / "a.csv") as draft:  # so on Windows it has that folder's access
        assert draft.parent == tmp_path.resolve()
        draft.write_text("new")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["new"]


def test_dask_knows_the_dtypes_after_a_bare_import(tmp_path):
    pytest.importorskip("dask.dataframe")
    write_table(every_kind()[["histogram", "modal"]], tmp_path / "a.parquet")
    script = (
        "import symsom, dask.dataframe as dd; print(dd.read_parquet('a.parquet').compute().dtypes)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert output.split()[:2] == ["histogram", "histogram"]
