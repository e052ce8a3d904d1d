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
  bool is_subtracted; // from the sum
} Inputs;
typedef LIST(Inputs) InputsList;

// One write of the nest, or several in a row that reduce into one cell.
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

// Whether the instruction sums a group of terms into each lane, with inputs of that lane's own.
bool sums_groups(Instruction *instruction);
// Whether it is a small matrix product, r[i][j] += f(a[i][k], b[j][k]).
bool sums_tiles(Instruction *instruction);
// How many of `rows` sums, of so many terms each, can share a block of it; 1 if they cannot.
int rows_in_block(Instruction *instruction, int64_t terms, int rows);

// values.c. Those that are subtracted come first, so that sums which share them start alike, and
// compute them once.
InputsList terms_joined(Arena *a, InputsList x, InputsList y);
// The terms that the instruction makes of one write, where the loops of `along[l]` stand for its
// loop l, whatever their trips. If there are none, `difference` says why. Either may be null.
InputsList match_write(Arena *a, Stmt *write, Instruction *instruction, const StmtList *along,
                       const char **difference);
