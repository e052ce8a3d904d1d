// Each thread of a warp sums into two rows by two columns. If the first factor is the same for the
// 4 threads along x, and the second for the 8 along y, then that is a product of 16 rows by 8
// columns, wherever in memory those lie.
#include "schedule/device/warps.h"

#include "arith/bound.h"
#include "ast/invariant.h"
#include "ast/walk.h"
#include "instruction/match.h"
#include "program/print.h"
#include "support/text.h"

static _Noreturn void differ(Arena *a, Instruction *instruction, Stmt *s, const char *how) {
  fail_at(arena_context(a), FT_UNSUPPORTED, s->tag->place, "the nest is not `%s`: %s",
          instruction->facts.name, how);
}

// The thread loops `across` and `down`, which may be null, give further columns and rows.
static WarpProduct match_factors(Arena *a, Facts *known, Stmt *nest, Instruction *instruction,
                                 Stmt *across, Stmt *down) {
  StmtList chain = perfect_chain(a, nest);
  if (chain.count != 4 || LAST(chain)->kind != FT_STMT_REDUCE_TO || LAST(chain)->op != FT_OP_ADD)
    differ(a, instruction, nest,
           "it must be three loops, for rows, columns and terms, around one +=");
  WarpProduct p = {chain.at[0], chain.at[1],      chain.at[2],
                   chain.at[3], .across = across, .down = down};
  EACH (loop, SLICE(chain, 0, 3)) {
    if (loop->kind != FT_STMT_FOR || loop->marks.parallel || loop->marks.vector_width)
      differ(a, instruction, loop, format(a, "`%s` is not a plain loop", print_stmt_head(a, loop)));
    EACH (outer, SLICE(chain, 0, 3))
      if (expr_uses(loop->begin, outer->var) || expr_uses(loop->end, outer->var))
        differ(a, instruction, loop, "the bounds of one of its loops depend on another");
  }
  if (loop_max_trips(a, known, p.depth) != instruction->trips[2])
    differ(a, instruction, p.depth,
           format(a, "its third loop must make %d trips", instruction->trips[2]));
  if (stmts_change(nest->body, p.write->value))
    differ(a, instruction, p.write, "its third loop must only add terms to one cell");
  const StmtList along[] = {STMTS(p.rows, down), STMTS(p.columns, across), STMTS(p.depth)};
  const char *difference = "it adds more than one product";
  InputsList terms = match_write(a, p.write, instruction, along, &difference);
  if (terms.count != 1)
    differ(a, instruction, p.write, difference);
  p.a = terms.at[0].at[0];
  p.b = terms.at[0].at[1];
  return p;
}

WarpProduct match_product_nest(Arena *a, Facts *known, Stmt *nest, Instruction *instruction) {
  return match_factors(a, known, nest, instruction, NULL, NULL);
}

typedef struct {
  Arena *arena;
  Instruction *instruction;
  Stmt *across, *down;
  Map own; // what else may differ between the threads of a warp
} Warp;

static bool uses_lane(const Warp *w, Expr *e) {
  return expr_uses(e, w->across->var) || expr_uses(e, w->down->var);
}

// Whether `value < limit` holds in every thread of the warp.
static Expr *below_in_all(const Warp *w, Stmt *s, Expr *value, Expr *limit) {
  Arena *a = w->arena;
  Expr *room = expr_sub(a, limit, value);
  EACH (loop, STMTS(w->across, w->down)) {
    Expr *last =
        loop_value(a, loop, expr_int(a, (loop == w->across ? WARP_ACROSS : WARP_DOWN) - 1));
    if (room && expr_uses(room, loop->var))
      room = bound_over_range(a, NULL, room, loop->var, loop->step > 0 ? loop->begin : last,
                              loop->step > 0 ? last : loop->begin, false);
  }
  if (!room || uses_lane(w, room) || expr_uses_any(room, &w->own))
    differ(a, w->instruction, s,
           format(a, "`%s` may part the threads of a warp", print_stmt_head(a, s)));
  return expr_compare(a, FT_OP_GT, room, expr_int(a, 0));
}

static Expr *holds_in_all(const Warp *w, Stmt *s, Expr *cond) {
  Arena *a = w->arena;
  if (!uses_lane(w, cond) && !expr_uses_any(cond, &w->own))
    return NULL;
  Expr *x = cond->args.count == 2 ? cond->args.at[0] : NULL, *y = x ? cond->args.at[1] : NULL;
  if (expr_is_op(cond, FT_OP_AND))
    return expr_and(a, holds_in_all(w, s, x), holds_in_all(w, s, y));
  if (x && x->type == FT_I64 && (cond->op == FT_OP_LT || cond->op == FT_OP_LE))
    return below_in_all(w, s, x, expr_offset(a, y, cond->op == FT_OP_LE));
  if (x && x->type == FT_I64 && (cond->op == FT_OP_GT || cond->op == FT_OP_GE))
    return below_in_all(w, s, y, expr_offset(a, x, cond->op == FT_OP_GE));
  differ(a, w->instruction, s,
         format(a, "`%s` may part the threads of a warp", print_stmt_head(a, s)));
}

static Expr *has_trips(const Warp *w, Stmt *loop, int trips) {
  return below_in_all(w, loop, expr_int(w->arena, trips - 1), loop_trips(w->arena, loop));
}

// Whether all threads of the warp go from `s` to `inner` together.
static Expr *all_enter(const Warp *w, Stmt *s, Stmt *inner) {
  Arena *a = w->arena;
  if (s == w->across || s == w->down)
    return has_trips(w, s, s == w->across ? WARP_ACROSS : WARP_DOWN);
  if (s->kind == FT_STMT_WHILE || s->marks.vector_width ||
      (s->begin && (uses_lane(w, s->begin) || expr_uses_any(s->begin, &w->own))))
    differ(a, w->instruction, s,
           format(a, "`%s` may part the threads of a warp", print_stmt_head(a, s)));
  if (s->kind == FT_STMT_FOR)
    return holds_in_all(
        w, s, expr_compare(a, s->step > 0 ? FT_OP_LT : FT_OP_GT, expr_symbol(a, s->var), s->end));
  return s->cond ? holds_in_all(w, s, CONTAINS(s->orelse, inner) ? expr_not(a, s->cond) : s->cond)
                 : NULL;
}

static Warp find_warp(const LaunchPlan *plan, StmtList path) {
  Arena *a = plan->tags->arena;
  Warp w = {a, LAST(path)->marks.instruction};
  ScopeSet bound = NO_SCOPES;
  EACH (s, path) {
    w.across = s->marks.parallel == FT_THREAD_X ? s : w.across;
    w.down = s->marks.parallel == FT_THREAD_Y ? s : w.down;
    bound |= is_thread_loop(s) ? SCOPE_BIT(s->marks.parallel) : NO_SCOPES;
  }
  if (bound != plan->axes || plan->threads[0] != WARP_ACROSS || plan->threads[1] != WARP_DOWN)
    differ(a, w.instruction, LAST(path),
           format(a,
                  "it must lie in thread loops of 4 trips along x and 8 along y, with the warps "
                  "along z; the block has %d x %d x %d threads",
                  plan->threads[0], plan->threads[1], plan->threads[2]));
  EACH (var,
        vars_written(a, stmt_find(w.down, w.across->tag->id) ? w.down->body : w.across->body)) {
    const Home *home = map_get(&plan->home_of, var);
    if (!home || !home->is_common)
      map_put(a, &w.own, var, var);
  }
  return w;
}

WarpProduct match_warp_product(const LaunchPlan *plan, Stmt *nest) {
  Arena *a = plan->tags->arena;
  StmtList path = stmt_path(a, plan->root, nest->tag->id);
  Warp w = find_warp(plan, path);
  Facts *known = facts_at(a, stmt_path(a, plan->func->root, nest->tag->id));
  WarpProduct p = match_factors(a, known, nest, w.instruction, w.across, w.down);
  if (expr_uses_any(p.a, &w.own) || expr_uses_any(p.b, &w.own))
    differ(a, w.instruction, p.write, "its factors read what each thread has written for itself");
  for (int i = 0; i + 1 < path.count; i++)
    p.is_whole = expr_and(a, p.is_whole, all_enter(&w, path.at[i], path.at[i + 1]));
  EACH (loop, STMTS(p.rows, p.columns, p.depth)) {
    int trips = loop == p.depth ? w.instruction->trips[2] : CELLS_EACH_WAY;
    if (loop_max_trips(a, known, loop) > trips || uses_lane(&w, loop->begin))
      differ(a, w.instruction, loop,
             format(a, "`%s` must make %d trips, from the same start in all threads",
                    print_stmt_head(a, loop), trips));
    p.is_whole = expr_and(a, p.is_whole, has_trips(&w, loop, trips));
  }
  return p;
}
