# The greedy step of k-means++.

def best_seeds(
    const double[:, ::1] costs, const double[::1] weights, double[:, ::1] nearest,
    double[:, ::1] odds, int threads,
):
    """Pick each run's candidate that leaves the least weighted cost, from costs as
    (rows, runs x candidates). Updates each row's `nearest` cost and its `odds` of being drawn."""
    cdef index runs = nearest.shape[0], n = nearest.shape[1], trials = costs.shape[1] // runs
    cdef index run, i, k, best
    cdef double total, least, cost
    result = np.empty(runs, np.intp)
    cdef index[::1] chosen = result
    for run in prange(runs, nogil=True, num_threads=team(threads, runs, n * costs.shape[1])):
        least = INFINITY
        best = 0
        for k in range(trials):
            total = 0
            for i in range(n):
                cost = min(nearest[run, i], costs[i, run * trials + k])
                total = total + (0 if isnan(costs[i, 0]) else weights[i] * cost)
            if total < least:
                least = total
                best = k
        for i in range(n):
            cost = costs[i, run * trials + best]
            nearest[run, i] = 0 if isnan(cost) else min(nearest[run, i], cost)
            odds[run, i] = weights[i] * nearest[run, i]
        chosen[run] = best
    return result
