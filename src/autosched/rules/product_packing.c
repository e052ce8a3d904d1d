// Packs the factors of a product. Whatever converts or unpacks them is done in the copy, once. A
// plain factor is cached, so that the windows of a convolution share its cells. Any other is
// precomputed, as are the scales of groups.
#include "ast/walk.h"
#include "autosched/rules/product.h"
#include "schedule/storage/copy_marks.h"
#include "support/text.h"

static bool is_cached(const Product *p, Expr *factor) {
  Expr *load = p->is_plain ? plain_load(factor) : NULL;
  return load && own_dimension(p, load, p->terms) >= 0 && !p->groups.count &&
         plain_load(p->by_lanes)->var != plain_load(p->by_rows)->var &&
         ft_type_size(factor->type) <= 2 * ft_type_size(load->type) &&
         type_is_float(factor->type) == type_is_float(load->type);
}

// Dimensions of a copy, or -1. The first goes outermost, and the others innermost.
typedef struct {
  int panels, steps, lanes, group;
} Arrangement;

static void arrange(const Product *p, const char *copy, int rank, Arrangement at) {
  int order[MAX_RANK], count = 0, last[] = {at.steps, at.lanes, at.group};
  if (rank > MAX_RANK)
    return;
  if (at.panels >= 0)
    order[count++] = at.panels;
  for (int d = 0; d < rank; d++)
    if (d != at.panels && d != at.steps && d != at.lanes && d != at.group)
      order[count++] = d;
  for (int i = 0; i < COUNT_OF(last); i++)
    if (last[i] >= 0)
      order[count++] = last[i];
  for (int d = 0; d < count; d++)
    if (order[d] != d) {
      ft_var_reorder(p->au->s, copy, order, count);
      return;
    }
}

// The last dimension whose subscript follows the loop; or -1.
static int dimension_of(ExprList index, Stmt *loop) {
  int d = index.count - 1;
  while (d >= 0 && !expr_uses(index.at[d], loop->var))
    d--;
  return d;
}

static const char *cache_factor(const Product *p, const char *around, Expr *factor) {
  Expr *load = plain_load(factor);
  int terms = own_dimension(p, load, p->terms), rank = load->args.count;
  bool has_lanes = factor == p->by_lanes, is_widened = factor->type != load->type;
  int rows = !has_lanes && p->use_rows > 1 ? own_dimension(p, load, p->rows) : -1;
  if (!has_lanes && !is_widened && rows < 0 && (terms == rank - 1 || p->group == 1))
    return NULL;
  const char *copy = ft_cache(p->au->s, around, load->var->name);
  int lanes = has_lanes ? dimension_of(load->args, p->lanes) : rows, panels = -1, inner = -1;
  bool has_runs = terms == rank - 1;
  if (has_lanes ? p->packs_whole : rows >= 0) {
    ft_var_split(p->au->s, copy, lanes, has_lanes ? p->tile_lanes : p->tile_rows);
    terms += terms > lanes;
    panels = lanes++;
    rank++;
  }
  if (p->group > 1 && (lanes >= 0 || !has_runs)) {
    ft_var_split(p->au->s, copy, terms, p->group);
    lanes += lanes > terms;
    panels += panels > terms;
    inner = terms + 1;
    rank++;
  }
  arrange(p, copy, rank, (Arrangement){panels, terms, lanes, inner});
  if (ft_type_size(factor->type) > ft_type_size(load->type))
    ft_var_widen(p->au->s, copy);
  return copy;
}

typedef struct {
  Arena *arena;
  Stmt *own, *other;
  ExprList loads;
} LoadSearch;

static bool note_load(void *data, Expr *e) {
  LoadSearch *search = data;
  if (e->kind != EXPR_LOAD)
    return true;
  if (exprs_use(e->args, search->own->var) && !exprs_use(e->args, search->other->var))
    PUSH(search->arena, search->loads, e);
  return false;
}

// Those in the loops of the sum that follow one side of the tile alone, as they were written.
static ExprList loads_along(const Product *p, Stmt *own, Stmt *other) {
  LoadSearch search = {p->au->arena, own, other};
  walk_stmt(&(Walker){.expr = note_load, .data = &search},
            p->groups.count ? p->groups.at[0] : p->summed.at[0]);
  return search.loads;
}

// Null if nothing is left of the load to take.
static const char *try_precompute(Auto *au, const char *around, Expr *load, Type type) {
  if (ft_schedule_status(au->s))
    return NULL;
  auto_begin(au);
  const char *copy =
      ft_precompute(au->s, around, load->var->name,
                    type_is_integer(load->type) || type == load->type ? type : FT_VOID);
  return auto_keep(au) ? copy : NULL;
}

typedef struct {
  Var *var;
  Expr *load;
} FirstLoad;

static bool find_load(void *data, Expr *e) {
  FirstLoad *first = data;
  if (!first->load && e->kind == EXPR_LOAD && e->var == first->var)
    first->load = e;
  return true;
}

// Takes all that is computed from the load alone, with a group's terms for each trip of `side`
// together.
static void precompute_groups(const Product *p, const char *around, Expr *load, Type type,
                              Stmt *side, Stmt *group, StringList *interleaved) {
  Auto *au = p->au;
  for (const char *copy; (copy = try_precompute(au, around, load, type));) {
    FirstLoad use = {auto_find(au, selector_id(copy))->var};
    walk_stmt(&(Walker){.expr = find_load, .data = &use}, auto_find(au, selector_id(around)));
    ExprList index = use.load->args;
    int inner = group ? dimension_of(index, group) : -1;
    arrange(p, copy, index.count, (Arrangement){-1, -1, dimension_of(index, side), inner});
    if (inner >= 0)
      PUSH(au->arena, *interleaved, copy);
  }
}

void pack_lanes(const Product *p, const char *around, Stmt *lanes, Stmt *group,
                StringList *interleaved) {
  if (is_cached(p, p->by_lanes)) {
    const char *copy = cache_factor(p, around, p->by_lanes);
    if (copy && p->group > 1)
      PUSH(p->au->arena, *interleaved, copy);
    return;
  }
  EACH (load, loads_along(p, p->lanes, p->rows))
    precompute_groups(p, around, load, p->lane_type, lanes, group, interleaved);
}

void pack_rows(const Product *p, const char *around) {
  if (is_cached(p, p->by_rows)) {
    cache_factor(p, around, p->by_rows);
    return;
  }
  EACH (load, loads_along(p, p->rows, p->lanes)) {
    bool is_term = exprs_use(load->args, p->terms->var);
    bool is_ready = is_term ? plain_load(p->by_rows) && load->type == p->row_type &&
                                  expr_uses(LAST(load->args), p->terms->var)
                            : ft_type_size(load->type) > 2;
    while (!is_ready)
      is_ready = !try_precompute(p->au, around, load, p->row_type);
  }
}

// The windows of a convolution overlap, so its rows stay as they are, and are paired as they load.
void pack_row_blocks(const Product *p, const char *around, Stmt *rows, Stmt *group,
                     StringList *interleaved) {
  if (is_cached(p, p->by_rows)) {
    const char *copy = cache_factor(p, around, p->by_rows);
    if (copy && own_dimension(p, plain_load(p->by_rows), p->rows) >= 0)
      PUSH(p->au->arena, *interleaved, copy);
    return;
  }
  EACH (load, loads_along(p, p->rows, p->lanes))
    precompute_groups(p, around, load, p->row_type, rows, group, interleaved);
}

void arrange_sums(const Product *p, Stmt *rows, Stmt *lanes) {
  Auto *au = p->au;
  VarList done = {0};
  EACH (write, stmts_flatten(au->arena, lanes->body)) {
    if (write->kind != FT_STMT_REDUCE_TO || CONTAINS(done, write->var))
      continue;
    PUSH(au->arena, done, write->var);
    int first = dimension_of(write->index, p->lanes_come_first ? lanes : rows);
    int second = dimension_of(write->index, p->lanes_come_first ? rows : lanes);
    Stmt *def = stmt_find_def(auto_func(au)->root, write->var);
    if (!def || first < 0 || second < 0 || first == second)
      continue;
    const char *sums = auto_selector(au, def->tag->id);
    ft_var_split(au->s, sums, first, p->instruction->trips[0]);
    second += second > first;
    ft_var_split(au->s, sums, second, p->instruction->trips[1]);
    first += first > second;
    arrange(p, sums, write->index.count + 2, (Arrangement){-1, -1, first + 1, second + 1});
  }
}

static bool fills_whole_groups(const Product *p, Stmt *s, Var *copy) {
  Stmt *group = s->kind == FT_STMT_FOR && s->body.count == 1 ? s->body.at[0] : NULL;
  return group && group->kind == FT_STMT_FOR && expr_is(group->end, p->group) &&
         group->body.count == 1 && group->body.at[0]->var == copy;
}

typedef struct {
  Var *iterator;
  bool is_found;
} RunSearch;

static bool note_run(void *data, Expr *e) {
  RunSearch *search = data;
  if (e->kind == EXPR_LOAD && e->args.count)
    search->is_found |= !exprs_use(SLICE(e->args, 0, e->args.count - 1), search->iterator) &&
                        expr_uses(LAST(e->args), search->iterator);
  return true;
}

// If a group's terms lie side by side, the groups of several lanes make one vector. Otherwise a
// vector is loaded for each term, and they are interleaved.
static void vectorize_groups(const Product *p, Stmt *lanes) {
  Auto *au = p->au;
  Stmt *group = lanes->body.at[0];
  const char *loop = auto_selector(au, lanes->tag->id), *inner = auto_selector(au, group->tag->id);
  RunSearch search = {group->var};
  walk_expr(&(Walker){.expr = note_run, .data = &search}, group->body.at[0]->value);
  if (!search.is_found) {
    ft_unroll_with(au->s, inner, &(ft_unroll_options){.immediate = true});
    ft_vectorize_with(au->s, loop, &(ft_vectorize_options){p->tile_lanes});
    return;
  }
  // A vector's rows are read to their ends before the next, since more would crowd a cache's sets.
  StmtList path = auto_path(au, lanes->tag->id);
  ft_loop_pair cells = ft_split(au->s, ft_merge(au->s, loop, inner), (int64_t)p->width * p->group);
  ft_reorder(au->s, FT_LIST(cells.outer, auto_selector(au, path.at[path.count - 2]->tag->id)));
  ft_vectorize_with(au->s, cells.inner, &(ft_vectorize_options){p->width * p->group});
}

// A last group that is short gets loops of its own.
void vectorize_interleaving(const Product *p, const char *copy) {
  Auto *au = p->au;
  Stmt *def = auto_find(au, selector_id(copy)), *steps = NULL;
  EACH (s, stmts_flatten(au->arena, auto_func(au)->root->body))
    steps = copied_dimension(s, def) == def->var->rank - 3 ? s : steps;
  if (!steps)
    return;
  auto_try(au, "%s is filled with the groups of several lanes at a time", def->var->name);
  ft_separate_tail_with(au->s, &(ft_separate_tail_options){auto_selector(au, steps->tag->id)});
  bool is_found = false;
  EACH (s, stmts_flatten(au->arena, auto_func(au)->root->body))
    if (fills_whole_groups(p, s, def->var)) {
      vectorize_groups(p, s);
      is_found = true;
    }
  if (is_found)
    auto_keep(au);
  else
    auto_undo(au);
}
