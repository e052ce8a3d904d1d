// finetile._native: checked calls, which through ctypes would cost microseconds for each argument.
// _native.pyi describes the methods.
#include "tensors.h"

typedef struct {
  bool is_scalar, is_size, is_written, is_unset;
  ft_type type;
} Param;

typedef struct {
  PyObject base;
  PyObject *owner; // of the program
  const ft_program *program;
  PyObject *positions; // of the parameters, by name
  Param *params;
  int count, plain_scalars; // those are the scalars that are not sizes
  ft_call *idle;            // kept for the next call; null while a thread is using it
} Caller;

static const char *name_of(const Caller *c, int param) {
  return ft_program_param_name(c->program, param);
}

// Raises what a function of finetile.errors makes. Takes `args`.
static void raise_made_by(const char *function, PyObject *args) {
  PyObject *errors = args ? PyImport_ImportModule("finetile.errors") : NULL;
  PyObject *maker = errors ? PyObject_GetAttrString(errors, function) : NULL;
  PyObject *error = maker ? PyObject_CallObject(maker, args) : NULL;
  if (error)
    PyErr_SetObject((PyObject *)Py_TYPE(error), error);
  Py_XDECREF(error);
  Py_XDECREF(maker);
  Py_XDECREF(errors);
  Py_XDECREF(args);
}

static bool refuse_call(ft_call *call) {
  raise_made_by("error_in", Py_BuildValue("(N)", PyLong_FromVoidPtr(ft_call_context(call))));
  return false;
}

// Puts the parameter's name to the exception that is being raised.
static bool refuse_argument(const Caller *c, int param) {
  PyObject *type, *cause, *traceback;
  PyErr_Fetch(&type, &cause, &traceback);
  PyErr_NormalizeException(&type, &cause, &traceback);
  Py_XDECREF(type);
  Py_XDECREF(traceback);
  raise_made_by("bad_argument", Py_BuildValue("(sN)", name_of(c, param), cause));
  return false;
}

// The sizes of the inputs are either all among the positional arguments or all left out, which the
// count of numbers tells. Any other integer is passed over if an array comes in its place.
static bool bind_positional(const Caller *c, PyObject *args, PyObject **values) {
  Py_ssize_t given = PyTuple_Size(args), next = 0, numbers = 0;
  for (Py_ssize_t k = 0; k < given; k++) {
    PyObject *passing = passing_of(PyTuple_GetItem(args, k));
    if (!passing)
      return false;
    numbers += passes_as_number(passing);
  }
  bool is_whole = given == c->count, has_sizes = is_whole || numbers > c->plain_scalars;
  for (int i = 0; i < c->count && next < given; i++) {
    const Param *param = &c->params[i];
    PyObject *value = PyTuple_GetItem(args, next);
    bool is_misplaced = !is_whole && param->is_scalar &&
                        ft_type_kind(param->type) != FT_KIND_FLOAT && value != Py_None &&
                        !passes_as_number(passing_of(value));
    if ((param->is_size && !has_sizes) || is_misplaced)
      continue;
    values[i] = value;
    next++;
  }
  if (next < given)
    PyErr_Format(PyExc_TypeError, "%zd positional arguments do not fit the %d parameters of %s",
                 given, c->count, ft_program_name(c->program));
  return next == given;
}

// Stores a borrowed value, or null, for each parameter.
static bool bind(const Caller *c, PyObject *args, PyObject *keywords, PyObject **values) {
  for (int i = 0; i < c->count; i++)
    values[i] = NULL;
  if (!bind_positional(c, args, values))
    return false;
  PyObject *name, *value;
  for (Py_ssize_t cursor = 0; PyDict_Next(keywords, &cursor, &name, &value);) {
    PyObject *position = PyDict_GetItem(c->positions, name);
    long i = position ? PyLong_AsLong(position) : -1;
    if (i < 0 || values[i]) {
      PyErr_Format(PyExc_TypeError, i < 0 ? "%s has no parameter `%S`" : "%s is given `%S` twice",
                   ft_program_name(c->program), name);
      return false;
    }
    values[i] = value;
  }
  for (int i = 0; i < c->count; i++)
    values[i] = values[i] == Py_None ? NULL : values[i];
  return true;
}

// One use of a Caller.
typedef struct {
  Caller *caller;
  ft_call *call;
  PyObject **values, **exported; // for each parameter; only the second are owned
  PyObject *wrapper;             // for outputs
} Use;

// Whether it succeeds or not, finish must follow.
static bool start(Use *u, PyObject *args, PyObject *keywords) {
  Caller *c = u->caller;
  for (int i = 0; i < c->count; i++)
    u->exported[i] = NULL;
  u->call = c->idle ? c->idle : ft_call_new(c->program);
  c->idle = NULL;
  if (!u->call)
    return PyErr_NoMemory();
  if (!bind(c, args, keywords, u->values))
    return false;
  Choice choice = {0};
  for (int i = 0; i < c->count; i++) {
    if (c->params[i].is_unset)
      ft_call_leave_unset(u->call, i);
    if (!u->values[i])
      continue;
    Exported exported;
    PyObject *passing = passing_in_call(u->values[i], &choice);
    if (passing)
      u->exported[i] = export_argument(passing, u->values[i], c->params[i].is_written, &exported);
    if (!u->exported[i])
      return refuse_argument(c, i);
    if (ft_call_set_at(u->call, i, exported.arg))
      return refuse_call(u->call);
    if (passing_wrapper(passing) != Py_None)
      u->wrapper = passing_wrapper(passing);
  }
  return true;
}

static PyObject *finish(Use *u, PyObject *result) {
  ft_call_reset(u->call);
  if (u->caller->idle)
    ft_call_free(u->call);
  else
    u->caller->idle = u->call;
  for (int i = 0; i < u->caller->count; i++)
    Py_XDECREF(u->exported[i]);
  return result;
}

static PyObject *value_after(const Use *u, int param) {
  if (u->caller->params[param].is_scalar)
    return number_of(u->caller->params[param].type, ft_call_value(u->call, param));
  if (u->values[param])
    return Py_NewRef(u->values[param]);
  DLManagedTensor *tensor = ft_call_take(u->call, param);
  return tensor ? wrap_output(tensor, u->wrapper) : Py_NewRef(Py_None);
}

// Takes `item`.
static bool append(PyObject *list, PyObject *item) {
  bool is_added = item && PyList_Append(list, item) == 0;
  Py_XDECREF(item);
  return is_added;
}

// The result, if there is one, and then the parameters that are written, or all.
static PyObject *run(Use *u, const ft_kernel *kernel, bool gives_all) {
  const Caller *c = u->caller;
  ft_outcome outcome;
  PyThreadState *thread = PyEval_SaveThread();
  ft_status status = ft_call_run(u->call, kernel, &outcome);
  PyEval_RestoreThread(thread);
  if (status) {
    refuse_call(u->call);
    return NULL;
  }
  ft_type type = ft_program_result_type(c->program);
  PyObject *list = PyList_New(0);
  bool is_whole = list && (type == FT_VOID || append(list, number_of(type, outcome.result)));
  for (int i = 0; i < c->count && is_whole; i++)
    if (gives_all || c->params[i].is_written)
      is_whole = append(list, value_after(u, i));
  if (!is_whole)
    Py_CLEAR(list);
  return list;
}

static PyObject *caller_run(PyObject *self, PyObject *tuple) {
  PyObject *kernel, *args, *keywords;
  int gives_all;
  if (!PyArg_ParseTuple(tuple, "O!O!O!p", &PyLong_Type, &kernel, &PyTuple_Type, &args, &PyDict_Type,
                        &keywords, &gives_all))
    return NULL;
  Caller *c = (Caller *)self;
  PyObject *values[c->count + 1], *exported[c->count + 1];
  Use u = {c, NULL, values, exported};
  return finish(&u,
                start(&u, args, keywords) ? run(&u, PyLong_AsVoidPtr(kernel), gives_all) : NULL);
}

static PyObject *caller_lend(PyObject *self, PyObject *tuple) {
  PyObject *borrower, *args, *keywords, *result = NULL;
  if (!PyArg_ParseTuple(tuple, "OO!O!", &borrower, &PyTuple_Type, &args, &PyDict_Type, &keywords))
    return NULL;
  Caller *c = (Caller *)self;
  PyObject *values[c->count + 1], *exported[c->count + 1];
  Use u = {c, NULL, values, exported};
  if (start(&u, args, keywords))
    result = PyObject_CallFunction(borrower, "N", PyLong_FromVoidPtr(u.call));
  return finish(&u, result);
}

static PyObject *caller_bind(PyObject *self, PyObject *tuple) {
  Caller *c = (Caller *)self;
  PyObject *args, *keywords, *values[c->count + 1];
  if (!PyArg_ParseTuple(tuple, "O!O!", &PyTuple_Type, &args, &PyDict_Type, &keywords) ||
      !bind(c, args, keywords, values))
    return NULL;
  PyObject *list = PyList_New(c->count);
  for (int i = 0; i < c->count && list; i++)
    PyList_SetItem(list, i, Py_NewRef(values[i] ? values[i] : Py_None));
  return list;
}

static PyObject *caller_leave_unset(PyObject *self, PyObject *name) {
  Caller *c = (Caller *)self;
  PyObject *position = PyObject_GetItem(c->positions, name);
  if (!position)
    return NULL;
  c->params[PyLong_AsLong(position)].is_unset = true;
  Py_DECREF(position);
  Py_RETURN_NONE;
}

static bool describe_params(Caller *c) {
  for (int i = 0; i < c->count; i++) {
    Param *param = &c->params[i];
    param->type = ft_program_param_type(c->program, i);
    param->is_scalar = !ft_program_param_rank(c->program, i);
    param->is_size = ft_call_is_input_size(c->idle, i);
    param->is_written = !param->is_scalar && ft_program_param_is_written(c->program, i);
    c->plain_scalars += param->is_scalar && !param->is_size;
    PyObject *position = PyLong_FromLong(i);
    bool is_added = position && PyDict_SetItemString(c->positions, name_of(c, i), position) == 0;
    Py_XDECREF(position);
    if (!is_added)
      return false;
  }
  return true;
}

static PyObject *caller_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
  (void)keywords;
  PyObject *program, *owner;
  if (!PyArg_ParseTuple(args, "O!O", &PyLong_Type, &program, &owner))
    return NULL;
  Caller *c = (Caller *)PyType_GenericAlloc(type, 0);
  if (!c)
    return NULL;
  c->owner = Py_NewRef(owner);
  c->program = PyLong_AsVoidPtr(program);
  c->count = ft_program_param_count(c->program);
  c->params = PyMem_Calloc(c->count, sizeof(Param));
  c->positions = PyDict_New();
  c->idle = ft_call_new(c->program);
  if (c->params && c->positions && c->idle && describe_params(c))
    return (PyObject *)c;
  Py_DECREF(c);
  return PyErr_NoMemory();
}

static void caller_free(PyObject *self) {
  Caller *c = (Caller *)self;
  PyTypeObject *type = Py_TYPE(self);
  ft_call_free(c->idle);
  PyMem_Free(c->params);
  Py_XDECREF(c->positions);
  Py_DECREF(c->owner);
  PyObject_Free(self);
  Py_DECREF(type);
}

PyMODINIT_FUNC PyInit__native(void) {
  static PyMethodDef methods[] = {{"run", caller_run, METH_VARARGS},
                                  {"lend", caller_lend, METH_VARARGS},
                                  {"bind", caller_bind, METH_VARARGS},
                                  {"leave_unset", caller_leave_unset, METH_O},
                                  {0}};
  static PyType_Slot slots[] = {
      {Py_tp_new, caller_new}, {Py_tp_dealloc, caller_free}, {Py_tp_methods, methods}, {0}};
  static PyType_Spec spec = {"finetile._native.Caller", sizeof(Caller), 0, Py_TPFLAGS_DEFAULT,
                             slots};
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "finetile._native", .m_size = -1};
  PyObject *module = PyModule_Create(&definition);
  PyObject *type = module && tensors_start(module) ? PyType_FromSpec(&spec) : NULL;
  if (!type || PyModule_AddType(module, (PyTypeObject *)type) < 0)
    Py_CLEAR(module);
  Py_XDECREF(type);
  return module;
}
