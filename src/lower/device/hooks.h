// Where the rest of lowering hands over to that for a GPU.
#pragma once

#include "lower/translate/translate.h"

// The target as the card's code sees it, whatever the host is.
Target *device_target(Arena *a, Target *target);
// The functions of <math.h> that have a form of their own in the back end.
Approximations device_approximations(Arena *a, unsigned fp);

// Passes. The last is for scans, whose results the host reads afterwards.
Func *drop_cpu_hints(Pass *p, Func *f);
Func *make_launches(Pass *p, Func *f);
StmtList separate_threads_edges(Pass *p, StmtList list);
StmtList launch_scans(Pass *p, Func *f, StmtList scans);

static inline bool drives_device(const Lowerer *t) {
  return t->target->card && !t->kernel;
}

// On the host.
void translate_launch(Lowerer *t, Stmt *launch);
LowExpr *allocate_on_device(Lowerer *t, LowExpr *bytes);
void free_on_device(Lowerer *t, LowExpr *memory);
// So many elements, which need not be freed. The call fails if there is no room.
LowExpr *memory_for_call(Lowerer *t, const char *name, Type type, LowExpr *count);
LowExpr *read_from_device(Lowerer *t, Type type, LowExpr *pointer, LowExpr *offset);

// In a kernel.
LowExpr *place_in_grid(Lowerer *t, Stmt *loop);
LowExpr *shared_memory(Lowerer *t, Var *var, int64_t bytes);
void translate_device_op(Lowerer *t, Stmt *s);
void translate_staged_copy(Lowerer *t, Stmt *store);
LowExpr *call_on_device(Lowerer *t, Outside *callee, LowExprList args);
// Term by term, so that the addresses of a thread share one base and differ by multiples of
// strides.
Expr *multiply_out(Arena *a, Expr *subscript, Expr *stride);
// The bytes to which consecutive cells are aligned; 0 if that is only their own size.
int device_alignment(Lowerer *t, const Cells *cells);
