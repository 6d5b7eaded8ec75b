from .buckets cimport Solver


cdef Solver solver_for(double p) noexcept nogil
