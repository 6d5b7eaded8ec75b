from typing import Any

from .._types import Floats, Labels

def assign(
    table: Any,
    neighborhood: Any,
    values: Floats,
    weights: Floats | None,
    gaps: bool,
    labels: Labels,
    keys: Labels | None,
    accumulate: bool,
    prune: bool,
    threads: int,
) -> Any: ...
