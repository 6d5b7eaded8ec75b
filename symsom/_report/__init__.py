"""A model as one interactive page, which needs no network."""

import base64
import gzip
import json
import os
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from string import Template

import numpy as np
from numpy.typing import ArrayLike

from .._display.members import AnyEstimator
from .._files import atomic_write
from .._types import Table
from .contents import contents

# The files of page/ that are joined into one style sheet, and into one script.
STYLES = "theme", "layout", "lists", "charts", "map"
SCRIPTS = (
    *("data", "elements", "numbers", "tooltip", "csv", "lists", "charts"),
    *("rows", "groups", "map", "details", "compare", "search", "fit", "main"),
)


def report(
    model: AnyEstimator,
    X: Table,
    path: str | os.PathLike[str],
    classes: ArrayLike | None = None,
    *,
    title: str | None = None,
) -> Path:
    """Write an HTML page that says what each group is, and which rows are in it.

    The page holds the rows' names, cells, scores and classes, but none of their values.

    Parameters
    ----------
    model : SOM, KMeans, FuzzyCMeans, SOMClassifier or SOMRegressor
    X : table
        The rows to describe. A DataFrame's index names them. All are counted, and up to a million
        are listed.
    path : str or path-like
    classes : array of shape (rows,), optional
        Known classes, in the order of X, to compare with the groups.
    title : str, optional
        The page's heading. By default, the numbers of rows and groups.

    Returns
    -------
    pathlib.Path
        The file that was written.

    Examples
    --------
    >>> import symsom, tempfile
    >>> X = symsom.datasets.make_intervals(100, 3, random_state=0).data
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     symsom.report(symsom.SOM().fit(X), X, f"{folder}/groups.html", title="Pilot").name
    'groups.html'
    """
    data = {"title": None if title is None else str(title), **contents(model, X, classes)}
    page = Template(_joined(["page"], "html")).substitute(
        style=_joined(STYLES, "css"), script=_joined(SCRIPTS, "js"), data=_packed(data)
    )
    with atomic_write(path) as draft:
        draft.write_text(page, "utf-8")
    return Path(path).expanduser()


def _joined(names: Iterable[str], suffix: str) -> str:
    folder = files(__name__) / "page"
    return "\n".join((folder / f"{name}.{suffix}").read_text("utf-8") for name in names)


def _packed(data: object) -> str:
    """Shrink data into letters that no browser can take for markup.

    A line of JSON comes first, and then the bytes of the arrays to which it refers.
    """
    arrays: list[bytes] = []

    def refer(array: np.ndarray) -> dict[str, object]:
        arrays.append(array.astype(array.dtype.newbyteorder("<")).tobytes())
        return {"$array": array.dtype.name, "bytes": len(arrays[-1])}

    text = json.dumps(data, separators=(",", ":"), allow_nan=False, default=refer)
    packed = gzip.compress(b"".join([text.encode(), b"\n", *arrays]), 1, mtime=0)
    return base64.b64encode(packed).decode()
