# The C interface's model: tables that are prepared once, and then only read.

cdef struct Handle:
    Arena arena  # holds the handle itself, and all that it points to
    Cells cells
    Lattice lattice
    Judge judges[2]  # for rows without gaps, and with them
    Exact exact  # for dissimilarities: the judges' units may have the neighbourhood folded in


cdef Handle* new_handle(
    Arena* arena, Cells cells, Units units, Units ranked, const Lattice* lattice
) noexcept nogil:
    """Prepare a handle, which takes over the arena. NULL if memory ran out."""
    cdef Handle* handle = <Handle*>reserve(arena, 1, sizeof(Handle))
    cdef Arena scratch = Arena(NULL, False)
    cdef Desk desk
    cdef int gaps
    if arena.failed:
        return NULL
    if lattice != NULL:
        handle.lattice = lattice[0]
        lattice = &handle.lattice
    for gaps in range(2):
        handle.judges[gaps] = new_judge(arena, ranked, lattice, gaps, False)
        desk = new_desk(&scratch, &handle.judges[gaps])
        if not (arena.failed or scratch.failed):
            fill_exact(&handle.judges[gaps].exact)
            prepare_screen(&handle.judges[gaps], &desk)
    handle.exact = new_exact(arena, units)
    arena.failed |= not release(&scratch)
    if arena.failed:
        return NULL
    fill_exact(&handle.exact)
    handle.cells, handle.arena = cells, arena[0]
    return handle


cdef Units copy_units(Arena* arena, Units units) noexcept nogil:
    cdef index m = units.count, width = units.columns
    units.centres = <double*>duplicate(arena, units.centres, m * width, sizeof(double))
    units.unit_gains = <double*>duplicate(
        arena, units.unit_gains, m * gains_per_unit(&units), sizeof(double)
    )
    units.column_gains = <double*>duplicate(arena, units.column_gains, width, sizeof(double))
    units.offsets = <double*>duplicate(arena, units.offsets, m * units.groups, sizeof(double))
    units.group = <int32_t*>duplicate(arena, units.group, width, sizeof(int32_t))
    units.lead = <int32_t*>duplicate(arena, units.lead, units.groups, sizeof(int32_t))
    units.telling = <uint8_t*>duplicate(arena, units.telling, width, sizeof(uint8_t))
    units.origin = <double*>duplicate(arena, units.origin, width, sizeof(double))
    units.spread = <double*>duplicate(arena, units.spread, width, sizeof(double))
    return units


cdef symsom_model* copy_model(description) except NULL:
    """A handle that keeps no reference to the `Description`, and so never needs Python again."""
    cdef Units units = units_of(description.costs), ranked = units_of(description.ranked)
    cdef const double[::1] is_upper = description.is_upper
    cdef bint centred = description.centred, smoothed = description.smoothing is not None
    cdef Cells cells = Cells(units.columns, NULL, units.loss, units.exponent, centred, 1)
    cdef Arena arena = Arena(NULL, False)
    cdef Lattice lattice
    if smoothed:
        lattice = lattice_of(description.smoothing)
        lattice.down = <double*>duplicate(
            &arena, lattice.down, lattice.terms * lattice.rows, sizeof(double)
        )
        lattice.across = <double*>duplicate(
            &arena, lattice.across, lattice.terms * 2 * lattice.columns, sizeof(double)
        )
    cells.is_upper = <double*>duplicate(&arena, &is_upper[0], cells.width, sizeof(double))
    cdef Handle* handle = new_handle(
        &arena, cells, copy_units(&arena, units), copy_units(&arena, ranked),
        &lattice if smoothed else NULL,
    )
    if handle == NULL:
        release(&arena)
        raise MemoryError
    return <symsom_model*>handle


cdef int api_model_new(
    int distance, double p, const double* prototypes, const double* weights, size_t m,
    size_t variables, symsom_model** model,
) noexcept nogil:
    if model != NULL:
        model[0] = NULL
    if model == NULL or prototypes == NULL:
        return SYMSOM_NULL_POINTER
    if not fits_model(m, variables):
        return SYMSOM_BAD_SIZE
    cdef Arena arena = Arena(NULL, False)
    cdef Cells cells
    cdef Units units
    cdef int status = (
        interval_cells(&arena, distance, p, variables, &cells)
        or interval_units(&arena, &cells, prototypes, weights, m, NULL, &units)
    )
    if status == SYMSOM_OK:
        model[0] = <symsom_model*>new_handle(&arena, cells, units, units, NULL)
    return finish(arena, status) if model[0] == NULL else SYMSOM_OK


cdef void api_model_free(symsom_model* model) noexcept nogil:
    if model != NULL:
        finish((<Handle*>model).arena, SYMSOM_OK)


cdef int api_model_shape(const symsom_model* model, size_t* units, size_t* width) noexcept nogil:
    if model == NULL or units == NULL or width == NULL:
        return SYMSOM_NULL_POINTER
    units[0], width[0] = (<Handle*>model).exact.units.count, (<Handle*>model).cells.width
    return SYMSOM_OK


cdef int check_call(
    const Handle* handle, const double* values, size_t count, size_t width, const void* out
) noexcept nogil:
    if handle == NULL or (count and (values == NULL or out == NULL)):
        return SYMSOM_NULL_POINTER
    if width != <size_t>handle.cells.width:
        return SYMSOM_BAD_SIZE
    return SYMSOM_OK if addressable(count, width + handle.exact.units.count) else SYMSOM_BAD_SIZE


cdef int api_check(
    const symsom_model* model, const double* values, size_t count, size_t width, size_t* position
) noexcept nogil:
    cdef int status = check_call(<Handle*>model, values, count, width, position)
    if status != SYMSOM_OK:
        return status
    cdef Rows rows = Rows(count, width, values, NULL, False)
    cdef index fault = find_fault(&(<Handle*>model).cells, &rows)
    if fault < 0:
        return SYMSOM_OK
    position[0] = fault
    return SYMSOM_BAD_CELL


cdef void label_batch(
    Arena* arena, const Judge* judge, const Rows* rows, int32_t* labels
) noexcept nogil:
    cdef Desk desk = new_desk(arena, judge)
    if not arena.failed:
        label_chunk(judge, &desk, rows, NULL, 0, rows.count, labels, NULL, NULL)


cdef int serve_batch(
    const Handle* handle, const double* values, index start, index stop, bint labelling, void* out
) noexcept nogil:
    cdef index width = handle.cells.width, m = handle.exact.units.count
    cdef Rows rows = Rows(stop - start, width, values + start * width, NULL, False)
    cdef Arena arena = Arena(NULL, False)
    cdef int status = code_rows(&arena, &handle.cells, &rows, False)
    if status == SYMSOM_OK and labelling:
        label_batch(&arena, &handle.judges[<int>rows.gaps], &rows, <int32_t*>out + start)
    elif status == SYMSOM_OK:
        write_costs(&handle.exact, &rows, 0, rows.count, <double*>out + start * m)
    return finish(arena, status)


cdef int serve(
    const Handle* handle, const double* values, size_t count, size_t width, bint labelling,
    void* out, int threads,
) noexcept nogil:
    """Write labels or dissimilarities, in batches that stay in the cache once checked."""
    cdef int status = check_call(handle, values, count, width, out)
    if status != SYMSOM_OK or threads < 1:
        return status or SYMSOM_BAD_PARAMETER
    cdef index n = count, size = pieces(256, width) * SEGMENT, batches = pieces(n, size), k
    cdef unsigned faults = 0  # a bit for each status
    if batches == 1:
        return serve_batch(handle, values, 0, n, labelling, out)
    threads = team(
        min(threads, <int>MOST_HOST_THREADS), batches, <double>n * handle.exact.blocks * width
    )
    for k in prange(batches, num_threads=threads, schedule="dynamic"):
        faults |= 1 << serve_batch(handle, values, k * size, min((k + 1) * size, n), labelling, out)
    return lowest_bit(faults & ~1U) if faults > 1 else SYMSOM_OK


cdef int api_predict(
    const symsom_model* model, const double* values, size_t count, size_t width, int32_t* labels,
    int threads,
) noexcept nogil:
    return serve(<Handle*>model, values, count, width, True, labels, threads)


cdef int api_transform(
    const symsom_model* model, const double* values, size_t count, size_t width, double* out,
    int threads,
) noexcept nogil:
    return serve(<Handle*>model, values, count, width, False, out, threads)
