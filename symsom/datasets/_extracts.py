"""Keep a table's arrays beside the download that holds it, which takes seconds to parse."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from .. import __version__
from .._files import atomic_write
from ..io import read_table
from ..table import HistogramArray

_PARTS = "offsets", "lower", "upper", "shares"


def read_histograms(path: Path, name: str) -> pd.DataFrame:
    """Return a table of a pinned R file. An extract that is absent or damaged is made anew."""
    extract = path.with_name(f"{path.stem}-{name}-{__version__}.npz")
    unusable = OSError, ValueError, LookupError, EOFError, RuntimeError, BadZipFile
    with suppress(*unusable), extract.open("rb") as stream:
        return _table(np.load(stream))
    table = read_table(path, select=name)
    arrays: dict[str, Any] = {
        f"{part}{k}": getattr(table[variable].array, part)
        for k, variable in enumerate(table)
        for part in _PARTS
    }
    arrays |= {"rows": np.array(table.index, str), "variables": np.array(table.columns, str)}
    with suppress(OSError), atomic_write(extract) as draft, draft.open("wb") as output:
        np.savez(output, **arrays)  # a cache may be read-only
    return _table(arrays)


def _table(arrays: Mapping[str, np.ndarray]) -> pd.DataFrame:
    columns = {
        variable: HistogramArray.from_bins(*(arrays[f"{part}{k}"] for part in _PARTS))
        for k, variable in enumerate(arrays["variables"].tolist())
    }
    return pd.DataFrame(columns, pd.Index(arrays["rows"].tolist(), name="name"))
