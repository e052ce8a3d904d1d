#include "analysis/stale.h"

#include "analysis/box.h"
#include "analysis/scan_slice.h"

static bool may_precede(Site *site, Moment when) {
  if (!when.link || site->position < when.position)
    return true;
  Link *link = link_common(site->link, when.link);
  if (when.is_first && link == when.link)
    return false;
  while (link && link->kind != LINK_TRIP)
    link = link->outer;
  return link;
}

static bool is_opaque_call(Site *effect) {
  Expr *value = effect->stmt->value;
  return value && value->kind == EXPR_CALL && outside_is_opaque(value->callee);
}

static bool may_be_read_after(const Usage *usage, Site *call) {
  EACH (site, usage->sites)
    if (site->reads && may_precede(call, (Moment){site->link, site->position}))
      return true;
  return false;
}

// No test can tell what an outside function overwrites. Nor can the entry read memory by address,
// since that may be a local's, or be written under another type.
void take_caution(Survey *survey, Caution *caution) {
  survey->caution = caution;
  EACH (usage, survey->usages) {
    const Buffer *buffer = func_buffer(survey->func, usage->var);
    usage->is_volatile |= buffer && buffer->is_memory;
  }
  EACH (effect, survey->effects) {
    if (!is_opaque_call(effect))
      continue;
    EACH (usage, survey->usages) {
      const Buffer *buffer = func_buffer(survey->func, usage->var);
      usage->is_volatile |=
          buffer && !buffer->is_restrict && !buffer->data && may_be_read_after(usage, effect);
    }
  }
}

Model *entry_model(Arena *scratch, Arena *results, Func *f, Caution *caution) {
  Model *m = box_model(scratch, results, f, STMTS(f->root));
  take_caution(m->survey, caution);
  return m;
}

// Whether the entry finds all that the kernel accesses of the buffer without following anything.
// Rows that a table leads to are compared last of all.
static bool is_found_first(Caution *caution, const Buffer *buffer) {
  enum { UNASKED, NO, YES };
  if (map_get_int(&caution->verdicts, buffer) == UNASKED) {
    SCRATCH(scratch, arena_context(caution->arena));
    Tags tags = {scratch, caution->func->next_id};
    Caution probe = {scratch, caution->func, .is_probe = true};
    BufferRange range = buffer->table ? (BufferRange){0} : cautious_range(&tags, buffer, &probe);
    bool is_whole = range.is_known && !range.strays.count && !probe.follows &&
                    !cautious_subscripts(&tags, buffer, &probe).strays.count;
    map_put_int(caution->arena, &caution->verdicts, buffer, is_whole && !probe.follows ? YES : NO);
  }
  return map_get_int(&caution->verdicts, buffer) == YES;
}

static const Buffer *own_buffer(const Survey *survey, Var *var) {
  const Buffer *buffer = func_buffer(survey->func, var);
  return buffer ? func_buffer(survey->caution->func, buffer->view_of ? buffer->view_of : var)
                : NULL;
}

static bool is_written_before(const Usage *usage, Moment when) {
  EACH (write, usage->writes)
    if (may_precede(write, when))
      return true;
  return false;
}

// Rows cannot be listed without their number, which is often a member of a struct. So a value at a
// fixed place is followed before it has been compared with them. That reads past a table only if
// the table is shorter than the number says, and one of its own rows then corrects the number.
static bool may_count_rows(const Usage *usage) {
  EACH (site, usage ? usage->sites : (SiteList){0})
    EACH (subscript, site->index)
      if (subscript->kind != EXPR_CONST)
        return false;
  return true;
}

bool may_follow(const Survey *survey, Moment when, Var *var) {
  Caution *caution = survey->caution;
  const Buffer *buffer = own_buffer(survey, var);
  EACH (usage, survey->usages) {
    const Buffer *writer = is_written_before(usage, when) ? own_buffer(survey, usage->var) : NULL;
    if (!writer || !must_be_compared(buffer, writer) ||
        (writer->table && may_count_rows(survey_usage(survey, var))))
      continue;
    if (!caution->is_probe && !(is_found_first(caution, writer) && is_found_first(caution, buffer)))
      return false;
    caution->follows = true;
  }
  return true;
}

bool may_mislead(const Survey *survey, Moment when, Expr *e) {
  if (!e || !survey->caution)
    return false;
  EACH (arg, e->args)
    if (may_mislead(survey, when, arg))
      return true;
  return e->kind == EXPR_LOAD && e->var->kind == VAR_BUFFER && !may_follow(survey, when, e->var);
}

// Whether `e` loads from an array, or divides, where `decider` has not done the same already.
static bool risks_more(Expr *e, Expr *decider) {
  if (!e || expr_contains(decider, e))
    return false;
  EACH (arg, e->args)
    if (risks_more(arg, decider))
      return true;
  return (e->kind == EXPR_LOAD && e->var->rank) || divides_by_variable(e);
}

bool misleads_into(const Survey *survey, Expr *decider, StmtList list, ExprList exprs) {
  bool is_risky = may_fault(list, (ExprList){0});
  EACH (e, exprs)
    is_risky |= risks_more(e, decider);
  return is_risky && may_mislead(survey, (Moment){0}, decider);
}

bool is_misled(const Survey *survey, Moment when, Expr *e) {
  bool is_lazy = expr_is_op(e, FT_OP_AND) || expr_is_op(e, FT_OP_OR) || expr_is_op(e, FT_OP_SELECT);
  if (is_lazy &&
      misleads_into(survey, e->args.at[0], (StmtList){0}, SLICE(e->args, 1, e->args.count)))
    return true;
  if (divides_by_variable(e) && may_mislead(survey, when, e->args.at[1]))
    return true;
  EACH (arg, e->args)
    if (e->kind == EXPR_LOAD ? may_mislead(survey, when, arg) : is_misled(survey, when, arg))
      return true;
  return false;
}
