// In a sweep where each cell waits for its neighbours, as in Gauss-Seidel, only the cells of a
// diagonal are independent. If the sweep is repeated, it pays to keep the arrays by diagonals for
// the while, so that those cells fill whole vectors.
#include "ast/uses.h"
#include "ast/walk.h"
#include "autosched/tile/wavefront.h"
#include "cost/cost.h"

#include <ft/affine.h>

// The copies in and out take about as long as a few sweeps.
enum { LEAST_REPEATS = 8, SHORTEST_SIDE = 64 };

static Stmt *sole_loop_in(Stmt *loop) {
  Stmt *inner = loop && loop->body.count == 1 ? loop->body.at[0] : NULL;
  return inner && inner->kind == FT_STMT_FOR && inner->step == 1 && !inner->tag->hidden ? inner
                                                                                        : NULL;
}

static bool is_near(Arena *a, Expr *subscript, Stmt *loop) {
  return !linear_of(a, expr_sub(a, subscript, expr_symbol(a, loop->var))).terms.count;
}

// Whether it is used only at constant distances from `[row][column]`.
static bool is_grid(Arena *a, Var *var, Stmt *rows, Stmt *columns) {
  if (var->rank != 2 || stmt_find_def(rows, var))
    return false;
  EACH (use, uses_of(a, columns->body, var))
    if (!is_near(a, use.index.at[0], rows) || !is_near(a, use.index.at[1], columns))
      return false;
  return true;
}

static bool is_long_recurrence(const Scenario *sc, Stmt *loop) {
  return loop_typical_trips(sc, loop) >= SHORTEST_SIDE &&
         loop_kind(sc, loop, (StmtList){0}) == LOOP_SERIAL;
}

// The cells of a few rows make up a cache line of the copy, so those rows are copied together.
static void copy_by_lines(Auto *au, const char *copy, const char *direction, Var *var) {
  const char *rows, *columns;
  if (ft_schedule_status(au->s) ||
      ft_schedule_find_all(au->s, format(au->arena, "$cache.%s.0{%s}", direction, copy), &rows,
                           1) != 1 ||
      ft_schedule_find_all(au->s, format(au->arena, "$cache.%s.1{%s}", direction, copy), &columns,
                           1) != 1)
    return;
  const char *line =
      ft_split(au->s, rows, au->target->cache_line / (int64_t)ft_type_size(var->type)).inner;
  ft_reorder(au->s, FT_LIST(columns, line));
  ft_unroll(au->s, line);
}

static void try_diagonals(Auto *au, Stmt *repeats, Stmt *rows, Stmt *columns) {
  VarList grids = {0};
  EACH (var, vars_free(au->arena, columns->body))
    if (is_grid(au->arena, var, rows, columns))
      PUSH(au->arena, grids, var);
  const Scenario *sc = auto_scenario(au);
  if (!grids.count || loop_typical_trips(sc, repeats) < LEAST_REPEATS ||
      !is_long_recurrence(sc, columns) || !is_long_recurrence(sc, rows))
    return;
  int64_t factor = skew_factor(au, rows, columns, true);
  if (factor < 1)
    return;
  auto_try(au, "only the cells of a diagonal are independent, so copies hold those side by side");
  EACH (var, grids) {
    const char *copy = ft_cache(au->s, auto_selector(au, repeats->tag->id), var->name);
    copy_by_lines(au, copy, "fill", var);
    copy_by_lines(au, copy, "flush", var);
    ft_var_skew(au->s, copy, 1, 0, factor);
    ft_var_reorder(au->s, copy, (const int[]){1, 0}, 2);
  }
  const char *lanes = auto_selector(au, rows->tag->id);
  ft_reorder(au->s,
             FT_LIST(ft_skew(au->s, lanes, auto_selector(au, columns->tag->id), factor), lanes));
  auto_keep(au);
}

void rule_diagonals(Auto *au) {
  EACH (id, auto_loop_ids(au)) {
    Stmt *repeats = auto_is_settled(au, id) ? NULL : auto_find(au, id);
    Stmt *rows = sole_loop_in(repeats), *columns = sole_loop_in(rows);
    if (columns && !stmts_contain_kind(columns->body, FT_STMT_FOR) &&
        !stmts_have_marks(STMTS(repeats)))
      try_diagonals(au, repeats, rows, columns);
  }
}
