// The typical value of each integer parameter: from the user's hints, or else a guess.
#include "ast/walk.h"
#include "cost/estimate.h"
#include "support/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
  TYPICAL_ELEMENTS = 1 << 22,
  TYPICAL_SIDE = 2048, // a power of two, at which rows collide in the caches
  TYPICAL_PARTS = 8,
  TYPICAL_GROUP = 32,
  TYPICAL_WINDOW = 5,
  TYPICAL_REPEATS = 50,
  TYPICAL_STRIDE = 1024,
  MOST_GUESSES = 64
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
    if ((buffer.is_field || buffer.global) && !strcmp(buffer.var->name, text_string(&field)))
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

static bool stmts_count_up_to(StmtList list, Var *param) {
  EACH (s, list)
    if ((s->end && s->end->depth <= 2 && expr_uses(s->end, param)) ||
        stmts_count_up_to(s->body, param) || stmts_count_up_to(s->orelse, param))
      return true;
  return false;
}

static bool divides_by(Expr *e, Var *param) {
  EACH (arg, e->args)
    if (divides_by(arg, param))
      return true;
  return e->kind == EXPR_OP && op_divides(e->op) && expr_uses(e->args.at[1], param);
}

// As in `for (g = 0; g < n / size; g++) for (k = 0; k < size; k++)`.
static bool is_size_of_groups(StmtList list, Var *param) {
  EACH (s, list)
    if ((s->end && divides_by(s->end, param) && stmts_count_up_to(s->body, param)) ||
        is_size_of_groups(s->body, param) || is_size_of_groups(s->orelse, param))
      return true;
  return false;
}

// What the subscripts of a kernel say of one parameter.
typedef struct {
  const Scenario *sc;
  Var *param;
  VarList bounded;              // iterators whose end is that parameter
  VarList iterators, in_groups; // all, and those that run over a group
  int rank;                     // the highest of an array that they index
  bool in_layer;                // the statement being read is a sum with just one matrix
  bool spans_matrix;            // they index that matrix
  bool scales;                  // it multiplies an iterator within one subscript, as a stride does
  bool slides;                  // one of them is added to an outer iterator, as over a window
  bool shifts;                  // it is itself added to an iterator, as padding is
  double limit;                 // the least constant extent along which they move
  bool fills;                   // one of them is the whole subscript there
  bool divides;                 // a loop's bound is divided by it
  bool groups;                  // an iterator is divided by it, within a subscript
} Evidence;

static void note_subscript(Evidence *seen, int rank, Expr *subscript) {
  int outer = 0;
  seen->groups |= divides_by(subscript, seen->param);
  EACH (iterator, seen->iterators) {
    if (!expr_uses(subscript, iterator))
      continue;
    if (CONTAINS(seen->bounded, iterator)) {
      seen->rank = rank > seen->rank ? rank : seen->rank;
      seen->spans_matrix |= rank == 2 && seen->in_layer;
      seen->slides |= outer > 0;
    }
    int64_t coefficient;
    Expr *rest;
    bool linear = expr_is_linear_in(seen->sc->arena, subscript, iterator, &coefficient, &rest);
    outer += linear && coefficient != 0;
    if (expr_uses(subscript, seen->param))
      *(linear ? &seen->shifts : &seen->scales) = true;
  }
}

// A constant extent bounds the loops that move along it, and is their length if they do so alone.
static void note_extent(Evidence *seen, Expr *subscript, Expr *extent) {
  int64_t length;
  if (!extent || !expr_is_int(extent, &length) || (double)length > seen->limit)
    return;
  Linear form = linear_of(seen->sc->arena, subscript);
  EACH (term, form.terms) {
    if (term.atom->kind == EXPR_SYMBOL && CONTAINS(seen->bounded, term.atom->var)) {
      seen->fills = ((double)length == seen->limit && seen->fills) ||
                    (form.terms.count == 1 && term.coefficient == 1);
      seen->limit = (double)length;
    }
  }
}

// A dimension with a constant subscript, such as a colour, is taken to be short. So is a group.
static void note_index(Evidence *seen, Var *array, ExprList index) {
  int rank = 0;
  EACH (subscript, index)
    rank += subscript->kind != EXPR_CONST &&
            !(subscript->kind == EXPR_SYMBOL && CONTAINS(seen->in_groups, subscript->var));
  const Buffer *buffer = func_buffer(seen->sc->func, array);
  if (buffer && rank)
    seen->scales |= expr_uses(buffer->strides.at[last_moving_dimension(index)], seen->param);
  for (int d = 0; d < index.count; d++) {
    note_subscript(seen, rank, index.at[d]);
    note_extent(seen, index.at[d], buffer ? buffer->extents.at[d] : NULL);
  }
}

static bool note_load(void *seen, Expr *e) {
  if (e->kind == EXPR_LOAD)
    note_index(seen, e->var, e->args);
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

static int count_matrices(Expr *e) {
  int count = e->kind == EXPR_LOAD && e->args.count == 2;
  EACH (arg, e->args)
    count += count_matrices(arg);
  return count;
}

static bool note_stmt(void *data, Stmt *s) {
  Evidence *seen = data;
  seen->in_layer =
      s->kind == FT_STMT_REDUCE_TO && (s->index.count == 2) + count_matrices(s->value) == 1;
  if (s->kind == FT_STMT_FOR) {
    PUSH(seen->sc->arena, seen->iterators, s->var);
    Expr *size = expr_is_op(s->end, FT_OP_CAST) ? s->end->args.at[0] : s->end;
    if ((size->kind == EXPR_SYMBOL || size->kind == EXPR_LOAD) &&
        is_size_of_groups(seen->sc->func->root->body, size->var))
      PUSH(seen->sc->arena, seen->in_groups, s->var);
    walk_expr(&(Walker){.expr = note_bound, .data = seen}, s->end);
    if (expr_uses(s->begin, seen->param) || expr_uses(s->end, seen->param))
      PUSH(seen->sc->arena, seen->bounded, s->var);
  } else if (stmt_is_write(s)) {
    note_index(seen, s->var, s->index);
  }
  return true;
}

// Arrays of a few million elements, whatever their rank; in particular, loops worth optimizing.
static double guess_from(Evidence seen) {
  Func *f = seen.sc->func;
  Var *param = seen.param;
  if (is_size_of_groups(f->root->body, param))
    return TYPICAL_GROUP;
  if (seen.divides)
    return stmts_count_up_to(f->root->body, param) ? TYPICAL_PARTS : 1;
  if (seen.slides)
    return seen.rank == 1 ? TYPICAL_REPEATS : TYPICAL_WINDOW;
  // The weights of a layer are as large for a batch of inputs as for one.
  if (seen.rank == 2 || (seen.rank == 3 && seen.spans_matrix))
    return TYPICAL_SIDE;
  if (seen.rank)
    return fmax(round(pow(TYPICAL_ELEMENTS, 1.0 / seen.rank) / 64) * 64, 64);
  if (seen.bounded.count)
    return TYPICAL_REPEATS;
  if (seen.groups)
    return TYPICAL_GROUP;
  return seen.scales || seen.shifts ? 1 : NAN;
}

// A size that bounds no loop and is in no subscript is taken to be the length of a row, if it is a
// parameter. It may as well be a flag, so no branch is decided by it.
static void guess(Scenario *sc, Var *size) {
  Evidence seen = {sc, size, .limit = INFINITY};
  walk_stmt(&(Walker){note_stmt, note_load, .data = &seen}, sc->func->root);
  double value = guess_from(seen);
  if (isnan(value))
    PUSH(sc->arena, sc->flags, size);
  if (isnan(value) && func_param_named(sc->func, size->name) < 0)
    return;
  value = isnan(value) ? TYPICAL_STRIDE : value;
  set_size(sc, size,
           seen.fills && !seen.divides && !seen.slides ? seen.limit : fmin(value, seen.limit));
  map_put(sc->arena, &sc->guessed, size, size);
}

// An integer that the kernel only reads, at one place: a field or a global.
static bool is_outside_size(const Scenario *sc, const Buffer *buffer) {
  bool is_single = !buffer->var->rank || (buffer->is_field && buffer->var->rank == 1);
  return is_single && type_is_integer(buffer->var->type) &&
         !stmts_write(sc->func->root->body, buffer->var);
}

static bool note_varying_load(void *data, Expr *e) {
  Expr **size = data;
  if (*size && e->kind == EXPR_LOAD && e->var == (*size)->var && e->args.count &&
      e->args.at[0]->kind != EXPR_CONST)
    *size = NULL;
  return true;
}

// Not so a field of many structs, such as the length of each row.
static bool is_read_in_one_place(const Scenario *sc, Var *var) {
  Expr *size = &(struct ft_expr){.var = var};
  walk_stmt(&(Walker){.expr = note_varying_load, .data = &size}, sc->func->root);
  return size;
}

// The value of a global's initializer, or NaN.
static double initial_value(const Buffer *buffer) {
  const void *data = buffer->data         ? buffer->data
                     : buffer->definition ? buffer->definition->initial
                                          : NULL;
  return data && !buffer->var->rank ? (double)value_load(buffer->var->type, data).i : NAN;
}

// The integers that are set once, outside all loops, to what the hints do not tell.
static void guess_locals(Scenario *sc, StmtList list, Map *writes) {
  EACH (s, list) {
    if (s->kind == FT_STMT_STORE && s->var->kind == VAR_LOCAL && !s->var->rank &&
        type_is_integer(s->var->type) && map_get_int(writes, s->var) == 1 &&
        isnan(estimate(sc, (StmtList){0}, s->value)) && sc->guessed.count < MOST_GUESSES) {
      guess(sc, s->var);
      scenario_set_func(sc, sc->func);
    }
    if (!stmt_is_loop(s)) {
      guess_locals(sc, s->body, writes);
      guess_locals(sc, s->orelse, writes);
    }
  }
}

void scenario_read_sizes(Scenario *sc, const char *hints) {
  if (hints)
    read_hints(sc, hints);
  EACH (param, sc->func->params)
    if (type_is_integer(param.var->type) && !map_get(&sc->sizes, param.var))
      guess(sc, param.var);
  EACH (buffer, sc->func->buffers) {
    if (map_get(&sc->sizes, buffer.var) || !is_outside_size(sc, &buffer))
      continue;
    if (initial_value(&buffer) > 0)
      set_size(sc, buffer.var, initial_value(&buffer));
    else if (is_read_in_one_place(sc, buffer.var))
      guess(sc, buffer.var);
  }
  Map writes = {0};
  EACH (s, stmts_flatten(sc->arena, sc->func->root->body))
    if (stmt_is_write(s))
      map_put_int(sc->arena, &writes, s->var, map_get_int(&writes, s->var) + 1);
  scenario_set_func(sc, sc->func);
  guess_locals(sc, sc->func->root->body, &writes);
}

void scenario_take_arguments(Scenario *sc, const Value *args) {
  for (int i = 0; i < sc->func->params.count; i++)
    if (type_is_integer(sc->func->params.at[i].var->type))
      set_size(sc, sc->func->params.at[i].var, (double)args[i].i);
}
