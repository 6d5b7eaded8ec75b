"""The C interface's training pass: the kernels of assignment and representation, in turn."""

from cython.parallel cimport prange
from libc.math cimport INFINITY, exp, isnan, sqrt
from libc.stdint cimport INT32_MAX, int32_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy, memset

from symsom cimport (
    SYMSOM_BAD_PARAMETER, SYMSOM_BAD_SIZE, SYMSOM_NO_MEMORY, SYMSOM_NULL_POINTER, SYMSOM_OK,
    symsom_map, symsom_trainer,
)

from .assignment cimport assign_rows, sort_by_label
from .costs cimport ABSOLUTE, KULLBACK_LEIBLER, POWER, SQUARED, Tiles, Units, fill_tiles, new_tiles
from .host cimport (
    MAX_THREADS, HostRows, Ranges, RowFormat, addressable, are_weights, code_rows, duplicate, filled,
    finish, fits_model, interval_format, interval_units, ranges_of,
)
from .losses cimport sum_column
from .medians cimport (
    SortedColumn, checkpoint_step, deviation, fill_checkpoints, last_checkpoint, weighted_median,
)
from .moments cimport UNREACHED, moments_width, unit_dispersions, unit_means
from .simd cimport DOUBLES, doubles
from .smoothing cimport PANEL, Lattice, kernel_row, smooth_columns
from .support cimport Arena, index, release, reserve, thread_count
from .views cimport int_matrix_view, int_vector_view, matrix_view, vector_view

cdef enum:
    BISECTIONS = 48  # to within 1e-14 of a column's range


cdef struct Trainer:
    Arena arena  # holds the trainer itself, and all that it points to
    RowFormat form
    HostRows rows
    Ranges ranges
    SortedColumn* ranked  # for medians: each column, sorted
    int32_t* labels  # of the last pass, by which the next one prunes
    index m  # the units of that pass


cdef struct Keyed:
    double value
    int32_t row


cdef int by_value(const void* a, const void* b) noexcept nogil:
    return ((<Keyed*>a).value > (<Keyed*>b).value) - ((<Keyed*>a).value < (<Keyed*>b).value)


cdef void rank_columns(Arena* arena, Trainer* trainer) noexcept nogil:
    cdef const HostRows* rows = &trainer.rows
    cdef index n = rows.count, count, c, i
    cdef Arena scratch = Arena(NULL, False)
    cdef Keyed* keys = <Keyed*>reserve(&scratch, n, sizeof(Keyed))
    cdef int32_t* order = <int32_t*>reserve(arena, n * rows.columns, sizeof(int32_t))
    cdef double* values = <double*>reserve(arena, n * rows.columns, sizeof(double))
    trainer.ranked = <SortedColumn*>reserve(arena, rows.columns, sizeof(SortedColumn))
    for c in range(0 if arena.failed or scratch.failed else rows.columns):
        count = 0
        for i in range(n):
            keys[count] = Keyed(rows.values[i * rows.columns + c], i)
            count += not isnan(keys[count].value)
        qsort(keys, count, sizeof(Keyed), by_value)
        for i in range(count):
            order[c * n + i], values[c * n + i] = keys[i].row, keys[i].value
        trainer.ranked[c] = SortedColumn(
            count, order + c * n, values + c * n, trainer.ranges.origin[c], trainer.labels,
            rows.weights, 0, 0, NULL,
        )
    arena.failed |= not release(&scratch)


cdef int api_trainer_new(
    int distance, double p, const double* values, const double* weights, size_t count,
    size_t variables, symsom_trainer** out,
) noexcept nogil:
    if out != NULL:
        out[0] = NULL
    if out == NULL or values == NULL:
        return SYMSOM_NULL_POINTER
    if not (fits_model(1, variables) and 0 < count < INT32_MAX and addressable(count, variables)):
        return SYMSOM_BAD_SIZE
    if not are_weights(weights, count):
        return SYMSOM_BAD_PARAMETER
    cdef Arena arena = Arena(NULL, False)
    cdef Trainer trainer
    trainer.rows, trainer.m = HostRows(count, 2 * variables, values, NULL, False), 0
    cdef int status = (
        interval_format(&arena, distance, p, variables, &trainer.form)
        or code_rows(&arena, &trainer.form, &trainer.rows, True)
    )
    if status != SYMSOM_OK:
        return finish(arena, status)
    if weights != NULL:
        trainer.rows.weights = <double*>duplicate(&arena, weights, count, sizeof(double))
    trainer.ranges = ranges_of(&arena, &trainer.rows)
    trainer.labels = <int32_t*>reserve(&arena, count, sizeof(int32_t))
    if trainer.form.loss == ABSOLUTE:
        rank_columns(&arena, &trainer)
    cdef Trainer* kept = <Trainer*>duplicate(&arena, &trainer, 1, sizeof(Trainer))
    if arena.failed:
        return finish(arena, SYMSOM_NO_MEMORY)
    kept.arena, out[0] = arena, <symsom_trainer*>kept
    return SYMSOM_OK


cdef void api_trainer_free(symsom_trainer* trainer) noexcept nogil:
    if trainer != NULL:
        finish((<Trainer*>trainer).arena, SYMSOM_OK)


cdef struct Pass:  # the representation step, once the rows are labelled
    const Trainer* trainer
    const Lattice* lattice
    const double* moments  # (units, size): smoothed moments
    double* centres  # (units, columns): the means, until the loss has found better
    double* losses  # (units, columns), or NULL if nobody wants them
    Tiles tiles  # the centres again, for sums of losses
    int32_t* order  # the rows, by label


cdef Lattice gaussian_lattice(Arena* arena, const symsom_map* shape) noexcept nogil:
    cdef index rows = shape.rows, columns = shape.columns, k
    cdef double* profiles = <double*>reserve(arena, rows + 2 * columns, sizeof(double))
    cdef double height = sqrt(0.75) if shape.hexagonal else 1, gap
    for k in range(0 if arena.failed else rows + 2 * columns):
        gap = (k * height if k < rows else (k - rows) / 2.0) / shape.radius
        profiles[k] = exp(-gap * gap / 2)
    return Lattice(rows, columns, 1, shape.hexagonal != 0, profiles, profiles + rows)


cdef inline bint is_reached(const Pass* step, index r, index c) noexcept nogil:
    cdef const HostRows* rows = &step.trainer.rows
    return step.moments[r * moments_width(rows.columns, rows.gaps) + 2 * rows.columns + c * rows.gaps] > UNREACHED


cdef bint settle_medians(const Pass* step, index c) noexcept nogil:
    cdef SortedColumn column = step.trainer.ranked[c]
    cdef index m = step.trainer.m, width = step.trainer.rows.columns, r
    cdef Arena arena = Arena(NULL, False)
    cdef double* running = <double*>reserve(&arena, 2 * (m + 1), sizeof(double))
    cdef double* kernel = filled(&arena, m + 1, 0)
    column.m, column.step = m, checkpoint_step(m)
    column.checkpoints = <double*>reserve(&arena, (last_checkpoint(&column) + 1) * 2 * m, sizeof(double))
    if not arena.failed:
        fill_checkpoints(&column, running)
        for r in range(m):
            kernel_row(step.lattice, m, r, kernel + 1)
            if is_reached(step, r, c):
                step.centres[r * width + c] = weighted_median(&column, kernel + 1)
            if step.losses != NULL:
                step.losses[r * width + c] = deviation(
                    &column, kernel + 1, step.centres[r * width + c]
                )
    return release(&arena)


cdef void sum_labelled(
    const Pass* step, index c, bint slope, double* shares, double* sums
) noexcept nogil:
    """Each unit's loss in a column, or its slope. `shares` is scratch for two rows of K."""
    cdef const HostRows* rows = &step.trainer.rows
    cdef index m = step.trainer.m, label = -1, k, i, r
    memset(sums, 0, step.tiles.blocks * sizeof(doubles))
    for k in range(rows.count):
        i = step.order[k]
        if step.trainer.labels[i] != label:
            label = step.trainer.labels[i]
            kernel_row(step.lattice, m, label, shares + m)
        if label >= 0:
            for r in range(m):
                shares[r] = shares[m + r] * (rows.weights[i] if rows.weights != NULL else 1)
            sum_column(&step.tiles, matrix_view(rows.values + i * rows.columns, 1, rows.columns), shares, 0, c, slope, <doubles*>sums)


cdef bint settle_sums(const Pass* step, index c) noexcept nogil:
    """Bisect for a power loss's prototypes, and sum the losses."""
    cdef const Trainer* trainer = step.trainer
    cdef index m = trainer.m, width = trainer.rows.columns, r, k
    cdef Arena arena = Arena(NULL, False)
    cdef double* shares = <double*>reserve(&arena, 2 * m, sizeof(double))
    cdef double* sums = <double*>reserve(&arena, step.tiles.blocks, sizeof(doubles))
    cdef double stride = (trainer.ranges.high[c] - trainer.ranges.low[c]) / 2
    cdef double* centre
    if arena.failed:
        return release(&arena)
    for k in range(BISECTIONS if trainer.form.loss == POWER else 0):
        if k:
            sum_labelled(step, c, True, shares, sums)
        for r in range(m):
            if is_reached(step, r, c):
                centre = <double*>&step.tiles.centres[r // DOUBLES * width + c] + r % DOUBLES
                if k:
                    centre[0] += stride * ((sums[r] < 0) - (sums[r] > 0))
                else:
                    centre[0] = trainer.ranges.low[c] + stride
                step.centres[r * width + c] = centre[0]
        stride /= 2
    if step.losses != NULL:
        sum_labelled(step, c, False, shares, sums)
        for r in range(m):
            step.losses[r * width + c] = sums[r]
    return release(&arena)


cdef bint represent(Arena* arena, Pass* step, Units units, int threads) noexcept nogil:
    """Find the new centres, and the own columns' losses. Returns False if memory ran out."""
    cdef const HostRows* rows = &step.trainer.rows
    cdef index m = units.count, width = units.columns, r, c
    cdef int failures = 0
    cdef int32_t* counts
    for r in range(m):
        unit_means(
            step.moments + r * moments_width(rows.columns, rows.gaps), width, rows.gaps, units.origin,
            units.centres + r * width, step.centres + r * width,
        )
    if units.loss == KULLBACK_LEIBLER:
        for c in range(m * width):
            step.centres[c] = max(step.centres[c], 0)
    if units.loss == SQUARED or (units.loss == KULLBACK_LEIBLER and step.losses == NULL):
        return True
    if units.loss != ABSOLUTE:
        units.centres = step.centres
        step.tiles = new_tiles(arena, units)
        step.order = <int32_t*>reserve(arena, rows.count, sizeof(int32_t))
        counts = <int32_t*>reserve(arena, m + 2, sizeof(int32_t))
        if arena.failed:
            return False
        fill_tiles(&step.tiles)
        sort_by_label(
            int_vector_view(step.trainer.labels, rows.count), 0, rows.count, m,
            int_vector_view(counts, m + 2), int_vector_view(step.order, rows.count),
        )
    threads = thread_count(threads, width, (2.0 * rows.count + 8.0 * m * m) * width)
    for c in prange(width, num_threads=threads, schedule="dynamic"):
        if units.loss == ABSOLUTE:
            failures += not settle_medians(step, c)
        else:
            failures += not settle_sums(step, c)
    return failures == 0


cdef void write_unit(
    const Pass* step, const Units* units, index r, const double* factors, double* prototype,
    double* dispersions,
) noexcept nogil:
    cdef const HostRows* rows = &step.trainer.rows
    cdef index width = units.columns, c
    cdef const double* centre = step.centres + r * width
    cdef double lower, upper
    for c in range(0, width, 2):
        if is_reached(step, r, c):
            lower, upper = centre[c], centre[c + 1]
            if step.trainer.form.centred:
                lower, upper = lower - upper, lower + upper
            # Rounding may cross bounds that should be equal.
            prototype[c], prototype[c + 1] = lower, max(lower, upper)
    if dispersions != NULL:
        memset(dispersions + r * units.groups, 0, units.groups * sizeof(double))
        unit_dispersions(
            step.moments + r * moments_width(rows.columns, rows.gaps), width, rows.gaps, units.origin, centre, units.own,
            step.losses + r * width, factors, units.group, dispersions + r * units.groups,
        )


cdef int api_train_pass(
    symsom_trainer* handle, const symsom_map* shape, double* prototypes, const double* weights,
    int32_t* labels, double* dispersions, int threads,
) noexcept nogil:
    if handle == NULL or shape == NULL or prototypes == NULL:
        return SYMSOM_NULL_POINTER
    cdef Trainer* trainer = <Trainer*>handle
    cdef const HostRows* rows = &trainer.rows
    cdef index width = rows.columns, size = moments_width(rows.columns, rows.gaps), k
    if not (
        fits_model(shape.rows, 1) and fits_model(shape.columns, 1)
        and fits_model(shape.rows * shape.columns, width // 2)
    ):
        return SYMSOM_BAD_SIZE
    if threads < 1 or not 0 <= shape.radius < INFINITY:
        return SYMSOM_BAD_PARAMETER
    threads = min(threads, <int>MAX_THREADS)
    cdef index m = shape.rows * shape.columns
    cdef Arena arena = Arena(NULL, False)
    cdef Units units
    cdef int status = interval_units(
        &arena, &trainer.form, prototypes, weights, m, &trainer.ranges, &units
    )
    if status != SYMSOM_OK:
        return finish(arena, status)

    cdef double* moments = <double*>reserve(&arena, m * size, sizeof(double))
    cdef double* panels = <double*>reserve(&arena, 3 * m * PANEL, sizeof(double))
    cdef double* factors = filled(&arena, width, 1)
    cdef const double[:, ::1] values = matrix_view(rows.values, rows.count, rows.columns)
    cdef Lattice lattice
    cdef Pass step
    step.trainer, step.moments, step.lattice, step.losses = trainer, moments, NULL, NULL
    step.centres = <double*>reserve(&arena, m * width, sizeof(double))
    if dispersions != NULL:
        step.losses = <double*>reserve(&arena, m * width, sizeof(double))
    if shape.radius > 0:
        lattice = gaussian_lattice(&arena, shape)
        step.lattice = &lattice
    if m != trainer.m:
        trainer.m = m
        memset(trainer.labels, -1, rows.count * sizeof(int32_t))
    if arena.failed or not assign_rows[double](
        units, step.lattice if shape.by_neighborhood else NULL, values,
        vector_view(rows.weights, rows.count), rows.gaps, int_matrix_view(trainer.labels, 1, rows.count),
        moments, True, threads,
    ):
        return finish(arena, SYMSOM_NO_MEMORY)
    if step.lattice != NULL:
        for k from 0 <= k < size by PANEL:
            smooth_columns(step.lattice, moments + k, size, size - k, moments + k, panels)
    if not represent(&arena, &step, units, threads):
        return finish(arena, SYMSOM_NO_MEMORY)

    for k in range(1, width, 2):
        factors[k] = trainer.form.spread_factor
    for k in range(m):
        write_unit(&step, &units, k, factors, prototypes + k * width, dispersions)
    if labels != NULL:
        memcpy(labels, trainer.labels, rows.count * sizeof(int32_t))
    return finish(arena, SYMSOM_OK)
