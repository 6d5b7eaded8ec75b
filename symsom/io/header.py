"""Find the header among the first rows of a sheet."""

from collections import Counter

from symsom.table.notation import is_bare_intervals, is_symbolic
from symsom.table.numerals import MISSING, is_number, plain
from symsom.table.pairing import BOUND_WORDS, find_pairs

from .options import Options
from .roles import FIRST_COLUMN_ROW_NAMES, ROW_NAME_SUFFIX, ROW_NAMES
from .text import marker

_STATISTICS = {word for pair in BOUND_WORDS for word in pair} | {"mean", "median", "std", "count"}
_STUDIED_COLUMNS = 200


def find_header(rows: list[list[str]], options: Options) -> tuple[int, list[str] | None]:
    """Return the position of the first row of data, and the column names if there are any."""
    if not rows:
        raise ValueError("the file is empty")
    position = 0 if options.header else _header_position(rows, options.names is None)
    if position is None:
        # With no header to mark the table's start, only a lone cell of text is surely a title.
        titles = (_extent(row) == 1 and _kind(row[0]) == "text" for row in rows)
        start, names = next((k for k, title in enumerate(titles) if not title), 0), None
        if start:
            options.warnings.append(f"the lines down to {rows[start - 1][0]!r} are taken as titles")
    else:
        start, names = _names(rows, position, options)
    if start == len(rows):
        raise ValueError("the file has no rows below its header")
    return start, names if options.names is None else list(options.names)


def _header_position(rows: list[list[str]], expected: bool) -> int | None:
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    # RSDA's header may hold numbers, but it is the first row with markers.
    marked = (k for k, row in enumerate(rows) if any(map(marker, row[:_STUDIED_COLUMNS])))
    if (k := next(marked, None)) is not None and max(filled[:k], default=0) < filled[k]:
        return k
    step = max(map(len, rows)) // _STUDIED_COLUMNS + 1
    kinds = [[_kind(cell) for cell in row[::step]] for row in rows]
    values = [row.count("number") + row.count("symbolic") for row in kinds]
    if not any(values):
        return filled.index(max(filled)) if expected else None
    # The first full row of values: a note such as "Year, 2020" is less.
    valued = [k for k, count in enumerate(values) if 2 * count > max(values)]
    valued = [k for k in valued if not rows[k][0].startswith(("# ", "% "))] or valued
    widest = max(filled[k] for k in valued)
    first = next(k for k in valued if 2 * filled[k] > widest + 1 or filled[k] == widest)

    def differs(upper: int, lower: int) -> bool:
        pairs = zip(kinds[upper], kinds[min(lower, len(rows) - 1)], strict=False)
        return any(a and b not in (None, "text", a) for a, b in pairs)

    above = [
        k
        for k in range(first)
        if 2 * filled[k] >= filled[first]
        and (differs(k, first) or (not values[k] and len(rows[k]) != len(rows[first])))
        and (_extent(rows[k]) > 1 or _extent(rows[first]) == 1)
    ]
    if above:
        return max(
            above, key=lambda k: (abs(len(rows[k]) - len(rows[first])) <= 1, filled[k], -values[k])
        )
    # A header may hold numbers, such as years.
    corner = rows[first][0].strip().casefold()
    named = corner in FIRST_COLUMN_ROW_NAMES and (
        corner or all(row[0] for row in rows[first + 1 :])
    )
    named = expected and (named or corner.endswith(ROW_NAME_SUFFIX))
    return first if named or differs(first, first + 1) else None


def _names(rows: list[list[str]], position: int, options: Options) -> tuple[int, list[str]]:
    names, start = rows[position], position + 1
    for second in (position, position + 1):
        if 0 < second < len(rows) and (joined := _joined(rows[second - 1], rows[second])):
            names, start = joined, second + 1
            # pandas puts the names of the index in a third row.
            for keys in rows[start : start + 1]:
                if [bool(key.strip()) for key in keys] == [not name for name in names]:
                    pairs = zip(keys, names, strict=True)
                    names, start = [name or key + ROW_NAME_SUFFIX for key, name in pairs], start + 1
            break
    below, corner = rows[start:], names[0].strip()
    bare = [corner.lstrip("#% "), *names[1:]]
    if options.delimiter == " " and corner in ("#", "%", "#n", "#att"):  # a comment, as in SOM_PAK
        names = names[1:]
    elif corner != bare[0] and len(find_pairs(bare)) > len(find_pairs(names)):
        names = bare
    elif (  # R writes no header field for its row names
        all(len(row) == len(names) + 1 for row in below)
        and any(row[_extent(names)].strip() for row in below)
        and len({row[0] for row in below}) == len(below)
        and corner.casefold() not in ROW_NAMES | {""}
        and corner == bare[0]
    ):
        names = ["", *names]
    return start, names[: max(map(_extent, [names, *below]))]


def _joined(groups: list[str], names: list[str]) -> list[str] | None:
    """Join a header of two rows, in which a variable's name stands over its min and max."""
    counts = Counter(name.strip().casefold() for name in names)
    repeats = max(min(counts[lower], counts[upper]) for lower, upper in BOUND_WORDS)
    if len(groups) != len(names) or not (repeats > 1 or (repeats and _extent(groups) > 1)):
        return None
    joined, variable = [], ""
    for group, name in zip(map(str.strip, groups), map(str.strip, names), strict=True):
        variable = group or variable  # a merged cell fills only its first column
        is_part = name.casefold() in _STATISTICS or (name and counts[name.casefold()] > 1)
        joined.append(f"{variable}_{name}" if is_part and variable else name or group)
    return None if repeats == 1 and counts["variable"] else joined


def _extent(cells: list[str]) -> int:
    return next((k for k in range(len(cells), 0, -1) if cells[k - 1].strip()), 0)


def _kind(cell: str) -> str | None:
    text = plain(cell)
    if text in MISSING:
        return None
    if is_number(text):
        return "number"
    return "symbolic" if is_symbolic(text) or is_bare_intervals([text]) else "text"
