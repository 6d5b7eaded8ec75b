"""Hard and fuzzy clustering with learned variable weights."""

import warnings
from collections.abc import Iterator
from functools import partial
from itertools import repeat
from typing import cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from .._checks import check_choice, check_number, check_whole
from .._encoding import Loss
from .._encoding.variables import Shares
from .._kernels import using_threads
from .._training.costs import Model
from .._training.loop import Outcome, within_tolerance
from .._training.membership import Fuzzy, Hard, Membership
from .._training.objective import Objective
from .._training.rows import Block, Rows
from .._training.scaling import ColumnStatistics
from .._training.starts import kmeans_plus_plus, random_rows
from .._types import FeatureWeights, Floats, Mask, PerRow, Seed, Table
from ..distances import Distance
from .base import Estimator
from .batch import is_auto
from .fitted import FittedModel
from .plan import Plan, Problem


class ClusterPlan(Plan):
    def __init__(self, model: "Clustering", problem: Problem) -> None:
        rows, objective = problem.rows, problem.objective
        self.model, self.problem, self.units = model, problem, int(model.n_clusters)
        if rows.count < self.units and problem.complete and not problem.resumed:
            raise ValueError(
                f"n_clusters={self.units} is more than the rows: n_samples={rows.count}"
            )
        self.last = model._membership(rows, objective.stats)
        quick = isinstance(self.last, Hard) and objective.distance.compiled
        quick &= objective.stats.loss == Loss.SQUARED
        usual = default_restarts(rows.count, self.units * objective.stats.weighted_width, quick)
        self.restarts = usual if is_auto(model.n_init) else int(model.n_init)

    def schedule(self) -> Iterator[Membership]:
        return repeat(self.last, self.model.max_iter + 1)

    def starts(self, first: int, runs: int, rng: np.random.Generator) -> Floats:
        rows, objective = self.problem.rows, self.problem.objective
        if self.model.init == "random":
            return random_rows(rows, objective.stats, runs, self.units, rng)
        return kmeans_plus_plus(rows, objective, runs, self.units, rng)

    def has_converged(self, objective: Objective, before: Model, after: Model) -> Mask:
        return within_tolerance(objective, before, after, self.model.tol)


class Clustering(Estimator):
    n_clusters: int
    max_iter: int
    tol: float

    def _membership(self, rows: Rows, stats: ColumnStatistics) -> Membership:
        raise NotImplementedError

    def _check_parameters(self) -> Distance:
        check_whole("n_clusters", self.n_clusters)
        check_whole("max_iter", self.max_iter, most=2**31)
        check_number("tol", self.tol, 0)
        if isinstance(self.init, str):
            check_choice("init", self.init, "k-means++", "random")
        return super()._check_parameters()

    def _n_clusters(self) -> int:
        return int(self.n_clusters)

    _planned_units = _n_clusters

    def _plan(self, problem: Problem) -> ClusterPlan:
        return ClusterPlan(self, problem)

    def _finish(self, plan: Plan, problem: Problem, outcome: Outcome) -> None:
        found = np.count_nonzero(problem.rows.total(partial(_label_counts, plan.units))[1:])
        if found < plan.units and problem.complete:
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


def _label_counts(units: int, block: Block) -> np.ndarray:
    return np.bincount(block.labels[0] + 1, minlength=units + 1)


class KMeans(Clustering):
    """Lloyd's k-means with learned variable weights, under any of the distances.

    Parameters
    ----------
    n_clusters : int
    init : {"k-means++", "random"} or table
        Greedy k-means++ under the chosen distance, random rows, or prototypes in the form of X.
    n_init : int or "auto"
        Restarts, of which the one with the least J is kept. ``"auto"`` makes 10 to 100 on up to
        5,000 rows, and fewer as a pass grows dearer.
    max_iter : int
        The most passes, after the first assignment.
    tol : float
        Stop once the prototypes' squared shift is at most this share of a column's mean variance,
        and the weights' at most this share of their squared length.
    distance : str or a distance
        ``"euclidean"``, ``"cityblock"``, ``"hausdorff"``, ``"wasserstein"``, ``"kl"``,
        ``"mahalanobis"``, or one such as `Minkowski`, `InnerProduct` or `Separable`.
    weighting : {"auto", "product", "sum", None}
        ``"auto"`` gives no weight to the variables that carry no structure, nor to a few far rows.
        The others are as published: the weights multiply to 1, add to 1, or are not learned.
    feature_weights : dict or array of shape (variables,), optional
        Fixed multipliers of the variables' scaled losses, 1 by default. A variable at 2 counts
        like two copies of itself. One at 0 is supplementary: it gets prototypes, but moves no row.
    scope : {"global", "local"}
        One set of weights, or one for each unit.
    weight_by : {"variable", "component"}
        With ``"component"``, each variable's location and spread have a weight of their own.
    beta : float or array of shape (units,)
        The exponent of sum weights, above 1. One for each unit needs ``scope="local"``.
    reg : float
        The share of a variable's overall dispersion that is added to each of its losses, which
        bounds its weight. With 0, a variable that is constant within a unit takes all the weight.
        Under ``"auto"`` it matters only where weights are learned, and local ones have at least 1
        if a column has one value in half of the rows.
    scale : bool
        Whether to give each variable the same overall dispersion. Prototypes are in the data's
        own units either way.
    warm_start : bool
        Whether `fit` continues from the last fit, with its distance, weighting and scales.
    half_life : float, optional
        For `partial_fit`: the number of rows after which a row counts half as much. By default a
        row counts in proportion to its place in the stream, which settles on a steady one.
    random_state : int, Generator or RandomState, optional
    n_jobs : int, optional
        Threads: by default, as many as OpenMP and the CPU quota allow. No result depends on it.
    verbose : int
        Whether to show a progress bar.

    Attributes
    ----------
    labels_ : array of shape (rows,)
        As `predict` gives them.
    prototypes_ : table
        One row for each unit, in the form and the units of the data.
    weights_ : array of shape (units, variables or components)
        Global weights are repeated. A variable that takes no part has 0, and under ``"auto"``
        most others have 1.
    weight_names_ : array of str
        The names of the columns of `weights_`.
    variable_names_ : array of shape (variables,)
    feature_importances_ : array of shape (variables,)
        Each variable's part in setting the units apart, as far as other variables bear it out.
        They add to 1, and noise is near 0.
    far_rows_ : array of int
        The positions of the rows to which ``weighting="auto"`` gave no weight, in `fit` or in a
        stream's warm-up.
    criterion_ : float
        The final J.
    history_ : array of shape (n_iter_,)
        J after each pass.
    n_iter_ : int
    n_samples_seen_ : int
        By the last `fit` and every `partial_fit` since.
    n_features_in_ : int
        The columns of X, in which an interval may have been two.
    feature_names_in_ : array of str
        Their names, if they had any.

    References
    ----------
    A. Saha and S. Das, "Automated feature weighting in clustering with separable distances and
    inner product induced norms", Pattern Recognition Letters, 2015.

    Examples
    --------
    >>> import symsom
    >>> X = symsom.datasets.make_intervals(90, 4, n_clusters=3, random_state=0).data
    >>> model = symsom.KMeans(3, random_state=0).fit(X)
    >>> model.prototypes_.shape, len(set(model.labels_))
    ((3, 4), 3)
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        distance: str | Distance = "euclidean",
        weighting: str | None = "auto",
        feature_weights: FeatureWeights = None,
        scope: str = "global",
        weight_by: str = "variable",
        beta: ArrayLike = 2.0,
        reg: float = 0.03,
        scale: bool = True,
        init: str | Table = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        warm_start: bool = False,
        half_life: float | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._store(locals())

    def _membership(self, rows: Rows, stats: ColumnStatistics) -> Membership:
        return Hard()


class FuzzyCMeans(Clustering):
    """Fuzzy c-means with learned variable weights, under any of the distances.

    Parameters
    ----------
    n_clusters : int
    init : {"k-means++", "random"} or table
        Greedy k-means++ under the chosen distance, random rows, or prototypes in the form of X.
    n_init : int or "auto"
        Restarts, of which the one with the least J is kept. ``"auto"`` makes 10 on up to
        5,000 rows, and fewer as a pass grows dearer.
    max_iter : int
        The most passes, after the first assignment.
    tol : float
        Stop once the prototypes' squared shift is at most this share of a column's mean variance,
        and the weights' at most this share of their squared length.
    fuzzifier : float or "auto"
        Above 1; the larger, the softer. The usual 2 pulls every prototype to the grand mean once
        there are many variables, so ``"auto"`` lowers it as they grow in number.
    distance : str or a distance
        ``"euclidean"``, ``"cityblock"``, ``"hausdorff"``, ``"wasserstein"``, ``"kl"``,
        ``"mahalanobis"``, or one such as `Minkowski`, `InnerProduct` or `Separable`.
    weighting : {"auto", "product", "sum", None}
        ``"auto"`` gives no weight to the variables that carry no structure, nor to a few far rows.
        The others are as published: the weights multiply to 1, add to 1, or are not learned.
    feature_weights : dict or array of shape (variables,), optional
        Fixed multipliers of the variables' scaled losses, 1 by default. A variable at 2 counts
        like two copies of itself. One at 0 is supplementary: it gets prototypes, but moves no row.
    scope : {"global", "local"}
        One set of weights, or one for each unit.
    weight_by : {"variable", "component"}
        With ``"component"``, each variable's location and spread have a weight of their own.
    beta : float or array of shape (units,)
        The exponent of sum weights, above 1. One for each unit needs ``scope="local"``.
    reg : float
        The share of a variable's overall dispersion that is added to each of its losses, which
        bounds its weight. With 0, a variable that is constant within a unit takes all the weight.
        Under ``"auto"`` it matters only where weights are learned, and local ones have at least 1
        if a column has one value in half of the rows.
    scale : bool
        Whether to give each variable the same overall dispersion. Prototypes are in the data's
        own units either way.
    warm_start : bool
        Whether `fit` continues from the last fit, with its distance, weighting and scales.
    half_life : float, optional
        For `partial_fit`: the number of rows after which a row counts half as much. By default a
        row counts in proportion to its place in the stream, which settles on a steady one.
    random_state : int, Generator or RandomState, optional
    n_jobs : int, optional
        Threads: by default, as many as OpenMP and the CPU quota allow. No result depends on it.
    verbose : int
        Whether to show a progress bar.

    Attributes
    ----------
    memberships_ : array of shape (rows, n_clusters)
        Each row sums to 1.
    fuzzifier_ : float
    labels_ : array of shape (rows,)
        As `predict` gives them.
    prototypes_ : table
        One row for each unit, in the form and the units of the data.
    weights_ : array of shape (units, variables or components)
        Global weights are repeated. A variable that takes no part has 0, and under ``"auto"``
        most others have 1.
    weight_names_ : array of str
        The names of the columns of `weights_`.
    variable_names_ : array of shape (variables,)
    feature_importances_ : array of shape (variables,)
        Each variable's part in setting the units apart, as far as other variables bear it out.
        They add to 1, and noise is near 0.
    far_rows_ : array of int
        The positions of the rows to which ``weighting="auto"`` gave no weight, in `fit` or in a
        stream's warm-up.
    criterion_ : float
        The final J.
    history_ : array of shape (n_iter_,)
        J after each pass.
    n_iter_ : int
    n_samples_seen_ : int
        By the last `fit` and every `partial_fit` since.
    n_features_in_ : int
        The columns of X, in which an interval may have been two.
    feature_names_in_ : array of str
        Their names, if they had any.

    References
    ----------
    A. Saha and S. Das, "Automated feature weighting in clustering with separable distances and
    inner product induced norms", Pattern Recognition Letters, 2015.

    Examples
    --------
    >>> import symsom
    >>> X = symsom.datasets.make_intervals(90, 4, n_clusters=3, random_state=0).data
    >>> model = symsom.FuzzyCMeans(3, random_state=0).fit(X)
    >>> model.predict_proba(X[:2]).sum(axis=1)
    array([1., 1.])
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        fuzzifier: float | str = "auto",
        distance: str | Distance = "euclidean",
        weighting: str | None = "auto",
        feature_weights: FeatureWeights = None,
        scope: str = "global",
        weight_by: str = "variable",
        beta: ArrayLike = 2.0,
        reg: float = 0.03,
        scale: bool = True,
        init: str | Table = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-6,
        warm_start: bool = False,
        half_life: float | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._store(locals())

    fuzzifier: float | str

    def predict_proba(self, X: Table) -> PerRow:
        """Find each row's memberships.

        Parameters
        ----------
        X : table

        Returns
        -------
        array of shape (rows, n_clusters)
            Each row sums to 1. A row with nothing in it has equal ones.
        """
        with using_threads(self.n_jobs):
            return self._fitted.memberships(self._open(X))

    def _check_parameters(self) -> Distance:
        if not is_auto(self.fuzzifier):
            check_number("fuzzifier", self.fuzzifier, 1, strict=True)
        return super()._check_parameters()

    def _membership(self, rows: Rows, stats: ColumnStatistics) -> Membership:
        if not is_auto(self.fuzzifier):
            if float(self.fuzzifier) * np.log10(self.n_clusters) > 200:
                raise ValueError(f"fuzzifier={self.fuzzifier} is so large that J underflows")
            return Fuzzy(float(self.fuzzifier))
        return Fuzzy(default_fuzzifier(rows.count, stats))

    def _finish(self, plan: Plan, problem: Problem, outcome: Outcome) -> None:
        self.fuzzifier_ = cast(Fuzzy, plan.last).fuzzifier
        self._describe_rows(problem.rows)
        if problem.complete and _collapsed(self._state, self.fuzzifier_):
            usual = default_fuzzifier(problem.rows.count, problem.objective.stats)
            advice = f"such as {usual:.3g}" if usual < self.fuzzifier_ else "if X has clusters"
            warnings.warn(
                f"every membership is near 1/{plan.units}, because fuzzifier={self.fuzzifier_:.3g} "
                f"pulled the prototypes together: use a smaller one, {advice}",
                ConvergenceWarning,
                stacklevel=4,
            )
        else:
            super()._finish(plan, problem, outcome)

    def _describe_rows(self, rows: Rows) -> None:
        self.memberships_ = self._state.memberships(rows)


def _collapsed(fitted: FittedModel, fuzzifier: float) -> bool:
    """Say whether the rows' mean sum of u^fuzzifier is that of equal memberships."""
    if fitted.units == 1 or not fitted.stats.active.any():
        return False
    equal, column = fitted.units ** (1 - fuzzifier), fitted.stats.gains.argmax()
    sums = fitted.moments, fitted.stream.whole.moments
    found, total = (moments.column_masses[:, column].sum() for moments in sums)
    return bool(found / total - equal < 0.01 * equal * (1 - equal))


def default_fuzzifier(n_rows: int, stats: ColumnStatistics) -> float:
    """Stay below the fuzzifier at which prototypes collapse.

    In d even dimensions the grand mean attracts them from 1 + 2 / (d - 2) up. A table of n rows
    spans fewer than n dimensions, however many variables it has. Categories each add one.
    """
    dimensions = np.ones(len(stats.lead))
    for span in stats.encoding.spans_of(Shares) + stats.categories:
        variances = np.square(stats.spread[span])  # the shares sum to 1, which costs a dimension
        dimensions[stats.group[span.start]] = max(
            1, variances.sum() ** 2 / (variances @ variances) - 1
        )
    used = dimensions[stats.active]
    even = len(used) ** 2 / np.sum(1 / used) if len(used) else 1
    return float(1 + min(1.0, 2 / max(1, min(even, n_rows - 1))))
