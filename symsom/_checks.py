"""Checks of parameters, whose errors name the parameter."""

import math
from numbers import Integral, Real
from typing import cast

import numpy as np


def check_choice(name: str, value: object, *choices: str | bool | None) -> None:
    value = bool(value) if isinstance(value, np.bool_) else value
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{name} must be one of {listed}; got {value!r}")


def check_whole(name: str, value: object, least: int = 1, most: float = math.inf) -> None:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        span = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise ValueError(f"{name} must be a whole number {span}; got {value!r}")


def check_number(name: str, value: object, bound: float, *, strict: bool = False) -> None:
    """Require a number from `bound` to 1e100, and above `bound` if `strict`."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not bound <= number < math.inf or (strict and number == bound):
        relation = "above" if strict else "of at least"
        raise ValueError(f"{name} must be a finite number {relation} {bound:g}; got {value!r}")
    if number > 1e100:
        raise ValueError(f"{name} is over the limit of 1e100; got {value!r}")


def check_weight(name: str, value: object) -> None:
    """Require a fixed weight under which neither a loss nor epsilon leaves the range of float64."""
    check_number(name, value, 0)
    if value and not 1e-50 <= float(cast(Real, value)) <= 1e50:
        raise ValueError(f"{name} must be 0, or from 1e-50 to 1e50; got {value!r}")
