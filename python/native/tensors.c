#include "tensors.h"

// From DLPack 1.0, which is newer than some systems' header. Only this form can say "read-only".
typedef struct {
  uint32_t major, minor;
  void *manager, *deleter;
  uint64_t flags;
  DLTensor tensor;
} VersionedTensor;
enum { READ_ONLY = 1, IS_COPIED = 2 };

// The start of a type's `__dlpack_c_exchange_api__`, from DLPack 1.2.
typedef struct {
  uint32_t major, minor;
  void *older, *allocate, *export, *import;
  int (*view)(void *object, DLTensor *tensor); // may be null
} Exchange;

// The fields of a Passing.
enum { TO_READ, TO_WRITE, WRAP, IS_NUMBER, CHOOSE, EXCHANGE, TO_CAPSULE };

static PyObject *passings, *as_numpy, *output_type;

PyObject *passing_of(PyObject *value) {
  PyObject *type = (PyObject *)Py_TYPE(value), *passing = PyDict_GetItemWithError(passings, type);
  if (passing || PyErr_Occurred())
    return passing;
  passing = PyObject_GetItem(passings, type);
  Py_XDECREF(passing); // the table keeps it
  return passing;
}

PyObject *passing_in_call(PyObject *value, Choice *last) {
  PyObject *passing = passing_of(value);
  PyObject *choose = passing ? PyTuple_GetItem(passing, CHOOSE) : Py_None;
  if (choose == Py_None)
    return passing;
  if (choose != last->choose) {
    *last = (Choice){choose, PyObject_CallFunctionObjArgs(choose, value, NULL)};
    Py_XDECREF(last->passing); // the function's module keeps it
  }
  return last->passing;
}

bool passes_as_number(PyObject *passing) {
  return PyTuple_GetItem(passing, IS_NUMBER) == Py_True;
}

PyObject *passing_wrapper(PyObject *passing) {
  return PyTuple_GetItem(passing, WRAP);
}

// The capsule is not consumed, so it releases the tensor when it goes.
static void read_capsule(PyObject *capsule, ft_arg *arg) {
  if (!PyCapsule_IsValid(capsule, "dltensor_versioned")) {
    const DLManagedTensor *managed = PyCapsule_GetPointer(capsule, "dltensor");
    *arg = ft_arg_tensor(managed ? &managed->dl_tensor : NULL);
    return;
  }
  const VersionedTensor *versioned = PyCapsule_GetPointer(capsule, "dltensor_versioned");
  if (versioned->major != 1)
    PyErr_Format(PyExc_BufferError, "it is in version %u of DLPack", versioned->major);
  else if (versioned->flags & (READ_ONLY | IS_COPIED)) // what is written to a copy would be lost
    *arg = ft_arg_read_only(&versioned->tensor);
  else
    *arg = ft_arg_tensor(&versioned->tensor);
}

static const Exchange *exchange_in(PyObject *capsule) {
  if (!PyCapsule_IsValid(capsule, "dlpack_exchange_api"))
    return NULL;
  const Exchange *exchange = PyCapsule_GetPointer(capsule, "dlpack_exchange_api");
  return exchange->major == 1 && exchange->view ? exchange : NULL;
}

// A view costs far less than a capsule. Takes `array`, and gives what must be held.
static PyObject *read_array(PyObject *passing, PyObject *array, Exported *out) {
  const Exchange *exchange = exchange_in(PyTuple_GetItem(passing, EXCHANGE));
  if (exchange && exchange->view(array, &out->view) == 0) {
    out->arg = ft_arg_tensor(&out->view);
    return array;
  }
  PyErr_Clear(); // the capsule's maker gives the reason in fewer words
  PyObject *capsule =
      PyObject_CallFunctionObjArgs(PyTuple_GetItem(passing, TO_CAPSULE), array, NULL);
  Py_DECREF(array);
  if (capsule)
    read_capsule(capsule, &out->arg);
  return capsule;
}

static ft_arg integer_argument(PyObject *number) {
  int overflow = 0;
  int64_t value = PyLong_AsLongLongAndOverflow(number, &overflow);
  return overflow ? ft_arg_uint(PyLong_AsUnsignedLongLong(number)) : ft_arg_int(value);
}

PyObject *export_argument(PyObject *passing, PyObject *value, bool is_written, Exported *out) {
  PyObject *convert = PyTuple_GetItem(passing, is_written ? TO_WRITE : TO_READ);
  PyObject *exported =
      convert == Py_None ? Py_NewRef(value) : PyObject_CallFunctionObjArgs(convert, value, NULL);
  if (!exported)
    return NULL;
  if (PyTuple_GetItem(passing, TO_CAPSULE) != Py_None)
    exported = read_array(passing, exported, out);
  else if (PyFloat_Check(exported))
    out->arg = ft_arg_float(PyFloat_AsDouble(exported));
  else if (!PyLong_Check(exported))
    read_capsule(exported, &out->arg);
  else if (passes_as_number(passing))
    out->arg = integer_argument(exported);
  else
    out->arg = ft_arg_pointer(PyLong_AsVoidPtr(exported));
  if (PyErr_Occurred())
    Py_CLEAR(exported);
  return exported;
}

PyObject *number_of(ft_type type, ft_value value) {
  if (ft_type_kind(type) == FT_KIND_FLOAT)
    return PyFloat_FromDouble(value.f);
  if (type == FT_BOOL)
    return PyBool_FromLong(value.i);
  return ft_type_kind(type) == FT_KIND_UNSIGNED ? PyLong_FromUnsignedLongLong(value.u)
                                                : PyLong_FromLongLong(value.i);
}

// Owns a tensor that a call allocated, and lends its memory as a buffer.
typedef struct {
  PyObject base;
  DLManagedTensor *managed;
  Py_ssize_t *strides; // in bytes
} Output;

static bool is_column_major_too(const DLTensor *tensor) {
  int long_dimensions = 0;
  for (int d = 0; d < tensor->ndim; d++) {
    if (!tensor->shape[d])
      return true;
    long_dimensions += tensor->shape[d] > 1;
  }
  return long_dimensions <= 1;
}

static int output_lend(PyObject *self, Py_buffer *view, int flags) {
  static const char *const formats[] = {
#define FT_TYPE(NAME, name, size, kind, digits, array_name, format) format,
#include <ft/types.def>
#undef FT_TYPE
  };
  Output *output = (Output *)self;
  const DLTensor *tensor = &output->managed->dl_tensor;
  if ((flags & PyBUF_F_CONTIGUOUS) == PyBUF_F_CONTIGUOUS && !is_column_major_too(tensor)) {
    view->obj = NULL;
    PyErr_SetString(PyExc_BufferError, "a kernel's output is row-major");
    return -1;
  }
  Py_ssize_t bytes = tensor->dtype.bits / 8;
  for (int d = tensor->ndim - 1; d >= 0; d--) {
    output->strides[d] = bytes;
    bytes *= tensor->shape[d];
  }
  if (PyBuffer_FillInfo(view, self, tensor->data, bytes, false, flags) < 0)
    return -1;
  if (flags & PyBUF_ND) {
    view->format =
        flags & PyBUF_FORMAT ? (char *)formats[ft_type_from_dlpack(tensor->dtype)] : NULL;
    view->itemsize = tensor->dtype.bits / 8;
    view->ndim = tensor->ndim;
    view->shape = tensor->ndim ? tensor->shape : NULL;
    view->strides =
        tensor->ndim && (flags & PyBUF_STRIDES) == PyBUF_STRIDES ? output->strides : NULL;
  }
  return 0;
}

static void output_free(PyObject *self) {
  ft_tensor_free(((Output *)self)->managed);
  PyMem_Free(((Output *)self)->strides);
  PyObject_Free(self);
  Py_DECREF(output_type);
}

PyObject *wrap_output(DLManagedTensor *tensor, PyObject *wrapper) {
  Output *output = PyObject_New(Output, (PyTypeObject *)output_type);
  if (!output) {
    ft_tensor_free(tensor);
    return NULL;
  }
  output->managed = tensor;
  output->strides = PyMem_Calloc(tensor->dl_tensor.ndim, sizeof *output->strides);
  PyObject *array = output->strides
                        ? PyObject_CallFunctionObjArgs(wrapper ? wrapper : as_numpy, output, NULL)
                        : PyErr_NoMemory();
  Py_DECREF(output);
  return array;
}

bool tensors_start(PyObject *module) {
  static PyType_Slot slots[] = {{Py_bf_getbuffer, output_lend}, {Py_tp_dealloc, output_free}, {0}};
  static PyType_Spec spec = {"finetile._native.Output", sizeof(Output), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  PyObject *passing = PyImport_ImportModule("finetile._passing");
  passings = passing ? PyObject_GetAttrString(passing, "PASSINGS") : NULL;
  as_numpy = passings ? PyObject_GetAttrString(passing, "as_numpy") : NULL;
  output_type = as_numpy ? PyType_FromModuleAndSpec(module, &spec, NULL) : NULL;
  Py_XDECREF(passing);
  return output_type;
}
