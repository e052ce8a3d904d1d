// Loops. A counted one is a <For>, and any other a <While>. At the top of either, nothing is known
// about the variables that it assigns.
#include "frontend/loops.h"

typedef struct {
  Translator *t;
  Map seen; // for each Decl, its Assigned; or the Decl, if the loop declares it
  AssignedList list;
  bool follows_continue; // in a step clause, which the body reaches by several paths
} Scan;

static bool reads_array(Node *node) {
  EACH (part, node->parts)
    if (part && reads_array(part))
      return true;
  return node->has_effects || (node->kind == NODE_DEREFERENCE && node->type->kind == C_SCALAR);
}

static bool reads_assigned(Scan *scan, Node *node) {
  EACH (part, node->parts)
    if (part && reads_assigned(scan, part))
      return true;
  return node->kind == NODE_NAME && map_get(&scan->seen, node->decl);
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
  variable->is_uneven |= !amount || may_skip || reads_array(amount) ||
                         (scan->follows_continue && reads_assigned(scan, amount));
}

static void scan_assignments(Scan *scan, Node *node, bool may_skip) {
  if (!node)
    return;
  if (node->kind == NODE_DECLARE)
    map_put(scan->t->scratch, &scan->seen, node->decl, node->decl);
  if (node->kind == NODE_ASSIGN && node->parts.at[0]->kind == NODE_NAME)
    note_assignment(scan, node, may_skip);
  may_skip |= node->kind == NODE_IF || node->kind == NODE_CONDITIONAL ||
              node->kind == NODE_SWITCH || node->op == FT_OP_AND || node->op == FT_OP_OR;
  EACH (part, node->parts) {
    scan_assignments(scan, part, may_skip);
    may_skip |= part && (part->has_continue || part->has_return);
  }
}

static AssignedList find_assigned(Translator *t, Node *loop) {
  Scan scan = {t};
  scan_assignments(&scan, loop->parts.at[LOOP_CONDITION], false);
  scan_assignments(&scan, loop->parts.at[LOOP_BODY], false);
  scan.follows_continue = loop->parts.at[LOOP_BODY]->has_continue;
  scan_assignments(&scan, loop->parts.at[LOOP_STEP], false);
  return scan.list;
}

ObjectList assigned_scalars(Translator *t, Assigned *variable) {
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

void forget_assigned(Translator *t, Node *loop, AssignedList assigned) {
  EACH (variable, assigned) {
    EACH (scalar, assigned_scalars(t, variable))
      state_set(t, scalar, (State){0});
    if (CONTAINS(loop->retargeted, variable->decl) && !variable->decl->switches)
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

void loop_enter(Translator *t, Loop *loop) {
  Frame *frame = t->frame;
  loop->outer = frame->loop;
  loop->promised = frame->promised;
  frame->promised = (ObjectList){0};
  frame->loop = loop;
}

// The variable that a `for` which is not counted still goes by: the first that its step assigns.
static Decl *named_iterator(Node *loop) {
  Node *step = loop->parts.at[LOOP_STEP];
  while (step && step->kind == NODE_COMMA)
    step = step->parts.at[0];
  bool is_named = step && step->kind == NODE_ASSIGN && step->parts.at[0]->kind == NODE_NAME;
  return is_named ? step->parts.at[0]->decl : NULL;
}

struct Tag *source_loop_tag(Translator *t, Node *node, const Counting *c) {
  struct Tag *tag = node_tag(t, node);
  Decl *iterator = named_iterator(node);
  if (c && (c->moves_in == LOOP_STEP ||
            (!iterator && c->moves_in == LOOP_CONDITION && c->increment->is_postfix)))
    iterator = c->decl;
  tag->loop_name = node->is_for        ? (iterator ? iterator->name : NULL)
                   : node->tests_after ? "do"
                                       : "while";
  return tag;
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

void join_after_body(Translator *t, Nested *body) {
  StmtList list = body->list;
  body->list = (StmtList){0};
  states_join(t, NULL, body, NULL);
  body->list = list;
}

static void translate_while(Translator *t, Node *node, AssignedList assigned) {
  Node *cond = node->parts.at[LOOP_CONDITION];
  struct ft_stmt s = {FT_STMT_WHILE, source_loop_tag(t, node, NULL),
                      .test_after = node->tests_after};
  if (node->wants_threads && !t->guessed_wrong && !node->is_warned)
    warn_at(t->unit->ctx, s.tag->place,
            "this loop stays serial, since it is not counted or it has an early exit");
  node->is_warned |= !t->guessed_wrong;
  Loop loop = {.node = node};
  Counters *swaps = swaps_open(t, node, assigned);
  forget_assigned(t, node, assigned);
  loop_enter(t, &loop);

  Nested body, latch;
  nested_open(t, &body, NULL);
  if (!node->tests_after)
    s.cond = translate_while_condition(t, cond);
  counters_enter(t, swaps);
  translate_statement(t, node->parts.at[LOOP_BODY]);
  swaps_close(t, &loop, swaps, &body);
  s.body = nested_close(t, &body);
  join_after_body(t, &body);

  nested_open(t, &latch, NULL);
  translate_step(t, node->parts.at[LOOP_STEP]);
  if (node->tests_after)
    s.cond = translate_do_condition(t, cond, &latch);
  s.orelse = nested_close(t, &latch);
  join_after_body(t, &latch);
  t->frame->loop = loop.outer;
  emit_fields(t, s);
}

Loop *loop_counted_by(Translator *t, Object *scalar) {
  Loop *loop = t->frame ? t->frame->loop : NULL;
  while (loop && !(loop->symbol && loop->iterator == scalar))
    loop = loop->outer;
  return loop;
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
    translate_counted(t, node, assigned, &counting);
  else
    translate_while(t, node, assigned);
  check_targets(t, node, assigned);
}
