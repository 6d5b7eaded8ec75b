"""What each command does."""

import shutil
import sys
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

import symsom

from .arguments import METHODS, READING, given
from .outputs import RESULTS, assignments, spare, staged, write_report, write_results
from .printing import describe

DEMO_REPORT = Path("symsom-demo.html")


def demo(arguments: Namespace) -> None:
    biopsies = symsom.datasets.load_breast_cancer_intervals()
    X, classes = biopsies.data, biopsies.target
    print(biopsies.DESCR.splitlines()[0], end="\n\n")
    model = symsom.SOM((5, 7), random_state=0).fit(X)
    print(describe(model, X, classes), end="\n\n")
    if arguments.out:
        with staged(arguments.out) as draft:
            written = write_results(model, X, classes, draft, report=True)
        print(f"Wrote {', '.join(written)} in {arguments.out}")
    elif write_report(model, X, classes, DEMO_REPORT):
        print(f"Wrote {DEMO_REPORT}: open it in a browser")


def fit(arguments: Namespace) -> None:
    spare(arguments.file, *(arguments.out / name for name in RESULTS))
    with staged(arguments.out) as draft:  # first, so that a bad folder costs no training
        X, classes = _variables(_read(arguments), arguments)
        model = _estimator(arguments).fit(X).set_params(verbose=0)
        description = describe(model, X, classes)
        written = write_results(model, X, classes, draft, arguments.report)
    print(f"{description}\n\nWrote {', '.join(written)} in {arguments.out}")


def predict(arguments: Namespace) -> None:
    if arguments.out:
        spare(arguments.file, arguments.out)
        spare(arguments.model, arguments.out)
    model, table = symsom.load(arguments.model), _read(arguments)
    if isinstance(fitted := model.prototypes_, pd.DataFrame):
        # Without the category "x", a column of "1", "2" and "x" would be read as numbers.
        misread = [
            name
            for name, column in fitted.select_dtypes("category").items()
            if _is_text(column.cat.categories) and name in table and not _is_text(table[name])
        ]
        if misread:
            table = _read(arguments, text=[*getattr(arguments, "text", []), *misread])
        table = table[[name for name in fitted if name in table]]
        if lacking := [name for name in fitted if name not in table]:
            raise ValueError(f"{arguments.file} lacks the model's variables {lacking}")
    memberships = model.predict_proba(table) if hasattr(model, "predict_proba") else None
    result = assignments(model, table.index, model.predict(table), memberships)
    if arguments.out:
        symsom.write_table(result, arguments.out, format=_format_of(arguments.out))
        return
    with TemporaryDirectory() as folder:
        symsom.write_table(result, path := Path(folder, "assignments.csv"))
        with path.open("rb") as text:
            shutil.copyfileobj(text, sys.stdout.buffer)


def convert(arguments: Namespace) -> None:
    spare(arguments.file, arguments.out)
    symsom.write_table(_read(arguments), arguments.out, format=arguments.format)


def _format_of(path: Path) -> Any:
    return None if path.suffix.lower() in (".parquet", ".pq") else "csv"


def _read(arguments: Namespace, **overrides: Any) -> pd.DataFrame:
    return symsom.read_table(arguments.file, **given(arguments, READING) | overrides)


def _is_text(values: pd.Series | pd.Index) -> bool:
    return pd.api.types.infer_dtype(values) in ("string", "categorical")


def _variables(table: pd.DataFrame, arguments: Namespace) -> tuple[pd.DataFrame, pd.Series | None]:
    """Split a table into what is fitted and the classes."""
    label = [] if arguments.label is None else [arguments.label]
    if arguments.label is not None and table.index.name == arguments.label not in table:
        table = table.assign(**{arguments.label: table.index})
    named = {"label": label, "drop": arguments.drop, "category": arguments.category}
    for option, names in named.items():
        for name in names:
            if name not in table:
                raise ValueError(f"--{option} {name!r} is not among the columns {list(table)}")
    X = table.astype(dict.fromkeys(arguments.category, "category"))
    X = X.drop(columns=[*label, *arguments.drop])
    if texts := [name for name in X if X[name].dtype != "category" and _is_text(X[name])]:
        raise ValueError(f"there is text in {texts}: name each with --label, --drop or --category")
    return X, table[arguments.label] if label else None


def _estimator(arguments: Namespace) -> Any:
    options = {"random_state": 0, "verbose": int(sys.stderr.isatty())}
    parameters: dict[str, Any] = options | given(arguments, METHODS[arguments.method])
    if parameters.get("weighting") == "none":
        parameters["weighting"] = None
    if arguments.method != "map":
        return (symsom.KMeans if arguments.method == "hard" else symsom.FuzzyCMeans)(**parameters)
    layout = {name: parameters.pop(name) for name in ("lattice", "toroidal") if name in parameters}
    return symsom.SOM(symsom.Grid(*parameters.pop("grid", ()), **layout), **parameters)
