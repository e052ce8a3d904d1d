// pluto_permute: lets isl's scheduler choose the coordinates of one nest. See remap.c, which checks
// them as it would the caller's own.
#include "schedule/rewrite/remap.h"

static void pluto_permute(Step *step) {
  StmtList loops = nest_of_depth(step, step->args[0].stmt, step->args[1].number);
  Remapping r = {step->func, SLICE(loops, 0, 1), {{loops}}, 1};
  require_regular_bounds(step, &r);
  const char *problem = remapping_search(step->arena, &r, step->fp);
  if (problem)
    refuse(step, FT_UNPROVED, loops.at[0], "%s", problem);
  apply_remapping(step, &r, "pluto_permute");
}

Primitive pluto_permute_step = {
    .name = "pluto_permute",
    .help = "Skews and permutes a perfect nest so that it can be tiled, with parallel loops "
            "outermost if there are any.",
    .params = {{"loop", ARG_LOOP}, {"depth", ARG_INT, .optional = true, .most = FT_MAX_NEST}},
    .results = {"loops"},
    .more_results = true,
    .run = pluto_permute,
};

ft_nest ft_pluto_permute(ft_schedule *s, const char *loop, int depth) {
  return nest_of_results(s, APPLY(s, pluto_permute, {loop}, {.number = depth}));
}
