// What the files of the export to DaCe 1.0.2 share.
#pragma once

#include "dataflow/graph.h"
#include "support/text.h"

// How DaCe sees a descriptor.
typedef struct {
  const char *name;     // which Python, SymPy and C++ all accept
  const char *argument; // what the outermost graph calls it: for an argument, its C name
  Type type;
  ExprList shape, strides; // every extent is known; data has at least one dimension
  // It is no plain array but lies somewhere in, or behind, the memory of its argument, as the field
  // of a struct does. DaCe sees all of that memory, and tasklets compute the addresses.
  bool is_raw;
  bool is_scalar; // DaCe passes it by value
  bool is_optional;
} Export;

typedef struct {
  Arena *arena;
  Tree *tree;
  Map exports, taken;
  bool is_nested;          // the graph that is being written
  DataList symbols;        // that it has used so far
  StringList declarations; // of outside functions
  int graphs;
} SdfgWriter;

// sdfg_data.c

// Makes the exports.
void sdfg_describe(SdfgWriter *w);
const Export *sdfg_export(const SdfgWriter *w, const Data *data);
// A name like `wish` that nothing else has.
const char *sdfg_new_name(SdfgWriter *w, const char *wish);
// Its name in the graph that is being written. A symbol is noted as used.
const char *sdfg_name(SdfgWriter *w, Data *data);
const char *sdfg_type(Type type);
// A member of `_arrays`.
const char *sdfg_descriptor(SdfgWriter *w, const char *name, const Export *export, bool transient);

// sdfg_symbolic.c

// A symbolic expression or condition, or a load of a scalar, in Python.
const char *sdfg_python(SdfgWriter *w, Facts *facts, Expr *e);
const char *sdfg_ranges(SdfgWriter *w, Facts *facts, const Range *ranges, int count);
// Where a memlet ends, it also says what the node there sees: a tasklet a value or a pointer to
// the first cell, and a nested graph the whole array.
typedef enum { MEMLET_BETWEEN, MEMLET_AT_TASKLET, MEMLET_AT_GRAPH } MemletEnd;
const char *sdfg_memlet(SdfgWriter *w, Memlet *m, MemletEnd end); // a null one only orders
// Whether a tasklet's memlet fixes this subscript, and whether it passes the value of one cell.
bool sdfg_fixes(const SdfgWriter *w, Memlet *m, int d);
bool sdfg_passes_value(const SdfgWriter *w, Memlet *m);

// sdfg_tasklet.c

// C++ over the connectors `__in0`, ... and `__out0`, ..., one for each of the item's memlets.
const char *sdfg_tasklet_code(SdfgWriter *w, const Item *item);
// Aborts if two of the arrays, at `__in0`, ..., are one and the same, and either is written.
// Null if no two could be.
const char *sdfg_overlap_test(SdfgWriter *w, DataList arrays);
// What the tasklets that have been written need at file scope.
const char *sdfg_prelude(const SdfgWriter *w);
