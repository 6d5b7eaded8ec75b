"""What a fit has learned, under the names that it has in a file, and checked on its way back."""

from dataclasses import fields

import numpy as np

from .._checks import check_choice, check_number, check_whole
from .._encoding import Encoding, Inputs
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
from .._types import Floats
from ..distances import NAMED, Distance, resolve
from .archive import Arrays, Record, take
from .values import Pack, Unpack

KINDS = {kind.kind: kind for kind in (Number, Interval, Quantiles, Shares, Category)}
PER_COLUMN = "low", "high", "origin", "spread", "centre"


def describe_encoding(encoding: Encoding, pack: Pack) -> Record:
    return {
        "by_component": encoding.coding.split,
        "named": encoding.named,
        "inputs": [pack(list(part)) for part in encoding.inputs],
        "variables": [
            {"kind": v.kind} | {field.name: pack(getattr(v, field.name)) for field in fields(v)}
            for v in encoding.variables
        ],
    }


def restore_encoding(record: Record, unpack: Unpack, distance: Distance) -> Encoding:
    variables = tuple(_variable(entry, unpack) for entry in record["variables"])
    inputs = Inputs(*(tuple(unpack(part)) for part in record["inputs"]))
    coding = coding_for(distance, bool(record["by_component"]))
    encoding = Encoding(variables, coding, bool(record["named"]), inputs)
    if len(set(encoding.names)) < len(variables):
        raise ValueError("its variables' names repeat")
    for _, lower, upper in inputs.pairs:
        for position in lower, upper:
            check_whole("a bound's column", position, 0, len(inputs.columns) - 1)
    return encoding


def _variable(entry: Record, unpack: Unpack) -> Variable:
    given = {field: unpack(value) for field, value in entry.items() if field != "kind"}
    variable: Variable = KINDS[entry["kind"]](**given)
    if isinstance(variable, Quantiles):
        levels = np.array(variable.levels)
        in_order = levels.dtype == float and levels.ndim == 1 and (variable.masses > 0).all()
        if not (in_order and levels[0] == 0 and levels[-1] == 1):
            raise ValueError(f"the levels of {variable.name!r} do not rise from 0 to 1")
    return variable


def describe_objective(fitted: FittedModel, pack: Pack, arrays: Arrays) -> Record:
    stats, weighting, scaling = fitted.stats, fitted.weighting, fitted.stats.scaling
    arrays |= {name: getattr(stats, name) for name in (*PER_COLUMN, "overall")}
    arrays["beta"] = np.ravel(weighting.beta)
    optional = {name: getattr(scaling, name) for name in ("feature_weights", "auto_weights")}
    optional["evidence"] = fitted.evidence
    arrays |= {name: values for name, values in optional.items() if np.ndim(values)}
    name = fitted.distance_name
    return describe_encoding(fitted.encoding, pack) | {
        "distance": name if name in NAMED else pack(fitted.distance),
        "weighting": weighting.name,
        "local": bool(weighting.local),
        "scale": scaling.scale,
        "reg": scaling.reg,
    }


def per_group(arrays: Arrays, name: str, encoding: Encoding) -> Floats | float:
    """Return an array that a file may lack, and that is then 1 for every group."""
    return take(arrays, name, encoding.layout.variable.shape) if name in arrays else 1.0


def restore_objective(record: Record, unpack: Unpack, arrays: Arrays, units: int) -> Objective:
    check_choice("weighting", record["weighting"], *WEIGHTINGS)
    check_number("reg", record["reg"], 0)
    distance = resolve(unpack(record["distance"]))
    encoding = restore_encoding(record, unpack, distance)
    fixed = [per_group(arrays, name, encoding) for name in ("feature_weights", "auto_weights")]
    stats = ColumnStatistics(
        encoding,
        **{name: take(arrays, name, (encoding.width,)) for name in PER_COLUMN},
        overall=take(arrays, "overall", encoding.layout.variable.shape),
        scaling=Scaling(bool(record["scale"]), record["reg"], *fixed),
    )
    local, beta = bool(record["local"]), take(arrays, "beta", (1,), (units,))
    least = min(np.min(values) for values in (stats.overall, *fixed))
    if least < 0 or stats.spread.min() <= 0 or beta.min() <= 1 or (stats.low > stats.high).any():
        raise ValueError("its scales are out of range")
    beta = beta[:, None] if local and len(beta) > 1 else float(beta[0])
    return distance.objective(stats, WEIGHTINGS[record["weighting"]](local, beta), distance)


def describe_stream(stream: Stream, arrays: Arrays) -> Record:
    """The rows that a warm-up holds stay out: they are in the sums, from which it will go on."""
    arrays |= {
        "stream_low": stream.low,
        "stream_high": stream.high,
        "losses": stream.losses,
        "whole_prototype": stream.whole.prototypes,
        "whole_moments": stream.whole.moments.packed,
        "whole_losses": stream.whole.losses,
    }
    counts = int(stream.seen), int(stream.refreshed), float(stream.remembered), stream.skipped
    return dict(zip(("seen", "refreshed", "remembered", "skipped"), counts, strict=True))


def restore_stream(
    record: Record, unpack: Unpack, arrays: Arrays, objective: Objective, model: Model
) -> tuple[Stream, WarmUp | None]:
    stats = objective.stats
    width = len(stats.group)
    losses: tuple[int, ...] = model.prototypes.shape[1], stats.own
    if objective.distance.quadratic:
        losses = objective.g(model.weights).shape[1:]
    check_number("remembered", record["remembered"], 0, strict=True)
    check_number("skipped", record["skipped"], 0)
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
        record["skipped"],
    )
    if "warm_up" not in record:  # as only format 1 has it
        return stream, None
    table = stats.encoding.match(unpack(record["warm_up"]["rows"]), "the model")
    weights = check_each_weight(take(arrays, "held_weights", (len(table),)))
    check_whole("fitted", record["warm_up"]["fitted"], 1, len(table))
    return stream, WarmUp((table,), weights, record["warm_up"]["fitted"])
