// Carries out the tensorized nests of a run. device.h says which cells of the two factors each lane
// must hold. It loads them one by one, or all at once where they lie in rows in shared memory.
#include "arith/narrow.h"
#include "lower/device/launch.h"
#include "schedule/device/warps.h"
#include "support/number.h"

enum { MATRIX_ROWS = 8 };

typedef struct {
  Launch *launch;
  WarpProduct product;
  Expr *x, *y; // this thread's place in its warp
  StmtList out;
} Multiplier;

// A factor at one of the warp's 16 rows, given as `line + 8 * half`, or at one of its 8 columns.
static Expr *factor_at(const Multiplier *m, bool is_first, Expr *line, Expr *half, Expr *term) {
  Arena *a = m->launch->pass->arena;
  const WarpProduct *p = &m->product;
  Stmt *threads = is_first ? p->down : p->across, *own = is_first ? p->rows : p->columns;
  Expr *thread = is_first ? line : expr_floor_div(a, line, CELLS_EACH_WAY);
  Expr *trip = is_first ? half : expr_floor_mod(a, line, CELLS_EACH_WAY);
  return expr_substitute_all(a, is_first ? p->a : p->b,
                             (VarList){(Var *[]){threads->var, own->var, p->depth->var}, 3},
                             EXPRS(loop_value(a, threads, thread), loop_value(a, own, trip),
                                   loop_value(a, p->depth, term)));
}

static bool keeps_bits(Expr *e) {
  bool is_integer_cast = (expr_is_op(e, FT_OP_CAST) || expr_is_op(e, FT_OP_FIT)) &&
                         type_is_integer(e->type) && type_is_integer(e->args.at[0]->type);
  return (is_integer_cast || expr_is_op(e, FT_OP_FROM_BITS)) &&
         ft_type_size(e->type) == ft_type_size(e->args.at[0]->type);
}

static Expr *stored_form(Expr *e) {
  if (expr_is_op(e, FT_OP_CAST) && e->type == FT_BF16 && upper_half(e->args.at[0]))
    return stored_form(upper_half(e->args.at[0]));
  return keeps_bits(e) ? stored_form(e->args.at[0]) : e;
}

// Of a load from shared memory that a whole warp has in common, in cells; else null.
static Expr *shared_offset(const Multiplier *m, Expr *factor) {
  Arena *a = m->launch->pass->arena;
  Expr *load = stored_form(factor), *offset = expr_int(a, 0);
  const Home *home = load->kind == EXPR_LOAD ? map_get(&m->launch->plan->home_of, load->var) : NULL;
  if (!home || home->space != IN_SHARED)
    return NULL;
  int64_t bytes = (int64_t)ft_type_size(load->type);
  for (int d = 0; d < load->args.count; d++) {
    offset = expr_add(a, expr_mul(a, offset, home->extents.at[d]), load->args.at[d]);
    bytes *= home->extents.at[d]->value.i;
  }
  return bytes % MAX_ACCESS_BYTES ? NULL : simplify_expr(a, NULL, offset);
}

// Whether each `count` cells, along the terms or else along the lines, are one aligned piece.
static bool lies_in_rows(const Multiplier *m, bool is_first, bool along_terms, int count) {
  Arena *a = m->launch->pass->arena;
  Expr *free = expr_symbol(a, var_iterator(a, "free")),
       *half = expr_symbol(a, var_iterator(a, "half"));
  Expr *piece = expr_scale(a, expr_symbol(a, var_iterator(a, "piece")), count), *start = NULL;
  for (int i = 0; i < count; i++) {
    Expr *offset =
        shared_offset(m, along_terms ? factor_at(m, is_first, free, half, expr_offset(a, piece, i))
                                     : factor_at(m, is_first, expr_int(a, i), half, free));
    start = i ? start : offset;
    if (!offset || !expr_is(simplify_expr(a, NULL, expr_sub(a, offset, start)), i))
      return false;
  }
  return is_multiple(a, &(Premises){0}, start, count);
}

// The unrolled loop right around the nest, if each two of its trips can load their second factors
// together. Both then make the same load, and the back end keeps one.
static Stmt *loop_over_pairs(const Multiplier *m) {
  Arena *a = m->launch->pass->arena;
  StmtList path = stmt_path(a, m->launch->plan->root, m->product.rows->tag->id);
  Stmt *loop = path.at[path.count - 2];
  int64_t trips;
  bool has_pairs = loop->kind == FT_STMT_FOR && loop->marks.unroll == UNROLL_FULL &&
                   loop->body.count == 1 && expr_is(loop->begin, 0) && loop->step == 1 &&
                   expr_is_int(loop->end, &trips) && trips % 2 == 0;
  return has_pairs && expr_uses(m->product.b, loop->var) &&
                 !expr_uses(m->product.is_whole, loop->var)
             ? loop
             : NULL;
}

// Each 8 lanes give the rows of a matrix. Those of the first factor differ in their half and then
// in their terms; those of the second in their terms, and then in the trip of a pair.
static ExprList load_matrices(Multiplier *m, bool is_first, bool is_turned, int per_row) {
  Arena *a = m->launch->pass->arena;
  Expr *row = expr_add(a, m->x, expr_scale(a, expr_floor_mod(a, m->y, 2), WARP_ACROSS));
  Expr *low = expr_floor_mod(a, expr_floor_div(a, m->y, 2), 2), *high = expr_floor_div(a, m->y, 4);
  Expr *first = expr_scale(a, is_first ? high : low, per_row);
  Expr *load =
      stored_form(is_turned ? factor_at(m, is_first, expr_int(a, 0), low, expr_add(a, first, row))
                            : factor_at(m, is_first, row, low, first));
  Stmt *pairs = is_first ? NULL : loop_over_pairs(m);
  Expr *trip = pairs ? expr_symbol(a, pairs->var) : NULL;
  if (pairs)
    load = expr_substitute(a, load, pairs->var,
                           expr_add(a, expr_scale(a, expr_floor_div(a, trip, 2), 2), high));
  Expr *address =
      expr_new(a, (struct ft_expr){EXPR_ADDRESS, FT_POINTER, .var = load->var, .args = load->args});
  ExprList words = device_words(m->launch, DEVICE_LOAD_MATRICES, is_turned, EXPRS(address),
                                is_first || pairs ? 4 : 2, &m->out);
  if (!pairs)
    return words;
  Expr *is_even = expr_compare(a, FT_OP_EQ, expr_floor_mod(a, trip, 2), expr_int(a, 0));
  return LIST_COPY(a, EXPRS(expr_select(a, is_even, words.at[0], words.at[2]),
                            expr_select(a, is_even, words.at[1], words.at[3])));
}

static Expr *as_bits(Arena *a, Expr *e) {
  Type bits = type_of_size(FT_KIND_UNSIGNED, ft_type_size(e->type));
  return expr_cast(
      a, FT_U32, type_is_float(e->type) ? expr_unary(a, FT_OP_TO_BITS, e) : expr_cast(a, bits, e));
}

static ExprList load_factor(Multiplier *m, bool is_first) {
  Arena *a = m->launch->pass->arena;
  int size = (int)ft_type_size(m->product.a->type), per_word = 4 / size,
      per_row = MAX_ACCESS_BYTES / size;
  if (lies_in_rows(m, is_first, true, per_row))
    return load_matrices(m, is_first, false, per_row);
  if (per_row == MATRIX_ROWS && lies_in_rows(m, is_first, false, per_row))
    return load_matrices(m, is_first, true, per_row);
  ExprList words = {0};
  for (int r = 0, halves = is_first ? 2 : 1; r < 2 * halves; r++) {
    Expr *word = NULL;
    for (int e = 0; e < per_word; e++) {
      Expr *term = expr_offset(a, expr_scale(a, m->x, per_word), r / halves * per_row + e);
      Expr *bits =
          as_bits(a, stored_form(factor_at(m, is_first, m->y, expr_int(a, r % halves), term)));
      bits = e ? expr_binary(a, FT_OP_SHL, bits, expr_number(a, FT_U32, 8 * size * e)) : bits;
      word = e ? expr_binary(a, FT_OP_BIT_OR, word, bits) : bits;
    }
    PUSH(a, words, word);
  }
  return words;
}

static Stmt *update_of_cell(Arena *a, const WarpProduct *p, int cell) {
  return stmts_substitute_all(a, STMTS(p->write),
                              (VarList){(Var *[]){p->rows->var, p->columns->var}, 2},
                              EXPRS(loop_value(a, p->rows, expr_int(a, cell / CELLS_EACH_WAY)),
                                    loop_value(a, p->columns, expr_int(a, cell % CELLS_EACH_WAY))))
      .at[0];
}

static bool are_apart(Arena *a, ExprList x, ExprList y) {
  int64_t gap;
  for (int d = 0; d < x.count; d++)
    if (expr_is_int(simplify_expr(a, NULL, expr_sub(a, x.at[d], y.at[d])), &gap) && gap)
      return true;
  return false;
}

// The instruction can start from the cells if they are four, and this thread's alone.
static StmtList multiply(Multiplier *m, Instruction *instruction) {
  enum { CELLS = CELLS_EACH_WAY * CELLS_EACH_WAY };
  Arena *a = m->launch->pass->arena;
  const WarpProduct *p = &m->product;
  Type type = instruction->result.var->type;
  ExprList operands = load_factor(m, true);
  APPEND(a, operands, load_factor(m, false));
  Stmt *updates[CELLS];
  bool starts_from_cells = p->write->var->type == type && !p->write->marks.reduce;
  for (int i = 0; i < CELLS; i++) {
    updates[i] = update_of_cell(a, p, i);
    for (int k = 0; k < i; k++)
      starts_from_cells &= are_apart(a, updates[i]->index, updates[k]->index);
  }
  for (int i = 0; i < CELLS; i++)
    PUSH(a, operands,
         starts_from_cells ? expr_load(a, p->write->var, updates[i]->index)
                           : expr_number(a, type, 0));
  int types = (int)p->a->type + (p->a->type == p->b->type ? 0 : OTHER_TYPE * (int)p->b->type);
  ExprList words = device_words(m->launch, DEVICE_MULTIPLY, types, operands, CELLS, &m->out);
  for (int i = 0; i < CELLS; i++) {
    struct ft_stmt update = *updates[i];
    update.value = type == FT_F32 ? expr_unary(a, FT_OP_FROM_BITS, words.at[i])
                                  : expr_cast(a, type, words.at[i]);
    update.value = expr_cast(a, p->write->value->type, update.value);
    PUSH(a, m->out,
         starts_from_cells
             ? stmt_store(a, update.tag, update.var, update.index, expr_cast(a, type, update.value))
             : stmt_new(a, update));
  }
  return m->out;
}

// A warp at an edge runs the loops.
static void use_tensor_cores(const Rewriter *r, Stmt *s, StmtList *out) {
  Arena *a = r->arena;
  Launch *l = r->data;
  if (!s->marks.instruction) {
    PUSH(a, *out, rewrite_parts(r, s));
    return;
  }
  Multiplier m = {l, match_warp_product(l->plan, s), expr_symbol(a, l->axes.at[0]),
                  expr_symbol(a, l->axes.at[1])};
  PUSH(a, *out,
       stmt_if(a, s->tag, m.product.is_whole, multiply(&m, s->marks.instruction),
               STMTS(stmt_with_marks(a, s, (LoopMarks){.unroll = UNROLL_FULL}))));
}

StmtList multiply_in_warps(Launch *l, StmtList run) {
  return rewrite_stmts(&(Rewriter){l->pass->arena, l, .stmt = use_tensor_cores}, run);
}
