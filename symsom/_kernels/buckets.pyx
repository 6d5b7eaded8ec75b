"""Keep the buckets' moments in step with the labels, and give each unit its own to a solver."""

from cython.parallel cimport prange
from libc.math cimport floor, sqrt
from libc.stdint cimport UINT16_MAX, int32_t, uint16_t
from libc.string cimport memcmp, memcpy, memset

from .simd cimport DOUBLES, omp_get_thread_num, prefetch
from .smoothing cimport PANEL, Lattice, smooth_columns
from .sorting cimport BLOCK, SortedColumns, padded
from .support cimport Arena, ceil_div, index, release, reserve, thread_count, weight_at
from .views cimport int_vector_view, matrix_view, vector_view

cdef enum:
    LINE = 8  # doubles in a cache line
    AHEAD = 24  # moves whose values are fetched early
    AMEND_COST = 4  # of moving a row between labels, over that of adding it to a new table


cdef Shape shape_for(const Buckets* state, index m, const Lattice* lattice) noexcept nogil:
    """Balance the time to smooth the buckets against the time to read their rows."""
    cdef index n = state.sorted.rows, terms = state.solver.terms
    cdef double cycles = 1 if lattice == NULL else 4 + (lattice.rows + lattice.columns) / 8.0
    cdef double best = sqrt(n * state.solver.row_cost / (terms * cycles))
    cdef index lines = min(max(1, <index>(best / LINE + 0.5)), 1023)
    lines += lines % 4 == 0  # or the labels' moments would share a few of the cache's sets
    cdef index step = ceil_div(n, lines * LINE * BLOCK) * BLOCK
    return Shape(m, terms, ceil_div(n, step * DOUBLES) * DOUBLES, step)


cdef inline index table_size(Shape shape) noexcept nogil:
    """A table has room for the label -1 too, after the others."""
    return (shape.units + 1) * shape.terms * shape.buckets


cdef bint are_whole(const double[::1] weights) noexcept nogil:
    cdef index i
    for i in range(weights.shape[0]):
        if weights[i] != floor(weights[i]) or weights[i] > 1e6:
            return False
    return True


cdef void allocate(Buckets* state, Shape shape, index runs) noexcept nogil:
    cdef index n = state.sorted.rows, columns = state.sorted.columns, size = table_size(shape), k
    cdef Arena* arena = &state.arena
    release(arena)
    arena.failed, state.shape, state.runs, state.threads = False, shape, runs, 0
    state.spans = <double*>reserve(arena, columns * 2 * shape.buckets, sizeof(double))
    state.labels = <int32_t*>reserve(arena, runs * n, sizeof(int32_t))
    state.moves = <Move*>reserve(arena, runs * n, sizeof(Move))
    state.move_counts = <index*>reserve(arena, runs, sizeof(index))
    state.tables, state.row_buckets = NULL, NULL
    if size <= 2 * n:
        state.tables = <double*>reserve(arena, runs * columns * size, sizeof(double))
    if not arena.failed:
        memset(state.labels, -1, runs * n * sizeof(int32_t))
        state.whole_weights = are_whole(vector_view(state.sorted.weights, n))
        for k in range(columns):
            measure_buckets(column_of(state, 0, k), state.spans + k * 2 * shape.buckets)


cdef void add_workspaces(Buckets* state, int threads) noexcept nogil:
    cdef index n = padded(state.sorted.rows), k
    cdef Arena* arena = &state.arena
    state.workspaces = <Workspace*>reserve(arena, threads, sizeof(Workspace))
    state.threads = threads
    for k in range(0 if arena.failed else threads):
        state.workspaces[k] = Workspace(
            Scratch(
                <int32_t*>reserve(arena, n // BLOCK, sizeof(int32_t)),
                <int32_t*>reserve(arena, n, sizeof(int32_t)),
                <double*>reserve(arena, n, sizeof(double)),
                <double*>reserve(arena, n, sizeof(double)),
            ),
            <double*>reserve(arena, table_size(state.shape), sizeof(double)),
            <double*>reserve(arena, 3 * state.shape.units * PANEL, sizeof(double)),
        )


cdef Column column_of(const Buckets* state, index run, index c) noexcept nogil:
    cdef const SortedColumns* sorted = &state.sorted
    cdef Column column
    memset(&column, 0, sizeof(Column))
    column.shape, column.count, column.weights = state.shape, sorted.counts[c], sorted.weights
    column.values = sorted.values + c * padded(sorted.rows)
    column.order = sorted.order + c * padded(sorted.rows)
    column.labels = state.labels + run * sorted.rows
    column.midpoints = state.spans + c * 2 * state.shape.buckets
    column.radii = column.midpoints + state.shape.buckets
    return column


cdef void measure_buckets(Column column, double* spans) noexcept nogil:
    cdef const double[::1] values = vector_view(column.values, column.count)
    cdef index buckets = column.shape.buckets, step = column.shape.step, b
    cdef double low = 0, high = 0
    for b in range(buckets):
        low = high
        if b * step < column.count:
            low, high = values[b * step], values[min((b + 1) * step, column.count) - 1]
        spans[b] = (low + high) / 2
        spans[buckets + b] = max(high - spans[b], spans[b] - low, 1e-300) if low < high else 0


cdef inline void add_moments(
    double* moments, index terms, index buckets, double weight, double u
) noexcept nogil:
    cdef index j
    for j in range(terms):
        moments[j * buckets] += weight
        weight *= u


cdef inline void fill_table(
    const Column* column, index rows, index terms, double* table
) noexcept nogil:
    cdef const double[::1] values = vector_view(column.values, column.count)
    cdef const int32_t[::1] order = int_vector_view(column.order, column.count)
    cdef const double[::1] weights = vector_view(column.weights, rows)
    cdef Shape shape = column.shape
    cdef index first, size, b, k
    cdef unsigned slots[BLOCK]
    cdef double midpoint, scale
    memset(table, 0, table_size(shape) * sizeof(double))
    for first from 0 <= first < column.count by BLOCK:
        prefetch_rows(column, min(first + 8 * BLOCK, column.count))
        b, size = first // shape.step, min(<index>BLOCK, column.count - first)
        midpoint, scale = column.midpoints[b], 1 / max(column.radii[b], 1e-300)
        # Labels first: the additions then know their addresses early, and do not stall.
        for k in range(size):
            slots[k] = min(<unsigned>column.labels[order[first + k]], <unsigned>shape.units)
        for k in range(size):
            add_moments(
                table + slots[k] * terms * shape.buckets + b, terms, shape.buckets,
                weight_at(weights, order[first + k]), (values[first + k] - midpoint) * scale,
            )


cdef void fill(const Column* column, index rows, double* table) noexcept nogil:
    # A constant lets the compiler unroll the median's loop.
    if column.shape.terms == 2:
        fill_table(column, rows, 2, table)
    else:
        fill_table(column, rows, column.shape.terms, table)


cdef inline void amend(
    const Buckets* state, index run, index c, index terms, double* table
) noexcept nogil:
    """Move rows from their old labels to their new."""
    cdef index n = state.sorted.rows, count = state.move_counts[run], size = table_size(state.shape)
    cdef index buckets = state.shape.buckets, i, b, k, j
    cdef const double[:, ::1] values = matrix_view(state.sorted.table, n, state.sorted.width)
    cdef const double[::1] weights = vector_view(state.sorted.weights, n)
    cdef const uint16_t* row_buckets = state.row_buckets + c * n
    cdef const Move* moves = state.moves + run * n
    cdef Column column = column_of(state, run, c)
    cdef double u, weight
    cdef double* old
    for k from 0 <= k < (size if 16 * count > size else 0) by LINE:
        prefetch(table + k)
    for k in range(count):
        i = moves[min(k + AHEAD, count - 1)].row
        prefetch(&values[i, c])
        prefetch(row_buckets + i)
        i = moves[k].row
        b, weight = row_buckets[i], weight_at(weights, i)
        if b == UINT16_MAX:
            continue
        u = (values[i, c] - column.midpoints[b]) * (1 / max(column.radii[b], 1e-300))
        old = table + moves[k].old * terms * buckets + b
        add_moments(old, terms, buckets, -weight, u)
        add_moments(table + moves[k].new * terms * buckets + b, terms, buckets, weight, u)
        if old[0] == 0:  # the mass is exact, but rounding must not outlive the last row
            for j in range(terms):
                old[j * buckets] = 0


cdef index list_moves(const int32_t[::1] labels, int32_t[::1] last, Move* moves) noexcept nogil:
    """Bring `last` up to date. Returns the number of moves: all rows, if any is from or to -1."""
    cdef index n = labels.shape[0], count = 0, i
    cdef int32_t signs = 0, old, new
    if memcmp(&labels[0], &last[0], n * sizeof(int32_t)) == 0:
        return 0
    for i in range(n):
        old, new = last[i], labels[i]
        moves[count] = Move(i, old, new)
        signs |= old ^ new
        count += old != new
    memcpy(&last[0], &labels[0], n * sizeof(int32_t))
    return n if signs < 0 else count


cdef inline bint can_amend(const Buckets* state, index run) noexcept nogil:
    # Sums of other weights would drift, and a median turns on their last bits.
    return state.whole_weights and AMEND_COST * state.move_counts[run] < state.sorted.rows


cdef void find_row_buckets(const Buckets* state, index c) noexcept nogil:
    """A row whose value is missing gets UINT16_MAX."""
    cdef Column column = column_of(state, 0, c)
    cdef const int32_t[::1] order = int_vector_view(column.order, column.count)
    cdef uint16_t* row_buckets = state.row_buckets + c * state.sorted.rows
    cdef index b, k
    memset(row_buckets, -1, state.sorted.rows * sizeof(uint16_t))
    for b in range(column.shape.buckets):
        for k in range(b * column.shape.step, min((b + 1) * column.shape.step, column.count)):
            row_buckets[order[k]] = b


cdef void update_table(const Buckets* state, index task, bint afresh) noexcept nogil:
    cdef index run = task // state.sorted.columns, c = task % state.sorted.columns
    cdef Column column = column_of(state, run, c)
    cdef double* table = state.tables + task * table_size(state.shape)
    if afresh or not can_amend(state, run) and state.move_counts[run] > 0:
        fill(&column, state.sorted.rows, table)
    elif state.shape.terms == 2:
        amend(state, run, c, 2, table)
    else:
        amend(state, run, c, state.shape.terms, table)


cdef bint relabel(
    Buckets* state, const int32_t[:, ::1] labels, index m, const Lattice* lattice, int threads
) noexcept nogil:
    """Take each run's labels, of m units. Returns False if memory ran out."""
    cdef index runs = labels.shape[0], n = labels.shape[1], columns = state.sorted.columns
    cdef index moved = 0, run, task
    cdef Shape shape = shape_for(state, m, lattice)
    cdef bint amending = False, afresh = (
        state.arena.failed or m != state.shape.units or shape.step != state.shape.step
        or runs != state.runs
    )
    if afresh:
        allocate(state, shape, runs)
    for run in range(0 if state.arena.failed else runs):
        state.move_counts[run] = list_moves(
            labels[run], int_vector_view(state.labels + run * n, n), state.moves + run * n
        )
        moved += state.move_counts[run]
        amending |= state.move_counts[run] > 0 and can_amend(state, run)
    if state.arena.failed or state.tables == NULL or not (moved or afresh):
        return not state.arena.failed
    if amending and state.row_buckets == NULL:
        state.row_buckets = <uint16_t*>reserve(&state.arena, columns * n, sizeof(uint16_t))
        if state.arena.failed:
            return False
        for task in prange(columns, num_threads=threads, schedule="dynamic"):
            find_row_buckets(state, task)
    threads = thread_count(threads, runs * columns, 4.0 * moved * columns)
    for task in prange(runs * columns, num_threads=threads, schedule="guided"):
        update_table(state, task, afresh)
    return True


cdef const double* kernel_by_offset(
    Arena* arena, const Lattice* lattice, index m, int32_t* positions
) noexcept nogil:
    """Give each label, from -1, a position, so that the result has K at the difference of two.

    The position of the label -1 is so far off that K is 0. With no lattice, K is the identity.
    """
    cdef index rows = m, columns = 1, fine = 1, r, t, down, across
    if lattice != NULL:
        rows, columns, fine = lattice.rows, lattice.columns, 1 + lattice.hexagonal
    cdef index width = fine * columns, stride = 2 * width - 1, far = (rows - 1) * stride + width
    cdef double* kernel = <double*>reserve(arena, 3 * far, sizeof(double))
    if arena.failed:
        return NULL
    memset(kernel, 0, 3 * far * sizeof(double))
    kernel += far
    positions[0] = 2 * far - 1
    for r in range(m):
        positions[r + 1] = r // columns * stride + r % columns * fine + r // columns % fine
    kernel[0] = lattice == NULL
    for t in range(0 if lattice == NULL else lattice.terms):
        for down in range(1 - rows, rows):
            for across in range(1 - width, width):
                kernel[down * stride + across] += (
                    lattice.down[t * rows + max(down, -down)]
                    * lattice.across[2 * t * columns + max(across, -across) * (2 // fine)]
                )
    return kernel


cdef void solve_column(
    const Buckets* state, const Lattice* lattice, const double* kernel, const int32_t* positions,
    index run, index c, bint locate, double[:, ::1] centres, double[:, ::1] losses,
) noexcept nogil:
    cdef const Workspace* work = &state.workspaces[omp_get_thread_num()]
    cdef Column column = column_of(state, run, c)
    cdef index m = state.shape.units, size = state.shape.terms * state.shape.buckets, k, r
    cdef double* table = work.table
    if state.tables == NULL:
        fill(&column, state.sorted.rows, table)
    else:
        table = state.tables + (run * state.sorted.columns + c) * table_size(state.shape)
    if lattice != NULL:
        for k from 0 <= k < size by PANEL:
            smooth_columns(lattice, table + k, size, size - k, work.table + k, work.panels)
        table = work.table
    column.positions, column.scratch = positions, work.scratch
    memset(work.scratch.readers, -1, ceil_div(column.count, BLOCK) * sizeof(int32_t))
    for r in range(m):
        losses[run * m + r, c] = state.solver.solve(
            &state.solver, &column, Unit(r, table + r * size, kernel - positions[r + 1]),
            &centres[run * m + r, c], locate,
        )


cdef bint solve_columns(
    Buckets* state, const Lattice* lattice, index start, index stop, bint locate,
    double[:, ::1] centres, double[:, ::1] losses, int threads,
) noexcept nogil:
    """Run the solver on these columns, with `centres` and `losses` as (runs x units, columns)."""
    cdef index m = state.shape.units, runs = state.runs, tasks = runs * (stop - start), task
    threads = thread_count(threads, tasks, (2.0 * state.sorted.rows + 200.0 * m) * tasks)
    if threads > state.threads:
        add_workspaces(state, threads)
    cdef Arena arena = Arena(NULL, state.arena.failed)
    cdef int32_t* positions = <int32_t*>reserve(&arena, m + 1, sizeof(int32_t))
    cdef const double* kernel = kernel_by_offset(&arena, lattice, m, positions)
    if not arena.failed:
        for task in prange(tasks, num_threads=threads, schedule="guided"):
            solve_column(
                state, lattice, kernel, positions, task % runs, start + task // runs, locate,
                centres, losses,
            )
    return release(&arena)
