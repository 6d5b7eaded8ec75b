import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from symsom.table import Histogram, Modal, as_symbolic


def bounds(column):
    assert column.dtype == "interval[float64, both]"
    return np.c_[column.array.left, column.array.right].tolist()


@pytest.mark.parametrize(
    ("lower", "upper", "variable"),
    [
        ("x_min", "x_max", "x"),
        ("X_MIN", "x_Max", "X"),
        ("Sepal.Length.min", "Sepal.Length.max", "Sepal.Length"),
        ("x_lower", "x_upper", "x"),
        ("x_l", "x_u", "x"),
        ("LB_x", "UB_x", "x"),
        ("x.1", "x.2", "x"),
        ("x", "x.1", "x"),
        ("x", "x", "x"),
        ("tmin", "tmax", "t"),
        ("Min price", "Max price", "price"),
        ("Price (min)", "Price (max)", "Price"),
        ("temp min (°C)", "temp max (°C)", "temp (°C)"),
        ("height_min_lower", "height_min_upper", "height_min"),
        ("lower", "upper", "interval"),
        ("lo1", "hi1", "1"),
        ("x_min_2", "x_max_2", "x_2"),
        ("x_q05", "x_q95", "x"),
        ("p2.5 x", "p97.5 x", "x"),
        ("x.10%", "x.90%", "x"),
    ],
)
def test_spellings_of_bounds(lower, upper, variable):
    table = as_symbolic(pd.DataFrame([[1, 2.5], [3, 3]], columns=[lower, upper]))
    assert list(table) == [variable]
    assert bounds(table[variable]) == [[1, 2.5], [3, 3]]


@pytest.mark.parametrize(
    "names",
    [
        ["sepal_l", "sepal_w"],
        ["x.1", "x.2", "x.3"],
        ["x", "x.1", "x.2"],
        ["x.1", "y", "x.2"],
        ["1.1", "1.2"],
        ["a_min", "b_max"],
        ["min", "max", "min", "max"],
        ["l_arm", "u_arm"],
        ["halo", "hahi"],
        ["sales_q1", "sales_q3"],
        ["q5", "q6", "q95"],
        [0, 1, (2, 3), None],
    ],
)
def test_other_columns_are_not_paired(names):
    frame = pd.DataFrame([range(len(names))] * 3, columns=names)
    assert as_symbolic(frame) is frame


def test_values_can_show_that_columns_are_not_bounds():
    points = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["x.1", "x.2"])
    words = pd.DataFrame({"name_lower": ["ab"], "name_upper": ["AB"], "at": ["(48.8, 52.3)"]})
    flags = pd.DataFrame({"risk_low": [True], "risk_high": [False]})
    days = pd.DataFrame({"day_min": ["2020-01-01"], "day_max": ["2020-02-01"]})
    for frame in (points, words, flags, days):
        assert as_symbolic(frame) is frame


def test_pairs_keep_their_place_whatever_their_order():
    frame = pd.DataFrame(
        [[5, "u", 1, 9, 2, 3, 4]], columns=["a_max", 7, "A_min", "A_max", "a_min", "a", "b"]
    )
    table = as_symbolic(frame)
    assert list(table) == ["a_interval", 7, "A", "a", "b"]
    assert bounds(table["a_interval"]) == [[2, 5]]
    assert bounds(table["A"]) == [[1, 9]]


@pytest.mark.parametrize("dtype", [object, "str", "string"])
@pytest.mark.parametrize(
    "cells",
    [
        ["[-1.5, 2]", "[3, 4000]"],
        ["[-1.5 : 2]", "[3 : 4e3]"],
        ["[-1.50 : 2.00]", "[3.00 : 4,000.00]"],
        ["[-1,5; 2]", "[3; 4000]"],
        ["(−1.5, 2]", " [3,4000) "],
        ["-1.5,2", "3,4000"],
    ],
)
def test_spellings_of_cells(cells, dtype):
    column = pd.Series([cells[0], None, "NA", cells[1]], dtype=dtype)
    found = bounds(as_symbolic(column.to_frame("x"))["x"])
    np.testing.assert_array_equal(found, [[-1.5, 2], [np.nan] * 2, [np.nan] * 2, [3, 4000]])


def test_a_lone_comma_needs_the_decimal_mark():
    frame = pd.DataFrame({"x": ["1,5", "2,7"]})
    assert as_symbolic(frame) is frame
    assert bounds(as_symbolic(frame, decimal=".")["x"]) == [[1, 5], [2, 7]]


def test_distributions_as_text_or_as_objects():
    histogram, modal = Histogram([0, 1], [1, 3], [0.25, 0.75]), Modal({"a": 0.5, "b c": 0.5})
    objects = pd.DataFrame({"h": [histogram, None], "m": [None, modal]}, dtype=object)
    for frame in (objects, objects.map(str, na_action="ignore")):
        table = as_symbolic(frame)
        assert [dtype.name for dtype in table.dtypes] == ["histogram", "modal"]
        assert (table["h"][0], table["m"][1]) == (histogram, modal)
        assert table.isna().to_numpy().tolist() == [[False, True], [True, False]]


@pytest.mark.parametrize(
    ("columns", "problem"),
    [
        ({"x_min": [1, 5], "x_max": [2, 4]}, "inverted"),
        ({"x.1": [1, 5], "x.2": [2, 4]}, "inverted"),
        ({"x_min": [1, -np.inf], "x_max": [2, 4]}, "infinite"),
        ({"x_min": [1, 3], "x_max": pd.array([2, None])}, "one bound missing"),
        ({"x_min": ["1", "3 kg"], "x_max": [2, 4]}, "not a number"),
        ({"x": ["[1, 2]", "[5, 4]"]}, "inverted"),
        ({"x": ["[1, 2]", "[3, ]"]}, "one bound missing"),
        ({"x": ["[1, 2]", "[3, 4"]}, "not an interval"),
        ({"x": ["[1, 2]", "[3, 4, 5]"]}, "not an interval"),
        ({"x": ["{[0, 1), 1}", "{[0, 2), 1; [1, 3), 1}"]}, "overlaps"),
        ({"x": pd.arrays.IntervalArray.from_breaks([0, 1, np.inf], "both")}, "infinite"),
    ],
)
def test_a_bad_cell_is_named(columns, problem):
    with pytest.raises(ValueError, match=problem) as error:
        as_symbolic(pd.DataFrame(columns, index=["first", "second"]))
    assert "row 'second', variable 'x" in str(error.value)


def test_swap():
    frame = pd.DataFrame({"x_min": [1, 5], "x_max": [2, 4]})
    assert bounds(as_symbolic(frame, inverted="swap")["x"]) == [[1, 2], [4, 5]]
    with pytest.raises(ValueError, match="inverted must be"):
        as_symbolic(frame, inverted=True)


def test_the_result_is_independent_of_the_input_and_a_fixed_point():
    frame = pd.DataFrame(
        {"x_min": [1.0, 2], "x_max": [3.0, 4], "y": pd.interval_range(0, 2), "t": ["a", "b"]},
        index=["same", "same"],
    )
    before = frame.copy()
    table = as_symbolic(frame)
    assert bounds(table["y"]) == [[0, 1], [1, 2]]
    assert as_symbolic(table) is table
    table.iloc[0, 0] = pd.Interval(-9.0, 9.0, "both")
    assert_frame_equal(frame, before)


def test_long_columns_match_their_numbers():
    lower = np.random.default_rng(0).normal(size=60_000)
    cells = [f"[{value}, {value + 1}]" for value in lower.tolist()]
    table = as_symbolic(pd.DataFrame({"x": cells, "y": pd.Series(cells, dtype=object)}).iloc[3:])
    assert bounds(table["x"]) == bounds(table["y"]) == np.c_[lower, lower + 1][3:].tolist()


@given(st.text('[]{}(),;: .-e0123\n"', max_size=12), st.sampled_from(["[1, 2]", "{[0, 1), 1}"]))
def test_quick_and_general_parsers_agree_on_any_text(text, first):
    outcomes = []
    for dtype, good in (("str", first), (object, first), (object, "\xa0" + first)):
        try:
            table = as_symbolic(pd.DataFrame({"x": [good, good, text]}, dtype=dtype))
            outcomes.append(str(table["x"][2]))
        except ValueError:
            outcomes.append(None)
    assert len(set(outcomes)) == 1


def test_the_two_level_names_of_a_groupby_are_paired():
    sales = pd.DataFrame({"shop": list("aabb"), "price": [1, 3, 2, 7]})
    table = as_symbolic(sales.groupby("shop").agg(["min", "max", "mean"]).reset_index())
    assert table.columns.tolist() == ["shop", "price", "price_mean"]
    assert table["price"].map(str).tolist() == ["[1.0, 3.0]", "[2.0, 7.0]"]


@pytest.mark.parametrize(("library", "make"), [("polars", "DataFrame"), ("pyarrow", "table")])
def test_frames_of_other_libraries(library, make):
    columns = {"x_min": [1, None], "x_max": [2.5, None], "y": ["[1, 2]", None], "t": ["a", "b"]}
    frame = getattr(pytest.importorskip(library), make)(columns)
    assert_frame_equal(as_symbolic(frame), as_symbolic(pd.DataFrame(columns)))


def test_polars_keeps_its_types():
    pl = pytest.importorskip("polars")
    times = pd.date_range("2020-01-01", periods=2, tz="Europe/Oslo")
    table = as_symbolic(
        pl.DataFrame(
            {
                "size": pl.Series(["big", None], dtype=pl.Enum(["small", "big"])),
                "kind": pl.Series(["u", None], dtype=pl.Categorical),
                "flag": [True, None],
                "time": times.to_pydatetime().tolist(),
            }
        )
    )
    assert table["size"].cat.categories.tolist() == ["small", "big"]
    assert table.iloc[0].tolist() == ["big", "u", True, times[0]]
    assert table.iloc[1].isna().tolist() == [True, True, True, False]
    assert table.dtypes.iloc[:3].tolist() == ["category", "category", "boolean"]
