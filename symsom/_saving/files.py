"""`save` and `load`."""

import os
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from .._aggregator import Aggregator
from .._estimators.base import unwrap
from ..distances import Distance
from . import values
from .archive import Arrays, Record, RefusalError, read_archive, write_archive
from .estimators import (
    ESTIMATORS,
    SUPERVISED,
    describe_estimator,
    describe_supervised,
    restore_estimator,
    restore_supervised,
)
from .migration import from_format_1
from .values import Pack, Unpack, each


def save(model: BaseEstimator, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to one file, which appears whole or not at all.

    The file holds arrays and JSON, and no code. So a distance of your own is left out, and
    `load` asks for it. A random generator is saved as a seed drawn from a copy of it.
    After a fit on Dask, `labels_` and `memberships_` are lazy, and are left out.

    Parameters
    ----------
    model : estimator
        Any of symsom's models, an `Aggregator`, or a `Pipeline` of an `Aggregator` and a model.
    path : str or path-like
        By custom, it ends in ``.symsom``.

    Examples
    --------
    >>> import symsom, tempfile
    >>> model = symsom.KMeans(1).fit([[0], [2]])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     symsom.save(model, f"{folder}/model.symsom")
    ...     symsom.load(f"{folder}/model.symsom").prototypes_
    array([[1.]])
    """
    arrays: Arrays = {}
    write_archive(path, _describe(model, partial(values.pack, arrays=arrays), arrays), arrays)


def _describe(model: BaseEstimator, pack: Pack, arrays: Arrays) -> Record:
    if isinstance(model, Pipeline) and [type(step) for _, step in model.steps[:-1]] == [Aggregator]:
        (first, aggregator), (last, final) = model.steps
        if not isinstance(final, Aggregator | Pipeline):
            parts = _describe(aggregator, pack, arrays) | _describe(final, pack, arrays)
            return parts | {"steps": [first, last]}
    if type(model) is Aggregator:
        return {"aggregator": each(pack, model.to_record())}
    if type(model) in SUPERVISED.values():
        inner = describe_estimator(unwrap(model), pack, arrays)
        return inner | {"supervised": describe_supervised(model, pack, arrays)}
    if type(model) in ESTIMATORS.values():
        return describe_estimator(model, pack, arrays)
    raise ValueError(
        "save takes one of symsom's models, an Aggregator, or a Pipeline of an Aggregator and a "
        f"model; not this {type(model).__name__}"
    )


def load(path: str | os.PathLike[str], *, distance: Distance | None = None) -> Any:
    """Read an estimator that `save` wrote. Nothing in the file is run.

    Parameters
    ----------
    path : str or path-like
    distance : Separable or ElementwiseLoss, optional
        Only for a model that has such a distance: the same one again.

    Returns
    -------
    estimator
        Of the type that was saved.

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
                model = _restore(manifest, unpack, arrays)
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


def _restore(manifest: Record, unpack: Unpack, arrays: Arrays) -> BaseEstimator:
    steps = []
    if "aggregator" in manifest:
        steps.append(Aggregator.from_record(each(unpack, manifest["aggregator"])))
    if "estimator" in manifest or not steps:
        model = restore_estimator(manifest, unpack, arrays)
        record = manifest.get("supervised")
        steps.append(restore_supervised(record, unpack, arrays, model) if record else model)
    return Pipeline(list(zip(manifest["steps"], steps, strict=True))) if steps[1:] else steps[0]
