"""The groups that the page offers: a clustering's clusters, or a map's cuts into 1, 2, ..."""

import numpy as np

from .._display.tiling import Tiling
from .._estimators.base import Estimator
from .._estimators.som import SOM
from .._estimators.summary import find_traits
from .._training.moments import Moments

MIN_CUTS, MAX_CUTS = 12, 30  # each costs a clustering of the cells
MAX_TRAITS = 4


class Groups:
    """`moments` are those of each unit's rows."""

    def __init__(self, model: Estimator, moments: Moments) -> None:
        self.model, self.unit_moments, fitted = model, moments, model._fitted
        self.cuts, self.default = [np.arange(fitted.units, dtype=np.int32)], 0
        if isinstance(model, SOM):
            k = int(model.superclusters().max()) + 1
            most = min(max(k + 2, MIN_CUTS), MAX_CUTS, int(np.count_nonzero(fitted.masses)))
            ks = sorted({*range(1, most + 1), k})
            self.cuts, self.default = [model.superclusters(k) for k in ks], ks.index(k)
        # Those of every cut's groups, and lastly of all rows.
        pooled = [moments.pooled(cut).packed for cut in (*self.cuts, 0 * self.cuts[0])]
        self.moments = Moments(np.vstack(pooled), moments.width)

    @property
    def shown_first(self) -> list[int]:
        """The places in `moments` of the default cut's groups, and of all rows."""
        ends = np.cumsum([0, *(cut.max() + 1 for cut in self.cuts)]).tolist()
        return [*range(ends[self.default], ends[self.default + 1]), ends[-1]]

    def describe(self) -> dict[str, object]:
        fitted, tiling = self.model._fitted, Tiling.of(self.model)
        cuts = [
            {
                "groups": groups.astype(np.int32),
                "anchors": tiling.anchors(groups).tolist() if tiling.is_map else None,
                "traits": [
                    [trait._asdict() for trait in found]
                    for found in find_traits(fitted, groups, self.unit_moments, MAX_TRAITS)
                ],
            }
            for groups in self.cuts
        ]
        return {"cuts": cuts, "defaultCut": self.default}
