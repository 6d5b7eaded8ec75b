"""Colours that stay apart under the common kinds of colour blindness."""


def _with_shades(*hues: str) -> tuple[str, ...]:
    """No more can be told apart by hue, so the next twelve are the same ones, darker."""
    return *hues, *("#" + bytes(v * 3 // 5 for v in bytes.fromhex(h[1:])).hex() for h in hues)


# Okabe and Ito's seven hues, and then four of Paul Tol's.
GROUPS = _with_shades(
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"),
    *("#4444c4", "#999933", "#882255", "#99ddff", "#7f8c9b"),
)
# Classes and categories have hues of their own, so that none is taken for a group.
CATEGORIES = _with_shades(
    *("#7b4fb0", "#b5cf3a", "#8c564b", "#ff8a7a", "#19d3c5", "#b2182b", "#e5c494"),
    *("#2b6b2f", "#c5b0e5", "#ff3d9a", "#b7f0c1", "#55606e"),
)
OTHERS = "#b4b4b4"

# Colormaps whose lightness runs one way, by matplotlib's names.
COUNT, DISTANCE, LEVEL, SPREAD, WEIGHT = "YlGnBu", "YlOrBr", "viridis", "BuPu", "cividis"
