"""The World Meteorological Organization's climate normals, as monthly intervals."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.utils import Bunch

from ._classic import MONTHS
from ._download import DAILY_MAXIMA, DAILY_MINIMA, Folder, download
from ._offline import interval_frame

_STATION = ["country", "station", "id"]  # an id alone is not unique
_NO_TEMPERATURE = -99.9
_BELOW_ANY_LAND = -500  # the files mark an unknown elevation with several such values

_DESCR = """\
Climate normals: 5,537 weather stations x 12 monthly intervals, each from the mean daily minimum \
to the mean daily maximum temperature of 1991-2020, in °C.

Source: the World Meteorological Organization's climatological standard normals (NOAA NCEI \
accession 0253808), from the GitHub repository wmo-im/WMO-climatological-normals-CLINO, which \
states no licence.

Notes: stations that lack a month are left out, as is Mpika (Zambia), where a minimum exceeds its \
maximum. Armenia, Mongolia, Niger, Oman and Turkmenistan seem to report extremes, not means. \
Placeholders for an unknown position are NaN in `stations`."""


def fetch_climate_normals(*, data_home: Folder = None, mirror: str | None = None) -> Bunch:
    """Fetch the monthly temperature ranges of 5,537 weather stations around the world.

    Parameters
    ----------
    data_home : str or path-like, optional
        The cache folder: by default ``SYMSOM_DATA``, or else the user's cache.
    mirror : str, optional
        An address to use in place of ``https://raw.githubusercontent.com``.

    Returns
    -------
    Bunch
        ``data``, a DataFrame; ``stations``, with the same rows and the columns latitude,
        longitude, elevation, country, wmo_region and id; and ``DESCR``.
    """
    minima, maxima = (
        _read_normals(download(remote, data_home, mirror))
        for remote in (DAILY_MINIMA, DAILY_MAXIMA)
    )
    in_both = minima.index.intersection(maxima.index).sort_values()
    minima, maxima = minima.loc[in_both], maxima.loc[in_both]
    bounds = np.stack([minima[list(MONTHS)], maxima[list(MONTHS)]], axis=-1)
    usable = ((bounds[..., 0] > _NO_TEMPERATURE) & (bounds[..., 0] <= bounds[..., 1])).all(axis=1)
    stations = _describe(maxima[usable].reset_index())
    data = interval_frame(bounds[usable], MONTHS, stations.index)
    return Bunch(data=data, stations=stations, DESCR=_DESCR)


def _read_normals(path: Path) -> pd.DataFrame:
    table = pd.read_csv(path, skipinitialspace=True, dtype={"ID": str})
    table = table.rename(columns=lambda name: name.strip().lower())
    return table.set_index([table[key].str.strip() for key in _STATION]).drop(columns=_STATION)


def _describe(table: pd.DataFrame) -> pd.DataFrame:
    """Give each station a distinct name, and its place."""
    names = table["station"] + " (" + table["country"] + ")"
    names = names.mask(names.duplicated(keep=False), names + " " + table["id"])
    located = (table["latitude"].abs() <= 90) & (table["longitude"].abs() <= 180)
    stations = table[["latitude", "longitude", "elevation"]].where(located, axis=0)
    stations["elevation"] = stations["elevation"].where(table["elevation"] > _BELOW_ANY_LAND)
    stations = stations.assign(country=table["country"], wmo_region=table["rgn"], id=table["id"])
    return stations.set_axis(pd.Index(names, name="name"))
