// A counted loop as a <For>, with closed forms for its counters.
//
// A counter is a variable that every trip advances by one invariant amount. Each gets a symbol for
// its value at the start of the trip, which is replaced once the body has shown the amount.
// The subscripts of two pointers that every trip swaps are found in the same way.
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "frontend/loops.h"
#include "support/number.h"
#include "support/text.h"

static StmtList add_promise(Translator *t, StmtList body, Object *object, ExprList iteration) {
  if (object->var && object->type->kind == C_SCALAR)
    return stmts_promise(t->arena, body, (Promise){++t->promises, object->var, iteration});
  EACH (field, object->fields)
    body = add_promise(t, body, field, iteration);
  return body;
}

typedef struct {
  Assigned *variable;
  Object *scalar;
  Expr *initial, *step; // as FT_I64
  Expr *other;          // if it is swapped, its value in the odd trips
} Counter;

struct Counters {
  LIST(Counter) list;
  VarList symbols; // of each counter
};

// Not so in `ring[k % size]`, where the counter may be meant to wrap.
static bool is_term_of(Node *node, Decl *decl) {
  bool is_linear = node->kind == NODE_CAST || node->kind == NODE_ASSIGN || node->op == FT_OP_ADD ||
                   node->op == FT_OP_SUB || node->op == FT_OP_MUL;
  EACH (part, is_linear ? node->parts : (NodeList){0})
    if (is_term_of(part, decl))
      return true;
  return node->kind == NODE_NAME && node->decl == decl;
}

static bool is_subscript(Node *node, Decl *decl) {
  if (!node)
    return false;
  EACH (part, node->parts)
    if (is_subscript(part, decl))
      return true;
  return node->kind == NODE_OPERATOR && node->op == FT_OP_ADD && ctype_is_pointer(node->type) &&
         is_term_of(node, decl);
}

// An `unsigned` counter has a closed form only while it does not wrap. So it is taken to stay below
// this, and a premise sees to it. Each loop further in gets some more room.
static int64_t unsigned_limit(const Translator *t) {
  enum { DEEPEST = 8 };
  return (INT64_C(1) << 30) + (min64(t->iterators.count, DEEPEST) << 28);
}

static bool may_count(Translator *t, Node *node, Assigned *variable, Object *scalar) {
  Type type = scalar->type->scalar;
  if (type == FT_U32)
    return !t->is_exact && is_subscript(node->parts.at[LOOP_BODY], variable->decl);
  bool may_overflow =
      t->unit->dialect.overflow_wraps && scalar == variable->object && type_is_signed(type);
  return !may_overflow && (type == FT_I32 || scalar->type->size == 8);
}

// Must come before the loop's variables are forgotten.
static Counters find_counters(Translator *t, Node *node, AssignedList assigned, Decl *iterator) {
  Counters counters = {0};
  EACH (variable, assigned) {
    bool may_swap = variable->decl->switches && !node->parts.at[LOOP_BODY]->has_continue;
    if ((variable->is_uneven && !may_swap) || variable->decl == iterator ||
        CONTAINS(node->uneven, variable->decl))
      continue;
    EACH (scalar, assigned_scalars(t, variable)) {
      if (!may_count(t, node, variable, scalar))
        continue;
      const char *name = format(t->scratch, "%s_start", scalar->var->name);
      Expr *initial = stabilize(t, name, widen_integer(t, scalar_read(t, scalar)));
      PUSH(t->scratch, counters.list, (Counter){variable, scalar, initial});
      PUSH(t->scratch, counters.symbols, var_iterator(t->arena, name));
    }
  }
  return counters;
}

// Signed arithmetic is taken not to overflow, which an unsigned counter may.
static Expr *as_unsigned(Arena *a, Expr *wide) {
  if (!is_ring_operation(wide))
    return expr_cast(a, FT_U64, wide);
  return expr_fold(a, wide->op,
                   EXPRS(as_unsigned(a, wide->args.at[0]), as_unsigned(a, wide->args.at[1])));
}

static Expr *counter_value(Translator *t, Counter counter, Expr *wide) {
  Type type = counter.scalar->type->scalar;
  return type == FT_U64 ? as_unsigned(t->arena, wide) : expr_fit(t->arena, type, wide);
}

void counters_enter(Translator *t, const Counters *counters) {
  for (int i = 0; i < counters->list.count; i++) {
    Counter counter = counters->list.at[i];
    Expr *start = expr_symbol(t->arena, counters->symbols.at[i]);
    state_set(t, counter.scalar, (State){counter_value(t, counter, start)});
    if (counter.scalar->type->scalar != FT_U32)
      continue;
    Expr *zero = expr_int(t->arena, 0), *limit = expr_int(t->arena, unsigned_limit(t));
    assume_here(t, expr_compare(t->arena, FT_OP_GE, start, zero));
    assume_here(t, expr_compare(t->arena, FT_OP_LE, start, limit));
    map_put(t->scratch, &t->highest, start->var, limit);
    map_put(t->scratch, &t->headers, start->var,
            MAKE(t->scratch, struct ft_stmt, .begin = zero, .end = limit));
  }
}

// The first value of the counter that this one has traded places with; null if there is none.
static Expr *swapped_with(Counters *counters, int i) {
  Expr *value = counters->list.at[i].scalar->state.value;
  for (int k = 0; value && k < counters->list.count; k++) {
    Counter other = counters->list.at[k];
    if (k != i && expr_is_symbol(value, counters->symbols.at[k]) && other.scalar->state.value &&
        expr_is_symbol(other.scalar->state.value, counters->symbols.at[i]))
      return other.initial;
  }
  return NULL;
}

// A closed form is taken not to overflow, which the state of a random generator does.
static bool is_meant_to_wrap(const Counter *counter, Expr *step) {
  return counter->scalar->type->scalar == FT_U64 &&
         (has_large_constant(counter->initial) || has_large_constant(step));
}

// At the end of the body: what each counter has gained in this trip.
static void measure_counters(Translator *t, Loop *loop, Counters *counters) {
  for (int i = 0; i < counters->list.count; i++) {
    Counter *counter = &counters->list.at[i];
    Expr *value = counter->scalar->state.value, *step = NULL;
    int64_t coefficient;
    bool may_wrap = counter->scalar->type->scalar == FT_U32;
    value = value ? widen_integer(t, value) : NULL;
    value = value && may_wrap ? assume_no_wrapping(t, value) : value;
    bool is_even =
        value && expr_is_linear_in(t->arena, value, counters->symbols.at[i], &coefficient, &step) &&
        coefficient == 1 && !expr_uses(step, loop->symbol) && is_stable(t, step) &&
        !stmts_change(*t->out, step) && !is_meant_to_wrap(counter, step);
    EACH (symbol, counters->symbols)
      is_even = is_even && !expr_uses(step, symbol);
    is_even = is_even && (!may_wrap || (is_never_negative(t, step) && !has_large_constant(step) &&
                                        !has_large_constant(counter->initial)));
    counter->step = is_even ? step : expr_int(t->arena, 0);
    counter->other = swapped_with(counters, i);
    if (!is_even && !counter->other) {
      PUSH(t->scratch, loop->node->uneven, counter->variable->decl);
      t->guessed_wrong = true;
    }
  }
}

static Expr *after_trips(Translator *t, Counter counter, Expr *trips) {
  Arena *a = t->arena;
  if (counter.other && !expr_equal(counter.other, counter.initial))
    return expr_select(a, expr_compare(a, FT_OP_EQ, expr_floor_mod(a, trips, 2), expr_int(a, 0)),
                       counter.initial, counter.other);
  return expr_add(t->arena, counter.initial, expr_mul(t->arena, trips, counter.step));
}

static void limit_unsigned_counters(Translator *t, Node *node, Counters counters, Stmt *header) {
  Expr *trips = loop_trips(t->arena, header);
  EACH (counter, t->guessed_wrong ? SLICE(counters.list, 0, 0) : counters.list) {
    if (counter.scalar->type->scalar != FT_U32 ||
        (!counter.other && assume_below(t, greatest_magnitude(t, after_trips(t, counter, trips)),
                                        (double)unsigned_limit(t))))
      continue;
    PUSH(t->scratch, node->uneven, counter.variable->decl);
    t->guessed_wrong = true;
  }
}

typedef struct {
  VarList symbols;
  ExprList values;
} ClosedForms;

static Expr *close_unsigned(const Rewriter *r, Expr *e) {
  ClosedForms *forms = r->data;
  for (int i = 0; e->type == FT_U64 && expr_is_op(e, FT_OP_CAST) && i < forms->symbols.count; i++)
    if (expr_is_symbol(e->args.at[0], forms->symbols.at[i]))
      return as_unsigned(r->arena, forms->values.at[i]);
  return e;
}

static StmtList close_counters(Translator *t, Counters counters, StmtList body, Expr *trip) {
  if (!counters.list.count)
    return body;
  ExprList values = {0};
  EACH (counter, counters.list)
    PUSH(t->scratch, values, after_trips(t, counter, trip));
  t->has_closed_forms = true;
  ClosedForms forms = {counters.symbols, values};
  body = rewrite_stmts(&(Rewriter){t->arena, &forms, close_unsigned}, body);
  return stmts_substitute_all(t->arena, body, counters.symbols, values);
}

Counters *swaps_open(Translator *t, Node *node, AssignedList assigned) {
  AssignedList swapped = {0};
  Node *cond = node->parts.at[LOOP_CONDITION];
  EACH (variable, node->parts.at[LOOP_BODY]->has_continue ? (AssignedList){0} : assigned)
    if (variable->decl->switches && !mentions(node->parts.at[LOOP_STEP], variable->decl) &&
        !(cond && cond->has_effects && mentions(cond, variable->decl)))
      PUSH(t->scratch, swapped, variable);
  Counters swaps = find_counters(t, node, swapped, NULL);
  return arena_copy(t->scratch, &swaps, 1, sizeof swaps);
}

// A hidden local counts the trips.
void swaps_close(Translator *t, Loop *loop, Counters *swaps, Nested *body) {
  if (!swaps->list.count)
    return;
  Arena *a = t->arena;
  measure_counters(t, loop, swaps);
  Var *trips = var_new(a, VAR_LOCAL, "trips", FT_I64, 0);
  ExprList scalar = {0};
  PUSH(t->scratch, *body->outer, stmt_var_def(a, helper_tag(t), trips, scalar));
  PUSH(t->scratch, *body->outer, stmt_store(a, helper_tag(t), trips, scalar, expr_int(a, 0)));
  StmtList closed = close_counters(t, *swaps, body->list, expr_load(a, trips, scalar));
  body->list = LIST_COPY(t->scratch, closed);
  emit_stmt(t, stmt_reduce(a, helper_tag(t), FT_OP_ADD, trips, scalar, expr_int(a, 1)));
}

// A stride of 2^63 or more takes the variable down, until it passes 0 and so becomes too large.
static Expr *with_steps_back(Arena *a, Expr *trips, Expr *begin, Expr *stride) {
  Expr *zero = expr_int(a, 0), *size = expr_fold(a, FT_OP_NEG, EXPRS(expr_cast(a, FT_U64, stride)));
  Expr *steps = expr_fold(a, FT_OP_DIV, EXPRS(expr_cast(a, FT_U64, begin), size));
  Expr *goes_back =
      expr_and(a, expr_compare(a, FT_OP_LT, stride, zero), expr_compare(a, FT_OP_GT, trips, zero));
  return expr_select(a, goes_back, expr_offset(a, expr_cast(a, FT_I64, steps), 1), trips);
}

// A step that is not a constant makes the <For> count the trips instead.
static Expr *lay_out_for(Translator *t, const Counting *c, Expr *begin, struct ft_stmt *s) {
  Arena *a = t->arena;
  Expr *iterator = expr_symbol(a, c->symbol);
  if (!c->stride) {
    s->begin = c->begin;
    s->end = c->end;
    s->step = c->step;
    return iterator;
  }
  Expr *distance = c->step > 0 ? expr_sub(a, c->end, begin) : expr_sub(a, begin, c->end);
  if (c->stride->kind == EXPR_CONST)
    distance = linear_expr(a, linear_of(a, distance));
  s->begin = expr_int(a, 0);
  s->end = expr_fold(a, FT_OP_CEIL_DIV, EXPRS(distance, expr_max(a, c->stride, expr_int(a, 1))));
  if (c->may_step_back)
    s->end = with_steps_back(a, s->end, begin, c->stride);
  if (expr_may_trap(c->stride)) // C works it out only after a trip
    s->end = expr_select(a, expr_compare(a, FT_OP_GT, distance, s->begin), s->end, s->begin);
  s->step = 1;
  return expr_fold(a, c->step > 0 ? FT_OP_ADD : FT_OP_SUB,
                   EXPRS(begin, expr_mul(a, iterator, c->stride)));
}

static Expr *advanced(Translator *t, const Counting *c, Expr *from, Expr *trips) {
  Arena *a = t->arena;
  Expr *size = c->stride ? c->stride : expr_int(a, c->step < 0 ? -c->step : c->step);
  return expr_fold(a, c->step > 0 ? FT_OP_ADD : FT_OP_SUB, EXPRS(from, expr_mul(a, trips, size)));
}

static Expr *as_variable(Translator *t, const Counting *c, Expr *wide) {
  Type type = c->scalar->type->scalar;
  return type == FT_I32 && !iterator_wraps(t, c) ? expr_fit(t->arena, type, wide)
                                                 : expr_cast(t->arena, type, wide);
}

static void store_last_value(Translator *t, Object *scalar, Expr *value) {
  scalar_write(t, helper_tag(t), scalar, value);
  map_put(t->scratch, &t->iterated, scalar->var, scalar);
}

// What the variables hold after the loop. `header` has the bounds as they were before it.
static void leave_for(Translator *t, const Counting *c, Counters counters, Stmt *header,
                      Expr *begin) {
  Arena *a = t->arena;
  Expr *zero = expr_int(a, 0), *trips = loop_trips(a, header);
  if (!counters.list.count || !is_nonnegative(t, trips))
    trips = expr_max(a, trips, zero);
  EACH (counter, counters.list) {
    Expr *value = after_trips(t, counter, trips);
    if (!expr_is_speculable(counter.step))
      value = expr_select(a, expr_compare(a, FT_OP_GT, trips, zero), value, counter.initial);
    if (is_stable(t, value))
      store_last_value(t, counter.scalar, counter_value(t, counter, value));
  }
  bool is_plain = !c->stride && (c->step == 1 || c->step == -1);
  Expr *last = !is_plain     ? advanced(t, c, begin, trips)
               : c->step > 0 ? expr_max(a, begin, c->end)
                             : expr_min(a, begin, c->end);
  if (c->stride && expr_may_trap(c->stride))
    last = expr_select(a, expr_compare(a, FT_OP_GT, trips, zero), last, begin);
  store_last_value(t, c->scalar, as_variable(t, c, last));
}

static StmtList translate_for_body(Translator *t, Loop *loop, Counters *counters, Expr *value,
                                   Stmt *header) {
  Arena *a = t->arena;
  Expr *symbol = expr_symbol(a, loop->symbol);
  bool is_upward = header->step > 0;
  Nested body;
  nested_open(t, &body, expr_compare(a, is_upward ? FT_OP_GE : FT_OP_LE, symbol, header->begin));
  assume_here(t, expr_compare(a, is_upward ? FT_OP_LT : FT_OP_GT, symbol, header->end));
  map_put(t->scratch, &t->highest, loop->symbol,
          is_upward ? expr_offset(a, header->end, -1) : header->begin);
  map_put(t->scratch, &t->headers, loop->symbol, arena_copy(t->scratch, header, 1, sizeof *header));
  state_set(t, loop->iterator, (State){value});
  counters_enter(t, counters);
  PUSH(t->scratch, t->iterators, loop->symbol);
  loop_enter(t, loop);
  translate_statement(t, loop->node->parts.at[LOOP_BODY]);
  translate_step(t, loop->node->parts.at[LOOP_STEP]);
  measure_counters(t, loop, counters);
  t->frame->loop = loop->outer;
  StmtList list = nested_close(t, &body);
  join_after_body(t, &body);

  ExprList iteration = {0};
  EACH (iterator, loop->promised.count ? t->iterators : (VarList){0})
    PUSH(a, iteration, expr_symbol(a, iterator));
  EACH (object, loop->promised)
    list = add_promise(t, list, object, iteration);
  t->iterators.count--;
  return list;
}

void translate_counted(Translator *t, Node *node, AssignedList assigned, const Counting *c) {
  Arena *a = t->arena;
  Expr *begin = stabilize(t, format(t->scratch, "%s_start", c->decl->name), c->begin);
  struct ft_stmt s = {FT_STMT_FOR, source_loop_tag(t, node, c), c->symbol,
                      .wants_threads = node->wants_threads};
  Expr *value = lay_out_for(t, c, begin, &s);
  struct ft_stmt header = s;
  header.begin = c->stride ? s.begin : begin;

  Counters counters = find_counters(t, node, assigned, c->decl);
  forget_assigned(t, node, assigned);
  Loop loop = {.node = node,
               .symbol = c->symbol,
               .iterator = c->scalar,
               .increment = c->moves_in == LOOP_STEP ? c->increment : NULL,
               .next = as_variable(t, c, advanced(t, c, value, expr_int(a, 1)))};
  s.body = translate_for_body(t, &loop, &counters, counting_value(t, c, value), &s);

  limit_unsigned_counters(t, node, counters, &header);

  Expr *symbol = expr_symbol(a, c->symbol);
  Expr *gone = s.step > 0 ? expr_sub(a, symbol, header.begin) : expr_sub(a, header.begin, symbol);
  s.body =
      close_counters(t, counters, s.body, expr_floor_div(a, gone, s.step > 0 ? s.step : -s.step));
  if (stmts_change(s.body, s.begin) || may_change_through_union(t, s.body, s.begin))
    s.begin = header.begin;
  if (stmts_change(s.body, s.end) || may_change_through_union(t, s.body, s.end)) {
    node->is_uncounted = true;
    t->guessed_wrong = true;
  }
  emit_fields(t, s);
  leave_for(t, c, counters, &header, begin);
}
