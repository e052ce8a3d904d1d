// Slices of a producer: the part of some statements that computes given cells of some variables.
#pragma once

#include "analysis/footprint.h"
#include "arith/simplify.h"

// The statements less all that the variables' values do not need. Whatever else they wrote outside
// themselves is now only read.
StmtList slice_for_variables(Arena *a, StmtList producers, VarList vars);

// Narrows such a slice to the cells whose subscript `dim` is in [begin, end); narrowed loops count
// from the span's origin. Returns false, and changes nothing, if those cells may need others.
bool slice_to_span(Tags *tags, Facts *known, StmtList *slice, VarList vars, int dim, Span span);
