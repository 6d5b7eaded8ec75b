# Scratch memory, and the rules for sharing work among threads.

ctypedef Py_ssize_t index

cdef enum:
    CACHE_LINE = 64
    MOST_CHUNKS = 64
    QUAD = 4  # rows, units or vectors worked on together, to hide the latency of additions
    SEGMENT = 64  # rows that go through a kernel together: one for each bit of a mask
    SEGMENT_VECTORS = SEGMENT // FLOATS
    # Below this many operations, waking another thread costs more than it saves.
    WORK_PER_THREAD = 50000


cdef struct Arena:  # allocations that are freed together
    void* last
    bint failed


cdef void* reserve(Arena* arena, index count, size_t size) noexcept nogil:
    """Uninitialised memory on a cache line; NULL, with `arena.failed` set, if there is none."""
    cdef void** block = <void**>malloc(count * size + 3 * CACHE_LINE)
    if block == NULL:
        arena.failed = True
        return NULL
    block[0] = arena.last
    arena.last = block
    return <void*>((<uintptr_t>block // CACHE_LINE + 2) * CACHE_LINE)


cdef bint release(Arena* arena) noexcept nogil:
    """Free everything, and say whether every allocation had succeeded."""
    cdef void* block
    while arena.last != NULL:
        block = arena.last
        arena.last = (<void**>block)[0]
        free(block)
    return not arena.failed


cdef inline index pieces(index count, index size) noexcept nogil:
    return (count + size - 1) // size


cdef inline int team(int threads, index tasks, double work) noexcept nogil:
    """How many of the threads on offer a job is worth."""
    return <int>max(1, min(<double>threads, <double>tasks, work / <double>WORK_PER_THREAD))


cdef inline index chunk_count(index rows, index least_rows) noexcept nogil:
    """Sums are split by the data's size alone, so no result depends on the thread count."""
    cdef index chunks = 1
    while chunks < MOST_CHUNKS and 2 * chunks * least_rows <= rows:
        chunks *= 2
    return chunks


cdef struct Rows:
    index count
    index columns
    const double* values
    const double* weights  # NULL when all are 1
    bint gaps


cdef Rows rows_of(const double[:, ::1] values, const double[::1] weights, bint gaps):
    cdef Rows rows = Rows(values.shape[0], values.shape[1], NULL, NULL, gaps)
    if rows.count:
        rows.values = &values[0, 0]
        if weights is not None:
            rows.weights = &weights[0]
    return rows


cdef inline const double* row_at(const Rows* rows, index i) noexcept nogil:
    return rows.values + i * rows.columns


cdef inline double weight_at(const Rows* rows, index i) noexcept nogil:
    return 1 if rows.weights == NULL else rows.weights[i]
