# The notes of medians.pxi for a whole table, kept up to date from pass to pass.

cdef struct Move:
    int32_t row
    int32_t old
    int32_t new


cdef void find_rungs(const Ranked* column, index n, int32_t* rungs) noexcept nogil:
    """The note that each row comes after, or -1 if its value is missing."""
    cdef index note, k
    memset(rungs, -1, n * sizeof(int32_t))
    for note in range(last_note(column)):
        for k in range(note * column.step, min((note + 1) * column.step, column.count)):
            rungs[column.order[k]] = note


cdef void amend_notes(
    const Ranked* column, const int32_t* rungs, const double* values, index stride,
    const Move* moves, index count, double* changes,
) noexcept nogil:
    """Move rows of weight 1 between labels. `changes` is scratch of the notes' size."""
    cdef index m = column.m, note, k
    cdef double* line
    cdef double* kept
    cdef double x
    memset(changes, 0, (last_note(column) + 1) * 2 * m * sizeof(double))
    for k in range(count):
        prefetch(values + moves[min(k + 24, count - 1)].row * stride)
        prefetch(rungs + moves[min(k + 24, count - 1)].row)
        if rungs[moves[k].row] >= 0:
            line = changes + (rungs[moves[k].row] + 1) * 2 * m
            x = values[moves[k].row * stride] - column.origin
            line[moves[k].old] -= 1
            line[moves[k].new] += 1
            line[m + moves[k].old] -= x
            line[m + moves[k].new] += x
    for note in range(1, last_note(column) + 1):
        line, kept = changes + note * 2 * m, column.notes + note * 2 * m
        for k in range(2 * m):
            line[k] += line[k - 2 * m]
            kept[k] += line[k]
        for k in range(m):  # the counts are exact, but rounding must not outlive the last row
            kept[m + k] = kept[m + k] if kept[k] else 0


cdef class Ladder:
    """One run's notes, on columns that a `Ranking` has sorted."""

    cdef Arena arena
    cdef Ranked* columns
    cdef Move* moves
    cdef int32_t[::1] labels
    cdef int32_t[:, ::1] rungs
    cdef const double[:, ::1] values
    cdef index width, size
    cdef readonly index m
    cdef bint weighted, amended
    cdef object viewed

    def __cinit__(
        self, ranking, const double[:, ::1] table, const double[::1] weights,
        const double[::1] origin, index m,
    ):
        cdef const int32_t[:, ::1] order = ranking.order
        cdef const double[:, ::1] values = ranking.values
        cdef const index[::1] counts = ranking.counts
        cdef index n = order.shape[1], step = note_step(m), c
        self.viewed, self.values, self.weighted = (ranking, weights), table, weights is not None
        self.width, self.m, self.size = order.shape[0], m, (n // step + 2) * 2 * m
        self.labels = np.full(n, -2, np.int32)
        cdef double* notes = <double*>reserve(&self.arena, self.width * self.size, sizeof(double))
        self.columns = <Ranked*>reserve(&self.arena, self.width, sizeof(Ranked))
        self.moves = <Move*>reserve(&self.arena, n, sizeof(Move))
        if self.arena.failed:
            raise MemoryError
        for c in range(self.width):
            self.columns[c] = Ranked(
                counts[c], &order[c, 0], &values[c, 0], origin[c], &self.labels[0], NULL, m, step,
                NULL,
            )
            self.columns[c].notes = notes + c * self.size
            if self.weighted:
                self.columns[c].weights = &weights[0]

    def __dealloc__(self):
        release(&self.arena)

    def relabel(self, const int32_t[::1] labels, int threads):
        """Bring the notes up to date: by amending them if few rows have moved, or else afresh."""
        cdef index n = labels.shape[0], count = 0, i, c
        cdef int32_t least = 0
        for i in range(n):
            self.moves[count] = Move(i, self.labels[i], labels[i])
            if self.labels[i] != labels[i]:
                least = min(least, self.labels[i], labels[i])
                self.labels[i] = labels[i]
                count += 1
        threads = team(threads, self.width, 2.0 * n * self.width)
        cdef double[:, ::1] scratch = np.empty((threads, self.size + 2 + CACHE_LINE))
        # Sums of other weights would drift, and a median turns on their last bits.
        cdef bint afresh = self.weighted or least < 0 or 3 * count > n
        if not (afresh or self.amended):
            self.rungs = np.empty((self.width, n), np.int32)
        for c in prange(self.width, nogil=True, num_threads=threads, schedule="static"):
            if afresh:
                take_notes(&self.columns[c], &scratch[omp_get_thread_num(), 0])
                continue
            if not self.amended:
                find_rungs(&self.columns[c], n, &self.rungs[c, 0])
            amend_notes(
                &self.columns[c], &self.rungs[c, 0], &self.values[0, c], self.values.shape[1],
                self.moves, count, &scratch[omp_get_thread_num(), 0],
            )
        self.amended |= not afresh

    def climb(
        self, neighborhood, index start, index stop, const double[:, ::1] centres, int threads
    ):
        """For units start..stop: the `centres`, or else the medians; and deviations from them."""
        cdef index m = self.m, r, c
        cdef bint medians = centres is None
        labels = np.arange(start, stop, dtype=np.int32)
        rows = np.zeros((stop - start, m + 1))
        rows[:, 1:] = reach(neighborhood, m, labels, threads)
        result = np.empty((2, self.width, stop - start))
        cdef double[:, :, ::1] out = result
        cdef double[:, ::1] kernels = rows
        threads = team(threads, self.width, 8.0 * m * (stop - start) * self.width)
        for c in prange(self.width, nogil=True, num_threads=threads, schedule="static"):
            for r in range(stop - start):
                if medians:
                    out[0, c, r] = weighted_median(&self.columns[c], &kernels[r, 1])
                else:
                    out[0, c, r] = centres[start + r, c]
                out[1, c, r] = deviation(&self.columns[c], &kernels[r, 1], out[0, c, r])
        return result.swapaxes(1, 2)
