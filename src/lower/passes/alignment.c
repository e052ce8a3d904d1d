// Divides a long vector loop where the cells that it stores are aligned. Trips keep their order, so
// this is legal.
//
// A vector that straddles two cache lines takes twice as long to store, and malloc aligns only to
// 16 bytes. A line that gets both streaming and ordinary stores costs a trip to memory and back, so
// only whole lines are streamed, and the trips before and after those store in the usual way.
#include "lower/low_build.h"
#include "lower/passes/interior.h"
#include "support/number.h"

// That a loop must have, for an extra vector at its start to pay. One under a mask costs more.
enum { FEWEST_VECTORS = 16, FEWEST_VECTORS_FOR_MASK = 64 };

// The address of the first store of that kind that goes along the loop; or null.
static Expr *stored_address(Arena *a, Stmt *loop, bool is_streaming) {
  EACH (s, loop->body) {
    int64_t stride;
    bool is_simple = stmt_is_write(s) && s->streaming == is_streaming && s->index.count &&
                     !stmt_find_def(loop, s->var) &&
                     expr_is_linear_in(a, LAST(s->index), loop->var, &stride, NULL) && stride == 1;
    EACH (subscript, s->index)
      is_simple &= expr_is_speculable(subscript);
    if (is_simple)
      return expr_new(a,
                      (struct ft_expr){EXPR_ADDRESS, FT_POINTER, .var = s->var, .args = s->index});
  }
  return NULL;
}

static void store_plainly(const Rewriter *r, Stmt *s, StmtList *out) {
  struct ft_stmt plain = *rewrite_parts(r, s);
  plain.streaming = false;
  PUSH(r->arena, *out, stmt_new(r->arena, plain));
}

// The loop over `count` of its trips, from `first`.
static Stmt *part_of(Arena *a, Stmt *loop, Expr *first, Expr *count) {
  Expr *at = expr_add(a, expr_symbol(a, loop->var), first);
  return stmt_counted(a, loop->tag, loop->var, count, loop->marks,
                      stmts_substitute(a, loop->body, loop->var, at));
}

static Stmt *plain_part(Pass *p, Facts *known, Stmt *loop, Expr *from, Expr *trips, LoopHook *cut) {
  Arena *a = p->arena;
  Var *first = var_iterator(a, "first"), *count = var_iterator(a, "count");
  struct ft_stmt plain = *part_of(a, loop, expr_symbol(a, first), expr_symbol(a, count));
  plain.body = rewrite_stmts(&(Rewriter){a, .stmt = store_plainly}, plain.body);
  plain.marks.unroll = 0;
  Stmt *part = stmt_let(a, loop->tag, first, from, STMTS(cut(p, known, stmt_new(a, plain))));
  return stmt_let(a, loop->tag, count, trips, STMTS(part));
}

static Expr *trips_to_line(Arena *a, Expr *address, int64_t per_line) {
  Expr *bits = expr_new(a, (struct ft_expr){EXPR_OP, FT_I64, FT_OP_CAST, .args = EXPRS(address)});
  Expr *cell = expr_floor_div(a, bits, (int64_t)ft_type_size(address->var->type));
  return expr_floor_mod(a, expr_scale(a, cell, -1), per_line);
}

static Stmt *stream_whole_lines(Pass *p, Facts *known, Stmt *loop, Expr *address, LoopHook *cut) {
  Arena *a = p->arena;
  int64_t per_line = max64(p->target->cache_line / (int64_t)ft_type_size(address->var->type), 1);
  Var *head = var_iterator(a, "head"), *side = var_iterator(a, "side");
  Expr *before = expr_symbol(a, head), *zero = expr_int(a, 0);
  Expr *lines = expr_floor_div(a, expr_sub(a, loop->end, before), per_line);
  Expr *streamed = expr_scale(a, lines, per_line), *after = expr_add(a, before, streamed);

  // The two ends share their code. A miss at the last would hold up every store behind it.
  Expr *is_head = expr_compare(a, FT_OP_EQ, expr_symbol(a, side), zero);
  Stmt *end = plain_part(p, known, loop, expr_select(a, is_head, zero, after),
                         expr_select(a, is_head, before, expr_sub(a, loop->end, after)), cut);
  Stmt *prefetch =
      stmt_new(a, (struct ft_stmt){FT_STMT_EVAL, loop->tag,
                                   .value = expr_substitute(a, address, loop->var, after)});
  prefetch = stmt_if(a, loop->tag, expr_compare(a, FT_OP_LT, after, loop->end), STMTS(prefetch),
                     (StmtList){0});
  Stmt *middle = cut(p, known, part_of(a, loop, before, streamed));
  middle = stmt_if(a, loop->tag, is_head, STMTS(prefetch, middle), (StmtList){0});
  Stmt *sides =
      stmt_counted(a, loop->tag, side, expr_int(a, 2), (LoopMarks){0}, STMTS(end, middle));
  Expr *ahead = trips_to_line(a, expr_substitute(a, address, loop->var, zero), per_line);
  Stmt *whole = stmt_let(a, loop->tag, head, expr_min(a, ahead, loop->end), STMTS(sides));
  // The address may come from a table of rows, which a loop without trips does not read.
  return stmt_if(a, loop->tag, expr_compare(a, FT_OP_LT, zero, loop->end), STMTS(whole),
                 (StmtList){0});
}

// Which terms share a lane would depend on the address, and so would the rounding of their sum.
static bool sums_across_lanes(Arena *a, Stmt *loop) {
  EACH (s, stmts_flatten(a, loop->body))
    if (s->kind == FT_STMT_REDUCE_TO && !stmt_find_def(loop, s->var) &&
        (!s->index.count || !expr_uses(LAST(s->index), loop->var)))
      return true;
  return false;
}

static bool is_worth_aligning(const Pass *p, Facts *known, Stmt *loop, Expr *address) {
  int64_t width = loop->marks.vector_width;
  return address && address->var->kind == VAR_BUFFER && !p->target->card &&
         width == lanes_for(width) &&
         loop_max_trips(p->arena, known, loop) >= FEWEST_VECTORS * width &&
         !stmts_contain_kind(loop->body, FT_STMT_FOR) && !loop_has_boundaries(p->arena, loop) &&
         !sums_across_lanes(p->arena, loop);
}

// One vector covers the trips before the first aligned cell. It is whole if trips may run twice.
static Stmt *start_aligned(Pass *p, Facts *known, Stmt *loop, Expr *address, LoopCutter cutter) {
  Arena *a = p->arena;
  int64_t width = loop->marks.vector_width;
  bool repeats = trips_may_repeat(p, loop);
  Var *head = var_iterator(a, "head");
  Expr *before = expr_symbol(a, head), *zero = expr_int(a, 0);
  Expr *is_long =
      expr_compare(a, FT_OP_GE, loop->end,
                   expr_int(a, width * (repeats ? FEWEST_VECTORS : FEWEST_VECTORS_FOR_MASK)));
  Expr *ahead = trips_to_line(a, expr_substitute(a, address, loop->var, zero), width);
  Stmt *first =
      cutter.one_vector(p, known, loop, zero, repeats ? expr_int(a, width) : before, false);
  first =
      stmt_if(a, loop->tag, expr_compare(a, FT_OP_GT, before, zero), STMTS(first), (StmtList){0});
  Stmt *rest = cutter.cut(p, known, part_of(a, loop, before, expr_sub(a, loop->end, before)));
  return stmt_let(a, loop->tag, head, expr_select(a, is_long, ahead, zero), STMTS(first, rest));
}

Stmt *cut_at_alignment(Pass *p, Facts *known, Stmt *loop, LoopCutter cutter) {
  if (!loop->marks.vector_width || loop->marks.parallel)
    return cutter.cut(p, known, loop);
  Expr *address = stored_address(p->arena, loop, true);
  if (address)
    return stream_whole_lines(p, known, loop, address, cutter.cut);
  address = stored_address(p->arena, loop, false);
  return is_worth_aligning(p, known, loop, address) ? start_aligned(p, known, loop, address, cutter)
                                                    : cutter.cut(p, known, loop);
}
