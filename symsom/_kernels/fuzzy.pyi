from typing import Any

from .._types import Floats, Labels

def assign_fuzzy(
    table: Any,
    run: int,
    values: Floats,
    weights: Floats | None,
    gaps: bool,
    costs: Floats | None,
    fuzzifier: float,
    labels: Labels,
    threads: int,
) -> Floats: ...
def fuzzify(
    costs: Floats, fuzzifier: float, weights: Floats | None, raised: bool, threads: int
) -> Labels: ...
