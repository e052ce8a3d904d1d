// The tuner against auto_schedule, and against random search with three times the budget.
//
//     tune [--budget SECONDS] [--seeds N] [--no-random] [--log] [--record FILE] [KERNEL | GROUP]...
//
// With no kernels named, it takes the ten that auto_schedule leaves furthest from their roofline;
// a budget of 0 only lists them.
// The winners are compiled from their scripts and timed here, apart from the tuner's own figures.
#include "suite/suite.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CHOSEN = 10, PAIRS = 15, RANDOM_BUDGETS = 3 };
static const double sample_seconds = 0.02, noise = 0.03;

typedef struct {
  double budget;
  int seeds;
  bool log;
  const char *record; // of the model's search
  int searches;       // by the model, and then at random
} Settings;

typedef struct {
  Case *c;
  ft_kernel *tuned, *automatic;
} Rivals;

static double sample(void *data, bool tuned) {
  Rivals *r = data;
  return case_sample_kernel(r->c, tuned ? r->tuned : r->automatic, sample_seconds);
}

static double gain(Case *c, ft_kernel *automatic, const Settings *settings, int seed,
                   bool at_random) {
  case_restore(c, true);
  ft_tune_options options = {.budget = settings->budget * (at_random ? RANDOM_BUDGETS : 1),
                             .seed = seed,
                             .record = at_random ? NULL : settings->record,
                             .at_random = at_random};
  ft_tuning *tuning = ft_tune(c->program, c->call, &options);
  bench_require(tuning, ft_error_message(c->ctx));
  Rivals rivals = {c, ft_compile(c->program, &(ft_options){.script = ft_tuning_script(tuning)}),
                   automatic};
  bench_require(rivals.tuned, ft_error_message(c->ctx));
  const ft_tune_report *report = ft_tuning_report(tuning);
  bool is_the_start = report->best_seconds >= report->start_seconds;
  double speedup = is_the_start ? 1 : bench_pairs(sample, &rivals, PAIRS).speedup;
  printf(" %7.2fx %7d %7d", speedup, report->trials,
         report->trials - report->results[FT_TRIAL_TIMED]);
  fflush(stdout);
  if (settings->log && !at_random)
    fprintf(stderr, "\n// by the tuner's own timing, %.3g ms to %.3g ms, in %.1f s\n%s",
            1000 * report->start_seconds, 1000 * report->best_seconds, report->elapsed,
            ft_tuning_script(tuning));
  return speedup;
}

static double roofline_share(const char *path) {
  Case c;
  ft_work work;
  case_open(&c, path);
  bench_require(ft_call_count(c.call, &work) == FT_OK, ft_error_message(ft_call_context(c.call)));
  double seconds = case_sample_kernel(&c, case_compile(&c, 0), 5 * sample_seconds);
  double share = roofline_seconds(&c, &work) / seconds;
  case_close(&c);
  return share;
}

static int keep_furthest(char paths[][512], int count) {
  double shares[MAX_CASES], sorted[MAX_CASES];
  for (int i = 0; i < count; i++)
    sorted[i] = shares[i] = roofline_share(paths[i]);
  bench_median(sorted, count);
  int kept = 0;
  for (int i = 0; i < count; i++)
    if (count <= CHOSEN || shares[i] < sorted[CHOSEN]) {
      printf("%-14s %3.0f%% of its roofline\n", strrchr(paths[i], '/') + 1, 100 * shares[i]);
      memmove(paths[kept++], paths[i], sizeof *paths);
    }
  return kept;
}

int main(int argc, char **argv) {
  Settings settings = {20, 1, .searches = 2};
  const char *words[MAX_CASES] = {0};
  int word_count = 0;
  for (int i = 1; i < argc && word_count < MAX_CASES; i++) {
    if (!strcmp(argv[i], "--budget") && i + 1 < argc)
      settings.budget = strtod(argv[++i], NULL);
    else if (!strcmp(argv[i], "--record") && i + 1 < argc)
      settings.record = argv[++i];
    else if (!strcmp(argv[i], "--seeds") && i + 1 < argc)
      settings.seeds = (int)fmax(strtod(argv[++i], NULL), 1);
    else if (!strcmp(argv[i], "--no-random"))
      settings.searches = 1;
    else if (!strcmp(argv[i], "--log"))
      settings.log = true;
    else
      words[word_count++] = argv[i];
  }
  static char paths[MAX_CASES][512];
  int count = case_paths(words, word_count, paths);
  bench_require(count > 0, "no kernel or group has such a name");
  count = word_count ? count : keep_furthest(paths, count);
  if (!(settings.budget > 0))
    return 0;
  printf("Speed over auto_schedule after %g s, and after %g s at random\n", settings.budget,
         RANDOM_BUDGETS * settings.budget);
  printf("%-14s %8s %7s %7s %8s %7s %7s\n", "kernel", "tuned", "trials", "failed", "random",
         "trials", "failed");
  double means[2] = {1, 1}, least = INFINITY;
  for (int i = 0; i < count; i++) {
    Case c;
    case_open(&c, paths[i]);
    ft_kernel *automatic = case_compile(&c, 0);
    for (int seed = 0; seed < settings.seeds; seed++) {
      printf("%-14s", c.name);
      for (int search = 0; search < settings.searches; search++) {
        double speedup = gain(&c, automatic, &settings, seed, search);
        means[search] *= pow(speedup, 1.0 / count / settings.seeds);
        least = search ? least : fmin(least, speedup);
      }
      printf("\n");
    }
    case_close(&c);
  }
  printf("geometric mean, tuned: %.2fx; least %.2fx (target 1, but for noise: %s)\n", means[0],
         least, bench_verdict(least >= 1 - noise));
  if (settings.searches > 1)
    printf("geometric mean, random: %.2fx (target below the tuner's: %s)\n", means[1],
           bench_verdict(means[0] > means[1]));
  return 0;
}
