// A whole kernel: its C signature, the memory that it reaches, and its statements.
#pragma once

#include "ast/stmt.h"

#include <ft/program.h>

// A parameter of the C function.
typedef struct {
  Var *var;         // a symbol; of type FT_POINTER for a pointer or an array
  Type element;     // what a pointer points at; FT_VOID for a struct or void
  ExprList extents; // as declared, with null for an unknown first one; empty for a scalar
  size_t struct_size;
  const char *struct_name; // "struct point", where `element` is FT_VOID
  bool is_const, is_restrict;
  // The scalar's or the element's type in C, where that is not ft_type_name's: "long long", an
  // enum, "const float *". It lacks the `const` of `is_const`. Else null.
  const char *type_name;
  // The C function takes this struct by value, and only reads it through the pointer; or it returns
  // it, and then this is the last parameter.
  const Aggregate *by_value;
  bool is_result;
} Param;

// How emitted code gets at a global or a static local.
typedef enum {
  LINKAGE_EXTERNAL,   // by its symbol
  LINKAGE_PRIVATE,    // it is static and only the kernel uses it, so the emitted file defines it
  LINKAGE_UNREACHABLE // it is static and others use it too, so the kernel cannot be emitted
} Linkage;

typedef struct Global {
  const char *symbol;
  Linkage linkage;
  size_t size;         // 0 if it is unknown
  const void *initial; // null for zeros
  Place place;
  // Where the interpreter and the JIT find it, unless it is registered; null if that is by its
  // name.
  void *address;
  bool is_copy;     // the process has no such variable, so that memory is the program's
  bool is_constant; // its buffers have `data`
} Global;

// Memory outside the kernel, seen as an array: var[i][j] is at base + offset + i*strides[0] +
// j*strides[1], in elements. A pointer has one Buffer, or one for each struct field that is used.
// These expressions use only parameters and earlier buffers that the kernel does not write.
typedef struct {
  Var *var;
  // A pointer parameter, or a load from a buffer of FT_POINTER, as for `w->scale[i]`. Evaluated
  // once, at entry; a load through a null base gives null. Null for a global, and see below.
  Expr *base;
  Expr *offset;     // null for 0
  ExprList extents; // an entry is null where it is unknown
  // A bit for each extent that C does not promise, such as a parameter's first. Subscripts may
  // leave it, and the cells within it may not exist. It guides plans and checked calls only.
  unsigned unpromised;
  ExprList strides;         // one for each dimension
  const char *global;       // a global's symbol
  const void *data;         // its contents, if they are constant and so belong to the kernel
  const Global *definition; // of a global that was parsed and is not constant
  size_t data_size;
  const char *path; // from the base to a field, in C: "[].v[]"; else null
  bool is_restrict;
  bool is_punned; // it may share memory with buffers of any type, despite C's rule
  bool is_copied; // by statements that are `is_block_copy`
  // It holds pointers or integers that the kernel relies on, though C lets stores of another type
  // reach them. The entry tests that none does, and the exact version does not rely on them.
  bool may_be_overwritten;
  ExprList fixed_cells; // loads of those among them that the body may no longer show
  bool is_field;        // of a struct; fields with one base never share a cell
  // The dimensions were recovered from flat subscripts. Addresses are right whatever the subscripts
  // are, but analysis takes those after the first to lie within their extents. So the entry tests
  // that, and runs the unscheduled loops if it fails.
  // Recovered dimensions of a buffer that is only read need no such test: their extents are all
  // unknown, different subscripts may name one cell, and this is false.
  bool recovered;
  // In elements, if it was declared flat with one and has had dimensions recovered. Not promised.
  Expr *length;
  // The first subscripts of `double **a` choose a row, whose address is at those subscripts in this
  // earlier buffer of FT_POINTER. The offset counts from there. Nothing changes the table. Analysis
  // takes different rows to have no cell in common, and the entry tests that.
  Var *table;
  bool rows_are_held; // the source keeps rows in pointers, and does not look them up at each access
  // It is all memory, as one type. Its one subscript is an address in bytes, and tells analysis
  // nothing.
  bool is_memory;
  bool gives_address; // nothing accesses it by name; its start is where such addresses count from
  Var *view_of; // only in a copy that is made for an analysis: the buffer whose cells it names
} Buffer;

// The stride of the subscripts that choose a row or are an address. It is only for estimates.
enum { ROW_DISTANCE = 1000016 };
ExprList row_strides(Arena *a, int rank);

static inline bool buffer_is_indirect(const Buffer *buffer) {
  return buffer->table || buffer->is_memory;
}

// For messages: its name in quotes, unless the author gave it none.
const char *buffer_noun(Arena *a, const Buffer *buffer);

// To change one, use func_copy.
typedef const struct Func {
  const char *name;
  Type result;
  LIST(Param) params;
  LIST(Buffer) buffers;
  const char *definitions; // C text of the structs and enums that the signature names; may be null
  const char
      *result_name; // like a Param's `type_name`, while the result is an integer or a pointer
  StringList files; // that it was parsed from
  InstructionList instructions; // that the source declares
  // The triple that it was parsed for, if its text means something else on another; else null.
  const char *only_for;
  bool has_wrapping_indices; // some FT_I64 arithmetic in it stands for the source's unsigned
  bool is_static;
  bool is_derivative; // so it is wrong for arguments that overlap, even in its plain loops
  Stmt *root;         // a <Func>
  int next_id;
  // The front end may take arithmetic not to wrap, malloc not to fail, and values not to be
  // overwritten. `premise` is null, or the condition on the arguments that shows the first, which
  // the body asserts. `exact` is the kernel that takes nothing for granted. A copy has neither
  // field.
  Expr *premise;
  const struct Func *exact;
  // Of one half of a gradient: the other, which must get the same bits for the same expressions.
  const struct Func *twin;
} Func;

// The form of the kernel that is right for every call.
Func *func_exact(Func *f);
bool has_overwritable(Func *f); // some buffer has `may_be_overwritten`

// The locals whose address the list compares with null, once for each time that it does. They stand
// for what the kernel gets from malloc, and only they may be null.
VarList locals_tested_for_null(Arena *a, StmtList list);

struct Func *func_copy(Arena *a, Func *f);
Func *func_with_root(Arena *a, Func *f, Stmt *root, int next_id);
Func *func_with_body(Arena *a, Func *f, StmtList body, int next_id);
bool func_takes_halves(Func *f);              // 16-bit floats, as scalars
const Buffer *func_buffer(Func *f, Var *var); // null for other variables
// The position of a cell from the base, in elements.
Expr *buffer_position(Arena *a, const Buffer *buffer, ExprList index);
// The position of the parameter with that name, or of the one a buffer is reached through; or -1.
int func_param_named(Func *f, const char *name);
int buffer_param(Func *f, const Buffer *buffer);
// Extents of a buffer or a local, as declared.
ExprList func_extents(Func *f, Var *var);
// Null where the extent is unknown or not promised.
Expr *buffer_promised_extent(const Buffer *buffer, int dim);
// A copy in which the variable's declared extents are promised. What is found of it is a guess,
// unless the caller tests them.
struct Func *func_trusting(Arena *a, Func *f, Var *var);
// Row-major strides. The first extent is not used.
ExprList dense_strides(Arena *a, ExprList extents);
// Adds an array parameter and its dense buffer, and returns the buffer's variable.
Var *func_add_array(Arena *a, struct Func *f, const char *name, Type element, ExprList extents,
                    bool is_const, bool is_restrict);
Var *func_add_scalar(Arena *a, struct Func *f, const char *name, Type type);
// Gives IDs in preorder to the visible statements and then to the hidden ones, and numbers the
// source loops of each name. For whatever makes a Func from nothing.
Func *func_number(Arena *a, Func *f);

struct ft_program {
  Arena *arena; // holds every node, itself or through arena_hold
  Func *func;
  // What `func` was scheduled from, which runs when the entry's tests fail; else `func` itself.
  Func *original;
  unsigned fp;        // the FT_FP flags that the steps kept to
  const char *script; // the log of those steps; null if there were none
  const char *text;
  const struct Matches *matches; // what ft/select.h hands out; made on first use
};

// The program owns the arena.
ft_program *program_new(Arena *a, Func *f);

// An outside function or global: registered with the context, or else found in the process. For the
// functions that `as_matmul` calls, the system's CBLAS is loaded if need be.
typedef struct {
  void *address; // null if there is none
  bool pure, registered;
} OutsideSymbol;
OutsideSymbol outside_symbol(ft_context *ctx, const char *name);
// Registers in `to` those functions and globals of `f` that are registered in `from`.
ft_status share_symbols(ft_context *from, ft_context *to, Func *f);
// Where a buffer that has no base is in this process; null if it is nowhere.
void *global_address_of(ft_context *ctx, const Buffer *buffer);
