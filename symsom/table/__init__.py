"""Symbolic tables: pandas DataFrames whose cells are intervals, histograms or modal values."""

from .aggregation import aggregate
from .histogram import Histogram, HistogramArray, HistogramDtype
from .mapping import map_values
from .modal import Modal, ModalArray, ModalDtype
from .symbolic import as_symbolic

__all__ = [
    "Histogram",
    "HistogramArray",
    "HistogramDtype",
    "Modal",
    "ModalArray",
    "ModalDtype",
    "aggregate",
    "as_symbolic",
    "map_values",
]
