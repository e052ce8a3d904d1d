// Chooses the instruction for a sum.
#include "ast/walk.h"
#include "autosched/rules/tensorize.h"
#include "instruction/table.h"

#include <math.h>

// In cycles: an input that must be widened or unpacked first, and a term that fills no block.
static const double input_cycles = 0.1, left_over_cycles = 0.25;

static bool note_narrow_load(void *count, Expr *e) {
  *(int *)count += e->kind == EXPR_LOAD && e->var->rank && ft_type_size(e->type) <= 2;
  return e->kind != EXPR_LOAD;
}

int narrow_loads(Expr *e) {
  int count = 0;
  walk_expr(&(Walker){.expr = note_narrow_load, .data = &count}, e);
  return count;
}

// What is subtracted is the same for all rows.
static double cycles_of_block(Pick pick, int rows) {
  double cycles = 0;
  EACH (term, pick.terms) {
    cycles += pick.instruction->facts.cycles / (term.is_subtracted ? rows : 1);
    for (int i = 0; i < pick.instruction->inputs.count && !term.is_subtracted; i++)
      cycles += term.at[i]->kind == EXPR_LOAD ? 0 : input_cycles;
  }
  return cycles;
}

static double cycles_of_trip(Pick pick, double trips, int rows) {
  double block = instruction_trips(pick.instruction, 0, pick.instruction->loop_count);
  bool is_filled = isinf(trips) || rows_in_block(pick.instruction, (int64_t)trips, rows) > 1;
  double left = is_filled ? 0 : fmod(trips, block) / trips;
  return left == 1 ? INFINITY
                   : (1 - left) * cycles_of_block(pick, rows) / block + left * left_over_cycles;
}

static bool only_converts_inputs(Instruction *in) {
  EACH (operand, in->write->value->args)
    if (operand->kind != EXPR_LOAD &&
        !(expr_is_op(operand, FT_OP_CAST) && operand->args.at[0]->kind == EXPR_LOAD))
      return false;
  return true;
}

static bool suits_packing(Pick pick) {
  Instruction *in = pick.instruction;
  return in->inputs.count == 2 && in->trips[1] <= 4 && !pick.terms.at[0].is_subtracted &&
         (!expr_is_op(in->write->value, FT_OP_MUL) || only_converts_inputs(in));
}

// The write joins the terms of several statements, and the loop may have other sums too.
static bool suits_whole_loop(const Auto *au, Stmt *write, Instruction *in) {
  Stmt *loop = NULL;
  EACH (s, auto_path(au, write->tag->id))
    loop = s->kind == FT_STMT_FOR ? s : loop;
  return loop && !match_nest(au->arena, NULL, loop, in).difference;
}

// With infinite trips, for packing.
static Pick fastest(const Auto *au, Stmt *write, double trips, int rows, bool takes_tiles) {
  Pick best = {0};
  double least = INFINITY;
  // Reading the shipped instructions takes some milliseconds.
  if (narrow_loads(write->value) < 2 && !auto_func(au)->instructions.count)
    return best;
  EACH (in, instructions_for(au->arena, auto_func(au))) {
    if (!(sums_groups(in) || (takes_tiles && sums_tiles(in))) ||
        !ft_instruction_suits(in, au->target) || !instruction_is_allowed(in, au->fp))
      continue;
    Pick pick = {in, match_write(au->arena, write, in, NULL, NULL)};
    if (pick.terms.count && cycles_of_trip(pick, trips, rows) < least &&
        (isinf(trips) ? suits_packing(pick) : suits_whole_loop(au, write, in))) {
      least = cycles_of_trip(pick, trips, rows);
      best = pick;
    }
  }
  return best;
}

Pick pick_for_rows(const Auto *au, Stmt *write, double trips, int rows) {
  return fastest(au, write, round(trips), rows, false);
}

Pick pick_for_packing(const Auto *au, Stmt *write) {
  return fastest(au, write, INFINITY, 1, false);
}

Pick pick_for_tiles(const Auto *au, Stmt *write) {
  return fastest(au, write, INFINITY, 1, true);
}
