# Relabel only the rows whose label may have changed, by Hamerly's bounds.
#
# Under the squared loss and one set of gains, sqrt(D) obeys the triangle inequality. Each row
# keeps a bound above it for its own unit, and one below it for all the others. A pass loosens
# both by how far the model has moved, and need not read a row whose bounds do not cross.

cdef enum:
    SWEEP = 2048  # rows whose bounds are loosened together


cdef struct Drift:
    const double* shifts  # (units): how far each prototype has moved, under the new gains
    double most_shift
    double shrink  # the least and the greatest factor by which the gains change sqrt(D)
    double stretch


cdef index loosen(
    Bounds* bounds, const int32_t* labels, index start, index stop, Drift drift, int32_t* crossed
) noexcept nogil:
    """List the rows whose bounds now cross, and return their number."""
    cdef index i, count = 0
    cdef double own, others
    for i in range(start, stop):
        own = bounds[i].own * drift.stretch + drift.shifts[labels[i]]
        others = bounds[i].others * drift.shrink - drift.most_shift
        bounds[i] = Bounds(own, others)
        crossed[count] = i
        count += not own < others
    return count


cdef void sweep(
    const Judge* judge, Desk* desk, const Rows* rows, index start, Drift drift, int32_t* labels,
    Bounds* bounds,
) noexcept nogil:
    cdef int32_t crossed[SWEEP]
    cdef index count = loosen(bounds, labels, start, min(start + SWEEP, rows.count), drift, crossed)
    if count:
        label_chunk(judge, desk, rows, crossed, 0, count, labels, NULL, bounds)


def reassign(
    table, index run, const double[:, ::1] values, int32_t[::1] labels, double[:, ::1] bounds,
    const double[::1] shifts, double shrink, double stretch, int threads,
):
    """Bring one run's labels and (rows, 2) bounds up to date. No cell may be missing."""
    cdef Rows rows = rows_of(values, None, False)
    cdef Drift drift = Drift(&shifts[0], np.max(shifts), shrink, stretch)
    cdef Arena arena = Arena(NULL, False)
    # A pruned unit would give no bound.
    cdef Judge judge = new_judge(&arena, nth_run(units_of(table), run), NULL, False, False)
    cdef Desk* desks = <Desk*>reserve(&arena, threads, sizeof(Desk))
    cdef index k, start
    for k in range(0 if arena.failed else threads):
        desks[k] = new_desk(&arena, &judge)
    if not arena.failed:
        prepare_screen(&judge, desks)
        fill_exact(&judge.exact)
        for start in prange(
            0, rows.count, SWEEP, nogil=True, num_threads=threads, schedule="dynamic"
        ):
            sweep(
                &judge, &desks[omp_get_thread_num()], &rows, start, drift, &labels[0],
                <Bounds*>&bounds[0, 0],
            )
    if not release(&arena):
        raise MemoryError
