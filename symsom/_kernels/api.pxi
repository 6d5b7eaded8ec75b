# The C interface's table of functions. symsom.h says what each of them promises.

from cpython.pycapsule cimport PyCapsule_New

from symsom cimport (
    SYMSOM_API_VERSION, SYMSOM_BAD_CELL, SYMSOM_BAD_PARAMETER, SYMSOM_BAD_SIZE, SYMSOM_CITYBLOCK,
    SYMSOM_EUCLIDEAN, SYMSOM_HAUSDORFF, SYMSOM_KL, SYMSOM_MINKOWSKI, SYMSOM_NO_MEMORY,
    SYMSOM_NULL_POINTER, SYMSOM_OK, SYMSOM_WASSERSTEIN, symsom_api, symsom_map, symsom_model,
    symsom_trainer,
)

include "api_input.pxi"
include "api_model.pxi"
include "api_trainer.pxi"


cdef const char* api_message(int status) noexcept nogil:
    if status == SYMSOM_OK:
        return "no error"
    if status == SYMSOM_NULL_POINTER:
        return "a required pointer is NULL"
    if status == SYMSOM_BAD_SIZE:
        return "a size is 0, is over the limit, or is not the model's"
    if status == SYMSOM_BAD_PARAMETER:
        return (
            "the distance, p, the radius, the number of threads or a weight is out of range; "
            "or the data's range, to the distance's power, is outside 1e-200 to 1e200"
        )
    if status == SYMSOM_BAD_CELL:
        return (
            "a cell has lower > upper, one bound missing, a value beyond 1e150, or a negative "
            "value under Kullback-Leibler; or a prototype has a missing cell"
        )
    if status == SYMSOM_NO_MEMORY:
        return "out of memory"
    return "unknown status"


cdef object describe_estimator


cdef symsom_model* api_model_from_estimator(object estimator) except NULL:
    if <void*>estimator == NULL:
        raise ValueError("the estimator is NULL")
    return copy_model(describe_estimator(estimator))


cdef symsom_api api_table
api_table.version = SYMSOM_API_VERSION
api_table.message = api_message
api_table.model_from_estimator = api_model_from_estimator
api_table.model_new = api_model_new
api_table.model_free = api_model_free
api_table.model_shape = api_model_shape
api_table.predict = api_predict
api_table.transform = api_transform
api_table.check = api_check
api_table.trainer_new = api_trainer_new
api_table.trainer_free = api_trainer_free
api_table.train_pass = api_train_pass


def c_api(describe):
    """The table, in its capsule. `describe` turns an estimator into a `Description`."""
    global describe_estimator
    describe_estimator = describe
    return PyCapsule_New(&api_table, "symsom._C_API", NULL)
