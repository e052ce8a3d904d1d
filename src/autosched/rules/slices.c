// Nests that hand large local arrays to each other may never mix the slices along one dimension, as
// the sweeps of a solver never mix its columns. The loop over that dimension then goes outermost in
// each, the nests are fused, and the locals shrink to one slice, which stays in cache.
#include "ast/walk.h"
#include "autosched/memory_bound.h"
#include "cost/cost.h"

typedef struct {
  Var *var;
  int dimension;
  Expr *subscript; // the one that all its accesses have there
  bool varies;
} Slicing;

static void note_index(Slicing *slicing, ExprList index) {
  Expr *subscript = index.at[slicing->dimension];
  slicing->varies |= slicing->subscript && !expr_equal(slicing->subscript, subscript);
  slicing->subscript = subscript;
}

static bool note_load(void *data, Expr *e) {
  if (e->kind == EXPR_LOAD && e->var == ((Slicing *)data)->var)
    note_index(data, e->args);
  return true;
}

static bool note_store(void *data, Stmt *s) {
  if (stmt_is_write(s) && s->var == ((Slicing *)data)->var)
    note_index(data, s->index);
  return true;
}

// The loop of the nest that takes one slice a trip, or null.
static Stmt *slicing_loop(Stmt *nest, Var *var, int dimension) {
  Slicing slicing = {var, dimension};
  walk_stmt(&(Walker){note_store, note_load, .data = &slicing}, nest);
  if (!slicing.subscript || slicing.varies || slicing.subscript->kind != EXPR_SYMBOL)
    return NULL;
  return stmt_find_def(nest, slicing.subscript->var);
}

// A nest between the users that does not use the variable may still use another of the locals.
static Stmt *loop_like(Stmt *nest, Stmt *model) {
  if (expr_equal(nest->begin, model->begin) && expr_equal(nest->end, model->end))
    return nest;
  EACH (inner, nest->body)
    if (inner->kind == FT_STMT_FOR && loop_like(inner, model))
      return loop_like(inner, model);
  return NULL;
}

static void bring_outermost(Auto *au, Stmt *nest, Stmt *loop) {
  StringList order = {0};
  PUSH(au->arena, order, auto_selector(au, loop->tag->id));
  EACH (s, stmt_path(au->arena, nest, loop->tag->id))
    if (s->kind == FT_STMT_FOR && s != loop)
      PUSH(au->arena, order, auto_selector(au, s->tag->id));
  if (order.count > 1)
    ft_reorder(au->s, order.at, order.count);
}

static bool try_slices(Auto *au, StmtList defs, StmtList nests, Var *var, int dimension) {
  StmtList loops = {0};
  EACH (nest, nests) {
    Stmt *loop = stmts_use(STMTS(nest), var) ? slicing_loop(nest, var, dimension)
                                             : loop_like(nest, loops.at[0]);
    if (!loop || loop->tag->hidden || loop_typical_trips(auto_scenario(au), loop) < 2 * au->threads)
      return false;
    PUSH(au->arena, loops, loop);
  }
  auto_try(au,
           "%d nests keep the slices along %s apart, so one slice at a time goes through them all",
           nests.count, loops.at[0]->var->name);
  for (int i = 0; i < nests.count; i++)
    bring_outermost(au, nests.at[i], loops.at[i]);
  const char *fused = auto_selector(au, loops.at[0]->tag->id);
  EACH (loop, SLICE(loops, 1, loops.count))
    fused = ft_fuse_with(au->s, fused, auto_selector(au, loop->tag->id),
                         &(ft_fuse_options){.strict = true});
  EACH (def, defs) {
    if (ft_schedule_status(au->s) || def->kind != FT_STMT_VAR_DEF || !def->var->rank ||
        !stmts_write(nests, def->var))
      continue;
    ft_privatize(au->s, fused, auto_selector(au, def->tag->id));
    if (def->var != var)
      ft_schedule_clear(au->s);
  }
  return auto_keep(au);
}

// The nests from the first that uses the local to the last, as long as only declarations part them.
static StmtList nests_using(const Auto *au, StmtList list, Var *var) {
  int first = 0, end = list.count;
  while (first < end && !stmts_use(SLICE(list, first, first + 1), var))
    first++;
  while (first < end && !stmts_use(SLICE(list, end - 1, end), var))
    end--;
  StmtList nests = {0};
  EACH (s, SLICE(list, first, end)) {
    if (s->kind == FT_STMT_VAR_DEF)
      continue;
    if (s->kind != FT_STMT_FOR || stmts_have_marks(STMTS(s)) || !does_little_per_byte(au, s))
      return (StmtList){0};
    PUSH(au->arena, nests, s);
  }
  return nests;
}

// The local with the most nests goes first, since those of the others tend to lie among them.
static bool try_list(Auto *au, StmtList list) {
  Var *widest = NULL;
  StmtList nests = {0};
  EACH (def, list) {
    if (def->kind != FT_STMT_VAR_DEF || def->var->rank < 2 || def->tag->hidden ||
        def->tag->derivation)
      continue;
    scenario_spend(auto_scenario(au), (int64_t)EFFORT_OF_VISIT * list.count);
    StmtList own = nests_using(au, list, def->var);
    double bytes = 0;
    EACH (nest, own)
      bytes += estimate_footprint(auto_scenario(au), nest, def->var);
    if (own.count > nests.count && bytes > 2 * (double)au->target->l2_bytes) {
      widest = def->var;
      nests = own;
    }
  }
  for (int d = 0; nests.count > 1 && d < widest->rank - 1; d++)
    if (try_slices(au, list, nests, widest, d))
      return true;
  EACH (s, list)
    if (!s->marks.vector_width && (try_list(au, s->body) || try_list(au, s->orelse)))
      return true;
  return false;
}

void fuse_slices(Auto *au) {
  for (int round = 0; round < 8 && try_list(au, auto_func(au)->root->body); round++)
    ;
}
