"""What each command does."""

import shutil
import sys
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sklearn.pipeline import Pipeline

import symsom

from .._estimators.base import unwrap
from ..io.write import FORMATS
from .arguments import METHODS, READING, given
from .inputs import Data, is_class, new_rows, training_data
from .outputs import RESULTS, assignments, check_not_input, staged, write_report, write_results
from .printing import describe

DEMO_REPORT = Path("symsom-demo.html")
DEMO_TITLE = "Breast cancer biopsies"


def demo(arguments: Namespace) -> None:
    biopsies = symsom.datasets.load_breast_cancer_intervals()
    data = Data(biopsies.data, biopsies.target)
    print(biopsies.DESCR.splitlines()[0], end="\n\n")
    model = symsom.SOM((5, 7), random_state=0).fit(data.X)
    print(describe(model, data.X, data.classes), end="\n\n")
    if arguments.out:
        with staged(arguments.out) as draft:
            written = write_results(model, data, draft, True, DEMO_TITLE)
        print(f"Wrote {', '.join(written)} in {arguments.out}")
    elif write_report(model, data, DEMO_REPORT, DEMO_TITLE):
        print(f"Wrote {DEMO_REPORT}: open it in a browser")


def fit(arguments: Namespace) -> None:
    check_not_input(arguments.file, *(arguments.out / name for name in RESULTS))
    with staged(arguments.out) as draft:  # first, so that a bad folder costs no training
        data = training_data(arguments)
        model = _estimator(arguments, data).fit(data.X, data.target).set_params(verbose=0)
        description = describe(unwrap(model), data.X, data.classes)
        written = write_results(model, data, draft, arguments.report, arguments.file.stem)
    print(f"{description}\n\nWrote {', '.join(written)} in {arguments.out}")


def predict(arguments: Namespace) -> None:
    if out := arguments.out:
        check_not_input(arguments.file, out)
        check_not_input(arguments.model, out)
    model, aggregator = symsom.load(arguments.model), None
    if isinstance(model, Pipeline):
        aggregator, model = model[0], model[-1]
    result = assignments(model, new_rows(arguments, unwrap(model), aggregator))
    if out:
        symsom.write_table(result, out, format=None if out.suffix.lower() in FORMATS else "csv")
        return
    with TemporaryDirectory() as folder:
        symsom.write_table(result, path := Path(folder, "assignments.csv"))
        with path.open("rb") as text:
            shutil.copyfileobj(text, sys.stdout.buffer)


def convert(arguments: Namespace) -> None:
    check_not_input(arguments.file, arguments.out)
    table = symsom.read_table(arguments.file, **given(arguments, READING))
    symsom.write_table(table, arguments.out, format=arguments.format)


def _estimator(arguments: Namespace, data: Data) -> Any:
    options = {"random_state": 0, "verbose": int(sys.stderr.isatty())}
    parameters: dict[str, Any] = options | given(arguments, METHODS[arguments.method])
    if parameters.get("weighting") == "none":
        parameters["weighting"] = None
    if "feature_weights" in parameters:
        parameters["feature_weights"] = dict(parameters["feature_weights"])
    if arguments.method != "map":
        if "n_groups" in parameters:
            parameters["n_clusters"] = parameters.pop("n_groups")
        return (symsom.KMeans if arguments.method == "hard" else symsom.FuzzyCMeans)(**parameters)
    layout = {name: parameters.pop(name) for name in ("lattice", "toroidal") if name in parameters}
    grid = symsom.Grid(*parameters.pop("grid", ()), **layout)
    if data.target is None:
        return symsom.SOM(grid, **parameters)
    supervised = symsom.SOMClassifier if is_class(data.target) else symsom.SOMRegressor
    return supervised(grid, **parameters)
