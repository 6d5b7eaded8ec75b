"""Get the bytes of a file, uncompressed, and its text as UTF-8."""

import bz2
import codecs
import gzip
import io
import lzma
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import charset_normalizer

# A file stays on disk for as long as it can be read as it is: pandas is fastest there.
Source = Path | bytes

MAX_NESTING = 64
_BLOCK = 2**18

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


def open_source(source: Source) -> BinaryIO:
    return io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")


def read(source: Source, size: int = -1, start: int = 0) -> bytes:
    with open_source(source) as stream:
        stream.seek(start)
        return stream.read(size)


def blocks(source: Source, start: int = 0) -> Iterator[bytes]:
    """Yield the bytes in blocks of whole lines."""
    with open_source(source) as stream:
        stream.seek(start)
        while block := stream.read(_BLOCK):
            yield block + stream.readline()


def uncompressed(path: Path) -> Source:
    source = path if path.is_file() else path.read_bytes()  # a pipe can be read only once
    for magic, opener in _COMPRESSIONS.items():
        if read(source, len(magic)) == magic:
            data = read(source)
            with library_errors("compressed file"), opener(io.BytesIO(data)) as stream:
                count = expansion_limit(len(data)) // _BLOCK + 1
                parts = [*islice(iter(lambda: stream.read(_BLOCK), b""), count)]
            check_expansion(len(data), sum(map(len, parts)))
            return b"".join(parts)
    return source


def to_utf8(source: Source, encoding: str | None) -> tuple[Source, str]:
    """Recode text as UTF-8, unless it is that already, and say what it was."""
    if encoding is None:
        telling = next((block for block in blocks(source) if not block.isascii()), b"")
        # A block of UTF-16 ends halfway through a character, hence the even length.
        telling += b"\0" * (len(telling) % 2)
        # Tables do not look like prose, so no amount of apparent disorder rules an encoding out.
        matches = charset_normalizer.from_bytes(telling, cp_isolation=_ENCODINGS, threshold=100)
        encoding = min((match.encoding for match in matches), key=_ENCODINGS.index, default="utf_8")
    try:
        is_utf8 = codecs.lookup(encoding).name == "utf-8"
        return source if is_utf8 else read(source).decode(encoding).encode(), encoding
    except LookupError:
        raise ValueError(f"encoding={encoding!r} is not a known text encoding") from None
