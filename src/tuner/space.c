// Every route goes through the public steps, so whatever is accepted is legal, and its log replays.
#include "tuner/space.h"
#include "runtime/options.h"
#include "schedule/choice.h"

// A callback may have kept a fork, which must not ask a decider that is gone.
static void close_schedule(void *s) {
  schedule_set_chooser(s, NULL, NULL);
  ft_schedule_free(s);
}

static ft_schedule *adopt_schedule(Arena *a, ft_schedule *s) {
  if (!s)
    fail_again(arena_context(a));
  arena_defer(a, close_schedule, s);
  return s;
}

Space space_new(Arena *a, ft_program *base, const ft_options *options, const char *sizes,
                int threads) {
  ft_schedule_options chosen = {.fp = base->fp | options->fp,
                                .target = options_target(arena_context(a), options)};
  return (Space){adopt_schedule(a, ft_schedule_new(base, &chosen)), options, {sizes, threads}};
}

static void schedule_automatically(const Space *space, ft_schedule *s, const Decider *d) {
  ft_auto_schedule(s, &space->hints);
  EACH (change, point_changes(d->arena, d->asked))
    ft_schedule_comment(s,
                        format(d->arena, "tuned: %s, alternative %d", change.name, change.index));
}

Built space_build(const Space *space, Arena *a, Point wanted, bool is_priced) {
  SCRATCH(scratch, arena_context(a));
  Decider d = {a, wanted};
  ft_schedule *s = adopt_schedule(scratch, ft_schedule_fork(space->base));
  schedule_set_chooser(s, decide, &d);
  if (space->options->schedule)
    space->options->schedule(s, space->options->user);
  else
    schedule_automatically(space, s, &d);
  ft_program *program = ft_schedule_program(s);
  Built built = {d.asked, program ? program_adopt(a, program) : NULL};
  ft_estimate estimate;
  if (program && is_priced && ft_schedule_estimate(s, &space->hints, &estimate) == FT_OK)
    built.price = estimate.seconds;
  return built;
}
