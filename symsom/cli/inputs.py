"""Read a command's file, and give its columns the roles that the options name."""

import re
import warnings
from argparse import Namespace
from collections.abc import Iterable
from typing import Any, NamedTuple

import pandas as pd

import symsom

from .._estimators.base import Estimator
from ..io.roles import is_whole, may_be_identifier
from ..table.notation import sample
from ..table.pairing import find_pairs
from .arguments import READING, RECORDS, given

MAX_CATEGORIES = 1000  # of a text column of records, unless --category asks for it
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{4}|\d\d?:\d\d")


class Data(NamedTuple):
    X: pd.DataFrame
    classes: pd.Series | None = None
    target: pd.Series | None = None
    aggregator: Any = None


def read(arguments: Namespace, labels: Iterable[Any] = ()) -> pd.DataFrame:
    """Read FILE. The columns of `labels` stay text, though they hold 01 or 18-24."""
    options = given(arguments, READING)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*looks like an identifier")  # it may yet be dropped
        table = symsom.read_table(arguments.file, **options)
        if misread := [name for name in labels if name in table and not is_text(table[name])]:
            options["text"] = [*options.get("text", ()), *misread]
            table = symsom.read_table(arguments.file, **options)
    if (name := getattr(arguments, "id", None)) is not None:
        table = _with_columns(table, {"id": [name]}).set_index(name)
    return table


def is_text(values: pd.Series | pd.Index) -> bool:
    return pd.api.types.infer_dtype(values) in ("string", "categorical")


def training_data(arguments: Namespace) -> Data:
    """Split FILE into what is fitted, the classes and the target."""
    label, target = ([] if name is None else [name] for name in (arguments.label, arguments.target))
    named = {"label": label, "target": target, "by": arguments.by}
    named |= {"drop": arguments.drop, "category": arguments.category}
    table = _with_columns(read(arguments, label + arguments.category), named)
    table = table.astype(dict.fromkeys(arguments.category, "category"))
    X = table.drop(columns=[*label, *target, *arguments.by, *arguments.drop])
    weighted = dict(getattr(arguments, "feature_weights", ()))
    for name, column in X.items():
        if name not in weighted and may_be_identifier(name, column.array):
            _warn(f"{name!r} looks like an identifier, but is fitted: name it with --id or --drop")
    aggregator = None
    if arguments.by:
        records, options = _keyed(table, arguments.by), given(arguments, RECORDS)
        kinds = _kinds(X, options.pop("kind", "interval"))
        aggregator = symsom.Aggregator(arguments.by, kinds, **options).fit(records)
        X = _summarised(records, aggregator)
        kinds = {name: "category" if is_class(table[name]) else "mean" for name in target}
        if kinds := kinds | dict.fromkeys(label, "category"):
            table = symsom.aggregate(records, arguments.by, kinds).reindex(X.index)
    elif texts := [name for name in X if X[name].dtype != "category" and is_text(X[name])]:
        raise ValueError(
            f"there is text in {texts}: name each with --label, --id, --drop or --category"
        )
    classes = label or [name for name in target if is_class(table[name])]
    known, y = (table[names[0]] if names else None for names in (classes, target))
    return Data(X, known, y, aggregator)


def is_class(target: pd.Series) -> bool:
    return is_text(target) or target.dtype.kind == "b"


def new_rows(arguments: Namespace, model: Estimator, aggregator: Any) -> pd.DataFrame:
    """Return those columns of FILE that are a model's variables, or that make them."""
    variables = model.prototypes_
    if not isinstance(variables, pd.DataFrame):  # it was fitted on an array, and goes by position
        return read(arguments)
    labels = [
        name
        for name, column in variables.items()
        if (column.dtype == "category" or (aggregator and column.dtype == "modal"))
        and is_text(pd.Index(column.dtype.categories))
    ]
    table = read(arguments, labels)
    if aggregator is not None:
        keys = aggregator.by if isinstance(aggregator.by, list) else [aggregator.by]
        keys = [key for key in keys if isinstance(key, str)]
        # The reader may have taken a column of a few records for their names.
        columns = keys + [name for name in table.index.names if name in variables]
        return _summarised(_keyed(_with_columns(table, {"by": columns}), keys), aggregator)
    # The reader may take two of the model's numbers for an interval, or one for the row names.
    names = list(model._fitted.encoding.inputs.columns)
    sources = {names[k]: pair.variable for pair in find_pairs(names) for k in pair[1:3]}
    present = {*table, *table.index.names}
    if lacking := [name for name in names if not {name, sources.get(name, name)} & present]:
        raise ValueError(f"{arguments.file} lacks the model's variables {lacking}")
    wanted = {name if name in present else sources[name] for name in names}
    return table[[name for name in table if name in wanted]]


def _with_columns(table: pd.DataFrame, named: dict[str, list[str]]) -> pd.DataFrame:
    """Check the names that each option gives. One that names the rows becomes a column too."""
    for option, names in named.items():
        for name in names:
            if name in table.index.names and name not in table:
                table = table.assign(**{name: table.index.get_level_values(name)})
            elif name not in table:
                raise ValueError(f"--{option} {name!r} is not among the columns {list(table)}")
    return table


def _keyed(records: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    if missing := records[keys].isna().any(axis=1).sum():
        _warn(f"{missing:,} of the records have no {' or no '.join(keys)}, and are left out")
    whole = {key: "Int64" for key in keys if is_whole(records[key].array)}  # gaps made them floats
    return records.astype(whole).reset_index(drop=True)


def _summarised(records: pd.DataFrame, aggregator: Any) -> pd.DataFrame:
    rows = aggregator.transform(records)  # the keyless records are quicker to drop as one row
    return rows[rows.index.to_frame().notna().all(axis=1).to_numpy()]


def _kinds(records: pd.DataFrame, numbers: str) -> dict[Any, str]:
    """Say what each column of records becomes, and which are left out."""
    kinds, others = {}, []
    for name, column in records.items():
        if column.dtype.kind in "iufm":
            kinds[name] = numbers
        elif column.dtype == "category" or (
            is_class(column)
            and not all(map(_DATE.match, sample(column.values)))
            and column.nunique() <= min(MAX_CATEGORIES, max(10, len(column) / 2))
        ):
            kinds[name] = "modal"
        else:
            others.append(name)
    if others:
        _warn(f"{others} hold dates, symbolic cells or too many different texts, and are left out")
    return kinds


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=1)
