"""Make the folder of third-party data that SYMSOM_TEST_DATA names, from pinned public addresses.

upstream/  the files that symsom.datasets downloads, under their paths on GitHub
formats/   files as this field's users have them
tables/    plain CSV tables made from those. Their hashes are pinned too, so a reader that begins
           to misread a file cannot pass by being compared with itself.
"""

import argparse
import tomllib
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from symsom import HistogramDtype, datasets, read_table
from symsom.datasets import _download
from symsom.datasets._download import Remote, download

PINS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def flat(table):
    """An interval as two columns, or a histogram as a line for each bin."""
    if isinstance(table.dtypes.iloc[0], HistogramDtype):
        bins = [
            (name, variable, *values)
            for name, row in table.iterrows()
            for variable, cell in row.items()
            for values in zip(cell.lower, cell.upper, cell.shares, strict=True)
        ]
        columns = ["name", "variable", "lower", "upper", "weight"]
        return pd.DataFrame(bins, columns=columns).set_index("name")
    columns = {}
    for name, cells in table.select_dtypes("interval").items():
        columns |= {f"{name}_lower": cells.array.left, f"{name}_upper": cells.array.right}
    return pd.DataFrame({name: np.asarray(c) for name, c in columns.items()}, table.index)


def labelled(table, classes):
    result = flat(table)
    result.insert(0, "class", list(classes))
    return result


def tables(folder, mirror, cache):
    def fetch(name):
        return getattr(datasets, f"fetch_{name}")(data_home=cache, mirror=mirror)

    def read(name):
        return read_table(folder / "formats" / name, inverted="swap", encoding="cp1252")

    for name, source in {"car": "cars", "fish": "fish", "china_temp": "china_temperatures"}.items():
        found = fetch(source)
        yield name, labelled(found.data, found.target)

    found = fetch("city_temperatures")
    cities = labelled(found.data, found.target).drop(["Nairobi", "Singapore", "Tehran"])
    yield "cities33", cities.drop("Mauritius")
    cities.loc["Mauritius", "class"] = 1  # a guess at the city that de Carvalho does not list
    yield "cities34", cities

    found = fetch("climate_normals")
    stations = flat(found.data)
    yield "wmo_stations", stations
    yield "wmo_stations_meta", found.stations
    yield "wmo_stations_sample492", stations.iloc[np.arange(492) * len(stations) // 492]

    yield "hist_blood", flat(fetch("blood").data)
    yield "hist_age_pyramids_2014", flat(fetch("age_pyramids").data)
    histograms = download(_download.HISTOGRAMS, cache, mirror)
    yield "hist_agronomique", flat(read_table(histograms, select="Agronomique"))

    for name, source, column in [
        ("fungi", "minmax_columns/fungi.txt", "category"),
        ("iris_intervals", "minmax_columns/iris.txt", "category"),
        ("horses", "sodas_sds/chevaux.sds", "Catégorie"),
        ("mushroom", "rsda_csv/mushroom_interval.csv", "Edibility"),
    ]:
        table = read(source)
        yield name, labelled(table, table[column])
    table = read("sodas_xml/abalone.xml")
    yield "abalone", labelled(table, table.index.str[0])


def fill(folder, mirror, cache):
    for remote in vars(_download).values():
        if isinstance(remote, Remote):
            target = folder / "upstream" / remote.path
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(download(remote, cache, mirror).read_bytes())
    for name, files in PINS["formats"].items():
        for pin in files.items():
            download(Remote(*pin), folder / "formats" / name, mirror)
    (folder / "tables").mkdir()
    for name, table in tables(folder, mirror, cache):
        text = table.to_csv(index_label="name", float_format="%.12g", lineterminator="\n").encode()
        if (found := sha256(text).hexdigest()) != PINS["tables"][name]:
            raise SystemExit(f"the table {name} has changed: its hash is now {found}")
        (folder / "tables" / f"{name}.csv").write_bytes(text)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="it must not exist yet")
    parser.add_argument("--mirror", help=f"an address to use in place of {_download.GITHUB}")
    options = parser.parse_args()
    if options.folder.exists():
        parser.error(f"{options.folder} exists")
    options.folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=options.folder.parent) as scratch:
        fill(Path(scratch, "data"), options.mirror, scratch)
        Path(scratch, "data").rename(options.folder)
