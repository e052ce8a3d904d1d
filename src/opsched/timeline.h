// A kernel as operations on a machine model. timeline.c lists the passes that fill this in.
#pragma once

#include "ast/func.h"
#include "opsched/problem.h"
#include "target/model.h"

#include <ft/timeline.h>

enum { MAX_OPERATIONS = 20000 };

// A buffer, or a local that outlives one operation. Every entry to a local's scope gets one
// address.
typedef struct {
  Var *var;
  Stmt *def; // null for a buffer
  int tier;
  int64_t bytes, address;
  int64_t lowest; // the offset of the first of those bytes; below 0 if a pointer is read behind
  // For each entry to its scope, the first and last operation that use it, in pairs.
  IntList lifetimes;
  bool is_fresh;    // declared since its last use
  ExprList extents; // as constants, at the latest declaration
} Storage;

typedef struct {
  Storage *storage;
  ExprList extents;
} Binding;

// Bytes of a variable, as offsets from its address.
typedef struct {
  Storage *storage;
  bool is_write;
  int64_t begin, end;
} ByteRange;

// This operation must follow an earlier one.
typedef struct {
  int earlier;
  ft_wait kind;
  Storage *storage;
} Hazard;

typedef struct {
  int resource;
  int64_t amount;
} Take;

// What an operation does at one bank.
typedef struct {
  int64_t longest_run; // of successive accesses
  double accesses;
} BankUse;

typedef struct {
  ft_operation shown;
  Stmt *stmt;          // with the iterators around it replaced by their values
  const char *trip;    // those values, as in "[1,0]"
  Stmt *named_context; // the statement, itself or one around it, that names its context
  LIST(Binding) bindings;
  Storage *source, *target; // if all it does is copy from one to the other
  // From measuring:
  LIST(ByteRange) ranges;
  int64_t work[WORK_KINDS], writes;
  BankUse *banks[MAX_MACHINE_PARTS]; // for each tier; null if it touches no bank there
  // From pricing:
  int context;
  int64_t cycles;
  LIST(Take) takes;
  bool starves; // whether it also holds the context that its run on one bank would starve
  LIST(Hazard) hazards;
} Operation;

struct ft_timeline {
  Arena *arena;
  Func *func;
  Machine *machine;
  StmtList checks; // assertions on the parameters
  LIST(Storage *) storages;
  Map storage_of; // by variable
  LIST(Operation *) operations;
  // Its resources are the contexts, then the engines, then the banks of each tier.
  Problem problem;
  int64_t makespan, bound;
  IntList by_start, critical_path;
};
typedef struct ft_timeline Timeline;

void timeline_find_operations(Timeline *t);
void timeline_place_locals(Timeline *t);
void timeline_measure(Timeline *t);
void timeline_place_arguments(Timeline *t);
void timeline_find_hazards(Timeline *t);
void timeline_price(Timeline *t);
// Plays the operations in the order of `planned`, with stalls, and notes what each waits for.
void timeline_replay(Timeline *t, const int64_t *planned);

// The position of a name that a statement gives. `what` is the noun for one of `names`.
int timeline_resolve(const Timeline *t, Stmt *s, const char *name, StringList names,
                     const char *what);
// Fails for an expression that should have a known value and has none.
_Noreturn void timeline_refuse_unknown(const Timeline *t, Stmt *s, Expr *e);
// The bytes from the start of a tier to the end of the last variable in it.
int64_t timeline_tier_extent(const Timeline *t, int tier, bool locals_only);
