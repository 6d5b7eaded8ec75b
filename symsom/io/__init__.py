"""Read and write symbolic tables."""

from symsom.io.read import read_table

__all__ = ["read_table"]
