"""Import an optional dependency, or say which extra provides it."""

from importlib import import_module
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"this feature needs {module}: install symsom with its '{extra}' extra, symsom[{extra}]"
        ) from error
