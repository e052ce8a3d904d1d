// Selecting statements, and what to say when one is needed and none or several match.
#include "program/print.h"
#include "selector/outline.h"
#include "selector/selector.h"
#include "support/map.h"
#include "support/text.h"

#include <string.h>

enum { MOST_LISTED = 12 };

// "`a`, `b` and `c`"
static const char *enumerate(Arena *a, StringList items, int total) {
  Text t = {a};
  int shown = items.count < MOST_LISTED ? items.count : MOST_LISTED;
  for (int i = 0; i < shown; i++)
    text_printf(&t, "%s`%s`", !i ? "" : i == total - 1 ? " and " : ", ", items.at[i]);
  if (shown < total)
    text_printf(&t, " and %d more", total - shown);
  return text_string(&t);
}

static const char *list_matches(Arena *a, const Outline *o, IntList matches) {
  Text t = {a};
  for (int k = 0; k < matches.count && k < MOST_LISTED; k++) {
    Stmt *s = o->subjects.at[matches.at[k]].stmt;
    Place place = s->tag->place;
    text_add(&t, "\n");
    if (place.file)
      text_printf(&t, "%s:%d: ", place.file, place.line);
    text_printf(&t, "note: `%s` is `%s`", outline_naming(a, o, matches.at[k]),
                print_stmt_head(a, s));
  }
  if (matches.count > MOST_LISTED)
    text_printf(&t, "\nnote: and %d more", matches.count - MOST_LISTED);
  return text_string(&t);
}

// Follows a statement that is gone to those that stand for it now.
typedef struct {
  const Outline *outline;
  const bool *sought;
  signed char *verdicts; // 0 until known
} Lineage;

static bool stems_from_sought(Lineage *l, int position) {
  const Subject *subject = &l->outline->subjects.at[position];
  if (!l->verdicts[position]) {
    bool found = false;
    for (int k = 0; k < subject->tag->sources.count && !found; k++) {
      int source = subject->sources[k];
      bool replaced = !l->outline->subjects.at[source].live;
      found = l->sought[source] || (replaced && stems_from_sought(l, source));
    }
    l->verdicts[position] = found ? 1 : -1;
  }
  return l->verdicts[position] > 0;
}

static IntList successors(Arena *a, const Outline *o, const bool *sought) {
  Lineage l = {o, sought, NEW_ARRAY(a, signed char, o->subjects.count)};
  IntList found = {0};
  for (int i = 0; i < o->stmt_count; i++)
    if (stems_from_sought(&l, i))
      PUSH(a, found, i);
  return found;
}

static const char *verb_for(const char *derivation) {
  static const char *const verbs[][2] = {{"split", "was split into"},
                                         {"fission", "was divided into"},
                                         {"merge", "was merged into"},
                                         {"fuse", "was fused into"},
                                         {"unroll", "was unrolled into"}};
  for (int i = 0; i < COUNT_OF(verbs); i++)
    if (strcspn(derivation, ".") == strlen(verbs[i][0]) &&
        !strncmp(derivation, verbs[i][0], strlen(verbs[i][0])))
      return verbs[i][1];
  return "became";
}

static const char *tell_fate(Arena *a, const Outline *o, const char *name, const bool *sought) {
  IntList heirs = successors(a, o, sought);
  if (!heirs.count)
    return NULL;
  const char *step = NULL;
  for (int i = 0; i < o->first_call && !step; i++)
    for (int k = 0; k < o->subjects.at[i].tag->sources.count; k++)
      if (sought[o->subjects.at[i].sources[k]])
        step = o->subjects.at[i].tag->derivation;
  StringList derived = {0}, labels = {0};
  for (int k = 0; k < heirs.count && k < MOST_LISTED; k++) {
    PUSH(a, derived, derived_label(a, o, heirs.at[k]));
    APPEND(a, labels, o->subjects.at[heirs.at[k]].tag->labels);
  }
  return format(a, "`%s` %s %s%s%s", name, verb_for(step), enumerate(a, derived, heirs.count),
                labels.count ? ", labelled " : "", enumerate(a, labels, labels.count));
}

static const char *suggest(Arena *a, const Outline *o, const char *name) {
  StringList names = {0};
  Map seen = {0};
  for (int i = 0; i < o->stmt_count; i++) {
    Tag *tag = o->subjects.at[i].tag;
    StringList own = LIST_COPY(a, tag->labels);
    if (tag->loop_name)
      PUSH(a, own, format(a, "@%s", tag->loop_name));
    if (tag->loop_name && tag->loop_ordinal > 1)
      PUSH(a, own, format(a, "@%s.%d", tag->loop_name, tag->loop_ordinal));
    if (tag->derivation && name[0] == '$')
      PUSH(a, own, derived_label(a, o, i));
    EACH (label, own)
      if (!map_get_string(&seen, label)) {
        map_put_string(a, &seen, label, label);
        PUSH(a, names, label);
      }
  }
  const char *nearest = map_get_string(&seen, format(a, "@%s", name));
  if (!nearest)
    nearest = nearest_word(name, names);
  const char *all = enumerate(a, names, names.count);
  if (nearest)
    return format(a, "did you mean `%s`?\nnote: the labels are %s", nearest, all);
  return names.count ? format(a, "the labels are %s", all) : "the kernel has no labels";
}

// Why a name in the selector is of no use, or null if all of them are.
static const char *explain(Arena *a, const Outline *o, const char *text, Selector *s, bool calls) {
  if (s->form == SELECT_AND || s->form == SELECT_OR || s->form == SELECT_RELATION) {
    calls |= s->form == SELECT_RELATION && s->axis == AXIS_CALL;
    const char *reason = NULL;
    for (int k = 0; k < s->parts.count && !reason; k++)
      reason = explain(a, o, text, s->parts.at[k], calls);
    return reason;
  }
  if (!s->name && s->form != SELECT_ID)
    return NULL;
  SCRATCH(scratch, arena_context(a));
  const bool *set = outline_test(scratch, o, s);
  bool on_stmt = memchr(set, true, o->stmt_count);
  bool on_call = memchr(set + o->first_call, true, o->subjects.count - o->first_call);
  if (calls ? on_call : on_stmt)
    return NULL;
  const char *name = arena_substring(a, text + s->start, s->end - s->start);
  if (calls)
    return format(a, "no call is labelled `%s`", name);
  if (on_call)
    return format(a, "`%s` labels a call, whose statements are `<~%s`", name, name);
  const char *fate = tell_fate(a, o, name, set);
  if (fate || s->form == SELECT_ID)
    return fate;
  bool is_whole = !strcmp(name, text);
  return format(a, "%s%s", is_whole ? "" : format(a, "nothing is labelled `%s`; ", name),
                suggest(a, o, name));
}

int outline_select_one(Arena *a, const Outline *outline, const char *selector) {
  Selector *parsed = selector_parse(a, selector);
  IntList matches = outline_select(a, outline, parsed);
  if (matches.count > 1)
    fail(arena_context(a), FT_INVALID, "`%.200s` matches %d statements, where one is needed%s",
         selector, matches.count, list_matches(a, outline, matches));
  if (!matches.count) {
    const char *reason = explain(a, outline, selector, parsed, false);
    fail(arena_context(a), FT_INVALID, "no statement matches `%.200s`%s%s", selector,
         reason ? ": " : "", reason ? reason : "");
  }
  return matches.at[0];
}

StmtList select_all(Arena *a, Func *f, const char *selector) {
  SCRATCH(scratch, arena_context(a));
  Selector *parsed = selector_parse(scratch, selector);
  Outline outline = outline_of(scratch, f);
  StmtList matches = {0};
  EACH (position, outline_select(scratch, &outline, parsed))
    PUSH(a, matches, outline.subjects.at[position].stmt);
  return matches;
}

Stmt *select_one(Arena *a, Func *f, const char *selector) {
  SCRATCH(scratch, arena_context(a));
  Outline outline = outline_of(scratch, f);
  return outline.subjects.at[outline_select_one(scratch, &outline, selector)].stmt;
}
