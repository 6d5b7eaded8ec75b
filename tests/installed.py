"""Data files that come with optional packages."""

from importlib.metadata import PackageNotFoundError, distribution

import pytest


def installed_file(package, path):
    """Find a file without importing its package, which may read all its tables."""
    try:
        return distribution(package).locate_file(path)
    except PackageNotFoundError:
        pytest.skip(f"{package} is not installed")
