// Translates a <Launch>: its body into a kernel, and itself into the host's call of that.
#include "lower/device/hooks.h"
#include "lower/device/launch.h"
#include "lower/device/maths.h"
#include "support/number.h"
#include "support/text.h"

static LowExpr *low_device(Lowerer *t, DeviceOp op, int number, LowType type, LowExprList args) {
  LowExpr *e =
      low_new(t->arena, (struct LowExpr){LOW_DEVICE, type, .args = args, .device = {op, number}});
  if (type.scalar != FT_VOID)
    return let_value(t, op == DEVICE_INDEX ? "place" : "got", e);
  put_stmt(t, (struct LowStmt){LOW_EVAL, .value = e});
  return NULL;
}

static void put_device(Lowerer *t, DeviceOp op, int number, LowExprList args) {
  low_device(t, op, number, (LowType){FT_VOID, 1}, args);
}

LowExpr *place_in_grid(Lowerer *t, Stmt *loop) {
  if (expr_is(loop->end, 1))
    return low_int(t->arena, 0);
  return low_device(t, DEVICE_INDEX, (int)loop->marks.parallel, (LowType){FT_I64, 1},
                    (LowExprList){0});
}

LowExpr *shared_memory(Lowerer *t, Var *var, int64_t bytes) {
  Arena *a = t->arena;
  Type type = memory_type(var->type);
  LowExpr *all = low_device(t, DEVICE_SHARED, 0, (LowType){FT_POINTER, 1}, (LowExprList){0});
  LowExpr *offset = low_int(a, t->kernel->shared_bytes / (int64_t)ft_type_size(type));
  t->kernel->shared_bytes += (int)ceil_div(bytes, MAX_ACCESS_BYTES) * MAX_ACCESS_BYTES;
  return let_pointer(t, var->name, type, false, low_address(a, all, type, offset));
}

static LowExpr *as_vector(Arena *a, LowExprList scalars) {
  LowExpr *vector = low_broadcast(a, scalars.at[0], scalars.count);
  for (int lane = 1; lane < scalars.count; lane++)
    vector = low_insert(a, vector, low_int(a, lane), scalars.at[lane]);
  return vector;
}

void translate_device_op(Lowerer *t, Stmt *s) {
  Arena *a = t->arena;
  LowType type = s->end ? (LowType){FT_U32, (int)s->end->value.i} : (LowType){FT_VOID, 1};
  LowExprList args = {0};
  EACH (operand, s->index)
    PUSH(a, args, lower_expr(t, operand));
  if ((DeviceOp)s->op == DEVICE_MULTIPLY) {
    type.scalar = LAST(args)->type.scalar;
    args = LIST_COPY(a, LOWS(as_vector(a, SLICE(args, 0, 4)), as_vector(a, SLICE(args, 4, 6)),
                             as_vector(a, SLICE(args, 6, 10))));
  }
  t->kernel->words = low_device(t, (DeviceOp)s->op, (int)s->step, type, args);
}

LowExpr *call_on_device(Lowerer *t, Outside *callee, LowExprList args) {
  if (callee == &device_word)
    return low_bitcast(t->arena, FT_U32, low_extract(t->arena, t->kernel->words, args.at[0]));
  return invoke_maths_routine(t, callee, args);
}

// Where the cells of all lanes start, if they can be copied as one piece; else null.
static LowExpr *piece_at(Lowerer *t, Var *var, ExprList index, int bytes) {
  Cells cells = locate_cells(t, var, index);
  for (int lane = 1; lane < t->lanes.count; lane++)
    if (!cells.pattern || cells.pattern[lane] != lane)
      return NULL;
  if (t->lanes.count > 1 && device_alignment(t, &cells) != bytes)
    return NULL;
  return low_address(t->arena, cells.binding->value, memory_type(var->type), cells.offset);
}

static bool is_always_defined(Arena *a, Expr *e) {
  if (e->kind != EXPR_OP)
    return expr_is_speculable(e) ||
           (e->kind == EXPR_LOAD && e->var->kind == VAR_LOCAL && !e->var->rank);
  EACH (arg, e->args)
    if (!is_always_defined(a, arg))
      return false;
  return !op_divides(e->op) || expr_is_speculable(e) ||
         expr_interval(a, NULL, LAST(e->args)).low > 0;
}

static bool lies_on_device(Lowerer *t, Expr *load) {
  if (load->kind != EXPR_LOAD || map_get(&t->kernel->premises.declared, load->var))
    return false;
  EACH (subscript, load->args)
    if (!is_always_defined(t->arena, subscript))
      return false;
  const Binding *binding = binding_of(t, load->var);
  return binding->buffer ? !binding->buffer->data : binding->placement->kind == IN_MEMORY;
}

static bool copy_in_background(Lowerer *t, Stmt *store) {
  Expr *from = store->value, *is_inside = expr_bool(t->arena, true);
  while (expr_is_op(from, FT_OP_SELECT) && LAST(from->args)->kind == EXPR_CONST &&
         !LAST(from->args)->value.u) {
    is_inside = expr_and(t->arena, is_inside, from->args.at[0]);
    from = from->args.at[1];
  }
  int bytes = (int)ft_type_size(from->type) * t->lanes.count;
  if (bytes < BANK_BYTES || bytes > MAX_ACCESS_BYTES || t->lanes.mask || t->options.check_bounds ||
      expr_uses(is_inside, t->lanes.symbol) || !lies_on_device(t, from))
    return false;
  LowExpr *target = piece_at(t, store->var, store->index, bytes);
  LowExpr *source = target ? piece_at(t, from->var, from->args, bytes) : NULL;
  if (source)
    put_device(t, DEVICE_COPY, bytes, LOWS(target, source, lower_expr(t, is_inside)));
  return source;
}

// A copy that cannot go on in the background is made at once, which is as right.
void translate_staged_copy(Lowerer *t, Stmt *store) {
  if (!copy_in_background(t, store))
    translate_store(t, store);
}

// `restrict` would let a load be reused across a barrier, though another thread has written the
// cell.
static VarList contended_in(Arena *a, Stmt *launch) {
  EACH (s, stmts_flatten(a, launch->body))
    if (s->kind == STMT_DEVICE || s->marks.reduce == REDUCE_ATOMIC)
      return vars_written(a, launch->body);
  return (VarList){0};
}

void bind_table(Lowerer *t, const Buffer *buffer) {
  Arena *a = t->arena;
  Type type = memory_type(buffer->var->type);
  LowExpr *start = low_new(a, (struct LowExpr){LOW_GLOBAL, {FT_POINTER, 1}, .buffer = buffer});
  start =
      low_address(a, start, type, buffer->offset ? lower_expr(t, buffer->offset) : low_int(a, 0));
  bind_var(t, buffer->var,
           (Binding){.value = let_pointer(t, buffer->var->name, type, true, start),
                     .strides = buffer->strides,
                     .buffer = buffer,
                     .is_restrict = true});
}

// Constant tables are part of the device's code, so the host's address of one is of no use.
static void bind_tables(Lowerer *t, Stmt *launch) {
  const Routine *entry = t->routine;
  while (entry->caller)
    entry = entry->caller;
  EACH (var, vars_free(t->arena, launch->body)) {
    const Binding *outer = map_get(&entry->bindings, var);
    if (outer && outer->buffer && outer->buffer->data)
      bind_table(t, outer->buffer);
  }
}

static void note_inputs(Lowerer *t, Stmt *launch) {
  VarList written = vars_written(t->arena, launch->body);
  EACH (var, vars_free(t->arena, launch->body)) {
    const Binding *binding = map_get(&t->routine->bindings, var);
    if (binding && var->kind >= VAR_LOCAL && binding->value->kind == LOW_REG &&
        binding->value->type.scalar == FT_POINTER)
      ((struct Reg *)binding->value->reg)->is_const = !CONTAINS(written, var);
  }
}

// Bools and 16-bit floats are passed as 32-bit words.
static Reg *take_param(Lowerer *t, Reg *param) {
  Arena *a = t->arena;
  Type type = param->type.scalar;
  if (type != FT_BOOL && !type_is_half(type))
    return param;
  Reg *word = new_reg(t, param->name, (LowType){FT_U32, 1});
  LowExpr *value = type == FT_BOOL
                       ? low_binary(a, FT_OP_NE, low_reg(a, word), low_number(a, FT_U32, 0))
                       : low_bitcast(a, type, low_cast(a, FT_U16, low_reg(a, word)));
  put_stmt(t, (struct LowStmt){LOW_LET, param, value});
  return word;
}

static Reg *failure_param(Arena *a) {
  return MAKE(a, Reg, "failure", {FT_POINTER, 1}, FT_I32);
}

// A kernel returns nothing. The first thread to fail leaves its status in memory.
static struct LowFunc *as_kernel(Lowerer *t, LowFunc *routine, bool can_fail) {
  Arena *a = t->arena;
  struct LowFunc *f = MAKE(a, struct LowFunc, .result = FT_VOID);
  LowStmtList outer = open_list(t);
  EACH (param, routine->params)
    PUSH(a, f->params, take_param(t, param));
  APPEND(a, t->out, SLICE(routine->body, 0, routine->body.count - 1));
  if (can_fail) {
    PUSH(a, f->params, failure_param(a));
    LowExpr *status = LAST(routine->body)->value, *done = low_number(a, FT_I32, LOW_DONE);
    LowExpr *swap = low_new(a, (struct LowExpr){LOW_COMPARE_SWAP,
                                                {FT_I32, 1},
                                                .args = LOWS(low_reg(a, LAST(f->params)),
                                                             low_int(a, 0), done, status)});
    LowStmtList before = open_list(t);
    put_stmt(t, (struct LowStmt){LOW_EVAL, .value = swap});
    put_if(t, low_binary(a, FT_OP_NE, status, done), close_list(t, before), (LowStmtList){0});
  }
  f->body = close_list(t, outer);
  return f;
}

static int add_kernel(Lowerer *t, struct LowFunc *f, const int threads[AXES], int shared_bytes,
                      bool can_fail) {
  Arena *a = t->arena;
  DeviceCode *code = t->module->device;
  f->name = format(a, "%s_kernel_%d", t->module->source->name, code->kernels.count);
  PUSH(a, code->kernels,
       MAKE(a, DeviceKernel, f, {threads[0], threads[1], threads[2]}, shared_bytes, can_fail));
  return code->kernels.count - 1;
}

static LowExpr *cleared_status(Lowerer *t) {
  Arena *a = t->arena;
  LowExpr *one = low_int(a, 1), *cell = memory_for_call(t, "failure", FT_I32, one);
  struct LowFunc *clear = MAKE(a, struct LowFunc, .result = FT_VOID);
  PUSH(a, clear->params, failure_param(a));
  LowStmtList outer = open_list(t);
  put_store(t, low_reg(a, clear->params.at[0]), low_int(a, 0), low_number(a, FT_I32, LOW_DONE),
            NULL);
  clear->body = close_list(t, outer);
  launch_kernel(t, add_kernel(t, clear, (int[]){1, 1, 1}, 0, false), (LowExpr *[]){one, one, one},
                LOWS(cell));
  return cell;
}

// Writes one version of the kernel and its launch, and returns what that takes for granted.
static Premises launch_version(Lowerer *t, Stmt *launch, LowExpr *const grid[AXES],
                               const int threads[AXES], bool may_assume) {
  Arena *a = t->arena;
  KernelWriter kernel = {{may_assume}};
  EACH (s, stmts_flatten(a, launch->body))
    if (s->var && !stmt_is_write(s))
      map_put(a, &kernel.premises.declared, s->var, s);
  LowStmtList outer = open_routine(t);
  Routine *routine = t->routine;
  routine->contended = contended_in(a, launch);
  // Each field has a pointer of its own, since a kernel says of each whether it writes through it.
  Map fields = t->fields;
  t->fields = (Map){0};
  t->kernel = &kernel;
  bind_tables(t, launch);
  translate_stmts(t, make_vectors_whole(a, &kernel.premises, launch->body));
  note_inputs(t, launch);
  t->kernel = NULL;
  t->fields = fields;
  t->stmt = launch;
  LowExpr *call = close_routine(t, outer, "kernel", false);
  t->module->funcs.count--;

  int number = add_kernel(t, as_kernel(t, call->func, routine->can_fail), threads,
                          kernel.shared_bytes, routine->can_fail);
  LowExprList args = call->args;
  if (routine->can_fail)
    PUSH(a, args, cleared_status(t));
  launch_kernel(t, number, grid, args);
  if (routine->can_fail) {
    LowExpr *status = read_from_device(t, FT_I32, LAST(args), low_int(a, 0));
    free_on_device(t, LAST(args));
    leave_if(t, low_binary(a, FT_OP_NE, status, low_number(a, FT_I32, LOW_DONE)), status);
  }
  return kernel.premises;
}

void translate_launch(Lowerer *t, Stmt *launch) {
  Arena *a = t->arena;
  LowExpr *grid[AXES];
  int threads[AXES] = {1, 1, 1};
  if (!launch->body.count)
    return;
  for (int axis = 0; axis < AXES; axis++)
    grid[axis] = let_value(t, "blocks", lower_expr(t, launch->index.at[axis]));
  EACH (s, stmts_flatten(a, launch->body))
    if (is_thread_loop(s))
      threads[axis_of(s)] = (int)s->end->value.i;
  LowStmtList outer = open_list(t);
  Premises premises = launch_version(t, launch, grid, threads, true);
  LowStmtList aligned = close_list(t, (LowStmtList){0});
  if (premises.all.count)
    launch_version(t, launch, grid, threads, false);
  LowStmtList general = close_list(t, outer);
  put_if(t, premises.all.count ? test_premises(t, &premises) : low_number(a, FT_BOOL, 1), aligned,
         general);
}
