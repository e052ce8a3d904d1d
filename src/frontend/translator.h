// Translation of a syntax tree into a Func: one walk, which inlines calls as it meets them.
//
// An expression gives a pure Expr, after emitting statements for its side effects. A pointer is an
// Object and subscripts, and so does not exist at run time; memory.c has those that must.
//
// On the way, the walk tracks what each integer local holds, as an expression over things that do
// not change. Every store is still emitted, but a read gives that expression, which keeps
// subscripts affine. What the walk adds of its own is hidden, and dropped if nothing reads it.
//
// At the top of a loop it must guess: that the loop is counted, that a counter advances evenly.
// A guess that proves wrong is noted, in the syntax tree or as a Lesson, and the walk is made
// again.
#pragma once

#include "arith/simplify.h"
#include "ast/func.h"
#include "frontend/syntax.h"

typedef struct Object Object;
typedef LIST(Object *) ObjectList;

// A part of an object: what an lvalue names, or a pointer points at.
typedef struct {
  Object *object; // null for a null pointer
  ExprList index; // of its first element, in each of the object's dimensions
  ExprList shape; // its own extents, if it is an array
  Expr *valid;    // whether the pointer is not null; a null expression means that it never is
  CType *type;    // of an element, where that is not the object's; then it has the same size
  Field *bit_field;
  bool is_unaligned;
} Ref;

// What is known about a variable at some point of the walk.
typedef struct {
  Expr *value;                 // of a scalar; null if it is only in memory
  Object *target;              // of a pointer; null if it has none yet
  bool is_ambiguous;           // the target depends on the path taken
  const struct Stored *stored; // see stored_pointers.c
} State;

typedef enum {
  OBJECT_LOCAL,
  OBJECT_BUFFER,
  OBJECT_TABLE,
  OBJECT_UNION,
  OBJECT_MEMORY,
  OBJECT_FUNCTION
} ObjectKind;

typedef struct {
  ExprList index;
  int time;
} PointerRead;

// A variable, a field of one, or the memory that a parameter points at. An array of structs is
// taken apart: each field is an array of its own, which has the struct's dimensions first.
struct Object {
  ObjectKind kind;
  const char *name;
  CType *type;      // of an element
  ExprList shape;   // its own extents, as declared
  ExprList extents; // as stored: the parent's, then its own; null where unknown
  bool *is_flat;    // see Decl
  Var *var;         // if an element is a scalar; made on first use for a buffer
  Object *parent;   // the struct, if there is a `field`; else the table of pointers to its rows
  Field *field;
  ObjectList fields; // and for a pointer in memory, its targets
  Buffer buffer;     // what the whole and its fields have in common
  bool is_heap;
  bool is_read_only;  // it is part of a struct that the kernel was given by value
  const void *origin; // of a local: what lessons about it are about
  Ref *place;         // of a local that is only a name for other memory
  bool has_escaped;   // its address has become a number
  Var *start;         // for finding that address
  // Of pointers and integers outside the kernel; see overwritten.c.
  ExprList fixed_cells;
  LIST(PointerRead) reads;
  bool has_compared_rows;
  // Of a struct behind a stored pointer; see nested_structs.c.
  ExprList ways;
  bool is_surely_reached;
  int freed_in; // of an allocation: the number of the list that frees it
  Function *function;
  LIST(Ref) rows; // of a union, as switching.c explains
  Var *sameness;  // whether two of those are one array

  // A scalar local whose address is not taken is tracked. So is a pointer local, by scalars that
  // hold its subscripts and whether it is valid; unless it is set only once, and so is `fixed`.
  bool is_tracked;
  State state;
  ExprList target_shape;
  ObjectList subscripts;
  Object *validity, *last_target;
  int retargets;
  Decl *decl;
  Ref *fixed;
  int home;           // the number of the list that declares it
  const State *other; // scratch, for joins
};

typedef struct {
  Object *object;
  State state;
} Change;
typedef LIST(Change) ChangeList;

// A chain of conditions that hold. They become Facts only if a question is asked.
typedef struct Assumption {
  struct Assumption *before;
  Expr *cond;
  bool is_fact; // or else it only says how the walk came here
  bool has_facts;
  Facts *facts;
} Assumption;

typedef struct Loop {
  struct Loop *outer;
  Node *node;
  Var *symbol;      // of a <For>
  Object *iterator; // the variable that the symbol stands for, and its value in the next trip
  Expr *next;
  Node *increment;     // the part of the step clause that advances it
  ObjectList promised; // by ft_no_deps
} Loop;

// A nested list of statements. What is learned in it is undone when it closes, and kept in
// `changes` for a join.
typedef struct {
  StmtList list;
  ChangeList changes;
  StmtList *outer;
  Assumption *assumed;
  int trail_count;
} Nested;

typedef struct Region {
  struct Region *outer;
  const char *label; // of a `goto`; or "return", or "break" for a `switch`
  CallSite *exits;
  Loop *loop; // the innermost around it
  Nested body;
  ChangeList arrivals; // what pointers were at the jumps that leave it
} Region;

// A function that is being translated.
typedef struct {
  Function *function;
  CallSite *site; // null for the kernel
  Object *result;
  Node *tail; // a `return` that is its last statement
  Loop *loop;
  Region *region;
  ObjectList promised; // for the next loop
  Node *promise;
} Frame;

typedef enum {
  LESSON_IN_MEMORY,   // a local or a union is reached by address; an allocation is a real call
  LESSON_ADDRESS,     // a pointer variable holds an address
  LESSON_TABLE,       // pointers in the caller's memory are chosen at run time
  LESSON_CHANGES,     // an object outside the kernel may change while it runs
  LESSON_OVERWRITTEN, // a value outside the kernel may be changed by stores of other types
  LESSON_BRANCHES,    // an arm of a choice between pointers needs statements
  LESSON_REFUSED,     // a statement, a parameter or a variable is not in the kernel language
  LESSON_COUNT
} Lesson;

typedef struct {
  Place place;
  const char *reason, *notes;
} Refusal;
typedef LIST(Refusal) RefusalList;

typedef struct {
  Map known[LESSON_COUNT];
  Map names, calls; // that stay the same from walk to walk
  RefusalList refusals;
  jmp_buf restart;
} Lessons;

typedef struct {
  Unit *unit;
  Arena *arena;   // the program's
  Arena *scratch; // the unit's
  Lessons *lessons;
  struct Func *func;
  StmtList *out;
  IntList open_lists; // their numbers; the kernel's own is 0
  int lists;
  Frame *frame;
  Node *statement;   // the one being translated
  Object *assigning; // reads of it stay loads, so that a reduction can be recognised
  bool hiding;       // statements come from the header of a loop
  bool is_copying;   // or from memcpy, memmove or memset
  VarList iterators; // of the <For>s around
  Assumption *assumed;
  ChangeList trail; // old states, for undoing
  Map objects;      // of each Decl
  Map owners;       // of each Var
  Map constants;    // variables that keep their value, once they have one
  Map data;         // locals that a loop sets from memory anew in each trip, with its iterator
  Map iterated;     // variables that have been a loop's iterator or counter
  Map highest;      // value of each iterator
  Map headers;      // the bounds of each iterator, as a <For>
  ObjectList unions;
  ExprList premises; // see premises.c
  int bound_budget;
  bool is_exact; // there may be no premises
  bool allocates, sees_failed_malloc;
  int own_null_tests; // that guard the zeroing of calloc, and that the author did not write
  int promises;
  ObjectList nested_structs;
  ObjectList lent;    // allocations that an outside function may have kept
  ObjectList trusted; // see trust.c
  bool has_opaque_calls;
  bool has_puns; // some memory outside the kernel is read as another type than it has
  Object *memory;
  Map groups; // see stored_pointers.c
  LIST(const void *) stored_groups;
  NodeList open_loops;
  int clock, outer_loop_start; // see overwritten.c
  Map first_stores;
  CTypeList named_types; // in the signatures of the kernel and of outside functions
  bool has_closed_forms;
  bool guessed_wrong;
} Translator;

// kernel.c

Func *translate_kernel(Unit *u, Function *kernel);

// signature.c

void translate_signature(Translator *t, Function *kernel);
void require_fixed_extents(Translator *t, Function *kernel, StmtList body);

// lessons.c

bool has_learned(Translator *t, Lesson lesson, const void *about);
// Each has the walk made again; the second at once.
void note_lesson(Translator *t, Lesson lesson, const void *about);
_Noreturn void learn(Translator *t, Lesson lesson, const void *about);
const void *object_key(Translator *t, Object *object); // for lessons about a buffer
_Noreturn void refuse_node(Translator *t, Node *node, const char *format, ...) PRINTF(3, 4);
// For a statement that cannot be translated because another was refused.
_Noreturn void skip_statement(Translator *t);
void report_refusals(Translator *t); // fails if there are any

// emit.c

CType *scalar_ctype(Translator *t, Type type);
// The scalar type of an expression; fails if it has none that kernels can use.
Type node_scalar(Translator *t, Node *node);
void require_supported_type(Translator *t, Node *node, CType *type);
struct Tag *node_tag(Translator *t, Node *node);
struct Tag *helper_tag(Translator *t); // hidden
void emit_stmt(Translator *t, Stmt *s);
void emit_fields(Translator *t, struct ft_stmt fields);
// A hidden scalar that holds the value that `e` has now.
Expr *emit_snapshot(Translator *t, const char *name, Expr *e);

void nested_open(Translator *t, Nested *nested, Expr *assumed); // which may be null
StmtList nested_close(Translator *t, Nested *nested);

// tracking.c

void state_set(Translator *t, Object *object, State state);
ChangeList states_undo(Translator *t, int trail_count);
// Where two paths meet. `cond`, if not null, says when the first is taken. `second` may be null.
void states_join(Translator *t, Expr *cond, const Nested *first, const Nested *second);
// Whether `e` has the same value wherever it is in scope; and whether that is everywhere that the
// current iterators are.
bool is_stable(Translator *t, Expr *e);
bool is_portable(Translator *t, Expr *e);
// Whether it depends on memory that differs from trip to trip of the innermost loop.
bool is_data(Translator *t, Expr *e);
// An expression that will keep the value that `e` has now. It may emit snapshots.
Expr *stabilize(Translator *t, const char *name, Expr *e);
// The value to track for a variable that was given `e`; may be null.
Expr *worth_tracking(Translator *t, Expr *e);
void assume_here(Translator *t, Expr *cond);
Facts *facts_here(Translator *t);

// trust.c

bool is_trusted(Translator *t, Expr *load);
void check_trust(Translator *t, StmtList body);

// integers.c

// In unsigned arithmetic, a larger coefficient is a hash's, and is meant to wrap.
enum { MAX_COEFFICIENT = 1 << 26 };

bool has_large_constant(Expr *e);
bool is_ring_operation(Expr *e); // a sum, a difference or a product
// An integer as FT_I64, affine wherever that is exact.
Expr *widen_integer(Translator *t, Expr *e);
double likely_magnitude(Translator *t, Expr *e); // roughly the most that an integer can be
bool is_nonnegative(Translator *t, Expr *wide);
Expr *compare_values(Translator *t, Op op, Expr *x, Expr *y);
// cond ? x : y, as a minimum or a maximum if it is one.
Expr *choose_value(Translator *t, Expr *cond, Expr *x, Expr *y);
Expr *convert_value(Translator *t, Type type, Expr *e);
Expr *product_of(Translator *t, ExprList factors); // null if one is

// premises.c

// Whether the entry can compute it, from the parameters and from fields that do not change.
bool is_known_early(Translator *t, Expr *e);
// These return whether the condition may be taken to hold. The magnitude may be null.
bool add_premise(Translator *t, Expr *cond);
bool assume_below(Translator *t, Expr *magnitude, double limit);
// A `double` that is known early and that the integer's magnitude does not exceed here; or null.
Expr *greatest_magnitude(Translator *t, Expr *e);
// The operator as the source means it.
Expr *arithmetic(Translator *t, Op op, ExprList args);
// All of them, or null; the exact version is given the buffers that they read.
Expr *whole_premise(Translator *t, struct Func *exact);

// globals.c

Object *object_for_global(Translator *t, Node *where, Decl *decl);

// wrapping.c

// Makes a subscript's 32-bit arithmetic affine, where a premise can rule out that it wraps.
Expr *assume_no_wrapping(Translator *t, Expr *subscript);

// switching.c

bool can_be_in_union(Ref pointer);
// The same pointer, as one into the union of the arrays of its type.
Ref ref_in_union(Translator *t, Ref pointer);
Expr *union_row_address(Translator *t, Object *all, Expr *row);
// Whether two rows of a union start at one address.
Expr *same_array(Translator *t, Expr *x, Expr *y, Object *all);
// What stmts_change cannot see until unions are resolved.
bool may_change_through_union(Translator *t, StmtList body, Expr *e);
StmtList resolve_unions(Translator *t, StmtList body);

// objects.c

// The extents of an array type; `sizes` are the expressions written for them, innermost first.
ExprList type_shape(Translator *t, Node *where, CType *type, NodeList sizes);
// Likewise for what a pointer, or an array parameter, points at.
ExprList target_shape(Translator *t, Node *where, CType *type, NodeList sizes);
Object *object_new(Translator *t, ObjectKind kind, const char *name, CType *type, ExprList shape,
                   bool *is_flat);
void object_declare(Translator *t, Object *object, Tag *tag);
Object *object_temporary(Translator *t, Node *where, const char *name, CType *type);
Object *object_scalar(Translator *t, const char *name, Type type); // tracked, and not declared
Object *object_of_decl(Translator *t, Node *where, Decl *decl);
Object *object_field(Translator *t, Node *where, Object *whole, Field *field);
Object *object_whole(Object *part); // the outermost struct of a field; anything else is its own
Var *object_var(Translator *t, Object *object);
Expr *scalar_read(Translator *t, Object *scalar);
void scalar_write(Translator *t, Tag *tag, Object *scalar, Expr *value);

// references.c

Ref ref_whole(Translator *t, Object *object);
Ref ref_decay(Ref array);
Ref ref_offset(Translator *t, Node *where, Ref pointer, Expr *count);
Ref ref_member(Translator *t, Node *where, Ref whole, Field *field);
Ref ref_reshape(Translator *t, Ref pointer, ExprList shape);
Ref ref_stabilize(Translator *t, const char *name, Ref ref);
bool can_be_viewed_as(Object *object, CType *type);
// The pointer as one to this type: into the same object if its elements can be read so.
Ref ref_as(Translator *t, Node *where, Ref pointer, CType *type);
// What a pointer points at, as this type.
Ref ref_dereference(Translator *t, Node *where, Ref pointer, CType *type);
// The dimension that arithmetic on the pointer moves along, or -1; and how far one step goes.
int ref_dimension(Ref pointer);
Expr *ref_stride(Translator *t, Node *where, Ref pointer);
void object_flatten(Translator *t, Object *object);
Expr *ref_load(Translator *t, Node *where, Ref ref);
void ref_store(Translator *t, Node *where, Tag *tag, Ref ref, Expr *value);
// An lvalue, or any expression whose value is a struct.
Ref translate_lvalue(Translator *t, Node *node);

// memory.c

bool is_address(Ref ref);
CType *ref_type(Ref ref); // of an element
Ref ref_at(Translator *t, Expr *address, CType *type, ExprList shape);
Ref ref_by_address(Translator *t, Node *where, Ref ref);
// Addresses are FT_I64.
Expr *ref_address(Translator *t, Node *where, Ref pointer);
Expr *cell_address(Translator *t, Node *where, Object *object, ExprList index);
bool is_null_only_with_its_base(Ref pointer);
Var *memory_var(Translator *t, Type type);
Expr *expr_address(Translator *t, Var *var, ExprList index);
void declare_in_memory(Translator *t, Object *object, Tag *tag);
// Tells the buffers of casts and of block copies, and that what is reached by address may be based
// on a `restrict` pointer whose address was taken.
void note_aliasing(Translator *t, StmtList body);

// bits.c

Expr *reinterpret(Translator *t, Type type, Expr *x); // of the same size
Ref ref_as_bytes(Translator *t, Node *where, Ref ref);
// A few bytes between arrays of numbers whose sizes differ; it is a whole number of both.
void copy_bytes(Translator *t, Node *where, Tag *tag, Ref to, Ref from, int64_t size);
// For a bit-field, or a cell that is not aligned.
Expr *load_scattered(Translator *t, Node *where, Ref cell, Type type);
void store_scattered(Translator *t, Node *where, Tag *tag, Ref cell, Expr *value);

// stored_pointers.c

Ref read_stored_pointer(Translator *t, Node *where, Ref cell);
void store_pointer(Translator *t, Node *where, Tag *tag, Ref cell, Ref value);
void forget_stored_pointers(Translator *t);
bool pointer_may_change(Translator *t, Object *holder); // anywhere in the kernel
void translate_loop_with_stores(Translator *t, Node *loop);

// overwritten.c

void note_buffer_store(Translator *t, Var *buffer);
void note_loop_start(Translator *t);
// The translation takes the pointer or the integer to keep its value.
void note_pointer_read(Translator *t, Ref cell);
void rely_on_cell(Translator *t, Object *holder, ExprList index);
void mark_overwritten(Translator *t, StmtList body); // in the buffers
// Has the walk made again if the finished version may not rely on one of those.
void distrust_overwritten(Translator *t, Func *f);

// nested_structs.c

// Whether the entry may read this pointer, which the walk is about to.
bool may_read_early(Translator *t, Object *holder);
void assume_nested_structs_exist(Translator *t);

// complex.c

void store_complex(Translator *t, Node *where, Tag *tag, Ref target, Node *value);
void update_complex(Translator *t, Node *node, Ref target);
// A conversion, a comparison, cabs or carg of `operand`; with no `node`, whether it is not 0.
Expr *translate_from_complex(Translator *t, Node *node, Node *operand);

// pointers.c

Ref translate_pointer(Translator *t, Node *node);
Ref pointer_read(Translator *t, Node *where, Ref variable);
void pointer_write(Translator *t, Node *where, Tag *tag, Ref variable, Ref value);
Ref pointer_for_arithmetic(Translator *t, Node *operand, Ref pointer);
// Compares or subtracts two pointers.
Expr *translate_pointer_operator(Translator *t, Node *node);
Expr *pointer_is_valid(Translator *t, Ref pointer);
const void *pointer_key(Object *pointer); // for lessons about a local one
void pointer_note_target(Object *pointer, Object *target);

// expressions.c

Expr *translate_value(Translator *t, Node *node);
Expr *translate_condition(Translator *t, Node *node);
Expr *translate_index(Translator *t, Node *node);
// Translates all but the last part of a comma or a statement expression, and returns that.
Node *translate_all_but_last(Translator *t, Node *node);

// assignments.c

// The result of an expression of any type: `value` for a scalar, else `ref`.
typedef struct {
  Expr *value;
  Ref ref;
} Operand;

typedef LIST(Operand) OperandList;

Operand translate_operand(Translator *t, Node *node);
Operand operand_stabilize(Translator *t, Operand operand);
void operand_store(Translator *t, Node *where, Tag *tag, Ref target, Operand operand);
Operand translate_assignment(Translator *t, Node *node, bool is_used);

// declarations.c

void translate_declaration(Translator *t, Node *node);
// One that a `switch` jumps over: the variable exists, and has no value.
void declare_skipped(Translator *t, Node *node);
Object *declare_pointer(Translator *t, Node *where, Decl *decl, bool is_set);
void bind_parameter(Translator *t, Node *where, Decl *param, Operand argument);
// Gives an object the value of an initialiser; a table is filled in at once.
void translate_initializer(Translator *t, Node *where, Object *object, CType *type, Node *value);

// outside_calls.c

Operand call_by_name(Translator *t, Node *node, OperandList operands, bool is_used);
Operand call_through_pointer(Translator *t, Node *node, bool is_used);
// Where control leaves: an allocation that is lent and not freed must be a real one.
void check_lent(Translator *t);
void require_c_convention(Translator *t, Node *where, CXType signature);
const Aggregate *describe_aggregate(Translator *t, Node *where, CType *type);

// jumps.c

// `exits` is the call that the region is the body of; else null.
void region_open(Translator *t, Region *region, const char *label, CallSite *exits);
Region *region_named(Translator *t, const char *label); // the innermost, or null
void region_leave(Translator *t, Region *region, Tag *tag);
StmtList region_close(Translator *t, Region *region);
void region_emit(Translator *t, Region *region); // which closes it too
void translate_region(Translator *t, Node *node);
void translate_goto(Translator *t, Node *node);

// calls.c, builtins.c and bulk.c

OperandList translate_arguments(Translator *t, Node *node);
Operand translate_call(Translator *t, Node *node, bool is_used);
Operand translate_builtin(Translator *t, Node *node, bool is_used);
void translate_return(Translator *t, Node *node);
void emit_fact(Translator *t, Node *node, ft_stmt_kind kind, Expr *cond); // <Assert> or <Assume>
// The body of the current frame's function.
void translate_body(Translator *t);
Ref translate_memory_call(Translator *t, Node *node, bool is_used);
// Copies an array or a struct; or without a source, sets every byte of it.
void emit_copy(Translator *t, Node *where, Tag *tag, Ref to, const Ref *from, Expr *byte);
// Declares the array that `node` allocates, if it is a call of malloc or the like.
bool translate_allocation(Translator *t, Node *node, Object *pointer, Ref *result);

// statements.c and loops.c

void translate_statement(Translator *t, Node *node);
// An expression whose value is not used, or a statement.
void translate_effect(Translator *t, Node *node);
void translate_loop(Translator *t, Node *node);
Loop *loop_counted_by(Translator *t, Object *scalar); // among the open ones; or null
// The step clause of the innermost loop, for a <For> less its iterator's increment.
void translate_step(Translator *t, Node *step);

// extents.c

void distrust_extents(Translator *t, StmtList body);

// cleanup.c

// Drops the hidden statements that turned out not to be needed.
StmtList drop_unneeded(Translator *t, StmtList body);
