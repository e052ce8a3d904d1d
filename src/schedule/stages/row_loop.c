// row_loop(S, var): a statement that uses one fixed row of an array, as a border does, gets a loop
// of one trip over that row, and can then be a stage of a chain. The iterator only ever has the
// value of the subscript that it replaces, so nothing changes.
#include "schedule/stages/row_loop.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/storage/variable.h"

#include <ft/stages.h>

enum { FARTHEST_NEIGHBOUR = 8 };

typedef struct {
  int rank, dim;
  Expr *row, *iterator;
} Row;

Expr *fixed_row(Arena *a, Stmt *s, Var *var, int dim) {
  UseList uses = uses_of(a, STMTS(s), var);
  if (!uses.count)
    return NULL;
  Use chosen = uses.at[0];
  EACH (use, uses)
    chosen = chosen.load && !use.load ? use : chosen;
  Expr *row = chosen.index.at[dim];
  return expr_is_speculable(row) && is_invariant_in(a, STMTS(s), row) ? row : NULL;
}

// Neighbouring rows, and the same rows of other arrays, follow the iterator too.
static ExprList index_by_iterator(Arena *a, const Row *row, ExprList index) {
  if (index.count != row->rank)
    return index;
  Linear distance = linear_of(a, expr_sub(a, index.at[row->dim], row->row));
  if (distance.terms.count || distance.constant < -FARTHEST_NEIGHBOUR ||
      distance.constant > FARTHEST_NEIGHBOUR)
    return index;
  return exprs_splice(a, index, row->dim, 1,
                      EXPRS(expr_offset(a, row->iterator, distance.constant)));
}

static Expr *move_load(const Rewriter *r, Expr *e) {
  return e->kind == EXPR_LOAD
             ? expr_load(r->arena, e->var, index_by_iterator(r->arena, r->data, e->args))
             : e;
}

static void move_store(const Rewriter *r, Stmt *s, StmtList *out) {
  struct ft_stmt fields = *rewrite_parts(r, s);
  if (stmt_is_write(s))
    fields.index = index_by_iterator(r->arena, r->data, fields.index);
  PUSH(r->arena, *out, stmt_new(r->arena, fields));
}

static void run(Step *step) {
  Arena *a = step->arena;
  Stmt *nest = step->args[0].stmt;
  Var *var = step->args[1].var;
  require_used_from_outside(step, nest, var);
  Row row = {var->rank, require_dimension(step, var, step->args[2].number)};
  if (!(row.row = fixed_row(a, nest, var, row.dim)))
    refuse(step, FT_INVALID, nest, "`%s` does not keep to one row of `%s`", step_name(step, nest),
           var->name);
  if (stmts_jump_out(STMTS(nest)))
    refuse(step, FT_UNSUPPORTED, nest, "a jump leaves `%s`", step_name(step, nest));
  row.iterator = expr_symbol(a, var_iterator(a, step_fresh_name(step, "row")));
  StmtList body = rewrite_stmts(&(Rewriter){a, &row, move_load, move_store}, STMTS(nest));
  Stmt *loop = stmt_for(a, tag_derive(&step->tags, "row_loop", nest->tag, NULL), row.iterator->var,
                        row.row, expr_offset(a, row.row, 1), body);
  step_replace(step, nest, STMTS(loop));
  step_result(step, loop);
}

Primitive row_loop_step = {
    .name = "row_loop",
    .help = "Puts a loop of one trip around a loop that uses one fixed row of an array, so that it "
            "can be a stage of overlap or slide.",
    .params = {{"loop", ARG_LOOP}, {"var", ARG_VAR}, {"dim", ARG_INT, .optional = true}},
    .results = {"loop"},
    .run = run,
};

const char *ft_row_loop(ft_schedule *s, const char *loop, const char *var, int dim) {
  return APPLY(s, row_loop, {loop}, {var}, {.number = dim}).at[0];
}
