// Step 1: a descriptor for each variable. Integer parameters and iterators are symbols, which
// subsets and transitions may use; everything else is data, which moves along edges.
#include "dataflow/tree.h"
#include "support/text.h"

#include <string.h>

static const char *unique_name(Tree *t, const char *wanted) {
  const char *name = wanted;
  for (int n = 1; map_get_string(&t->names, name); n++)
    name = format(t->arena, "%s_%d", wanted, n > 9 ? t->data.count + n : n);
  map_put_string(t->arena, &t->names, name, name);
  return name;
}

static Data *describe_as(Tree *t, Var *var, const char *name, ft_data_kind kind) {
  Data *data = MAKE(t->arena, Data, var, name, kind);
  PUSH(t->arena, t->data, data);
  map_put(t->arena, &t->by_var, var, data);
  return data;
}

static Data *describe(Tree *t, Var *var, ft_data_kind kind) {
  return describe_as(t, var, unique_name(t, var->name), kind);
}

static bool is_within(const Item *map, const char *name) {
  for (; map; map = map->outer_map)
    if (map->symbol && map->symbol->name == name)
      return true;
  return false;
}

// Maps that stand apart may share the name of their parameter.
static const char *parameter_name(Tree *t, Var *var, const Item *map) {
  EACH (data, t->data)
    if (data->home && data->home->symbol == data && strcmp(data->var->name, var->name) == 0 &&
        !is_within(map, data->name))
      return data->name;
  return unique_name(t, var->name);
}

Data *tree_declare_parameter(Tree *t, Var *var, const Item *map) {
  Data *data = describe_as(t, var, parameter_name(t, var, map), FT_DATA_SYMBOL);
  data->transient = true;
  data->home = map;
  return data;
}

Data *tree_declare(Tree *t, Var *var, ExprList shape, const Item *home) {
  ft_data_kind kind = var->kind == VAR_ITERATOR ? FT_DATA_SYMBOL
                      : var->rank               ? FT_DATA_ARRAY
                                                : FT_DATA_SCALAR;
  Data *data = describe(t, var, kind);
  data->transient = true;
  data->shape = LIST_COPY(t->arena, shape);
  data->strides = dense_strides(t->arena, shape);
  data->home = home;
  return data;
}

Data *tree_data(const Tree *t, Var *var) {
  return map_get(&t->by_var, var);
}

static void describe_buffer(Tree *t, const Buffer *buffer) {
  Arena *a = t->arena;
  Data *data = describe(t, buffer->var, FT_DATA_ARRAY);
  data->buffer = buffer;
  data->strides = buffer->strides;
  EACH (declared, buffer->extents) {
    Expr *extent = declared && !buffer->recovered && expr_is_symbolic(declared) ? declared : NULL;
    PUSH(a, data->shape, extent);
    if (extent)
      t->facts = facts_assume(a, t->facts, expr_compare(a, FT_OP_GE, extent, expr_int(a, 0)));
  }
  if (buffer->base && buffer->base->kind == EXPR_SYMBOL && !tree_data(t, buffer->base->var))
    map_put(a, &t->by_var, buffer->base->var, data);
}

Tree *tree_new(Arena *a, Func *f) {
  Tree *t = MAKE(a, Tree, a, f);
  EACH (param, f->params)
    if (param.var->type != FT_POINTER)
      describe(t, param.var, type_is_integer(param.var->type) ? FT_DATA_SYMBOL : FT_DATA_SCALAR);
  for (int i = 0; i < f->buffers.count; i++)
    describe_buffer(t, &f->buffers.at[i]);
  EACH (param, f->params)
    if (!tree_data(t, param.var))
      describe(t, param.var, FT_DATA_SCALAR);
  if (f->result != FT_VOID)
    t->result = describe(t, var_new(a, VAR_BUFFER, "__return", f->result, 0), FT_DATA_ARRAY);
  return t;
}
