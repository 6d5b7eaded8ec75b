"""What a fit begins with: fixed weights, a resumed model or given prototypes, random numbers."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from .._checks import check_weight, check_whole
from .._encoding import Encoding
from .._training.measuring import measure_columns, varying_groups, widen
from .._training.rows import Rows
from .._training.scaling import ColumnStatistics
from .._training.starts import fill_gaps
from .._types import FeatureWeights, Floats, Seed, Table
from .automatic import warn_of_far_rows
from .fitted import FittedModel
from .plan import Problem


def fixed_weights(given: FeatureWeights, encoding: Encoding) -> Floats | float:
    """Return `feature_weights` as a multiplier for each group."""
    if given is None:
        return 1.0
    names = encoding.names
    if isinstance(given, Mapping) or (isinstance(given, pd.Series) and encoding.named):
        by_name = dict.fromkeys(names, 1) | dict(given.items())
        for name in list(by_name)[len(names) :]:
            listed = ", ".join(map(repr, names[:20])) + ", ..." * (len(names) > 20)
            raise ValueError(f"feature_weights names {name!r}, but the variables are {listed}")
        weights = list(by_name.values())
    elif np.shape(array := np.asarray(given, object)) == (len(names),):
        weights = array.tolist()
    else:
        raise ValueError(
            f"feature_weights must be a dict, or have a value for each of the {len(names)} "
            f"variables; got shape {array.shape}"
        )
    for name, weight in zip(names, weights, strict=True):
        check_weight(f"feature_weights for {name!r}", weight)
    if not any(weights):
        raise ValueError("feature_weights is 0 for every variable")
    return np.array(weights, float)[encoding.layout.variable]


def resume(last: FittedModel, rows: Rows) -> Problem:
    """Go on from the last fit, and set far rows aside if it would have."""
    if not len(far := last.far_among(rows)):
        return _rescaled(last, rows)
    warn_of_far_rows(far, rows, stacklevel=4)
    return _rescaled(last, rows.without(far))._replace(far_rows=far)


def _rescaled(last: FittedModel, rows: Rows) -> Problem:
    """Keep the last fit's scales, unless a variable that was constant now varies."""
    stats = widen(last.stats, rows)
    if not (varying_groups(last.encoding, stats.low, stats.high) & (stats.overall == 0)).any():
        return Problem(
            rows, replace(last.objective, stats=stats), last.model, evidence=last.evidence
        )
    stats = measure_columns(rows, last.encoding, last.distance, stats.scaling)
    objective = replace(last.objective, stats=stats)
    return Problem(rows, objective, objective.start(last.model.prototypes), evidence=last.evidence)


def given_start(init: Table, owner: str, stats: ColumnStatistics, units: int) -> Floats:
    try:
        values, _ = stats.encoding.encode(stats.encoding.match(init, owner))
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
