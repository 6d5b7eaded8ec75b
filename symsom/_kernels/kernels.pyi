from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]
_Labels = NDArray[np.int32]

half: float
largest_value: float
unreached: float

def interleave(columns: list[_Floats], threads: int) -> _Floats: ...
def inspect(values: _Floats, is_upper: _Floats, threads: int) -> tuple[int | None, bool]: ...
def extent(
    values: _Floats, weights: _Floats | None, threads: int
) -> tuple[_Floats, _Floats, _Floats, _Floats]: ...
def slice_histograms(cells: Any, levels: _Floats, threads: int) -> _Floats: ...
def smooth(neighborhood: Any, values: _Floats, threads: int) -> _Floats: ...
def reach(neighborhood: Any, m: int, labels: _Labels, threads: int) -> _Floats: ...
def costs(table: Any, run: int, values: _Floats, gaps: bool, threads: int) -> _Floats: ...
def moments(
    values: _Floats,
    weights: _Floats | None,
    gaps: bool,
    origin: _Floats,
    labels: _Labels,
    m: int,
    threads: int,
) -> _Floats: ...
def means(lines: _Floats, origin: _Floats, previous: _Floats, threads: int) -> _Floats: ...
def dispersions(
    space: Any, lines: _Floats, prototypes: _Floats, own_losses: _Floats, threads: int
) -> _Floats: ...
def assign(
    table: Any,
    neighborhood: Any,
    values: _Floats,
    weights: _Floats | None,
    gaps: bool,
    labels: _Labels,
    tally: bool,
    prune: bool,
    threads: int,
) -> Any: ...
def fuzzify(
    costs: _Floats, fuzzifier: float, weights: _Floats | None, raised: bool, threads: int
) -> _Labels: ...
def assign_fuzzy(
    table: Any,
    run: int,
    values: _Floats,
    weights: _Floats | None,
    gaps: bool,
    costs: _Floats | None,
    fuzzifier: float,
    labels: _Labels,
    threads: int,
) -> _Floats: ...
def reassign(
    table: Any,
    run: int,
    values: _Floats,
    labels: _Labels,
    bounds: _Floats,
    shifts: _Floats,
    shrink: float,
    stretch: float,
    threads: int,
) -> None: ...
def shared_medians(ranking: Any, shares: _Floats, masses: _Floats, threads: int) -> _Floats: ...
def loss_sums(
    table: Any, run: int, values: _Floats, shares: _Floats, slope: bool, threads: int
) -> _Floats: ...
def fill_buckets(
    values: _Floats, shares: _Floats, low: _Floats, high: _Floats, out: _Floats, threads: int
) -> None: ...
def seed_totals(costs: _Floats, weights: _Floats, nearest: _Floats) -> _Floats: ...
def take_seeds(
    costs: _Floats, weights: _Floats, nearest: _Floats, chosen: NDArray[np.intp], odds: _Floats
) -> None: ...
def follow(
    table: Any,
    neighborhood: Any,
    by_neighborhood: bool,
    fuzzifier: float,
    values: _Floats,
    weights: _Floats | None,
    moments: _Floats,
    masses: _Floats,
    losses: _Floats,
    mobile: _Floats,
) -> None: ...

class Ladder:
    m: int
    def __init__(
        self, ranking: Any, table: _Floats, weights: _Floats | None, origin: _Floats, m: int
    ) -> None: ...
    def relabel(self, labels: _Labels, threads: int) -> None: ...
    def climb(
        self, neighborhood: Any, start: int, stop: int, centres: _Floats | None, threads: int
    ) -> _Floats: ...

def c_api(describe: Any) -> object: ...
