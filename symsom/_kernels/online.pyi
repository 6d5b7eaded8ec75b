from typing import Any

from .._types import Floats

def follow(
    table: Any,
    neighborhood: Any,
    by_neighborhood: bool,
    fuzzifier: float,
    values: Floats,
    weights: Floats | None,
    moments: Floats,
    masses: Floats,
    losses: Floats,
    movable: Floats,
) -> None: ...
