# The greedy step of k-means++, on a slab of costs as (rows, runs x candidates).
# `nearest` is each row's least cost so far, as (runs, rows). An empty row's NaN counts as 0.

def seed_totals(
    const double[:, ::1] costs, const double[::1] weights, const double[:, :] nearest
):
    """The weighted cost that each candidate would leave, as (runs, candidates)."""
    cdef index runs = nearest.shape[0], trials = costs.shape[1] // runs, run, k, i
    cdef doubles total, cost
    result = np.empty((runs, trials))
    cdef double[:, ::1] out = result
    with nogil:
        for run in range(runs):
            for k from 0 <= k < trials by DOUBLES:
                total = d_all(0)
                for i in range(costs.shape[0]):
                    cost = d_load(&costs[i, run * trials + k], trials - k)
                    cost = d_if_nan(cost, d_all(0), d_min(cost, d_all(nearest[run, i])))
                    total += cost * weights[i]
                d_store(&out[run, k], total, trials - k)
    return result


def take_seeds(
    const double[:, ::1] costs, const double[::1] weights, double[:, :] nearest,
    const index[::1] chosen, double[:, :] odds,
):
    """Lower `nearest` by each run's chosen candidate. `odds` starts with the sum of weight x
    nearest over the earlier slabs, and gets its running sum over this one."""
    cdef index runs = nearest.shape[0], trials = costs.shape[1] // runs, run, i
    cdef double cost, total
    with nogil:
        for run in range(runs):
            total = odds[run, 0]
            for i in range(costs.shape[0]):
                cost = costs[i, run * trials + chosen[run]]
                cost = 0 if isnan(cost) else min(nearest[run, i], cost)
                total += weights[i] * cost
                nearest[run, i], odds[run, i + 1] = cost, total
