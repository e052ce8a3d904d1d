#include "support/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

// Makes room for `size` more bytes and a NUL, and returns where they go.
static char *extend(Text *t, size_t size) {
  if (t->length + size >= t->capacity) {
    size_t capacity = 2 * t->length + size + 1;
    char *grown = arena_alloc(t->arena, capacity, 1);
    t->at = t->length ? memcpy(grown, t->at, t->length) : grown;
    t->capacity = capacity;
  }
  t->length += size;
  t->at[t->length] = '\0';
  return t->at + t->length - size;
}

void text_add_bytes(Text *t, const void *bytes, size_t size) {
  if (size)
    memcpy(extend(t, size), bytes, size);
}

void text_add(Text *t, const char *string) {
  text_add_bytes(t, string, strlen(string));
}

static void text_vprintf(Text *t, const char *format, va_list args) {
  va_list again;
  va_copy(again, args);
  size_t size = (size_t)vsnprintf(NULL, 0, format, again);
  va_end(again);
  vsnprintf(extend(t, size), size + 1, format, args);
}

void text_printf(Text *t, const char *format, ...) {
  va_list args;
  va_start(args, format);
  text_vprintf(t, format, args);
  va_end(args);
}

const char *text_string(const Text *t) {
  return t->at ? t->at : "";
}

const char *format(Arena *a, const char *format, ...) {
  Text t = {a};
  va_list args;
  va_start(args, format);
  text_vprintf(&t, format, args);
  va_end(args);
  return text_string(&t);
}

const char *join(Arena *a, StringList parts, const char *separator) {
  Text t = {a};
  for (int i = 0; i < parts.count; i++)
    text_printf(&t, "%s%s", i ? separator : "", parts.at[i]);
  return text_string(&t);
}

enum { LONGEST_WORD = 64 };

// Levenshtein's distance, ignoring case, over the first LONGEST_WORD bytes.
static int edit_distance(const char *x, const char *y) {
  int row[LONGEST_WORD + 1], columns = (int)strnlen(y, LONGEST_WORD);
  for (int j = 0; j <= columns; j++)
    row[j] = j;
  for (int i = 0; x[i] && i < LONGEST_WORD; i++) {
    int diagonal = row[0]++;
    for (int j = 1; j <= columns; j++) {
      int replace = diagonal + (tolower((unsigned char)x[i]) != tolower((unsigned char)y[j - 1]));
      int skip = 1 + (row[j] < row[j - 1] ? row[j] : row[j - 1]);
      diagonal = row[j];
      row[j] = replace < skip ? replace : skip;
    }
  }
  return row[columns];
}

const char *nearest_word(const char *word, StringList candidates) {
  const char *nearest = NULL;
  int limit = (int)strnlen(word, LONGEST_WORD) / 3 + 2;
  EACH (candidate, candidates) {
    int distance = edit_distance(word, candidate);
    if (distance < limit) {
      limit = distance;
      nearest = candidate;
    }
  }
  return nearest;
}

bool is_identifier(const char *word) {
  static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
  return *word && !isdigit((unsigned char)*word) && !word[strspn(word, letters)];
}
