// Terms that do not vary in a region, evaluated ahead of it. `idx[i]` or `p[0]` may fault where the
// region itself would not have come to them, so such a term is put under the condition that it
// does.
#pragma once

#include "analysis/model.h"

// Whether the kernel compares the buffer's base, or a pointer that it is reached through, with
// NULL.
bool buffer_may_be_null(Func *f, const Buffer *buffer);
// Whether `e` can be evaluated at the start of the region, whatever happens in it.
bool is_safe_to_hoist(Model *m, Expr *e);
// Makes column_expr safe for all that has been translated so far. False if the budget ran out, or
// if the entry would have to follow a value that may be stale.
bool hoist_terms(Model *m);
