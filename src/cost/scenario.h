// What a price is for: a function, as it is scheduled so far, at typical sizes on a machine.
#pragma once

#include "arith/simplify.h"
#include "ast/func.h"
#include "support/map.h"
#include "target/target.h"

typedef struct {
  Arena *arena;
  Func *func;
  Target *target;
  unsigned fp; // the kernel's floating-point rules
  int threads;
  Map sizes;                // a parameter's typical value, as a double
  Map guessed;              // the parameters that had no hint
  VarList flags;            // those of them for which the guess means nothing
  bool threads_are_guessed; // so a plan must suit both fewer and more
  bool arrays_may_overlap;  // as they may for a C compiler, which has no tests at entry
  int64_t deadline;         // for the context's effort; 0 for none
  struct Findings *findings;
  struct LoopKinds *loop_kinds; // which outlast a step, since it leaves most loops alone
} Scenario;

// What has been worked out about the present function.
typedef struct Findings {
  const struct Ancestry **by_id; // null until first needed
  Map declarations;
  bool has_sizes;
  Map sizes, guessed; // as above, for integer locals that are set once, from other sizes
  Map summaries;      // by the statement that they cover
} Findings;

// One more than the LoopKind of each loop that has been analysed, by a hash of its statements.
typedef struct LoopKinds {
  Arena *arena;
  Map known;
} LoopKinds;

// What each of these adds to the context's effort, beside the work of the solver.
enum {
  EFFORT_OF_STATEMENT = 100, // each one of the function, in a step or a question about dependences
  EFFORT_OF_VISIT = 10,      // a statement, in a walk of the tree
  EFFORT_OF_ACCESS = 500,    // in reading a nest
  EFFORT_OF_STREAM = 20      // at each level of a plan that is priced
};

// With `threads` of 0, for the target's cores.
Scenario scenario_new(Arena *a, Func *f, Target *target, unsigned fp, int threads);
void scenario_set_func(Scenario *sc, Func *f);
// Adds to the context's effort, and fails with FT_LIMIT if that is past the deadline.
void scenario_spend(const Scenario *sc, int64_t effort);
// Takes the sizes from a value for each parameter.
void scenario_take_arguments(Scenario *sc, const Value *args);
// Takes hints such as "m=512 n=64", which may be null, and guesses the other parameters.
void scenario_read_sizes(Scenario *sc, const char *hints);

// The statements from the root down to that one; none if it is gone.
StmtList scenario_path(const Scenario *sc, int id);
// Likewise to the declaration of a local.
StmtList scenario_path_to_def(const Scenario *sc, Var *var);

// The <For>s of a list that are in no other <For> of it.
StmtList outermost_loops(Arena *a, StmtList list);
bool loop_is_marked(Stmt *s);
// The last dimension whose subscript is not a constant, or else the last of all.
int last_moving_dimension(ExprList index);
