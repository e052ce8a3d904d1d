#include "common.h"

static void assert_rejected(ft_context *ctx, const char *text, int line, const char *words) {
  cr_assert_null(ft_problem_parse(ctx, text, "p"), "accepted:\n%s", text);
  ASSERT_SAYS(ft_error_message(ctx), words);
  cr_assert_eq(ft_error_place(ctx).line, line, "%s", ft_error_message(ctx));
}

Test(problem, json_goes_in_and_out) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  const char *text = fixture(a, "problem_v1.json");
  ft_problem *p = ft_problem_parse(ctx, as_saved_on_windows(a, text), NULL);
  cr_assert_str_eq(ft_problem_json(p), text);
  cr_assert_eq(ft_solution_makespan(ft_solve(p, NULL)), 6);

  ft_problem_add_use(p, ft_problem_add_point(p, "\"<&\n", 0), 0, 1, 0, 50);
  ft_problem *again = ft_problem_parse(ctx, ft_problem_json(p), NULL);
  cr_assert_str_eq(ft_problem_point_name(again, 3), "\"<&\n");
  ASSERT_SAYS(ft_problem_svg(p, ft_solution_times(ft_solve(p, NULL))), ">&#34;&#60;&#38; <");

  assert_rejected(ctx, edited(a, text, "\"version\": 1", "\"version\": 2"), 3, "only version 1");
  assert_rejected(ctx, edited(a, text, "2}\n", "2},\n"), 7, "bad JSON");
  assert_rejected(ctx, edited(a, text, "\"max\": -1", "\"mux\": -1"), 15, "lags[1].mux: unknown");
  assert_rejected(ctx, edited(a, text, ", \"max\": -1", ""), 15, "needs a `min`");
  assert_rejected(ctx, edited(a, text, "\"key\": \"store", "\"key\": \"x"), 18, "no point `x`");
  assert_rejected(ctx, edited(a, text, "\"poll\", \"e", "\"load\", \"e"), 11, "used twice");
  assert_rejected(ctx, edited(a, text, ": 20", ": 2.5"), 10, "points[1].latest: expected an int");
  assert_rejected(ctx, edited(a, text, ": 20", ": 1e30"), 10, "expected an integer");
  ft_context_free(ctx);
}

Test(problem, progen_files) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  const char *text = "2\t1\t0\t0\n0 1 2 1 2 [0] [0]\n1 1 1 3 [3]\n2 1 2 3 1 [2] [-2]\n3 1 0\n"
                     "0 1 0 0\n1 1 3 2\n2 1 2 1\n3 1 0 0\n2\n";
  ft_solution *s = ft_solve(ft_problem_parse(ctx, as_saved_on_windows(a, text), NULL), NULL);
  cr_assert_eq(ft_solution_makespan(s), 5);
  cr_assert_eq(ft_solution_times(s)[1], 2);

  assert_rejected(ctx, "", 1, "the file ends before");
  assert_rejected(ctx, edited(a, text, "2\t1", "99999999999999999999\t1"), 1, "must be from 0 to");
  assert_rejected(ctx, edited(a, text, "1 1 1 3", "1 2 1 3"), 3, "the mode must be 1");
  assert_rejected(ctx, edited(a, text, "1 1 1 3", "1 1 1 4"), 3, "a successor must be");
  assert_rejected(ctx, edited(a, text, " [-2]", ""), 4, "expected `[`");
  assert_rejected(ctx, edited(a, text, "1 1 3 2", "1 1 3 2 7"), 7, "nothing more");
  assert_rejected(ctx, edited(a, text, "0\n2\n", "0\n"), 9, "before the capacities");
  assert_rejected(ctx, format(a, "%s4\n", text), 11, "the end of the file");
  ft_context_free(ctx);
}

Test(problem, checker_names_what_is_broken) {
  static const struct {
    int64_t times[3];
    const char *words;
  } cases[] = {{{0, 3, 2}, "at least 4"},
               {{0, 7, 2}, "at most 6"},
               {{17, 21, 2}, "outside its window"},
               {{0, 4, 1}, "`port` is over its capacity of 1 at time 2"}};
  ft_context *ctx = ft_context_new();
  ft_problem *p = ft_problem_parse(ctx, fixture(arena_new(ctx), "problem_v1.json"), NULL);
  int64_t makespan;
  cr_assert(!ft_problem_check(p, (int64_t[]){0, 4, 2}, &makespan) && makespan == 6);
  for (int i = 0; i < COUNT_OF(cases); i++) {
    cr_assert_eq(ft_problem_check(p, cases[i].times, NULL), FT_ILLEGAL);
    ASSERT_SAYS(ft_error_message(ctx), cases[i].words);
  }
  ft_problem_add_hold(p, 1, 2, 1, 1);
  cr_assert_eq(ft_problem_check(p, (int64_t[]){0, 4, 2}, NULL), FT_ILLEGAL);
  ASSERT_SAYS(ft_error_message(ctx), "comes before its lock");
  cr_assert_eq(ft_problem_add_lag(p, 0, 3, 0, 0), FT_INVALID);
  cr_assert_eq(ft_problem_add_use(p, 0, 2, 1, 0, 1), FT_INVALID);
  cr_assert_eq(ft_problem_add_point(p, "load", 1), -1);
  ft_context_free(ctx);
}
