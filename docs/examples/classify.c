/* A program that embeds Python only to load a model, and then labels rows on threads of its own.
 * Usage: classify MODEL < ROWS, where ROWS is numbers and white space. Prints a label a row. */
#include <symsom.h>

#include <pthread.h>

enum { THREADS = 4, BATCH = 1024 };

static const symsom_api *symsom;
static symsom_model *model;
static size_t units, width;

typedef struct {
    pthread_t thread;
    double *rows;
    size_t count;
    int32_t labels[BATCH];
    int status;
} Job;

static void *work(void *argument) {
    Job *job = argument;
    job->status = symsom->predict(model, job->rows, job->count, width, job->labels, 1);
    return NULL;
}

static void fail(const char *message) {
    fprintf(stderr, "classify: %s\n", message);
    exit(1);
}

static void load(const char *path) {
    PyObject *module = PyImport_ImportModule("symsom");
    PyObject *estimator = module ? PyObject_CallMethod(module, "load", "s", path) : NULL;
    if (!estimator || !(symsom = symsom_import()) ||
        !(model = symsom->model_from_estimator(estimator))) {
        PyErr_Print();
        exit(1);
    }
    Py_DECREF(estimator);
    Py_DECREF(module);
}

static size_t read_batch(double *rows) {
    size_t values = 0;
    while (values < BATCH * width && scanf("%lf", &rows[values]) == 1) values++;
    if (values < BATCH * width && (values % width || !feof(stdin)))
        fail("the input is not whole rows of numbers");
    return values / width;
}

int main(int argc, char **argv) {
    if (argc != 2) fail("usage: classify MODEL < ROWS");
    Py_Initialize();
    load(argv[1]);
    symsom->model_shape(model, &units, &width);
    double *rows = malloc(THREADS * BATCH * width * sizeof(double));
    if (rows == NULL) fail("out of memory");

    /* This thread keeps the GIL throughout: the workers never ask for it. */
    Job jobs[THREADS];
    while (!feof(stdin)) {
        for (int k = 0; k < THREADS; k++) {
            jobs[k].rows = rows + k * BATCH * width;
            jobs[k].count = read_batch(jobs[k].rows);
            if (pthread_create(&jobs[k].thread, NULL, work, &jobs[k])) fail("no thread");
        }
        for (int k = 0; k < THREADS; k++) pthread_join(jobs[k].thread, NULL);
        for (Job *job = jobs; job < jobs + THREADS; job++) {
            if (job->status != SYMSOM_OK) fail(symsom->message(job->status));
            for (size_t i = 0; i < job->count; i++) printf("%d\n", (int)job->labels[i]);
        }
    }
    free(rows);
    symsom->model_free(model);
    return Py_FinalizeEx() < 0;
}
