// Strings built in an arena.
#pragma once

#include "support/error.h"
#include "support/list.h"

// Start one as `Text t = {a}`.
typedef struct {
  Arena *arena;
  char *at;
  size_t length, capacity;
} Text;

void text_add(Text *t, const char *string);
void text_add_bytes(Text *t, const void *bytes, size_t size);
void text_printf(Text *t, const char *format, ...) PRINTF(2, 3);
// The text so far, ending in NUL.
const char *text_string(const Text *t);

const char *format(Arena *a, const char *format, ...) PRINTF(2, 3);
const char *join(Arena *a, StringList parts, const char *separator);
// The candidate that `word` is most likely a misspelling of, or null if none is close.
const char *nearest_word(const char *word, StringList candidates);
bool is_identifier(const char *word);
