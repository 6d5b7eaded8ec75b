"""Rows in the partitions of a Dask collection. Only models and statistics travel.

A pass's labels are a task's result, which the next pass's task takes. No worker holds other state,
so Dask can replay what a lost one did, and the sums then keep their order.
"""

import operator
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import zip_longest
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from .._encoding import Encoding, is_lazy
from .._extras import require
from .._types import Floats, Labels, PerRow, Positions, SampleWeight, Table
from . import rows as local
from .dask_tasks import Graph, Key, Partitions, reference, tasks
from .rows import Block, Rows, check_each_weight, check_weights, join, sample_positions

T = TypeVar("T")

CLUSTER_SHARE = 1 / 3  # of the workers' memory, up to which the encoded rows are kept


@dataclass(frozen=True)
class Encoded:
    values: Floats
    gaps: bool

    def __sizeof__(self) -> int:  # by which Dask decides what to move and what to spill
        return self.values.nbytes


@dataclass(frozen=True)
class Assigned:
    """What a pass made of some partitions, by their numbers."""

    moments: dict[int, Floats]
    labels: dict[int, Labels]

    def __sizeof__(self) -> int:
        return sum(self.moments[k].nbytes + self.labels[k].nbytes for k in self.labels)


class Reader(NamedTuple):
    """All that a task needs in order to make its partition a block."""

    encoding: Encoding
    owner: str
    runs: int
    gaps: bool | None

    def encode(self, first_row: int, part: Table | Encoded) -> Encoded:
        if isinstance(part, Encoded):
            return part
        table = self.encoding.match(part, self.owner)
        return Encoded(*self.encoding.encode(table, first_row, self.gaps is None))

    def block(
        self,
        first_row: int,
        part: Table | Encoded,
        weights: SampleWeight = None,
        labels: Labels | None = None,
    ) -> Block:
        encoded = self.encode(first_row, part)
        if labels is None:
            labels = np.full((self.runs, len(encoded.values)), -1, np.int32)
        weights = None if weights is None else np.ascontiguousarray(weights, np.float64)
        gaps = encoded.gaps if self.gaps is None else self.gaps
        return Block(encoded.values, weights, labels, gaps)

    def blocks(self, last: Assigned | None, *inputs: Any) -> Iterator[tuple[int, Block]]:
        """Yield a bundle's blocks. Each has four inputs: its number, and three for `block`."""
        for start in range(0, len(inputs), 4):
            k, first_row, part, weights = inputs[start : start + 4]
            yield k, self.block(first_row, part, weights, last.labels[k] if last else None)


def _total(function: Callable[[Block], T], reader: Reader, *inputs: Any) -> dict[int, T]:
    return {k: function(block) for k, block in reader.blocks(*inputs)}


def _relabel(function: Callable[[Block], Floats], reader: Reader, *inputs: Any) -> Assigned:
    result = Assigned({}, {})
    for k, block in reader.blocks(*inputs):
        result.labels[k] = block.labels.copy()
        result.moments[k] = function(replace(block, labels=result.labels[k]))
    return result


def _per_row(
    function: Callable[[Block], np.ndarray],
    width: int,
    template: np.ndarray,
    reader: Reader,
    first_row: int,
    part: Table,
) -> np.ndarray:
    blocks = [reader.block(first_row, part)] if len(part) else []
    return join(function, blocks, np.empty((len(part), *template.shape[1:]), template.dtype), width)


def _sample(reader: Reader, positions: Positions, *inputs: Any) -> Block:
    block = reader.block(*inputs)
    if block.weights is None:
        return Block(block.values[positions], None, block.labels[:, positions], block.gaps)
    rows = np.flatnonzero(block.weights)[positions]
    return Block(block.values[rows], block.weights[rows], block.labels[:, rows], block.gaps)


def _count_weights(first_row: int, weights: Floats) -> tuple[int, float]:
    weights = check_each_weight(np.asarray(weights, np.float64), first_row)
    return int(np.count_nonzero(weights)), weights.max(initial=0)


def spread_sample(counts: list[int], size: int) -> list[Positions]:
    """Return, for each partition, the places in it of the whole table's sample."""
    starts, positions = np.cumsum([0, *counts]), sample_positions(sum(counts), size)
    pieces = np.split(positions, np.searchsorted(positions, starts[1:-1]))
    return [piece - start for piece, start in zip(pieces, starts, strict=False)]


class DaskRows(Rows):
    """Nothing is computed until a pass or a sample asks for it."""

    def __init__(
        self, parts: Partitions, encoding: Encoding, owner: str, sample_weight: SampleWeight = None
    ) -> None:
        self.parts, self.encoding, self.owner = parts, encoding, owner
        # What a pass starts from: a key for each partition, and the graphs that define them.
        self._tables, self._table_graph = parts.keys, parts.graph
        self._weights: list[Key] = [None] * len(parts.keys)
        self._weight_graph: Graph = {}
        self._sample_weight: PerRow = 1.0
        self._counted: list[int] | None = None  # each partition's rows of positive weight
        self._samples: dict[int, Block] = {}
        self.reset(1)
        if sample_weight is not None:
            self._weigh(sample_weight)

    @cached_property
    def count(self) -> int:  # type: ignore[override]
        if not (count := sum(self.parts.lengths)):
            raise ValueError("X has no rows")
        return count

    @cached_property
    def _filled(self) -> list[int]:
        return np.flatnonzero(self.parts.lengths).tolist() if self.count else []

    @cached_property
    def _starts(self) -> list[int]:
        """Each partition's first row, by which an error names an array's cell."""
        if self.parts.is_frame:  # it has an index, and its lengths would take a pass
            return [0] * len(self.parts.keys)
        return np.cumsum([0, *self.parts.lengths[:-1]]).tolist()

    @property
    def _reader(self) -> Reader:
        return Reader(self.encoding, self.owner, self._runs, self.gaps)

    def _arguments(self, k: int) -> tuple[Any, ...]:
        return self._starts[k], reference(self._tables[k]), reference(self._weights[k])

    def _weigh(self, weights: PerRow) -> None:
        lengths = self.parts.lengths
        if not is_lazy(weights):
            weights = check_weights(weights, self.count)
            weights = require("dask.array", "dask").from_array(weights, (tuple(lengths),))
        elif hasattr(weights, "to_dask_array"):
            weights = weights.to_dask_array(lengths=True)
        if np.isnan(weights.shape).any():
            weights = weights.copy().compute_chunk_sizes()
        if weights.shape != (self.count,):
            raise ValueError(
                f"sample_weight has shape {weights.shape}, but X has {self.count} rows"
            )
        self._sample_weight = weights.rechunk((tuple(lengths),))
        parts = Partitions(self._sample_weight)
        calls = zip(np.cumsum([0, *lengths[:-1]]), map(reference, parts.keys), strict=True)
        step = tasks("weigh", _count_weights, calls)
        found, self._weight_graph = parts.run(parts.graph | step, step, parts.keys)
        self._weights, self._counted = parts.keys, [count for count, _ in found]
        check_weights(max(largest for _, largest in found), 1)

    def without(self, positions: Positions) -> Self:
        da, rest = require("dask.array", "dask"), copy(self)
        places = da.arange(self.count, chunks=(tuple(self.parts.lengths),))
        rest._weigh(da.where(da.isin(places, positions), 0.0, self._sample_weight))
        rest._samples = {}
        rest.reset(1)
        return rest

    def settle(self) -> None:
        """Keep the partitions, encoded, between the passes of a fit, if there is room for them."""
        memory = self.parts.cluster_memory()
        room = local.RESIDENT_VALUES if not memory else CLUSTER_SHARE * memory / 8
        if self.count * self.encoding.width > room:
            return
        keys, graph = list(self._tables), self._table_graph
        if self.parts.is_frame or not local.encodes_as_itself(self.parts.collection, self.encoding):
            step = tasks(
                "encode", self._reader.encode, (self._arguments(k)[:2] for k in self._filled)
            )
            for k, key in zip(self._filled, step, strict=True):
                keys[k] = key
            graph = graph | step
        _, self._table_graph = self.parts.run(graph, keep=[keys[k] for k in self._filled])
        self._tables = keys

    def reset(self, runs: int) -> None:
        self._runs = runs
        self._labels: Graph = {}  # an `Assigned` for each bundle

    @cached_property
    def _bundles(self) -> list[list[int]]:
        """The partitions that each task of a pass takes."""
        return self.parts.bundles({k: self._table_graph[self._tables[k]] for k in self._filled})

    def _step(self, purpose: str, function: Callable[..., Any]) -> Graph:
        calls = (
            [reference(last), *(part for k in bundle for part in (k, *self._arguments(k)))]
            for bundle, last in zip_longest(self._bundles, self._labels)
        )
        return tasks(purpose, partial(function, self._reader), calls)

    @property
    def _inputs(self) -> Graph:
        return self._table_graph | self._weight_graph | self._labels

    def total(self, function: Callable[[Block], T], merge: Callable[[T, T], T] = operator.add) -> T:
        step = self._step("sum", partial(_total, function))
        return self.parts.merged(self._inputs | step, list(step), merge, ())[0]

    def relabel(self, function: Callable[[Block], Floats]) -> Floats:
        step = self._step("assign", partial(_relabel, function))
        moments = tasks("moments", operator.attrgetter("moments"), ([reference(k)] for k in step))
        graph = self._inputs | step | moments
        total, self._labels = self.parts.merged(graph, list(moments), operator.add, step)
        return total

    def per_row(
        self, function: Callable[[Block], np.ndarray], width: int, template: np.ndarray
    ) -> PerRow:
        """Return a Dask array that needs nothing but the collection, so it outlives a cluster."""
        parts, reader = self.parts, self._reader._replace(runs=1, gaps=None)
        each = partial(_per_row, function, width, template, reader)
        calls = zip(self._starts, map(reference, parts.keys), strict=True)
        step = tasks("rows", each, calls, template.ndim - 1)
        lengths = vars(parts).get("lengths", [np.nan] * len(parts.keys))
        chunks = tuple(lengths), *((length,) for length in template.shape[1:])
        name = next(iter(step))[0]
        return require("dask.array", "dask").Array(parts.graph | step, name, chunks, meta=template)

    def sample(self, size: int) -> Block:
        size = min(size, self.count)
        if size not in self._samples:
            places = spread_sample(self._counted or self.parts.lengths, size)
            calls = ((own, *self._arguments(k)) for k, own in enumerate(places) if len(own))
            step = tasks("sample", partial(_sample, self._reader), calls)
            blocks = self.parts.run(self._inputs | step, step)[0]
            self._samples[size] = Block(
                np.concatenate([block.values for block in blocks]),
                self._counted and np.concatenate([block.weights for block in blocks]),  # type: ignore[arg-type]
                np.concatenate([block.labels for block in blocks], axis=1),
                any(block.gaps for block in blocks),
            )
        return self._samples[size]
