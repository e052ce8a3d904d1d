#include "schedule/device/contraction.h"

#include "arith/bound.h"
#include "ast/invariant.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "support/number.h"

static Expr *inline_scalar(const Rewriter *r, Expr *e) {
  Expr *value = e->kind == EXPR_LOAD ? map_get(r->data, e->var) : NULL;
  if (value)
    return value;
  bool widens =
      e->type == FT_I64 && expr_is_op(e, FT_OP_CAST) && type_is_integer(e->args.at[0]->type);
  return widens ? expr_index(r->arena, e) : e;
}

// Notes the values of the scalars that the list declares and sets. False if it does anything else.
static bool read_scalars(const Rewriter *inliner, StmtList list) {
  EACH (s, list) {
    if (s->kind == FT_STMT_VAR_DEF && !s->var->rank)
      map_put(inliner->arena, inliner->data, s->var, expr_load(inliner->arena, s->var, s->index));
    else if (s->kind == FT_STMT_STORE && map_get(inliner->data, s->var))
      map_put(inliner->arena, inliner->data, s->var, rewrite_expr(inliner, s->value));
    else if (s->kind != FT_STMT_BLOCK || !read_scalars(inliner, s->body))
      return false;
  }
  return true;
}

// Goes down loops that hold one statement, after scalars of their own, to a reduction.
static Stmt *read_sum(Arena *a, Stmt *s, StmtList *loops) {
  Map values = {0};
  Rewriter inliner = {a, &values, inline_scalar};
  for (; s->kind == FT_STMT_FOR && s->body.count; s = LAST(s->body)) {
    PUSH(a, *loops, s);
    if (!read_scalars(&inliner, SLICE(s->body, 0, s->body.count - 1)))
      return NULL;
  }
  return s->kind == FT_STMT_REDUCE_TO && !map_get(&values, s->var) ? rewrite_own_exprs(&inliner, s)
                                                                   : NULL;
}

static const char *read_loops(Arena *a, Contraction *c, Stmt *nest) {
  StmtList loops = {0}, body = stmt_list(a, nest);
  c->update = read_sum(a, nest, &loops);
  EACH (loop, c->update ? loops : (StmtList){0})
    PUSH(a, *(exprs_use(c->update->index, loop->var) ? &c->outer : &c->sums), loop);
  if (c->update)
    return NULL;
  for (; body.count == 1 && body.at[0]->kind == FT_STMT_FOR; body = body.at[0]->body)
    PUSH(a, c->outer, body.at[0]);
  int at = 0;
  while (at < body.count && body.at[at]->kind != FT_STMT_FOR)
    at++;
  c->update = at < body.count ? read_sum(a, body.at[at], &c->sums) : NULL;
  if (!c->update)
    return "its loops do not lead to one reduction";
  c->before = SLICE(body, 0, at);
  c->after = SLICE(body, at + 1, body.count);
  EACH (subscript, c->update->index)
    if (expr_uses_loops(subscript, c->sums))
      return "its inner loops do not sum into one cell";
  return NULL;
}

static bool note_load(void *data, Expr *e) {
  const Rewriter *r = data;
  if (e->kind == EXPR_LOAD)
    PUSH(r->arena, *(ExprList *)r->data, e);
  return e->kind != EXPR_LOAD;
}

static ExprList loads_of(Arena *a, Expr *e) {
  ExprList loads = {0};
  walk_expr(&(Walker){.expr = note_load, .data = &(Rewriter){a, &loads}}, e);
  return loads;
}

// The loads that use `across` are those of the columns. A loop gives rows if none of them uses it.
static const char *sort_loops(Arena *a, Contraction *c, Stmt *across) {
  ExprList loads = loads_of(a, c->update->value);
  EACH (loop, c->outer) {
    bool is_used[SIDES] = {false};
    EACH (load, loads)
      is_used[expr_uses(load, across->var)] |= expr_uses(load, loop->var);
    PUSH(a, *(is_used[ROWS] == is_used[COLUMNS] ? &c->batch : &c->sides[is_used[COLUMNS]]), loop);
  }
  return c->sums.count && c->sides[ROWS].count && c->sides[COLUMNS].count
             ? NULL
             : "its term has no factors that rows and columns share";
}

// What `e` only converts, if that is a load and no wider, or anything narrower; else null.
static Expr *narrow_source(Expr *e, size_t size) {
  if (e->kind == EXPR_LOAD)
    return ft_type_size(e->type) <= size ? e : NULL;
  bool converts =
      expr_is_op(e, FT_OP_CAST) || expr_is_op(e, FT_OP_FIT) || expr_is_op(e, FT_OP_FROM_BITS) ||
      (expr_is_op(e, FT_OP_SHL) && LAST(e->args)->kind == EXPR_CONST) || expr_is_op(e, FT_OP_NEG);
  Expr *source = converts ? narrow_source(e->args.at[0], size) : NULL;
  bool is_narrower = e->type != FT_BOOL && ft_type_size(e->type) < size;
  return is_narrower && (!source || ft_type_size(source->type) > ft_type_size(e->type)) ? e
                                                                                        : source;
}

static Expr *add_factor(Arena *a, Contraction *c, Side side, Expr *value) {
  EACH (factor, c->factors)
    if (expr_equal(factor.value, value))
      return expr_symbol(a, factor.symbol);
  Factor factor = {side, value, var_new(a, VAR_PARAM, "factor", value->type, 0)};
  ExprList loads = loads_of(a, value);
  EACH (loop, c->sums)
    if (loads.count && loads.at[0]->args.count && expr_uses(LAST(loads.at[0]->args), loop->var) &&
        !expr_uses_loops(LAST(loads.at[0]->args), c->sides[side]))
      factor.runs_along = loop;
  PUSH(a, c->factors, factor);
  return expr_symbol(a, factor.symbol);
}

// Null if something that both sides change is not arithmetic.
static Expr *find_factors(Arena *a, Contraction *c, Expr *e) {
  bool has_rows = expr_uses_loops(e, c->sides[ROWS]),
       has_columns = expr_uses_loops(e, c->sides[COLUMNS]);
  if (expr_is_speculable(e) && !has_rows && !has_columns && !expr_uses_loops(e, c->sums) &&
      !expr_uses_loops(e, c->batch))
    return e;
  Expr *source = narrow_source(e, ft_type_size(e->type));
  if ((!has_rows || !has_columns) && (!source || source == e))
    return add_factor(a, c, has_columns ? COLUMNS : ROWS, e);
  ExprList args = LIST_COPY(a, e->args);
  bool is_lazy = expr_is_op(e, FT_OP_SELECT) || expr_is_op(e, FT_OP_AND) || expr_is_op(e, FT_OP_OR);
  for (int i = 0; i < args.count; i++) {
    // A factor is computed for every term, so it must not be one that the kernel may skip.
    bool may_be_skipped = is_lazy && i && !expr_is_speculable(args.at[i]);
    if (e->kind != EXPR_OP || may_be_skipped || !(args.at[i] = find_factors(a, c, args.at[i])))
      return NULL;
  }
  return expr_with_args(a, e, args);
}

// Each row has columns, and its first and last move by at most one from row to row. So every column
// between the extremes belongs to some row, and its factors exist.
static Stmt *widest_columns(Arena *a, Facts *known, Stmt *rows, Stmt *columns) {
  struct ft_stmt all = *columns;
  EACH (bound, EXPRS(columns->begin, columns->end)) {
    int64_t slope;
    if (!expr_is_linear_in(a, bound, rows->var, &slope, NULL) || slope < -1 || slope > 1)
      return NULL;
  }
  all.begin = bound_over_loops(a, columns->begin, STMTS(rows), false);
  all.end = bound_over_loops(a, columns->end, STMTS(rows), true);
  bool is_dense = rows->step == 1 && columns->step == 1 && all.begin && all.end &&
                  facts_prove(a, facts_in_loop(a, known, rows),
                              expr_compare(a, FT_OP_LT, columns->begin, columns->end));
  return is_dense ? stmt_new(a, all) : NULL;
}

static bool is_known_before(Expr *e, const Map *changing) {
  if (e->kind == EXPR_LOAD || e->kind == EXPR_SYMBOL)
    return !map_get(changing, e->var) && !e->var->rank && e->var->kind != VAR_BUFFER;
  EACH (arg, e->args)
    if (!is_known_before(arg, changing))
      return false;
  return e->kind == EXPR_CONST ||
         (e->kind == EXPR_OP &&
          (!op_divides(e->op) || expr_is_speculable(e) || LAST(e->args)->kind == EXPR_CONST));
}

static const char *check_bounds(Arena *a, Facts *known, Contraction *c, Stmt *nest) {
  Map changing = {0};
  note_changing(a, &changing, STMTS(nest));
  Stmt *rows = c->sides[ROWS].at[0], *columns = c->sides[COLUMNS].at[0];
  if (c->sides[ROWS].count == 1 && c->sides[COLUMNS].count == 1 &&
      expr_uses(loop_trips(a, columns), rows->var))
    c->widest = widest_columns(a, known, rows, columns);
  StmtList loops = LIST_COPY(a, c->outer);
  APPEND(a, loops, c->sums);
  EACH (loop, loops) {
    Stmt *bounds = c->widest && loop == columns ? c->widest : loop;
    if (!is_known_before(bounds->begin, &changing) || !is_known_before(bounds->end, &changing))
      return "the bounds of its loops are not known before it starts";
  }
  return NULL;
}

static Contraction with_columns(Arena *a, Facts *known, Contraction c, Stmt *nest, Stmt *across) {
  if ((c.obstacle = sort_loops(a, &c, across)))
    return c;
  c.term = find_factors(a, &c, c.update->value);
  if (!c.term || !expr_is_speculable(c.term))
    c.obstacle = "its term is not plain arithmetic on factors of the rows and of the columns";
  else
    c.obstacle = check_bounds(a, known, &c, nest);
  return c;
}

static bool result_lies_along(const Contraction *c, Stmt *loop) {
  Stmt *write = c->update;
  EACH (s, c->after)
    write = stmt_is_write(s) && s->var->rank ? s : write;
  return write->index.count && expr_uses(LAST(write->index), loop->var);
}

// The columns are best the loop along which the result lies, and else the innermost that will do.
Contraction read_contraction(Arena *a, Facts *known, Stmt *nest) {
  Contraction loops = {0}, best = {.obstacle = "its result is a single cell"};
  if ((loops.obstacle = read_loops(a, &loops, nest)))
    return loops;
  if (stmts_change(nest->body, loops.update->value))
    return (Contraction){.obstacle = "it changes its own factors"};
  if (stmts_have_effects(nest->body) || stmts_jump_out(nest->body))
    return (Contraction){.obstacle = "it has an assertion, a call or a jump"};
  bool is_dense = false;
  EACH (across, loops.outer) {
    Contraction c = with_columns(a, known, loops, nest, across);
    if (best.obstacle || (!c.obstacle && (!is_dense || result_lies_along(&c, across)))) {
      best = c;
      is_dense = !c.obstacle && result_lies_along(&c, across);
    }
  }
  return best;
}

static bool has_factor_along(const Contraction *c, Stmt *loop) {
  EACH (factor, c->factors)
    if (factor.runs_along == loop)
      return true;
  return false;
}

StmtList loops_of_a_step(Arena *a, Facts *known, const Contraction *c) {
  enum { LONG_ENOUGH = 64 };
  int best = 0;
  int64_t most = -1;
  for (int i = 0; i < c->sums.count; i++) {
    int64_t rank = 2 * min64(loop_max_trips(a, known, c->sums.at[i]), LONG_ENOUGH) +
                   has_factor_along(c, c->sums.at[i]);
    best = rank >= most ? i : best;
    most = max64(most, rank);
  }
  bool takes_rest = !has_factor_along(c, c->sums.at[best]) && has_factor_along(c, LAST(c->sums));
  EACH (loop, SLICE(c->sums, best + 1, c->sums.count))
    takes_rest &= expr_is_int(loop_trips(a, loop), NULL);
  return SLICE(c->sums, best, takes_rest ? c->sums.count : best + 1);
}

Expr *term_of(Arena *a, const Contraction *c, ExprList factors) {
  VarList symbols = {0};
  EACH (factor, c->factors)
    PUSH(a, symbols, factor.symbol);
  return expr_substitute_all(a, c->term, symbols, factors);
}
