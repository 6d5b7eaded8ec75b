"""Download pinned third-party files into a cache."""

import os
from pathlib import Path
from typing import NamedTuple

import pooch

GITHUB = "https://raw.githubusercontent.com"

Folder = str | os.PathLike[str] | None


class Remote(NamedTuple):
    path: str  # owner/repository/commit/file
    sha256: str


_KERNEL_CLUSTERING = (
    "Natandradesa/Kernel-Clustering-for-Interval-Data/"
    "dd4995098d64fc5d6c58255ea33493200c400532/datasets"
)
_WMO = (
    "wmo-im/WMO-climatological-normals-CLINO/"
    "59660ef6e3d8d6ff8aa1b7afd88fc3a53fbf3fc5/data/data-composite-primary-parameters"
)
CARS = Remote(
    f"{_KERNEL_CLUSTERING}/car_models.txt",
    "bd860d056c39b1831e0b2bd6fb31cd4886c887e435aea87dff1a2b7121d363ae",
)
CITIES = Remote(
    f"{_KERNEL_CLUSTERING}/city_temperature.txt",
    "2fc373a14d2a4f27056d03cdb06016a73f1c372951ed39e85975279382baf062",
)
FISH = Remote(
    f"{_KERNEL_CLUSTERING}/freshwater_fish.txt",
    "dd1ba802f991b1ad63ea0ee3edb5336f4aa239db311d5441fbf5b7b324623f36",
)
HISTOGRAMS = Remote(
    "cran/HistDAWass/268491abb853b1676198a051c43e1ad773ad7578/data/HData.RData",
    "602ad719f326f465f4b103d3ef26062620e70f972b8a0dc0ee4296d45bf3568b",
)
CHINA = Remote(
    "cran/MAINT.Data/1c22746242c185817ecb40138120a47008a7158a/data/ChinaTemp.RData",
    "d6d803cc46f054752d65659312bcaf985ba03addb969ec021df8c4a4a8e20358",
)
DAILY_MINIMA = Remote(
    f"{_WMO}/wmo_normals_9120_TMIN.csv",
    "29c86730585e740883efc1cd37a363263951bf0415cfda404bbba6c99ab35012",
)
DAILY_MAXIMA = Remote(
    f"{_WMO}/wmo_normals_9120_TMAX.csv",
    "af7eea89323641772203e53824b8be20dc70785f13eb00a27140dbdd69c44574",
)


def download(remote: Remote, data_home: Folder, mirror: str | None) -> Path:
    """Return the cached file, downloading it first if it is absent or damaged."""
    folder = data_home or os.environ.get("SYMSOM_DATA") or pooch.os_cache("symsom")
    target = Path(folder).expanduser().absolute() / Path(remote.path).name
    if mirror is not None and not str(mirror).startswith(("http://", "https://")):
        raise ValueError(f"mirror must be an http:// or https:// address, not {mirror!r}")
    url = f"{(mirror or GITHUB).rstrip('/')}/{remote.path}"
    advice = f"Get {GITHUB}/{remote.path} another way and save it as {target}, or pass mirror=."
    try:
        pooch.retrieve(url, f"sha256:{remote.sha256}", target.name, target.parent)
    except OSError as error:
        raise OSError(f"could not download {url} ({type(error).__name__}). {advice}") from error
    except ValueError as error:
        raise ValueError(f"could not use {url}: {error} {advice}") from error
    return target
