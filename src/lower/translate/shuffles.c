// Reading a register tile across its registers, which transposes it, without a gather.
#include "lower/translate/translate.h"
#include "support/number.h"

// Shuffles that stay within blocks of this size, or that move whole blocks, are the cheap ones.
enum { BLOCK_BYTES = 16 };

// Merges two vectors that each hold `half` rows, column by column, and keeps the half of their
// columns that has `column`. Returns where position `i` of `count` comes from, counting on into the
// second vector.
static int merged_source(int i, int count, int half, int column) {
  int rows = 2 * half, columns = count / rows, skipped = column / columns % 2 * columns;
  return (skipped + i / rows) * half + i % half + (i % rows < half ? 0 : count);
}

// A vector with `rows` registers' share of some columns, the wanted one among them. Each level
// merges two of the level below, so the columns of a tile have most of their shuffles in common.
// The first levels transpose each block by itself, and the later ones transpose the blocks.
static LowExpr *merge_rows(Lowerer *t, const Cells *cells, int first, int rows) {
  RegisterCell held = cells->held;
  if (rows == 1)
    return low_reg(t->arena,
                   cells->binding->regs.at[held.number + min64(first, held.count - 1) * held.step]);
  int lanes = t->lanes.count, half = rows / 2, *picks = NEW_ARRAY(t->arena, int, lanes);
  int block = (int)min64(lanes, BLOCK_BYTES / (int64_t)ft_type_size(cells->type));
  for (int i = 0; i < lanes; i++) {
    if (rows <= block) {
      int source = merged_source(i % block, block, half, (int)held.lane % block);
      picks[i] = source / block * lanes + i / block * block + source % block;
    } else {
      int source = merged_source(i / block, lanes / block, half / block, (int)held.lane / block);
      picks[i] = source * block + i % block;
    }
  }
  LowExpr *upper = merge_rows(t, cells, first, half);
  return low_shuffle(t->arena, upper, merge_rows(t, cells, first + half, half), picks, lanes);
}

LowExpr *read_across_registers(Lowerer *t, const Cells *cells) {
  return merge_rows(t, cells, 0, t->lanes.count);
}
