"""The files that the commands write."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import symsom

RESULTS = "assignments.csv", "prototypes.csv", "weights.csv", "model.symsom", "report.html"


def spare(source: Path, *targets: Path) -> None:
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
    with TemporaryDirectory(dir=nearest, prefix=".symsom-") as draft:
        yield Path(draft)
        folder.mkdir(parents=True, exist_ok=True)
        if (folder / "model.symsom").exists():  # a report beside it would now be out of date
            (folder / "report.html").unlink(missing_ok=True)
        for file in Path(draft).iterdir():
            file.replace(folder / file.name)


def write_results(
    model: Any, X: pd.DataFrame, classes: pd.Series | None, folder: Path, report: bool
) -> list[str]:
    """Write a fit's files, and return their names."""
    rows = assignments(model, X.index, model.labels_, getattr(model, "memberships_", None))
    if classes is not None:
        rows["class"] = classes.array
    weights = pd.DataFrame(model.weights_, columns=model.weight_names_)
    for name, table in zip(RESULTS, (rows, model.prototypes_, weights), strict=False):
        symsom.write_table(table, folder / name)
    symsom.save(model, folder / "model.symsom")
    if report:
        write_report(model, X, classes, folder / "report.html")
    return [name for name in RESULTS if (folder / name).exists()]


def write_report(model: Any, X: pd.DataFrame, classes: pd.Series | None, path: Path) -> bool:
    """Write the HTML report, or say why there is none: that is no reason to lose a fit."""
    try:
        symsom.report(model, X, path, classes=classes)
    except (ImportError, ValueError) as error:
        warnings.warn(f"no report was written: {error}", stacklevel=1)
        return False
    return True


def assignments(model: Any, index: pd.Index, labels: Any, memberships: Any) -> pd.DataFrame:
    columns = {"unit": labels}
    if hasattr(model, "grid_"):
        places = np.where(labels < 0, -1, np.divmod(labels, model.grid_.columns))
        columns["grid_row"], columns["grid_column"] = places
    if memberships is not None:
        columns |= {f"unit{unit}_membership": shares for unit, shares in enumerate(memberships.T)}
    return pd.DataFrame(columns, index)
