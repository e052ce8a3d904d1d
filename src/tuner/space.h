// From a point to a scheduled program. With a callback, the decisions are those that it declares.
// Without, they are the auto-scheduler's own alternatives, edits of its log, and steps added to it.
#pragma once

#include "ast/func.h"
#include "tuner/point.h"

#include <ft/kernel.h>
#include <ft/schedule.h>

// A step that may be added to a schedule, in one of several forms.
typedef struct {
  const char *name;
  StringList lines;
  bool is_pipeline; // the lines lack their closing bracket, so that `moves` may follow
} Addition;
typedef LIST(Addition) AdditionList;

typedef struct {
  Arena *arena;
  ft_program *base; // after the options' script
  const ft_options *options;
  const char *sizes; // hints for the auto-scheduler
  int threads;
  LIST(struct Draft *) drafts; // its schedules so far
} Space;

typedef struct {
  Point point;         // every decision that was asked for
  ft_program *program; // null if a step was refused; the context then has the reason
} Built;

// The result lasts as long as `a`.
Built space_build(Space *space, Arena *a, Point wanted);

// A line of a script, and what an edit has made of it.
typedef struct {
  const char *before; // null if it was added
  const char *after;  // null if it was dropped
} EditedLine;
typedef LIST(EditedLine) EditedScript;

// edits.c
EditedScript edit_script(Decider *d, const char *script);

// additions.c
// For the schedule as it stands. They last as long as the space.
AdditionList list_additions(const Space *space, ft_schedule *s);
void add_steps(Decider *d, AdditionList additions, EditedScript *script);
