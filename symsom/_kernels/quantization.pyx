"""Turn rows and units into 16-bit integers. quantization.pxd derives the error bound."""

import numpy as np

from cython cimport floating
from cython.parallel cimport prange
from libc.math cimport INFINITY, NAN, fabs, isnan, log, sqrt
from libc.stdint cimport int16_t, int32_t
from libc.string cimport memcpy, memset

from .batch cimport load_row
from .costs cimport Units, gains_per_unit, own_loss, safe_log, units_of
from .screen cimport EXTRA_ROUNDINGS, ROUNDOFF, UNDERFLOW
from .simd cimport (
    DOUBLES, FLOATS, d_all, d_if_nan, d_load, d_store, d_sum, doubles, f_all, f_sum, floats, narrow,
    omp_get_thread_num, prefetch, store_rounded,
)
from .support cimport QUAD, Arena, ceil_div, index, release, reserve, thread_count

cdef enum:
    AXES = 16  # projected on together; also the first stage's width
    AXES_VECTORS = AXES // FLOATS
    MAX_RANK = 64  # the second stage's
    DEPTH = 64  # features summed before they join the total, which bounds the rounding
    CHUNK = 256

# Local gains differ less than slopes do, and a bound on a product is tightest where the two
# vectors have like proportions.
cdef double LOSS_SCALE = 0.25
cdef double MAX_SQUARE = 1e30  # a longer vector might overflow float32
# Of the sizes of D's terms. It covers a sum over 20,000 columns, and logarithms of up to 700.
cdef double FLOAT64_ROUNDING = 4e-12


cdef Quantizer quantizer_of(quantizer, table, index run) except *:
    """A view of a `Quantizer` and a `CostTable`, which must outlive it."""
    cdef const double[::1] scales = quantizer.scales, mean_gains = quantizer.mean_gains
    cdef const double[::1] spreads = quantizer.spreads
    cdef const float[:, ::1] axes = quantizer.axes
    cdef Quantizer q
    q.units, q.gaps = units_of(table, run), quantizer.gaps
    q.scales, q.spreads, q.mean_gains = &scales[0], &spreads[0], &mean_gains[0]
    q.column_scale, q.unit_scale = quantizer.column_scale, quantizer.unit_scale
    q.flags = q.units.columns + q.units.groups * q.units.local
    q.features = q.flags + q.units.groups * q.gaps
    q.padded = ceil_div(q.features, FLOATS) * FLOATS
    q.rounding = (q.padded // FLOATS + FLOATS + EXTRA_ROUNDINGS) * ROUNDOFF
    q.rank = axes.shape[1]
    assert q.rank == 0 or (q.rank in (AXES, MAX_RANK) and axes.shape[0] == q.features)
    q.axes = &axes[0, 0] if q.rank else NULL
    q.stages, q.first[0] = 1 + (q.rank >= AXES) + (q.rank >= MAX_RANK), HEADER
    cdef index stage, width
    cdef double moved
    for stage in range(q.stages):
        if stage == q.stages - 1:
            width, moved = q.features, 0
        else:
            width = MAX_RANK if stage else AXES
            moved = projection_error(&q, width) * RADIUS
        moved += sqrt(width) / 2 + EXTRA_ROUNDINGS * ROUNDOFF * MAX_LENGTH
        q.first[stage + 1] = q.first[stage] + ceil_div(width, 2)
        q.errors[stage] = <int32_t>(2 * moved * MAX_LENGTH) + 1
    return q


cdef inline double projection_error(const Quantizer* q, index width) noexcept nogil:
    """How far rounding moves a vector's coordinates on `width` axes, as a share of its length."""
    return sqrt(width) * (DEPTH + q.features // DEPTH + EXTRA_ROUNDINGS) * ROUNDOFF


cdef Scratch new_scratch(Arena* arena, const Quantizer* q) noexcept nogil:
    return Scratch(
        <double*>reserve(arena, 2 * q.padded + MAX_RANK + q.first[q.stages], sizeof(double)),
        <float*>reserve(arena, QUAD * q.padded, sizeof(float)),
    )


cdef inline void narrow_all(const Quantizer* q, double* values, float* out) noexcept nogil:
    cdef index k
    for k in range(q.features, q.padded):
        values[k] = 0
    for k in range(q.padded // FLOATS):
        (<floats*>out)[k] = narrow((<doubles*>values)[2 * k], (<doubles*>values)[2 * k + 1])


cdef inline doubles centred(
    const void* row, bint single, const double* origin, index c, index count
) noexcept nogil:
    """A gap counts as the origin."""
    cdef doubles x = load_row(row, single, c, count) - d_load(origin + c, count)
    return d_if_nan(x, d_all(0), x)


cdef inline void scale_columns(
    const Quantizer* q, const void* row, bint single, float* z
) noexcept nogil:
    cdef const double* origin = q.units.origin
    cdef const double* scales = q.scales
    cdef index width = q.units.columns, whole = width - width % FLOATS, c, d
    for c from 0 <= c < whole by FLOATS:
        d = c + DOUBLES
        (<floats*>(z + c))[0] = narrow(
            centred(row, single, origin, c, DOUBLES) * d_load(scales + c, DOUBLES),
            centred(row, single, origin, d, DOUBLES) * d_load(scales + d, DOUBLES),
        )
    if whole < width:
        c, d = whole, whole + DOUBLES
        (<floats*>(z + c))[0] = narrow(
            centred(row, single, origin, c, width - c) * d_load(scales + c, width - c),
            centred(row, single, origin, d, width - d) * d_load(scales + d, width - d),
        )


cdef double column_losses(
    const Quantizer* q, const void* row, bint single, double* out
) noexcept nogil:
    """Each column's loss about the origin, times its gain. Returns their sum."""
    cdef index width = q.units.columns, own = q.units.own, c
    cdef const double* origins = q.units.origin
    cdef const double* gains = q.units.column_gains
    cdef doubles x, origin, total = d_all(0), scale = d_all(q.column_scale)
    for c from 0 <= c < own by DOUBLES:
        x, origin = load_row(row, single, c, own - c), d_load(origins + c, own - c)
        x = d_if_nan(x, origin, x)
        x = own_loss(&q.units, x, safe_log(x), origin, safe_log(origin))
        x *= d_load(gains + c, own - c) * scale
        total += x
        d_store(out + c, x, DOUBLES)
    for c from own <= c < width by DOUBLES:
        x = centred(row, single, origins, c, width - c)
        x *= x * (d_load(gains + c, width - c) * scale)
        total += x
        d_store(out + c, x, DOUBLES)
    return d_sum(total)


cdef void expand_row(
    const Quantizer* q, const void* row, bint single, double* scratch, float* z
) noexcept nogil:
    """Write a row's features, padded with zeros."""
    cdef const int32_t* group = q.units.group
    cdef index width = q.units.columns, c, g
    cdef double loss = 0
    (<floats*>(z + q.padded - FLOATS))[0] = f_all(0)
    if single:
        scale_columns(q, row, True, z)
    else:
        scale_columns(q, row, False, z)
    if q.units.local:
        column_losses(q, row, single, scratch)
        if q.units.groups == width and not q.units.own:
            for c in range(width):
                z[width + c] = scratch[c] * LOSS_SCALE
        else:
            for c in range(width):
                loss = scratch[c] + (loss if c and group[c] == group[c - 1] else 0)
                z[width + group[c]] = loss * LOSS_SCALE
    for g in range(q.units.groups if q.gaps else 0):
        c = q.units.lead[g]
        z[q.flags + g] = 1 if isnan(
            (<const float*>row)[c] if single else (<const double*>row)[c]
        ) else 0


cdef void project(const Quantizer* q, const float* vectors, float* out) noexcept nogil:
    """The coordinates of QUAD padded vectors on the axes, as (QUAD, MAX_RANK)."""
    cdef floats total[QUAD][AXES_VECTORS]
    cdef index rank = q.rank, padded = q.padded, start, axis, k, i, v
    memset(out, 0, QUAD * MAX_RANK * sizeof(float))
    for start from 0 <= start < q.features by DEPTH:
        for axis from 0 <= axis < rank by AXES:
            for i in range(QUAD):
                for v in range(AXES_VECTORS):
                    total[i][v] = f_all(0)
            for k in range(start, min(start + DEPTH, q.features)):
                for i in range(QUAD):
                    for v in range(AXES_VECTORS):
                        total[i][v] += f_all(vectors[i * padded + k]) * (
                            (<const floats*>(q.axes + k * rank + axis))[v]
                        )
            for i in range(QUAD):
                for v in range(AXES_VECTORS):
                    (<floats*>(out + i * MAX_RANK + axis))[v] += total[i][v]


cdef inline double squared_length(const float* vector, index count) noexcept nogil:
    cdef floats total = f_all(0)
    cdef index k
    for k in range(count // FLOATS):
        total += (<const floats*>vector)[k] * (<const floats*>vector)[k]
    return f_sum(total)


cdef inline void round_all(
    const float* vector, index count, float factor, int32_t* out
) noexcept nogil:
    cdef index k
    for k from 0 <= k < count by FLOATS:
        store_rounded(<int16_t*>out + k, (<const floats*>(vector + k))[0] * f_all(factor))


cdef float quantize_vector(
    const Quantizer* q, const float* vector, float* coordinates, float sign, int32_t* words
) noexcept nogil:
    """Write each stage's integers, and a vector past them. Returns their scale, or NaN."""
    cdef double square = squared_length(vector, q.padded) + UNDERFLOW, rest
    cdef float scale = sqrt(square) / RADIUS, kept
    cdef index stage, width
    for stage in range(q.stages - 1):
        width = 2 * (q.first[stage + 1] - q.first[stage])
        kept, coordinates[width - 1] = coordinates[width - 1], 0  # the last is for the rest
        rest = square * (1 + 2 * q.rounding + 3 * projection_error(q, width))
        coordinates[width - 1] = sign * sqrt(max(rest - squared_length(coordinates, width), 0))
        round_all(coordinates, width, 1 / scale, words + q.first[stage])
        coordinates[width - 1] = kept
    round_all(vector, q.padded, 1 / scale, words + q.first[q.stages - 1])
    return scale if square < MAX_SQUARE else NAN


cdef void quantize_chunk(
    const Quantizer* q, const floating[:, ::1] values, index start, index stop, Scratch scratch,
    int32_t[:, ::1] out,
) noexcept nogil:
    cdef float coordinates[QUAD * MAX_RANK]
    cdef int32_t* words = <int32_t*>scratch.values
    cdef float losses[QUAD]
    cdef const floating* row
    cdef index first, i, c
    cdef float scale
    for first from start <= first < stop by QUAD:
        for i in range(QUAD):
            for c in range(0, values.shape[1], 8):
                prefetch(&values[min(first + 2 * QUAD + i, stop - 1), c])
            row = &values[min(first + i, stop - 1), 0]
            expand_row(q, row, floating is float, scratch.values, scratch.features + i * q.padded)
            losses[i] = 0
            if not q.units.local:
                losses[i] = column_losses(q, row, floating is float, scratch.values)
        if q.rank:
            project(q, scratch.features, coordinates)
        for i in range(min(<index>QUAD, stop - first)):
            scale = quantize_vector(
                q, scratch.features + i * q.padded, coordinates + i * MAX_RANK, 1, words
            )
            memcpy(words + LOSS, &losses[i], sizeof(float))
            memcpy(words + SCALE, &scale, sizeof(float))
            memcpy(&out[first + i, 0], words, out.shape[1] * sizeof(int32_t))


cdef void write_losses(
    const Quantizer* q, const floating[:, ::1] values, index start, index stop, double* scratch,
    int32_t[:, ::1] out,
) noexcept nogil:
    cdef index i
    cdef float loss
    for i in range(start, stop):
        loss = column_losses(q, &values[i, 0], floating is float, scratch)
        memcpy(&out[i, LOSS], &loss, sizeof(float))


def quantize(quantizer, table, index run, const floating[:, ::1] values, known, int threads):
    """The quantized rows. If they are `known`, only their losses are written anew."""
    cdef Quantizer q = quantizer_of(quantizer, table, run)
    cdef index n = values.shape[0], words = q.first[q.stages], start, stop, k
    cdef bint losses = known is not None
    # The search reads whole vectors, and so past the last row.
    result = known if losses else np.empty((n + FLOATS, words), np.int32)[:n]
    cdef int32_t[:, ::1] out = result
    cdef Arena arena = Arena(NULL, False)
    cdef Scratch* scratch = <Scratch*>reserve(&arena, threads, sizeof(Scratch))
    for k in range(0 if arena.failed else threads):
        scratch[k] = new_scratch(&arena, &q)
    if not arena.failed:
        threads = thread_count(threads, ceil_div(n, CHUNK), <double>n * q.features)
        for start in prange(0, n, CHUNK, nogil=True, num_threads=threads, schedule="guided"):
            stop = min(start + CHUNK, n)
            if losses:
                write_losses(&q, values, start, stop, scratch[omp_get_thread_num()].values, out)
            else:
                quantize_chunk(&q, values, start, stop, scratch[omp_get_thread_num()], out)
    if not release(&arena):
        raise MemoryError
    return result


def features(quantizer, table, const double[:, ::1] values):
    """The rows' features, in float32."""
    cdef Quantizer q = quantizer_of(quantizer, table, 0)
    result = np.empty((values.shape[0], q.padded), np.float32)
    cdef float[:, ::1] out = result
    cdef double[::1] scratch = np.empty(2 * q.padded + MAX_RANK)
    cdef index i
    for i in range(values.shape[0]):
        expand_row(&q, &values[i, 0], False, &scratch[0], &out[i, 0])
    return result[:, :q.features]


cdef QuantizedUnits new_quantized_units(Arena* arena, const Quantizer* q) noexcept nogil:
    cdef index m = q.units.count, words = q.first[q.stages]
    cdef index size = (1 + linear_terms(q)) * FLOATS
    cdef QuantizedUnits units = QuantizedUnits(
        <UnitTerms*>reserve(arena, m + 1, sizeof(UnitTerms)),
        <float*>reserve(arena, (m + QUAD) * q.padded, sizeof(float)),
        <int32_t*>reserve(arena, (m + 1) * words, sizeof(int32_t)),
        <float*>reserve(arena, ceil_div(m, FLOATS) * size, sizeof(float)),
        <double*>reserve(arena, m, sizeof(double)),
    )
    if not arena.failed:
        units.terms[m] = UnitTerms(0, INFINITY, 0, 0)
        memset(units.slopes + m * q.padded, 0, QUAD * q.padded * sizeof(float))
        memset(units.words + m * words, 0, words * sizeof(int32_t))
        memset(units.across + (m - 1) // FLOATS * size, 0, size * sizeof(float))
    return units


cdef double unit_slopes(const Quantizer* q, index r, double* slopes, double* size) noexcept nogil:
    """Write the slopes of a unit's columns and flags, and the size of D's terms at |z| = 1.
    Returns the bias."""
    cdef Units units = q.units
    cdef const double* centres = units.centres + r * units.columns
    cdef const double* gains = units.unit_gains + r * gains_per_unit(&units)
    cdef const double* spreads = q.spreads
    cdef double* flags = slopes + q.flags
    cdef double scale = q.unit_scale * q.column_scale
    cdef double bias = 0, total = 0, gain, spread, origin, slope, term
    cdef bint gaps = q.gaps
    cdef index c, g
    for g in range(units.groups):
        term = units.offsets[r * units.groups + g] * scale
        bias += term
        if gaps:
            flags[g] = -term
    for c in range(units.columns):
        gain = gains[units.group[c] if units.local else 0] * scale * units.column_gains[c]
        spread, origin = spreads[c], units.origin[c]
        if c < units.own:
            slope = log(max(centres[c], 1e-300)) - log(max(origin, 1e-300))
            term = centres[c] - origin - origin * slope
            total += gain * (origin + centres[c] + spread)
        else:
            slope = 2 * (centres[c] - origin)
            term = slope * slope / 4
            total += gain * spread * spread
        slopes[c] = -gain * slope * spread
        bias += gain * term
        if gaps:
            flags[units.group[c]] -= gain * term
    size[0] = total
    return bias


cdef void lay_across(const Quantizer* q, QuantizedUnits units, index r) noexcept nogil:
    cdef UnitTerms terms = units.terms[r]
    cdef const int16_t* integers = <int16_t*>(units.words + r * q.first[q.stages] + HEADER)
    cdef float* out = units.across + r // FLOATS * (1 + linear_terms(q)) * FLOATS + r % FLOATS
    cdef index k
    out[0] = terms.bias
    out[(1 + SCALE) * FLOATS] = -q.errors[0] * terms.scale
    out[(1 + LOSS) * FLOATS] = terms.loss_slope
    for k in range(HEADER, linear_terms(q)):
        out[(1 + k) * FLOATS] = integers[k - HEADER] * terms.scale


cdef void quantize_units(
    const Quantizer* q, index start, Scratch scratch, QuantizedUnits out
) noexcept nogil:
    """Quantize QUAD units."""
    cdef const Units* units = &q.units
    cdef index count = min(<index>QUAD, units.count - start), words = q.first[q.stages], r, i, g
    cdef index gains = gains_per_unit(units)
    cdef float coordinates[QUAD * MAX_RANK]
    cdef double bias, size, error
    cdef double* slopes = scratch.values
    cdef double* excess = slopes + units.columns
    cdef float loss_slope
    for r in range(start, start + count):
        bias = unit_slopes(q, r, slopes, &size)
        loss_slope = 0 if units.local else (units.unit_gains[r] - q.mean_gains[0]) * q.unit_scale
        for g in range(gains if units.local else 0):
            excess[g] = (units.unit_gains[r * gains + g] - q.mean_gains[g]) * q.unit_scale
            excess[g] /= LOSS_SCALE
        narrow_all(q, slopes, out.slopes + r * q.padded)
        error = EXTRA_ROUNDINGS * ROUNDOFF * fabs(bias) + UNDERFLOW
        out.terms[r] = UnitTerms(0, bias - error, loss_slope, error)
        out.float64_errors[r] = FLOAT64_ROUNDING * size
    if q.rank:
        project(q, out.slopes + start * q.padded, coordinates)
    for i in range(count):
        r = start + i
        out.terms[r].scale = quantize_vector(
            q, out.slopes + r * q.padded, coordinates + i * MAX_RANK, -1, <int32_t*>scratch.values
        )
        memcpy(out.words + r * words, scratch.values, words * sizeof(int32_t))
        lay_across(q, out, r)
