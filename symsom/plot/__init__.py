"""Pictures of fitted models, drawn with matplotlib, which the ``plot`` extra installs.

A function that draws one panel takes `ax` and returns the Axes; the others return a Figure.
Two more parameters recur:

superclusters : int, optional
    Draw the borders of this many of a map's superclusters.
X : table, optional
    Rows to place on the map, instead of those that it was fitted on.
"""

from typing import Any

import lazy_loader

from .._extras import require

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name in __all__:
        require("matplotlib", "plot")
    return _load(name)
