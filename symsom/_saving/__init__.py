"""Fitted estimators in files: arrays plus JSON, with no pickle."""

from .files import load, save

__all__ = ["load", "save"]
