// On a GPU the entry starts by announcing its arrays, so that those on the host can be copied. It
// then goes on with their addresses on the device, and so its tests see what the launches will.
// src/runtime/gpu/host.h describes the calls.
#include "ast/walk.h"
#include "lower/device/array_uses.h"
#include "lower/translate/entry.h"

static Outside wants_range = {"ft_device_wants_range", "int ft_device_wants_range(const void *)",
                              FT_I32};
static Outside array = {
    "ft_device_array",
    "void ft_device_array(const char *, const void *, int64_t, int64_t, int, int)", FT_VOID};
static Outside may_scan = {"ft_device_may_scan", "int ft_device_may_scan(void)", FT_I32};
static Outside copy_in = {"ft_device_copy_in", "int ft_device_copy_in(int)", FT_I32};
static Outside address = {"ft_device_address", "void *ft_device_address(const void *)", FT_POINTER};

// Constant tables are a part of the device's code.
static bool is_copied(const Buffer *buffer) {
  return !buffer->data && !buffer_is_indirect(buffer);
}

static bool needs_range(Func *f, const Buffer *buffer) {
  return is_copied(buffer) && stmts_use(f->root->body, buffer->var);
}

static LowExpr *ask(Lowerer *t, Outside *question, LowExprList args) {
  return low_binary(t->arena, FT_OP_NE, call_outside(t, question, args),
                    low_number(t->arena, FT_I32, 0));
}

// Sets the registers only if the range is wanted, since it may take a scan.
static void find_range(Lowerer *t, Func *f, BufferRange range, LowExpr *is_wanted, Reg *begin,
                       Reg *end) {
  Arena *a = t->arena;
  if (range_phase(&range) != PHASE_FORMULAS)
    is_wanted = low_and(a, is_wanted, ask(t, &may_scan, (LowExprList){0}));
  LowExpr *premise = f->premise ? lower_expr(t, f->premise) : NULL;
  LowStmtList outer = open_list(t);
  translate_scans(t, range.scan);
  set_reg(t, begin, lower_expr(t, expr_select(a, range.accessed, range.begin, expr_int(a, 0))));
  set_reg(t, end, lower_expr(t, expr_select(a, range.accessed, range.end, expr_int(a, 0))));
  LowStmtList body = close_list(t, outer);
  put_if(t, low_and(a, is_wanted, premise), body, (LowStmtList){0});
}

static void announce(Lowerer *t, Var *var, LowExpr *base, LowExpr *begin, LowExpr *end, int uses) {
  Arena *a = t->arena;
  call_outside(t, &array,
               LOWS(constant_text(t, var->name), base, begin, end,
                    low_number(a, FT_I32, (int64_t)ft_type_size(var->type)),
                    low_number(a, FT_I32, uses)));
}

typedef struct {
  Lowerer *lowerer;
  Func *func;
  ExprList announced;
} Descriptions;

static void announce_description(Descriptions *d, const Buffer *buffer);

static bool announce_load(void *data, Expr *e) {
  Descriptions *d = data;
  Lowerer *t = d->lowerer;
  Arena *a = t->arena;
  const Buffer *buffer = e->kind == EXPR_LOAD ? func_buffer(d->func, e->var) : NULL;
  EACH (known, d->announced)
    buffer = expr_equal(known, e) ? NULL : buffer;
  if (!buffer || !is_copied(buffer))
    return true;
  PUSH(a, d->announced, e);
  LowExpr *first = let_value(t, "cell", lower_expr(t, buffer_position(a, buffer, e->args)));
  announce(t, e->var, buffer_base(t, d->func, buffer), first, low_add(a, first, low_int(a, 1)), 0);
  announce_description(d, buffer);
  return true;
}

// The cells that hold a buffer's address or its shape, which the loops themselves may never name.
static void announce_description(Descriptions *d, const Buffer *buffer) {
  ExprList all = LIST_COPY(d->lowerer->arena, EXPRS(buffer->base, buffer->offset, buffer->length));
  APPEND(d->lowerer->arena, all, buffer->extents);
  APPEND(d->lowerer->arena, all, buffer->strides);
  EACH (e, all)
    walk_expr(&(Walker){.expr = announce_load, .data = d}, e);
}

// Where the declaration promises rows, steps may read any cell of one that the kernel touches.
static BufferRange in_whole_rows(Arena *a, const Buffer *buffer, BufferRange range) {
  int rank = buffer->var->rank;
  if (!range.is_known || rank < 2 || buffer->recovered || !buffer_promised_extent(buffer, rank - 1))
    return range;
  Expr *row = expr_max(a, buffer->strides.at[0], expr_int(a, 1));
  Expr *last = expr_sub(a, range.end, expr_int(a, 1)),
       *is_empty = expr_compare(a, FT_OP_LT, last, range.begin);
  Expr *origin = buffer->offset ? buffer->offset : expr_int(a, 0);
  Expr *before = expr_binary(a, FT_OP_FLOOR_MOD, expr_sub(a, range.begin, origin), row);
  Expr *within = expr_binary(a, FT_OP_FLOOR_MOD, expr_sub(a, last, origin), row);
  range.accessed = expr_and(a, range.accessed, expr_not(a, is_empty));
  range.begin = expr_sub(a, range.begin, before);
  range.end = expr_add(a, expr_sub(a, last, within), row);
  return range;
}

static bool depends_on_data(Func *f, const BufferRange *range) {
  EACH (buffer, f->buffers)
    if (range_reads(range, buffer.var))
      return true;
  return false;
}

static int uses_of(Func *f, const BufferRange *ranges, Var *var) {
  int uses = stmts_write(f->root->body, var) ? ARRAY_IS_WRITTEN : 0;
  for (int i = 0; i < f->buffers.count; i++)
    uses |= range_reads(&ranges[i], var) ? ARRAY_GIVES_RANGE : 0;
  return uses;
}

HostCopies plan_host_copies(Arena *a, Func *f) {
  HostCopies copies = {NEW_ARRAY(a, BufferRange, f->buffers.count), f->premise};
  for (int i = 0; i < f->buffers.count; i++) {
    const Buffer *buffer = &f->buffers.at[i];
    if (!needs_range(f, buffer))
      continue;
    BufferRange range = buffer_whole_range(&(Tags){a, f->next_id}, f, buffer);
    copies.ranges[i] = in_whole_rows(a, buffer, range);
    copies.may_fail |= !range.is_known || range.scan.count || depends_on_data(f, &range);
  }
  return copies;
}

// Whether data decides how much of some array is copied. Null if it never does.
static LowExpr *copies_by_data(Lowerer *t, Func *f, const BufferRange *ranges) {
  LowExpr *any = NULL;
  for (int i = 0; i < f->buffers.count; i++) {
    if (!depends_on_data(f, &ranges[i]))
      continue;
    LowExpr *wanted = ask(t, &wants_range, LOWS(buffer_base(t, f, &f->buffers.at[i])));
    any = any ? low_binary(t->arena, FT_OP_OR, any, wanted) : wanted;
  }
  return any;
}

// If data decides a range, the host must know whether the call overwrites that data. For that it
// needs the ranges of arrays on the device too.
static void announce_buffer(Lowerer *t, Func *f, const BufferRange *ranges, int i,
                            LowExpr *by_data) {
  Arena *a = t->arena;
  const Buffer *buffer = &f->buffers.at[i];
  int uses = uses_of(f, ranges, buffer->var);
  LowExpr *base = let_value(t, "base", buffer_base(t, f, buffer));
  // All of a global will do, if nothing better is found.
  int64_t size = buffer->definition ? (int64_t)buffer->definition->size : 0;
  Reg *begin = let_mutable(t, "begin", low_int(a, size ? 0 : INT64_MIN));
  Reg *end = let_mutable(t, "end", low_int(a, size / (int64_t)ft_type_size(buffer->var->type)));
  if (ranges[i].is_known) {
    LowExpr *wanted = ask(t, &wants_range, LOWS(base));
    find_range(t, f, ranges[i], uses && by_data ? low_binary(a, FT_OP_OR, wanted, by_data) : wanted,
               begin, end);
  }
  announce(t, buffer->var, base, low_reg(a, begin), low_reg(a, end), uses);
}

LowExpr *copy_host_arrays(Lowerer *t, Func *f, const HostCopies *copies) {
  Arena *a = t->arena;
  Descriptions descriptions = {t, f};
  bind_buffers(t, f, false, false); // the ranges may read some of them
  for (int i = 0; i < f->buffers.count; i++)
    announce_description(&descriptions, &f->buffers.at[i]);
  LowExpr *by_data = copies_by_data(t, f, copies->ranges);
  // The ranges of one phase show whether the data that the next one reads stays as it is.
  for (Phase phase = 0; phase < PHASES; phase++)
    for (int i = 0; i < f->buffers.count; i++)
      if (needs_range(f, &f->buffers.at[i]) && range_phase(&copies->ranges[i]) == phase)
        announce_buffer(t, f, copies->ranges, i, by_data);
  LowExpr *stays = ask(t, &copy_in, LOWS(low_number(a, FT_I32, copies->on_cpu != NULL)));
  EACH (buffer, f->buffers)
    map_put(a, &t->routine->bindings, buffer.var, NULL);
  return copies->on_cpu ? stays : NULL;
}

LowExpr *address_on_device(Lowerer *t, LowExpr *base) {
  return call_outside(t, &address, LOWS(base));
}
