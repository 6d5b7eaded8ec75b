/* A C extension: predict(estimator, rows) labels a contiguous float64 array of rows. */
#include <symsom.h>

static const symsom_api *symsom;

static PyObject *label(const symsom_model *model, const Py_buffer *rows) {
    if (strcmp(rows->format, "d") != 0 || rows->ndim < 2 || rows->len == 0)
        return PyErr_Format(PyExc_ValueError, "rows must be a float64 table");
    size_t count = rows->shape[0], width = rows->len / sizeof(double) / count;
    PyObject *labels = PyBytes_FromStringAndSize(NULL, count * sizeof(int32_t));
    if (labels == NULL) return NULL;

    int32_t *out = (int32_t *)PyBytes_AsString(labels);
    int status;
    Py_BEGIN_ALLOW_THREADS
    status = symsom->predict(model, rows->buf, count, width, out, 1);
    Py_END_ALLOW_THREADS

    if (status == SYMSOM_OK) return labels;
    Py_DECREF(labels);
    return PyErr_Format(PyExc_ValueError, "%s", symsom->message(status));
}

static PyObject *predict(PyObject *module, PyObject *arguments) {
    PyObject *estimator, *array, *labels = NULL;
    Py_buffer rows;
    if (!PyArg_ParseTuple(arguments, "OO", &estimator, &array)) return NULL;
    if (PyObject_GetBuffer(array, &rows, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) < 0) return NULL;
    symsom_model *model = symsom->model_from_estimator(estimator);
    if (model != NULL) labels = label(model, &rows);
    symsom->model_free(model);
    PyBuffer_Release(&rows);
    return labels;
}

static PyMethodDef methods[] = {
    {"predict", predict, METH_VARARGS, "Return the labels, as the bytes of an int32 array."},
    {NULL},
};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "c_extension", NULL, -1, methods};

PyMODINIT_FUNC PyInit_c_extension(void) {
    symsom = symsom_import();
    return symsom == NULL ? NULL : PyModule_Create(&definition);
}
