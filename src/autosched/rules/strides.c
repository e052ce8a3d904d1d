// A stride that is a parameter makes every vector a gather, though it is nearly always 1, or a
// small number that the hints give. The nest gets a version for that value, chosen at run time.
#include "ast/walk.h"
#include "autosched/auto.h"
#include "cost/cost.h"
#include "support/text.h"

#include <math.h>

enum { LARGEST_NEST = 200, MOST_VERSIONED = 8, LEAST_TRIPS = 8 };

typedef struct {
  const Scenario *sc;
  Stmt *nest;
  VarList params;
} StrideSearch;

static Expr *without_casts(Expr *e) {
  while (expr_is_op(e, FT_OP_CAST) || expr_is_op(e, FT_OP_FIT))
    e = e->args.at[0];
  return e;
}

// Whether the factor is a parameter whose typical value lets vectors be loaded whole.
static void note_factor(StrideSearch *search, Expr *factor) {
  factor = without_casts(factor);
  const double *value =
      factor->kind == EXPR_SYMBOL ? map_get(&search->sc->sizes, factor->var) : NULL;
  if (value && *value && fabs(*value) <= WIDEST_SHUFFLE && !CONTAINS(search->params, factor->var))
    PUSH(search->sc->arena, search->params, factor->var);
}

static bool is_long_loop(const StrideSearch *search, Expr *e) {
  e = without_casts(e);
  Stmt *loop = e->kind == EXPR_SYMBOL ? stmt_find_def(search->nest, e->var) : NULL;
  return loop && loop->kind == FT_STMT_FOR && loop_typical_trips(search->sc, loop) >= LEAST_TRIPS;
}

static bool note_product(void *data, Expr *e) {
  for (int side = 0; side < 2 && expr_is_op(e, FT_OP_MUL); side++)
    if (is_long_loop(data, e->args.at[side]))
      note_factor(data, e->args.at[!side]);
  return e->kind != EXPR_LOAD;
}

// The stride may also have become that of a recovered dimension.
static void note_index(StrideSearch *search, Var *array, ExprList index) {
  if (!index.count)
    return;
  walk_expr(&(Walker){.expr = note_product, .data = search}, LAST(index));
  const Buffer *buffer = func_buffer(search->sc->func, array);
  int d = last_moving_dimension(index);
  if (buffer && index.at[d]->kind != EXPR_CONST)
    note_factor(search, buffer->strides.at[d]);
}

static bool note_load(void *search, Expr *e) {
  if (e->kind == EXPR_LOAD)
    note_index(search, e->var, e->args);
  return true;
}

static bool reads_arrays(Expr *e) {
  EACH (arg, e->args)
    if (reads_arrays(arg))
      return true;
  return e->kind == EXPR_LOAD && e->var->rank;
}

static bool note_store(void *search, Stmt *s) {
  if (stmt_is_write(s))
    note_index(search, s->var, s->index);
  // As in `int at = x * stride - pad`.
  if (s->kind == FT_STMT_STORE && s->var->kind == VAR_LOCAL && !s->var->rank &&
      type_is_integer(s->var->type) && !reads_arrays(s->value))
    walk_expr(&(Walker){.expr = note_product, .data = search}, s->value);
  return true;
}

static bool make_versions(Auto *au, Stmt *nest) {
  Arena *a = au->arena;
  StrideSearch search = {auto_scenario(au), nest};
  if (nest->size > LARGEST_NEST || nest->tag->hidden || stmts_have_marks(STMTS(nest)))
    return false;
  walk_stmt(&(Walker){note_store, note_load, .data = &search}, nest);
  StringList tests = {0};
  EACH (param, search.params)
    PUSH(a, tests,
         format(a, "%s == %.0f", param->name, *(double *)map_get(&search.sc->sizes, param)));
  if (!tests.count)
    return false;
  auto_try(au, "%s gets a version for its usual strides, which can load whole vectors",
           nest->var->name);
  ft_specialize(au->s, auto_selector(au, nest->tag->id), join(a, tests, " && "));
  return auto_keep(au);
}

void rule_strides(Auto *au) {
  int made = 0;
  EACH (nest, outermost_loops(au->arena, auto_func(au)->root->body))
    made += made < MOST_VERSIONED && make_versions(au, nest);
}
