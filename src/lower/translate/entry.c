// The entry: it works out where each buffer starts, and calls the scheduled loops or the plain
// ones. Those are functions of their own, so that their pointers can be `restrict`.
#include "lower/translate/entry.h"
#include "support/text.h"

#include <string.h>
#include <unistd.h>

static LowExpr *add_entry_param(Lowerer *t, const char *name, Type type, Type element,
                                bool is_const) {
  LowType scalar = {type, 1};
  Reg *reg =
      MAKE(t->arena, Reg, new_reg(t, name, scalar)->name, scalar, element, .is_const = is_const);
  PUSH(t->arena, t->routine->params, reg);
  return low_reg(t->arena, reg);
}

static void add_result(Lowerer *t, Type type) {
  t->result = var_new(t->arena, VAR_BUFFER, "result", type, 0);
  LowExpr *pointer = add_entry_param(t, "result", FT_POINTER, memory_type(type), false);
  bind_var(t, t->result, (Binding){.value = pointer});
}

// A struct that the kernel does not look at may be missing, and then its fields count as 0.
static Expr *guard_load(const Rewriter *r, Expr *e) {
  Arena *a = r->arena;
  const Buffer *buffer = e->kind == EXPR_LOAD ? func_buffer(r->data, e->var) : NULL;
  if (!buffer || !buffer->base)
    return e;
  Expr *is_there = expr_binary(a, FT_OP_NE, rewrite_expr(r, buffer->base),
                               expr_const(a, FT_POINTER, (Value){0}));
  return expr_select(a, is_there, e, expr_const(a, e->type, (Value){0}));
}

static LowExpr *evaluate_early(Lowerer *t, Func *f, Expr *e) {
  return lower_expr(t, rewrite_expr(&(Rewriter){t->arena, (void *)f, guard_load}, e));
}

static bool is_costly(Expr *e) {
  EACH (arg, e->args)
    if (is_costly(arg))
      return true;
  return e->kind == EXPR_LOAD ||
         (e->kind == EXPR_OP && op_divides(e->op) && LAST(e->args)->kind != EXPR_CONST);
}

// What describes a buffer is read once, and divided once.
static ExprList fix_shape(Lowerer *t, Func *f, Var *var, ExprList shape) {
  Arena *a = t->arena;
  ExprList fixed = {0};
  EACH (e, shape) {
    if (e && is_costly(e)) {
      Var *symbol = var_iterator(a, format(a, "%s_size", var->name));
      bind_var(t, symbol, (Binding){.value = let_value(t, symbol->name, evaluate_early(t, f, e))});
      e = expr_symbol(a, symbol);
    }
    PUSH(a, fixed, e);
  }
  return fixed;
}

static LowExpr *global_address(Lowerer *t, const Buffer *buffer) {
  const Buffer *listed = NULL;
  EACH (other, t->module->globals)
    if (other->global == buffer->global && other->data == buffer->data)
      listed = other;
  if (!listed)
    PUSH(t->arena, t->module->globals, listed = buffer);
  return low_new(t->arena, (struct LowExpr){LOW_GLOBAL, {FT_POINTER, 1}, .buffer = listed});
}

static bool has_whole_rows(const Buffer *buffer) {
  int rank = buffer->var->rank;
  return rank > 1 && !buffer->recovered && buffer_promised_extent(buffer, rank - 1);
}

LowExpr *buffer_base(Lowerer *t, Func *f, const Buffer *buffer) {
  return buffer->base ? evaluate_early(t, f, buffer->base) : global_address(t, buffer);
}

void bind_buffers(Lowerer *t, Func *f, bool with_extents, bool on_device) {
  Arena *a = t->arena;
  VarList written = vars_written(a, f->root->body);
  for (int i = 0; i < f->buffers.count; i++) {
    const Buffer *buffer = &f->buffers.at[i];
    Var *var = buffer->var;
    if (map_get(&t->routine->bindings, var))
      continue;
    if (buffer_is_indirect(buffer)) { // each access finds its own address
      bind_var(t, var,
               (Binding){.value = low_const(a, FT_POINTER, (Value){0}),
                         .strides = buffer->strides,
                         .buffer = buffer});
      continue;
    }
    LowExpr *base = buffer_base(t, f, buffer);
    base = on_device && !buffer->data ? address_on_device(t, base) : base;
    LowExpr *offset = buffer->offset ? evaluate_early(t, f, buffer->offset) : low_int(a, 0);
    Type type = memory_type(var->type);
    Binding binding = {.value = let_pointer(t, var->name, type, !CONTAINS(written, var),
                                            low_address(a, base, type, offset))};
    binding.buffer = buffer;
    binding.strides = fix_shape(t, f, var, buffer->strides);
    binding.record = has_whole_rows(buffer) ? record_length(buffer->extents, buffer->strides) : 0;
    if (with_extents && !buffer->recovered)
      binding.extents = fix_shape(t, f, var, buffer->extents);
    if (with_extents && buffer->length)
      binding.span = fix_shape(
          t, f, var, EXPRS(buffer->offset ? buffer->offset : expr_int(a, 0), buffer->length));
    bind_var(t, var, binding);
  }
}

static bool streams(Arena *a, StmtList list) {
  EACH (s, stmts_flatten(a, list))
    if (s->streaming)
      return true;
  return false;
}

static LowExpr *call_version(Lowerer *t, const Version *version, const char *name, bool is_cold,
                             bool has_fallback) {
  EACH (buffer, version->func->buffers)
    binding_of(t, buffer.var)->is_restrict = !CONTAINS(version->aliased, buffer.var);
  t->has_streaming = streams(t->arena, version->body);
  LowStmtList outer = open_routine(t);
  t->scheduled = has_fallback ? t->routine : NULL;
  t->largest_extents = &version->scratch.largest;
  t->fields = t->options.check_bounds ? (Map){0} : join_fields(t->arena, version);
  t->steady_loads = t->options.check_bounds ? (ExprList){0} : steady_loads(t->arena, version);
  load_steady_fields(t, version->body);
  translate_stmts(t, place_locals(t->arena, version->body, &t->placements));
  return let_value(t, "status", close_routine(t, outer, name, is_cold));
}

void put_return(Lowerer *t, LowExpr *status) {
  put_stmt(t, (struct LowStmt){LOW_RETURN, .value = status});
}

static LowExpr *is_status(Arena *a, LowExpr *status, int value) {
  return low_binary(a, FT_OP_EQ, status, low_number(a, FT_I32, value));
}

// What the entry reads for its own use is not the kernel's to answer for.
static LowerOptions suspend_checks(Lowerer *t) {
  LowerOptions options = t->options;
  t->options.check_bounds = false;
  return options;
}

static void find_buffers(Lowerer *t, Func *f) {
  LowerOptions options = suspend_checks(t);
  bind_buffers(t, f, options.check_bounds, t->target->card);
  t->options = options;
}

// Closes a list that runs only if `cond` holds, or always if that is null.
static void close_under(Lowerer *t, LowStmtList outer, LowExpr *cond) {
  LowStmtList body = close_list(t, outer);
  if (cond)
    put_if(t, cond, body, (LowStmtList){0});
  else
    APPEND(t->arena, t->out, body);
}

// Returns from the entry if the scheduled loops run. The result is whether they may not.
static bool try_scheduled(Lowerer *t, Func *original, const Version *fast,
                          const EntryTests *tests) {
  Arena *a = t->arena;
  // The premise comes first, since the other tests may read through subscripts that would wrap.
  LowExpr *premise = original->premise ? lower_expr(t, original->premise) : NULL;
  LowStmtList before_tests = open_list(t);
  find_buffers(t, original);
  find_buffers(t, fast->func);
  LowerOptions options = suspend_checks(t);
  LowExpr *passed[PHASES];
  LowStmtList outer[PHASES];
  bool may_fail = premise;
  for (int phase = 0; phase < PHASES; phase++) {
    passed[phase] = translate_entry_tests(t, original, tests, phase);
    outer[phase] = open_list(t);
    may_fail |= passed[phase] != NULL;
  }
  translate_scans(t, fast->scratch.scans);
  t->options = options;
  LowExpr *status = call_version(t, fast, "body", false, true);
  LowStmtList before_return = open_list(t);
  put_return(t, status);
  close_under(t, before_return,
              t->may_give_way ? low_not(a, is_status(a, status, LOW_NEEDS_PLAIN)) : NULL);
  for (int phase = PHASES - 1; phase >= 0; phase--)
    close_under(t, outer[phase], passed[phase]);
  close_under(t, before_tests, premise);
  return may_fail || t->may_give_way;
}

LowExpr *constant_text(Lowerer *t, const char *text) {
  Arena *a = t->arena;
  int64_t size = (int64_t)strlen(text) + 1;
  Buffer *buffer = MAKE(a, Buffer, var_new(a, VAR_BUFFER, "text", FT_U8, 1), .global = "text",
                        .data = text, .data_size = size);
  buffer->extents = LIST_COPY(a, EXPRS(expr_int(a, size)));
  buffer->strides = dense_strides(a, buffer->extents);
  return global_address(t, buffer);
}

// By one `write`, which needs no stream and keeps the lines of several threads apart.
static void report_fallback(Lowerer *t, Func *f) {
  static Outside write = {"write", "long write(int file, const void *bytes, size_t count)", FT_I64};
  Arena *a = t->arena;
  const char *line = format(a,
                            "%s: the plain loops ran, since the arguments failed a test at entry "
                            "or there was no memory for scratch\n",
                            f->name);
  call_outside(t, &write,
               LOWS(low_number(a, FT_I32, STDERR_FILENO), constant_text(t, line),
                    low_number(a, FT_U64, (int64_t)strlen(line))));
}

static void return_from_fallback(Lowerer *t, LowExpr *status) {
  Arena *a = t->arena;
  put_return(t, low_select(a, is_status(a, status, LOW_DONE), low_number(a, FT_I32, LOW_FELL_BACK),
                           status));
}

bool has_plain_loops(const Target *target, Func *original) {
  EACH (buffer, func_exact(original)->buffers)
    if (target->card && buffer.is_memory && original->exact)
      return false;
  return true;
}

static void run_plain(Lowerer *t, Func *original, const Version *fallback) {
  Arena *a = t->arena;
  if (!has_plain_loops(t->target, original)) {
    fail_if(t, low_number(a, FT_BOOL, 1), FT_UNSUPPORTED,
            "the arguments failed a test at entry, and a GPU cannot run this kernel's plain "
            "loops, which follow pointers in memory");
    return;
  }
  if (t->options.report_fallback)
    report_fallback(t, fallback->func);
  if (t->options.declines) {
    put_return(t, low_number(a, FT_I32, LOW_FELL_BACK));
    return;
  }
  return_from_fallback(t, call_version(t, fallback, "plain", true, false));
}

static void copy_or_run_on_cpu(Lowerer *t, Func *f, const HostCopies *copies) {
  Arena *a = t->arena;
  LowerOptions options = suspend_checks(t);
  LowExpr *stays = copy_host_arrays(t, f, copies);
  t->options = options;
  if (!stays)
    return;
  LowStmtList outer = open_list(t);
  if (options.report_fallback)
    report_fallback(t, f);
  struct LowExpr run = {LOW_INVOKE, {FT_I32, 1}, .func = copies->on_cpu};
  EACH (param, t->routine->params)
    PUSH(a, run.args, low_reg(a, param));
  return_from_fallback(t, let_value(t, "status", low_new(a, run)));
  close_under(t, outer, stays);
}

static void bind_params(Lowerer *t, Func *f, const Version *fast, const Version *fallback) {
  for (int i = 0; i < f->params.count; i++) {
    Param param = f->params.at[i];
    Type element = param.var->type == FT_POINTER ? memory_type(param.element) : FT_VOID;
    Binding binding = {
        .value = add_entry_param(t, param.var->name, param.var->type, element, param.is_const)};
    bind_var(t, param.var, binding);
    bind_var(t, fast->func->params.at[i].var, binding);
    if (fallback)
      bind_var(t, fallback->func->params.at[i].var, binding);
  }
  if (f->result != FT_VOID)
    add_result(t, f->result);
}

void translate_entry(Lowerer *t, Func *original, const Version *fast, const Version *fallback,
                     const EntryTests *tests, const HostCopies *copies) {
  Arena *a = t->arena;
  Routine *routine = t->routine = NEW(a, Routine);
  const Version *plain = fallback ? fallback : fast;
  t->stmt = original->root;
  t->nullable = locals_tested_for_null(a, plain->body);
  bind_params(t, original, fast, fallback);
  if (copies)
    copy_or_run_on_cpu(t, original, copies);
  find_buffers(t, plain->func);
  translate_required_tests(t, plain->func, tests);
  if (!fallback)
    put_return(t, call_version(t, fast, "body", false, false));
  else if (try_scheduled(t, original, fast, tests))
    run_plain(t, original, fallback);
  t->module->entry = MAKE(a, LowFunc, "entry", routine->params, FT_I32, prune_low(a, t->out));
  PUSH(a, t->module->funcs, t->module->entry);
}
