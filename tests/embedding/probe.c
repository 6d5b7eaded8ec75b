/* Call every GIL-free function on a new thread while the GIL is held, and count new threads. */
#include <symsom.h>

#include <dirent.h>
#include <pthread.h>

enum { ROWS = 40000, UNITS = 16, VARIABLES = 2, WIDTH = 2 * VARIABLES };

static const symsom_api *api;
static int threads, failures, started;

static int count_threads(void) {
    int count = 0;
    DIR *tasks = opendir("/proc/self/task");
    while (readdir(tasks) != NULL) count++;
    closedir(tasks);
    return count;
}

static void *call_everything(void *unused) {
    static double rows[ROWS * WIDTH], prototypes[UNITS * WIDTH], out[ROWS * UNITS];
    static int32_t labels[ROWS];
    symsom_map map = {4, 4, 1.0, 0, 1};
    size_t size;
    int before = count_threads();
    for (int k = 0; k < ROWS * WIDTH; k++) rows[k] = k;
    for (int distance = SYMSOM_EUCLIDEAN; distance <= SYMSOM_MINKOWSKI; distance++) {
        symsom_model *model;
        symsom_trainer *trainer;
        size_t count = distance == SYMSOM_MINKOWSKI ? 1000 : ROWS; /* its search is slow */
        memcpy(prototypes, rows, sizeof prototypes);
        failures |= api->trainer_new(distance, 3, rows, NULL, count, VARIABLES, &trainer);
        failures |= api->train_pass(trainer, &map, prototypes, NULL, labels, out, threads);
        failures |= api->model_new(distance, 3, prototypes, NULL, UNITS, VARIABLES, &model);
        failures |= api->model_shape(model, &size, &size);
        failures |= api->check(model, rows, ROWS, WIDTH, &size);
        failures |= api->predict(model, rows, ROWS, WIDTH, labels, threads);
        failures |= api->transform(model, rows, ROWS, WIDTH, out, threads);
        api->trainer_free(trainer);
        api->model_free(model);
    }
    started = count_threads() - before;
    return NULL;
}

static PyObject *threads_started(PyObject *module, PyObject *allowed) {
    pthread_t thread;
    threads = (int)PyLong_AsLong(allowed);
    if (pthread_create(&thread, NULL, call_everything, NULL) == 0) pthread_join(thread, NULL);
    else failures = 1;
    if (failures) return PyErr_Format(PyExc_RuntimeError, "a call failed");
    return PyLong_FromLong(started);
}

static PyMethodDef methods[] = {{"threads_started", threads_started, METH_O, NULL}, {NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "probe", NULL, -1, methods};

PyMODINIT_FUNC PyInit_probe(void) {
    api = symsom_import();
    return api == NULL ? NULL : PyModule_Create(&definition);
}
