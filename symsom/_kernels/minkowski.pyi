from typing import Any

from .._types import Floats, Labels

class SortedRows:
    def __init__(
        self, table: Floats, columns: int, weights: Floats | None, exponent: float, threads: int
    ) -> None: ...
    def solve(
        self, labels: Labels, neighborhood: Any, start: Floats, locate: bool, threads: int
    ) -> Floats: ...
