// The translation from the tree that the passes leave to the low form.
//
// Inside a vector loop each statement runs for all lanes before the next. A value that is the same
// in every lane stays a scalar, and a branch on one stays a branch; other branches become masks.
#pragma once

#include "lower/floats/decisions.h"
#include "lower/low_build.h"
#include "lower/passes/passes.h"
#include "lower/translate/placement.h"

// What a variable stands for in one routine.
typedef struct {
  int depth;                  // of the loops around its declaration; 0 for a parameter
  LowExpr *value;             // of a symbol or a local AS_VALUE, or the address of memory
  RegList regs;               // of a local IN_REGISTERS
  const Placement *placement; // of a local
  ExprList strides;           // of memory
  ExprList extents;           // to check subscripts against; an entry may be null
  ExprList span;        // likewise the offset and the length of a buffer that was declared flat
  const Buffer *buffer; // null for a local
  int64_t record;       // the last extent, if it is a constant and its cells are adjacent; else 0
  int64_t field;        // the cells from `value` to its first
  LowExpr *mask;        // the lanes that were on at its declaration
  bool is_restrict;     // whether memory is reached through no other variable
  bool is_const;
} Binding;

// How a field of an array of structs is reached from another; see fields.c.
typedef struct {
  Var *leader;
  int64_t field;
} SharedPointer;

// An expression that has been evaluated, and that has the same value wherever it is met again.
typedef struct {
  Expr *expr;
  LowExpr *value;
} Evaluated;

// A function of the module while it is being written.
typedef struct Routine {
  struct Routine *caller;
  RegList params;
  LowExprList args;
  Map bindings, scratch;
  LIST(Evaluated) evaluated; // those whose registers are in scope
  LowStmtList setup;         // for the caller to run first
  LowStmtList prologue, cleanup;
  int64_t stack_bytes;
  LowExpr *reserved_bytes; // on the heap so far; null for none
  Reg *status;
  VarList contended; // of a team: the variables in whose cells its threads may meet
  LowExpr *is_alone; // of a team: whether it was called as a plain function
  LowExpr *locks;    // of a team that has some
  int exit;          // the label before `cleanup`
  bool can_fail;
} Routine;

// Where a jump may go. In a vector loop it turns lanes off instead.
typedef struct JumpTarget {
  const struct JumpTarget *outer;
  ft_stmt_kind jump;
  CallSite *exits;
  int label;
  Reg *gone; // the lanes that have jumped
} JumpTarget;

// A load that has been made for these lanes, and so may be made again for them.
typedef struct {
  Expr *load;
  LowExpr *mask;
} SafeLoad;

// The mask of a vector loop, which later ones with the same bounds can use.
typedef struct {
  Stmt *loop;
  LowExpr *mask;
} Tail;

typedef struct {
  int count; // 1 outside vector loops
  int width; // of those, the ones that are ever on
  Var *symbol;
  Expr *trips;        // of the loop
  LowExpr *mask;      // null if all are on
  LowExpr *loop_mask; // the lanes that the loop itself runs
  bool follows_data;  // the mask depends on a condition that reads memory
  // Set by whatever must not run while every lane is off, such as the load of a scalar.
  bool needs_one;
  ExprList certain; // loads that every lane makes
} Lanes;

typedef struct {
  Arena *arena;
  Target *target;
  LowerOptions options;
  Lowered *module;
  Decisions decisions;
  Map placements;
  Map fields;            // a SharedPointer for each buffer that has one
  ExprList steady_loads; // see fields.c
  bool shares_choices;   // see evaluate_choice
  Var *result;           // a buffer for the kernel's result
  bool has_streaming;
  int labels, teams;
  Routine *routine;
  struct KernelWriter *kernel; // null unless that routine runs on a GPU
  // While the scheduled loops are written, and plain ones stand behind them: their routine, and
  // the sizes that plan_scratch found.
  Routine *scheduled;
  const Map *largest_extents;
  bool may_give_way; // that routine may return LOW_NEEDS_PLAIN
  VarList nullable;  // locals of the plain loops that the kernel itself tests for null
  // Of the place that has been reached:
  LowStmtList out;
  Stmt *stmt;
  Stmt *innermost; // the loop around it; may be null
  Facts *known;
  int depth;
  Lanes lanes;
  const JumpTarget *targets;
  LIST(SafeLoad) safe;
  LIST(Tail) tails;
} Lowerer;

// emit.c: statements, and the lists that they go into.

void put_stmt(Lowerer *t, struct LowStmt s);
Reg *new_reg(Lowerer *t, const char *name, LowType type);
// A register for the value, unless it is as cheap as one. A ramp stays a ramp.
LowExpr *let_value(Lowerer *t, const char *name, LowExpr *value);
LowExpr *let_pointer(Lowerer *t, const char *name, Type element, bool is_const, LowExpr *value);
LowExpr *let_untyped(Lowerer *t, const char *name, LowExpr *pointer);
Reg *let_mutable(Lowerer *t, const char *name, LowExpr *value);
void set_reg(Lowerer *t, Reg *reg, LowExpr *value);
void put_if(Lowerer *t, LowExpr *cond, LowStmtList body, LowStmtList orelse);
void put_break_if(Lowerer *t, LowExpr *cond);
void put_store(Lowerer *t, LowExpr *pointer, LowExpr *offset, LowExpr *value, LowExpr *mask);
LowExpr *call_outside(Lowerer *t, Outside *callee, LowExprList args);

// What is put between these two goes into a list of its own.
LowStmtList open_list(Lowerer *t);
LowStmtList close_list(Lowerer *t, LowStmtList outer);

// What is put between these two runs only for those lanes that are on and meet `cond`.
typedef struct {
  LowStmtList outer;
  Lanes lanes;
} Masked;
Masked open_masked(Lowerer *t, LowExpr *cond);
void close_masked(Lowerer *t, Masked masked);

// Calls `action` for each lane that is on, in order, as scalar code.
typedef void LaneAction(Lowerer *t, LowExpr *lane, void *data);
void for_each_lane(Lowerer *t, LaneAction *action, void *data);

// routines.c: functions, and the variables that they take from their callers.

Binding *bind_var(Lowerer *t, Var *var, Binding binding);
Binding *binding_of(Lowerer *t, Var *var);
bool may_be_aliased(Lowerer *t, Var *var);
bool reads_aliased(Lowerer *t, Expr *e);
int depth_of(Lowerer *t, Expr *e); // the deepest loop that it may change with
// What is put between these two is the body of a function; the result is a call of it.
LowStmtList open_routine(Lowerer *t);
LowExpr *close_routine(Lowerer *t, LowStmtList outer, const char *name, bool is_cold);
void leave_if(Lowerer *t, LowExpr *cond, LowExpr *status);
// For where another thread may come to read or reuse memory.
void finish_streaming(Lowerer *t);
void fail_if(Lowerer *t, LowExpr *cond, ft_status status, const char *reason);
LowExpr *most_threads_in_team(Lowerer *t); // that would be started here
LowExpr *own_thread(Lowerer *t);           // in the present team, from 0
void translate_team(Lowerer *t, Stmt *team);
void translate_shared_loop(Lowerer *t, Stmt *loop);
void translate_locked(Lowerer *t, Stmt *block);

// locals.c
void declare_local(Lowerer *t, Stmt *def);

// heap.c
LowExpr *product_of_extents(Lowerer *t, Type type, ExprList factors);
// In bytes, or -1 if that is not a modest constant.
int64_t constant_size(Var *var, ExprList extents);
LowExpr *heap_memory(Lowerer *t, Var *var, const Binding *binding, int alignment);

// values.c
LowExpr *lower_expr(Lowerer *t, Expr *e);
// Any operator on values that have been computed, for the lanes that are on.
LowExpr *lower_op(Lowerer *t, Op op, LowExprList args);
// A type for numbers up to `largest`, narrow enough that a vector of them fits a register.
Type lane_offset_type(Lowerer *t, int lanes, int64_t largest);
// Notes the loads that evaluating `e` is certain to have made. To forget them, restore the count.
void note_safe_loads(Lowerer *t, Expr *e);

// halves.c: any conversion, also to or from a 16-bit float.
LowExpr *lower_cast(Lowerer *t, Type type, LowExpr *x);

// instructions.c. `start` is what the instruction reduces into, or null for the neutral value.
LowExpr *lower_instruction(Lowerer *t, Expr *call, LowExpr *start);
LowExpr *lower_sums_of_lanes(Lowerer *t, Expr *call);

// cells.c and access.c: memory.

// The cells that one access reaches. If they are the same for all lanes, `pattern` and `offsets`
// are null.
typedef struct {
  Binding *binding;
  Type type;
  RegisterCell held;      // if they are in registers
  LowExpr *offset;        // for all lanes
  const int64_t *pattern; // and a constant for each,
  LowExpr *offsets;       // or else a vector
  int64_t before, after;  // cells on either side of each that are known to exist
  Var *var;               // the access as it was written
  ExprList index;
} Cells;

Type memory_type(Type type);
int64_t record_length(ExprList extents, ExprList strides);
Cells locate_cells(Lowerer *t, Var *var, ExprList index);
Linear flat_offset(Lowerer *t, const Binding *binding, ExprList index);
void check_subscripts(Lowerer *t, Var *var, ExprList index);
bool cells_vary(const Cells *cells);
bool cells_are_distinct(Lowerer *t, const Cells *cells);
LowExpr *cell_offsets(Lowerer *t, const Cells *cells); // less `offset`
Cells cells_of_lane(Lowerer *t, const Cells *cells, LowExpr *lane);
LowExpr *read_cells(Lowerer *t, const Cells *cells);
void write_cells(Lowerer *t, const Cells *cells, LowExpr *value, bool streaming);
void translate_prefetch(Lowerer *t, Expr *address);

// updates.c
void translate_store(Lowerer *t, Stmt *s);
void translate_reduce(Lowerer *t, Stmt *s);

// lookups.c: null unless the cells lie in one row that a register or two hold.
LowExpr *look_up_in_row(Lowerer *t, const Cells *cells);

// runs.c: null unless the cells are best loaded row by row.
LowExpr *load_in_runs(Lowerer *t, const Cells *cells);

// shuffles.c
LowExpr *read_across_registers(Lowerer *t, const Cells *cells);

// fields.c
// At the top of a routine: makes the `steady_loads` that its body needs.
void load_steady_fields(Lowerer *t, StmtList body);
// The variable through whose pointer this one is reached, which is mostly itself.
Var *leader_of(const Lowerer *t, Var *var);

// records.c
enum { MOST_FIELDS = 16 };
// Adds to `lanes.certain` for a list that is about to be translated.
void note_certain_loads(Lowerer *t, StmtList list);
// Counts the neighbours of strided cells that each lane loads anyway as `before` and `after`.
void widen_to_record(Lowerer *t, Var *var, ExprList index, Cells *cells);
// One field of whole records that lie side by side; null if the cells are not that.
LowExpr *load_field(Lowerer *t, const Cells *cells);
// If the list starts with stores that fill consecutive records, translates it up to the last of
// them, and returns how many statements that was; else 0.
int translate_interleaved(Lowerer *t, StmtList list);

// control.c
void translate_stmts(Lowerer *t, StmtList list);
// Runs the loop's body for its iterator from `begin` to `end`, which are scalars.
void translate_range(Lowerer *t, Stmt *loop, LowExpr *begin, LowExpr *end);

// prune.c: drops registers that are never read and labels that are never reached.
LowStmtList prune_low(Arena *a, LowStmtList body);
