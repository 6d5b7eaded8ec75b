"""Train a map on X and a target together, and keep a map of X alone."""

from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np

from .._encoding import Coding, Encoding
from .._encoding.variables import Variable
from .._estimators import SOM
from .._estimators.automatic import warn_of_far_rows
from .._estimators.batch import is_auto
from .._estimators.initialisation import given_start
from .._estimators.plan import Problem
from .._training.measuring import measure_columns
from .._training.membership import accumulate
from .._training.moments import Moments, per_mass
from .._training.objective import Distance
from .._training.outliers import far_rows
from .._training.partition import Partition
from .._training.rows import Block, EncodedRows
from .._types import Floats, Labels, Positions
from .voting import Votes

# Added to each variable's share, since some tell of the target only together with others.
MIN_RELEVANCE = 0.01
TYPICAL = 0.25  # the share of a class from which its far rows are no accident


class Target(NamedTuple):
    values: Floats  # (rows, columns), NaN where missing
    factors: Floats  # of the columns' squared losses, under which it has a dispersion of 1
    strata: list[Labels]  # for each of its variables, a few groups of rows with like values


@dataclass(frozen=True, eq=False)
class TargetColumns(Variable):
    """They take the squared loss under every distance, so they come last and get means."""

    scales: Floats
    kind = "target"

    def factors(self, coding: Coding) -> Floats:
        return self.scales

    def takes_loss(self, coding: Coding) -> bool:
        return False


def train(
    som: SOM,
    block: Block,
    encoding: Encoding,
    distance: Distance,
    target: Target,
    target_weight: float | None,
) -> Votes:
    """Fit `som`, and return what its cells say of the target."""
    problem = som._pose(EncodedRows(block), encoding, distance)
    automatic = is_auto(som.weighting)
    if automatic and len(far := _stray_rows(problem, target)):
        warn_of_far_rows(far, problem.rows)
        problem = problem.without(far)
        block = cast(Block, problem.rows.resident)
    shares = relevance(problem, block, target)
    problem = problem._replace(evidence=shares)
    if automatic:
        weights, active = np.sqrt(shares + MIN_RELEVANCE), problem.objective.stats.active
        weights /= weights[active].mean() if active.any() else 1
        problem = problem.reweighted(weights, learns=False)
    joint, width = _with_target(problem, block, target, target_weight), encoding.width
    plan, centre = som._plan(joint), joint.objective.stats.centre[width:]
    if not isinstance(som.init, str):
        start = given_start(som.init, "the map", problem.objective.stats, plan.units)
        start = np.concatenate([start, np.tile(centre, (1, plan.units, 1))], axis=2)
        joint = joint._replace(resumed=joint.objective.start(start))
    outcome = som._train(joint, plan)

    # One more step, with the cells that the rows had beside their targets, is X's own model.
    both = Partition.assign(joint.rows, joint.objective.costs(outcome.model), plan.last)
    prototypes = joint.objective.prototypes(both, outcome.model.prototypes)
    objective, rows = problem.objective, EncodedRows(block)
    rows.resident.labels[:] = cast(Block, joint.rows.resident).labels
    model = objective.start(prototypes[..., :width])
    moments = Moments(accumulate(rows.resident, objective.stats.origin, plan.units), width)
    model = objective.improve(Partition(rows, objective.costs(model), plan.last, moments), model)
    last = Partition.assign(problem.rows, objective.costs(model), plan.last)
    som._conclude(problem, plan, outcome._replace(model=model, unit_moments=last.unit_moments[0]))
    # Rows that knew their targets would sort the cells by the target's noise. So a cell votes
    # with the rows that it wins by X alone, as it will win new ones.
    won = replace(cast(Block, joint.rows.resident), labels=np.asarray(som.labels_)[None])
    origin = joint.objective.stats.origin
    moments = Moments(accumulate(won, origin, plan.units), len(origin))
    masses = moments.column_masses[0, :, width:].min(axis=1)
    return Votes(moments.means(origin, prototypes)[0, :, width:], masses, centre)


def _stray_rows(problem: Problem, target: Target) -> Positions:
    """Return the far rows, but for those of a class of which they are typical."""
    far = far_rows(problem.rows, problem.objective.stats)
    for strata in target.strata:
        own = strata[far] + 1
        found, sizes = np.bincount(own)[own], np.bincount(strata + 1)[own]
        far = far[(own == 0) | ((found < 2) & (sizes > 1)) | (found < TYPICAL * sizes)]
    return far


def relevance(problem: Problem, block: Block, target: Target) -> Floats:
    """Return the share of each group's variance that lies between the target's strata."""
    stats, shares = problem.objective.stats, []

    def squares(moments: Moments) -> Floats:
        variances = (moments.variances * moments.masses).sum(axis=0)
        return np.bincount(stats.group, variances * stats.unscaled.gains).astype(float)

    for strata in target.strata:
        packed = accumulate(replace(block, labels=strata[None]), stats.origin, strata.max() + 1)
        moments = Moments(packed[0], len(stats.group))
        total = squares(moments.pooled(np.zeros(strata.max() + 1, np.int32)))
        shares.append(per_mass(total - squares(moments), total))
    return np.clip(np.max(shares, axis=0), 0, 1)


def _with_target(problem: Problem, block: Block, target: Target, weight: float | None) -> Problem:
    objective, stats = problem.objective, problem.objective.stats
    # With scale=False too, the target is as dispersed as an average variable.
    total = stats.multipliers.sum()
    size = stats.dispersion.sum() / total if total else 1.0
    variables = *stats.encoding.variables, TargetColumns("y", size * target.factors)
    encoding = Encoding(variables, stats.encoding.coding, stats.encoding.named)
    ones, scaling = np.ones(len(stats.lead)), stats.scaling
    scaling = scaling._replace(
        feature_weights=np.append(
            scaling.feature_weights * ones, total if weight is None else weight
        ),
        auto_weights=np.append(scaling.auto_weights * ones, 1),
    )
    rows = EncodedRows(Block.of(np.hstack([block.values, target.values]), block.weights))
    distance = objective.distance.with_extra_variable()
    stats = measure_columns(rows, encoding, distance, scaling)
    return Problem(rows, distance.objective(stats, objective.weighting, distance))
