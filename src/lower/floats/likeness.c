// Value numbering that ignores subscripts and order. A variable is known by its name, which it
// keeps when its layout changes, and in both halves of a gradient. To take too much as alike is
// safe.
#include "lower/floats/likeness.h"

#include <math.h>

static Kind *standing_for(Kind *kind) {
  while (kind->merged)
    kind = kind->merged;
  return kind;
}

static Kind *variable_kind(Likeness *l, Var *var) {
  if (!map_get_string(&l->variables, var->name))
    map_put_string(l->arena, &l->variables, var->name, NEW(l->arena, Kind));
  return standing_for(map_get_string(&l->variables, var->name));
}

static Kind *find_kind(Likeness *l, Expr *e) {
  if (!type_is_float(e->type) || e->kind == EXPR_CONST || e->kind == EXPR_SYMBOL)
    return standing_for(&l->number);
  if (e->kind == EXPR_LOAD)
    return variable_kind(l, e->var);
  if (expr_is_op(e, FT_OP_NEG) || expr_is_op(e, FT_OP_CAST))
    return find_kind(l, e->args.at[0]);
  uint64_t operands = 0; // in any order
  bool are_numbers = true;
  EACH (arg, e->args) {
    Kind *kind = find_kind(l, arg);
    operands += hash_bytes(&(uintptr_t){(uintptr_t)kind}, sizeof(uintptr_t));
    are_numbers &= kind == standing_for(&l->number);
  }
  if (are_numbers) // so it may have been folded
    return standing_for(&l->number);
  const void *key = (const void *)(uintptr_t)(hash_mix(operands, e->op) | 1);
  if (!map_get(&l->operations, key))
    map_put(l->arena, &l->operations, key, NEW(l->arena, Kind));
  return standing_for(map_get(&l->operations, key));
}

const Kind *kind_of(Likeness *l, Expr *e) {
  return find_kind(l, e);
}

// As padding is, and the start of a sum or a maximum.
static bool is_filler(Expr *e) {
  return e->kind == EXPR_CONST && (e->value.f == 0 || !isfinite(e->value.f));
}

// Returns whether that was news. The variable's kind is the one that stays: otherwise `y = f(y)`
// would give `f(y)` a new kind in every round.
static bool learn(Likeness *l, Stmt *store) {
  if (!type_is_float(store->value->type) || is_filler(store->value))
    return false;
  Kind *value = find_kind(l, store->value), *variable = variable_kind(l, store->var);
  if (value != variable)
    value->merged = variable;
  return value != variable;
}

Likeness *likeness_new(Arena *a, StmtList stores) {
  Likeness *l = MAKE(a, Likeness, a);
  for (bool has_news = true; has_news;) {
    has_news = false;
    EACH (store, stores)
      has_news |= learn(l, store);
  }
  return l;
}
