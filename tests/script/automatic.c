// The scripts that the auto-scheduler writes: old ones replay, and new ones can be read.
#include "harness/check.h"
#include "harness/paths.h"
#include "support/file.h"
#include "support/text.h"

#include <string.h>

static const char *const kernels[] = {"attention", "conv", "gat", "harris", "syr2k", "trsm"};

static const char *fixture(Arena *a, const char *name, const char *extension) {
  const char *path = format(a, "%s/tests/fixtures/automatic_v1/%s.%s", source_dir, name, extension);
  return file_read_text(a, path, 1 << 20);
}

static ft_schedule *scheduled(Arena *a, const char *name, const char *script) {
  ft_context *ctx = arena_context(a);
  ft_schedule_options options = {.target = ft_target_named(ctx, "x86_64", "x86-64-v3")};
  ft_schedule *s = ft_schedule_new(ft_parse(ctx, fixture(a, name, "c"), NULL), &options);
  cr_assert_eq(ft_apply_script(s, script, name), FT_OK, "%s", ft_error_message(ctx));
  return s;
}

Test(automatic, scripts_of_the_first_release_replay) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  for (int i = 0; i < COUNT_OF(kernels); i++) {
    ft_schedule *s = scheduled(a, kernels[i], fixture(a, kernels[i], "sched"));
    if (strcmp(kernels[i], "gat") != 0) // its indices cannot be random
      check_program(ft_schedule_program(s), NULL);
  }
  ft_context_free(ctx);
}

Test(automatic, lines_are_short_and_steps_take_names) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  for (int i = 0; i < COUNT_OF(kernels); i++) {
    ft_schedule *s = scheduled(a, kernels[i], "auto_schedule(threads=2)");
    const char *log = ft_schedule_log(s);
    for (const char *at = log; *at; at += strcspn(at, "\n") + 1) {
      const char *line = arena_substring(a, at, strcspn(at, "\n"));
      cr_expect_lt(strlen(line), 100, "%s", line);
      cr_expect(!strchr(line, '$') || !strncmp(line, "label(", 6), "%s", line);
      cr_expect_null(strstr(line, ">>"), "%s", line);
    }
    cr_expect_str_eq(ft_schedule_text(scheduled(a, kernels[i], log)), ft_schedule_text(s));
  }
  ft_context_free(ctx);
}

Test(automatic, copies_that_were_derived_alike_are_counted) {
  ft_context *ctx = ft_context_new();
  ft_schedule *s = scheduled(arena_new(ctx), "harris",
                             "yo, yi = split(@y.4, 32)\ncompute_at(xx, yo)\ncompute_at(xy, yo)\n"
                             "compute_at(yy, yo)");
  cr_assert_eq(ft_schedule_find_all(s, "$compute_at{@s.1}", NULL, 0), 2);
  cr_expect_eq(ft_schedule_find_all(s, "$compute_at{@s.1}.2", NULL, 0), 1);
  cr_expect_eq(ft_schedule_find_all(s, "$compute_at{@s.1}.2:>>$compute_at{@s.1}.1", NULL, 0), 1);
  cr_expect_eq(ft_schedule_find_all(s, "$compute_at{@s.1}.3", NULL, 0), 0);
  cr_expect_eq(ft_apply_script(s, "unroll($compute_at{@s.1}.0)", NULL), FT_INVALID);
  ft_context_free(ctx);
}
