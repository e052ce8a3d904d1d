// move_to: moves a statement beside another, by swapping it with its neighbours and, at the edge of
// a loop or a branch, by cutting that in two. Each of those moves is checked.
#include "ast/walk.h"
#include "schedule/rewrite/reshape.h"

enum { STMT, BEFORE, AFTER };

// Moves `s` to just before the statement at `position` in its list. Going up, it takes along the
// declarations that it needs.
static void slide(Step *step, Stmt *s, int position) {
  s = step_current(step, s);
  StmtList list = stmt_siblings(step_parent(step, s), s), order = {0};
  Arena *a = step->scratch;
  int from = INDEX_OF(list, s);
  if (position > from) {
    APPEND(a, order, SLICE(list, from + 1, position));
    PUSH(a, order, s);
    reorder_siblings(step, SLICE(list, from, position), order, NULL);
    return;
  }
  StmtList others = {0};
  EACH (other, SLICE(list, position, from)) {
    StmtList *side =
        other->kind == FT_STMT_VAR_DEF && stmts_use(STMTS(s), other->var) ? &order : &others;
    PUSH(a, *side, other);
  }
  PUSH(a, order, s);
  APPEND(a, order, others);
  reorder_siblings(step, SLICE(list, position, from + 1), order, NULL);
}

// Takes `s` out of its parent, and returns the copy of the parent that now holds it.
static Stmt *leave_parent(Step *step, Stmt *s, bool upward) {
  Stmt *parent = step_parent(step, s);
  if (stmt_is_inert(s))
    refuse(step, FT_INVALID, s, "a <%s> cannot leave `%s`", ft_stmt_kind_name(s->kind),
           step_name(step, parent));
  StmtList list = stmt_siblings(parent, step_current(step, s));
  bool is_in_else = list.at != parent->body.at;
  if (parent->kind == FT_STMT_IF && parent->orelse.count && is_in_else == upward)
    flip_branches(step, parent);
  slide(step, s, upward ? 0 : list.count);
  if (upward)
    return distribute(step, s, FT_AFTER, &(Cut){"fission.a", NULL}).first;
  return distribute(step, s, FT_BEFORE, &(Cut){NULL, "fission.b"}).second;
}

static bool is_at_edge(Stmt *parent, Stmt *child, bool is_last) {
  int position = INDEX_OF(parent->body, child);
  if (position < 0 || (is_last && parent->orelse.count))
    return false;
  EACH (other, is_last ? SLICE(parent->body, position + 1, parent->body.count)
                       : SLICE(parent->body, 0, position))
    if (!stmt_is_inert(other))
      return false;
  return true;
}

// To come before the first statement of a loop that it is not in, `s` stops before that loop.
static Stmt *reachable(Step *step, Stmt *s, Stmt *target, bool after) {
  StmtList path = step_path(step, target);
  while (path.count > 1 && !stmt_find(path.at[path.count - 2], s->tag->id) &&
         is_at_edge(path.at[path.count - 2], LAST(path), after))
    path.count--;
  return LAST(path);
}

static void move_to(Step *step) {
  const Operand *args = step->args;
  if (!args[BEFORE].stmt == !args[AFTER].stmt)
    refuse(step, FT_INVALID, NULL, "give either `before` or `after`");
  bool after = args[AFTER].stmt;
  Stmt *s = args[STMT].stmt, *target = after ? LAST(args[AFTER].stmts) : args[BEFORE].stmt;
  target = reachable(step, s, target, after);
  StmtList path = step_path(step, s), target_path = step_path(step, target);
  int depth = target_path.count - 1;
  StmtList list = depth ? stmt_siblings(target_path.at[depth - 1], target) : (StmtList){0};
  int from = depth < path.count ? INDEX_OF(list, path.at[depth]) : -1;
  if (from < 0)
    refuse(step, FT_INVALID, target, "`%s` would have to enter a loop or a branch to reach `%s`",
           step_name(step, s), step_name(step, target));
  bool upward = INDEX_OF(list, target) + after <= from;
  Stmt *moving = s;
  for (int level = path.count - 1; level > depth; level--)
    moving = leave_parent(step, moving, upward);
  target = step_current(step, target);
  slide(step, moving, INDEX_OF(stmt_siblings(step_parent(step, target), target), target) + after);
  step_result(step, moving->tag->hidden ? s : moving);
  step_result(step, s);
}

Primitive move_to_step = {
    .name = "move_to",
    .help =
        "Moves a statement before or after another. Where it leaves a loop or a branch, it gets "
        "a copy of that.",
    .params = {{"stmt", ARG_STMT},
               {"before", ARG_STMTS, .keyword = true},
               {"after", ARG_STMTS, .keyword = true}},
    .results = {"outer", "stmt"},
    .run = move_to,
};

ft_loop_pair ft_move_to(ft_schedule *s, const char *stmt, ft_side side, const char *destination) {
  StepArg target = {destination, .given = true}, none = {0};
  StepResults made = APPLY(s, move_to, {stmt}, side == FT_BEFORE ? target : none,
                           side == FT_AFTER ? target : none);
  return (ft_loop_pair){made.at[0], made.at[1]};
}
