// What the two ways to use an instruction for a sum share.
#pragma once

#include "autosched/auto.h"
#include "instruction/match.h"

// The fastest instruction for the terms of a write: one that sums a group of terms into each lane,
// and takes at most `most_terms` at once. `inputs` gets those of the first term.
Instruction *best_instruction(const Auto *au, Stmt *write, double most_terms, InputsList *inputs);

// product.c: schedules the nest around a write as a packed matrix product, if it is one that is
// large enough.
bool try_packed_product(Auto *au, Stmt *write);
