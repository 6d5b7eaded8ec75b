from typing import Any

from .._types import Floats, Labels

def dispersions(
    stats: Any, moments: Floats, prototypes: Floats, own_losses: Floats, threads: int
) -> Floats: ...
def means(moments: Floats, origin: Floats, previous: Floats, threads: int) -> Floats: ...
def moments(
    values: Floats,
    weights: Floats | None,
    gaps: bool,
    origin: Floats,
    labels: Labels,
    m: int,
    threads: int,
) -> Floats: ...

unreached: float

def amend(
    moments: Floats,
    values: Floats,
    weights: Floats | None,
    gaps: bool,
    origin: Floats,
    before: Labels | None,
    after: Labels,
    threads: int,
) -> Floats: ...
