# Sums of h |x - w|^p along sorted columns, for the hard memberships h(i, r) = s_i K(f(i), r).
#
# A column is cut into buckets of equally many rows. For each label and bucket, a table holds the
# moments of u = (x - midpoint) / radius. K times that table gives each unit the same moments under
# its h, so a unit reads single rows only in the buckets that lie near its w.

from libc.stdint cimport int32_t, uint16_t

from .simd cimport DOUBLES, d_all, d_load, d_sum, doubles, prefetch
from .smoothing cimport Lattice
from .sorting cimport BLOCK, SortedColumns, padded
from .support cimport Arena, index
from .views cimport int_vector_view

cdef enum:
    MAX_TERMS = 16  # of a binomial series in a far bucket: the rest is under 1e-13 of it


cdef struct Shape:  # of a column's table, which is (units, terms, buckets)
    index units
    index terms
    index buckets  # whole vectors, so the last may be empty
    index step  # rows in a bucket: whole blocks


cdef struct Scratch:  # for the blocks of a column that some unit has weighed
    int32_t* readers  # of each block: the last such unit, or -1
    int32_t* row_positions  # those of the rows' labels
    double* sample_weights
    double* h  # for a solver that reads a block twice


cdef struct Column:  # one sorted column, under one run's labels
    Shape shape
    index count
    const double* values
    const int32_t* order
    const double* weights
    const int32_t* labels
    const double* midpoints  # of the buckets
    const double* radii
    const int32_t* positions  # of the labels, from -1: K(h, r) depends on their difference
    Scratch scratch


cdef struct Unit:  # its view of a column
    index number
    const double* moments  # (terms, buckets)
    const double* kernel  # K with a label, by the label's position


cdef struct Solver
# Returns the unit's loss about `centre`, which it first moves to the minimum if told to `locate`.
ctypedef double (*Solve)(
    const Solver* solver, const Column* column, Unit unit, double* centre, bint locate
) noexcept nogil


cdef struct Solver:
    Solve solve
    index terms  # of the moments that it needs
    double row_cost  # the cycles that it takes, for each row in a bucket
    double exponent
    bint finite  # the binomial series ends
    double binomials[3][MAX_TERMS]  # the coefficients for p, p - 1 and p - 2


cdef struct Move:
    int32_t row
    int32_t old
    int32_t new


cdef struct Workspace:
    Scratch scratch
    double* table
    double* panels


cdef struct Buckets:  # start it as zeros, but for the first two; release `arena` at the end
    SortedColumns sorted
    Solver solver
    Arena arena
    Shape shape
    index runs
    int threads
    Workspace* workspaces  # for each thread
    double* spans  # (columns, 2, buckets): midpoints and radii
    int32_t* labels  # (runs, rows)
    double* tables  # (runs, columns, table), or NULL if they are too large to be worth keeping
    Move* moves  # (runs, rows): since the last labels
    index* move_counts
    uint16_t* row_buckets  # (columns, rows), made when first needed
    bint whole_weights


cdef bint relabel(
    Buckets* state, const int32_t[:, ::1] labels, index m, const Lattice* lattice, int threads
) noexcept nogil
cdef bint solve_columns(
    Buckets* state, const Lattice* lattice, index start, index stop, bint locate,
    double[:, ::1] centres, double[:, ::1] losses, int threads,
) noexcept nogil


cdef inline void weigh_block(
    const Column* column, Unit unit, index first, double* out
) noexcept nogil:
    """h for the BLOCK rows from `first`, which is 0 past the end of the column."""
    cdef const int32_t[::1] order = int_vector_view(column.order, padded(column.count))
    cdef int32_t* positions = column.scratch.row_positions + first
    cdef double* weights = column.scratch.sample_weights + first
    cdef index k
    if column.scratch.readers[first // BLOCK] < 0:
        for k in range(BLOCK):
            positions[k] = column.positions[column.labels[order[first + k]] + 1]
        for k in range(column.count - first, BLOCK):
            positions[k] = column.positions[0]
        for k in range(0 if column.weights == NULL else BLOCK):
            weights[k] = column.weights[order[first + k]]
    column.scratch.readers[first // BLOCK] = unit.number
    for k in range(BLOCK):
        out[k] = unit.kernel[positions[k]]
    for k in range(0 if column.weights == NULL else BLOCK):
        out[k] *= weights[k]


cdef inline void prefetch_rows(const Column* column, index first) noexcept nogil:
    cdef index k
    for k from first <= k < first + BLOCK by 16:
        prefetch(column.order + k)
        prefetch(column.values + k)
        prefetch(column.values + k + 8)


cdef inline void fetch_block(const Column* column, index first) noexcept nogil:
    """Ask early for a block, unless another unit has just read it."""
    if 0 <= first < column.count and column.scratch.readers[first // BLOCK] < 0:
        prefetch_rows(column, first)


cdef inline double total_mass(const Column* column, Unit unit) noexcept nogil:
    cdef doubles mass = d_all(0)
    cdef index b
    for b from 0 <= b < column.shape.buckets by DOUBLES:
        mass += d_load(unit.moments + b, DOUBLES)
    return d_sum(mass)
