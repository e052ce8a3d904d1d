// The benchmark suite's kernels are planned, and the plans are judged by the schedule alone.
#include "harness/check.h"
#include "harness/paths.h"

#include <glob.h>
#include <stdio.h>
#include <string.h>

typedef struct {
  const char *name;
  char sizes[256];
  ft_program *program;
} Kernel;

static void read_sizes(Kernel *k, const char *path) {
  FILE *file = fopen(path, "r");
  cr_assert(file);
  char line[512] = "", *rest = NULL;
  while (fgets(line, sizeof line, file) && strncmp(line, "// bench:", 9) != 0)
    ;
  fclose(file);
  for (char *word = strtok_r(line, " \n", &rest); word; word = strtok_r(NULL, " \n", &rest)) {
    const char *value = strchr(word, '=');
    if (value && value[1] >= '0' && value[1] <= '9')
      snprintf(k->sizes + strlen(k->sizes), sizeof k->sizes - strlen(k->sizes), "%s ", word);
  }
}

static void for_each_kernel(void (*judge)(const Kernel *k)) {
  char pattern[512];
  glob_t found;
  snprintf(pattern, sizeof pattern, "%s/bench/suite/{kernels,unseen}/*.c", source_dir);
  cr_assert_eq(glob(pattern, GLOB_BRACE, NULL, &found), 0);
  for (size_t i = 0; i < found.gl_pathc; i++) {
    ft_context *ctx = ft_context_new();
    Kernel k = {strrchr(found.gl_pathv[i], '/') + 1,
                .program = ft_parse_file(ctx, found.gl_pathv[i], NULL)};
    cr_assert(k.program, "%s", ft_error_message(ctx));
    read_sizes(&k, found.gl_pathv[i]);
    judge(&k);
    ft_context_free(ctx);
  }
  globfree(&found);
}

// For a CPU with fixed caches, and an unknown number of cores.
static ft_schedule *unscheduled(const Kernel *k) {
  const ft_target *target = ft_target_named(ft_program_context(k->program), "x86_64", "znver3");
  return ft_schedule_new(k->program, &(ft_schedule_options){.target = target});
}

static ft_schedule *planned(const Kernel *k, int threads) {
  ft_schedule *s = unscheduled(k);
  ft_auto_schedule(s, &(ft_auto_options){k->sizes, threads});
  cr_assert_eq(ft_schedule_status(s), FT_OK, "%s: %s", k->name, ft_schedule_message(s));
  return s;
}

static ft_estimate estimate_at(const Kernel *k, ft_schedule *s, int threads) {
  ft_estimate e;
  cr_assert_eq(ft_schedule_estimate(s, &(ft_auto_options){k->sizes, threads}, &e), FT_OK);
  return e;
}

// These are chains of steps, each of which waits for the one before. At the suite's sizes a step is
// a few microseconds of work for 64 threads, and has fewer tiles than there are threads. So their
// sizes grow with the team, and at the suite's own they are only held to gain from it.
static const struct {
  const char *name;
  int side, steps; // for each thread
  double busy;
} chains[] = {{"lu.c", 500, 0, 0.9},
              {"cholesky.c", 1000, 0, 0.9},
              // Its rows are diagonals, of any length from one cell up, so its tiles are uneven.
              {"seidel.c", 500, 300, 0.8}};

// The first and last diagonals of tiles in time are short. With few repeats they are most of all.
static bool runs_on_diagonals(ft_schedule *s) {
  return strstr(ft_schedule_log(s), "skew(");
}

// Without tiles in time all threads have work, but wait for memory.
static double seconds_untiled(const Kernel *k, int threads) {
  ft_schedule *s = unscheduled(k);
  ft_auto_tile(s, &(ft_auto_options){k->sizes, threads});
  ft_auto_parallelize(s, &(ft_auto_options){k->sizes, threads});
  return estimate_at(k, s, threads).seconds;
}

static void expect_busy_when_larger(Kernel k, int threads, int side, int steps, double least) {
  snprintf(k.sizes, sizeof k.sizes, steps ? "n=%d steps=%d" : "n=%d", side * threads,
           steps * threads);
  double busy = estimate_at(&k, planned(&k, threads), threads).busy;
  cr_expect_geq(busy, least, "%s at %s keeps %.0f%% of %d threads busy", k.name, k.sizes,
                100 * busy, threads);
}

static void expect_busy_team(const Kernel *k, int threads) {
  ft_schedule *s = planned(k, threads);
  ft_estimate e = estimate_at(k, s, threads);
  for (size_t i = 0; i < sizeof chains / sizeof *chains; i++) {
    if (strcmp(chains[i].name, k->name) != 0)
      continue;
    cr_expect_geq(e.busy * threads, 7, "%s keeps %.1f threads busy", k->name, e.busy * threads);
    expect_busy_when_larger(*k, threads, chains[i].side, chains[i].steps, chains[i].busy);
    return;
  }
  if (e.busy < 0.9 && runs_on_diagonals(s) && 2 * e.seconds < seconds_untiled(k, threads))
    expect_busy_when_larger(*k, threads, strstr(k->name, "3d") ? 40 : 250, 200, 0.9);
  else
    cr_expect_geq(e.busy, 0.9, "%s keeps %.0f%% of %d threads busy", k->name, 100 * e.busy,
                  threads);
}

static void expect_busy_threads(const Kernel *k) {
  expect_busy_team(k, 16);
  expect_busy_team(k, 64);
}

Test(suite, plans_keep_many_threads_busy) {
  for_each_kernel(expect_busy_threads);
}

static void expect_good_for_any_team(const Kernel *k) {
  ft_schedule *any = planned(k, 0);
  for (int threads = 2; threads <= 64; threads *= 32) {
    double loss =
        estimate_at(k, any, threads).seconds / estimate_at(k, planned(k, threads), threads).seconds;
    cr_expect_leq(loss,
                  threads == 2             ? 1.25
                  : runs_on_diagonals(any) ? 5
                                           : 2,
                  "%s takes %.2f times as long as its plan for %d threads", k->name, loss, threads);
  }
}

Test(suite, a_plan_for_unknown_cores_suits_few_and_many) {
  for_each_kernel(expect_good_for_any_team);
}
