// The verdict on one chain.
#include "fuzzer.h"
#include "harness/emitted.h"
#include "program/interpret.h"
#include "runtime/gpu/host.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

enum {
  SAMPLES = 5,
  INTERPRETED_SAMPLES = 2,
  OVERLAPPING_SAMPLES = 3,
  EXTREME_SAMPLES = 2,
  MAX_ORIGINAL_STEPS = 20000,
  MAX_SCHEDULED_STEPS = 2000000,
  CPU_SECONDS_TO_HANG = 30,
  SECONDS_TO_DEADLOCK = 300
};

void convict(Record *record, Fault fault, const char *format, ...) {
  va_list args;
  va_start(args, format);
  vsnprintf(record->detail, sizeof record->detail, format, args);
  va_end(args);
  record->fault = fault;
  if (record->is_verbose)
    fprintf(stderr, "%s\n", record->detail);
  _exit(1);
}

// By the time used, so that a busy machine is not taken for a hang.
static void start_watchdog(void) {
  setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = CPU_SECONDS_TO_HANG}, NULL);
  alarm(SECONDS_TO_DEADLOCK);
}

static bool interprets(ft_context *ctx, Func *f, Trial *trial, int64_t max_steps) {
  GUARD(ctx, false);
  trial->result = interpret(ctx, f, trial->args, &(InterpretOptions){.max_steps = max_steps});
  return true;
}

static Trial *draw_arguments(Arena *a, Func *f, Random *random, int64_t largest) {
  GUARD(arena_context(a), NULL);
  return trial_new(a, f, random, NULL, largest);
}

// Whether the subscripts of flat arrays stay within their rows, as the analysis takes them to.
static bool rows_are_apart(Arena *a, Func *f, const Trial *start) {
  struct Func *strict = func_copy(a, f);
  strict->buffers = LIST_COPY(a, f->buffers);
  bool has_rows = false;
  for (int i = 0; i < f->buffers.count; i++) {
    has_rows |= f->buffers.at[i].recovered;
    strict->buffers.at[i].recovered = false;
  }
  return !has_rows || interprets(arena_context(a), strict, trial_copy(a, start), 0);
}

// Moves one array into another of its type, at the same address or an element or two further on.
static bool overlap_two_arrays(Sample sample, Random *random) {
  Func *f = sample.start->func;
  for (int attempt = 0; attempt < 20; attempt++) {
    int64_t i = random_between(random, 0, f->params.count - 1);
    int64_t k = random_between(random, 0, f->params.count - 1);
    Param host = f->params.at[i], guest = f->params.at[k];
    size_t shift = (size_t)max64(random_between(random, -2, 2), 0) * ft_type_size(host.element);
    if (i == k || !host.element || host.element != guest.element || host.is_restrict ||
        guest.is_restrict || (host.is_const && guest.is_const) || !sample.start->bytes[k] ||
        sample.start->bytes[k] + shift > sample.start->bytes[i])
      continue;
    sample.start->bytes[k] = 0; // the copies share this array
    sample.expected->args[k].p = (char *)sample.expected->args[i].p + shift;
    sample.work->args[k].p = (char *)sample.work->args[i].p + shift;
    return true;
  }
  return false;
}

static Value extreme_value(Type type, Random *random) {
  static const double floats[] = {NAN, INFINITY, -INFINITY, -0.0};
  if (type_is_float(type))
    return (Value){.f = floats[random_between(random, 0, COUNT_OF(floats) - 1)]};
  int64_t bits = (int64_t)random_bits(random);
  return value_wrap(type, type == FT_BOOL ? bits & 1 : bits >> random_between(random, 0, 63));
}

// In some cells of about half of the arrays. Where one holds subscripts, the sample is undefined.
static void add_extremes(Trial *trial, Random *random) {
  for (int i = 0; i < trial->func->params.count; i++) {
    Type type = trial->func->params.at[i].element;
    if (!type || random_between(random, 0, 1))
      continue;
    int64_t rarity = type_is_float(type) ? 15 : 1;
    for (size_t at = 0; at < trial->bytes[i]; at += ft_type_size(type))
      if (random_between(random, 0, rarity) == 0)
        value_store(type, (char *)trial->args[i].p + at, extreme_value(type, random));
  }
}

typedef enum { SAMPLE_PLAIN, SAMPLE_OVERLAPPING, SAMPLE_EXTREME } SampleKind;

static void add_sample(Judge *judge, Random *random, int64_t largest, SampleKind kind) {
  bool overlaps = kind == SAMPLE_OVERLAPPING;
  Arena *a = judge->arena;
  Func *f = judge->original->func;
  Trial *start = draw_arguments(a, f, random, largest);
  if (!start)
    return;
  if (kind == SAMPLE_EXTREME)
    add_extremes(start, random);
  Sample sample = {start, trial_copy(a, start), trial_copy(a, start)};
  if ((overlaps && !overlap_two_arrays(sample, random)) ||
      !interprets(arena_context(a), f, sample.expected, MAX_ORIGINAL_STEPS))
    return;
  sample.may_fall_back = overlaps || !rows_are_apart(a, f, start);
  PUSH(a, judge->samples, sample);
}

static bool uses_floats(Func *f) {
  EACH (param, f->params)
    if (type_is_float(param.element))
      return true;
  return false;
}

bool judge_open(Judge *judge, Arena *a, Record *record) {
  static const int64_t largest[] = {9, 13, 37, 3, 67, 17};
  start_watchdog();
  *judge = (Judge){a, record, ft_parse(arena_context(a), record->subject.source, NULL)};
  if (!judge->original)
    return false;
  Random random = {record->subject.seed};
  for (int i = 0; i < 4 * SAMPLES && judge->samples.count < SAMPLES; i++)
    add_sample(judge, &random, largest[i % COUNT_OF(largest)], SAMPLE_PLAIN);
  // Overlap feeds results back in, which can make any rounding error grow past a tolerance.
  if (record->subject.fp == FT_FP_STRICT || !uses_floats(judge->original->func))
    for (int i = 0; i < OVERLAPPING_SAMPLES; i++)
      add_sample(judge, &random, 17, SAMPLE_OVERLAPPING);
  for (int i = 0; i < EXTREME_SAMPLES; i++)
    add_sample(judge, &random, 17, SAMPLE_EXTREME);
  return judge->samples.count;
}

ft_schedule *judge_schedule(Judge *judge) {
  const Subject *subject = &judge->record->subject;
  return ft_schedule_new(
      judge->original,
      &(ft_schedule_options){.fp = subject->fp,
                             .target = subject_target(arena_context(judge->arena), subject)});
}

ft_status judge_step(Judge *judge, ft_schedule *s, const char *line) {
  start_watchdog();
  ft_status status = ft_apply_script(s, line, "step");
  if (status == FT_INTERNAL)
    convict(judge->record, FAULT_INTERNAL, "%s", ft_schedule_message(s));
  if (status && judge->record->is_verbose)
    fprintf(stderr, "%s\n", ft_schedule_message(s));
  if (status == FT_ILLEGAL)
    judge_clash(judge, s);
  ft_schedule_clear(s);
  return status;
}

static Trial *fresh_arguments(Sample sample) {
  for (int i = 0; i < sample.start->func->params.count; i++)
    if (sample.start->bytes[i])
      memcpy(sample.work->args[i].p, sample.start->args[i].p, sample.start->bytes[i]);
  return sample.work;
}

static void expect_agreement(Judge *judge, Sample sample, Fault fault, const char *failure) {
  const char *problem = failure ? failure
                                : trial_compare(judge->arena, sample.expected, sample.work,
                                                judge->record->subject.fp);
  if (problem)
    convict(judge->record, fault, "at %s%s: %s", trial_describe(judge->arena, sample.start),
            sample.may_fall_back ? ", with overlap" : "", problem);
}

// The interpreter sees what compiled code may survive: a bad subscript of a local, an unset read.
static void judge_rewrite(Judge *judge, Func *f, Sample sample) {
  ft_context *ctx = arena_context(judge->arena);
  if (interprets(ctx, f, fresh_arguments(sample), MAX_SCHEDULED_STEPS))
    expect_agreement(judge, sample, FAULT_REWRITE, NULL);
  else if (ft_error_status(ctx) != FT_LIMIT)
    expect_agreement(judge, sample, FAULT_REWRITE, ft_error_reason(ctx));
}

static void judge_teams(Judge *judge, Arena *a, ft_program *program, Sample sample) {
  const ft_target *target = subject_target(arena_context(a), &judge->record->subject);
  if (target->card) // the emulator looks for races
    return;
  const char *race = find_race(a, program, target, fresh_arguments(sample));
  if (race)
    expect_agreement(judge, sample, FAULT_RACE, race);
}

// For a GPU, where the kernel does not tell how much of an array to copy.
static ft_status call_with_sizes(const ft_kernel *kernel, const Trial *trial, ft_outcome *outcome) {
  AddressRange sizes[trial->func->params.count];
  int count = 0;
  for (int i = 0; i < trial->func->params.count; i++)
    if (trial->func->params.at[i].var->type == FT_POINTER)
      sizes[count++] = (AddressRange){trial->args[i].u, trial->args[i].u + trial->bytes[i]};
  gpu_lend_sizes(sizes, count);
  ft_status status = ft_kernel_call(kernel, trial->args, outcome);
  gpu_lend_sizes(NULL, 0);
  return status;
}

static void judge_code(Judge *judge, Compiled compiled, Sample sample) {
  Trial *trial = fresh_arguments(sample);
  ft_outcome outcome = {0};
  ft_status status = FT_OK;
  if (compiled.kernel) {
    bool is_for_gpu = judge->record->subject.backend == BACKEND_EMULATOR;
    status = ft_kernel_call(compiled.kernel, trial->args, &outcome);
    if (is_for_gpu && outcome.used_fallback && !sample.may_fall_back) { // perhaps on the CPU
      trial->result = outcome.result;
      expect_agreement(judge, sample, FAULT_CODE, NULL);
      status = call_with_sizes(compiled.kernel, fresh_arguments(sample), &outcome);
    }
    trial->result = outcome.result;
  } else {
    emitted_call(judge->arena, compiled.library, trial);
  }
  expect_agreement(judge, sample, FAULT_CODE, status ? outcome.reason : NULL);
  if (outcome.used_fallback && !sample.may_fall_back)
    expect_agreement(judge, sample, FAULT_FALLBACK, "the arguments are disjoint");
  judge->record->runs++;
}

void judge_result(Judge *judge, ft_schedule *s) {
  SCRATCH(a, arena_context(judge->arena));
  start_watchdog();
  ft_program *program = ft_schedule_program(s);
  for (int i = 0; i < judge->samples.count && i < INTERPRETED_SAMPLES; i++) {
    if (judge->samples.at[i].may_fall_back)
      continue;
    judge_rewrite(judge, program->func, judge->samples.at[i]);
    judge_teams(judge, a, program, judge->samples.at[i]);
  }
  Compiled compiled = compile_subject(a, judge->record, program);
  if (compiled.kernel || compiled.library)
    EACH (sample, judge->samples)
      judge_code(judge, compiled, sample);
  ft_program_free(program);
}

void judge_replay(Judge *judge, ft_schedule *s) {
  start_watchdog();
  ft_schedule *again = judge_schedule(judge);
  if (ft_apply_script(again, ft_schedule_log(s), "log"))
    convict(judge->record, FAULT_REPLAY, "%s", ft_schedule_message(again));
  if (strcmp(ft_schedule_text(s), ft_schedule_text(again)) != 0)
    convict(judge->record, FAULT_REPLAY, "the log gives\n%s", ft_schedule_text(again));
  ft_schedule_free(again);
}

void judge_subject(Record *record) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  Judge judge;
  if (judge_open(&judge, a, record)) {
    ft_schedule *s = judge_schedule(&judge);
    char *rest = arena_string(a, record->subject.script);
    while (rest)
      judge_step(&judge, s, strsep(&rest, "\n"));
    if (record->is_verbose)
      fputs(ft_schedule_text(s), stderr);
    judge_result(&judge, s);
    judge_replay(&judge, s);
  }
  ft_context_free(ctx);
}
