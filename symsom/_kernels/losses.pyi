from typing import Any

from .._types import Floats

def loss_sums(
    table: Any, run: int, values: Floats, shares: Floats, slope: bool, threads: int
) -> Floats: ...
