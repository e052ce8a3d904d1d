// Whether an input and an output may be the same memory.
//
// If no cell of the input is read after the same cell of the output has been written, then every
// read sees what it would see in a separate array. Where that holds for both the original and the
// scheduled program, each gives its result for separate arrays, and those two agree.
#include "analysis/entry.h"

#include "analysis/solver.h"
#include "ast/walk.h"

// The two may run in either order: they lie in different trips of a parallel or vector loop.
static Formula *are_concurrent(Instance *x, Instance *y) {
  Arena *a = x->frame->side->model->arena;
  Link *common = link_common(x->site->link, y->site->link);
  Frame *left = side_frame(x->frame->side, common), *right = side_frame(y->frame->side, common);
  Formula *concurrent = formula_bool(false);
  for (; left != right; left = left->outer, right = right->outer) {
    if (!left->trip)
      continue;
    Affine mine = affine_column(a, left->trip), theirs = affine_column(a, right->trip);
    LoopMarks marks = left->link->stmt->marks;
    concurrent = marks.parallel || marks.vector_width
                     ? formula_or(a, concurrent, formula_ne(a, mine, theirs))
                     : formula_and(a, concurrent, formula_eq(a, mine, theirs));
  }
  return concurrent;
}

static bool may_read_after(Model *m, Instance *write, Instance *read) {
  Arena *a = m->arena;
  Formula *f = formula_and(a, write->frame->known, read->frame->inner);
  f = formula_and(a, f, instances_share_cell(write, read));
  return model_may_hold(
      m, formula_and(a, f,
                     formula_or(a, instance_precedes(write, read), are_concurrent(write, read))));
}

// Without inner extents, different subscripts of the input may name one cell. They do not if they
// are also subscripts of the output.
static bool has_one_name(Model *m, Site *read, SiteList writes) {
  ExprList extents = func_extents(m->survey->func, read->var);
  if (!extents.count || !CONTAINS(SLICE(extents, 1, extents.count), NULL))
    return true;
  Instance *x = side_instance(m->side, read);
  EACH (write, writes)
    if (link_is_inside(read->link, write->link) && x->index && !write->any_cell &&
        instances_share_cell(x, side_instance(m->side, write))->kind == FORMULA_TRUE)
      return true;
  return false;
}

// A subscript that is itself loaded from the input keeps its value too, up to the first bad read.
static bool reads_come_first(Model *m, Var *input, Var *output, bool is_original) {
  const Usage *reads = survey_usage(m->survey, input), *writes = survey_usage(m->survey, output);
  if (!reads || !writes)
    return true;
  Side *later = side_fork(m->side, m->survey->region);
  EACH (read, reads->sites) {
    if (is_original && writes->writes.count && !has_one_name(m, read, writes->writes))
      return false;
    EACH (write, writes->writes)
      if (may_read_after(m, side_instance(m->side, write), side_instance(later, read)))
        return false;
  }
  return true;
}

// Lowering may evaluate a loop's bounds again once it has begun, as each thread of a team does.
static bool bounds_a_writer(Arena *a, Func *f, Var *input, Var *output) {
  EACH (s, stmts_flatten(a, f->root->body))
    if (s->kind == FT_STMT_FOR && (expr_uses(s->begin, input) || expr_uses(s->end, input)) &&
        stmts_write(s->body, output))
      return true;
  return false;
}

static int position_of(Func *original, Func *scheduled, Var *var) {
  const Buffer *buffer = func_buffer(original, var);
  return buffer ? buffer - original->buffers.at
                : func_buffer(scheduled, var) - scheduled->buffers.at;
}

static bool is_safe_in(Arena *scratch, Func *f, int first, int second, bool is_original) {
  Var *x = f->buffers.at[first].var, *y = f->buffers.at[second].var;
  bool writes_x = stmts_write(f->root->body, x), writes_y = stmts_write(f->root->body, y);
  if (x->rank != y->rank || ft_type_size(x->type) != ft_type_size(y->type) ||
      (writes_x && writes_y))
    return false;
  Var *input = writes_x ? y : x, *output = writes_x ? x : y;
  if (bounds_a_writer(scratch, f, input, output))
    return false;
  Model *m = model_new(scratch, scratch, f, STMTS(f->root));
  return reads_come_first(m, input, output, is_original);
}

bool may_run_in_place(Arena *a, Func *original, Func *scheduled, Var *x, Var *y) {
  SCRATCH(scratch, arena_context(a));
  int first = position_of(original, scheduled, x), second = position_of(original, scheduled, y);
  bool keeps_layout = scheduled->buffers.at[first].var == original->buffers.at[first].var &&
                      scheduled->buffers.at[second].var == original->buffers.at[second].var;
  return keeps_layout && !stmts_contain_kind(scheduled->root->body, FT_STMT_MATMUL) &&
         is_safe_in(scratch, original, first, second, true) &&
         is_safe_in(scratch, scheduled, first, second, false);
}
