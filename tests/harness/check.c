#include "harness/check.h"
#include "harness/ptxas.h"
#include "harness/trial.h"
#include "program/interpret.h"
#include "support/text.h"

#include <string.h>

enum { AWKWARD_TRIALS = 14, MAX_ATTEMPTS = 80, AWKWARD_STEPS = 60000 };

typedef struct {
  ft_context *ctx;
  ft_program *program;
  ft_kernel *kernel;
  const char *where;
  Random random;
} Checker;

static bool interprets(Checker *c, Func *f, Trial *trial, int64_t max_steps) {
  GUARD(c->ctx, false);
  trial->result = interpret(c->ctx, f, trial->args, &(InterpretOptions){.max_steps = max_steps});
  return true;
}

static Trial *try_trial(Checker *c, Arena *a, const char *sizes, int64_t largest) {
  GUARD(c->ctx, NULL);
  return trial_new(a, c->program->original, &c->random, sizes, largest);
}

static void expect_none(Checker *c, Arena *a, const Trial *trial, const char *who,
                        const char *problem) {
  if (problem)
    cr_assert_fail("%s: %s, at %s: %s\n%s", c->where, who, trial_describe(a, trial),
                   arena_string(a, problem), ft_program_text(c->program));
}

// False if the original is undefined, or takes too long, for the arguments drawn.
static bool run_trial(Checker *c, const char *sizes, int64_t largest) {
  SCRATCH(a, c->ctx);
  ft_program *program = c->program;
  Trial *start = try_trial(c, a, sizes, largest), *expected = start ? trial_copy(a, start) : NULL;
  if (!start || !interprets(c, program->original, expected, sizes ? 0 : AWKWARD_STEPS))
    return false;

  // A flat pointer whose rows overlap at these sizes is right only in the fallback.
  bool may_fall_back = false;
  EACH (buffer, program->original->buffers)
    may_fall_back |= buffer.recovered && !sizes;
  if (program->func != program->original && !may_fall_back) {
    Trial *scheduled = trial_copy(a, start);
    bool ran = interprets(c, program->func, scheduled, 0);
    expect_none(c, a, start, "interpreted after scheduling",
                ran ? trial_compare(a, expected, scheduled, program->fp)
                    : ft_error_message(c->ctx));
  }

  ft_outcome outcome;
  ft_status status = ft_kernel_call(c->kernel, start->args, &outcome);
  start->result = outcome.result;
  expect_none(c, a, start, "compiled",
              status ? ft_status_name(status)
                     : trial_compare(a, expected, start, ft_kernel_fp(c->kernel)));
  expect_none(c, a, start, "compiled",
              outcome.used_fallback && !may_fall_back ? "it took the fallback" : NULL);
  return true;
}

static void run_trials(ft_program *program, Case given, const char *where) {
  Checker c = {ft_program_context(program), program, .where = where};
  GUARD(c.ctx, criterion_abort_test());
  c.kernel =
      ft_compile(program, &(ft_options){.fp = given.fp,
                                        .poison = true,
                                        .device = given.gpu ? FT_DEVICE_EMULATOR : FT_DEVICE_CPU,
                                        .gpu = given.gpu});
  cr_assert(c.kernel, "%s: %s", where, ft_error_message(c.ctx));
  int ran = 0;
  for (const char *at = given.sizes; at; at = strchr(at, ';'), at = at ? at + 1 : NULL, ran++)
    cr_assert(run_trial(&c, at, 9), "%s: the original fails at %s: %s", where, at,
              ft_error_message(c.ctx));
  static const int64_t largest[] = {67, 9, 37, 17, 3};
  for (int attempt = 0; attempt < MAX_ATTEMPTS && ran < AWKWARD_TRIALS && !given.is_slow; attempt++)
    ran += run_trial(&c, NULL, largest[attempt % COUNT_OF(largest)]);
  cr_assert(ran, "%s: the original never ran: %s", where, ft_error_message(c.ctx));
  ft_error_clear(c.ctx);
  ft_kernel_free(c.kernel);
}

void check_program(ft_program *program, const char *sizes) {
  cr_assert(program);
  run_trials(program, (Case){.sizes = sizes, .fp = program->fp}, ft_program_name(program));
}

void check_program_on(const char *gpu, ft_program *program, const char *sizes) {
  assemble_ptx(program, (ft_options){.gpu = gpu});
  run_trials(program, (Case){.sizes = sizes, .fp = program->fp, .gpu = gpu},
             ft_program_name(program));
}

static ft_schedule *open_schedule(ft_context *ctx, Case c, const char *where) {
  const ft_target *target = c.gpu ? ft_target_with_gpu(ctx, ft_target_host(ctx), c.gpu) : NULL;
  ft_schedule *s = ft_schedule_new(ft_parse(ctx, c.source, NULL),
                                   &(ft_schedule_options){.fp = c.fp, .target = target});
  cr_assert(s, "%s: %s", where, ft_error_message(ctx));
  return s;
}

static ft_program *scheduled(ft_context *ctx, Case c, const char *script, const char *where) {
  ft_schedule *s = open_schedule(ctx, c, where);
  ft_apply_script(s, script, "script");
  ft_program *program = ft_schedule_program(s);
  cr_assert(program, "%s: %s", where, ft_error_message(ctx));
  return program;
}

void check_case(Case c, const char *file, int line) {
  ft_context *ctx = ft_context_new();
  const char *where = format(arena_new(ctx), "%s:%d", file, line);
  ft_program *program =
      c.script ? scheduled(ctx, c, c.script, where) : ft_parse(ctx, c.source, NULL);
  cr_assert(program, "%s: %s", where, ft_error_message(ctx));
  const char *text = ft_program_text(program);
  cr_assert(!c.shows || strstr(text, c.shows), "%s: no `%s` in\n%s", where, c.shows, text);
  const char *ptx = c.gpu ? assemble_ptx(program, (ft_options){.fp = c.fp, .gpu = c.gpu}) : "";
  cr_assert(!c.ptx || strstr(ptx, c.ptx), "%s: no `%s` in\n%s", where, c.ptx, ptx);
  cr_assert(!c.lacks || !strstr(ptx, c.lacks), "%s: `%s` in\n%s", where, c.lacks, ptx);
  run_trials(program, c, where);
  ft_context_free(ctx);
}

void check_refused(ft_status status, const char *words, Case c, const char *file, int line) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  const char *where = format(a, "%s:%d", file, line);
  size_t last = strlen(c.script);
  while (last > 0 && c.script[last - 1] == '\n')
    last--;
  while (last > 0 && c.script[last - 1] != '\n')
    last--;
  ft_schedule *s = open_schedule(ctx, c, where);
  cr_assert_eq(ft_apply_script(s, arena_substring(a, c.script, last), "script"), FT_OK, "%s: %s",
               where, ft_schedule_message(s));
  const char *before = arena_string(a, ft_schedule_text(s));
  ft_status got = ft_apply_script(s, c.script + last, "script");
  const char *message = arena_string(a, ft_schedule_message(s));
  ft_schedule_clear(s);
  cr_assert_eq(got, status, "%s: the last step is %s: %s\n%s", where, ft_status_name(got), message,
               ft_schedule_text(s));
  cr_assert(strstr(message, words), "%s: no `%s` in: %s", where, words, message);
  cr_assert_str_eq(ft_schedule_text(s), before, "%s: the refusal changed the program", where);
  ft_context_free(ctx);
}
