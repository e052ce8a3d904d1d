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

// Each step of these waits for the one before, and is too short to share among so many threads.
static bool is_chain_of_steps(const Kernel *k) {
  return strstr("cholesky.c lu.c seidel.c", k->name);
}

// The first and last diagonals of tiles in time are short.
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

static void expect_busy_threads(const Kernel *k) {
  for (int threads = 16; threads <= 64 && !is_chain_of_steps(k); threads *= 4) {
    ft_schedule *s = planned(k, threads);
    ft_estimate e = estimate_at(k, s, threads);
    cr_expect(e.busy >= 0.9 ||
                  (runs_on_diagonals(s) && 2 * e.seconds < seconds_untiled(k, threads)),
              "%s keeps %.0f%% of %d threads busy", k->name, 100 * e.busy, threads);
  }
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
