"""Save and load whole estimators."""

import os
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .._checks import check_number
from .._estimators import SOM, FuzzyCMeans, KMeans
from .._estimators.base import Estimator
from .._estimators.fitted import FittedModel
from .._estimators.som import final_rule
from .._training.costs import Model
from .._training.membership import Fuzzy, Hard, Membership
from .._training.moments import Moments
from ..distances import Distance
from . import values
from .archive import Arrays, RefusalError, read_archive, take, write_archive
from .migration import from_format_1
from .state import describe_objective, describe_stream, per_group, restore_objective, restore_stream

ESTIMATORS: dict[str, type[Estimator]] = {"SOM": SOM, "KMeans": KMeans, "FuzzyCMeans": FuzzyCMeans}


def save(model: Estimator, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to one file, which appears whole or not at all.

    The file holds arrays and JSON, and no code. So a distance of your own is left out, and
    `load` asks for it. A random generator is saved as a seed drawn from a copy of it.
    After a fit on Dask, `labels_` and `memberships_` are lazy, and are left out.

    Parameters
    ----------
    model : SOM, KMeans or FuzzyCMeans
    path : str or path-like
        By custom, it ends in ``.symsom``.
    """
    if type(model) not in ESTIMATORS.values():
        raise ValueError(f"save takes a SOM, KMeans or FuzzyCMeans, not a {type(model).__name__}")
    fitted = model._fitted
    model._check_parameters()
    arrays: Arrays = {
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
    pack = partial(values.pack, arrays=arrays)
    manifest: dict[str, Any] = {
        "estimator": type(model).__name__,
        "parameters": {name: pack(value) for name, value in model.get_params(deep=False).items()},
        "criterion": describe_objective(fitted, pack, arrays),
        "stream": describe_stream(fitted.stream, arrays),
    }
    if isinstance(model, SOM):
        assert isinstance(fitted.membership, Hard)
        rule = "neighborhood" if fitted.membership.by_neighborhood else "nearest"
        manifest["map"] = {"grid": pack(model.grid_), "radius": model.radius_, "rule": rule}
    if isinstance(model, FuzzyCMeans):
        manifest["fuzzifier"] = model.fuzzifier_
    write_archive(path, manifest, arrays)


def load(path: str | os.PathLike[str], *, distance: Distance | None = None) -> Any:
    """Read an estimator that `save` wrote. Nothing in the file is run.

    Parameters
    ----------
    path : str or path-like
    distance : Separable or ElementwiseLoss, optional
        Only for a model that has such a distance: the same one again.

    Returns
    -------
    SOM, KMeans or FuzzyCMeans

    Raises
    ------
    ValueError
        If the file is damaged, is not a saved model, or has a newer format.
    """
    asked = []

    def separable() -> Distance:
        if not isinstance(distance, Distance):
            raise RefusalError(
                "its distance is a function, which a file cannot hold: "
                "pass it again, as load(path, distance=Separable(...))"
            )
        asked.append(distance)
        return distance

    with Path(path).expanduser().open("rb") as stream:
        try:
            manifest, arrays = read_archive(stream)
            unpack = partial(values.unpack, arrays=arrays, separable=separable)
            with np.errstate(all="raise", under="ignore"):
                if manifest["version"] == 1:
                    from_format_1(manifest, arrays, unpack)
                model = _restore(manifest, arrays, unpack)
        except RefusalError as error:
            raise ValueError(f"cannot load {path}: {error}") from None
        except MemoryError:
            raise ValueError(f"cannot load {path}: it is too large for the memory") from None
        except Exception as error:  # zipfile, json and pandas each fail in many ways
            problem = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"cannot load {path}: the file is damaged ({problem})") from error
    if distance is not None and not asked:
        raise ValueError(f"distance= is only for a Separable one, and {path} holds its own")
    return model


def _restore(manifest: dict[str, Any], arrays: Arrays, unpack: Any) -> Estimator:
    parameters = {name: unpack(value) for name, value in manifest["parameters"].items()}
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
