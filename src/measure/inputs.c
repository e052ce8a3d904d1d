// Makes up the arguments that a call lacks.
//
// An array is made after those that its size depends on, as x in x[col[p]] is after col, and that
// after the row offsets. What index arrays may hold is only guessed, so the reference tries them
// out under its bounds checks, and while that fails they are made again with smaller values.
#include "measure/inputs.h"
#include "ast/walk.h"
#include "call/snapshot.h"

enum { DEFAULT_SIZE = 16, LARGEST_TYPICAL_SIZE = 1 << 16, WHILE_TRIPS_ALLOWED = 1 << 30 };

typedef struct {
  Filler filler;
  ft_generate_options options;
  const bool *is_made_up; // for each parameter
  bool *is_begun;         // for each buffer
  bool makes_arrays;
  const char *guessed; // an array that steers the kernel, if one was made up
} Generator;

static Roles *roles_in(ft_call *call) {
  if (!call->roles)
    call->roles = roles_of(call->arena, call->func);
  return call->roles;
}

// A global of the program's own is made up if it is an array or a pointer that starts as zeros.
static bool is_made_up(const Generator *g, const Array *array) {
  Func *f = g->filler.call->func;
  const Buffer *root = array->buffer;
  while (root->table || (root->base && root->base->kind == EXPR_LOAD))
    root = func_buffer(f, root->table ? root->table : root->base->var);
  if (root->definition)
    return root->definition->is_copy && root->definition->linkage != LINKAGE_PRIVATE &&
           !root->definition->initial && (root->var->rank || root->var->type == FT_POINTER);
  int param = buffer_param(f, root);
  return param >= 0 && g->is_made_up[param];
}

static const char *missing_size(ft_call *call, int index) {
  Roles *roles = roles_in(call);
  Func *f = call->func;
  for (int i = 0; i < f->params.count; i++)
    if (!call->arguments[i].origin && type_is_integer(f->params.at[i].var->type) &&
        role_steers(&roles->params[i]) && index-- == 0)
      return f->params.at[i].var->name;
  for (int k = 0; k < f->buffers.count; k++) {
    const Buffer *buffer = &f->buffers.at[k];
    const Role *role = &roles->buffers[k];
    int param = buffer_param(f, buffer);
    if (buffer->is_field && type_is_integer(buffer->var->type) && role->is_single &&
        role_steers(role) && param >= 0 && !call->arguments[param].origin &&
        !call->arrays[k].has_value && index-- == 0)
      return call->arrays[k].name;
  }
  return NULL;
}

const char *ft_call_missing_size(ft_call *call, int index) {
  if (!call)
    return NULL;
  GUARD(call->ctx, NULL);
  call_begin(call);
  call_check_ranks(call);
  return missing_size(call, index);
}

// Each input has its own stream, so giving one does not change the others.
static Random random_for(const Generator *g, const char *name) {
  Random random = {g->options.seed};
  for (; *name; name++)
    random.state = random_bits(&random) ^ (unsigned char)*name;
  return random;
}

static void make_array(Generator *g, Array *array);

static bool make_loaded(void *g, Expr *e) {
  Array *array = e->kind == EXPR_LOAD ? call_array(((Generator *)g)->filler.call, e->var) : NULL;
  if (array)
    make_array(g, array);
  return true;
}

static void make_inputs_of(Generator *g, ExprList list) {
  EACH (e, list)
    walk_expr(&(Walker){.expr = make_loaded, .data = g}, e);
}

static void make_range_inputs(Generator *g, Array *array) {
  ft_call *call = g->filler.call;
  call_analyze_range(call, array);
  EACH (needed, array->range_needs)
    if (array->param < 0 || call->arrays[needed].param != array->param)
      make_array(g, &call->arrays[needed]);
}

static void allocate_param(Generator *g, int param) {
  ft_call *call = g->filler.call;
  Argument *argument = &call->arguments[param];
  ExprList extents = argument->param->extents;
  make_inputs_of(g, extents);
  bool needs_range = argument->length < 0 && (!extents.count || !extents.at[0]);
  for (int k = 0; k < call->func->buffers.count && needs_range; k++)
    if (call->arrays[k].param == param)
      make_range_inputs(g, &call->arrays[k]);
  if (argument->owned)
    return;
  int64_t shape[MAX_RANK + 1];
  call_allocate(call, param, call_shape_for(call, param, shape), shape, FROM_CALLER);
}

static bool shares_base(const Array *x, const Array *y) {
  return x->buffer->base && y->buffer->base && expr_equal(x->buffer->base, y->buffer->base);
}

// For what a pointer in a struct points at.
static void allocate_behind(Generator *g, Array *array) {
  ft_call *call = g->filler.call;
  const char *name = array->name;
  void **pointer = call_address(call, array->buffer->base);
  if (!pointer)
    fail(call->ctx, FT_UNSUPPORTED, "`%s` cannot be made up", name);
  if (*pointer)
    return;
  *pointer = pointer; // for now, as the range may test it for null
  int64_t bytes = 0;
  for (Array *other = call->arrays; other < call->arrays + call->func->buffers.count; other++) {
    if (!shares_base(array, other))
      continue;
    Reach reach = {true, 0, other->length};
    if (other->length < 0) {
      make_range_inputs(g, other);
      reach = call_reach(call, other);
    }
    if (!reach.is_known)
      fail(call->ctx, FT_UNPROVED,
           "the length of `%s` cannot be worked out from the kernel, and must be given", name);
    if (other->buffer->is_field)
      reach.end = max64(reach.end, call_integer(call, other->buffer->offset) + 1);
    int64_t needed = shape_bytes(ft_type_size(other->buffer->var->type), 1, &reach.end);
    bytes = needed < 0 ? INT64_MAX : max64(bytes, needed);
  }
  array->owned = tensor_new(call->ctx, FT_U8, 1, &bytes);
  *pointer = array->owned->dl_tensor.data;
}

// Every pointer of the table gets a row, and the rows are one block.
static void allocate_rows(Generator *g, Array *array) {
  enum { ROW_ALIGNMENT = 64 };
  ft_call *call = g->filler.call;
  Array *table = call_array(call, array->buffer->table);
  make_array(g, table);
  if (call_memory(call, array).base)
    return;
  int64_t bytes = ROW_ALIGNMENT;
  for (Array *other = call->arrays; other < call->arrays + call->func->buffers.count; other++) {
    if (other->buffer->table != array->buffer->table)
      continue;
    make_range_inputs(g, other);
    Reach reach = call_reach(call, other);
    int64_t needed = shape_bytes(ft_type_size(other->buffer->var->type), 1, &reach.end);
    if (!reach.is_known || reach.begin < 0 || needed < 0)
      fail(call->ctx, FT_UNSUPPORTED,
           "the rows of `%s` cannot be made up, since their length cannot be worked out from the "
           "kernel",
           other->name);
    bytes = max64(bytes, ceil_div(needed, ROW_ALIGNMENT) * ROW_ALIGNMENT);
  }
  Memory pointers = call_memory(call, table);
  Cells cells = array_cells(g->filler.arena, call, table, pointers.bytes);
  int64_t total = shape_bytes(bytes, 1, &cells.count);
  array->owned = tensor_new(call->ctx, FT_U8, 1, &(int64_t){total < 0 ? INT64_MAX : total});
  for (int64_t i = 0; i < cells.count; i++)
    ((char **)pointers.base)[cells.offsets ? cells.offsets[i] : i] =
        (char *)array->owned->dl_tensor.data + i * bytes;
  for (Array *other = call->arrays; other < call->arrays + call->func->buffers.count; other++)
    if (other->buffer->table == array->buffer->table)
      other->row_bytes = bytes;
}

static void make_array(Generator *g, Array *array) {
  ft_call *call = g->filler.call;
  const Buffer *buffer = array->buffer;
  int position = (int)(array - call->arrays);
  if (g->is_begun[position] || !is_made_up(g, array))
    return;
  g->is_begun[position] = true;
  make_inputs_of(g, EXPRS(buffer->base, buffer->offset));
  make_inputs_of(g, buffer->extents);
  make_inputs_of(g, buffer->strides);
  if (array->param >= 0)
    allocate_param(g, array->param);
  else if (buffer->table)
    allocate_rows(g, array);
  else if (buffer->base)
    allocate_behind(g, array);
  const Role *role = &call->roles->buffers[position];
  if (role->is_output && g->options.zero_outputs)
    return;
  if (role_steers(role) && !array->has_value && !g->guessed)
    g->guessed = array->name;
  g->filler.random = random_for(g, array->name);
  fill_array(&g->filler, array, role, call_memory(call, array));
}

static void make_blank(Generator *g) {
  ft_call *call = g->filler.call;
  for (int i = 0; i < call->func->params.count; i++)
    if (g->is_made_up[i] && call->arguments[i].param->var->type == FT_POINTER)
      call_leave_blank(call, i);
  for (int k = 0; k < call->func->buffers.count; k++)
    if (is_made_up(g, &call->arrays[k])) {
      call_disown(call, &call->arrays[k]);
    }
}

// Nothing tells what a kernel reaches by address, so that cannot be made up.
static void require_no_addresses(Generator *g) {
  ft_call *call = g->filler.call;
  bool has_addresses = false;
  EACH (buffer, call->func->buffers)
    has_addresses |= buffer.is_memory;
  for (Array *array = call->arrays;
       has_addresses && array < call->arrays + call->func->buffers.count; array++)
    if (array->buffer->var->type == FT_POINTER && array->is_read && is_made_up(g, array))
      fail(call->ctx, FT_UNSUPPORTED,
           "what `%s` points at cannot be made up; call the kernel from C", array->name);
  for (int i = 0; has_addresses && i < call->func->params.count; i++) {
    const Param *param = call->arguments[i].param;
    bool is_bare = param->var->type == FT_POINTER && !param->extents.at[0];
    if (is_bare && g->is_made_up[i] && call->arguments[i].length < 0 &&
        stmts_use(call->func->root->body, param->var))
      fail(call->ctx, param->struct_size ? FT_UNSUPPORTED : FT_UNPROVED,
           param->struct_size
               ? "what `%s` leads to cannot be made up; call the kernel from C"
               : "the length of `%s` cannot be worked out from the kernel, and must be given",
           param->var->name);
  }
}

static ft_status attempt(Generator *g) {
  ft_call *call = g->filler.call;
  GUARD(call->ctx, ft_error_status(call->ctx));
  SCRATCH(a, call->ctx);
  g->filler.arena = a;
  g->is_begun = NEW_ARRAY(a, bool, call->func->buffers.count);
  call_require_host(call);
  require_no_addresses(g);
  make_blank(g);
  for (int k = 0; k < call->func->buffers.count; k++)
    make_array(g, &call->arrays[k]);
  for (int i = 0; i < call->func->params.count; i++)
    if (call->arguments[i].is_blank)
      allocate_param(g, i);
  call_prepare(call);
  if (g->guessed || (call->roles->is_indirect && g->makes_arrays))
    variant_rehearse(call, WHILE_TRIPS_ALLOWED);
  return FT_OK;
}

static void make_scalar(Generator *g, int param) {
  ft_call *call = g->filler.call;
  Var *var = call->arguments[param].param->var;
  Random random = random_for(g, var->name);
  if (type_is_float(var->type))
    call->values[param].f = (double)random_between(&random, 16, 63) / 64;
  else
    call->values[param].i = var->type == FT_BOOL ? 1 : random_between(&random, 1, 7);
  call->arguments[param].origin = FROM_CALLER;
}

static Generator start(ft_call *call, Arena *a, const ft_generate_options *options) {
  Func *f = call->func;
  bool *made_up = NEW_ARRAY(a, bool, f->params.count);
  Generator g = {{call}, options ? *options : (ft_generate_options){0}, made_up};
  int64_t largest = 0;
  for (int i = 0; i < f->params.count; i++) {
    Type type = f->params.at[i].var->type;
    made_up[i] = !call->arguments[i].origin;
    g.makes_arrays |= made_up[i] && type == FT_POINTER;
    if (made_up[i] && type != FT_POINTER)
      make_scalar(&g, i);
    else if (type_is_integer(type))
      largest = max64(largest, call->values[i].i);
  }
  for (int k = 0; k < f->buffers.count; k++)
    largest = max64(largest, call->arrays[k].has_value ? call->arrays[k].value : 0);
  g.filler.typical_size = largest ? min64(largest, LARGEST_TYPICAL_SIZE) : DEFAULT_SIZE;
  return g;
}

static void discard(Generator *g) {
  ft_call *call = g->filler.call;
  make_blank(g);
  for (int i = 0; i < call->func->params.count; i++)
    if (g->is_made_up[i])
      call_forget(call, i);
}

ft_status ft_call_generate(ft_call *call, const ft_generate_options *options) {
  if (!call)
    return FT_INVALID;
  ft_context *ctx = call->ctx;
  GUARD(ctx, ft_error_status(ctx));
  SCRATCH(a, ctx);
  call_begin(call);
  call_check_ranks(call);
  if (missing_size(call, 0))
    fail(ctx, FT_INVALID, "the size `%s` is missing, and does not follow from the shapes given",
         missing_size(call, 0));
  Error *first = NEW(a, Error);
  Generator g = start(call, a, options);
  for (ft_status status; (status = attempt(&g)); g.filler.attempt++) {
    if (!g.filler.attempt)
      error_set(first, status, ft_error_place(ctx), "%s", ft_error_reason(ctx));
    bool may_mend = g.guessed && (status == FT_OUT_OF_BOUNDS || status == FT_ASSERTION);
    if (may_mend && g.filler.attempt < LAST_ATTEMPT)
      continue;
    discard(&g);
    if (!may_mend)
      fail_again(ctx);
    fail_at(ctx, first->status, first->place,
            "%s\nnote: that is with made-up values in `%s`, and smaller ones fail too",
            first->reason, g.guessed);
  }
  ft_error_clear(ctx);
  return FT_OK;
}
