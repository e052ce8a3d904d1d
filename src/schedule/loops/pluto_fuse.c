// pluto_fuse: lets isl's scheduler choose coordinates in which two nests share their outer loops.
// See remap.c, which checks them as it would the caller's own.
#include "ast/walk.h"
#include "schedule/rewrite/remap.h"

// Moves the declarations between the two loops ahead of the first.
static void make_adjacent(Step *step, Stmt *first, Stmt *second) {
  StmtList siblings = stmt_siblings(step_parent(step, first), first), run = {0};
  int from = INDEX_OF(siblings, first), to = INDEX_OF(siblings, second);
  if (to <= from)
    refuse(step, FT_INVALID, second, "`%s` does not follow `%s` in the same list",
           step_name(step, second), step_name(step, first));
  EACH (between, SLICE(siblings, from + 1, to)) {
    bool can_move = between->kind == FT_STMT_VAR_DEF;
    EACH (extent, between->index)
      can_move &= !stmts_change(STMTS(first), extent);
    if (!can_move)
      refuse(step, FT_INVALID, between, "`%s` stands between the loops\nnote: move_to can move it",
             step_name(step, between));
    PUSH(step->scratch, run, between);
  }
  APPEND(step->scratch, run, STMTS(first, second));
  step_replace_run(step, first, run.count, run);
}

static void pluto_fuse(Step *step) {
  StmtList first = nest_of_depth(step, step->args[0].stmt, step->args[2].number);
  StmtList second = nest_of_depth(step, step->args[1].stmt, step->args[3].number);
  make_adjacent(step, step_current(step, first.at[0]), second.at[0]);
  Remapping r = {step->func, STMTS(first.at[0], second.at[0]), {{first}, {second}}, 2};
  require_regular_bounds(step, &r);
  const char *problem = remapping_search(step->arena, &r, step->fp);
  if (problem)
    refuse(step, FT_UNPROVED, second.at[0], "%s", problem);
  apply_remapping(step, &r, "pluto_fuse");
}

Primitive pluto_fuse_step = {
    .name = "pluto_fuse",
    .help =
        "Fuses two consecutive nests, shifted, skewed or permuted as their dependences require.",
    .params = {{"first", ARG_LOOP},
               {"second", ARG_LOOP},
               {"first_depth", ARG_INT, .optional = true, .most = FT_MAX_NEST},
               {"second_depth", ARG_INT, .optional = true, .most = FT_MAX_NEST}},
    .results = {"loops"},
    .more_results = true,
    .run = pluto_fuse,
};

ft_nest ft_pluto_fuse(ft_schedule *s, const char *first, const char *second,
                      const ft_pluto_fuse_options *options) {
  ft_pluto_fuse_options o = options ? *options : (ft_pluto_fuse_options){0};
  return nest_of_results(s, APPLY(s, pluto_fuse, {first}, {second}, {.number = o.first_depth},
                                  {.number = o.second_depth}));
}
