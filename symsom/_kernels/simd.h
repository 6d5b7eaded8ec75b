/* The widest vectors of the target being compiled, and the operations on them
 * that C's operators lack. Cython sees `floats` and `doubles` as plain numbers. */
#ifndef SYMSOM_SIMD_H
#define SYMSOM_SIMD_H

#include <stdint.h>
#include <string.h>

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#define X86(name) _mm512_##name
#define ZIP(k) k, k+16, k+1, k+17, k+2, k+18, k+3, k+19, k+4, k+20, k+5, k+21, k+6, k+22, k+7, k+23
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#define X86(name) _mm256_##name
#else
#define VECTOR_BYTES 16
#define ZIP(k) k, k+4, k+1, k+5
#if defined(__SSE2__)
#define X86(name) _mm_##name
#endif
#endif

#ifdef X86
#include <immintrin.h>
#endif

#ifdef _OPENMP
#include <omp.h>
#define OPENMP_VERSION _OPENMP
#else
#define OPENMP_VERSION 0
#define omp_get_max_threads() 1
#define omp_get_thread_num() 0
#endif

enum {
    FLOATS = VECTOR_BYTES / 4,
    DOUBLES = VECTOR_BYTES / 8,
    /* Vectors of rows in a register tile: AVX-512 has twice the registers. */
    TILE = VECTOR_BYTES == 64 ? 4 : 2
};

#define VECTOR(type) type __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias))
typedef VECTOR(float) floats;
typedef VECTOR(double) doubles;
typedef VECTOR(int32_t) ints;
typedef VECTOR(int64_t) double_bits;

#define INLINE static inline __attribute__((always_inline))
/* The kernels count on `cdef inline` to specialise a function for its constant arguments. */
#undef CYTHON_INLINE
#define CYTHON_INLINE inline __attribute__((always_inline))
#define prefetch(address) __builtin_prefetch(address, 0, 3)

#if defined(__clang__)
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (ints){__VA_ARGS__})
#endif

#ifdef X86
#define LEAST(f, suffix, a, b) X86(min_##suffix)(a, b)
#define MOST(f, suffix, a, b) X86(max_##suffix)(a, b)
#else
#define LEAST(f, suffix, a, b) f##_if_less(a, b, a, b)
#define MOST(f, suffix, a, b) f##_if_less(b, a, a, b)
#endif

#if VECTOR_BYTES == 64
#define WHERE(f, suffix, bits, a, operator, predicate, b, yes, no) \
    _mm512_mask_blend_##suffix(_mm512_cmp_##suffix##_mask(a, b, predicate), no, yes)
#define REDUCE(f, suffix, scalar, how, a) _mm512_reduce_##how##_##suffix(a)
#else
#define WHERE(f, suffix, bits, a, operator, predicate, b, yes, no) \
    f##_pick((bits)(a operator b), yes, no)
#define REDUCE(f, suffix, scalar, how, a) ({                                           \
    __typeof__(a) all = a;                                                             \
    for (unsigned k = 1; k < sizeof a / sizeof(scalar); k++)                           \
        all = f##_##how(all, f##_all(a[k]));                                           \
    all[0];                                                                            \
})
#endif

/* min and max give b where either operand is NaN. */
#define OPERATIONS(f, vector, bits, scalar, suffix)                                    \
    INLINE vector f##_all(scalar x) { return x - (vector){0}; }                        \
    INLINE vector f##_pick(bits mask, vector yes, vector no) {                         \
        return (vector)((mask & (bits)yes) | (~mask & (bits)no));                      \
    }                                                                                  \
    INLINE vector f##_if_less(vector a, vector b, vector yes, vector no) {             \
        return WHERE(f, suffix, bits, a, <, _CMP_LT_OQ, b, yes, no);                   \
    }                                                                                  \
    INLINE vector f##_if_nan(vector a, vector yes, vector no) {                        \
        return WHERE(f, suffix, bits, a, !=, _CMP_UNORD_Q, a, yes, no);                \
    }                                                                                  \
    INLINE vector f##_min(vector a, vector b) { return LEAST(f, suffix, a, b); }       \
    INLINE vector f##_max(vector a, vector b) { return MOST(f, suffix, a, b); }        \
    INLINE vector f##_abs(vector a) { return (vector)((bits)a & ~(bits)f##_all(-0.0)); } \
    INLINE vector f##_add(vector a, vector b) { return a + b; }                        \
    INLINE scalar f##_sum(vector a) { return REDUCE(f, suffix, scalar, add, a); }      \
    INLINE scalar f##_least(vector a) { return REDUCE(f, suffix, scalar, min, a); }    \
    INLINE scalar f##_most(vector a) { return REDUCE(f, suffix, scalar, max, a); }

OPERATIONS(f, floats, ints, float, ps)
OPERATIONS(d, doubles, double_bits, double, pd)

INLINE doubles d_sqrt(doubles x) {
#ifdef X86
    return X86(sqrt_pd)(x);
#else
    return (doubles){__builtin_sqrt(x[0]), __builtin_sqrt(x[1])};
#endif
}

/* Transpose FLOATS vectors. */
INLINE void transpose(floats *square) {
    floats mixed[FLOATS];
#if VECTOR_BYTES == 32 /* a shuffle across the two halves is slow here, so only the last does it */
    for (int k = 0; k < 8; k += 2) {
        mixed[k] = _mm256_unpacklo_ps(square[k], square[k + 1]);
        mixed[k + 1] = _mm256_unpackhi_ps(square[k], square[k + 1]);
    }
    for (int k = 0; k < 4; k++) {
        floats a = mixed[k / 2], b = mixed[k / 2 + 2], c = mixed[k / 2 + 4], d = mixed[k / 2 + 6];
        floats low = k % 2 ? _mm256_shuffle_ps(a, b, 0xee) : _mm256_shuffle_ps(a, b, 0x44);
        floats high = k % 2 ? _mm256_shuffle_ps(c, d, 0xee) : _mm256_shuffle_ps(c, d, 0x44);
        square[k] = _mm256_permute2f128_ps(low, high, 0x20);
        square[k + 4] = _mm256_permute2f128_ps(low, high, 0x31);
    }
#else /* by log2(FLOATS) perfect shuffles */
    for (int done = 1; done < FLOATS; done *= 2) {
        for (int k = 0; k < FLOATS / 2; k++) {
            mixed[2 * k] = SHUFFLE(square[k], square[k + FLOATS / 2], ZIP(0));
            mixed[2 * k + 1] = SHUFFLE(square[k], square[k + FLOATS / 2], ZIP(FLOATS / 2));
        }
        for (int k = 0; k < FLOATS; k++) square[k] = mixed[k];
    }
#endif
}

INLINE ints i_all(int32_t x) { return x - (ints){0}; }
INLINE floats i_to_floats(ints x) { return __builtin_convertvector(x, floats); }
INLINE ints i_high(ints pairs) { return pairs >> 16; }
INLINE ints i_low(ints pairs) {
    typedef VECTOR(uint32_t) unsigned_ints;
    return i_high((ints)((unsigned_ints)pairs << 16));
}
INLINE ints i_if_less(floats a, floats b, ints yes, ints no) {
    return (ints)f_if_less(a, b, (floats)yes, (floats)no);
}

/* Each lane of a and b is a pair of 16-bit integers. Add both of their products to `total`. */
INLINE ints i_add_products(ints total, ints a, ints b) {
#ifdef X86
    typedef VECTOR(long long) any_integers;
    return total + (ints)X86(madd_epi16)((any_integers)a, (any_integers)b);
#else
    return total + i_low(a) * i_low(b) + i_high(a) * i_high(b);
#endif
}

/* Adding 1.5 x 2^23 leaves the nearest whole number in the low bits. */
INLINE void store_rounded(int16_t *out, floats x) {
    typedef int16_t shorts __attribute__((vector_size(VECTOR_BYTES / 2), aligned(2), may_alias));
    *(shorts *)out = __builtin_convertvector((ints)(x + 0x1.8p23f), shorts);
}

/* The biased exponent of x >= 0; x with its exponent set to 0; and 2^n for a whole n. */
INLINE doubles d_exponent(doubles x) {
    typedef VECTOR(uint64_t) unsigned_bits;
    return (doubles)((unsigned_bits)x >> 52 | (unsigned_bits)d_all(0x1p52)) - 0x1p52;
}
INLINE doubles d_mantissa(doubles x) {
    return (doubles)(((double_bits)x & 0xfffffffffffffLL) | (double_bits)d_all(1));
}
INLINE doubles d_two_to(doubles n) {
    return (doubles)(((double_bits)(n + (0x1p52 + 1023)) & 0x7ff) << 52);
}

/* d_load, d_widen and d_store touch at most `count` values, and loads pad with zeros.
 * f_less and d_less give a bit for each lane where a < b. */
#if VECTOR_BYTES == 64
INLINE __mmask8 first(intptr_t count) { return count <= 0 ? 0 : (1u << count) - 1; }
INLINE doubles load_part(const double *p, intptr_t count) {
    return _mm512_maskz_loadu_pd(first(count), p);
}
INLINE doubles d_widen(const float *p, intptr_t count) {
    return _mm512_cvtps_pd(
        count >= DOUBLES ? _mm256_loadu_ps(p) : _mm256_maskz_loadu_ps(first(count), p));
}
INLINE floats narrow(doubles a, doubles b) {
    return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(a)), _mm512_cvtpd_ps(b), 1);
}
INLINE unsigned f_less(floats a, floats b) { return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ); }
INLINE unsigned d_less(doubles a, doubles b) { return _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ); }
#elif VECTOR_BYTES == 32
INLINE doubles load_part(const double *p, intptr_t count) {
    return _mm256_maskload_pd(p, (__m256i)((double_bits){0, 1, 2, 3} < (int64_t)count));
}
INLINE doubles d_widen(const float *p, intptr_t count) {
    if (count >= DOUBLES) return _mm256_cvtps_pd(_mm_loadu_ps(p));
    __m128i mask = _mm_cmpgt_epi32(_mm_set1_epi32((int)count), _mm_setr_epi32(0, 1, 2, 3));
    return _mm256_cvtps_pd(_mm_maskload_ps(p, mask));
}
INLINE floats narrow(doubles a, doubles b) {
    return _mm256_set_m128(_mm256_cvtpd_ps(b), _mm256_cvtpd_ps(a));
}
INLINE unsigned f_less(floats a, floats b) { return _mm256_movemask_ps((floats)(a < b)); }
INLINE unsigned d_less(doubles a, doubles b) { return _mm256_movemask_pd((doubles)(a < b)); }
#else
INLINE doubles load_part(const double *p, intptr_t count) { return (doubles){count > 0 ? *p : 0, 0}; }
INLINE doubles d_widen(const float *p, intptr_t count) {
    return (doubles){count > 0 ? p[0] : 0, count > 1 ? p[1] : 0};
}
INLINE floats narrow(doubles a, doubles b) { return (floats){a[0], a[1], b[0], b[1]}; }
INLINE unsigned f_less(floats a, floats b) {
    ints less = (ints)(a < b) & (ints){1, 2, 4, 8};
    return less[0] | less[1] | less[2] | less[3];
}
INLINE unsigned d_less(doubles a, doubles b) { return (a[0] < b[0]) | (a[1] < b[1]) << 1; }
#endif

INLINE unsigned i_differ(ints a, ints b) { return f_less(i_to_floats(a != b), f_all(0)); }

INLINE doubles d_load(const double *p, intptr_t count) {
    return count >= DOUBLES ? *(const doubles *)p : load_part(p, count);
}
INLINE void d_store(double *p, doubles x, intptr_t count) {
    if (count >= DOUBLES) *(doubles *)p = x;
#if VECTOR_BYTES == 64
    else _mm512_mask_storeu_pd(p, first(count), x);
#else
    else for (intptr_t k = 0; k < count; k++) p[k] = x[k];
#endif
}

#define lowest_bit(mask) __builtin_ctzll(mask)

#endif
