"""All that the page shows, as lists, dicts and arrays."""

import numpy as np
from numpy.typing import ArrayLike

from .. import metrics
from .._display import colours, layers, members
from .._display.layers import Layer
from .._display.members import AnyEstimator
from .._display.tiling import Tiling
from .._encoding import is_lazy, take_rows
from .._encoding.inputs import check_form
from .._estimators.base import Estimator, unwrap
from .._estimators.som import SOM
from .._estimators.summary import headline, method
from .._kernels import using_threads
from .._training.rows import sample_positions
from .._types import Labels, Table
from .groups import Groups
from .rows import describe_rows
from .variables import describe_layer, describe_variables

MAX_MEASURED = 20_000  # rows on which the fit's quality is measured


def contents(given: AnyEstimator, X: Table, classes: ArrayLike | None) -> dict[str, object]:
    model, X = unwrap(given), X if is_lazy(X) else check_form(X)
    fitted = model._fitted
    with using_threads(model.n_jobs):
        rows = model._open(X)
        labels = np.asarray(fitted.labels(rows))
        counts = members.counts_of(model, labels)
        if not counts.any():
            raise ValueError("every row of X is empty")
        usual = model._without_far_rows(X)
        moments = fitted.crisp_partition(rows if usual is X else model._open(usual)).moments[0]
    found = None if classes is None else members.classes_of(classes, labels)
    groups = Groups(model, moments)
    page = {
        "model": f"{headline(model)}; {method(model)}",
        "facts": _facts(model, usual, counts, len(labels if usual is X else usual)),
        "history": np.asarray(model.history_, float),
        "counts": counts.astype(np.int32),
        "palettes": {"groups": colours.GROUPS, "categories": colours.CATEGORIES},
        "rows": describe_rows(model, X, labels, found),
        **groups.describe(),
        **describe_variables(model, groups),
    }
    if isinstance(model, SOM):
        shown = [layers.hits(counts), layers.u_matrix(model)]
        if found is not None:
            codes = members.commonest(found.codes, labels, fitted.units)
            shown.append(Layer.of_categories("Commonest class", codes, found.categories))
        page["map"] = _map(model) | {
            "layers": list(map(describe_layer, shown)),
            "predictions": list(map(describe_layer, layers.predictions(given))),
        }
    return page


def _map(som: SOM) -> dict[str, object]:
    tiling = Tiling.of(som)
    pairs, sides = tiling.sides
    return {
        "columns": som.grid_.columns,
        "centres": tiling.centres.astype(np.float32),
        "corners": tiling.corners.round(3).tolist(),
        "extent": tiling.extent.tolist(),
        "pairs": pairs.astype(np.int32),
        "sides": sides.astype(np.float32),
    }


def _facts(model: Estimator, X: Table, counts: Labels, n_rows: int) -> list[tuple[str, str]]:
    facts, note = [], ""
    if n_rows > MAX_MEASURED and not is_lazy(X) and counts.sum() > n_rows / 2:
        X = take_rows(X, sample_positions(n_rows, MAX_MEASURED))
        note = ", on a sample"
    units = "cells" if isinstance(model, SOM) else "clusters"
    explained = metrics.explained_dispersion(model, X)
    facts.append((f"{explained:.1%}", f"of the dispersion is explained by the {units}{note}"))
    if isinstance(model, SOM):
        torn = metrics.topographic_error(model, X)
        facts.append((f"{torn:.1%}", f"of the rows have two nearest cells that do not touch{note}"))
    facts.append((f"{np.count_nonzero(counts):,} of {len(counts):,}", f"{units} hold rows"))
    return facts
