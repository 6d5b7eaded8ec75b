from typing import Any

from .._types import Floats, Labels

class PrefixSums:
    m: int
    def __init__(
        self, ranking: Any, table: Floats, weights: Floats | None, origin: Floats, m: int
    ) -> None: ...
    def relabel(self, labels: Labels, threads: int) -> None: ...
    def query(
        self, neighborhood: Any, start: int, stop: int, centres: Floats | None, threads: int
    ) -> Floats: ...

def fill_buckets(
    values: Floats, shares: Floats, low: Floats, high: Floats, out: Floats, threads: int
) -> None: ...

half: float

def shared_medians(ranking: Any, shares: Floats, masses: Floats, threads: int) -> Floats: ...
