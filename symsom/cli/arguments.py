"""The commands and their options. An option that is not given keeps the library's default."""

import re
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from .. import __version__

NAMES: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "NAME"}

READING: dict[str, dict[str, Any]] = {
    "select": {"metavar": "NAME", "help": "the R object or the sheet to read"},
    "inverted": {"choices": ["raise", "swap"], "help": "what to do where lower > upper"},
    "half-missing": {
        "action": "store_const",
        "const": "missing",
        "help": "read an interval with one bound as a gap",
    },
    "center-range": {"nargs": 2, "metavar": "WORD", "help": "c r pairs the columns x_c and x_r"},
    "encoding": {"help": "of a text file, such as cp1251"},
    "delimiter": {
        "type": lambda text: "\t" if text == r"\t" else text,
        "help": r"the character between fields; \t is a tab",
    },
    "decimal": {"metavar": "MARK", "help": "the decimal mark: a point or a comma"},
    "header": {"type": int, "metavar": "LINE", "help": "the line of the column names, from 1"},
    "names": NAMES | {"help": "column names for a file that has none"},
    "text": NAMES | {"help": "columns to keep as text whatever they hold"},
}


def _shape(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"\s*(\d+)\s*[xX×,]\s*(\d+)\s*", text)):
        raise ArgumentTypeError(f"{text!r} is not ROWSxCOLUMNS, such as 5x8")
    return int(match[1]), int(match[2])


def _weight(text: str) -> tuple[str, float]:
    name, _, weight = text.rpartition("=")
    with suppress(ValueError):
        if name:
            return name, float(weight)
    raise ArgumentTypeError(f"{text!r} is not NAME=W, such as price=2.5")


# A `dest` is the name of the estimator's parameter, or the grid's.
SHARED: dict[str, dict[str, Any]] = {
    "distance": {
        "help": "euclidean (the default), cityblock, hausdorff, wasserstein, kl or mahalanobis"
    },
    "weighting": {"choices": ["auto", "product", "sum", "none"], "help": "default: auto"},
    "weight": {
        **NAMES,
        "dest": "feature_weights",
        "type": _weight,
        "metavar": "NAME=W",
        "help": "set a variable's weight; at 0 it is only described",
    },
    "groups": {"dest": "n_groups", "type": int, "metavar": "K", "help": "a map suggests a number"},
    "scope": {"choices": ["global", "local"], "help": "one set of weights, or one for each unit"},
    "weight-by": {"choices": ["variable", "component"], "help": "component: location and spread"},
    "beta": {"type": float, "help": "the exponent of sum weights"},
    "reg": {"type": float, "help": "bounds the weights; 0 leaves them free"},
    "no-scale": {"dest": "scale", "action": "store_false", "help": "keep the variables' own units"},
    "init": {"help": "random, or the default: pca for a map and k-means++ for a clustering"},
    "restarts": {"dest": "n_init", "type": int, "metavar": "N", "help": "the best one is kept"},
    "seed": {"dest": "random_state", "type": int, "metavar": "N", "help": "default: 0"},
    "threads": {"dest": "n_jobs", "type": int, "metavar": "N", "help": "default: every core"},
}
MAP: dict[str, dict[str, Any]] = {
    "grid": {"type": _shape, "metavar": "ROWSxCOLUMNS", "help": "by default, sized from the data"},
    "lattice": {"choices": ["rectangular", "hexagonal"]},
    "toroidal": {"action": "store_true", "help": "opposite edges meet"},
    "epochs": {"dest": "n_epochs", "type": int, "metavar": "N", "help": "default: 30"},
    "radius": {"type": float, "nargs": 2, "metavar": ("T_MAX", "T_MIN")},
    "assignment": {"choices": ["auto", "nearest", "neighborhood"]},
}
HARD: dict[str, dict[str, Any]] = {
    "clusters": {"dest": "n_clusters", "type": int, "metavar": "K", "help": "default: 8"},
    "max-iter": {"type": int, "metavar": "N", "help": "the most passes; default: 300"},
}
FUZZY: dict[str, dict[str, Any]] = {
    "fuzzifier": {"type": float, "help": "above 1; the larger, the softer"}
}
RECORDS: dict[str, dict[str, Any]] = {
    "kind": {"choices": ["interval", "histogram", "mean"], "help": "what numbers become"},
    "quantiles": {"type": float, "nargs": 2, "metavar": ("LOW", "HIGH"), "help": "default: 0 1"},
    "min-count": {"type": int, "metavar": "N", "help": "the fewest records that make a row"},
}
METHODS = {"map": SHARED | MAP, "hard": SHARED | HARD, "fuzzy": SHARED | HARD | FUZZY}


class Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"symsom: error: {message} (see {self.prog} --help)\n")

    def add_options(self, title: str, options: dict[str, dict[str, Any]]) -> None:
        group = self.add_argument_group(title, argument_default=SUPPRESS)
        for name, settings in options.items():
            group.add_argument(f"--{name}", **settings)


def given(arguments: Namespace, options: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Return those of these options that were given, as the library's keyword arguments."""
    keywords = (own.get("dest", name.replace("-", "_")) for name, own in options.items())
    return {keyword: getattr(arguments, keyword) for keyword in keywords if keyword in arguments}


def parse(argv: Sequence[str] | None) -> Namespace:
    parser = Parser("symsom", description="Map and cluster tables of intervals and histograms.")
    parser.add_argument("--version", action="version", version=f"symsom {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> Parser:
        return commands.add_parser(name, help=purpose, description=f"{purpose.capitalize()}.")

    demo = command("demo", "train a map on bundled data, and show it")
    demo.add_argument("--out", type=Path, metavar="FOLDER", help="write all that fit writes")

    fit = command("fit", "train a map or a clustering on a table")
    fit.add_argument("file", type=Path, metavar="FILE", help="CSV, Excel, Parquet, SODAS or R")
    fit.add_argument("--out", type=Path, required=True, metavar="FOLDER", help="for the results")
    fit.add_argument("--method", choices=list(METHODS), default="map", help="default: map")
    fit.add_argument("--label", metavar="NAME", help="a class column: compared with, not fitted")
    fit.add_argument("--target", metavar="NAME", help="a column for a supervised map to predict")
    fit.add_argument("--by", **NAMES, default=[], help="make one row of the records with each key")
    fit.add_argument("--drop", **NAMES, default=[], help="columns to leave out")
    fit.add_argument("--category", **NAMES, default=[], help="columns to fit as categories")
    fit.add_argument("--no-report", dest="report", action="store_false", help="skip report.html")
    fit.add_options("with --by", RECORDS)
    fit.add_options("any method", SHARED)
    fit.add_options("a map", MAP)
    fit.add_options("a hard or fuzzy clustering", HARD | FUZZY)

    predict = command("predict", "place a table's rows with a saved model")
    predict.add_argument("model", type=Path, metavar="MODEL", help="a saved model")
    predict.add_argument("file", type=Path, metavar="FILE", help="it may have other columns too")
    predict.add_argument("--out", type=Path, metavar="FILE", help="by default, CSV is printed")

    convert = command("convert", "write a table in another format")
    convert.add_argument("file", type=Path, metavar="FILE")
    convert.add_argument(
        "out", type=Path, metavar="OUT", help="a .csv, .tsv, .xlsx or .parquet file"
    )
    convert.add_argument(
        "--format", choices=["csv", "rsda", "excel", "parquet"], help="instead of OUT's"
    )

    for placing in fit, predict:
        placing.add_argument("--id", metavar="NAME", help="the column that names the rows")
    for reader in fit, predict, convert:
        reader.add_options("reading FILE", READING)
    arguments = parser.parse_args(argv)
    if arguments.command == "fit":
        _check_fit(fit, arguments)
    return arguments


def _check_fit(fit: Parser, arguments: Namespace) -> None:
    for name, settings in (MAP | HARD | FUZZY | RECORDS).items():
        if given(arguments, {name: settings}):
            methods = [method for method in METHODS if name in METHODS[method]]
            if name in RECORDS and not arguments.by:
                fit.error(f"--{name} needs --by")
            if methods and arguments.method not in methods:
                fit.error(f"--{name} needs --method {' or '.join(methods)}")
    if arguments.target is not None and arguments.method != "map":
        fit.error("--target needs --method map")
    if arguments.by and arguments.id is not None:
        fit.error("with --by the keys name the rows: omit --id")
    if "n_groups" in arguments and "n_clusters" in arguments:
        fit.error("the groups of a clustering are its clusters: omit --groups")
