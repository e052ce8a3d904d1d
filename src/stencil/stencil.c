// A stencil's life, and its names.
#include "stencil/stencil.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void stencil_refuse(const ft_stencil *st, Place place, const char *format, ...) {
  char reason[2048];
  va_list args;
  va_start(args, format);
  vsnprintf(reason, sizeof reason, format, args);
  va_end(args);
  fail_at(arena_context(st->arena), FT_INVALID, place, "%s", reason);
}

void stencil_check_builder(const ft_stencil *st) {
  if (ft_builder_status(st->builder))
    fail_again(arena_context(st->arena));
}

void stencil_check_distance(const ft_stencil *st, int64_t distance, const char *what) {
  if (distance < -MAX_DISTANCE || distance > MAX_DISTANCE)
    fail_at(arena_context(st->arena), FT_LIMIT, st->builder->place,
            "%s of %" PRId64 " is past the limit of %d", what, distance, MAX_DISTANCE);
}

static ft_stencil *start(ft_builder *b) {
  BUILDING(b, NULL);
  static const char *const sizes[] = {"ni", "nj", "nk"}, *const positions[] = {"i", "j", "k"};
  Arena *a = b->arena;
  ft_stencil *st = MAKE(a, ft_stencil, b, a);
  for (int axis = 0; axis < AXES; axis++) {
    st->size[axis] = expr_symbol(a, func_add_scalar(a, &b->func, sizes[axis], FT_I64));
    st->position[axis] = expr_symbol(a, var_iterator(a, positions[axis]));
    PUSH(a, st->scalars, st->size[axis]);
    PUSH(a, st->scalars, st->position[axis]);
  }
  return st;
}

ft_stencil *ft_stencil_new(ft_context *ctx, const char *name) {
  ft_builder *b = ft_builder_new(ctx, name);
  ft_stencil *st = start(b);
  if (!st)
    ft_builder_free(b);
  return st;
}

void ft_stencil_free(ft_stencil *st) {
  if (st)
    ft_builder_free(st->builder);
}

ft_builder *ft_stencil_builder(ft_stencil *st) {
  return st ? st->builder : NULL;
}

void ft_stencil_place(ft_stencil *st, const char *file, int line) {
  ft_build_place(ft_stencil_builder(st), file, line);
}

static void lower(ft_stencil *st) {
  RECORDING_VOID(st);
  ft_builder *b = st->builder;
  if (st->computation)
    builder_refuse(b, "a computation is still open; close it with ft_stencil_end");
  if (b->open.count > 1 || b->open.at[0].stmt.body.count || b->labels.count)
    builder_refuse(b, "a stencil's builder is only for expressions");
  stencil_check_levels(st);
  stencil_infer_halos(st);
  stencil_plan_stages(st);
  stencil_lower_control(st);
}

ft_program *ft_stencil_finish(ft_stencil *st) {
  lower(st);
  return ft_builder_finish(ft_stencil_builder(st));
}

Field *stencil_field(const ft_stencil *st, const char *name) {
  EACH (field, st->fields)
    if (!field->is_mask && !strcmp(field->symbol->name, name))
      return field;
  return NULL;
}

Field *stencil_field_read_by(const ft_stencil *st, Expr *e) {
  EACH (field, st->fields)
    if (e->kind == EXPR_LOAD && e->var == field->symbol)
      return field;
  return NULL;
}

static Expr *scalar_named(const ft_stencil *st, const char *name) {
  EACH (scalar, st->scalars)
    if (!strcmp(scalar->var->name, name))
      return scalar;
  return NULL;
}

static StringList new_names(ft_stencil *st, const char *names, Type type) {
  static const char spaces[] = " \t\r\n";
  ft_builder *b = st->builder;
  builder_check_type(b, type);
  StringList list = {0};
  for (const char *at = names ? names : "";; at++) {
    at += strspn(at, spaces);
    size_t length = strcspn(at, ","), kept = length;
    while (kept && strchr(spaces, at[kept - 1]))
      kept--;
    const char *name = builder_name(b, arena_substring(st->arena, at, kept));
    bool is_taken = stencil_field(st, name) || scalar_named(st, name);
    EACH (earlier, list)
      is_taken |= !strcmp(earlier, name);
    if (is_taken || !strncmp(name, "ft_", strlen("ft_")))
      stencil_refuse(st, b->place, "the name `%s` is taken", name);
    PUSH(st->arena, list, name);
    if (!*(at += length))
      return list;
  }
}

static Field *add_field(ft_stencil *st, const char *name, Type type, Field field) {
  field.symbol = var_new(st->arena, VAR_LOCAL, name, type, AXES);
  PUSH(st->arena, st->fields, arena_copy(st->arena, &field, 1, sizeof field));
  return LAST(st->fields);
}

Field *stencil_add_temporary(ft_stencil *st, const char *name, Type type) {
  return add_field(st, name, type, (Field){.is_temporary = true, .has_axis = {true, true, true}});
}

static Field argument_shaped_by(const ft_stencil *st, ft_field_options options) {
  ft_builder *b = st->builder;
  Field field = {.storage = STORE_VOLUME};
  if (options.axes >> AXES)
    builder_refuse(b, "`axes` takes FT_AXIS_I, FT_AXIS_J and FT_AXIS_K");
  for (int axis = 0; axis < AXES; axis++) {
    ft_halo halo = (ft_halo[]){options.i, options.j, options.k}[axis];
    field.has_axis[axis] = !options.axes || options.axes >> axis & 1;
    if (halo.before < 0 || halo.after < 0)
      builder_refuse(b, "a halo cannot be negative");
    if (!field.has_axis[axis] && (halo.before || halo.after))
      stencil_refuse(st, b->place, "a field with no %c axis has no halo along it", "IJK"[axis]);
    stencil_check_distance(st, field.halo.at[axis][BEFORE] = halo.before, "a halo");
    stencil_check_distance(st, field.halo.at[axis][AFTER] = halo.after, "a halo");
  }
  return field;
}

void ft_stencil_fields(ft_stencil *st, const char *names, ft_type type,
                       const ft_field_options *options) {
  RECORDING_VOID(st);
  Field shape = argument_shaped_by(st, options ? *options : (ft_field_options){0});
  EACH (name, new_names(st, names, type))
    lower_storage(st, add_field(st, name, type, shape));
}

void ft_stencil_scalars(ft_stencil *st, const char *names, ft_type type) {
  RECORDING_VOID(st);
  EACH (name, new_names(st, names, type))
    PUSH(st->arena, st->scalars, ft_build_scalar(st->builder, name, type));
}

void ft_stencil_temporaries(ft_stencil *st, const char *names, ft_type type) {
  RECORDING_VOID(st);
  EACH (name, new_names(st, names, type))
    stencil_add_temporary(st, name, type);
}

Offset offset_of_load(Expr *load) {
  Offset offset;
  for (int axis = 0; axis < AXES; axis++)
    offset.at[axis] = (int)load->args.at[axis]->value.i;
  return offset;
}

bool offset_is_horizontal(Offset offset) {
  return offset.at[AXIS_I] || offset.at[AXIS_J];
}

const char *describe_read(const ft_stencil *st, const Field *field, Offset offset) {
  return format(st->arena, "`%s` at offset (%d, %d, %d)", field->symbol->name, offset.at[AXIS_I],
                offset.at[AXIS_J], offset.at[AXIS_K]);
}

Expr *stencil_at(ft_stencil *st, const char *name, Offset offset) {
  Place place = st->builder->place;
  Field *field = stencil_field(st, name);
  Expr *scalar = scalar_named(st, name);
  if (!field && !scalar)
    stencil_refuse(st, place, "the stencil has no field or scalar named `%s`", name);
  ExprList index = {0};
  for (int axis = 0; axis < AXES; axis++) {
    stencil_check_distance(st, offset.at[axis], "an offset");
    if (offset.at[axis] && scalar)
      stencil_refuse(st, place, "`%s` is a scalar, and takes no offset", name);
    if (offset.at[axis] && !field->has_axis[axis])
      stencil_refuse(st, place, "cannot read %s: it has no %c axis",
                     describe_read(st, field, offset), "IJK"[axis]);
    PUSH(st->arena, index, expr_int(st->arena, offset.at[axis]));
  }
  return field ? expr_load(st->arena, field->symbol, index) : scalar;
}

const ft_expr *ft_stencil_at(ft_stencil *st, const char *name, int di, int dj, int dk) {
  RECORDING(st, NULL);
  return stencil_at(st, builder_name(st->builder, name), (Offset){{di, dj, dk}});
}
