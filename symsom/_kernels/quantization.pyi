from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._types import Floats

def quantize(
    quantizer: Any,
    table: Any,
    run: int,
    values: Floats,
    known: NDArray[np.int32] | None,
    threads: int,
) -> NDArray[np.int32]: ...
def features(quantizer: Any, table: Any, values: Floats) -> NDArray[np.float32]: ...
