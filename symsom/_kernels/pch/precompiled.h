/* The headers that take longest to parse, compiled once for each CPU target. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#ifdef __SSE2__
#include <immintrin.h>
#endif
