"""What a fit finds out before it trains: which variables and rows to trust."""

import numpy as np

from .plan import Problem


def examine(problem: Problem, automatic: bool, n_clusters: int | None) -> Problem:
    """Return the problem with its evidence and, if `automatic`, its rows and weights chosen.

    `n_clusters` is None for a map.
    """
    if not automatic:
        return problem
    return problem.reweighted(np.ones_like(problem.objective.stats.overall), learns=True)
