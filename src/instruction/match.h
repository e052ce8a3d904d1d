// Finds how a nest of loops is made of uses of an instruction.
//
// The nest's innermost loops stand for the instruction's, and one may stand for several. Its
// outermost loop stands for those that are left, again and again. What the meaning loads from an
// input may be any expression of the kernel that fits the input's type.
#pragma once

#include "arith/simplify.h"
#include "ast/instruction.h"

typedef struct {
  Expr *at[MAX_INSTRUCTION_INPUTS];
} Inputs;
typedef LIST(Inputs) InputsList;

// One write of the nest.
typedef struct {
  Stmt *write;     // with the values of the nest's own scalars in place of their loads
  StmtList around; // the unrolled loops and the branches that it lies in, outermost first
  StmtList loops;  // the other loops, from the nest's outermost
  // Loop k stands for the instruction's from `firsts[k]` up to `firsts[k + 1]`.
  int firsts[MAX_INSTRUCTION_LOOPS + 1];
  InputsList terms; // a sum may take the instruction once for each of several terms
} InstructionUse;

typedef struct {
  LIST(InstructionUse) uses;
  int block;              // the trips of the outermost loop that the instruction does at once
  const char *difference; // if the nest does not match: how it differs,
  Stmt *where;            // and where
} NestMatch;

// `known` holds just before the loop. Dependences are left to the caller.
NestMatch match_nest(Arena *a, Facts *known, Stmt *loop, Instruction *instruction);

// values.c: the terms that the instruction makes of what a write stores or reduces. Input i must
// not use the iterators of `foreign[i]`. If there are no terms, `difference` says why.
InputsList match_value(Arena *a, Stmt *write, Instruction *instruction, const VarList *foreign,
                       const char **difference);
