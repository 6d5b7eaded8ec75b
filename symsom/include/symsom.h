/* symsom's C interface: a table of functions, which symsom_import() returns.
 *
 * Arrays are row-major doubles in the data's own units. A row holds a lower and an upper bound
 * for each interval variable, and one value for each number. NaN is a missing cell.
 *
 * Only symsom_import and model_from_estimator need the GIL; nothing else touches Python.
 * `threads` is the most OpenMP threads that a call may use, and 1 starts none.
 * After a status other than SYMSOM_OK, the contents of output arrays are undefined.
 *
 * Later versions only append: to the table, and to the enumerations. */
#ifndef SYMSOM_H
#define SYMSOM_H

#include <Python.h>
#include <stddef.h>
#include <stdint.h>

#define SYMSOM_API_VERSION 1

#ifdef __cplusplus
extern "C" {
#endif

enum symsom_status {
    SYMSOM_OK = 0,
    SYMSOM_NULL_POINTER = 1,
    SYMSOM_BAD_SIZE = 2,
    SYMSOM_BAD_PARAMETER = 3,
    SYMSOM_BAD_CELL = 4,
    SYMSOM_NO_MEMORY = 5
};

enum symsom_distance {
    SYMSOM_EUCLIDEAN = 0,
    SYMSOM_CITYBLOCK = 1,
    SYMSOM_HAUSDORFF = 2,
    SYMSOM_WASSERSTEIN = 3,
    SYMSOM_KL = 4,
    SYMSOM_MINKOWSKI = 5 /* the only one that reads `p`, which is at least 1 */
};

/* A map with a Gaussian neighbourhood. Its units are numbered row * columns + column. */
typedef struct symsom_map {
    size_t rows, columns;
    double radius;       /* 0 for no neighbourhood, which is k-means */
    int hexagonal;
    int by_neighborhood; /* assign by de Carvalho's rule, and not to the nearest unit */
} symsom_map;

typedef struct symsom_model symsom_model;     /* immutable: any number of threads may share one */
typedef struct symsom_trainer symsom_trainer; /* for one thread at a time */

typedef struct symsom_api {
    int version;

    /* What a status means, as a string that is never freed. */
    const char *(*message)(int status);

    /* A copy of a fitted estimator, or NULL with a Python exception set. Needs the GIL. */
    symsom_model *(*model_from_estimator)(PyObject *estimator);

    /* A model of interval variables, which assigns a row to its nearest unit. It copies
     * `prototypes`, (units, variables, 2), and `weights`, (units, variables) or NULL for 1. */
    int (*model_new)(int distance, double p, const double *prototypes, const double *weights,
                     size_t units, size_t variables, symsom_model **model);

    /* Does nothing with NULL. */
    void (*model_free)(symsom_model *model);

    /* The number of units, and of doubles in a row. */
    int (*model_shape)(const symsom_model *model, size_t *units, size_t *width);

    /* The unit of each of `count` rows, or -1 for a row with nothing in it. */
    int (*predict)(const symsom_model *model, const double *rows, size_t count, size_t width,
                   int32_t *labels, int threads);

    /* The (count, units) weighted dissimilarities. A row with nothing in it has NaN. */
    int (*transform)(const symsom_model *model, const double *rows, size_t count, size_t width,
                     double *dissimilarities, int threads);

    /* SYMSOM_OK, or SYMSOM_BAD_CELL with `position` set so that rows[*position] is at fault. */
    int (*check)(const symsom_model *model, const double *rows, size_t count, size_t width,
                 size_t *position);

    /* Check, copy and prepare `rows`, (count, variables, 2), for any number of passes.
     * `sample_weights` is (count), or NULL for 1. */
    int (*trainer_new)(int distance, double p, const double *rows, const double *sample_weights,
                       size_t count, size_t variables, symsom_trainer **trainer);

    /* Does nothing with NULL. */
    void (*trainer_free)(symsom_trainer *trainer);

    /* Assign the rows under `weights`, as in model_new, and then move `prototypes`, in place, to
     * their optimum. After a failure they are unchanged. Unless NULL, `labels`, (count), gets the
     * assignment, and `dispersions`, (units, variables), the unweighted sums of distances to the
     * new prototypes, from which new weights follow. */
    int (*train_pass)(symsom_trainer *trainer, const symsom_map *map, double *prototypes,
                      const double *weights, int32_t *labels, double *dispersions, int threads);
} symsom_api;

/* The table, valid for the life of the process, or NULL with a Python exception set. */
static inline const symsom_api *symsom_import(void) {
    const symsom_api *api = (const symsom_api *)PyCapsule_Import("symsom._C_API", 0);
    if (api != NULL && api->version < SYMSOM_API_VERSION) {
        PyErr_Format(PyExc_ImportError,
                     "this code was built for version %d of symsom's C interface, but the "
                     "installed symsom has version %d: upgrade symsom",
                     SYMSOM_API_VERSION, api->version);
        return NULL;
    }
    return api;
}

#ifdef __cplusplus
}
#endif

#endif
