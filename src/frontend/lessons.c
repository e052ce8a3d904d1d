// What one walk finds out too late, and the next therefore knows from its start. A refusal is such
// a thing too: the next walk leaves that statement out, and so finds the next refusal.
#include "frontend/translator.h"
#include "support/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MAX_REFUSALS = 12, MAX_REFUSED_WALKS = 64 };

bool has_learned(Translator *t, Lesson lesson, const void *about) {
  return about && map_get(&t->lessons->known[lesson], about);
}

void note_lesson(Translator *t, Lesson lesson, const void *about) {
  t->guessed_wrong |= !has_learned(t, lesson, about);
  map_put(t->scratch, &t->lessons->known[lesson], about, t->lessons);
}

void learn(Translator *t, Lesson lesson, const void *about) {
  if (!about || has_learned(t, lesson, about))
    refuse_node(t, t->statement, "a kernel cannot follow the pointers here; use subscripts");
  note_lesson(t, lesson, about);
  longjmp(t->lessons->restart, 1);
}

const void *object_key(Translator *t, Object *object) {
  const char *key = map_get_string(&t->lessons->names, object->name);
  if (!key)
    map_put_string(t->scratch, &t->lessons->names, object->name, key = object->name);
  return key;
}

// A macro's text has no lines to point into, so there the whole statement is quoted.
static Place place_for_error(Translator *t, Node *node) {
  return cursor_place(t->unit,
                      (t->unit->macros.count && t->statement ? t->statement : node)->cursor);
}

static void add_refusal(Translator *t, Node *node, const char *reason) {
  Refusal refusal = {place_for_error(t, node),
                     node->kind == NODE_UNSUPPORTED ? node->name : reason};
  EACH (known, t->lessons->refusals)
    if (!strcmp(known.reason, refusal.reason) && known.place.line == refusal.place.line)
      return;
  Text notes = {t->scratch};
  for (CallSite *site = t->frame->site; site; site = site->caller)
    text_printf(&notes, "\n%s:%d: note: in this call of `%s`", site->place.file, site->place.line,
                site->callee);
  refusal.reason = arena_string(t->scratch, refusal.reason);
  refusal.notes = text_string(&notes);
  PUSH(t->scratch, t->lessons->refusals, refusal);
}

// The statement will be left out, so this is the last chance for those inside it.
static void add_unsupported(Translator *t, Node *node) {
  if (!node || !node->has_unsupported)
    return;
  if (node->kind == NODE_UNSUPPORTED)
    add_refusal(t, node, NULL);
  EACH (part, node->parts)
    add_unsupported(t, part);
}

void report_refusals(Translator *t) {
  RefusalList all = t->lessons->refusals;
  if (!all.count)
    return;
  Text rest = {t->scratch};
  text_add(&rest, all.at[0].notes);
  EACH (other, SLICE(all, 1, all.count < MAX_REFUSALS ? all.count : MAX_REFUSALS))
    text_printf(&rest, "\n%s:%d:%s error: %s%s", other.place.file, other.place.line,
                other.place.column ? format(t->scratch, "%d:", other.place.column) : "",
                other.reason, other.notes);
  if (all.count >= MAX_REFUSALS)
    text_add(&rest, "\nnote: there may be more");
  if (!t->unit->options.function && !strcmp(t->func->name, "main"))
    text_add(&rest, "\nnote: no kernel was named, so `main` was taken; `ftc -f NAME` names one");
  fail_at(t->unit->ctx, FT_UNSUPPORTED, all.at[0].place, "%s%s", all.at[0].reason,
          text_string(&rest));
}

void skip_statement(Translator *t) {
  Lessons *lessons = t->lessons;
  // Only the first version of a kernel looks for more.
  if (t->is_exact || has_learned(t, LESSON_REFUSED, t->statement) ||
      lessons->refusals.count >= MAX_REFUSALS ||
      lessons->known[LESSON_REFUSED].count >= MAX_REFUSED_WALKS)
    report_refusals(t);
  learn(t, LESSON_REFUSED, t->statement);
}

void refuse_node(Translator *t, Node *node, const char *format, ...) {
  if (t->guessed_wrong) // which may be the cause
    longjmp(t->lessons->restart, 1);
  char reason[1024];
  va_list args;
  va_start(args, format);
  vsnprintf(reason, sizeof reason, format, args);
  va_end(args);
  add_refusal(t, node, reason);
  add_unsupported(t, t->statement);
  skip_statement(t);
}
