// Lowers the scheduled loops and the plain ones, and joins them by the entry.
#include "lower/declining.h"
#include "lower/low_verify.h"
#include "lower/parts.h"
#include "lower/translate/entry.h"
#include "support/number.h"

static void strip_marks(const Rewriter *r, Stmt *s, StmtList *out) {
  s = rewrite_parts(r, s);
  PUSH(r->arena, *out, s->kind == FT_STMT_FOR ? stmt_with_marks(r->arena, s, (LoopMarks){0}) : s);
}

static Version plain_version(Pass *p, Func *f) {
  StmtList body = rewrite_stmts(&(Rewriter){p->arena, .stmt = strip_marks}, f->root->body);
  return (Version){f, hoist_divisions(p, body), buffers_aliased(p->arena, f)};
}

const Lowered *lower_program(Arena *a, const ft_program *program, const Target *target,
                             LowerOptions options) {
  Func *original = program->original, *scheduled = options.baseline ? original : program->func;
  if (scheduled == original)
    scheduled = original = func_exact(original);
  Lowered *module = MAKE(a, Lowered, original, program->fp);
  Pass p = {
      a, {a, (int)max64(original->next_id, scheduled->next_id)}, target, program->fp, options};
  p.copy_guard = tag_hidden(&p.tags, NULL);
  p.vector_guard = tag_hidden(&p.tags, NULL);

  p.may_regroup = !options.baseline && !(program->fp & FT_FP_NO_REASSOCIATE) && !original->twin &&
                  !floats_decide(original);

  bool has_fallback = scheduled != original;
  Version plain = plain_version(&p, func_exact(original));
  EntryTests tests = {.aliased = plain.aliased};
  if (has_fallback)
    tests = plan_entry_tests(&p, original, scheduled);
  p.aliased = tests.aliased;

  Version fast = {scheduled, run_passes(&p, scheduled), tests.aliased};
  fast.scratch = p.scratch;

  Lowerer t = {a, target, options, module, .lanes = {1, 1}};
  if (!options.baseline)
    t.decisions = find_decisions(a, original, fast.body);
  module->approximations = choose_approximations(&p, &t.decisions, original, fast.body);
  translate_entry(&t, original, &fast, has_fallback ? &plain : NULL, &tests);
  if (options.declines)
    return_whether_declined(a, module);
  split_into_parts(a, module);
  if (options.verify)
    EACH (f, module->funcs)
      verify_low(arena_context(a), f);
  return module;
}
