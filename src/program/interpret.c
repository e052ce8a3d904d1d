#include "program/interpret.h"
#include "program/foreign.h"
#include "program/print.h"
#include "support/map.h"
#include "support/number.h"
#include "support/text.h"

#include <inttypes.h>
#include <string.h>

// A variable's value, or its memory.
typedef struct {
  Value value;
  char *data;
  bool *is_set; // for each cell of a local
  int64_t capacity;
  int64_t first, length; // of a flat array: where the buffer starts in it, and negative if unknown
  int64_t extents[MAX_RANK]; // negative where there is none to check
  int64_t strides[MAX_RANK];
  Var *table;
  bool is_memory;
} Slot;

typedef enum { FLOW_NEXT, FLOW_BREAK, FLOW_CONTINUE, FLOW_RETURN } Flow;

typedef struct {
  Arena *arena;
  InterpretOptions options;
  Map slots;
  Stmt *stmt;
  VarList iterators;
  int64_t iteration[MAX_STMT_DEPTH];
  int64_t steps;
  CallSite *leaving; // while the flow is FLOW_RETURN
  Value result;
} Interpreter;

typedef struct {
  void *address;
  bool *is_set; // null outside a local
} Cell;

static _Noreturn void stop(Interpreter *m, ft_status status, const char *reason) {
  Text where = {m->arena};
  for (int i = 0; i < m->iterators.count; i++)
    text_printf(&where, "%s%s = %" PRId64, i ? ", " : ", at ", m->iterators.at[i]->name,
                m->iteration[i]);
  fail_at(arena_context(m->arena), status, m->stmt ? m->stmt->tag->place : (Place){0}, "%s%s",
          reason, text_string(&where));
}

static Slot *slot_of(Interpreter *m, Var *var) {
  Slot *slot = map_get(&m->slots, var);
  if (!slot)
    map_put(m->arena, &m->slots, var, slot = NEW(m->arena, Slot));
  return slot;
}

static Value evaluate(Interpreter *m, Expr *e);

static Cell locate(Interpreter *m, Var *var, ExprList index, bool checked);

static Cell locate_by_address(Interpreter *m, Var *var, ExprList index, bool checked) {
  enum { NULL_PAGE = 4096 };
  Slot *slot = slot_of(m, var);
  int own = slot->table ? slot->table->rank : 1;
  Value address =
      slot->table
          ? value_load(FT_POINTER, locate(m, slot->table, SLICE(index, 0, own), true).address)
          : evaluate(m, index.at[0]);
  if (checked && address.u < NULL_PAGE)
    stop(m, FT_UNDEFINED, format(m->arena, "`%s` is reached through a null pointer", var->name));
  uint64_t offset = (uint64_t)slot->first;
  for (int d = own; d < index.count; d++)
    offset += evaluate(m, index.at[d]).u * (uint64_t)slot->strides[d];
  address.u += offset * ft_type_size(var->type);
  return (Cell){address.p};
}

static Cell locate(Interpreter *m, Var *var, ExprList index, bool checked) {
  Slot *slot = slot_of(m, var);
  if (slot->table || slot->is_memory)
    return locate_by_address(m, var, index, checked);
  uint64_t offset = 0;
  for (int d = 0; d < index.count; d++) {
    int64_t at = evaluate(m, index.at[d]).i, extent = slot->extents[d];
    if (checked && extent >= 0 && (at < 0 || at >= extent))
      stop(m, FT_OUT_OF_BOUNDS,
           format(m->arena, "subscript %d of `%s` is %" PRId64 ", outside its extent of %" PRId64,
                  d, print_access(m->arena, var, index), at, extent));
    offset += (uint64_t)at * (uint64_t)slot->strides[d];
  }
  int64_t flat = (int64_t)(offset + (uint64_t)slot->first);
  if (checked && !slot->is_set && slot->length >= 0 && (flat < 0 || flat >= slot->length))
    stop(m, FT_OUT_OF_BOUNDS,
         format(m->arena, "the subscript of `%s` is %" PRId64 ", outside its extent of %" PRId64,
                var->name, flat, slot->length));
  if (checked && !slot->data)
    stop(m, FT_UNDEFINED, format(m->arena, "`%s` is reached through a null pointer", var->name));
  return (Cell){(void *)((uintptr_t)slot->data + offset * ft_type_size(var->type)),
                slot->is_set && checked ? slot->is_set + offset : NULL};
}

static void touch(Interpreter *m, Var *var, Cell cell, bool is_write) {
  if (m->options.watch)
    m->options.watch(m->options.data,
                     &(Touch){m->stmt, var, cell.address, is_write, m->iterators, m->iteration});
}

static Value read_cell(Interpreter *m, Var *var, ExprList index, Cell cell) {
  touch(m, var, cell, false);
  if (cell.is_set && !*cell.is_set)
    stop(m, FT_UNDEFINED,
         format(m->arena, "`%s` is read before it is set", print_access(m->arena, var, index)));
  return value_load(var->type, cell.address);
}

static Value convert(Interpreter *m, Type to, Type from, Value v) {
  if (to != from && !value_convert(to, from, v, &v))
    stop(m, FT_UNDEFINED, format(m->arena, "%g does not fit in %s", v.f, ft_type_name(to)));
  return v;
}

static Value evaluate_op(Interpreter *m, Expr *e) {
  Value operands[3] = {evaluate(m, e->args.at[0])}, result;
  Type type = e->args.at[0]->type;
  switch (e->op) {
  case FT_OP_SELECT: return evaluate(m, e->args.at[operands[0].i ? 1 : 2]);
  case FT_OP_AND: return operands[0].i ? evaluate(m, e->args.at[1]) : operands[0];
  case FT_OP_OR: return operands[0].i ? operands[0] : evaluate(m, e->args.at[1]);
  case FT_OP_CAST:
  case FT_OP_FIT: return convert(m, e->type, type, operands[0]);
  default: break;
  }
  for (int i = 1; i < e->args.count; i++)
    operands[i] = evaluate(m, e->args.at[i]);
  if (!op_apply(e->op, type, operands, &result))
    stop(m, FT_UNDEFINED,
         format(m->arena, "`%s` is undefined for %" PRId64 " and %" PRId64, print_expr(m->arena, e),
                operands[0].i, operands[1].i));
  return result;
}

static Value evaluate_call(Interpreter *m, Expr *e) {
  ft_context *ctx = arena_context(m->arena);
  Value args[e->args.count + 1], result;
  for (int i = 0; i < e->args.count; i++) {
    Expr *arg = e->args.at[i];
    args[i] = evaluate(m, arg);
    // There is no telling which cells of a local the function sets.
    Slot *passed = arg->kind == EXPR_ADDRESS ? slot_of(m, arg->var) : NULL;
    if (passed && passed->is_set)
      memset(passed->is_set, true, passed->capacity);
  }
  void *address = e->callee->is_indirect ? args[0].p : outside_symbol(ctx, e->callee->name).address;
  if (!address)
    stop(m, FT_INVALID,
         e->callee->is_indirect
             ? "a null pointer is called"
             : format(m->arena,
                      "the function `%s` was not found; give its address to ft_register_function",
                      e->callee->name));
  if (!call_foreign(ctx, address, e, args, &result))
    stop(m, FT_UNSUPPORTED, format(m->arena, "libffi cannot call `%s`", e->callee->name));
  return result;
}

static Value evaluate(Interpreter *m, Expr *e) {
  switch (e->kind) {
  case EXPR_CONST: return e->value;
  case EXPR_SYMBOL: return slot_of(m, e->var)->value;
  case EXPR_LOAD: return read_cell(m, e->var, e->args, locate(m, e->var, e->args, true));
  case EXPR_ADDRESS: return (Value){.p = locate(m, e->var, e->args, false).address};
  case EXPR_CALL: return evaluate_call(m, e);
  default: return evaluate_op(m, e);
  }
}

static void declare(Interpreter *m, Stmt *s) {
  Slot *slot = slot_of(m, s->var);
  int64_t cells = 1;
  for (int d = s->index.count - 1; d >= 0; d--) {
    slot->strides[d] = cells;
    slot->extents[d] = evaluate(m, s->index.at[d]).i;
    if (slot->extents[d] < 0)
      stop(m, FT_UNDEFINED, format(m->arena, "`%s` has a negative extent", s->var->name));
    if (__builtin_mul_overflow(cells, slot->extents[d], &cells) || cells > INT64_C(1) << 36)
      stop(m, FT_NO_MEMORY, format(m->arena, "there is no memory for `%s`", s->var->name));
  }
  if (cells > slot->capacity || !slot->data) {
    slot->capacity = max64(cells, 2 * slot->capacity);
    slot->data = arena_alloc(m->arena, slot->capacity, ft_type_size(s->var->type));
    slot->is_set = NEW_ARRAY(m->arena, bool, slot->capacity);
  }
  memset(slot->is_set, false, cells);
}

// A copy that a step made, such as the fill of a cache, may carry an unset cell along unread.
static void copy(Interpreter *m, Stmt *s) {
  Cell from = locate(m, s->value->var, s->value->args, true),
       to = locate(m, s->var, s->index, true);
  touch(m, s->value->var, from, false);
  touch(m, s->var, to, true);
  memmove(to.address, from.address, ft_type_size(s->var->type));
  *to.is_set = !from.is_set || *from.is_set;
}

static void assign(Interpreter *m, Stmt *s) {
  if (s->kind == FT_STMT_STORE && s->value->kind == EXPR_LOAD && s->var->kind == VAR_LOCAL &&
      (s->tag->hidden || s->tag->derivation)) {
    copy(m, s);
    return;
  }
  Value value = evaluate(m, s->value);
  Cell cell = locate(m, s->var, s->index, true);
  if (s->kind == FT_STMT_REDUCE_TO) {
    Type type = s->value->type;
    Value old = convert(m, type, s->var->type, read_cell(m, s->var, s->index, cell));
    op_apply(s->op, type, (Value[]){old, value}, &value);
    value = convert(m, s->var->type, type, value);
  }
  touch(m, s->var, cell, true);
  value_store(s->var->type, cell.address, value);
  if (cell.is_set)
    *cell.is_set = true;
}

static void count_step(Interpreter *m, Stmt *s) {
  m->stmt = s;
  if (++m->steps == m->options.max_steps)
    stop(m, FT_LIMIT, "the interpreter has run as many statements as it was allowed");
}

static Flow run_list(Interpreter *m, StmtList list);

static void run_for(Interpreter *m, Stmt *s) {
  Slot *slot = slot_of(m, s->var);
  for (int64_t i = evaluate(m, s->begin).i;;) {
    int64_t end = evaluate(m, s->end).i;
    if (s->step > 0 ? i >= end : i <= end)
      break;
    slot->value.i = m->iteration[m->iterators.count] = i;
    PUSH(m->arena, m->iterators, s->var);
    run_list(m, s->body);
    m->iterators.count--;
    count_step(m, s);
    if (__builtin_add_overflow(i, s->step, &i))
      break;
  }
}

static Flow run_while(Interpreter *m, Stmt *s) {
  for (bool first = true; (first && s->test_after) || evaluate(m, s->cond).i; first = false) {
    Flow flow = run_list(m, s->body);
    if (flow == FLOW_NEXT || flow == FLOW_CONTINUE)
      flow = run_list(m, s->orelse);
    if (flow == FLOW_BREAK || flow == FLOW_RETURN)
      return flow == FLOW_RETURN ? flow : FLOW_NEXT;
    count_step(m, s);
  }
  return FLOW_NEXT;
}

static Flow run(Interpreter *m, Stmt *s) {
  count_step(m, s);
  switch (s->kind) {
  case FT_STMT_VAR_DEF: declare(m, s); break;
  case FT_STMT_STORE:
  case FT_STMT_REDUCE_TO: assign(m, s); break;
  case FT_STMT_FOR: run_for(m, s); break;
  case FT_STMT_WHILE: return run_while(m, s);
  case FT_STMT_IF: return run_list(m, evaluate(m, s->cond).i ? s->body : s->orelse);
  case FT_STMT_ASSERT:
  case FT_STMT_ASSUME:
    if (!evaluate(m, s->cond).i)
      stop(m, s->kind == FT_STMT_ASSERT ? FT_ASSERTION : FT_UNDEFINED,
           s->reason ? s->reason
                     : format(m->arena, "`%s` is false", print_expr(m->arena, s->cond)));
    break;
  case FT_STMT_EVAL: evaluate(m, s->value); break;
  case FT_STMT_BREAK: return FLOW_BREAK;
  case FT_STMT_CONTINUE: return FLOW_CONTINUE;
  case FT_STMT_RETURN:
    if (s->value)
      m->result = evaluate(m, s->value);
    m->leaving = s->exits;
    return FLOW_RETURN;
  default: {
    Flow flow = run_list(m, s->body);
    return flow == FLOW_RETURN && s->exits && s->exits == m->leaving ? FLOW_NEXT : flow;
  }
  }
  return FLOW_NEXT;
}

static Flow run_list(Interpreter *m, StmtList list) {
  EACH (s, list) {
    Flow flow = run(m, s);
    if (flow != FLOW_NEXT)
      return flow;
  }
  return FLOW_NEXT;
}

static bool goes_through_null(Interpreter *m, Expr *e) {
  EACH (arg, e->args)
    if (goes_through_null(m, arg))
      return true;
  return e->kind == EXPR_LOAD && !slot_of(m, e->var)->data;
}

// Part of a buffer's description. The kernel may never use that buffer, so null is no fault here.
static Value evaluate_at_entry(Interpreter *m, Expr *e) {
  return !e || goes_through_null(m, e) ? (Value){0} : evaluate(m, e);
}

static void bind_buffer(Interpreter *m, Buffer buffer) {
  Slot *slot = slot_of(m, buffer.var);
  void *base = evaluate_at_entry(m, buffer.base).p;
  slot->table = buffer.table;
  slot->is_memory = buffer.is_memory;
  if (buffer.global)
    base = global_address_of(arena_context(m->arena), &buffer);
  slot->first = evaluate_at_entry(m, buffer.offset).i;
  slot->length = buffer.length ? max64(evaluate_at_entry(m, buffer.length).i, 0) : -1;
  if (base)
    slot->data = (char *)((uintptr_t)base + (uint64_t)slot->first * ft_type_size(buffer.var->type));
  for (int d = 0; d < buffer.var->rank; d++) {
    Expr *extent = buffer.recovered ? NULL : buffer.extents.at[d];
    slot->extents[d] = extent ? max64(evaluate_at_entry(m, extent).i, 0) : -1;
    slot->strides[d] = evaluate_at_entry(m, buffer.strides.at[d]).i;
  }
}

static Interpreter *machine_new(Arena *a, Func *f, const Value *args) {
  Interpreter *m = MAKE(a, Interpreter, a);
  for (int i = 0; i < f->params.count; i++) {
    Var *var = f->params.at[i].var;
    slot_of(m, var)->value = expr_const(a, var->type, args[i])->value;
  }
  EACH (buffer, f->buffers)
    bind_buffer(m, buffer);
  return m;
}

Value interpret(ft_context *ctx, Func *f, const Value *args, const InterpretOptions *options) {
  SCRATCH(a, ctx);
  Interpreter *m = machine_new(a, f, args);
  if (options)
    m->options = *options;
  run(m, f->root);
  return m->result;
}

Value interpret_expr(ft_context *ctx, Func *f, const Value *args, Expr *e) {
  SCRATCH(a, ctx);
  return evaluate(machine_new(a, f, args), e);
}
