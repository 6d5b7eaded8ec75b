"""Take any library's data frame as a pandas one."""

from typing import Any

import narwhals as nw
import pandas as pd


def to_pandas(data: Any) -> Any:
    """Return a polars, Arrow or other eager frame as a pandas one, and anything else as it is."""
    if isinstance(data, pd.DataFrame):
        return data
    frame = nw.from_native(data, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return data
    if not frame.implementation.is_polars():
        return frame.to_pandas()
    # polars' own conversion needs pyarrow, which its users may not have.
    return pd.DataFrame({column.name: _values(column) for column in frame.iter_columns()})


def _values(column: nw.Series[Any]) -> Any:
    dtype = column.dtype
    if isinstance(dtype, nw.Categorical | nw.Enum):
        return pd.Categorical(column.to_numpy(), getattr(dtype, "categories", None))
    if dtype == nw.Boolean and column.null_count():
        return pd.array(column.to_list(), "boolean")
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        return pd.DatetimeIndex(column.to_numpy(), tz="UTC").tz_convert(dtype.time_zone)
    return (column.cast(nw.Float64) if dtype == nw.Decimal else column).to_numpy()
