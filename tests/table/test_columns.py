"""Histogram and modal columns: their checks, statistics and travels."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

from symsom.table import Histogram, HistogramArray, Modal, ModalArray, as_symbolic

NAN = np.nan


@pytest.fixture
def table():
    ages = HistogramArray.from_bins([0, 2, 2, 5], [1, 0, 0, 2, 5], [2, 1, 2, 2, 9], [1, 2, 3, 0, 4])
    votes = ModalArray.from_shares([[1, 2], [0, 1], [NAN, NAN]], ['"é"', 3])
    return pd.DataFrame({"age": ages, "vote": votes}, index=list("xyz"))


@pytest.mark.parametrize("shares", [[0.33, 0.66], [25, 50], [1, 2]])
def test_shares_percentages_and_counts_are_normalised(shares):
    assert_allclose(Histogram([0, 1], [1, 2], shares).shares, [1 / 3, 2 / 3])
    assert_allclose(Modal(dict(zip("ab", shares, strict=True))).shares, [1 / 3, 2 / 3])


def test_a_cell_with_nothing_counted_is_missing():
    column = HistogramArray.from_bins([0, 0, 1, 2, 2], [0, 5], [1, 6], [0, 2])
    assert column.isna().tolist() == [True, True, False, True]
    assert column[2] == Histogram([5], [6], [1])
    assert ModalArray.from_shares([[0, 0], [0, 2]], "ab").isna().tolist() == [True, False]


def test_bins_are_sorted_and_rounding_is_no_overlap():
    cell = Histogram([0.3, 0.3, 0], [0.4, 0.3, 0.1 + 0.2], [1, 1, 2])
    assert cell == Histogram([0, 0.3, 0.3], [0.3, 0.3, 0.4], [2, 1, 1])


@pytest.mark.parametrize(
    ("last_bin", "problem"),
    [
        ((0.5, 2, 1), "overlaps"),
        ((0.5, 0.5, 1), "overlaps"),
        ((1, 2, -0.1), "negative"),
        ((3, 2, 1), "lower bound above"),
        ((1, np.inf, 1), "not finite"),
        ((1, 2, NAN), "not finite"),
    ],
)
def test_a_bad_bin_names_its_cell(last_bin, problem):
    bins = np.array([(0, 9, 1), (0, 1, 1), last_bin]).T
    with pytest.raises(ValueError, match=f"row 'z', variable 'age': .*{problem}"):
        HistogramArray.from_bins([0, 1, 1, 3], *bins, rows=list("xyz"), variable="age")


@pytest.mark.parametrize("offsets", [[], [1, 2], [0, 1], [0, 3, 2], [0, 0.5, 2]])
def test_bad_offsets(offsets):
    with pytest.raises(ValueError, match="offsets"):
        HistogramArray.from_bins(offsets, [0, 1], [1, 2], [1, 1])


@pytest.mark.parametrize("share", [-1, NAN, np.inf])
def test_a_bad_share_names_its_cell(share):
    with pytest.raises(ValueError, match=r"row 7, variable 'vote': .* category 'b'"):
        ModalArray.from_shares([[1, 1], [2, share]], "ab", rows=np.array([6, 7]), variable="vote")


def test_categories_are_distinct():
    with pytest.raises(ValueError, match="variable 'vote': the category 'a' is repeated"):
        ModalArray.from_shares([[1, 1]], "aa", variable="vote")


bin_lists = st.lists(st.tuples(*[st.integers(0, 3)] * 3), max_size=4)


@given(st.lists(bin_lists, max_size=4))
def test_statistics_equal_those_of_a_fine_sample(cells):
    histograms, samples = [], []
    for bins in cells:
        gaps, widths, counts = np.array(bins, dtype=int).reshape(-1, 3).T
        upper = np.cumsum(gaps + widths)
        histograms.append(Histogram(upper - widths, upper, counts) if counts.any() else None)
        pieces = map(np.linspace, upper - widths, upper, 2000 * counts)
        samples.append(np.concatenate(list(pieces)) if counts.any() else [NAN])
    column, levels = HistogramArray(histograms), [0, 0.13, 0.25, 0.5, 1]
    assert_allclose(column.mean(), [np.mean(sample) for sample in samples])
    assert_allclose(column.std(), [np.std(sample) for sample in samples], atol=0.01)
    expected = [np.quantile(sample, levels, method="inverted_cdf") for sample in samples]
    assert_allclose(column.quantile(levels), np.reshape(expected, (-1, 5)), atol=0.01)


def test_quantiles_stay_exact_down_a_long_column():
    column = HistogramArray([Histogram([0, 5, 8], [1, 6, 9], [0.1, 0.2, 0.7])]).repeat(100_000)
    assert_allclose(column.quantile(0.3), 6, atol=1e-9)


def test_columns_keep_their_own_data(table):
    shares = np.array([[1.0, 3.0]])
    column = ModalArray.from_shares(shares, "ab")
    shares[0, 0] = 9
    assert column[0].to_dict() == {"a": 0.25, "b": 0.75}
    copy = table.copy()
    copy.loc["x", "age"] = Histogram([7], [8], [1])
    assert [copy.loc["x", "age"].mean(), table.loc["x", "age"].quantile(1)] == [7.5, 2]


def test_concat_joins_categories():
    first, second = pd.Series(ModalArray([{"a": 1}, None])), pd.Series(ModalArray([{"b": 1}]))
    joined = pd.concat([first, second]).array
    assert joined.categories == ("a", "b")
    assert_array_equal(joined.shares, [[1, 0], [NAN, NAN], [0, 1]])
    assert joined[0] == first[0]
    with pytest.raises(ValueError, match="'b' is not among"):
        first.array[0] = second[0]


def test_printing(table):
    assert "0 ████▅▅▅▅ 2" in repr(table)
    assert '{3: 67%, "é": 33%}' in repr(table)


def test_text_keeps_every_digit(table):
    assert_frame_equal(as_symbolic(table[["age"]].map(str, na_action="ignore")), table[["age"]])


@pytest.mark.parametrize("rows", [slice(None), slice(1, None), slice(0)])
def test_pickle_and_parquet(table, rows, tmp_path):
    table = table.assign(nothing=ModalArray([None] * 3))[rows]
    assert_frame_equal(pickle.loads(pickle.dumps(table)), table)
    table.to_parquet(tmp_path / "table.parquet", row_group_size=2)
    assert_frame_equal(pd.read_parquet(tmp_path / "table.parquet"), table)


def test_dask_columns(table, tmp_path):
    import dask.dataframe as dd

    table = table.reset_index(drop=True)
    lazy = dd.from_pandas(table, npartitions=2)
    assert_frame_equal(lazy.map_partitions(lambda block: block.dropna()).compute(), table.dropna())
    lazy.to_parquet(tmp_path)
    assert_frame_equal(dd.read_parquet(tmp_path).compute(), table)


def test_dask_may_be_imported_last():
    script = """if True:
        import sys, pandas as pd
        from symsom.table import ModalArray
        table = pd.DataFrame({"vote": ModalArray([{"a": 1}])})
        assert "dask" not in sys.modules
        import dask.dataframe as dd
        assert dd.from_pandas(table).map_partitions(lambda block: block).compute().equals(table)
    """
    subprocess.run([sys.executable, "-P", "-c", script], check=True)
