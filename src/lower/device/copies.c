// Copies that a whole block makes. Neighbouring threads take neighbouring cells, in pieces of up to
// 16 bytes. A loop with stages starts each such copy some trips ahead, into a ring of arrays.
#include "lower/device/launch.h"
#include "support/number.h"

enum { MOST_UNROLLED_ROUNDS = 16, ROUNDS_AT_A_TIME = 8 };

static bool steps_by_one(Arena *a, Launch *l, ExprList index, Stmt *loop, int width) {
  int64_t stride;
  Expr *rest;
  if (!index.count || exprs_use(SLICE(index, 0, index.count - 1), loop->var) ||
      !expr_is_linear_in(a, LAST(index), loop->var, &stride, &rest) || stride != 1)
    return false;
  Premises premises = {true};
  note_changing(a, &premises.declared, STMTS(l->plan->root));
  return is_multiple(a, &premises, expr_add(a, rest, loop->begin), width);
}

static bool suits_width(Launch *l, Stmt *loop, Var *var, ExprList index, int width) {
  Arena *a = l->pass->arena;
  const Home *home = map_get(&l->plan->home_of, var);
  int64_t row;
  return steps_by_one(a, l, index, loop, width) &&
         !(home && index.count > 1 && expr_is_int(LAST(home->extents), &row) && row % width);
}

// The widest pieces that can be aligned, and that leave some for every thread.
static int piece_width(Launch *l, Stmt *loop, Stmt *write, int64_t trips, double cells) {
  if (loop->marks.vector_width)
    return loop->marks.vector_width;
  Expr *from = expr_is_op(write->value, FT_OP_SELECT) ? write->value->args.at[1] : write->value;
  if (write->kind != FT_STMT_STORE || from->kind != EXPR_LOAD || loop->step != 1)
    return 1;
  int width = MAX_ACCESS_BYTES / (int)ft_type_size(write->var->type);
  while (width > 1 && (trips % width || cells < (double)width * plan_threads(l->plan) ||
                       !suits_width(l, loop, write->var, write->index, width) ||
                       !suits_width(l, loop, from->var, from->args, width)))
    width /= 2;
  return width;
}

// The loop's body for the piece with that number.
static Stmt *one_piece(Launch *l, Stmt *loop, Expr *number, int width, Stmt *body) {
  Arena *a = l->pass->arena;
  Expr *first = expr_scale(a, number, width), *left = expr_sub(a, loop_trips(a, loop), first);
  Var *lane = var_iterator(a, "lane");
  Expr *trip = width > 1 ? expr_add(a, first, expr_symbol(a, lane)) : first;
  StmtList piece = stmts_substitute(a, STMTS(body), loop->var, loop_value(a, loop, trip));
  if (width == 1)
    return only_if(l, expr_compare(a, FT_OP_GT, left, expr_int(a, 0)), piece);
  return stmt_counted(a, loop->tag, lane, expr_min(a, left, expr_int(a, width)),
                      (LoopMarks){.vector_width = width}, piece);
}

// The pieces are numbered through, and each round gives one to every thread. Where a round covers
// whole rows, a thread keeps its column, and its addresses differ by constants.
static Stmt *in_rounds(Launch *l, Stmt *nest, bool may_widen) {
  Arena *a = l->pass->arena;
  StmtList chain = perfect_chain(a, nest);
  int64_t *counts = NEW_ARRAY(a, int64_t, chain.count), row = 1, threads = plan_threads(l->plan);
  double cells = 1;
  int last = 0;
  for (int i = 0; i < chain.count; i++) {
    if (chain.at[i]->kind != FT_STMT_FOR)
      continue;
    Facts *known = facts_at(a, stmt_path(a, l->plan->func->root, chain.at[i]->tag->id));
    counts[last = i] = max64(loop_max_trips(a, known, chain.at[i]), 1);
    cells *= (double)counts[i];
  }
  int width = !may_widen ? 1 : piece_width(l, chain.at[last], LAST(chain), counts[last], cells);
  bool is_bounded = cells < INT32_MAX;
  counts[last] = is_bounded || last ? ceil_div(counts[last], width) : 0;
  for (int i = 1; i <= last; i++)
    row *= max64(counts[i], 1);

  Var *round = var_iterator(a, "round");
  Expr *number = expr_add(a, expr_scale(a, expr_symbol(a, round), threads), l->thread);
  Expr *in_row = threads % row ? number : l->thread;
  Stmt *s = LAST(chain);
  for (int i = chain.count - 2; i > 0; i--) {
    if (chain.at[i]->kind != FT_STMT_FOR) {
      s = stmt_with_body(a, chain.at[i], STMTS(s));
      continue;
    }
    s = one_piece(l, chain.at[i], expr_floor_mod(a, in_row, counts[i]), i == last ? width : 1, s);
    in_row = expr_floor_div(a, in_row, counts[i]);
  }
  if (threads % row == 0)
    in_row = expr_add(a, expr_scale(a, expr_symbol(a, round), threads / row), in_row);
  s = one_piece(l, nest, in_row, last ? 1 : width, s);
  Expr *rows =
      is_bounded ? expr_int(a, counts[0]) : expr_ceil_div(a, loop_trips(a, nest), last ? 1 : width);
  bool is_short = is_bounded && counts[0] * row <= threads * MOST_UNROLLED_ROUNDS;
  return stmt_counted(a, nest->tag, round, expr_ceil_div(a, expr_scale(a, rows, row), threads),
                      (LoopMarks){.unroll = is_short ? UNROLL_FULL : ROUNDS_AT_A_TIME}, STMTS(s));
}

// Pieces that are not aligned would be slower than single cells.
Stmt *share_out(Launch *l, Stmt *nest) {
  Arena *a = l->pass->arena;
  if (nest->kind != FT_STMT_FOR)
    return stmt_with_body(a, nest, STMTS(share_out(l, nest->body.at[0])));
  return stmt_if(a, nest->tag, premises_hold(a), STMTS(in_rounds(l, nest, true)),
                 STMTS(in_rounds(l, nest, false)));
}

typedef struct {
  Launch *launch;
  Stmt *loop;
  StmtList fills;
  VarList locals, rings;
} Stages;

static StmtList in_slot(const Stages *s, StmtList list, Expr *slot) {
  Arena *a = s->launch->pass->arena;
  for (int i = 0; i < s->locals.count; i++)
    list = redirect_to_slice(a, list, s->locals.at[i], s->rings.at[i], EXPRS(slot));
  return list;
}

static void mark_staged(const Rewriter *r, Stmt *s, StmtList *out) {
  s = rewrite_parts(r, s);
  PUSH(r->arena, *out,
       s->kind == FT_STMT_STORE ? stmt_with_marks(r->arena, s, (LoopMarks){.stages = 1}) : s);
}

// The group is committed even if it is empty, so that the count of groups tells the trip.
static void start_fills(const Stages *s, Expr *trip, Expr *slot, StmtList *out) {
  Launch *l = s->launch;
  Arena *a = l->pass->arena;
  StmtList fills = stmts_substitute(a, s->fills, s->loop->var, loop_value(a, s->loop, trip));
  PUSH(
      a, *out,
      only_if(l, expr_compare(a, FT_OP_LT, trip, loop_trips(a, s->loop)), in_slot(s, fills, slot)));
  PUSH(a, *out, stmt_sync(l, DEVICE_COMMIT, 0));
}

static Stages find_stages(Launch *l, const Part *loop, Stmt *header) {
  Arena *a = l->pass->arena;
  Stages s = {l, header};
  EACH (part, loop->body) {
    const Home *home =
        part->kind == PART_LOCAL ? map_get(&l->plan->home_of, part->stmt->var) : NULL;
    if (part->is_staged)
      PUSH(a, s.fills, write_part(l, part, (Trip){0}));
    if (!home || !home->stages)
      continue;
    Var *var = home->def->var;
    ExprList extents = LIST_COPY(a, EXPRS(expr_int(a, home->stages)));
    APPEND(a, extents, home->extents);
    PUSH(a, s.locals, var);
    PUSH(a, s.rings, declare_shared(l, var->name, var->type, extents));
  }
  s.fills = rewrite_stmts(&(Rewriter){a, .stmt = mark_staged}, s.fills);
  return s;
}

static Expr *new_counter(Launch *l, const char *name, int start, StmtList *out) {
  Arena *a = l->pass->arena;
  Var *counter = var_new(a, VAR_LOCAL, name, FT_U32, 0);
  PUSH(a, *out, stmt_var_def(a, l->tag, counter, (ExprList){0}));
  PUSH(a, *out, stmt_store(a, l->tag, counter, (ExprList){0}, expr_number(a, FT_U32, start)));
  return expr_load(a, counter, (ExprList){0});
}

// The barrier of trip t shows that its copies have landed for all threads, and that all have left
// trip t - 1, whose slot can then be filled again.
StmtList write_staged_loop(Launch *l, const Part *loop, Stmt *header, Trip trip) {
  Arena *a = l->pass->arena;
  Stages s = find_stages(l, loop, header);
  int ahead = header->marks.stages - 1;
  StmtList out = {0}, early = {0}, body = {0};
  Var *first = var_iterator(a, "stage"), *number = var_iterator(a, header->var->name);
  start_fills(&s, expr_symbol(a, first), expr_symbol(a, first), &early);
  PUSH(a, out, stmt_counted(a, l->tag, first, expr_int(a, ahead), (LoopMarks){.unroll = 1}, early));
  Expr *slot = new_counter(l, "slot", 0, &out), *spare = new_counter(l, "spare", ahead, &out);

  PUSH(a, body, stmt_sync(l, DEVICE_AWAIT, ahead - 1));
  PUSH(a, body, stmt_sync(l, DEVICE_BARRIER, 0));
  start_fills(&s, expr_offset(a, expr_symbol(a, number), ahead), expr_cast(a, FT_I64, spare),
              &body);
  StmtList work = in_slot(&s, write_parts(l, loop->body, trip), expr_cast(a, FT_I64, slot));
  APPEND(a, body,
         stmts_substitute(a, work, header->var, loop_value(a, header, expr_symbol(a, number))));
  Expr *is_last = expr_compare(a, FT_OP_EQ, slot, expr_number(a, FT_U32, ahead));
  Expr *next = expr_select(a, is_last, expr_number(a, FT_U32, 0),
                           expr_add(a, slot, expr_number(a, FT_U32, 1)));
  PUSH(a, body, stmt_store(a, l->tag, spare->var, (ExprList){0}, slot));
  PUSH(a, body, stmt_store(a, l->tag, slot->var, (ExprList){0}, next));
  PUSH(a, out, stmt_counted(a, header->tag, number, loop_trips(a, header), (LoopMarks){0}, body));
  return out;
}
