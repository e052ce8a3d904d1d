// What the files of the C back end share.
//
// Vectors are GNU vector types. A mask is a vector of integers that are 0 or -1, as comparisons
// give them. What C has no operator for is a small inline function, written out on first use.
#pragma once

#include "codegen/codegen.h"
#include "support/map.h"
#include "support/text.h"

typedef struct {
  Arena *arena;
  Target *target;
  const Lowered *lowered;
  Text types, helpers, functions; // parts of the file, in its order
  Map written;                    // the names of the types and helpers in them
  Map names;                      // of each Reg, LowFunc and table
  Map taken;                      // the names that are in scope
  StringList scope;               // those of them that are locals, innermost last
  Map routines;                   // see vector_math
  int mask_bytes[32];             // the size of a mask's lane, by the logarithm of its lanes
  bool uses_intrinsics, has_lines;
} CWriter;

// types.c
// Chooses `mask_bytes`, so that masks fit the vectors that they will mostly govern.
void c_choose_masks(CWriter *w);
// How C holds a value of this type: as it is, unless it is a mask or a 16-bit float.
LowType c_storage(const CWriter *w, LowType type);
// The signed integers that have the size and the lanes of `type`.
LowType c_bits(const CWriter *w, LowType type);
const char *c_type(CWriter *w, LowType type);
const char *c_type_suffix(CWriter *w, LowType type); // "f32", "i64x8"
const char *c_pointer_type(CWriter *w, Type element, bool is_const);
const char *c_declaration(CWriter *w, Reg *reg);
// Gives the register a name that nothing in scope has.
const char *c_declare(CWriter *w, Reg *reg);
// Takes a name at file scope that is like `wish`.
const char *c_global_name(CWriter *w, const char *wish);

// helpers.c: each writes a helper if it is new, and returns its name.
const char *c_helper(CWriter *w, const char *name, LowType type);
const char *c_math_helper(CWriter *w, LowExpr *e);
// Between the bits of _Float16 and float, in either direction.
const char *c_half_helper(CWriter *w, LowType to);
// Between vectors; a mask counts as its storage.
const char *c_convert_helper(CWriter *w, LowType to, LowType from);
// "gather" or "scatter", of `type` at `offsets`.
const char *c_indexed_helper(CWriter *w, const char *name, LowType type, LowType offsets);

// instructions.c: likewise, for a LOW_INSTRUCTION.
const char *c_instruction(CWriter *w, LowExpr *e);

// expr.c
const char *c_expr(CWriter *w, LowExpr *e);
const char *c_operand(CWriter *w, LowExpr *e); // in parentheses, unless it needs none
// As a value for `reg`, which may be a pointer of another type.
const char *c_value_for(CWriter *w, Reg *reg, LowExpr *e);
// For an access whose `args` start with a pointer and an offset: its address, and its cell.
const char *c_address(CWriter *w, Type element, LowExprList args);
const char *c_cell(CWriter *w, Type element, LowExprList args);
// The mask as c_bits of `type`. Null is all lanes.
const char *c_mask(CWriter *w, LowExpr *mask, LowType type);
// A call of "gather" or "scatter"; only the latter has a value.
const char *c_indexed(CWriter *w, LowType type, LowExprList args, LowExpr *value);
const char *c_call(CWriter *w, const char *function, LowExprList args);

// op.c
const char *c_op(CWriter *w, LowExpr *e);
// Whether c_op writes it with an operator at the top, other than a cast or a sign.
bool c_is_infix(LowExpr *e);

// stmt.c
const char *c_string(Arena *a, const char *text); // as a literal
// Empty unless the file has lines.
const char *c_line_directive(CWriter *w, const Place *place);
// `head` is what comes before the function's name.
const char *c_function(CWriter *w, LowFunc *f, const char *head, const char *name);

// signature.c
// In C, with its arrays' extents; or as C++ can read it, with plain pointers for rows whose
// extents are not constants.
const char *c_signature(Arena *a, Func *f, bool for_cpp);
bool is_from_openmp(Outside *callee);
// The comment that opens both files.
const char *c_banner(Arena *a, FileKernelList kernels);
// Of the structs and enums that the kernels' signatures name, each once.
const char *c_definitions(Arena *a, FileKernelList kernels);
