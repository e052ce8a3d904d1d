#include "schedule/stages/chain.h"

#include "analysis/proof.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "cost/scenario.h"
#include "program/print.h"
#include "schedule/legal.h"
#include "schedule/rewrite/loop_bounds.h"
#include "support/number.h"

enum { LINE_BYTES = 64, FASTEST_PACE = 1 << 24 };

// The statements --------------------------------------------------------------------------------

static StmtList run_around(Step *step, StmtList loops) {
  StmtList first = step_path(step, loops.at[0]);
  int depth = first.count - 1;
  EACH (loop, loops) {
    StmtList path = step_path(step, loop);
    int shared = 0;
    while (shared < depth && shared < path.count - 1 && path.at[shared] == first.at[shared])
      shared++;
    depth = shared;
  }
  StmtList siblings = stmt_siblings(first.at[depth - 1], first.at[depth]);
  int begin = siblings.count, end = 0;
  EACH (loop, loops) {
    int position = INDEX_OF(siblings, step_path(step, loop).at[depth]);
    if (position < 0)
      refuse(step, FT_INVALID, loop, "the loops lie in different branches");
    begin = (int)min64(begin, position);
    end = (int)max64(end, position + 1);
  }
  return SLICE(siblings, begin, end);
}

static void add_loop(Chain *chain, Stmt *loop) {
  Step *step = chain->step;
  if (loop->step != 1)
    refuse(step, FT_UNSUPPORTED, loop, "`%s` does not count up by 1", step_name(step, loop));
  if (chain->loops.count && stmt_find(LAST(chain->loops)->loop, loop->tag->id))
    refuse(step, FT_INVALID, loop, "one loop lies inside another");
  PUSH(step->scratch, chain->loops, MAKE(step->scratch, ChainLoop, loop, chain->stages.count));
}

static void require_movable(const Chain *chain, Stmt *s) {
  Step *step = chain->step;
  bool clashes = false;
  EACH (var, vars_written(step->scratch, STMTS(s)))
    clashes |= stmts_use(chain->stages, var);
  EACH (var, vars_read(step->scratch, STMTS(s)))
    clashes |= stmts_write(chain->stages, var);
  if (clashes)
    refuse(step, FT_UNPROVED, s, "`%s` stands between the loops, and cannot go before them",
           print_stmt_head(step->scratch, s));
}

// A test of what malloc gave is one that never holds.
bool stmt_is_barrier(Stmt *s) {
  bool never_runs = s->kind == FT_STMT_IF && expr_is(s->cond, 0) && !s->orelse.count;
  return !never_runs && (stmts_have_effects(STMTS(s)) || stmts_jump_out(STMTS(s)));
}

static void sort_statements(Chain *chain, StmtList loops) {
  Step *step = chain->step;
  EACH (s, chain->run) {
    int before = chain->loops.count;
    EACH (inner, stmts_flatten(step->scratch, STMTS(s)))
      if (CONTAINS(loops, inner))
        add_loop(chain, inner);
    if (chain->loops.count > before) {
      PUSH(step->scratch, chain->stages, s);
    } else {
      require_movable(chain, s);
      PUSH(step->scratch, chain->others, s);
    }
  }
  EACH (s, chain->run)
    if (stmt_is_barrier(s))
      refuse(step, FT_UNSUPPORTED, s,
             "the stages hold an assertion, a call with effects or a jump out of them");
}

// The arrays ------------------------------------------------------------------------------------

static ReachSite site_of(const Chain *chain, Touch touch) {
  Step *step = chain->step;
  return (ReachSite){step->scratch, chain->stages, touch.by->loop->var,
                     step_facts(step, touch.use.stmt)};
}

// Returns what is wrong, or null.
static const char *find_rows(const Chain *chain, ChainArray *array) {
  Step *step = chain->step;
  ReachSite site = site_of(chain, array->touches.at[0]);
  Reach first = {0};
  while (array->dim < array->var->rank &&
         !reach_guess(&site, array->touches.at[0].use.index.at[array->dim], &first))
    array->dim++;
  if (array->dim == array->var->rank)
    return format(step->scratch, "none of its subscripts advances with `%s`",
                  step_name(step, array->touches.at[0].by->loop));
  array->rest = first.rest;
  for (int i = 0; i < array->touches.count; i++) {
    Touch *touch = &array->touches.at[i];
    Expr *subscript = touch->use.index.at[array->dim];
    site = site_of(chain, *touch);
    if (!reach_guess(&site, subscript, &touch->reach) ||
        !expr_is(
            simplify_expr(site.arena, NULL, expr_sub(site.arena, touch->reach.rest, first.rest)),
            0) ||
        !reach_prove(&site, step->func, touch->use.stmt, subscript, &touch->reach))
      return format(step->scratch, "its subscript `%s` does not keep pace with `%s`",
                    print_expr(step->scratch, subscript), step_name(step, touch->by->loop));
  }
  return NULL;
}

// The declaration of a local if nothing but one run of the stages can see its values.
static Stmt *private_def(const Chain *chain, Var *var, int uses) {
  Step *step = chain->step;
  Stmt *def = var->kind == VAR_LOCAL ? stmt_find_def(step->func->root, var) : NULL;
  if (!def || stmts_declare(chain->stages, var))
    return def;
  StmtList scope = var_scope(step, def), path = step_path(step, chain->stages.at[0]);
  EACH (extent, def->index)
    if (stmts_change(scope, extent))
      return NULL;
  if (uses_of(step->scratch, scope, var).count > uses || address_taken(scope, var))
    return NULL;
  bool is_repeated = false;
  EACH (s, SLICE(path, step_path(step, def).count - 1, path.count - 1))
    is_repeated |= stmt_is_loop(s);
  return is_repeated && !reads_are_covered(step->scratch, step->func, chain->run, var) ? NULL : def;
}

static void add_array(Chain *chain, Var *var) {
  Step *step = chain->step;
  Arena *a = step->scratch;
  ChainArray *array = MAKE(a, ChainArray, var);
  EACH (by, chain->loops)
    EACH (use, uses_of(a, by->loop->body, var))
      PUSH(a, array->touches, (Touch){by, use});
  int uses = uses_of(a, chain->stages, var).count;
  require_unshared(step, chain->stages, var);
  if (uses > array->touches.count)
    refuse(step, FT_UNPROVED, chain->stages.at[0],
           "the loops write `%s`, which is also used between them or in their bounds", var->name);
  array->is_handed_on = array->touches.at[0].by != LAST(array->touches).by;
  array->why = find_rows(chain, array);
  array->def = private_def(chain, var, uses);
  PUSH(a, chain->arrays, array);
}

static void find_arrays(Chain *chain) {
  Arena *a = chain->step->scratch;
  VarList seen = {0};
  EACH (by, chain->loops)
    EACH (var, vars_written(a, by->loop->body))
      if (!CONTAINS(seen, var) && !stmt_find_def(by->loop, var)) {
        PUSH(a, seen, var);
        add_array(chain, var);
      }
  EACH (var, vars_written(a, chain->stages))
    if (!CONTAINS(seen, var) && !stmts_declare(chain->stages, var))
      refuse(chain->step, FT_UNPROVED, chain->stages.at[0],
             "`%s` is written outside the loops that are given", var->name);
}

// The paces -------------------------------------------------------------------------------------

static void lengthen_period(const Chain *chain, int64_t factor) {
  bool is_too_long = false;
  EACH (by, chain->loops)
    is_too_long |= (by->pace *= factor) > FASTEST_PACE;
  EACH (array, chain->arrays)
    is_too_long |= (array->pace *= factor) > FASTEST_PACE;
  if (is_too_long)
    refuse(chain->step, FT_LIMIT, NULL, "a piece may have at most %d trips or rows", FASTEST_PACE);
}

// Sets `*pace` to the `*known` one times a fraction, in a longer period if that is not whole.
static void follow(const Chain *chain, int64_t *pace, const int64_t *known, int64_t times,
                   int64_t over) {
  lengthen_period(chain, over / gcd64(over, *known * times));
  *pace = *known * times / over;
  lengthen_period(chain, 1);
}

static void spread_paces(const Chain *chain) {
  for (bool spreads = true; spreads;) {
    spreads = false;
    EACH (array, chain->arrays)
      EACH (touch, SLICE(array->touches, 0, array->why ? 0 : array->touches.count)) {
        if (!array->pace == !touch.by->pace)
          continue;
        spreads = true;
        if (array->pace)
          follow(chain, &touch.by->pace, &array->pace, touch.reach.divisor, touch.reach.slope);
        else
          follow(chain, &array->pace, &touch.by->pace, touch.reach.slope, touch.reach.divisor);
      }
  }
}

static void find_paces(const Chain *chain, int64_t trips) {
  for (int k = chain->loops.count - 1; k >= 0; k--)
    if (!chain->loops.at[k]->pace) {
      chain->loops.at[k]->pace = LAST(chain->loops)->pace ? LAST(chain->loops)->pace : 1;
      spread_paces(chain);
    }
  lengthen_period(chain, ceil_div(trips, LAST(chain->loops)->pace));
  EACH (array, chain->arrays)
    EACH (touch, array->touches)
      if (!array->why && array->pace * touch.reach.divisor != touch.by->pace * touch.reach.slope)
        array->why = "the loops go through it at paces that drift apart";
}

static bool writes_outer_scalar(Arena *a, Stmt *loop) {
  EACH (var, vars_written(a, loop->body))
    if (!var->rank && !stmt_find_def(loop, var))
      return true;
  return false;
}

Chain chain_of(Step *step, StmtList loops, Stmt *around, int64_t trips) {
  StmtList current = {0};
  EACH (loop, loops)
    if (writes_outer_scalar(step->scratch, loop))
      step_privatize(step, step_current(step, loop));
  EACH (loop, loops)
    PUSH(step->scratch, current, step_current(step, loop));
  StmtList covered = LIST_COPY(step->scratch, current);
  if (around && around->kind == FT_STMT_FUNC)
    refuse(step, FT_INVALID, NULL, "no loop can go around the root");
  if (around)
    PUSH(step->scratch, covered, around);
  Chain chain = {step, run_around(step, covered)};
  sort_statements(&chain, current);
  require_testable(step, chain.run);
  find_arrays(&chain);
  find_paces(&chain, trips);
  return chain;
}

// For the steps ---------------------------------------------------------------------------------

void refuse_rowless(const Chain *chain, const ChainArray *array) {
  refuse(chain->step, FT_UNPROVED, array->touches.at[0].use.stmt,
         "`%s` cannot be cut into rows: %s", array->var->name, array->why);
}

void require_near(const Chain *chain, Stretch stretch) {
  if (!stretch_holds((Stretch){-FASTEST_PACE, FASTEST_PACE}, stretch) ||
      !stretch_holds((Stretch){-FASTEST_PACE, FASTEST_PACE}, (Stretch){stretch.end, stretch.begin}))
    refuse(chain->step, FT_LIMIT, NULL, "the stages lie more than %d trips apart", FASTEST_PACE);
}

bool touch_reads(Touch touch) {
  return touch.use.load || touch.use.stmt->kind == FT_STMT_REDUCE_TO;
}

bool touch_writes(Touch touch) {
  return !touch.use.load;
}

Stretch rows_in_use(const ChainArray *array) {
  Stretch rows = {INT64_MAX, INT64_MIN};
  EACH (touch, array->touches)
    rows = stretch_hull(rows, rows_touched(touch.reach, touch.by->trips));
  return rows;
}

Stmt *def_with_rows(Arena *a, const ChainArray *array, Stmt *def, int64_t rows) {
  struct ft_stmt fields = *def;
  fields.index = LIST_COPY(a, def->index);
  fields.index.at[array->dim] = expr_int(a, max64(rows, 1));
  int64_t line = LINE_BYTES / (int64_t)ft_type_size(def->var->type), length;
  bool is_short = expr_is_int(LAST(fields.index), &length) && length < 4 * line;
  bool is_padded =
      expr_is_op(LAST(fields.index), FT_OP_MUL) && expr_is(LAST(LAST(fields.index)->args), line);
  // Rows that are an odd number of lines apart fall into different sets of a cache.
  if (def->var->rank > 1 && !is_short && !is_padded) {
    Expr *lines = expr_ceil_div(a, LAST(fields.index), line);
    LAST(fields.index) =
        expr_scale(a, expr_is_int(lines, &length) ? expr_int(a, length | 1) : lines, line);
  }
  fields.memory = def->memory == FT_MEM_STACK ? FT_MEM_AUTO : def->memory;
  return stmt_new(a, fields);
}

StmtList loop_part(Tags *tags, Stmt *loop, Expr *start, int64_t begin, int64_t end) {
  Arena *a = tags->arena;
  if (end - begin == 1 && !loop_is_marked(loop)) {
    Expr *trip = expr_offset(a, start, begin);
    Expr *exists = expr_and(a, expr_compare(a, FT_OP_GE, trip, loop->begin),
                            expr_compare(a, FT_OP_LT, trip, loop->end));
    return stmts_guarded(tags, loop->tag, exists, stmts_substitute(a, loop->body, loop->var, trip));
  }
  struct ft_stmt fields = *loop;
  fields.var = var_iterator(a, loop->var->name);
  fields.begin = expr_max(a, expr_int(a, begin), expr_sub(a, loop->begin, start));
  fields.end = expr_min(a, expr_int(a, end), expr_sub(a, loop->end, start));
  fields.body =
      stmts_substitute(a, loop->body, loop->var, expr_add(a, start, expr_symbol(a, fields.var)));
  return stmt_list(a, stmt_new(a, fields));
}

static void open_certain_test(const Rewriter *r, Stmt *s, StmtList *out) {
  s = rewrite_parts(r, s);
  if (s->kind == FT_STMT_IF && s->tag->hidden && expr_is(s->cond, 1))
    APPEND(r->arena, *out, s->body);
  else
    PUSH(r->arena, *out, s);
}

StmtList parts_simplified(Arena *a, Facts *known, StmtList list) {
  return rewrite_stmts(&(Rewriter){a, .stmt = open_certain_test},
                       simplify_exprs_in(a, known, list));
}

void chain_replace(const Chain *chain, StmtList replacement) {
  StmtList list = LIST_COPY(chain->step->arena, chain->others);
  APPEND(chain->step->arena, list, replacement);
  step_replace_run(chain->step, chain->run.at[0], chain->run.count, list);
}
