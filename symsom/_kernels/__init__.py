"""The compiled kernels, in the fastest build that this processor can run."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

try:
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

if TYPE_CHECKING:
    from . import kernels
else:
    kernels = import_module(f"{__name__}.{target}")

__all__ = ["kernels", "serial_blas", "supported_targets", "target", "threads", "using_threads"]
