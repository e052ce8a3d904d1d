// Takes the gathers out of an unrolled loop around a vector loop, where they read a block of memory
// whose rows run along the unrolled loop. The block is first loaded row by row into a register
// tile, which the vector loop then reads across. The same cells are read, only earlier, and nothing
// in the two loops writes them.
#include "lower/low_build.h"
#include "lower/passes/passes.h"
#include "support/number.h"
#include "support/text.h"

enum { MOST_REGISTERS = 64, FEWEST_COPIES = 4 };

typedef struct {
  Pass *pass;
  Stmt *row, *vector;
  Expr *first, *trips;   // of the row
  int64_t copies, lanes; // the most trips of each
  ExprList loads, tiles;
  StmtList *fills;
} Block;

static bool runs_along(Arena *a, Expr *subscript, Var *iterator) {
  int64_t coefficient;
  return expr_is_linear_in(a, subscript, iterator, &coefficient, NULL) && coefficient == 1;
}

static bool is_transposed(Block *b, Expr *load) {
  Arena *a = b->pass->arena;
  if (load->args.count < 2 || !load_is_unchanged(b->pass, load, b->row))
    return false;
  ExprList outer = SLICE(load->args, 0, load->args.count - 1);
  return runs_along(a, LAST(load->args), b->row->var) &&
         !expr_uses(LAST(load->args), b->vector->var) && exprs_use(outer, b->vector->var) &&
         !exprs_use(outer, b->row->var);
}

static void add_tile(Block *b, Expr *load) {
  Arena *a = b->pass->arena;
  Stmt *vector = b->vector;
  Var *tile = var_new(a, VAR_LOCAL, format(a, "%s_rows", load->var->name), load->type, 2);
  Expr *line = expr_symbol(a, var_iterator(a, "line")),
       *column = expr_symbol(a, var_iterator(a, "column"));
  Expr *cell = expr_substitute(a, load, vector->var, expr_add(a, vector->begin, line));
  cell = expr_substitute(a, cell, b->row->var, expr_add(a, b->first, column));
  LoopMarks marks = {.vector_width = vector->marks.vector_width, .unroll = UNROLL_FULL};
  Stmt *fill = stmt_store(a, vector->tag, tile, EXPRS(line, column), cell);
  fill = stmt_counted(a, vector->tag, column->var, expr_min(a, b->trips, expr_int(a, b->copies)),
                      marks, STMTS(fill));
  fill = stmt_counted(a, vector->tag, line->var,
                      expr_min(a, loop_trips(a, vector), expr_int(a, b->lanes)),
                      (LoopMarks){.unroll = UNROLL_FULL}, STMTS(fill));
  PUSH(a, *b->fills,
       stmt_var_def(a, vector->tag, tile, EXPRS(expr_int(a, b->lanes), expr_int(a, b->copies))));
  PUSH(a, *b->fills, fill);
  PUSH(a, b->loads, load);
  PUSH(a, b->tiles,
       expr_load(a, tile,
                 EXPRS(expr_sub(a, expr_symbol(a, vector->var), vector->begin),
                       expr_sub(a, expr_symbol(a, b->row->var), b->first))));
}

Stmt *transpose_loads(Pass *p, Facts *known, Stmt *row, Expr *first, Expr *trips, int64_t copies,
                      StmtList *fills) {
  Arena *a = p->arena;
  Stmt *vector = row->body.count == 1 ? row->body.at[0] : NULL;
  int width = vector ? vector->marks.vector_width : 0;
  if (!width || width != lanes_for(width) || vector->step != 1 ||
      copies < max64(width / 2 + 1, FEWEST_COPIES))
    return row;
  Expr *count = loop_trips(a, vector);
  int64_t lanes = loop_max_trips(a, known, vector);
  if (!expr_is_speculable(count) || expr_uses(count, row->var) ||
      expr_uses(vector->begin, row->var) || lanes <= width / 2 ||
      lanes > MOST_REGISTERS / ceil_div(copies, width))
    return row;
  Block b = {p, row, vector, first, trips, copies, lanes, .fills = fills};
  EACH (load, certain_loads(a, vector->body))
    if (is_transposed(&b, load))
      add_tile(&b, load);
  if (!b.loads.count)
    return row;
  struct ft_stmt reader = *vector;
  reader.body = stmts_replace_exprs(a, vector->body, b.loads, b.tiles);
  reader.marks.unroll = UNROLL_FULL;
  return stmt_with_body(a, row, STMTS(stmt_new(a, reader)));
}
