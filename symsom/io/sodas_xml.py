"""Read SODAS .xml files."""

import re
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from .columns import RawTable
from .sodas import SodasCell, SodasVariable, sodas_table
from .source import MAX_NESTING

XML_MAGIC = re.compile(rb"\s*<(\?xml|!DOCTYPE|!--|assofile)")


def read_xml(data: bytes, encoding: str | None) -> RawTable:
    root = _parse(data, encoding)
    if root.tag != "assofile":
        raise ValueError(f"this is not a SODAS file: its root is <{root.tag}>, not <assofile>")
    individuals = [_label(element) for element in root.iterfind("individus/stindiv")]
    variables = [_variable(element) for element in root.iterfind("variables/stvar")]
    matrix = [
        [_cell(element) for element in row.iterfind("valmat")]
        for row in root.iterfind("indiv_mat/ligmat")
    ]
    return sodas_table(individuals, variables, matrix)


def _parse(data: bytes, encoding: str | None) -> Element:
    builder, depth = TreeBuilder(), 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        if depth > MAX_NESTING:
            raise ValueError(f"elements are nested more than {MAX_NESTING} deep")
        builder.start(tag, attributes)

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag)

    def entity(name: str, *_: Any) -> None:
        raise ValueError(f"the file uses the XML entity {name!r}, and entities are not expanded")

    parser = expat.ParserCreate(encoding)
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = parser.SkippedEntityHandler = entity
    try:
        parser.Parse(data.lstrip(), True)
    except (expat.ExpatError, LookupError) as error:
        raise ValueError(f"the XML is damaged, or needs another encoding=: {error}") from None
    return builder.close()


def _text(element: Element, path: str = ".") -> str:
    return (element.findtext(path) or "").strip()


def _label(element: Element) -> str:
    return _text(element, "label") or _text(element, "name")


def _variable(element: Element) -> SodasVariable:
    label = _text(element, "ident/label") or _text(element, "ident/name")
    kind = next((child.tag for child in element if child.tag != "ident"), "")
    return SodasVariable(label, kind, [_label(category) for category in element.iter("list-nom")])


def _cell(element: Element) -> SodasCell:
    match [child.tag for child in element][:1]:
        case [] | ["NA" | "NU"]:
            return None
        case ["val_interv"]:
            return _text(element, "val_interv/pmin"), _text(element, "val_interv/pmax")
        case ["val_list_modal"]:
            return [(_text(entry, "no_moda"), _text(entry, "frequency")) for entry in element]
        case ["val_modal"]:
            return [(_text(entry), "1") for entry in element]
    return _text(element[0])
