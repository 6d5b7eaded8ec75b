"""A fit's groups, for the terminal and for groups.csv."""

import numpy as np
import pandas as pd

from .._estimators import SOM
from .._estimators.base import Estimator
from .._estimators.summary import fitted_counts, traits
from .._types import Labels


def groups_of(model: Estimator) -> Labels:
    """Return each unit's group. A clustering's groups are its clusters."""
    if isinstance(model, SOM):
        return model.superclusters()
    return np.arange(model._fitted.units, dtype=np.int32)


def group_table(model: Estimator) -> pd.DataFrame:
    groups = groups_of(model)
    sizes = np.bincount(groups, fitted_counts(model)).astype(int)
    words = [", ".join(found) for found in traits(model._fitted, groups)]
    table = pd.DataFrame({"rows": sizes, "share": sizes / sizes.sum(), "traits": words})
    return table.rename_axis("group")


def commonest(classes: pd.Series, labels: Labels) -> pd.Series:
    """Return the commonest class under each label. Of equals, it is the first in sorted order."""
    counts = pd.DataFrame({"label": labels, "class": classes.array})[labels >= 0].value_counts()
    # How value_counts orders equals depends on the version of pandas.
    ranked = sorted(counts[counts > 0].items(), key=lambda item: (-item[1], str(item[0][1])))
    return pd.Series({label: name for (label, name), _ in reversed(ranked)}, dtype=object)
