// Each new loop takes its bounds from the shadow that the image of the iterations casts on the
// loops so far. A shadow may be too large, so a guard tests what the bounds do not ensure.
#include "analysis/nest.h"

#include "analysis/box.h"
#include "analysis/express.h"
#include "analysis/hoist.h"

typedef struct {
  Frame *innermost;
  ColumnList coordinates;
  Formula *relation; // between the old iterators and the coordinates
  Formula *image;    // in the coordinates alone
} Image;

static Frame *innermost_frame(Side *side, const MappedNest *nest) {
  return side_frame(side, survey_trip(side->model->survey, LAST(nest->loops)));
}

static AffineList values_in(Frame *frame, ExprList list) {
  AffineList values = {0};
  EACH (e, list)
    PUSH(frame->side->model->arena, values, frame_value(frame, frame->link->begin, e));
  return values;
}

static AffineList old_iterators(Side *side, const MappedNest *nest) {
  Model *m = side->model;
  AffineList values = {0};
  EACH (loop, nest->loops)
    PUSH(m->arena, values,
         affine_column(m->arena, side_frame(side, survey_trip(m->survey, loop))->trip));
  return values;
}

static const char *check_map(Model *m, const MappedNest *nest) {
  Arena *a = m->arena;
  Side *twin = side_fork(m->side, m->survey->region);
  Frame *first = innermost_frame(m->side, nest), *second = innermost_frame(twin, nest);
  AffineList x = values_in(first, nest->map), y = values_in(second, nest->map);
  Formula *collide = formula_and(a, first->known, second->inner);
  for (int k = 0; k < x.count; k++) {
    if (affine_doubt(x.at[k]) > m->survey->region->depth)
      return "the map is not affine in the iterators";
    collide = formula_and(a, collide, formula_eq(a, x.at[k], y.at[k]));
  }
  Formula *differ = formula_lex_less(a, old_iterators(m->side, nest).at,
                                     old_iterators(twin, nest).at, nest->loops.count, false);
  return model_may_hold(m, formula_and(a, collide, differ)) ? "the map is not one-to-one" : NULL;
}

static Image image_of(Model *m, const MappedNest *nest, ColumnList shared) {
  Arena *a = m->arena;
  Image image = {innermost_frame(m->side, nest), shared};
  image.relation = image.innermost->inner;
  AffineList values = values_in(image.innermost, nest->map);
  for (int k = 0; k < values.count; k++) {
    if (k >= shared.count)
      PUSH(a, image.coordinates,
           column_free(m, NULL, expr_symbol(m->results, nest->iterators.at[k])));
    Affine coordinate = affine_column(a, image.coordinates.at[k]);
    image.relation = formula_and(a, image.relation, formula_eq(a, coordinate, values.at[k]));
  }
  image.image = formula_project(m, image.relation, (Kept){image.coordinates});
  return image;
}

// Bounds loop `level` around some images, and adds its range to what is known. Their shadows are
// not joined into one, which would give two rectangles the bounds of a hexagon.
static bool bound_loop(Model *m, const Image *images, int count, int level, Formula **known,
                       NewLoop *loop) {
  Arena *a = m->arena;
  Column *column = images->coordinates.at[level];
  Kept kept = {SLICE(images->coordinates, 0, level + 1)};
  Formula *shadow = formula_bool(false);
  for (int i = 0; i < count; i++)
    shadow = formula_or(a, shadow, formula_shadow(m, images[i].image, kept));
  Bound low = {true}, high = {true, affine_constant(-1)};
  if (model_may_hold(m, formula_and(a, *known, shadow))) {
    low = shadow_bound(m, *known, shadow, column, -1);
    high = shadow_bound(m, *known, shadow, column, 1);
  }
  if (!low.exists || !high.exists)
    return false;
  *loop = (NewLoop){affine_expr(m, low.value), affine_expr(m, affine_offset(high.value, 1))};
  *known =
      formula_and(a, *known, formula_between(a, low.value, affine_column(a, column), high.value));
  return true;
}

static void guard_loop(Model *m, Formula *needed, Formula **known, NewLoop *loop) {
  Formula *guard = formula_simplify(m, *known, needed);
  *known = formula_and(m->arena, *known, guard);
  if (guard->kind != FORMULA_TRUE)
    loop->guard = expr_and(m->results, loop->guard, formula_expr(m, guard));
}

// The loops from `shared` on, the guards, and the old iterators.
static bool finish_nest(Model *m, const MappedNest *nest, const Image *image, int shared,
                        Formula *known, NewNest *result) {
  ColumnList coordinates = image->coordinates;
  if (shared && shared < coordinates.count)
    guard_loop(m, formula_shadow(m, image->image, (Kept){SLICE(coordinates, 0, shared)}), &known,
               &result->loops[shared - 1]);
  for (int k = shared; k < coordinates.count; k++)
    if (!bound_loop(m, image, 1, k, &known, &result->loops[k]))
      return false;
  guard_loop(m, image->image, &known, &result->loops[coordinates.count - 1]);
  Affine *old =
      formula_lexmax(m, known, image->relation, (Kept){coordinates}, old_iterators(m->side, nest));
  for (int i = 0; old && i < nest->loops.count; i++)
    PUSH(m->results, result->iterators, affine_expr(m, old[i]));
  return old != NULL;
}

const char *remapping_generate(Arena *a, const Remapping *r, NewNest *results) {
  static const char too_hard[] = "the solver's budget ran out before it found the new bounds";
  SCRATCH(scratch, arena_context(a));
  Model *m = box_model(scratch, a, r->func, r->region);
  ColumnList shared = {0};
  for (int k = 0; k < r->shared; k++)
    PUSH(scratch, shared, column_free(m, NULL, expr_symbol(a, r->nests[0].iterators.at[k])));
  Image images[2];
  Formula *known = model_region(m)->known;
  for (int i = 0; i < r->count; i++) {
    const char *problem = check_map(m, &r->nests[i]);
    if (problem)
      return problem;
    images[i] = image_of(m, &r->nests[i], SLICE(shared, 0, shared.count));
    if (!images[i].image)
      return too_hard;
    results[i] = (NewNest){NEW_ARRAY(a, NewLoop, r->nests[i].map.count)};
  }
  if (!hoist_terms(m))
    return too_hard;
  for (int k = 0; k < r->shared; k++) {
    if (!bound_loop(m, images, r->count, k, &known, &results[0].loops[k]))
      return too_hard;
    results[r->count - 1].loops[k] = results[0].loops[k];
  }
  for (int i = 0; i < r->count; i++)
    if (!finish_nest(m, &r->nests[i], &images[i], r->shared, known, &results[i]))
      return too_hard;
  return NULL;
}

Stmt *remapping_irregular_loop(Arena *a, const Remapping *r) {
  SCRATCH(scratch, arena_context(a));
  Model *m = box_model(scratch, scratch, r->func, r->region);
  for (int i = 0; i < r->count; i++)
    EACH (loop, r->nests[i].loops)
      if (side_frame(m->side, survey_trip(m->survey, loop))->doubt > m->survey->region->depth)
        return loop;
  return NULL;
}
