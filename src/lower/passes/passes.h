// The passes that rewrite the tree before it is translated; pipeline.c lists them in order.
//
// From start_teams on, the tree is no longer one that steps or the analysis would accept: it has
// the statements of ast/lowered.h, and IDs and variables repeat where code is copied.
#pragma once

#include "arith/simplify.h"
#include "ast/invariant.h"
#include "ast/lowered.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "lower/lower.h"
#include "support/map.h"

typedef struct {
  StmtList scans;
  Map largest; // an ExprList for each local whose extents vary; empty if they have no bound
} ScratchSizes;

typedef struct {
  Arena *arena;
  Tags tags;
  Target *target;
  unsigned fp;
  LowerOptions options;
  bool may_regroup; // any sum of floats: the flags allow it, and nothing is decided by a float
  VarList aliased;  // buffers that may share memory when the scheduled loops run
  // The tags of the <If>s that guard the copies of an unrolled loop, scalar and vector.
  Tag *copy_guard, *vector_guard;
  ScratchSizes scratch; // set by size_scratch
  Stmt *root;           // for use_instructions: all that it was given
} Pass;

// Runs the passes of the target, and returns the body that they leave.
StmtList run_passes(Pass *p, Func *f);

Func *honor_pragmas(Pass *p, Func *f);
Func *settle_marks(Pass *p, Func *f);
Func *isolate_sums(Pass *p, Func *f);
Func *start_teams(Pass *p, Func *f);
Func *contract_arrays(Pass *p, Func *f);
Func *size_scratch(Pass *p, Func *f);
StmtList expand_library_calls(Pass *p, StmtList list);
StmtList remove_continues(Pass *p, StmtList list);
StmtList use_instructions(Pass *p, StmtList list);
// A call that that pass leaves: lane i of the result is the sum of the lanes of argument i.
extern Outside sums_of_lanes;
StmtList carry_recurrences(Pass *p, StmtList list);
StmtList merge_branch_stores(Pass *p, StmtList list);
StmtList hoist_conditions(Pass *p, StmtList list);
StmtList unroll_loops(Pass *p, StmtList list);
StmtList separate_edges(Pass *p, StmtList list);
// A tail that it has made scalar has an `unroll` of 1, and is not worth optimizing further.
StmtList make_tails_scalar(Pass *p, StmtList list);
StmtList add_accumulators(Pass *p, StmtList list);
StmtList hoist_divisions(Pass *p, StmtList list);

// For the `trips` trips of a loop from `first`, which are about to become `copies` copies. Returns
// the loop, changed to read the tiles that it has pushed to `fills`.
Stmt *transpose_loads(Pass *p, Facts *known, Stmt *row, Expr *first, Expr *trips, int64_t copies,
                      StmtList *fills);

// Cuts a loop that counts from 0 by 1 into vectors with `cut`. If it has streaming stores, it is
// first divided where their cache lines start.
typedef Stmt *LoopHook(Pass *p, Facts *known, Stmt *loop);
Stmt *stream_whole_lines(Pass *p, Facts *known, Stmt *loop, LoopHook *cut);

// Whether the last vector of a loop should overlap the one before, rather than run under a mask.
bool tail_may_step_back(const Pass *p, Stmt *loop);

// common.c: what several passes share.

// Rewrites a list with what is known at each statement. The hook pushes any number of replacements,
// and goes inside a statement by calling rewrite_inside.
typedef void KnowingHook(Pass *p, Facts *known, Stmt *s, StmtList *out);
StmtList rewrite_knowing(Pass *p, Facts *known, StmtList list, KnowingHook *hook);
Stmt *rewrite_inside(Pass *p, Facts *known, Stmt *s, KnowingHook *hook);

Stmt *stmt_block(Arena *a, Tag *tag, StmtList body);
// for (iterator = 0; iterator < trips; iterator++) body
Stmt *stmt_counted(Arena *a, Tag *tag, Var *iterator, Expr *trips, LoopMarks marks, StmtList body);
int stmts_size(StmtList list);

// Some of the loads that are made whenever the list is run, each once.
ExprList certain_loads(Arena *a, StmtList list);
// Whether the loop leaves the cells of a load alone, and its subscripts use only symbols.
bool load_is_unchanged(Pass *p, Expr *load, Stmt *loop);
StmtList stmts_replace_exprs(Arena *a, StmtList list, ExprList from, ExprList to);

// If all that the list does to `var` is to reduce into it, in any order, with one operator and one
// type of value: the first such statement. Otherwise null.
Stmt *sole_reduction(StmtList list, Var *var, unsigned fp);
// Whether `s` reduces, in any order, into a cell whose subscripts use none of those variables.
bool reduces_into_fixed_cell(Pass *p, Stmt *s, const Map *changing);
Expr *reduction_neutral(Arena *a, Stmt *reduce);
// Reduces `partial` into the cell as `reduce` would, unless it is neutral. So a cell that nothing
// was reduced into is not touched, and need not exist.
Stmt *flush_partial(Pass *p, Stmt *reduce, ExprList index, Expr *partial);
