// var_unflatten(var): a local with flat subscripts, as one from malloc has, gets rows. `t[y*w + x]`
// becomes `t[y][x]` where x is proved to lie within the row, so each cell keeps one name. A loop
// that runs flat over all the cells becomes one over rows and one over columns.
#include "analysis/proof.h"
#include "arith/polynomial.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "program/print.h"
#include "schedule/storage/variable.h"
#include "support/number.h"

#include <ft/stages.h>

// A smaller constant stride is more likely that of the fields of a record.
enum { SHORTEST_ROW = 16 };

typedef struct {
  Step *step;
  Stmt *def;
  Var *shaped;
  Expr *rows, *length;
  Stmt *at; // the statement that is being rewritten
} Shaping;

// What multiplies one factor of the subscript, and does not change in the scope.
static Polynomial stride_of(Arena *a, StmtList scope, Polynomial subscript, Expr *factor) {
  Polynomial stride = {0};
  EACH (term, polynomial_divide(a, &subscript, polynomial_of(a, factor))) {
    bool is_fixed = true;
    EACH (other, term.factors)
      is_fixed &= is_invariant_in(a, scope, other);
    stride = is_fixed ? polynomial_add(a, stride, term) : stride;
  }
  return stride;
}

// Takes the stride for the length of a row if the first extent is a whole number of those.
static bool take_length(Arena *a, Shaping *s, Polynomial stride) {
  if (!stride.count || stride.at[0].coefficient < (polynomial_degree(stride) ? 1 : SHORTEST_ROW))
    return false;
  Polynomial rest = polynomial_of(a, s->def->index.at[0]);
  s->rows = polynomial_expr(a, polynomial_divide(a, &rest, stride));
  s->length = polynomial_expr(a, stride);
  return !rest.count;
}

static bool find_length(Arena *a, StmtList scope, Shaping *s) {
  EACH (use, uses_of(a, scope, s->def->var)) {
    Polynomial subscript = polynomial_of(a, use.index.at[0]);
    EACH (term, subscript)
      EACH (factor, term.factors)
        if (!is_invariant_in(a, scope, factor) &&
            take_length(a, s, stride_of(a, scope, subscript, factor)))
          return !stmts_change(scope, s->def->index.at[0]);
  }
  return false;
}

bool var_hides_rows(Arena *a, Stmt *def, StmtList scope) {
  return def->var->rank && def->var->rank < MAX_RANK &&
         find_length(a, scope, &(Shaping){.def = def});
}

// The product of two negative sizes is a valid extent too.
static Expr *magnitude(Arena *a, Expr *size) {
  return expr_max(a, size, expr_scale(a, size, -1));
}

// An array that is accessed has cells, so its two sizes have one sign.
static bool is_in_row(const Shaping *s, Expr *column, Expr *length) {
  Arena *a = s->step->arena;
  Expr *zero = expr_int(a, 0), *has_cells = NULL;
  EACH (sign, EXPRS(expr_int(a, 1), expr_int(a, -1))) {
    Expr *both = expr_and(a, expr_compare(a, FT_OP_GT, expr_mul(a, sign, s->rows), zero),
                          expr_compare(a, FT_OP_GT, expr_mul(a, sign, s->length), zero));
    has_cells = has_cells ? expr_or(a, has_cells, both) : both;
  }
  Expr *is_inside = expr_and(a, expr_compare(a, FT_OP_GE, column, zero),
                             expr_compare(a, FT_OP_LT, column, length));
  return prove(s->step->scratch, s->step->func, s->at, is_inside) ||
         prove(s->step->scratch, s->step->func, s->at,
               expr_or(a, expr_not(a, has_cells), is_inside));
}

static ExprList shaped_index(const Shaping *s, ExprList index) {
  Arena *a = s->step->arena;
  EACH (length, EXPRS(s->length, magnitude(a, s->length))) {
    Polynomial rest = polynomial_of(a, index.at[0]);
    Expr *row = polynomial_expr(a, polynomial_divide(a, &rest, polynomial_of(a, length)));
    Expr *column = polynomial_expr(a, rest);
    int64_t cells, nearest = 0;
    if (expr_is_int(length, &cells))
      nearest = floor_div(linear_of(a, column).constant, cells);
    EACH (carry, EXPRS(expr_int(a, nearest), expr_int(a, nearest - 1), expr_int(a, nearest + 1))) {
      Expr *inside = simplify_expr(a, NULL, expr_sub(a, column, expr_mul(a, carry, length)));
      if (is_in_row(s, inside, length))
        return exprs_splice(a, index, 0, 1,
                            EXPRS(simplify_expr(a, NULL, expr_add(a, row, carry)), inside));
    }
  }
  refuse(s->step, FT_UNPROVED, s->at, "`%s[%s]` may not keep to rows of %s", s->def->var->name,
         print_expr(a, index.at[0]), print_expr(a, s->length));
}

// Flat loops ------------------------------------------------------------------------------------

static bool runs_over_all_cells(const Shaping *s, Stmt *loop) {
  Arena *a = s->step->scratch;
  if (loop->kind != FT_STMT_FOR || loop->step != 1 || !expr_is(loop->begin, 0) ||
      polynomial_of(a, expr_sub(a, loop->end, s->def->index.at[0])).count)
    return false;
  UseList uses = uses_of(a, STMTS(loop), s->def->var);
  EACH (use, uses)
    if (!expr_is_symbol(use.index.at[0], loop->var))
      return false;
  return uses.count > 0;
}

static ExprList index_of_cell(Arena *a, ExprList index, void *cell) {
  return exprs_splice(a, index, 0, 1, *(ExprList *)cell);
}

static Stmt *by_rows(const Shaping *s, Stmt *loop) {
  Step *step = s->step;
  Arena *a = step->arena;
  Expr *row = expr_symbol(a, var_iterator(a, "row")), *length = magnitude(a, s->length);
  Expr *column = expr_symbol(a, var_iterator(a, "column")), *zero = expr_int(a, 0);
  if (loop->marks.parallel || loop->marks.vector_width || loop->marks.unroll)
    refuse(step, FT_UNSUPPORTED, loop, "a marked loop runs flat over `%s`", s->shaped->name);
  StmtList body =
      stmts_redirect(a, loop->body, s->def->var, s->shaped, index_of_cell, &EXPRS(row, column));
  body = stmts_substitute(a, body, loop->var, expr_add(a, expr_mul(a, row, length), column));
  Stmt *inner = stmt_for(a, tag_derive(&step->tags, "var_unflatten.1", loop->tag, NULL),
                         column->var, zero, length, body);
  return stmt_for(a, tag_derive(&step->tags, "var_unflatten.0", loop->tag, NULL), row->var, zero,
                  magnitude(a, s->rows), STMTS(inner));
}

// The rewrite -----------------------------------------------------------------------------------

static Expr *shape_load(const Rewriter *r, Expr *e) {
  const Shaping *s = r->data;
  return e->kind == EXPR_LOAD && e->var == s->def->var
             ? expr_load(r->arena, s->shaped, shaped_index(s, e->args))
             : e;
}

static void shape_stmt(const Rewriter *r, Stmt *old, StmtList *out) {
  Shaping *s = r->data;
  if (runs_over_all_cells(s, old)) {
    PUSH(r->arena, *out, by_rows(s, old));
    return;
  }
  s->at = old;
  struct ft_stmt fields = *rewrite_own_exprs(r, old);
  if (stmt_is_write(old) && old->var == s->def->var) {
    fields.var = s->shaped;
    fields.index = shaped_index(s, fields.index);
  }
  fields.body = rewrite_stmts(r, old->body);
  fields.orelse = rewrite_stmts(r, old->orelse);
  PUSH(r->arena, *out, stmt_new(r->arena, fields));
}

static void run(Step *step) {
  Arena *a = step->arena;
  Shaping s = {step, require_local(step, &step->args[0])};
  Var *var = s.def->var;
  StmtList scope = var_scope(step, s.def);
  require_unshared(step, scope, var);
  if (!var_hides_rows(a, s.def, scope) || !find_length(a, scope, &s))
    refuse(step, FT_INVALID, s.def, "the subscripts of `%s` show no rows that fill it", var->name);
  struct ft_stmt def = *s.def;
  def.var = s.shaped = var_new(a, VAR_LOCAL, var->name, var->type, var->rank + 1);
  def.index = exprs_splice(a, def.index, 0, 1, EXPRS(magnitude(a, s.rows), magnitude(a, s.length)));
  StmtList list = stmt_list(a, stmt_new(a, def));
  StmtList shaped = rewrite_stmts(&(Rewriter){a, &s, shape_load, shape_stmt}, scope);
  APPEND(a, list, stmts_drop_prefetches(a, stmts_drop_promises(a, shaped, var), var));
  step_replace_run(step, s.def, scope.count + 1, list);
}

Primitive var_unflatten_step = {
    .name = "var_unflatten",
    .help = "Gives rows to a local whose subscripts are flat: t[y*w + x] becomes t[y][x].",
    .params = {{"var", ARG_VAR}},
    .run = run,
};

void ft_var_unflatten(ft_schedule *s, const char *var) {
  APPLY(s, var_unflatten, {var});
}
