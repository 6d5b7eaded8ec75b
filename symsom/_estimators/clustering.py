"""Hard and fuzzy clustering with learned variable weights."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from typing import Any, cast

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._checks import check_choice, check_number, check_whole
from .._training.loop import Outcome
from .._training.membership import Fuzzy, Hard, Membership
from .._training.objective import Objective
from .._training.rows import Block, Rows
from .._training.space import Space
from .._training.starts import kmeans_plus_plus, random_rows
from .._types import Floats, Table
from ..distances import Distance
from .base import Estimator, is_auto


@dataclass
class ClusterPlan:
    rows: Rows
    init: Any
    units: int
    passes: int
    restarts: int
    tol: float | None
    last: Membership

    def schedule(self) -> Iterator[Membership]:
        return repeat(self.last, self.passes + 1)

    def starts(self, objective: Objective, first: int, runs: int, rng: Any) -> Floats:
        if self.init == "random":
            return random_rows(self.rows, objective.space, runs, self.units, rng)
        return kmeans_plus_plus(self.rows, objective, runs, self.units, rng)


class Clustering(Estimator):
    n_clusters: int
    max_iter: int
    tol: float

    def _membership(self, rows: Rows, space: Space) -> Membership:
        raise NotImplementedError

    def _check_parameters(self) -> Distance:
        check_whole("n_clusters", self.n_clusters)
        check_whole("max_iter", self.max_iter, most=2**31)
        check_number("tol", self.tol, 0)
        if isinstance(self.init, str):
            check_choice("init", self.init, "k-means++", "random")
        return super()._check_parameters()

    def _planned_units(self) -> int:
        return int(self.n_clusters)

    def _plan(self, rows: Rows, objective: Objective, warm: bool) -> ClusterPlan:
        units, restarts = int(self.n_clusters), self.n_init
        if rows.count < units and rows.complete and not warm:
            raise ValueError(f"n_clusters={units} is more than the rows: n_samples={rows.count}")
        membership = self._membership(rows, objective.space)
        if is_auto(restarts):
            quick = isinstance(membership, Hard) and type(objective) is Objective
            restarts = default_restarts(rows.count, units * len(objective.space.group), quick)
        return ClusterPlan(rows, self.init, units, self.max_iter, restarts, self.tol, membership)

    def _finish(self, plan: ClusterPlan, rows: Rows, outcome: Outcome) -> None:
        found = np.count_nonzero(rows.total(partial(_label_counts, plan.units))[1:])
        if found < plan.units and rows.complete:
            cause = "X has no more distinct rows" if outcome.converged else "max_iter was reached"
            cause += ", or the fuzzifier is too large" * isinstance(plan.last, Fuzzy)
            warnings.warn(
                f"found {found} clusters, fewer than n_clusters={plan.units}, because {cause}",
                ConvergenceWarning,
                stacklevel=4 + isinstance(plan.last, Fuzzy),
            )


def default_restarts(n_rows: int, model_size: int, quick: bool) -> int:
    """Spend a bounded effort. Weights add local minima, so small tables gain from many starts."""
    work = n_rows * model_size
    usual = 10 if n_rows <= 5000 else min(max(2**26 // work, 1), 10)
    return min(max(2**24 // work, usual), 100) if quick else usual


def _label_counts(units: int, block: Block) -> Any:
    return np.bincount(block.labels[0] + 1, minlength=units + 1)


class KMeans(Clustering):
    """Lloyd's k-means with learned variable weights, under any of the distances.

    Parameters
    ----------
    {clustering parameters}
    {shared parameters}

    Attributes
    ----------
    {shared attributes}

    References
    ----------
    A. Saha and S. Das, "Automated feature weighting in clustering with separable distances and
    inner product induced norms", Pattern Recognition Letters, 2015.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        distance: str | Distance = "euclidean",
        weighting: str | None = "product",
        scope: str = "global",
        weight_by: str = "variable",
        beta: Any = 2.0,
        reg: float = 0.03,
        scale: bool = True,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        warm_start: bool = False,
        half_life: float | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._store(locals())

    def _membership(self, rows: Rows, space: Space) -> Membership:
        return Hard()


class FuzzyCMeans(Clustering):
    """Fuzzy c-means with learned variable weights, under any of the distances.

    Parameters
    ----------
    {clustering parameters}
    fuzzifier : float or "auto"
        Above 1; the larger, the softer. The usual 2 pulls every prototype to the grand mean once
        there are many variables, so ``"auto"`` lowers it as they grow in number.
    {shared parameters}

    Attributes
    ----------
    memberships_ : array of shape (rows, n_clusters)
        Each row sums to 1.
    fuzzifier_ : float
    {shared attributes}

    References
    ----------
    A. Saha and S. Das, "Automated feature weighting in clustering with separable distances and
    inner product induced norms", Pattern Recognition Letters, 2015.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        fuzzifier: float | str = "auto",
        distance: str | Distance = "euclidean",
        weighting: str | None = "product",
        scope: str = "global",
        weight_by: str = "variable",
        beta: Any = 2.0,
        reg: float = 0.03,
        scale: bool = True,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-6,
        warm_start: bool = False,
        half_life: float | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._store(locals())

    fuzzifier: Any

    def predict_proba(self, X: Table) -> Any:
        """Return the (rows, n_clusters) memberships. A row with nothing in it has equal ones."""
        return self._from_costs(X, cast(Fuzzy, self._fitted.membership).degrees)

    def _check_parameters(self) -> Distance:
        if not is_auto(self.fuzzifier):
            check_number("fuzzifier", self.fuzzifier, 1, strict=True)
        return super()._check_parameters()

    def _membership(self, rows: Rows, space: Space) -> Membership:
        if not is_auto(self.fuzzifier):
            if self.fuzzifier * np.log10(self.n_clusters) > 200:
                raise ValueError(f"fuzzifier={self.fuzzifier} is so large that J underflows")
            return Fuzzy(float(self.fuzzifier))
        return Fuzzy(default_fuzzifier(rows.count, int(space.active.sum())))

    def _finish(self, plan: Any, rows: Rows, outcome: Outcome) -> None:
        self.fuzzifier_ = plan.last.fuzzifier
        self._describe_rows(rows)
        super()._finish(plan, rows, outcome)

    def _describe_rows(self, rows: Rows) -> None:
        self.memberships_ = self._state.from_costs(rows, Fuzzy(self.fuzzifier_).degrees)


def default_fuzzifier(n_rows: int, n_variables: int) -> float:
    """Stay below the fuzzifier at which prototypes collapse.

    In d even dimensions the grand mean attracts them from 1 + 2 / (d - 2) up. A table of n rows
    spans fewer than n dimensions, however many variables it has.
    """
    return 1 + min(1.0, 2 / max(1, min(n_variables, n_rows - 1)))
