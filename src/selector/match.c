// Matching. Each part of a selector is tested on all subjects at once, in one sweep, so the time is
// the selector's length times the kernel's size, whatever the selector says.
#include "selector/outline.h"

#include <string.h>

typedef struct {
  Arena *arena;
  const Outline *outline;
  int count;          // of subjects
  LIST(bool *) spare; // sets that are done with
} Matcher;

// A `while` or `do` loop is a <While> to selectors, even where it counts and so takes every step.
static ft_stmt_kind kind_as_written(Stmt *s) {
  const char *name = s->tag->loop_name;
  bool is_while = s->kind == FT_STMT_FOR && name && (!strcmp(name, "while") || !strcmp(name, "do"));
  return is_while ? FT_STMT_WHILE : s->kind;
}

static bool *take_set(Matcher *m) {
  if (!m->spare.count)
    return NEW_ARRAY(m->arena, bool, m->count);
  return memset(m->spare.at[--m->spare.count], 0, m->count * sizeof(bool));
}

static void give_back(Matcher *m, bool *set) {
  if (set)
    PUSH(m->arena, m->spare, set);
}

static bool *test(Matcher *m, Selector *s);

// For a derived label, all but what its sources are.
static bool fits_alone(Selector *s, const Subject *subject) {
  Tag *tag = subject->tag;
  switch (s->form) {
  case SELECT_LABEL:
    return tag_has_label(tag, s->name) || (subject->live && tag_has_label(subject->live, s->name));
  case SELECT_ID: return tag->id == s->number;
  case SELECT_KIND: return subject->stmt && (int)kind_as_written(subject->stmt) == s->number;
  case SELECT_LOOP:
    return tag->loop_name && !strcmp(tag->loop_name, s->name) &&
           (!s->number || s->number == tag->loop_ordinal);
  case SELECT_DERIVED:
    return tag->derivation && !strcmp(tag->derivation, s->name) &&
           tag->sources.count == s->parts.count;
  case SELECT_ROOT: return subject->stmt && subject->parent < 0;
  case SELECT_LEAF: return subject->is_leaf;
  default: return !tag->call;
  }
}

static bool *test_atom(Matcher *m, Selector *s) {
  const Subject *subjects = m->outline->subjects.at;
  bool *set = take_set(m);
  for (int i = 0; i < m->count; i++)
    set[i] = fits_alone(s, &subjects[i]);
  for (int k = 0; k < s->parts.count; k++) {
    bool *source = test(m, s->parts.at[k]);
    for (int i = 0; i < m->count; i++)
      set[i] = set[i] && source[subjects[i].sources[k]];
    give_back(m, source);
  }
  if (s->form == SELECT_DERIVED && s->number)
    for (int i = 0, seen = 0; i < m->count; i++)
      set[i] = set[i] && subjects[i].stmt && ++seen == s->number;
  return set;
}

static bool *test_logic(Matcher *m, Selector *s) {
  bool *set = test(m, s->parts.at[0]);
  if (s->form == SELECT_NOT)
    for (int i = 0; i < m->count; i++)
      set[i] = !set[i];
  for (int k = 1; k < s->parts.count; k++) {
    bool *other = test(m, s->parts.at[k]);
    for (int i = 0; i < m->count; i++)
      set[i] = s->form == SELECT_AND ? set[i] & other[i] : set[i] | other[i];
    give_back(m, other);
  }
  return set;
}

// One step leads from x to y when x's `exit` is y's `entrance`. Both are positions of subjects, or
// for program order, of leaves.
typedef struct {
  int position, entrance, exit;
} Stop;

// The k-th subject, in an order where each comes after all those that a step from it leads to.
static Stop stop_along(const Outline *o, Axis axis, int k) {
  bool backward = axis == AXIS_CHILD || axis == AXIS_NEXT;
  int i = axis == AXIS_CALL ? (o->first_call + k) % o->subjects.count
          : backward        ? o->stmt_count - 1 - k
                            : k;
  const Subject *s = &o->subjects.at[i];
  switch (axis) {
  case AXIS_PARENT: return (Stop){i, i, s->parent};
  case AXIS_CHILD: return (Stop){i, s->parent, i};
  case AXIS_NEXT: return (Stop){i, s->first_leaf, s->last_leaf + 1};
  case AXIS_PREVIOUS: return (Stop){i, s->last_leaf, s->first_leaf - 1};
  default: return (Stop){i, i, s->call};
  }
}

static bool *test_relation(Matcher *m, Selector *s) {
  bool *goal = test(m, s->parts.at[0]), *passable = s->stops ? test(m, s->stops) : NULL;
  bool *set = take_set(m), *leads_to_goal = take_set(m);
  int count = s->axis == AXIS_CALL ? m->count : m->outline->stmt_count;
  for (int k = 0; k < count; k++) {
    Stop stop = stop_along(m->outline, s->axis, k);
    int i = stop.position;
    set[i] = stop.exit >= 0 && stop.exit < count && leads_to_goal[stop.exit];
    bool passes = s->distant || (passable && passable[i]);
    if (stop.entrance >= 0 && (goal[i] || (passes && set[i])))
      leads_to_goal[stop.entrance] = true;
  }
  give_back(m, goal);
  give_back(m, passable);
  give_back(m, leads_to_goal);
  return set;
}

static bool *test(Matcher *m, Selector *s) {
  switch (s->form) {
  case SELECT_NOT:
  case SELECT_AND:
  case SELECT_OR: return test_logic(m, s);
  case SELECT_RELATION: return test_relation(m, s);
  default: return test_atom(m, s);
  }
}

bool *outline_test(Arena *a, const Outline *outline, Selector *selector) {
  return test(&(Matcher){a, outline, outline->subjects.count}, selector);
}

IntList outline_select(Arena *a, const Outline *outline, Selector *selector) {
  SCRATCH(scratch, arena_context(a));
  const bool *set = outline_test(scratch, outline, selector);
  IntList positions = {0};
  for (int i = 0; i < outline->stmt_count; i++)
    if (set[i])
      PUSH(a, positions, i);
  return positions;
}
