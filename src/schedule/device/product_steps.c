// The innermost loops of tile_product. A thread's sums are sums[run of rows][run of columns][row]
// [column], and all loops over them are unrolled, so that they stay in registers.
#include "schedule/device/product.h"
#include "schedule/device/warps.h"
#include "support/number.h"

static const LoopMarks unrolled = {.unroll = UNROLL_FULL};

Stmt *product_loop(Product *p, const char *name, Expr *trips, LoopMarks marks) {
  Arena *a = p->arena;
  Tag *tag = tag_derive(&p->step->tags, format(a, "tile_product.%s", name), p->tag, NULL);
  return stmt_with_marks(
      a, stmt_for(a, tag, var_iterator(a, name), expr_int(a, 0), trips, (StmtList){0}), marks);
}

static Stmt *short_loop(Product *p, const char *name, int trips, LoopMarks marks) {
  return product_loop(p, name, expr_int(p->arena, trips), marks);
}

static Expr *at(const Product *p, Stmt *loop) {
  return expr_symbol(p->arena, loop->var);
}

static Stmt *nested(Arena *a, StmtList loops, StmtList body) {
  for (int i = loops.count - 1; i >= 0; i--)
    body = stmt_list(a, stmt_with_body(a, loops.at[i], body));
  return body.at[0];
}

// Under an instruction, a thread's two rows are 8 apart.
Expr *place_in_block(const Product *p, Side side, Expr *run, Expr *within) {
  Arena *a = p->arena;
  const ProductSide *s = &p->sides[side];
  Expr *inside = p->instruction && side == ROWS
                     ? expr_add(a, s->lane, expr_scale(a, within, s->threads))
                     : expr_add(a, expr_scale(a, s->lane, s->run), within);
  return expr_add(a, s->start,
                  expr_add(a, expr_scale(a, run, (int64_t)s->threads * s->run), inside));
}

// Where a run cannot be stored as a vector, its cells had better lie as far apart as there are
// threads to fill a sector. So the places of those threads' runs are taken column by column.
Expr *line_at(const Product *p, Side side, Expr *place) {
  Arena *a = p->arena;
  const ProductSide *s = &p->sides[side];
  if (!s->is_woven)
    return place;
  int64_t group = (int64_t)WOVEN_THREADS * s->run;
  Expr *first = expr_scale(a, expr_floor_div(a, place, group), group);
  Expr *within = expr_scale(a, expr_floor_mod(a, place, s->run), WOVEN_THREADS);
  Expr *thread = expr_floor_mod(a, expr_floor_div(a, place, s->run), WOVEN_THREADS);
  return expr_add(a, first, expr_add(a, within, thread));
}

static StmtList cell_loops(Product *p) {
  const ProductSide *rows = &p->sides[ROWS], *columns = &p->sides[COLUMNS];
  StmtList loops = {0};
  PUSH(p->arena, loops, short_loop(p, "rows", rows->each / rows->run, unrolled));
  PUSH(p->arena, loops, short_loop(p, "columns", columns->each / columns->run, unrolled));
  PUSH(p->arena, loops, short_loop(p, "row", rows->run, unrolled));
  PUSH(p->arena, loops, short_loop(p, "column", columns->run, unrolled));
  return loops;
}

static ExprList iterators_of(const Product *p, StmtList loops) {
  ExprList all = {0};
  EACH (loop, loops)
    PUSH(p->arena, all, at(p, loop));
  return all;
}

Stmt *over_cells(Product *p, CellBody *body) {
  StmtList loops = cell_loops(p);
  return nested(p->arena, loops, body(p, iterators_of(p, loops)));
}

static Expr *tile_cell(const Product *p, int factor, Expr *run, Expr *within, Expr *term) {
  FactorTile tile = p->tiles.at[factor];
  Expr *place = place_in_block(p, p->c.factors.at[factor].side, run, within);
  return expr_load(p->arena, tile.var, tile.terms_last ? EXPRS(place, term) : EXPRS(term, place));
}

static Stmt *add_term(Product *p, ExprList cell, ExprList factors) {
  Tag *tag = tag_derive(&p->step->tags, "tile_product", p->c.update->tag, NULL);
  return stmt_reduce(p->arena, tag, p->c.update->op, p->sums, cell,
                     term_of(p->arena, &p->c, factors));
}

static Stmt *multiply_by_instruction(Product *p) {
  Arena *a = p->arena;
  int count = p->instruction->trips[2];
  Stmt *groups = short_loop(p, "terms", p->depth / count, unrolled),
       *term = short_loop(p, "term", count, (LoopMarks){0});
  StmtList loops = cell_loops(p);
  ExprList cell = iterators_of(p, loops), factors = {0};
  Expr *number = expr_add(a, expr_scale(a, at(p, groups), count), at(p, term));
  for (int i = 0; i < p->tiles.count; i++) {
    Side side = p->c.factors.at[i].side;
    PUSH(a, factors, tile_cell(p, i, cell.at[side], cell.at[SIDES + side], number));
  }
  loops.at[SIDES] = stmt_with_marks(
      a, loops.at[SIDES], (LoopMarks){.unroll = UNROLL_FULL, .instruction = p->instruction});
  PUSH(a, loops, term);
  return stmt_with_body(a, groups, STMTS(nested(a, loops, STMTS(add_term(p, cell, factors)))));
}

// Loads what a thread needs of a factor for `count` terms into registers, by vectors along the
// tile's rows. They are [run][within][term].
static Var *load_registers(Product *p, int factor, Expr *first, int count, StmtList *out) {
  Arena *a = p->arena;
  FactorTile tile = p->tiles.at[factor];
  const ProductSide *side = &p->sides[p->c.factors.at[factor].side];
  Var *held = var_new(a, VAR_LOCAL, format(a, "%s_held", tile.var->name), tile.var->type, 3);
  int lanes = tile.terms_last ? count : side->run;
  LoopMarks vector = {.vector_width = lanes > 1 ? lanes : 0, .unroll = UNROLL_FULL};
  Stmt *runs = short_loop(p, "run", side->each / side->run, unrolled);
  Stmt *within = short_loop(p, "within", side->run, tile.terms_last ? unrolled : vector);
  Stmt *term = short_loop(p, "term", count, tile.terms_last ? vector : unrolled);
  Expr *cell = tile_cell(p, factor, at(p, runs), at(p, within), expr_add(a, first, at(p, term)));
  Stmt *load = stmt_store(a, tag_hidden(&p->step->tags, p->tag), held,
                          iterators_of(p, STMTS(runs, within, term)), cell);
  PUSH(a, *out,
       stmt_var_def(a, tag_hidden(&p->step->tags, p->tag), held,
                    EXPRS(runs->end, within->end, term->end)));
  PUSH(a, *out,
       nested(a, tile.terms_last ? STMTS(runs, within, term) : STMTS(term, runs, within),
              STMTS(load)));
  return held;
}

static Stmt *multiply_in_registers(Product *p) {
  Arena *a = p->arena;
  int count = 1;
  EACH (tile, p->tiles)
    if (tile.terms_last && !p->terms_left)
      count = (int)max64(
          count,
          gcd64(p->depth, min64(4, MAX_ACCESS_BYTES / (int64_t)ft_type_size(tile.var->type))));
  Expr *trips = expr_int(a, p->depth / count);
  Stmt *groups = product_loop(p, "terms", p->terms_left ? expr_min(a, trips, p->terms_left) : trips,
                              p->terms_left ? (LoopMarks){0} : unrolled);
  Stmt *term = short_loop(p, "term", count, unrolled);
  StmtList loops = cell_loops(p), body = {0};
  ExprList cell = iterators_of(p, loops), factors = {0};
  for (int i = 0; i < p->tiles.count; i++) {
    Side side = p->c.factors.at[i].side;
    Var *held = load_registers(p, i, expr_scale(a, at(p, groups), count), count, &body);
    PUSH(a, factors, expr_load(a, held, EXPRS(cell.at[side], cell.at[SIDES + side], at(p, term))));
  }
  PUSH(a, body,
       stmt_with_body(a, term, STMTS(nested(a, loops, STMTS(add_term(p, cell, factors))))));
  return stmt_with_body(a, groups, body);
}

Stmt *multiply_tiles(Product *p) {
  return p->instruction ? multiply_by_instruction(p) : multiply_in_registers(p);
}
