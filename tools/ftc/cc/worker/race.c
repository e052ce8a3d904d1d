// Times a kernel against the user's compiler's code for the same outlined function, on made-up data
// of the recorded sizes. Each race runs in a process of its own, since such data may crash either.
#include "worker.h"

#include <dlfcn.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum { MAX_RACES = 6, MAX_ROUNDS = 9, SECONDS_ALLOWED = 60 };
static const double least_share = 0.02;    // of the nest's recorded time, for a shape to be timed
static const double seconds_enough = 0.25; // for all the rounds of a race
static const double least_sample = 0.0005;
static const double least_call = 2e-7; // below that, the compiler gains more from having it in line

// Both sides are called through one of these, which returns whether the kernel declined.
typedef int Runner(const ft_value *arguments);

// ---- The library with both sides ----

static const char *runners_text(const NestPlan *nest, const ft_program *program) {
  const char *types = "", *arguments = "";
  for (int i = 0; i < ft_program_param_count(program); i++) {
    ft_type type = ft_program_param_type(program, i);
    bool is_pointer = ft_program_param_rank(program, i) > 0;
    bool is_float = !is_pointer && ft_type_kind(type) == FT_KIND_FLOAT;
    const char *name = is_pointer       ? "void *"
                       : !is_float      ? "long"
                       : type == FT_F32 ? "float"
                                        : "double";
    types = formatted("%s%s%s", types, i ? ", " : "", name);
    arguments = formatted("%s%sa[%d].%c", arguments, i ? ", " : "", i,
                          is_pointer ? 'p'
                          : is_float ? 'f'
                                     : 'i');
  }
  return formatted("typedef union { long i; double f; void *p; } value;\n"
                   "int %s(%s); void __ft_theirs(%s);\n"
                   "#pragma GCC visibility push(default)\n"
                   "int ours(const value *a) { return %s(%s); }\n"
                   "int theirs(const value *a) { return __ft_theirs(%s), 0; }\n",
                   nest->name, types, types, nest->name, arguments, arguments);
}

// The outline calls the C library without its headers.
static const char *build_library(const SourcePlan *plan, const NestPlan *nest,
                                 const ft_program *program) {
  const CompilerCommand *c = &plan->build->command;
  const char *theirs = formatted("%s.theirs.c", nest->object),
             *library = formatted("%s.so", nest->object);
  const char *runners = formatted("%s.runners.c", nest->object);
  const char *text = formatted("#define %s __ft_theirs\n%s", nest->name, nest->outline->text);
  const char *calls = runners_text(nest, program);
  Words words = WITH(c->compiler, "-shared", "-o", library, theirs, runners, nest->object);
  for (int i = 0; i < c->flags.count; i++)
    if (matches(c->flags.at[i],
                "-O* -f* -march=* -mtune=* -mcpu=* -mavx* -msse* -mfma -mprefer-* -std=*"))
      add_word(&words, c->flags.at[i]);
  words = WITH(words, "-w", "-Wno-implicit-function-declaration", "-fPIC", "-fno-lto", "-lm");
  return write_whole(theirs, text, strlen(text)) && write_whole(runners, calls, strlen(calls)) &&
                 run_quietly(words, NULL)
             ? library
             : NULL;
}

// ---- One race ----

typedef struct {
  ft_value *arguments;
  int count;
  struct {
    void *bytes;
    size_t size;
  } *saved; // what each argument that is written held at first
  clockid_t clock;
} Track;

static bool lay_track(Track *track, const NestPlan *nest, const ft_program *program,
                      const Shape *shape) {
  ft_call *call = ft_call_new(program);
  long long value;
  for (int i = 0; call && i < nest->outline->size_count; i++)
    if (shape_value(shape, nest->outline->sizes[i].name, &value))
      ft_call_set(call, nest->outline->sizes[i].name, ft_arg_int(value));
  if (!call || ft_call_missing_size(call, 0) || ft_call_generate(call, NULL))
    return false;
  track->count = ft_program_param_count(program);
  track->arguments = allocate(track->count, sizeof *track->arguments);
  track->saved = allocate(track->count, sizeof *track->saved);
  for (int i = 0; i < track->count; i++) {
    const DLTensor *tensor = ft_call_tensor(call, i);
    track->arguments[i] = ft_call_value(call, i);
    if (!tensor || !ft_program_param_is_written(program, i) ||
        !ft_program_param_is_read(program, i))
      continue;
    size_t size = tensor->dtype.bits / 8;
    for (int d = 0; d < tensor->ndim; d++)
      size *= tensor->shape[d];
    track->saved[i].size = size;
    track->saved[i].bytes = memcpy(allocate(size, 1), track->arguments[i].p, size);
  }
  return true;
}

static double now(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

// The time for one call, or infinity if the kernel declines.
static double lap(const Track *track, Runner *runner, int calls) {
  for (int i = 0; i < track->count; i++)
    if (track->saved[i].size)
      memcpy(track->arguments[i].p, track->saved[i].bytes, track->saved[i].size);
  double start = now(track->clock);
  for (int i = 0; i < calls; i++)
    if (runner(track->arguments))
      return INFINITY;
  return (now(track->clock) - start) / calls;
}

// The sides take turns, and the best lap of each counts. A build keeps the machine busy, so code
// with one thread is timed by its own clock.
static double race(const char *path, const SourcePlan *plan, const NestPlan *nest,
                   const ft_program *program, const Shape *shape) {
  void *library = dlopen(path, RTLD_NOW);
  Runner *sides[] = {library ? (Runner *)dlsym(library, "ours") : NULL,
                     library ? (Runner *)dlsym(library, "theirs") : NULL};
  Track track = {.clock =
                     plan->toolchain->threads != 1 ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID};
  if (!sides[0] || !sides[1] || !lay_track(&track, nest, program, shape))
    return 0;
  int calls = (int)fmin(1 + least_sample * shape->calls / shape->seconds, 1000);
  double best[] = {INFINITY, INFINITY}, start = now(CLOCK_MONOTONIC);
  for (int round = 0; round < MAX_ROUNDS; round++) {
    for (int side = 0; side < 2; side++)
      best[side] = fmin(best[side], lap(&track, sides[side], calls));
    double spent = now(CLOCK_MONOTONIC) - start;
    if (spent > seconds_enough && (round >= 2 || spent > 4 * seconds_enough))
      break;
  }
  double gain = best[0] > 0 ? best[1] / best[0] : 0;
  return best[1] < least_call ? fmin(gain, 1) : gain;
}

static double race_apart(const char *library, const SourcePlan *plan, const NestPlan *nest,
                         const ft_program *program, const Shape *shape) {
  double *shared =
      mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED)
    return 0;
  pid_t child = fork();
  if (!child) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm(SECONDS_ALLOWED);
    *shared = race(library, plan, nest, program, shape);
    _exit(0);
  }
  double gain = wait_for(child) ? 0 : *shared;
  munmap(shared, sizeof *shared);
  return gain;
}

// ---- All of a nest's ----

// All that decides a race.
static uint64_t race_key(const SourcePlan *plan, const NestPlan *nest, const Shape *shape) {
  Words words = WITH(plan->build->command.compiler, nest->script, shape_text(nest, shape),
                     plan->toolchain->cpu, ft_version());
  for (int i = 0; i < plan->build->command.flags.count; i++)
    if (matches(plan->build->command.flags.at[i], "-O* -f* -m*"))
      add_word(&words, plan->build->command.flags.at[i]);
  uint64_t key = 0;
  for (int i = 0; i < words.count; i++)
    key = add_to_hash(key, words.at[i], strlen(words.at[i]) + 1);
  return add_to_hash(key, profile_heading(nest), strlen(profile_heading(nest)));
}

// Results are kept beside the profile, so that the next build makes the same object.
Record race_compiler(const SourcePlan *plan, const NestPlan *nest, const ft_program *program) {
  Record record = *nest->record;
  double total = 0;
  for (int i = 0; i < record.count; i++)
    total += record.shapes[i].seconds;
  const char *library = NULL;
  for (int i = 0; i < record.count && i < MAX_RACES; i++) {
    Shape *shape = &record.shapes[i];
    uint64_t key = race_key(plan, nest, shape);
    if (shape->seconds < least_share * total || (shape->gain = kept_timing(plan, nest, key)))
      continue;
    if (!library && !(library = build_library(plan, nest, program)))
      break;
    if (!(shape->gain = race_apart(library, plan, nest, program, shape)))
      break;
    keep_timing(plan, nest, key, shape->gain);
  }
  return record;
}
