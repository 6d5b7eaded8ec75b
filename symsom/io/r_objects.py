"""Parse an R file, and give lazy access to the values and attributes of its objects."""

import re
import warnings
from functools import cached_property
from typing import Any

import numpy as np

from symsom._extras import require

from .source import library_errors

R_MAGIC = re.compile(rb"RD[XAB][23]\r?\n|X\n\0|B\n[\2\3]\0|A\r?\n[23]\r?\n\d{6}")
_MAX_SEQUENCE_LENGTH = 50_000_000


class RObject:
    """An R object. Unlike rdata's converter, this keeps attributes and skips what is not used."""

    def __init__(self, node: Any, encoding: str) -> None:
        self._node = node.referenced_object or node
        self._encoding = encoding
        self.type: str = self._node.info.type.name

    @cached_property
    def attributes(self) -> dict[str, "RObject"]:
        pairs = self._node.attributes
        return RObject(pairs, self._encoding).tagged() if pairs else {}

    @cached_property
    def values(self) -> Any:
        """A list of objects, of strings (None for NA), or an array of numbers (NaN for NA)."""
        value = self._node.value
        if self.type == "VEC":
            return [RObject(item, self._encoding) for item in value]
        if self.type == "STR":
            return [self._text(item) for item in value]
        if np.ma.is_masked(value):
            return value.astype(np.float64).filled(np.nan)
        return np.asarray([] if value is None else value)

    def __getitem__(self, name: str) -> "RObject":
        """Return an attribute, a slot or a named element."""
        if name in self.attributes:
            return self.attributes[name]
        return dict(zip(self.get("names"), self.values, strict=False))[name]

    def get(self, attribute: str) -> Any:
        """Return the values of an attribute, or an empty list."""
        return self.attributes[attribute].values if attribute in self.attributes else []

    def is_a(self, *classes: str) -> bool:
        return any(name in classes for name in self.get("class"))

    def tagged(self) -> dict[str, "RObject"]:
        """Return the entries of a pair list."""
        entries, node = {}, self._node
        while node.info.type.name == "LIST":
            symbol = node.tag.referenced_object or node.tag
            entries[self._text(symbol.value) or ""] = RObject(node.value[0], self._encoding)
            node = node.value[1]
        return entries

    def _text(self, char: Any) -> str | None:
        if char.value is None:
            return None
        encoding = "utf-8" if char.info.gp & 8 else "cp1252" if char.info.gp & 4 else self._encoding
        return char.value.decode(encoding)


def read_objects(data: bytes, encoding: str | None) -> dict[str, RObject]:
    """Return the objects of an uncompressed .RData file, or the one of an .rds file, by name."""
    parser = require("rdata", "r").parser

    def bounded(expand: Any) -> Any:
        def sequence(state: Any) -> Any:  # R stores 1:n as three numbers
            if state.value[0] > _MAX_SEQUENCE_LENGTH:
                raise ValueError(f"a sequence is longer than {_MAX_SEQUENCE_LENGTH}")
            return expand(state)

        return sequence

    expanders = {
        name: bounded(expand) if name.startswith(b"compact_") else expand
        for name, expand in parser.DEFAULT_ALTREP_MAP.items()
    }
    with library_errors("R file"), warnings.catch_warnings(action="ignore"):
        parsed = parser.parse_data(data, altrep_constructor_dict=expanders)
    root = RObject(parsed.object, encoding or parsed.extra.encoding or "utf-8")
    return root.tagged() if data.startswith(b"RD") else {"": root}
