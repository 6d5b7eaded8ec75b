"""Time fits on memory maps, Dask workers and streams: ci/bench/run large_data --help."""

import argparse
import shutil
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import symsom
from symsom.datasets import make_intervals

VARIABLES = 12
ROW_BYTES = 16 * VARIABLES


def table(rows):
    return make_intervals(rows, VARIABLES, 20, as_frame=False, random_state=0).data


def shifted(rows, seed):
    return rows + np.random.default_rng(seed).normal(0, 0.1, (VARIABLES, 1))


def som(options, **others):
    return symsom.SOM((10, 10), distance=options.distance, n_epochs=options.epochs, **others)


def least_seconds(function, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


@contextmanager
def mapped_table(rows, folder):
    """Yield a table in a temporary file, made of shifted copies of 100,000 rows."""
    if shutil.disk_usage(folder).free < 1.5 * rows * ROW_BYTES:
        raise SystemExit(f"{folder} has too little free space for {rows:,} rows")
    block = table(100_000)
    with TemporaryDirectory(dir=folder) as scratch:
        with (path := Path(scratch, "table")).open("wb") as file:
            for start in range(0, rows, len(block)):
                file.write(shifted(block[: rows - start], start).data)
        yield np.memmap(path, np.float64, "r", shape=(rows, VARIABLES, 2))


@contextmanager
def anonymous_memory():
    """Yield a list that fills with the process's anonymous memory in MB, as Linux reports it."""
    readings, done = [], threading.Event()

    def watch():
        while not done.wait(0.005):
            status = Path("/proc/self/status").read_text()
            readings.append(int(status.split("RssAnon:")[1].split()[0]) * 1024 / 1e6)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield readings
    finally:
        done.set()


def memory(options):
    """The peak anonymous memory of a fit and a prediction on a 10 GB memory map."""
    rows = options.rows or -(-(10**10) // ROW_BYTES)
    with mapped_table(rows, options.folder) as X, anonymous_memory() as readings:
        model = som(options)
        fit = least_seconds(lambda: model.fit(X), 1)
        predict = least_seconds(lambda: model.predict(X), 1)
    print(f"{rows * ROW_BYTES / 1e9:.1f} GB: fit {fit:.1f} s, predict {predict:.1f} s")
    print(f"anonymous memory: {readings[0]:.0f} MB before, {max(readings):.0f} MB at its peak")


def scaling(options):
    """The time per row on a memory map, at one size and at a tenth of it."""
    rows, costs = options.rows or 10**7, []
    for count in rows // 10, rows:
        with mapped_table(count, options.folder) as X:
            costs.append(least_seconds(lambda: som(options).fit(X), 2) / count / options.epochs)
        print(f"{count:,} rows: {costs[-1] * 1e9:.1f} ns a row and epoch")
    print(f"ratio {costs[1] / costs[0]:.2f}")


def cluster(options):
    """Two workers of one thread, against two threads in memory."""
    import dask.array as da
    from distributed import Client, LocalCluster, wait

    size = (options.rows or 5_000_000) // options.partitions
    seeds = da.arange(options.partitions, chunks=1)[:, None, None]
    lazy = seeds.map_blocks(
        lambda seed: shifted(table(size), seed.item()), chunks=(size, VARIABLES, 2), meta=table(1)
    )
    X = lazy.compute()
    local = least_seconds(lambda: som(options, n_jobs=2).fit(X), 3)
    workers = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with workers, Client(workers) as client:
        wait(lazy := lazy.persist())
        print("partitions on each worker:", *map(len, client.has_what().values()))
        remote = least_seconds(lambda: som(options).fit(lazy), 3)
    print(f"in memory {local:.2f} s, on workers {remote:.2f} s, ratio {remote / local:.2f}")


def stream(options):
    """The speed of partial_fit, and its quantization error against that of fit."""
    X = symsom.read_table(options.table) if options.table else table(options.rows or 10**6)
    batch = symsom.metrics.quantization_error(som(options).fit(X), X)
    for size in 1, 100, 10**5:
        order = np.random.default_rng(size).permutation(len(X))[: 10_000 * size]
        rows, model = X.take(order, axis=0), som(options)
        start = time.perf_counter()
        for first in range(0, len(rows), size):
            model.partial_fit(rows[first : first + size])
        pace = (time.perf_counter() - start) / len(rows)
        error = symsom.metrics.quantization_error(model, X) / batch
        print(f"{len(rows):,} rows, {size:,} a call: {pace * 1e6:.2f} µs a row, error x{error:.3f}")


if __name__ == "__main__":
    benchmarks = {function.__name__: function for function in (memory, scaling, cluster, stream)}
    listed = " ".join(f"{name}: {function.__doc__}" for name, function in benchmarks.items())
    parser = argparse.ArgumentParser(description="A 10 x 10 map of 12 intervals.")
    parser.add_argument("benchmark", nargs="?", choices=benchmarks, help=listed)
    parser.add_argument("--rows", type=int)
    parser.add_argument("--epochs", type=int, default=30)
    parser.add_argument("--partitions", type=int, default=8)
    parser.add_argument("--distance", default="euclidean")
    parser.add_argument("--folder", default=".", help="where a memory map's file is made")
    parser.add_argument("--table", help="a file to stream, in place of generated rows")
    options = parser.parse_args()
    for name in [options.benchmark] if options.benchmark else benchmarks:
        print(f"\n### {name}\n\n{benchmarks[name].__doc__}\n")
        benchmarks[name](options)
