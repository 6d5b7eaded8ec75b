"""A fit's groups, for the terminal and for groups.csv."""

import numpy as np
import pandas as pd

from .._display import members
from .._estimators.base import Estimator
from .._estimators.summary import fitted_counts, traits
from .._types import Labels


def group_table(model: Estimator) -> pd.DataFrame:
    groups = model._groups()
    sizes = np.bincount(groups, fitted_counts(model)).astype(int)
    words = [", ".join(found) for found in traits(model._fitted, groups)]
    table = pd.DataFrame({"rows": sizes, "share": sizes / sizes.sum(), "traits": words})
    return table.rename_axis("group")


def commonest(classes: pd.Series, labels: Labels) -> pd.Series:
    """Return the commonest class under each label. Of equals, it is the first in sorted order."""
    found = pd.Categorical(classes.to_numpy())
    codes = members.commonest(found.codes, labels, labels.max() + 1)
    filled = np.flatnonzero(codes >= 0)
    return pd.Series(found.categories[codes[filled]], filled, dtype=object)
