"""Symbolic tables: pandas DataFrames whose cells are intervals, histograms or modal values."""

from .histogram import Histogram, HistogramArray, HistogramDtype
from .modal import Modal, ModalArray, ModalDtype

__all__ = [
    "Histogram",
    "HistogramArray",
    "HistogramDtype",
    "Modal",
    "ModalArray",
    "ModalDtype",
]
