// A nest is the straight-line work of one loop, with the loops around it, reduced to what the cost
// model needs: which loops each access and each operation varies with, and by how much.
#pragma once

#include "cost/loop_kind.h"

enum { MAX_NEST_LOOPS = 12 };

// Bit l stands for the nest's loop l, counting from the outermost.
typedef unsigned LoopSet;

static inline bool has_loop(LoopSet set, int l) {
  return l >= 0 && set >> l & 1;
}

typedef struct {
  Stmt *stmt;
  double trips;
  bool is_known;      // its trips are not a guess
  int64_t most_trips; // or INT64_MAX
  LoopSet bounds;     // the loops that its bounds vary with
  bool bounds_load;   // through memory
  bool has_others;    // its body has more than the next loop in
  bool has_sibling_loops;
  double array_bytes; // of the locals that its body declares
  // Set by nest_classify: its kind; and the outermost loop in a whole run of which it is free.
  LoopKind kind;
  int free_from;
} NestLoop;

typedef struct {
  double stride;                       // in elements
  double extent;                       // infinite if unknown
  double coefficients[MAX_NEST_LOOPS]; // of each loop's trip number; NaN if it is not linear
  double low, high;                    // the least and greatest constant added
} StreamDim;

// The accesses to one array whose subscripts differ by constants alone.
typedef struct {
  Var *var;
  ExprList index; // of the first
  StreamDim dims[MAX_RANK];
  LoopSet varies;
  LoopSet unit;      // loops along which it is certain to be dense, whatever the parameters
  int loads, stores; // at different subscripts
  int shared_loads;  // those that the next row makes too; see Nest
  bool reduces;      // it is only the target of <ReduceTo>s
  bool is_read_only; // in the whole kernel
  bool stays_put;    // a copy of it has been refused
} Stream;

typedef struct {
  LoopSet varies;
  double scalar, vector; // cycles
} Work;

// An accumulator: the target of a <ReduceTo>, be it a scalar or a cell.
typedef struct {
  Var *var;
  LoopSet varies;
  LoopSet dense; // for a scalar: the loops along which the array that it ends in is dense
} Sum;

typedef struct {
  int count;
  int hidden_loops; // further out than those that fit here
  NestLoop loops[MAX_NEST_LOOPS];
  double executions; // of the outermost of them
  StmtList stmts;    // those of the innermost that hold no loop
  LIST(Stream) streams;
  LIST(Work) work;
  LIST(Sum) sums;
  Type type;       // the widest that it computes in
  LoopSet guards;  // the loops along which a test that is not linear decides whether it runs
  LoopSet borders; // the loops at whose ends its own linear tests go the other way
  // A row is a trip of the last loop but one. In a stencil, the next row repeats some of its loads
  // and of its arithmetic, and rows that are unrolled together do those once.
  bool rows_overlap;
  double shared_cycles; // on vectors

  bool is_innermost;
  bool has_float_sum;
} Nest;

// Null if the loop has no work of its own.
Nest *nest_of(const Scenario *sc, Stmt *loop);
void nest_classify(const Scenario *sc, Nest *nest);

// How far a stream moves in one trip of a loop, in elements; NaN if it jumps about.
double stream_stride(const Stream *stream, int loop);

// The memory that a stream covers while each loop l makes spans[l] trips.
typedef struct {
  double bytes;      // in whole cache lines
  double run;        // contiguous bytes
  double row_stride; // in bytes, between the nearest runs; 0 if there is just one
} Extent;
Extent stream_extent(const Stream *stream, const Nest *nest, const double *spans);
