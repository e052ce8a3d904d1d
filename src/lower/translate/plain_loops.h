// A plain loop is one that has no vectors, inside or around it. It is left to the back end's
// optimizer, which is told what it may do there.
#pragma once

#include "lower/translate/translate.h"

bool is_plain_loop(Lowerer *t, Stmt *loop);
// If the loop is plain and innermost, marks with REDUCE_PRIVATE the terms of its float sums that
// may be added in any order.
Stmt *mark_free_sums(Lowerer *t, Stmt *loop);
// Whether an <If> in a long plain loop notes the best value so far, and more about it. Few trips
// then pass, and without a branch each would wait for the one before.
bool keeps_the_best(Lowerer *t, Stmt *loop, Stmt *branch);
// Whether a plain loop does little but store some of the fields of records. LLVM would put the
// records on lanes, and then store each lane apart.
bool is_best_left_scalar(Lowerer *t, Stmt *loop);
