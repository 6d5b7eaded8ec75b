"""The C interface: its table of functions, and its model, which is only read once prepared.

symsom.h says what each function promises.
"""

from cpython.pycapsule cimport PyCapsule_New
from cython.parallel cimport prange
from libc.stdint cimport int32_t, uint8_t

from symsom cimport (
    SYMSOM_API_VERSION, SYMSOM_BAD_CELL, SYMSOM_BAD_PARAMETER, SYMSOM_BAD_SIZE, SYMSOM_NO_MEMORY,
    SYMSOM_NULL_POINTER, SYMSOM_OK, symsom_api, symsom_model,
)

from .assignment cimport label_chunk
from .batch cimport BATCH
from .costs cimport Tiles, Units, fill_tiles, gains_per_unit, new_tiles, units_of, write_costs
from .host cimport (
    MAX_THREADS, HostRows, RowFormat, addressable, code_rows, duplicate, find_fault, finish,
    fits_model, interval_format, interval_units,
)
from .search cimport Search, Workspace, new_search, new_workspace, prepare_screen
from .simd cimport lowest_bit
from .smoothing cimport Lattice, lattice_of
from .support cimport Arena, ceil_div, index, release, reserve, thread_count
from .trainer cimport api_train_pass, api_trainer_free, api_trainer_new
from .views cimport int_vector_view, matrix_view, vector_view


cdef struct Handle:
    Arena arena  # holds the handle itself, and all that it points to
    RowFormat form
    Lattice lattice
    Search searches[2]  # for rows without gaps, and with them
    Tiles tiles  # for dissimilarities: the searches' units may have the neighbourhood folded in


cdef Handle* new_handle(
    Arena* arena, RowFormat form, Units units, Units ranked, const Lattice* lattice
) noexcept nogil:
    """Prepare a handle, which takes over the arena. NULL if memory ran out."""
    cdef Handle* handle = <Handle*>reserve(arena, 1, sizeof(Handle))
    cdef Arena scratch = Arena(NULL, False)
    cdef Workspace work
    cdef int gaps
    if arena.failed:
        return NULL
    if lattice != NULL:
        handle.lattice = lattice[0]
        lattice = &handle.lattice
    for gaps in range(2):
        handle.searches[gaps] = new_search(arena, ranked, lattice, gaps, False)
        work = new_workspace(&scratch, &handle.searches[gaps])
        if not (arena.failed or scratch.failed):
            fill_tiles(&handle.searches[gaps].tiles)
            prepare_screen(&handle.searches[gaps], &work)
    handle.tiles = new_tiles(arena, units)
    arena.failed |= not release(&scratch)
    if arena.failed:
        return NULL
    fill_tiles(&handle.tiles)
    handle.form, handle.arena = form, arena[0]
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
    units.informative = <uint8_t*>duplicate(arena, units.informative, width, sizeof(uint8_t))
    units.origin = <double*>duplicate(arena, units.origin, width, sizeof(double))
    units.spread = <double*>duplicate(arena, units.spread, width, sizeof(double))
    return units


cdef symsom_model* copy_model(description) except NULL:
    """A handle that keeps no reference to the `Description`, and so never needs Python again."""
    cdef Units units = units_of(description.costs, 0), ranked = units_of(description.ranked, 0)
    cdef const double[::1] is_upper = description.is_upper
    cdef bint centred = description.centred, smoothed = description.smoothing is not None
    cdef RowFormat form = RowFormat(units.columns, NULL, units.loss, units.exponent, centred, 1)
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
    form.is_upper = <double*>duplicate(&arena, &is_upper[0], form.width, sizeof(double))
    cdef Handle* handle = new_handle(
        &arena, form, copy_units(&arena, units), copy_units(&arena, ranked),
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
    cdef RowFormat form
    cdef Units units
    cdef int status = (
        interval_format(&arena, distance, p, variables, &form)
        or interval_units(&arena, &form, prototypes, weights, m, NULL, &units)
    )
    if status == SYMSOM_OK:
        model[0] = <symsom_model*>new_handle(&arena, form, units, units, NULL)
    return finish(arena, status) if model[0] == NULL else SYMSOM_OK


cdef void api_model_free(symsom_model* model) noexcept nogil:
    if model != NULL:
        finish((<Handle*>model).arena, SYMSOM_OK)


cdef int api_model_shape(const symsom_model* model, size_t* units, size_t* width) noexcept nogil:
    if model == NULL or units == NULL or width == NULL:
        return SYMSOM_NULL_POINTER
    units[0], width[0] = (<Handle*>model).tiles.units.count, (<Handle*>model).form.width
    return SYMSOM_OK


cdef int check_call(
    const Handle* handle, const double* values, size_t count, size_t width, const void* out
) noexcept nogil:
    if handle == NULL or (count and (values == NULL or out == NULL)):
        return SYMSOM_NULL_POINTER
    if width != <size_t>handle.form.width:
        return SYMSOM_BAD_SIZE
    return SYMSOM_OK if addressable(count, width + handle.tiles.units.count) else SYMSOM_BAD_SIZE


cdef int api_check(
    const symsom_model* model, const double* values, size_t count, size_t width, size_t* position
) noexcept nogil:
    cdef int status = check_call(<Handle*>model, values, count, width, position)
    if status != SYMSOM_OK:
        return status
    cdef HostRows rows = HostRows(count, width, values, NULL, False)
    cdef index fault = find_fault(&(<Handle*>model).form, &rows)
    if fault < 0:
        return SYMSOM_OK
    position[0] = fault
    return SYMSOM_BAD_CELL


cdef void label_rows(
    Arena* arena, const Search* search, const HostRows* rows, int32_t* labels
) noexcept nogil:
    cdef const double[:, ::1] values = matrix_view(rows.values, rows.count, rows.columns)
    cdef Workspace work = new_workspace(arena, search)
    if not arena.failed:
        label_chunk[double](
            search, &work, values, vector_view(<double*>NULL, 0), rows.gaps,
            int_vector_view(<int32_t*>NULL, 0), 0, rows.count, int_vector_view(labels, rows.count),
            NULL,
        )


cdef int serve_batch(
    const Handle* handle, const double* values, index start, index stop, bint labelling, void* out
) noexcept nogil:
    cdef index width = handle.form.width, m = handle.tiles.units.count
    cdef HostRows rows = HostRows(stop - start, width, values + start * width, NULL, False)
    cdef Arena arena = Arena(NULL, False)
    cdef int status = code_rows(&arena, &handle.form, &rows, False)
    if status == SYMSOM_OK and labelling:
        label_rows(&arena, &handle.searches[<int>rows.gaps], &rows, <int32_t*>out + start)
    elif status == SYMSOM_OK:
        write_costs(
            &handle.tiles, matrix_view(rows.values, rows.count, rows.columns), rows.gaps, 0,
            rows.count, matrix_view(<double*>out + start * m, rows.count, m), 0,
        )
    return finish(arena, status)


cdef int serve(
    const Handle* handle, const double* values, size_t count, size_t width, bint labelling,
    void* out, int threads,
) noexcept nogil:
    """Write labels or dissimilarities, in batches that stay in the cache once checked."""
    cdef int status = check_call(handle, values, count, width, out)
    if status != SYMSOM_OK or threads < 1:
        return status or SYMSOM_BAD_PARAMETER
    cdef index n = count, size = ceil_div(256, width) * BATCH, batches = ceil_div(n, size), k
    cdef unsigned faults = 0  # a bit for each status
    if batches == 1:
        return serve_batch(handle, values, 0, n, labelling, out)
    threads = thread_count(
        min(threads, <int>MAX_THREADS), batches, <double>n * handle.tiles.blocks * width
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


cdef const char* api_message(int status) noexcept nogil:
    if status == SYMSOM_OK:
        return "no error"
    if status == SYMSOM_NULL_POINTER:
        return "a required pointer is NULL"
    if status == SYMSOM_BAD_SIZE:
        return "a size is 0, is over the limit, or is not the model's"
    if status == SYMSOM_BAD_PARAMETER:
        return (
            "the distance, p, the radius, the number of threads or a weight is out of range; "
            "or the data's range, to the distance's power, is outside 1e-200 to 1e200"
        )
    if status == SYMSOM_BAD_CELL:
        return (
            "a cell has lower > upper, one bound missing, a value beyond 1e150, or a negative "
            "value under Kullback-Leibler; or a prototype has a missing cell"
        )
    if status == SYMSOM_NO_MEMORY:
        return "out of memory"
    return "unknown status"


cdef object describe_estimator


cdef symsom_model* api_model_from_estimator(object estimator) except NULL:
    if <void*>estimator == NULL:
        raise ValueError("the estimator is NULL")
    return copy_model(describe_estimator(estimator))


cdef symsom_api api_table
api_table.version = SYMSOM_API_VERSION
api_table.message = api_message
api_table.model_from_estimator = api_model_from_estimator
api_table.model_new = api_model_new
api_table.model_free = api_model_free
api_table.model_shape = api_model_shape
api_table.predict = api_predict
api_table.transform = api_transform
api_table.check = api_check
api_table.trainer_new = api_trainer_new
api_table.trainer_free = api_trainer_free
api_table.train_pass = api_train_pass


def c_api(describe):
    """The table, in its capsule. `describe` turns an estimator into a `Description`."""
    global describe_estimator
    describe_estimator = describe
    return PyCapsule_New(&api_table, "symsom._C_API", NULL)
