// The supervisor: options, workers, reports. It never runs a kernel itself, so it can always fork.
#include "fuzzer.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static const char usage[] =
    "usage: schedule_fuzzer [--seed N] [--chains N] [--backend jit|object|c|emulator]\n"
    "                       [--first-kernel N] [--faults N] [--out FOLDER] [--every-step]\n"
    "                       [--seconds N] [--favour STEP]\n"
    "       schedule_fuzzer --replay FOLDER/fault-N-N\n";

static const char *const backends[] = {"jit", "object", "c", "emulator"};
static const char *const faults[] = {"none",          "crash",
                                     "hang",          "internal error",
                                     "wrong rewrite", "wrong code",
                                     "race",          "needless fallback",
                                     "false clash",   "log does not replay"};

typedef struct {
  Plan plan;
  long first_kernel, most_faults;
  const char *out, *replay;
  bool needs_every_step;
} Options;

static _Noreturn void bad_usage(void) {
  fputs(usage, stderr);
  exit(2);
}

static long number(const char *text) {
  char *end;
  errno = 0;
  long value = strtol(text, &end, 10);
  if (errno || end == text || *end || value < 0)
    bad_usage();
  return value;
}

static Backend backend_named(const char *name) {
  for (int i = 0; i < COUNT_OF(backends); i++)
    if (strcmp(name, backends[i]) == 0)
      return i;
  bad_usage();
}

static Options read_options(int argc, char **argv) {
  static const struct option known[] = {{"seed", 1, NULL, 's'},
                                        {"chains", 1, NULL, 'n'},
                                        {"backend", 1, NULL, 'b'},
                                        {"favour", 1, NULL, 'p'},
                                        {"first-kernel", 1, NULL, 'k'},
                                        {"faults", 1, NULL, 'f'},
                                        {"out", 1, NULL, 'o'},
                                        {"every-step", 0, NULL, 'e'},
                                        {"replay", 1, NULL, 'r'},
                                        {"seconds", 1, NULL, 't'},
                                        {0}};
  Options o = {
      .plan = {.seed = 1, .chains = 1000, .deadline = LONG_MAX}, .most_faults = 1, .out = "."};
  for (int option; (option = getopt_long(argc, argv, "", known, NULL)) >= 0;)
    switch (option) {
    case 's': o.plan.seed = number(optarg); break;
    case 'n': o.plan.chains = number(optarg); break;
    case 't': o.plan.deadline = time(NULL) + min64(number(optarg), INT_MAX); break;
    case 'b': o.plan.backend = backend_named(optarg); break;
    case 'p': o.plan.favoured = optarg; break;
    case 'k': o.first_kernel = number(optarg); break;
    case 'f': o.most_faults = number(optarg); break;
    case 'o': o.out = optarg; break;
    case 'r': o.replay = optarg; break;
    case 'e': o.needs_every_step = true; break;
    default: bad_usage();
    }
  if (optind < argc || (o.plan.favoured && !ft_step_named(o.plan.favoured)))
    bad_usage();
  return o;
}

// The first lines of a saved script. The last two are left out where they say nothing.
#define SETTINGS "// arguments %" PRIu64 ", fp %u, effort %u, backend %u\n"
#define CPU "// cpu "
#define CHECK_BOUNDS "// check bounds\n"

static FILE *open_part(const char *stem, const char *suffix, const char *mode) {
  char path[4200];
  snprintf(path, sizeof path, "%s.%s", stem, suffix);
  FILE *file = fopen(path, mode);
  if (!file) {
    perror(path);
    exit(1);
  }
  return file;
}

static void save_subject(const char *stem, const Subject *subject) {
  FILE *source = open_part(stem, "c", "w"), *script = open_part(stem, "sched", "w");
  fputs(subject->source, source);
  fprintf(script, SETTINGS, subject->seed, subject->fp, subject->effort, subject->backend);
  if (*subject->cpu)
    fprintf(script, CPU "%s\n", subject->cpu);
  fprintf(script, "%s%s", subject->check_bounds ? CHECK_BOUNDS : "", subject->script);
  fclose(source);
  fclose(script);
}

static void load_subject(const char *stem, Subject *subject) {
  FILE *source = open_part(stem, "c", "r"), *script = open_part(stem, "sched", "r");
  if (fscanf(script, SETTINGS, &subject->seed, &subject->fp, &subject->effort, &subject->backend) <
      4)
    fseek(script, 0, SEEK_SET);
  subject->source[fread(subject->source, 1, MAX_CASE_TEXT - 1, source)] = '\0';
  subject->script[fread(subject->script, 1, MAX_CASE_TEXT - 1, script)] = '\0';
  sscanf(subject->script, CPU "%31s", subject->cpu);
  subject->check_bounds = strstr(subject->script, CHECK_BOUNDS);
  fclose(source);
  fclose(script);
}

static void report_fault(const Options *o, const Record *record) {
  const Subject *subject = &record->subject;
  char stem[4096];
  snprintf(stem, sizeof stem, "%s/fault-%" PRIu64 "-%ld", o->out, o->plan.seed, record->kernel);
  save_subject(stem, subject);
  printf("FAULT %s: %s\n%s\n%s%s\n", stem, faults[record->fault], record->detail, subject->source,
         subject->script);
}

// In this process, for a debugger.
static int replay(Record *record, const char *stem) {
  load_subject(stem, &record->subject);
  record->is_verbose = true;
  judge_subject(record);
  return 0;
}

// Returns how many steps were never accepted.
static int report_totals(const Record *record, long fault_count) {
  int unused = 0;
  printf("%-18s %9s %9s %9s %9s\n", "step", "accepted", "illegal", "unproved", "other");
  for (int i = 0; ft_step_at(i); i++) {
    Tally t = record->tallies[i];
    printf("%-18s %9ld %9ld %9ld %9ld\n", ft_step_name(ft_step_at(i)), t.accepted, t.illegal,
           t.unproved, t.other);
    unused += !t.accepted;
  }
  printf("%ld chains of %.1f steps on average, %ld runs, %ld faults\n"
         "%ld clashes were seen to happen; %ld runs for one ended early\n",
         record->chains, (double)record->steps / (double)max64(record->chains, 1), record->runs,
         fault_count, record->clashes_shown, record->clashes_unreached);
  if (record->launching_chains)
    printf("%ld of the chains bound loops to a GPU\n", record->launching_chains);
  return unused;
}

static long find_faults(const Options *o, Record *record) {
  long count = 0;
  while (isolate(record, work, &o->plan)) {
    shrink(record);
    report_fault(o, record);
    record->kernel++;
    if (++count >= o->most_faults)
      break;
  }
  return count;
}

// A short run may not have met a kernel that suits the step.
static long seek_acceptance(Options o, Record *record, const ft_step *step) {
  enum { MOST_CHAINS = 1000 };
  o.plan.favoured = ft_step_name(step);
  o.plan.ends_when_accepted = true;
  if (step == ft_step_named("tile_product")) // which a CPU always refuses
    o.plan.backend = BACKEND_EMULATOR;
  o.plan.chains = record->chains + MOST_CHAINS;
  return find_faults(&o, record);
}

int main(int argc, char **argv) {
  Options o = read_options(argc, argv);
  Record *record =
      mmap(NULL, sizeof *record, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (record == MAP_FAILED || ft_step_at(MAX_PRIMITIVES))
    return 1;
  if (o.replay)
    return replay(record, o.replay);
  record->kernel = o.first_kernel;
  long fault_count = find_faults(&o, record);
  for (int i = 0; o.needs_every_step && !fault_count && ft_step_at(i); i++)
    if (!record->tallies[i].accepted)
      fault_count = seek_acceptance(o, record, ft_step_at(i));
  int unused = report_totals(record, fault_count);
  if (unused && o.needs_every_step)
    printf("%d steps were never accepted\n", unused);
  return fault_count || (unused && o.needs_every_step);
}
