// Cuts a loop, a branch or a block in two.
//
// For a loop, all trips of the first half then run before any of the second. That is legal if
// nothing in the first half depends on an earlier trip of the second. A local that carries a value
// across the cut is first given a cell for each trip. For a branch, the condition is evaluated
// twice, so it is saved if the first half may change it.
#include "analysis/proof.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/legal.h"
#include "schedule/rewrite/loop_bounds.h"
#include "schedule/rewrite/reshape.h"

// A cut through one list of a statement. It is counted from the end, since declarations may leave
// from before it.
typedef struct {
  Stmt *parent;
  bool in_else;
  int after;
} Position;

typedef struct {
  StmtList first, second;
} Halves;

bool stmt_is_inert(Stmt *s) {
  return s->kind == FT_STMT_VAR_DEF || s->kind == FT_STMT_ASSUME;
}

static bool are_inert(StmtList list) {
  EACH (s, list)
    if (!stmt_is_inert(s))
      return false;
  return true;
}

static Position position_of(Step *step, Stmt *child, ft_side side) {
  Stmt *parent = step_parent(step, child);
  child = step_current(step, child);
  StmtList list = stmt_siblings(parent, child);
  return (Position){parent, !CONTAINS(parent->body, child),
                    list.count - INDEX_OF(list, child) - (side == FT_AFTER)};
}

static Halves halves_at(Position at) {
  StmtList list = at.in_else ? at.parent->orelse : at.parent->body;
  int count = list.count - at.after;
  return (Halves){SLICE(list, 0, count), SLICE(list, count, list.count)};
}

// Whether the two halves need the same variable, and not just one each.
static bool crosses_cut(Step *step, Halves halves, int i) {
  Stmt *def = halves.first.at[i];
  if (def->kind != FT_STMT_VAR_DEF || !stmts_use(halves.second, def->var))
    return false;
  if (exprs_read_memory(def->index))
    return true;
  return stmts_use(SLICE(halves.first, i + 1, halves.first.count), def->var) &&
         !(stmts_write(halves.second, def->var) &&
           reads_are_covered(step->scratch, step->func, halves.second, def->var));
}

// Whether every trip of the loop gives the local the same values, all before the cut.
static bool is_same_in_every_trip(Step *step, Stmt *loop, Halves halves, Stmt *def) {
  Arena *a = step->scratch;
  if (exprs_use(def->index, loop->var) || stmts_write(halves.second, def->var))
    return false;
  EACH (s, halves.first) {
    if (!stmts_write(STMTS(s), def->var))
      continue;
    if (stmts_read(STMTS(s), def->var) || stmts_have_effects(STMTS(s)))
      return false;
    EACH (var, vars_free(a, STMTS(s)))
      if (var == loop->var || (var != def->var && stmts_write(loop->body, var)))
        return false;
  }
  return !stmts_jump_out(halves.first);
}

// One array serves all the trips if they use different cells of it, or give it the same values.
static bool hoist_as_it_is(Step *step, Position at, Stmt *def) {
  Func *before = step->func;
  Stmt *loop = at.parent = step_current(step, at.parent);
  if (loop->kind != FT_STMT_FOR || !def->var->rank || exprs_read_memory(def->index) ||
      exprs_use(def->index, loop->var))
    return false;
  bool is_same = is_same_in_every_trip(step, loop, halves_at(at), def) && !loop->marks.parallel &&
                 !loop->marks.vector_width;
  hoist_local(step, def, false);
  DependenceQuery query = carried_by(step->scratch, step->func, step_current(step, loop), step->fp);
  query.only = def->var;
  query.ignore_reductions = false;
  if (is_same || !dependence_may_exist(step->scratch, &query))
    return true;
  step->func = before;
  return false;
}

static void hoist_crossing_locals(Step *step, Position *at, const Cut *cut) {
  Halves halves = halves_at(*at);
  StmtList crossing = {0};
  for (int i = 0; i < halves.first.count; i++)
    if (crosses_cut(step, halves, i))
      PUSH(step->scratch, crossing, halves.first.at[i]);
  EACH (def, crossing) {
    if (cut->may_share && hoist_as_it_is(step, *at, def))
      continue;
    if (cut->no_enlarge && at->parent->kind == FT_STMT_FOR)
      refuse(
          step, FT_UNSUPPORTED, def,
          "`%s` carries a value across the cut, and enlarging it is not allowed%s", def->var->name,
          def->var->rank ? "" : "\nnote: if it is a sum, accumulate_in can keep it in its result");
    hoist_local(step, def, true);
  }
  at->parent = step_current(step, at->parent);
}

// Gives the second half its own declarations, and its own copy of what was assumed.
static Halves separate(Step *step, Halves halves) {
  Arena *a = step->arena;
  Halves own = {0};
  StmtList second = halves.second;
  for (int i = 0; i < halves.first.count; i++) {
    Stmt *s = halves.first.at[i];
    bool is_needed = s->kind == FT_STMT_VAR_DEF && stmts_use(second, s->var);
    if (is_needed && !stmts_use(SLICE(halves.first, i + 1, halves.first.count), s->var)) {
      PUSH(a, own.second, s);
      continue;
    }
    PUSH(a, own.first, s);
    if (is_needed || (s->kind == FT_STMT_ASSUME && expr_is_speculable(s->cond)))
      APPEND(a, own.second, stmts_clone(&step->tags, STMTS(s), NULL));
    if (is_needed)
      second = stmts_redirect(a, second, s->var, LAST(own.second)->var, NULL, NULL);
  }
  APPEND(a, own.second, second);
  return own;
}

static Stmt *flipped(Arena *a, Stmt *branch) {
  struct ft_stmt changed = *branch;
  changed.cond = expr_not(a, branch->cond);
  changed.body = branch->orelse;
  changed.orelse = branch->body;
  return stmt_new(a, changed);
}

void flip_branches(Step *step, Stmt *branch) {
  step_replace(step, branch, STMTS(flipped(step->arena, step_current(step, branch))));
}

static Stmt *half_of(Step *step, Stmt *parent, const char *derivation, StmtList body,
                     StmtList orelse) {
  struct ft_stmt half = *parent;
  half.body = body;
  half.orelse = orelse;
  if (derivation)
    half.tag = tag_derive(&step->tags, derivation, parent->tag, NULL);
  Stmt *s = stmt_new(step->arena, half);
  if (s->kind == FT_STMT_FOR && derivation)
    return loop_renamed(step->arena, s, s->var->name);
  return s->kind == FT_STMT_IF && !body.count ? flipped(step->arena, s) : s;
}

static StmtPair cut_apart(Step *step, Position at, const Cut *cut) {
  Halves halves = separate(step, halves_at(at));
  Stmt *parent = at.parent;
  StmtList none = {0};
  StmtPair pair;
  if (at.in_else) {
    pair.first = half_of(step, parent, cut->first, parent->body, halves.first);
    pair.second = half_of(step, parent, cut->second, none, halves.second);
  } else {
    pair.first = half_of(step, parent, cut->first, halves.first, none);
    pair.second = half_of(step, parent, cut->second, halves.second, parent->orelse);
  }
  step_replace(step, parent, STMTS(pair.first, pair.second));
  return pair;
}

static Dependence backward_dependence(Step *step, Position at) {
  Halves halves = halves_at(at);
  return find_dependence(step, (DependenceQuery){.within = at.parent,
                                                 .sources = halves.second,
                                                 .sinks = halves.first,
                                                 .ignore_reductions = true});
}

// A scalar that is only reused from trip to trip is moved into the loop, and the cut tried again.
static StmtPair cut_loop(Step *step, Stmt *child, ft_side side, const Cut *cut) {
  Position at = position_of(step, child, side);
  Dependence d = backward_dependence(step, at);
  if (d.status && d.var && !d.var->rank && step_privatize(step, at.parent)) {
    at = position_of(step, child, side);
    d = backward_dependence(step, at);
  }
  if (d.status)
    refuse_dependence(step, d, advice_for(step, at.parent, &d, cut->advice));
  hoist_crossing_locals(step, &at, cut);
  return cut_apart(step, at, cut);
}

static StmtPair cut_branch_or_block(Step *step, Position at, const Cut *cut) {
  Stmt *parent = at.parent;
  if (parent->kind == FT_STMT_IF && (stmts_change(halves_at(at).first, parent->cond) ||
                                     (at.in_else && stmts_change(parent->body, parent->cond)))) {
    save_condition(step, parent);
    at.parent = step_current(step, parent);
  }
  hoist_crossing_locals(step, &at, cut);
  return cut_apart(step, at, cut);
}

StmtPair distribute(Step *step, Stmt *child, ft_side side, const Cut *cut) {
  Position at = position_of(step, child, side);
  Stmt *parent = at.parent;
  Halves halves = halves_at(at);
  if (are_inert(halves.first) && (!at.in_else || are_inert(parent->body)))
    return (StmtPair){NULL, parent};
  if (are_inert(halves.second) && (at.in_else || are_inert(parent->orelse)))
    return (StmtPair){parent, NULL};
  if (parent->kind == FT_STMT_FOR)
    return cut_loop(step, child, side, cut);
  if (parent->kind != FT_STMT_IF && parent->kind != FT_STMT_BLOCK)
    refuse(step, FT_UNSUPPORTED, parent, "`%s` is a <%s>, which cannot be cut in two",
           step_name(step, parent), ft_stmt_kind_name(parent->kind));
  if (parent->exits && stmts_jump_out(halves.first))
    refuse(step, FT_UNSUPPORTED, parent, "a `return` inside `%s` jumps across the cut",
           step_name(step, parent));
  return cut_branch_or_block(step, at, cut);
}
