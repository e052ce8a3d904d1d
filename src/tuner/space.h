// From a point to a scheduled program. With a callback, the decisions are those that it declares.
// Without, they are steps that come before the auto-scheduler, the machine that it plans for, its
// own alternatives, edits of its log, and steps added after it.
#pragma once

#include "ast/func.h"
#include "tuner/point.h"

#include <ft/kernel.h>
#include <ft/schedule.h>

// Something that may be added to a schedule, in one of several forms, each of one or more lines.
typedef struct {
  const char *name;
  StringList forms;
  bool is_pipeline; // the forms lack their closing bracket, so that `moves` may follow
} Addition;
typedef LIST(Addition) AdditionList;

typedef struct Replayer Replayer;

typedef struct {
  Arena *arena;
  ft_schedule *base; // after the options' script
  const ft_options *options;
  const char *sizes; // hints for the auto-scheduler
  int threads;
  LIST(struct Draft *) drafts; // the auto-scheduler's schedules so far
  Replayer *replayer;
} Space;

Space space_new(Arena *a, ft_program *base, const ft_options *options, const char *sizes,
                int threads);

typedef struct {
  Point point;         // every decision that was asked for
  ft_program *program; // null if a step was refused; the context then has the reason
} Built;

// The result lasts as long as `a`.
Built space_build(Space *space, Arena *a, Point wanted);

// Frees the schedule with the arena, and returns it. If it is null, passes on the failure.
ft_schedule *adopt_schedule(Arena *a, ft_schedule *s);

// A line of a script, and what an edit has made of it.
typedef struct {
  const char *before; // null if it was added
  const char *after;  // null if it was dropped
} EditedLine;
typedef LIST(EditedLine) EditedScript;

// edits.c. The lines of `kept` are not asked about.
EditedScript edit_script(Decider *d, const ft_target *target, const char *script, StringList kept);

// additions.c: what may be added to a schedule that the auto-scheduler has yet to see, or has
// finished; nothing, if a refusal sticks to it.
typedef enum { STAGE_OPENING, STAGE_ENDING } Stage;
AdditionList list_additions(Arena *a, const Space *space, ft_schedule *s, Stage stage);
// The lines of the form that the decider chooses, or null for none.
const char *choose_addition(Decider *d, Addition addition);

// replay.c. All of a replayer's schedules are forks of the base.
Replayer *replayer_new(Arena *a, const ft_schedule *base);
// Makes the schedule the base plus the script. The refusal of an added or changed line sticks.
void replay(Replayer *r, ft_schedule *s, EditedScript script);
// Spares later replays the steps of this schedule's log.
void replay_remember(Replayer *r, const ft_schedule *s);
