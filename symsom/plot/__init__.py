"""Pictures of fitted models, drawn with matplotlib, which the ``plot`` extra installs.

Fonts, sizes and colours follow ``matplotlib.rcParams``. These parameters recur:

X : table, optional
    Rows to place on the map, instead of those that it was fitted on.
superclusters : int, optional
    Draw the borders of this many of a map's groups.
cmap, vmin, vmax : optional
    As for ``imshow``. By default, a few extreme cells lie beyond the colour bar's pointed ends.
palette : list of colours, or the name of a colormap, optional
ax : Axes, optional
    Where to draw, instead of in a new figure. Several panels take an Axes each, or divide one.

>>> import symsom
>>> som = symsom.SOM().fit(symsom.datasets.make_intervals(200, 3, random_state=0).data)
>>> symsom.plot.u_matrix(som, superclusters=3, cmap="Greys").get_title()
'Distance to neighbours'
"""

from typing import Any

import lazy_loader

from .._extras import require

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name in __all__:
        require("matplotlib", "plot")
    return _load(name)
