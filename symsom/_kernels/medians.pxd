from .buckets cimport Column, Solver, Unit


cdef double solve_median(
    const Solver* solver, const Column* column, Unit unit, double* centre, bint locate
) noexcept nogil
