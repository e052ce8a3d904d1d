// var_reorder(var, order...): transposes a local. Its new dimension k is the old order[k].
#include "schedule/storage/layout.h"
#include "schedule/storage/variable.h"

#include <ft/variables.h>

static ExprList permute_index(Arena *a, ExprList index, void *data) {
  const int *order = data;
  ExprList permuted = {0};
  for (int k = 0; k < index.count; k++)
    PUSH(a, permuted, index.at[order[k]]);
  return permuted;
}

void transpose_local(Step *step, Stmt *def, const int *order) {
  Layout layout = layout_of(step, &(Operand){.stmt = def, .var = def->var});
  int renumbered[MAX_RANK] = {0};
  for (int k = 0; k < def->var->rank; k++)
    renumbered[order[k]] = k;
  copy_loops_renumber(step, &layout, renumbered);
  copy_loops_sort(step, &layout);
  layout.extents = permute_index(step->arena, layout.extents, (void *)order);
  layout_apply(step, &layout, permute_index, (void *)order);
}

static void run(Step *step) {
  Stmt *def = require_local(step, &step->args[0]);
  IntList order = {0};
  EACH (number, step->args[1].numbers) {
    int dim = require_dimension(step, def->var, number);
    if (CONTAINS(order, dim))
      refuse(step, FT_INVALID, NULL, "dimension %d is given twice", dim);
    PUSH(step->scratch, order, dim);
  }
  if (order.count != def->var->rank)
    refuse(step, FT_INVALID, NULL, "`%s` has %d dimensions, and the order lists %d", def->var->name,
           def->var->rank, order.count);
  transpose_local(step, def, order.at);
}

Primitive var_reorder_step = {
    .name = "var_reorder",
    .help = "Transposes a local: its new dimension k is the old dimension that is listed k-th.",
    .params = {{"var", ARG_VAR}, {"order", ARG_INT, .repeated = true}},
    .run = run,
};

void ft_var_reorder(ft_schedule *s, const char *var, const int *order, int count) {
  APPLY(s, var_reorder, {var}, {.ints = order, .count = count});
}
