// The vocabulary of kernels: scalar types, operators, kinds of statement, floating-point rules.
#ifndef FT_TYPES_H
#define FT_TYPES_H

#include <ft/context.h>

typedef enum ft_type {
#define FT_TYPE(NAME, ...) FT_##NAME,
#include <ft/types.def>
#undef FT_TYPE
} ft_type;

typedef enum ft_kind {
  FT_KIND_VOID,
  FT_KIND_BOOL,
  FT_KIND_SIGNED,
  FT_KIND_UNSIGNED,
  FT_KIND_FLOAT,
  FT_KIND_POINTER
} ft_kind;

// Returns the type as C spells it, such as "int32_t", or null past the last.
FT_API const char *ft_type_name(ft_type type);
// Returns its size in bytes.
FT_API size_t ft_type_size(ft_type type);
// Returns its kind.
FT_API ft_kind ft_type_kind(ft_type type);

// A value of some type: bools and signed integers in `i`, unsigned ones in `u`, every kind of
// float in `f`.
typedef union ft_value {
  int64_t i;
  uint64_t u;
  double f;
  void *p;
} ft_value;

// Reads one element from memory.
FT_API ft_value ft_value_load(ft_type type, const void *address);
// Writes one element to memory. A float is rounded to its type.
FT_API void ft_value_store(ft_type type, void *address, ft_value value);

typedef enum ft_op {
  FT_OP_NONE,
#define FT_OPERATOR(NAME, ...) FT_OP_##NAME,
#include <ft/operators.def>
#undef FT_OPERATOR
} ft_op;

// The name in operators.def, or null past the last operator.
FT_API const char *ft_op_name(ft_op op);

typedef enum ft_stmt_kind {
  FT_STMT_FUNC,
  FT_STMT_BLOCK,
  FT_STMT_VAR_DEF,
  FT_STMT_STORE,
  FT_STMT_REDUCE_TO,
  FT_STMT_FOR,
  FT_STMT_WHILE,
  FT_STMT_IF,
  FT_STMT_ASSERT,
  FT_STMT_ASSUME,
  FT_STMT_EVAL,
  FT_STMT_MATMUL,
  FT_STMT_BREAK,
  FT_STMT_CONTINUE,
  FT_STMT_RETURN
} ft_stmt_kind;

// The name that selectors use, such as "ReduceTo", or null past the last kind.
FT_API const char *ft_stmt_kind_name(ft_stmt_kind kind);

// Flags that each take a freedom away. NaN and infinity are respected under all of them.
enum {
  FT_FP_NO_FMA = 1,         // a multiply and an add are not fused
  FT_FP_NO_REASSOCIATE = 2, // no step reorders a floating-point reduction
  FT_FP_EXACT_MATH = 4,     // maths functions give libm's results, not those of their vector forms
  FT_FP_STRICT = 7          // bit-identical to the C function
};

// This flag gives a freedom, as C's -freciprocal-math does: in a loop, `x[i] / d` may be computed
// as `x[i] * (1 / d)`. It has no effect together with FT_FP_NO_REASSOCIATE.
enum { FT_FP_RECIPROCALS = 8 };

// Where a local lives. By default that depends on its size. FT_MEM_SHARED is the memory that the
// threads of a GPU's block share.
typedef enum ft_mem_type { FT_MEM_AUTO, FT_MEM_STACK, FT_MEM_HEAP, FT_MEM_SHARED } ft_mem_type;

// What runs the iterations of a parallel loop: the CPU's threads, or one axis of a GPU's grid of
// blocks, or of the threads of a block.
typedef enum ft_parallel_scope {
  FT_OPENMP = 1,
  FT_BLOCK_X,
  FT_BLOCK_Y,
  FT_BLOCK_Z,
  FT_THREAD_X,
  FT_THREAD_Y,
  FT_THREAD_Z
} ft_parallel_scope;

#endif
