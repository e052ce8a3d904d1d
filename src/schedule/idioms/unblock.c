// unblock: a loop over blocks, and the loops inside it that run across one block, become one loop
// over the elements. A local array with an entry for each element of a block loses that dimension.
// What stood outside the inner loops is repeated for each element, so it may only set the block's
// own locals. Each element keeps the order of its work, but the elements of a block no longer take
// turns; so the new loop must carry no dependence, apart from reductions that commute.
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/idioms/idioms.h"
#include "schedule/legal.h"
#include "schedule/rewrite/loop_bounds.h"

#include <ft/idioms.h>

// A local array that has an entry for each element.
typedef struct {
  Var *old, *shrunk;
  int dim;
} PerElement;

typedef struct {
  Arena *arena;
  Step *step;
  Stmt *loop;
  int64_t size;
  Expr *origin;    // the first element of the block
  StmtList across; // the loops over its elements
  LIST(PerElement) arrays;
  StmtList clearing; // the stores that first set such an array to one constant
  Expr *element;     // the new iterator
  Stmt *inside;      // the one of `across` that is being rewritten, or null
} Blocks;

typedef struct {
  Arena *arena;
  Var *outer, *inner;
  int64_t scale; // of `outer` against `inner`
  bool found;
} Pairing;

static void find_pair_in(Pairing *p, ExprList index) {
  EACH (e, index) {
    int64_t outer, inner;
    p->found |= expr_is_linear_in(p->arena, e, p->outer, &outer, NULL) &&
                expr_is_linear_in(p->arena, e, p->inner, &inner, NULL) && inner &&
                outer % inner == 0 && outer / inner == p->scale;
    if (e->kind == EXPR_OP && op_divides(e->op)) // a position that is cut into row and column
      find_pair_in(p, e->args);
  }
}

static bool find_pair_in_load(void *p, Expr *e) {
  if (e->kind == EXPR_LOAD)
    find_pair_in(p, e->args);
  return true;
}

static bool find_pair_in_store(void *p, Stmt *s) {
  find_pair_in(p, s->index);
  return true;
}

// The constant among the bounds of a loop's trips, or 0.
static int64_t full_trips(Arena *a, Stmt *s) {
  int64_t trips;
  if (s->kind == FT_STMT_FOR && s->step == 1)
    EACH (end, least_of(a, s->end))
      if (expr_is_int(simplify_expr(a, NULL, expr_sub(a, end, s->begin)), &trips) && trips > 1)
        return trips;
  return 0;
}

// Whether the inner loop starts at the block, or its iterator is added to the block's start.
static bool runs_across(Arena *a, Stmt *loop, Stmt *s) {
  int64_t size = full_trips(a, s), start;
  if (!size || (loop->step != 1 && loop->step != size))
    return false;
  Pairing p = {a, loop->var, s->var, size / loop->step};
  if (expr_uses(s->begin, loop->var))
    return expr_is_linear_in(a, s->begin, loop->var, &start, NULL) && start == p.scale;
  walk_stmts(&(Walker){find_pair_in_store, find_pair_in_load, .data = &p}, s->body);
  return p.found;
}

int64_t block_size(Arena *a, Stmt *loop) {
  EACH (s, stmts_flatten(a, loop->body))
    if (runs_across(a, loop, s))
      return full_trips(a, s);
  return 0;
}

static bool is_offset_in(Arena *a, Stmt *across, Expr *e) {
  Expr *offset = expr_sub(a, expr_symbol(a, across->var), across->begin);
  return expr_is(simplify_expr(a, NULL, expr_sub(a, e, offset)), 0);
}

static const PerElement *per_element(const Blocks *b, Var *var) {
  for (int i = 0; i < b->arrays.count; i++)
    if (b->arrays.at[i].old == var)
      return &b->arrays.at[i];
  return NULL;
}

// The dimension of a store in `across` whose subscript is the place in the block, or -1.
static int dimension_along(Arena *a, Stmt *across, Stmt *store) {
  for (int d = 0; stmt_is_write(store) && d < store->index.count; d++)
    if (is_offset_in(a, across, store->index.at[d]))
      return d;
  return -1;
}

static void note_arrays(Blocks *b, Stmt *across) {
  Arena *a = b->arena;
  EACH (s, stmts_flatten(a, across->body)) {
    int dim = dimension_along(a, across, s);
    Var *var = s->var;
    if (dim >= 0 && stmt_find_def(b->loop, var) && !stmt_find_def(across, var) &&
        !per_element(b, var))
      PUSH(a, b->arrays,
           (PerElement){var, var_new(a, VAR_LOCAL, var->name, var->type, var->rank - 1), dim});
  }
}

// A loop that only clears such an array does not mention the block.
static bool fills_array(const Blocks *b, Stmt *loop) {
  EACH (s, stmts_flatten(b->arena, loop->body)) {
    const PerElement *array = per_element(b, s->var);
    if (array && dimension_along(b->arena, loop, s) == array->dim)
      return true;
  }
  return false;
}

// Adds the stores of `s`, if it does nothing but store `*value` in the array.
static bool only_clears(Blocks *b, Stmt *s, Var *var, Expr **value) {
  StmtList stores = {0};
  EACH (inner, stmts_flatten(b->arena, STMTS(s))) {
    if (inner->kind == FT_STMT_FOR)
      continue;
    if (inner->kind != FT_STMT_STORE || inner->var != var || inner->value->kind != EXPR_CONST ||
        (*value && !expr_equal(*value, inner->value)))
      return false;
    *value = inner->value;
    PUSH(b->arena, stores, inner);
  }
  APPEND(b->arena, b->clearing, stores);
  return true;
}

// An initialiser such as `{0}` names single entries. Setting the others too does no harm, as long
// as nothing else has been stored yet.
static void find_clearing(Blocks *b, StmtList list) {
  Var *declared = NULL;
  Expr *value = NULL;
  EACH (s, list) {
    if (declared && only_clears(b, s, declared, &value))
      continue;
    declared = s->kind == FT_STMT_VAR_DEF ? s->var : NULL;
    value = NULL;
    find_clearing(b, s->body);
    find_clearing(b, s->orelse);
  }
}

static void find_loops_across(Blocks *b) {
  Arena *a = b->arena;
  StmtList all = stmts_flatten(a, b->loop->body);
  EACH (s, all)
    if (full_trips(a, s) == b->size && runs_across(a, b->loop, s))
      note_arrays(b, s);
  EACH (s, all)
    if (full_trips(a, s) == b->size && (runs_across(a, b->loop, s) || fills_array(b, s)))
      PUSH(a, b->across, s);
}

static _Noreturn void refuse_shape(const Blocks *b, Stmt *at, const char *what) {
  refuse(b->step, FT_UNSUPPORTED, at, "`%s` does not treat the elements of a block alike: %s",
         step_name(b->step, b->loop), what);
}

// The element before which a loop across a short last block stops; null if all blocks are whole.
static Expr *limit_of(const Blocks *b, Stmt *across) {
  Arena *a = b->arena;
  Expr *limit = NULL;
  EACH (end, least_of(a, across->end)) {
    Expr *trips = simplify_expr(a, NULL, expr_sub(a, end, across->begin));
    Expr *last = simplify_expr(a, NULL, expr_add(a, b->origin, trips));
    if (!expr_is(trips, b->size))
      limit = limit ? expr_min(a, limit, last) : last;
  }
  return limit;
}

static Expr *common_limit(const Blocks *b) {
  Expr *limit = limit_of(b, b->across.at[0]);
  EACH (s, b->across) {
    Expr *own = limit_of(b, s);
    if (!own != !limit || (own && !expr_equal(own, limit)))
      refuse_shape(b, s, "its inner loops stop at different elements");
  }
  if (limit && !can_precede_loop(b->arena, b->step->func, b->loop, limit))
    refuse_shape(b, b->across.at[0], "where they stop is not known before it");
  return limit;
}

static ExprList without(Arena *a, ExprList list, int position) {
  ExprList rest = LIST_COPY(a, SLICE(list, 0, position));
  APPEND(a, rest, SLICE(list, position + 1, list.count));
  return rest;
}

static ExprList own_entry(const Blocks *b, const PerElement *array, ExprList index) {
  if (!b->inside || !is_offset_in(b->arena, b->inside, index.at[array->dim]))
    refuse_shape(b, b->loop, format(b->arena, "they share entries of `%s`", array->old->name));
  return without(b->arena, index, array->dim);
}

static Expr *shrink_load(const Rewriter *r, Expr *e) {
  const Blocks *b = r->data;
  const PerElement *array = e->kind == EXPR_LOAD ? per_element(b, e->var) : NULL;
  if (e->kind == EXPR_ADDRESS)
    refuse_shape(b, b->loop, "it takes an address");
  return array ? expr_load(r->arena, array->shrunk, own_entry(b, array, e->args)) : e;
}

static void check_store(const Blocks *b, Stmt *s) {
  bool is_local = stmt_find_def(b->loop, s->var);
  if (b->inside ? is_local && !stmt_find_def(b->inside, s->var) : !is_local)
    refuse_shape(b, s, format(b->arena, "`%s` is set once for all of them", s->var->name));
}

static void open_blocks(const Rewriter *r, Stmt *s, StmtList *out) {
  Arena *a = r->arena;
  Blocks *b = r->data;
  if (s->marks.parallel || s->marks.vector_width || s->marks.unroll || stmt_is_jump(s) ||
      s->kind == FT_STMT_MATMUL || s->promises.count)
    refuse(b->step, FT_UNSUPPORTED, s, "a block may hold no mark, jump or `ft_no_deps`");
  if (CONTAINS(b->across, s)) {
    if (b->inside)
      refuse_shape(b, s, "one loop across the block is inside another");
    b->inside = s;
    Stmt *rewritten = stmt_with_body(a, s, rewrite_stmts(r, s->body));
    b->inside = NULL;
    APPEND(a, *out,
           loop_body_at(a, rewritten, expr_add(a, s->begin, expr_sub(a, b->element, b->origin))));
    return;
  }
  const PerElement *array = per_element(b, s->var);
  if (stmt_is_write(s) && !array)
    check_store(b, s);
  bool names_entry = stmt_is_write(s) && !CONTAINS(b->clearing, s);
  s = rewrite_parts(r, s);
  if (array) {
    struct ft_stmt shrunk = *s;
    shrunk.var = array->shrunk;
    shrunk.index = names_entry ? own_entry(b, array, s->index) : without(a, s->index, array->dim);
    s = stmt_new(a, shrunk);
  }
  PUSH(a, *out, s);
}

static Stmt *loop_over_elements(Blocks *b) {
  Arena *a = b->arena;
  Stmt *loop = b->loop;
  Facts *facts = step_facts(b->step, loop);
  Expr *limit = common_limit(b);
  struct ft_stmt s = *loop;
  s.tag = tag_derive(&b->step->tags, "unblock", loop->tag, NULL);
  s.var = b->element->var;
  s.step = 1;
  s.begin = simplify_expr(a, facts, expr_substitute(a, b->origin, loop->var, loop->begin));
  s.end = expr_add(a, s.begin, expr_scale(a, loop_trips(a, loop), b->size));
  s.end = simplify_expr(a, facts, limit ? expr_min(a, limit, s.end) : s.end);
  s.body = simplify_exprs_in(
      a, facts, rewrite_stmts(&(Rewriter){a, b, shrink_load, open_blocks}, loop->body));
  if (stmts_use(s.body, loop->var))
    refuse_shape(b, loop, "it uses the block's start apart from the place in the block");
  if (stmts_change(loop->body, s.end) || stmts_have_effects(loop->body))
    refuse(b->step, FT_UNSUPPORTED, loop, "the body has an effect, or changes the loop's start");
  return stmt_new(a, s);
}

// Old C declares the scalars of all its loops at the top of the function.
static Stmt *with_own_scalars(Step *step, Stmt *loop) {
  step_replace(step, loop, STMTS(without_unread_stores(step->arena, step->func, loop)));
  step_privatize(step, loop);
  EACH (s, stmts_flatten(step->scratch, step_current(step, loop)->body))
    if (s->kind == FT_STMT_FOR)
      step_privatize(step, s);
  return step_current(step, loop);
}

static void unblock(Step *step) {
  Arena *a = step->arena;
  Stmt *loop = step->args[0].stmt;
  if (loop->marks.parallel || loop->marks.vector_width || loop->marks.unroll)
    refuse(step, FT_UNSUPPORTED, loop, "a marked loop cannot be unblocked");
  loop = with_own_scalars(step, loop);
  Blocks b = {a, step, loop, block_size(a, loop)};
  if (!b.size)
    refuse(step, FT_UNSUPPORTED, loop, "no loop in `%s` runs across a block of constant size",
           step_name(step, loop));
  b.origin = expr_scale(a, expr_symbol(a, loop->var), b.size / loop->step);
  b.element = expr_symbol(a, var_iterator(a, loop->var->name));
  find_loops_across(&b);
  find_clearing(&b, loop->body);
  Stmt *result = loop_over_elements(&b);
  step_replace(step, loop, STMTS(result));
  DependenceQuery query = carried_by(step->scratch, step->func, result, step->fp);
  query.ignore_reductions = true;
  require_no_dependence(step, query, "the iterations are those of the loop over the elements");
  step_result(step, result);
}

Primitive unblock_step = {
    .name = "unblock",
    .help = "Makes one loop of a loop over blocks and the loops inside it that run across a block.",
    .params = {{"loop", ARG_LOOP}},
    .results = {"loop"},
    .run = unblock,
};

const char *ft_unblock(ft_schedule *s, const char *loop) {
  return APPLY(s, unblock, {loop}).at[0];
}
