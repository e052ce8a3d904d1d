// The steps of tile_product's sum, and the tiles that each fills in shared memory.
#include "ast/rewrite.h"
#include "schedule/device/product.h"
#include "target/cards.h"

Expr *trips_of_all(const Product *p, StmtList loops) {
  Arena *a = p->arena;
  Expr *all = expr_int(a, 1);
  EACH (loop, loops) {
    Expr *trips = loop_trips(a, loop);
    all = loops.count == 1 ? trips : expr_mul(a, all, expr_max(a, trips, expr_int(a, 0)));
  }
  return simplify_expr(a, NULL, all);
}

Expr *add_iteration(Product *p, Iteration *it, StmtList loops, Expr *number, bool has_outer) {
  Arena *a = p->arena;
  for (int i = loops.count - 1; i >= 0; i--) {
    Expr *trips = simplify_expr(a, NULL, expr_max(a, loop_trips(a, loops.at[i]), expr_int(a, 1)));
    Expr *trip = i || has_outer ? expr_fold(a, FT_OP_FLOOR_MOD, EXPRS(number, trips)) : number;
    number = expr_fold(a, FT_OP_FLOOR_DIV, EXPRS(number, trips));
    PUSH(a, it->iterators, loops.at[i]->var);
    PUSH(a, it->values, loop_value(a, loops.at[i], trip));
  }
  return number;
}

static Iteration copy_of(Arena *a, Iteration it) {
  return (Iteration){LIST_COPY(a, it.iterators), LIST_COPY(a, it.values)};
}

// Eight neighbours store 16 bytes each at once. Where that is several padded rows, those that lie
// as many rows apart as a row has pieces are in different banks.
static Expr *row_to_fill(Arena *a, Expr *number, int rows, int64_t row_bytes) {
  enum { AT_ONCE = SHARED_BANKS * BANK_BYTES / MAX_ACCESS_BYTES };
  int64_t pieces = row_bytes / MAX_ACCESS_BYTES;
  if (rows % AT_ONCE || (row_bytes != 32 && row_bytes != 64))
    return number;
  Expr *group = expr_scale(a, expr_floor_div(a, number, AT_ONCE), AT_ONCE);
  Expr *far = expr_scale(a, expr_floor_mod(a, number, AT_ONCE / pieces), pieces);
  return expr_add(
      a, group,
      expr_add(a, far, expr_floor_mod(a, expr_floor_div(a, number, AT_ONCE / pieces), pieces)));
}

// In bytes. Eight threads read 16 bytes each from rows an odd number of such pieces apart without a
// bank conflict. Without `ldmatrix`, a warp reads 8 cells from each of 4 rows.
static int64_t padding_of(const Product *p, FactorTile tile, int64_t row_bytes) {
  int64_t size = (int64_t)ft_type_size(tile.var->type);
  if (!tile.terms_last && (!p->instruction || size != 2))
    return p->instruction ? 8 * size : 0;
  return row_bytes % (2 * MAX_ACCESS_BYTES) ? 0 : MAX_ACCESS_BYTES;
}

static void fill_tile(Product *p, int number, Iteration it, Expr *first_term, StmtList *out) {
  Arena *a = p->arena;
  Factor factor = p->c.factors.at[number];
  const ProductSide *side = &p->sides[factor.side];
  FactorTile tile = p->tiles.at[number];
  Stmt *lines = product_loop(p, "line", expr_int(a, side->block), (LoopMarks){0});
  Stmt *terms = product_loop(p, "depth", expr_int(a, p->depth), (LoopMarks){0});
  Stmt *outer = tile.terms_last ? lines : terms, *inner = tile.terms_last ? terms : lines;
  Expr *line = expr_add(a, side->first, line_at(p, factor.side, expr_symbol(a, lines->var)));
  Expr *term = expr_add(a, first_term, expr_symbol(a, terms->var));
  // Only the test along a row of the tile is the same for all of a thread's cells. So past the last
  // line that one is read again, and terms are counted in 32 bits.
  Expr *exists = is_below(a, term, trips_of_all(p, p->deep));
  if (tile.terms_last) {
    line = expr_min(a, line, expr_offset(a, side->count, -1));
  } else {
    Expr *left = expr_min(a, expr_sub(a, trips_of_all(p, p->deep), first_term), terms->end);
    exists = expr_and(
        a, is_below(a, line, side->count),
        is_below(a, expr_cast(a, FT_I32, expr_symbol(a, terms->var)), expr_cast(a, FT_I32, left)));
  }
  it = copy_of(a, it);
  add_iteration(p, &it, side->loops, line, false);
  add_iteration(p, &it, p->deep, term, false);
  Expr *value =
      expr_select(a, exists, expr_substitute_all(a, factor.value, it.iterators, it.values),
                  expr_number(a, tile.var->type, 0));
  int64_t size = (int64_t)ft_type_size(tile.var->type), row_bytes = inner->end->value.i * size;
  int64_t padding = padding_of(p, tile, row_bytes) / size;
  struct ft_stmt def =
      *stmt_var_def(a, tag_derive(&p->step->tags, "tile_product.tile", p->tag, NULL), tile.var,
                    EXPRS(outer->end, expr_offset(a, inner->end, padding)));
  def.memory = FT_MEM_SHARED;
  Stmt *store = stmt_store(a, tag_hidden(&p->step->tags, p->c.update->tag), tile.var,
                           EXPRS(expr_symbol(a, outer->var), expr_symbol(a, inner->var)), value);
  if (padding * size == MAX_ACCESS_BYTES)
    store = stmts_substitute(
                a, STMTS(store), outer->var,
                row_to_fill(a, expr_symbol(a, outer->var), (int)outer->end->value.i, row_bytes))
                .at[0];
  PUSH(a, *out, stmt_new(a, def));
  PUSH(a, *out, stmt_with_body(a, outer, STMTS(stmt_with_body(a, inner, STMTS(store)))));
}

static bool zeros_add_nothing(const Product *p) {
  ExprList zeros = {0};
  EACH (factor, p->c.factors)
    PUSH(p->arena, zeros, expr_number(p->arena, factor.value->type, 0));
  Expr *term = simplify_expr(p->arena, NULL, term_of(p->arena, &p->c, zeros));
  return p->c.update->op == FT_OP_ADD && term->kind == EXPR_CONST &&
         (type_is_float(term->type) ? term->value.f == 0 : !term->value.i);
}

// The sum's other loops run fastest, since they are the short ones and their cells are near.
Stmt *sum_in_steps(Product *p) {
  Arena *a = p->arena;
  StmtList others = {0}, body = {0};
  EACH (loop, p->c.sums)
    if (!CONTAINS(p->deep, loop))
      PUSH(a, others, loop);
  Expr *tiles = expr_ceil_div(a, trips_of_all(p, p->deep), p->depth);
  Stmt *steps = product_loop(
      p, "step", expr_mul(a, tiles, expr_max(a, trips_of_all(p, others), expr_int(a, 0))),
      (LoopMarks){0});
  Iteration it = {0};
  Expr *first =
      expr_scale(a, add_iteration(p, &it, others, expr_symbol(a, steps->var), true), p->depth);
  p->terms_left = zeros_add_nothing(p) ? NULL : expr_sub(a, trips_of_all(p, p->deep), first);
  if (p->terms_left && p->instruction)
    refuse(p->step, FT_UNSUPPORTED, p->c.update, "the term is not a product");
  for (int i = 0; i < p->tiles.count; i++)
    fill_tile(p, i, it, first, &body);
  PUSH(a, body, multiply_tiles(p));
  return stmt_with_body(a, steps, body);
}
