"""Let Parquet readers find the dtypes "histogram" and "modal" after a bare ``import symsom``.

Registering them at once would load pandas, and make that import twenty times as slow.
"""

import sys
from importlib import import_module

_READER = "pyarrow.parquet"  # pandas and Dask both load it before they read a file


class _Watcher:
    """An import finder that finds nothing."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == _READER:
            import_module("symsom.table")


def register_dtypes() -> None:
    if _READER in sys.modules:
        import_module("symsom.table")
    else:
        sys.meta_path.insert(0, _Watcher())
