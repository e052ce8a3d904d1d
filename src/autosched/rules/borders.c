// The first and last rows of an image often have loops of their own. Where a pipeline hands that
// image on, such a loop has no iterator that follows the rows, and would break the chain of stages.
// It gets a loop over its one row, which it keeps only if a chain then takes it in.
#include "ast/walk.h"
#include "autosched/rules/stages.h"
#include "cost/cost.h"
#include "schedule/stages/row_loop.h"

#include <ft/stages.h>

enum { LARGEST_BORDER = 40 }; // in statements

static bool is_handed_on(const Auto *au, StmtList nests, Var *var) {
  bool is_written = false;
  EACH (nest, nests) {
    if (!stmts_use(STMTS(nest), var) || fixed_row(au->arena, nest, var, var->rank - 2))
      continue;
    if (is_written && stmts_read(STMTS(nest), var))
      return estimate_footprint(auto_scenario(au), nest, var) > (double)au->target->l2_bytes / 2;
    is_written |= stmts_write(STMTS(nest), var);
  }
  return false;
}

// An image that the nests hand on, and of which the loop uses a fixed row; or null.
static Var *bordered_image(const Auto *au, StmtList nests, Stmt *loop) {
  if (loop->size > LARGEST_BORDER || loop->tag->hidden || stmts_have_marks(STMTS(loop)))
    return NULL;
  EACH (var, vars_free(au->arena, STMTS(loop)))
    if (var->rank > 1 && fixed_row(au->arena, loop, var, var->rank - 2) &&
        is_handed_on(au, nests, var))
      return var;
  return NULL;
}

// A loop that serves both borders is cut first. The new loops are added to `made`.
static void give_row_loops(Auto *au, int id, Var *image, IntList *made) {
  Stmt *loop = auto_find(au, id);
  int dim = image->rank - 2, cut = 0;
  Expr *row = fixed_row(au->arena, loop, image, dim);
  for (; row && cut < loop->body.count; cut++) {
    Expr *own = fixed_row(au->arena, loop->body.at[cut], image, dim);
    if (cut && own && linear_of(au->arena, expr_sub(au->arena, own, row)).terms.count)
      break;
  }
  auto_try(au, "%s is a border of %s, and can go with the row that it belongs to", loop->var->name,
           image->name);
  ft_stmt_pair parts = {auto_selector(au, id)};
  if (cut < loop->body.count)
    parts =
        ft_fission(au->s, parts.first, FT_BEFORE, auto_selector(au, loop->body.at[cut]->tag->id));
  int rows = selector_id(ft_row_loop(au->s, parts.first, image->name, dim));
  if (!auto_keep(au))
    return;
  PUSH(au->arena, *made, rows);
  if (parts.second)
    give_row_loops(au, selector_id(parts.second), image, made);
}

static bool is_in_chain(const Auto *au, int id) {
  return auto_path(au, id).count != 2; // sliding leaves only a test of it
}

bool group_stages_with_borders(Auto *au) {
  StmtList nests = {0};
  EACH (s, auto_func(au)->root->body)
    if (s->kind == FT_STMT_FOR)
      PUSH(au->arena, nests, s);
  IntList made = {0};
  auto_begin(au);
  EACH (nest, nests) {
    Var *image = bordered_image(au, nests, nest);
    if (image)
      give_row_loops(au, nest->tag->id, image, &made);
  }
  if (made.count)
    group_stages(au);
  EACH (id, made)
    if (is_in_chain(au, id))
      return auto_keep(au);
  auto_undo(au);
  return false;
}
