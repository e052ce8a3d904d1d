#include "schedule/loops/gemm.h"

#include "arith/polynomial.h"
#include "ast/matmul.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "instruction/match.h"
#include "schedule/storage/variable.h"

enum { CBLAS_ROW_MAJOR = 101, CBLAS_NO_TRANS = 111, CBLAS_TRANS = 112 };

// The form --------------------------------------------------------------------------------------

// The library's meaning, c[m][n] += a[m][k] * b[k][n], as an instruction of any size.
static Instruction *library_product(Arena *a, Type type) {
  InstructionOperand all[] = {{var_new(a, VAR_BUFFER, "c", type, 0), .strides = {1, 1, 0}},
                              {var_new(a, VAR_BUFFER, "a", type, 0), .strides = {1, 0, 1}},
                              {var_new(a, VAR_BUFFER, "b", type, 0), .strides = {0, 1, 1}}};
  ExprList none = {0};
  Expr *term = expr_mul(a, expr_load(a, all[1].var, none), expr_load(a, all[2].var, none));
  return MAKE(a, struct ft_instruction, .loop_count = 3,
              .write = stmt_reduce(a, NULL, FT_OP_ADD, all[0].var, none, term), .result = all[0],
              .inputs = {arena_copy(a, all + 1, 2, sizeof *all), 2});
}

// Whether it is the library's product along `m`, `n` and `k`. Then sets the operands.
static bool match_operands(Arena *a, Gemm *g) {
  const StmtList along[] = {STMTS(g->m), STMTS(g->n), STMTS(g->k)};
  InputsList terms = match_write(a, g->product, library_product(a, g->c->type), along, NULL);
  if (terms.count != 1)
    return false;
  g->a = terms.at[0].at[0];
  g->b = terms.at[0].at[1];
  return g->a->kind == EXPR_LOAD && g->b->kind == EXPR_LOAD;
}

// Moves the factors that do not vary in the nest into `alpha`.
static Expr *without_scale(Arena *a, Stmt *nest, Expr *e, Expr **alpha) {
  if (expr_is_op(e, FT_OP_NEG)) {
    *alpha = expr_fold(a, FT_OP_NEG, EXPRS(*alpha));
    return without_scale(a, nest, e->args.at[0], alpha);
  }
  if (!expr_is_op(e, FT_OP_MUL))
    return e;
  for (int side = 0; side < 2; side++)
    if (is_invariant_in(a, STMTS(nest), e->args.at[side])) {
      *alpha = expr_mul(a, *alpha, e->args.at[side]);
      return without_scale(a, nest, e->args.at[!side], alpha);
    }
  Expr *first = without_scale(a, nest, e->args.at[0], alpha);
  return expr_mul(a, first, without_scale(a, nest, e->args.at[1], alpha));
}

static bool match_update(Arena *a, Stmt *nest, Stmt *s, Gemm *g) {
  if (s->kind != FT_STMT_REDUCE_TO || (s->var->type != FT_F32 && s->var->type != FT_F64) ||
      expr_uses(s->value, s->var))
    return false;
  g->update = s;
  g->c = expr_load(a, s->var, s->index);
  g->alpha = expr_number(a, s->value->type, 1);
  Expr *term = without_scale(a, nest, s->value, &g->alpha);
  g->product = stmt_reduce(a, s->tag, s->op, s->var, s->index, term);
  return match_operands(a, g);
}

static void require_affine(Step *step, const Gemm *g, Expr *load) {
  Arena *a = step->scratch;
  if (stmt_find_def(g->loops.at[0], load->var))
    refuse(step, FT_UNSUPPORTED, g->update,
           "`%s` is declared inside the nest\n`accumulate_in` or `inline` removes it",
           load->var->name);
  if (!load->args.count)
    refuse(step, FT_UNSUPPORTED, g->update, "`%s` is a scalar\n`accumulate_in` removes it",
           load->var->name);
  EACH (subscript, load->args) {
    Expr *rest = subscript;
    int64_t coefficient;
    EACH (loop, g->loops)
      if (!expr_is_linear_in(a, rest, loop->var, &coefficient, &rest))
        refuse(step, FT_UNSUPPORTED, g->update, "a subscript of `%s` is not linear",
               load->var->name);
    if (!is_invariant_in(a, SLICE(g->loops, 0, 1), rest))
      refuse(step, FT_UNSUPPORTED, g->update, "a subscript of `%s` changes", load->var->name);
  }
  if (load->var->kind == VAR_LOCAL)
    EACH (extent, func_extents(step->func, load->var))
      if (stmts_change(step->func->root->body, extent))
        refuse(step, FT_UNSUPPORTED, g->update, "the extents of `%s` come from memory that changes",
               load->var->name);
}

static bool only_descends(Arena *a, const Gemm *g, Var *iterator) {
  bool descends = false;
  EACH (load, EXPRS(g->c, g->a, g->b))
    EACH (subscript, load->args) {
      int64_t slope;
      if (!expr_is_linear_in(a, subscript, iterator, &slope, NULL) || slope > 0)
        return false;
      descends |= slope < 0;
    }
  return descends;
}

// The update's runs may come in any order, so a loop may as well run the other way.
static void turn_loops(Arena *a, Gemm *g) {
  StmtList loops = LIST_COPY(a, g->loops);
  for (int i = 0; i < loops.count; i++) {
    struct ft_stmt loop = *loops.at[i];
    if (loop.step < 0) {
      loop.begin = expr_offset(a, loops.at[i]->end, 1);
      loop.end = expr_offset(a, loops.at[i]->begin, 1);
      loop.step = 1;
      loops.at[i] = stmt_new(a, loop);
    }
    if (!only_descends(a, g, loop.var))
      continue;
    Expr *mirrored = expr_sub(a, expr_offset(a, expr_add(a, loop.begin, loop.end), -1),
                              expr_symbol(a, loop.var));
    StmtList update =
        simplify_exprs_in(a, NULL, stmts_substitute(a, STMTS(g->update), loop.var, mirrored));
    match_update(a, g->written.at[0], update.at[0], g);
  }
  g->loops = loops;
}

Gemm gemm_recognise(Step *step, Stmt *loop) {
  Arena *a = step->arena;
  Gemm g = {0};
  bool is_found = false;
  EACH (s, stmts_flatten(step->scratch, loop->body))
    is_found = is_found || match_update(a, loop, s, &g);
  if (!is_found)
    refuse(step, FT_INVALID, loop, "`%s` has no update of floats of the form `c += a * b`",
           step_name(step, loop));
  g.loops = g.written = stmt_path(a, loop, g.update->tag->id);
  g.loops.count--;
  EACH (s, g.loops) {
    bool is_plain = s->kind == FT_STMT_FOR && (s->step == 1 || s->step == -1);
    if (is_plain)
      EACH (bound, EXPRS(s->begin, s->end))
        is_plain &= expr_is_speculable(bound) && is_invariant_in(a, STMTS(loop), bound);
    if (!is_plain)
      refuse(step, FT_UNSUPPORTED, s,
             "only rectangular loops with a step of 1 or -1 may stand around the update");
  }
  turn_loops(a, &g);
  EACH (load, EXPRS(g.c, g.a, g.b))
    require_affine(step, &g, load);
  return g;
}

// Layout ----------------------------------------------------------------------------------------

// How many elements the access moves in one trip of the loop.
static Expr *stride_along(Step *step, Expr *load, Stmt *loop) {
  Arena *a = step->arena;
  const Buffer *buffer = func_buffer(step->func, load->var);
  if (buffer && buffer_is_indirect(buffer))
    refuse(step, FT_UNSUPPORTED, loop,
           "the rows of `%s` may lie anywhere, and a BLAS needs them evenly spaced",
           load->var->name);
  ExprList strides =
      buffer ? buffer->strides : dense_strides(a, func_extents(step->func, load->var));
  Expr *stride = expr_int(a, 0);
  for (int d = 0; d < load->args.count; d++) {
    int64_t coefficient;
    expr_is_linear_in(a, load->args.at[d], loop->var, &coefficient, NULL);
    stride = expr_add(a, stride, expr_scale(a, strides.at[d], coefficient));
  }
  return simplify_expr(a, NULL, stride);
}

static bool is_contiguous(Step *step, Expr *load, Stmt *loop) {
  return !loop || expr_is(stride_along(step, load, loop), 1);
}

static Expr *unfit_operand(Step *step, const Gemm *g, Stmt **along) {
  *along = g->n;
  if (!is_contiguous(step, g->c, g->n))
    return g->c;
  if (!is_contiguous(step, g->b, g->n) && !is_contiguous(step, g->b, g->k))
    return g->b;
  *along = g->k;
  if (!is_contiguous(step, g->a, g->k) && !is_contiguous(step, g->a, g->m))
    return g->a;
  return NULL;
}

static bool same_role(const Gemm *g, Stmt *x, Stmt *y) {
  EACH (load, EXPRS(g->c, g->a, g->b))
    if (expr_uses(load, x->var) != expr_uses(load, y->var))
      return false;
  return true;
}

// The trips of a loop, times those of the loops that have joined it.
static Expr *length_of(Arena *a, const Gemm *g, Stmt *loop) {
  Expr *length = loop ? loop_trips(a, loop) : expr_int(a, 1);
  EACH (other, g->joined)
    if (loop && same_role(g, loop, other))
      length = expr_mul(a, length, loop_trips(a, other));
  return length;
}

// Whether each trip of `outer` takes up in every operand just where the last one left off.
static bool continues(Step *step, const Gemm *g, Stmt *loop, Stmt *outer) {
  Arena *a = step->arena;
  if (!loop || outer == loop || !same_role(g, loop, outer) || CONTAINS(g->joined, outer))
    return false;
  EACH (load, EXPRS(g->c, g->a, g->b)) {
    Expr *whole = expr_mul(a, stride_along(step, load, loop), length_of(a, g, loop));
    if (polynomial_of(a, expr_sub(a, stride_along(step, load, outer), whole)).count)
      return false;
  }
  return true;
}

static void join_loops(Step *step, Gemm *g) {
  g->joined = (StmtList){0};
  for (int round = 0; round < g->loops.count; round++)
    EACH (outer, g->loops)
      EACH (loop, STMTS(g->m, g->n, g->k))
        if (continues(step, g, loop, outer))
          PUSH(step->arena, g->joined, outer);
}

static bool moves_with(Expr *load, Stmt *rows, Stmt *columns) {
  return (!rows || expr_uses(load, rows->var)) && (!columns || expr_uses(load, columns->var));
}

// A matrix comes before a vector, then operands that fit, then the most loops, then the innermost.
Expr *gemm_choose_loops(Step *step, Gemm *g, Stmt **along) {
  StmtList loops = LIST_COPY(step->scratch, g->loops);
  PUSH(step->scratch, loops, NULL);
  int count = loops.count, most = 0;
  for (int choice = 0; choice < count * count * g->loops.count; choice++) {
    Gemm t = *g;
    t.n = loops.at[choice % count];
    t.m = loops.at[choice / count % count];
    t.k = loops.at[choice / count / count];
    if ((!t.m && !t.n) || !moves_with(t.c, t.m, t.n) || !match_operands(step->arena, &t) ||
        !moves_with(t.a, t.m, t.k) || !moves_with(t.b, t.k, t.n))
      continue;
    join_loops(step, &t);
    Expr *unfit = unfit_operand(step, &t, along);
    int merit = (3 * (t.m && t.n) + !unfit + (unfit != t.c) + 1) * count + t.joined.count;
    *g = merit >= most ? t : *g;
    most = merit >= most ? merit : most;
  }
  if (!most)
    refuse(step, FT_INVALID, g->update, "the subscripts are not those of a matrix product");
  return unfit_operand(step, g, along);
}

// The call --------------------------------------------------------------------------------------

static Outside *find_cblas(Step *step, Type type) {
  static const char *const names[] = {[FT_F32] = "cblas_sgemm", [FT_F64] = "cblas_dgemm"};
  const char *name = names[type], *real = ft_type_name(type);
  if (!outside_symbol(step->ctx, name).address)
    refuse(step, FT_UNSUPPORTED, NULL,
           "there is no CBLAS: `%s` is not in this process, OpenBLAS or the system's BLAS", name);
  const char *prototype =
      format(step->arena,
             "void %s(int, int, int, int, int, int, %s, const %s *, int, const %s *, int, %s, "
             "%s *, int)",
             name, real, real, real, real, real);
  return MAKE(step->arena, Outside, name, prototype, FT_VOID);
}

typedef struct {
  Expr *transposed, *address, *leading; // as CBLAS takes them
  Expr *is_valid;
} Matrix;

static Expr *is_between(Arena *a, Expr *least, Expr *e) {
  return expr_and(a, expr_compare(a, FT_OP_GE, e, least),
                  expr_compare(a, FT_OP_LE, e, expr_int(a, INT32_MAX)));
}

static Expr *as_int(Arena *a, Expr *e) {
  return expr_cast(a, FT_I32, e);
}

static Matrix matrix_of(Step *step, const Gemm *g, Expr *load, Stmt *rows, Stmt *columns) {
  Arena *a = step->arena;
  bool is_transposed = !is_contiguous(step, load, columns);
  Stmt *outer = is_transposed ? columns : rows, *inner = is_transposed ? rows : columns;
  Expr *leading = outer ? stride_along(step, load, outer) : length_of(a, g, inner);
  struct ft_expr first = *load;
  first.kind = EXPR_ADDRESS;
  first.type = FT_POINTER;
  Expr *address = expr_new(a, first);
  EACH (loop, STMTS(g->m, g->n, g->k))
    if (loop)
      address = expr_substitute(a, address, loop->var, loop->begin);
  EACH (loop, g->joined)
    address = expr_substitute(a, address, loop->var, loop->begin);
  return (Matrix){as_int(a, expr_int(a, is_transposed ? CBLAS_TRANS : CBLAS_NO_TRANS)), address,
                  as_int(a, leading), is_between(a, length_of(a, g, inner), leading)};
}

Stmt *gemm_call(Step *step, const Gemm *g, Tag *tag, Stmt *body) {
  Arena *a = step->arena;
  Type type = g->c->type;
  Matrix x = matrix_of(step, g, g->a, g->m, g->k), y = matrix_of(step, g, g->b, g->k, g->n);
  Matrix z = matrix_of(step, g, g->c, g->m, g->n);
  ExprList args = {0};
  APPEND(a, args, EXPRS(as_int(a, expr_int(a, CBLAS_ROW_MAJOR)), x.transposed, y.transposed));
  Expr *cond = NULL;
  EACH (loop, STMTS(g->m, g->n, g->k)) {
    PUSH(a, args, as_int(a, length_of(a, g, loop)));
    cond = expr_and(a, cond, is_between(a, expr_int(a, 1), length_of(a, g, loop)));
  }
  EACH (loop, g->joined)
    cond = expr_and(a, is_between(a, expr_int(a, 1), loop_trips(a, loop)), cond);
  APPEND(a, args,
         EXPRS(g->alpha, x.address, x.leading, y.address, y.leading, expr_number(a, type, 1),
               z.address, z.leading));
  EACH (is_valid, EXPRS(x.is_valid, y.is_valid, z.is_valid))
    cond = expr_and(a, cond, is_valid);
  // With a zero alpha the library does not read its operands, and would miss a NaN among them.
  cond = expr_and(a, cond, expr_compare(a, FT_OP_NE, g->alpha, expr_number(a, type, 0)));
  return stmt_new(a, (struct ft_stmt){FT_STMT_MATMUL, tag, .index = args,
                                      .cond = simplify_expr(a, NULL, cond), .body = STMTS(body),
                                      .matmul = MAKE(a, struct MatMul, find_cblas(step, type))});
}
