"""What the map's options cost: threads, distances, gaps, histograms and size."""

import multiprocessing
import time

import numpy as np
import pandas as pd
from timing import header, ms, race, row

import symsom
from symsom import SOM


def clusters(n, p, as_frame=False):
    return symsom.datasets.make_intervals(n, p, as_frame=as_frame, random_state=0).data


def histograms(n, p, bins=10):
    """Each cell has its own bins and shares, so no levels are common."""
    rng = np.random.default_rng(0)

    def column():
        edges = np.cumsum(rng.random((n, bins + 1)), axis=1) + rng.normal(0, 3, (n, 1))
        bounds = edges[:, :-1].ravel(), edges[:, 1:].ravel()
        return symsom.HistogramArray.from_bins(
            np.arange(n + 1) * bins, *bounds, rng.random(n * bins)
        )

    return pd.DataFrame({j: column() for j in range(p)})


def options():
    X, frame = clusters(100_000, 12), clusters(100_000, 12, as_frame=True)
    gappy = np.where(np.random.default_rng(0).random((100_000, 12, 1)) < 0.1, np.nan, X)
    cases = {
        "Euclidean": (X, {}),
        "a DataFrame": (frame, {}),
        "10% gaps": (gappy, {}),
        "Wasserstein": (X, {"distance": "wasserstein"}),
        "city-block": (X, {"distance": "cityblock"}),
        "Hausdorff": (X, {"distance": "hausdorff"}),
    }
    times = race({name: fitter(table, (10, 10), **more) for name, (table, more) in cases.items()})
    header("workload M with", "ms", "times the Euclidean fit")
    for name, seconds in times.items():
        row(name, ms(seconds), f"{seconds / times['Euclidean']:.1f}")


def fitter(X, grid, n_jobs=2, **more):
    return lambda: SOM(grid, n_jobs=n_jobs, **more).fit(X)


def threads():
    header("workload", "one thread, ms", "two threads, ms", "ratio")
    for name, n, p, side, epochs in ("M", 100_000, 12, 10, 30), ("L", 200_000, 32, 20, 10):
        X = clusters(n, p)
        times = race({k: fitter(X, (side, side), k, n_epochs=epochs) for k in (1, 2)})
        row(name, ms(times[1]), ms(times[2]), f"{times[1] / times[2]:.2f}x")


def resident(field):
    """A line of the kernel's account of this process's memory, in MB."""
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith(field)) / 1e3


def footprint(n, p, side, epochs, as_frame):
    X = clusters(n, p, as_frame)
    SOM((2, 2)).fit(X[:100])  # so that imports are not counted
    with open("/proc/self/clear_refs", "w") as marks:
        marks.write("5")  # resets the peak
    before, start = resident("VmRSS"), time.perf_counter()
    SOM((side, side), n_epochs=epochs, n_jobs=2).fit(X)
    return time.perf_counter() - start, resident("VmHWM") - before, resident("VmHWM")


def sizes():
    header("fit", "ms", "input, MB", "peak extra memory, MB", "whole process, MB")
    cases = {
        "L, from an array": (200_000, 32, 20, 10, False),
        "L, from a DataFrame": (200_000, 32, 20, 10, True),
        "100,000 x 12 on 200 x 200, 30 epochs": (100_000, 12, 200, 30, False),
    }
    for name, case in cases.items():
        with multiprocessing.get_context("spawn").Pool(1) as fresh:
            seconds, extra, whole = fresh.apply(footprint, case)
            fresh.close()
            fresh.join()
        row(name, ms(seconds), f"{case[0] * case[1] * 16e-6:.0f}", f"{extra:.0f}", f"{whole:.0f}")
    seconds = race({"": fitter(histograms(60, 168), (3, 3))})[""]
    row("60 x 168 histograms on 3 x 3, 30 epochs", ms(seconds), "", "", "")


if __name__ == "__main__":
    threads()
    options()
    sizes()
