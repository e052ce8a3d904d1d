#include "instruction/match.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "program/print.h"
#include "support/map.h"
#include "support/text.h"

#include <inttypes.h>

typedef struct {
  Arena *arena;
  Instruction *instruction;
  Stmt *nest;
  Map scalars; // the values of those that the nest declares
  NestMatch match;
} Search;

// What lies around a statement of the nest.
typedef struct {
  StmtList around, loops;
  Facts *known;
} Surroundings;

static bool differ(Search *s, Stmt *where, const char *difference) {
  s->match.where = where;
  s->match.difference = difference;
  return false;
}

static Expr *scalar_value(const Rewriter *r, Expr *e) {
  Expr *value = e->kind == EXPR_LOAD ? map_get(r->data, e->var) : NULL;
  return value ? value : e->kind == EXPR_OP ? expr_refold(r->arena, e, e->args) : e;
}

static Stmt *without_scalars(Search *s, Stmt *stmt) {
  return rewrite_own_exprs(&(Rewriter){s->arena, &s->scalars, scalar_value}, stmt);
}

static bool note_call(void *found, Expr *e) {
  *(bool *)found |= e->kind == EXPR_CALL && !e->callee->pure;
  return true;
}

// The instruction reads all its inputs before it writes.
static bool reads_only_inputs(Search *s, Stmt *stmt) {
  ExprList all = LIST_COPY(s->arena, stmt->index);
  APPEND(s->arena, all, EXPRS(stmt->value, stmt->cond, stmt->begin, stmt->end));
  bool calls = false;
  walk_own_exprs(&(Walker){.expr = note_call, .data = &calls}, stmt);
  EACH (e, all)
    if (e && (calls || stmts_change(s->nest->body, e)))
      return differ(s, stmt,
                    format(s->arena, "`%s` depends on what the nest itself changes",
                           print_expr(s->arena, e)));
  return true;
}

static bool is_fixed(Search *s, Surroundings at, Stmt *stmt) {
  EACH (loop, at.loops)
    if (expr_uses(stmt->cond, loop->var) || expr_uses(stmt->begin, loop->var) ||
        expr_uses(stmt->end, loop->var))
      return differ(s, stmt,
                    format(s->arena, "`%s` depends on `%s`", print_stmt_head(s->arena, stmt),
                           loop->var->name));
  return reads_only_inputs(s, stmt);
}

// From the innermost, each loop takes as many of the instruction's as make up its trips.
static bool pair_loops(Search *s, Surroundings at, InstructionUse *use) {
  Instruction *in = s->instruction;
  int end = use->firsts[use->loops.count] = in->loop_count;
  for (int k = use->loops.count - 1; k > 0; k--) {
    Stmt *loop = use->loops.at[k];
    int64_t trips = loop_max_trips(s->arena, at.known, loop);
    int first = end - 1;
    while (first > k && instruction_trips(in, first, end) < trips)
      first--;
    if (instruction_trips(in, first, end) != trips)
      return differ(
          s, loop,
          format(s->arena, "`%s` makes %s trips, and the instruction's loop %d", loop->var->name,
                 trips == INT64_MAX ? "any number of" : format(s->arena, "%" PRId64, trips),
                 in->trips[end - 1]));
    end = use->firsts[k] = first;
  }
  int block = instruction_trips(in, 0, end);
  if (s->match.block && s->match.block != block)
    return differ(s, use->write, "its statements do not lie in loops of one shape");
  s->match.block = block;
  return true;
}

static bool have_same_iterators(StmtList x, StmtList y) {
  for (int i = 0; i < x.count && x.count == y.count; i++)
    if (!x.at[i]->var || x.at[i]->var != y.at[i]->var)
      return false;
  return x.count == y.count;
}

static bool is_same_sum(const InstructionUse *x, const InstructionUse *y) {
  return x->write->kind == FT_STMT_REDUCE_TO && x->write->var == y->write->var &&
         x->write->value->type == y->write->value->type &&
         exprs_equal(x->write->index, y->write->index) &&
         have_same_iterators(x->around, y->around) && have_same_iterators(x->loops, y->loops);
}

static bool add_use(Search *s, Surroundings at, Stmt *write) {
  Arena *a = s->arena;
  Instruction *in = s->instruction;
  if (at.loops.count > in->loop_count)
    return differ(
        s, LAST(at.loops),
        format(a, "it has %d loops, and the instruction %d", at.loops.count, in->loop_count));
  InstructionUse use = {write, LIST_COPY(a, at.around), LIST_COPY(a, at.loops)};
  if (!reads_only_inputs(s, write) || !pair_loops(s, at, &use))
    return false;
  StmtList along[MAX_INSTRUCTION_LOOPS] = {0};
  for (int k = 0; k < use.loops.count; k++)
    for (int l = use.firsts[k]; l < use.firsts[k + 1]; l++)
      along[l] = SLICE(use.loops, k, k + 1);
  const char *difference = NULL;
  use.terms = match_write(a, write, in, along, &difference);
  if (!use.terms.count)
    return differ(s, write, difference);
  if (s->match.uses.count && is_same_sum(&LAST(s->match.uses), &use))
    LAST(s->match.uses).terms = terms_joined(a, LAST(s->match.uses).terms, use.terms);
  else
    PUSH(a, s->match.uses, use);
  return true;
}

static bool match_list(Search *s, Surroundings at, StmtList list);

static bool match_inside(Search *s, Surroundings at, Stmt *stmt) {
  Arena *a = s->arena;
  if (!is_fixed(s, at, stmt))
    return false;
  StmtList *list =
      stmt->kind == FT_STMT_IF || stmt->marks.unroll == UNROLL_FULL ? &at.around : &at.loops;
  *list = LIST_COPY(a, *list);
  PUSH(a, *list, stmt);
  at.known = facts_inside(a, at.known, stmt, false);
  return match_list(s, at, stmt->body);
}

// A scalar of the nest is followed if it is set once, beside its declaration.
static bool match_list(Search *s, Surroundings at, StmtList list) {
  VarList unset = {0};
  EACH (given, list) {
    Stmt *stmt = without_scalars(s, given);
    bool matches = true;
    if (stmt->kind == FT_STMT_VAR_DEF && !stmt->var->rank)
      PUSH(s->arena, unset, stmt->var);
    else if (stmt->kind == FT_STMT_STORE && CONTAINS(unset, stmt->var) &&
             !map_get(&s->scalars, stmt->var))
      map_put(s->arena, &s->scalars, stmt->var, stmt->value);
    else if (stmt_is_write(stmt) && !stmt_find_def(s->nest, stmt->var))
      matches = add_use(s, at, stmt);
    else if (stmt->kind == FT_STMT_BLOCK && !stmts_jump_out(stmt->body))
      matches = match_list(s, at, stmt->body);
    else if (stmt->kind == FT_STMT_FOR || (stmt->kind == FT_STMT_IF && !stmt->orelse.count))
      matches = match_inside(s, at, stmt);
    else if (stmt->kind != FT_STMT_ASSUME)
      matches = differ(s, stmt,
                       format(s->arena, "the instruction has nothing like `%s`",
                              print_stmt_head(s->arena, stmt)));
    if (!matches)
      return false;
  }
  return true;
}

NestMatch match_nest(Arena *a, Facts *known, Stmt *loop, Instruction *instruction) {
  Search s = {a, instruction, loop};
  Surroundings at = {.loops = stmt_list(a, loop), .known = facts_in_loop(a, known, loop)};
  if (!match_list(&s, at, loop->body))
    return s.match;
  if (!s.match.uses.count)
    differ(&s, loop, "it writes nothing");
  else if (!instruction_reduces(instruction) &&
           (s.match.uses.count > 1 || s.match.uses.at[0].around.count))
    differ(&s, LAST(s.match.uses).write, "it has more than one store, or one that may not run");
  return s.match;
}

bool sums_groups(Instruction *in) {
  EACH (input, in->inputs)
    if (!input.strides[0])
      return false;
  return instruction_reduces(in) && in->write->op == FT_OP_ADD && in->loop_count == 2 &&
         in->result.strides[0] == 1 && !in->result.strides[1];
}

static bool lies_along(Instruction *in, InstructionOperand operand, int outer, int inner) {
  return operand.strides[inner] == 1 && operand.strides[outer] == in->trips[inner] &&
         operand.lanes == in->trips[outer] * in->trips[inner];
}

bool sums_tiles(Instruction *in) {
  return instruction_reduces(in) && in->write->op == FT_OP_ADD && in->loop_count == 3 &&
         in->inputs.count == 2 && lies_along(in, in->result, 0, 1) &&
         lies_along(in, in->inputs.at[0], 0, 2) && lies_along(in, in->inputs.at[1], 1, 2);
}

int rows_in_block(Instruction *in, int64_t terms, int rows) {
  int block = instruction_trips(in, 0, in->loop_count);
  bool fits = sums_groups(in) && terms >= in->trips[1] && block % terms == 0;
  return fits && block / terms <= rows ? (int)(block / terms) : 1;
}
