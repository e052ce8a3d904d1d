// compute_at(var, L): each trip of L starts by computing the box of a local that it reads, in
// storage of that size. Trips whose boxes overlap compute the same cells again, unless the storage
// is kept at an outer loop and the box slides along one dimension.
//
// The producers are the statements before L that write the local. A slice of them gives the same
// values later, provided that nothing it reads has been overwritten by then. They stay where they
// were too, as far as anything else needs them.
#include "analysis/dependence.h"
#include "analysis/proof.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/legal.h"
#include "schedule/storage/cache.h"
#include "schedule/storage/slice.h"
#include "schedule/storage/variable.h"

#include <ft/variables.h>

typedef struct {
  Step *step;
  Var *var;
  Stmt *def, *loop;
  Stmt *parent;       // of the producers, and of the statement that holds the loop
  StmtList run;       // from the first producer to that statement
  StmtList producers; // those of the run that write the variable
  StmtList defs;      // of the locals that move: the variable, and with `whole` others
  VarList vars;
} Stage;

static Stage find_stage(Step *step, Stmt *def, Stmt *loop) {
  Stage stage = {step, def->var, step_current(step, def), step_current(step, loop)};
  StmtList path = step_path(step, loop);
  for (int level = path.count - 1; level > 0 && !stage.producers.count; level--) {
    Stmt *consumer = path.at[level];
    if (stmts_write(STMTS(consumer), stage.var))
      refuse(step, FT_INVALID, consumer, "`%s` writes `%s`, and should only read it",
             step_name(step, consumer), stage.var->name);
    stage.parent = path.at[level - 1];
    StmtList siblings = stmt_siblings(stage.parent, consumer);
    int end = INDEX_OF(siblings, consumer);
    EACH (s, SLICE(siblings, 0, end))
      if (stmts_write(STMTS(s), stage.var))
        PUSH(step->scratch, stage.producers, s);
    if (stage.producers.count)
      stage.run = SLICE(siblings, INDEX_OF(siblings, stage.producers.at[0]), end + 1);
  }
  if (!stage.producers.count)
    refuse(step, FT_INVALID, loop, "nothing before `%s` computes `%s`", step_name(step, loop),
           stage.var->name);
  return stage;
}

// A scalar that the producers reuse would otherwise count as an input that they overwrite.
static void privatize_producers(const Stage *stage) {
  Step *step = stage->step;
  EACH (s, stmts_flatten(step->scratch, stage->producers))
    if (s->kind == FT_STMT_FOR && stage->var->rank)
      step_privatize(step, step_current(step, s));
}

static void require_repeatable(const Stage *stage) {
  Step *step = stage->step;
  require_unshared(step, stage->run, stage->var);
  EACH (s, stmts_flatten(step->scratch, stage->producers))
    if (s->value && s->value->kind == EXPR_CALL && !s->value->callee->pure)
      refuse(step, FT_UNSUPPORTED, s, "a call with effects cannot be made again");
  if (stmts_jump_out(stage->producers))
    refuse(step, FT_UNSUPPORTED, stage->producers.at[0], "a jump leaves the producer of `%s`",
           stage->var->name);
  bool is_only_source = CONTAINS(stmt_siblings(stage->parent, stage->run.at[0]), stage->def);
  if (!is_only_source && !reads_are_covered(step->scratch, step->func, stage->run, stage->var))
    refuse(step, FT_UNPROVED, stage->loop, "`%s` may read values of `%s` from before `%s`",
           step_name(step, stage->loop), stage->var->name, step_name(step, stage->run.at[0]));
}

// The locals that move: `var`, and with `whole` the other results of its producers that L reads.
static void find_results(Stage *stage, bool whole) {
  Step *step = stage->step;
  PUSH(step->scratch, stage->defs, stage->def);
  PUSH(step->scratch, stage->vars, stage->var);
  EACH (var, whole ? vars_written(step->scratch, stage->producers) : (VarList){0}) {
    if (var == stage->var || var->kind != VAR_LOCAL || !stmts_read(stage->loop->body, var))
      continue;
    Stage other = find_stage(step, stmt_find_def(step->func->root, var), stage->loop);
    if (!stmts_same(other.producers, stage->producers) ||
        !exprs_equal(other.def->index, stage->def->index))
      refuse(step, FT_UNSUPPORTED, other.def, "`%s` has other extents or other producers than `%s`",
             var->name, stage->var->name);
    require_repeatable(&other);
    PUSH(step->scratch, stage->defs, other.def);
    PUSH(step->scratch, stage->vars, var);
  }
}

static bool overwrites_input(const Dependence *d, StmtList slice) {
  return !d->source.writes && stmts_hold(slice, d->source.stmt->tag->id);
}

static void require_inputs_kept(const Stage *stage, StmtList slice) {
  Step *step = stage->step;
  EACH (input, vars_read(step->scratch, slice)) {
    if (CONTAINS(stage->vars, input) || stmts_declare(slice, input) ||
        !stmts_write(stage->run, input))
      continue;
    DependenceQuery query = {.func = step->func,
                             .within = stage->parent,
                             .one_trip = true,
                             .sources = stage->producers,
                             .sinks = stage->run,
                             .only = input};
    EACH (d, dependences_list(step->arena, &query, true))
      if (overwrites_input(&d, slice))
        refuse_dependence(step, d, "the producer would run after its input has changed");
  }
}

// Sliding ---------------------------------------------------------------------------------------

static bool span_is_fixed(Arena *a, Stmt *loop, Span span) {
  return is_invariant_in(a, STMTS(loop), span.begin) && is_invariant_in(a, STMTS(loop), span.end);
}

// The one dimension along which the box moves forward from trip to trip, or -1.
static int sliding_dimension(const Stage *stage, const Footprint *cells) {
  Arena *a = stage->step->scratch;
  Stmt *loop = stage->loop;
  int dim = -1;
  for (int d = 0; d < stage->var->rank; d++) {
    if (span_is_fixed(a, loop, cells->spans[d]))
      continue;
    if (dim >= 0)
      return -1;
    dim = d;
  }
  if (dim < 0 || (cells->guard && !is_invariant_in(a, STMTS(loop), cells->guard)))
    return -1;
  Span span = cells->spans[dim];
  Expr *earlier = expr_offset(a, expr_symbol(a, loop->var), -loop->step);
  Expr *advances =
      expr_compare(a, FT_OP_GE, span.begin, expr_substitute(a, span.begin, loop->var, earlier));
  bool slides = expr_is_speculable(span.begin) && expr_is_speculable(span.end) &&
                prove_in_loop(a, stage->step->func, loop, advances);
  return slides ? dim : -1;
}

// The part of the span that the trip before did not have.
static Span fresh_part(Arena *a, Stmt *loop, Span span) {
  Expr *at = expr_symbol(a, loop->var);
  Expr *done = expr_substitute(a, span.end, loop->var, expr_offset(a, at, -loop->step));
  Expr *is_first = expr_compare(a, loop->step > 0 ? FT_OP_LE : FT_OP_GE, at, loop->begin);
  span.begin = expr_select(a, is_first, span.begin, expr_max(a, span.begin, done));
  return span;
}

// The rewrite -----------------------------------------------------------------------------------

// Narrows the slice to the cells. A span that it cannot be narrowed to becomes the whole dimension.
static StmtList narrow_to(const Stage *stage, StmtList slice, Footprint *cells, int sliding) {
  Step *step = stage->step;
  Arena *a = step->arena;
  Facts *known = facts_in_loop(a, step_facts(step, stage->loop), stage->loop);
  for (int d = 0; d < stage->var->rank; d++) {
    Span span = d == sliding ? fresh_part(a, stage->loop, cells->spans[d]) : cells->spans[d];
    if (slice_to_span(&step->tags, known, &slice, stage->vars, d, span))
      continue;
    Expr *extent = stage->def->index.at[d];
    if (stmts_change(var_scope(step, stage->def), extent))
      refuse(step, FT_UNSUPPORTED, stage->def, "what the extents of `%s` are computed from changes",
             stage->var->name);
    cells->spans[d] = (Span){expr_int(a, 0), extent, expr_int(a, 0), extent};
  }
  if (!cells->guard)
    return slice;
  Tag *tag = tag_hidden(&step->tags, stage->loop->tag);
  return stmt_list(a, stmt_if(a, tag, cells->guard, slice, (StmtList){0}));
}

// What is left of each producer without the variable; or null if anything else still uses that.
static StmtList *leftovers_of(const Stage *stage) {
  Arena *a = stage->step->arena;
  Stmt *root = stage->step->func->root;
  StmtList *left = NEW_ARRAY(a, StmtList, stage->producers.count);
  for (int i = 0; i < stage->producers.count; i++) {
    Stmt *producer = stage->producers.at[i];
    left[i] = stmt_list(a, producer);
    EACH (var, stage->vars)
      left[i] = stmts_drop_writes(a, left[i], var);
    left[i] = stmts_prune(a, left[i]);
    root = stmt_replace(a, root, producer->tag->id, left[i]);
  }
  root = stmt_replace(a, root, stage->loop->tag->id,
                      STMTS(stmt_with_body(a, stage->loop, (StmtList){0})));
  EACH (var, stage->vars)
    if (stmts_use(root->body, var))
      return NULL;
  return left;
}

// Moves a declaration into the body of a loop that holds all its uses, and shrinks it to fit.
static void store_in(Step *step, Stmt *def, Stmt *loop) {
  Arena *a = step->arena;
  loop = step_current(step, loop);
  Footprint cells = require_footprint(step, loop->body, def->var, ACCESS_ALL);
  Window w = window_over(&step->tags, step->func, loop->body, def->var, &cells);
  window_declare(&w, def->tag, def->var->name);
  StmtList body = stmt_list(a, w.def);
  APPEND(a, body, window_redirect(&w, loop->body));
  step_replace(step, def, (StmtList){0});
  step_replace(step, loop, STMTS(stmt_with_body(a, loop, body)));
}

// The storage for the new values: the box of one trip, or else a twin of the whole local.
static Window new_storage(const Stage *stage, Stmt *def, const Footprint *cells, bool is_whole,
                          bool is_heir) {
  Step *step = stage->step;
  Arena *a = step->arena;
  Window w = window_over(&step->tags, step->func, stage->loop->body, def->var, cells);
  if (is_whole) {
    w.extents = def->index;
    for (int d = 0; d < w.origin.count; d++)
      w.origin.at[d] = expr_int(a, 0);
  }
  if (is_heir)
    window_declare(&w, def->tag, def->var->name);
  else
    declare_copy(step, &w, "compute_at", def, "c");
  return w;
}

// The box around what a trip reads of any of the locals, found as if they were all the first.
static Footprint cells_read(const Stage *stage) {
  Step merged = *stage->step;
  Arena *a = merged.arena;
  StmtList body = stage->loop->body;
  EACH (var, SLICE(stage->vars, 1, stage->vars.count))
    body = stmts_redirect(a, body, var, stage->var, NULL, NULL);
  if (stage->vars.count > 1)
    step_replace(&merged, stage->loop, STMTS(stmt_with_body(a, stage->loop, body)));
  return require_footprint(&merged, body, stage->var, ACCESS_READS);
}

// Returns the new declarations.
static StmtList move_slice(const Stage *stage, StmtList slice, bool is_kept_outside) {
  Step *step = stage->step;
  Arena *a = step->arena;
  StmtList *left = leftovers_of(stage);
  bool is_only_moved = left != NULL;
  for (int i = 0; left && i < stage->producers.count; i++)
    is_only_moved &= !left[i].count;
  if (!is_only_moved)
    slice = stmts_clone(&step->tags, slice, "compute_at");

  Footprint cells = cells_read(stage);
  slice = narrow_to(stage, slice, &cells, is_kept_outside ? sliding_dimension(stage, &cells) : -1);
  StmtList moved = {0}, work = LIST_COPY(a, slice);
  APPEND(a, work, stage->loop->body);
  EACH (def, stage->defs) {
    Window w = new_storage(stage, def, &cells, is_kept_outside, left != NULL);
    work = window_redirect(&w, work);
    PUSH(a, moved, w.def);
  }

  for (int i = 0; left && i < stage->producers.count; i++)
    step_replace(step, stage->producers.at[i], left[i]);
  for (int i = 0; i < moved.count; i++) {
    StmtList outside = left ? (StmtList){0} : stmt_list(a, stage->defs.at[i]);
    if (is_kept_outside)
      PUSH(a, outside, moved.at[i]);
    step_replace(step, stage->defs.at[i], outside);
  }
  StmtList body = is_kept_outside ? (StmtList){0} : LIST_COPY(a, moved);
  APPEND(a, body, work);
  step_replace(step, stage->loop, STMTS(stmt_with_body(a, stage->loop, body)));
  return moved;
}

static void run(Step *step) {
  Stmt *def = require_local(step, &step->args[0]), *loop = step->args[1].stmt;
  Stmt *outer = step->args[2].stmt ? step->args[2].stmt : loop;
  if (!stmt_find(outer, loop->tag->id) ||
      (outer->kind != FT_STMT_FOR && outer->kind != FT_STMT_FUNC))
    refuse(step, FT_INVALID, outer, "store_at must be the root or a loop around `%s`",
           step_name(step, loop));
  if (stmt_find_def(loop, def->var) || !uses_of(step->scratch, loop->body, def->var).count)
    refuse(step, FT_INVALID, loop,
           "`%s` does not read `%s` from outside\nin a chain of stages, move the last one first",
           step_name(step, loop), def->var->name);
  Stage stage = find_stage(step, def, loop);
  privatize_producers(&stage);
  stage = find_stage(step, def, loop);
  require_repeatable(&stage);
  find_results(&stage, step->args[3].number);
  StmtList slice = slice_for_variables(step->arena, stage.producers, stage.vars);
  require_inputs_kept(&stage, slice);
  require_testable(step, stage.run);
  StmtList moved = move_slice(&stage, slice, outer != loop);
  for (int i = 0; i < moved.count; i++)
    if (outer != loop && !stmt_find_def(outer, stage.vars.at[i]))
      store_in(step, moved.at[i], outer);
  step_result(step, moved.at[0]);
}

Primitive compute_at_step = {
    .name = "compute_at",
    .help = "Computes in each trip of a loop the part of a local that the trip reads. With "
            "store_at, the storage lasts for a trip of that outer loop, and trips share values. "
            "With whole, the other results of its producers move too.",
    .params = {{"var", ARG_VAR},
               {"loop", ARG_LOOP},
               {"store_at", ARG_STMT, .optional = true},
               {"whole", ARG_BOOL, .keyword = true}},
    .results = {"storage"},
    .run = run,
};

const char *ft_compute_at_with(ft_schedule *s, const char *var, const char *loop,
                               const ft_compute_at_options *options) {
  ft_compute_at_options o = options ? *options : (ft_compute_at_options){0};
  return APPLY(s, compute_at, {var}, {loop}, {o.store_at}, {.number = o.whole}).at[0];
}

const char *ft_compute_at(ft_schedule *s, const char *var, const char *loop) {
  return ft_compute_at_with(s, var, loop, NULL);
}
