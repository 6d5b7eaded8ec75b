from libc.stdint cimport int32_t, uint64_t

from .batch cimport BATCH_VECTORS, Batch
from .costs cimport Tiles, Units
from .patches cimport Patches
from .pruning cimport Ellipsoid
from .screen cimport Screen
from .simd cimport floats
from .smoothing cimport Lattice
from .support cimport CACHE_LINE, Arena, index


cdef struct Search:  # everything about one run that its threads share
    Tiles tiles
    Screen screen
    Patches patches
    bint screened
    bint pruned
    const Lattice* lattice  # if not NULL, a unit's cost is its neighbourhood's
    float mass  # the largest sum of a row of K
    float* errors  # (units): the screen's, smoothed if costs are
    float max_error


cdef struct Workspace:  # one thread's scratch
    floats* z
    int32_t* candidates
    index count  # of candidates
    uint64_t* marks  # a bit for each unit
    Ellipsoid ellipsoid
    int32_t fitted  # the last label of the rows that it was fitted to, or -1
    bint ranked  # whether the next two are set
    floats* block_bests  # (blocks of units, BATCH)
    floats ceilings[BATCH_VECTORS]  # a unit that costs a row more than this has lost
    int32_t* contenders
    floats* kept  # (units, BATCH), to be smoothed
    double* panels
    double* widened  # (PANEL, columns): float32 rows, on their way to float64 costs
    const Batch* upcoming  # whose rows are fetched while these are expanded, or NULL
    char padding[CACHE_LINE]  # keeps the next thread's work off these cache lines


cdef Search new_search(
    Arena* arena, Units units, const Lattice* lattice, bint gaps, bint prune
) noexcept nogil
cdef Workspace new_workspace(Arena* arena, const Search* search) noexcept nogil
cdef void prepare_screen(Search* search, Workspace* work) noexcept nogil
cdef void label_batch(
    const Search* search, Workspace* work, const Batch* batch, bint gaps, bint prune, int32_t home,
    int32_t* winners,
) noexcept nogil
