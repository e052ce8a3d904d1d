// Finds the sums of narrow numbers, and brings the ways in which they are written to one that
// instructions match.
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "autosched/rules/tensorize.h"
#include "cost/estimate.h"
#include "support/text.h"

#include <ft/idioms.h>
#include <ft/serial.h>

// Numbers of weights that commonly share a scale.
static const int usual_groups[] = {32, 64, 128};

static Expr *scalar_value(const Rewriter *r, Expr *e) {
  StmtList before = *(StmtList *)r->data;
  while (e->kind == EXPR_LOAD && !e->var->rank && before.count) {
    Stmt *s = before.at[--before.count];
    if (s->kind == FT_STMT_STORE && s->var == e->var)
      return rewrite_expr(&(Rewriter){r->arena, &before, scalar_value}, s->value);
  }
  return e;
}

// The first sum of an innermost loop, with the values of the scalars that are set before it, and
// with the terms of later statements that add to the same cell.
static Stmt *first_sum(Arena *a, Stmt *loop) {
  if (stmts_contain_kind(loop->body, FT_STMT_FOR) || stmts_contain_kind(loop->body, FT_STMT_IF))
    return NULL;
  StmtList all = stmts_flatten(a, loop->body);
  Stmt *first = NULL;
  for (int i = 0; i < all.count; i++) {
    if (all.at[i]->kind != FT_STMT_REDUCE_TO || all.at[i]->op != FT_OP_ADD)
      continue;
    Stmt *s = rewrite_own_exprs(&(Rewriter){a, &SLICE(all, 0, i), scalar_value}, all.at[i]);
    if (!first)
      first = s;
    else if (s->var == first->var && exprs_equal(s->index, first->index) &&
             s->value->type == first->value->type)
      first = stmt_reduce(a, first->tag, FT_OP_ADD, s->var, s->index,
                          expr_binary(a, FT_OP_ADD, first->value, s->value));
  }
  return first;
}

Stmt *loop_around(const Auto *au, Stmt *loop) {
  StmtList path = auto_path(au, loop->tag->id);
  Stmt *parent = path.at[path.count - 2];
  return parent->kind == FT_STMT_FOR && !loop_is_marked(parent) ? parent : NULL;
}

Stmt *narrow_sum(const Auto *au, int id) {
  Stmt *loop = auto_is_settled(au, id) ? NULL : auto_find(au, id);
  Stmt *write = loop && !loop_is_marked(loop) ? first_sum(au->arena, loop) : NULL;
  return write && (narrow_loads(write->value) || auto_func(au)->instructions.count) ? write : NULL;
}

// A group's sum may be cleared after its use, and not before.
static void free_groups(Auto *au, Stmt *groups) {
  if (loop_kind(auto_scenario(au), groups, (StmtList){0}) != LOOP_SERIAL)
    return;
  auto_try(au, "each trip of %s starts its sum afresh", groups->var->name);
  ft_close_scalars(au->s, auto_selector(au, groups->tag->id));
  auto_keep(au);
}

int outermost_around(const Auto *au, int id) {
  EACH (s, auto_path(au, id))
    if (s->kind == FT_STMT_FOR)
      return s->tag->id;
  return id;
}

// The work on a group is short, and much of it goes away if its size is a constant.
static void version_groups(Auto *au, Stmt *sum) {
  Expr *size = sum->end;
  while (expr_is_op(size, FT_OP_CAST))
    size = size->args.at[0];
  double typical = loop_typical_trips(auto_scenario(au), sum);
  bool is_named = size->kind == EXPR_SYMBOL || (size->kind == EXPR_LOAD && !size->var->rank);
  if (!expr_is(sum->begin, 0) || !is_named || size->var->kind == VAR_ITERATOR ||
      typical > LARGEST_GROUP)
    return;
  bool is_known = trips_are_known(auto_scenario(au), sum);
  int nest = outermost_around(au, sum->tag->id);
  for (int i = 0; i < (is_known ? 1 : COUNT_OF(usual_groups)) && nest >= 0; i++) {
    int value = is_known ? (int)typical : usual_groups[i];
    auto_try(au, "a version for groups of %d", value);
    const char *test = format(au->arena, "%s == %d", size->var->name, value);
    nest = selector_id(ft_specialize(au->s, auto_selector(au, nest), test).second);
    auto_keep(au);
  }
}

// Sums over groups, which a loop around them scales and adds up.
static void prepare_groups(Auto *au, int id) {
  Stmt *write = narrow_sum(au, id), *groups = write ? loop_around(au, auto_find(au, id)) : NULL;
  if (!groups || write->index.count)
    return;
  Pick pick = pick_for_packing(au, write);
  if (!pick.instruction || !expr_uses(pick.terms.at[0].at[0], groups->var) ||
      !expr_uses(pick.terms.at[0].at[1], groups->var))
    return;
  free_groups(au, groups);
  groups = auto_find(au, groups->tag->id);
  if (stmt_find_def(groups, narrow_sum(au, id)->var) &&
      loop_kind(auto_scenario(au), groups, (StmtList){0}) == LOOP_REDUCES)
    version_groups(au, auto_find(au, id));
}

typedef struct {
  Var *iterator;
  int64_t count;
} Fields;

static bool note_fields(void *data, Expr *e) {
  Fields *fields = data;
  int64_t count;
  if (e->kind == EXPR_OP && op_divides(e->op) && expr_is_symbol(e->args.at[0], fields->iterator) &&
      expr_is_int(e->args.at[1], &count) && (count == 2 || count == 4))
    fields->count = count;
  return true;
}

// In `q[j / 2] >> j % 2 * 4`, a trip takes one field of a byte. Then it is to take them all.
static void unroll_fields(Auto *au, int id) {
  Stmt *loop = auto_is_settled(au, id) ? NULL : auto_find(au, id);
  if (!loop || loop_is_marked(loop) || stmts_contain_kind(loop->body, FT_STMT_FOR))
    return;
  Fields fields = {loop->var};
  walk_stmts(&(Walker){.expr = note_fields, .data = &fields}, loop->body);
  if (!fields.count)
    return;
  auto_try(au, "a trip of %s takes all %d fields of a byte", loop->var->name, (int)fields.count);
  ft_loop_pair parts = ft_split(au->s, auto_selector(au, id), fields.count);
  ft_unroll_with(au->s, parts.inner, &(ft_unroll_options){.immediate = true});
  if (!ft_schedule_status(au->s) && narrow_sum(au, selector_id(parts.outer)))
    auto_keep(au);
  else
    auto_undo(au);
}

typedef struct {
  Arena *arena;
  VarList params;
} OffsetSearch;

static bool note_offset(void *data, Expr *e) {
  OffsetSearch *search = data;
  for (int side = 0; side < 2 && (expr_is_op(e, FT_OP_ADD) || expr_is_op(e, FT_OP_SUB)); side++) {
    Expr *offset = e->args.at[side];
    if (offset->kind == EXPR_SYMBOL && offset->type == FT_I32 && narrow_loads(e->args.at[!side]) &&
        !CONTAINS(search->params, offset->var))
      PUSH(search->arena, search->params, offset->var);
  }
  return e->kind != EXPR_LOAD;
}

// A zero point is usually given as an int, though it is no larger than the bytes that it moves.
static void version_offsets(Auto *au, int id) {
  Stmt *write = narrow_sum(au, id);
  OffsetSearch search = {au->arena};
  if (!write || narrow_loads(write->value) < 2 || pick_for_packing(au, write).instruction)
    return;
  walk_expr(&(Walker){.expr = note_offset, .data = &search}, write->value);
  StringList tests = {0};
  EACH (param, search.params)
    PUSH(au->arena, tests, format(au->arena, "%s >= -256 && %s <= 256", param->name, param->name));
  if (!tests.count)
    return;
  auto_try(au, "a version for offsets that leave the factors narrow");
  ft_specialize(au->s, auto_selector(au, outermost_around(au, id)), join(au->arena, tests, " && "));
  auto_keep(au);
}

static void merge_sums(Auto *au, int id) {
  Stmt *loop = narrow_sum(au, id) ? auto_find(au, id) : NULL;
  if (!loop || vars_written(au->arena, loop->body).count < 2)
    return;
  auto_try(au, "the sums of %s are only added together", loop->var->name);
  ft_merge_sums(au->s, auto_selector(au, id));
  auto_keep(au);
}

void prepare_narrow_sums(Auto *au) {
  EACH (id, auto_loop_ids(au))
    unroll_fields(au, id);
  EACH (id, auto_loop_ids(au))
    version_offsets(au, id);
  EACH (id, auto_loop_ids(au)) {
    merge_sums(au, id);
    prepare_groups(au, id);
  }
}
