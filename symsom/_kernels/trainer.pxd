from libc.stdint cimport int32_t

from symsom cimport symsom_map, symsom_trainer


cdef int api_trainer_new(
    int distance, double p, const double* values, const double* weights, size_t count,
    size_t variables, symsom_trainer** out,
) noexcept nogil
cdef void api_trainer_free(symsom_trainer* trainer) noexcept nogil
cdef int api_train_pass(
    symsom_trainer* handle, const symsom_map* shape, double* prototypes, const double* weights,
    int32_t* labels, double* dispersions, int threads,
) noexcept nogil
