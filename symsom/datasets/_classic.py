"""The classic data sets of symbolic data analysis, which are downloaded on first use."""

from collections.abc import Hashable, Iterable, Sequence

import pandas as pd
from sklearn.utils import Bunch

from ..io import read_table
from . import _download
from ._download import Folder, download
from ._extracts import read_histograms

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

# The source files have no row names.
_CARS = (
    "Alfa 145, Alfa 156, Alfa 166, Aston Martin, Audi A3, Audi A6, Audi A8, BMW serie 3, "
    "BMW serie 5, BMW serie 7, Ferrari, Punto, Fiesta, Focus, Honda NSK, Lamborghini, Lancia Y, "
    "Lancia K, Maserati GT, Mercedes SL, Mercedes Classe C, Mercedes Classe E, Mercedes Classe S, "
    "Nissan Micra, Corsa, Vectra, Porsche, Twingo, Rover 25, Rover 75, Skoda Fabia, "
    "Skoda Octavia, Passat"
)
_FISH = (
    "Ageneiosusbrevifili, Cynodongibbus, Hopliasaimara, Potamotrygonhystrix, Leporinusfasciatus, "
    "Leporinusfrederici, Dorasmicropoeus, Platydorascostatus, Pseudoancistrusbarbatus, "
    "Semaprochilodusvari, Acnodonoligacanthus, Myleusrubripinis"
)
_CITIES = (
    "Amsterdam, Athens, Bahrain, Bombay, Cairo, Calcutta, Colombo, Copenhagen, Dubai, Frankfurt, "
    "Geneva, Hong Kong, Kuala Lumpur, Lisbon, London, Madras, Madrid, Manila, Mauritius, Mexico, "
    "Moscow, Munich, Nairobi, New Delhi, New York, Paris, Rome, San Francisco, Seoul, Singapore, "
    "Stockholm, Sydney, Tehran, Tokyo, Toronto, Vienna, Zurich"
)
_TALK = 'F. de Carvalho\'s talk "A batch self-organizing maps algorithm for interval-valued data"'
_KERNEL_CLUSTERING = (
    "Source: the GitHub repository Natandradesa/Kernel-Clustering-for-Interval-Data, which states "
    f"no licence. Its file has no row names: they are given by position, after {_TALK}."
)
_HISTDAWASS = "Source: the R package HistDAWass, by A. Irpino (GPL >= 2)."


def fetch_cars(*, data_home: Folder = None, mirror: str | None = None) -> Bunch:
    """Fetch 33 car models, with 8 intervals and 4 classes.

    Parameters
    ----------
    data_home : str or path-like, optional
        The cache folder: by default ``SYMSOM_DATA``, or else the user's cache.
    mirror : str, optional
        An address to use in place of ``https://raw.githubusercontent.com``.

    Returns
    -------
    Bunch
        ``data``, a DataFrame; ``target``, a categorical Series; and ``DESCR``.
    """
    table = read_table(download(_download.CARS, data_home, mirror))
    sizes = ["step", "length", "width", "height"]
    english = {"Utilitaria": "Utilitarian", "Ammiraglia": "Luxury", "Sportiva": "Sporting"}
    return _labelled(
        table,
        _CARS.split(", "),
        ["price", "engine_capacity", "top_speed", "acceleration", *sizes],
        table["category"].replace(english),
        "Cars: 33 models x 8 intervals, each the range over a model's versions, in 4 classes.",
        _KERNEL_CLUSTERING,
        "Notes: step is the wheelbase. It, length, width and height almost always have zero "
        "width. Variables and classes are renamed from the Italian.",
    )


def fetch_fish(*, data_home: Folder = None, mirror: str | None = None) -> Bunch:
    """Fetch 12 freshwater fish species, with 13 intervals and 4 diets.

    Parameters
    ----------
    data_home : str or path-like, optional
        The cache folder: by default ``SYMSOM_DATA``, or else the user's cache.
    mirror : str, optional
        An address to use in place of ``https://raw.githubusercontent.com``.

    Returns
    -------
    Bunch
        ``data``, a DataFrame; ``target``, a categorical Series; and ``DESCR``.
    """
    organs = ["muscle", "intestine", "stomach", "gills", "liver", "kidneys"]
    ratios = [f"{organ}_muscle" for organ in ("liver", "kidneys", "gills", "intestine", "stomach")]
    return _labelled(
        read_table(download(_download.FISH, data_home, mirror)),
        _FISH.split(", "),
        ["length", "weight", *organs, *ratios],
        ["Carnivorous"] * 4 + ["Omnivorous"] * 2 + ["Detritivorous"] * 4 + ["Herbivorous"] * 2,
        "Freshwater fish: 12 species x 13 intervals, in 4 classes by diet. The variables are "
        "length, weight, a measurement on six organs, and five organs' ratios to muscle.",
        _KERNEL_CLUSTERING,
        "Notes: the fourth species is carnivorous here, as in the talk; the file says omnivorous.",
    )


def fetch_city_temperatures(*, data_home: Folder = None, mirror: str | None = None) -> Bunch:
    """Fetch the monthly temperature ranges of 37 cities, in 4 classes.

    Parameters
    ----------
    data_home : str or path-like, optional
        The cache folder: by default ``SYMSOM_DATA``, or else the user's cache.
    mirror : str, optional
        An address to use in place of ``https://raw.githubusercontent.com``.

    Returns
    -------
    Bunch
        ``data``, a DataFrame; ``target``, a categorical Series; and ``DESCR``.
    """
    table = read_table(download(_download.CITIES, data_home, mirror))
    return _labelled(
        table,
        _CITIES.split(", "),
        MONTHS,
        table["category"].astype(int),
        "City temperatures: 37 cities x 12 monthly [minimum, maximum] intervals, in °C. Class 1 "
        "lies mostly within 40° of the equator and class 2 beyond; Mauritius (3) and Tehran (4) "
        "stand alone.",
        _KERNEL_CLUSTERING,
        "Notes: the talk speaks of 34 cities and lists 33, which are these without Mauritius, "
        "Nairobi, Singapore and Tehran. The names Nairobi and Singapore are unconfirmed.",
    )


def fetch_china_temperatures(*, data_home: Folder = None, mirror: str | None = None) -> Bunch:
    """Fetch quarterly temperature ranges for 899 Chinese station-years, in 6 regions.

    Needs the ``r`` extra.

    Parameters
    ----------
    data_home : str or path-like, optional
        The cache folder: by default ``SYMSOM_DATA``, or else the user's cache.
    mirror : str, optional
        An address to use in place of ``https://raw.githubusercontent.com``.

    Returns
    -------
    Bunch
        ``data``, a DataFrame; ``target``, a categorical Series; and ``DESCR``.
    """
    table = read_table(download(_download.CHINA, data_home, mirror))
    return _labelled(
        table,
        table.index,
        ["q1", "q2", "q3", "q4"],
        table["GeoReg"],
        "China temperatures: 899 rows, each a station in a year from 1974 to 1988, x 4 quarterly "
        "intervals in °C. The classes are 6 regions.",
        "Source: ChinaTemp in the R package MAINT.Data (GPL-2); Brito and Duarte Silva, 2012.",
        "Notes: the table is nearly one-dimensional, which makes it hard on maps.",
    )


def fetch_blood(*, data_home: Folder = None, mirror: str | None = None) -> Bunch:
    """Fetch 3 histograms of blood measurements for 14 groups of patients.

    Needs the ``r`` extra.

    Parameters
    ----------
    data_home : str or path-like, optional
        The cache folder: by default ``SYMSOM_DATA``, or else the user's cache.
    mirror : str, optional
        An address to use in place of ``https://raw.githubusercontent.com``.

    Returns
    -------
    Bunch
        ``data``, a DataFrame, and ``DESCR``.
    """
    path = download(_download.HISTOGRAMS, data_home, mirror)
    return Bunch(
        data=read_histograms(path, "BLOOD"),
        DESCR="Blood: 14 groups of patients, by sex and age, x 3 histograms of cholesterol, "
        f"haemoglobin and haematocrit.\n\n{_HISTDAWASS} From Billard and Diday, 2006."
        "\n\nNotes: the bins differ from cell to cell.",
    )


def fetch_age_pyramids(*, data_home: Folder = None, mirror: str | None = None) -> Bunch:
    """Fetch 3 histograms of age in 2014 for 228 countries and areas, and the world.

    Needs the ``r`` extra.

    Parameters
    ----------
    data_home : str or path-like, optional
        The cache folder: by default ``SYMSOM_DATA``, or else the user's cache.
    mirror : str, optional
        An address to use in place of ``https://raw.githubusercontent.com``.

    Returns
    -------
    Bunch
        ``data``, a DataFrame, and ``DESCR``.
    """
    path = download(_download.HISTOGRAMS, data_home, mirror)
    return Bunch(
        data=read_histograms(path, "Age_Pyramids_2014"),
        DESCR="Age pyramids: 229 rows x 3 histograms of age in 2014, for both sexes, males and "
        f"females.\n\n{_HISTDAWASS} The figures are the US Census Bureau's."
        "\n\nNotes: the row WORLD is the total, not a country. Some bins are empty.",
    )


def _labelled(
    table: pd.DataFrame,
    rows: Sequence[Hashable],
    variables: Sequence[str],
    classes: Iterable[Hashable],
    *paragraphs: str,
) -> Bunch:
    """Name the rows and variables of a table whose last column is its class."""
    index = pd.Index(rows, name="name")
    return Bunch(
        data=table.iloc[:, :-1].set_axis(list(variables), axis=1).set_axis(index),
        target=pd.Series(list(classes), index, dtype="category", name="class"),
        DESCR="\n\n".join(paragraphs),
    )
