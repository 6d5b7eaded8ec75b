"""The files that the commands write."""

import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

import symsom

from .._display.members import AnyEstimator
from .._estimators.base import unwrap
from .._estimators.superclusters import look_up
from .._files import draft_in
from .groups import commonest, group_table
from .inputs import Data

TABLES = "assignments.csv", "groups.csv", "prototypes.csv", "weights.csv"
RESULTS = *TABLES, "model.symsom", "report.html"


def check_not_input(source: Path, *targets: Path) -> None:
    """Refuse to write over a file that is being read."""
    for target in targets:
        if target.exists() and target.samefile(source):
            raise ValueError(f"the output {target} would replace the input: write it elsewhere")


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield a draft folder, whose results replace those in `folder` if the block succeeds."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise ValueError(f"cannot write in {folder}: {nearest} is a file")
    for name in RESULTS:
        if (folder / name).is_dir():
            raise ValueError(f"cannot write {folder / name}: it is a folder")
    (draft := draft_in(nearest)).mkdir()
    try:
        yield draft
        folder.mkdir(parents=True, exist_ok=True)
        if (folder / "model.symsom").exists():  # a report beside it would now be out of date
            (folder / "report.html").unlink(missing_ok=True)
        for file in draft.iterdir():
            file.replace(folder / file.name)
    finally:
        shutil.rmtree(draft)


def write_results(
    model: AnyEstimator, data: Data, folder: Path, report: bool, title: str
) -> list[str]:
    """Write a fit's files, and return their names."""
    inner, rows = unwrap(model), assignments(model, data.X)
    groups = group_table(inner)
    if data.classes is not None:
        rows["class"] = data.classes.array
        groups["class"] = commonest(data.classes, rows["group"].to_numpy())
    described = data.X if data.target is None else data.X.assign(**{data.target.name: data.target})
    usual = inner._usual(data.X)
    means = symsom.stats.mean(described.iloc[usual], by=rows["group"].to_numpy()[usual])
    means = means.rename(columns={name: f"{name} (mean)" for name in [*groups, "group"]})
    weights = pd.DataFrame(inner.weights_, columns=inner.weight_names_)
    tables = rows, groups.join(means), inner.prototypes_, weights
    for name, table in zip(TABLES, tables, strict=True):
        symsom.write_table(table, folder / name)
    saved = model if data.aggregator is None else make_pipeline(data.aggregator, model)
    symsom.save(saved, folder / "model.symsom")
    if report:
        write_report(model, data, folder / "report.html", title)
    return [name for name in RESULTS if (folder / name).exists()]


def write_report(model: AnyEstimator, data: Data, path: Path, title: str) -> bool:
    """Write the HTML report, or say why there is none: that is no reason to lose a fit."""
    try:
        symsom.report(model, data.X, path, classes=data.classes, title=title)
    except ValueError as error:
        warnings.warn(f"no report was written: {error}", stacklevel=1)
        return False
    return True


def assignments(model: AnyEstimator, X: pd.DataFrame) -> pd.DataFrame:
    inner = unwrap(model)
    labels = inner.predict(X)
    columns = {"unit": labels}
    if isinstance(inner, symsom.SOM):
        places = np.where(labels < 0, -1, np.divmod(labels, inner.grid_.columns))
        columns["grid_row"], columns["grid_column"] = places
    columns |= {"group": look_up(inner._groups(), labels), "score": inner.score_samples(X)}
    if isinstance(inner, symsom.FuzzyCMeans):
        memberships = inner.predict_proba(X).T
        columns |= {f"unit{unit}_membership": shares for unit, shares in enumerate(memberships)}
    if model is not inner:
        columns["prediction"] = model.predict(X)
    return pd.DataFrame(columns, X.index)
