"""Names for the array types that recur in annotations."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Labels: TypeAlias = NDArray[np.int32]
Mask: TypeAlias = NDArray[np.bool_]
Table: TypeAlias = Any  # a DataFrame, an (n, p, 2) or (n, p) array, or Dask's form of one
Cells: TypeAlias = Any  # a column of a DataFrame, as a NumPy or a pandas array
