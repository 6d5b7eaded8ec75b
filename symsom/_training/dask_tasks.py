"""A Dask collection as plain tasks, run on whichever scheduler is active."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial, reduce
from typing import Any, TypeAlias
from uuid import uuid4

import numpy as np

from .._extras import require
from .._kernels import using_threads

Key: TypeAlias = Any
Graph: TypeAlias = dict[Key, Any]  # of tasks, and of results or their futures

FAN_IN = 32  # results that one task merges


def serially(function: Callable[..., Any], *arguments: Any) -> Any:
    """Give a task one thread, since the scheduler runs a task on each core."""
    with using_threads(1):
        return function(*arguments)


def tasks(name: str, calls: Iterable[Sequence[Any]], axes: int = 0) -> Graph:
    """Make a task of each (function, key, ...), under keys that have never been used.

    With `axes`, the keys are those of an array's chunks, which has that many beside its rows.
    """
    spec, name = require("dask.task_spec", "dask"), f"symsom-{name}-{uuid4().hex}"
    graph = {}
    for k, (function, *inputs) in enumerate(calls):
        key = name, k, *[0] * axes
        references = (None if other is None else spec.TaskRef(other) for other in inputs)
        graph[key] = spec.Task(key, partial(serially, function), *references)
    return graph


def _fold(merge: Callable[[Any, Any], Any], *results: Any) -> Any:
    return reduce(merge, results)


def _cluster(get: Any) -> Any:
    """Return the client that a scheduler's `get` belongs to, if any."""
    owner = getattr(get, "__self__", None)
    return owner if hasattr(owner, "gather") else None


class Partitions:
    """The partitions of a Dask array or DataFrame, cut along the rows alone."""

    def __init__(self, collection: Any) -> None:
        self.is_frame = hasattr(collection, "columns")
        if not self.is_frame:
            collection = collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))
            self.lengths = list(collection.chunks[0])
        self.collection = collection
        parts = np.ravel(collection.to_delayed()) if not self.is_frame else collection.to_delayed()
        self.keys: list[Key] = [part.key for part in parts]
        self.graph: Graph = dict(parts[0].__dask_graph__())
        self._get = require("dask.base", "dask").get_scheduler(collections=[collection])

    @cached_property
    def lengths(self) -> list[int]:
        """The rows in each partition. A DataFrame's take a pass to count."""
        return self.map("count", [len] * len(self.keys))

    def map(self, name: str, functions: Sequence[Callable[[Any], Any] | None]) -> list[Any]:
        """Return each function's result on its own partition, leaving out those that have none."""
        calls = zip(functions, self.keys, strict=True)
        step = tasks(name, (call for call in calls if call[0] is not None))
        return self.run(self.graph | step, fetch=step)[0]

    def run(
        self, graph: Graph, fetch: Iterable[Key] = (), keep: Iterable[Key] = ()
    ) -> tuple[list[Any], Graph]:
        """Return the results in `fetch`, and a graph of those in `keep`.

        On a cluster the latter stay on the workers, and are computed again if one is lost.
        """
        fetch, keep = list(fetch), list(keep)
        if client := _cluster(self._get):
            results = client.get(graph, fetch + keep, sync=False)
            fetched = client.gather(list(results[: len(fetch)]))
        else:
            results = self._get(graph, fetch + keep)
            fetched = list(results[: len(fetch)])
        return fetched, dict(zip(keep, results[len(fetch) :], strict=True))

    def merged(
        self, graph: Graph, keys: list[Key], merge: Callable[[Any, Any], Any], keep: Iterable[Key]
    ) -> tuple[Any, Graph]:
        """Like `run`, but merge the results, in a tree whose shape is fixed by their number."""
        while len(keys) > FAN_IN:
            groups = (keys[start : start + FAN_IN] for start in range(0, len(keys), FAN_IN))
            level = tasks("merge", ((partial(_fold, merge), *group) for group in groups))
            graph, keys = graph | level, list(level)
        results, kept = self.run(graph, keys, keep)
        return reduce(merge, results), kept

    def cluster_memory(self) -> int | None:
        """Return the bytes that the workers have in all, or None without a cluster."""
        if not (client := _cluster(self._get)):
            return None
        workers = client.scheduler_info()["workers"].values()
        mean = np.mean([worker["memory_limit"] or 0 for worker in workers] or [0])
        return int(mean * len(client.nthreads()))  # the details are of the first few workers only
