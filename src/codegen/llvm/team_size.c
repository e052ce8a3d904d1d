// An object's own copy of `openmp_team_size`, with the handlers of `fork` that it needs.
#include "codegen/llvm/llvm.h"
#include "support/openmp.h"

static LLVMValueRef thread_flag(IrWriter *t, const char *name) {
  LLVMValueRef flag = LLVMAddGlobal(t->module, llvm_scalar(t, FT_BOOL), name);
  LLVMSetLinkage(flag, LLVMInternalLinkage);
  LLVMSetThreadLocal(flag, true);
  LLVMSetInitializer(flag, llvm_int(t, FT_BOOL, 0));
  return flag;
}

static LLVMValueRef load(IrWriter *t, Type type, LLVMValueRef address) {
  return LLVMBuildLoad2(t->builder, llvm_scalar(t, type), address, "");
}

static LLVMValueRef begin_handler(IrWriter *t, const char *name) {
  return llvm_begin_function(t, name, llvm_scalar(t, FT_VOID), NULL, 0);
}

// A C library that lacks the variable may have threads at any time.
static LLVMValueRef may_have_threads(IrWriter *t) {
  LLVMValueRef single = llvm_outside_global(t, "__libc_single_threaded");
  LLVMSetLinkage(single, LLVMExternalWeakLinkage);
  LLVMValueRef zero = llvm_slot(t, llvm_scalar(t, FT_U8), "zero");
  LLVMBuildStore(t->builder, llvm_int(t, FT_U8, 0), zero);
  LLVMValueRef is_missing = LLVMBuildIsNull(t->builder, single, "");
  LLVMValueRef address = LLVMBuildSelect(t->builder, is_missing, zero, single, "");
  return LLVMBuildIsNull(t->builder, load(t, FT_U8, address), "");
}

static void run_at_start(IrWriter *t, LLVMValueRef function) {
  enum { USUAL_PRIORITY = 65535 };
  LLVMValueRef null = LLVMConstNull(llvm_scalar(t, FT_POINTER));
  LLVMValueRef row = LLVMConstStructInContext(
      t->context, VALUES(llvm_int(t, FT_I32, USUAL_PRIORITY), function, null), false);
  LLVMValueRef rows = LLVMConstArray(LLVMTypeOf(row), &row, 1);
  LLVMValueRef table = LLVMAddGlobal(t->module, LLVMTypeOf(rows), "llvm.global_ctors");
  LLVMSetLinkage(table, LLVMAppendingLinkage);
  LLVMSetInitializer(table, rows);
}

static void watch_forks(IrWriter *t, LLVMValueRef has_lost_team) {
  LLVMValueRef child_loses_team = thread_flag(t, "ft_child_loses_team");
  LLVMValueRef before_fork = begin_handler(t, "ft_before_fork");
  LLVMValueRef had_lost = load(t, FT_BOOL, has_lost_team);
  LLVMBuildStore(t->builder, LLVMBuildOr(t->builder, had_lost, may_have_threads(t), ""),
                 child_loses_team);
  LLVMBuildRetVoid(t->builder);

  LLVMValueRef in_child = begin_handler(t, "ft_in_child");
  LLVMBuildStore(t->builder, load(t, FT_BOOL, child_loses_team), has_lost_team);
  LLVMBuildRetVoid(t->builder);

  run_at_start(t, begin_handler(t, "ft_watch_forks"));
  LLVMValueRef in_parent = LLVMConstNull(llvm_scalar(t, FT_POINTER));
  llvm_call_outside(t, "pthread_atfork", FT_I32, VALUES(before_fork, in_parent, in_child));
  LLVMBuildRetVoid(t->builder);
}

void llvm_define_team_size(IrWriter *t) {
  LLVMValueRef declared = LLVMGetNamedFunction(t->module, TEAM_SIZE_FUNCTION);
  if (!declared || t->for_jit)
    return;
  LLVMValueRef has_lost_team = thread_flag(t, "ft_has_lost_team");
  watch_forks(t, has_lost_team);
  LLVMValueRef defined =
      llvm_begin_function(t, TEAM_SIZE_FUNCTION ".own", llvm_scalar(t, FT_I32), NULL, 0);
  LLVMValueRef most = llvm_call_outside(t, "omp_get_max_threads", FT_I32, NULL, 0);
  LLVMBuildRet(t->builder, LLVMBuildSelect(t->builder, load(t, FT_BOOL, has_lost_team),
                                           llvm_int(t, FT_I32, 1), most, ""));
  LLVMReplaceAllUsesWith(declared, defined);
  LLVMDeleteFunction(declared);
}
