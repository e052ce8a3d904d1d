// A step's C function passes its arguments by position. Each must do what its line of script does.
#include "harness/check.h"

static const char source[] = SOURCE(void f(long n, const int x[n][4], int y[n][4], int sum[1]) {
  int t[n][4], one[1][4];
  P: for (long i = 0; i < n; i++)
    Pj: for (long j = 0; j < 4; j++) t[i][j] = x[i][j] + 1;
  C: for (long i = 0; i < n; i++)
    Cj: for (long j = 0; j < 4; j++) {
      one[0][j] = t[i][j];
      Y: y[i][j] = i < 3 ? one[0][j] : 0;
      S: sum[0] += x[i][j];
    }
});

static ft_schedule *after(ft_context *ctx, const char *script) {
  ft_schedule *s = ft_schedule_new(ft_parse(ctx, source, NULL), NULL);
  cr_assert_eq(ft_apply_script(s, script, "script"), FT_OK, "%s", ft_schedule_message(s));
  return s;
}

static void expect_same(ft_schedule *s, const char *before, const char *line) {
  cr_assert_eq(ft_schedule_status(s), FT_OK, "%s: %s", line, ft_schedule_message(s));
  ft_schedule *scripted = after(ft_schedule_context(s), before);
  cr_assert_eq(ft_apply_script(scripted, line, "line"), FT_OK, "%s", ft_schedule_message(scripted));
  cr_expect_str_eq(ft_schedule_text(s), ft_schedule_text(scripted), "%s", line);
  check_program(ft_schedule_program(s), NULL);
}

#define SAME(before, call, line) (s = after(ctx, before), call, expect_same(s, before, line))

Test(functions, on_loops) {
  ft_context *ctx = ft_context_new();
  ft_schedule *s;
  SAME("", ft_blend(s, "Cj"), "blend(Cj)");
  SAME("", ft_fuse(s, "P", "C"), "fuse(P, C)");
  SAME("", ft_move_to(s, "S", FT_BEFORE, "P"), "move_to(S, before=P)");
  SAME("", ft_move_to(s, "S", FT_AFTER, "C"), "move_to(S, after=C)");
  SAME("", ft_pipeline(s, "Pj"), "pipeline(Pj)");
  SAME("", ft_separate_tail(s), "separate_tail()");
  SAME("", ft_separate_tail_with(s, &(ft_separate_tail_options){"C", true}),
       "separate_tail(C, no_dup_defs=true)");
  SAME("privatize(C, one)\nparallelize(C)", ft_parallelize_as(s, "P", "C", "t"),
       "parallelize_as(P, C, t)");
  SAME("parallelize(P)\nprivatize(C, one)", ft_parallelize_as(s, "C", "P", "t"),
       "parallelize_as(C, P, t)");
  ft_context_free(ctx);
}

Test(functions, on_variables) {
  ft_context *ctx = ft_context_new();
  ft_schedule *s;
  SAME("", ft_rfactor(s, "Cj"), "rfactor(Cj)");
  SAME("", ft_rfactor_with(s, "Cj", &(ft_rfactor_options){"sum", "Cj"}),
       "rfactor(Cj, var=sum, at=Cj)");
  SAME("fuse(P, C)", ft_fold_storage(s, "t", 0, 2), "fold_storage(t, 0, 2)");
  SAME("", ft_var_split(s, "t", 1, 2), "var_split(t, 1, 2)");
  SAME("", ft_var_split_with(s, "t", 1, &(ft_var_split_options){.nparts = 3}),
       "var_split(t, 1, nparts=3)");
  SAME("", ft_var_skew(s, "t", 1, 0, 2), "var_skew(t, 1, 0, 2)");
  SAME("", ft_var_merge(s, "t", 0), "var_merge(t, 0)");
  SAME("", ft_var_squeeze(s, "one", 0), "var_squeeze(one, 0)");
  SAME("", ft_var_unsqueeze(s, "t", 1), "var_unsqueeze(t, 1)");
  SAME("", ft_var_pad(s, "t", 1, 1, 3), "var_pad(t, 1, extra=1, multiple=3)");
  SAME("", ft_var_align(s, "t", 128), "var_align(t, 128)");
  SAME("", ft_set_mem_type(s, "one", FT_MEM_HEAP), "set_mem_type(one, heap)");
  SAME("", ft_prefetch(s, "P", "x", 3), "prefetch(P, x, 3)");
  SAME("", ft_prefetch_with(s, "P", "x", &(ft_prefetch_options){.distance = 3}),
       "prefetch(P, x, 3)");
  SAME("", ft_set_context(s, "P", "loader"), "set_context(P, loader)");
  ft_context_free(ctx);
}
