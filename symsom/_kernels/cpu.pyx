"""Ask the processor and OpenMP what they offer. Built for the baseline, so it is safe to import."""

from symsom._kernels.simd cimport OPENMP_VERSION, omp_get_max_threads


cdef extern from *:
    """
    #if defined(__x86_64__) && defined(_WIN32)
    #include <windows.h>
    #include <intrin.h>
    /* Windows answers for AVX2 (40) and AVX-512F (41) alone; FMA, DQ, BW and VL are in CPUID. */
    static int has_bits(int leaf, int word, unsigned mask) {
        int words[4];
        __cpuidex(words, leaf, 0);
        return (words[word] & mask) == mask;
    }
    #define HAS_AVX2 (IsProcessorFeaturePresent(40) && has_bits(1, 2, 1u << 12))
    #define HAS_AVX512 (IsProcessorFeaturePresent(41) && has_bits(7, 1, 1u << 17 | 3u << 30))
    #elif defined(__x86_64__)
    #define HAS(feature) __builtin_cpu_supports(feature)
    #define HAS_AVX2 (HAS("avx2") && HAS("fma"))
    #define HAS_AVX512 (HAS("avx512f") && HAS("avx512dq") && HAS("avx512bw") && HAS("avx512vl"))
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
