// A builder's life, and its variables.
#include "builder/builder.h"
#include "program/verify.h"
#include "recover/recover.h"
#include "support/context.h"
#include "support/text.h"

void builder_keep_failure(ft_builder *b) {
  const Error *error = &arena_context(b->arena)->error;
  error_set(b->failure, error->status, error->place, "%s", error->reason);
}

void builder_refuse(ft_builder *b, const char *reason) {
  fail_at(arena_context(b->arena), FT_INVALID, b->place, "%s", reason);
}

const char *builder_name(ft_builder *b, const char *name) {
  if (!name || !is_identifier(name))
    builder_refuse(b, format(b->arena, "the name `%s` is not a C identifier", name ? name : ""));
  return arena_string(b->arena, name);
}

void builder_check_type(ft_builder *b, Type type) {
  if (!type_is_number(type))
    builder_refuse(b, "the type must be bool, an integer or a float");
}

ft_builder *ft_builder_new(ft_context *ctx, const char *name) {
  if (!ctx)
    return NULL;
  GUARD(ctx, NULL);
  Arena *a = arena_new(ctx);
  ft_builder *b = MAKE(a, ft_builder, a, .failure = NEW(a, Error));
  b->func.name = builder_name(b, name);
  PUSH(a, b->open, (OpenStmt){{FT_STMT_FUNC, builder_tag(b)}});
  return b;
}

void ft_builder_free(ft_builder *b) {
  if (b)
    arena_release(b->arena);
}

static ft_program *finish(ft_builder *b) {
  Arena *a = b->arena;
  ft_context *ctx = arena_context(a);
  GUARD(ctx, NULL);
  if (b->failure->status)
    fail_at(ctx, b->failure->status, b->failure->place, "%s", b->failure->reason);
  if (b->open.count > 1)
    builder_refuse(b, "a statement is still open; close it with ft_build_end");
  if (b->labels.count)
    builder_refuse(b, format(a, "no statement follows the label `%s`", b->labels.at[0]));
  b->func.root = stmt_new(a, b->open.at[0].stmt);
  Func *f = func_number(a, &b->func);
  verify_func(ctx, f, FT_INVALID);
  return program_new(a, recover_dimensions(a, f));
}

ft_program *ft_builder_finish(ft_builder *b) {
  ft_program *program = b ? finish(b) : NULL;
  if (!program)
    ft_builder_free(b);
  return program;
}

ft_context *ft_builder_context(const ft_builder *b) {
  return b ? arena_context(b->arena) : NULL;
}

ft_status ft_builder_status(const ft_builder *b) {
  return b ? b->failure->status : FT_INVALID;
}

void ft_builder_fail(ft_builder *b, const char *reason) {
  BUILDING_VOID(b);
  builder_refuse(b, reason ? reason : "the builder was failed without a reason");
}

void ft_build_result_type(ft_builder *b, ft_type type) {
  BUILDING_VOID(b);
  if (type != FT_VOID)
    builder_check_type(b, type);
  b->func.result = type;
}

static const char *param_name(ft_builder *b, const char *name) {
  name = builder_name(b, name);
  if (func_param_named(&b->func, name) >= 0)
    builder_refuse(b, format(b->arena, "there is already a parameter named `%s`", name));
  return name;
}

const ft_expr *ft_build_scalar(ft_builder *b, const char *name, ft_type type) {
  BUILDING(b, NULL);
  builder_check_type(b, type);
  return expr_symbol(b->arena, func_add_scalar(b->arena, &b->func, param_name(b, name), type));
}

static void check_list(ft_builder *b, const void *items, int count) {
  if (count < 0 || count > MAX_RANK || (count && !items))
    builder_refuse(
        b, format(b->arena, "a list of extents or subscripts must have 0 to %d entries", MAX_RANK));
}

static Var *give_out(ft_builder *b, Var *handle, Array array) {
  map_put(b->arena, &b->arrays, handle, arena_copy(b->arena, &array, 1, sizeof array));
  return handle;
}

const ft_var *ft_build_array(ft_builder *b, const char *name, ft_type type,
                             const ft_expr *const *extents, int rank, unsigned flags) {
  BUILDING(b, NULL);
  builder_check_type(b, type);
  check_list(b, extents, rank);
  ExprList shape = {0};
  for (int d = 0; d < rank; d++) {
    PUSH(b->arena, shape, d == 0 && !extents[0] ? NULL : builder_index(b, extents[d]));
    if (expr_reads_memory(LAST(shape)))
      builder_refuse(b, "the extents of a parameter may use only scalar parameters");
  }
  bool is_const = flags & FT_ARRAY_CONST;
  Var *var = func_add_array(b->arena, &b->func, param_name(b, name), type, shape, is_const,
                            flags & FT_ARRAY_RESTRICT);
  return give_out(b, var, (Array){var, .extents = shape, .is_const = is_const});
}

// Subscripts and extents that are kept for later must not change with memory in the meantime.
static Expr *fixed_index(ft_builder *b, Expr *e) {
  e = builder_index(b, e);
  return expr_reads_memory(e) ? builder_snapshot(b, "fixed", e) : e;
}

const ft_var *ft_build_local(ft_builder *b, const char *name, ft_type type,
                             const ft_expr *const *extents, int rank) {
  BUILDING(b, NULL);
  builder_check_type(b, type);
  check_list(b, extents, rank);
  ExprList shape = {0};
  for (int d = 0; d < rank; d++)
    PUSH(b->arena, shape, fixed_index(b, extents[d]));
  Var *var = var_new(b->arena, VAR_LOCAL, builder_name(b, name), type, rank);
  builder_add(b, stmt_var_def(b->arena, builder_tag(b), var, shape));
  return give_out(b, var, (Array){var, .extents = shape});
}

const ft_var *ft_build_table(ft_builder *b, const char *name, ft_type type, const int64_t *extents,
                             int rank, const void *data) {
  BUILDING(b, NULL);
  Arena *a = b->arena;
  builder_check_type(b, type);
  check_list(b, extents, rank);
  Buffer table = {var_new(a, VAR_BUFFER, builder_name(b, name), type, rank),
                  .data_size = ft_type_size(type)};
  for (int d = 0; d < rank; d++) {
    if (extents[d] < 1 || __builtin_mul_overflow(table.data_size, extents[d], &table.data_size))
      builder_refuse(b, "the extents of a table must be positive");
    PUSH(a, table.extents, expr_int(a, extents[d]));
  }
  if (!data)
    builder_refuse(b, "the data of a table is null");
  table.global = table.var->name;
  table.strides = dense_strides(a, table.extents);
  table.data = arena_copy(a, data, table.data_size, 1);
  PUSH(a, b->func.buffers, table);
  return give_out(b, table.var, (Array){table.var, .extents = table.extents, .is_const = true});
}

const Array *builder_array(ft_builder *b, Var *handle) {
  const Array *array = handle ? map_get(&b->arrays, handle) : NULL;
  if (!array)
    builder_refuse(b, "a variable is null, or is not from this builder");
  return array;
}

const ft_var *ft_build_slice(ft_builder *b, const ft_var *var, const ft_expr *const *index,
                             int count) {
  BUILDING(b, NULL);
  Array slice = *builder_array(b, var);
  check_list(b, index, count);
  if (count > var->rank)
    builder_refuse(b, format(b->arena, "`%s` has only %d dimensions", var->name, var->rank));
  slice.prefix = LIST_COPY(b->arena, slice.prefix);
  for (int d = 0; d < count; d++)
    PUSH(b->arena, slice.prefix, fixed_index(b, index[d]));
  slice.extents = SLICE(slice.extents, count, var->rank);
  return give_out(b, var_new(b->arena, var->kind, var->name, var->type, var->rank - count), slice);
}

ExprList builder_subscripts(ft_builder *b, Var *handle, Expr *const *index, int count) {
  const Array *array = builder_array(b, handle);
  check_list(b, index, count);
  if (count != handle->rank)
    builder_refuse(
        b, format(b->arena, "`%s` takes %d subscripts, not %d", handle->name, handle->rank, count));
  ExprList all = LIST_COPY(b->arena, array->prefix);
  for (int d = 0; d < count; d++)
    PUSH(b->arena, all, builder_index(b, index[d]));
  return all;
}

const ft_expr *ft_build_extent(ft_builder *b, const ft_var *var, int dimension) {
  BUILDING(b, NULL);
  const Array *array = builder_array(b, var);
  if (dimension < 0 || dimension >= var->rank || !array->extents.at[dimension])
    builder_refuse(
        b, format(b->arena, "`%s` has no known extent in dimension %d", var->name, dimension));
  return array->extents.at[dimension];
}

bool ft_build_same_memory(ft_builder *b, const ft_var *x, const ft_var *y) {
  BUILDING(b, false);
  return builder_array(b, x)->var == builder_array(b, y)->var;
}

const char *ft_var_name(const ft_var *var) {
  return var ? var->name : NULL;
}

ft_type ft_var_type(const ft_var *var) {
  return var ? var->type : FT_VOID;
}

int ft_var_rank(const ft_var *var) {
  return var ? var->rank : 0;
}
