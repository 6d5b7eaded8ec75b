"""Names for the array types that recur in annotations."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
Labels: TypeAlias = NDArray[np.int32]
Mask: TypeAlias = NDArray[np.bool_]
Positions: TypeAlias = NDArray[np.integer]
Index: TypeAlias = Positions | Mask | slice | list[int]  # picks rows or units
Table: TypeAlias = Any  # a DataFrame, an (n, p, 2) or (n, p) array, or Dask's form of one
Cells: TypeAlias = Any  # a column of a DataFrame, as a NumPy or a pandas array
PerRow: TypeAlias = Any  # an array with an entry for each row of a table; Dask's, if the table is
SampleWeight: TypeAlias = ArrayLike | None
Seed: TypeAlias = int | np.random.Generator | np.random.RandomState | None
FeatureWeights: TypeAlias = Mapping[Any, float] | ArrayLike | None
