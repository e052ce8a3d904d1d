// Turns the conditions in a nest into bounds of its loops, so that the loops make no trips in which
// nothing runs. A condition that all the statements of a body share moves out of that body. Where
// they limit an iterator in different ways, its loop gets the widest of those limits.
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/rewrite/loop_bounds.h"
#include "schedule/rewrite/reshape.h"

// Statements that do something only if all of `conds` hold, which they do not test themselves.
// They also do nothing unless `implied` hold, which they do test.
typedef struct {
  StmtList list;
  ExprList conds, implied;
} Guarded;

typedef struct {
  Var *iterator;
  bool is_lower;
  Expr *value; // included
} Limit;

static void add_conjuncts(Arena *a, Expr *cond, ExprList *conds) {
  if (!expr_is_op(cond, FT_OP_AND)) {
    if (!exprs_have(*conds, cond))
      PUSH(a, *conds, cond);
    return;
  }
  EACH (part, cond->args)
    add_conjuncts(a, part, conds);
}

// What a comparison says of the iterator. The value is null if it is no limit.
static Limit limit_of(Arena *a, Expr *cond, Var *iterator) {
  bool is_less = expr_is_op(cond, FT_OP_LT) || expr_is_op(cond, FT_OP_LE);
  bool is_strict = expr_is_op(cond, FT_OP_LT) || expr_is_op(cond, FT_OP_GT);
  if ((!is_less && !is_strict && !expr_is_op(cond, FT_OP_GE)) || cond->args.at[0]->type != FT_I64)
    return (Limit){0};
  Expr *slack = expr_sub(a, cond->args.at[is_less], cond->args.at[!is_less]), *rest;
  int64_t slope;
  if (!expr_is_linear_in(a, expr_offset(a, slack, -is_strict), iterator, &slope, &rest) ||
      (slope != 1 && slope != -1))
    return (Limit){0};
  return (Limit){iterator, slope > 0, simplify_expr(a, NULL, expr_scale(a, rest, -slope))};
}

// The tightest limit on the first of the iterators that does not use the others, which lie inside
// it.
static Expr *limit_of_side(Arena *a, const Guarded *g, VarList iterators, bool is_lower) {
  ExprList all = LIST_COPY(a, g->conds);
  APPEND(a, all, g->implied);
  Expr *tightest = NULL;
  EACH (cond, all) {
    Limit limit = limit_of(a, cond, iterators.at[0]);
    bool fits = limit.value && limit.is_lower == is_lower;
    EACH (inner, iterators)
      fits = fits && !expr_uses(limit.value, inner);
    if (fits)
      tightest =
          !tightest ? limit.value : (is_lower ? expr_max : expr_min)(a, tightest, limit.value);
  }
  return tightest ? simplify_expr(a, NULL, tightest) : NULL;
}

typedef LIST(Guarded) GuardedList;

static Expr *widest_limit(Arena *a, GuardedList parts, VarList iterators, bool is_lower) {
  Var *iterator = iterators.at[0];
  Expr *widest = NULL;
  for (int i = 0; i < parts.count; i++) {
    Expr *own = limit_of_side(a, &parts.at[i], iterators, is_lower);
    if (!own)
      return NULL;
    widest = !widest ? own : is_lower ? expr_min(a, widest, own) : expr_max(a, widest, own);
  }
  return widest ? expr_compare(a, is_lower ? FT_OP_GE : FT_OP_LE, expr_symbol(a, iterator), widest)
                : NULL;
}

static StmtList under_conds(Tags *tags, Guarded g, ExprList except) {
  Expr *all = NULL;
  EACH (cond, g.conds)
    all = exprs_have(except, cond) ? all : expr_and(tags->arena, all, cond);
  return g.list.count ? stmts_guarded(tags, g.list.at[0]->tag, all, g.list) : g.list;
}

static Guarded tighten(Tags *tags, Stmt *s, VarList iterators);

// The conditions that the parts share or imply together, with no statements yet.
static Guarded in_common(Arena *a, GuardedList parts, VarList iterators) {
  Guarded whole = {0};
  EACH (cond, parts.count ? parts.at[0].conds : whole.conds) {
    bool is_shared = true;
    EACH (part, parts)
      is_shared &= exprs_have(part.conds, cond);
    if (is_shared)
      PUSH(a, whole.conds, cond);
  }
  for (int k = 0; k < iterators.count; k++)
    for (int is_lower = 0; is_lower < 2; is_lower++) {
      Expr *widest = widest_limit(a, parts, SLICE(iterators, k, iterators.count), is_lower);
      if (widest)
        PUSH(a, whole.implied, widest);
    }
  return whole;
}

static Guarded tighten_list(Tags *tags, StmtList list, VarList iterators) {
  Arena *a = tags->arena;
  GuardedList all = {0}, active = {0};
  EACH (s, list) {
    PUSH(a, all, stmt_is_inert(s) ? (Guarded){stmt_list(a, s)} : tighten(tags, s, iterators));
    if (!stmt_is_inert(s))
      PUSH(a, active, LAST(all));
  }
  Guarded whole = in_common(a, active, iterators);
  EACH (part, all)
    APPEND(a, whole.list, under_conds(tags, part, whole.conds));
  return whole;
}

// False if the condition is not a limit of the loop's iterator.
static bool fold_into_bounds(Arena *a, struct ft_stmt *loop, Expr *cond) {
  Limit limit = limit_of(a, cond, loop->var);
  if (!limit.value || (loop->step != 1 && loop->step != -1))
    return false;
  if (limit.is_lower == (loop->step > 0))
    loop->begin = loop_later(a, loop, loop->begin, limit.value);
  else
    loop->end = loop_sooner(a, loop, loop->end, expr_offset(a, limit.value, loop->step));
  return true;
}

// A loop does nothing unless each of its beginnings comes before each of its ends.
static void imply_a_trip(Arena *a, Stmt *loop, ExprList *implied) {
  if (loop->step != 1 || !expr_is_speculable(loop->begin) || !expr_is_speculable(loop->end))
    return;
  EACH (trips, least_of(a, expr_sub(a, loop->end, loop->begin)))
    PUSH(a, *implied, expr_binary(a, FT_OP_GT, trips, expr_int(a, 0)));
}

static Guarded tighten_loop(Tags *tags, Stmt *s, VarList iterators) {
  Arena *a = tags->arena;
  iterators = LIST_COPY(a, iterators);
  PUSH(a, iterators, s->var);
  Guarded body = tighten_list(tags, s->body, iterators), whole = {0};
  struct ft_stmt loop = *s;
  ExprList settled = {0};
  EACH (cond, body.conds) {
    if (!expr_uses(cond, s->var))
      PUSH(a, whole.conds, cond);
    if (!expr_uses(cond, s->var) || fold_into_bounds(a, &loop, cond))
      PUSH(a, settled, cond);
  }
  // A side that a condition has bounded stays simple, so that a tile remains a rectangle.
  struct ft_stmt widest = loop;
  EACH (cond, body.implied)
    if (expr_uses(cond, s->var))
      fold_into_bounds(a, &widest, cond);
    else
      PUSH(a, whole.implied, cond);
  loop.begin = loop.begin == s->begin ? widest.begin : loop.begin;
  loop.end = loop.end == s->end ? widest.end : loop.end;
  if (loop.end != s->end)
    imply_a_trip(a, &loop, &whole.implied);
  loop.body = under_conds(tags, body, settled);
  whole.list = stmt_list(a, stmt_new(a, loop));
  return whole;
}

// A visible <If> stays, since a selector may name it.
static Guarded tighten(Tags *tags, Stmt *s, VarList iterators) {
  Arena *a = tags->arena;
  if (s->kind == FT_STMT_FOR)
    return tighten_loop(tags, s, iterators);
  if (s->kind != FT_STMT_IF && s->kind != FT_STMT_BLOCK)
    return (Guarded){stmt_list(a, s)};
  Guarded body = tighten_list(tags, s->body, iterators);
  if (s->orelse.count) {
    Guarded sides[] = {body, tighten_list(tags, s->orelse, iterators)};
    Guarded whole = in_common(a, (GuardedList){sides, COUNT_OF(sides)}, iterators);
    struct ft_stmt branch = *s;
    branch.body = under_conds(tags, sides[0], whole.conds);
    branch.orelse = under_conds(tags, sides[1], whole.conds);
    whole.list = stmt_list(a, stmt_new(a, branch));
    return whole;
  }
  bool dissolves = s->kind == FT_STMT_IF && s->tag->hidden && expr_is_speculable(s->cond) &&
                   !stmts_contain_kind(s->body, FT_STMT_ASSUME);
  if (dissolves)
    add_conjuncts(a, s->cond, &body.conds);
  else
    body.list = stmt_list(a, stmt_with_body(a, s, body.list));
  return body;
}

StmtList tighten_loops(Tags *tags, Facts *known, StmtList list) {
  StmtList tight = under_conds(tags, tighten_list(tags, list, (VarList){0}), (ExprList){0});
  return simplify_exprs_in(tags->arena, known, tight);
}

void require_plain_control(Step *step, Stmt *nest) {
  EACH (s, stmts_flatten(step->scratch, STMTS(nest)))
    if (stmt_is_jump(s) || s->kind == FT_STMT_MATMUL || stmts_have_effects(STMTS(s)))
      refuse(step, FT_UNSUPPORTED, s, "`%s` holds a jump, an assertion or a call",
             step_name(step, nest));
}
