# Logarithms and powers of whole vectors, to about 1e-15. libm has them only for scalars.

from libc.math cimport fabs

from .simd cimport (
    d_all, d_exponent, d_if_less, d_mantissa, d_max, d_min, d_sqrt, d_two_to, doubles,
)


cdef extern from *:
    """
    #define LN2_HIGH 0x1.62e42feep-1
    #define LN2_LOW 0x1.a39ef35793c76p-33
    """
    const double LN2_HIGH  # short enough for its product with an exponent to be exact
    const double LN2_LOW


cdef inline doubles d_log(doubles x) noexcept nogil:
    """log x = e log 2 + 2 atanh((m - 1) / (m + 1)), for x = m 2^e > 0 with m near 1."""
    cdef doubles m = d_mantissa(x), e = d_exponent(x) - 1023.0, root = d_all(1.4142135623730951)
    e = d_if_less(root, m, e + 1.0, e)
    m = d_if_less(root, m, m * 0.5, m)
    cdef doubles s = (m - 1.0) / (m + 1.0)
    cdef doubles s2 = s * s
    cdef doubles s4 = s2 * s2
    # Two interleaved halves of the series shorten the chain of dependent operations.
    cdef doubles even = d_all(2.0 / 17), odd = d_all(2.0 / 19)
    cdef int k
    for k in range(4):
        even = even * s4 + 2.0 / (13 - 4 * k)
        odd = odd * s4 + 2.0 / (15 - 4 * k)
    return e * LN2_HIGH + (s * (even + odd * s2) + e * LN2_LOW)


cdef inline doubles d_exp(doubles x) noexcept nogil:
    """exp x = 2^n exp r with |r| <= log(2) / 2. Results below 1e-307 are 0."""
    cdef doubles bounded = d_min(d_max(x, d_all(-708)), d_all(710))
    cdef doubles rounder = d_all(6755399441055744.0)
    cdef doubles n = (bounded * 1.4426950408889634 + rounder) - rounder
    cdef doubles r = (bounded - n * LN2_HIGH) - n * LN2_LOW
    cdef doubles r2 = r * r
    cdef double term = 1.0 / 479001600
    cdef doubles even = d_all(term), odd = d_all(term / 13)
    cdef int k
    for k in range(6):
        term *= 12 - 2 * k
        odd = odd * r2 + term
        term *= 11 - 2 * k
        even = even * r2 + term
    return d_if_less(x, d_all(-708), d_all(0), (even + odd * r) * d_two_to(n))


cdef inline doubles d_power(doubles x, double exponent) noexcept nogil:
    """x^exponent for x >= 0 and exponent > 0."""
    cdef int halves = <int>(2 * min(exponent, 1024.0) + 0.5)
    if fabs(2 * exponent - halves) > 1e-14 * halves:
        return d_if_less(d_all(0), x, d_exp(d_log(x) * exponent), d_all(0))
    # Most exponents in use, the default fuzzifier's among them, are whole numbers of halves.
    cdef doubles result = d_sqrt(x) if halves & 1 else d_all(1)
    halves >>= 1
    while halves:
        if halves & 1:
            result *= x
        halves >>= 1
        if halves:
            x *= x
    return result
