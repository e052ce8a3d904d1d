// The rewrites of loops that several steps are made of. Each keeps what the program computes or
// refuses, updates the step's program, and finds the statements that it is given by their IDs.
#pragma once

#include "schedule/step.h"

#include <ft/loops.h>

typedef struct {
  Stmt *outer, *inner;
} LoopPair;

typedef struct {
  Stmt *first, *second;
} StmtPair;

// split.c
LoopPair split_loop(Step *step, Stmt *loop, ft_split_options options);

// unroll.c: replaces a loop by a copy of its body for each trip, labelled `$derivation.K{S}`.
void expand_loop(Step *step, Stmt *loop, const char *derivation);

// jam.c: pushes a short loop inside the loops of its body, or with `every_statement` down to each
// statement. Returns the loops that it has become, in order.
StmtList jam_loop(Step *step, Stmt *loop, const char *derivation, bool every_statement);

// reorder.c
void reorder_loops(Step *step, StmtList listed, ft_reorder_mode mode);
// The statements from the outermost of some nested loops down to the innermost.
StmtList nest_chain(Step *step, StmtList loops);

// interchange.c: rebuilds a perfect nest with its loops in this order. Dependences are not checked.
void interchange(Step *step, StmtList chain, StmtList order);

// ragged.c. The nests are perfect, and these may put statements before them.

// No less than the trips of the chain's last loop, and the same in all trips of the others.
Expr *longest_row(Step *step, StmtList chain);
// Gives each loop that needs them for this order bounds that hold for all rows, and a guard. With
// `by_trips` the rows are aligned at their starts. Returns whether there was any.
bool pad_ragged_loops(Step *step, StmtList order, bool by_trips);

// imperfect.c

// Leaves each statement from `outer` down to `inner` with only the next one inside it. Locals that
// are declared between them get a copy for each iteration if `enlarge` is set.
void make_perfect(Step *step, Stmt *outer, Stmt *inner, ft_reorder_mode mode, bool enlarge);
// Moves an <If> or a <Block> that holds nothing but a loop into that loop, and returns the loop.
Stmt *sink_wrapper(Step *step, Stmt *wrapper);

// distribute.c

typedef struct {
  const char *first, *second; // the derivations of the halves; null keeps the tag
  bool no_enlarge;
  const char *advice; // for a refusal
  bool may_share;     // an array that crosses the cut is not enlarged if one copy serves all trips
} Cut;

// Cuts the parent of `child` in two, on one side of it. If a half would be empty it is null, and
// the other is the parent, unchanged.
StmtPair distribute(Step *step, Stmt *child, ft_side side, const Cut *cut);
// Exchanges the branches of an <If>.
void flip_branches(Step *step, Stmt *branch);
// A declaration or an assumption: something that needs no loop of its own.
bool stmt_is_inert(Stmt *s);

// tighten.c

// Turns hidden conditions on iterators into the bounds of their loops.
StmtList tighten_loops(Tags *tags, Facts *known, StmtList list);
// Refuses a nest whose loops cannot be run again for a part of its statements.
void require_plain_control(Step *step, Stmt *nest);

// swap.c

// Puts consecutive siblings in a new order. `order` has them all.
void reorder_siblings(Step *step, StmtList run, StmtList order, const char *advice);

// locals.c

// Moves a declaration to just before its parent. With `enlarge`, a local that leaves a loop gains
// a first dimension, so that each trip still has its own. Returns the new declaration.
Stmt *hoist_local(Step *step, Stmt *def, bool enlarge);
// Gives an <If> a local that holds its condition, so that its body cannot change that.
void save_condition(Step *step, Stmt *branch);
