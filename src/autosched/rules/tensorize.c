// Sums of products or differences of narrow numbers go onto instructions that take several terms in
// each lane. A large product is packed for that, in product.c. Otherwise the lanes go along the
// sum, and several rows are summed together: they share what they load, and the work that follows a
// short sum, such as its scaling, runs with a row in each lane.
#include "autosched/rules/tensorize.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "cost/estimate.h"
#include "instruction/table.h"

#include <math.h>

enum { MOST_ROWS = 8, SUM_COPIES = 4, LEAST_TERMS = 8 };

static bool note_narrow_load(void *count, Expr *e) {
  *(int *)count += e->kind == EXPR_LOAD && e->var->rank && ft_type_size(e->type) <= 2;
  return e->kind != EXPR_LOAD;
}

// A quick test, since reading the shipped instructions takes some milliseconds.
static bool may_take_instruction(const Auto *au, Stmt *write) {
  int narrow = 0;
  walk_expr(&(Walker){.expr = note_narrow_load, .data = &narrow}, write->value);
  return narrow >= 2 || auto_func(au)->instructions.count;
}

static bool sums_groups(Instruction *in) {
  return instruction_reduces(in) && in->write->op == FT_OP_ADD && in->loop_count == 2 &&
         in->result.strides[0] == 1 && !in->result.strides[1];
}

// An input that must be widened first costs about as much as the instruction.
static double terms_a_cycle(Instruction *in, Inputs inputs) {
  double cycles = in->facts.cycles;
  for (int i = 0; i < in->inputs.count; i++)
    cycles += inputs.at[i]->kind == EXPR_LOAD ? 0 : 0.1;
  return instruction_trips(in, 0, 2) / cycles;
}

Instruction *best_instruction(const Auto *au, Stmt *write, double most_terms, InputsList *inputs) {
  if (!may_take_instruction(au, write))
    return NULL;
  Instruction *best = NULL;
  double fastest = 0;
  EACH (in, instructions_for(au->arena, auto_func(au))) {
    if (!sums_groups(in) || !ft_instruction_suits(in, au->target) ||
        !instruction_is_allowed(in, au->fp) || instruction_trips(in, 0, 2) > most_terms)
      continue;
    InputsList terms = match_value(au->arena, write, in, (VarList[MAX_INSTRUCTION_INPUTS]){{0}},
                                   &(const char *){NULL});
    if (terms.count && terms_a_cycle(in, terms.at[0]) > fastest) {
      fastest = terms_a_cycle(in, terms.at[0]);
      best = in;
      *inputs = terms;
    }
  }
  return best;
}

static Expr *scalar_value(const Rewriter *r, Expr *e) {
  StmtList before = *(StmtList *)r->data;
  while (e->kind == EXPR_LOAD && !e->var->rank && before.count) {
    Stmt *s = before.at[--before.count];
    if (s->kind == FT_STMT_STORE && s->var == e->var)
      return rewrite_expr(&(Rewriter){r->arena, &before, scalar_value}, s->value);
  }
  return e;
}

// The first sum of an innermost loop, with the values of the scalars that are set before it.
static Stmt *first_sum(Arena *a, Stmt *loop) {
  for (int i = 0; i < loop->body.count && !stmts_contain_kind(loop->body, FT_STMT_FOR); i++) {
    Stmt *s = loop->body.at[i];
    if (s->kind == FT_STMT_REDUCE_TO && s->op == FT_OP_ADD)
      return rewrite_own_exprs(&(Rewriter){a, &SLICE(loop->body, 0, i), scalar_value}, s);
  }
  return NULL;
}

static bool is_contiguous(Expr *e, Var *iterator) {
  for (int d = 0; d < e->args.count; d++)
    if (e->kind == EXPR_LOAD && d + 1 < e->args.count ? expr_uses(e->args.at[d], iterator)
                                                      : !is_contiguous(e->args.at[d], iterator))
      return false;
  return true;
}

// The innermost loop around the sum whose trips are independent, and enough to fill the rows.
static Stmt *loop_of_rows(const Auto *au, Stmt *sum, int rows) {
  StmtList path = auto_path(au, sum->tag->id);
  for (int k = path.count - 2; k >= 0; k--) {
    Stmt *loop = path.at[k];
    if (loop->kind == FT_STMT_FOR && !loop_is_marked(loop) && !loop->tag->hidden &&
        loop_typical_trips(auto_scenario(au), loop) >= rows &&
        loop_kind(auto_scenario(au), loop, (StmtList){0}) == LOOP_FREE)
      return loop;
  }
  return NULL;
}

// The copies of the rows' loop that lie outside the sum's become vectors where they can.
static void vectorize_rows(Auto *au, int outer, int jammed, int rows) {
  EACH (s, stmts_flatten(au->arena, auto_find(au, outer)->body)) {
    if (s->kind != FT_STMT_FOR || s->marks.unroll != UNROLL_FULL || !s->tag->derivation ||
        s->tag->sources.at[0]->id != jammed || auto_is_settled(au, s->tag->id) ||
        stmts_contain_kind(s->body, FT_STMT_FOR))
      continue;
    auto_begin(au);
    ft_vectorize_with(au->s, auto_selector(au, s->tag->id), &(ft_vectorize_options){rows});
    auto_keep(au);
  }
}

static bool try_rows(Auto *au, Stmt *sum, Instruction *in) {
  int rows = (int)fmin(MOST_ROWS, fmax(in->result.lanes, 2));
  Stmt *loop = loop_of_rows(au, sum, rows);
  if (!loop)
    return false;
  auto_try(au, "%d trips of %s sum together, each with %d terms at a time", rows, loop->var->name,
           instruction_trips(in, 0, 2));
  ft_loop_pair jam = ft_unroll_and_jam(au->s, auto_selector(au, loop->tag->id), rows);
  ft_tensorize(au->s, auto_selector(au, sum->tag->id), in->facts.name);
  if (!ft_schedule_status(au->s))
    vectorize_rows(au, selector_id(jam.outer),
                   auto_find(au, selector_id(jam.inner))->tag->sources.at[0]->id, rows);
  return auto_keep(au);
}

static void try_along_sum(Auto *au, Stmt *sum, Stmt *write) {
  double trips = loop_typical_trips(auto_scenario(au), sum);
  InputsList inputs;
  Instruction *in = trips >= LEAST_TERMS && is_contiguous(write->value, sum->var) &&
                            !exprs_use(write->index, sum->var)
                        ? best_instruction(au, write, trips, &inputs)
                        : NULL;
  if (!in)
    return;
  int choice = auto_choose(au, format(au->arena, "instruction for %s", sum->var->name), 3);
  if (choice == 2 || (choice == 0 && try_rows(au, sum, in)))
    return;
  int block = instruction_trips(in, 0, 2);
  auto_try(au, "%s sums %d terms at a time", sum->var->name, block);
  ft_tensorize(au->s, auto_selector(au, sum->tag->id), in->facts.name);
  if (trips >= 4 * SUM_COPIES * block)
    ft_unroll_with(au->s, auto_selector(au, sum->tag->id),
                   &(ft_unroll_options){.factor = SUM_COPIES});
  auto_keep(au);
}

void rule_tensorize(Auto *au) {
  EACH (id, auto_loop_ids(au)) {
    Stmt *loop = auto_is_settled(au, id) ? NULL : auto_find(au, id);
    Stmt *write = loop && !loop_is_marked(loop) ? first_sum(au->arena, loop) : NULL;
    if (write && may_take_instruction(au, write) && !try_packed_product(au, write))
      try_along_sum(au, loop, write);
  }
}
