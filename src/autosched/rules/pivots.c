// In shortest paths or Gram-Schmidt, each pivot updates all the rows or columns of a matrix, which
// thus passes through the cache once for each pivot. But only the rows that are about to be pivots
// themselves are needed soon. So the pivots are taken in blocks, and each other row waits until it
// can have the updates of a whole block at once.
#include "ast/uses.h"
#include "ast/walk.h"
#include "autosched/auto.h"
#include "cost/cost.h"

static const int64_t block_sizes[] = {32, 64, 16};
enum { FEWEST_BLOCKS = 4 };

// Some loops over pivots, and the subscripts that those of one block span.
typedef struct {
  Auto *au;
  const char *begin, *end;
} PivotBlock;

// The dimension of the write that the loop runs along, or -1.
static int dimension_along(Stmt *write, Stmt *loop) {
  for (int d = 0; d < write->index.count; d++)
    if (expr_is_symbol(write->index.at[d], loop->var))
      return d;
  return -1;
}

// Whether the loop writes slices of an array, of which the outer loop takes one as its pivot.
static bool runs_past_pivots(Arena *a, Stmt *pivots, Stmt *loop) {
  EACH (s, stmts_flatten(a, loop->body)) {
    int d = stmt_is_write(s) ? dimension_along(s, loop) : -1;
    if (d < 0 || exprs_use(s->index, pivots->var))
      continue;
    EACH (use, uses_of(a, pivots->body, s->var))
      if (expr_uses(use.index.at[d], pivots->var))
        return true;
  }
  return false;
}

// The last loop directly inside that does; or null.
static Stmt *find_updates(Arena *a, Stmt *pivots) {
  Stmt *found = NULL;
  EACH (loop, outermost_loops(a, pivots->body))
    if (loop->step == 1 && !loop->tag->hidden && runs_past_pivots(a, pivots, loop))
      found = loop;
  return found;
}

// Later pivots of the block overwrite this one's slice, so trips that wait need it as it is now.
static void copy_pivot(Auto *au, const char *waiting) {
  Stmt *loop = auto_find(au, selector_id(waiting));
  EACH (var, loop ? vars_written(au->arena, loop->body) : (VarList){0}) {
    bool is_shared = false;
    EACH (use, uses_of(au->arena, loop->body, var))
      is_shared |= use.load && var->rank && !exprs_use(use.index, loop->var);
    if (is_shared && !stmt_find_def(loop, var))
      ft_cache_with(au->s, waiting, var->name, &(ft_cache_options){.across = waiting});
  }
}

// Gives the trips on either side of the block loops of their own, with their copies of the pivot.
static StringList cut_at_block(const PivotBlock *b, Stmt *pivots, Stmt *updates) {
  Auto *au = b->au;
  StringList outside = {0};
  const char *rest = auto_selector(au, updates->tag->id);
  if (!expr_uses(updates->begin, pivots->var)) {
    ft_stmt_pair parts = ft_peel_until(au->s, rest, b->begin);
    PUSH(au->arena, outside, parts.first);
    rest = parts.second;
  }
  if (!expr_uses(updates->end, pivots->var))
    PUSH(au->arena, outside, ft_peel_until(au->s, rest, b->end).second);
  EACH (loop, outside)
    copy_pivot(au, loop);
  return outside;
}

// The loop directly around a statement.
static Stmt *loop_around(const Auto *au, const char *stmt) {
  StmtList path = auto_path(au, selector_id(stmt));
  for (int depth = path.count - 2; depth > 0; depth--)
    if (path.at[depth]->kind == FT_STMT_FOR)
      return path.at[depth];
  return NULL;
}

// A row may hold its own pivots, as `d[i][k]` is one for `d[i][j]`. Once the columns outside the
// block wait too, their updates are a matrix product.
static void delay_columns(const PivotBlock *b, const char *rows, int id) {
  Auto *au = b->au;
  Stmt *pivots = auto_find(au, id), *columns = find_updates(au->arena, pivots);
  if (!columns)
    return;
  auto_try(au, "so can the trips of %s outside the block", columns->var->name);
  StringList outside = cut_at_block(b, pivots, columns);
  for (int i = outside.count - 1; i >= 0; i--)
    ft_move_to(au->s, outside.at[i], FT_AFTER, rows);
  auto_keep(au);
}

static void delay_rows(Auto *au, Stmt *loop, int64_t size) {
  Arena *a = au->arena;
  int rows = find_updates(a, loop)->tag->id;
  auto_try(au, "most trips of %s can wait for %d pivots, and then take them all while in cache",
           auto_find(au, rows)->var->name, (int)size);
  ft_loop_pair halves = ft_split_with(au->s, auto_selector(au, loop->tag->id),
                                      &(ft_split_options){size, .aligned = true});
  if (!halves.outer) {
    auto_undo(au);
    return;
  }
  const char *begin =
      format(a, "%s * %d", auto_find(au, selector_id(halves.outer))->var->name, (int)size);
  PivotBlock block = {au, begin, format(a, "%s + %d", begin, (int)size)};
  StringList outside =
      cut_at_block(&block, auto_find(au, selector_id(halves.inner)), auto_find(au, rows));
  for (int i = outside.count - 1; i >= 0; i--) {
    ft_move_to(au->s, outside.at[i], FT_AFTER, halves.inner);
    if (ft_schedule_status(au->s))
      break;
    int pivots = loop_around(au, outside.at[i])->tag->id;
    ft_reorder(au->s, FT_LIST(outside.at[i], auto_selector(au, pivots)));
    if (!ft_schedule_status(au->s))
      delay_columns(&block, outside.at[i], pivots);
  }
  if (outside.count)
    auto_keep(au);
  else
    auto_undo(au);
}

void rule_pivots(Auto *au) {
  EACH (id, auto_loop_ids(au)) {
    Stmt *loop = auto_is_settled(au, id) ? NULL : auto_find(au, id);
    Stmt *updates = loop && loop->step == 1 && !stmts_have_marks(STMTS(loop))
                        ? find_updates(au->arena, loop)
                        : NULL;
    const Scenario *sc = auto_scenario(au);
    if (!updates || loop_typical_trips(sc, loop) < FEWEST_BLOCKS * (double)block_sizes[0] ||
        estimate_footprint(sc, updates, NULL) < (double)au->target->l2_bytes / 2 ||
        loop_kind(sc, loop, (StmtList){0}) != LOOP_SERIAL)
      continue;
    const char *choice = format(au->arena, "pivots of #%d", id);
    delay_rows(au, loop, block_sizes[auto_choose(au, choice, COUNT_OF(block_sizes))]);
  }
}
