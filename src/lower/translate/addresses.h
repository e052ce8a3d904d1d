// Accesses whose address is not an offset from a pointer that the entry found: those to a row of a
// table, and those to all memory.
#pragma once

#include "lower/translate/translate.h"

// Points `cells` at the start of the row that the access is in, and leaves the subscripts within
// it. Returns how far each lane's row is from that one, in elements; or 0.
LowExpr *find_row(Lowerer *t, Cells *cells, ExprList *index);
