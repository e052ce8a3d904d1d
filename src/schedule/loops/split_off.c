// split_off(S, L): the runs of one statement leave the nest L for a nest of their own, ahead of it
// or behind it. With a range of one of the loops between, only the runs in that range leave.
//
//     for i: for j: { for k < j: S;  T; }   =>   for i: for j: for k < end: S;
//                                                for i: for j: { for end <= k < j: S;  T; }
//
// That is legal if no run that moves changes places with one that it depends on, or that depends on
// it. In a tile of a factorisation, what leaves is a matrix product.
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/expression.h"
#include "schedule/legal.h"
#include "schedule/rewrite/loop_bounds.h"
#include "schedule/rewrite/reshape.h"

#include <ft/recurrences.h>

enum { STMT, FROM, ALONG, BEGIN, END, CONDITION, BEHIND };

typedef struct {
  Step *step;
  StmtList path; // from the nest down to the statement
  Stmt *along;
  Expr *condition, *has_begun, *has_not_ended; // any may be null
  bool goes_behind;
} Mover;

static void require_movable(const Mover *m) {
  Step *step = m->step;
  Stmt *nest = m->path.at[0], *moved = LAST(m->path);
  require_plain_control(step, nest);
  if (stmt_is_inert(moved))
    refuse(step, FT_INVALID, moved, "a <%s> cannot be split off", ft_stmt_kind_name(moved->kind));
  EACH (s, SLICE(m->path, 0, m->path.count - 1)) {
    if (s->kind == FT_STMT_WHILE)
      refuse(step, FT_UNSUPPORTED, s, "a <While> cannot be run twice");
    EACH (e, EXPRS(s->begin, s->end, s->cond))
      if (e && stmts_change(STMTS(nest), e))
        refuse(step, FT_UNPROVED, s, "the nest writes what decides whether the statement runs");
  }
  EACH (var, vars_free(step->scratch, STMTS(moved)))
    if (var->kind == VAR_LOCAL && stmt_find_def(nest, var))
      refuse(step, FT_UNSUPPORTED, moved,
             "`%s` is declared inside `%s`\nnote: `inline` or `accumulate_in` may remove it",
             var->name, step_name(step, nest));
}

static Expr *read_expression(const Mover *m, const char *text) {
  Step *step = m->step;
  VarList symbols = symbols_in_scope(step->scratch, step->func, step_path(step, m->path.at[0]));
  return parse_expression(step->arena, text, symbols);
}

static Expr *read_limit(const Mover *m, const char *text, Op op) {
  Arena *a = m->step->arena;
  if (!text)
    return NULL;
  if (!m->along)
    refuse(m->step, FT_INVALID, NULL, "a range needs the loop `along` which it lies");
  return expr_binary(a, op, expr_symbol(a, m->along->var),
                     expr_cast(a, FT_I64, read_expression(m, text)));
}

static Expr *moves(const Mover *m) {
  Arena *a = m->step->arena;
  return expr_and(a, m->condition, expr_and(a, m->has_begun, m->has_not_ended));
}

// Where the condition fails, the range is made empty. What stays then still has a plain limit on
// its iterator, which can become a bound of the loop.
static Expr *unless_empty(const Mover *m, Expr *limit, bool is_lower) {
  Arena *a = m->step->arena;
  if (!m->condition || !limit)
    return limit;
  StmtList loops = {0};
  EACH (s, SLICE(m->path, 0, INDEX_OF(m->path, m->along) + 1))
    if (s->kind == FT_STMT_FOR)
      PUSH(a, loops, s);
  Expr *last = bound_over_loops(a, expr_symbol(a, m->along->var), loops, is_lower);
  if (!last || !expr_is_speculable(last))
    refuse(m->step, FT_UNPROVED, m->along, "the range of `%s` is not known outside the nest",
           step_name(m->step, m->along));
  return expr_with_args(a, limit,
                        EXPRS(limit->args.at[0], expr_select(a, m->condition, limit->args.at[1],
                                                             expr_offset(a, last, is_lower))));
}

static StmtList other_statements(const Mover *m) {
  StmtList others = {0};
  for (int k = 0; k + 1 < m->path.count; k++) {
    StmtList children = LIST_COPY(m->step->scratch, m->path.at[k]->body);
    APPEND(m->step->scratch, children, m->path.at[k]->orelse);
    EACH (child, children)
      if (child != m->path.at[k + 1])
        PUSH(m->step->scratch, others, child);
  }
  return others;
}

// What stays has the time 0, and what moves has -1 or 1.
static void check_order(const Mover *m) {
  Arena *a = m->step->scratch;
  Expr *stays = expr_int(a, 0), *away = expr_int(a, m->goes_behind ? 1 : -1);
  ExprList own = EXPRS(moves(m) ? expr_select(a, moves(m), away, stays) : away),
           fixed = EXPRS(stays);
  StmtList moved = STMTS(LAST(m->path)), others = other_statements(m);
  DependenceQuery query = {.within = m->path.at[0],
                           .sources = moved,
                           .sinks = moved,
                           .test = TIMES_REVERSED,
                           .source_time = own,
                           .ignore_reductions = true};
  const char *note = m->goes_behind ? NULL : "`behind=true` puts the new nest after the old one";
  require_no_dependence(m->step, query, note);
  query.sources = m->goes_behind ? moved : others;
  query.sinks = m->goes_behind ? others : moved;
  query.source_time = m->goes_behind ? own : fixed;
  query.sink_time = m->goes_behind ? fixed : own;
  if (others.count)
    require_no_dependence(m->step, query, note);
}

static StmtList new_nest(const Mover *m) {
  Tags *tags = &m->step->tags;
  Stmt *moved = LAST(m->path);
  StmtList list = stmts_guarded(tags, moved->tag, moves(m), STMTS(moved));
  for (int k = m->path.count - 2; k >= 0; k--) {
    struct ft_stmt around = *m->path.at[k];
    if (CONTAINS(around.orelse, m->path.at[k + 1]))
      around.cond = expr_not(tags->arena, around.cond);
    around.body = list;
    around.orelse = (StmtList){0};
    list = stmt_list(tags->arena, stmt_new(tags->arena, around));
  }
  return stmts_clone(tags, list, "split_off");
}

static Stmt *unless(const Mover *m, Stmt *root, Expr *cond) {
  Arena *a = m->step->arena;
  Stmt *moved = LAST(m->path);
  StmtList kept = cond ? stmts_guarded(&m->step->tags, moved->tag, expr_not(a, cond), STMTS(moved))
                       : (StmtList){0};
  return stmt_replace(a, root, moved->tag->id, kept);
}

static Stmt *only_where(const Mover *m, Stmt *loop, Expr *cond) {
  return stmt_with_body(m->step->arena, loop,
                        stmts_guarded(&m->step->tags, loop->tag, cond, loop->body));
}

static void drop_if_empty(const Rewriter *r, Stmt *s, StmtList *out) {
  s = rewrite_parts(r, s);
  bool is_around = s->kind == FT_STMT_FOR || s->kind == FT_STMT_IF;
  if (!is_around || s->body.count || s->orelse.count)
    PUSH(r->arena, *out, s);
}

// Where a range leaves from the middle of a loop, the trips on either side get a loop each.
static StmtList old_nest(const Mover *m) {
  Arena *a = m->step->arena;
  Stmt *nest = m->path.at[0];
  Expr *has_begun = unless_empty(m, m->has_begun, true),
       *has_not_ended = unless_empty(m, m->has_not_ended, false);
  if (!has_begun || !has_not_ended) {
    Expr *leaves = has_begun ? has_begun : has_not_ended ? has_not_ended : m->condition;
    return rewrite_stmts(&(Rewriter){a, .stmt = drop_if_empty}, STMTS(unless(m, nest, leaves)));
  }
  Stmt *low = only_where(m, m->along, expr_not(a, has_begun));
  Stmt *high = only_where(m, unless(m, m->along, has_not_ended), has_begun);
  StmtList both = stmt_list(a, m->along->step > 0 ? low : high);
  APPEND(a, both,
         stmts_clone(&m->step->tags, STMTS(m->along->step > 0 ? high : low), "split_off.rest"));
  return m->along == nest ? both : stmt_list(a, stmt_replace(a, nest, m->along->tag->id, both));
}

static Stmt *first_visible(StmtList list) {
  Stmt *s = list.at[0];
  return s->tag->hidden && s->body.count ? first_visible(s->body) : s;
}

static void split_off(Step *step) {
  Arena *a = step->arena;
  const Operand *args = step->args;
  Stmt *nest = args[FROM].stmt;
  Mover m = {step, stmt_path(step->scratch, nest, args[STMT].stmt->tag->id), args[ALONG].stmt,
             .goes_behind = args[BEHIND].number};
  if (m.path.count < 2 || (m.along && !CONTAINS(SLICE(m.path, 0, m.path.count - 1), m.along)))
    refuse(step, FT_INVALID, args[STMT].stmt,
           "the statement must lie inside `along`, and that inside `from`");
  m.has_begun = read_limit(&m, args[BEGIN].text, FT_OP_GE);
  m.has_not_ended = read_limit(&m, args[END].text, FT_OP_LT);
  if (args[CONDITION].text)
    m.condition = expr_cast(a, FT_BOOL, read_expression(&m, args[CONDITION].text));
  require_movable(&m);
  check_order(&m);

  Facts *known = step_facts(step, nest);
  StmtList moved = tighten_loops(&step->tags, known, new_nest(&m));
  StmtList rest = tighten_loops(&step->tags, known, old_nest(&m));
  StmtList both = LIST_COPY(a, m.goes_behind ? rest : moved);
  APPEND(a, both, m.goes_behind ? moved : rest);
  step_replace(step, nest, both);
  step_result(step, first_visible(moved));
}

Primitive split_off_step = {
    .name = "split_off",
    .help = "Gives a statement a nest of its own, ahead of the loop `from` or behind it. With "
            "`along`, only its runs move in which that loop's iterator is from `begin` up to "
            "`end`. With a `condition`, none move where it is false.",
    .params = {{"stmt", ARG_STMT},
               {"from", ARG_LOOP},
               {"along", ARG_LOOP, .keyword = true},
               {"begin", ARG_TEXT, .keyword = true},
               {"end", ARG_TEXT, .keyword = true},
               {"condition", ARG_TEXT, .keyword = true},
               {"behind", ARG_BOOL, .keyword = true}},
    .results = {"nest"},
    .run = split_off,
};

const char *ft_split_off(ft_schedule *s, const char *stmt, const char *from,
                         const ft_split_off_options *options) {
  ft_split_off_options o = options ? *options : (ft_split_off_options){0};
  return APPLY(s, split_off, {stmt}, {from}, {o.along}, {o.begin}, {o.end}, {o.condition},
               {.number = o.behind})
      .at[0];
}
