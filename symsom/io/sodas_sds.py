"""Read SODAS .sds files: nested lists in parentheses."""

import re
from itertools import pairwise

from .columns import RawTable
from .sodas import SodasCell, SodasVariable, sodas_table
from .source import MAX_NESTING

SDS_MAGIC = re.compile(rb"\s*SODAS\s*=", re.IGNORECASE)
# A quotation mark ends a string only before punctuation, so a label may hold one, as in 17" screen.
_TOKEN = re.compile(r'"[^"]*+(?:"(?!\s*+[,)])[^"\n]*+)*+"?|[():]|[^\s,():="]+')


def read_sds(text: str) -> RawTable:
    body = next((item for item in _parse(text) if isinstance(item, list)), [])
    sections = {
        name.upper(): content
        for name, content in pairwise(body)
        if isinstance(name, str) and isinstance(content, list)
    }

    def records(section: str) -> list[list]:
        if section not in sections:
            raise ValueError(f"the SODAS file has no section {section}")
        return _lists(sections[section], section)

    individuals = [_label(record, 2, "INDIVIDUALS") for record in records("INDIVIDUALS")]
    variables = [_variable(record) for record in records("VARIABLES")]
    matrix = [[_cell(cell) for cell in record] for record in records("RECTANGLE_MATRIX")]
    return sodas_table(individuals, variables, matrix)


def _parse(text: str) -> list:
    """Return nested lists of tokens. Commas and equals signs only separate."""
    stack: list[list] = [[]]
    for token in _TOKEN.findall(text):
        if token == "(":
            if len(stack) > MAX_NESTING:
                raise ValueError(f"parentheses are nested more than {MAX_NESTING} deep")
            stack.append([])
        elif token == ")" and len(stack) > 1:
            closed = stack.pop()
            stack[-1].append(closed)
            if len(stack) == 1:
                return stack[0]
        elif len(stack) > 1:
            stack[-1].append(token)
    raise ValueError("the SODAS file is cut short: a parenthesis or a quotation is not closed")


def _lists(items: list, section: str) -> list[list]:
    for item in items:
        if not isinstance(item, list):
            raise ValueError(f"in {section}, {item[:30]!r} stands where a list is expected")
    return items


def _label(record: list, position: int, section: str) -> str:
    """Return the label at a position, or the code before it if the label is empty."""
    if len(record) <= position or not all(isinstance(item, str) for item in record[: position + 1]):
        raise ValueError(f"in {section}, the entry {str(record)[:60]} has no label")
    return _unquoted(record[position]) or _unquoted(record[position - 1])


def _unquoted(token: str) -> str:
    return token.removeprefix('"').removesuffix('"').strip()


def _variable(record: list) -> SodasVariable:
    label = _label(record, 4, "VARIABLES")
    entries = _lists(
        next((item for item in record[::-1] if isinstance(item, list)), []), "VARIABLES"
    )
    return SodasVariable(label, record[1], [_label(entry, 2, "VARIABLES") for entry in entries])


def _cell(item: str | list) -> SodasCell:
    match item:
        case "NA" | "NU" | [] | ["NA" | "NU"]:
            return None
        case str():
            return _unquoted(item)
        case [str(lower), ":", str(upper)]:
            return lower, upper
    entries: list[tuple[str, str]] = []
    for part in item:
        match part:
            case str():
                entries.append((part, "1"))
            case [str(weight)] if entries:
                entries[-1] = entries[-1][0], weight
            case _:
                raise ValueError(f"in RECTANGLE_MATRIX, the cell {str(item)[:60]} is malformed")
    return entries
