from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._types import Floats

def costs(table: Any, run: int, values: Floats, gaps: bool, threads: int) -> Floats: ...
def seed_totals(costs: Floats, weights: Floats, nearest: Floats) -> Floats: ...
def take_seeds(
    costs: Floats, weights: Floats, nearest: Floats, chosen: NDArray[np.intp], odds: Floats
) -> None: ...
