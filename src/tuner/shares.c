// Where the time goes, by the auto-scheduler's estimates. Trials are not spent on the rest.
#include "tuner/shares.h"
#include "schedule/state.h"
#include "script/script.h"
#include "selector/selector.h"

// A step on a statement with less of the time than this is left as it is.
static const double least_edited_share = 0.015;

Shares shares_of(Arena *a, const Space *space, ft_schedule *s) {
  const ft_schedule_options *options = schedule_options(s);
  Shares shares = {scenario_new(a, schedule_func(s), options->target, options->fp, space->threads)};
  scenario_read_sizes(&shares.scenario, space->sizes);
  EACH (top, outermost_loops(a, shares.scenario.func->root->body))
    shares.cycles += cost_of(&shares.scenario, top)->serial;
  return shares;
}

double share_of(const Shares *shares, Stmt *s) {
  return cost_of(&shares->scenario, s)->serial / shares->cycles;
}

// `s` is as the line found it.
static bool is_cold(const Space *space, ft_schedule *s, const char *text) {
  SCRATCH(a, s->ctx);
  ScriptLine line = script_parse_line(a, (Place){.line = 1, .column = 1, .text = text});
  Primitive *step = line.step.text ? script_step_named(line.step.text) : NULL;
  if (!step || !line.args.count || step->params[0].kind != ARG_LOOP)
    return false;
  StmtList subjects = select_all(a, schedule_func(s), piece_unquoted(a, line.args.at[0]).text);
  Shares shares = shares_of(a, space, s);
  return subjects.count == 1 && share_of(&shares, subjects.at[0]) < least_edited_share;
}

StringList cold_lines(Arena *a, const Space *space, ft_schedule *s) {
  StringList cold = {0};
  SCRATCH(scratch, s->ctx);
  ft_schedule *earlier = adopt_schedule(scratch, ft_schedule_fork(s));
  for (Version *v = s->version; v->previous; v = v->previous) {
    arena_retain(v->previous->arena);
    schedule_set_version(earlier, v->previous);
    if (is_cold(space, earlier, v->line))
      PUSH(a, cold, arena_string(a, v->line));
  }
  return cold;
}
