// tile_product: lays a contraction (see contraction.h) over a GPU's blocks and threads.
//
//     for each tile of the result, a block; for each thread of it:
//       sums = 0
//       for each step of the sum: the block copies its part of each factor to shared memory,
//                                 and the thread adds the terms of its cells to `sums`
//       for each of its cells: what came before the sum; cell += its sum; what came after
//
// That is legal if the cells do not depend on each other, the nest changes no factor, and the terms
// may be added in any order. Tiles are filled up past the edges, so that the inner loops need no
// tests. What is added there goes to sums that are never stored, or makes terms that are zero.
#include "ast/partials.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "instruction/table.h"
#include "schedule/device/product.h"
#include "schedule/device/steps.h"
#include "schedule/device/warps.h"
#include "schedule/legal.h"
#include "support/number.h"

#include <ft/product.h>

enum { NEST, BLOCK_ROWS, BLOCK_COLUMNS, DEPTH, THREAD_ROWS, THREAD_COLUMNS, INSTRUCTION };
enum { LONGEST_RUN = 4 };

static StmtList clear_cell(Product *p, ExprList cell) {
  Arena *a = p->arena;
  return stmt_list(a, stmt_store(a, tag_hidden(&p->step->tags, p->tag), p->sums, cell,
                                 reduction_neutral(a, p->c.update)));
}

// Whether the cell that the sum goes to exists even if the sum has no terms.
static bool sets_cell_first(const Contraction *c) {
  EACH (s, c->before)
    if (stmt_is_write(s) && s->var == c->update->var && exprs_equal(s->index, c->update->index))
      return true;
  return false;
}

// Divisions hide from the analysis what it has shown of the loops, that their trips share no cell.
static StmtList with_promises(Product *p, StmtList body, Stmt *nest, ExprList numbers) {
  Arena *a = p->arena;
  ExprList around = {0};
  EACH (s, step_path(p->step, nest))
    if (s->kind == FT_STMT_FOR && s->tag->id != nest->tag->id)
      PUSH(a, around, expr_symbol(a, s->var));
  EACH (var, vars_free(a, body)) {
    EACH (number, var->kind >= VAR_LOCAL && stmts_write(body, var) ? numbers : (ExprList){0}) {
      ExprList iteration = LIST_COPY(a, around);
      PUSH(a, iteration, number);
      body =
          stmts_promise(a, body, (Promise){-tag_hidden(&p->step->tags, NULL)->id, var, iteration});
    }
  }
  return body;
}

static Expr *is_in_row(Arena *a, Stmt *columns) {
  Expr *column = expr_symbol(a, columns->var);
  return expr_and(a, expr_compare(a, FT_OP_GE, column, columns->begin),
                  is_below(a, column, columns->end));
}

static StmtList finish_cell(Product *p, ExprList cell) {
  Arena *a = p->arena;
  const Contraction *c = &p->c;
  Tags *tags = &p->step->tags;
  struct ft_stmt update = *c->update;
  update.value = expr_load(a, p->sums, cell);
  Stmt *add = stmt_new(a, update);
  if (!sets_cell_first(c))
    add = stmt_if(a, tag_hidden(tags, add->tag),
                  is_below(a, expr_int(a, 0), trips_of_all(p, c->sums)), STMTS(add), (StmtList){0});
  StmtList body = LIST_COPY(a, c->before);
  PUSH(a, body, add);
  APPEND(a, body, c->after);

  Iteration it = {0};
  ExprList numbers = {0};
  Expr *exists = c->widest ? is_in_row(a, c->sides[COLUMNS].at[0]) : NULL;
  for (Side side = ROWS; side < SIDES; side++) {
    Expr *place = place_in_block(p, side, cell.at[side], cell.at[SIDES + side]);
    PUSH(a, numbers, expr_add(a, p->sides[side].first, line_at(p, side, place)));
    add_iteration(p, &it, p->sides[side].loops, LAST(numbers), false);
    exists = expr_and(a, is_below(a, LAST(numbers), p->sides[side].count), exists);
  }
  if (p->batch)
    PUSH(a, numbers, p->batch);
  body = with_promises(p, body, c->outer.at[0]->tag == p->tag ? c->outer.at[0] : c->sums.at[0],
                       numbers);
  return stmts_substitute_all(
      a, STMTS(stmt_if(a, tag_hidden(tags, p->tag), exists, body, (StmtList){0})), it.iterators,
      it.values);
}

static void choose_tiles(Product *p) {
  Arena *a = p->arena;
  EACH (factor, p->c.factors) {
    VarList read = vars_read(
        a, STMTS(stmt_new(a, (struct ft_stmt){FT_STMT_EVAL, p->tag, .value = factor.value})));
    const char *name = read.count && is_identifier(read.at[0]->name) ? read.at[0]->name : "factor";
    Var *var =
        var_new(a, VAR_LOCAL, format(a, "%s_%s", name, factor.side == ROWS ? "rows" : "columns"),
                factor.value->type, 2);
    PUSH(a, p->tiles, (FactorTile){var, CONTAINS(p->deep, factor.runs_along)});
  }
}

// A thread takes runs of cells if it can load them as vectors. Neighbours take the next runs.
static void shape_side(Product *p, Side side, int block, int each) {
  int run = LONGEST_RUN;
  for (int i = 0; i < p->tiles.count; i++)
    if (p->c.factors.at[i].side == side)
      run =
          p->tiles.at[i].terms_last
              ? 1
              : (int)min64(run, MAX_ACCESS_BYTES / (int64_t)ft_type_size(p->tiles.at[i].var->type));
  ProductSide *s = &p->sides[side];
  *s = (ProductSide){p->c.sides[side], .block = block, .each = each, .run = (int)gcd64(run, each),
                     .threads = block / each};
  if (side == COLUMNS && p->c.widest)
    s->loops = stmt_list(p->arena, p->c.widest);
  s->count = trips_of_all(p, s->loops);
  // The cells of a run may lie in different trips of the outer loops.
  s->is_woven = side == COLUMNS && s->loops.count > 1 && !p->instruction && s->run > 1 &&
                s->threads % WOVEN_THREADS == 0;
  if (p->instruction) {
    s->run = CELLS_EACH_WAY;
    s->threads = side == ROWS ? WARP_DOWN : WARP_ACROSS;
  }
  if (block % each || each % s->run || block % (each * s->threads))
    refuse(p->step, FT_INVALID, NULL, "a block's %d %s cannot be dealt out by %d to each thread%s",
           block, side == ROWS ? "rows" : "columns", each,
           p->instruction
               ? "\nnote: a thread takes pairs, and a warp has 8 threads down and 4 across"
               : "");
}

// The bound loops, outermost first.
static StmtList bind_loops(Product *p) {
  Arena *a = p->arena;
  StmtList loops = {0};
  if (p->c.batch.count) {
    PUSH(a, loops, product_loop(p, "batch", trips_of_all(p, p->c.batch), (LoopMarks){FT_BLOCK_Z}));
    p->batch = expr_symbol(a, LAST(loops)->var);
  }
  int warps[SIDES];
  for (Side side = ROWS; side < SIDES; side++) {
    ProductSide *s = &p->sides[side];
    PUSH(a, loops,
         product_loop(p, side == ROWS ? "by" : "bx", expr_ceil_div(a, s->count, s->block),
                      (LoopMarks){FT_BLOCK_Y - side}));
    s->first = expr_scale(a, expr_symbol(a, LAST(loops)->var), s->block);
    warps[side] = s->block / (s->each * s->threads);
  }
  Expr *warp = expr_int(a, 0);
  if (warps[ROWS] * warps[COLUMNS] > 1) {
    PUSH(a, loops,
         product_loop(p, "warp", expr_int(a, (int64_t)warps[ROWS] * warps[COLUMNS]),
                      (LoopMarks){FT_THREAD_Z}));
    warp = expr_symbol(a, LAST(loops)->var);
  }
  for (Side side = ROWS; side < SIDES; side++) {
    ProductSide *s = &p->sides[side];
    PUSH(a, loops,
         product_loop(p, side == ROWS ? "ty" : "tx", expr_int(a, s->threads),
                      (LoopMarks){FT_THREAD_Y - side}));
    s->lane = expr_symbol(a, LAST(loops)->var);
    s->start =
        expr_scale(a, (side == ROWS ? expr_floor_div : expr_floor_mod)(a, warp, warps[COLUMNS]),
                   (int64_t)s->each * s->threads);
  }
  return loops;
}

// Of a triangle, only the tiles that hold some of it. Its edges are straight, so the ends tell.
static Expr *has_cells(Product *p) {
  Arena *a = p->arena;
  const ProductSide *rows = &p->sides[ROWS], *columns = &p->sides[COLUMNS];
  Stmt *row = rows->loops.at[0], *column = p->c.sides[COLUMNS].at[0];
  Expr *first = loop_value(a, p->c.widest, columns->first), *starts = NULL, *ends = NULL;
  EACH (number, EXPRS(rows->first, expr_offset(a, rows->first, rows->block - 1))) {
    Expr *value = loop_value(a, row, number);
    starts = expr_or(a, starts,
                     is_below(a, expr_substitute(a, column->begin, row->var, value),
                              expr_offset(a, first, columns->block)));
    ends = expr_or(a, ends, is_below(a, first, expr_substitute(a, column->end, row->var, value)));
  }
  return expr_and(a, starts, ends);
}

static Stmt *write_product(Product *p) {
  Arena *a = p->arena;
  const ProductSide *rows = &p->sides[ROWS], *columns = &p->sides[COLUMNS];
  StmtList loops = bind_loops(p);
  p->sums =
      var_new(a, VAR_LOCAL, step_fresh_name(p->step, "sums"), p->c.update->value->type, 2 * SIDES);
  ExprList shape =
      EXPRS(expr_int(a, rows->each / rows->run), expr_int(a, columns->each / columns->run),
            expr_int(a, rows->run), expr_int(a, columns->run));
  StmtList body =
      stmt_list(a, stmt_var_def(a, tag_derive(&p->step->tags, "tile_product.sums", p->tag, NULL),
                                p->sums, shape));
  PUSH(a, body, over_cells(p, clear_cell));
  Stmt *steps = sum_in_steps(p), *finish = over_cells(p, finish_cell);
  APPEND(a, body, STMTS(steps, finish));
  step_result(p->step, steps);
  step_result(p->step, finish->body.at[0]->body.at[0]->body.at[0]);
  Iteration batch = {0};
  add_iteration(p, &batch, p->c.batch, p->batch, false);
  body = stmts_substitute_all(a, body, batch.iterators, batch.values);
  for (int i = loops.count - 1; i >= 0; i--) {
    if (p->c.widest && loops.at[i]->marks.parallel == FT_BLOCK_X)
      body = stmt_list(
          a, stmt_if(a, tag_hidden(&p->step->tags, p->tag), has_cells(p), body, (StmtList){0}));
    body = stmt_list(a, stmt_with_body(a, loops.at[i], body));
  }
  return body.at[0];
}

static Contraction require_contraction(Step *step, Stmt *nest) {
  Contraction c = read_contraction(step->arena, step_facts(step, nest), nest);
  for (int i = 0; !c.obstacle && (c.before.count || c.after.count) && i < c.outer.count; i++)
    if (step_privatize(step, c.outer.at[i]))
      c = read_contraction(step->arena, step_facts(step, nest), step_current(step, nest));
  if (c.obstacle)
    refuse(step, FT_UNSUPPORTED, nest, "the nest is not a product: %s", c.obstacle);
  EACH (s, stmts_flatten(step->scratch, STMTS(nest)))
    if (s->marks.parallel || s->marks.vector_width)
      refuse(step, FT_UNSUPPORTED, s, "`%s` is parallel or vectorized already", step_name(step, s));
  if (!reduction_commutes(c.update, step->fp))
    refuse(step, FT_ILLEGAL, c.update, "the terms of this reduction must keep their order");
  EACH (loop, c.outer)
    require_no_dependence(step, carried_by(step->scratch, step->func, loop, step->fp), NULL);
  return c;
}

static void tile_product(Step *step) {
  const Operand *args = step->args;
  Stmt *nest = args[NEST].stmt;
  if (!step->target->card)
    refuse(step, FT_UNSUPPORTED, nest, "this step is for a GPU, and the device is the CPU");
  Product p = {step, step->arena, nest->tag, require_contraction(step, nest),
               .depth = (int)args[DEPTH].number};
  if (args[INSTRUCTION].text)
    p.instruction = require_instruction(step, args[INSTRUCTION].text);
  if (p.instruction && p.depth % p.instruction->trips[2])
    refuse(step, FT_INVALID, NULL, "the depth must be a multiple of the instruction's %d terms",
           p.instruction->trips[2]);
  Facts *known = step_facts(step, nest);
  p.deep = loops_of_a_step(p.arena, known, &p.c);
  choose_tiles(&p);
  shape_side(&p, ROWS, (int)args[BLOCK_ROWS].number, (int)args[THREAD_ROWS].number);
  shape_side(&p, COLUMNS, (int)args[BLOCK_COLUMNS].number, (int)args[THREAD_COLUMNS].number);
  step_replace(step, nest, simplify_exprs_in(p.arena, known, STMTS(write_product(&p))));
}

Primitive tile_product_step = {
    .name = "tile_product",
    .help = "Lays a matrix product or a convolution over a GPU. A block takes `rows` by `columns` "
            "cells, through shared memory, `depth` terms at a time. A thread keeps its cells in "
            "registers.",
    .params = {{"nest", ARG_LOOP},
               {"rows", ARG_INT, .least = 1, .most = 1024},
               {"columns", ARG_INT, .least = 1, .most = 1024},
               {"depth", ARG_INT, .least = 1, .most = 256},
               {"thread_rows", ARG_INT, .least = 1, .most = 64},
               {"thread_columns", ARG_INT, .least = 1, .most = 64},
               {"instruction", ARG_TEXT, .keyword = true}},
    .results = {"steps", "stores"},
    .run = tile_product,
};

ft_stmt_pair ft_tile_product(ft_schedule *s, const char *nest,
                             const ft_tile_product_options *options) {
  ft_tile_product_options t = options ? *options : (ft_tile_product_options){0};
  StepResults made =
      APPLY(s, tile_product, {nest}, {.number = t.rows}, {.number = t.columns}, {.number = t.depth},
            {.number = t.thread_rows}, {.number = t.thread_columns}, {t.instruction});
  return (ft_stmt_pair){made.at[0], made.at[1]};
}
