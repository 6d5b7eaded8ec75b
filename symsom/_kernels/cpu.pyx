"""Ask the processor and OpenMP what they offer. Built for the baseline, so it is safe to import."""

from symsom._kernels.simd cimport OPENMP_VERSION, omp_get_max_threads


cdef extern from *:
    """
    #if defined(__x86_64__) && defined(_WIN32)
    #include <windows.h>
    #include <intrin.h>
    /* Windows answers for AVX2 (40) and AVX-512F (41) alone; FMA, DQ and VL are in CPUID. */
    static int has_bit(int leaf, int word, int bit) {
        int words[4];
        __cpuidex(words, leaf, 0);
        return (unsigned)words[word] >> bit & 1;
    }
    #define HAS_AVX2 (IsProcessorFeaturePresent(40) && has_bit(1, 2, 12))
    #define HAS_AVX512 (IsProcessorFeaturePresent(41) && has_bit(7, 1, 17) && has_bit(7, 1, 31))
    #elif defined(__x86_64__)
    #define HAS(feature) __builtin_cpu_supports(feature)
    #define HAS_AVX2 (HAS("avx2") && HAS("fma"))
    #define HAS_AVX512 (HAS("avx512f") && HAS("avx512dq") && HAS("avx512vl"))
    #else
    #define HAS_AVX2 0
    #define HAS_AVX512 0
    #endif
    """
    bint HAS_AVX2
    bint HAS_AVX512


def supported_targets():
    """The kernel builds that this processor runs, fastest first."""
    return ["avx512"] * bool(HAS_AVX512) + ["avx2"] * bool(HAS_AVX2) + ["baseline"]


def openmp_version():
    """The date of the OpenMP specification, or 0 in a build without it."""
    return OPENMP_VERSION


def openmp_threads():
    """OpenMP's own limit, which OMP_NUM_THREADS and threadpoolctl set."""
    return omp_get_max_threads()
