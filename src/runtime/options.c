// Applies the options' script and callback, or else the source's OpenMP pragmas.
#include "runtime/options.h"
#include "ast/walk.h"
#include "support/text.h"

#include <ft/loops.h>
#include <ft/script.h>

static const char *copy_unless_empty(Arena *a, const char *text) {
  return text && *text ? arena_string(a, text) : NULL;
}

ft_options options_copy(Arena *a, const ft_options *options) {
  ft_options copy = options ? *options : (ft_options){0};
  if (copy.fp & ~(unsigned)(FT_FP_STRICT | FT_FP_RECIPROCALS))
    fail(arena_context(a), FT_INVALID, "the option `fp` is %u, which is no sum of FT_FP flags",
         copy.fp);
  if ((unsigned)copy.effort > FT_EFFORT_BASELINE)
    fail(arena_context(a), FT_INVALID, "the option `effort` is %d, which is no ft_effort",
         (int)copy.effort);
  if ((unsigned)copy.device > FT_DEVICE_EMULATOR)
    fail(arena_context(a), FT_INVALID, "the option `device` is %d, which is no ft_device",
         (int)copy.device);
  copy.gpu = copy_unless_empty(a, copy.gpu);
  if (copy.gpu && copy.device == FT_DEVICE_CPU)
    fail(arena_context(a), FT_INVALID, "the option `gpu` is '%s', but the device is the CPU",
         copy.gpu);
  copy.script = arena_string(a, copy.script);
  copy.script_name = arena_string(a, copy.script_name);
  copy.cpu = copy_unless_empty(a, copy.cpu);
  copy.triple = copy_unless_empty(a, copy.triple);
  copy.specialize = copy_unless_empty(a, copy.specialize);
  copy.cache_folder = copy_unless_empty(a, copy.cache_folder);
  return copy;
}

Target *options_target(ft_context *ctx, const ft_options *options) {
  Target *host =
      target_for_threads(ctx, target_named(ctx, options->triple, options->cpu), options->threads);
  return options->device == FT_DEVICE_CPU ? host : target_with_gpu(ctx, host, options->gpu);
}

static void free_program(void *program) {
  ft_program_free(program);
}

ft_program *program_adopt(Arena *a, ft_program *program) {
  if (!program)
    fail_again(arena_context(a));
  arena_keep(program->arena);
  arena_defer(a, free_program, program);
  return program;
}

ft_program *program_share(Arena *a, const ft_program *program) {
  Arena *own = arena_new(arena_context(a));
  arena_hold(own, program->arena);
  return program_adopt(a, MAKE(own, ft_program, own, program->func, program->original, program->fp,
                               program->script));
}

static bool is_scheduled(const ft_program *program) {
  return program->script && *program->script;
}

// A loop inside one that got threads is left alone, as OpenMP leaves it by default.
static void follow_pragmas(Arena *a, ft_schedule *s, StmtList list) {
  EACH (stmt, list) {
    if (stmt->wants_threads) {
      ft_parallelize(s, format(a, "#%d", stmt->tag->id), FT_OPENMP);
      if (ft_schedule_status(s) == FT_OK)
        continue;
      if (ft_schedule_status(s) == FT_NO_MEMORY)
        return;
      ft_schedule_program(s); // which makes the refusal the context's error
      warn_at(arena_context(a), stmt->tag->place,
              "this loop runs on one thread, despite its OpenMP pragma: %s",
              ft_error_reason(arena_context(a)));
      ft_error_clear(arena_context(a));
      ft_schedule_clear(s);
    }
    follow_pragmas(a, s, stmt->body);
    follow_pragmas(a, s, stmt->orelse);
  }
}

static bool has_pragmas(StmtList list) {
  EACH (stmt, list)
    if (stmt->wants_threads || has_pragmas(stmt->body) || has_pragmas(stmt->orelse))
      return true;
  return false;
}

static void free_schedule(void *s) {
  ft_schedule_free(s);
}

static ft_program *run_steps(Arena *a, ft_program *program, const ft_options *options) {
  ft_context *ctx = arena_context(a);
  SCRATCH(scratch, ctx);
  Target *target = options_target(ctx, options);
  ft_schedule *s = ft_schedule_new(program, &(ft_schedule_options){.fp = program->fp | options->fp,
                                                                   .verbose = options->verbose,
                                                                   .target = target});
  if (!s)
    fail_again(ctx);
  arena_defer(scratch, free_schedule, s);
  if (options->script)
    ft_apply_script(s, options->script, options->script_name);
  if (options->schedule && ft_schedule_status(s) == FT_OK)
    options->schedule(s, options->user);
  if (!options->script && !options->schedule)
    follow_pragmas(scratch, s, program->func->root->body);
  return program_adopt(a, ft_schedule_program(s));
}

ft_program *plan_schedule(Arena *a, ft_program *program, const ft_options *options) {
  bool is_baseline = options->effort == FT_EFFORT_BASELINE;
  if (!is_baseline && is_scheduled(program) && options->fp & ~program->fp)
    fail(arena_context(a), FT_INVALID,
         "'%s' was scheduled under looser floating-point rules than these; give the FT_FP flags to "
         "ft_schedule_new too",
         program->func->name);
  bool follows_pragmas =
      options->threads != 1 && options->device == FT_DEVICE_CPU && !is_scheduled(program);
  bool has_steps = options->script || options->schedule ||
                   (follows_pragmas && has_pragmas(program->func->root->body));
  if (has_steps && !is_baseline)
    return run_steps(a, program, options);
  ft_program *same = program_share(a, program);
  same->fp |= options->fp;
  if (is_baseline)
    *same = (ft_program){same->arena, same->original, same->original, same->fp};
  return same;
}

const Lowered *plan_lower(Arena *a, const ft_program *scheduled, const ft_options *options) {
  return lower_program(a, scheduled, options_target(arena_context(a), options),
                       (LowerOptions){.check_bounds = options->check_bounds,
                                      .poison = options->poison,
                                      .report_fallback = options->report_fallback,
                                      .verify = options->poison,
                                      .declines = options->declines,
                                      .serial = options->threads == 1,
                                      .baseline = options->effort == FT_EFFORT_BASELINE});
}
