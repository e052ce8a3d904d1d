// How a GPU runs an outermost bound loop, which is one launch.
//
// A step has shown that the trips of each bound loop may run in any order. The rest of the nest is
// still a serial program, and every thread of a block goes through all of it. A plan says which
// threads carry out each part, where each local lives, and where threads must wait for each other.
// Steps make plans to refuse what cannot run, and lowering makes them again to carry them out.
#pragma once

#include "arith/simplify.h"
#include "ast/func.h"
#include "ast/scopes.h"
#include "support/map.h"
#include "target/cards.h"

enum { AXES = 3 };

static inline bool is_block_loop(Stmt *s) {
  return scope_is_in(s->marks.parallel, BLOCK_SCOPES);
}

static inline bool is_thread_loop(Stmt *s) {
  return scope_is_in(s->marks.parallel, THREAD_SCOPES);
}

// 0, 1 or 2 for x, y or z.
static inline int axis_of(Stmt *bound) {
  return (int)bound->marks.parallel - (is_block_loop(bound) ? FT_BLOCK_X : FT_THREAD_X);
}

typedef enum {
  PART_RUN,     // statements with no bound loop, which need no barrier among them
  PART_LOCAL,   // a <VarDef>
  PART_THREADS, // a thread loop
  PART_CONTROL, // any other statement around parts
  PART_COMBINE  // gives each thread, in its partial result, that of all along the unbound axes
} PartKind;

// Of the threads that are making one trip of the thread loops around a run:
typedef enum {
  BY_ALL,     // each carries it out, on locals of its own
  BY_FIRST,   // only the first does
  BY_SHARING, // it is a perfect nest whose trips the whole block shares out
} Runners;

typedef struct Part Part;
typedef LIST(Part *) PartList;
struct Part {
  PartKind kind;
  Part *parent;
  Stmt *stmt;   // unless it is a run
  StmtList run; // or the statement alone
  PartList body, orelse;
  ScopeSet bound; // by the thread loops around it
  Runners runners;
  bool fills_common; // it is done once for the block, though it lies in thread loops
  bool is_staged;    // a fill that its loop starts some trips ahead
  bool waits;        // a barrier comes before it
  // All threads of the block must go through it, even those that have no trip of the thread loops
  // around. If `follows_first`, they do only if the first thread has one.
  bool is_joint, follows_first;
};

typedef enum { IN_THREAD, IN_SHARED, IN_SCRATCH } Space;

typedef struct {
  Stmt *def;
  Space space;      // scratch is device memory, with a slice for each block
  ExprList extents; // that hold for the whole launch, unless it is IN_THREAD
  ScopeSet sliced;  // the axes along which threads have slices of their own
  int stages;       // or 0
  bool is_common;   // declared in thread loops, all trips of which would give it the same contents
  bool is_partial;  // a thread's part of a reduction
} Home;

// What lowering knows of the kernel's entry, and steps do not.
typedef struct {
  const Map *scanned; // the largest extents of each local whose size is data
  // An input and an output among these may be one array. No cell is then read after it has been
  // written, in the serial order, and threads must keep that order too.
  VarList aliased;
} EntryFindings;

typedef struct {
  Tags *tags;
  Card *card;
  unsigned fp;
  EntryFindings entry;
  Func *func;      // in which the nest has been prepared
  Stmt *root;      // of the nest
  StmtList blocks; // its block loops, each of which is the whole body of the one before
  ExprList grid;   // the most trips of each
  int threads[AXES];
  ScopeSet axes; // of the thread loops
  PartList parts;
  LIST(Home *) homes;
  Map home_of;  // each of their variables
  Map combines; // from the statement of a PART_COMBINE to a <ReduceTo> of its kind
} LaunchPlan;

// `root` is an outermost bound loop, or a statement with none, for one thread to run. Fails with
// the reason why the card cannot run it.
LaunchPlan *plan_launch(Tags *tags, Func *f, Stmt *root, Card *card, unsigned fp,
                        EntryFindings entry);

static inline int plan_threads(const LaunchPlan *plan) {
  return plan->threads[0] * plan->threads[1] * plan->threads[2];
}

bool has_bound_loop(StmtList list, ScopeSet scopes);
// Whether a call may run in place on these two different arrays.
bool may_be_one(const LaunchPlan *plan, Var *input, Var *output);
// Whether `writer` may overwrite, in such a call, an input of `reader`.
bool may_overwrite(const LaunchPlan *plan, StmtList reader, StmtList writer);
// The threads of a block along some of its axes.
int threads_along(const LaunchPlan *plan, ScopeSet axes);
// In preorder.
PartList parts_flatten(Arena *a, PartList list);
// The body of the innermost block loop, or else the root.
StmtList block_body(Arena *a, const LaunchPlan *plan);

// nest.c
void prepare_nest(LaunchPlan *plan);
void replace_root(LaunchPlan *plan, Stmt *root);

// reductions.c
void prepare_reductions(LaunchPlan *plan);
// The cells of shared memory through which a PART_COMBINE goes; 0 if shuffles are enough. Each run
// of `*shuffled` lanes is first combined by shuffles.
int cells_to_combine(const LaunchPlan *plan, const Part *combine, int *shuffled);

// homes.c
// The lanes of a vector loop keep their own locals, whatever was asked.
bool is_meant_shared(Arena *a, const LaunchPlan *plan, Stmt *def);
bool is_common(Arena *a, const LaunchPlan *plan, Stmt *def);
void find_homes(LaunchPlan *plan);
// Extents that no run of the declaration inside `root` exceeds, and that are known before `root`.
// False if there are none.
bool largest_extents(Arena *a, Func *f, Stmt *root, Stmt *def, ExprList *extents);
// The loops and branches of a perfect nest around one write, and then that write; or none.
StmtList perfect_chain(Arena *a, Stmt *s);

// uniform.c
// The variables whose values may differ between the threads at the end of a path from the root.
Map varying_at(Arena *a, StmtList path);
// The first statement on the path that threads may leave at different times, or null.
Stmt *divergent_control(Arena *a, StmtList path);
void require_uniform(LaunchPlan *plan);
_Noreturn void refuse_divergence(Arena *a, Stmt *control);

// barriers.c
void place_barriers(LaunchPlan *plan);
