// Carries out `tensorize`. The marked loop becomes a loop over blocks. In each, a vector loop for
// each input computes it into a small array, and one over the result's lanes calls the instruction:
//
//     for lane in 0..32: a_in[lane] = a[32 * block + lane]
//     for lane in 0..8:  sum += instruction(&a_in[0], &b_in[0])
//
// A call gives the instruction's result for a neutral start, so later passes see a reduction like
// any other. Trips that do not fill a block run as the vector loop that they also are.
#include "instruction/match.h"
#include "lower/low_build.h"
#include "lower/passes/passes.h"
#include "support/number.h"
#include "support/text.h"

Outside sums_of_lanes = {"sums_of_lanes", "", FT_VOID, true};

typedef struct {
  Pass *pass;
  Arena *arena;
  Instruction *instruction;
  Stmt *loop;
  NestMatch match;
  Facts *known;
  Expr *first, *count; // the trips of `loop` in the block at hand
  int sharing, rows;   // so many of the rows share a block, if `loop` is too short to fill one
} Tensorized;

static Stmt *across_lanes(const Tensorized *n, Var *lane, Expr *count, int width, Stmt *body) {
  return stmt_counted(n->arena, n->loop->tag, lane, count, (LoopMarks){.vector_width = width},
                      STMTS(body));
}

// The trip of the kernel's loop k that a lane of the operand belongs to. Neighbouring loops of the
// instruction that lie in the operand as they do in that loop make one digit.
static Expr *trip_of_lane(const Tensorized *n, const InstructionUse *use, int k,
                          InstructionOperand operand, Expr *lane) {
  Arena *a = n->arena;
  Instruction *in = n->instruction;
  Expr *trip = k ? expr_int(a, 0) : n->first;
  for (int end = use->firsts[k + 1], first; end > use->firsts[k]; end = first) {
    int stride = operand.strides[first = end - 1];
    while (first > use->firsts[k] &&
           operand.strides[first - 1] == stride * instruction_trips(in, first, end))
      first--;
    if (!stride)
      continue;
    int size = instruction_trips(in, first, end);
    Expr *digit = expr_floor_div(a, lane, stride);
    digit = stride * size < operand.lanes ? expr_floor_mod(a, digit, size) : digit;
    trip = expr_add(a, trip, expr_scale(a, digit, instruction_trips(in, end, use->firsts[k + 1])));
  }
  return trip;
}

static Expr *at_lane(const Tensorized *n, const InstructionUse *use, InstructionOperand operand,
                     Var *lane, Expr *e) {
  Arena *a = n->arena;
  for (int k = 0; k < use->loops.count; k++) {
    Expr *trip = trip_of_lane(n, use, k, operand, expr_symbol(a, lane));
    if (n->sharing > 1) {
      int trips = n->match.block / n->sharing;
      Var *row = use->around.at[0]->var;
      Expr *further = expr_scale(a, expr_floor_div(a, trip, trips), n->rows / n->sharing);
      e = expr_substitute(a, e, row, expr_add(a, expr_symbol(a, row), further));
      trip = expr_floor_mod(a, trip, trips);
    }
    e = expr_substitute(a, e, use->loops.at[k]->var, loop_value(a, use->loops.at[k], trip));
  }
  return e;
}

static Expr *call_on(const Tensorized *n, const InstructionUse *use, Inputs term, Type wanted,
                     StmtList *out) {
  Arena *a = n->arena;
  Instruction *in = n->instruction;
  Tag *tag = use->write->tag;
  ExprList args = {0};
  for (int i = 0; i < in->inputs.count; i++) {
    InstructionOperand input = in->inputs.at[i];
    Var *lane = var_iterator(a, "lane"),
        *array = var_new(a, VAR_LOCAL, format(a, "%s_in", input.var->name), input.var->type, 1);
    Stmt *fill = stmt_store(a, tag, array, EXPRS(expr_symbol(a, lane)),
                            at_lane(n, use, input, lane, term.at[i]));
    PUSH(a, *out, stmt_var_def(a, tag, array, EXPRS(expr_int(a, input.lanes))));
    PUSH(a, *out, across_lanes(n, lane, expr_int(a, input.lanes), input.lanes, fill));
    PUSH(a, args,
         expr_new(a, (struct ft_expr){EXPR_ADDRESS, FT_POINTER, .var = array,
                                      .args = EXPRS(expr_int(a, 0))}));
  }
  Type type = in->result.var->type;
  Outside *callee = MAKE(a, Outside, in->facts.name, "", type, true, .instruction = in);
  Expr *value = expr_cast(
      a, wanted, expr_new(a, (struct ft_expr){EXPR_CALL, type, .callee = callee, .args = args}));
  return term.is_subtracted ? expr_unary(a, FT_OP_NEG, value) : value;
}

// With `partial`, the results go there and not into the cell: into its row for the unrolled loop
// around them, if it has rows.
static StmtList run_use(const Tensorized *n, const InstructionUse *use, Expr *lanes, Var *partial) {
  Arena *a = n->arena;
  InstructionOperand result = n->instruction->result;
  StmtList list = {0};
  EACH (term, use->terms) {
    Var *lane = var_iterator(a, "lane");
    struct ft_stmt write = *use->write;
    write.value = call_on(n, use, term, partial ? partial->type : write.value->type, &list);
    write.promises = (PromiseList){0};
    write.index = (ExprList){0};
    EACH (subscript, use->write->index)
      PUSH(a, write.index, at_lane(n, use, result, lane, subscript));
    Stmt *update = stmt_new(a, write);
    if (partial)
      update = stmt_reduce(a, write.tag, FT_OP_ADD, partial,
                           partial->rank
                               ? EXPRS(expr_symbol(a, use->around.at[0]->var), expr_symbol(a, lane))
                               : (ExprList){0},
                           write.value);
    PUSH(a, list, across_lanes(n, lane, lanes, result.lanes, update));
  }
  for (int k = use->around.count - 1; k >= 0; k--) {
    struct ft_stmt around = *use->around.at[k];
    around.body = list;
    around.end = n->sharing > 1 ? expr_int(a, n->rows / n->sharing) : around.end;
    list = stmt_list(a, stmt_new(a, around));
  }
  return list;
}

// ---- Sums that end in one cell, or in one for each of several rows ----

static bool sums_into_fixed_cell(const Tensorized *n, const InstructionUse *use) {
  EACH (loop, use->loops)
    if (exprs_use(use->write->index, loop->var))
      return false;
  return use->write->kind == FT_STMT_REDUCE_TO && use->write->op == FT_OP_ADD &&
         !n->loop->marks.parallel;
}

// Lanes that are wider than an integer sum stay so until they are added up.
static Type type_of_parts(const Tensorized *n, const InstructionUse *use) {
  Type own = use->write->value->type, lanes = n->instruction->result.var->type;
  bool is_wider = ft_type_size(lanes) > ft_type_size(own);
  return is_wider && type_is_integer(own) && type_is_integer(lanes) ? lanes : own;
}

// Without a trip, the cells need not exist.
static Stmt *if_it_ran(const Tensorized *n, Stmt *write, StmtList body) {
  Arena *a = n->arena;
  Expr *ran = expr_compare(a, FT_OP_GT, loop_trips(a, n->loop), expr_int(a, 0));
  return stmt_if(a, write->tag, write->var->kind == VAR_LOCAL ? expr_bool(a, true) : ran, body,
                 (StmtList){0});
}

// Null unless the sum has such lanes, and always runs. The lanes of a block or two are cheaper to
// narrow than to add up, and can then be gathered over the loops around.
static Var *start_wide_sum(const Tensorized *n, const InstructionUse *use, StmtList *out) {
  Arena *a = n->arena;
  Type type = type_of_parts(n, use);
  if (use->around.count || use->loops.count > 1 || !sums_into_fixed_cell(n, use) ||
      type == use->write->value->type || loop_max_trips(a, n->known, n->loop) <= 2 * n->match.block)
    return NULL;
  Var *sum = var_new(a, VAR_LOCAL, "wide", type, 0);
  PUSH(a, *out, stmt_var_def(a, use->write->tag, sum, (ExprList){0}));
  PUSH(a, *out, stmt_store(a, use->write->tag, sum, (ExprList){0}, expr_number(a, type, 0)));
  return sum;
}

static Stmt *finish_wide_sum(const Tensorized *n, const InstructionUse *use, Var *sum) {
  Arena *a = n->arena;
  struct ft_stmt write = *use->write;
  write.value = expr_cast(a, write.value->type, expr_load(a, sum, (ExprList){0}));
  return if_it_ran(n, use->write, STMTS(stmt_new(a, write)));
}

// Each row's sum is spread over a vector. Adding up the lanes of all rows together takes a third of
// the shuffles. Returns how many rows there are, or 0 if the use is not of this kind.
static int rows_of_sums(const Tensorized *n, const InstructionUse *use) {
  Stmt *rows = use->around.count == 1 ? use->around.at[0] : NULL;
  if (!rows || rows->kind != FT_STMT_FOR || !expr_is(rows->begin, 0) || rows->step != 1 ||
      !exprs_use(use->write->index, rows->var) || !sums_into_fixed_cell(n, use))
    return 0;
  int64_t count = loop_max_trips(n->arena, n->known, rows);
  return count > 1 && count <= n->instruction->result.lanes ? lanes_for(count) : 0;
}

// Each lane of the result sums terms of its own, so the lanes that a short loop would leave idle
// can work for other rows. Sets `sharing` and `rows`.
static void share_blocks(Tensorized *n) {
  const InstructionUse *first = n->match.uses.at;
  int64_t trips;
  n->sharing = 1;
  n->rows = rows_of_sums(n, first);
  if (!n->rows || !expr_is_int(loop_trips(n->arena, n->loop), &trips))
    return;
  EACH (use, n->match.uses)
    if (!rows_of_sums(n, &use) || use.loops.count > 1 ||
        use.around.at[0]->var != first->around.at[0]->var)
      return;
  if (loop_max_trips(n->arena, n->known, first->around.at[0]) == n->rows)
    n->sharing = rows_in_block(n->instruction, trips, n->rows);
}

static Var *start_rows(const Tensorized *n, const InstructionUse *use, int rows, StmtList *out) {
  Arena *a = n->arena;
  Stmt *write = use->write;
  int lanes = n->instruction->result.lanes;
  rows /= n->sharing;
  Var *partial =
      var_new(a, VAR_LOCAL, format(a, "%s_rows", write->var->name), type_of_parts(n, use), 2);
  PUSH(a, *out, stmt_var_def(a, write->tag, partial, EXPRS(expr_int(a, rows), expr_int(a, lanes))));
  for (int row = 0; row < rows; row++) {
    Var *lane = var_iterator(a, "lane");
    Stmt *clear = stmt_store(a, write->tag, partial, EXPRS(expr_int(a, row), expr_symbol(a, lane)),
                             expr_const(a, partial->type, op_neutral(FT_OP_ADD, partial->type)));
    PUSH(a, *out, across_lanes(n, lane, expr_int(a, lanes), lanes, clear));
  }
  return partial;
}

static void finish_rows(const Tensorized *n, const InstructionUse *use, int rows, Var *partial,
                        StmtList *out) {
  Arena *a = n->arena;
  struct ft_stmt write = *use->write;
  int lanes = n->instruction->result.lanes;
  Var *lane = var_iterator(a, "lane"), *sums = var_new(a, VAR_LOCAL, "sums", partial->type, 1);
  struct ft_expr call = {EXPR_CALL, partial->type, .callee = &sums_of_lanes};
  PUSH(a, call.args, expr_int(a, n->sharing));
  for (int row = 0; row < rows / n->sharing; row++)
    PUSH(a, call.args, expr_load(a, partial, EXPRS(expr_int(a, row), expr_symbol(a, lane))));
  Stmt *add_up = stmt_store(a, write.tag, sums, EXPRS(expr_symbol(a, lane)), expr_new(a, call));
  Stmt *each_row = use->around.at[0];
  write.value =
      expr_cast(a, write.value->type, expr_load(a, sums, EXPRS(expr_symbol(a, each_row->var))));
  StmtList finish = STMTS(stmt_var_def(a, write.tag, sums, EXPRS(expr_int(a, lanes))),
                          across_lanes(n, lane, expr_int(a, lanes), lanes, add_up),
                          across_lanes(n, each_row->var, each_row->end, rows, stmt_new(a, write)));
  PUSH(a, *out, if_it_ran(n, use->write, finish));
}

// ---- Blocks ----

static bool is_safe_beyond(const Tensorized *n, Facts *known, Expr *e) {
  Arena *a = n->arena;
  if (!expr_uses(e, n->loop->var))
    return true;
  Stmt *def = e->kind == EXPR_LOAD ? stmt_find_def(n->pass->root, e->var) : NULL;
  if (e->kind != EXPR_LOAD)
    return (expr_is_op(e, FT_OP_CAST) || expr_is_op(e, FT_OP_FIT)) &&
           type_is_integer(e->args.at[0]->type) && is_safe_beyond(n, known, e->args.at[0]);
  for (int d = 0; def && d < e->args.count; d++)
    if (expr_uses(e->args.at[d], n->loop->var) &&
        !(facts_prove(a, known, expr_compare(a, FT_OP_GE, e->args.at[d], expr_int(a, 0))) &&
          facts_prove(a, known, expr_compare(a, FT_OP_LT, e->args.at[d], def->index.at[d]))))
      return false;
  return def != NULL;
}

// Whether a short block may run whole, with a mask on the result alone. Each trip must have a lane
// of the result, and the inputs must come from locals that have cells for the trips that are
// missing.
static bool may_run_whole(const Tensorized *n, const InstructionUse *use) {
  Arena *a = n->arena;
  Instruction *in = n->instruction;
  int64_t most = loop_max_trips(a, n->known, n->loop);
  if (use->firsts[1] != 1 || in->result.strides[0] != 1 || in->result.lanes != n->match.block ||
      most == INT64_MAX || !expr_is(n->loop->begin, 0) || n->loop->step != 1)
    return false;
  Expr *padded = expr_int(a, ceil_div(most, n->match.block) * n->match.block);
  Facts *known = facts_in_loop(
      a, n->known,
      stmt_counted(a, n->loop->tag, n->loop->var, padded, (LoopMarks){0}, (StmtList){0}));
  EACH (loop, SLICE(use->loops, 1, use->loops.count))
    known = facts_in_loop(a, known, loop);
  EACH (term, use->terms)
    for (int i = 0; i < in->inputs.count; i++)
      if (!is_safe_beyond(n, known, term.at[i]))
        return false;
  return true;
}

// The trips at hand, as an ordinary vector loop.
static Stmt *as_vectors(const Tensorized *n) {
  Arena *a = n->arena;
  Var *trip = var_iterator(a, n->loop->var->name);
  Expr *value = loop_value(a, n->loop, expr_add(a, n->first, expr_symbol(a, trip)));
  return stmt_counted(a, n->loop->tag, trip, n->count,
                      (LoopMarks){.vector_width = n->loop->marks.vector_width},
                      stmts_substitute(a, n->loop->body, n->loop->var, value));
}

static Stmt *run_block(const Tensorized *n, Var *const *partials) {
  Arena *a = n->arena;
  bool has_spares = n->sharing == 1;
  Expr *is_full = expr_bool(a, true);
  EACH (use, n->match.uses) {
    has_spares &= may_run_whole(n, &use);
    for (int k = 1; k < use.loops.count; k++) {
      int trips = instruction_trips(n->instruction, use.firsts[k], use.firsts[k + 1]);
      is_full =
          expr_and(a, is_full,
                   expr_compare(a, FT_OP_GE, loop_trips(a, use.loops.at[k]), expr_int(a, trips)));
    }
  }
  if (n->sharing > 1)
    is_full =
        expr_compare(a, FT_OP_GE, n->match.uses.at[0].around.at[0]->end, expr_int(a, n->rows));
  else if (!has_spares)
    is_full =
        expr_and(a, is_full, expr_compare(a, FT_OP_GE, n->count, expr_int(a, n->match.block)));
  Expr *lanes = has_spares ? n->count : expr_int(a, n->instruction->result.lanes);
  StmtList whole = {0};
  for (int u = 0; u < n->match.uses.count; u++)
    APPEND(a, whole, run_use(n, &n->match.uses.at[u], lanes, partials[u]));
  return stmt_if(a, n->pass->copy_guard, is_full, whole, STMTS(as_vectors(n)));
}

// A long loop runs its whole blocks and then the rest. In a short or a parallel one, the last block
// may be short.
static void run_blocks(Tensorized *n, Var *const *partials, StmtList *out) {
  Arena *a = n->arena;
  LoopMarks marks = n->loop->marks;
  int64_t block = n->match.block;
  Expr *trips = loop_trips(a, n->loop);
  bool has_rest = !marks.parallel && marks.unroll != UNROLL_FULL &&
                  loop_max_trips(a, n->known, n->loop) > block;
  Var *iterator = var_iterator(a, n->loop->var->name);
  Expr *blocks = has_rest ? expr_floor_div(a, expr_max(a, trips, expr_int(a, 0)), block)
                          : expr_ceil_div(a, trips, block);
  n->first = expr_scale(a, expr_symbol(a, iterator), block);
  n->count =
      has_rest ? expr_int(a, block) : expr_min(a, expr_int(a, block), expr_sub(a, trips, n->first));
  marks.instruction = NULL;
  marks.vector_width = 0;
  marks.chunk = ceil_div(marks.chunk, block);
  marks.min_trips = ceil_div(marks.min_trips, block);
  PUSH(a, *out,
       stmt_counted(a, n->loop->tag, iterator, blocks, marks, STMTS(run_block(n, partials))));
  n->first = expr_scale(a, blocks, block);
  n->count = expr_floor_mod(a, expr_max(a, trips, expr_int(a, 0)), block);
  if (has_rest)
    PUSH(a, *out, as_vectors(n));
}

static void use_instruction(Pass *p, Facts *known, Stmt *s, StmtList *out) {
  Arena *a = p->arena;
  if (!s->marks.instruction || !s->marks.vector_width) {
    PUSH(a, *out, rewrite_inside(p, known, s, use_instruction));
    return;
  }
  Tensorized n = {p,    a, s->marks.instruction, s, match_nest(a, known, s, s->marks.instruction),
                  known};
  if (n.match.difference)
    fail_at(arena_context(a), FT_UNSUPPORTED, s->tag->place,
            "this loop can no longer run as `%s`: %s", n.instruction->facts.name,
            n.match.difference);
  share_blocks(&n);
  int count = n.match.uses.count, *rows = NEW_ARRAY(a, int, count);
  Var **partials = NEW_ARRAY(a, Var *, count);
  StmtList list = {0};
  for (int u = 0; u < count; u++)
    if ((rows[u] = rows_of_sums(&n, &n.match.uses.at[u])))
      partials[u] = start_rows(&n, &n.match.uses.at[u], rows[u], &list);
    else
      partials[u] = start_wide_sum(&n, &n.match.uses.at[u], &list);
  run_blocks(&n, partials, &list);
  for (int u = 0; u < count; u++)
    if (rows[u])
      finish_rows(&n, &n.match.uses.at[u], rows[u], partials[u], &list);
    else if (partials[u])
      PUSH(a, list, finish_wide_sum(&n, &n.match.uses.at[u], partials[u]));
  PUSH(a, *out, stmt_block(a, s->tag, list));
}

StmtList use_instructions(Pass *p, StmtList list) {
  EACH (s, stmts_flatten(p->arena, list))
    if (s->marks.instruction) {
      p->root = stmt_block(p->arena, s->tag, list);
      return rewrite_knowing(p, NULL, list, use_instruction);
    }
  return list;
}
