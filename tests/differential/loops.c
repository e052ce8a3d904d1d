// The ways that people spell a loop, and get a temporary array.
#include "draw.h"

#include <ctype.h>
#include <string.h>

enum {
  INEXACT = 1,   // it runs backwards, or over other values than were asked for
  FROM_ZERO = 2, // it needs a loop that starts at 0
  NO_JUMPS = 4,  // `break` or `continue` in the body would mean something else
  COPIES = 8     // the body stands several times; BODY1 has ITER + 1 for ITER
};

typedef struct {
  Choice choice;
  unsigned flags;
  const char *text;
} Spelling;

static const Spelling spellings[] = {
    {{"for", 200}, 0, "for (TYPE ITER = LOW; ITER < HIGH; ITER++) { BODY0 }"},
    {{"for_at_most", 10}, 0, "for (TYPE ITER = LOW; ITER <= HIGH - 1; ++ITER) { BODY0 }"},
    {{"for_mirrored", 5}, 0, "for (TYPE ITER = LOW; HIGH > ITER; ITER += 1) { BODY0 }"},
    {{"for_unequal", 6}, FROM_ZERO, "for (TYPE ITER = 0; ITER != HIGH; ++ITER) { BODY0 }"},
    {{"for_outside", 10}, 0, "{ TYPE ITER; for (ITER = LOW; ITER < HIGH; ITER++) { BODY0 } }"},
    {{"for_counting_down", 4},
     0,
     "for (TYPE ITER = LOW, ITER_left = HIGH - ITER; ITER_left > 0; ITER_left--, ITER++) {"
     " BODY0 }"},
    {{"while", 8}, NO_JUMPS, "{ TYPE ITER = LOW; while (ITER < HIGH) { { BODY0 } ITER++; } }"},
    {{"while_decrement", 4},
     FROM_ZERO | NO_JUMPS,
     "{ TYPE ITER = 0, ITER_left = HIGH; while (ITER_left--$any(, > 0)) { { BODY0 } ++ITER; } }"},
    {{"while_counting_down", 4},
     FROM_ZERO | NO_JUMPS,
     "{ TYPE ITER = 0, ITER_left = HIGH; while (ITER_left > 0) { { BODY0 } ITER++; ITER_left--; } "
     "}"},
    {{"do_counting_down", 4},
     FROM_ZERO | NO_JUMPS,
     "{ TYPE ITER = 0, ITER_left = HIGH; if (ITER_left > 0) do { { BODY0 } ITER++; }"
     " while (--ITER_left$any(, > 0)); }"},
    {{"do", 4}, 0, "{ TYPE ITER = LOW; if (ITER < HIGH) do { BODY0 } while (++ITER < HIGH); }"},
    {{"do_once", 3}, INEXACT, "{ TYPE ITER = LOW; do { BODY0 } while (++ITER < HIGH); }"},
    {{"blocked", 4},
     NO_JUMPS,
     "for (TYPE ITER_0 = LOW; ITER_0 < HIGH; ITER_0 += 8) { for (TYPE ITER = ITER_0; "
     "$any(ITER < HIGH && ITER < ITER_0 + 8, ITER < (ITER_0 + 8 < HIGH ? ITER_0 + 8 : HIGH)); "
     "ITER++) { BODY0 } }"},
    {{"guarded_blocks", 3},
     FROM_ZERO | NO_JUMPS,
     "for (TYPE ITER_0 = 0; ITER_0 < (HIGH + 3) / 4; ITER_0++) { for (int ITER_1 = 0; ITER_1 < 4; "
     "ITER_1++) { TYPE ITER = 4 * ITER_0 + ITER_1; if (ITER < HIGH) { BODY0 } } }"},
    {{"unrolled", 8},
     NO_JUMPS | COPIES,
     "{ TYPE ITER = LOW; for (; $any(ITER + 3 < HIGH, ITER + 4 <= HIGH, ITER < HIGH - 3); "
     "ITER += 4) { { BODY0 } { BODY1 } { BODY2 } { BODY3 } } for (; ITER < HIGH; ITER++) {"
     " BODY0 } }"},
    {{"unrolled_past_the_end", 4},
     INEXACT | NO_JUMPS | COPIES,
     "for (TYPE ITER = LOW; ITER < HIGH; ITER += $any(2, 2, 2, 3)) { { BODY0 } { BODY1 } }"},
    {{"down", 20}, INEXACT, "for (long ITER = (long)(HIGH) - 1; ITER >= LOW; ITER--) { BODY0 }"},
    {{"down_in_test", 12}, INEXACT, "for (TYPE ITER = HIGH; ITER-- > LOW;) { BODY0 }"},
    {{"every_other", 8},
     INEXACT,
     "for (TYPE ITER = LOW; ITER < HIGH; ITER += $any(2, 3)) { BODY0 }"}};

static bool is_word_character(char c) {
  return isalnum((unsigned char)c) || c == '_';
}

static const char *replace_word(const char *text, const char *word, const char *new) {
  size_t length = strlen(word);
  for (const char *at = text; (at = strstr(at, word)); at++)
    if ((at == text || !is_word_character(at[-1])) && !is_word_character(at[length]))
      return format("%.*s%s%s", (int)(at - text), text, new, replace_word(at + length, word, new));
  return text;
}

static const Spelling *draw_spelling(Draw *d, const char *low, const char *body, unsigned barred) {
  if (strcmp(low, "0") != 0)
    barred |= FROM_ZERO;
  if (strstr(body, "break") || strstr(body, "continue"))
    barred |= NO_JUMPS;
  if (strlen(body) > 200 || strstr(body, "goto"))
    barred |= COPIES;
  const Spelling *spelling = DRAW_ROW(d, spellings);
  return spelling->flags & barred ? spellings : spelling;
}

// The size that a bound names, or else a width that holds any constant bound of a template.
static const char *size_in(Draw *d, const char *bound) {
  for (const char *at = bound; (at = strchr(at, '$')); at++)
    if (strchr("nmp", at[1]) && !is_word_character(at[2]))
      return expand(d, format("%.2s", at));
  for (int k = 0; k < d->scope.depth; k++)
    if (replace_word(bound, d->scope.loops[k].name, "") != bound)
      return d->scope.loops[k].size;
  return "8";
}

static const char *loop(Draw *d, const Use *use, unsigned barred) {
  Scope *s = &d->scope;
  const char *name = use->args[0], *type = s->iterator_type;
  const char *low = expand(d, use->args[1]), *high = expand(d, use->args[2]);
  if (s->depth == MAX_DEPTH)
    give_up("a template has too many loops");
  Loop opened = {name, size_in(d, use->args[2]), *type != 'u' && strcmp(type, "size_t") != 0};
  s->loops[s->depth++] = opened;
  int long_loops = 0;
  for (int k = 0; k < s->depth; k++)
    long_loops += !isdigit((unsigned char)*s->loops[k].size);
  if (long_loops > d->deepest)
    d->deepest = long_loops;
  const char *body = expand(d, use->body);
  s->depth--;
  const char *text = expand(d, draw_spelling(d, low, body, barred)->text);
  text = replace(replace(text, "ITER", name), "TYPE", type);
  text = replace(replace(text, "LOW", low), "HIGH", high);
  for (int k = 1; k < 4; k++)
    text =
        replace(text, format("BODY%d", k), replace_word(body, name, format("(%s + %d)", name, k)));
  return replace(text, "BODY0", body);
}

const char *for_directive(Draw *d, const Use *use) {
  return loop(d, use, INEXACT);
}

const char *each_directive(Draw *d, const Use *use) {
  return loop(d, use, 0);
}

typedef struct {
  Choice choice;
  const char *text;
} Storage;

static const Storage storages[] = {
    {{"vla", 5}, "{ TYPE NAME[COUNT]; BODY }"},
    {{"malloc", 3}, "{ TYPE *NAME = malloc((COUNT) * sizeof *NAME); BODY free(NAME); }"},
    {{"calloc", 1}, "{ TYPE *NAME = calloc(COUNT, sizeof *NAME); BODY free(NAME); }"},
    {{"tested_malloc", 1},
     "{ TYPE *NAME = malloc(sizeof(TYPE) * (COUNT)); if (!NAME) { $return(-1); } BODY free(NAME); "
     "}"}};

const char *local_directive(Draw *d, const Use *use) {
  d->has_extents = true;
  d->scope.iterator_type = "int"; // a narrow one could wrap, and leave cells unset
  const char *count = expand(d, use->args[1]), *body = expand(d, use->body);
  const char *text = expand(d, DRAW_ROW(d, storages)->text);
  text = replace(replace(text, "NAME", use->args[0]), "TYPE", d->scope.type);
  return replace(replace(text, "COUNT", count), "BODY", body);
}
