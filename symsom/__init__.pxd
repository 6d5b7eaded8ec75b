# symsom.h, as Cython sees it. The header documents each name.

from libc.stdint cimport int32_t


cdef extern from "symsom.h" nogil:
    enum:
        SYMSOM_API_VERSION

    enum symsom_status:
        SYMSOM_OK
        SYMSOM_NULL_POINTER
        SYMSOM_BAD_SIZE
        SYMSOM_BAD_PARAMETER
        SYMSOM_BAD_CELL
        SYMSOM_NO_MEMORY

    enum symsom_distance:
        SYMSOM_EUCLIDEAN
        SYMSOM_CITYBLOCK
        SYMSOM_HAUSDORFF
        SYMSOM_WASSERSTEIN
        SYMSOM_KL
        SYMSOM_MINKOWSKI

    ctypedef struct symsom_map:
        size_t rows
        size_t columns
        double radius
        bint hexagonal
        bint by_neighborhood

    ctypedef struct symsom_model
    ctypedef struct symsom_trainer


cdef extern from "symsom.h":
    ctypedef struct symsom_api:
        int version
        const char* (*message)(int status) noexcept nogil
        symsom_model* (*model_from_estimator)(object estimator) except NULL
        int (*model_new)(
            int distance, double p, const double* prototypes, const double* weights,
            size_t units, size_t variables, symsom_model** model,
        ) noexcept nogil
        void (*model_free)(symsom_model* model) noexcept nogil
        int (*model_shape)(const symsom_model* model, size_t* units, size_t* width) noexcept nogil
        int (*predict)(
            const symsom_model* model, const double* rows, size_t count, size_t width,
            int32_t* labels, int threads,
        ) noexcept nogil
        int (*transform)(
            const symsom_model* model, const double* rows, size_t count, size_t width,
            double* dissimilarities, int threads,
        ) noexcept nogil
        int (*check)(
            const symsom_model* model, const double* rows, size_t count, size_t width,
            size_t* position,
        ) noexcept nogil
        int (*trainer_new)(
            int distance, double p, const double* rows, const double* sample_weights,
            size_t count, size_t variables, symsom_trainer** trainer,
        ) noexcept nogil
        void (*trainer_free)(symsom_trainer* trainer) noexcept nogil
        int (*train_pass)(
            symsom_trainer* trainer, const symsom_map* map, double* prototypes,
            const double* weights, int32_t* labels, double* dispersions, int threads,
        ) noexcept nogil

    const symsom_api* symsom_import() except NULL
