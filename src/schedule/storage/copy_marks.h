// The loops that copy a cache, and the marks that they take from the loops that use it.
#pragma once

#include "ast/func.h"

// Vectorizes and unrolls each copy loop without marks of its own like the loops that index the same
// dimension in the uses. Lowering starts with this, so the steps may have come in any order.
Func *copies_inherit_marks(Arena *a, Func *f);

// D, if `s` is `$cache.fill.D{def}` or `$cache.flush.D{def}`; otherwise -1.
int copied_dimension(Stmt *s, Stmt *def);
// Whether a copy loop is still nothing but a copy, whose trips write different cells.
bool copies_distinct_cells(Arena *a, Stmt *loop);
