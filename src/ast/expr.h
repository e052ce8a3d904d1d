// Variables and expressions. Both are immutable, so their typedefs are const.
//
// Subscripts, extents, loop bounds and iterators are FT_I64, and conditions are FT_BOOL. Every
// conversion is an explicit CAST. Integer arithmetic wraps in every back end, since steps may
// regroup it; analysis may assume that signed arithmetic does not overflow, as C does.
#pragma once

#include "ast/type.h"
#include "support/list.h"

typedef enum {
  VAR_PARAM,    // a symbol: a scalar or pointer parameter
  VAR_ITERATOR, // a symbol: bound by one <For>
  VAR_LOCAL,    // memory declared by one <VarDef>; a scalar has rank 0
  VAR_BUFFER    // memory outside the kernel, described by a Buffer of the Func
} VarKind;

// A variable is its address. The name is for people, and need not be unique. Extents are kept where
// the variable is declared, so that rewriting them leaves its identity alone.
typedef const struct ft_var {
  VarKind kind;
  const char *name;
  Type type;
  int rank;
} Var;
typedef LIST(Var *) VarList;

Var *var_new(Arena *a, VarKind kind, const char *name, Type type, int rank);
Var *var_iterator(Arena *a, const char *name);

typedef const struct ft_instruction Instruction; // see instruction.h
typedef LIST(Instruction *) InstructionList;

typedef struct {
  Type type;
  int64_t offset; // in bytes
} Scalar;

// A struct, a union or a complex number that is passed by value: all that an ABI asks about it.
enum { LARGEST_IN_REGISTERS = 32 };
typedef struct {
  const char *name; // in C
  int64_t size, alignment;
  LIST(Scalar) scalars; // none if it is larger than that
} Aggregate;

// A function outside the kernel. A call's arguments start with the function's address if it is
// indirect, and then with the address for its result if that is a struct. A struct that it takes
// by value is given as the address of a copy.
typedef const struct Outside {
  const char *name;
  const char *prototype; // its declaration in C, without the semicolon
  Type result;
  bool pure;
  bool is_confined; // of the program's memory, it reaches only what its arguments point at
  bool never_returns;
  bool is_indirect; // `name` is that of the pointer's type, which `prototype` defines
  int fixed_count;  // of parameters, if it is variadic
  const Aggregate *returned;
  LIST(const Aggregate *) by_value; // for each of its own arguments; or empty
  Instruction *instruction;         // in lowering, where a call may stand for one
} Outside;

static inline int outside_first_argument(Outside *callee) {
  return callee->is_indirect + (callee->returned != NULL);
}

// Null unless the call's argument at that position stands for a struct.
static inline const Aggregate *outside_by_value(Outside *callee, int position) {
  position -= outside_first_argument(callee);
  return position >= 0 && position < callee->by_value.count ? callee->by_value.at[position] : NULL;
}

// Whether it may change memory that it is not given.
static inline bool outside_is_opaque(Outside *callee) {
  return !callee->pure && !callee->is_confined && !callee->never_returns;
}

typedef enum {
  EXPR_CONST,
  EXPR_SYMBOL,  // the value of `var`, which never changes in its scope
  EXPR_LOAD,    // var[args...]
  EXPR_ADDRESS, // &var[args...], for a call or a prefetch, or to be cast to a number
  EXPR_OP,      // op(args...)
  EXPR_CALL     // callee(args...); if impure, only the whole `value` of a <Store> or an <Eval>
} ExprKind;

typedef const struct ft_expr Expr;
typedef LIST(Expr *) ExprList;

struct ft_expr {
  ExprKind kind;
  Type type;
  Op op;
  int depth;     // of the tree, from 1; set by expr_new
  uint64_t hash; // of the structure; set by expr_new
  union {
    Value value;
    Var *var;
    Outside *callee;
  };
  ExprList args;
};

// A borrowed list that lasts until the end of the block.
#define EXPRS(...) ((ExprList){(Expr *[]){__VA_ARGS__}, COUNT_OF(((Expr *[]){__VA_ARGS__})), 0})

// Recursive passes rely on these. Constructors fail past them.
enum { MAX_EXPR_DEPTH = 1000, MAX_RANK = 16 };

// These build exactly the node asked for, and copy the lists given. But an operator on 16-bit
// floats, other than SELECT and TO_BITS, is applied to them as floats, and its result is rounded.
Expr *expr_new(Arena *a, struct ft_expr fields);
Expr *expr_const(Arena *a, Type type, Value value);
Expr *expr_int(Arena *a, int64_t value); // FT_I64
Expr *expr_bool(Arena *a, bool value);
Expr *expr_number(Arena *a, Type type, double value);
Expr *expr_symbol(Arena *a, Var *var);
Expr *expr_load(Arena *a, Var *var, ExprList index);
Expr *expr_op(Arena *a, Op op, ExprList args); // not CAST or FIT
Expr *expr_unary(Arena *a, Op op, Expr *x);
Expr *expr_binary(Arena *a, Op op, Expr *x, Expr *y);
Expr *expr_with_args(Arena *a, Expr *e, ExprList args);
Expr *expr_without_casts(Expr *e); // what is under its outermost conversions

// These fold constants and drop identities, where that is exact.
Expr *expr_cast(Arena *a, Type type, Expr *x);
Expr *expr_fit(Arena *a, Type type, Expr *x);
Expr *expr_fold(Arena *a, Op op, ExprList args);
Expr *expr_refold(Arena *a, Expr *e, ExprList args); // any node, with new operands
Expr *expr_add(Arena *a, Expr *x, Expr *y);
Expr *expr_sub(Arena *a, Expr *x, Expr *y);
Expr *expr_mul(Arena *a, Expr *x, Expr *y);
Expr *expr_min(Arena *a, Expr *x, Expr *y);
Expr *expr_max(Arena *a, Expr *x, Expr *y);
Expr *expr_and(Arena *a, Expr *x, Expr *y); // a null operand counts as true
Expr *expr_or(Arena *a, Expr *x, Expr *y);  // a null operand counts as false
Expr *expr_not(Arena *a, Expr *x);
Expr *expr_select(Arena *a, Expr *cond, Expr *x, Expr *y);
Expr *expr_compare(Arena *a, Op op, Expr *x, Expr *y);
// On FT_I64, with a constant; the divisor is positive.
Expr *expr_offset(Arena *a, Expr *x, int64_t addend);
Expr *expr_scale(Arena *a, Expr *x, int64_t factor);
Expr *expr_floor_div(Arena *a, Expr *x, int64_t divisor);
Expr *expr_ceil_div(Arena *a, Expr *x, int64_t divisor);
Expr *expr_floor_mod(Arena *a, Expr *x, int64_t divisor);

// An integer expression as FT_I64, with the conversion pushed down to the leaves wherever C's ban
// on signed overflow allows, so that `(long)(i + 1)` on an int iterator is the affine `i + 1`.
// For source code only: a step that regroups narrow arithmetic may rely on wrapping.
Expr *expr_index(Arena *a, Expr *e);

bool expr_equal(Expr *x, Expr *y);
bool exprs_equal(ExprList x, ExprList y);
bool exprs_have(ExprList list, Expr *e); // one that is equal to it
// Whether it is an integer or bool constant; then stores it, if `value` is not null.
bool expr_is_int(Expr *e, int64_t *value);
bool expr_is(Expr *e, int64_t value);
bool expr_is_op(Expr *e, Op op);
bool expr_is_extremum(Expr *e);  // a minimum or a maximum
bool expr_is_remainder(Expr *e); // of either rounding
bool expr_is_symbol(Expr *e, Var *var);
bool expr_uses(Expr *e, Var *var); // as a symbol or as memory; false for null
bool exprs_use(ExprList list, Var *var);
bool expr_uses_iterator(Expr *e);
bool expr_contains(Expr *e, Expr *part); // a node that is equal to it
bool expr_has_call(Expr *e);
bool expr_reads_memory(Expr *e);
bool exprs_read_memory(ExprList list);
bool divides_by_variable(Expr *e); // its own operator does, on integers
bool expr_may_trap(Expr *e);       // some part of it does
// Whether it can be evaluated where the source would not: no load, no call, and no division,
// shift or float-to-integer conversion that might be undefined.
bool expr_is_speculable(Expr *e);
// Whether it is that, and uses no symbol but parameters.
bool expr_is_known_at_entry(Expr *e);
