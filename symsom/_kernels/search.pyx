"""A batch of rows' best-matching units. The screen settles nearly all, and float64 the rest."""

from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memset

from .batch cimport BATCH, BATCH_VECTORS, Batch, as_doubles, rows_mask
from .costs cimport Units, block_costs, is_empty, nearest_units, new_tiles
from .patches cimport nearby_units
from .pruning cimport fit_ellipsoid, new_ellipsoid, survivors
from .screen cimport (
    MAX_ERROR, UNIT_BLOCK, Screen, TopTwo, batch_max, can_screen, expand, fill_screen, keep_costs,
    new_screen, no_top_two, offer, rank_units,
)
from .simd cimport (
    DOUBLES, FLOATS, doubles, f_all, f_less, floats, i_all, ints, lowest_bit, narrow,
)
from .smoothing cimport PANEL, Lattice, smooth_least, smooth_panel
from .support cimport QUAD, Arena, ceil_div, index, reserve


cdef Search new_search(
    Arena* arena, Units units, const Lattice* lattice, bint gaps, bint prune
) noexcept nogil:
    cdef Search search
    search.tiles = new_tiles(arena, units)
    search.screen = new_screen(arena, &units, gaps)
    search.screened = can_screen(&units)
    search.pruned = prune and search.screened and lattice == NULL
    search.lattice, search.mass, search.errors = lattice, 1, search.screen.errors
    search.patches.count = 0
    return search


cdef Workspace new_workspace(Arena* arena, const Search* search) noexcept nogil:
    cdef const Screen* screen = &search.screen
    cdef index smoothed = 0 if search.lattice == NULL else screen.count
    cdef Workspace work
    work.z = <floats*>reserve(arena, (screen.features + FLOATS) * BATCH, sizeof(float))
    work.candidates = <int32_t*>reserve(arena, screen.padded + QUAD, sizeof(int32_t))
    work.marks = <uint64_t*>reserve(arena, ceil_div(screen.count, 64), sizeof(uint64_t))
    work.ellipsoid, work.fitted = new_ellipsoid(arena, screen), -1
    work.block_bests = <floats*>reserve(
        arena, ceil_div(screen.count, UNIT_BLOCK) * BATCH, sizeof(float)
    )
    work.contenders = <int32_t*>reserve(arena, screen.count, sizeof(int32_t))
    work.kept = <floats*>reserve(arena, (smoothed + QUAD) * BATCH, sizeof(float))
    work.panels = <double*>reserve(arena, 3 * smoothed * PANEL, sizeof(double))
    work.widened = <double*>reserve(arena, PANEL * search.tiles.units.columns, sizeof(double))
    return work


cdef void prepare_screen(Search* search, Workspace* work) noexcept nogil:
    if not search.screened:
        return
    fill_screen(&search.screen, &search.tiles.units, search.lattice == NULL)
    if search.lattice != NULL:
        smooth_errors(search, work)
    cdef index r
    search.max_error = 0
    for r in range(search.screen.count):
        search.max_error = max(search.max_error, search.errors[r])
    # Prototypes far outside the data would overflow float32.
    search.screened = search.max_error < MAX_ERROR


cdef void smooth_errors(Search* search, Workspace* work) noexcept nogil:
    cdef index m = search.screen.count, r
    memset(work.panels, 0, m * PANEL * sizeof(double))
    for r in range(m):
        work.panels[r * PANEL], work.panels[r * PANEL + 1] = search.errors[r], 1
    cdef const double* smoothed = smooth_panel(search.lattice, work.panels)
    for r in range(m):
        search.errors[r] = smoothed[r * PANEL]
        search.mass = max(search.mass, <float>smoothed[r * PANEL + 1])


cdef void rank_smoothed(const Search* search, Workspace* work, TopTwo* tops) noexcept nogil:
    cdef index m = search.screen.count, first, r, k
    cdef const doubles* smoothed
    for k in range(BATCH_VECTORS):
        tops[k] = no_top_two()
    for first from 0 <= first < BATCH by PANEL:
        for r in range(m):
            for k in range(PANEL):
                work.panels[r * PANEL + k] = (<float*>work.kept)[r * BATCH + first + k]
        smoothed = <doubles*>smooth_least(search.lattice, work.panels)
        for r in range(m):
            for k in range(PANEL // FLOATS):
                offer(&tops[first // FLOATS + k], narrow(smoothed[0], smoothed[1]), i_all(r))
                smoothed += 2


cdef void decide_smoothed(
    const Search* search, double* panels, const double** rows, index count, bint gaps,
    int32_t* winners,
) noexcept nogil:
    """The best neighbourhoods of at most PANEL rows, in float64."""
    cdef index m = search.screen.count, first, block, winner, i, r
    cdef double least
    cdef doubles found[QUAD]
    for first from 0 <= first < count by QUAD:
        for block in range(search.tiles.blocks):
            block_costs(&search.tiles, block, rows + first, gaps, found)
            for i in range(QUAD):
                for r in range(block * DOUBLES, min((block + 1) * DOUBLES, m)):
                    panels[r * PANEL + first + i] = (<double*>&found[i])[r % DOUBLES]
    for r in range(m if count % PANEL else 0):  # spare lanes must not widen the search
        for i in range(count, PANEL):
            panels[r * PANEL + i] = panels[r * PANEL]
    panels = smooth_least(search.lattice, panels)
    for i in range(count):
        least, winner = panels[i], 0
        for r in range(m):
            if panels[r * PANEL + i] < least:
                least, winner = panels[r * PANEL + i], r
        winners[i] = winner


cdef uint64_t screen_batch(
    const Search* search, Workspace* work, const Batch* batch, bint prune, int32_t home,
    int32_t* winners,
) noexcept nogil:
    """Label a batch in float32. Returns a bit for each row that is still unsettled."""
    cdef const Screen* screen = &search.screen
    cdef const Units* units = &search.tiles.units
    cdef floats row_errors[BATCH_VECTORS]
    cdef floats margins[BATCH_VECTORS]
    cdef TopTwo tops[BATCH_VECTORS]
    cdef index i, k, v
    expand(screen, units, batch, work.upcoming, work.z, row_errors)
    cdef float error = batch_max(row_errors)
    if not error < MAX_ERROR:  # float32 may overflow
        return all_units(work, screen.count)
    if prune and search.patches.count:
        work.count = nearby_units(
            &search.patches, screen, units, work.z, winners, work.marks, work.candidates
        )
    elif prune:
        if work.fitted != home:
            fit_ellipsoid(&work.ellipsoid, screen, units, work.z, error)
            work.fitted = home
        work.count = survivors(&work.ellipsoid, screen, units, work.z, error, work.candidates)
    else:
        all_units(work, screen.count)
    for k in range(QUAD):
        work.candidates[work.count + k] = screen.count
    if search.lattice == NULL:
        rank_units(screen, work.z, work.candidates, work.count, tops, work.block_bests)
    else:
        keep_costs(screen, work.z, work.candidates, work.count, work.kept)
        rank_smoothed(search, work, tops)

    cdef uint64_t settled = 0, near
    for v in range(BATCH_VECTORS):
        work.ceilings[v] = tops[v].best + row_errors[v] * f_all(2 * search.mass)
        margins[v] = tops[v].second - work.ceilings[v]
        settled |= <uint64_t>f_less(f_all(2 * search.max_error), margins[v]) << v * FLOATS
        (<ints*>winners)[v] = tops[v].winner
    near = ~settled
    while near:
        i = lowest_bit(near)
        near &= near - 1
        settled |= <uint64_t>((<float*>margins)[i] > 2 * search.errors[winners[i]]) << i
        (<float*>work.ceilings)[i] += 2 * search.errors[winners[i]]
    work.ranked = True
    return ~settled


cdef index contenders(Workspace* work, const int32_t* rows, index size) noexcept nogil:
    """List the candidates in the blocks that one of these rows has not ruled out."""
    cdef index count = 0, start, i, k
    cdef bint hopeful
    for start from 0 <= start < work.count by UNIT_BLOCK:
        hopeful = not work.ranked
        for i in range(size * work.ranked):
            hopeful |= (
                (<float*>work.block_bests)[start // UNIT_BLOCK * BATCH + rows[i]]
                <= (<float*>work.ceilings)[rows[i]]
            )
        if hopeful:
            for k in range(start, min(start + UNIT_BLOCK, work.count)):
                work.contenders[count] = work.candidates[k]
                count += 1
    return count


cdef inline uint64_t all_units(Workspace* work, index m) noexcept nogil:
    """Make every unit a candidate. Returns a bit for every row."""
    cdef index r
    for r in range(m):
        work.candidates[r] = r
    work.count, work.ranked = m, False
    return ~(<uint64_t>0)


cdef void label_batch(
    const Search* search, Workspace* work, const Batch* batch, bint gaps, bint prune, int32_t home,
    int32_t* winners,
) noexcept nogil:
    """Find each row's best-matching unit, or -1 if it is empty. With patches, `winners` holds the
    rows' last units at first."""
    cdef const double* open_rows[PANEL]
    cdef int32_t open_at[PANEL]
    cdef int32_t decided[PANEL]
    cdef index step = QUAD if search.lattice == NULL else PANEL, count, left, k
    cdef index width = search.tiles.units.columns
    cdef uint64_t unsettled
    # A few rows are quicker in float64 than as a padded batch.
    if search.screened and batch.size > QUAD:
        unsettled = screen_batch(search, work, batch, prune, home, winners)
    else:
        unsettled = all_units(work, search.screen.count)
    unsettled &= rows_mask(batch)
    while unsettled:
        count = 0
        while unsettled and count < step:
            open_at[count] = lowest_bit(unsettled)
            open_rows[count] = as_doubles(
                batch.rows[open_at[count]], batch.single, width, work.widened + count * width
            )
            unsettled &= unsettled - 1
            count += 1
        for k in range(count, step):
            open_rows[k] = open_rows[0]
        if search.lattice == NULL:
            left = contenders(work, open_at, count)
            nearest_units(&search.tiles, open_rows, gaps, work.contenders, left, decided)
        else:
            decide_smoothed(search, work.panels, open_rows, count, gaps, decided)
        # An empty row is equally far from every unit, so the screen never settles it.
        for k in range(count):
            winners[open_at[k]] = -1 if is_empty(&search.tiles.units, open_rows[k]) else decided[k]
