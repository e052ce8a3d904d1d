// The conditions under which a loop may keep its marks. Each check refuses if they do not hold,
// with `note` as its note unless that is null.
#pragma once

#include "schedule/step.h"

// The most statements that unrolling may add to a kernel.
enum { MAX_UNROLLED_SIZE = 16384 };

void check_parallel_loop(Step *step, Stmt *loop, const char *note);
void check_vector_loop(Step *step, Stmt *loop, const char *note);
void check_tensorized_loop(Step *step, Stmt *loop, const char *note);
// Returns the most trips that the loop can make.
int64_t check_full_unroll(Step *step, Stmt *loop, const char *note);
// For a step that is about to make this many copies of the loop's body.
void check_unrolled_size(Step *step, Stmt *loop, int64_t copies);

// Checks each marked loop whose statements or surroundings are not as they were in `before`.
void recheck_marks(Step *step, Func *before);
// Gives the loop new marks, and returns it.
Stmt *step_mark(Step *step, Stmt *loop, LoopMarks marks);

// Whether a parallel or vector loop already takes the factors of a product of floats out of order.
bool marks_reorder_a_product(Step *step);
