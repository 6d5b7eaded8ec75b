"""Merge a map's cells into a few groups."""


class SuperclusterMixin:
    pass
