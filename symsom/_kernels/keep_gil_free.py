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
    code = source.read_bytes()
    patched, count = CALLS.subn(rb"if (0) { \g<0> }", code)
    # Beside its calls, each of the two functions has a declaration and a definition.
    if not count or len(re.findall(rb"__Pyx_\w+UnknownThread\(", code)) != count + 4:
        sys.exit(f"{source}: this Cython releases the GIL in an unknown way: mend {sys.argv[0]}")
    target.write_bytes(patched)
