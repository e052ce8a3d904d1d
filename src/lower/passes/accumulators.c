// Reductions across the lanes of a vector loop. Their terms go into vectors of partial results,
// which are combined once, as far out as the cell stays the same. That reorders the terms, so it is
// done only where they commute and nothing else looks at the cell in between.
#include "lower/low_build.h"
#include "lower/passes/passes.h"
#include "support/number.h"
#include "support/text.h"

// Partial results of one cell, so that unrolled copies do not wait for each other.
enum { MOST_COPIES = 8, FEWEST_ROWS = 4 };

typedef struct {
  Stmt *reduce; // the first into this cell
  int width;
  Var *partial; // [copies][width]
  int copies, next;
} Accumulator;

// A statement around which accumulators are being made.
typedef struct {
  Pass *pass;
  Stmt *scope;
  Map changing;
  Map verdicts; // of only_reduces_into: 1 or -1
  Stmt *vector;
  LIST(Accumulator) all;
  int most_copies;
} Scope;

static bool only_reduces_into(Scope *scope, Var *var) {
  if (!map_get_int(&scope->verdicts, var)) {
    bool verdict = sole_reduction(STMTS(scope->scope), var, scope->pass->fp) != NULL;
    if (CONTAINS(scope->pass->aliased, var))
      EACH (other, scope->pass->aliased)
        verdict &= other == var || !stmts_use(STMTS(scope->scope), other) ||
                   scope->scope->marks.vector_width;
    map_put_int(scope->pass->arena, &scope->verdicts, var, verdict ? 1 : -1);
  }
  return map_get_int(&scope->verdicts, var) > 0;
}

static Accumulator *accumulator_for(Scope *scope, Stmt *s) {
  Arena *a = scope->pass->arena;
  if (!scope->vector || !reduces_into_fixed_cell(scope->pass, s, &scope->changing) ||
      !only_reduces_into(scope, s->var))
    return NULL;
  int width = scope->vector->marks.vector_width;
  for (Accumulator *at = scope->all.at; at && at < scope->all.at + scope->all.count; at++)
    if (at->reduce->var == s->var && at->width == width && exprs_equal(at->reduce->index, s->index))
      return at;
  Var *partial = var_new(a, VAR_LOCAL, format(a, "%s_lanes", s->var->name), s->value->type, 2);
  PUSH(a, scope->all, (Accumulator){s, width, partial});
  return &LAST(scope->all);
}

// Sends each reduction to the next copy of its accumulator. With `restore`, what follows the list
// starts at the same copy as the list did: an inner loop or the other branch never runs with it.
static StmtList redirect(Scope *scope, StmtList list, bool restore) {
  Arena *a = scope->pass->arena;
  __typeof__(scope->all) before = LIST_COPY(a, scope->all);
  StmtList out = {0};
  EACH (s, list) {
    struct ft_stmt t = *s;
    Accumulator *accumulator = accumulator_for(scope, s);
    if (accumulator) {
      int copy = accumulator->next++ % scope->most_copies;
      accumulator->copies = (int)max64(accumulator->copies, copy + 1);
      t.var = accumulator->partial;
      t.index = LIST_COPY(a, EXPRS(expr_int(a, copy), expr_symbol(a, scope->vector->var)));
      t.marks.reduce = REDUCE_AUTO;
    } else if (s->body.count || s->orelse.count) {
      Stmt *outer = scope->vector;
      scope->vector = s->marks.vector_width ? s : outer;
      t.body =
          redirect(scope, s->body, s->orelse.count || (stmt_is_loop(s) && !s->marks.vector_width));
      t.orelse = redirect(scope, s->orelse, s->orelse.count);
      scope->vector = outer;
    }
    PUSH(a, out, accumulator || t.body.count || t.orelse.count ? stmt_new(a, t) : s);
  }
  for (int i = 0; restore && i < scope->all.count; i++)
    scope->all.at[i].next = i < before.count ? before.at[i].next : 0;
  return out;
}

static Stmt *across_lanes(Arena *a, const Accumulator *accumulator, Var *lane, StmtList body) {
  return stmt_counted(a, accumulator->reduce->tag, lane, expr_int(a, accumulator->width),
                      (LoopMarks){.vector_width = accumulator->width}, body);
}

static void start_accumulator(Arena *a, const Accumulator *accumulator, StmtList *out) {
  Stmt *reduce = accumulator->reduce;
  Var *lane = var_iterator(a, "lane");
  StmtList clears = {0};
  for (int copy = 0; copy < accumulator->copies; copy++)
    PUSH(a, clears,
         stmt_store(a, reduce->tag, accumulator->partial,
                    EXPRS(expr_int(a, copy), expr_symbol(a, lane)), reduction_neutral(a, reduce)));
  PUSH(a, *out,
       stmt_var_def(a, reduce->tag, accumulator->partial,
                    EXPRS(expr_int(a, accumulator->copies), expr_int(a, accumulator->width))));
  PUSH(a, *out, across_lanes(a, accumulator, lane, clears));
}

static Expr *combine_copies(Arena *a, const Accumulator *accumulator, Var *lane, int first,
                            int end) {
  if (end - first == 1)
    return expr_load(a, accumulator->partial, EXPRS(expr_int(a, first), expr_symbol(a, lane)));
  int middle = (first + end) / 2;
  return expr_binary(a, accumulator->reduce->op,
                     combine_copies(a, accumulator, lane, first, middle),
                     combine_copies(a, accumulator, lane, middle, end));
}

typedef struct {
  Pass *pass;
  Map own; // the locals that no other thread sees
} Thread;

static void finish_accumulator(Thread *thread, const Accumulator *accumulator, StmtList *out) {
  Pass *p = thread->pass;
  Arena *a = p->arena;
  Stmt *reduce = accumulator->reduce;
  Var *lane = var_iterator(a, "lane"),
      *total = var_new(a, VAR_LOCAL, "total", reduce->value->type, 0);
  ExprList scalar = {0};
  Expr *lanes = combine_copies(a, accumulator, lane, 0, accumulator->copies);
  PUSH(a, *out, stmt_var_def(a, reduce->tag, total, scalar));
  PUSH(a, *out, stmt_store(a, reduce->tag, total, scalar, reduction_neutral(a, reduce)));
  PUSH(a, *out,
       across_lanes(a, accumulator, lane,
                    STMTS(stmt_reduce(a, reduce->tag, reduce->op, total, scalar, lanes))));
  Stmt *flush = reduction_flush(&p->tags, reduce, reduce->index, expr_load(a, total, scalar));
  PUSH(a, *out,
       !reduce->var->rank && map_get(&thread->own, reduce->var) ? flush->body.at[0] : flush);
}

// Whether the accumulators are sums for the cells of one local, from the first on. Then their lanes
// are added up together, with a third of the shuffles.
static bool are_rows(const Scope *scope) {
  const Accumulator *first = scope->all.at;
  int rows = scope->all.count;
  if (rows < FEWEST_ROWS || rows != lanes_for(rows) || rows > first->width ||
      first->width != lanes_for(first->width))
    return false;
  for (int row = 0; row < rows; row++) {
    Stmt *s = first[row].reduce;
    if (s->var != first->reduce->var || s->op != FT_OP_ADD || s->marks.reduce != REDUCE_AUTO ||
        s->value->type != s->var->type || s->index.count != 1 || !expr_is(s->index.at[0], row) ||
        first[row].width != first->width)
      return false;
  }
  return true;
}

static void finish_rows(Arena *a, const Scope *scope, StmtList *out) {
  const Accumulator *first = scope->all.at;
  Tag *tag = first->reduce->tag;
  Var *var = first->reduce->var, *lane = var_iterator(a, "lane"), *row = var_iterator(a, "row");
  Var *sums = var_new(a, VAR_LOCAL, "sums", var->type, 1);
  struct ft_expr call = {EXPR_CALL, var->type, .callee = &sums_of_lanes};
  PUSH(a, call.args, expr_int(a, 1));
  EACH (accumulator, scope->all)
    PUSH(a, call.args, combine_copies(a, &accumulator, lane, 0, accumulator.copies));
  Stmt *add_up = stmt_store(a, tag, sums, EXPRS(expr_symbol(a, lane)), expr_new(a, call));
  Stmt *flush = stmt_reduce(a, tag, FT_OP_ADD, var, EXPRS(expr_symbol(a, row)),
                            expr_load(a, sums, EXPRS(expr_symbol(a, row))));
  PUSH(a, *out, stmt_var_def(a, tag, sums, EXPRS(expr_int(a, first->width))));
  PUSH(a, *out, across_lanes(a, first, lane, STMTS(add_up)));
  PUSH(a, *out,
       stmt_counted(a, tag, row, expr_int(a, scope->all.count),
                    (LoopMarks){.vector_width = scope->all.count}, STMTS(flush)));
}

// Accumulators belong to one thread, and must be flushed on every way out.
static bool can_hold_accumulators(Arena *a, Stmt *s) {
  if (!stmt_is_loop(s) && s->kind != FT_STMT_BLOCK && s->kind != STMT_LET)
    return false;
  bool has_vectors = false;
  EACH (inner, stmts_flatten(a, STMTS(s))) {
    if (inner->kind == STMT_TEAM || inner->kind == STMT_CRITICAL)
      return false;
    has_vectors |= inner->marks.vector_width != 0;
  }
  return has_vectors && !stmts_jump_out(STMTS(s)) && !stmts_have_effects(STMTS(s));
}

static void accumulate(const Rewriter *r, Stmt *s, StmtList *out) {
  Thread *thread = r->data;
  Pass *p = thread->pass;
  Arena *a = p->arena;
  if (s->kind == STMT_TEAM) {
    PUSH(a, *out, stmt_with_body(a, s, add_accumulators(p, s->body)));
    return;
  }
  if (s->kind == FT_STMT_VAR_DEF)
    map_put(a, &thread->own, s->var, s);
  Scope scope = {p, s, .most_copies = MOST_COPIES};
  if (can_hold_accumulators(a, s)) {
    note_changing(a, &scope.changing, STMTS(s));
    StmtList redirected = redirect(&scope, STMTS(s), true);
    // With many cells there are enough independent sums, and registers would run out.
    int fair_share = p->target->vector_registers / 2 / (int)max64(scope.all.count, 1);
    if (fair_share < MOST_COPIES) {
      scope.most_copies = (int)max64(fair_share, 1);
      scope.all.count = 0;
      redirected = redirect(&scope, STMTS(s), true);
    }
    s = redirected.at[0];
  }
  EACH (accumulator, scope.all)
    start_accumulator(a, &accumulator, out);
  PUSH(a, *out, s->marks.vector_width ? s : rewrite_parts(r, s));
  if (are_rows(&scope) && map_get(&thread->own, scope.all.at[0].reduce->var))
    finish_rows(a, &scope, out);
  else
    EACH (accumulator, scope.all)
      finish_accumulator(thread, &accumulator, out);
}

StmtList add_accumulators(Pass *p, StmtList list) {
  return rewrite_stmts(&(Rewriter){p->arena, &(Thread){p}, .stmt = accumulate}, list);
}
