// Grows chains. Those of one kernel form a tree: each goes on from a random point of the one
// before, which spares most of the cost of the steps and so leaves more time for compiling.
#include "fuzzer.h"
#include "harness/random_kernel.h"
#include "schedule/step.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DRAWS_PER_STEP = 4, TRIES_PER_STEP = 6, DRAWS_OF_SUITED = 500 };

// From <omp.h>, which not every compiler has.
void omp_set_num_threads(int count);

typedef struct {
  Judge judge;
  const Plan *plan;
  Random random;
  const char *suited;                      // a step that suits the kernel, or null
  ft_schedule *forks[MAX_CHAIN_STEPS + 1]; // after so many steps
  int length;
} Chain;

static int step_index(const char *name) {
  int i = 0;
  while (ft_step_at(i) && strcmp(ft_step_name(ft_step_at(i)), name) != 0)
    i++;
  return i;
}

static bool has_found(const Record *record, const Plan *plan) {
  return plan->ends_when_accepted && record->tallies[step_index(plan->favoured)].accepted > 0;
}

// Every row is drawn, and those that real schedules are made of more often.
static int draw_row(Chain *chain) {
  static const char *const staples[] = {"split", "split",  "vectorize",   "vectorize",
                                        "cache", "unroll", "parallelize", "reorder"};
  Random *random = &chain->random;
  if (chain->plan->favoured && !has_found(chain->judge.record, chain->plan) &&
      random_between(random, 0, 1))
    return step_index(chain->plan->favoured);
  if (chain->plan->backend == BACKEND_EMULATOR && random_between(random, 0, 1))
    return step_index("parallelize");
  if (chain->suited && random_between(random, 0, 3) == 0)
    return step_index(chain->suited);
  if (random_between(random, 0, 2) == 0)
    return step_index(staples[random_between(random, 0, COUNT_OF(staples) - 1)]);
  // An automatic step costs as much as many others.
  int row = (int)random_between(random, 0, step_index("") - 1);
  bool is_automatic = strncmp(ft_step_name(ft_step_at(row)), "auto_", strlen("auto_")) == 0;
  return is_automatic && random_between(random, 0, 2) ? draw_row(chain) : row;
}

static void note_script(Record *record, ft_schedule *s, const char *next) {
  snprintf(record->subject.script, sizeof record->subject.script, "%s%s\n", ft_schedule_log(s),
           next);
}

static const char *try_to_draw(Arena *a, Chain *chain, ft_schedule *s, const ft_step *step) {
  Record *record = chain->judge.record;
  GUARD(arena_context(a),
        (convict(record, FAULT_INTERNAL, "%s", ft_error_message(arena_context(a))), NULL));
  bool for_gpu = chain->plan->backend == BACKEND_EMULATOR;
  if (for_gpu && step == ft_step_named("parallelize") && random_between(&chain->random, 0, 7))
    return random_gpu_steps(a, &chain->random, schedule_func(s));
  if (for_gpu && step == ft_step_named("tile_product"))
    return random_product_tiles(a, &chain->random, schedule_func(s));
  return random_step(a, &chain->random, schedule_func(s), step, for_gpu);
}

// Arguments that make no sense cost little, so they are drawn again.
static bool try_row(Chain *chain, ft_schedule *s, int row) {
  SCRATCH(a, ft_schedule_context(s));
  Record *record = chain->judge.record;
  size_t logged = strlen(ft_schedule_log(s));
  ft_status status = FT_INVALID;
  for (int draw = 0; draw < DRAWS_PER_STEP && (status == FT_INVALID || status == FT_UNSUPPORTED);
       draw++) {
    note_script(record, s, "");
    const char *line = try_to_draw(a, chain, s, ft_step_at(row));
    if (!line)
      continue;
    note_script(record, s, line);
    status = judge_step(&chain->judge, s, line);
  }
  Tally *tally = &record->tallies[row];
  *(status == FT_OK         ? &tally->accepted
    : status == FT_ILLEGAL  ? &tally->illegal
    : status == FT_UNPROVED ? &tally->unproved
                            : &tally->other) += 1;
  return strlen(ft_schedule_log(s)) > logged;
}

static void cut_back(Chain *chain, int length) {
  while (chain->length > length)
    ft_schedule_free(chain->forks[chain->length--]);
}

static bool extend(Chain *chain) {
  ft_schedule *s = ft_schedule_fork(chain->forks[chain->length]);
  for (int i = 0; i < TRIES_PER_STEP; i++)
    if (try_row(chain, s, draw_row(chain))) {
      chain->forks[++chain->length] = s;
      return true;
    }
  ft_schedule_free(s);
  return false;
}

static void run_chain(Chain *chain, bool is_last) {
  Record *record = chain->judge.record;
  Random *random = &chain->random;
  int longest_kept = (int)min64(chain->length, MAX_CHAIN_STEPS - 1);
  cut_back(chain, (int)max64(0, longest_kept - random_between(random, 0, 3)));
  int start = chain->length;
  for (int64_t more = random_between(random, 1, 4); more && chain->length < MAX_CHAIN_STEPS; more--)
    extend(chain);
  if (chain->length == start)
    return;
  ft_schedule *s = chain->forks[chain->length];
  note_script(record, s, "");
  record->subject.effort = random_between(random, 0, 15) ? FT_EFFORT_LOW : FT_EFFORT_NORMAL;
  judge_result(&chain->judge, s);
  if (is_last)
    judge_replay(&chain->judge, s);
  record->chains++;
  record->launching_chains +=
      strstr(record->subject.script, "block.") || strstr(record->subject.script, "thread.");
  record->steps += chain->length;
}

static Shape draw_kernel(Arena *a, Random *random) {
  int64_t kind = random_between(random, 0, 4);
  if (kind == 0)
    return classic_kernel(random);
  if (kind == 4)
    return (random_between(random, 0, 3) ? idiom_kernel : narrow_kernel)(random);
  RandomKernelOptions options = {.features = kind == 1 ? RANDOM_EVERYTHING : 0,
                                 .statements = (int)random_between(random, 2, 6)};
  return (Shape){.source = random_kernel(a, random_bits(random), &options)};
}

// Each has other registers, or lacks masks, gathers or FMA.
static const char *draw_cpu(ft_context *ctx, Random *random) {
  static const char *const cpus[] = {"x86-64", "x86-64-v2", "sandybridge", "x86-64-v3",
                                     "x86-64-v4"};
  int64_t i = random_between(random, 0, 4 * COUNT_OF(cpus) - 1);
  return i < COUNT_OF(cpus) && ft_target_host(ctx)->arch == FT_ARCH_X86_64 ? cpus[i] : "";
}

static void run_kernel(ft_context *ctx, Record *record, const Plan *plan) {
  SCRATCH(a, ctx);
  Chain chain = {.plan = plan, .random = {plan->seed << 32 ^ (uint64_t)record->kernel}};
  Random *random = &chain.random;
  Subject *subject = &record->subject;
  subject->script[0] = '\0';
  subject->seed = random_bits(random);
  subject->fp = random_between(random, 0, 2) ? 0 : FT_FP_STRICT;
  subject->backend = plan->backend;
  snprintf(subject->cpu, sizeof subject->cpu, "%s", draw_cpu(ctx, random));
  subject->check_bounds = random_between(random, 0, 7) == 0;
  Shape shape = draw_kernel(a, random);
  for (int i = 0; plan->ends_when_accepted && i < DRAWS_OF_SUITED; i++)
    if (!shape.suited || strcmp(shape.suited, plan->favoured) != 0)
      shape = draw_kernel(a, random);
  chain.suited = shape.suited;
  snprintf(subject->source, sizeof subject->source, "%s", shape.source);
  if (judge_open(&chain.judge, a, record)) {
    chain.forks[0] = judge_schedule(&chain.judge);
    for (int i = 1;
         i <= CHAINS_PER_KERNEL && record->chains < plan->chains && !has_found(record, plan); i++)
      run_chain(&chain, i == CHAINS_PER_KERNEL);
    cut_back(&chain, -1);
  } else if (!chain.judge.original) {
    convict(record, FAULT_INTERNAL, "%s", ft_error_message(ctx));
  }
  ft_program_free(chain.judge.original);
}

static bool is_done(const Record *record, const Plan *plan) {
  return record->chains >= plan->chains ||
         (plan->ends_when_accepted ? has_found(record, plan) : time(NULL) >= plan->deadline);
}

void work(Record *record, const Plan *plan) {
  ft_context *ctx = ft_context_new();
  for (; !is_done(record, plan); record->kernel++)
    run_kernel(ctx, record, plan);
  ft_context_free(ctx);
}

Fault isolate(Record *record, void (*job)(Record *record, const Plan *plan), const Plan *plan) {
  record->fault = FAULT_NONE;
  fflush(NULL);
  pid_t child = fork();
  if (child == 0) {
    omp_set_num_threads(3); // divides few of the sizes
    job(record, plan);
    _exit(0);
  }
  int status = -1;
  if (child > 0)
    waitpid(child, &status, 0);
  if (status && !record->fault) {
    bool is_signal = child > 0 && WIFSIGNALED(status);
    bool is_late = is_signal && (WTERMSIG(status) == SIGALRM || WTERMSIG(status) == SIGPROF);
    record->fault = is_late ? FAULT_HANG : FAULT_CRASH;
    snprintf(record->detail, sizeof record->detail, "%s",
             is_signal ? strsignal(WTERMSIG(status)) : "the worker did not finish");
  }
  return record->fault;
}
