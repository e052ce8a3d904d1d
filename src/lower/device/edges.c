// Gives a thread's register tiles a version without tests for where they are full. Threads choose
// their versions one by one, so no statement that they must reach together gets two.
#include "lower/device/hooks.h"
#include "schedule/device/plan.h"

static bool has_guarded_copies(Pass *p, Stmt *s) {
  EACH (inner, stmts_flatten(p->arena, STMTS(s)))
    if (inner->tag == p->copy_guard)
      return true;
  return false;
}

static void separate_in_launch(const Rewriter *r, Stmt *s, StmtList *out) {
  Pass *p = r->data;
  if (has_bound_loop(STMTS(s), DEVICE_SCOPES) || stmts_contain_kind(STMTS(s), STMT_DEVICE))
    PUSH(r->arena, *out, rewrite_parts(r, s));
  else if (has_guarded_copies(p, s))
    APPEND(r->arena, *out, separate_edges(p, STMTS(s)));
  else
    PUSH(r->arena, *out, s);
}

StmtList separate_threads_edges(Pass *p, StmtList list) {
  return rewrite_stmts(&(Rewriter){p->arena, p, .stmt = separate_in_launch}, list);
}
