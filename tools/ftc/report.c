// Errors and results, and the care that keeps an output from replacing a source.
#include "ftc.h"

#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

void bad_usage(const Invocation *in, const char *format, ...) {
  clear_progress();
  va_list args;
  va_start(args, format);
  fputs("ftc: error: ", stderr);
  vfprintf(stderr, format, args);
  va_end(args);
  fprintf(stderr, "\nSee `ftc %s --help`.\n", in->command->name);
  exit(EXIT_USAGE);
}

void give_up_with(const ft_context *ctx) {
  clear_progress();
  const char *message = ft_error_message(ctx);
  fprintf(stderr, "%s%s\n", strncmp(message, "error: ", 7) ? "" : "ftc: ", message);
  exit(EXIT_REFUSED);
}

void print_json(json_t *value) {
  if (!value)
    give_up("out of memory");
  clear_progress();
  json_dumpf(value, stdout, JSON_INDENT(2));
  putchar('\n');
  json_decref(value);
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
