// A loop may take each row through several nests, as attention does with its scores. Where two of
// them are products, both want many rows at once. So the loop is cut into blocks, and each nest
// gets a loop of its own over the rows of a block.
#include "ast/walk.h"
#include "autosched/rules/stages.h"
#include "cost/cost.h"

static StmtList products_in(const Auto *au, Stmt *loop) {
  StmtList products = {0};
  EACH (nest, loop->body)
    if (nest->kind == FT_STMT_FOR && !nest->tag->hidden && shares_operand(au, loop, nest))
      PUSH(au->arena, products, nest);
  return products;
}

static void try_blocks(Auto *au, Stmt *loop) {
  bool is_long = loop_typical_trips(auto_scenario(au), loop) >= 2 * ROWS_OF_PRODUCT;
  StmtList products = is_long ? products_in(au, loop) : (StmtList){0};
  if (products.count < 2 || loop_kind(auto_scenario(au), loop, (StmtList){0}) != LOOP_FREE ||
      auto_fork(au, format(au->arena, "no blocks of #%d", loop->tag->id), 2))
    return;
  int64_t rows = rows_for_products(au, loop);
  auto_try(au, "the products in %s each take %d rows at a time", loop->var->name, (int)rows);
  const char *rest = ft_split(au->s, auto_selector(au, loop->tag->id), rows).inner;
  rest = ft_fission(au->s, rest, FT_AFTER, auto_selector(au, products.at[0]->tag->id)).second;
  ft_fission(au->s, rest, FT_BEFORE, auto_selector(au, LAST(products)->tag->id));
  auto_keep(au);
}

void block_rows_of_products(Auto *au) {
  EACH (id, auto_loop_ids(au)) {
    Stmt *loop = auto_is_settled(au, id) ? NULL : auto_find(au, id);
    if (loop && !loop->tag->derivation && !stmts_have_marks(STMTS(loop)))
      try_blocks(au, loop);
  }
}
