/* A transform's displacements or Jacobian on a grid. */
#include "native.h"

#include <string.h>

static bool read_field_call(call *self)
{
    PyObject *steps, *target, *settings;
    const char *quantity;
    job *work = &self->work;
    if (!PyArg_ParseTuple(self->arguments, "O!sOO", &PyTuple_Type, &steps, &quantity, &target,
                          &settings) ||
        !start_job(settings, work) || !read_operand(target, &self->target))
        return false;
    self->quantity = strcmp(quantity, "displacement") == 0 ? VW_DISPLACEMENT
                     : strcmp(quantity, "jacobian") == 0   ? VW_JACOBIAN_DETERMINANT
                                                           : VW_LOG_JACOBIAN;
    work->run.wait = true; /* a field may be freed as soon as the call returns */
    return read_transform(steps, self->target.info.grid.ndim, &work->transform);
}

static vw_status run_field_call(const call *self, vw_error *err)
{
    return vw_transform_field(self->work.transform, self->quantity, &self->target, &self->work.run,
                              err);
}

PyObject *native_field_call(PyObject *module, PyObject *arguments)
{
    (void)module;
    return new_call(arguments, read_field_call, run_field_call);
}
