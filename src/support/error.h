// Failure unwinds, as in Lua: fail() records a message in the context and jumps to the innermost
// guard, releasing the arenas made since. So internal functions return only results.
//
// Every public function opens with GUARD, and so no jump crosses a user's frame. None may cross a
// frame of LLVM, libclang or isl either: a callback from them neither allocates nor fails.
#pragma once

#include <ft/context.h>
#include <setjmp.h>

#define PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

typedef ft_place Place;

typedef struct {
  ft_status status;
  Place place; // its strings are `file` and `text`
  char file[1024], text[512], reason[4096], message[6144];
} Error;

_Noreturn void fail(ft_context *ctx, ft_status status, const char *format, ...) PRINTF(3, 4);
_Noreturn void fail_at(ft_context *ctx, ft_status status, Place place, const char *format, ...)
    PRINTF(4, 5);
// Passes on the failure that a guard has caught, or that a public function has reported.
_Noreturn void fail_again(ft_context *ctx);
// Fails for a null argument, unless an earlier failure, which it may stem from, is on record.
void require_argument(ft_context *ctx, const void *argument, const char *name);
#define REQUIRE(ctx, argument) require_argument(ctx, argument, #argument)

// Fills in an error without unwinding. The arguments may point into it.
void error_set(Error *error, ft_status status, Place place, const char *format, ...) PRINTF(4, 5);

void warn_at(ft_context *ctx, Place place, const char *format, ...) PRINTF(3, 4);
void print_verbose(ft_context *ctx, const char *text);

typedef struct Guard {
  ft_context *ctx;
  struct Guard *outer;
  uint64_t serial; // of the first arena made under it
  jmp_buf jump;
} Guard;

// Catches failures until the end of the enclosing block, and returns `on_failure` from the function
// after one. That expression may call a function; it must not read a local that has since changed.
#define GUARD(context, on_failure)                                                                 \
  Guard guard_ __attribute__((cleanup(guard_leave)));                                              \
  guard_enter(&guard_, context);                                                                   \
  if (setjmp(guard_.jump))                                                                         \
  return on_failure

void guard_enter(Guard *guard, ft_context *ctx);
void guard_leave(Guard *guard);
