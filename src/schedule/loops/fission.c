// fission: cuts a loop into two consecutive ones. A cut that lies deeper goes through each
// statement around it in turn, from the inside out; distribute.c says when that is legal.
#include "ast/walk.h"
#include "schedule/rewrite/reshape.h"

enum { LOOP, BEFORE, AFTER, ALLOW_ENLARGE };

static Stmt *cut_point(Step *step, Stmt *loop, StmtList matches, ft_side side) {
  Stmt *point = NULL;
  EACH (s, matches)
    if (s != loop && stmt_find(loop, s->tag->id) && (!point || side == FT_AFTER))
      point = s;
  if (!point)
    refuse(step, FT_INVALID, matches.at[0], "`%s` is not inside `%s`",
           step_name(step, matches.at[0]), step_name(step, loop));
  return point;
}

static Stmt *relabelled(Step *step, Stmt *loop, const char *derivation) {
  Stmt *s = stmt_with_tag(step->arena, loop, tag_derive(&step->tags, derivation, loop->tag, NULL));
  step_replace(step, loop, STMTS(s));
  return s;
}

static void fission(Step *step) {
  const Operand *args = step->args;
  if (!args[BEFORE].stmt == !args[AFTER].stmt)
    refuse(step, FT_INVALID, NULL, "give either `before` or `after`");
  Stmt *loop = args[LOOP].stmt;
  ft_side side = args[AFTER].stmt ? FT_AFTER : FT_BEFORE;
  Stmt *point = cut_point(step, loop, args[side == FT_AFTER ? AFTER : BEFORE].stmts, side);
  Cut cut = {"fission.0", "fission.1", .no_enlarge = !args[ALLOW_ENLARGE].number,
             .may_share = true};
  while (step_parent(step, point)->tag->id != loop->tag->id) {
    StmtPair halves = distribute(step, point, side, &cut);
    side = halves.second ? FT_BEFORE : FT_AFTER;
    point = halves.second ? halves.second : halves.first;
  }
  StmtPair halves = distribute(step, point, side, &cut);
  if (!halves.first)
    halves.second = relabelled(step, halves.second, cut.second);
  else if (!halves.second)
    halves.first = relabelled(step, halves.first, cut.first);
  step_result(step, halves.first);
  step_result(step, halves.second);
}

Primitive fission_step = {
    .name = "fission",
    .help = "Makes two consecutive loops of one, cut before or after a statement at any depth. A "
            "local that crosses the cut gets a cell for each iteration.",
    .params = {{"loop", ARG_LOOP},
               {"before", ARG_STMTS, .keyword = true},
               {"after", ARG_STMTS, .keyword = true},
               {"allow_enlarge", ARG_BOOL, .keyword = true, .fallback = true}},
    .results = {"first", "second"},
    .run = fission,
};

ft_stmt_pair ft_fission_with(ft_schedule *s, const char *loop, ft_side side, const char *cut,
                             const ft_fission_options *options) {
  StepArg point = {cut, .given = true}, none = {0};
  StepResults made =
      APPLY(s, fission, {loop}, side == FT_BEFORE ? point : none, side == FT_AFTER ? point : none,
            {.number = !(options && options->no_enlarge), .given = true});
  return (ft_stmt_pair){made.at[0], made.at[1]};
}

ft_stmt_pair ft_fission(ft_schedule *s, const char *loop, ft_side side, const char *cut) {
  return ft_fission_with(s, loop, side, cut, NULL);
}
