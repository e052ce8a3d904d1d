// Messages, progress and JSON, and the care that keeps an output from replacing a source.
#include "ftc.h"

#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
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

void bad_usage(const Invocation *in, const char *format, ...) {
  clear_progress();
  PRINT_AFTER("ftc: error: ", format);
  fprintf(stderr, "\nSee `ftc %s --help`.\n", in->command->name);
  exit(EXIT_USAGE);
}

void give_up(const char *format, ...) {
  clear_progress();
  PRINT_AFTER("ftc: error: ", format);
  fputc('\n', stderr);
  exit(EXIT_REFUSED);
}

void give_up_with(const ft_context *ctx) {
  clear_progress();
  const char *message = ft_error_message(ctx);
  fprintf(stderr, "%s%s\n", strncmp(message, "error: ", 7) ? "" : "ftc: ", message);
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

void print_json(json_t *value) {
  if (!value)
    give_up("out of memory");
  clear_progress();
  json_dumpf(value, stdout, JSON_INDENT(2));
  putchar('\n');
  json_decref(value);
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

void note_source(Invocation *in, const char *path) {
  struct Source *source = allocate(1, sizeof *source);
  *source = (struct Source){path, in->sources};
  in->sources = source;
}

void protect_sources(const Invocation *in, const char *output) {
  struct stat written, read;
  if (stat(output, &written) || !S_ISREG(written.st_mode))
    return;
  for (const struct Source *source = in->sources; source; source = source->earlier)
    if (!stat(source->path, &read) && read.st_dev == written.st_dev &&
        read.st_ino == written.st_ino)
      give_up("the output `%s` is the same file as the source `%s`", output, source->path);
}

static const char *resolved(const char *path) {
  char *real = allocate(PATH_MAX, 1);
  if (realpath(path, real))
    return real;
  const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
  const char *folder = formatted("%.*s.", (int)(name - path), path);
  return realpath(folder, real) ? formatted("%s/%s", real, name) : path;
}

bool is_same_output(const char *x, const char *y) {
  return x && y && !strcmp(resolved(x), resolved(y));
}

void save_text(const Invocation *in, const char *path, const char *text) {
  if (!text)
    give_up_with(in->ctx);
  if (!strcmp(path, "-")) {
    fputs(text, stdout);
    return;
  }
  protect_sources(in, path);
  if (ft_write_file(in->ctx, path, text, strlen(text)))
    give_up_with(in->ctx);
}
