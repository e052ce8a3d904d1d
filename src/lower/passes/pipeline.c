// The passes that each target needs, in order.
#include "lower/device/hooks.h"
#include "lower/passes/passes.h"
#include "program/verify.h"
#include "schedule/storage/copy_marks.h"

// A pass takes the whole function if it asks the analysis, and otherwise only the body.
typedef struct {
  const char *name;
  Stage leaves;
  Func *(*on_func)(Pass *p, Func *f);
  StmtList (*on_body)(Pass *p, StmtList list);
} PassRow;

#define ON_FUNC(pass, stage) {#pass, stage, .on_func = (pass)}
#define ON_BODY(pass, stage) {#pass, stage, .on_body = (pass)}

static Func *add_implied_marks(Pass *p, Func *f) {
  return p->options.baseline ? honor_pragmas(p, f) : copies_inherit_marks(p->arena, f);
}

static StmtList simplify(Pass *p, StmtList list) {
  return simplify_stmts(p->arena, NULL, list);
}

static const PassRow cpu_passes[] = {
    // On the scheduled tree, with the analysis at hand.
    ON_FUNC(add_implied_marks, STAGE_SCHEDULED),
    ON_FUNC(contract_arrays, STAGE_SCHEDULED),
    ON_FUNC(share_locals, STAGE_SCHEDULED),
    ON_FUNC(settle_marks, STAGE_SCHEDULED),
    ON_FUNC(isolate_sums, STAGE_SCHEDULED),
    ON_FUNC(start_teams, STAGE_TEAMS),
    ON_FUNC(size_scratch, STAGE_TEAMS),
    // On whole loops.
    ON_BODY(expand_library_calls, STAGE_TEAMS),
    ON_BODY(remove_continues, STAGE_TEAMS),
    ON_BODY(use_instructions, STAGE_TEAMS),
    ON_BODY(simplify, STAGE_TEAMS),
    ON_BODY(carry_recurrences, STAGE_TEAMS),
    ON_BODY(find_clamps, STAGE_TEAMS),
    ON_BODY(merge_branch_stores, STAGE_TEAMS),
    ON_BODY(hoist_conditions, STAGE_TEAMS),
    ON_BODY(name_quotients, STAGE_TEAMS),
    ON_BODY(use_reciprocals, STAGE_TEAMS),
    // Marks become copies and single vectors.
    ON_BODY(unroll_loops, STAGE_VECTORS),
    ON_BODY(simplify, STAGE_VECTORS),
    ON_BODY(name_long_integers, STAGE_VECTORS),
    ON_BODY(separate_edges, STAGE_VECTORS),
    ON_BODY(make_tails_scalar, STAGE_VECTORS),
    ON_BODY(add_accumulators, STAGE_VECTORS),
    // For the loops that are left to LLVM.
    ON_BODY(renumber_loops, STAGE_VECTORS),
    ON_BODY(hoist_divisions, STAGE_VECTORS),
    {0}, // the end
};

// The plain loops of a kernel that has a schedule are all left to LLVM.
static const PassRow plain_cpu_passes[] = {
    ON_BODY(use_reciprocals, STAGE_SCHEDULED),
    ON_BODY(renumber_loops, STAGE_SCHEDULED),
    ON_BODY(hoist_divisions, STAGE_SCHEDULED),
    {0}, // the end
};

// No pass may give a loop or a branch with a barrier two versions that threads choose between.
static const PassRow gpu_passes[] = {
    ON_FUNC(drop_cpu_hints, STAGE_SCHEDULED),
    ON_FUNC(add_implied_marks, STAGE_SCHEDULED),
    ON_FUNC(contract_arrays, STAGE_SCHEDULED),
    ON_FUNC(settle_marks, STAGE_SCHEDULED),
    ON_FUNC(size_scratch, STAGE_SCHEDULED),
    ON_FUNC(make_launches, STAGE_TEAMS),
    ON_BODY(remove_continues, STAGE_TEAMS),
    ON_BODY(simplify, STAGE_TEAMS),
    ON_BODY(unroll_loops, STAGE_VECTORS),
    ON_BODY(simplify, STAGE_VECTORS),
    ON_BODY(separate_threads_edges, STAGE_VECTORS),
    ON_BODY(hoist_divisions, STAGE_VECTORS),
    {0}, // the end
};

static Func *with_body(Pass *p, Func *f, StmtList body) {
  return func_with_body(p->arena, f, body, p->tags.next_id);
}

static StmtList run_rows(Pass *p, Func *f, const PassRow *rows) {
  for (const PassRow *pass = rows; pass->name; pass++) {
    p->func = f;
    f = pass->on_func ? pass->on_func(p, f) : with_body(p, f, pass->on_body(p, f->root->body));
    if (p->options.verify)
      verify_lowered(arena_context(p->arena), f, pass->leaves, pass->name);
  }
  return f->root->body;
}

StmtList run_passes(Pass *p, Func *f) {
  return run_rows(p, f, p->target->card ? gpu_passes : cpu_passes);
}

static void strip_marks(const Rewriter *r, Stmt *s, StmtList *out) {
  s = rewrite_parts(r, s);
  PUSH(r->arena, *out, s->kind == FT_STMT_FOR ? stmt_with_marks(r->arena, s, (LoopMarks){0}) : s);
}

StmtList run_plain_passes(Pass *p, Func *f) {
  f = with_body(p, f, rewrite_stmts(&(Rewriter){p->arena, .stmt = strip_marks}, f->root->body));
  return run_rows(p, f, p->target->card ? gpu_passes : plain_cpu_passes);
}
