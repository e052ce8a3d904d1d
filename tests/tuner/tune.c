// ft_tune and `ftc tune`, with a real worker. Searches are bounded by trials, not by the clock.
#include "ftc/shell.h"
#include "harness/check.h"
#include "harness/paths.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char worker[PATH_MAX], hazards[PATH_MAX];
static ft_context *ctx;
static ft_call *call;

static void set_up(void) {
  enter_folder();
  setenv("OMP_WAIT_POLICY", "passive", true);
  snprintf(worker, sizeof worker, "%s/ft-tune-worker", build_dir);
  snprintf(hazards, sizeof hazards, "%s/tests/tuner_hazards.so", build_dir);
  ctx = ft_context_new();
}

static void tear_down(void) {
  ft_call_free(call);
  ft_context_free(ctx);
  leave_folder();
}

TestSuite(tune, .init = set_up, .fini = tear_down);

static ft_program *prepare(const char *source, int64_t n) {
  ft_program *program = ft_parse(ctx, source, NULL);
  cr_assert(program, "%s", ft_error_message(ctx));
  ft_call_free(call);
  call = ft_call_new(program);
  ft_call_set(call, "n", ft_arg_int(n));
  cr_assert_eq(ft_call_generate(call, NULL), FT_OK, "%s", ft_error_message(ft_call_context(call)));
  return program;
}

static ft_program *prepare_hazard(const char *name) {
  void *library = dlopen(hazards, RTLD_NOW);
  void (*function)(void);
  *(void **)&function = dlsym(library, name);
  ft_register_function(ctx, name, function, true);
  char source[512];
  snprintf(source, sizeof source,
           "long %s(long); void f(long n, long y[n][n]) { Li: for (long i = 0; i < n; i++) "
           "Lj: for (long j = 0; j < n; j++) y[i][j] = %s(i * n + j); }",
           name, name);
  return prepare(source, 8);
}

static const ft_tune_report *tune(ft_program *program, ft_tune_options options,
                                  const char **script) {
  options.budget = 500;
  options.worker = worker;
  ft_tuning *tuning = ft_tune(program, call, &options);
  cr_assert(tuning, "%s", ft_error_message(ctx));
  *script = ft_tuning_script(tuning);
  return ft_tuning_report(tuning);
}

static void walk_some_way(ft_schedule *s, void *user) {
  (void)user;
  static const char *const ways[] = {"",
                                     "reverse(Li)",
                                     "reverse(Lj)",
                                     "reorder(Lj, Li)",
                                     "unroll(Lnone)",
                                     "// the same as the first"};
  ft_apply_script(s, ways[ft_choose(s, "way", FT_VALUES(0, 1, 2, 3, 4, 5))], NULL);
}

Test(tune, a_crash_a_hang_and_a_wrong_answer_cost_a_trial_each) {
  ft_program *program = prepare_hazard("watch");
  ft_tune_options options = {.compile.schedule = walk_some_way, .record = "r", .worker = worker};
  cr_expect(!ft_tune(program, call, &options) && ft_error_status(ctx) == FT_UNSUPPORTED);
  cr_expect(strstr(ft_error_reason(ctx), "`watch`"));
  options.libraries = (const char *const[]){hazards, NULL};
  const char *script;
  const ft_tune_report *report = tune(program, options, &script);
  cr_expect(report->was_exhausted && report->trials == 5, "%s", shell("cat r")->out);
  for (ft_trial_result result = 0; ft_trial_result_name(result); result++)
    cr_expect_eq(report->results[result], 1, "%s", shell("cat r")->out);
  cr_expect_str_eq(script, "// way: 0\n");
  report = tune(program, options, &script);
  cr_expect(report->resumed == 5 && report->trials == 5);
  options.worker = "/bin/true";
  cr_expect(!ft_tune(program, call, &options) && ft_error_status(ctx) == FT_IO);
}

static void order_loops(ft_schedule *s, void *user) {
  (void)user;
  const char *loops[] = {"Li", "Lj"};
  ft_choose_order(s, "order", loops, 2);
  ft_reorder(s, loops, 2);
}

static bool always(void *user) {
  (void)user;
  return true;
}

Test(tune, a_faster_choice_wins_and_a_stop_keeps_the_start) {
  ft_program *program = prepare_hazard("dawdle");
  ft_tune_options options = {.compile.schedule = order_loops,
                             .libraries = (const char *const[]){hazards, NULL}};
  const char *script;
  const ft_tune_report *report = tune(program, options, &script);
  cr_expect(strstr(script, "reorder(Lj, Li)") && report->best_seconds < report->start_seconds);
  options.should_stop = always;
  cr_expect(tune(program, options, &script)->was_stopped && !strstr(script, "(Lj, Li)"));
}

static void split_by_choice(ft_schedule *s, void *user) {
  (void)user;
  ft_split(s, "Li", ft_choose_factor(s, "rows", 5, 4, 6));
}

static void *allocate_slowly(void *is_slow, size_t size) {
  if (*(bool *)is_slow)
    usleep(100000);
  return malloc(size);
}

static void release(void *user, void *block) {
  (void)user;
  free(block);
}

static void slow_down(ft_schedule *s, void *is_slow) {
  bool chosen = ft_choose_flag(s, "slow", false);
  ft_split(s, "Li", chosen ? 2 : 3);
  *(bool *)is_slow = chosen;
}

static void speed_up(void *is_slow, const ft_tune_report *report) {
  (void)report;
  *(bool *)is_slow = false;
}

Test(tune, a_long_compilation_is_cut_short) {
  static bool is_slow;
  ft_context_free(ctx);
  ctx = ft_context_new_with(&(ft_allocator){allocate_slowly, release, &is_slow});
  ft_program *program =
      prepare("void f(int n, int y[n]) { Li: for (int i = 0; i < n; i++) y[i]++; }", 9);
  ft_tuning *tuning = ft_tune(program, call,
                              &(ft_tune_options){.budget = 60,
                                                 .compile = {slow_down, &is_slow},
                                                 .record = "r",
                                                 .worker = worker,
                                                 .progress = speed_up,
                                                 .user = &is_slow});
  cr_assert(tuning, "%s", ft_error_message(ctx));
  cr_expect(strstr(ft_tuning_script(tuning), "split(Li, 3)"));
  EXPECT_RUN("grep -q 'too long to compile' r", 0, "");
}

Test(tune, choices_give_their_defaults_outside_tuning) {
  ft_program *program =
      prepare("void f(int n, int y[n]) { Li: for (int i = 0; i < n; i++) y[i]++; }", 9);
  ft_schedule *s = ft_schedule_new(program, NULL);
  const char *loops[] = {"a", "b", "c"};
  ft_choose_order(s, "order", loops, 3);
  cr_expect(*loops[0] == 'a' && *loops[2] == 'c' && ft_choose(s, "x", FT_VALUES(7, 1)) == 7);
  cr_expect(ft_choose_flag(s, "on", true) && !ft_choose_flag(s, "off", false));
  cr_expect(ft_choose_factor(s, "f", 5, 1, 64) == 5 && !*ft_schedule_log(s));
  ft_choose_factor(s, "f", 5, 8, 64);
  cr_expect_eq(ft_schedule_status(s), FT_INVALID);
}

Test(tune, the_worker_sees_structs_pointers_tables_and_results) {
  ft_program *program = prepare(
      SOURCE(struct w { float *scale; float sum; }; static const int steps[2] = {1, 2};
             float f(int n, struct w *w, const float *x, float *y) {
               Li: for (int i = 0; i < n; i++) y[i] += w->scale[i] * x[i] * steps[i % 2];
               w->sum = y[0];
               return y[n - 1];
             }), 100);
  float first = *(float *)ft_call_value(call, 3).p;
  const char *script;
  const ft_tune_report *report =
      tune(program, (ft_tune_options){.compile.schedule = split_by_choice}, &script);
  cr_expect(report->trials == 3 && report->results[FT_TRIAL_TIMED] == 3);
  cr_expect_eq(*(float *)ft_call_value(call, 3).p, first);
  program = prepare("void f(int n, int y[n]) { Li: for (int i = 0; i <= n; i++) y[i] = 1; }", 9);
  cr_expect(!ft_tune(program, call, &(ft_tune_options){.worker = worker}));
  cr_expect_eq(ft_error_status(ctx), FT_OUT_OF_BOUNDS, "%s", ft_error_message(ctx));
}

Test(tune, ftc_tunes_is_interrupted_and_resumes) {
  save("k.c", "void sums(int n, const float a[restrict n][n], float y[restrict n]) {\n"
              "  for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) y[j] += a[i][j]; }\n");
  // The signal comes once the record has two trials. The wait ends with ftc, or after a minute.
  json_t *report =
      shell_json("sh -c '(for i in $(seq 1200); do kill -0 $$ || exit;"
                 "  [ \"$(cat k.sched.jsonl | wc -l)\" -ge 2 ] && break; sleep 0.05; done;"
                 "  kill -INT $$) >/dev/null 2>&1 &"
                 "exec ftc tune k.c --arg n=100 --budget 500 -o k.sched --json'");
  json_int_t trials = json_integer_value(json_object_get(report, "trials"));
  cr_expect(json_is_true(json_object_get(report, "interrupted")) && trials >= 2);
  json_decref(report);
  EXPECT_RUN("ftc verify k.c -s k.sched --arg n=37", 0, "");
  report = shell_json("printf '{\"format\": \"fine' >>k.sched.jsonl; ftc tune k.c --arg n=100 "
                      "--budget 500 --trials 2 -o k.sched --plot k.svg --json");
  cr_expect_eq(json_integer_value(json_object_get(report, "resumed")), trials);
  cr_expect_eq(json_integer_value(json_object_get(report, "trials")), trials + 2);
  cr_expect_geq(json_real_value(json_object_get(report, "speedup")), 1);
  json_decref(report);
  cr_expect_eq(strtol(shell("grep -c '<circle.* r=.3' k.svg")->out, NULL, 10), trials + 2);
  EXPECT_RUN("ftc tune k.c --arg n=9", 2, "-o OUT.sched");
  EXPECT_RUN("ftc tune k.c --arg n=9 -o k.c", 1, "same file");
  EXPECT_RUN("ftc tune k.c --arg n=9 -o none/k.sched", 1, "folder");
  EXPECT_RUN("ftc tune k.c --arg n=9 -o x --record k.svg", 1, "k.svg:1:");
}

Test(tune, a_worker_finds_the_blas) {
  ft_program *program = prepare(SOURCE(void f(long n, const float a[n][n], float c[restrict n][n]) {
    M: for (long i = 0; i < n; i++) for (long j = 0; j < n; j++) for (long k = 0; k < n; k++)
      c[i][j] += a[i][k] * a[k][j];
  }), 16);
  const char *script;
  tune(program, (ft_tune_options){.max_trials = 2, .compile = {.script = "as_matmul(M)"}}, &script);
  cr_expect(strstr(script, "as_matmul"), "%s", script);
}

Test(tune, uses_instructions_unasked) {
  ft_program *program = prepare(SOURCE(void f(long n, const int8_t a[n][n], const int8_t b[n][n], int c[restrict n][n]) {
    for (long i = 0; i < n; i++) for (long j = 0; j < n; j++) for (long k = 0; k < n; k++)
      c[i][j] += a[i][k] * b[k][j];
  }), 192);
  const char *script;
  tune(program, (ft_tune_options){.max_trials = 2}, &script);
  cr_expect(strstr(script, "tensorize("), "%s", script);
}
