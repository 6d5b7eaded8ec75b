"""Symbolic data sets: generated, built offline, or downloaded."""

from ._offline import load_breast_cancer_intervals, make_intervals

__all__ = ["load_breast_cancer_intervals", "make_intervals"]
