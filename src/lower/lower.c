// Lowers the scheduled loops and the plain ones, and joins them by the entry.
#include "lower/declining.h"
#include "lower/device/device.h"
#include "lower/device/hooks.h"
#include "lower/low_verify.h"
#include "lower/parts.h"
#include "lower/translate/entry.h"
#include "support/number.h"

static Version fast_version(Pass *p, Func *f, const EntryTests *tests) {
  p->aliased = tests->aliased;
  StmtList body = run_passes(p, f);
  return (Version){f, body, tests->aliased, p->scratch};
}

// Forgets a failure that says that a GPU cannot run the code, and passes on any other.
static void forget_refusal(ft_context *ctx) {
  if (ft_error_status(ctx) != FT_UNSUPPORTED && ft_error_status(ctx) != FT_LIMIT)
    fail_again(ctx);
  ft_error_clear(ctx);
}

// On a GPU, a call that runs in place may need barriers that cannot be had.
static bool try_fast_version(Pass *p, Func *f, const EntryTests *tests, Version *made) {
  GUARD(arena_context(p->arena), false);
  *made = fast_version(p, f, tests);
  return true;
}

// The entry of the plain loops on the host, for a call whose arrays cannot be copied to a card.
static LowFunc *entry_on_cpu(const Pass *p, Target *host, Lowered *module, Func *f,
                             const EntryTests *tests) {
  ft_target cpu = *host;
  cpu.card = NULL;
  Pass own = *p;
  own.target = &cpu;
  Version plain = {f, run_plain_passes(&own, f), buffers_aliased(p->arena, f)};
  Lowerer t = {p->arena, &cpu, p->options, module, .lanes = {1, 1}};
  t.decisions = find_decisions(p->arena, f, plain.body);
  translate_entry(&t, f, &plain, NULL, tests, NULL);
  return module->entry;
}

static void verify_module(ft_context *ctx, const Lowered *module) {
  EACH (f, module->funcs)
    verify_low(ctx, f);
  if (!module->device)
    return;
  EACH (routine, module->device->routines)
    verify_low(ctx, routine);
  EACH (kernel, module->device->kernels)
    verify_low(ctx, kernel->func);
}

const Lowered *lower_program(Arena *a, const ft_program *program, const Target *target,
                             LowerOptions options) {
  Func *original = program->original, *scheduled = options.baseline ? original : program->func;
  if (scheduled == original && has_plain_loops(target, original))
    scheduled = original = func_exact(original);
  Lowered *module = MAKE(a, Lowered, original, program->fp);
  Target *host = target;
  if (target->card) {
    target = device_target(a, target);
    module->device = NEW(a, DeviceCode);
  }
  int64_t next_id =
      max64(max64(original->next_id, func_exact(original)->next_id), scheduled->next_id);
  Pass p = {a, {a, (int)next_id}, target, program->fp, options};
  p.copy_guard = tag_hidden(&p.tags, NULL);
  p.vector_guard = tag_hidden(&p.tags, NULL);

  p.may_regroup = !options.baseline && !(program->fp & FT_FP_NO_REASSOCIATE) && !original->twin &&
                  !floats_decide(original);

  bool has_fallback = scheduled != original || original->exact;
  Version plain = {func_exact(original), .aliased = buffers_aliased(a, func_exact(original))};
  EntryTests tests = {.aliased = plain.aliased};
  if (has_fallback && has_plain_loops(target, original))
    plain.body = run_plain_passes(&p, plain.func);
  if (has_fallback)
    tests = plan_entry_tests(&p, original, scheduled, true);
  Version fast = {0};
  if (has_fallback && target->card && !try_fast_version(&p, scheduled, &tests, &fast)) {
    forget_refusal(arena_context(a));
    tests = plan_entry_tests(&p, original, scheduled, false);
  }
  if (!fast.func)
    fast = fast_version(&p, scheduled, &tests);
  if (original->is_derivative)
    plan_required_tests(&p, plain.func, &tests);

  Lowerer t = {a, target, options, module, .lanes = {1, 1}};
  if (!options.baseline)
    t.decisions = find_decisions(a, original, fast.body);
  module->approximations = target->card
                               ? device_approximations(a, program->fp)
                               : choose_approximations(&p, &t.decisions, original, fast.body);
  HostCopies copies = target->card ? plan_host_copies(a, original) : (HostCopies){0};
  if (copies.may_fail)
    copies.on_cpu = entry_on_cpu(&p, host, module, plain.func, &tests);
  translate_entry(&t, original, &fast, has_fallback ? &plain : NULL, &tests,
                  target->card ? &copies : NULL);
  if (options.declines)
    return_whether_declined(a, module);
  split_into_parts(a, module);
  if (options.verify)
    verify_module(arena_context(a), module);
  return module;
}
