# Exact weighted medians, and absolute deviations, of labelled rows that are all in memory.
#
# Each column is sorted once. A pass walks it and, every `step` rows, notes each unit's
# running weight and weighted sum. Any unit's neighbourhood can then be summed up to a note
# by one dot product with its row of K, and only the last few rows are walked again.

# A cumulative weight this close to half has reached it, whatever the order of the sum.
cdef double HALF = 0.5 - 1e-13
half = HALF


cdef struct Ranked:  # one column
    index count  # observed rows
    const int32_t* order
    const double* values  # sorted
    double origin
    const int32_t* labels
    const double* weights
    index m
    index step
    double* notes  # (count / step + 2, 2, m): the last one covers every row


cdef inline index note_step(index m) noexcept nogil:
    """Longer steps mean fewer notes to write, and more rows to walk again."""
    return max(16, 4 * m)


cdef inline index last_note(const Ranked* column) noexcept nogil:
    return pieces(column.count, column.step)


cdef void take_notes(const Ranked* column, double* running) noexcept nogil:
    """`running` is scratch for 2 (m + 1) values: a pair for each label from -1."""
    cdef Ranked own = column[0]  # a copy, which the compiler knows that no store changes
    cdef index m = own.m, note, first, stop, size, k, r
    cdef int32_t slots[256]
    cdef double weight
    cdef double* pair
    memset(running, 0, 2 * (m + 1) * sizeof(double))
    for note in range(last_note(&own) + 1):
        for r in range(m):
            own.notes[2 * note * m + r] = running[2 * r + 2]
            own.notes[(2 * note + 1) * m + r] = running[2 * r + 3]
        stop = min((note + 1) * own.step, own.count)
        for first in range(note * own.step, stop, 256):
            size = min(256, stop - first)
            # Labels first: the additions then know their addresses early, and do not stall.
            for k in range(size):
                slots[k] = own.labels[own.order[first + k]]
            for k in range(size):
                weight = 1 if own.weights == NULL else own.weights[own.order[first + k]]
                pair = running + 2 * slots[k] + 2
                pair[0], pair[1] = (
                    pair[0] + weight, pair[1] + weight * (own.values[first + k] - own.origin)
                )


cdef inline double noted(
    const Ranked* column, const double* kernel, index note, index part
) noexcept nogil:
    """A neighbourhood's weight (part 0) or weighted sum (part 1) up to a note."""
    cdef const double* line = column.notes + (2 * note + part) * column.m
    cdef doubles total = d_all(0)
    cdef index r
    for r from 0 <= r < column.m by DOUBLES:
        total += d_load(kernel + r, column.m - r) * d_load(line + r, column.m - r)
    return d_sum(total)


cdef inline double pull(const Ranked* column, const double* kernel, index k) noexcept nogil:
    """The weight of the k-th least row. kernel[-1] is 0, for rows with no label."""
    cdef int32_t i = column.order[k]
    return kernel[column.labels[i]] * (1 if column.weights == NULL else column.weights[i])


cdef inline void fetch_step(const Ranked* column, index note) noexcept nogil:
    """Ask for all the rows after a note at once: they are rarely still in the cache."""
    cdef index k
    for k in range(note * column.step, min((note + 1) * column.step, column.count), 16):
        prefetch(column.order + k)
        prefetch(column.values + k)
        prefetch(column.values + min(k + 8, column.count - 1))


cdef double weighted_median(const Ranked* column, const double* kernel) noexcept nogil:
    """The least value whose cumulative weight reaches half; NaN if there is no weight."""
    cdef index low = 0, high = last_note(column), middle, k
    cdef double wanted = HALF * noted(column, kernel, high, 0), below = 0, weight, found = NAN
    while high - low > 1:
        middle = (low + high) // 2
        weight = noted(column, kernel, middle, 0)
        if weight < wanted:
            low, below = middle, weight
        else:
            high = middle
    fetch_step(column, low)
    cdef index first = low * column.step, stop = min(high * column.step, column.count)
    while first + 8 < stop:  # eight at a time, which overlaps their loads
        weight = 0
        for k in range(8):
            weight += pull(column, kernel, first + k)
        if below + weight >= wanted * (1 - 1e-14):
            break
        first, below = first + 8, below + weight
    for k in range(first, stop):
        weight = pull(column, kernel, k)
        below += weight
        found = column.values[k] if weight > 0 else found
        if below >= wanted:
            break
    return found


cdef double deviation(const Ranked* column, const double* kernel, double centre) noexcept nogil:
    """The sum of weight * |x - centre|: that of x - centre, less twice the part below."""
    cdef index last = last_note(column), low = 0, high = last, middle, k
    while high - low > 1:
        middle = (low + high) // 2
        if column.values[middle * column.step] < centre:
            low = middle
        else:
            high = middle
    fetch_step(column, low)
    cdef double shift = centre - column.origin
    cdef double below = noted(column, kernel, low, 1) - shift * noted(column, kernel, low, 0)
    cdef index first = low * column.step
    cdef double part
    while first + 8 <= column.count and column.values[first] < centre:
        part = 0
        for k in range(first, first + 8):
            part += pull(column, kernel, k) * min(column.values[k] - centre, 0)
        first, below = first + 8, below + part
    for k in range(first, min(first + 8, column.count)):
        below += pull(column, kernel, k) * min(column.values[k] - centre, 0)
    cdef double total = noted(column, kernel, last, 1) - shift * noted(column, kernel, last, 0)
    return max(total - 2 * below, 0)
