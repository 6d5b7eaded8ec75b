# simd.h, as Cython sees it.

from libc.stdint cimport int16_t, int32_t


cdef extern from "simd.h" nogil:
    ctypedef float floats
    ctypedef double doubles
    ctypedef int32_t ints
    enum:
        FLOATS
        DOUBLES
        TILE
        OPENMP_VERSION

    int omp_get_max_threads()
    int omp_get_thread_num()
    void prefetch(const void* address)
    int lowest_bit(unsigned long long mask)

    floats f_all(float x)
    floats f_if_nan(floats a, floats yes, floats no)
    floats f_min(floats a, floats b)
    floats f_max(floats a, floats b)
    floats f_abs(floats a)
    float f_sum(floats a)
    float f_least(floats a)
    float f_most(floats a)
    unsigned f_less(floats a, floats b)
    void transpose(floats* square)
    floats narrow(doubles a, doubles b)

    ints i_all(int32_t x)
    ints i_low(ints pairs)
    ints i_high(ints pairs)
    unsigned i_differ(ints a, ints b)
    ints i_if_less(floats a, floats b, ints yes, ints no)
    ints i_add_products(ints total, ints a, ints b)
    floats i_to_floats(ints x)
    void store_rounded(int16_t* out, floats x)

    doubles d_all(double x)
    doubles d_if_less(doubles a, doubles b, doubles yes, doubles no)
    doubles d_if_nan(doubles a, doubles yes, doubles no)
    doubles d_min(doubles a, doubles b)
    doubles d_max(doubles a, doubles b)
    doubles d_abs(doubles a)
    doubles d_sqrt(doubles a)
    double d_sum(doubles a)
    double d_least(doubles a)
    unsigned d_less(doubles a, doubles b)
    doubles d_load(const double* p, Py_ssize_t count)
    doubles d_widen(const float* p, Py_ssize_t count)
    void d_store(double* p, doubles x, Py_ssize_t count)
    doubles d_exponent(doubles x)
    doubles d_mantissa(doubles x)
    doubles d_two_to(doubles n)
