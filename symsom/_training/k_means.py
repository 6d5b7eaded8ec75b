"""A quick, seeded k-means of rows in memory, as a step of other methods."""

from functools import partial
from itertools import repeat

import numpy as np

from .._types import Labels
from .costs import Model
from .loop import train, within_tolerance
from .membership import Hard
from .objective import Objective
from .partition import Partition
from .rows import BlockRows
from .starts import kmeans_plus_plus, random_rows

MAX_PASSES = 100


def k_means(rows: BlockRows, objective: Objective, k: int, restarts: int) -> tuple[Model, Labels]:
    """Start half of the runs from random rows, since greedy seeds among few rows hardly differ."""
    rng, half = np.random.default_rng(0), max(restarts // 2, 1)
    greedy = kmeans_plus_plus(rows, objective, half, k, rng)
    start = objective.start(np.vstack([greedy, random_rows(rows, objective.stats, half, k, rng)]))
    settled = partial(within_tolerance, tol=1e-6)
    model = train(rows, objective, start, repeat(Hard(), MAX_PASSES), settled, lambda: None).model
    rows.reset(1)
    Partition.assign(rows, objective.costs(model), Hard())
    return model, rows.labels().copy()
