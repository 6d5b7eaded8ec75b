"""The compiled kernels, in the fastest build that this processor can run."""

import os
import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

try:
    from .cpu import __file__ as _cpu_file
    from .cpu import supported_targets
except ModuleNotFoundError as error:
    raise ImportError(
        "symsom's compiled kernels are missing. If you are in its source folder, that folder "
        "hides the installed package: run Python from elsewhere, or with -P"
    ) from error

from .threads import serial_blas, threads, using_threads

target = os.environ.get("SYMSOM_TARGET") or supported_targets()[0]
if target not in supported_targets():
    raise ImportError(f"SYMSOM_TARGET is {target!r}, but this processor runs {supported_targets()}")


def _load(name: str) -> None:
    """Import the module `name` from this target's file, which holds them all."""
    cpu = Path(_cpu_file)
    path = cpu.with_name(cpu.name.replace("cpu", f"modules.{target}", 1))
    spec = spec_from_file_location(f"{__name__}.{name}", path)
    assert spec and spec.loader
    sys.modules[spec.name] = module = module_from_spec(spec)
    spec.loader.exec_module(module)


# Each is listed after those that it cimports.
for _name in Path(__file__).with_name("modules.txt").read_text("ascii").split():
    _load(_name)

__all__ = ["serial_blas", "supported_targets", "target", "threads", "using_threads"]
