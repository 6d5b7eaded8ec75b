import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from symsom.io import read_table, write_table
from symsom.table import HistogramArray, ModalArray

FORMATS = ["csv", "rsda", "parquet"]
AWKWARD = ["=1+1", "-x", "@a", "\t=b", "007", "1,5", "NA", "", " a ", "'", "'=c", "TRUE", "$I"]
TEXT = st.sampled_from(AWKWARD) | st.text("ab1 \t\r\n\"',;|[]{}=é\u0301", max_size=5)
NUMBERS = st.floats(-1e300, 1e300)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("write") / "table.csv"


def round_trip(table, path, format):
    if format == "parquet":
        pytest.importorskip("pyarrow")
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
    table = every_kind()
    assert_frame_equal(round_trip(table, path, format), table, check_exact=True)
    for name in table.columns.drop("text"):
        alone = table[[name]].reset_index(drop=True)
        assert_frame_equal(round_trip(alone, path, format), alone, check_exact=True)


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_integers_and_flags_come_back(path, format):
    table = pd.DataFrame({"n": [1, 2], "flag": [True, False]}, pd.Index([1990, 2000], name="year"))
    assert_frame_equal(round_trip(table, path, format), table)


@pytest.mark.parametrize("format", ["csv", "rsda"])
@given(
    rows=st.lists(st.tuples(TEXT, TEXT, NUMBERS, NUMBERS), min_size=1, max_size=4),
    names=st.lists(TEXT, min_size=4, max_size=4, unique=True),
)
def test_any_text_and_numbers_come_back(path, format, rows, names):
    labels, texts, *bounds = map(list, zip(*rows, strict=True))
    intervals = pd.arrays.IntervalArray.from_arrays(*np.sort(bounds, axis=0), "both")
    table = pd.DataFrame(
        dict(zip(names, [texts, intervals, bounds[0]], strict=False)),
        pd.Index(labels, name=names[3]),
    )
    assert_frame_equal(round_trip(table, path, format), table, check_exact=True)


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
        write_table(every_kind(), tmp_path / "table.xlsx")
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"
