# Scratch memory, and the rules for sharing work among threads.
#
# The C interface runs the kernels without the GIL, so they allocate no Python object: a model is
# a struct, and scratch comes from an arena. Whatever has a value for each row is a memoryview.

from libc.stdint cimport uintptr_t
from libc.stdlib cimport free, malloc

ctypedef Py_ssize_t index

cdef enum:
    CACHE_LINE = 64
    MAX_CHUNKS = 64
    QUAD = 4  # rows, units or vectors worked on together, to hide the latency of additions
    # Below this many operations, waking another thread costs more than it saves.
    WORK_PER_THREAD = 50000


cdef struct Arena:  # allocations that are freed together
    void* last
    bint failed


cdef inline void* reserve(Arena* arena, index count, size_t size) noexcept nogil:
    """Uninitialised memory on a cache line; NULL, with `arena.failed` set, if there is none."""
    cdef void** block = <void**>malloc(count * size + 3 * CACHE_LINE)
    if block == NULL:
        arena.failed = True
        return NULL
    block[0] = arena.last
    arena.last = block
    return <void*>((<uintptr_t>block // CACHE_LINE + 2) * CACHE_LINE)


cdef inline bint release(Arena* arena) noexcept nogil:
    """Free everything, and say whether every allocation had succeeded."""
    cdef void* block
    while arena.last != NULL:
        block = arena.last
        arena.last = (<void**>block)[0]
        free(block)
    return not arena.failed


cdef inline index ceil_div(index count, index size) noexcept nogil:
    return (count + size - 1) // size


cdef inline int thread_count(int threads, index tasks, double work) noexcept nogil:
    """How many of the threads on offer a job is worth."""
    return <int>max(1, min(<double>threads, <double>tasks, work / <double>WORK_PER_THREAD))


cdef inline index chunk_count(index rows, index min_rows) noexcept nogil:
    """Sums are split by the data's size alone, so no result depends on the thread count."""
    cdef index chunks = 1
    while chunks < MAX_CHUNKS and 2 * chunks * min_rows <= rows:
        chunks *= 2
    return chunks


cdef inline double weight_at(const double[::1] weights, index i) noexcept nogil:
    """A row's sample weight. None, or an empty view, stands for weights of 1."""
    return weights[i] if weights.shape[0] else 1
