"""Get the bytes of a file, uncompressed, and its text as UTF-8."""

import bz2
import codecs
import gzip
import io
import lzma
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import charset_normalizer

MAX_NESTING = 64

_COMPRESSIONS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
}
# In a table of numbers, a few accents cannot tell one code page from another, so only the
# Western one is guessed. The order is that of preference.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


@contextmanager
def library_errors(kind: str, action: str = "read") -> Iterator[None]:
    """Report the many exceptions by which a library meets a damaged file as one ValueError."""
    try:
        yield
    except RecursionError:
        raise ValueError(f"the {kind} is nested too deeply") from None
    except Exception as error:
        raise ValueError(f"cannot {action} this {kind}: {str(error) or repr(error)}") from error


def expansion_limit(size: int) -> int:
    """Return the most bytes that a compressed file of this size may hold."""
    return max(2**28, 100 * size)


def check_expansion(size: int, expanded: int) -> None:
    if expanded > (limit := expansion_limit(size)):
        raise ValueError(f"the file expands past its limit of {limit >> 20} MiB")


def decompress(data: bytes) -> bytes:
    for magic, opener in _COMPRESSIONS.items():
        if data.startswith(magic):
            with library_errors("compressed file"), opener(io.BytesIO(data)) as stream:
                chunks = range(expansion_limit(len(data)) // 2**20 + 1)
                expanded = b"".join(stream.read(2**20) for _ in chunks)
            check_expansion(len(data), len(expanded))
            return expanded
    return data


def to_utf8(data: bytes, encoding: str | None) -> bytes:
    """Recode text as UTF-8 with no byte-order mark."""
    if encoding is None:
        # Tables do not look like prose, so no amount of apparent disorder rules an encoding out.
        matches = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=100)
        encoding = min((match.encoding for match in matches), key=_ENCODINGS.index, default="utf_8")
        if matches and encoding == "utf_8":
            return data.removeprefix(codecs.BOM_UTF8)
    try:
        return data.decode(encoding).encode().removeprefix(codecs.BOM_UTF8)
    except (LookupError, UnicodeError) as error:
        raise ValueError(f"cannot decode the file ({error}): pass its encoding=") from None
