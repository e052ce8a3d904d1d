// rfactor(L): each trip of L reduces into partial results of its own, which are combined when the
// whole reduction ends. L then carries no dependence on them.
//
//     for o: for i in 0..4: s += x[o*4 + i]
//  => r[0..4] = 0;  for o: for i in 0..4: r[i] += x[o*4 + i];  for i in 0..4: s += r[i]
//
// It is a cache_reduction with one more dimension, and legal in the same cases.
#include "ast/walk.h"
#include "schedule/storage/cache.h"
#include "schedule/storage/variable.h"

#include <ft/variables.h>

// Past this, a constant bound on the trips is likelier to come from a type than from a tile.
enum { MAX_CONSTANT_PARTS = 4096 };

// Whether the loop only reduces into `var`, by one operator, and its trips may meet in a cell.
static bool is_reduction_loop(Arena *a, Stmt *loop, Var *var) {
  UseList uses = uses_of(a, STMTS(loop), var);
  if (loop->kind != FT_STMT_FOR || stmt_find_def(loop, var))
    return false;
  EACH (use, uses) {
    if (use.load || use.stmt->kind != FT_STMT_REDUCE_TO || use.stmt->op != uses.at[0].stmt->op)
      return false;
    EACH (subscript, use.index)
      if (expr_uses(subscript, loop->var) && !expr_reads_memory(subscript))
        return false;
  }
  return true;
}

static Var *find_variable(Step *step, Stmt *loop) {
  Var *found = NULL;
  EACH (var, vars_written(step->scratch, loop->body)) {
    if (!is_reduction_loop(step->scratch, loop, var))
      continue;
    if (found)
      refuse(step, FT_INVALID, loop, "`%s` reduces into both `%s` and `%s`; name one",
             step_name(step, loop), found->name, var->name);
    found = var;
  }
  if (!found)
    refuse(step, FT_INVALID, loop, "`%s` is not the loop of a reduction", step_name(step, loop));
  return found;
}

// How many partial results last through `s`, or null if that cannot be said before it.
static Expr *count_parts(Step *step, Stmt *loop, Stmt *s) {
  Arena *a = step->arena;
  int64_t most = loop_max_trips(a, step_facts(step, loop), loop);
  if (most <= MAX_CONSTANT_PARTS)
    return expr_int(a, most > 0 ? most : 0);
  Expr *trips = expr_max(a, loop_trips(a, loop), expr_int(a, 0));
  bool is_safe = s == loop || expr_is_speculable(trips);
  return is_safe && is_invariant_in(a, STMTS(s), trips) ? trips : NULL;
}

static bool holds_every_use(Arena *a, Stmt *loop, Stmt *s, Var *var) {
  return uses_of(a, loop->body, var).count == uses_of(a, STMTS(s), var).count;
}

// The outermost of the serial reduction loops that lead down to `loop`.
static Stmt *whole_reduction(Step *step, Stmt *loop, Var *var) {
  StmtList path = step_path(step, loop);
  Stmt *whole = loop;
  for (int i = path.count - 2; i > 0; i--) {
    Stmt *s = path.at[i];
    if (s->kind == FT_STMT_IF || s->kind == FT_STMT_BLOCK)
      continue;
    if (!is_reduction_loop(step->scratch, s, var) || s->marks.parallel || s->marks.vector_width ||
        !holds_every_use(step->scratch, loop, s, var) || !count_parts(step, loop, s))
      break;
    whole = s;
  }
  return whole;
}

static void run(Step *step) {
  Stmt *loop = step->args[0].stmt, *at = step->args[2].stmt;
  Var *var = step->args[1].var ? step->args[1].var : find_variable(step, loop);
  require_used_from_outside(step, loop, var);
  if (!at)
    at = whole_reduction(step, loop, var);
  if (!stmt_find(at, loop->tag->id))
    refuse(step, FT_INVALID, at, "`%s` is not inside `%s`", step_name(step, loop),
           step_name(step, at));
  if (!holds_every_use(step->scratch, loop, at, var))
    refuse(step, FT_INVALID, at, "`%s` also uses `%s` outside `%s`", step_name(step, at), var->name,
           step_name(step, loop));
  Expr *count = count_parts(step, loop, at);
  if (!count)
    refuse(step, FT_UNPROVED, loop, "the trips of `%s` have no bound that is known before `%s`",
           step_name(step, loop), step_name(step, at));
  step_result(step, cache_reduction_around(step, at, var, loop, count));
}

Primitive rfactor_step = {
    .name = "rfactor",
    .help = "Gives each iteration of a reduction loop a partial result of its own, and combines "
            "them when the whole reduction, or the statement `at`, ends.",
    .params = {{"loop", ARG_LOOP},
               {"var", ARG_VAR, .optional = true},
               {"at", ARG_STMT, .keyword = true}},
    .results = {"partials"},
    .run = run,
};

const char *ft_rfactor_with(ft_schedule *s, const char *loop, const ft_rfactor_options *options) {
  ft_rfactor_options o = options ? *options : (ft_rfactor_options){0};
  return APPLY(s, rfactor, {loop}, {o.var}, {o.at}).at[0];
}

const char *ft_rfactor(ft_schedule *s, const char *loop) {
  return ft_rfactor_with(s, loop, NULL);
}
