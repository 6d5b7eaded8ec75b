"""What the map's options cost. Name parts (threads, options, sizes) to run only those."""

import multiprocessing
import subprocess
import sys
import time
import warnings

import numpy as np
import pandas as pd
import tables
from quality import bounds
from timing import header, ms, race, ratio, row, two_digits
from width_models import array, frame, histograms, with_gaps

from symsom import SOM, KMeans, Minkowski, aggregate

warnings.filterwarnings("ignore", ".* far rows? had no weight")


def fitter(X, grid, **options):
    return lambda: SOM(grid, **options).fit(X)


def threads():
    header("workload", "one thread, ms", "two", "serial share", "a busy core: default over one")
    for name, n, p, side, epochs in ("M", 100_000, 12, 10, 30), ("L", 200_000, 32, 20, 10):
        X = array(n, p).astype(np.float32)
        fits = {k: fitter(X, (side, side), n_jobs=k, n_epochs=epochs) for k in (1, 2, None)}
        quiet = race({k: fits[k] for k in (1, 2)}, 9)
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other:
            try:
                # Sums, since the least would hide the time that it takes to notice.
                rounds = [race({k: fits[k] for k in (1, None)}, 1) for _ in range(6)]
            finally:
                other.kill()
        busy = sum(times[None] for times in rounds) / sum(times[1] for times in rounds)
        serial = 2 * quiet[2] / quiet[1] - 1  # by Amdahl's law
        row(name, ms(quiet[1]), ms(quiet[2]), f"{serial:.1%}", f"{busy:.2f}x")


def options():
    real = tables.aggregated_flights().astype(float)
    distances = "kl", "city-block", "Hausdorff", "Minkowski(3)"
    header("a map of", "Euclidean, ms", "10% gaps", *distances, "histograms")
    compare("M", array(100_000), (10, 10), histograms(100_000, 12))
    compare("aircraft's months", real, None, None)
    for name, by in {
        "aircraft": ["tailnum"],
        "carriers' days": ["carrier", "month", "day"],
    }.items():
        records = tables.flight_records()[by + tables.TIMES[:6]]
        compare(name, bounds(aggregate(records, by)), None, aggregate(records, by, "histogram"))


def compare(name, X, grid, cells):
    grid = grid or SOM().fit(X).grid_
    fits = [fitter(X, grid), fitter(with_gaps(X), grid), fitter(X - X.min(), grid, distance="kl")]
    fits += [fitter(X, grid, distance=d) for d in ("cityblock", "hausdorff", Minkowski(3))]
    fits += [] if cells is None else [fitter(cells, grid)]
    first, *others = race(dict(enumerate(fits)), 3).values()
    row(name, ms(first), *(ratio(time / first) for time in others), *[""] * (cells is None))


def resident(field):
    """A line of the kernel's account of this process's memory, in MB."""
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith(field)) / 1e3


def with_categories(n, count):
    return frame(n, 4).assign(code=pd.Categorical(np.random.default_rng(0).integers(0, count, n)))


def single(n, p):
    return array(n, p).astype(np.float32)


def footprint(model, make, *size):
    X = make(*size)
    SOM((2, 2)).fit(array(100))  # so that imports are not counted
    with open("/proc/self/clear_refs", "w") as marks:
        marks.write("5")  # resets the peak
    before, start = resident("VmRSS"), time.perf_counter()
    model.fit(X)
    return time.perf_counter() - start, resident("VmHWM") - before


def sizes():
    header("fit", "seconds", "peak extra memory, MB")
    large, coded = SOM((20, 20), n_epochs=10), (with_categories, 100_000, 2000)
    cases = {
        "L, from 51 MB of float32": (large, single, 200_000, 32),
        "L, from a DataFrame of 100 MB": (large, frame, 200_000, 32),
        "100,000 rows with 2,000 categories, KMeans": (KMeans(random_state=0), *coded),
        "the same, 10 x 10 cells": (SOM((10, 10)), *coded),
        "the same, the default 1,600 cells": (SOM(), *coded),
        "100,000 x 12 intervals, 200 x 200 cells": (SOM((200, 200)), array, 100_000),
        **{
            f"10,000 x 12, city-block, {side} x {side} cells": (
                (SOM((side, side), distance="cityblock"), array, 10_000)
            )
            for side in (20, 40, 80)
        },
    }
    for name, case in cases.items():
        with multiprocessing.get_context("spawn").Pool(1) as fresh:
            row(name, *map(two_digits, fresh.apply(footprint, case)))
            fresh.close()
            fresh.join()


if __name__ == "__main__":
    parts = {part.__name__: part for part in (threads, options, sizes)}
    for part in sys.argv[1:] or parts:
        parts[part]()
