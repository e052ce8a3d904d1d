// Records computations, intervals, masks, regions and assignments as the caller gives them.
#include "ast/walk.h"
#include "stencil/stencil.h"

bool ft_stencil_computation(ft_stencil *st, ft_computation_order order) {
  RECORDING(st, false);
  if (st->computation)
    builder_refuse(st->builder, "computations do not nest");
  if ((unsigned)order > FT_BACKWARD)
    builder_refuse(st->builder, "the order must be FT_PARALLEL, FT_FORWARD or FT_BACKWARD");
  st->computation = MAKE(st->arena, Computation, st->computations.count, order);
  PUSH(st->arena, st->computations, st->computation);
  return true;
}

static ft_region_bound level_bound(const ft_stencil *st, int level) {
  if (level == FT_K_END)
    return (ft_region_bound){FT_ANCHOR_END};
  stencil_check_distance(st, level, "a bound");
  return (ft_region_bound){level < 0 ? FT_ANCHOR_END : FT_ANCHOR_START, level};
}

static bool is_below(ft_region_bound x, ft_region_bound y) {
  return size_for_order(y, x) < 0;
}

bool ft_stencil_interval(ft_stencil *st, int begin, int end) {
  RECORDING(st, false);
  Place place = st->builder->place;
  Computation *c = st->computation;
  if (!c || st->layer)
    builder_refuse(st->builder, "an interval goes directly inside a computation");
  AxisRange levels = {{level_bound(st, begin), level_bound(st, end)}};
  if (!is_below(levels.at[BEFORE], levels.at[AFTER]))
    stencil_refuse(st, place, "the interval does not end after it begins%s",
                   end ? "" : "; FT_K_END takes in the last level");
  st->layer = MAKE(st->arena, Layer, c, ++st->layer_count, levels, .place = place);
  PUSH(st->arena, c->layers, st->layer);
  int at = c->layers.count - 1;
  for (; at && is_below(levels.at[BEFORE], c->layers.at[at - 1]->levels.at[BEFORE]); at--)
    c->layers.at[at] = c->layers.at[at - 1];
  c->layers.at[at] = st->layer;
  return true;
}

static void require_interval(const ft_stencil *st, const char *what) {
  if (!st->layer)
    stencil_refuse(st, st->builder->place, "%s goes inside an interval", what);
}

typedef struct {
  ft_stencil *st;
  Assignment *assignment;
} ReadFinder;

static void add_read(ReadFinder *finder, Field *field, Offset offset, const Branch *branch) {
  Arena *a = finder->st->arena;
  PUSH(a, finder->assignment->reads, MAKE(a, Read, field, offset, branch));
}

static bool note_read(void *data, Expr *e) {
  ReadFinder *finder = data;
  Field *field = stencil_field_read_by(finder->st, e);
  if (field)
    add_read(finder, field, offset_of_load(e), finder->st->branch);
  else if (e->kind == EXPR_LOAD && !func_buffer(&finder->st->builder->func, e->var))
    builder_refuse(finder->st->builder, "an expression reads a variable that is not the stencil's");
  return true;
}

static void assign(ft_stencil *st, Field *field, Expr *value) {
  Arena *a = st->arena;
  value = expr_cast(a, field->symbol->type, builder_operand(st->builder, value));
  Assignment *s = MAKE(a, Assignment, st->assignments.count, field, value, .layer = st->layer,
                       .branch = st->branch, .place = st->builder->place);
  ReadFinder finder = {st, s};
  walk_expr(&(Walker){.expr = note_read, .data = &finder}, value);
  for (const Branch *branch = st->branch; branch; branch = branch->outer)
    if (branch->mask)
      add_read(&finder, branch->mask, (Offset){0}, branch->outer);
  PUSH(a, st->assignments, s);
  PUSH(a, st->layer->assignments, s);
  st->closed = NULL;
}

void ft_stencil_assign(ft_stencil *st, const char *field, const ft_expr *value) {
  RECORDING_VOID(st);
  require_interval(st, "an assignment");
  Field *target = stencil_field(st, builder_name(st->builder, field));
  if (!target)
    stencil_refuse(st, st->builder->place, "the stencil has no field named `%s`", field);
  assign(st, target, value);
}

static bool open_branch(ft_stencil *st, Branch branch) {
  enum { MAX_NESTING = 64 };
  int depth = 1;
  for (const Branch *outer = st->branch; outer; outer = outer->outer)
    depth++;
  if (depth > MAX_NESTING)
    fail_at(arena_context(st->arena), FT_LIMIT, st->builder->place,
            "masks and regions are nested more than %d deep", MAX_NESTING);
  branch.outer = st->branch;
  branch.place = st->builder->place;
  st->branch = arena_copy(st->arena, &branch, 1, sizeof branch);
  st->closed = NULL;
  PUSH(st->arena, st->branches, st->branch);
  return true;
}

// The condition becomes a temporary, so that what the mask holds cannot change it.
bool ft_stencil_mask(ft_stencil *st, const ft_expr *condition) {
  RECORDING(st, false);
  require_interval(st, "a mask");
  Field *mask = stencil_add_temporary(st, "mask", FT_BOOL);
  mask->is_mask = true;
  assign(st, mask, condition);
  return open_branch(st, (Branch){.mask = mask});
}

bool ft_stencil_region(ft_stencil *st, const ft_region *region) {
  RECORDING(st, false);
  require_interval(st, "a region");
  if (!region)
    builder_refuse(st->builder, "the region is null");
  Branch branch = {
      .region = {{{region->i_begin, region->i_end}}, {{region->j_begin, region->j_end}}}};
  for (int axis = 0; axis < AXIS_K; axis++)
    for (int side = 0; side < SIDES; side++) {
      ft_region_bound bound = branch.region[axis].at[side];
      if ((unsigned)bound.anchor > FT_ANCHOR_END || (!bound.anchor && bound.offset))
        builder_refuse(st->builder, "a region's bound is FT_FROM_START(n), FT_FROM_END(n) or zero");
      stencil_check_distance(st, bound.offset, "a bound");
    }
  return open_branch(st, branch);
}

bool ft_stencil_otherwise(ft_stencil *st) {
  RECORDING(st, false);
  if (!st->closed || st->closed->opposite)
    builder_refuse(st->builder, "`otherwise` must follow straight after a mask or a region");
  Branch branch = *st->closed;
  branch.opposite = st->closed;
  return open_branch(st, branch);
}

void ft_stencil_end(ft_stencil *st) {
  RECORDING_VOID(st);
  if (!st->computation)
    builder_refuse(st->builder, "there is no open scope to end");
  st->closed = st->branch;
  if (st->branch)
    st->branch = st->branch->outer;
  else if (st->layer)
    st->layer = NULL;
  else
    st->computation = NULL;
}
