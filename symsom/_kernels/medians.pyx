"""Exact weighted medians, and absolute deviations.

Each column is sorted once. A pass walks it and, every `step` rows, keeps a checkpoint of each
unit's running weight and weighted sum. Any unit's neighbourhood can then be summed up to a
checkpoint by one dot product with its row of K, and only the last few rows are walked again.
"""

import numpy as np

from cython.parallel cimport prange
from libc.math cimport NAN, isnan
from libc.stdint cimport int32_t
from libc.string cimport memset

from .simd cimport (
    DOUBLES, d_all, d_if_less, d_less, d_load, d_store, d_sum, doubles, lowest_bit,
    omp_get_thread_num, prefetch,
)
from .support cimport CACHE_LINE, Arena, index, release, reserve, thread_count

from symsom._kernels.smoothing import reach

# A cumulative weight this close to half has reached it, whatever the order of the sum.
cdef double HALF = 0.5 - 1e-13
half = HALF


cdef void fill_checkpoints(const SortedColumn* column, double* running) noexcept nogil:
    """`running` is scratch for 2 (m + 1) values: a pair for each label from -1."""
    cdef SortedColumn own = column[0]  # a copy, which the compiler knows that no store changes
    cdef index m = own.m, checkpoint, first, stop, size, k, r
    cdef int32_t slots[256]
    cdef double weight
    cdef double* pair
    memset(running, 0, 2 * (m + 1) * sizeof(double))
    for checkpoint in range(last_checkpoint(&own) + 1):
        for r in range(m):
            own.checkpoints[2 * checkpoint * m + r] = running[2 * r + 2]
            own.checkpoints[(2 * checkpoint + 1) * m + r] = running[2 * r + 3]
        stop = min((checkpoint + 1) * own.step, own.count)
        for first in range(checkpoint * own.step, stop, 256):
            size = min(256, stop - first)
            # Labels first: the additions then know their addresses early, and do not stall.
            for k in range(size):
                slots[k] = own.labels[own.order[first + k]]
            for k in range(size):
                weight = 1 if own.weights == NULL else own.weights[own.order[first + k]]
                pair = running + 2 * slots[k] + 2
                pair[0], pair[1] = (
                    pair[0] + weight, pair[1] + weight * (own.values[first + k] - own.origin)
                )


cdef inline double prefix_sum(
    const SortedColumn* column, const double* kernel, index checkpoint, index part
) noexcept nogil:
    """A neighbourhood's weight (part 0) or weighted sum (part 1) up to a checkpoint."""
    cdef const double* sums = column.checkpoints + (2 * checkpoint + part) * column.m
    cdef doubles total = d_all(0)
    cdef index r
    for r from 0 <= r < column.m by DOUBLES:
        total += d_load(kernel + r, column.m - r) * d_load(sums + r, column.m - r)
    return d_sum(total)


cdef inline double row_weight(
    const SortedColumn* column, const double* kernel, index k
) noexcept nogil:
    """The weight of the k-th least row. kernel[-1] is 0, for rows with no label."""
    cdef int32_t i = column.order[k]
    return kernel[column.labels[i]] * (1 if column.weights == NULL else column.weights[i])


cdef inline void fetch_step(const SortedColumn* column, index checkpoint) noexcept nogil:
    """Ask for all the rows after a checkpoint at once: they are rarely still in the cache."""
    cdef index k
    for k in range(checkpoint * column.step, min((checkpoint + 1) * column.step, column.count), 16):
        prefetch(column.order + k)
        prefetch(column.values + k)
        prefetch(column.values + min(k + 8, column.count - 1))


cdef double weighted_median(const SortedColumn* column, const double* kernel) noexcept nogil:
    """The least value whose cumulative weight reaches half; NaN if there is no weight."""
    cdef index low = 0, high = last_checkpoint(column), middle, k
    cdef double wanted = HALF * prefix_sum(column, kernel, high, 0), below = 0, weight, found = NAN
    while high - low > 1:
        middle = (low + high) // 2
        weight = prefix_sum(column, kernel, middle, 0)
        if weight < wanted:
            low, below = middle, weight
        else:
            high = middle
    fetch_step(column, low)
    cdef index first = low * column.step, stop = min(high * column.step, column.count)
    while first + 8 < stop:  # eight at a time, which overlaps their loads
        weight = 0
        for k in range(8):
            weight += row_weight(column, kernel, first + k)
        if below + weight >= wanted * (1 - 1e-14):
            break
        first, below = first + 8, below + weight
    for k in range(first, stop):
        weight = row_weight(column, kernel, k)
        below += weight
        found = column.values[k] if weight > 0 else found
        if below >= wanted:
            break
    return found


cdef double deviation(
    const SortedColumn* column, const double* kernel, double centre
) noexcept nogil:
    """The sum of weight * |x - centre|: that of x - centre, less twice the part below."""
    cdef index last = last_checkpoint(column), low = 0, high = last, middle, k
    while high - low > 1:
        middle = (low + high) // 2
        if column.values[middle * column.step] < centre:
            low = middle
        else:
            high = middle
    fetch_step(column, low)
    cdef double shift = centre - column.origin
    cdef double below = prefix_sum(column, kernel, low, 1)
    below -= shift * prefix_sum(column, kernel, low, 0)
    cdef index first = low * column.step
    cdef double part
    while first + 8 <= column.count and column.values[first] < centre:
        part = 0
        for k in range(first, first + 8):
            part += row_weight(column, kernel, k) * min(column.values[k] - centre, 0)
        first, below = first + 8, below + part
    for k in range(first, min(first + 8, column.count)):
        below += row_weight(column, kernel, k) * min(column.values[k] - centre, 0)
    cdef double total = prefix_sum(column, kernel, last, 1)
    total -= shift * prefix_sum(column, kernel, last, 0)
    return max(total - 2 * below, 0)


cdef struct Move:
    int32_t row
    int32_t old
    int32_t new


cdef void find_stretches(const SortedColumn* column, index n, int32_t* stretches) noexcept nogil:
    """The checkpoint that each row comes after, or -1 if its value is missing."""
    cdef index checkpoint, k
    memset(stretches, -1, n * sizeof(int32_t))
    for checkpoint in range(last_checkpoint(column)):
        for k in range(checkpoint * column.step, min((checkpoint + 1) * column.step, column.count)):
            stretches[column.order[k]] = checkpoint


cdef void amend_checkpoints(
    const SortedColumn* column, const int32_t* stretches, const double* values, index stride,
    const Move* moves, index count, double* changes,
) noexcept nogil:
    """Move rows of weight 1 between labels. `changes` is scratch of the checkpoints' size."""
    cdef index m = column.m, checkpoint, k
    cdef double* sums
    cdef double* kept
    cdef double x
    memset(changes, 0, (last_checkpoint(column) + 1) * 2 * m * sizeof(double))
    for k in range(count):
        prefetch(values + moves[min(k + 24, count - 1)].row * stride)
        prefetch(stretches + moves[min(k + 24, count - 1)].row)
        if stretches[moves[k].row] >= 0:
            sums = changes + (stretches[moves[k].row] + 1) * 2 * m
            x = values[moves[k].row * stride] - column.origin
            sums[moves[k].old] -= 1
            sums[moves[k].new] += 1
            sums[m + moves[k].old] -= x
            sums[m + moves[k].new] += x
    for checkpoint in range(1, last_checkpoint(column) + 1):
        sums, kept = changes + checkpoint * 2 * m, column.checkpoints + checkpoint * 2 * m
        for k in range(2 * m):
            sums[k] += sums[k - 2 * m]
            kept[k] += sums[k]
        for k in range(m):  # the counts are tiles, but rounding must not outlive the last row
            kept[m + k] = kept[m + k] if kept[k] else 0


cdef class PrefixSums:
    """One run's checkpoints, on columns that a `Ranking` has sorted."""

    cdef Arena arena
    cdef SortedColumn* columns
    cdef Move* moves
    cdef int32_t[::1] labels
    cdef int32_t[:, ::1] stretches
    cdef const double[:, ::1] values
    cdef index width, size
    cdef readonly index m
    cdef bint weighted, amended
    cdef object viewed

    def __cinit__(
        self, ranking, const double[:, ::1] table, const double[::1] weights,
        const double[::1] origin, index m,
    ):
        cdef const int32_t[:, ::1] order = ranking.order
        cdef const double[:, ::1] values = ranking.values
        cdef const index[::1] counts = ranking.counts
        cdef index n = order.shape[1], step = checkpoint_step(m), c
        self.viewed, self.values, self.weighted = (ranking, weights), table, weights is not None
        self.width, self.m, self.size = order.shape[0], m, (n // step + 2) * 2 * m
        self.labels = np.full(n, -2, np.int32)
        cdef double* checkpoints = <double*>reserve(
            &self.arena, self.width * self.size, sizeof(double)
        )
        self.columns = <SortedColumn*>reserve(&self.arena, self.width, sizeof(SortedColumn))
        self.moves = <Move*>reserve(&self.arena, n, sizeof(Move))
        if self.arena.failed:
            raise MemoryError
        for c in range(self.width):
            self.columns[c] = SortedColumn(
                counts[c], &order[c, 0], &values[c, 0], origin[c], &self.labels[0], NULL, m, step,
                NULL,
            )
            self.columns[c].checkpoints = checkpoints + c * self.size
            if self.weighted:
                self.columns[c].weights = &weights[0]

    def __dealloc__(self):
        release(&self.arena)

    def relabel(self, const int32_t[::1] labels, int threads):
        """Amend the checkpoints if few rows have moved, or else fill them afresh."""
        cdef index n = labels.shape[0], count = 0, i, c
        cdef int32_t least = 0
        for i in range(n):
            self.moves[count] = Move(i, self.labels[i], labels[i])
            if self.labels[i] != labels[i]:
                least = min(least, self.labels[i], labels[i])
                self.labels[i] = labels[i]
                count += 1
        threads = thread_count(threads, self.width, 2.0 * n * self.width)
        cdef double[:, ::1] scratch = np.empty((threads, self.size + 2 + CACHE_LINE))
        # Sums of other weights would drift, and a median turns on their last bits.
        cdef bint afresh = self.weighted or least < 0 or 3 * count > n
        if not (afresh or self.amended):
            self.stretches = np.empty((self.width, n), np.int32)
        for c in prange(self.width, nogil=True, num_threads=threads, schedule="static"):
            if afresh:
                fill_checkpoints(&self.columns[c], &scratch[omp_get_thread_num(), 0])
                continue
            if not self.amended:
                find_stretches(&self.columns[c], n, &self.stretches[c, 0])
            amend_checkpoints(
                &self.columns[c], &self.stretches[c, 0], &self.values[0, c], self.values.shape[1],
                self.moves, count, &scratch[omp_get_thread_num(), 0],
            )
        self.amended |= not afresh

    def query(
        self, neighborhood, index start, index stop, const double[:, ::1] centres, int threads
    ):
        """For units start..stop: the `centres`, or else the medians; and deviations from them."""
        cdef index m = self.m, r, c
        cdef bint medians = centres is None
        labels = np.arange(start, stop, dtype=np.int32)
        rows = np.zeros((stop - start, m + 1))
        rows[:, 1:] = reach(neighborhood, m, labels, threads)
        result = np.empty((2, self.width, stop - start))
        cdef double[:, :, ::1] out = result
        cdef double[:, ::1] kernels = rows
        threads = thread_count(threads, self.width, 8.0 * m * (stop - start) * self.width)
        for c in prange(self.width, nogil=True, num_threads=threads, schedule="static"):
            for r in range(stop - start):
                if medians:
                    out[0, c, r] = weighted_median(&self.columns[c], &kernels[r, 1])
                else:
                    out[0, c, r] = centres[start + r, c]
                out[1, c, r] = deviation(&self.columns[c], &kernels[r, 1], out[0, c, r])
        return result.swapaxes(1, 2)


cdef void walk_shares(
    const int32_t* order, const double* values, index count, const double* shares, index m,
    index first, const double* masses, double* out,
) noexcept nogil:
    """The lower medians of a sorted column, for the block of units from `first`."""
    cdef doubles below = d_all(0), wanted = d_load(masses + first, m - first) * HALF
    cdef doubles found = d_all(0)
    cdef index k
    for k in range(count):
        if not d_less(below, wanted):
            break
        found = d_if_less(below, wanted, d_all(values[k]), found)
        prefetch(shares + order[min(k + 32, count - 1)] * m + first)
        below += d_load(shares + order[k] * m + first, m - first)
    d_store(out + first, found, m - first)


def shared_medians(ranking, const double[:, ::1] shares, const double[:, ::1] masses, int threads):
    """Each unit's median of each sorted column, given the (columns, units) sums of the shares."""
    cdef const int32_t[:, ::1] order = ranking.order
    cdef const double[:, ::1] values = ranking.values
    cdef const index[::1] counts = ranking.counts
    cdef index own = order.shape[0], m = shares.shape[1], c, first
    result = np.empty((own, m))
    cdef double[:, ::1] out = result
    threads = thread_count(threads, own, <double>shares.shape[0] * m * own)
    for c in prange(own, nogil=True, num_threads=threads, schedule="static"):
        for first from 0 <= first < m by DOUBLES:
            walk_shares(
                &order[c, 0], &values[c, 0], counts[c], &shares[0, 0], m, first, &masses[c, 0],
                &out[c, 0],
            )
    return result.T


cdef void bucket_column(
    const double[:, ::1] values, const double* shares, index m, index c, const double* low,
    const double* high, index buckets, double* out,
) noexcept nogil:
    cdef index i, first, r, k
    cdef unsigned inside
    cdef double x
    cdef double* bucket
    for i in range(values.shape[0]):
        x = values[i, c]
        if isnan(x):
            continue
        for first from 0 <= first < m by DOUBLES:
            inside = (
                d_less(d_all(0), d_load(shares + i * m + first, m - first))
                & ~d_less(d_all(x), d_load(low + first, m - first))
                & ~d_less(d_load(high + first, m - first), d_all(x))
            )
            while inside:
                r = first + lowest_bit(inside)
                inside &= inside - 1
                k = 0 if x == low[r] else <index>((x - low[r]) / (high[r] - low[r]) * buckets)
                bucket = out + 3 * (r * buckets + min(k, buckets - 1))
                bucket[0] += shares[i * m + r]
                bucket[1] = min(bucket[1], x)
                bucket[2] = max(bucket[2], x)


def fill_buckets(
    const double[:, ::1] values, const double[:, ::1] shares, const double[:, ::1] low,
    const double[:, ::1] high, double[:, :, :, ::1] out, int threads,
):
    """Cut each (column, unit)'s range low..high into equal buckets, and add to `out`, as
    (column, unit, bucket, 3), the weight, least value and greatest value in each."""
    cdef index own = out.shape[0], m = out.shape[1], c
    threads = thread_count(threads, own, <double>values.shape[0] * m * own)
    for c in prange(own, nogil=True, num_threads=threads, schedule="static"):
        bucket_column(
            values, &shares[0, 0], m, c, &low[c, 0], &high[c, 0], out.shape[2], &out[c, 0, 0, 0]
        )
