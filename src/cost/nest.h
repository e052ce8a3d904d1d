// A nest is the straight-line work of one loop, with the loops around it, reduced to what the cost
// model needs: which loops each access and each operation varies with, and by how much.
#pragma once

#include "cost/loop_kind.h"
#include "target/costs.h"

enum { MAX_NEST_LOOPS = 12 };
// Vectors along a stride up to this are made by shuffles, and others lane by lane.
enum { WIDEST_SHUFFLE = 4 };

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
  // How far it moves in a trip on average: also where it is divided, or where the loop carries the
  // bounds of an inner one along. NaN if it jumps about.
  double reach[MAX_NEST_LOOPS];
  double period[MAX_NEST_LOOPS]; // the trips after which a remainder starts again; or infinite
  double centre;    // halfway through all loops, without the constants; NaN if it depends on data
  double low, high; // the least and greatest constant added
} StreamDim;

// The accesses to one array whose subscripts differ by constants alone.
typedef struct {
  Var *var;
  ExprList index; // of the first
  StreamDim dims[MAX_RANK];
  LoopSet varies;
  LoopSet renewed;   // for a local, the loops in each trip of which it is another array
  LoopSet unit;      // loops along which it is certain to be dense, whatever the parameters
  int loads, stores; // at different subscripts
  int shared_loads;  // those that the next row makes too; see Nest
  bool reduces;      // it is only the target of <ReduceTo>s
  bool is_read_only; // in the whole kernel
  int writing_loops; // how many of the nest's loops, from the outermost, may write its cells
  bool is_streamed;  // written past the caches
  bool stays_put;    // a copy of it has been refused
  bool is_scaled;    // a copy of it would take over the operation that its load gets
  LoopSet masked;    // loops along which data decides whether it is accessed
} Stream;

typedef struct {
  LoopSet varies;
  OpCost cycles;
  bool is_address; // part of a subscript, and so surely moved out of the loops that it can be
} Work;

// An accumulator: the target of a <ReduceTo>, be it a scalar or a cell.
typedef struct {
  Var *var;
  LoopSet varies;
  LoopSet dense;    // for a scalar: the loops along which the array that it ends in is dense
  bool stays_whole; // it is a scalar that could not be moved into an array, so it cannot be cut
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
  bool stays_scalar; // a C compiler would not vectorize it: it has a call, or a float's extremum
} Nest;

// Of a loop or the root. Null if it has no work of its own.
Nest *nest_of(const Scenario *sc, Stmt *loop);
void nest_classify(const Scenario *sc, Nest *nest);

// How far a stream moves in one trip of a loop, in elements; NaN if it jumps about.
double stream_stride(const Stream *stream, int loop);
// Also where only the bounds of an inner loop take it along.
bool stream_moves_with(const Stream *stream, int l);
