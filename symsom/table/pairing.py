"""Find, by their names, the pairs of columns that hold the bounds of one variable."""

import re
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

# Earlier spellings win, so height_min_lower pairs with height_min_upper. The long words may
# touch their stem (tmin); the short ones need a separator, or sepal would end in a bound.
_WORDS = [("lower", "upper"), ("minimum", "maximum"), ("min", "max"), ("low", "high")]
_ABBREVIATIONS = [("lb", "ub"), ("lo", "hi"), ("lwr", "upr"), ("inf", "sup"), ("l", "u")]
BOUND_WORDS = _WORDS + _ABBREVIATIONS
_GAP = r"[\s_.:\-]"
_LEVEL = r"\d++(?:\.\d++)?"
_QUANTILE = re.compile(rf"(?:^|{_GAP})(?:[qp]_?({_LEVEL})|({_LEVEL})%)(?:$|{_GAP})", re.I)
_MAX_NAME_LENGTH = 256


class Pair(NamedTuple):
    """A variable's name and the positions of its two columns."""

    variable: str
    lower: int
    upper: int
    numbered: bool = False  # x.1 and x.2: the names alone do not show that they are bounds


def find_pairs(names: Sequence[Hashable], words: Sequence[str] | None = None) -> list[Pair]:
    """Return the pairs of bounds among column `names`, or those that two `words` mark."""
    free = {
        position: name.strip()
        for position, name in enumerate(names)
        if isinstance(name, str) and len(name) <= _MAX_NAME_LENGTH
    }
    pairs: list[Pair] = []

    def take(found: Iterator[Pair]) -> None:
        for pair in list(found):
            pairs.append(pair)
            del free[pair.lower], free[pair.upper]

    text = "\n".join(free.values()).casefold()
    for lower, upper in [words] if words else BOUND_WORDS:
        if lower.casefold() in text and upper.casefold() in text:
            for spelling in _spellings(lower, upper):
                take(_named_pairs(free, spelling))
    if not words:
        take(_quantile_pairs(free))
        take(_numbered_pairs(free))
    return pairs


def _spellings(lower: str, upper: str) -> Iterator[re.Pattern[str]]:
    """Yield the patterns of x_min, of min_x or min1, and of x_min1."""
    side = rf"(?:(?P<lower>{re.escape(lower)})|{re.escape(upper)})(?:{_GAP}?bound)?"
    gap = _GAP + ("*" if (lower, upper) in _WORDS else "+")
    unit = r"(?P<unit>\s*[(\[][^()\[\]]*[)\]])?"
    lead = r"(?=\d+$)" + (f"|{gap}" if (lower, upper) != ("l", "u") else "")
    yield re.compile(rf"(?P<stem>.*?)(?:^|{gap}|\s*[(\[]){side}[)\]]?{unit}", re.I | re.S)
    yield re.compile(rf"{side}(?:{lead})(?P<stem>.+?){unit}", re.I | re.S)
    yield re.compile(rf"(?P<stem>.+?){gap}{side}(?P<unit>{_GAP}?\d+)", re.I | re.S)


def _named_pairs(names: dict[int, str], spelling: re.Pattern[str]) -> Iterator[Pair]:
    sides: dict[str, tuple[str, list[int], list[int]]] = {}
    for position, name in names.items():
        if match := spelling.fullmatch(name):
            variable = (match["stem"] or "interval") + (match["unit"] or "")
            _, lowers, uppers = sides.setdefault(variable.casefold(), (variable, [], []))
            (lowers if match["lower"] else uppers).append(position)
    for variable, lowers, uppers in sides.values():
        if len(lowers) == len(uppers) == 1:
            yield Pair(variable, lowers[0], uppers[0])
        else:  # X_min, X_max, x_min, x_max: letter case is what tells the variables apart
            stems = {position: _stem(spelling, names[position]) for position in lowers + uppers}
            exact = {stems[position]: position for position in uppers}
            if len(exact) == len(uppers):  # else the names are repeated, and settle nothing
                for position in lowers:
                    if stems[position] in exact:
                        yield Pair(stems[position], position, exact.pop(stems[position]))


def _stem(spelling: re.Pattern[str], name: str) -> str:
    return spelling.sub(r"\g<stem>\g<unit>", name, count=1)


def _quantile_pairs(names: dict[int, str]) -> Iterator[Pair]:
    """Pair x_q05 with x_q95, if x has no other quantile but its median."""
    families: dict[str, list[tuple[float, int]]] = {}
    for position, name in names.items():
        match = _QUANTILE.search(name)
        if match and (level := float(match[1] or match[2])) not in (0.5, 50):
            stem = name[: match.start()] + name[match.end() :]
            families.setdefault(stem or "interval", []).append((level, position))
    for stem, family in families.items():
        levels, positions = zip(*sorted(family), strict=True)
        if len(family) == 2 and round(sum(levels), 9) in (1, 100, 1000):
            yield Pair(stem, positions[0], positions[1])


def _numbered_pairs(names: dict[int, str]) -> Iterator[Pair]:
    """Pair neighbours named x.1 x.2, x x.1 or x x, unless a third column shares their stem."""
    families: dict[str, list[tuple[int, str, str]]] = {}
    for position, name in names.items():
        stem, dot, number = name.rpartition(".")
        if not (dot and number.isdigit()):
            stem, number = name, ""
        if any(letter.isalpha() for letter in stem):
            families.setdefault(stem.casefold(), []).append((position, stem, number))
    for family in families.values():
        positions, stems, numbers = zip(*family, strict=True)
        if numbers in (("1", "2"), ("", "1"), ("", "")) and positions[1] == positions[0] + 1:
            yield Pair(stems[0], positions[0], positions[1], numbered=True)
