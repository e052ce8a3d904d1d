// A kernel and a call for it, for the tests of checked calls.
#pragma once

#include "harness/check.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  ft_context *ctx;
  ft_program *program;
  ft_kernel *kernel;
  ft_call *call;
} Subject;

#define SUBJECT __attribute__((cleanup(subject_free))) Subject

static inline Subject subject_new(const char *source, const char *script) {
  ft_context *ctx = ft_context_new();
  ft_program *program = ft_parse(ctx, source, NULL);
  ft_kernel *kernel = ft_compile(program, &(ft_options){.script = script, .effort = FT_EFFORT_LOW});
  cr_assert(kernel, "%s", ft_error_message(ctx));
  return (Subject){ctx, program, kernel, ft_call_new(program)};
}

static inline void subject_free(Subject *s) {
  ft_call_free(s->call);
  ft_context_free(s->ctx);
}

// Starts afresh with integers such as "m=3 n=4".
static inline void set_sizes(Subject s, const char *sizes) {
  ft_call_reset(s.call);
  for (char *end; *sizes; sizes = end + (*end == ' ')) {
    char name[32] = {0};
    size_t length = strcspn(sizes, "=");
    ft_call_set(s.call, memcpy(name, sizes, length),
                ft_arg_int(strtoll(sizes + length + 1, &end, 10)));
  }
}

static inline const char *message_of(Subject s) {
  return ft_error_message(ft_call_context(s.call));
}

static inline void *data_of(Subject s, int param) {
  return ft_call_value(s.call, param).p;
}

#define EXPECT_OK(s, action) cr_assert_eq(action, FT_OK, "%s", message_of(s))
#define EXPECT_FAILS(s, action, status, words)                                                     \
  cr_expect((action) == (status) && strstr(message_of(s), words), "%s", message_of(s))
