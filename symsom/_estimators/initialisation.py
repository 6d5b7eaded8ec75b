"""What a fit begins with: a resumed model or given prototypes, and its random numbers."""

from dataclasses import replace

import numpy as np

from .._checks import check_whole
from .._encoding import as_table
from .._training.measuring import measure_columns, varying_groups, widen
from .._training.rows import Rows
from .._training.scaling import ColumnStatistics
from .._training.starts import fill_gaps
from .._types import Floats, Seed, Table
from .fitted import FittedModel
from .plan import Problem


def resume(last: FittedModel, rows: Rows) -> Problem:
    """Go on with the last fit's scales, unless a variable that was constant now varies."""
    stats = widen(last.stats, rows)
    if not (varying_groups(last.encoding, stats.low, stats.high) & (stats.overall == 0)).any():
        return Problem(rows, replace(last.objective, stats=stats), last.model)
    stats = measure_columns(rows, last.encoding, last.distance, stats.scaling)
    objective = replace(last.objective, stats=stats)
    return Problem(rows, objective, objective.start(last.model.prototypes))


def given_start(init: Table, owner: str, stats: ColumnStatistics, units: int) -> Floats:
    try:
        values, _ = stats.encoding.encode(stats.encoding.match(as_table(init), owner))
    except (TypeError, ValueError) as error:
        raise ValueError(f"init must be a name, or prototypes in the form of X: {error}") from None
    if len(values) != units:
        raise ValueError(f"init has {len(values)} prototypes, but there are {units} units")
    return fill_gaps(values, stats)[None]


def generator(random_state: Seed) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    if not (random_state is None or isinstance(random_state, np.random.Generator)):
        check_whole("random_state", random_state, 0)
    return np.random.default_rng(random_state)
