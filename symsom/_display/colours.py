"""Colours that stay apart under the common kinds of colour blindness."""

# Okabe and Ito's seven hues, and then five of Paul Tol's.
_HUES = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"),
    *("#332288", "#999933", "#882255", "#99ddff", "#bbbbbb"),
)
# No more can be told apart by hue, so the next twelve are the same ones, darker.
KINDS = (*_HUES, *("#" + bytes(v * 3 // 5 for v in bytes.fromhex(h[1:])).hex() for h in _HUES))
BLANK = "#ededea"
INK = "#22262b"

# Ramps whose lightness runs one way, by the names that matplotlib and plotly share.
COUNT, DISTANCE, LEVEL, SPREAD, WEIGHT = "YlGnBu", "YlOrBr", "viridis", "BuPu", "cividis"


def of_kind(index: int) -> str:
    return KINDS[index % len(KINDS)]
