// Points of the space around the automatic schedule, chosen by hand and with nothing timed.
#include "tuner/space.h"
#include "harness/check.h"
#include "runtime/options.h"

#include <string.h>

static ft_context *ctx;
static Arena *arena;
static ft_program *program;
static Space space;
static Built built;

static void tear_down(void) {
  ft_context_free(ctx);
}

TestSuite(space, .fini = tear_down);

static void start(const char *source, const char *sizes) {
  static const ft_options options = {0};
  ctx = ft_context_new();
  arena = arena_new(ctx);
  program = ft_parse(ctx, source, NULL);
  cr_assert(program, "%s", ft_error_message(ctx));
  space = space_new(arena, program, &options, sizes, 2);
  built = space_build(&space, arena, (Point){0}, true);
  ft_schedule *s = ft_schedule_new(program, NULL);
  ft_auto_schedule(s, &space.hints);
  cr_expect_str_eq(ft_program_text(built.program), ft_program_text(ft_schedule_program(s)));
}

static const Decision *find(const char *prefix) {
  for (int i = 0; i < built.point.count; i++)
    if (!strncmp(built.point.at[i].name, prefix, strlen(prefix)))
      return &built.point.at[i];
  return NULL;
}

// Takes one more decision, and gives the script. It must replay.
static const char *change(const char *prefix, int index) {
  cr_assert(find(prefix), "no `%s` after\n%s", prefix, built.program->script);
  Point wanted = point_changes(arena, built.point);
  built = space_build(&space, arena,
                      point_with(arena, wanted, (Decision){find(prefix)->name, index}), true);
  cr_assert(built.program, "%s", ft_error_message(ctx));
  ft_program *replayed =
      plan_schedule(arena, program, &(ft_options){.script = built.program->script});
  cr_expect_str_eq(ft_program_text(replayed), ft_program_text(built.program));
  return built.program->script;
}

Test(space, a_pipeline_is_offered_and_then_its_moves) {
  start(SOURCE(void f(int n, const int at[restrict n], const float x[restrict n],
                      float y[restrict n]) {
          float s = 0;
          Li: for (int i = 0; i < n; i++) { s = s * 0.5f + x[at[i]] * 3; y[i] = s; }
        }), "n=100000");
  cr_expect(!find("move"));
  const char *plain = strstr(change("pipeline", 2), "cycles=");
  const char *moved = strstr(change("move 0", 2), "cycles=");
  cr_assert(plain && moved && find("move 1"));
  cr_expect_str_neq(plain, moved);
}

Test(space, a_plan_has_neighbours_and_cold_nests_are_left_alone) {
  start(SOURCE(void f(int n, const float a[restrict n][n], const float b[restrict n][n],
                      float c[restrict n][n], float d[restrict n]) {
          for (int i = 0; i < n; i++) d[i] = 0;
          for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++)
            c[i][j] += a[i][k] * b[k][j];
        }), "n=1500");
  EACH (decision, built.point)
    cr_expect(!strstr(decision.name, "nest ") || strstr(decision.name, "nest 0."), "%s",
              decision.name);
  Built automatic = built;
  const char *const changes[] = {"plan",   "vectors",    "rows",   "half",
                                 "tile 1", "no packing", "threads"};
  for (int i = 0; i < COUNT_OF(changes); i++) {
    built = automatic;
    cr_expect(strstr(change(changes[i], 1), format(arena, "// tuned: %s", changes[i])));
    cr_expect_str_neq(ft_program_text(built.program), ft_program_text(automatic.program), "%s",
                      changes[i]);
    cr_expect_gt(built.price, automatic.price / 2, "%s", changes[i]);
    check_program(built.program, "n=1; n=37");
  }
}

Test(space, no_point_reorders_a_product_of_floats) {
  start(SOURCE(float f(long n, const float x[n]) {
    float p = 1;
    L: for (long i = 0; i < n; i++) p *= x[i];
    return p;
  }), "n=1000000");
  Point all = built.point;
  EACH (decision, all) {
    for (int index = 0; index < decision.count; index++) {
      ft_program *tried =
          space_build(&space, arena,
                      point_with(arena, (Point){0}, (Decision){decision.name, index}), false)
              .program;
      const char *script = tried && tried->script ? tried->script : "";
      cr_expect(!strstr(script, "vectorize(") && !strstr(script, "parallelize("), "%s", script);
    }
  }
}
