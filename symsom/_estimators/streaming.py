"""`partial_fit`, for every estimator."""

from copy import copy
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from .._encoding import Inputs, is_lazy, read_input, take_rows
from .._kernels import using_threads
from .._streaming.running import Running
from .._streaming.stream import Progress, learn
from .._streaming.warm_up import GROWTH, WarmUp, warm_up_rows
from .._training.costs import Model
from .._training.membership import Membership
from .._training.rows import LocalRows, Rows, check_each_weight, check_weights
from .._types import Floats, SampleWeight, Table
from ..distances import Distance
from .automatic import warn_of_far_rows
from .batch import BatchEstimator
from .fitted import FittedModel
from .sources import coding_for


class StreamingEstimator(BatchEstimator):
    def partial_fit(self, X: Table, y: object = None, sample_weight: SampleWeight = None) -> Self:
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

        Returns
        -------
        self
        """
        draft = copy(self)  # so that a call that fails or is interrupted changes nothing
        distance = draft._check_parameters()
        if is_lazy(X):
            raise ValueError("partial_fit takes rows in memory: pass a Dask collection to fit")
        if draft.__sklearn_is_fitted__():
            encoding, distance = draft._state.encoding, draft._state.distance
            table, inputs = encoding.match(X, type(self).__name__), encoding.inputs
            draft._check_continuation()
        else:
            table, inputs = read_input(X)
        if not (distance.compiled or distance.quadratic):
            name = type(distance).__name__
            raise ValueError(f"the {name} distance has no running statistics: use fit")
        with using_threads(draft.n_jobs):
            weights = _weights(sample_weight, len(table), draft.__sklearn_is_fitted__())
            rest = table if weights.all() else take_rows(table, weights > 0)
            positive, start = weights[weights > 0], 0
            while taken := draft._warm_up(rest, positive[start:], distance, inputs):
                rest, start = take_rows(rest, slice(taken, None)), start + taken
            far: list[int] = []
            if len(rest):
                draft._state, far = draft._follow(rest, positive[start:], start)
            rows = LocalRows(table, draft._state.encoding, weights)
            if far:
                warn_of_far_rows(np.flatnonzero(weights)[far], rows, stacklevel=3)
            fitted = draft._state
            criterion = fitted.objective.criterion(fitted.partition(rows), fitted.model)
            draft._adopt(fitted, rows.labels(), criterion)
            draft._describe_rows(rows)
        self.__dict__.update(vars(draft))
        return self

    def _planned_units(self) -> int:
        """Return the number of units, or 0 if the data decides it."""
        raise NotImplementedError

    def _check_continuation(self) -> None:
        """Refuse parameters that describe other units than the fitted ones."""
        if (units := self._planned_units()) != self._state.units:
            raise ValueError(
                f"partial_fit continues a fit of {self._state.units} units, and not of {units}"
            )

    def _streaming_rule(self, seen: int) -> Membership:
        """Return the membership by which a stream is learned after this many rows."""
        return self._state.membership

    def _describe_rows(self, rows: Rows) -> None:
        """Set the estimator's own attributes that have a value for each row."""

    def _warm_up(self, table: Table, weights: Floats, distance: Distance, inputs: Inputs) -> int:
        """Hold as many of these rows as the warm-up wants. Return how many a new fit took in."""
        fitted = self._state if self.__sklearn_is_fitted__() else None
        held = fitted.held if fitted else WarmUp()
        if held is None or not len(table):
            return 0
        room = max(1, warm_up_rows(self._planned_units()) - len(held.weights))
        first = take_rows(table, slice(room))
        news = fitted and _has_first_value(fitted, first)
        if fitted and not news:
            encoding = fitted.encoding
            values, _ = encoding.encode(first, quiet=True)  # which checks the cells
            if isinstance(first, pd.DataFrame) != encoding.named:  # keep the form of the first rows
                first = encoding.decode(values, encoding.named)
        held = held.add(first, weights[:room])
        done, count = len(table) >= room, len(held.weights)
        if fitted and not (done or count >= GROWTH * held.fitted or news):
            self._state = replace(fitted, held=held)
            return 0
        whole, seen = held.table(), len(first) + (fitted.n_seen if fitted else 0)
        coding = coding_for(distance, self.weight_by == "component")
        rows, encoding, unseen = held.rows(whole, coding, inputs)
        self._solve(self._examined(self._pose(rows, encoding, distance)._replace(complete=False)))
        fitted, stream, kept = self._state, self._state.stream, ~unseen
        overall = stream.whole._replace(moments=stream.whole.moments.with_gaps(kept))
        held = WarmUp((whole,), held.weights, count)
        if done:  # rows that are all alike give nothing to start from, so one stands for them
            one = WarmUp((take_rows(whole, [-1]),), held.weights[-1:], 1)
            held = None if fitted.stats.active.any() else one
        self._state = replace(
            fitted,
            moments=fitted.moments.with_gaps(kept),
            stream=replace(stream, seen=seen, refreshed=seen, whole=overall),
            held=held,
        )
        return len(first)

    def _follow(
        self, table: Table, weights: Floats, first_row: int
    ) -> tuple[FittedModel, list[int]]:
        """Return the fit after these rows, and the far ones, counted from `first_row`."""
        fitted, far = self._state, []
        units = Running(fitted.centres, fitted.moments.with_gaps(), fitted.stream.losses)
        state = Progress(fitted.objective, fitted.model.weights, units, fitted.stream)
        blocks = LocalRows(table, fitted.encoding, weights, first_row).blocks()
        for slab in (slab for block in blocks for slab in block.slabs(1, len(block))):
            state, skipped = learn(
                state, slab, self._streaming_rule, self.half_life, fitted.automatic
            )
            far += [first_row + position - fitted.n_seen for position in skipped]
        fitted = replace(
            fitted,
            objective=state.objective,
            model=Model(state.units.prototypes[None], state.weights),
            moments=state.units.moments,
            stream=replace(state.stream, losses=state.units.losses),
        )
        return fitted, far


def _weights(sample_weight: SampleWeight, count: int, started: bool) -> Floats:
    if started and sample_weight is not None and np.shape(sample_weight) in ((), (count,)):
        return check_each_weight(np.full(count, sample_weight, np.float64))  # all may be 0 by now
    weights = check_weights(sample_weight, count)
    return np.ones(count) if weights is None else weights


def _has_first_value(fitted: FittedModel, table: Table) -> bool:
    """Say whether a variable has its first value here, which may show what kind it is."""
    if not (isinstance(table, pd.DataFrame) and fitted.encoding.named):
        return False
    masses = fitted.stream.whole.moments.masses[0]
    unseen = [j for j, span in enumerate(fitted.encoding.layout.spans) if not masses[span].any()]
    return bool(unseen) and bool(table.iloc[:, unseen].notna().to_numpy().any())
