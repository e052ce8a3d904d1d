// From a statement to a selector for it. The IDs of generated statements may change from release
// to release, so a log does without them: it says how the statement was derived, and if several
// were derived alike, which of those it is.
#include "selector/outline.h"
#include "selector/selector.h"
#include "support/text.h"

#include <string.h>

// How the sources inside a derived label are spelled.
typedef enum { BY_LABEL, BY_NUMBER } Spelling;

typedef struct {
  Text text;
  const Subject *subjects;
  Spelling spelling;
} Speller;

static void spell_source(Speller *s, const Subject *source, int depth);

static void spell_derived(Speller *s, const Subject *subject, int depth) {
  text_printf(&s->text, "$%s{", subject->tag->derivation);
  for (int k = 0; k < subject->tag->sources.count; k++) {
    text_add(&s->text, k ? ", " : "");
    spell_source(s, &s->subjects[subject->sources[k]], depth + 1);
  }
  text_add(&s->text, "}");
}

// What would be too long or too deep to parse is left open.
static void spell_source(Speller *s, const Subject *source, int depth) {
  Text *t = &s->text;
  Tag *tag = source->live ? source->live : source->tag;
  if (tag->hidden || depth > MAX_SELECTOR_DEPTH / 2 || t->length > MAX_SELECTOR_LENGTH / 2)
    text_add(t, "!#0");
  else if (s->spelling == BY_LABEL && tag->labels.count && is_identifier(tag->labels.at[0]))
    text_add(t, tag->labels.at[0]);
  else if (source->tag->derivation)
    spell_derived(s, source, depth);
  else if (tag->loop_name && s->spelling == BY_LABEL && tag->loop_ordinal == 1)
    text_printf(t, "@%s", tag->loop_name);
  else if (tag->loop_name)
    text_printf(t, "@%s.%d", tag->loop_name, tag->loop_ordinal);
  else
    text_printf(t, "#%d", tag->id);
}

static const char *spell(Arena *a, const Outline *o, int position, Spelling spelling) {
  Speller s = {{a}, o->subjects.at, spelling};
  spell_derived(&s, &s.subjects[position], 0);
  return text_string(&s.text);
}

const char *derived_label(Arena *a, const Outline *outline, int position) {
  bool is_derived = outline->subjects.at[position].tag->derivation;
  return is_derived ? spell(a, outline, position, BY_LABEL) : NULL;
}

static IntList matches_of(Arena *a, const Outline *o, const char *selector) {
  return outline_select(a, o, selector_parse(a, selector));
}

static StringList plain_names(Arena *a, const Outline *o, int position) {
  Tag *tag = o->subjects.at[position].tag;
  StringList names = {0};
  EACH (label, tag->labels)
    if (is_identifier(label))
      PUSH(a, names, label);
  if (tag->loop_name && is_identifier(tag->loop_name)) {
    PUSH(a, names, format(a, "@%s", tag->loop_name));
    PUSH(a, names, format(a, "@%s.%d", tag->loop_name, tag->loop_ordinal));
  }
  if (tag->derivation)
    PUSH(a, names, spell(a, o, position, BY_LABEL));
  PUSH(a, names, tag->derivation ? spell(a, o, position, BY_NUMBER) : format(a, "#%d", tag->id));
  return names;
}

// Those of `group` from which exactly `count` steps along the arrow lead through others of it.
// Null if that is too long to say.
static const char *ranked(Arena *a, const char *group, const char *arrow, int count) {
  if (count > MAX_SELECTOR_DEPTH / 8 || (strlen(group) + 8) * (2 * count + 2) > MAX_SELECTOR_LENGTH)
    return NULL;
  Text t = {a};
  text_add(&t, group);
  for (int k = 0; k < count; k++)
    text_printf(&t, "%s%s", arrow, group);
  text_add(&t, "&!");
  for (int k = 0; k <= count; k++)
    text_printf(&t, "%s%s", arrow, group);
  return text_string(&t);
}

// Matches that have equally many others around them lie side by side, and so can be counted.
static const char *name_by_rank(Arena *a, const Outline *o, int position, const char *group) {
  const Subject *subjects = o->subjects.at;
  IntList matches = matches_of(a, o, group);
  bool nested = false;
  for (int k = 1; k < matches.count; k++)
    nested |= subjects[matches.at[k]].first_leaf <= subjects[matches.at[k - 1]].last_leaf;
  if (nested) {
    int around = 0;
    for (int i = subjects[position].parent; i >= 0; i = subjects[i].parent)
      around += CONTAINS(matches, i);
    const char *level = ranked(a, group, "<<-", around);
    if (!level || (matches = matches_of(a, o, level)).count == 1)
      return level;
    group = format(a, "(%s)", level);
  }
  return ranked(a, group, ":>>", INDEX_OF(matches, position));
}

const char *outline_naming(Arena *a, const Outline *outline, int position) {
  SCRATCH(scratch, arena_context(a));
  Tag *tag = outline->subjects.at[position].tag;
  StringList names = plain_names(scratch, outline, position);
  EACH (name, names)
    if (matches_of(scratch, outline, name).count == 1)
      return arena_string(a, name);
  const char *name = name_by_rank(scratch, outline, position, LAST(names));
  // Among dozens that were derived alike only the ID is left, which this release replays.
  return name ? arena_string(a, name) : format(a, "#%d", tag->id);
}

const char *selector_naming(Arena *a, Func *f, Stmt *s) {
  SCRATCH(scratch, arena_context(a));
  Outline outline = outline_of(scratch, f);
  for (int i = 0; i < outline.stmt_count; i++)
    if (outline.subjects.at[i].tag->id == s->tag->id)
      return outline_naming(a, &outline, i);
  fail(arena_context(a), FT_INTERNAL, "no selector matches statement #%d", s->tag->id);
}
