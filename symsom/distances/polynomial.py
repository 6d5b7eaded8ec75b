"""The polynomial distance D = sum over t of (a_t'(v e))^degree, where v = g(lambda)^(1/degree).

Each bound of the intervals has its own forms, and a number is shared by the two. Any other variable
meets only the coefficient of its own power, the sum over t of a_tj^degree, as does epsilon.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import block_diag

from .._checks import check_whole
from .._kernels import serial_blas
from .._training.costs import CostTable, Model
from .._training.objective import Distance, Objective
from .._training.partition import Partition
from .._training.rows import Block
from .._types import Floats, Positions
from .minkowski import Minkowski
from .quadratic import coupled_columns

MAX_DEGREE = 16
MAX_STEPS = 100  # of Newton's method


@dataclass(frozen=True, eq=False)
class PolynomialCosts(CostTable):
    """The table gives the offsets and the uncoupled columns, and `objective` the rest."""

    objective: "PolynomialObjective"
    roots: Floats  # (runs, units or 1, coupled columns)

    def __call__(self, block: Block, run: int = 0) -> Floats:
        objective = self.objective
        errors = objective.errors(block.values[:, None], self.centres[run]) * self.roots[run]
        return super().__call__(block, run) + objective.parts(errors).sum(axis=2)

    def slab_width(self) -> int:
        return self.units * (len(self.stats.group) + len(self.objective.forms))


class PolynomialObjective(Objective):
    distance: "Polynomial"

    @cached_property
    def marginal(self) -> Objective:
        plain = Minkowski(self.distance.degree)
        return plain.objective(self.stats, self.weighting, plain)

    @cached_property
    def columns(self) -> Positions:
        """The coupled columns: the intervals' first ones, their second ones, and the numbers."""
        intervals, numbers = coupled_columns(self.stats.encoding)
        return np.concatenate([intervals, intervals + 1, numbers])

    @cached_property
    def _by_group(self) -> Floats:
        forms, encoding = self.distance.forms, self.stats.encoding
        if forms.shape[1] != len(encoding.variables):
            raise ValueError(
                f"Polynomial's forms have {forms.shape[1]} columns, "
                f"but X has {len(encoding.variables)} variables"
            )
        return forms[:, encoding.layout.variable]

    @cached_property
    def forms(self) -> Floats:
        """The forms of both bounds, over `columns`."""
        stats = self.stats
        intervals, numbers = (
            self._by_group[:, stats.group[c]] for c in coupled_columns(stats.encoding)
        )
        # Where intervals are centres and half-widths, a number goes with the centres alone.
        shares = np.array([1, 0] if stats.encoding.coding.centred else [0.5, 0.5])
        shared = np.vstack([share ** (1 / self.distance.degree) * numbers for share in shares])
        return np.hstack([np.kron(np.eye(2), intervals), shared])

    def variable_gains(self, weights: Floats) -> Floats:
        return self.g(weights) * (self._by_group**self.distance.degree).sum(axis=0)

    def roots(self, weights: Floats) -> Floats:
        """Return v, times the root of the column's scale."""
        gains = self.g(weights)[..., self.stats.group] * self.stats.gains
        return gains[..., self.columns] ** (1 / self.distance.degree)

    def errors(self, values: Floats, centres: Floats) -> Floats:
        return values[..., self.columns] - centres[..., self.columns]

    def parts(self, errors: Floats) -> Floats:
        """Split the polynomial of weighted errors among their columns, by Euler's theorem."""
        with serial_blas():
            return errors * ((errors @ self.forms.T) ** (self.distance.degree - 1) @ self.forms)

    def costs(self, model: Model) -> CostTable:
        table = super().costs(model)
        rest = table.column_gains.copy()
        rest[:, self.columns] = 0
        fields = vars(replace(table, column_gains=rest))
        return PolynomialCosts(**fields, objective=self, roots=self.roots(model.weights))

    def _with_couplings(self, separable: Floats, errors: Floats) -> Floats:
        """Add the couplings, in place, to each group's separable part of D."""
        own = errors**self.distance.degree * (self.forms**self.distance.degree).sum(axis=0)
        np.add.at(separable.T, self.stats.group[self.columns], (self.parts(errors) - own).T)
        return separable

    def terms(self, values: Floats, model: Model, units: Positions) -> Floats:
        roots = self.roots(model.weights)[0][units if self.weighting.local else 0]
        errors = self.errors(values, model.prototypes[0, units]) * roots
        return self._with_couplings(super().terms(values, model, units), errors)

    def loss_sums(self, partition: Partition, prototypes: Floats) -> Floats:
        return self.marginal.loss_sums(partition, prototypes)

    def _criteria(self, partition: Partition, model: Model, separable: Floats) -> Floats:
        """Return J's parts, as (runs, units or 1, groups), given the separable dispersions."""
        roots = self.roots(model.weights)

        def couplings(run: int, values: Floats, h: Floats) -> Floats:
            errors = self.errors(values[:, None], model.prototypes[run]) * roots[run]
            added = self._with_couplings(np.zeros((*h.shape, separable.shape[2])), errors)
            return np.einsum("iu,iug->ug", h, added)

        return self.pool(self.variable_gains(model.weights) * separable + partition.sums(couplings))

    def criterion(self, partition: Partition, model: Model) -> Floats:
        separable = self.dispersions(partition, model.prototypes)
        return self._criteria(partition, model, separable).sum(axis=(1, 2))

    def improve(self, partition: Partition, model: Model) -> Model:
        model = Model(self._represent(partition, model), model.weights)
        if not self.learns_weights:
            return model
        separable, used = self.dispersions(partition, model.prototypes), self.stats.active
        least = 1e-3 * self.pool(separable * self.variable_gains(np.ones_like(model.weights)))
        weights = model.weights.copy()

        def evaluate(trial: Floats) -> tuple[Floats, Floats]:
            weights[..., used] = trial
            parts = self._criteria(partition, Model(model.prototypes, weights), separable)
            slopes = np.maximum(parts / np.maximum(self.g(weights), 1e-200), least)
            return parts.sum(axis=2, keepdims=True), np.maximum(slopes[..., used], 1e-300)

        fixed = self.stats.multipliers[used]
        weights[..., used] = self.weighting.descend(evaluate, model.weights[..., used], fixed)
        return Model(model.prototypes, weights)

    def _represent(self, partition: Partition, model: Model) -> Floats:
        """Go from each variable's own minimiser by Newton's method. J is convex in a prototype."""
        prototypes = self.marginal.prototypes(partition, model.prototypes)
        if self.distance.degree == 2 or not len(self.columns):
            return prototypes
        roots = np.broadcast_to(self.roots(model.weights), prototypes[..., self.columns].shape)

        def newton(centres: Floats) -> tuple[Floats, Floats]:
            """Return each unit's J, and its step in the coupled columns."""
            sums = partition.sums(partial(self._derivatives, centres, roots))
            with serial_blas():
                step = (np.linalg.pinv(sums[..., 2:], hermitian=True) @ sums[..., 1:2])[..., 0]
            return sums[..., :1, 0], np.divide(step, roots, out=0 * step, where=roots > 0)

        (value, step), before = newton(prototypes), newton(model.prototypes)[0]
        for _ in range(MAX_STEPS):
            if (np.abs(step) <= 1e-9 * self.stats.spread[self.columns]).all():
                break
            trial = prototypes.copy()
            trial[..., self.columns] += step
            trial_value, trial_step = newton(trial)
            better = trial_value < value
            prototypes, value = np.where(better, trial, prototypes), np.minimum(trial_value, value)
            step = np.where(better, trial_step, step / 8)
        found, previous = prototypes[..., self.columns], model.prototypes[..., self.columns]
        prototypes[..., self.columns] = np.where(value <= before, found, previous)
        return prototypes

    def _derivatives(
        self, centres: Floats, roots: Floats, run: int, values: Floats, h: Floats
    ) -> Floats:
        """Return each unit's J, gradient and Hessian, side by side, over the degree."""
        degree, forms = self.distance.degree, self.forms
        with serial_blas():
            y = (self.errors(values[:, None], centres[run]) * roots[run]) @ forms.T
            second, first, value = (
                np.einsum("iu,iut->ut", h, y ** (degree - k)) for k in (2, 1, 0)
            )
            hessians = (degree - 1) * (forms.T * second[:, None]) @ forms
            gradients = (first @ forms)[..., None]
        totals = np.broadcast_to(value.sum(axis=1)[:, None, None], gradients.shape)
        return np.concatenate([totals, gradients, hessians], axis=2)


class Polynomial(Distance):
    """The sum over t of (a_t'(v e))^degree, over both bounds, where e holds the differences.

    The variables' weights enter as v = g(lambda)^(1/degree). Saha and Das name this distance, and
    this definition is derived here. It is computed in NumPy, so it is slow, and it serves `fit` but
    not `partial_fit`.

    Parameters
    ----------
    forms : array of shape (forms, variables)
        The rows a_t, which must span all the variables. With ``scale=True`` they apply to the
        scaled variables.
    degree : int
        An even number from 2 to 16. At 2 this is ``InnerProduct(forms.T @ forms)``, and with the
        identity as `forms` it is ``Minkowski(degree)``.

    Examples
    --------
    >>> from symsom import KMeans, Polynomial
    >>> model = KMeans(1, distance=Polynomial([[1, 1], [1, -1]], 4), weighting=None, scale=False)
    >>> model.fit([[-1, -1], [1, 1]]).transform([[1, 0], [1, 1]]).round(6)
    array([[ 2.],
           [16.]])
    """

    objective = PolynomialObjective

    def __init__(self, forms: ArrayLike, degree: int) -> None:
        check_whole("Polynomial degree", degree, 2, MAX_DEGREE)
        if degree % 2:
            raise ValueError(f"Polynomial degree must be even; got {degree}")
        self.forms, self.degree = np.array(forms, np.float64), int(degree)
        if self.forms.ndim != 2 or not self.forms.size or not np.isfinite(self.forms).all():
            raise ValueError(f"Polynomial needs a finite matrix of forms; got {self.forms.shape}")
        lengths = np.maximum(np.abs(self.forms).max(axis=0), 1e-300)
        if np.linalg.matrix_rank(self.forms / lengths) < self.forms.shape[1]:
            raise ValueError("Polynomial's forms must span all the variables: add rows")
        self.coding = Minkowski(degree).coding._replace(takes_gaps=False)

    def with_extra_variable(self) -> "Polynomial":
        size = (self.forms**self.degree).sum(axis=0).mean() ** (1 / self.degree)
        return Polynomial(block_diag(self.forms, size), self.degree)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Polynomial):
            return False
        return self.degree == other.degree and np.array_equal(self.forms, other.forms)

    def __hash__(self) -> int:
        return hash((self.forms.tobytes(), self.degree))

    def __repr__(self) -> str:
        forms = np.array2string(self.forms, separator=", ", threshold=16)
        return f"Polynomial({forms}, {self.degree})"
