"""What a fit begins with: its objective and scales, a given start, and its random numbers."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._checks import check_whole
from .._encoding import Encoding, as_table
from .._training.costs import Model
from .._training.objective import Objective
from .._training.rows import Rows
from .._training.space import Space
from .._training.starts import fill_gaps
from .._training.stream import Scaling
from .._training.survey import survey, varying_groups, widen
from .._training.weighting import Weighting
from .._types import Floats, Table
from ..distances import Distance
from .fitted import Fitted

Beginning = tuple[Objective, Scaling, Model | None]  # with the model to resume, if any


def begin(model: Any, rows: Rows, encoding: Encoding, distance: Distance) -> Beginning:
    learns = model.weighting is not None or distance.always_learns
    scaling = Scaling(bool(model.scale), max(float(model.reg), distance.least_reg) * learns)
    beta = np.array(model.beta, float).reshape(-1, 1) if np.ndim(model.beta) else float(model.beta)
    weighting = Weighting(model.weighting, model.scope == "local" and learns, beta)
    space = _space(rows, encoding, distance, scaling)
    return distance.objective(space, weighting, distance), scaling, None


def resume(last: Fitted, rows: Rows) -> Beginning:
    """Go on with the last fit's scales, unless a variable that was constant now varies."""
    space, scaling = widen(last.space, rows), last.stream.scaling
    if not (varying_groups(last.encoding, space.low, space.high) & ~space.active).any():
        return replace(last.objective, space=space), scaling, last.model
    space = _space(rows, last.encoding, last.objective.distance, scaling)
    objective = replace(last.objective, space=space)
    return objective, scaling, objective.start(last.model.prototypes)


def _space(rows: Rows, encoding: Encoding, distance: Distance, scaling: Scaling) -> Space:
    plain = partial(distance.objective, weighting=Weighting(None), distance=distance)
    return survey(rows, encoding, plain, *scaling)


def given_start(init: Table, owner: str, objective: Objective, units: int) -> Floats:
    encoding = objective.space.encoding
    try:
        values, _ = encoding.encode(encoding.match(as_table(init), owner))
    except (TypeError, ValueError) as error:
        raise ValueError(f"init must be a name, or prototypes in the form of X: {error}") from None
    if len(values) != units:
        raise ValueError(f"init has {len(values)} prototypes, but there are {units} units")
    return fill_gaps(values, objective.space)[None]


def generator(random_state: Any) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    if not (random_state is None or isinstance(random_state, np.random.Generator)):
        check_whole("random_state", random_state, 0)
    return np.random.default_rng(random_state)
