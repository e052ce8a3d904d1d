// What steps do differently for a GPU.
#pragma once

#include "schedule/step.h"

// Refuses unless the card can run each launch that is not as it was in `before`.
void check_launches(Step *step, Func *before);

// If `s` lies in thread loops that only read `var`: a program in which those loops lie right around
// `s`, so that `*nest` does what all threads of a block do in `s`. Otherwise null.
Func *as_whole_block(Step *step, Stmt *s, Var *var, Stmt **nest);

// tensorize.c
Instruction *require_instruction(Step *step, const char *name); // in loops/tensorize.c
void tensorize_for_warps(Step *step, Stmt *nest, Instruction *instruction);
void check_warp_product(Step *step, Stmt *nest, const char *note);

// pipeline(loop, stages) for a loop that fills copies in shared memory. False if it fills none.
bool stage_copies(Step *step, Stmt *loop, int stages);
