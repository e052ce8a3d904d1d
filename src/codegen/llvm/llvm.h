// What the files that use LLVM share. Nothing outside this folder includes it.
#pragma once

#include "codegen/codegen.h"
#include "support/map.h"

#include <llvm-c/Core.h>
#include <llvm-c/Error.h>

// Registers LLVM's targets, once in the process.
void llvm_start(void);
// Consumes an error, if there is one, and fails with its message.
void llvm_check(ft_context *ctx, LLVMErrorRef error, const char *doing);

// The state of translating one module.
typedef struct {
  Arena *arena;
  LLVMContextRef context;
  LLVMModuleRef module;
  LLVMBuilderRef builder;
  LLVMBuilderRef slots; // at the end of the current function's first block, for allocas
  Target *target;
  const char *cpu, *features;
  const char *kernel_name;
  const Lowered *lowered; // null for a forwarder
  bool is_baseline, is_low_effort, for_jit;
  Map values;   // a Reg's value, or its slot if it is mutable; a LowFunc's function; constant data
  Map labels;   // the block of each label that has been jumped to and not yet placed
  Map routines; // see vector_math
  LLVMValueRef function;
  LLVMBasicBlockRef loop_exit;
  LLVMMetadataRef held_rows; // the scope that llvm_hold_rows has opened; or null
  int scopes;                // how many it has opened
  StringList quick;     // the functions whose speed does not matter, by name, which passes keep
  LowFunc *deferred;    // the fallback, if it is optimized when it is first called
  Bytes bitcode;        // of that
  bool wants_o3;        // the current function does
  bool has_plain_loops; // some function does
  bool types_are_apart;
  const int *block_threads; // of the GPU's kernel that is being written
  bool has_lines;
  Map line_marks; // see lines.c
} IrWriter;

// A list of values and its count, as two arguments.
#define VALUES(...) (LLVMValueRef[]){__VA_ARGS__}, COUNT_OF(((LLVMValueRef[]){__VA_ARGS__}))
#define TYPES(...) (LLVMTypeRef[]){__VA_ARGS__}, COUNT_OF(((LLVMTypeRef[]){__VA_ARGS__}))

// build.c
LLVMTypeRef llvm_scalar(IrWriter *t, Type type);
LLVMTypeRef llvm_type(IrWriter *t, LowType type);
LLVMValueRef llvm_int(IrWriter *t, Type type, int64_t value);
LLVMValueRef llvm_float(IrWriter *t, LowType type, double value); // in every lane
LLVMValueRef llvm_shuffle(IrWriter *t, LLVMValueRef x, LLVMValueRef y, const int *picks, int count);
// `overloads` are the types that the intrinsic's full name ends in.
LLVMValueRef llvm_intrinsic(IrWriter *t, const char *name, LLVMTypeRef *overloads,
                            int overload_count, LLVMValueRef *args, int count);
// These call a function of another module, with the types that the arguments have.
LLVMValueRef llvm_call_named(IrWriter *t, const char *name, LLVMTypeRef result, LLVMValueRef *args,
                             int count, bool is_variadic);
LLVMValueRef llvm_call_outside(IrWriter *t, const char *name, Type result, LLVMValueRef *args,
                               int count);
LLVMValueRef llvm_call(IrWriter *t, LLVMValueRef function, LLVMValueRef *args, int count);
LLVMValueRef llvm_outside_global(IrWriter *t, const char *name);
LLVMAttributeRef llvm_attribute(IrWriter *t, const char *name, uint64_t value);
// How C widens a value of this type between functions; null if it does not.
LLVMAttributeRef llvm_extension(IrWriter *t, Type type);
// Starts a function that only this module sees, and leaves the builder in it.
LLVMValueRef llvm_begin_function(IrWriter *t, const char *name, LLVMTypeRef result,
                                 LLVMTypeRef *params, int count);
LLVMBasicBlockRef llvm_new_block(IrWriter *t, const char *name);
// Goes on in `block`, which becomes the function's last.
void llvm_enter_block(IrWriter *t, LLVMBasicBlockRef block);
LLVMValueRef llvm_slot(IrWriter *t, LLVMTypeRef type, const char *name);

// op.c and math.c: a LOW_OP, on operands that have been translated.
LLVMValueRef llvm_op(IrWriter *t, LowExpr *e, LLVMValueRef *args);
LLVMValueRef llvm_math(IrWriter *t, LowExpr *e, LLVMValueRef *args);

// expr.c
LLVMValueRef llvm_expr(IrWriter *t, LowExpr *e);
LLVMValueRef llvm_broadcast(IrWriter *t, LowType type, LLVMValueRef scalar);
LLVMValueRef *llvm_exprs(IrWriter *t, LowExprList list);
// The address, or vector of addresses, of an access whose `args` start with a pointer and offsets.
LLVMValueRef llvm_address(IrWriter *t, Type element, LowExprList args);
// That access's mask, with all lanes on if it has none.
LLVMValueRef llvm_mask(IrWriter *t, LowExprList args, int lanes);

// stmt.c
LLVMValueRef llvm_define(IrWriter *t, LowFunc *f);
void llvm_note_quick(IrWriter *t, LLVMValueRef function);

// long_blocks.c
void llvm_cut_long_blocks(IrWriter *t);

// quick_code.c
void llvm_prepare_quick_code(IrWriter *t, LLVMValueRef function);

// plain_loops.c
extern const char llvm_plain_pipeline[];
void llvm_ask_for_o3(IrWriter *t, LLVMValueRef function);
// Tells -O3 what it must not do to a loop, which ends in this branch.
void llvm_note_loop(IrWriter *t, LowStmt *loop, LLVMValueRef latch);
// Whether memory that is accessed as a float, or as an integer of one size, is never accessed as
// another such type. If so, the second tells -O3 the type of an access.
bool keeps_types_apart(Func *f);
void llvm_note_type(IrWriter *t, LLVMValueRef access, LowExpr *pointer, LowType type);
// Before an innermost loop: declares that its stores leave alone the row addresses that it loads,
// if it has any that are `is_held`. The second marks such a load, or a store.
void llvm_hold_rows(IrWriter *t, LowStmt *loop);
void llvm_note_held(IrWriter *t, LLVMValueRef access);
// Hides from the passes, or shows again, the functions that have not asked for -O3.
void llvm_hide_scheduled(IrWriter *t, bool hidden);

// team_size.c
void llvm_define_team_size(IrWriter *t); // if the module calls it

// lines.c
void llvm_mark_line(IrWriter *t, const Place *place); // for the code that follows
void llvm_write_lines(IrWriter *t);
void llvm_add_flag(IrWriter *t, const char *name, int value); // to the module

// dispatch.c
typedef struct {
  Target *target;
  LLVMValueRef entry;
} CpuVersion;
typedef LIST(CpuVersion) CpuVersionList;
void llvm_keep_to_tested_features(IrWriter *t);
// The symbol that stands for the last of the versions that the CPU can run.
LLVMValueRef llvm_define_dispatch(IrWriter *t, const char *name, CpuVersionList versions);

// gpu_host.c
void llvm_link_gpu_host(IrWriter *t);

// combine.c
void llvm_link_kernels(IrWriter *t, FileKernelList kernels, LlvmOptions options);

// module.c: the caller owns the result.
LLVMModuleRef llvm_read_bitcode(IrWriter *t, Bytes bitcode);

// entry.c
void llvm_abort_with(IrWriter *t, LLVMValueRef message); // prints it first, and ends the block
void llvm_define_entries(IrWriter *t, const Lowered *lowered);
void llvm_define_forwarder(IrWriter *t, Func *f);
