// The low form: what lowering gives the back ends. It is C with vector types: typed registers, flat
// addresses and structured control flow. Every decision has been made, so a back end translates
// node by node.
#pragma once

#include "ast/func.h"

// `lanes` is 1 for a scalar, and otherwise a power of two, perhaps more than the machine has. A
// vector of FT_BOOL is a mask. There are no vectors of pointers.
typedef struct {
  Type scalar;
  int lanes;
} LowType;

// A local of one function, known by its address. Its scope is the rest of the list that declares
// it. The name is an identifier, and need not be unique.
typedef const struct Reg {
  const char *name;
  LowType type;
  Type element;     // what a pointer points at; FT_VOID if that varies
  bool is_mutable;  // the target of some LOW_SET
  bool is_restrict; // of a pointer parameter: C's restrict, LLVM's noalias
  bool is_const;    // of a pointer: nothing is written through it
  bool is_untyped;  // of a pointer: its accesses may reach objects of any type
} Reg;
typedef LIST(Reg *) RegList;

typedef const struct LowExpr LowExpr;
typedef LIST(LowExpr *) LowExprList;
typedef const struct LowStmt LowStmt;
typedef LIST(LowStmt *) LowStmtList;
typedef const struct LowFunc LowFunc;

// An instruction that the module uses. `portable` has its parameters, which are vectors, and
// computes the same with LOW_LETs and one LOW_RETURN.
typedef const struct {
  Instruction *instruction;
  LowFunc *portable;
} Intrinsic;

// Operands are listed in the order of `args`. An offset counts elements of the type accessed, and
// is FT_I64; the offsets of a gather or scatter may also be FT_I32. Memory is aligned for one
// element unless `alignment` says more, and is never accessed as FT_BOOL. A mask is the last
// operand and is left out when all lanes are on; a lane that is off touches no memory, and loads 0.
typedef enum {
  LOW_CONST,   // `value`, a scalar; a pointer constant is null
  LOW_REG,     // `reg`
  LOW_GLOBAL,  // the address of `buffer`: its `data` if it has any, else the symbol `global`
  LOW_ADDRESS, // (pointer, offset): the pointer moved by that many of `element`; any offset will do
  LOW_OP,      // `op`, lane by lane; see below
  LOW_BITCAST, // (x): the same bits, as a type of the same size and lanes; or pointer to FT_U64
  LOW_LOAD,    // (pointer, offset, mask): one element, or consecutive ones
  LOW_GATHER,  // (pointer, offsets, mask)
  LOW_IOTA,    // the integer vector 0, 1, 2, ...
  LOW_BROADCAST,   // (scalar)
  LOW_SHUFFLE,     // (x, y), of one type: lane i is lane `picks[i]` of x followed by y
  LOW_EXTRACT,     // (vector, lane), where the FT_I64 lane need not be constant
  LOW_INSERT,      // (vector, lane, scalar), likewise
  LOW_ANY,         // (mask): whether some lane is on
  LOW_INSTRUCTION, // `intrinsic`(args...), on whole vectors; only ever the value of a LOW_LET
  // The rest have effects. They are scalar, and only ever the whole value of a LOW_LET or LOW_EVAL.
  LOW_CALL,        // `callee`(args...), an outside function; pointers convert to its parameters
  LOW_INVOKE,      // `func`(args...), a function of this module
  LOW_DEVICE,      // `device`(args...), on a GPU, and perhaps a vector; see device/device.h
  LOW_ALLOCATE,    // (bytes): malloc(bytes), a fresh pointer or null
  LOW_FETCH_ADD,   // (pointer, offset, addend): a relaxed atomic on an integer; gives the old value
  LOW_COMPARE_SWAP // (pointer, offset, expected, desired): likewise, and strong
} LowExprKind;

// A LOW_OP is any operator of operators.def but FIT and FLOOR_MOD. FLOOR_DIV and CEIL_DIV
// divide a scalar FT_I64 by a positive constant. All its
// operands have its lanes, and all may be evaluated, even those of SELECT, AND and OR. Integers
// wrap. A divisor is never 0. A shift that is too long or a float that does not fit an integer
// gives any value, but not poison. Nothing may be fused or regrouped: lowering writes FMA itself.
// A 16-bit float is only moved, selected, bit-cast, or cast between FT_F16 and FT_F32.
// One of CLASS_MATH is libm's function, unless the module lists it among its approximations.
struct LowExpr {
  LowExprKind kind;
  LowType type;
  Op op;
  LowExprList args;
  union {
    Value value;
    Reg *reg;
    const Buffer *buffer;
    Type element;
    int alignment; // of a LOW_LOAD, in bytes; or 0
    const int *picks;
    Outside *callee;
    Intrinsic *intrinsic;
    LowFunc *func;
    struct {
      int op, number;
    } device;
  };
  bool is_index; // FT_I64 arithmetic that does not overflow, so C can write it plainly
  bool is_held;  // a LOW_LOAD of a row's address, which no store of its innermost loop changes
  bool is_sum;   // a float ADD of a term to a sum over a loop, which may be regrouped after all
};

typedef enum {
  LOW_LET,      // declares `reg` = `value`
  LOW_SET,      // `reg` = `value`
  LOW_STACK,    // declares `reg`, a pointer to `count` > 0 of its elements, aligned to `alignment`
  LOW_STORE,    // args (pointer, offset, mask) = `value`; `alignment`; `streaming`, without a mask
  LOW_SCATTER,  // args (pointer, offsets, mask) = `value`, from the first lane to the last
  LOW_EVAL,     // `value`, for its effect
  LOW_FREE,     // frees the pointer `value`, which came from LOW_ALLOCATE and may be null
  LOW_PREFETCH, // of the pointer `value`, for reading, into every level of cache
  LOW_FENCE,    // orders streaming stores before later ones
  LOW_IF,       // if (`value`) `body` else `orelse`; `unlikely`
  // Declares the FT_I64 `reg`, which is not mutable: for (reg = args[0]; reg < args[1]; reg +=
  // count) body, with > if count is negative. The bounds do not change while it runs.
  LOW_FOR,
  LOW_LOOP,     // for (;;) `body`
  LOW_BREAK,    // leaves the innermost loop, which is a LOW_LOOP
  LOW_GOTO,     // jumps forward to `label`, which is in this list or one around it
  LOW_LABEL,    // `label`, numbered from 1 in the module; no later statement uses a skipped LOW_LET
  LOW_RETURN,   // `value`, or null. Statements that follow a jump are never run.
  LOW_PARALLEL, // each thread of a new OpenMP team evaluates `value`: a LOW_INVOKE, on scalars
} LowStmtKind;

struct LowStmt {
  LowStmtKind kind;
  Reg *reg;
  LowExpr *value;
  LowExprList args;
  LowStmtList body, orelse;
  int64_t count;
  int alignment, label;
  const ft_place *place; // of the source statement that it is a part of; may be null
  bool streaming, unlikely;
  bool is_plain;     // a loop that has no vectors, and is left to the back end to optimize
  bool stays_scalar; // but its trips are not to be put on lanes
};

// A function's body ends in a LOW_RETURN unless its result is FT_VOID. Parameters are scalars.
struct LowFunc {
  const char *name; // unique in the module; a back end adds the kernel's name
  RegList params;
  Type result;
  LowStmtList body;
  bool is_cold; // a fallback, which most programs never run
};

static inline bool has_plain_loop(LowStmtList list) {
  EACH (s, list)
    if (s->is_plain || has_plain_loop(s->body) || has_plain_loop(s->orelse))
      return true;
  return false;
}
