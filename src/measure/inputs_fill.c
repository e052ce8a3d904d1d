// The values that made-up arrays get.
//
// Data lies in [-1, 1), or in [1/4, 1) if the kernel takes roots or divides by it. A square matrix
// whose diagonal is read is symmetric and diagonally dominant, so that solvers stay finite. Indices
// are spread over what they subscript, and offsets, as of CSR rows, rise from 0 to its end.
#include "ast/walk.h"
#include "measure/inputs.h"

#include <math.h>

enum { TYPICAL_ROW = 8, LONGEST_TYPICAL_ROW = 64 };

typedef struct {
  Type type;
  char *base;
  Cells cells;
} Filling;

static void *cell_at(const Filling *to, int64_t i) {
  return to->base + (to->cells.offsets ? to->cells.offsets[i] : i) * ft_type_size(to->type);
}

// How many elements the memory of a buffer has or will have, if that is settled; else -1.
static int64_t settled_length(const ft_call *call, const Array *array) {
  int64_t size = (int64_t)ft_type_size(array->buffer->var->type);
  Memory memory = call_memory(call, array);
  if (memory.base || array->param < 0)
    return memory.bytes < 0 ? array->length : memory.bytes / size;
  const Argument *argument = &call->arguments[array->param];
  int64_t length = argument->length;
  Value extent;
  ExprList declared = argument->param->extents;
  if (declared.count == 1 && declared.at[0] && call_evaluate(call, declared.at[0], &extent))
    length = extent.i;
  length = shape_bytes(param_element_size(argument->param), 1, &length);
  return length < 0 ? -1 : length / size;
}

static int64_t target_extent(const ft_call *call, ArrayDim target) {
  const Array *array = call_array(call, target.var);
  Expr *declared = func_extents(call->func, target.var).at[target.dim];
  Value extent, stride;
  if (declared && call_evaluate(call, declared, &extent))
    return extent.i;
  int64_t length = array ? settled_length(call, array) : -1;
  if (length < 0 || !call_evaluate(call, array->buffer->strides.at[target.dim], &stride))
    return -1;
  return stride.i > 0 ? length / stride.i : -1;
}

// The least extent that the values subscript, or else `otherwise`; less on a later attempt.
static int64_t bound_for(const Filler *f, const Role *role, Type type, int64_t otherwise) {
  int64_t bound = INT64_MAX;
  EACH (target, role->targets) {
    int64_t extent = target_extent(f->call, target);
    bound = extent < 0 ? bound : min64(bound, extent);
  }
  bound = bound == INT64_MAX ? otherwise : bound;
  if (type_highest(type).u < (uint64_t)bound)
    bound = type_highest(type).i;
  static const int shifts[LAST_ATTEMPT + 1] = {0, 0, 1, 2, 4, 8, 63};
  return max64(bound - (f->attempt == 1), 0) >> shifts[f->attempt];
}

// Rows vary in length, from none to twice the mean. With one array of offsets, the last is `end`.
static void fill_offsets(Filler *f, const Filling *to, const Role *role) {
  int64_t count = to->cells.count, rows = max64(count - role->has_neighbours, 1);
  int64_t end = bound_for(f, role, to->type, TYPICAL_ROW * rows);
  bool varies = role->has_neighbours && !f->call->roles->divides_integers;
  bool holds_ends = !role->has_neighbours && !role->begins_loop;
  for (int64_t i = 0; i < count; i++) {
    double jitter = varies && i > 0 && i < rows ? random_unit(&f->random) - 0.5 : 0;
    double fraction = ((double)(i + holds_ends) + jitter) / (double)rows;
    value_store(to->type, cell_at(to, i), (Value){.i = (int64_t)(fraction * (double)end)});
  }
}

static void fill_between(Filler *f, const Filling *to, int64_t low, int64_t high) {
  for (int64_t i = 0; i < to->cells.count; i++)
    value_store(to->type, cell_at(to, i),
                (Value){.i = random_between(&f->random, low, max64(low, high))});
}

// ft_no_deps usually means that no index comes twice. A step coprime to the bound sees to that.
static void fill_distinct(Filler *f, const Filling *to, int64_t bound) {
  int64_t step = random_between(&f->random, bound / 3, bound), index = 0;
  while (gcd64(step, bound) != 1)
    step++;
  for (int64_t i = 0; i < to->cells.count; i++)
    value_store(to->type, cell_at(to, i), (Value){.i = index = (index + step) % bound});
}

static void fill_steering(Filler *f, const Filling *to, const Role *role) {
  Roles *roles = f->call->roles;
  if (role->begins_loop || role->ends_late_loop || (role->ends_loop && role->has_neighbours)) {
    fill_offsets(f, to, role);
  } else if (role->ends_loop || role->is_extent) {
    int64_t longest = bound_for(f, role, to->type, min64(f->typical_size, LONGEST_TYPICAL_ROW));
    fill_between(f, to, roles->divides_integers, longest);
  } else if (roles->has_promises) {
    int64_t typical = max64(f->typical_size, to->cells.count);
    fill_distinct(f, to, max64(bound_for(f, role, to->type, typical), 1));
  } else {
    fill_between(f, to, 0, bound_for(f, role, to->type, f->typical_size) - 1);
  }
}

// Small enough that a long sum of products does not overflow an int.
static void fill_integers(Filler *f, const Filling *to, const Role *role) {
  uint64_t widest = type_is_signed(to->type) ? UINT16_MAX : INT64_MAX - 1;
  if (to->type == FT_BOOL)
    fill_between(f, to, 0, 1);
  else if (role->is_wrapped)
    fill_between(f, to, f->call->roles->needs_positive,
                 (int64_t)(type_highest(to->type).u < widest ? type_highest(to->type).u : widest));
  else if (f->call->roles->needs_positive)
    fill_between(f, to, 1, 15);
  else if (type_is_signed(to->type))
    fill_between(f, to, -100, 100);
  else
    fill_between(f, to, 0, 255);
}

static void make_dominant(Filler *f, const Filling *to, const Buffer *buffer) {
  Value order;
  if (!call_evaluate(f->call, buffer->strides.at[buffer->var->rank - 2], &order) || order.i <= 0)
    return;
  int64_t n = order.i;
  for (int64_t cell = 0; cell < to->cells.count; cell++) {
    int64_t i = cell / n % n, j = cell % n;
    Value value = value_load(to->type, cell_at(to, j < i ? cell + (j - i) * (n - 1) : cell));
    value.f = i == j ? 1.5 + value.f / 2 : j > i ? value.f / (double)n : value.f;
    value_store(to->type, cell_at(to, cell), value);
  }
}

static void fill_floats(Filler *f, const Filling *to, const Buffer *buffer, const Role *role) {
  double low = role_steers(role) ? 0 : f->call->roles->needs_positive ? 0.25 : -1;
  double high = !role_steers(role) ? 1 : f->attempt < LAST_ATTEMPT ? ldexp(1, -f->attempt) : 0;
  for (int64_t i = 0; i < to->cells.count; i++) {
    // Short of 1, also when it is rounded to a float.
    double unit = random_unit(&f->random) * (1 - 0x1p-23);
    value_store(to->type, cell_at(to, i), (Value){.f = low + (high - low) * unit});
  }
  if (role->has_diagonal && !role_steers(role) && !buffer->is_field && !buffer->table)
    make_dominant(f, to, buffer);
}

void fill_array(Filler *f, const Array *array, const Role *role, Memory memory) {
  Filling to = {array->buffer->var->type, memory.base,
                array_cells(f->arena, f->call, array, memory.bytes)};
  if (array->has_value)
    fill_between(f, &to, array->value, array->value);
  else if (type_is_float(to.type))
    fill_floats(f, &to, array->buffer, role);
  else if (type_is_integer(to.type) && role_steers(role))
    fill_steering(f, &to, role);
  else if (to.type != FT_POINTER)
    fill_integers(f, &to, role);
}
