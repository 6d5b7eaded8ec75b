"""Find names and categories again after a file has changed their type."""

import re
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cached_property

import pandas as pd

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d.*)?")
_INTERVAL = re.compile(r"[\[(]?(-?[\d.]+) ?(?:,|-|–|to) ?(-?[\d.]+)[\])]?")
_TRUTHS = {"true": 1, "false": 0}


class LabelIndex:
    """The positions of some labels. 1 finds "1", and a date finds "2024-05-01"."""

    def __init__(self, labels: Sequence[Hashable]) -> None:
        self.labels = labels
        self._positions = {label: k for k, label in enumerate(labels)}

    def find(self, labels: Iterable[Hashable]) -> list[int]:
        """Return each label's position, or -1."""
        exact = self._positions
        return [exact[label] if label in exact else self._by_text(label) for label in labels]

    def _by_text(self, label: Hashable) -> int:
        for key in str(label), _value(label):
            found = self._spellings.get(key, ())
            # Between two texts no type was lost: "1.10" is not "1.1".
            found = [k for k in found if not isinstance(label, str) or k not in self._texts]
            if len(found) == 1:
                return found[0]
        return -1

    @cached_property
    def _texts(self) -> set[int]:
        return {k for k, label in enumerate(self.labels) if isinstance(label, str)}

    @cached_property
    def _spellings(self) -> dict[Hashable, list[int]]:
        spellings: dict[Hashable, list[int]] = {}
        for k, label in enumerate(self.labels):
            for key in {str(label), _value(label)}:
                spellings.setdefault(key, []).append(k)
        return spellings


def _value(label: Hashable) -> Hashable:
    """Return what a label's text stands for, so that 1.0 is 1, and TRUE is True."""
    text = str(label).strip()
    with suppress(ArithmeticError, ValueError):
        if bounds := _INTERVAL.fullmatch(text):
            return tuple(map(_value, bounds.groups()))
        if _ISO_DATE.fullmatch(text):
            return pd.Timestamp(text)
        if (number := Decimal(_TRUTHS.get(text.casefold(), text))).is_finite():
            return number
    return text
