"""What a fit has learned, under the names that it has in a file, and checked on its way back."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._checks import check_choice, check_number, check_whole
from .._encoding import Encoding, as_table
from .._encoding.histograms import Quantiles
from .._encoding.variables import Category, Interval, Number, Shares, Variable
from .._estimators.fitted import FittedModel
from .._estimators.sources import coding_for
from .._streaming.running import Running
from .._streaming.stream import Stream
from .._streaming.warm_up import WarmUp
from .._training.costs import Model
from .._training.moments import Moments
from .._training.objective import Objective
from .._training.rows import check_each_weight
from .._training.scaling import ColumnStatistics, Scaling
from .._training.weighting import WEIGHTINGS
from ..distances import NAMED, resolve
from .archive import Arrays, take

# Each kind of variable, and its fields.
KINDS: dict[str, tuple[type[Variable], tuple[str, ...]]] = {
    "number": (Number, ("name",)),
    "interval": (Interval, ("name",)),
    "histogram": (Quantiles, ("name", "levels")),
    "modal": (Shares, ("name", "categories")),
    "category": (Category, ("name", "categories", "ordered")),
}
PER_COLUMN = "low", "high", "origin", "spread", "centre"


def describe_objective(objective: Objective, pack: Callable[[Any], Any], arrays: Arrays) -> dict:
    stats, weighting, encoding = objective.stats, objective.weighting, objective.stats.encoding
    arrays |= {name: getattr(stats, name) for name in (*PER_COLUMN, "gains", "dispersion")}
    arrays["floor"] = stats.epsilon
    arrays["beta"] = np.ravel(weighting.beta)
    names = (name for name, distance in NAMED.items() if distance is objective.distance)
    return {
        "distance": pack(next(names, objective.distance)),
        "weighting": weighting.name,
        "local": bool(weighting.local),
        "by_component": encoding.coding.split,
        "named": encoding.named,
        "variables": [
            {"kind": v.kind} | {field: pack(getattr(v, field)) for field in KINDS[v.kind][1]}
            for v in encoding.variables
        ],
    }


def restore_objective(
    record: dict, unpack: Callable[[Any], Any], arrays: Arrays, units: int, scaling: Scaling
) -> Objective:
    check_choice("weighting", record["weighting"], *WEIGHTINGS)
    distance = resolve(unpack(record["distance"]))
    coding = coding_for(distance, bool(record["by_component"]))
    variables = tuple(_variable(entry, unpack) for entry in record["variables"])
    encoding = Encoding(variables, coding, bool(record["named"]))
    if len(set(encoding.names)) < len(variables):
        raise ValueError("its variables' names repeat")
    columns, groups = encoding.width, len(encoding.layout.variable)
    gains, lead = take(arrays, "gains", (columns,)), np.unique(encoding.layout.group, True)[1]
    ratios = (gains / encoding.layout.factors)[lead]
    overall = take(arrays, "dispersion", (groups,)) / np.where(ratios, ratios, 1)
    take(arrays, "floor", (groups,))
    per_column = {name: take(arrays, name, (columns,)) for name in PER_COLUMN}
    stats = ColumnStatistics(encoding, **per_column, overall=overall, scaling=scaling)
    local = bool(record["local"])
    beta = take(arrays, "beta", (1,), (units,))
    least = min(stats.gains.min(), stats.dispersion.min(), stats.epsilon.min())
    if least < 0 or stats.spread.min() <= 0 or beta.min() <= 1 or (stats.low > stats.high).any():
        raise ValueError("its scales are out of range")
    beta = beta[:, None] if local and len(beta) > 1 else float(beta[0])
    return distance.objective(stats, WEIGHTINGS[record["weighting"]](local, beta), distance)


def _variable(entry: dict, unpack: Callable[[Any], Any]) -> Variable:
    kind, fields = KINDS[entry["kind"]]
    variable = kind(*(unpack(entry[field]) for field in fields))
    if isinstance(variable, Quantiles):
        levels = np.array(variable.levels)
        in_order = levels.dtype == float and levels.ndim == 1 and (variable.masses > 0).all()
        if not (in_order and levels[0] == 0 and levels[-1] == 1):
            raise ValueError(f"the levels of {variable.name!r} do not rise from 0 to 1")
    return variable


def describe_stream(fitted: FittedModel, pack: Callable[[Any], Any], arrays: Arrays) -> dict:
    stream, held = fitted.stream, fitted.held
    arrays |= {"stream_low": stream.low, "stream_high": stream.high, "losses": stream.losses}
    arrays |= zip(
        ("whole_prototype", "whole_moments", "whole_losses"),
        (stream.whole.prototypes, stream.whole.moments.packed, stream.whole.losses),
        strict=True,
    )
    record: dict[str, Any] = {
        "scale": fitted.stats.scaling.scale,
        "reg": fitted.stats.scaling.reg,
        "seen": int(stream.seen),
        "refreshed": int(stream.refreshed),
        "remembered": float(stream.remembered),
    }
    if held is not None:
        arrays["held_weights"] = held.weights
        record["warm_up"] = {"rows": pack(held.table()), "fitted": held.fitted}
    return record


def restore_stream(
    record: dict, unpack: Callable[[Any], Any], arrays: Arrays, objective: Objective, model: Model
) -> tuple[Stream, WarmUp | None]:
    stats = objective.stats
    width = len(stats.group)
    losses: tuple[int, ...] = model.prototypes.shape[1], stats.own
    if objective.distance.quadratic:
        losses = objective.g(model.weights).shape[1:]
    check_number("reg", record["reg"], 0)
    check_number("remembered", record["remembered"], 0, strict=True)
    check_whole("refreshed", record["refreshed"])
    check_whole("seen", record["seen"], record["refreshed"], 2**62)
    stream = Stream(
        record["seen"],
        record["refreshed"],
        record["remembered"],
        take(arrays, "stream_low", (width,)),
        take(arrays, "stream_high", (width,)),
        Running(
            take(arrays, "whole_prototype", (1, width)),
            Moments(take(arrays, "whole_moments", (1, 3 * width)), width),
            take(arrays, "whole_losses", (1, stats.own)),
        ),
        take(arrays, "losses", losses),
    )
    if "warm_up" not in record:
        return stream, None
    table = stats.encoding.match(as_table(unpack(record["warm_up"]["rows"])), "the model")
    weights = check_each_weight(take(arrays, "held_weights", (len(table),)))
    check_whole("fitted", record["warm_up"]["fitted"], 1, len(table))
    return stream, WarmUp((table,), weights, record["warm_up"]["fitted"])
