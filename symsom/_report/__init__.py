"""A model as one interactive page, which needs no network."""

import base64
import gzip
import json
import os
from functools import cache
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from .._extras import require
from .._files import atomic_write
from .._types import Table
from .contents import contents


def report(model: Any, X: Table, path: str | os.PathLike[str], classes: Any = None) -> Path:
    """Write an HTML page on which to explore a fitted model. It needs the ``plot`` extra.

    Choose a layer, click a cell for its prototype, weights and members, or search for a row.
    The page holds the rows' names, cells and classes, but none of their values.

    Parameters
    ----------
    model : SOM, KMeans or FuzzyCMeans
    X : table
        The rows to place. A DataFrame's index names them. All are counted, and up to 100,000
        are listed.
    path : str or path-like
    classes : array of shape (rows,), optional
        Known classes, in the order of X, to compare with the cells.

    Returns
    -------
    pathlib.Path
    """
    library = _library()
    data = json.dumps(contents(model, X, classes), separators=(",", ":"), allow_nan=False)
    page, style, script = (
        (files(__name__) / f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    text = Template(page).substitute(style=style, script=script, library=library, data=_pack(data))
    with atomic_write(path) as draft:
        draft.write_text(text, "utf-8")
    return Path(path).expanduser()


@cache
def _library() -> str:
    return _pack(require("plotly.offline", "plot").get_plotlyjs())


def _pack(text: str) -> str:
    """Shrink text, into letters that no browser can take for markup."""
    return base64.b64encode(gzip.compress(text.encode(), 4, mtime=0)).decode()
