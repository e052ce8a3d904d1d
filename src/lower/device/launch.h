// Lowering for a GPU.
//
// launches.c divides the kernel between the host and the card. threads.c then carries out the plan
// of each launch (see schedule/device/plan.h), which leaves this:
//
//     <Launch> for (block...) for (thread...) { shared arrays; what one thread runs }
//
// The passes that the CPU also has unroll and vectorize that, and kernel.c translates it.
#pragma once

#include "lower/device/device.h"
#include "lower/translate/translate.h"
#include "schedule/device/plan.h"

// A launch as it is being written.
typedef struct {
  Pass *pass;
  LaunchPlan *plan;
  Tag *tag;
  VarList axes;    // the iterators of the three thread loops,
  Expr *thread;    // and the thread's number in its block
  Expr *block;     // the block's number in its grid, if there is scratch
  StmtList shared; // declarations
} Launch;

// What holds for the parts inside some thread loops.
typedef struct {
  Expr *guard; // whether this thread has a trip of them all; null for true
  VarList iterators;
  ExprList values;
} Trip;

// threads.c
StmtList carry_out_plan(Pass *p, LaunchPlan *plan);
Stmt *write_part(Launch *l, const Part *part, Trip trip);
StmtList write_parts(Launch *l, PartList parts, Trip trip);
Stmt *stmt_sync(Launch *l, DeviceOp op, int number);
// Pushes an operation that gives so many FT_U32 words to `out`, and returns them.
ExprList device_words(Launch *l, DeviceOp op, int number, ExprList operands, int count,
                      StmtList *out);
extern Outside device_word;
Stmt *only_if(Launch *l, Expr *cond, StmtList list); // a null condition is true
Var *declare_shared(Launch *l, const char *name, Type type, ExprList extents);
// Sends the accesses of `from` to `to`, with more subscripts in front.
StmtList redirect_to_slice(Arena *a, StmtList list, Var *from, Var *to, ExprList slice);

// copies.c
Stmt *share_out(Launch *l, Stmt *nest);
StmtList write_staged_loop(Launch *l, const Part *loop, Stmt *header, Trip trip);

// combine.c
StmtList write_combine(Launch *l, const Part *combine);

// products.c
StmtList multiply_in_warps(Launch *l, StmtList run);

// alignment.c
typedef struct {
  Expr *quantity; // or else the address of
  Var *buffer;
  int64_t modulus;
} Premise;

// What a version of a kernel takes for granted, which the host tests.
typedef struct {
  bool may_assume;
  Map declared; // in the launch
  LIST(Premise) all;
} Premises;

// The condition of an <If> that make_vectors_whole decides.
Expr *premises_hold(Arena *a);
bool is_multiple(Arena *a, Premises *premises, Expr *e, int64_t modulus);
// Drops the masks of vectors whose lanes are all on or all off.
StmtList make_vectors_whole(Arena *a, Premises *premises, StmtList list);
LowExpr *test_premises(Lowerer *t, const Premises *premises);

// The kernel that is being translated.
typedef struct KernelWriter {
  Premises premises;
  LowExpr *words; // that the latest <Device> gave
  int shared_bytes;
} KernelWriter;

// kernel.c
void bind_table(Lowerer *t, const Buffer *buffer);

// host.c
void launch_kernel(Lowerer *t, int kernel, LowExpr *const grid[AXES], LowExprList args);
