"""A build step: translate the kernels to C, all in one process, since Cython is slow to start.

The arguments are SOURCE... -- DEPFILE CYTHON_OPTION..., and the C files go beside DEPFILE.
"""

import re
import sys
from hashlib import sha256
from pathlib import Path

import Cython
from Cython.Build.Dependencies import create_dependency_tree
from Cython.Compiler import CmdLine, Main

CALLS = re.compile(rb"_save = __Pyx_SaveUnknownThread\(\);|__Pyx_RestoreUnknownThread\(_save\);")
REACHED_FROM_C = "assignment"  # a module that is known to have a `prange` in a nogil function

END_OF_KERNELS = b"/* #### Code section: module_exttypes ### */"
WRAPPER = re.compile(rb"^static (?=[\w *]*__pyx_pw_\w+\()", re.MULTILINE)
FUNCTION = re.compile(rb"^static (?!CYTHON_INLINE)(?=[\w *]*\w\()", re.MULTILINE)
BOILERPLATE = b"""
#ifdef __clang__
#define BOILERPLATE
#else
#define BOILERPLATE __attribute__((optimize("O0")))
#endif
"""


def keep_gil_free(name: str, code: bytes) -> bytes:
    """Stop the generated C from taking the GIL around a `prange` in a nogil function.

    Cython releases the GIL there in case the caller holds it, and under the limited API it can only
    find that out by acquiring it. A C host's thread would then wait for Python, or deadlock. No
    such loop of ours needs the GIL released.
    """
    patched, count = CALLS.subn(rb"if (0) { \g<0> }", code)
    mentions = len(re.findall(rb"__Pyx_\w+UnknownThread\(", code))
    # Beside its calls, each of the two functions has a declaration and a definition.
    if (mentions or name == REACHED_FROM_C) and not (count and mentions == count + 4):
        sys.exit(f"{name}.pyx: this Cython releases the GIL in an unknown way: mend {__file__}")
    return patched


def mark_boilerplate(name: str, code: bytes) -> bytes:
    """Keep GCC from optimising the code that parses arguments and sets the module up.

    That would take a fifth of the build, and speed up no loop.
    """
    kernels, found, rest = code.partition(END_OF_KERNELS)
    if not found:
        sys.exit(f"{name}.pyx: this Cython lays its code out in an unknown way: mend {__file__}")
    marked = b"static BOILERPLATE "
    return BOILERPLATE + WRAPPER.sub(marked, kernels) + FUNCTION.sub(marked, rest)


def translate(source: Path, inputs: list[str], options: list[str], target: Path) -> None:
    """Write `target`, unless its last line says that it comes from these very inputs."""
    recipe = Cython.__version__, options, [Path(path).read_bytes() for path in (__file__, *inputs)]
    stamp = f"/* {sha256(repr(recipe).encode()).hexdigest()} */\n".encode()
    if target.exists() and target.read_bytes().endswith(stamp):
        return
    target.unlink(missing_ok=True)  # Cython overwrites only what looks like its own work
    settings, sources = CmdLine.parse_command_line([*options, str(source), "-o", str(target)])
    if Main.compile(sources, settings).num_errors:
        sys.exit(1)
    code = keep_gil_free(source.stem, target.read_bytes())
    target.write_bytes(mark_boilerplate(source.stem, code) + stamp)


def main(arguments: list[str]) -> None:
    split = arguments.index("--")
    depfile, options = Path(arguments[split + 1]), arguments[split + 2 :]
    rules = []
    for source in map(Path, arguments[:split]):
        target = depfile.with_name(f"{source.stem}.c")
        inputs = sorted(create_dependency_tree().all_dependencies(str(source.resolve())))
        translate(source, inputs, options, target)
        rules.append(f"{_escaped(target)}: {' '.join(map(_escaped, inputs))}\n")
    depfile.write_text("".join(rules), "utf-8")


def _escaped(path: str | Path) -> str:
    return re.sub("([ #])", r"\\\1", Path(path).as_posix()).replace("$", "$$")


if __name__ == "__main__":
    main(sys.argv[1:])
