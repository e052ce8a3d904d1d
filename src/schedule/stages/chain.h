// A chain: loops that follow one another and hand arrays on, as the stages of a pipeline do. Each
// array has a dimension, its rows, along which all the loops that use it advance at a steady pace.
#pragma once

#include "schedule/stages/reach.h"
#include "schedule/storage/variable.h"

typedef struct {
  Stmt *loop;
  int holder;    // the position in `stages` of the statement that it is, or lies in
  int64_t pace;  // its trips in one period
  Stretch trips; // for the step to fill in
} ChainLoop;

// One access to an array.
typedef struct {
  ChainLoop *by;
  Use use;
  Reach reach;
} Touch;

// A variable that one of the loops writes, and that outlasts its trips.
typedef struct {
  Var *var;
  Stmt *def;         // if the values live only within the stages; otherwise null
  const char *why;   // it has no rows, and the rest is not set; or null
  bool is_handed_on; // more than one loop uses it
  int dim;
  Expr *rest;   // the part of the rows' subscripts that never changes
  int64_t pace; // its rows in one period
  LIST(Touch) touches;
} ChainArray;

typedef struct {
  Step *step;
  StmtList run;    // the siblings from the first stage to the last
  StmtList stages; // those that hold the loops
  StmtList others; // the rest, which may all go before the stages
  LIST(ChainLoop *) loops;
  LIST(ChainArray *) arrays;
} Chain;

// Whether no chain can run across the statement.
bool stmt_is_barrier(Stmt *s);
// In a period, the last loop makes at least so many trips. The run takes in the statement `around`
// too, unless that is null. Refuses loops that are no chain.
Chain chain_of(Step *step, StmtList loops, Stmt *around, int64_t trips);
_Noreturn void refuse_rowless(const Chain *chain, const ChainArray *array);
// Refuses a stretch so long that arithmetic on it might overflow.
void require_near(const Chain *chain, Stretch stretch);

bool touch_reads(Touch touch);
bool touch_writes(Touch touch);
// All the rows that the loops touch in a period, with their `trips` as they are now.
Stretch rows_in_use(const ChainArray *array);
// The array's declaration with so many rows. Its last dimension is padded to whole cache lines.
Stmt *def_with_rows(Arena *a, const ChainArray *array, Stmt *def, int64_t rows);
// What is left of a loop for one period, which starts at its trip `start`: the part from `begin` up
// to `end` trips after that. The new loop counts from `start`; a single trip gets a test instead.
StmtList loop_part(Tags *tags, Stmt *loop, Expr *start, int64_t begin, int64_t end);
// Simplifies the expressions, and drops those tests of loop_part that always hold.
StmtList parts_simplified(Arena *a, Facts *known, StmtList list);
// Puts the others, and then the new statements, in place of the run.
void chain_replace(const Chain *chain, StmtList replacement);
