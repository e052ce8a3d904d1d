// Sides, frames and instances, and the relations between two instances.
#include "analysis/model.h"

#include "support/number.h"

Model *model_new(Arena *scratch, Arena *results, Func *f, StmtList region) {
  Model *m = MAKE(scratch, Model, scratch, results, survey_new(scratch, f, region));
  m->side = MAKE(scratch, Side, m);
  return m;
}

Side *side_fork(Side *parent, Link *shared) {
  return MAKE(parent->model->arena, Side, parent->model, parent, shared);
}

// Declared extents are not negative, which the entry tests. Those that are not affine would only
// cast doubt on a witness.
static Formula *declared_extents(Frame *kernel) {
  Model *m = kernel->side->model;
  Formula *all = formula_bool(true);
  Map seen = {0};
  EACH (param, m->survey->func->params) {
    EACH (extent, param.extents) {
      if (!extent || expr_reads_memory(extent))
        continue;
      Affine value = frame_value(kernel, 0, extent);
      const void *key = (const void *)(uintptr_t)(affine_hash(value) | 1);
      if (affine_doubt(value) == NO_DOUBT && !map_get(&seen, key))
        all = formula_and(m->arena, all, formula_le(m->arena, affine_constant(0), value));
      map_put(m->arena, &seen, key, extent);
    }
  }
  return all;
}

static Formula *link_requirement(struct Frame *frame) {
  Model *m = frame->side->model;
  Link *link = frame->link;
  if (!link->outer)
    return declared_extents(frame);
  if (link->cond) {
    Formula *cond = frame_condition(frame, link->begin, link->cond);
    return link->is_denied ? formula_not(m->arena, cond) : cond;
  }
  if (link->kind != LINK_TRIP)
    return formula_bool(true);
  Var *iterator = link->stmt->var;
  frame->trip = column_free(m, frame, iterator ? expr_symbol(m->results, iterator) : NULL);
  Affine trip = affine_column(m->arena, frame->trip);
  return iterator ? frame_loop_range(frame->outer, link->stmt, trip)
                  : formula_le(m->arena, affine_constant(0), trip);
}

static bool formulas_equal(Formula *x, Formula *y) {
  if (x->kind != y->kind)
    return false;
  return x->left ? formulas_equal(x->left, y->left) && formulas_equal(x->right, y->right)
                 : affine_equal(x->affine, y->affine);
}

// In a long row of temporaries, each declaration says that the same extents are not negative.
static bool repeats_a_fact(Frame *frame) {
  return frame->link->kind == LINK_FACT && frame->outer->link->kind == LINK_FACT &&
         formulas_equal(frame->own, frame->outer->own);
}

static Frame *frame_new(Side *side, Frame *outer, Link *link) {
  Model *m = side->model;
  Formula *truth = formula_bool(true);
  struct Frame *frame =
      MAKE(m->arena, struct Frame, outer, link, side, .own = truth,
           .known = outer ? outer->known : truth, .inner = outer ? outer->inner : truth,
           .doubt = outer ? outer->doubt : NO_DOUBT);
  map_put(m->arena, &side->frames, link, frame);
  frame->own = link_requirement(frame);
  if (repeats_a_fact(frame))
    return frame;
  frame->known = formula_and(m->arena, frame->known, frame->own);
  if (link->depth > m->survey->region->depth)
    frame->inner = formula_and(m->arena, frame->inner, frame->own);
  if (link->kind == LINK_MAYBE || (link->kind == LINK_TRIP && !link->stmt->var))
    frame->doubt = link->depth;
  else if (link->kind != LINK_FACT)
    frame->doubt = max64(frame->doubt, min64(frame->own->doubt, link->depth));
  return frame;
}

// A list of declarations makes a long chain of links, so it is not followed by recursion.
Frame *side_frame(Side *side, Link *link) {
  LIST(Link *) missing = {0};
  Frame *frame = NULL;
  for (; link && !frame; link = link->outer) {
    if (side->parent && link_is_inside(side->shared, link))
      frame = side_frame(side->parent, link);
    else if (!(frame = map_get(&side->frames, link)))
      PUSH(side->model->arena, missing, link);
  }
  for (int i = missing.count - 1; i >= 0; i--)
    frame = frame_new(side, frame, missing.at[i]);
  return frame;
}

Instance *side_instance(Side *side, Site *site) {
  Arena *a = side->model->arena;
  Instance *instance = map_get(&side->instances, site);
  if (instance)
    return instance;
  Frame *frame = side_frame(side, site->link);
  Affine *index = site->any_cell ? NULL : NEW_ARRAY(a, Affine, site->index.count);
  for (int d = 0; index && d < site->index.count; d++)
    index[d] = frame_value(frame, site->position, site->index.at[d]);
  instance = MAKE(a, Instance, site, frame, index);
  map_put(a, &side->instances, site, instance);
  return instance;
}

Frame *model_region(Model *m) {
  return side_frame(m->side, m->survey->region);
}

bool column_is_invariant(const Model *m, const Column *column) {
  return column->depth <= m->survey->region->depth;
}

Formula *instance_is_in_bounds(Instance *x) {
  Model *m = x->frame->side->model;
  Formula *all = formula_bool(true);
  if (!x->site->var || !x->index)
    return all;
  Link *scope = survey_usage(m->survey, x->site->var)->scope;
  Frame *declared = side_frame(x->frame->side, scope);
  for (int d = 0; d < x->site->var->rank; d++) {
    Expr *extent = survey_extent(m->survey, x->site->var, d);
    if (!extent)
      continue;
    Affine last = affine_offset(frame_value(declared, scope->begin, extent), -1);
    all = formula_and(m->arena, all,
                      formula_between(m->arena, affine_constant(0), x->index[d], last));
  }
  return all;
}

Formula *instances_share_cell(Instance *x, Instance *y) {
  Arena *a = x->frame->side->model->arena;
  Formula *all = formula_bool(true);
  for (int d = 0; x->index && y->index && d < x->site->index.count; d++)
    all = formula_and(a, all, formula_eq(a, x->index[d], y->index[d]));
  return all;
}

// As disjoint alternatives, each a conjunction.
Formula *formula_lex_less(Arena *a, const Affine *x, const Affine *y, int count, bool or_equal) {
  Formula *less = formula_bool(or_equal);
  for (int i = count - 1; i >= 0; i--)
    less =
        formula_or(a, formula_and(a, formula_eq(a, x[i], y[i]), less), formula_lt(a, x[i], y[i]));
  return less;
}

Formula *instance_precedes(Instance *x, Instance *y) {
  Arena *a = x->frame->side->model->arena;
  Link *common = link_common(x->site->link, y->site->link);
  Frame *left = side_frame(x->frame->side, common), *right = side_frame(y->frame->side, common);
  Formula *earlier = formula_bool(x->site->position < y->site->position);
  for (; left != right; left = left->outer, right = right->outer) {
    if (!left->trip)
      continue;
    Affine mine = affine_column(a, left->trip), theirs = affine_column(a, right->trip);
    Formula *sooner =
        left->link->stmt->step < 0 ? formula_lt(a, theirs, mine) : formula_lt(a, mine, theirs);
    earlier = formula_or(a, formula_and(a, formula_eq(a, mine, theirs), earlier), sooner);
  }
  return earlier;
}
