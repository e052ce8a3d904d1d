// Fission frees the part of a loop that could use vectors from the part that is a recurrence.
// Fusion lets the second of two nests find in cache what the first has just used.
#include "ast/uses.h"
#include "ast/walk.h"
#include "autosched/memory_bound.h"
#include "cost/cost.h"
#include "cost/operators.h"

enum { WORTH_A_PASS_CYCLES = 3 };

static bool is_worth_vectors(const Auto *au, Stmt *loop, StmtList part) {
  double cycles = 0;
  EACH (s, stmts_flatten(au->arena, part))
    cycles += expr_cycles(s->value, false);
  return cycles >= WORTH_A_PASS_CYCLES && loop_kind(auto_scenario(au), loop, part) != LOOP_SERIAL;
}

static void try_fission(Auto *au, Stmt *loop) {
  StmtList body = loop->body;
  if (body.count < 2 || body.count > 32 || loop_is_marked(loop) ||
      stmts_contain_kind(body, FT_STMT_FOR) || loop_typical_trips(auto_scenario(au), loop) < 16 ||
      loop_kind(auto_scenario(au), loop, (StmtList){0}) != LOOP_SERIAL)
    return;
  // The longest free start, or else the longest free end.
  for (int length = 2 * body.count - 2; length > 0; length--) {
    bool at_start = length >= body.count;
    int cut = at_start ? length - body.count + 1 : body.count - length;
    Stmt *last = body.at[cut - 1];
    if (last->tag->hidden || last->kind == FT_STMT_VAR_DEF ||
        !is_worth_vectors(au, loop, at_start ? SLICE(body, 0, cut) : SLICE(body, cut, body.count)))
      continue;
    auto_try(au, "only part of %s is a recurrence", loop->var->name);
    ft_fission(au->s, auto_selector(au, loop->tag->id), FT_AFTER, auto_selector(au, last->tag->id));
    if (auto_keep(au))
      return;
  }
}

// A trip may first store what its inner loop and those of later trips will read, as a filter does
// that adds each sample to its history. With all stores made beforehand, the trips are independent.
static void try_storing_first(Auto *au, Stmt *loop) {
  StmtList inner = outermost_loops(au->arena, loop->body);
  int cut =
      inner.count == 1 && !stmts_have_marks(STMTS(loop)) ? INDEX_OF(loop->body, inner.at[0]) : 0;
  while (cut > 0 && !(stmt_is_write(loop->body.at[cut - 1]) && loop->body.at[cut - 1]->var->rank &&
                      stmts_read(inner, loop->body.at[cut - 1]->var)))
    cut--;
  const Scenario *sc = auto_scenario(au);
  if (cut <= 0 || loop_kind(sc, loop, (StmtList){0}) != LOOP_SERIAL ||
      loop_kind(sc, loop, SLICE(loop->body, cut, loop->body.count)) != LOOP_FREE)
    return;
  auto_try(au, "%s can make its first stores for all trips beforehand", loop->var->name);
  ft_fission(au->s, auto_selector(au, loop->tag->id), FT_AFTER,
             auto_selector(au, loop->body.at[cut - 1]->tag->id));
  auto_keep(au);
}

// Each trip must use just a slice of the array, and the same slice in both halves.
static bool reuses_in_cache(const Auto *au, Stmt *fused, Var *shared) {
  double slices = 0, whole = estimate_footprint(auto_scenario(au), fused, shared);
  EACH (inner, outermost_loops(au->arena, fused->body)) {
    double slice = estimate_footprint(auto_scenario(au), inner, shared);
    if (slice > 3 * whole / loop_typical_trips(auto_scenario(au), fused) + 256)
      return false;
    slices += slice;
  }
  return slices < whole;
}

// Returns the fused loop, or null. With `inner`, that loop of the second nest goes outermost first.
static Stmt *fuse_for(Auto *au, Stmt *first, Stmt *second, Stmt *inner, Var *shared) {
  const Scenario *sc = auto_scenario(au);
  bool was_serial = loop_kind(sc, first, (StmtList){0}) == LOOP_SERIAL &&
                    loop_kind(sc, second, (StmtList){0}) == LOOP_SERIAL;
  auto_try(au, "both nests pass over %s, which does not fit in cache", shared->name);
  const char *outermost = auto_selector(au, (inner ? inner : second)->tag->id);
  if (inner)
    ft_reorder(au->s, FT_LIST(outermost, auto_selector(au, second->tag->id)));
  const char *fused = ft_fuse_with(au->s, auto_selector(au, first->tag->id), outermost,
                                   &(ft_fuse_options){.strict = true});
  Stmt *loop = auto_find(au, selector_id(fused));
  if (loop && ((!was_serial && loop_kind(auto_scenario(au), loop, (StmtList){0}) == LOOP_SERIAL) ||
               !reuses_in_cache(au, loop, shared))) {
    auto_undo(au);
    return NULL;
  }
  return auto_keep(au) ? loop : NULL;
}

// The inner loop of a nest of two that goes down the columns of the array; or null.
static Stmt *loop_down_columns(Arena *a, Stmt *outer, Var *var) {
  Stmt *inner = outer->body.count == 1 ? outer->body.at[0] : NULL;
  if (!inner || inner->kind != FT_STMT_FOR || inner->tag->hidden || var->rank != 2)
    return NULL;
  EACH (use, uses_of(a, inner->body, var))
    if (!expr_uses(use.index.at[0], inner->var) || !expr_uses(use.index.at[1], outer->var))
      return NULL;
  return inner;
}

static Stmt *try_fusion(Auto *au, Stmt *first) {
  Stmt *second = next_neighbour(au, first);
  Var *shared = second ? shared_large_array(au, first, second) : NULL;
  if (!shared || auto_fork(au, format(au->arena, "keep apart #%d", first->tag->id), 2))
    return NULL;
  Stmt *inner = loop_down_columns(au->arena, second, shared);
  return fuse_for(au, first, second, loop_down_columns(au->arena, first, shared) ? NULL : inner,
                  shared);
}

static void fuse_in(Auto *au, StmtList list) {
  EACH (old, outermost_loops(au->arena, list)) {
    Stmt *loop = auto_find(au, old->tag->id);
    if (!loop || loop->tag->hidden || loop->marks.vector_width)
      continue;
    for (Stmt *fused; (fused = try_fusion(au, loop));)
      loop = fused;
    fuse_in(au, loop->body);
  }
}

void rule_fission_fuse(Auto *au) {
  fuse_in(au, auto_func(au)->root->body);
  EACH (id, auto_loop_ids(au))
    if (!auto_is_settled(au, id))
      try_fission(au, auto_find(au, id));
  EACH (id, auto_loop_ids(au))
    if (!auto_is_settled(au, id))
      try_storing_first(au, auto_find(au, id));
}
