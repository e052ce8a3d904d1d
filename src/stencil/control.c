// Lowers control flow: a loop over K for each interval, around a nest over J and I for each stage.
// A mask tests a stored condition. A region tests the iterators themselves, so a step that cuts the
// loop there can remove the test.
#include "stencil/stencil.h"

typedef struct {
  ft_stencil *st;
  ft_builder *b;
  Expr *point[AXES];
  Map labels; // how often each has been given
} Lowering;

// A label that comes again gets a number, from 2.
static void label(Lowering *l, const char *prefix, const char *name) {
  Arena *a = l->st->arena;
  const char *stem = format(a, "%s%s", prefix, name), *unique = stem;
  for (int n = 2; map_get_string(&l->labels, unique); n++)
    unique = format(a, "%s_%d", stem, n);
  map_put_string(a, &l->labels, unique, unique);
  ft_build_label(l->b, unique);
}

static void open_loop(Lowering *l, int axis, Expr *begin, Expr *end, int64_t step) {
  l->point[axis] = ft_build_for(l->b, l->st->position[axis]->var->name, begin, end, step);
  stencil_check_builder(l->st);
}

static void open_over(Lowering *l, int axis, Halo halo, const char *name) {
  label(l, (const char *[]){"I_", "J_", "K_"}[axis], name);
  open_loop(l, axis,
            lower_bound(l->st, axis, (ft_region_bound){FT_ANCHOR_START, -halo.at[axis][BEFORE]}),
            lower_bound(l->st, axis, (ft_region_bound){FT_ANCHOR_END, halo.at[axis][AFTER]}), 1);
}

static void fill_with_zeros(Lowering *l, const Field *field) {
  Arena *a = l->st->arena;
  int rank = field->memory->rank;
  for (int axis = rank - 1; axis >= 0; axis--)
    open_over(l, axis, field->halo, format(a, "zero_%s", field->symbol->name));
  lower_store(l->st, field, expr_number(a, field->symbol->type, 0), l->point);
  for (int axis = 0; axis < rank; axis++)
    ft_build_end(l->b);
}

static bool assigns(AssignmentList list, const Field *field) {
  EACH (s, list)
    if (s->field == field)
      return true;
  return false;
}

static void declare(Lowering *l, Storage storage, AssignmentList scope) {
  EACH (field, l->st->fields) {
    if (!field->is_temporary || field->storage != storage || !assigns(scope, field))
      continue;
    lower_storage(l->st, field);
    if (field->starts_as_zero)
      fill_with_zeros(l, field);
  }
}

static Expr *branch_condition(const Lowering *l, const Branch *branch) {
  Arena *a = l->st->arena;
  if (branch->mask) {
    Expr *zero = expr_int(a, 0);
    return lower_value(l->st, expr_load(a, branch->mask->symbol, EXPRS(zero, zero, zero)),
                       l->point);
  }
  Expr *inside = expr_bool(a, true);
  for (int axis = 0; axis < AXIS_K; axis++)
    for (int side = 0; side < SIDES; side++) {
      ft_region_bound bound = branch->region[axis].at[side];
      if (bound.anchor)
        inside = expr_and(a, inside,
                          expr_compare(a, side == BEFORE ? FT_OP_GE : FT_OP_LT, l->point[axis],
                                       lower_bound(l->st, axis, bound)));
    }
  return inside;
}

// The branch directly inside `outer` that holds the assignment; null if `outer` holds it itself.
static const Branch *branch_below(const Branch *outer, const Assignment *s) {
  const Branch *branch = s->branch;
  while (branch != outer && branch->outer != outer)
    branch = branch->outer;
  return branch == outer ? NULL : branch;
}

// Every assignment of the list is somewhere inside `outer`.
static void lower_assignments(Lowering *l, AssignmentList list, const Branch *outer) {
  const Branch *previous = NULL;
  for (int first = 0, end; first < list.count; first = end) {
    const Assignment *s = list.at[first];
    const Branch *branch = branch_below(outer, s);
    Place place = branch ? branch->place : s->place;
    for (end = first + 1;
         branch && end < list.count && branch_below(outer, list.at[end]) == branch;)
      end++;
    ft_build_place(l->b, place.file, place.line);
    if (!branch) {
      label(l, "set_", s->field->symbol->name);
      lower_store(l->st, s->field, s->value, l->point);
    } else if (previous && branch->opposite == previous) {
      FT_ELSE (l->b)
        lower_assignments(l, SLICE(list, first, end), branch);
    } else {
      Expr *condition = branch_condition(l, branch);
      label(l, "", branch->mask ? "Mask" : "Region");
      FT_IF (l->b, branch->opposite ? expr_not(l->st->arena, condition) : condition)
        lower_assignments(l, SLICE(list, first, end), branch);
    }
    previous = branch;
  }
}

static void lower_stage(Lowering *l, Stage stage) {
  const Assignment *last = LAST(stage);
  ft_build_place(l->b, last->place.file, last->place.line);
  open_over(l, AXIS_J, last->extent, last->field->symbol->name);
  open_over(l, AXIS_I, last->extent, last->field->symbol->name);
  declare(l, STORE_POINT, stage);
  lower_assignments(l, stage, NULL);
  ft_build_end(l->b);
  ft_build_end(l->b);
}

static void lower_layer(Lowering *l, const Layer *layer) {
  Arena *a = l->st->arena;
  Expr *begin = lower_bound(l->st, AXIS_K, layer->levels.at[BEFORE]);
  Expr *end = lower_bound(l->st, AXIS_K, layer->levels.at[AFTER]);
  ft_build_place(l->b, layer->place.file, layer->place.line);
  label(l, "K", format(a, "%d", layer->number));
  if (layer->computation->order == FT_BACKWARD)
    open_loop(l, AXIS_K, expr_offset(a, end, -1), expr_offset(a, begin, -1), -1);
  else
    open_loop(l, AXIS_K, begin, end, 1);
  declare(l, STORE_PLANE, layer->assignments);
  EACH (stage, layer->stages)
    lower_stage(l, stage);
  ft_build_end(l->b);
}

static void lower_signature(ft_stencil *st) {
  Arena *a = st->arena;
  struct Func *f = &st->builder->func;
  EACH (field, st->fields)
    if (!field->is_temporary)
      f->params.at[func_param_named(f, field->symbol->name)].is_const =
          !assigns(st->assignments, field);
  for (int axis = 0; axis < AXES; axis++)
    if (st->least_size[axis])
      ft_build_assert(st->builder,
                      expr_compare(a, FT_OP_GE, st->size[axis], expr_int(a, st->least_size[axis])));
}

void stencil_lower_control(ft_stencil *st) {
  Lowering l = {st, st->builder};
  if (st->assignments.count)
    l.b->place = st->assignments.at[0]->layer->place;
  lower_signature(st);
  declare(&l, STORE_VOLUME, st->assignments);
  EACH (c, st->computations)
    for (int n = 0; n < c->layers.count; n++) {
      const Layer *layer = c->layers.at[c->order == FT_BACKWARD ? c->layers.count - 1 - n : n];
      if (layer->assignments.count)
        lower_layer(&l, layer);
    }
}
