// Compiles cases with gcc and with Finetile, and has each called a few times.
#include "differential.h"

#include <dlfcn.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

void omp_set_num_threads(int threads);

enum { CALLS = 10, MOST_TRIES = 24, WALL_SECONDS = 600 };
#ifdef __SANITIZE_ADDRESS__
enum { CPU_SECONDS = 120, EMULATED_SECONDS = 480 }; // both are several times slower there
#else
enum { CPU_SECONDS = 20, EMULATED_SECONDS = 120 };
#endif

// gcc's side ------------------------------------------------------------------------------------

// The thread sanitizer's calls report the accesses, to trace.c in place of its library. An array of
// no elements is allowed, since real calls have them.
static const char reference_flags[] =
    "-std=gnu11 -O0 -w -pipe -shared -fPIC -ffp-contract=off -DDRIVER "
    "-fsanitize=undefined,float-cast-overflow -fno-sanitize=vla-bound,null,alignment "
    "-fsanitize-undefined-trap-on-error -fsanitize-coverage=trace-pc -fsanitize=thread "
    "--param tsan-instrument-func-entry-exit=0 -nodefaultlibs";

static void write_prelude(FILE *file) {
  static const char *const headers[] = {"math", "stdbool", "stddef", "stdint", "stdlib", "string"};
  static const char *const traced[] = {"memset", "memcpy", "memmove", "malloc", "calloc", "free"};
  static const char *const types[] = {"float",   "double",   "int",      "unsigned",
                                      "long",    "short",    "char",     "int8_t",
                                      "uint8_t", "uint16_t", "uint64_t", "_Float16"};
  for (int i = 0; i < COUNT_OF(traced); i++)
    fprintf(file, "#define %s traced_%s\n", traced[i], traced[i]);
  for (int i = 0; i < COUNT_OF(headers); i++)
    fprintf(file, "#include <%s.h>\n", headers[i]);
  fprintf(file, "%s\n", driver_prelude);
  // Even at -O0, gcc would fold `a[i] - a[i]` and not report the accesses that C makes.
  for (int i = 0; i < COUNT_OF(types); i++)
    fprintf(file, "#define %s volatile %s\n", types[i], types[i]);
}

const char *build_references(const Court *court, const Case *cases, int count) {
  const char *source = format("%s/references.c", court->folder);
  FILE *file = fopen(source, "w");
  if (!file)
    give_up(format("cannot write %s", source));
  write_prelude(file);
  for (int i = 0; i < count; i++)
    fprintf(file, "#line 1 \"%s\"\n%s\n", cases[i].name, cases[i].source);
  fclose(file);
  run_command(format("cd '%s' && gcc %s %s references.c -lm -lc -lgcc -o references.so",
                     court->folder, reference_flags, cases->flag));
  return format("%s/references.so", court->folder);
}

static Kernel *function_in(void *library, const char *name) {
  Kernel *function = library ? (Kernel *)dlsym(library, name) : NULL;
  if (!function)
    give_up(dlerror());
  return function;
}

// Finetile's side -------------------------------------------------------------------------------

typedef struct {
  const Court *court;
  Case *c;
  ft_context *ctx;
  Driver *drive;
  Kernel *reference;
  bool was_refused; // the last call was refused, for arrays that a GPU cannot be given
} Hearing;

static void enter_stage(const Hearing *h, const char *stage) {
  snprintf(h->court->progress->stage, sizeof h->court->progress->stage, "%s", stage);
  if (h->court->is_verbose)
    fprintf(stderr, "%s\n", stage);
}

static Verdict rule(const Hearing *h, Verdict verdict, const char *detail) {
  snprintf(h->court->progress->detail, sizeof h->court->progress->detail, "%s", detail);
  return verdict;
}

static void on_failed_call(void *user, ft_status status, const ft_outcome *outcome) {
  Hearing *h = user;
  h->was_refused = h->c->route == ROUTE_EMULATOR &&
                   (status == FT_UNPROVED || strstr(outcome->reason, "for a copy of") ||
                    strstr(outcome->reason, "this kernel's plain loops"));
  if (h->was_refused)
    return;
  rule(h, FAILS, format("%s: %s", ft_status_name(status), outcome->reason));
  _exit(h->court->progress->verdict = FAILS);
}

// The library stays loaded, as threads of its OpenMP may outlive the call.
static Kernel *link_emitted(const Hearing *h, ft_program *program, const ft_options *options) {
  bool is_c = h->c->route == ROUTE_C;
  const char *stem = format("%s/%s", h->court->folder, h->c->name);
  const char *file = format("%s.%s", stem, is_c ? "c" : "o");
  if (ft_emit_file(program, is_c ? FT_EMIT_C : FT_EMIT_OBJECT, options, file) != FT_OK)
    return NULL;
  run_command(format("gcc -O2 -w -pipe -shared -fPIC '%s' -fopenmp -lm -o '%s.so'", file, stem));
  Kernel *kernel = function_in(dlopen(format("%s.so", stem), RTLD_NOW), h->c->name);
  remove(file);
  remove(format("%s.so", stem));
  return kernel;
}

static Kernel *compile(Hearing *h, ft_program *program) {
  const Case *c = h->c;
  ft_options options = {.fp = c->fp, .effort = c->effort, .threads = (int)c->threads};
  options.cpu = strcmp(c->cpu, "host") == 0 ? NULL : c->cpu;
  options.device = c->route == ROUTE_EMULATOR ? FT_DEVICE_EMULATOR : FT_DEVICE_CPU;
  if (c->route == ROUTE_OBJECT || c->route == ROUTE_C)
    return link_emitted(h, program, &options);
  options.on_error = on_failed_call;
  options.user = h;
  options.poison = !h->court->is_timed;
  ft_kernel *kernel = ft_compile(program, &options);
  return kernel ? ft_kernel_entry(kernel) : NULL;
}

// Verdicts --------------------------------------------------------------------------------------

static Verdict compare_calls(Hearing *h, Kernel *kernel) {
  Progress *progress = h->court->progress;
  int made = 0;
  for (int k = 0; k < MOST_TRIES && made < CALLS; k++) {
    uint64_t seed = scramble(h->c->seed, k);
    if (!call_reference(h->drive, h->reference, seed, k % 6 == 5 ? SIZES_LARGE : SIZES_SMALL,
                        h->c)) {
      progress->discarded++;
      continue;
    }
    int threads = 1 + (int)(seed % 7);
    omp_set_num_threads(threads);
    enter_stage(h, format("call %d on %d threads, with %s", k, threads, describe_call()));
    h->was_refused = false;
    const char *difference = call_again(h->drive, kernel);
    progress->discarded += h->was_refused;
    if (h->was_refused)
      continue;
    if (difference)
      return rule(h, WRONG, difference);
    made++;
  }
  progress->calls += made;
  progress->never_defined += !made;
  return AGREES;
}

// Takes the least of several turns each, and more of them before it accuses.
static Verdict compare_times(const Hearing *h, Kernel *scheduled, Kernel *plain) {
  if (!call_reference(h->drive, h->reference, h->c->seed, SIZES_TIMED, &(Case){.fp = FT_FP_STRICT}))
    return AGREES;
  enter_stage(h, format("timing, with %s", describe_call()));
  double least[2] = {INFINITY, INFINITY};
  for (int turn = 0; turn < 24; turn++) {
    call_again(h->drive, turn % 2 ? plain : scheduled);
    least[turn % 2] = fmin(least[turn % 2], seconds_of_call());
    if (turn >= 3 && least[0] < 2 * least[1] + 3e-6)
      return AGREES;
  }
  return rule(h, SLOW,
              format("%.1f us when scheduled, and %.1f us when not: %.1f times as long",
                     least[0] * 1e6, least[1] * 1e6, least[0] / least[1]));
}

static bool is_beyond_gpu(const Hearing *h) {
  ft_status status = ft_error_status(h->ctx);
  return h->c->route == ROUTE_EMULATOR && (status == FT_UNSUPPORTED || status == FT_LIMIT);
}

static Verdict hear(Hearing *h) {
  enter_stage(h, "parsing");
  ft_source_options source = {.function = h->c->name, .file = h->c->name};
  source.arguments = (const char *[]){h->c->flag, NULL};
  ft_program *program = ft_parse(h->ctx, h->c->source, &source);
  if (!program)
    return rule(h, ft_error_status(h->ctx) == FT_UNSUPPORTED ? REFUSED : FAILS,
                ft_error_message(h->ctx));
  enter_stage(h, "scheduling");
  ft_program *scheduled = ft_schedule_program(schedule_case(h->c, program));
  if (scheduled)
    enter_stage(h, "compiling");
  Kernel *kernel = compile(h, scheduled);
  Kernel *plain = kernel && h->court->is_timed ? compile(h, program) : kernel;
  if (!plain)
    return rule(h, is_beyond_gpu(h) ? REFUSED : FAILS, ft_error_message(h->ctx));
  Verdict verdict = compare_calls(h, kernel);
  return verdict == AGREES && h->court->is_timed ? compare_times(h, kernel, plain) : verdict;
}

static Verdict judge_case(const Court *court, void *references, Case *c) {
  Hearing h = {court, c, ft_context_new()};
  h.drive = (Driver *)function_in(references, format("drive_%s", c->name));
  h.reference = function_in(references, c->name);
  Verdict verdict = hear(&h);
  ft_context_free(h.ctx);
  return verdict;
}

Verdict judge_here(const Court *court, const char *references, Case *cases, int count) {
  Progress *progress = court->progress;
#ifndef __SANITIZE_ADDRESS__
  // Scratch is poisoned, so a copy that is far too large would fill the machine's memory.
  setrlimit(RLIMIT_DATA, &(struct rlimit){3UL << 30, 3UL << 30});
#endif
  void *library = dlopen(references, RTLD_NOW | RTLD_GLOBAL); // kernels look for globals in it
  for (; progress->current < count; progress->current++) {
    Case *c = &cases[progress->current];
    int seconds = c->route == ROUTE_EMULATOR ? EMULATED_SECONDS : CPU_SECONDS;
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value = {seconds}}, NULL);
    alarm(WALL_SECONDS);
    Verdict verdict = judge_case(court, library, c);
    if (verdict > REFUSED)
      return verdict;
    if (verdict == REFUSED && court->shows_refusals)
      fprintf(stderr, "%s\n", progress->detail);
    progress->refused += verdict == REFUSED;
    progress->agreed[c->route] += verdict == AGREES;
  }
  return AGREES;
}

Verdict judge_apart(const Court *court, const char *references, Case *cases, int count) {
  Progress *progress = court->progress;
  progress->verdict = CRASHES;
  fflush(NULL);
  pid_t worker = fork();
  if (worker == 0)
    _exit(progress->verdict = judge_here(court, references, cases, count));
  int status;
  if (worker < 0 || waitpid(worker, &status, 0) < 0)
    give_up("cannot start a worker");
  if (progress->verdict == CRASHES)
    snprintf(progress->detail, sizeof progress->detail, "%s",
             WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "the worker ends early");
  bool is_late =
      WIFSIGNALED(status) && (WTERMSIG(status) == SIGPROF || WTERMSIG(status) == SIGALRM);
  return is_late ? HANGS : progress->verdict;
}
