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
  built = space_build(&space, arena, (Point){0});
}

static const Decision *find(const char *prefix) {
  for (int i = 0; i < built.point.count; i++)
    if (!strncmp(built.point.at[i].name, prefix, strlen(prefix)))
      return &built.point.at[i];
  return NULL;
}

// Takes one more decision, and gives the script. Kept versions must not have changed its meaning.
static const char *change(const char *prefix, int index) {
  cr_assert(find(prefix), "no `%s` after\n%s", prefix, built.program->script);
  Point wanted = point_changes(arena, built.point);
  built =
      space_build(&space, arena, point_with(arena, wanted, (Decision){find(prefix)->name, index}));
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
  const char *plain = strstr(change("add-pipeline", 2), "cycles=");
  const char *moved = strstr(change("move 0", 2), "cycles=");
  cr_assert(plain && moved && find("move 1"));
  cr_expect_str_neq(plain, moved);
}

Test(space, steps_build_on_each_other_and_cold_loops_are_left_alone) {
  start(SOURCE(void f(int n, const float a[restrict n][n], float b[restrict n][n],
                      float c[restrict n]) {
          Lc: for (int i = 0; i < n; i++) c[i] = 0;
          Li: for (int i = 0; i < n; i++)
            Lj: for (int j = 0; j < n; j++) b[i][j] = a[i][j] + 1;
        }), "n=4000");
  const char *automatic = built.program->script;
  cr_expect(strstr(automatic, "vectorize(Lc") && !find("width vectorize(Lc"), "%s", automatic);
  cr_expect(strstr(change("drop-vectorize vectorize(Lj", 1), "// tuned: dropped"));
  cr_expect(strstr(change("add-vectorize vectorize(Lj", 1), "// tuned: added\nvectorize(Lj"));
  // With the line back, the addition has no place.
  cr_expect_str_eq(change("drop-vectorize vectorize(Lj", 0), automatic);
  const char *script = change("open-strips", 2);
  cr_expect(strstr(script, "split(Lj, 32)") && strstr(script, "vectorize("), "%s", script);
  cr_expect(strstr(change("suppose threads", 1), "planned for 8 threads"));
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
                      point_with(arena, (Point){0}, (Decision){decision.name, index}))
              .program;
      const char *script = tried && tried->script ? tried->script : "";
      cr_expect(!strstr(script, "vectorize(") && !strstr(script, "parallelize("), "%s", script);
    }
  }
}
