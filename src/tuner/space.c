// Builds the schedule at a point. Every route goes through the public steps, so whatever is
// accepted is legal, and its log replays.
#include "tuner/space.h"
#include "runtime/plan.h"
#include "schedule/choice.h"

#include <ft/auto.h>
#include <ft/script.h>
#include <string.h>

// What the auto-scheduler made of some answers. It is kept, as many points differ only in edits.
typedef struct Draft {
  Point asked;
  const char *script; // the steps after those of the base
  AdditionList additions;
} Draft;

// A callback may have kept a fork, which must not ask a decider that is gone.
static void close_schedule(void *s) {
  schedule_set_chooser(s, NULL, NULL);
  ft_schedule_free(s);
}

static ft_schedule *open_schedule(const Space *space, Arena *a, Decider *d) {
  ft_context *ctx = arena_context(a);
  ft_schedule_options options = {.fp = space->base->fp | space->options->fp,
                                 .target = options_target(ctx, space->options)};
  ft_schedule *s = ft_schedule_new(space->base, &options);
  if (!s)
    fail_again(ctx);
  arena_defer(a, close_schedule, s);
  schedule_set_chooser(s, decide, d);
  return s;
}

static bool draft_fits(const Draft *draft, Point wanted) {
  EACH (decision, draft->asked) {
    int index = point_index(wanted, decision.name);
    if (decision.index != (index < decision.count ? index : 0))
      return false;
  }
  return true;
}

static const Draft *draft_for(Space *space, Point wanted) {
  EACH (draft, space->drafts)
    if (draft_fits(draft, wanted))
      return draft;
  Arena *a = space->arena;
  SCRATCH(scratch, arena_context(a));
  Decider d = {a, wanted};
  ft_schedule *s = open_schedule(space, scratch, &d);
  const char *earlier_steps = ft_schedule_log(s);
  size_t skipped = earlier_steps ? strlen(earlier_steps) : 0;
  ft_auto_schedule(s, &(ft_auto_options){.sizes = space->sizes, .threads = space->threads});
  ft_program *program = program_adopt(scratch, ft_schedule_program(s));
  const char *script = program->script ? program->script + skipped : "";
  PUSH(a, space->drafts,
       MAKE(a, Draft, d.asked, arena_string(a, script), list_additions(space, s)));
  return LAST(space->drafts);
}

// An edit may take away what a later step works on, and that step is then left out.
static void apply_line(Arena *a, ft_schedule *s, EditedLine line) {
  if (line.before && !strncmp(line.before, "// ", 3)) {
    ft_schedule_comment(s, line.before + 3);
    return;
  }
  if (line.after != line.before)
    ft_schedule_comment(
        s, !line.before ? "tuned: added"
                        : format(a, "tuned: %s %s", line.after ? "was" : "dropped", line.before));
  if (line.after && ft_apply_script(s, line.after, NULL) && line.after == line.before)
    ft_schedule_clear(s);
}

static void apply_edited_draft(Space *space, ft_schedule *s, Decider *d) {
  const Draft *draft = draft_for(space, d->wanted);
  APPEND(d->arena, d->asked, draft->asked);
  EditedScript script = edit_script(d, draft->script);
  add_steps(d, draft->additions, &script);
  EACH (line, script)
    if (!ft_schedule_status(s))
      apply_line(d->arena, s, line);
}

Built space_build(Space *space, Arena *a, Point wanted) {
  SCRATCH(scratch, arena_context(a));
  Decider d = {a, wanted};
  ft_schedule *s = open_schedule(space, scratch, &d);
  if (space->options->schedule)
    space->options->schedule(s, space->options->user);
  else
    apply_edited_draft(space, s, &d);
  ft_program *program = ft_schedule_program(s);
  return (Built){d.asked, program ? program_adopt(a, program) : NULL};
}
