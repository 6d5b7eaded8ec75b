"""The C interface's training pass: the kernels that Python's loop calls, in turn."""

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport INT32_MAX, int32_t
from libc.string cimport memcpy, memset

from symsom cimport (
    SYMSOM_BAD_PARAMETER, SYMSOM_BAD_SIZE, SYMSOM_NO_MEMORY, SYMSOM_NULL_POINTER, SYMSOM_OK,
    symsom_map, symsom_trainer,
)

from .assignment cimport assign_rows
from .buckets cimport Buckets, relabel, solve_columns
from .costs cimport ABSOLUTE, KULLBACK_LEIBLER, POWER, Units
from .host cimport (
    MAX_THREADS, HostRows, Ranges, RowFormat, addressable, are_weights, code_rows, duplicate,
    filled, finish, fits_model, interval_format, interval_units, ranges_of,
)
from .losses cimport add_divergences, recentre_divergences
from .minkowski cimport solver_for
from .moments cimport UNREACHED, moments_width, unit_dispersions, unit_means
from .smoothing cimport PANEL, Lattice, fill_gaussian, smooth_columns
from .sorting cimport SortedColumns, padded, sort_columns
from .support cimport Arena, index, release, reserve
from .views cimport int_matrix_view, int_vector_view, matrix_view, vector_view


cdef struct Trainer:
    Arena arena  # holds the trainer itself, and all that it points to
    RowFormat form
    HostRows rows
    Ranges ranges
    Buckets buckets  # for the absolute and the power loss
    int32_t* labels  # of the last pass, by which the next one prunes
    index m  # the units of that pass


cdef void sort_rows(Arena* arena, Trainer* trainer) noexcept nogil:
    cdef const HostRows* rows = &trainer.rows
    cdef index width = rows.columns, size = padded(rows.count) * width
    trainer.buckets.solver = solver_for(trainer.form.exponent)
    trainer.buckets.sorted = SortedColumns(
        rows.count, width, rows.values, width, rows.weights,
        <double*>reserve(arena, size, sizeof(double)),
        <int32_t*>reserve(arena, size, sizeof(int32_t)),
        <index*>reserve(arena, width, sizeof(index)),
    )
    arena.failed = arena.failed or not sort_columns(&trainer.buckets.sorted, 1)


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
    memset(&trainer, 0, sizeof(Trainer))
    trainer.rows = HostRows(count, 2 * variables, values, NULL, False)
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
    if trainer.form.loss in (ABSOLUTE, POWER):
        sort_rows(&arena, &trainer)
    cdef Trainer* kept = <Trainer*>duplicate(&arena, &trainer, 1, sizeof(Trainer))
    if arena.failed:
        return finish(arena, SYMSOM_NO_MEMORY)
    kept.arena, out[0] = arena, <symsom_trainer*>kept
    return SYMSOM_OK


cdef void api_trainer_free(symsom_trainer* trainer) noexcept nogil:
    if trainer != NULL:
        release(&(<Trainer*>trainer).buckets.arena)
        finish((<Trainer*>trainer).arena, SYMSOM_OK)


cdef struct Pass:
    Units units  # as they were before it
    const Lattice* lattice
    double* moments  # (units, moments): smoothed
    double* centres  # (units, columns)
    double* losses  # (units, own columns): about those centres
    double* panels  # scratch for smoothing


cdef Lattice gaussian_lattice(Arena* arena, const symsom_map* shape) noexcept nogil:
    cdef index rows = shape.rows, columns = shape.columns
    cdef double* profiles = <double*>reserve(arena, rows + 2 * columns, sizeof(double))
    if not arena.failed:
        fill_gaussian(profiles, rows, sqrt(0.75) if shape.hexagonal else 1, shape.radius, INFINITY)
        fill_gaussian(profiles + rows, 2 * columns, 0.5, shape.radius, INFINITY)
    return Lattice(rows, columns, 1, shape.hexagonal != 0, profiles, profiles + rows)


cdef void smooth_table(const Pass* step, double* table, index width) noexcept nogil:
    cdef index c
    for c from 0 <= c < (0 if step.lattice == NULL else width) by PANEL:
        smooth_columns(step.lattice, table + c, width, width - c, table + c, step.panels)


cdef bint represent(Trainer* trainer, const Pass* step, bint summed, int threads) noexcept nogil:
    """Find the centres and, at least if `summed`, the losses. Returns False if memory ran out."""
    cdef const HostRows* rows = &trainer.rows
    cdef Buckets* buckets = &trainer.buckets
    cdef index n = rows.count, m = trainer.m, width = rows.columns, k
    cdef index size = moments_width(width, rows.gaps)
    cdef double[:, ::1] centres = matrix_view(step.centres, m, width)
    cdef double[:, ::1] losses = matrix_view(step.losses, m, step.units.own)
    cdef const double[:, ::1] values = matrix_view(rows.values, rows.count, width)
    cdef const double[::1] origin = vector_view(step.units.origin, width)
    smooth_table(step, step.moments, size)
    for k in range(m):
        unit_means(
            step.moments + k * size, width, rows.gaps, &origin[0], step.units.centres + k * width,
            &centres[k, 0],
        )
    if step.units.loss in (ABSOLUTE, POWER):
        return (
            relabel(buckets, int_matrix_view(trainer.labels, 1, n), m, step.lattice, threads)
            and solve_columns(buckets, step.lattice, 0, width, True, centres, losses, threads)
        )
    for k in range(m * width if step.units.loss == KULLBACK_LEIBLER else 0):
        step.centres[k] = max(step.centres[k], 0)
    if step.units.loss == KULLBACK_LEIBLER and summed:
        if not add_divergences[double](
            values, vector_view(rows.weights, rows.count), int_vector_view(<int32_t*>NULL, 0),
            int_vector_view(trainer.labels, rows.count), origin, losses, threads,
        ):
            return False
        smooth_table(step, step.losses, width)
        recentre_divergences(matrix_view(step.moments, m, size), rows.gaps, origin, centres, losses)
    return True


cdef void write_unit(
    const Trainer* trainer, const Pass* step, index r, const double* factors, double* prototypes,
    double* dispersions,
) noexcept nogil:
    cdef const Units* units = &step.units
    cdef index width = units.columns, c
    cdef bint gaps = trainer.rows.gaps
    cdef const double* moments = step.moments + r * moments_width(width, gaps)
    cdef const double* centre = step.centres + r * width
    cdef double lower, upper
    for c in range(0, width, 2):
        if moments[2 * width + c * gaps] > UNREACHED:
            lower, upper = centre[c], centre[c + 1]
            if trainer.form.centred:
                lower, upper = lower - upper, lower + upper
            # Rounding may cross bounds that should be equal.
            prototypes[r * width + c], prototypes[r * width + c + 1] = lower, max(lower, upper)
    if dispersions != NULL:
        memset(dispersions + r * units.groups, 0, units.groups * sizeof(double))
        unit_dispersions(
            moments, width, gaps, units.origin, centre, units.own, step.losses + r * units.own,
            factors, units.group, dispersions + r * units.groups,
        )


cdef int api_train_pass(
    symsom_trainer* handle, const symsom_map* shape, double* prototypes, const double* weights,
    int32_t* labels, double* dispersions, int threads,
) noexcept nogil:
    if handle == NULL or shape == NULL or prototypes == NULL:
        return SYMSOM_NULL_POINTER
    cdef Trainer* trainer = <Trainer*>handle
    cdef const HostRows* rows = &trainer.rows
    cdef index width = rows.columns, k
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
    cdef Pass step
    cdef int status = interval_units(
        &arena, &trainer.form, prototypes, weights, m, &trainer.ranges, &step.units
    )
    if status != SYMSOM_OK:
        return finish(arena, status)

    cdef const double[:, ::1] values = matrix_view(rows.values, rows.count, width)
    cdef double* factors = filled(&arena, width, 1)
    cdef Lattice lattice
    step.moments = <double*>reserve(&arena, m * moments_width(width, rows.gaps), sizeof(double))
    step.centres = <double*>reserve(&arena, m * width, sizeof(double))
    step.panels = <double*>reserve(&arena, 3 * m * PANEL, sizeof(double))
    step.losses, step.lattice = filled(&arena, m * step.units.own, 0), NULL
    if shape.radius > 0:
        lattice = gaussian_lattice(&arena, shape)
        step.lattice = &lattice
    if m != trainer.m:
        trainer.m = m
        memset(trainer.labels, -1, rows.count * sizeof(int32_t))
    if arena.failed or not assign_rows[double](
        step.units, step.lattice if shape.by_neighborhood else NULL, values,
        vector_view(rows.weights, rows.count), rows.gaps,
        int_matrix_view(trainer.labels, 1, rows.count), int_vector_view(<int32_t*>NULL, 0),
        step.moments, True, threads,
    ) or not represent(trainer, &step, dispersions != NULL, threads):
        return finish(arena, SYMSOM_NO_MEMORY)

    for k in range(1, width, 2):
        factors[k] = trainer.form.spread_factor
    for k in range(m):
        write_unit(trainer, &step, k, factors, prototypes, dispersions)
    if labels != NULL:
        memcpy(labels, trainer.labels, rows.count * sizeof(int32_t))
    return finish(arena, SYMSOM_OK)
