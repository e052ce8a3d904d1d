// Expressions and memlets as numbers, once the symbols have values.
#pragma once

#include "dataflow/memlet.h"
#include "support/map.h"

typedef struct {
  Arena *arena;
  double line; // of a cache, in bytes
  Map values;  // of the symbols that have one
  Map picked;  // the arrays whose rows are picked by data
} Measure;

void measure_set(Measure *s, Var *symbol, double value);
// To be told of every access at a leaf.
void measure_note_access(Measure *s, Memlet *m);
// These give NaN for what depends on data.
double measure_value(const Measure *s, Expr *e);
double measure_length(const Measure *s, Range range);

// Of the cells, and of the cache lines that they lie in.
typedef struct {
  double bytes, lines;
} Size;

// Of what the memlets of arrays cover together. A length that depends on data is taken to be
// `unknown`, which may be NaN.
Size measure_memlets(const Measure *s, MemletList list, double unknown);
