"""A model meets its data again: from a file, one row at a time, or in another library's frame."""

import datetime as dt
import zlib

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import mixed
from sklearn.compose import ColumnTransformer

import symsom
from symsom import KMeans, ModalArray

pytestmark = pytest.mark.filterwarnings("error:variable")
CATEGORIES = {
    "text": ["red", "dark green", "Łódź"],
    "awkward text": ["007", "NA", "=1; {x}"],
    "booleans": [False, True],
    "integers": [1, 20, -3],
    "floats": [0.1, 2.0, 1e-7],
    "mixed": [1, "two", 3.5],
    "dates": [dt.date(2024, 1, day) for day in (1, 2, 3)],
    "timestamps": list(pd.date_range("2024-01-01", periods=3, freq="12h")),
    "zoned timestamps": list(pd.date_range("2024-01-01", periods=3, tz="Europe/Oslo")),
    "periods": list(pd.period_range("2024-01", periods=3, freq="M")),
    "durations": list(pd.to_timedelta(["1h", "90min", "2D"])),
    "times": [dt.time(6), dt.time(12, 30)],
    "bins": list(pd.interval_range(0, 3)),
}
FORMATS = {
    "csv": ("t.csv", None),
    "tsv": ("t.tsv", None),
    "rsda": ("t.csv", "rsda"),
    "parquet": ("t.parquet", None),
    "excel": ("t.xlsx", None),
}
PAIRED = pd.DataFrame(
    np.sort(np.random.default_rng(0).normal(size=(30, 2, 2))).reshape(30, 4),
    columns=["x_min", "x_max", "y_min", "y_max"],
)


def fit(table):
    return KMeans(3, weighting=None, n_init=1, max_iter=2, random_state=0).fit(table)


@pytest.mark.parametrize("labels", CATEGORIES)
@pytest.mark.parametrize("layout", FORMATS)
def test_a_written_table_is_placed_as_it_was(tmp_path, layout, labels):
    seed = zlib.crc32(f"{layout} {labels}".encode())
    rng, categories = np.random.default_rng(seed), CATEGORIES[labels]
    table = mixed(12, seed)[0].assign(
        colour=pd.Categorical.from_codes(rng.integers(0, len(categories), 12), categories),
        votes=ModalArray.from_shares(rng.random((12, len(categories))), categories),
    )
    if layout == "rsda":  # whose histograms share their bins
        table["ages"] = symsom.HistogramArray.from_bins(
            np.arange(0, 25, 2), [0, 20] * 12, [20, 90] * 12, rng.random(24)
        )
    for name in table:
        table.loc[rng.integers(12), name] = None
    model, (name, chosen) = fit(table), FORMATS[layout]
    path = tmp_path / name
    for rows in table, table.iloc[[rng.integers(12)]]:
        symsom.write_table(rows, path, format=chosen)
        again = symsom.read_table(path)
        assert_array_equal(model.predict(again), model.predict(rows))
        assert_allclose(model.transform(again), model.transform(rows))


@pytest.mark.parametrize(
    ("fitted", "new"),
    [
        ([False, True], ["FALSE", "TRUE"]),
        ([1, 2], ["1.0", "2.0"]),
        (["01", "02"], [1, 2]),
        (["0-9", "10 to 20"], pd.IntervalIndex.from_tuples([(0.0, 9.0), (10.0, 20.0)])),
        (list(pd.date_range("2024-01-01", periods=2)), ["2024-01-01", "2024-01-02"]),
        (list(pd.interval_range(0, 2)), pd.interval_range(0.0, 2.0, closed="both")),
    ],
)
def test_a_category_is_found_after_another_program_changed_its_type(fitted, new):
    table = pd.DataFrame({"c": pd.Categorical(fitted), "x": [0, 1]})
    model = KMeans(2, weighting=None, init=table).fit(table)
    assert_allclose(model.transform(table.assign(c=new)), model.transform(table))


def test_many_unseen_categories_earn_a_warning():
    table = pd.DataFrame({"c": pd.Categorical(["1.1", "2", "3"] * 10)})
    model = fit(table)
    model.predict(pd.DataFrame({"c": ["2"] * 19 + ["new"]}))
    with pytest.warns(UserWarning, match="variable 'c': 50% of its values"):
        model.predict(pd.DataFrame({"c": ["2", "1.10", None]}))


def test_numbers_named_like_bounds_stay_numbers(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["Dim.1", "Dim.2"])
    model = fit(table)
    assert [model.predict(table.iloc[[i]])[0] for i in range(30)] == list(model.labels_)
    row = table[table["Dim.1"] < table["Dim.2"]][:1]
    assert_allclose(model.transform(symsom.as_symbolic(row)), model.transform(row))


def test_fitted_pairs_stay_pairs():
    table = PAIRED.set_axis(["x.1", "x.2", "y.1", "y.2"], axis=1)
    with pytest.raises(ValueError, match=r"inverted.*variable 'x'"):
        fit(table).predict(table.assign(**{"x.1": 9.0, "y.1": 9.0}))


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, pa.table])
def test_any_frame_in_any_order(convert):
    expected, model = fit(PAIRED), fit(convert(PAIRED.to_dict("list")))
    assert list(model.prototypes_) == ["x", "y"]
    assert list(model.feature_names_in_) == list(PAIRED) and model.n_features_in_ == 4
    forms = convert(PAIRED.iloc[:, ::-1].to_dict("list")), symsom.as_symbolic(PAIRED), PAIRED.values
    for form in forms:
        assert_array_equal(model.transform(form), expected.transform(PAIRED))
    with pytest.raises(ValueError, match=r"missing \['y'\], unexpected \['y_min'\]"):
        model.predict(convert(PAIRED.iloc[:, :3].to_dict("list")))


@pytest.mark.parametrize("step", [KMeans(2, n_init=1), symsom.Encoder()], ids=["model", "encoder"])
def test_paired_columns_in_a_column_transformer(step):
    both = ColumnTransformer([("s", step, ["x_min", "x_max"])], remainder="passthrough")
    result = both.set_output(transform="pandas").fit_transform(PAIRED)
    assert list(result) == list(both.get_feature_names_out()) and result.shape == (30, 4)


def test_the_pairs_are_saved(tmp_path):
    model = fit(PAIRED)
    symsom.save(model, tmp_path / "model.symsom")
    loaded = symsom.load(tmp_path / "model.symsom")
    assert list(loaded.feature_names_in_) == list(PAIRED)
    assert_array_equal(loaded.predict(PAIRED.to_numpy()), model.labels_)


def test_names_and_numbers_that_a_file_made_text():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 2)), columns=[2019, 2020])
    model = fit(table)
    assert_array_equal(
        model.predict(table.rename(columns=str).iloc[:, ::-1].astype(str)), model.labels_
    )


def test_the_columns_of_a_wide_table_in_another_order():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(4, 3000))).add_prefix("v")
    model = fit(table)
    assert_array_equal(model.predict(table.iloc[:, ::-1]), model.labels_)
    with pytest.raises(ValueError, match=r"'v20'\] and 2,979 more"):
        model.predict(table[["v0"]])
