"""`partial_fit`, for every estimator."""

from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from .._encoding import as_table, is_lazy, take_rows
from .._kernels import using_threads
from .._training.costs import Model
from .._training.rows import LocalRows, check_each_weight, check_weights
from .._training.running import Running, with_gaps
from .._training.stream import Progress, learn
from .._types import Floats, Table
from ..distances import Distance, Separable
from .beginnings import begin
from .fitted import Fitted
from .sources import coding_for
from .warm_up import GROWTH, WarmUp, warm_up_rows


class StreamingMixin:
    def partial_fit(self, X: Table, y: object = None, sample_weight: Any = None) -> Self:
        """Learn from the next rows of a stream, one at a time and in their order.

        A stream's first 1,000 rows, or 10 for each unit if that is more, are held and fitted as a
        batch, so the model is sound from the first call. After `fit`, the stream goes on from
        there. `labels_`, `memberships_` and `criterion_` are those of X alone.

        Parameters
        ----------
        X : DataFrame or array
            As for `fit`, with any number of rows, but not a Dask collection.
        y : ignored
        sample_weight : array of shape (rows,), optional
        """
        draft: Any = copy(self)  # so that a call that fails or is interrupted changes nothing
        distance = draft._check_parameters()
        if is_lazy(X):
            raise ValueError("partial_fit takes rows in memory: pass a Dask collection to fit")
        table, owner = as_table(X), type(self).__name__
        if draft.__sklearn_is_fitted__():
            table = draft._state.encoding.match(table, owner)
            distance = draft._state.objective.distance
            draft._check_continuation()
        if isinstance(distance, Separable):
            raise ValueError("a Separable distance has no running statistics: use fit")
        with using_threads(draft.n_jobs):
            weights = _weights(sample_weight, len(table), draft.__sklearn_is_fitted__())
            rest = table if weights.all() else take_rows(table, weights > 0)
            positive, start = weights[weights > 0], 0
            while taken := _warm_up(draft, rest, positive[start:], distance):
                rest, start = take_rows(rest, slice(taken, None)), start + taken
            if len(rest):
                draft._state = _follow(draft, rest, positive[start:], start)
            rows = LocalRows(table, draft._state.encoding, weights)
            fitted = draft._state
            criterion = fitted.objective.criterion(fitted.partition(rows), fitted.model)
            draft._adopt(fitted, rows.labels(), criterion)
            draft._describe_rows(rows)
        vars(self).update(vars(draft))
        return self


def _weights(sample_weight: Any, count: int, started: bool) -> Floats:
    if started and np.shape(sample_weight) in ((), (count,)) and sample_weight is not None:
        return check_each_weight(np.full(count, sample_weight, np.float64))  # all may be 0 by now
    weights = check_weights(sample_weight, count)
    return np.ones(count) if weights is None else weights


def _warm_up(model: Any, table: Table, weights: Floats, distance: Distance) -> int:
    """Hold as many of these rows as the warm-up wants. Return how many a new fit has taken in."""
    fitted = model._state if model.__sklearn_is_fitted__() else None
    held = fitted.held if fitted else WarmUp()
    if held is None or not len(table):
        return 0
    room = max(1, warm_up_rows(model._planned_units()) - len(held.weights))
    first = take_rows(table, slice(room))
    news = fitted and _brings_news(fitted, first)
    if fitted and not news:
        encoding, (values, _) = fitted.encoding, fitted.encoding.encode(first)  # checks the cells
        if isinstance(first, pd.DataFrame) != encoding.named:  # keep the form of the first rows
            first = encoding.decode(values, encoding.named)
    held = held.add(first, weights[:room])
    done, count = len(table) >= room, len(held.weights)
    if fitted and not (done or count >= GROWTH * held.fitted or news):
        model._state = replace(fitted, held=held)
        return 0
    whole, seen = held.table(), len(first) + (fitted.stream.seen if fitted else 0)
    rows, encoding, unseen = held.rows(whole, coding_for(distance, model.weight_by == "component"))
    model._fit_rows(rows, *begin(model, rows, encoding, distance))
    fitted, stream, kept = model._state, model._state.stream, np.tile(~unseen, 3)
    overall = stream.whole._replace(moments=stream.whole.moments * kept)
    held = WarmUp((whole,), held.weights, count)
    if done:  # rows that are all alike give nothing to start from, so one stands for them
        one = WarmUp((take_rows(whole, [-1]),), held.weights[-1:], 1)
        held = None if fitted.space.active.any() else one
    model._state = replace(
        fitted,
        own_moments=with_gaps(fitted.own_moments, encoding.width) * kept,
        stream=replace(stream, seen=seen, refreshed=seen, whole=overall),
        held=held,
    )
    return len(first)


def _brings_news(fitted: Fitted, table: Table) -> bool:
    """Say whether a variable has its first value here, which may show what kind it is."""
    if not (isinstance(table, pd.DataFrame) and fitted.encoding.named):
        return False
    masses = fitted.stream.whole.moments[0, 2 * fitted.encoding.width :]
    unseen = [j for j, span in enumerate(fitted.encoding.layout.spans) if not masses[span].any()]
    return bool(unseen) and bool(table.iloc[:, unseen].notna().to_numpy().any())


def _follow(model: Any, table: Table, weights: Floats, first_row: int) -> Fitted:
    fitted = model._state
    moments = with_gaps(fitted.own_moments, fitted.encoding.width)
    units = Running(fitted.model.prototypes[0], moments, fitted.stream.losses)
    state = Progress(fitted.objective, fitted.model.weights, units, fitted.stream)
    for block in LocalRows(table, fitted.encoding, weights, first_row).blocks():
        state = learn(state, block, model._streaming_rule, model.half_life)
    objective, learned, units, stream = state
    return Fitted(
        objective,
        Model(units.prototypes[None], learned),
        fitted.membership,
        units.moments,
        replace(stream, losses=units.losses),
        fitted.held,
        fitted.grid,
    )
