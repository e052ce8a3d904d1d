// The typical value of each integer parameter: from the user's hints, or else a guess.
#include "ast/walk.h"
#include "cost/estimate.h"
#include "support/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
  TYPICAL_ELEMENTS = 1 << 22,
  TYPICAL_SIDE = 1536,
  TYPICAL_PARTS = 8,
  TYPICAL_WINDOW = 5,
  TYPICAL_REPEATS = 50
};

static void set_size(Scenario *sc, Var *var, double value) {
  map_put(sc->arena, &sc->sizes, var, MAKE(sc->arena, double, value));
}

// The field that `a.rows` or `a->rows` names is the array `a_rows`.
static Var *size_named(Arena *a, Func *f, const char *name) {
  int param = func_param_named(f, name);
  if (param >= 0)
    return f->params.at[param].var;
  Text field = {a};
  for (const char *c = name; *c; c++)
    if (!strchr("[]-", *c))
      text_add_bytes(&field, strchr(".>", *c) ? "_" : c, 1);
  EACH (buffer, f->buffers)
    if (buffer.is_field && !strcmp(buffer.var->name, text_string(&field)))
      return buffer.var;
  return NULL;
}

static void read_hints(Scenario *sc, const char *text) {
  Arena *a = sc->arena;
  Func *f = sc->func;
  static const char gaps[] = " \t,;";
  ft_context *ctx = arena_context(a);
  for (text += strspn(text, gaps); *text; text += strspn(text, gaps)) {
    size_t length = strcspn(text, " \t,;=");
    const char *name = arena_substring(a, text, length),
               *equals = text + length + strspn(text + length, " \t");
    Var *size = size_named(a, f, name);
    if (!size || !type_is_integer(size->type))
      fail(ctx, FT_INVALID, "`%s` has no integer parameter `%s`", f->name, name);
    char *end = NULL;
    long long value = *equals == '=' ? strtoll(equals + 1, &end, 10) : 0;
    if (!end || end == equals + 1 || !strchr(gaps, *end))
      fail(ctx, FT_INVALID, "the size of `%s` must be written as in `%s=1024`", name, name);
    set_size(sc, size, (double)value);
    text = end;
  }
}

// What the subscripts of a kernel say of one parameter.
typedef struct {
  Arena *arena;
  Var *param;
  VarList bounded; // iterators whose end is that parameter
  VarList iterators;
  int rank;     // the highest of an array that they index
  bool scales;  // it multiplies an iterator within one subscript, as a stride does
  bool slides;  // one of them is added to an outer iterator, as over a window
  bool shifts;  // it is itself added to an iterator, as padding is
  bool divides; // a loop's bound is divided by it
} Evidence;

static void note_subscript(Evidence *seen, int rank, Expr *subscript) {
  int outer = 0;
  EACH (iterator, seen->iterators) {
    if (!expr_uses(subscript, iterator))
      continue;
    if (CONTAINS(seen->bounded, iterator)) {
      seen->rank = rank > seen->rank ? rank : seen->rank;
      seen->slides |= outer > 0;
    }
    int64_t coefficient;
    Expr *rest;
    bool linear = expr_is_linear_in(seen->arena, subscript, iterator, &coefficient, &rest);
    outer += linear && coefficient != 0;
    if (expr_uses(subscript, seen->param))
      *(linear ? &seen->shifts : &seen->scales) = true;
  }
}

// A dimension with a constant subscript, such as a colour, is taken to be short.
static void note_index(Evidence *seen, ExprList index) {
  int rank = 0;
  EACH (subscript, index)
    rank += subscript->kind != EXPR_CONST;
  EACH (subscript, index)
    note_subscript(seen, rank, subscript);
}

static bool note_load(void *seen, Expr *e) {
  if (e->kind == EXPR_LOAD)
    note_index(seen, e->args);
  return true;
}

// A size that is taken from another, as in (w - k) / stride + 1, is that of a window.
static bool note_bound(void *data, Expr *e) {
  Evidence *seen = data;
  if (e->args.count == 2 && expr_uses(e->args.at[1], seen->param) && e->args.at[1]->depth <= 2) {
    seen->divides |= expr_is_op(e, FT_OP_DIV);
    seen->slides |= expr_is_op(e, FT_OP_SUB) && e->args.at[0]->kind != EXPR_CONST;
  }
  return true;
}

static bool note_stmt(void *data, Stmt *s) {
  Evidence *seen = data;
  if (s->kind == FT_STMT_FOR) {
    PUSH(seen->arena, seen->iterators, s->var);
    walk_expr(&(Walker){.expr = note_bound, .data = seen}, s->end);
    if (expr_uses(s->begin, seen->param) || expr_uses(s->end, seen->param))
      PUSH(seen->arena, seen->bounded, s->var);
  } else if (stmt_is_write(s)) {
    note_index(seen, s->index);
  }
  return true;
}

static bool stmts_count_up_to(StmtList list, Var *param) {
  EACH (s, list)
    if ((s->end && s->end->depth <= 2 && expr_uses(s->end, param)) ||
        stmts_count_up_to(s->body, param) || stmts_count_up_to(s->orelse, param))
      return true;
  return false;
}

// Arrays of a few million elements, whatever their rank; in particular, loops worth optimizing.
static double guess(Arena *a, Func *f, Var *param) {
  Evidence seen = {a, param};
  walk_stmt(&(Walker){note_stmt, note_load, .data = &seen}, f->root);
  if (seen.divides)
    return stmts_count_up_to(f->root->body, param) ? TYPICAL_PARTS : 1;
  if (seen.slides)
    return seen.rank == 1 ? TYPICAL_REPEATS : TYPICAL_WINDOW;
  if (seen.rank == 2)
    return TYPICAL_SIDE;
  if (seen.rank)
    return fmax(round(pow(TYPICAL_ELEMENTS, 1.0 / seen.rank) / 64) * 64, 64);
  if (seen.bounded.count)
    return TYPICAL_REPEATS;
  return seen.scales || seen.shifts ? 1 : 1024;
}

void scenario_read_sizes(Scenario *sc, const char *hints) {
  Arena *a = sc->arena;
  if (hints)
    read_hints(sc, hints);
  EACH (param, sc->func->params) {
    if (!type_is_integer(param.var->type) || map_get(&sc->sizes, param.var))
      continue;
    set_size(sc, param.var, guess(a, sc->func, param.var));
    map_put(a, &sc->guessed, param.var, param.var);
  }
}

void scenario_take_arguments(Scenario *sc, const Value *args) {
  for (int i = 0; i < sc->func->params.count; i++)
    if (type_is_integer(sc->func->params.at[i].var->type))
      set_size(sc, sc->func->params.at[i].var, (double)args[i].i);
}
