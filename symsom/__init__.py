"""Self-organizing maps and feature-weighted clustering for symbolic data."""

import pathlib

import lazy_loader

from ._dtype_hook import register_dtypes as _register_dtypes

# Names load on first use, as __init__.pyi lists them, so that the command line starts at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in __all__ if name != "_C_API"]
__version__ = pathlib.Path(__file__).with_name("version.txt").read_text("ascii").strip()
_register_dtypes()
