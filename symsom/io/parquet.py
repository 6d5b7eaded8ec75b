"""Read and write Parquet, which by itself keeps only categories that are text."""

import base64
import io
from pathlib import Path

import pandas as pd

from symsom._extras import require

from .source import Source, library_errors, open_source

_KEY = "symsom.categories"


def read_parquet(source: Source) -> pd.DataFrame:
    require("pyarrow", "parquet")
    with library_errors("Parquet file"), open_source(source) as stream:
        frame = pd.read_parquet(stream)
        for name, (ordered, packed) in frame.attrs.pop(_KEY, {}).items():
            labels = pd.Index(pd.read_parquet(io.BytesIO(base64.b64decode(packed)))["labels"].array)
            codes = _stored(labels).get_indexer(frame[name])
            frame[name] = pd.Categorical.from_codes(codes, labels, ordered)
    return frame


def write_parquet(table: pd.DataFrame, path: Path) -> None:
    require("pyarrow", "parquet")
    table, kept = table.copy(deep=False), {}
    with library_errors("table as Parquet", "write"):
        for name, column in table.select_dtypes("category").items():
            labels = column.cat.categories
            if isinstance(name, str) and not labels.inferred_type.startswith(("string", "mixed")):
                packed = base64.b64encode(pd.DataFrame({"labels": labels}).to_parquet())
                kept[name] = column.cat.ordered, packed.decode()
            table[name] = column.cat.rename_categories(_stored(labels))
        if isinstance(table.index, pd.CategoricalIndex):
            table.index = table.index.rename_categories(_stored(table.index.categories))
        table.attrs = table.attrs | ({_KEY: kept} if kept else {})
        table.to_parquet(path)


def _stored(labels: pd.Index) -> pd.Index:
    """Return as text the categories whose type a Parquet dictionary would refuse or lose."""
    lost = labels.inferred_type.startswith(("interval", "period", "timedelta", "mixed"))
    return labels.map(str) if lost or isinstance(labels.dtype, pd.DatetimeTZDtype) else labels
