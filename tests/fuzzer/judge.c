// The verdict on one chain.
#include "ast/interpret.h"
#include "fuzzer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
  SAMPLES = 5,
  INTERPRETED_SAMPLES = 2,
  MAX_ORIGINAL_STEPS = 20000,
  MAX_SCHEDULED_STEPS = 2000000,
  SECONDS_TO_HANG = 30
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

static bool interprets(ft_context *ctx, Func *f, Trial *trial, int64_t max_steps) {
  GUARD(ctx, false);
  trial->result = interpret(ctx, f, trial->args, &(InterpretOptions){.max_steps = max_steps});
  return true;
}

static Trial *draw_arguments(Arena *a, Func *f, Random *random, int64_t largest) {
  GUARD(arena_context(a), NULL);
  return trial_new(a, f, random, NULL, largest);
}

bool judge_open(Judge *judge, Arena *a, Record *record) {
  static const int64_t largest[] = {9, 13, 37, 3, 67, 17};
  ft_context *ctx = arena_context(a);
  alarm(SECONDS_TO_HANG);
  *judge = (Judge){a, record, ft_parse(ctx, record->subject.source, NULL)};
  Random random = {record->subject.seed};
  for (int i = 0; judge->original && i < 4 * SAMPLES && judge->samples.count < SAMPLES; i++) {
    Func *f = judge->original->func;
    Trial *start = draw_arguments(a, f, &random, largest[i % COUNT_OF(largest)]);
    Trial *expected = start ? trial_copy(a, start) : NULL;
    if (start && interprets(ctx, f, expected, MAX_ORIGINAL_STEPS))
      PUSH(a, judge->samples, (Sample){start, expected, trial_copy(a, start)});
  }
  return judge->samples.count;
}

ft_status judge_step(Judge *judge, ft_schedule *s, const char *line) {
  alarm(SECONDS_TO_HANG);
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
    convict(judge->record, fault, "at %s: %s", trial_describe(judge->arena, sample.start), problem);
}

// The rows of a flat array may overlap at the sizes drawn, and then only the fallback is right.
static bool may_fall_back(Func *f) {
  EACH (buffer, f->buffers)
    if (buffer.recovered)
      return true;
  return false;
}

// The interpreter sees what compiled code may survive: a bad subscript of a local, an unset read.
static void judge_rewrite(Judge *judge, Func *f, Sample sample) {
  ft_context *ctx = arena_context(judge->arena);
  if (interprets(ctx, f, fresh_arguments(sample), MAX_SCHEDULED_STEPS))
    expect_agreement(judge, sample, FAULT_REWRITE, NULL);
  else if (ft_error_status(ctx) != FT_LIMIT)
    expect_agreement(judge, sample, FAULT_REWRITE, ft_error_reason(ctx));
}

static void judge_code(Judge *judge, Compiled compiled, Sample sample) {
  Trial *trial = fresh_arguments(sample);
  ft_outcome outcome = {0};
  ft_status status = FT_OK;
  if (compiled.kernel)
    status = ft_kernel_call(compiled.kernel, trial->args, &outcome);
  else
    compiled.call(trial->args, &outcome.result);
  trial->result = outcome.result;
  expect_agreement(judge, sample, FAULT_CODE, status ? ft_status_name(status) : NULL);
  if (outcome.used_fallback && !may_fall_back(trial->func))
    expect_agreement(judge, sample, FAULT_FALLBACK, "the arguments are disjoint");
  judge->record->runs++;
}

void judge_result(Judge *judge, ft_schedule *s) {
  SCRATCH(a, arena_context(judge->arena));
  alarm(SECONDS_TO_HANG);
  ft_program *program = ft_schedule_program(s);
  for (int i = 0; i < judge->samples.count && i < INTERPRETED_SAMPLES; i++)
    if (!may_fall_back(program->original))
      judge_rewrite(judge, program->func, judge->samples.at[i]);
  Compiled compiled = compile_subject(a, judge->record, program);
  if (compiled.kernel || compiled.call)
    EACH (sample, judge->samples)
      judge_code(judge, compiled, sample);
  ft_program_free(program);
}

void judge_replay(Judge *judge, ft_schedule *s) {
  alarm(SECONDS_TO_HANG);
  ft_schedule *again =
      ft_schedule_new(judge->original, &(ft_schedule_options){.fp = judge->record->subject.fp});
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
    ft_schedule *s =
        ft_schedule_new(judge.original, &(ft_schedule_options){.fp = record->subject.fp});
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
