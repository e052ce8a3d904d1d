// The passes that rewrite the tree before it is translated; pipeline.c lists them in order.
//
// From start_teams on, the tree is no longer one that steps or the analysis would accept: it has
// the statements of ast/lowered.h, and IDs and variables repeat where code is copied.
#pragma once

#include "arith/simplify.h"
#include "ast/invariant.h"
#include "ast/lowered.h"
#include "ast/partials.h"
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
  Func *func;       // as the last pass left it
  // The tags of the <If>s that guard the copies of an unrolled loop, scalar and vector.
  Tag *copy_guard, *vector_guard;
  ScratchSizes scratch; // set by size_scratch
  Stmt *root;           // for use_instructions: all that it was given
} Pass;

// Runs the passes of the target, and returns the body that they leave.
StmtList run_passes(Pass *p, Func *f);
// The same for the loops as they were written, which run on one thread where an entry test fails.
StmtList run_plain_passes(Pass *p, Func *f);

Func *honor_pragmas(Pass *p, Func *f);
Func *settle_marks(Pass *p, Func *f);
Func *isolate_sums(Pass *p, Func *f);
Func *start_teams(Pass *p, Func *f);
Func *contract_arrays(Pass *p, Func *f);
Func *share_locals(Pass *p, Func *f);
Func *size_scratch(Pass *p, Func *f);
StmtList expand_library_calls(Pass *p, StmtList list);
StmtList remove_continues(Pass *p, StmtList list);
StmtList use_instructions(Pass *p, StmtList list);
// A call that that pass leaves. Its first argument is the number of equal parts of each other one,
// which are vectors. Lane i of the result is the sum of part i / count of vector i % count.
extern Outside sums_of_lanes;
StmtList carry_recurrences(Pass *p, StmtList list);
StmtList find_clamps(Pass *p, StmtList list);
StmtList merge_branch_stores(Pass *p, StmtList list);
StmtList hoist_conditions(Pass *p, StmtList list);
StmtList unroll_loops(Pass *p, StmtList list);
StmtList separate_edges(Pass *p, StmtList list);
// A tail that it has made scalar has an `unroll` of 1, and is not worth optimizing further.
StmtList make_tails_scalar(Pass *p, StmtList list);
StmtList add_accumulators(Pass *p, StmtList list);
StmtList name_quotients(Pass *p, StmtList list);
StmtList name_long_integers(Pass *p, StmtList list);
StmtList use_reciprocals(Pass *p, StmtList list);
StmtList renumber_loops(Pass *p, StmtList list);
StmtList hoist_divisions(Pass *p, StmtList list);

// For the `trips` trips of a loop from `first`, which are about to become `copies` copies. Returns
// the loop, changed to read the tiles that it has pushed to `fills`.
Stmt *transpose_loads(Pass *p, Facts *known, Stmt *row, Expr *first, Expr *trips, int64_t copies,
                      StmtList *fills);

// For a loop that counts from 0 by 1: cuts all of it into vectors, or makes one of `count` trips.
typedef Stmt *LoopHook(Pass *p, Facts *known, Stmt *loop);
typedef struct {
  LoopHook *cut;
  Stmt *(*one_vector)(Pass *p, Facts *known, Stmt *loop, Expr *first, Expr *count, bool in_row);
} LoopCutter;
// Cuts such a loop into vectors, after dividing it where its stores are aligned if that pays.
Stmt *cut_at_alignment(Pass *p, Facts *known, Stmt *loop, LoopCutter cutter);

// Whether running some trips of the loop twice changes nothing.
bool trips_may_repeat(const Pass *p, Stmt *loop);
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
// Whether two variables may have a cell in common when the scheduled loops run.
bool may_share_cells(const Pass *p, Var *x, Var *y);
// Whether the loop leaves the cells of a load alone, and its subscripts use only symbols.
bool load_is_unchanged(Pass *p, Expr *load, Stmt *loop);
StmtList stmts_replace_exprs(Arena *a, StmtList list, ExprList from, ExprList to);

// Whether `s` reduces, in any order, into a cell whose subscripts use none of those variables.
bool reduces_into_fixed_cell(Pass *p, Stmt *s, const Map *changing);
