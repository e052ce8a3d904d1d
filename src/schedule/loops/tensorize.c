// tensorize: marks a nest to run as uses of an instruction.
//
// The nest must compute what the instruction's meaning does, block by block;
// src/instruction/match.h has the rules. The instruction takes a block's iterations in no order, so
// no loop of the nest may carry a dependence, other than that of a reduction which commutes. The
// loop is also vectorized, which is how the trips run that do not fill a block.
#include "instruction/match.h"
#include "instruction/table.h"
#include "schedule/device/steps.h"
#include "schedule/legal.h"
#include "schedule/marks.h"
#include "support/number.h"

#include <string.h>

static Instruction *find_instruction(Step *step, const char *name) {
  StringList names = {0};
  EACH (instruction, instructions_for(step->scratch, step->func)) {
    if (!strcmp(instruction->facts.name, name))
      return instruction;
    PUSH(step->scratch, names, instruction->facts.name);
  }
  const char *near = nearest_word(name, names);
  refuse(step, FT_INVALID, NULL, "there is no instruction `%s`; %s", name,
         near ? format(step->scratch, "did you mean `%s`?", near)
              : "`ftc instructions` lists them");
}

Instruction *require_instruction(Step *step, const char *name) {
  Instruction *instruction = find_instruction(step, name);
  const char *obstacle = instruction_obstacle(step->scratch, instruction, step->target);
  if (obstacle)
    refuse(step, FT_UNSUPPORTED, NULL, "`%s` %s", instruction->facts.name, obstacle);
  if (!instruction_is_allowed(instruction, step->fp))
    refuse(step, FT_ILLEGAL, NULL,
           "`%s` sums floats in its own way, which the floating-point flags forbid",
           instruction->facts.name);
  return instruction;
}

static void require_free_order(Step *step, const InstructionUse *use, const char *note) {
  if (use->write->kind == FT_STMT_REDUCE_TO && !reduction_commutes(use->write, step->fp))
    refuse(step, FT_ILLEGAL, use->write, "the terms of this reduction must keep their order");
  EACH (loop, use->loops) {
    DependenceQuery query =
        carried_by(step->scratch, step->func, step_current(step, loop), step->fp);
    query.ignore_reductions = true;
    require_no_dependence(step, query, note);
  }
}

static NestMatch require_match(Step *step, Stmt *loop, Instruction *instruction, const char *note) {
  NestMatch match = match_nest(step->scratch, step_facts(step, loop), loop, instruction);
  if (match.difference)
    refuse(step, FT_UNSUPPORTED, match.where, "the nest is not `%s`: %s%s%s",
           instruction->facts.name, match.difference, note ? "\nnote: " : "", note ? note : "");
  EACH (use, match.uses)
    require_free_order(step, &use, note);
  return match;
}

void check_tensorized_loop(Step *step, Stmt *loop, const char *note) {
  if (step->target->card)
    check_warp_product(step, loop, note);
  else
    require_match(step, loop, loop->marks.instruction, note);
}

static void tensorize(Step *step) {
  Instruction *instruction = require_instruction(step, step->args[1].text);
  if (step->target->card) {
    tensorize_for_warps(step, step->args[0].stmt, instruction);
    return;
  }
  step->keeps_order = !step_privatize(step, step->args[0].stmt);
  Stmt *loop = step_current(step, step->args[0].stmt);
  NestMatch match = require_match(step, loop, instruction, NULL);
  LoopMarks marks = loop->marks;
  marks.instruction = instruction;
  marks.vector_width = (int)min64(match.block, instruction->result.lanes);
  check_vector_loop(step, step_mark(step, loop, marks), NULL);
}

Primitive tensorize_step = {
    .name = "tensorize",
    .help = "Runs a loop, with the loops inside it, as uses of an instruction, if it computes what "
            "the instruction means.",
    .params = {{"loop", ARG_LOOP}, {"instruction", ARG_TEXT}},
    .run = tensorize,
};

void ft_tensorize(ft_schedule *s, const char *loop, const char *instruction) {
  APPLY(s, tensorize, {loop}, {instruction});
}
