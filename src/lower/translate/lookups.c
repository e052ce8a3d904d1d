// Lanes that each pick a cell from one short row, as from the bins of a histogram or the knots of
// a curve. The row is loaded whole and permuted, which is several times quicker than a gather.
#include "lower/translate/translate.h"

// The back end makes one permutation of these.
static LowExpr *permuted(Lowerer *t, const Cells *row, int64_t first, LowExpr *picks) {
  Arena *a = t->arena;
  int lanes = picks->type.lanes;
  LowExpr *offset = low_add(a, row->offset, low_int(a, first));
  LowExpr *cells = let_value(
      t, "row", low_load(a, (LowType){row->type, lanes}, row->binding->value, offset, NULL));
  picks = let_value(t, "picks", picks);
  LowExpr *result = cells;
  for (int lane = 0; lane < lanes; lane++) {
    LowExpr *pick = low_cast(a, FT_I64, low_extract(a, picks, low_int(a, lane)));
    result = low_insert(a, result, low_int(a, lane), low_extract(a, cells, pick));
  }
  return result;
}

LowExpr *look_up_in_row(Lowerer *t, const Cells *cells) {
  Arena *a = t->arena;
  int lanes = t->lanes.count;
  int64_t length = cells->binding->record;
  if (!cells->var || !cells->offsets || t->lanes.mask || t->lanes.width != lanes ||
      !target_has(t->target, "avx2") || ft_type_size(cells->type) != 4 || lanes < 8 ||
      4 * lanes > t->target->vector_bytes || length < lanes || length > 2 * lanes)
    return NULL;
  ExprList start = LIST_COPY(a, cells->index);
  LAST(start) = expr_int(a, 0);
  Cells row = locate_cells(t, cells->var, start);
  if (cells_vary(&row))
    return NULL;
  LowExpr *cell = let_value(
      t, "cell", low_broadcast(a, low_cast(a, FT_I32, lower_expr(t, LAST(cells->index))), lanes));
  LowExpr *last = low_number(a, FT_I32, lanes - 1);
  LowExpr *low = permuted(t, &row, 0, low_binary(a, FT_OP_BIT_AND, cell, last));
  if (length == lanes)
    return low;
  LowExpr *beyond = low_binary(a, FT_OP_SUB, cell, low_number(a, FT_I32, length - lanes));
  LowExpr *high = permuted(t, &row, length - lanes, low_binary(a, FT_OP_BIT_AND, beyond, last));
  return low_select(a, low_binary(a, FT_OP_GT, cell, last), high, low);
}
