"""The parameters that all estimators share, and `fit`."""

from functools import reduce
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
)
from sklearn.exceptions import NotFittedError
from tqdm import tqdm

from .._checks import check_choice, check_number, check_whole
from .._encoding import Encoding, record_columns
from .._kernels import using_threads
from .._streaming.stream import Stream
from .._training.costs import Model
from .._training.loop import Outcome, better, train
from .._training.measuring import measure_columns
from .._training.partition import Partition
from .._training.rows import BlockRows, Rows
from .._training.scaling import Scaling
from .._training.weighting import WEIGHTINGS
from .._types import FeatureWeights, Floats, PerRow, SampleWeight, Seed, Table
from ..distances import Distance, resolve
from .automatic import examine
from .fitted import FittedModel
from .initialisation import fixed_weights, generator, given_start, resume
from .plan import Plan, Problem
from .sources import coding_for, learn_rows, open_rows

MAX_MODEL_VALUES = 2**26  # units x columns
MAX_REPEATS = 100_000  # epochs, or restarts
BATCH_WORK = 2**26  # rows x units x columns of the restarts that train together


class BatchEstimator(BaseEstimator):
    distance: str | Distance
    weighting: str | None
    feature_weights: FeatureWeights
    scope: str
    weight_by: str
    beta: ArrayLike
    reg: float
    scale: bool
    init: str | Table
    n_init: int | str
    warm_start: bool
    half_life: float | None
    random_state: Seed
    n_jobs: int | None
    verbose: int

    def _store(self, arguments: dict[str, object]) -> None:
        """Keep a constructor's arguments untouched, as scikit-learn asks."""
        for name, value in arguments.items():
            if name != "self":
                setattr(self, name, value)

    def fit(self, X: Table, y: object = None, sample_weight: SampleWeight = None) -> Self:
        """Learn prototypes, weights and labels.

        Parameters
        ----------
        X : DataFrame, or array of shape (rows, variables, 2) or (rows, variables)
            A symbolic table, intervals as [lower, upper], or plain numbers. NaN is a missing cell.
            It may be a `numpy.memmap`, a Dask array or a Dask DataFrame.
        y : ignored
        sample_weight : array of shape (rows,), optional
            A weight of 2 counts like two copies of the row.

        Returns
        -------
        self
        """
        distance = self._check_parameters()
        owner = type(self).__name__
        with using_threads(self.n_jobs):
            if self.warm_start and self.__sklearn_is_fitted__():
                rows = self._open(X, sample_weight)
                rows.settle()
                self._solve(resume(self._state, rows))
            else:
                coding = coding_for(distance, self.weight_by == "component")
                rows, encoding = learn_rows(X, coding, owner, sample_weight)
                rows.settle()
                self._solve(self._examined(self._pose(rows, encoding, distance)))
        return self

    def _n_clusters(self) -> int | None:
        """Return the number of clusters that are sought, which a map leaves open."""
        return None

    def _plan(self, problem: Problem) -> Plan:
        raise NotImplementedError

    def _finish(self, plan: Plan, problem: Problem, outcome: Outcome) -> None:
        """Set the estimator's own fitted attributes."""

    def _check_parameters(self) -> Distance:
        check_choice("weighting", self.weighting, "auto", *WEIGHTINGS)
        check_choice("scope", self.scope, "global", "local")
        check_choice("weight_by", self.weight_by, "variable", "component")
        for name in "scale", "warm_start":
            check_choice(name, getattr(self, name), True, False)
        for beta in np.ravel(self.beta).tolist():
            check_number("beta", beta, 1, strict=True)
        if np.ndim(self.beta) and self.scope != "local":
            raise ValueError("a beta for each unit needs scope='local'")
        check_number("reg", self.reg, 0)
        if self.half_life is not None:
            check_number("half_life", self.half_life, 1)
        if not is_auto(self.n_init):
            check_whole("n_init", self.n_init, most=MAX_REPEATS)
        if self.n_jobs is not None and not (isinstance(self.n_jobs, Integral) and self.n_jobs):
            raise ValueError(f"n_jobs must be None or a whole number but 0; got {self.n_jobs!r}")
        return resolve(self.distance)

    def _pose(self, rows: Rows, encoding: Encoding, distance: Distance) -> Problem:
        """Measure the rows, and choose the criterion."""
        kind = WEIGHTINGS["product" if is_auto(self.weighting) else self.weighting]
        learns = kind.learns or distance.always_learns
        reg = max(float(self.reg), distance.min_reg) * learns
        scaling = Scaling(bool(self.scale), reg, fixed_weights(self.feature_weights, encoding))
        beta = np.array(self.beta, float)
        beta = beta.reshape(-1, 1) if beta.ndim else beta.item()
        stats = measure_columns(rows, encoding, distance, scaling)
        weighting = kind(self.scope == "local" and learns, beta)
        return Problem(rows, distance.objective(stats, weighting, distance))

    def _examined(self, problem: Problem) -> Problem:
        return examine(problem, is_auto(self.weighting), self._n_clusters())

    def _solve(self, problem: Problem) -> None:
        plan = self._plan(problem)
        if problem.resumed and plan.units != self._state.units:
            raise ValueError(
                f"warm_start continues a fit of {self._state.units} units, and not of {plan.units}"
            )
        self._conclude(problem, plan, self._train(problem, plan))

    def _conclude(self, problem: Problem, plan: Plan, outcome: Outcome) -> None:
        """Make the fitted model of the last pass, whose labels the rows hold."""
        rows, objective = problem.rows, problem.objective
        model, moments = outcome.model, outcome.unit_moments
        last = Partition(rows, objective.costs(model), plan.last, moments[None])
        stream = Stream.after(objective, model, last)
        fitted = FittedModel(
            objective,
            model,
            plan.last,
            moments,
            stream,
            plan.grid,
            problem.evidence,
            problem.far_rows,
        )
        labels = rows.labels() if isinstance(rows, BlockRows) else fitted.labels(rows)
        # Only now, so that a fit that fails or is interrupted leaves the last one whole.
        self._adopt(fitted, labels, outcome.history)
        self._finish(plan, problem, outcome)

    def _check_size(self, units: int, problem: Problem) -> None:
        stats = problem.objective.stats
        if units * len(stats.group) > MAX_MODEL_VALUES:
            raise ValueError(
                f"{units:,} units of {len(stats.group):,} columns are over the limit of "
                f"{MAX_MODEL_VALUES:,} values: choose a smaller grid or n_clusters"
            )
        problem.objective.weighting.check(units, len(stats.lead))

    def _train(self, problem: Problem, plan: Plan) -> Outcome:
        """Train the restarts, in batches, and keep the one with the least J."""
        self._check_size(plan.units, problem)
        restarts = plan.restarts if isinstance(self.init, str) and not problem.resumed else 1
        rows, objective, rng = problem.rows, problem.objective, generator(self.random_state)
        work = max(rows.count, 64) * max(plan.units, 8) * max(objective.stats.weighted_width, 8)
        batch, owner = min(max(1, BATCH_WORK // work), restarts), type(self).__name__

        def start(first: int) -> Model:
            if not isinstance(self.init, str):
                return objective.start(given_start(self.init, owner, objective.stats, plan.units))
            return objective.start(plan.starts(first, min(batch, restarts - first), rng))

        total = plan.passes and plan.passes * -(-restarts // batch)
        with tqdm(desc=owner, total=total, unit=" passes", disable=not self.verbose) as bar:
            models = (problem.resumed or start(first) for first in range(0, restarts, batch))
            outcomes = (
                train(rows, objective, model, plan.schedule(), plan.has_converged, bar.update)
                for model in models
            )
            best = reduce(better, outcomes)
        if restarts > 1:  # the rows hold the labels of every run
            rows.reset(1)
            Partition.assign(rows, objective.costs(best.model), plan.last)
        return best

    def _adopt(self, fitted: FittedModel, labels: PerRow, history: Floats) -> None:
        self._state = fitted
        if labels is not None:
            self.labels_ = labels
        self.history_ = history
        self.criterion_ = float(history[-1])
        self.n_iter_ = len(history)
        self.n_samples_seen_ = fitted.n_seen
        self.far_rows_ = fitted.far_rows.copy()
        self.weights_ = fitted.weights()
        self.weight_names_ = np.array(fitted.encoding.group_names, object)
        self.feature_importances_ = fitted.importances()
        self.variable_names_ = np.fromiter(fitted.encoding.names, object)
        record_columns(self, fitted.encoding.inputs.columns)

    @property
    def _fitted(self) -> FittedModel:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit first")
        return self._state

    def _open(self, X: Table, sample_weight: SampleWeight = None) -> Rows:
        return open_rows(X, self._fitted.encoding, type(self).__name__, sample_weight)

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in vars(self)


def is_auto(value: object) -> bool:
    return isinstance(value, str) and value == "auto"
