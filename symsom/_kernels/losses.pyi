from typing import Any

from .._types import Floats, Labels

def divergences(
    values: Floats,
    weights: Floats | None,
    before: Labels | None,
    after: Labels,
    origin: Floats,
    m: int,
    threads: int,
) -> Floats: ...
def kl_losses(moments: Floats, origin: Floats, centres: Floats, sums: Floats) -> Floats: ...
def loss_sums(
    table: Any, run: int, values: Floats, h: Floats, slope: bool, threads: int
) -> Floats: ...
