// The loops of a software pipeline. With S stages and N trips, step k runs stage s of trip k - s:
//
//     fill     k in [0, S - 1)                  each stage if 0 <= k - s < N
//     kernel   k in [S - 1, N)                  every stage
//     drain    k in [max(N, S - 1), N + S - 1)  each stage if k - s < N
//
// That is right for every N. A step runs its operations by relative cycle, oldest trip first, so
// all instances run in the order of their times, which keeps every dependence of the schedule.
//
// Several trips are alive at once, and each needs its own locals. A scalar gets a variable for each
// stage that it lives through, and moves on to the next after each step. An array gets as many
// copies as start within its lifetime, and trip i uses copy i mod that.
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/loops/pipeline.h"
#include "schedule/rewrite/loop_bounds.h"
#include "schedule/storage/variable.h"
#include "support/number.h"

typedef struct {
  Var *old;
  VarList fresh;   // a scalar's variables, youngest first; or the one array
  int first_stage; // of a scalar
  int copies;      // of an array
} Rotation;

typedef struct {
  Step *step;
  const Pipeline *pipeline;
  int stages;
  Expr *trips;
  IntList order; // of the operations within a step
  LIST(Rotation) rotations;
  StmtList out;
} Generator;

typedef enum { FILL, KERNEL, DRAIN } Part;

static int cycle_of(const Generator *g, int operation) {
  return g->pipeline->graph->operations.at[operation].cycle;
}

static void order_operations(Generator *g) {
  int ii = g->pipeline->graph->ii;
  for (int i = 0; i < g->pipeline->operations.count; i++) {
    int place = g->order.count, cycle = cycle_of(g, i);
    PUSH(g->step->scratch, g->order, i);
    for (; place > 0; place--) {
      int other = cycle_of(g, g->order.at[place - 1]);
      if (other % ii < cycle % ii || (other % ii == cycle % ii && other >= cycle))
        break;
      g->order.at[place] = g->order.at[place - 1];
    }
    g->order.at[place] = i;
  }
}

static void rotate_scalar(Generator *g, Stmt *def, int first_stage, int last_stage) {
  Arena *a = g->step->arena;
  Rotation r = {def->var, .first_stage = first_stage};
  for (int age = 0; age <= last_stage - first_stage; age++) {
    struct ft_stmt slot = *def;
    if (age) {
      const char *name = step_fresh_name(g->step, format(a, "%s_%d", def->var->name, age));
      slot.var = var_new(a, VAR_LOCAL, name, def->var->type, 0);
      slot.tag = tag_hidden(&g->step->tags, def->tag);
    }
    slot.promises = (PromiseList){0};
    PUSH(a, r.fresh, slot.var);
    PUSH(a, g->out, stmt_new(a, slot));
    // Values move on even in steps where no trip has set them.
    if (last_stage > first_stage)
      PUSH(a, g->out,
           stmt_store(a, tag_hidden(&g->step->tags, def->tag), slot.var, (ExprList){0},
                      expr_const(a, slot.var->type, (Value){0})));
  }
  PUSH(a, g->rotations, r);
}

// An extent that is enough for every trip, and can be evaluated before the loop.
static Expr *lasting_extent(Generator *g, Stmt *def, Expr *extent) {
  Arena *a = g->step->arena;
  Stmt *loop = g->pipeline->loop;
  int64_t most = expr_interval(a, step_facts(g->step, def), extent).high;
  if (most <= INT32_MAX && expr_uses(extent, loop->var))
    return expr_int(a, max64(most, 0));
  Expr *bound = bound_over_loops(a, extent, STMTS(loop), true);
  if (!bound || !expr_is_speculable(bound))
    refuse(g->step, FT_UNSUPPORTED, def, "no size for `%s` is known to do for every trip",
           def->var->name);
  return expr_max(a, bound, expr_int(a, 0));
}

static void rotate_array(Generator *g, Stmt *def, int needed, int buffers) {
  Arena *a = g->step->arena;
  if (buffers && buffers < needed)
    refuse(g->step, FT_ILLEGAL, def, "`%s` is live in %d trips at once, so it needs %d buffers",
           def->var->name, needed, needed);
  Rotation r = {def->var, .copies = buffers ? buffers : needed};
  struct ft_stmt wide = *def;
  wide.index = (ExprList){0};
  wide.promises = (PromiseList){0};
  if (r.copies > 1) {
    wide.var = var_new(a, VAR_LOCAL, def->var->name, def->var->type, def->var->rank + 1);
    PUSH(a, wide.index, expr_int(a, r.copies));
  }
  EACH (extent, def->index)
    PUSH(a, wide.index, lasting_extent(g, def, extent));
  PUSH(a, r.fresh, wide.var);
  PUSH(a, g->rotations, r);
  PUSH(a, g->out, stmt_new(a, wide));
  require_fit(g->step, LAST(g->out));
}

static void declare_local(Generator *g, Stmt *def, int buffers) {
  const Pipeline *p = g->pipeline;
  int first = MAX_CYCLE, last = 0, ii = p->graph->ii;
  for (int i = 0; i < p->operations.count; i++) {
    if (stmts_use(SLICE(p->operations, i, i + 1), def->var)) {
      first = (int)min64(first, cycle_of(g, i));
      last = (int)max64(last, cycle_of(g, i));
    }
  }
  first = (int)min64(first, last);
  if (def->var->rank)
    rotate_array(g, def, (int)ceil_div(last - first + 1, ii), buffers);
  else
    rotate_scalar(g, def, first / ii, last / ii);
}

static ExprList in_copy(Arena *a, ExprList index, void *copy) {
  ExprList longer = {0};
  PUSH(a, longer, copy);
  APPEND(a, longer, index);
  return longer;
}

// One operation, for the trip that is at its stage.
static StmtList instance(Generator *g, int operation, Expr *trip, const char *derivation) {
  Arena *a = g->step->arena;
  const Pipeline *p = g->pipeline;
  int stage = cycle_of(g, operation) / p->graph->ii;
  StmtList list = SLICE(p->operations, operation, operation + 1);
  EACH (r, g->rotations) {
    if (!stmts_use(list, r.old))
      continue;
    if (r.copies > 1)
      list = stmts_redirect(a, list, r.old, r.fresh.at[0], in_copy,
                            (void *)expr_floor_mod(a, trip, r.copies));
    else if (!r.copies && stage > r.first_stage)
      list = stmts_redirect(a, list, r.old, r.fresh.at[stage - r.first_stage], NULL, NULL);
  }
  list = loop_body_at(a, stmt_with_body(a, p->loop, list), loop_value(a, p->loop, trip));
  return stmts_clone(&g->step->tags, list, derivation);
}

static StmtList make_step(Generator *g, Part part, Expr *k, const char *derivation) {
  Arena *a = g->step->arena;
  Tags *tags = &g->step->tags;
  Tag *near = g->pipeline->loop->tag;
  StmtList body = {0};
  EACH (operation, g->order) {
    int stage = cycle_of(g, operation) / g->pipeline->graph->ii;
    if ((part == FILL && stage == g->stages - 1) || (part == DRAIN && stage == 0))
      continue;
    Expr *trip = expr_offset(a, k, -stage);
    Expr *exists = part == KERNEL ? NULL : expr_compare(a, FT_OP_LT, trip, g->trips);
    if (part == FILL && stage)
      exists = expr_and(a, expr_compare(a, FT_OP_GE, k, expr_int(a, stage)), exists);
    APPEND(a, body, stmts_guarded(tags, near, exists, instance(g, operation, trip, derivation)));
  }
  EACH (r, g->rotations)
    for (int age = r.fresh.count - 1; age > 0; age--)
      PUSH(a, body,
           stmt_store(a, tag_hidden(tags, near), r.fresh.at[age], (ExprList){0},
                      expr_load(a, r.fresh.at[age - 1], (ExprList){0})));
  return body;
}

static Stmt *make_part(Generator *g, Part part) {
  static const char *const derivations[] = {"pipeline.fill", "pipeline.kernel", "pipeline.drain"};
  if (part != KERNEL && g->stages == 1)
    return NULL;
  Arena *a = g->step->arena;
  Stmt *old = g->pipeline->loop;
  Expr *full = expr_int(a, g->stages - 1);
  Expr *begins[] = {expr_int(a, 0), full, expr_max(a, g->trips, full)};
  Expr *ends[] = {full, g->trips, expr_add(a, g->trips, full)};
  struct ft_stmt loop = *old;
  loop.tag = tag_derive(&g->step->tags, derivations[part], old->tag, NULL);
  loop.var = var_iterator(a, old->var->name);
  loop.begin = begins[part];
  loop.end = ends[part];
  loop.step = 1;
  loop.marks = part == KERNEL ? old->marks : (LoopMarks){0};
  loop.body = make_step(g, part, expr_symbol(a, loop.var), derivations[part]);
  PUSH(a, g->out, stmt_new(a, loop));
  return LAST(g->out);
}

void pipeline_generate(Step *step, const Pipeline *p, int buffers) {
  Generator g = {step, p, modulo_stages(p->graph), loop_trips(step->arena, p->loop)};
  order_operations(&g);
  EACH (def, p->locals)
    declare_local(&g, def, buffers);
  for (Part part = FILL; part <= DRAIN; part++)
    step_result(step, make_part(&g, part));
  step_replace(step, p->loop, g.out);
}
