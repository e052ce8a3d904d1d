#include "cost/loop_kind.h"
#include "analysis/dependence.h"
#include "analysis/proof.h"
#include "arith/simplify.h"
#include "ast/uses.h"
#include "ast/walk.h"

#include <string.h>

enum { MOST_EVIDENT_STATEMENTS = 32 };

// A result that only some trips set cannot be private, since the last may not be among them.
static bool is_set_sometimes(Arena *a, Func *f, Stmt *loop, Var *var) {
  EACH (s, loop->body)
    if (s->var == var)
      return false;
  return !stmts_read(loop->body, var) && var_is_live_after(a, f, loop, var);
}

// Under any flags a reduction is told from a recurrence, since other loops may move around it. One
// loop that is hard to analyse must not use up the budget for all the others.
static DependenceQuery query_for(Arena *a, Func *f, Stmt *loop, StmtList part) {
  DependenceQuery query = carried_by(a, f, loop, 0);
  query.sources = query.sinks = part;
  query.is_hurried = true;
  EACH (var, vars_written(a, part.count ? part : loop->body))
    if (var->kind == VAR_LOCAL && !var->rank && !stmt_find_def(loop, var) &&
        reads_are_covered(a, f, loop->body, var) && !is_set_sometimes(a, f, loop, var))
      PUSH(a, query.ignored, var);
  return query;
}

// What the uses of one variable make of the loop, if that shows in their subscripts: they all name
// one cell, which is another in each trip or is only summed into. Otherwise LOOP_SERIAL.
static LoopKind evident_kind_of(Arena *a, Stmt *loop, UseList uses) {
  bool moves = false, only_sums = true;
  EACH (subscript, uses.at[0].index) {
    int64_t slope;
    if (!expr_is_speculable(subscript) || !expr_is_linear_in(a, subscript, loop->var, &slope, NULL))
      return LOOP_SERIAL;
    moves |= slope != 0;
  }
  EACH (use, uses) {
    if (!exprs_equal(use.index, uses.at[0].index))
      return LOOP_SERIAL;
    only_sums &= !use.load && use.stmt->kind == FT_STMT_REDUCE_TO && !use.stmt->promises.count &&
                 use.stmt->op == uses.at[0].stmt->op && reduction_commutes(use.stmt, 0);
  }
  return moves ? LOOP_FREE : only_sums ? LOOP_REDUCES : LOOP_SERIAL;
}

// Most innermost loops need no analysis, which would survey the whole kernel for each of them.
static LoopKind evident_kind(const Scenario *sc, Arena *a, Stmt *loop, StmtList part) {
  if (loop->size > MOST_EVIDENT_STATEMENTS)
    return LOOP_SERIAL;
  EACH (s, stmts_flatten(a, loop->body))
    if (stmt_is_loop(s) || stmt_is_jump(s))
      return LOOP_SERIAL;
  LoopKind kind = stmts_have_effects(loop->body) ? LOOP_SERIAL : LOOP_FREE;
  EACH (var, vars_written(a, part)) {
    const Buffer *buffer = func_buffer(sc->func, var);
    if (kind == LOOP_SERIAL || (buffer && (buffer->is_memory || buffer_is_indirect(buffer))))
      return LOOP_SERIAL;
    LoopKind own =
        stmt_find_def(loop, var) ? LOOP_FREE : evident_kind_of(a, loop, uses_of(a, part, var));
    kind = own == LOOP_FREE ? kind : own;
  }
  return kind;
}

static LoopKind find_kind(const Scenario *sc, Stmt *loop, StmtList part) {
  SCRATCH(a, arena_context(sc->arena));
  scenario_spend(sc, (int64_t)EFFORT_OF_STATEMENT * loop->size);
  LoopKind evident = evident_kind(sc, a, loop, part.count ? part : loop->body);
  if (evident != LOOP_SERIAL)
    return evident;
  scenario_spend(sc, (int64_t)EFFORT_OF_STATEMENT * sc->func->root->size);
  DependenceQuery query = query_for(a, sc->func, loop, part);
  if (!dependence_may_exist(a, &query))
    return LOOP_FREE;
  query.ignore_reductions = true;
  return dependence_may_exist(a, &query) ? LOOP_SERIAL : LOOP_REDUCES;
}

static uint64_t add_to_hash(uint64_t hash, StmtList list) {
  EACH (s, list) {
    hash = hash_mix(hash_mix(hash, s->tag->id), s->promises.count);
    hash = hash_mix(hash, s->var ? hash_bytes(s->var->name, strlen(s->var->name)) : 0);
    hash = hash_mix(hash_mix(hash_mix(hash, s->kind), s->op), s->step);
    EACH (e, EXPRS(s->begin, s->end, s->cond, s->value))
      hash = hash_mix(hash, e ? e->hash : 0);
    EACH (subscript, s->index)
      hash = hash_mix(hash, subscript->hash);
    hash = add_to_hash(add_to_hash(hash, s->body), s->orelse);
  }
  return hash_mix(hash, list.count);
}

// What lies around a loop seldom changes its kind, and a wrong one can only cost speed.
LoopKind loop_kind(const Scenario *sc, Stmt *loop, StmtList part) {
  part = stmts_same(part, loop->body) ? (StmtList){0} : part;
  LoopKinds *kinds = sc->loop_kinds;
  const void *key = hash_as_key(add_to_hash(add_to_hash(0, STMTS(loop)), part));
  if (!map_get_int(&kinds->known, key))
    map_put_int(kinds->arena, &kinds->known, key, find_kind(sc, loop, part) + 1);
  return (LoopKind)(map_get_int(&kinds->known, key) - 1);
}

bool loop_stays_free(const Scenario *sc, Stmt *loop, Stmt *outer, StmtList part) {
  scenario_spend(sc, (int64_t)EFFORT_OF_STATEMENT * sc->func->root->size);
  SCRATCH(a, arena_context(sc->arena));
  DependenceQuery query = query_for(a, sc->func, loop, part);
  query.within = outer;
  return !dependence_may_exist(a, &query);
}

bool loads_avoid_sums(const Scenario *sc, Stmt *loop, Var *var) {
  scenario_spend(sc, (int64_t)EFFORT_OF_STATEMENT * sc->func->root->size);
  SCRATCH(a, arena_context(sc->arena));
  return !dependence_may_exist(
      a, &(DependenceQuery){sc->func, loop, .only = var, .ignore_reductions = true});
}
