// A plain loop is one that has no vectors, inside or around it. It is left to the back end's
// optimizer, which is told what it may do there.
#pragma once

#include "lower/translate/translate.h"

bool is_plain_loop(Lowerer *t, Stmt *loop);
// If the loop is plain and innermost, marks with REDUCE_PRIVATE the terms of its float sums that
// may be added in any order.
Stmt *mark_free_sums(Lowerer *t, Stmt *loop);
