"""A build step: stop the generated C from taking the GIL around a `prange` in a nogil function.

Cython releases the GIL there in case the caller holds it, and under the limited API it can only
find that out by acquiring it. A host's thread would then wait for Python, or deadlock. No such
loop of ours needs the GIL released.
"""

import re
import sys
from pathlib import Path

CALLS = re.compile(rb"_save = __Pyx_SaveUnknownThread\(\);|__Pyx_RestoreUnknownThread\(_save\);")

if __name__ == "__main__":
    source, target = map(Path, sys.argv[1:])
    target.write_bytes(CALLS.sub(rb"if (0) { \g<0> }", source.read_bytes()))
