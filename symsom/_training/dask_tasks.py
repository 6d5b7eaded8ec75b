"""A Dask collection as plain tasks, run on whichever scheduler is active."""

import pickle
from collections.abc import Callable, Iterable
from functools import cached_property, partial, reduce
from itertools import compress
from typing import Any, TypeAlias
from uuid import uuid4

import numpy as np

from .._extras import require
from .._kernels import using_threads

Key: TypeAlias = Any
Graph: TypeAlias = dict[Key, Any]  # of tasks, and of results or their futures

FAN_IN = 64  # results that one task merges


class Job:
    """The function that a step's tasks share.

    Dask would hash and pickle the model in it for each task, at a cost like the task's own.
    This is known by its name, is pickled once, and stays bytes until a worker calls it.
    """

    def __init__(self, name: str, function: Callable[..., Any] | bytes) -> None:
        self.name, self.function = name, function

    def __call__(self, *arguments: Any) -> Any:
        function = self.function
        with using_threads(1):  # the scheduler runs a task on each core
            return (pickle.loads(function) if isinstance(function, bytes) else function)(*arguments)

    @cached_property
    def _pickled(self) -> bytes:
        if isinstance(self.function, bytes):
            return self.function
        return require("cloudpickle", "dask").dumps(self.function)

    def __reduce__(self) -> tuple[Any, ...]:
        return Job, (self.name, self._pickled)

    def __dask_tokenize__(self) -> str:
        return self.name


def new_job(purpose: str, function: Callable[..., Any]) -> Job:
    return Job(f"symsom-{purpose}-{uuid4().hex}", function)


def reference(key: Key) -> Any:
    """Return the argument that stands for a key's result. None stands for itself."""
    return None if key is None else require("dask.task_spec", "dask").TaskRef(key)


def tasks(
    purpose: str, function: Callable[..., Any], calls: Iterable[Iterable[Any]], axes: int = 0
) -> Graph:
    """Make a task of the function for each list of arguments, under keys never used before.

    With `axes`, the keys are those of the chunks of an array with that many beside its rows.
    """
    job, task = new_job(purpose, function), require("dask.task_spec", "dask").Task
    made = (task((job.name, k, *[0] * axes), job, *call) for k, call in enumerate(calls))
    return {each.key: each for each in made}


def _fold(merge: Callable[[Any, Any], Any], *results: dict[int, Any]) -> dict[int, Any]:
    """Merge partitions' results in their order, and give the outcome the first one's number."""
    every = {k: result for some in results for k, result in some.items()}
    return {min(every): reduce(merge, (every[k] for k in sorted(every)))}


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
        step = tasks("count", len, ([reference(key)] for key in self.keys))
        return self.run(self.graph | step, step)[0]

    def map(self, purpose: str, function: Callable[[Any, Any], Any], extras: list[Any]) -> list:
        """Return `function(partition, its extra)` for each partition that has rows."""
        calls = zip(map(reference, self.keys), extras, strict=True)
        step = tasks(purpose, function, compress(calls, self.lengths))
        return self.run(self.graph | step, step)[0]

    def run(
        self, graph: Graph, fetch: Iterable[Key] = (), keep: Iterable[Key] = ()
    ) -> tuple[list[Any], Graph]:
        """Return the results in `fetch`, and a graph of those in `keep`.

        On a cluster the latter stay on the workers, and are computed again if one is lost.
        """
        fetch, keep = list(fetch), list(keep)
        if client := _cluster(self._get):
            results = client.get(graph, fetch + keep, sync=False)
            # A client waits 10 ms between messages, so it lets go of the last pass's results
            # after asking for this one, and not just before.
            self._spent = graph, results
            fetched = client.gather(list(results[: len(fetch)]))
        else:
            results = self._get(graph, fetch + keep)
            fetched = list(results[: len(fetch)])
        return fetched, dict(zip(keep, results[len(fetch) :], strict=True))

    def merged(
        self, graph: Graph, keys: list[Key], merge: Callable[[Any, Any], Any], keep: Iterable[Key]
    ) -> tuple[Any, Graph]:
        """Like `run`, but merge the results, which each key holds by partition.

        The order of the sums is fixed by the number of partitions, wherever those lie.
        """
        while len(keys) > FAN_IN:
            groups = (keys[start : start + FAN_IN] for start in range(0, len(keys), FAN_IN))
            level = tasks("merge", partial(_fold, merge), (map(reference, g) for g in groups))
            graph, keys = graph | level, list(level)
        results, kept = self.run(graph, keys, keep)
        return _fold(merge, *results).popitem()[1], kept

    def bundles(self, held: dict[int, Any]) -> list[list[int]]:
        """Share out a few partitions that workers hold already, as one bundle for each thread.

        A pass over them is so quick that a task for each would take as long to schedule.
        """
        client, futures = _cluster(self._get), list(held.values())
        distributed = client and require("distributed", "dask")
        few = client and len(held) <= FAN_IN
        if not (few and all(isinstance(future, distributed.Future) for future in futures)):
            return [[k] for k in held]
        distributed.wait(futures)
        holders, threads = client.who_has(futures), client.nthreads()
        homes: dict[Any, list[int]] = {}
        for k, future in held.items():
            candidates = holders.get(future.key) or [None]
            home = min(candidates, key=lambda worker: len(homes.get(worker, ())))
            homes.setdefault(home, []).append(k)
        return [
            own[first :: threads.get(home, 1)]
            for home, own in homes.items()
            for first in range(min(threads.get(home, 1), len(own)))
        ]

    def cluster_memory(self) -> int | None:
        """Return the bytes that the workers have in all, or None without a cluster."""
        if not (client := _cluster(self._get)):
            return None
        workers = client.scheduler_info()["workers"].values()
        mean = np.mean([worker["memory_limit"] or 0 for worker in workers] or [0])
        return int(mean * len(client.nthreads()))  # the details are of the first few workers only
