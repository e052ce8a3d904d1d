// From a statement to a selector for it. The IDs of generated statements may change from release
// to release, so a log does without them: it says how the statement was derived, and if several
// were derived alike, which of those it is.
#include "selector/outline.h"
#include "selector/selector.h"
#include "support/text.h"

#include <string.h>

// A longer name says less of where the statement came from.
enum { MAX_NAME_LENGTH = 64 };

typedef struct {
  Text text;
  const Subject *subjects;
  int most_depth; // sources that lie deeper are left open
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
  if (tag->hidden || depth > s->most_depth || t->length > MAX_SELECTOR_LENGTH / 2)
    text_add(t, "!#0");
  else if (tag->labels.count && is_identifier(tag->labels.at[0]))
    text_add(t, tag->labels.at[0]);
  else if (source->tag->derivation)
    spell_derived(s, source, depth);
  else if (tag->loop_name && tag->loop_ordinal == 1)
    text_printf(t, "@%s", tag->loop_name);
  else if (tag->loop_name)
    text_printf(t, "@%s.%d", tag->loop_name, tag->loop_ordinal);
  else
    text_printf(t, "#%d", tag->id);
}

static const char *spell(Arena *a, const Outline *o, int position, int most_depth) {
  Speller s = {{a}, o->subjects.at, most_depth};
  spell_derived(&s, &s.subjects[position], 0);
  return text_string(&s.text);
}

const char *derived_label(Arena *a, const Outline *outline, int position) {
  bool is_derived = outline->subjects.at[position].tag->derivation;
  return is_derived ? spell(a, outline, position, MAX_SELECTOR_DEPTH / 2) : NULL;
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
  return names;
}

static const char *derived_naming(Arena *a, const Outline *o, int position) {
  int depth = 3;
  const char *name = spell(a, o, position, depth);
  while (depth > 0 && strlen(name) > MAX_NAME_LENGTH)
    name = spell(a, o, position, --depth);
  IntList alike = matches_of(a, o, name);
  return alike.count == 1 ? name : format(a, "%s.%d", name, INDEX_OF(alike, position) + 1);
}

const char *outline_naming(Arena *a, const Outline *outline, int position) {
  SCRATCH(scratch, arena_context(a));
  Tag *tag = outline->subjects.at[position].tag;
  EACH (name, plain_names(scratch, outline, position))
    if (matches_of(scratch, outline, name).count == 1)
      return arena_string(a, name);
  return tag->derivation ? arena_string(a, derived_naming(scratch, outline, position))
                         : format(a, "#%d", tag->id);
}

const char *selector_naming(Arena *a, Func *f, Stmt *s) {
  SCRATCH(scratch, arena_context(a));
  Outline outline = outline_of(scratch, f);
  for (int i = 0; i < outline.stmt_count; i++)
    if (outline.subjects.at[i].tag->id == s->tag->id)
      return outline_naming(a, &outline, i);
  fail(arena_context(a), FT_INTERNAL, "no selector matches statement #%d", s->tag->id);
}
