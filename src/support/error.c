#include "support/context.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

// A quoted line is cut to this many bytes around its caret.
enum { QUOTE_WIDTH = 160 };

const char *ft_status_name(ft_status status) {
  static const char *const names[] = {
      [FT_OK] = "ok",
      [FT_INVALID] = "invalid",
      [FT_UNSUPPORTED] = "unsupported",
      [FT_ILLEGAL] = "illegal",
      [FT_UNPROVED] = "unproved",
      [FT_LIMIT] = "limit exceeded",
      [FT_NO_MEMORY] = "out of memory",
      [FT_IO] = "input or output failed",
      [FT_ASSERTION] = "assertion failed",
      [FT_OUT_OF_BOUNDS] = "out of bounds",
      [FT_UNDEFINED] = "undefined behaviour",
      [FT_MISMATCH] = "mismatch",
      [FT_INTERNAL] = "internal error",
      [FT_GPU_FAILED] = "GPU failed",
  };
  return (unsigned)status <= FT_GPU_FAILED ? names[status] : "unknown status";
}

typedef struct {
  char *at;
  size_t room;
} Cursor;

static PRINTF(2, 3) void put(Cursor *c, const char *format, ...) {
  va_list args;
  va_start(args, format);
  size_t length = (size_t)vsnprintf(c->at, c->room, format, args);
  va_end(args);
  length = length < c->room ? length : c->room - 1;
  c->at += length;
  c->room -= length;
}

static bool continues_character(char byte) {
  return (byte & 0xc0) == 0x80;
}

static void put_quote(Cursor *c, Place place) {
  int length = (int)strcspn(place.text, "\r\n");
  int caret = place.column - 1 < length ? place.column - 1 : length;
  int first = length > QUOTE_WIDTH && caret > QUOTE_WIDTH / 2 ? caret - QUOTE_WIDTH / 2 : 0;
  int last = first + QUOTE_WIDTH < length ? first + QUOTE_WIDTH : length;
  while (first > 0 && continues_character(place.text[first]))
    first--;
  while (last < length && continues_character(place.text[last]))
    last++;
  put(c, "\n  %s%.*s%s", first ? "..." : "", last - first, place.text + first,
      last < length ? "..." : "");
  if (caret < 0)
    return;
  put(c, "\n  %s", first ? "   " : "");
  for (int i = first; i < caret; i++)
    if (!continues_character(place.text[i]))
      put(c, place.text[i] == '\t' ? "\t" : " ");
  put(c, "^");
}

static void compose(Error *error, const char *severity, Place place) {
  Cursor c = {error->message, sizeof error->message};
  if (place.file) {
    put(&c, "%s:", place.file);
    if (place.line)
      put(&c, "%d:", place.line);
    if (place.line && place.column)
      put(&c, "%d:", place.column);
    put(&c, " ");
  }
  // The quote belongs to the first line of the reason; any further lines are notes.
  int headline = (int)strcspn(error->reason, "\n");
  put(&c, "%s: %.*s", severity, headline, error->reason);
  if (place.text)
    put_quote(&c, place);
  put(&c, "%s", error->reason + headline);
}

static void record(Error *error, ft_status status, Place place, const char *format, va_list args) {
  Error fresh = {.status = status, .place = place};
  vsnprintf(fresh.reason, sizeof fresh.reason, format, args);
  compose(&fresh, status ? "error" : "warning", place);
  if (place.file) {
    snprintf(fresh.file, sizeof fresh.file, "%s", place.file);
    fresh.place.file = error->file;
  }
  if (place.text) {
    snprintf(fresh.text, sizeof fresh.text, "%.*s", (int)strcspn(place.text, "\r\n"), place.text);
    fresh.place.text = error->text;
  }
  *error = fresh;
}

#define RECORD(error, status, place, format)                                                       \
  do {                                                                                             \
    va_list args;                                                                                  \
    va_start(args, format);                                                                        \
    record(error, status, place, format, args);                                                    \
    va_end(args);                                                                                  \
  } while (0)

void error_set(Error *error, ft_status status, Place place, const char *format, ...) {
  RECORD(error, status, place, format);
}

void fail(ft_context *ctx, ft_status status, const char *format, ...) {
  RECORD(&ctx->error, status, (Place){0}, format);
  fail_again(ctx);
}

void fail_at(ft_context *ctx, ft_status status, Place place, const char *format, ...) {
  RECORD(&ctx->error, status, place, format);
  fail_again(ctx);
}

// The guard is spent once it has caught: a failure while handling this one goes to the next.
void fail_again(ft_context *ctx) {
  Guard *guard = ctx->guard;
  ctx->guard = guard->outer;
  arenas_unwind(ctx, guard->serial);
  longjmp(guard->jump, 1);
}

void require_argument(ft_context *ctx, const void *argument, const char *name) {
  if (argument)
    return;
  if (ctx->error.status)
    fail_again(ctx);
  fail(ctx, FT_INVALID, "the argument `%s` is null", name);
}

void warn_at(ft_context *ctx, Place place, const char *format, ...) {
  if (!ctx->warning.print)
    return;
  Error warning;
  RECORD(&warning, FT_OK, place, format);
  char line[sizeof warning.message + 1];
  snprintf(line, sizeof line, "%s\n", warning.message);
  ctx->warning.print(ctx->warning.user, line);
}

void print_verbose(ft_context *ctx, const char *text) {
  ctx->verbose.print(ctx->verbose.user, text);
}

void guard_enter(Guard *guard, ft_context *ctx) {
  guard->ctx = ctx;
  guard->outer = ctx->guard;
  guard->serial = ctx->serial + 1;
  ctx->guard = guard;
}

void guard_leave(Guard *guard) {
  arenas_keep(guard->ctx, guard->serial);
  guard->ctx->guard = guard->outer;
}

ft_status ft_error_status(const ft_context *ctx) {
  return ctx ? ctx->error.status : FT_INVALID;
}

const char *ft_error_message(const ft_context *ctx) {
  return ctx ? ctx->error.message : "error: the context is null";
}

const char *ft_error_reason(const ft_context *ctx) {
  return ctx ? ctx->error.reason : "the context is null";
}

ft_place ft_error_place(const ft_context *ctx) {
  return ctx ? ctx->error.place : (Place){0};
}

void ft_error_clear(ft_context *ctx) {
  if (!ctx)
    return;
  ctx->error.status = FT_OK;
  ctx->error.place = (Place){0};
  ctx->error.reason[0] = ctx->error.message[0] = '\0';
}
