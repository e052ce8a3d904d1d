// Lowers what is computed at a point: the storage of fields, their cells, and values.
#include "ast/rewrite.h"
#include "stencil/stencil.h"

Expr *lower_bound(const ft_stencil *st, int axis, ft_region_bound bound) {
  return bound.anchor == FT_ANCHOR_END ? expr_offset(st->arena, st->size[axis], bound.offset)
                                       : expr_int(st->arena, bound.offset);
}

static bool is_stored_along(const Field *field, int axis) {
  return field->has_axis[axis] && field->storage >= (axis == AXIS_K ? STORE_VOLUME : STORE_PLANE);
}

void lower_storage(ft_stencil *st, Field *field) {
  ExprList extents = {0};
  for (int axis = AXIS_K; axis >= 0; axis--) {
    const int *halo = field->halo.at[axis];
    if (is_stored_along(field, axis))
      PUSH(st->arena, extents, expr_offset(st->arena, st->size[axis], halo[BEFORE] + halo[AFTER]));
  }
  Var *symbol = field->symbol;
  field->memory =
      field->is_temporary
          ? ft_build_local(st->builder, symbol->name, symbol->type, extents.at, extents.count)
          : ft_build_array(st->builder, symbol->name, symbol->type, extents.at, extents.count, 0);
  stencil_check_builder(st);
}

static ExprList cell(Arena *a, const Field *field, Expr *const point[AXES], Offset offset) {
  ExprList index = {0};
  for (int axis = AXIS_K; axis >= 0; axis--)
    if (is_stored_along(field, axis))
      PUSH(a, index, expr_offset(a, point[axis], field->halo.at[axis][BEFORE] + offset.at[axis]));
  return index;
}

typedef struct {
  const ft_stencil *st;
  Expr *const *point;
} GridPoint;

static Expr *lower_node(const Rewriter *r, Expr *e) {
  const GridPoint *site = r->data;
  for (int axis = 0; axis < AXES; axis++)
    if (expr_is_symbol(e, site->st->position[axis]->var))
      return site->point[axis];
  const Field *field = stencil_field_read_by(site->st, e);
  if (!field)
    return e;
  return expr_load(r->arena, field->memory, cell(r->arena, field, site->point, offset_of_load(e)));
}

Expr *lower_value(const ft_stencil *st, Expr *value, Expr *const point[AXES]) {
  return rewrite_expr(&(Rewriter){st->arena, &(GridPoint){st, point}, lower_node}, value);
}

void lower_store(ft_stencil *st, const Field *field, Expr *value, Expr *const point[AXES]) {
  ExprList index = cell(st->arena, field, point, (Offset){0});
  ft_build_store(st->builder, field->memory, index.at, index.count, lower_value(st, value, point));
}
