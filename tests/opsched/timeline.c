#include "common.h"
#include "harness/check.h"
#include "support/json.h"

static ft_timeline *timeline_of(ft_program *program, const char *script, ft_machine *machine) {
  ft_schedule *s = ft_schedule_new(program, NULL);
  ft_apply_script(s, script, NULL);
  return ft_timeline_new(ft_schedule_program(s), machine);
}

static ft_timeline *accelerated(ft_context *ctx, const char *source, const char *script) {
  ft_timeline *t =
      timeline_of(ft_parse(ctx, source, NULL), script, ft_machine_load(ctx, "accelerator"));
  cr_assert(t, "%s", ft_error_message(ctx));
  return t;
}

static const ft_operation *named(ft_timeline *t, const char *name) {
  for (int i = 0; ft_timeline_operation(t, i); i++)
    if (!strcmp(ft_timeline_operation(t, i)->name, name))
      return ft_timeline_operation(t, i);
  cr_assert_fail("no operation `%s` in %s", name, ft_timeline_text(t, FT_TIMELINE_JSON));
  return NULL;
}

static int64_t length(const ft_operation *o) {
  return o->end - o->begin;
}

static bool overlap(const ft_operation *x, const ft_operation *y) {
  return x->begin < y->end && y->begin < x->end;
}

#include "../../examples/mlp.c" // NOLINT(bugprone-suspicious-include)

static void assert_computes_mlp(ft_context *ctx, ft_timeline *t) {
  static float x[800], w1[256][800], b1[256], w2[16][256], b2[16];
  for (int i = 0; i < 256 * 800; i++) {
    w1[i / 800][i % 800] = (float)(i * 7 % 23 - 11) / 9;
    x[i % 800] = b1[i % 256] = b2[i % 16] = (float)(i % 13 - 6) / 7;
    w2[i / 256 % 16][i % 256] = (float)(i % 17 - 8) / 5;
  }
  float expected[16], y[16];
  mlp(x, (const float(*)[800])w1, b1, (const float(*)[256])w2, b2, expected);
  ft_value args[] = {{.p = x}, {.p = w1}, {.p = b1}, {.p = w2}, {.p = b2}, {.p = y}};
  cr_assert_eq(ft_timeline_run(t, args, NULL), FT_OK, "%s", ft_error_message(ctx));
  cr_assert_arr_eq(y, expected, sizeof y);
  args[5].p = x;
  cr_assert_eq(ft_timeline_run(t, args, NULL), FT_INVALID);
}

Test(timeline, double_buffering_shortens_the_network) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  const char *source = fixture(a, "../../examples/mlp.c");
  ft_timeline *single = accelerated(ctx, source, fixture(a, "../../examples/mlp_single.sched"));
  ft_timeline *twice = accelerated(ctx, source, fixture(a, "../../examples/mlp_double.sched"));
  const ft_operation *second = named(single, "w1 -> w1_c[1]");
  cr_assert_eq(length(second), 500 + 64 * 800 * 4 / 256);
  cr_assert(second->wait == FT_WAIT_WRITE_AFTER_READ && second->is_critical);
  cr_assert_eq(named(single, "rows[1]")->wait, FT_WAIT_READ_AFTER_WRITE);
  cr_assert_eq(named(twice, "w1 -> w1_c[2]")->wait, FT_WAIT_RESOURCE);
  cr_assert(overlap(named(twice, "w1 -> w1_c[2]"), named(twice, "rows[2]")));
  cr_assert_lt(ft_timeline_makespan(twice), ft_timeline_makespan(single) - 2000);
  assert_computes_mlp(ctx, single);
  assert_computes_mlp(ctx, twice);

  ASSERT_SAYS(ft_timeline_text(single, FT_TIMELINE_REPORT), "modelled, not measured");
  ASSERT_SAYS(ft_timeline_text(single, FT_TIMELINE_REPORT), "a second buffer");
  ASSERT_SAYS(ft_timeline_text(single, FT_TIMELINE_SVG), "w1 -&#62; w1_c[1]");
  ASSERT_SAYS(ft_timeline_compare(twice, single), "makespan");
  Json *report = json_parse(a, ft_timeline_text(twice, FT_TIMELINE_JSON), "report");
  cr_assert_eq(json_int(json_member(report, "makespan"), 0, INT32_MAX),
               ft_timeline_makespan(twice));
  Json *trace = json_parse(a, ft_timeline_text(single, FT_TIMELINE_PERFETTO), "trace");
  cr_assert_eq(json_items(json_member(trace, "traceEvents"), 100).count, 1 + 3 + 14);
  ft_context_free(ctx);
}

// Rows of 32 floats are 128 bytes, so a column stays on one bank.
static ft_timeline *columns(ft_context *ctx, int main_run, int sub_run, int sub_column) {
  SCRATCH(a, ctx);
  return accelerated(ctx,
                     format(a,
                            "void f(const float in[4096], float out[4096]) {\n"
                            "  float p[128][32], q[128][32], r[4096];\n"
                            "  M: for (int i = 0; i < %d; i++) p[i][0] += p[i][1] * p[i][1];\n"
                            "  S: for (int i = 0; i < %d; i++) q[i][%d] = 1;\n"
                            "  for (int i = 0; i < 4096; i++) r[i] = in[i];\n}",
                            main_run, sub_run, sub_column),
                     "set_context(S, sub)");
}

static bool all_overlap(ft_timeline *t) {
  return overlap(named(t, "M"), named(t, "S")) && overlap(named(t, "M"), named(t, "in -> r")) &&
         overlap(named(t, "S"), named(t, "in -> r"));
}

Test(timeline, bank_rule) {
  ft_context *ctx = ft_context_new();
  cr_assert(all_overlap(columns(ctx, 30, 20, 0)));
  cr_assert(all_overlap(columns(ctx, 30, 32, 0)));
  cr_assert(!all_overlap(columns(ctx, 30, 33, 0)));
  cr_assert(!all_overlap(columns(ctx, 30, 35, 0)));
  cr_assert(all_overlap(columns(ctx, 30, 35, 2)));

  ft_timeline *t = columns(ctx, 64, 1, 2);
  cr_assert(!overlap(named(t, "M"), named(t, "in -> r")));
  ASSERT_SAYS(ft_timeline_text(t, FT_TIMELINE_REPORT), "bank rule");
  cr_assert_null(strstr(ft_timeline_text(columns(ctx, 63, 1, 2), FT_TIMELINE_REPORT), "bank rule"));

  ft_timeline *same = columns(ctx, 30, 24, 0), *apart = columns(ctx, 30, 24, 2);
  cr_assert_eq(named(apart, "S")->stall, 0);
  cr_assert_eq(named(same, "S")->end, length(named(apart, "M")) + length(named(apart, "S")));
  ft_context_free(ctx);
}

static const char two_loops[] = SOURCE(
    void f(long n, const float a[n], float b[n], float c[n]) {
      A: for (long i = 0; i < n; i++) b[i] = a[i] + 1;
      B: for (long i = 0; i < n; i++) c[i] = a[i] * 2;
    });
static const char through_dm[] = "cache(A, a, tier=dm)\ncache(A, b, tier=dm)\n"
                                 "cache(B, a, tier=dm)\ncache(B, c, tier=dm)\n";

static ft_timeline *two_loops_on(ft_machine *machine, ft_context *ctx, const char *script) {
  ft_program *program = ft_parse(ctx, two_loops, NULL);
  return timeline_of(ft_program_bind(program, "n", (ft_value){.i = 8192}), script, machine);
}

Test(timeline, contexts_engines_and_addresses) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  ft_machine *machine = ft_machine_load(ctx, "accelerator");
  ft_timeline *t = two_loops_on(machine, ctx, format(a, "%sset_context(B, sub)", through_dm));
  cr_assert(t, "%s", ft_error_message(ctx));
  cr_assert_eq(length(named(t, "a -> a_c")), 628);
  cr_assert_str_eq(named(t, "B")->context, "sub");
  cr_assert(named(t, "B")->wait == FT_WAIT_RESOURCE &&
            !strcmp(named(t, "B")->cause, "engine vector"));
  cr_assert_neq(ft_timeline_address(t, "c_c"), ft_timeline_address(t, "b_c"));

  // With room for two arrays the second loop reuses the first's memory, and must wait for it.
  const char *small = edited(a, ft_machine_json(machine), "268435456", "65536");
  t = two_loops_on(ft_machine_parse(ctx, small, NULL), ctx, through_dm);
  cr_assert_eq(ft_timeline_address(t, "c_c"), ft_timeline_address(t, "b_c"));
  cr_assert_geq(named(t, "B")->begin, named(t, "b_c -> b")->end);
  static float in[8192], b[8192], c[8192];
  in[5] = 3;
  cr_assert_eq(ft_timeline_run(t, (ft_value[]){{.i = 8192}, {.p = in}, {.p = b}, {.p = c}}, NULL),
               0);
  cr_assert(b[5] == 4 && c[5] == 6 && b[6] == 1);
  cr_assert_eq(ft_timeline_run(t, (ft_value[]){{.i = 5}, {.p = in}, {.p = b}, {.p = c}}, NULL),
               FT_ASSERTION);

  t = accelerated(ctx, SOURCE(int f(const int a[64]) {
                    int t[128], s = 0;
                    for (int i = 0; i < 64; i++) t[i] = a[i];
                    Apart: for (int i = 64; i < 128; i++) t[i] = 2;
                    Over: for (int i = 60; i < 64; i++) t[i] = 1;
                    for (int i = 0; i < 128; i++) s += t[i];
                    return s;
                  }), "");
  cr_assert(overlap(named(t, "Apart"), named(t, "a -> t")));
  cr_assert_eq(named(t, "Over")->wait, FT_WAIT_WRITE_AFTER_WRITE);
  ft_value sum;
  cr_assert(!ft_timeline_run(t, &(ft_value){.p = (int[64]){10, [63] = 5}}, &sum) && sum.i == 142);
  ft_context_free(ctx);
}

Test(timeline, refuses_what_the_machine_cannot_do) {
  static const struct {
    const char *script, *words;
  } cases[] = {{"cache(A, b, tier=dm)", "computes straight from `a` in hbm"},
               {"cache(A, a, tier=vrf)", "overfills the tier `vrf`"},
               {"cache(A, a, tier=trf)", "no path from hbm to trf"},
               {"cache(A, a, tier=l2)", "has no tier `l2`"},
               {"set_context(A, third)", "has no context `third`"},
               {"cache(A, a)\ncache(A, b)\nset_context(A, dma)", "`dma` has no engine"},
               {"v = cache(A, a)\nset_context($cache.fill.0{v}, main)", "cannot move data"}};
  ft_context *ctx = ft_context_new();
  ft_machine *machine = ft_machine_load(ctx, "accelerator");
  for (int i = 0; i < COUNT_OF(cases); i++) {
    cr_assert_null(two_loops_on(machine, ctx, cases[i].script));
    ASSERT_SAYS(ft_error_message(ctx), cases[i].words);
  }
  cr_assert_null(timeline_of(ft_parse(ctx, two_loops, NULL), through_dm, machine));
  ASSERT_SAYS(ft_error_message(ctx), "a value for the parameter `n`");
  cr_assert_null(two_loops_on(ft_machine_load(ctx, "wave"), ctx, ""));
  cr_assert(two_loops_on(ft_machine_load(ctx, "host"), ctx, "cache(A, a, tier=l2)"));
  ft_context_free(ctx);
}

Test(timeline, reads_machine_models) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  const char *text = fixture(a, "machine_v1.json");
  ft_machine *machine = ft_machine_parse(ctx, as_saved_on_windows(a, text), NULL);
  cr_assert(machine, "%s", ft_error_message(ctx));
  cr_assert_eq(length(named(two_loops_on(machine, ctx, through_dm), "a -> a_c")), 100 + 32768 / 64);
  static const struct {
    const char *old, *fresh, *words;
  } cases[] = {{"\"version\": 1", "\"version\": 7", "m:3:14: error: version"},
               {"\"to\": \"dm\"", "\"to\": \"dn\"", "did you mean `dm`"},
               {"\"bytes_per_cycle\": 64", "\"bytes_per_cycle\": 0", "from 1 to"},
               {"\"name\": \"mover\"", "\"name\": \"Core\"", "used twice"},
               {"\"delay\"", "\"dealy\"", "unknown key"}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    cr_assert_null(ft_machine_parse(ctx, edited(a, text, cases[i].old, cases[i].fresh), "m"));
    ASSERT_SAYS(ft_error_message(ctx), cases[i].words);
  }
  cr_assert_null(ft_machine_load(ctx, "acelerator"));
  ft_context_free(ctx);
}
