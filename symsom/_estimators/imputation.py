"""Fill each gap from its row's prototype."""

from functools import partial

import numpy as np
import pandas as pd

from .._training.dask_tasks import new_job
from .._training.rows import LocalRows
from .._types import Cells, Labels, Table
from ..table import as_symbolic
from .fitted import FittedModel
from .sources import array_sample, partitions_of


def impute(fitted: FittedModel, X: Table, owner: str) -> Table:
    table = fitted.encoding.match(X, owner)
    labels = fitted.labels(LocalRows(table, fitted.encoding))
    if isinstance(X, pd.DataFrame) and set(X.columns) == set(table.columns):
        table = table[X.columns]
    # The label -1 of an empty row finds the overall prototype, last.
    prototypes = np.vstack([fitted.centres, fitted.stats.centre])
    stand_ins = fitted.encoding.decode(prototypes, isinstance(table, pd.DataFrame))
    if not isinstance(table, pd.DataFrame):
        return np.where(np.isnan(table), stand_ins[labels], table)
    if fitted.encoding.named:
        stand_ins = stand_ins[table.columns]
    result = table.copy()
    for position, (_, stand_in) in enumerate(stand_ins.items()):
        column = table.iloc[:, position]
        if column.hasnans:
            result.isetitem(position, _fill(column, stand_in, labels))
    return result


def _fill(column: pd.Series, stand_in: pd.Series, labels: Labels) -> Cells:
    missing = column.isna().to_numpy()
    if missing.all():
        return stand_in.array.take(labels)
    if isinstance(column.dtype, pd.CategoricalDtype):
        lacking = stand_in.cat.categories.difference(column.cat.categories, sort=False)
        column = column.cat.add_categories(lacking)
        stand_in = stand_in.astype(object).astype(column.dtype)
    both = pd.concat([column, stand_in], ignore_index=True).array
    return both.take(
        np.where(missing, len(column) + labels % len(stand_in), np.arange(len(column)))
    )


def impute_lazily(fitted: FittedModel, X: Table, owner: str) -> Table:
    each = new_job("impute", partial(_impute_part, fitted, owner))
    parts = partitions_of(X)
    if not parts.is_frame:
        fitted.encoding.match(array_sample(X), owner)
        return parts.collection.map_blocks(each, meta=np.empty((0,) * X.ndim))
    meta = fitted.encoding.decode(fitted.centres, as_frame=True).iloc[:0]
    meta = meta if fitted.encoding.named else as_symbolic(X._meta)
    return X.map_partitions(each, meta=meta.set_axis(X._meta.index))


def _impute_part(fitted: FittedModel, owner: str, part: Table) -> Table:
    if not len(part):
        return part
    return impute(fitted, part, owner)
