// A scan follows the values that are in memory before the kernel runs. If the kernel overwrites
// them through another argument, they may lead the scan to cells that the kernel never reads. The
// entry rules that out before it scans, but only for writes whose range needs no scan itself.
#include "analysis/entry.h"
#include "analysis/scan_slice.h"

static bool is_steered(const RangeScan *scan, Site *write) {
  EACH (subscript, write->index)
    if (expr_reads_memory(
            survey_resolve(scan->arena, scan->survey, write->link, write->position, subscript)))
      return true;
  return false;
}

static bool has_steered_alias(const RangeScan *scan, const Buffer *buffer) {
  EACH (usage, scan->survey->usages) {
    const Buffer *other = usage->writes.count ? func_buffer(scan->survey->func, usage->var) : NULL;
    if (!other || !buffers_may_overlap(buffer, other) || types_keep_apart(buffer, other))
      continue;
    EACH (write, usage->writes)
      if (is_steered(scan, write))
        return true;
  }
  return false;
}

static bool may_mislead(const RangeScan *scan, Expr *e) {
  EACH (arg, e->args)
    if (may_mislead(scan, arg))
      return true;
  return scan->is_at_entry && e->kind == EXPR_LOAD && e->var->kind == VAR_BUFFER &&
         has_steered_alias(scan, func_buffer(scan->survey->func, e->var));
}

static bool holds_equal(Expr *e, Expr *part) {
  EACH (arg, e->args)
    if (holds_equal(arg, part))
      return true;
  return expr_equal(e, part);
}

// Whether `e` loads from an array something that `decider` has not loaded already.
static bool loads_more(Expr *e, Expr *decider) {
  if (!e || holds_equal(decider, e))
    return false;
  EACH (arg, e->args)
    if (loads_more(arg, decider))
      return true;
  return e->kind == EXPR_LOAD && e->var->rank;
}

bool misleads_into(const RangeScan *scan, Expr *decider, StmtList list, ExprList exprs) {
  bool loads = may_fault(list, (ExprList){0});
  EACH (e, exprs)
    loads |= loads_more(e, decider);
  return loads && may_mislead(scan, decider);
}

bool has_misled_load(const RangeScan *scan, Expr *e) {
  bool is_lazy = expr_is_op(e, FT_OP_AND) || expr_is_op(e, FT_OP_OR) || expr_is_op(e, FT_OP_SELECT);
  if (is_lazy &&
      misleads_into(scan, e->args.at[0], (StmtList){0}, SLICE(e->args, 1, e->args.count)))
    return true;
  EACH (arg, e->args)
    if (e->kind == EXPR_LOAD ? may_mislead(scan, arg) : has_misled_load(scan, arg))
      return true;
  return false;
}
