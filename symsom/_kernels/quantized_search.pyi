from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._types import Floats, Labels

def assign_quantized(
    quantizer: Any,
    table: Any,
    run: int,
    values: Floats,
    quantized: NDArray[np.int32],
    labels: Labels,
    keys: Labels | None,
    bounds: NDArray[np.float32] | None,
    shifts: NDArray[np.float32] | None,
    guess: bool,
    threads: int,
) -> bool: ...
