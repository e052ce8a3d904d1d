// How a primitive is described, applied and written.
//
// A primitive is one file: a function that rewrites the program, a Primitive that describes it, and
// public functions that call APPLY. Its row in steps.def puts it in the table. The framework finds
// the arguments, runs the function, checks that every marked loop may still run as marked, and logs
// the call. The function refuses by failing, and whatever it had done by then is dropped.
#pragma once

#include "arith/simplify.h"
#include "ast/func.h"
#include "support/text.h"

#include <ft/schedule.h>

enum { MAX_STEP_PARAMS = 8, MAX_STEP_RESULTS = 32 };

typedef enum {
  ARG_STMT,  // a selector that matches one statement
  ARG_LOOP,  // a selector that matches one <For>
  ARG_STMTS, // a selector that matches one statement or more
  ARG_VAR,   // a name, looked up from the first statement argument; or a selector of a <VarDef>
  ARG_INT,
  ARG_BOOL, // `true` or `false` in a script
  ARG_WORD, // one of `words`; its position is the number
  ARG_TEXT  // read by the step itself
} ArgKind;

typedef struct {
  const char *key; // any argument may be written `key=value`
  ArgKind kind;
  bool optional;
  bool keyword;             // optional, and never given by position
  bool repeated;            // one value or more. Repeated selectors end at the first integer.
  int64_t fallback;         // the number when an optional argument is left out
  int64_t least, most;      // an integer's range, unless both are 0
  const char *const *words; // ends with null
  bool is_path;             // an ARG_TEXT that names a file, which the step reads or writes
} StepParam;

static inline bool param_is_selector(const StepParam *param) {
  return param->kind == ARG_STMT || param->kind == ARG_LOOP || param->kind == ARG_STMTS;
}

// The words of an ARG_WORD, for a descriptor at file scope.
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

// An argument as the caller gave it. An optional one that is all zero is left out.
typedef struct {
  const char *text; // a selector, a variable or text
  int64_t number;   // an integer, a bool, or a word's position
  bool given;       // the number counts even if it is 0
  // A repeated argument has `count` texts, or `count` numbers in either array.
  const char *const *texts;
  const int64_t *numbers;
  const int *ints;
  int count;
  Place place; // in a script
} StepArg;

// An argument as the step gets it.
typedef struct {
  Stmt *stmt;     // null if left out; for a variable, its <VarDef> if it has one
  StmtList stmts; // every match, also of a repeated argument
  Var *var;       // a local or a buffer
  int64_t number;
  LIST(int64_t) numbers;
  const char *text;
} Operand;

// One application of a primitive.
typedef struct {
  ft_context *ctx;
  Arena *arena;   // lasts as long as the new program: for nodes, names and tags
  Arena *scratch; // lasts until the step ends
  Func *func;     // the program so far
  Tags tags;
  unsigned fp;
  const ft_target *target;
  Operand args[MAX_STEP_PARAMS]; // in the order of the params
  IntList results;               // IDs
  const struct Clash *clash;     // set before refusing, if there is one to show; in either arena
  // Set by a step that keeps the order of all accesses and the scope of all variables: parallel and
  // vectorized loops are then not checked again.
  bool keeps_order;
  // Set for an argument that the log should show with another value, such as what a file said.
  const StepArg *logged[MAX_STEP_PARAMS];
  struct Lineage *lineage;
} Step;

typedef const struct {
  const char *name;
  const char *help;                  // a sentence or two
  StepParam params[MAX_STEP_PARAMS]; // up to the first without a key
  const char *results[4];            // what each is, in a word; up to the first null
  bool more_results;                 // their number depends on the arguments
  bool verbatim;                     // jumps and extrema are left as written
  void (*run)(Step *step);
  // In place of `run`, for a step that only applies others through the public functions. They are
  // one transaction, and they are what is logged. Only numbers and texts of `args` are filled in.
  void (*compose)(ft_schedule *s, const Operand *args);
} Primitive;

#define STEP(name) extern Primitive name##_step;
#include "schedule/steps.def"
#undef STEP

// The rows of steps.def, ending with null. A higher layer may apply rows of its own.
extern Primitive *const primitives[];
int primitive_param_count(Primitive *primitive);

// Applying a step -------------------------------------------------------------------------------

typedef struct {
  Primitive *primitive;
  StepArg args[MAX_STEP_PARAMS];
  StringList names; // labels for the first results; the others get generated ones
  Place place;      // in a script
} StepCall;

// Selectors that the schedule owns. All are null after a refusal.
typedef struct {
  const char *at[MAX_STEP_RESULTS];
  int count;
} StepResults;

// Never unwinds: a failure becomes the schedule's refusal. `s` may be null.
StepResults schedule_apply(ft_schedule *s, const StepCall *call);
// APPLY(s, merge, {outer}, {inner}).at[0]
#define APPLY(s, name, ...) schedule_apply(s, &(StepCall){&name##_step, {__VA_ARGS__}})

// Makes the context's error the schedule's refusal, unless it has one already.
void schedule_refuse(ft_schedule *s);
Func *schedule_func(const ft_schedule *s);
// Its target is never null.
const ft_schedule_options *schedule_options(const ft_schedule *s);
// The selector "#id", owned by the schedule.
const char *schedule_selector(ft_schedule *s, int id);
// The clash that the refusal reports, or null. It lasts until the refusal is cleared.
const struct Clash *schedule_clash(const ft_schedule *s);

// Writing a step --------------------------------------------------------------------------------
//
// These find a statement by its ID, so it may come from before an earlier edit of the same step.

// The statement as it now stands, and those from the root down to it.
Stmt *step_current(Step *step, Stmt *s);
StmtList step_path(Step *step, Stmt *s);
// What is known just before it.
Facts *step_facts(Step *step, Stmt *s);
Stmt *step_parent(Step *step, Stmt *s);
// A name for it in a message.
const char *step_name(Step *step, Stmt *s);

// These update `func`. A step that changes more than statements sets `func` itself.
void step_replace(Step *step, Stmt *s, StmtList replacement);
void step_replace_run(Step *step, Stmt *first, int count, StmtList replacement);
// These apply the rewrites of ast/structure.h, as is done unasked for the statement arguments.
void step_structure_jumps(Step *step, Stmt *s);
void step_structure_extrema(Step *step, Stmt *s);
void step_guard_bounds(Step *step, Stmt *s); // likewise; see ast/invariant.h
// Adds the next result, which may be null.
void step_result(Step *step, Stmt *s);
// `base`, with a number if a variable of the program has that name. In `arena`.
const char *step_fresh_name(Step *step, const char *base);

// Fails at the place of `at`, which may be null. The framework puts the call in front, with
// "is illegal" or "is unproved" for those two statuses; so give only the reason, in lower case.
// Lines after the first are notes.
_Noreturn void refuse(Step *step, ft_status status, Stmt *at, const char *format, ...) PRINTF(4, 5);
