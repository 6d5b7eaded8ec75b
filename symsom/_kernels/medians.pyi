from .._types import Floats
from .minkowski import SortedRows

half: float

def fuzzy_medians(rows: SortedRows, h: Floats, masses: Floats, threads: int) -> Floats: ...
def fill_bins(
    values: Floats, h: Floats, low: Floats, high: Floats, out: Floats, threads: int
) -> None: ...
