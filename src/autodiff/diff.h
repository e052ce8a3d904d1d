// What the files of this folder share: one differentiation, and what it has noted so far.
//
// Reverse mode works on a copy of the kernel, to which it adds *helper* statements as it finds a
// need for them: saves of values that are about to be overwritten, counts of trips, winners of
// maxima. Helpers write only locals of their own. The backward program reads the last value of a
// variable and no other, from a tape or by running again the statements that write it. The forward
// program is the copy, less the helpers that feed no tape.
#pragma once

#include "analysis/dependence.h"
#include "analysis/footprint.h"
#include "support/map.h"

#include <ft/grad.h>

#define NO_INDEX ((ExprList){0})
#define NO_STMTS ((StmtList){0})

typedef enum { WISH_NONE, WISH_TAPE, WISH_RECOMPUTE } Wish;

// An array that holds a variable: var[i] is array[prefix..., i - origin], where there are origins.
typedef struct {
  Var *array;
  ExprList prefix, origin;
} Home;

// About a variable.
typedef struct {
  bool is_input, is_output;
  bool varied, useful; // it depends on an input; an output depends on it
  Var *derivative;
  Wish wish;        // the user's
  bool has_rule;    // code of the user's names it
  bool is_volatile; // a helper that the forward program must not have to compute
  bool is_zeroed;   // a helper sets it where it is declared
  Var *saves;       // for a helper, the variable whose old values it holds
  Var *after;       // for a stand-in, the variable whose last value it stands for
  bool is_placed;   // whether it has a tape has been decided
  const Home *tape;
  bool is_needed;   // the backward program must recompute it
  bool decides;     // it is a sum that an untaped decision depends on,
  bool keeps_order; // and is recomputed, so both programs must add it up in the order written
  struct Survey *survey;
} Note;

typedef struct {
  Expr *load, *copy;
} Save;

// The trips of all executions of a loop, laid end to end.
typedef struct {
  int top;            // the ID of the statement that holds those executions
  Var *total, *start; // their number, and how many came before this execution
} Ragged;

// About a statement.
typedef struct {
  StmtList code;   // runs in its place in the backward program
  bool overruled;  // the user's code stands for it,
  bool is_initial; // and it stores to a variable whose old values do not reach that code
  Expr *wins;      // for a minimum or maximum, whether this instance gave the result
  Stmt *was_while; // for a <For>, the loop that it replaces
  bool is_dry;     // it is part of a dry run
  LIST(Save) saves;
  LIST(const struct Snapshot *) snapshots;
  LIST(Ragged) raggeds;
} Remark;

typedef struct {
  Arena *arena;
  ft_context *ctx;
  Tags tags;
  ft_grad_options options;
  struct Func *func;
  bool result_is_output;
  int first_helper; // the IDs of helpers start here
  Map notes, remarks;
  LIST(struct Range *) ranges;  // the user's rules for statements
  struct Func tapes, gradients; // only the parameters and buffers that are to be added
  Var *d_return;
  StmtList prologue; // fills the tapes of arguments as they are at entry
} Diff;

// diff.c: notes, and edits of the kernel.

// A copy of the program as it was before any schedule. The arena is on loan.
Diff *diff_new(ft_program *program, const ft_grad_options *options);
Note *note(Diff *d, Var *var);
Remark *remark(Diff *d, Stmt *s);
_Noreturn void cannot(Diff *d, Stmt *s, const char *format, ...) PRINTF(3, 4);
Tag *derive(Diff *d, const char *derivation, Stmt *source);
Var *local_like(Diff *d, Var *var, const char *suffix, int rank);
// Pushes the declaration of a scalar and its first value, and returns a load of it.
Expr *declare(Diff *d, Stmt *near, const char *name, Expr *value, StmtList *out);
StmtList path_to(Diff *d, Stmt *s);
// The part of that path which lies in the scope of `var`.
StmtList path_in_scope(Diff *d, Stmt *s, Var *var);
void insert_before(Diff *d, Stmt *s, StmtList list);
void insert_after(Diff *d, Stmt *s, StmtList list);
void replace_with(Diff *d, Stmt *s, StmtList list);
void set_body(Diff *d, StmtList body);
bool is_impure(Stmt *s); // whether it calls a function that is not pure

// flow.c: which values last.

Stmt *declaration(Diff *d, Var *var); // null unless it is a local of the kernel
// Whether every read sees the last value: a buffer that is not written, or a scalar with one store.
bool is_settled(Diff *d, Var *var);
bool expr_is_settled(Diff *d, Expr *e);
Expr *settled_value(Diff *d, Var *var); // of such a scalar; null for any other variable
// Whether a write may reach this cell in the same execution of `s`; or in that one or later.
bool may_be_target(Diff *d, Stmt *s, Expr *load);
bool is_overwritten(Diff *d, Stmt *s, Expr *load);
bool result_is_overwritten(Diff *d, Stmt *s);
// Whether the cell that `s` writes may have held a value with a derivative.
bool overwrites_active_value(Diff *d, Stmt *s);
// Whether the load may read what the same execution of `around` has written.
bool is_fed_within(Diff *d, Stmt *around, Stmt *s, Expr *load);

// signature.c: the inputs and outputs, and the parameters that are added for them.

void choose_roles(Diff *d);
const char *unused_name(Diff *d, const char *name);
typedef struct {
  bool is_input, is_output;
  int position; // of its derivative among `gradients`, if it is either
} Role;

// Makes `gradients`. In forward mode, those of inputs are only read and the result's is written.
// Returns the role of each parameter, and then that of the result.
Role *add_gradient_params(Diff *d, bool forward_mode);
void add_params(Arena *a, struct Func *f, Func *more);
// Checks the function, and gives flat arrays their dimensions again.
ft_program *finish_program(Diff *d, struct Func *f, const char *suffix, StmtList body);

// activity.c: which values have a derivative.

void find_activity(Diff *d);
bool is_active(Diff *d, Var *var);
bool expr_is_active(Diff *d, Expr *e);
Var *derivative(Diff *d, Var *var);
Expr *derivative_cell(Diff *d, Expr *leaf); // of a load or a symbol
// Refuses a call that may write an active array.
void check_effects(Diff *d, Stmt *s);
// Declares the derivatives of arrays that are neither inputs nor outputs, as zeros.
StmtList with_workspaces(Diff *d, StmtList body);

// prepare.c: the form that reverse mode works on.

// Undoes the recovery of dimensions: where analysis could not trust them, or everywhere.
struct Func *flatten_buffers(Arena *a, Func *original, bool everywhere);
// Makes declared extents promised, by assertions: all, or those that a copy may be sized by.
void assert_extents(Diff *d, bool of_all);
// Leaves no jump but <Break>, and a <Return> that is the last statement.
StmtList single_exit(Tags *tags, Func *f);
void settle_bounds(Diff *d);
void sink_declarations(Diff *d);

// boxes.c: copies of parts of arrays.

typedef struct {
  ExprList begin, end;      // of the cells to copy
  ExprList origin, extents; // of an array for them
  Expr *guard;              // null, or whether there are any
  bool is_exact;
} SavedBox;

// False if the cells that the region accesses cannot be bounded. All that a box loads is settled.
bool box_around(Diff *d, Func *f, StmtList region, Var *var, AccessKinds kinds, SavedBox *box);
SavedBox box_whole(Diff *d, ExprList extents);
ExprList home_index(Arena *a, const Home *home, ExprList index);
StmtList move_to_home(Arena *a, StmtList list, Var *var, const Home *home);
ExprList box_iterators(Diff *d, const SavedBox *box);
// Loops over the box, with those iterators. They are labelled `$derivation{source}`.
Stmt *box_loops(Diff *d, const char *derivation, Stmt *source, const SavedBox *box,
                ExprList iterators, StmtList body);
Stmt *box_copy(Diff *d, const char *derivation, Stmt *source, const SavedBox *box, Home to,
               Home from);
Stmt *fill_with_zeros(Diff *d, Stmt *source, Var *var, ExprList extents);
// Sees to it that the whole box may be read, though the kernel may leave cells of a local unset.
void allow_copy(Diff *d, Var *var, const SavedBox *box);
// Declares a copy of the box and fills it.
Home copy_box(Diff *d, Stmt *source, Var *var, const char *suffix, const SavedBox *box,
              StmtList *out);

// bounds.c: the sizes of saves and tapes. A path goes down from the place of the declaration.

// An extent for every value that `e` takes at the end of the path; null if there is none. One for
// a parameter uses only other parameters.
Expr *extent_for(Diff *d, Expr *e, StmtList path, bool for_param);
Expr *extent_for_trips(Diff *d, StmtList path, bool for_param); // of the <For> at its end
Expr *trip_number(Arena *a, Stmt *loop);

// slice.c: the statements that some results depend on.

// The writes to these variables, with their declarations and the statements around them.
StmtList slice_writes(Arena *a, StmtList list, VarList wanted);
// The statements that pass the test, and all that they depend on.
StmtList slice_closed(Arena *a, StmtList list, bool (*test)(void *data, Stmt *s), void *data);

// count.c: numbers of trips that only a run can tell.

// Replaces a <While> by a dry run that counts its trips, and a <For>.
void count_while(Diff *d, Stmt *loop);
void count_active_whiles(Diff *d);
Ragged count_trips(Diff *d, Stmt *top, Stmt *loop);

// extrema.c

void mark_winners(Diff *d);

// save.c

// A load of a helper that keeps the value which `s` reads. Null if a <While> had to be counted
// first, and so `s` may be gone.
Expr *saved_value(Diff *d, Stmt *s, Expr *load);

// tape.c

void note_wishes(Diff *d);
// Decides, on first use. Null for a local that is to be recomputed.
const Home *tape_of(Diff *d, Var *var);
// The same answer without making the tape, since tapes are parameters in the order of first use.
bool would_be_taped(Diff *d, Var *var);
// For a variable with these extents, declared where `s` is. Null if its size does not follow from
// the scalar parameters.
const Home *new_tape(Diff *d, Stmt *s, Var *var, ExprList shape);
// Whether a recomputed value of the expression may differ from the first.
bool depends_on_rounding(Diff *d, Expr *e);
void tape_decisions(Diff *d);
bool can_recompute(Diff *d, Var *var);
bool prefers_recomputing(Diff *d, Var *buffer);
// Declares a local that can stand for a buffer in a rerun of the kernel.
Home shadow_of(Diff *d, Var *buffer, StmtList *out);
// Leaves in `tapes` only those that `backward` reads, and returns the body that fills them.
StmtList forward_body(Diff *d, StmtList backward);

// sums.c: decisions that depend on the order of a sum.

void settle_decisions_on_sums(Diff *d);
// A term of a sum whose order is kept becomes a plain assignment, which no schedule reorders.
Stmt *in_written_order(Diff *d, Stmt *s);

// recall.c: forward values in the backward program.

// Code that reads the kernel's variables as `s` does, made to get those values later.
Expr *recall_expr(Diff *d, Stmt *s, Expr *e);
StmtList recall_stmts(Diff *d, Stmt *s, StmtList code);
// Declares and recomputes those locals of the body, or the orelse, that were recalled.
StmtList recompute_scope(Diff *d, Stmt *parent, bool in_orelse);

// rules.c: derivatives that the user wrote.

// A parameter of a rule for statements.
typedef struct {
  Var *var;
  enum { VALUE_AFTER, VALUE_BEFORE, GRADIENT } role;
  Var *stand_in; // what the code uses for it until it is bound
} Binding;

typedef struct Range {
  Func *rule;
  StmtList run, code;
  Stmt *start, *end; // markers around the run
  LIST(Binding) bindings;
} Range;

void check_rules(Diff *d);
bool has_range_rules(const ft_grad_options *options);
void find_ranges(Diff *d);
void bind_ranges(Diff *d); // once activity is known
// Pushes code that computes a call's partial derivative, and returns it.
Expr *call_partial(Diff *d, Stmt *s, Expr *call, int argument, StmtList *out);

// arrange.c

// The body of a backward program, with its sums put in order.
StmtList arrange(Diff *d, Func *f);

// backward.c and reverse.c

typedef struct {
  StmtList forward, backward;
  const Role *roles; // as add_gradient_params gives them
} Bodies;

StmtList backward_body(Diff *d);
Bodies reverse_mode(Diff *d);
