"""Time every public function and command at three sizes. Name parts to run only those.

A part is a generator of cases at one size: (name, call), or (name, call, yardstick). A yardstick is
a (name, call) of a peer, of the plain arithmetic, or of symsom's quickest way to do the like.
"""

import sys
import time
from contextlib import chdir
from tempfile import TemporaryDirectory

import width_files as files
import width_models as models
from local_data import local_data
from threadpoolctl import threadpool_limits
from timing import header, ms, row

THREADS = 2
RANKED = 15

# The cases, what their size counts, and a tiny, a usual and a ten-times-usual size.
PARTS = {
    "maps": (models.maps, "rows", (100, 10_000, 100_000)),
    "kinds": (models.kinds, "rows", (100, 5_000, 50_000)),
    "searched": (models.searched, "rows", (30, 200, 2_000)),
    "clusters": (models.clusters, "rows", (100, 10_000, 100_000)),
    "variables": (models.variables, "variables", (2, 100, 1_000)),
    "cells": (models.cells, "cells", (9, 250, 2_500)),
    "methods": (models.methods, "rows", (100, 20_000, 200_000)),
    "plots": (models.plots, "rows", (200, 20_000, 200_000)),
    "tables": (files.tables, "rows", (10, 10_000, 100_000)),
    "flights": (files.flights, "flights", (1_000, 33_677, 336_776)),
    "csv": (files.csv, "rows", (10, 100_000, 1_000_000)),
    "wide": (files.wide, "variables", (2, 250, 2_500)),
    "formats": (files.formats, "rows", (10, 500, 5_000)),
    "writing": (files.writing, "rows", (10, 3_000, 30_000)),
    "commands": (files.commands, "rows", (100, 10_000, 100_000)),
    "fixed": (files.fixed, "call", (1,)),
}


def best(call, budget=0.15):
    """Return the least time of the calls that fit in the budget, and of four if they are short."""
    times = []
    while sum(times) < budget or (len(times) < 4 and sum(times) < 2):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def measure(cases):
    """Yield each case's name and time, and its yardstick's name and time."""
    known = {None: None}
    for name, call, *yardstick in cases:
        rival, other = yardstick[0] if yardstick else (None, None)
        if rival not in known:
            known[rival] = best(other)
        yield name, best(call), rival, known[rival]


def report(part):
    """Print a part's table, and return each case's ratio to its yardstick at the largest size."""
    cases, unit, sizes = PARTS[part]
    runs = [list(measure(cases(size))) for size in sizes]
    print(f"\n### {part}\n\n{cases.__doc__}")
    growth = ["growth"] * (len(sizes) > 1)
    header("case", *(f"{size:,} {unit}, ms" for size in sizes), *growth, "against", "time ratios")
    gaps = []
    for case in zip(*runs, strict=True):
        names, times, rivals, others = zip(*case, strict=True)
        ratios = [time / other for time, other in zip(times, others, strict=True) if other]
        grown = [f"{times[-1] / times[-2]:.1f}x" for _ in growth]
        shown = ", ".join(f"{ratio:.2f}" for ratio in ratios)
        row(names[0], *map(ms, times), *grown, rivals[0] or "", shown)
        gaps += [(ratio, part, names[0], rivals[0]) for ratio in ratios[-1:]]
    return gaps


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - PARTS.keys():
        sys.exit(f"no part is named {min(unknown)}: choose among {', '.join(PARTS)}")
    print("\nGrowth is from the usual size to ten times that. A ratio under 1 means symsom leads.")
    with local_data(), TemporaryDirectory() as folder, chdir(folder), threadpool_limits(THREADS):
        gaps = [gap for part in sys.argv[1:] or PARTS for gap in report(part)]
    print("\n### The widest gaps, at the largest size")
    header("part", "case", "against", "time ratio")
    for ratio, *names in sorted(gaps, reverse=True)[:RANKED]:
        row(*names, f"{ratio:.1f}")
