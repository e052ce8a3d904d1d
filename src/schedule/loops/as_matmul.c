// as_matmul(L): a nest around `c += a * b` becomes calls of CBLAS. Three of its loops go into each
// call, with any that continue them in memory, and the others, such as those over a batch, stay
// around it. Statements between the loops, such as `c = 0`, get nests of their own before and
// after.
//
// Legal where that fission is, since the one statement left is a reduction that may be regrouped.
#include "analysis/dependence.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/legal.h"
#include "schedule/loops/gemm.h"
#include "schedule/storage/cache.h"
#include "schedule/storage/layout.h"
#include "schedule/storage/variable.h"

#include <ft/variables.h>

// Makes the operand contiguous along a loop, as the mode allows.
static void relay(Step *step, Stmt *nest, Expr *operand, Stmt *along) {
  int64_t mode = step->args[1].number;
  Var *var = operand->var;
  if (mode == FT_MATMUL_KEEP_LAYOUT || (mode == FT_MATMUL_VAR_REORDER && var->kind != VAR_LOCAL))
    refuse(
        step, FT_UNSUPPORTED, nest,
        "neither the rows nor the columns of `%s` are contiguous\nmode=transpose copies it first",
        var->name);
  int last = var->rank - 1, order[MAX_RANK];
  while (last > 0 && !expr_uses(operand->args.at[last], along->var))
    last--;
  for (int d = 0; d < var->rank; d++)
    order[d] = d == var->rank - 1 ? last : d + (d >= last);
  Stmt *def = mode == FT_MATMUL_TRANSPOSE ? cache_around(step, nest, var)
                                          : stmt_find_def(step->func->root, var);
  transpose_local(step, step_current(step, def), order);
}

static Gemm recognise_with_layout(Step *step, Stmt *nest) {
  enum { OPERANDS = 3 };
  for (int relaid = 0;; relaid++) {
    nest = step_current(step, nest);
    Gemm g = gemm_recognise(step, nest);
    Stmt *along;
    Expr *unfit = gemm_choose_loops(step, &g, &along);
    if (!unfit)
      return g;
    if (relaid == OPERANDS)
      refuse(step, FT_UNSUPPORTED, nest, "no order of its dimensions makes `%s` contiguous",
             unfit->var->name);
    relay(step, nest, unfit, along);
  }
}

// The nest with only what comes before the update, or after it. Adds those statements to `others`.
static StmtList side_of(Step *step, const Gemm *g, bool is_before, StmtList *others) {
  Arena *a = step->arena;
  StmtList nest = {0};
  for (int i = g->loops.count - 1; i >= 0; i--) {
    StmtList body = g->written.at[i]->body;
    int at = INDEX_OF(body, g->written.at[i + 1]);
    StmtList own = is_before ? SLICE(body, 0, at) : SLICE(body, at + 1, body.count);
    EACH (s, own)
      if (is_before && s->kind == FT_STMT_VAR_DEF)
        refuse(step, FT_UNSUPPORTED, s, "`%s` is declared between the loops\n`inline` removes it",
               s->var->name);
    APPEND(a, *others, own);
    StmtList list = is_before ? own : nest;
    APPEND(a, list, is_before ? nest : own);
    nest = list.count ? stmt_list(a, stmt_with_body(a, g->written.at[i], list)) : list;
  }
  return stmts_clone(&step->tags, nest, is_before ? "as_matmul.before" : "as_matmul.after");
}

static void require_order(Step *step, Stmt *nest, StmtList earlier, StmtList later) {
  if (!earlier.count || !later.count)
    return;
  require_no_dependence(step, (DependenceQuery){.within = nest, .sources = later, .sinks = earlier},
                        "the statements between the loops cannot be set apart");
}

// The loops around `s`: those that a call covers, or the others.
static Stmt *nest_around(Arena *a, const Gemm *g, bool in_call, Stmt *s) {
  for (int i = g->loops.count - 1; i >= 0; i--) {
    Stmt *loop = g->loops.at[i];
    if ((CONTAINS(STMTS(g->m, g->n, g->k), loop) || CONTAINS(g->joined, loop)) != in_call)
      continue;
    s = stmt_with_body(a, loop, STMTS(s));
    s = stmt_with_marks(a, s, in_call || s->marks.vector_width ? (LoopMarks){0} : s->marks);
  }
  return s;
}

static void run(Step *step) {
  Arena *a = step->arena;
  if (step->fp & (FT_FP_NO_FMA | FT_FP_NO_REASSOCIATE))
    refuse(step, FT_UNPROVED, step->args[0].stmt,
           "a library regroups and fuses operations, against the floating-point rules in force");
  Gemm g = recognise_with_layout(step, step->args[0].stmt);
  Stmt *nest = g.written.at[0];
  if (stmts_contain_kind(nest->body, FT_STMT_CONTINUE))
    refuse(step, FT_UNSUPPORTED, nest, "a `continue` may skip the update");
  require_testable(step, STMTS(nest));
  StmtList before = {0}, after = {0};
  StmtList list = side_of(step, &g, true, &before), tail = side_of(step, &g, false, &after);
  require_order(step, nest, before, STMTS(g.update));
  require_order(step, nest, before, after);
  require_order(step, nest, STMTS(g.update), after);

  Tag *tag = tag_derive(&step->tags, "as_matmul", nest->tag, NULL);
  Stmt *call = gemm_call(step, &g, tag, nest_around(a, &g, true, g.update));
  PUSH(a, list, nest_around(a, &g, false, call));
  APPEND(a, list, tail);
  step_replace(step, nest, list);
  step_result(step, call);
}

Primitive as_matmul_step = {
    .name = "as_matmul",
    .help = "Replaces a nest of loops by calls of CBLAS's matrix product.",
    .params = {{"loop", ARG_LOOP},
               {"mode", ARG_WORD, .optional = true,
                .words = WORDS("keep_layout", "var_reorder", "transpose")}},
    .results = {"call"},
    .run = run,
};

const char *ft_as_matmul_with(ft_schedule *s, const char *loop, const ft_matmul_options *options) {
  return APPLY(s, as_matmul, {loop}, {.number = options ? options->mode : 0}).at[0];
}

const char *ft_as_matmul(ft_schedule *s, const char *loop) {
  return ft_as_matmul_with(s, loop, NULL);
}
