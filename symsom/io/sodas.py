"""Make a table of the contents of a SODAS file, in either of its two syntaxes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from symsom.table._cells import cell_error
from symsom.table.bounds import Bounds
from symsom.table.modal import from_entries
from symsom.table.numerals import Numerals

from .columns import RawTable, distinct, set_column, text_column
from .text import tidy

# A cell is None, a number, (lower, upper), or a list of (category number, weight), all as text.
SodasCell = None | str | tuple[str, str] | list[tuple[str, str]]


class SodasVariable(NamedTuple):
    label: str
    type: str
    categories: list[str]


def sodas_table(
    individuals: list[str], variables: list[SodasVariable], matrix: list[list[SodasCell]]
) -> RawTable:
    if len(matrix) != len(individuals):
        raise ValueError(f"there are {len(individuals)} individuals but {len(matrix)} rows of data")
    for individual, row in zip(individuals, matrix, strict=True):
        if len(row) != len(variables):
            raise ValueError(f"row {individual!r} has {len(row)} cells, not {len(variables)}")
    rows = pd.Index([tidy(name) for name in individuals])
    names = distinct([tidy(variable.label) for variable in variables])
    columns = [
        (name, _column([row[k] for row in matrix], variables[k], rows, name))
        for k, name in enumerate(names)
    ]
    return columns, rows


def _column(cells: list[SodasCell], variable: SodasVariable, rows: pd.Index, name: str) -> Any:
    kind = variable.type.lower().replace("-", "_")
    every_row = range(len(cells))

    def numbers(texts: list, owners: Sequence[int] = every_row) -> np.ndarray:
        def refuse(k: int, problem: str) -> ValueError:
            return cell_error(owners[k], rows, name, problem)

        return Numerals(".").convert(np.array(texts, dtype=object), refuse)

    def expect(*forms: type) -> None:
        for row, cell in enumerate(cells):
            if cell is not None and not isinstance(cell, forms):
                raise cell_error(row, rows, name, f"the cell does not suit the type {kind}")

    if kind in ("inter_cont", "inter_continue"):
        expect(str, tuple)
        pairs = [cell if isinstance(cell, tuple) else (cell, cell) for cell in cells]
        return Bounds(numbers([pair[0] for pair in pairs]), numbers([pair[1] for pair in pairs]))
    if kind in ("continue", "text", "texte"):
        expect(str)
        return numbers(cells) if kind == "continue" else text_column(cells)
    if kind not in ("nominal", "mult_nominal", "mult_nominal_modif"):
        raise ValueError(f"variable {name!r} has the unknown type {variable.type!r}")

    expect(str, list)
    entries = [
        (row, *entry)
        for row, cell in enumerate(cells)
        for entry in ([(cell, "1")] if isinstance(cell, str) else cell or ())
    ]
    owners, codes, weights = ([entry[k] for entry in entries] for k in range(3))
    chosen, categories = numbers(codes, owners), distinct([tidy(c) for c in variable.categories])
    if (bad := ~np.isin(chosen, np.arange(1, len(categories) + 1))).any():
        k = int(bad.argmax())
        raise cell_error(owners[k], rows, name, f"there is no category number {codes[k]}")
    labels = pd.Categorical.from_codes(chosen.astype(int) - 1, categories)
    modal = from_entries(owners, labels, numbers(weights, owners), rows, name)
    return modal if kind == "mult_nominal_modif" else set_column(modal)
