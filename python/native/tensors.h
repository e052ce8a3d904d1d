// Python objects as the arguments and the outputs of a checked call.
#pragma once

#include <Python.h>
#include <ft/call.h>

bool tensors_start(PyObject *module);

// How objects of this one's type are passed: a borrowed finetile._passing.Passing, or null.
PyObject *passing_of(PyObject *value);
// Some types are passed in a way that depends on their library's state. That is asked once for a
// call, and `last`, which starts as zeros, keeps the answer.
typedef struct {
  PyObject *choose, *passing;
} Choice;
PyObject *passing_in_call(PyObject *value, Choice *last);
bool passes_as_number(PyObject *passing);
// The function that makes an array like this one of an Output, or Py_None. It is borrowed.
PyObject *passing_wrapper(PyObject *passing);

typedef struct {
  ft_arg arg;
  DLTensor view; // that `arg` may point to; its shape is good only until Python code next runs
} Exported;
// Gives what must be held for as long as the argument is in use, or null after a failure.
PyObject *export_argument(PyObject *passing, PyObject *value, bool is_written, Exported *out);
// Takes the tensor. Without a wrapper, the result is a NumPy array.
PyObject *wrap_output(DLManagedTensor *tensor, PyObject *wrapper);
PyObject *number_of(ft_type type, ft_value value);
