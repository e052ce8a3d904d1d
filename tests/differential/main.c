// The supervisor: options, batches and reports. It runs no kernel itself, so it can always fork.
#include "differential.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

enum { BATCH = 40 };

static const char usage[] =
    "usage: differential_fuzzer [--seed N] [--first N] [--kernels N] [--seconds N] [--faults N]\n"
    "                           [--only CONSTRUCT] [--without NAME,...] [--timed] [--refusals]\n"
    "                           [--gpu] [--print] [--out FOLDER]\n"
    "       differential_fuzzer [--timed] --replay FILE...\n";

static const char *const verdicts[] = {
    [AGREES] = "agrees", [REFUSED] = "refused", [WRONG] = "wrong", [FAILS] = "fails",
    [SLOW] = "slow",     [CRASHES] = "crashes", [HANGS] = "hangs"};

typedef struct {
  const char *program, *out;
  long seed, first, kernels, seconds, most_faults, faults;
  bool replays, prints;
  Taste taste;
  Court court;
} Session;

static _Noreturn void bad_usage(void) {
  fputs(usage, stderr);
  exit(2);
}

static long number_in(const char *text) {
  char *end;
  errno = 0;
  long value = strtol(text, &end, 10);
  if (errno || end == text || *end || value < 0 || value > INT_MAX)
    bad_usage();
  return value;
}

static Session read_options(int argc, char **argv) {
  static const struct option known[] = {{"seed", 1, NULL, 's'},    {"first", 1, NULL, 'k'},
                                        {"kernels", 1, NULL, 'n'}, {"seconds", 1, NULL, 't'},
                                        {"faults", 1, NULL, 'f'},  {"only", 1, NULL, 'c'},
                                        {"without", 1, NULL, 'w'}, {"timed", 0, NULL, 'm'},
                                        {"gpu", 0, NULL, 'g'},     {"refusals", 0, NULL, 'u'},
                                        {"print", 0, NULL, 'p'},   {"out", 1, NULL, 'o'},
                                        {"replay", 0, NULL, 'r'},  {0}};
  Session s = {argv[0],
               ".",
               .seed = 1,
               .kernels = 1000,
               .seconds = INT_MAX,
               .most_faults = 1,
               .taste.without = ""};
  for (int option; (option = getopt_long(argc, argv, "", known, NULL)) >= 0;)
    switch (option) {
    case 's': s.seed = number_in(optarg); break;
    case 'k': s.first = number_in(optarg); break;
    case 'n': s.kernels = number_in(optarg); break;
    case 't': s.seconds = number_in(optarg); break;
    case 'f': s.most_faults = number_in(optarg); break;
    case 'c': s.taste.only = optarg; break;
    case 'w': s.taste.without = optarg; break;
    case 'm': s.taste.is_timed = s.court.is_timed = true; break;
    case 'g': s.taste.is_for_gpu = true; break;
    case 'u': s.court.shows_refusals = true; break;
    case 'p': s.prints = true; break;
    case 'o': s.out = optarg; break;
    case 'r': s.replays = true; break;
    default: bad_usage();
    }
  if (s.replays != (optind < argc))
    bad_usage();
  if (s.taste.only && !is_construct(s.taste.only))
    give_up(format("there is no construct %s", s.taste.only));
  return s;
}

static void report_fault(Session *s, Case *c, Verdict verdict) {
  const Progress *progress = s->court.progress;
  if (verdict != HANGS)
    shrink(&s->court, c, verdict);
  const char *path = format("%s/%s-%s.c", s->out, verdicts[verdict], c->name);
  save_case(c, path);
  printf("FAULT: %s %s in %s: %s\n  %s %s--replay %s\n", c->name, verdicts[verdict],
         progress->stage, progress->detail, s->program, s->court.is_timed ? "--timed " : "", path);
  s->faults++;
}

// Returns how many of the cases were judged.
static int judge_batch(Session *s, Case *cases, int count) {
  Progress *progress = s->court.progress;
  const char *references = format("%s/batch.so", s->court.folder);
  rename(build_references(&s->court, cases, count), references); // the shrinker builds others
  for (progress->current = 0; progress->current < count && s->faults < s->most_faults;) {
    Verdict verdict = judge_apart(&s->court, references, cases, count);
    if (verdict != AGREES)
      report_fault(s, &cases[progress->current++], verdict);
  }
  return progress->current;
}

static double children_seconds(void) {
  struct rusage used;
  getrusage(RUSAGE_CHILDREN, &used);
  return (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
         1e-6 * (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec);
}

static void fuzz(Session *s) {
  Case *cases = shared_memory(BATCH * sizeof *cases);
  time_t deadline = time(NULL) + s->seconds;
  long done = 0;
  while (done < s->kernels && s->faults < s->most_faults && time(NULL) < deadline) {
    int count = s->kernels - done < BATCH ? (int)(s->kernels - done) : BATCH;
    for (int i = 0; i < count; i++) {
      draw_case(&cases[i], s->seed, s->first + done + i, &s->taste);
      if (strcmp(cases[i].flag, cases->flag) != 0)
        count = i;
      else if (s->prints)
        puts(cases[i].source);
    }
    done += judge_batch(s, cases, count);
    forget_strings();
  }
  const Progress *p = s->court.progress;
  printf("%ld kernels in %.0f s of processor time: %ld faults, %ld refused\n"
         "%ld agreed as JIT code, %ld as objects, %ld as C and %ld on the emulator; %ld of those "
         "had no valid call\n"
         "%ld calls were compared, and %ld discarded\n",
         done, children_seconds(), s->faults, p->refused, p->agreed[ROUTE_JIT],
         p->agreed[ROUTE_OBJECT], p->agreed[ROUTE_C], p->agreed[ROUTE_EMULATOR], p->never_defined,
         p->calls, p->discarded);
}

// A single file is judged in this process, for a debugger. A case that is refused or has no valid
// call shows nothing, so it counts as a fault here.
static void replay(Session *s, char **paths, int count) {
  Case *c = shared_memory(sizeof *c);
  Progress *progress = s->court.progress;
  s->court.is_verbose = count == 1;
  for (int i = 0; i < count; i++) {
    load_case(c, paths[i]);
    *progress = (Progress){0};
    const char *references = build_references(&s->court, c, 1);
    Verdict verdict = (count == 1 ? judge_here : judge_apart)(&s->court, references, c, 1);
    if (progress->refused)
      verdict = REFUSED;
    if (verdict == AGREES)
      printf("%s: agrees in %ld calls\n", paths[i], progress->calls);
    else
      printf("%s: %s in %s: %s\n", paths[i], verdicts[verdict], progress->stage, progress->detail);
    s->faults += verdict != AGREES || !progress->calls;
  }
}

int main(int argc, char **argv) {
  Session s = read_options(argc, argv);
  static char folder[PATH_MAX];
  snprintf(folder, sizeof folder, "%s/finetile-XXXXXX", getenv("TMPDIR") ?: "/tmp");
  if (!mkdtemp(folder))
    give_up(format("cannot make %s", folder));
  s.court.folder = folder;
  s.court.progress = shared_memory(sizeof *s.court.progress);
  if (s.replays)
    replay(&s, argv + optind, argc - optind);
  else
    fuzz(&s);
  run_command(format("rm -r '%s'", folder));
  return s.faults > 0;
}
