"""Read a new frame by the columns that a fit saw, and guess only where it has others."""

from collections.abc import Hashable, Sequence
from contextlib import suppress

import pandas as pd

from .._types import Cells
from ..table import as_symbolic
from ..table._pandas import column_arrays, interval_bounds
from ..table.bounds import Bounds, assemble
from ..table.pairing import find_pairs
from .inputs import Inputs
from .labels import LabelIndex
from .variables import Number, Variable, holds_numbers, to_floats


def match_frame(
    frame: pd.DataFrame, variables: Sequence[Variable], inputs: Inputs, owner: str
) -> pd.DataFrame:
    """Return a frame of just these variables, in their order, or say how it differs."""
    names, columns = frame.columns.tolist(), column_arrays(frame)
    wanted = [variable.name for variable in variables]
    if names == wanted and all(v.accepts(c) for v, c in zip(variables, columns, strict=True)):
        return frame

    found: dict[Hashable, Cells] = {}
    unused = dict.fromkeys(range(len(names)))
    given = LabelIndex(names)
    places = range(len(names)) if tuple(names) == inputs.columns else given.find(inputs.columns)
    for name, lower, upper in inputs.pairs:
        both = {places[lower]: None, places[upper]: None}
        if len(both) == 2 and all(k in unused and holds_numbers(columns[k]) for k in both):
            found[name] = Bounds(*(to_floats(columns[k]) for k in both))
            del unused[places[lower]], unused[places[upper]]
    for variable, k in zip(variables, given.find(wanted), strict=True):
        if variable.name not in found and k in unused and variable.accepts(columns[k]):
            found[variable.name] = columns[k]
            del unused[k]

    missing = [name for name in wanted if name not in found]
    if missing or unused:
        rest = frame.iloc[:, list(unused)]
        guessed, unexpected = _guess(as_symbolic(rest) if missing else rest, missing)
        found |= guessed
        if unexpected or len(found) < len(wanted):
            raise ValueError(
                f"X does not have the variables that {owner} was fitted on: missing "
                f"{_listed([name for name in missing if name not in found])}, "
                f"unexpected {_listed(unexpected)}"
            )
    for variable in variables:  # a reader keeps as text the digits of what looks like a code
        if isinstance(variable, Number) and found[variable.name].dtype.kind in "OU":
            with suppress(ValueError, TypeError):
                found[variable.name] = pd.to_numeric(found[variable.name])
    return assemble([(name, found[name]) for name in wanted], frame.index, "raise")


def _guess(table: pd.DataFrame, wanted: list[Hashable]) -> tuple[dict[Hashable, Cells], list]:
    """Return the cells of those variables that a table has, and its other columns' names."""
    names, columns = table.columns.tolist(), column_arrays(table)
    given = LabelIndex(names)
    places = dict(zip(wanted, given.find(wanted), strict=True))
    found = {name: columns[k] for name, k in places.items() if k >= 0}
    used = set(places.values())
    # A file's reader may have taken two numbers for an interval, or a variable for the row names.
    missing = [name for name in wanted if name not in found]
    for pair in find_pairs(tuple(missing)):
        [k] = given.find([pair.variable])
        if k >= 0 and k not in used and isinstance(columns[k].dtype, pd.IntervalDtype):
            found[missing[pair.lower]], found[missing[pair.upper]] = interval_bounds(columns[k])
            used.add(k)
    for name in missing:
        if name is not None and name in table.index.names:
            found.setdefault(name, table.index.get_level_values(name).array)
    return found, [name for k, name in enumerate(names) if k not in used]


def _listed(names: list[Hashable]) -> str:
    return f"{names[:20]}" + f" and {len(names) - 20:,} more" * (len(names) > 20)
