// The passes that each target needs, in order.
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
    ON_FUNC(add_implied_marks, STAGE_SCHEDULED),
    ON_FUNC(contract_arrays, STAGE_SCHEDULED),
    ON_FUNC(settle_marks, STAGE_SCHEDULED),
    ON_FUNC(isolate_sums, STAGE_SCHEDULED),
    ON_FUNC(start_teams, STAGE_TEAMS),
    ON_FUNC(size_scratch, STAGE_TEAMS),
    ON_BODY(expand_library_calls, STAGE_TEAMS),
    ON_BODY(remove_continues, STAGE_TEAMS),
    ON_BODY(use_instructions, STAGE_TEAMS),
    ON_BODY(simplify, STAGE_TEAMS),
    ON_BODY(carry_recurrences, STAGE_TEAMS),
    ON_BODY(merge_branch_stores, STAGE_TEAMS),
    ON_BODY(hoist_conditions, STAGE_TEAMS),
    ON_BODY(unroll_loops, STAGE_VECTORS),
    ON_BODY(simplify, STAGE_VECTORS),
    ON_BODY(separate_edges, STAGE_VECTORS),
    ON_BODY(make_tails_scalar, STAGE_VECTORS),
    ON_BODY(add_accumulators, STAGE_VECTORS),
    ON_BODY(hoist_divisions, STAGE_VECTORS),
    {0}, // the end
};

static const PassRow *const passes_by_arch[] = {
    [FT_ARCH_X86_64] = cpu_passes,
    [FT_ARCH_AARCH64] = cpu_passes,
};

static Func *with_body(Pass *p, Func *f, StmtList body) {
  return func_with_root(p->arena, f, stmt_with_body(p->arena, f->root, body), p->tags.next_id);
}

StmtList run_passes(Pass *p, Func *f) {
  for (const PassRow *pass = passes_by_arch[p->target->arch]; pass->name; pass++) {
    f = pass->on_func ? pass->on_func(p, f) : with_body(p, f, pass->on_body(p, f->root->body));
    if (p->options.verify)
      verify_lowered(arena_context(p->arena), f, pass->leaves, pass->name);
  }
  return f->root->body;
}
