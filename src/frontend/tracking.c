// What the walk knows: the values of variables, and the conditions that hold.
#include "frontend/translator.h"
#include "support/text.h"

// Nodes in a tracked value. Without a limit, `b = a + a; c = b + b; ...` would double each time.
enum { MAX_TRACKED_SIZE = 96 };

void state_set(Translator *t, Object *object, State state) {
  PUSH(t->scratch, t->trail, (Change){object, object->state});
  object->state = state;
}

ChangeList states_undo(Translator *t, int trail_count) {
  ChangeList changes = {0};
  for (; t->trail.count > trail_count; t->trail.count--) {
    Object *object = LAST(t->trail).object;
    if (!object->other)
      PUSH(t->scratch, changes, (Change){object, object->state});
    object->other = &object->state;
    object->state = LAST(t->trail).state;
  }
  EACH (change, changes)
    change.object->other = NULL;
  return changes;
}

static bool keeps_value(Translator *t, Expr *e, bool allows_locals) {
  if (e->kind == EXPR_LOAD)
    return (allows_locals && map_get(&t->constants, e->var)) || is_trusted(t, e);
  if (e->kind == EXPR_CALL || (e->kind == EXPR_ADDRESS && e->var->kind != VAR_BUFFER))
    return false;
  EACH (arg, e->args)
    if (!keeps_value(t, arg, allows_locals))
      return false;
  return true;
}

bool is_stable(Translator *t, Expr *e) {
  return keeps_value(t, e, true);
}

bool is_portable(Translator *t, Expr *e) {
  return keeps_value(t, e, false);
}

bool is_data(Translator *t, Expr *e) {
  Var *iterator = t->iterators.count ? LAST(t->iterators) : NULL;
  EACH (arg, e->args)
    if (is_data(t, arg))
      return true;
  return iterator && e->kind == EXPR_LOAD &&
         (map_get(&t->data, e->var) == iterator || exprs_use(e->args, iterator));
}

static bool fits_budget(Expr *e, int *budget) {
  if (--*budget < 0)
    return false;
  EACH (arg, e->args)
    if (!fits_budget(arg, budget))
      return false;
  return true;
}

Expr *worth_tracking(Translator *t, Expr *e) {
  return fits_budget(e, &(int){MAX_TRACKED_SIZE}) && is_stable(t, e) ? e : NULL;
}

// Sums and products stay in view, so `a + row[i] * n` still shows its stride.
Expr *stabilize(Translator *t, const char *name, Expr *e) {
  if (!e || worth_tracking(t, e))
    return e;
  if (!is_ring_operation(e) || e->type != FT_I64 || !fits_budget(e, &(int){MAX_TRACKED_SIZE}))
    return emit_snapshot(t, name, e);
  Expr *x = stabilize(t, name, e->args.at[0]), *y = stabilize(t, name, e->args.at[1]);
  return expr_binary(t->arena, e->op, x, y);
}

static bool falls_through(const Nested *path) {
  return !path || !path->list.count || !stmt_is_jump(LAST(path->list));
}

static Expr *join_values(Translator *t, Expr *cond, Expr *before, Expr *x, Expr *y) {
  if (x == before && y == before)
    return before;
  if (!x || !y || (x != before && !is_portable(t, x)) || (y != before && !is_portable(t, y)))
    return NULL;
  if (expr_equal(x, y))
    return x;
  return cond && is_stable(t, cond) ? worth_tracking(t, choose_value(t, cond, x, y)) : NULL;
}

typedef struct {
  Expr *cond;
  bool first_arrives, second_arrives;
} Join;

static void join_states(Translator *t, Join join, Object *object, State x, State y) {
  Object *any_target = x.target ? x.target : y.target;
  if (!join.first_arrives)
    x = y;
  else if (!join.second_arrives)
    y = x;
  State joined = {join_values(t, join.cond, object->state.value, x.value, y.value),
                  x.target ? x.target : any_target,
                  x.is_ambiguous || y.is_ambiguous ||
                      (x.target && y.target && x.target != y.target),
                  x.stored == object->state.stored && y.stored == x.stored ? x.stored : NULL};
  state_set(t, object, joined);
}

void states_join(Translator *t, Expr *cond, const Nested *first, const Nested *second) {
  Join join = {cond, falls_through(first), falls_through(second)};
  if (cond && join.first_arrives != join.second_arrives)
    t->assumed = MAKE(t->scratch, Assumption, t->assumed,
                      join.first_arrives ? cond : expr_not(t->arena, cond));
  ChangeList others = second ? second->changes : (ChangeList){0};
  for (int i = 0; i < others.count; i++)
    others.at[i].object->other = &others.at[i].state;
  EACH (change, first->changes) {
    Object *object = change.object;
    join_states(t, join, object, change.state, object->other ? *object->other : object->state);
    object->other = NULL;
  }
  EACH (change, others) {
    if (change.object->other)
      join_states(t, join, change.object, change.object->state, change.state);
    change.object->other = NULL;
  }
}

void assume_here(Translator *t, Expr *cond) {
  t->assumed = MAKE(t->scratch, Assumption, t->assumed, cond, .is_fact = true);
}

Facts *facts_here(Translator *t) {
  LIST(Assumption *) pending = {0};
  for (Assumption *a = t->assumed; a && !a->has_facts; a = a->before)
    PUSH(t->scratch, pending, a);
  while (pending.count) {
    Assumption *a = pending.at[--pending.count];
    Facts *before = a->before ? a->before->facts : NULL;
    a->facts = a->is_fact ? facts_assume(t->scratch, before, a->cond) : before;
    a->has_facts = true;
  }
  return t->assumed ? t->assumed->facts : NULL;
}
