// Messages, progress, memory and JSON values.
#include "messages.h"

#include <math.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PRINT_AFTER(prefix, format)                                                                \
  do {                                                                                             \
    va_list args;                                                                                  \
    va_start(args, format);                                                                        \
    fputs(prefix, stderr);                                                                         \
    vfprintf(stderr, format, args);                                                                \
    va_end(args);                                                                                  \
  } while (0)

static bool progress_is_shown;

void show_progress(const char *format, ...) {
  const char *terminal = getenv("TERM");
  if (!isatty(STDERR_FILENO) || (terminal && !strcmp(terminal, "dumb")))
    return;
  PRINT_AFTER("\r\033[K", format);
  progress_is_shown = true;
}

void clear_progress(void) {
  if (progress_is_shown)
    fputs("\r\033[K", stderr);
  progress_is_shown = false;
}

void give_up(const char *format, ...) {
  clear_progress();
  PRINT_AFTER("ftc: error: ", format);
  fputc('\n', stderr);
  exit(EXIT_REFUSED);
}

// Blocks are chained, so that they stay reachable and a leak checker sees only real leaks.
void *allocate(size_t count, size_t size) {
  static struct Block {
    struct Block *older;
    max_align_t data[];
  } *newest;
  struct Block *block = calloc(1, sizeof *block + count * size);
  if (!block)
    give_up("out of memory");
  block->older = newest;
  newest = block;
  return block->data;
}

char *formatted(const char *format, ...) {
  va_list args;
  va_start(args, format);
  size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
  va_end(args);
  char *text = allocate(size, 1);
  va_start(args, format);
  vsnprintf(text, size, format, args);
  va_end(args);
  return text;
}

json_t *json_text(const char *text) {
  json_t *value = text ? json_string(text) : json_null();
  if (value)
    return value;
  char *ascii = formatted("%s", text);
  for (char *c = ascii; *c; c++)
    *c = *c & 0x80 ? '?' : *c;
  return json_string(ascii);
}

json_t *json_number(double number) {
  return isfinite(number) ? json_real(number) : json_null();
}
