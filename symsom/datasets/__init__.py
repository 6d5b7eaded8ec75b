"""Symbolic data sets: generated, built offline, or downloaded."""

from ._classic import (
    fetch_age_pyramids,
    fetch_blood,
    fetch_cars,
    fetch_china_temperatures,
    fetch_city_temperatures,
    fetch_fish,
)
from ._climate import fetch_climate_normals
from ._offline import load_breast_cancer_intervals, make_intervals

__all__ = [
    "fetch_age_pyramids",
    "fetch_blood",
    "fetch_cars",
    "fetch_china_temperatures",
    "fetch_city_temperatures",
    "fetch_climate_normals",
    "fetch_fish",
    "load_breast_cancer_intervals",
    "make_intervals",
]
