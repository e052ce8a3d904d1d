// Scripts: their spellings, their errors, and replaying a log.
#include "script/script.h"
#include "harness/check.h"
#include "harness/paths.h"

#include <string.h>

static const char source[] = "void f(long n, const float x[n][n], float y[n][n]) {\n"
                             "  Li: for (long i = 0; i < n; i++)\n"
                             "    Lj: for (long j = 0; j < n; j++) S: y[i][j] = 2 * x[i][j];\n"
                             "}\n";

static ft_schedule *start(ft_context *ctx) {
  ft_schedule *s = ft_schedule_new(ft_parse(ctx, source, NULL), NULL);
  cr_assert(s, "%s", ft_error_message(ctx));
  return s;
}

static ft_schedule *applied(ft_context *ctx, const char *script) {
  ft_schedule *s = start(ctx);
  cr_assert_eq(ft_apply_script(s, script, "t.sched"), FT_OK, "%s", ft_schedule_message(s));
  return s;
}

Test(script, spellings_change_nothing) {
  static const char *const spellings[] = {
      "\xef\xbb\xbfo, p = split(Li, 4)\r\n\r\nreorder(o, Lj, p)\r\n",
      "o,\xc2\xa0p = split(Li, 4)\rreorder(o,\xc2\xa0Lj, p)",
      "\to\t,p=split (\tLi ,+4 ) ;\n \n\treorder(o,Lj,p);// done (",
      "// it's a comment\nversion 1\no, p = split(\"Li\", '4')\nreorder('o', \"Lj\", p)",
      "version(1);\no, p = Split(Li, \"factor=4\")\nREORDER([o, Lj, 'p'])",
      "o, p = split(factor = \"4\", <For>-><For>)\nreorder(<-<-|, <For>-><Store>, $split.1{Li})",
  };
  ft_context *ctx = ft_context_new();
  const char *clean = ft_schedule_text(applied(ctx, "o, p = split(Li, 4)\nreorder(o, Lj, p)\n"));
  for (int i = 0; i < COUNT_OF(spellings); i++)
    cr_expect_str_eq(ft_schedule_text(applied(ctx, spellings[i])), clean, "%s", spellings[i]);
  cr_expect_str_eq(ft_schedule_text(applied(ctx, "")), ft_schedule_text(start(ctx)));
  ft_context_free(ctx);
}

Test(script, integers_may_be_formulas_over_the_target) {
  ft_context *ctx = ft_context_new();
  ft_schedule_options options = {.target = ft_target_named(ctx, "x86_64", "x86-64-v3")};
  ft_schedule *s = ft_schedule_new(ft_parse(ctx, source, NULL), &options);
  ft_apply_script(s,
                  "split(Li, 1 + vector_bytes * Vector_Registers / 32 - 2)\nsplit(Lj, "
                  "nparts=max((2 + 1) * 3, min(4, cores)))",
                  NULL);
  cr_expect(strstr(ft_schedule_log(s), "split(Li, 15)"), "%s", ft_schedule_log(s));
  cr_expect(strstr(ft_schedule_log(s), "nparts=9"), "%s", ft_schedule_log(s));
  static const char *const refusals[][2] = {{"split(Li, 4 / (cores - cores))", "divisor must"},
                                            {"split(Li, l3_bytes * 9999999999999999)", "too large"},
                                            {"split(Li, 4 *)", "must be an integer"},
                                            {"split(Li, coresx)", "must be an integer"},
                                            {"split(Li, max(4))", "must be an integer"}};
  for (int i = 0; i < COUNT_OF(refusals); i++) {
    s = start(ctx);
    cr_expect_eq(ft_apply_script(s, refusals[i][0], NULL), FT_INVALID);
    cr_expect(strstr(ft_schedule_message(s), refusals[i][1]), "%s", ft_schedule_message(s));
  }
  ft_context_free(ctx);
}

Test(script, arguments_divide_at_commas_outside_brackets) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  const char *text = "f(A<-B, $merge{A, B}->C, {[i, j] -> [j, i] : i <= j}, 'a, (//', n == 4)";
  ScriptLine line = script_parse_line(a, (Place){.column = 1, .text = text});
  const char *expected[] = {"A<-B", "$merge{A, B}->C", "{[i, j] -> [j, i] : i <= j}", "'a, (//'",
                            "n == 4"};
  cr_assert_eq(line.args.count, COUNT_OF(expected));
  for (int i = 0; i < line.args.count; i++) {
    cr_expect_str_eq(line.args.at[i].text, expected[i]);
    cr_expect_eq(line.args.at[i].place.column, strstr(text, expected[i]) - text + 1);
  }
  applied(ctx, "specialize(Li, n % 4 == 0 && n >= 8)");
  applied(ctx, "specialize(Li, n == 4)");
  cr_expect_str_eq(ft_schedule_text(applied(ctx, "tile(Li, Lj, 4, 8)")),
                   ft_schedule_text(applied(ctx, "tile([Li, Lj], [4, 8])")));
  ft_context_free(ctx);
}

Test(script, errors_have_a_place) {
  static const char *const cases[][3] = {
      {"splt(Li, 4)", "2:1:", "did you mean `split`?"},
      {"split(LI, 4)", "2:7:", "did you mean `Li`?"},
      {"split(Li<-<Fro>, 4)", "2:12:", "did you mean `<For>`?"},
      {"split(\"Li<-|\", 4)", "2:10:", "`Li<-<-|`"},
      {"reorder(Lj, Li&)", "2:16:", "its end"},
      {"split(Li, four)", "2:11:", "must be an integer"},
      {"split(Li, 4.0)", "2:11:", "must be an integer"},
      {"split(Li, 99999999999999999999)", "2:11:", "too large"},
      {"split(Li, npart=2)", "2:11:", "did you mean `nparts`?"},
      {"split(Li, shift=1, shift=2)", "2:20:", "given twice"},
      {"merge(Li)", "2:1:", "needs the argument"},
      {"merge(Li, Lj, S)", "2:15:", "too many arguments"},
      {"reorder(Lj, Li, mode=best)", "2:22:", "perfect"},
      {"a, b, c = split(Li, 4)", "2:7:", "split has 2 results"},
      {"a, a = split(Li, 4)", "2:4:", "names two results"},
      {"a, b split(Li, 4)", "2:6:", "expected `=`"},
      {"split(Li, 4", "2:6:", "not closed"},
      {"split(Li, 4 // )", "2:6:", "not closed"},
      {"split($a{Li), 4)", "2:12:", "expected `}`"},
      {"split(\"Li, 4)", "2:7:", "never closed"},
      {"split(Li,, 4)", "2:10:", "missing"},
      {"split Li 4", "2:7:", "expected `(`"},
      {"unroll(Li); unroll(Lj)", "2:13:", "one step"},
      {"# note", "2:1:", "comments start with `//`"},
      {"/* note */", "2:1:", "comments start with `//`"},
      {"version 2", "2:9:", "version 2"},
      {"version one", "2:1:", "expected `version 1`"},
  };
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  for (int i = 0; i < COUNT_OF(cases); i++) {
    ft_schedule *s = start(ctx);
    const char *script = format(a, "// first\r\n%s\r\nsplit(Lj, 2)\r\n", cases[i][0]);
    cr_expect_neq(ft_apply_script(s, script, "t.sched"), FT_OK, "%s", cases[i][0]);
    const char *message = ft_schedule_message(s);
    cr_expect_eq(strstr(message, format(a, "t.sched:%s error: ", cases[i][1])), message, "%s",
                 message);
    cr_expect(strstr(message, cases[i][0]) && strstr(message, cases[i][2]), "%s", message);
    cr_expect_null(strstr(ft_schedule_log(s), "split"), "%s", message);
  }
  ft_context_free(ctx);
}

Test(script, a_refusal_keeps_earlier_steps_and_sticks) {
  ft_context *ctx = ft_context_new();
  ft_schedule *s = start(ctx);
  cr_expect_eq(ft_apply_script(s, "split(Li, 4)\nversion 1", NULL), FT_INVALID);
  cr_expect_eq(ft_apply_script(s, "split(Lj, 4)", NULL), FT_INVALID);
  ft_schedule_clear(s);
  cr_expect_str_eq(ft_schedule_text(s), ft_schedule_text(applied(ctx, "split(Li, 4)")));
  cr_expect_eq(ft_apply_script_file(s, "/nonexistent/t.sched"), FT_IO);
  cr_expect_eq(ft_apply_script(NULL, "", NULL), FT_INVALID);
  cr_expect_neq(ft_apply_script(start(ctx), NULL, NULL), FT_OK);
  char *blank =
      memset(arena_alloc(arena_new(ctx), MAX_SCRIPT_BYTES + 2, 1), ' ', MAX_SCRIPT_BYTES + 1);
  cr_expect_eq(ft_apply_script(start(ctx), blank, NULL), FT_LIMIT);
  ft_context_free(ctx);
}

Test(script, a_label_given_again_moves) {
  ft_context *ctx = ft_context_new();
  ft_schedule *s = applied(ctx, "o, p = split(Li, 4)\no, q = split(Lj, 2)");
  cr_expect_eq(ft_schedule_find_all(s, "o", NULL, 0), 1);
  cr_expect_eq(ft_schedule_find_all(s, "o&$split.0{Lj}", NULL, 0), 1);
  ft_context_free(ctx);
}

Test(script, the_fixture_and_its_log_replay) {
  ft_context *ctx = ft_context_new();
  ft_schedule *s = start(ctx);
  const char *path = format(arena_new(ctx), "%s/tests/fixtures/version1.sched", source_dir);
  cr_assert_eq(ft_apply_script_file(s, path), FT_OK, "%s", ft_schedule_message(s));
  ft_schedule *again = applied(ctx, ft_schedule_log(s));
  cr_expect_str_eq(ft_schedule_text(again), ft_schedule_text(s));
  cr_expect_str_eq(ft_schedule_log(again), ft_schedule_log(s));
  check_program(ft_schedule_program(s), NULL);
  ft_context_free(ctx);
}

Test(script, steps_by_name) {
  for (int i = 0; ft_step_at(i); i++) {
    cr_expect_eq(ft_step_named(ft_step_name(ft_step_at(i))), ft_step_at(i));
    cr_expect(*ft_step_help(ft_step_at(i)));
  }
  const ft_step *split = ft_step_named("split");
  ft_step_arg arg;
  cr_assert(ft_step_describe_arg(split, 0, &arg));
  cr_expect(arg.kind == FT_STEP_ARG_LOOP && !arg.is_optional);
  cr_expect_not(ft_step_describe_arg(split, MAX_STEP_PARAMS, &arg));
  cr_expect_str_eq(ft_step_result(split, 1), "inner");
  cr_expect_null(ft_step_result(split, 2));
  cr_expect_null(ft_step_named("splat"));

  ft_context *ctx = ft_context_new();
  ft_schedule *s = start(ctx);
  const char *results[2];
  cr_assert_eq(ft_apply_step(s, "split", FT_LIST("Li", "nparts=2"), results, 2), 2);
  cr_expect_eq(ft_apply_step(s, "reorder", FT_LIST("Lj", results[1]), NULL, 0), 0);
  cr_expect_eq(ft_schedule_find_all(s, "$split.1{Li}<-Lj", NULL, 0), 1);
  cr_expect_eq(ft_apply_step(s, "splat", NULL, 0, NULL, 0), -1);
  cr_expect(strstr(ft_schedule_message(s), "did you mean `split`?"));
  ft_context_free(ctx);
}
