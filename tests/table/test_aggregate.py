"""Aggregation of records, against a loop over the groups."""

from itertools import pairwise

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

from symsom.table import Histogram, aggregate


@pytest.fixture
def records():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "shop": rng.choice(["c", "a", "b", None], 400),
            "day": rng.integers(0, 3, 400),
            "price": rng.integers(0, 31, 400) / 10,  # many lie on an edge
            "items": pd.array(rng.choice([1, 2, 9, None], 400), dtype="Int64"),
            "paid": rng.choice(["cash", "card", None], 400),
            "size": pd.Categorical(rng.choice(["S", "L"], 400), ["S", "M", "L"]),
        }
    )
    frame.loc[frame["shop"] == "b", ["price", "paid"]] = np.nan
    return frame


def groups(records, name):
    for _, values in records.groupby(["shop", "day"], dropna=False)[name]:
        yield values.dropna().to_numpy(float)


@pytest.mark.parametrize("levels", [(0, 1), (0.1, 0.75), (0.5, 0.5)])
@pytest.mark.parametrize("name", ["price", "items"])
def test_intervals(records, name, levels):
    table = aggregate(records, ["shop", "day"], quantiles=levels)
    assert table.index.equals(records.groupby(["shop", "day"], dropna=False).size().index)
    assert table[name].dtype == "interval[float64, both]"
    expected = [np.quantile(v, levels) if len(v) else [np.nan] * 2 for v in groups(records, name)]
    assert_allclose(np.transpose([table[name].array.left, table[name].array.right]), expected)


@pytest.mark.parametrize("bins", [1, 7, 30, [0, 0.3, 1, 3]])
def test_histograms_equal_numpys(records, bins):
    table = aggregate(records, ["shop", "day"], "histogram", bins={"price": bins})
    for cell, values in zip(table["price"], groups(records, "price"), strict=True):
        if len(values):
            counts, edges = np.histogram(values, bins)
            assert cell == Histogram(edges[:-1], edges[1:], counts)
        else:
            assert pd.isna(cell)


def test_histograms_of_equal_shares(records):
    table = aggregate(records, ["shop", "day"], {"items": "histogram"}, bins=4, binning="quantile")
    levels = [0, 0.25, 0.5, 0.75, 1]
    expected = [np.quantile(values, levels) for values in groups(records, "items")]
    assert_allclose(table["items"].array.quantile(levels), expected)


def test_a_constant_group_is_a_point():
    table = aggregate(pd.DataFrame({"g": [0, 0], "x": [3, 3]}), "g", "histogram")
    assert table.loc[0, "x"] == Histogram([3], [3], [1])


def test_categories_become_modal_values(records):
    table = aggregate(records, "day")
    assert list(table) == ["shop", "price", "items", "paid", "size"]
    assert table["size"].array.categories == ("S", "M", "L")
    expected = pd.crosstab(records["day"], records["paid"], normalize="index")
    assert table["paid"].array.categories == tuple(expected)
    assert_allclose(table["paid"].array.shares, expected)
    assert_array_equal(aggregate(records, "shop")["paid"].isna(), [False, True, False, False])


def test_a_kind_per_column_and_an_index_level(records):
    table = aggregate(records.set_index("day"), "day", {"items": "modal", "price": "histogram"})
    assert [dtype.name for dtype in table.dtypes] == ["modal", "histogram"]
    assert table["items"].array.categories == (1, 2, 9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "town"}, "by names 'town'"),
        ({"by": []}, "by must be"),
        ({"kind": "range"}, "kind must be"),
        ({"kind": {"cost": "interval"}}, "kind names 'cost'"),
        ({"kind": {"paid": "interval"}}, "'paid' holds string values"),
        ({"quantiles": (0.9, 0.1)}, "quantiles must be"),
        ({"quantiles": (5, 95)}, "quantiles must be"),
        ({"binning": "log"}, "binning must be"),
        ({"bins": {"paid": 3}}, "bins names 'paid'"),
        ({"bins": [0, 1, 2]}, r"row \d+, variable 'price': .* outside the bins"),
        *(
            ({"bins": bins}, "bins for 'price'")
            for bins in (0, 10**30, 2.5, "auto", [1], [2, 1], [0, np.inf], range(10**12))
        ),
    ],
)
def test_bad_parameters(records, options, message):
    with pytest.raises(ValueError, match=message):
        aggregate(records, **{"by": "day", "kind": "histogram"} | options)


def test_bad_records(records):
    with pytest.raises(ValueError, match="no rows"):
        aggregate(records[:0], "day")
    with pytest.raises(ValueError, match="'when' holds datetime64"):
        aggregate(records.assign(when=pd.Timestamp("2020")), "day")
    with pytest.raises(ValueError, match="'code' would hold 8,000 groups x 8,000 categories"):
        aggregate(pd.DataFrame({"g": range(8000), "code": range(8000)}), "g", {"code": "modal"})
    records.loc[17, "price"] = np.inf
    with pytest.raises(ValueError, match="row 17, variable 'price': inf is not finite"):
        aggregate(records, "day")


def partitioned(blocks):
    return dd.from_map(lambda k: blocks[k], range(len(blocks)), meta=blocks[0][:0])


@pytest.mark.parametrize("by", ["day", "size", ["shop", "day"]])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"quantiles": (0.1, 0.9)},
        {"kind": "histogram", "bins": {"items": [0, 2, 10]}},
        {"kind": "histogram", "binning": "quantile"},
    ],
)
def test_dask_gives_the_same_table(records, by, options):
    cuts = [0, 0, 1, 250, 250, 260, 400, 400]
    lazy = partitioned([records[start:end] for start, end in pairwise(cuts)])
    expected = aggregate(lazy.compute(), by, **options)  # Dask has its own dtype for text
    assert_frame_equal(aggregate(lazy, by, **options), expected, check_exact=True)


def test_dask_with_an_index_level_and_unknown_categories(records):
    records = records.drop(columns="size").sort_values("paid").set_index("day")
    lazy = partitioned([records[:50], records[50:]]).astype({"paid": "category"})
    expected = aggregate(records, "day", quantiles=(0.1, 0.9))
    assert_frame_equal(aggregate(lazy, "day", quantiles=(0.1, 0.9)), expected)
