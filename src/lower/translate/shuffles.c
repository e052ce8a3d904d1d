// Reading a register tile across its registers, which transposes it, without a gather.
#include "lower/translate/translate.h"
#include "support/number.h"

// A vector with `rows` registers' share of the block of columns that has the wanted one, column by
// column. Each level merges two of the level below and keeps half of the columns, so the columns of
// a tile have most of their shuffles in common.
static LowExpr *merge_rows(Lowerer *t, const Cells *cells, int first, int rows) {
  RegisterCell held = cells->held;
  if (rows == 1)
    return low_reg(t->arena,
                   cells->binding->regs.at[held.number + min64(first, held.count - 1) * held.step]);
  int lanes = t->lanes.count, half = rows / 2, columns = lanes / rows;
  int skipped = held.lane / columns % 2 * columns, *picks = NEW_ARRAY(t->arena, int, lanes);
  for (int i = 0; i < lanes; i++)
    picks[i] = (skipped + i / rows) * half + i % half + (i % rows < half ? 0 : lanes);
  LowExpr *upper = merge_rows(t, cells, first, half);
  return low_shuffle(t->arena, upper, merge_rows(t, cells, first + half, half), picks, lanes);
}

LowExpr *read_across_registers(Lowerer *t, const Cells *cells) {
  return merge_rows(t, cells, 0, t->lanes.count);
}
