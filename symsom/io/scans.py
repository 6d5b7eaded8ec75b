"""Quick passes over the bytes of delimited text, which spare slower ones."""

import numpy as np

from .source import Source, blocks


def occurring(words: frozenset[str], source: Source, start: int) -> frozenset[str]:
    """Return the words that are somewhere in the text, and perhaps a few more."""
    rests = (block.translate(None, b"0123456789.,;") for block in blocks(source, start))
    return frozenset(word for rest in rests for word in words if word.encode() in rest)


def leading_zero_count(source: Source, delimiter: str, start: int) -> int:
    """Count the fields that begin with 0 and another digit, and perhaps a few more."""
    count = 0
    for block in blocks(source, start):
        text = np.frombuffer(b"\n" + block, np.uint8)
        first = (text[:-2] < ord("#")) | (text[:-2] == ord(delimiter))  # white space or a quote
        first &= text[1:-1] == ord("0")
        count += int(np.count_nonzero(first & (text[2:] - ord("0") <= 9)))
    return count


def delimiter_count(source: Source, delimiter: str, start: int) -> int:
    """Count the delimiters outside quotation marks, with a bit for each byte."""
    count = 0
    for block in blocks(source, start):
        text = np.frombuffer(block + bytes(-len(block) % 64), np.uint8)
        marks, quoted = (
            np.packbits(text == ord(mark), bitorder="little").view("<u8")
            for mark in (delimiter, '"')
        )
        # A byte is quoted after an odd number of quotation marks, in its word and before it.
        for shift in 1, 2, 4, 8, 16, 32:
            quoted ^= quoted << shift
        quoted[1:] ^= -np.bitwise_xor.accumulate(quoted[:-1] >> 63)
        count += int(np.bitwise_count(marks & ~quoted).sum())
    return count
