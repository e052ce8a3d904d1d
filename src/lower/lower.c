// The passes, in order.
#include "lower/translate/entry.h"
#include "schedule/storage/copy_marks.h"
#include "support/number.h"

static StmtList simplify(Pass *p, StmtList list) {
  return simplify_stmts(p->arena, NULL, list);
}

static StmtList run_passes(Pass *p, Func *f) {
  f = p->options.baseline ? honor_pragmas(p, f) : copies_inherit_marks(p->arena, f);
  f = settle_marks(p, f);
  f = isolate_sums(p, f);
  StmtList list = start_teams(p, f);

  list = expand_library_calls(p, list);
  list = remove_continues(p, list);
  list = simplify(p, list);
  list = carry_recurrences(p, list);
  list = hoist_conditions(p, list);
  list = unroll_loops(p, list);
  list = simplify(p, list);
  list = separate_edges(p, list);
  return add_accumulators(p, list);
}

static void strip_marks(const Rewriter *r, Stmt *s, StmtList *out) {
  s = rewrite_parts(r, s);
  PUSH(r->arena, *out, s->kind == FT_STMT_FOR ? stmt_with_marks(r->arena, s, (LoopMarks){0}) : s);
}

static Version plain_version(Arena *a, Func *f) {
  return (Version){f, rewrite_stmts(&(Rewriter){a, .stmt = strip_marks}, f->root->body),
                   buffers_aliased(a, f)};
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

  Version plain = plain_version(a, original);
  Version exact = original->exact ? plain_version(a, original->exact) : (Version){0};
  EntryTests tests = {.aliased = plain.aliased};
  if (scheduled != original)
    tests = plan_entry_tests(&p, original, scheduled);
  p.aliased = tests.aliased;

  Version fast = {scheduled, run_passes(&p, scheduled), tests.aliased};

  Lowerer t = {a, target, options, module, .lanes = {1, 1}};
  translate_entry(&t, &fast, &plain, &exact, &tests);
  return module;
}
