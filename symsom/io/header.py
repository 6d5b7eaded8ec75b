"""Find the header among the first rows of a sheet, and the columns that its names single out."""

from itertools import compress

from symsom.table.notation import is_bare_intervals, is_symbolic
from symsom.table.numerals import MISSING, is_number, plain
from symsom.table.pairing import BOUND_WORDS

from .options import Options
from .rsda import marker

ROW_NAMES = frozenset({"name", "names", "concept", "rowname", "rownames", "row.names", "row_name"})
FIRST_COLUMN_ROW_NAMES = ROW_NAMES | {
    "",
    "unnamed: 0",
    "id",
    "index",
    "row",
    "unit",
    "cell",
    "cluster",
}
ROW_NAME_SUFFIX = " (row name)"
_BOUNDS = frozenset(word for pair in BOUND_WORDS for word in pair)
CLASS_NAMES = frozenset({"class", "label", "category"})
_STUDIED_COLUMNS = 200


def find_header(rows: list[list[str]], options: Options) -> tuple[int, list[str] | None]:
    """Return the position of the first row of data, and the column names if there are any."""
    position = 0 if options.header else _header_position(rows)
    if options.names is not None:
        # Given names replace a header only where the caller points to one.
        return (1 if options.header else _first_data_row(rows) or 0), list(options.names)
    if position is None:
        return _first_data_row(rows) or 0, None
    names = rows[position]
    for second in (position, position + 1):
        if 0 < second < len(rows) and (merged := _grouped_bounds(rows[second - 1], rows[second])):
            names, position = merged, second
            break
    below = rows[position + 1 :]
    # R writes no header field for its row names.
    if (
        below
        and all(len(row) == len(names) + 1 for row in below)
        and any(row[_extent(names)].strip() for row in below)
        and len({row[0] for row in below}) == len(below)
        and names[0].strip().casefold() not in ROW_NAMES | {""}
    ):
        names = ["", *names]
    return position + 1, names[: max(map(_extent, [names, *below]))]


def _grouped_bounds(groups: list[str], names: list[str]) -> list[str] | None:
    """Join a header of two rows, in which a variable's name stands over its min and max."""
    is_bound = [name.strip().casefold() in _BOUNDS for name in names]
    if sum(is_bound) < 4 or len(groups) != len(names):
        return None
    if len({name.strip().casefold() for name in compress(names, is_bound)}) != 2:
        return None
    merged, variable = [], ""
    for group, name, bound in zip(groups, names, is_bound, strict=True):
        variable = group.strip() or variable  # a merged cell fills only its first column
        merged.append(f"{variable} {name.strip()}" if bound else name.strip() or group)
    return merged


def _extent(cells: list[str]) -> int:
    return next((k for k in range(len(cells), 0, -1) if cells[k - 1].strip()), 0)


def _kind(cell: str) -> str | None:
    text = plain(cell)
    if text in MISSING:
        return None
    if is_number(text):
        return "number"
    return "symbolic" if is_symbolic(text) or is_bare_intervals([text]) else "text"


def _spans(rows: list[list[str]]) -> list[int]:
    """Count each row's filled cells right of the first column, where titles stand."""
    filled = [[k for k, cell in enumerate(row) if cell.strip()] for row in rows]
    margin = min(columns[0] for columns in filled)
    return [sum(k > margin for k in columns) for columns in filled]


def _first_data_row(rows: list[list[str]]) -> int | None:
    """Return the first row that holds values and is more than a note such as "Year, 2020"."""
    spans = _spans(rows)
    step = max(map(len, rows)) // _STUDIED_COLUMNS + 1
    counts = [sum(_kind(cell) in ("number", "symbolic") for cell in row[::step]) for row in rows]
    most = max(counts)
    valued = [k for k, count in enumerate(counts) if 2 * count > most]
    widest = max((spans[k] for k in valued), default=0)
    return next((k for k in valued if 2 * spans[k] > widest or not widest), None)


def _header_position(rows: list[list[str]]) -> int | None:
    spans, first = _spans(rows), _first_data_row(rows)
    # RSDA's header may hold numbers, but it is the first row with markers.
    marked = next(
        (k for k, row in enumerate(rows) if any(map(marker, row[:_STUDIED_COLUMNS]))), None
    )
    if marked is not None and all(span < spans[marked] for span in spans[:marked]):
        return marked
    if first is None:
        return spans.index(max(spans))
    above = [k for k in range(first) if 2 * spans[k] > spans[first] or not max(spans)]
    if above:
        return max(above, key=lambda k: (abs(len(rows[k]) - len(rows[first])) <= 1, spans[k]))
    # The row may be a header of numbers, such as years, if it differs in kind from the next.
    row, following = rows[first], rows[min(first + 1, len(rows) - 1)]
    kinds = zip(map(_kind, row), map(_kind, following), strict=False)
    differs = any(upper and lower not in (None, "text", upper) for upper, lower in kinds)
    corner = row[0].strip().casefold()
    if differs or (corner in FIRST_COLUMN_ROW_NAMES and following[0].strip()):
        return first
    return first if corner.endswith(ROW_NAME_SUFFIX) else None
