"""pandas' own tests for extension arrays, run on histogram and modal columns."""

import numpy as np
import pandas as pd
import pytest
from pandas.tests.extension import base
from pandas.tests.extension.conftest import *  # noqa: F403

from symsom.table import Histogram, HistogramDtype, Modal, ModalDtype

pytestmark = pytest.mark.skipif(
    not pd.__version__.startswith("3.1."), reason="the suite and its fixtures vary with pandas"
)


@pytest.fixture(params=[HistogramDtype(), ModalDtype("abc")], ids=lambda dtype: dtype.name)
def dtype(request):
    return request.param


@pytest.fixture
def column(dtype):
    """Make a column whose cells sort as the given numbers do."""

    def cell(k):
        if dtype.name == "modal":
            return Modal({"a": 20 - k, "b": k, "c": 1})
        lower = 10 * k + np.arange(1 + k % 3)
        return Histogram(lower, lower + 1, lower + 1)

    return lambda *ranks: pd.array([k if k is None else cell(k) for k in ranks], dtype=dtype)


@pytest.fixture
def data(column):
    return column(*range(10))


@pytest.fixture
def data_missing(column):
    return column(None, 0)


@pytest.fixture
def data_for_sorting(column):
    return column(1, 2, 0)


@pytest.fixture
def data_missing_for_sorting(column):
    return column(1, None, 0)


@pytest.fixture
def data_for_grouping(column):
    return column(1, 1, None, None, 0, 0, 1, 2)


@pytest.fixture
def na_cmp():
    return lambda left, right: pd.isna(left) and pd.isna(right)


@pytest.fixture(params=[None, lambda values: values])
def sort_by_key(request):
    return request.param


class TestColumns(
    base.BaseCastingTests,
    base.BaseConstructorsTests,
    base.BaseDtypeTests,
    base.BaseGetitemTests,
    base.BaseGroupbyTests,
    base.BaseIndexTests,
    base.BaseInterfaceTests,
    base.BaseMethodsTests,
    base.BaseMissingTests,
    base.BasePrintingTests,
    base.BaseReshapingTests,
    base.BaseSetitemTests,
):
    # Cells have no order: a column sorts, but `<` on two distributions would mislead.
    test_combine_le = test_searchsorted = None
    # JSON is not a format for these columns; Parquet and CSV are.
    test_json_roundtrip = None

    def test_str(self, dtype):
        """A modal dtype's text also lists its categories."""
        assert str(dtype).startswith(dtype.name)
        assert pd.api.types.pandas_dtype(str(dtype)) == dtype
