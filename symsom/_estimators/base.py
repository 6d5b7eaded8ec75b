"""What the map and the clusterings share."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from numbers import Integral
from typing import Any, Protocol, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import NotFittedError
from tqdm import tqdm

from .._checks import check_choice, check_number, check_whole
from .._encoding import as_table, is_lazy
from .._kernels import using_threads
from .._training.costs import Model
from .._training.loop import Outcome, better, train
from .._training.membership import Membership
from .._training.objective import Objective
from .._training.partition import Partition
from .._training.rows import LocalRows, Rows
from .._training.stream import Scaling, Stream
from .._types import Floats, Table
from ..distances import Distance, resolve
from .beginnings import begin, generator, given_start, resume
from .docstrings import complete
from .fitted import Fitted
from .sources import coding_for, impute_lazily, learn_rows, open_rows
from .streaming import StreamingMixin
from .summary import SummaryMixin

MOST_MODEL_VALUES = 2**26  # units x columns
MOST_REPEATS = 100_000  # epochs, or restarts
BATCH_WORK = 2**26  # rows x units x columns of the restarts that train together


class Plan(Protocol):
    """An estimator's own part in one fit."""

    units: int
    passes: int
    restarts: int
    tol: float | None
    last: Membership

    def schedule(self) -> Iterator[Membership]:
        """Yield the membership of the first assignment, and then of each pass."""

    def starts(self, objective: Objective, first: int, runs: int, rng: Any) -> Floats:
        """Return the prototypes that restarts `first` and up begin with."""


class Estimator(
    StreamingMixin,
    SummaryMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
    ClusterMixin,
    BaseEstimator,
):
    distance: Any
    weighting: str | None
    scope: str
    weight_by: str
    beta: Any
    reg: float
    scale: bool
    init: Any
    n_init: Any
    warm_start: bool
    half_life: float | None
    random_state: Any
    n_jobs: int | None
    verbose: int

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.__doc__ = complete(cls.__doc__)

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keep a constructor's arguments untouched, as scikit-learn asks."""
        for name, value in arguments.items():
            if name != "self":
                setattr(self, name, value)

    def fit(self, X: Table, y: object = None, sample_weight: Any = None) -> Self:
        """Learn prototypes, weights and labels.

        Parameters
        ----------
        X : DataFrame, or array of shape (rows, variables, 2) or (rows, variables)
            A symbolic table, intervals as [lower, upper], or plain numbers. NaN is a missing cell.
            It may be a `numpy.memmap`, a Dask array or a Dask DataFrame.
        y : ignored
        sample_weight : array of shape (rows,), optional
            A weight of 2 counts like two copies of the row.
        """
        distance = self._check_parameters()
        owner = type(self).__name__
        with using_threads(self.n_jobs):
            if self.warm_start and self.__sklearn_is_fitted__():
                rows = self._open(X, sample_weight)
                rows.settle()
                self._fit_rows(rows, *resume(self._state, rows))
            else:
                coding = coding_for(distance, self.weight_by == "component")
                rows, encoding = learn_rows(X, coding, owner, sample_weight)
                rows.settle()
                self._fit_rows(rows, *begin(self, rows, encoding, distance))
        return self

    def predict(self, X: Table) -> Any:
        """Return each row's unit, or -1 for a row with nothing in it."""
        with using_threads(self.n_jobs):
            return self._fitted.labels(self._open(X))

    def fit_predict(self, X: Table, y: object = None, sample_weight: Any = None) -> Any:
        """Fit, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def transform(self, X: Table) -> Any:
        """Return the (rows, units) weighted dissimilarities. A row with nothing in it has NaN."""
        return self._from_costs(X, np.asarray)

    def score(self, X: Table, y: object = None, sample_weight: Any = None) -> float:
        """Return minus the criterion J on X, so that higher is better."""
        fitted = self._fitted
        with using_threads(self.n_jobs):
            partition = fitted.partition(self._open(X, sample_weight))
            return -float(fitted.objective.criterion(partition, fitted.model)[0])

    def impute(self, X: Table) -> Table:
        """Return a copy of X in which each missing cell is that of its row's prototype."""
        if is_lazy(X):
            return impute_lazily(self._fitted, X, type(self).__name__)
        table = as_table(X)
        return self._fitted.impute(table, self.predict(table))

    @property
    def prototypes_(self) -> Table:
        """One row for each unit, in the form and the units of the data."""
        return self._fitted.prototypes

    def _plan(self, rows: Rows, objective: Objective, warm: bool) -> Plan:
        raise NotImplementedError

    def _finish(self, plan: Any, rows: Rows, outcome: Outcome) -> None:
        """Set the estimator's own fitted attributes."""

    def _describe_rows(self, rows: Rows) -> None:
        """Set the estimator's own attributes that have a value for each row."""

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

    def _check_parameters(self) -> Distance:
        check_choice("weighting", self.weighting, "product", "sum", None)
        check_choice("scope", self.scope, "global", "local")
        check_choice("weight_by", self.weight_by, "variable", "component")
        for name in "scale", "warm_start":
            flag = getattr(self, name)
            check_choice(name, bool(flag) if isinstance(flag, np.bool_) else flag, True, False)
        for beta in np.ravel(self.beta).tolist():
            check_number("beta", beta, 1, strict=True)
        if np.ndim(self.beta) and self.scope != "local":
            raise ValueError("a beta for each unit needs scope='local'")
        check_number("reg", self.reg, 0)
        if self.half_life is not None:
            check_number("half_life", self.half_life, 1)
        if not is_auto(self.n_init):
            check_whole("n_init", self.n_init, most=MOST_REPEATS)
        if self.n_jobs is not None and not (isinstance(self.n_jobs, Integral) and self.n_jobs):
            raise ValueError(f"n_jobs must be None or a whole number but 0; got {self.n_jobs!r}")
        return resolve(self.distance)

    def _fit_rows(
        self, rows: Rows, objective: Objective, scaling: Scaling, resumed: Model | None
    ) -> None:
        warm = resumed is not None
        plan = self._plan(rows, objective, warm)
        self._check_size(plan.units, objective, warm)
        outcome = self._train(rows, objective, plan, resumed)
        costs = objective.costs(outcome.model)
        if self._restarts(plan, warm) > 1:
            rows.reset(1)
            Partition.assign(rows, costs, plan.last)
        last = Partition(rows, costs, plan.last, outcome.own_moments[None])
        stream = Stream.after(objective, outcome.model, last, scaling)
        fitted = Fitted(objective, outcome.model, plan.last, outcome.own_moments, stream)
        fitted = replace(fitted, grid=getattr(plan, "grid", None))
        labels = rows.labels() if isinstance(rows, LocalRows) else fitted.labels(rows)
        # Only now, so that a fit that fails or is interrupted leaves the last one whole.
        self._adopt(fitted, labels, outcome.history)
        self._finish(plan, rows, outcome)

    def _check_size(self, units: int, objective: Objective, warm: bool) -> None:
        width, beta = len(objective.space.group), objective.weighting.beta
        if units * width > MOST_MODEL_VALUES:
            raise ValueError(
                f"{units:,} units of {width:,} columns are over the limit of "
                f"{MOST_MODEL_VALUES:,} values: choose a smaller grid or n_clusters"
            )
        if np.ndim(beta) and np.size(beta) != units:
            raise ValueError(f"beta has {np.size(beta)} values, but there are {units} units")
        if self.weighting == "sum" and np.max(beta) * np.log10(len(objective.space.lead)) > 200:
            raise ValueError(f"beta is too large: weights to the power {np.max(beta):g} underflow")
        if warm and units != self._state.units:
            raise ValueError(
                f"warm_start continues a fit of {self._state.units} units, and not of {units}"
            )

    def _restarts(self, plan: Plan, warm: bool) -> int:
        return plan.restarts if isinstance(self.init, str) and not warm else 1

    def _train(
        self, rows: Rows, objective: Objective, plan: Plan, resumed: Model | None
    ) -> Outcome:
        """Train the restarts, in batches, and keep the one with the least J."""
        restarts, rng = self._restarts(plan, resumed is not None), generator(self.random_state)
        work = max(rows.count, 64) * max(plan.units, 8) * max(len(objective.space.group), 8)
        batch = min(max(1, BATCH_WORK // work), restarts)

        def start(first: int) -> Model:
            if resumed is not None:
                return resumed
            if not isinstance(self.init, str):
                return objective.start(
                    given_start(self.init, type(self).__name__, objective, plan.units)
                )
            return objective.start(plan.starts(objective, first, min(batch, restarts - first), rng))

        total = plan.passes * -(-restarts // batch) if plan.tol is None else None
        with tqdm(
            desc=type(self).__name__, total=total, unit=" passes", disable=not self.verbose
        ) as bar:
            outcomes = (
                train(rows, objective, start(first), plan.schedule(), plan.tol, bar.update)
                for first in range(0, restarts, batch)
            )
            return reduce(better, outcomes)

    def _adopt(self, fitted: Fitted, labels: Any, history: Floats) -> None:
        self._state = fitted
        if labels is not None:
            self.labels_ = labels
        self.history_ = history
        self.criterion_ = float(history[-1])
        self.n_iter_ = len(history)
        self.n_samples_seen_ = fitted.stream.seen
        self.weights_ = fitted.weights()
        self.weight_names_ = np.array(fitted.encoding.group_names, object)
        self.feature_importances_ = fitted.importances()
        names = fitted.encoding.names
        self.n_features_in_ = len(names)
        if all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    @property
    def _fitted(self) -> Fitted:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit first")
        return self._state

    @property
    def _n_features_out(self) -> int:
        return self._fitted.units

    def _open(self, X: Table, sample_weight: Any = None) -> Rows:
        return open_rows(X, self._fitted.encoding, type(self).__name__, sample_weight)

    def _from_costs(self, X: Table, function: Any) -> Any:
        """Join a function's results on slabs of `transform(X)`, which is never held whole."""
        with using_threads(self.n_jobs):
            return self._fitted.from_costs(self._open(X), function)

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags


def is_auto(value: object) -> bool:
    return isinstance(value, str) and value == "auto"
