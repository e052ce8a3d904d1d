// An instruction, as read from its declaration. Its meaning is a perfect nest with constant trips
// around one write to its first parameter. Each parameter is one vector, in row-major order.
#pragma once

#include "ast/func.h"

#include <ft/instructions.h>

enum { MAX_INSTRUCTION_LOOPS = 4, MAX_INSTRUCTION_INPUTS = 4, MAX_INSTRUCTION_LANES = 64 };

// The cell that an iteration uses is the sum of iterator times stride. The strides that are not 0
// are those of a dense array, so a lane tells the iterators that it depends on.
typedef struct {
  Var *var;
  int lanes;
  int strides[MAX_INSTRUCTION_LOOPS];
} InstructionOperand;

struct ft_instruction {
  ft_instruction_facts facts;
  Arena *arena; // that holds it
  Func *meaning;
  int loop_count, trips[MAX_INSTRUCTION_LOOPS]; // outermost first
  Stmt *write;                                  // a <Store> or a <ReduceTo>
  InstructionOperand result;
  LIST(InstructionOperand) inputs;
};

static inline bool instruction_reduces(Instruction *instruction) {
  return instruction->write->kind == FT_STMT_REDUCE_TO;
}

// The iterations of its loops from `first` up to `end`.
static inline int instruction_trips(Instruction *instruction, int first, int end) {
  int product = 1;
  for (int l = first; l < end; l++)
    product *= instruction->trips[l];
  return product;
}

// The position among the inputs of the parameter that a load in the meaning reads.
static inline int instruction_input(Instruction *instruction, Expr *load) {
  int i = 0;
  while (instruction->inputs.at[i].var != load->var)
    i++;
  return i;
}
