"""Aggregation of records, against a loop over the groups."""

import datetime as dt
import json
from itertools import pairwise

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

from symsom import Aggregator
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


@given(seed=st.integers(0, 10_000), size=st.integers(1, 300), whole=st.booleans())
def test_default_bins_keep_the_mean_the_quartiles_and_the_extremes(seed, size, whole):
    rng = np.random.default_rng(seed)
    values = rng.lognormal(0, 2, size) - 3
    frame = pd.DataFrame({"g": rng.integers(0, 4, size), "x": values.round() if whole else values})
    cells = aggregate(frame, "g", "histogram")["x"]
    for cell, (_, x) in zip(cells, frame.groupby("g")["x"], strict=True):
        assert_allclose(cell.mean(), x.mean(), atol=1e-8)
        assert list(cell.quantile([0, 1])) == [x.min(), x.max()]
        for level in 0.25, 0.5, 0.75:  # between the two middle values, where there are two
            least, most = np.quantile(x, [level - 1e-9, level + 1e-9], method="inverted_cdf")
            assert least - 1e-8 <= cell.quantile(level) <= most + 1e-8


def test_infinite_edges_reach_each_groups_extremes():
    frame = pd.DataFrame({"g": [0, 0, 0, 0, 1, 2], "x": [-7, 1, 1, 90, 3, np.nan]})
    cells = aggregate(frame, "g", "histogram", bins=[-np.inf, 0, 5, np.inf])["x"]
    assert list(cells[:2]) == [
        Histogram([-7, 0, 5], [0, 5, 90], [1, 2, 1]),
        Histogram([0], [5], [1]),
    ]
    assert pd.isna(cells[2])


def test_counts_means_and_categories(records):
    kind = {"n": "count", "items": "count", "price": "mean", "paid": "category"}
    table, grouped = aggregate(records, "shop", kind), records.groupby("shop", dropna=False)
    assert_array_equal(table["n"], grouped.size())
    assert_array_equal(table["items"], grouped["items"].count())
    assert_allclose(table["price"], grouped["price"].mean())
    modes = grouped["paid"].agg(lambda values: next(iter(values.mode()), "none"))
    assert list(table["paid"].astype(object).fillna("none")) == list(modes)


def test_quantiles_by_column(records):
    table = aggregate(records, "day", quantiles={"price": (0.2, 0.6)})
    assert table["price"].equals(aggregate(records, "day", quantiles=(0.2, 0.6))["price"])
    assert table["items"].equals(aggregate(records, "day")["items"])


@pytest.mark.parametrize("kind", ["interval", "histogram", "mean", "modal", "category"])
def test_min_count_drops_groups_and_empties_cells(kind):
    frame = pd.DataFrame(
        {"g": list("aabbc"), "x": [1, 2, 3, np.nan, 5], "y": [1, np.nan] * 2 + [1]}
    )
    table = aggregate(frame, "g", {"x": kind, "y": "count"}, min_count=2)
    assert table["x"].isna().to_dict() == {"a": False, "b": True}
    assert list(table["y"]) == [1, 1]


@pytest.fixture
def timed(records):
    hours = np.random.default_rng(1).integers(0, 2000, 400)
    when = pd.Timestamp("2024-02-20", tz="Europe/Paris") + pd.to_timedelta(hours, "h")
    return records[["day", "price"]].assign(when=when)


@pytest.mark.parametrize("freq", ["D", "5D", "W", "MS", "ME", "7h"])
def test_periods_are_those_of_pandas(timed, freq):
    by = ["day", pd.Grouper(key="when", freq=freq)]
    expected = timed.groupby(by)[["price"]].mean()
    lazy = partitioned([timed[:5], timed[5:5], timed[5:]])
    assert_frame_equal(aggregate(timed, by, "mean"), expected)
    assert_frame_equal(aggregate(lazy, by, "mean"), expected)
    by_index = aggregate(timed.set_index("when"), ["day", pd.Grouper(freq=freq)], "mean")
    assert_frame_equal(by_index, expected)


def test_a_series_is_a_key(timed):
    expected = aggregate(timed.assign(when=timed["when"].dt.month), "when")
    assert_frame_equal(aggregate(timed, timed["when"].dt.month[::-1]), expected)
    lazy = partitioned([timed[:50], timed[50:]])
    assert_frame_equal(aggregate(lazy, lazy["when"].dt.month), expected)
    assert list(timed) == ["day", "price", "when"]


def test_durations_are_seconds_and_times_of_day_are_hours():
    waits = pd.to_timedelta(["90s", "1h", None])
    frame = pd.DataFrame({"g": 0, "wait": waits, "at": [dt.time(6, 30), None, dt.time(22, 15)]})
    expected = [pd.Interval(90.0, 3600.0, "both"), pd.Interval(6.5, 22.25, "both")]
    assert list(aggregate(frame, "g").loc[0]) == expected


def test_polars_records(records):
    plain = records[["day", "price"]]
    table = aggregate(pl.DataFrame(plain.to_dict("list")), "day")
    assert_frame_equal(table, aggregate(plain, "day"))


def test_an_aggregator_keeps_its_recipe(timed):
    options = {"by": pd.Grouper(key="when", freq="W-MON"), "quantiles": {"price": (0.1, 0.9)}}
    fitted = Aggregator(**options).fit(timed[:200])
    record = json.loads(json.dumps(fitted.to_record()))
    later = timed[200:].assign(note="new", day=None).iloc[:, ::-1]
    expected = aggregate(timed[200:].assign(day=np.nan), **options)
    for aggregator in fitted, Aggregator.from_record(record):
        assert list(aggregator.feature_names_in_) == list(timed)
        assert_frame_equal(aggregator.transform(later), expected)
        with pytest.raises(ValueError, match=r"lacks the columns \['price'\]"):
            aggregator.transform(later.drop(columns="price"))
    with pytest.raises(ValueError, match="make them a column"):
        Aggregator(timed["day"]).fit(timed)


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
        ({"quantiles": {"price": (0, 1)}}, "quantiles names 'price'"),
        ({"min_count": 0}, "min_count must be"),
        ({"min_count": 1000}, "no group has over"),
        ({"by": np.arange(3)}, "by has 3 values"),
        ({"by": pd.Series([1, 2])}, "index is not the rows'"),
        ({"by": pd.Grouper(key="shop", freq="D")}, "to_datetime"),
        ({"binning": "log"}, "binning must be"),
        ({"bins": {"paid": 3}}, "bins names 'paid'"),
        ({"bins": [0, 1, 2]}, r"row \d+, variable 'price': .* outside the bins"),
        *(
            ({"bins": bins}, "bins for 'price'")
            for bins in (
                0,
                10**30,
                2.5,
                "auto",
                [1],
                [2, 1],
                [np.inf] * 2,
                [0, np.nan],
                range(10**12),
            )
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
        {"kind": "histogram", "bins": {"price": 4, "items": [-np.inf, 2, np.inf]}},
        {"kind": {"items": "mean", "paid": "category", "n": "count"}, "min_count": 25},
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
