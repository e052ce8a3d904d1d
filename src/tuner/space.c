// Builds the schedule at a point. Every route goes through the public steps, so whatever is
// accepted is legal, and its log replays.
#include "tuner/space.h"
#include "runtime/options.h"
#include "schedule/state.h"
#include "tuner/shares.h"

#include <ft/auto.h>
#include <string.h>

// What the auto-scheduler made of some answers. It is kept, as many points differ only in edits.
typedef struct Draft {
  Point asked;
  const char *script; // the steps after those of the base
  StringList cold;
} Draft;

// A callback may have kept a fork, which must not ask a decider that is gone.
static void close_schedule(void *s) {
  schedule_set_chooser(s, NULL, NULL);
  ft_schedule_free(s);
}

ft_schedule *adopt_schedule(Arena *a, ft_schedule *s) {
  if (!s)
    fail_again(arena_context(a));
  arena_defer(a, close_schedule, s);
  return s;
}

Space space_new(Arena *a, ft_program *base, const ft_options *options, const char *sizes,
                int threads) {
  ft_schedule_options chosen = {.fp = base->fp | options->fp,
                                .target = options_target(arena_context(a), options)};
  ft_schedule *s = adopt_schedule(a, ft_schedule_new(base, &chosen));
  s->lineage->is_tuned = !options->schedule;
  return (Space){a, s, options, sizes, threads, .replayer = replayer_new(a, s)};
}

// Applies the script, and then the stage's additions in the point's order. Each is looked for in
// the program that the last one left, so they build on each other, and one that lost its place
// drops out.
static void apply_with_additions(const Space *space, ft_schedule *s, Decider *d,
                                 EditedScript script, Stage stage) {
  SCRATCH(a, s->ctx);
  replay(space->replayer, s, script);
  AdditionList offered = list_additions(a, space, s, stage);
  EACH (wanted, point_changes(a, d->wanted))
    EACH (addition, offered) {
      const char *lines = strcmp(addition.name, wanted.name) ? NULL : choose_addition(d, addition);
      if (!lines)
        continue;
      PUSH(a, script, (EditedLine){NULL, lines});
      replay(space->replayer, s, script);
      offered = list_additions(a, space, s, stage);
      break;
    }
  EACH (addition, offered)
    decider_note(d, addition.name, 1 + addition.forms.count);
}

static bool draft_fits(const Draft *draft, Point wanted) {
  EACH (decision, draft->asked) {
    int index = point_index(wanted, decision.name);
    if (decision.index != (index < decision.count ? index : 0))
      return false;
  }
  return true;
}

// Tiles, packing and threads must suit each other, which edits of one line at a time seldom
// achieve. Planning for a slightly different machine changes them together.
static void plan_for_some_machine(const Space *space, ft_schedule *s, Decider *d) {
  static const double cache_scales[] = {1, 0.25, 4, 0.5, 2, 16};
  int l1 = decide(d, "suppose L1", 3), l2 = decide(d, "suppose L2", COUNT_OF(cache_scales));
  int fewer_registers = decide(d, "suppose registers", 3);
  int more_threads = decide(d, "suppose threads", space->threads > 1 ? 2 : 1);
  Target *real = s->options.target;
  ft_target supposed = *real;
  supposed.l1_bytes = (int64_t)((double)real->l1_bytes * cache_scales[l1]);
  supposed.l2_bytes = (int64_t)((double)real->l2_bytes * cache_scales[l2]);
  supposed.vector_registers -= real->vector_registers / 4 * fewer_registers;
  int threads = space->threads * (more_threads ? 4 : 1);
  if (l1 || l2 || fewer_registers || more_threads)
    ft_schedule_comment(
        s,
        format(d->arena, "tuned: planned for %d threads, %d registers and caches of %g and %g KiB",
               threads, supposed.vector_registers, (double)supposed.l1_bytes / 1024,
               (double)supposed.l2_bytes / 1024));
  s->options.target = &supposed;
  schedule_set_chooser(s, decide, d);
  ft_auto_schedule(s, &(ft_auto_options){.sizes = space->sizes, .threads = threads});
  schedule_set_chooser(s, NULL, NULL);
  s->options.target = real;
}

// `s` is a fresh fork. Null if an opening is refused.
static const Draft *make_draft(Space *space, ft_schedule *s, Decider *d) {
  Arena *a = space->arena;
  size_t skipped = s->lineage->script ? strlen(s->lineage->script) : 0;
  apply_with_additions(space, s, d, (EditedScript){0}, STAGE_OPENING);
  plan_for_some_machine(space, s, d);
  const char *log = ft_schedule_status(s) ? NULL : ft_schedule_log(s);
  if (!log)
    return NULL;
  replay_remember(space->replayer, s);
  PUSH(a, space->drafts,
       MAKE(a, Draft, point_copy(a, d->asked), arena_string(a, log + skipped),
            cold_lines(a, space, s)));
  return LAST(space->drafts);
}

static void edit_a_draft(Space *space, ft_schedule *s, Decider *d) {
  const Draft *draft = NULL;
  EACH (earlier, space->drafts)
    draft = !draft && draft_fits(earlier, d->wanted) ? earlier : draft;
  if (draft)
    APPEND(d->arena, d->asked, draft->asked);
  else
    draft = make_draft(space, s, d);
  if (!draft)
    return;
  EditedScript script = edit_script(d, s->options.target, draft->script, draft->cold);
  apply_with_additions(space, s, d, script, STAGE_ENDING);
}

Built space_build(Space *space, Arena *a, Point wanted) {
  SCRATCH(scratch, arena_context(a));
  Decider d = {a, wanted};
  ft_schedule *s = adopt_schedule(scratch, ft_schedule_fork(space->base));
  if (space->options->schedule) {
    schedule_set_chooser(s, decide, &d);
    space->options->schedule(s, space->options->user);
  } else {
    edit_a_draft(space, s, &d);
  }
  ft_program *program = ft_schedule_program(s);
  return (Built){d.asked, program ? program_adopt(a, program) : NULL};
}
