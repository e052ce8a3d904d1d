// Loops. A counted one is a <For>, and any other a <While>.
//
// At the top of a loop nothing is known about what it assigns, except for counters: variables that
// every trip advances by one invariant amount. Each gets a symbol for its value at the start of the
// trip, which is replaced by its closed form once the body has shown the amount.
#include "frontend/loops.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "support/text.h"

typedef struct {
  Translator *t;
  Map seen; // for each Decl, its Assigned; or the Decl, if the loop declares it
  AssignedList list;
} Scan;

static bool reads_array(Node *node) {
  EACH (part, node->parts)
    if (part && reads_array(part))
      return true;
  return node->has_effects || (node->kind == NODE_DEREFERENCE && node->type->kind == C_SCALAR);
}

static void note_assignment(Scan *scan, Node *node, bool may_skip) {
  Translator *t = scan->t;
  Decl *decl = node->parts.at[0]->decl;
  Object *object = map_get(&t->objects, decl);
  Assigned *variable = map_get(&scan->seen, decl);
  if ((void *)variable == decl || !object || !object->is_tracked)
    return;
  if (!variable) {
    variable = MAKE(t->scratch, Assigned, decl, object);
    map_put(t->scratch, &scan->seen, decl, variable);
    PUSH(t->scratch, scan->list, variable);
  }
  int sign;
  Node *amount = increment_amount(node, &sign);
  variable->assignments++;
  variable->is_reset |= !amount;
  variable->is_uneven |= !amount || may_skip || reads_array(amount);
}

static void scan_assignments(Scan *scan, Node *node, bool may_skip) {
  if (!node)
    return;
  if (node->kind == NODE_DECLARE)
    map_put(scan->t->scratch, &scan->seen, node->decl, node->decl);
  if (node->kind == NODE_ASSIGN && node->parts.at[0]->kind == NODE_NAME)
    note_assignment(scan, node, may_skip);
  may_skip |= node->kind == NODE_IF || node->kind == NODE_CONDITIONAL ||
              node->kind == NODE_SWITCH || node->op == FT_OP_AND || node->op == FT_OP_OR ||
              (node->kind == NODE_LOOP && !node->is_for);
  EACH (part, node->parts) {
    scan_assignments(scan, part, may_skip);
    may_skip |= part && part->has_continue;
  }
}

static AssignedList find_assigned(Translator *t, Node *loop) {
  Scan scan = {t};
  for (int part = LOOP_CONDITION; part <= LOOP_BODY; part++)
    scan_assignments(&scan, loop->parts.at[part], false);
  return scan.list;
}

// The scalars that hold the variable and that the loop may change.
static ObjectList scalars_of(Translator *t, Assigned *variable) {
  Object *object = variable->object;
  ObjectList scalars = SLICE(object->subscripts, 0, object->subscripts.count);
  if (object->type->kind != C_POINTER)
    PUSH(t->scratch, scalars, object);
  else if (variable->is_reset && object->validity)
    PUSH(t->scratch, scalars, object->validity);
  else if (!variable->is_reset && object->state.target) {
    int moved = ref_dimension((Ref){object->state.target, .shape = object->target_shape});
    scalars = moved < 0 ? scalars : SLICE(scalars, moved, moved + 1);
  }
  return scalars;
}

static void forget_assigned(Translator *t, Node *loop, AssignedList assigned) {
  EACH (variable, assigned) {
    EACH (scalar, scalars_of(t, variable))
      state_set(t, scalar, (State){0});
    if (CONTAINS(loop->retargeted, variable->decl))
      state_set(t, variable->object, (State){.is_ambiguous = true});
  }
}

// A pointer is guessed to stay in the array that it is in when the loop begins.
static void watch_targets(AssignedList assigned) {
  EACH (variable, assigned) {
    if (variable->object->state.target)
      pointer_note_target(variable->object, variable->object->state.target);
    else
      variable->object->last_target = NULL;
    variable->retargets = variable->object->retargets;
  }
}

static void check_targets(Translator *t, Node *loop, AssignedList assigned) {
  EACH (variable, assigned) {
    if (variable->retargets == variable->object->retargets ||
        CONTAINS(loop->retargeted, variable->decl))
      continue;
    PUSH(t->scratch, loop->retargeted, variable->decl);
    t->guessed_wrong = true;
  }
}

static void translate_hidden(Translator *t, Node *node) {
  bool was_hiding = t->hiding;
  t->hiding = true;
  if (node)
    translate_effect(t, node);
  t->hiding = was_hiding;
}

static void translate_step_parts(Translator *t, Loop *loop, Node *step) {
  if (step && step->kind == NODE_COMMA)
    EACH (part, step->parts)
      translate_step_parts(t, loop, part);
  else if (step && step == loop->increment)
    state_set(t, loop->iterator, (State){loop->next});
  else
    translate_hidden(t, step);
}

void translate_step(Translator *t, Node *step) {
  Loop *loop = t->frame->loop;
  State in_trip = loop->iterator ? loop->iterator->state : (State){0};
  translate_step_parts(t, loop, step);
  if (loop->iterator)
    state_set(t, loop->iterator, in_trip);
}

static void enter_loop(Translator *t, Loop *loop) {
  Frame *frame = t->frame;
  loop->outer = frame->loop;
  loop->promised = frame->promised;
  frame->promised = (ObjectList){0};
  frame->loop = loop;
}

static StmtList add_promise(Translator *t, StmtList body, Object *object, ExprList iteration) {
  if (object->var && object->type->kind == C_SCALAR)
    return stmts_promise(t->arena, body, (Promise){++t->promises, object->var, iteration});
  EACH (field, object->fields)
    body = add_promise(t, body, field, iteration);
  return body;
}

static struct Tag *loop_tag(Translator *t, Node *node, Decl *iterator) {
  struct Tag *tag = node_tag(t, node);
  tag->loop_name = iterator ? iterator->name : NULL;
  return tag;
}

// The variable that a `for` which is not counted still goes by: the first that its step assigns.
static Decl *named_iterator(Node *loop) {
  Node *step = loop->parts.at[LOOP_STEP];
  while (step && step->kind == NODE_COMMA)
    step = step->parts.at[0];
  bool is_named = step && step->kind == NODE_ASSIGN && step->parts.at[0]->kind == NODE_NAME;
  return is_named ? step->parts.at[0]->decl : NULL;
}

// A condition that needs statements is tested inside the loop, by a hidden <Break>.
static Expr *translate_while_condition(Translator *t, Node *cond) {
  Arena *a = t->arena;
  int before = t->out->count;
  Expr *test = cond ? translate_condition(t, cond) : expr_bool(a, true);
  if (t->out->count == before)
    return test;
  Stmt *leave = stmt_new(a, (struct ft_stmt){FT_STMT_BREAK, helper_tag(t)});
  emit_stmt(t, stmt_if(a, helper_tag(t), expr_not(a, test), STMTS(leave), (StmtList){0}));
  return expr_bool(a, true);
}

// For `do`, those statements follow the body, and leave the answer in a flag.
static Expr *translate_do_condition(Translator *t, Node *cond, Nested *latch) {
  Arena *a = t->arena;
  Expr *test = translate_condition(t, cond);
  if (!latch->list.count)
    return test;
  Var *flag = var_new(a, VAR_LOCAL, "again", FT_BOOL, 0);
  PUSH(t->scratch, *latch->outer, stmt_var_def(a, helper_tag(t), flag, (ExprList){0}));
  emit_stmt(t, stmt_store(a, helper_tag(t), flag, (ExprList){0}, test));
  return expr_load(a, flag, (ExprList){0});
}

// Nothing is known about where the body was left, but its pointers now have targets.
static void after_body(Translator *t, Nested *body) {
  StmtList list = body->list;
  body->list = (StmtList){0};
  states_join(t, NULL, body, NULL);
  body->list = list;
}

static void translate_while(Translator *t, Node *node, AssignedList assigned) {
  Node *cond = node->parts.at[LOOP_CONDITION];
  struct ft_stmt s = {FT_STMT_WHILE, loop_tag(t, node, named_iterator(node)),
                      .test_after = node->tests_after};
  if (node->wants_threads && !t->guessed_wrong && !node->is_warned)
    warn_at(t->unit->ctx, s.tag->place,
            "this loop stays serial, since it is not counted or it has an early exit");
  node->is_warned |= !t->guessed_wrong;
  Loop loop = {.node = node};
  forget_assigned(t, node, assigned);
  enter_loop(t, &loop);

  Nested body, latch;
  nested_open(t, &body, NULL);
  if (!node->tests_after)
    s.cond = translate_while_condition(t, cond);
  translate_statement(t, node->parts.at[LOOP_BODY]);
  s.body = nested_close(t, &body);
  after_body(t, &body);

  nested_open(t, &latch, NULL);
  translate_step(t, node->parts.at[LOOP_STEP]);
  if (node->tests_after)
    s.cond = translate_do_condition(t, cond, &latch);
  s.orelse = nested_close(t, &latch);
  after_body(t, &latch);
  t->frame->loop = loop.outer;
  emit_fields(t, s);
}

typedef struct {
  Assigned *variable;
  Object *scalar;
  Expr *initial, *step; // as FT_I64
} Counter;

typedef struct {
  LIST(Counter) list;
  VarList symbols; // of each counter
} Counters;

// Must come before the loop's variables are forgotten.
static Counters find_counters(Translator *t, Node *node, AssignedList assigned, Decl *iterator) {
  Counters counters = {0};
  EACH (variable, assigned) {
    if (variable->is_uneven || variable->decl == iterator || CONTAINS(node->uneven, variable->decl))
      continue;
    EACH (scalar, scalars_of(t, variable)) {
      if (scalar->type->scalar != FT_I32 && scalar->type->size != 8)
        continue;
      const char *name = format(t->scratch, "%s_start", scalar->var->name);
      Expr *initial = stabilize(t, name, widen_integer(t, scalar_read(t, scalar)));
      PUSH(t->scratch, counters.list, (Counter){variable, scalar, initial});
      PUSH(t->scratch, counters.symbols, var_iterator(t->arena, name));
    }
  }
  return counters;
}

static Expr *counter_value(Translator *t, Counter counter, Expr *wide) {
  Type type = counter.scalar->type->scalar;
  return type == FT_U64 ? expr_cast(t->arena, type, wide) : expr_fit(t->arena, type, wide);
}

// At the end of the body: what each counter has gained in this trip.
static void measure_counters(Translator *t, Loop *loop, Counters *counters) {
  for (int i = 0; i < counters->list.count; i++) {
    Counter *counter = &counters->list.at[i];
    Expr *value = counter->scalar->state.value, *step = NULL;
    int64_t coefficient;
    bool is_even = value &&
                   expr_is_linear_in(t->arena, widen_integer(t, value), counters->symbols.at[i],
                                     &coefficient, &step) &&
                   coefficient == 1 && !expr_uses(step, loop->symbol) && is_stable(t, step) &&
                   !stmts_change(*t->out, step);
    EACH (symbol, counters->symbols)
      is_even = is_even && !expr_uses(step, symbol);
    counter->step = is_even ? step : expr_int(t->arena, 0);
    if (!is_even) {
      PUSH(t->scratch, loop->node->uneven, counter->variable->decl);
      t->guessed_wrong = true;
    }
  }
}

static Expr *after_trips(Translator *t, Counter counter, Expr *trips) {
  return expr_add(t->arena, counter.initial, expr_mul(t->arena, trips, counter.step));
}

static StmtList close_counters(Translator *t, Counters counters, StmtList body, Expr *trip) {
  if (!counters.list.count)
    return body;
  ExprList values = {0};
  EACH (counter, counters.list)
    PUSH(t->scratch, values, after_trips(t, counter, trip));
  t->has_closed_forms = true;
  return stmts_substitute_all(t->arena, body, counters.symbols, values);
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
  s->begin = expr_int(a, 0);
  s->end = expr_fold(a, FT_OP_CEIL_DIV, EXPRS(distance, expr_max(a, c->stride, expr_int(a, 1))));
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
  return type == FT_I32 ? expr_fit(t->arena, type, wide) : expr_cast(t->arena, type, wide);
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
  state_set(t, loop->iterator, (State){value});
  for (int i = 0; i < counters->list.count; i++) {
    Counter counter = counters->list.at[i];
    Expr *start = expr_symbol(a, counters->symbols.at[i]);
    state_set(t, counter.scalar, (State){counter_value(t, counter, start)});
  }
  PUSH(t->scratch, t->iterators, loop->symbol);
  enter_loop(t, loop);
  translate_statement(t, loop->node->parts.at[LOOP_BODY]);
  translate_step(t, loop->node->parts.at[LOOP_STEP]);
  measure_counters(t, loop, counters);
  t->frame->loop = loop->outer;
  StmtList list = nested_close(t, &body);
  after_body(t, &body);

  ExprList iteration = {0};
  EACH (iterator, loop->promised.count ? t->iterators : (VarList){0})
    PUSH(a, iteration, expr_symbol(a, iterator));
  EACH (object, loop->promised)
    list = add_promise(t, list, object, iteration);
  t->iterators.count--;
  return list;
}

static void translate_for(Translator *t, Node *node, AssignedList assigned, const Counting *c) {
  Arena *a = t->arena;
  if (c->no_wrap)
    emit_fields(t, (struct ft_stmt){FT_STMT_ASSERT, helper_tag(t), .cond = c->no_wrap});
  Expr *begin = stabilize(t, format(t->scratch, "%s_start", c->decl->name), c->begin);
  struct ft_stmt s = {FT_STMT_FOR, loop_tag(t, node, c->decl), c->symbol,
                      .wants_threads = node->wants_threads};
  Expr *value = lay_out_for(t, c, begin, &s);
  struct ft_stmt header = s;
  header.begin = c->stride ? s.begin : begin;

  Counters counters = find_counters(t, node, assigned, c->decl);
  forget_assigned(t, node, assigned);
  Loop loop = {.node = node,
               .symbol = c->symbol,
               .iterator = c->scalar,
               .increment = c->increment,
               .next = as_variable(t, c, advanced(t, c, value, expr_int(a, 1)))};
  s.body = translate_for_body(t, &loop, &counters, counting_value(t, c, value), &s);

  Expr *symbol = expr_symbol(a, c->symbol);
  Expr *gone = s.step > 0 ? expr_sub(a, symbol, header.begin) : expr_sub(a, header.begin, symbol);
  s.body =
      close_counters(t, counters, s.body, expr_floor_div(a, gone, s.step > 0 ? s.step : -s.step));
  if (stmts_change(s.body, s.begin))
    s.begin = header.begin;
  if (stmts_change(s.body, s.end)) {
    node->is_uncounted = true;
    t->guessed_wrong = true;
  }
  emit_fields(t, s);
  leave_for(t, c, counters, &header, begin);
}

void translate_loop(Translator *t, Node *node) {
  Node *cond = node->parts.at[LOOP_CONDITION], *body = node->parts.at[LOOP_BODY];
  if (node->tests_after && cond->kind == NODE_CONSTANT && !cond->value.u && !body->has_break &&
      !body->has_continue && !node->labels.count) {
    translate_statement(t, body); // the `do { ... } while (0)` of a macro
    return;
  }
  translate_hidden(t, node->parts.at[LOOP_INIT]);
  AssignedList assigned = find_assigned(t, node);
  watch_targets(assigned);
  Counting counting = {0};
  if (recognise_counting(t, node, assigned, &counting))
    translate_for(t, node, assigned, &counting);
  else
    translate_while(t, node, assigned);
  check_targets(t, node, assigned);
}
