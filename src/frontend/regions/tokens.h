// Preprocessed C as text. It has no comments and no macros, and a `#` starts a line marker or a
// pragma. Positions are offsets in it.
#pragma once

#include "support/map.h"
#include "support/text.h"

typedef struct {
  int begin, end;
} Stretch;

static inline bool stretch_has(Stretch s, int at) {
  return s.begin <= at && at < s.end;
}

// The first token at or after `at`, past any directives. It is empty at the end of the text.
Stretch token_at(const char *text, int at);
// Declares `token` and sets it to each token that starts in the stretch.
#define EACH_TOKEN(token, text, stretch)                                                           \
  for (Stretch token = token_at(text, (stretch).begin);                                            \
       token.begin < (stretch).end && token.begin < token.end; token = token_at(text, token.end))
bool token_is(const char *text, Stretch token, const char *spelling);
// `words` are divided by spaces.
bool token_is_among(const char *text, Stretch token, const char *words);
bool is_among(const char *word, const char *words);
bool token_is_word(const char *text, Stretch token);
const char *stretch_text(Arena *a, const char *text, Stretch s);
// The first token from `at` on that is `wanted` and in no bracket opened since; or the text's end.
int find_outside_brackets(const char *text, int at, char wanted);

typedef struct {
  Stretch at;         // from the `#` to the end of the line
  const char *pragma; // what follows that word; null for any other directive
  bool is_marker;
  // As the latest marker has them.
  const char *quoted_file;
  int next_line;
  bool is_system;
} Directive;

typedef struct {
  const char *text, *file;
  LIST(Directive) directives;
} Listing;

Listing listing_new(Arena *a, const char *text, const char *file);
// How many directives start before `at`.
int directives_before(const Listing *l, int at);
Place listing_place(Arena *a, const Listing *l, int at);
// `12 "file.c"`, for a directive that gives the next line the place of `at`.
const char *listing_line(Arena *a, const Listing *l, int at);

// How the text uses a name, other than as a member.
typedef struct {
  bool is_address_taken;
  IntList offsets;
} NameUses;

// Maps each name in the stretch to its NameUses.
Map count_mentions(Arena *a, const char *text, Stretch s);
