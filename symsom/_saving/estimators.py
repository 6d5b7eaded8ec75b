"""Each kind of estimator as a record and arrays, and back."""

import numpy as np
import pandas as pd

from .._checks import check_number
from .._estimators import SOM, FuzzyCMeans, KMeans
from .._estimators.base import Estimator
from .._estimators.fitted import FittedModel
from .._estimators.som import final_rule
from .._supervised import SOMClassifier, SOMRegressor
from .._supervised.estimators import SupervisedMap
from .._supervised.voting import Votes
from .._training.costs import Model
from .._training.membership import Fuzzy, Hard, Membership
from .._training.moments import Moments
from ..distances import NAMED
from .archive import Arrays, Record, take
from .state import (
    describe_encoding,
    describe_objective,
    describe_stream,
    per_group,
    restore_encoding,
    restore_objective,
    restore_stream,
)
from .values import Pack, Unpack, each

ESTIMATORS: dict[str, type[Estimator]] = {"SOM": SOM, "KMeans": KMeans, "FuzzyCMeans": FuzzyCMeans}
SUPERVISED = {"SOMClassifier": SOMClassifier, "SOMRegressor": SOMRegressor}


def describe_estimator(model: Estimator, pack: Pack, arrays: Arrays) -> Record:
    fitted = model._fitted
    model._check_parameters()
    arrays |= {
        "prototypes": fitted.model.prototypes[0],
        "weights": fitted.model.weights[0],
        "moments": fitted.moments.packed,
        "history": model.history_,
    }
    for name in "labels", "memberships":
        if isinstance(per_row := getattr(model, f"{name}_", None), np.ndarray):
            arrays[name] = per_row
    if len(fitted.far_rows):
        arrays["far_rows"] = fitted.far_rows.astype(np.int64)
    manifest: Record = {
        "estimator": type(model).__name__,
        "parameters": each(pack, model.get_params(deep=False)),
        "criterion": describe_objective(fitted, pack, arrays),
        "stream": describe_stream(fitted.stream, arrays),
    }
    if isinstance(model, SOM):
        assert isinstance(fitted.membership, Hard)
        rule = "neighborhood" if fitted.membership.by_neighborhood else "nearest"
        manifest["map"] = {"grid": pack(model.grid_), "radius": model.radius_, "rule": rule}
    if isinstance(model, FuzzyCMeans):
        manifest["fuzzifier"] = model.fuzzifier_
    return manifest


def restore_estimator(manifest: Record, unpack: Unpack, arrays: Arrays) -> Estimator:
    parameters = each(unpack, manifest["parameters"])
    model = ESTIMATORS[manifest["estimator"]](**parameters)
    model._check_parameters()
    units = len(take(arrays, "prototypes", (None, None)))
    objective = restore_objective(manifest["criterion"], unpack, arrays, units)
    width = objective.stats.encoding.width
    prototypes = take(arrays, "prototypes", (units, width))[None]
    weights = take(arrays, "weights", objective.start(prototypes).weights.shape[1:])[None]
    moments = take(arrays, "moments", (units, 2 * width + 1), (units, 3 * width))
    labels = take(arrays, "labels", (None,), dtype=np.int32) if "labels" in arrays else None
    if labels is not None and not -1 <= labels.min() <= labels.max() < units:
        raise ValueError("its labels are out of range")

    membership: Membership = Hard()
    if isinstance(model, SOM):
        record = manifest["map"]
        model.grid_, (t_max, t_min) = unpack(record["grid"]), record["radius"]
        check_number("radius", t_min, 1e-100)
        check_number("radius", t_max, t_min)
        if model.grid_.size != units:
            raise ValueError(f"its grid does not have {units} cells")
        model.radius_ = t_max, t_min
        membership = final_rule(model.grid_, t_min, record["rule"])
    if isinstance(model, FuzzyCMeans):
        check_number("fuzzifier", manifest["fuzzifier"], 1, strict=True)
        model.fuzzifier_ = manifest["fuzzifier"]
        if labels is not None:
            model.memberships_ = take(arrays, "memberships", (len(labels), units))
        membership = Fuzzy(model.fuzzifier_)

    learned = Model(prototypes, weights)
    stream, held = restore_stream(manifest["stream"], unpack, arrays, objective, learned)
    evidence = per_group(arrays, "evidence", objective.stats.encoding)
    far = np.empty(0, np.int64)
    if "far_rows" in arrays:
        far = take(arrays, "far_rows", (None,), dtype=np.int64)
    grid = model.grid_ if isinstance(model, SOM) else None
    fitted = FittedModel(
        objective, learned, membership, Moments(moments, width), stream, grid, evidence, far, held
    )
    if objective.variable_weights(weights).min() < 0 or len(fitted.prototypes) != units:
        raise ValueError("its weights or prototypes are out of range")
    model._adopt(fitted, labels, take(arrays, "history", (None,)))
    return model


def describe_supervised(model: SupervisedMap, pack: Pack, arrays: Arrays) -> Record:
    """Describe what a supervised map has beside its `som_`."""
    model._map()._check_parameters()
    arrays |= {f"target_{name}": part for name, part in model._votes._asdict().items()}
    record = {
        "estimator": type(model).__name__,
        "parameters": each(pack, model.get_params(deep=False)),
    }
    if isinstance(model, SOMRegressor):
        return record | describe_encoding(model._target_encoding, pack) | {"single": model._single}
    classes = model.classes_
    listed = pd.Series(classes).tolist() if classes.dtype.kind in "mM" else classes.tolist()
    return record | {"classes": pack(listed), "dtype": classes.dtype.str}


def restore_supervised(
    record: Record, unpack: Unpack, arrays: Arrays, som: Estimator
) -> SupervisedMap:
    model = SUPERVISED[record["estimator"]](**each(unpack, record["parameters"]))
    model._map()._check_parameters()
    if not isinstance(som, SOM):
        raise ValueError("its supervised model is no map")
    if isinstance(model, SOMRegressor):
        model._target_encoding = restore_encoding(record, unpack, NAMED["euclidean"])
        model._single, width = bool(record["single"]), model._target_encoding.width
    else:
        classes = np.fromiter(unpack(record["classes"]), object)
        dtype = np.dtype(record["dtype"])  # text takes the width that it needs, not one claimed
        model.classes_ = classes.astype(dtype.kind if dtype.kind in "SUV" else dtype)
        width = len(classes)
    units = som._fitted.units
    model.som_, model._votes = (
        som,
        Votes(
            take(arrays, "target_values", (units, width)),
            take(arrays, "target_masses", (units,)),
            take(arrays, "target_overall", (width,)),
        ),
    )
    return model
