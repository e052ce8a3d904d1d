#include "schedule/legal.h"

#include "analysis/entry.h"
#include "analysis/proof.h"
#include "ast/walk.h"
#include "schedule/state.h"
#include "schedule/storage/privatize.h"

void refuse_dependence(Step *step, Dependence d, const char *note) {
  Arena *a = step->scratch;
  step->clash = MAKE(a, Clash, step->func, d);
  refuse(step, d.status, d.sink.stmt, "%s%s%s", dependence_describe(a, &d), note ? "\nnote: " : "",
         note ? note : "");
}

static bool comes_from(Tag *tag, Tag *source) {
  EACH (parent, tag->sources)
    if (comes_from(parent, source))
      return true;
  Place x = tag->place, y = source->place;
  bool is_made_beside = tag->hidden && x.line && x.line == y.line && x.column == y.column;
  return tag->id == source->id || is_made_beside;
}

// The statements of the original that the region was made from, each without those inside it.
static StmtList origins_of(Arena *a, Func *original, StmtList region) {
  StmtList origins = {0}, made = stmts_flatten(a, region);
  EACH (s, stmts_flatten(a, original->root->body)) {
    int i = 0;
    while (i < made.count && !comes_from(made.at[i]->tag, s->tag))
      i++;
    struct ft_stmt alone = *s;
    alone.body = alone.orelse = (StmtList){0};
    if (i < made.count)
      PUSH(a, origins, stmt_new(a, alone));
  }
  return origins;
}

static bool uses_doubtful_buffer(Step *step, StmtList region) {
  const Testability *original = step->lineage->testability;
  for (int i = 0; i < step->func->buffers.count; i++)
    if (stmts_use(region, step->func->buffers.at[i].var) &&
        (i >= original->func->buffers.count || !is_wholly_testable(original, i)))
      return true;
  return false;
}

// Steps do not change which cells are accessed, so one look at the original usually settles it.
void require_testable(Step *step, StmtList region) {
  Lineage *lineage = step->lineage;
  Func *original = lineage->original;
  if (!lineage->testability) {
    Testability all = testability_of(lineage->arena, original);
    lineage->is_testable = !find_untestable(&all, original->root->body).var;
    lineage->testability = arena_copy(lineage->arena, &all, 1, sizeof all);
  }
  if (lineage->is_testable || !uses_doubtful_buffer(step, region))
    return;
  // The entry tests the original, in which a subscript may be less clear than steps have made it.
  Untestable found = find_untestable(
      lineage->testability,
      step->func == original ? region : origins_of(step->scratch, original, region));
  if (!found.var && step->func != original) {
    Testability now = testability_of(step->scratch, step->func);
    found = find_untestable(&now, region);
  }
  if (found.other && found.other == found.var)
    refuse(
        step, FT_UNPROVED, region.at[0],
        "the rows of `%s` that the kernel accesses cannot be listed at entry, so they may overlap",
        found.var->name);
  if (found.other)
    refuse(step, FT_UNPROVED, region.at[0],
           "the range of `%s` that the kernel accesses cannot be bounded, so it may overlap `%s`\n"
           "note: make one of them `restrict`, or bound the subscript with ft_assume",
           found.var->name, found.other->name);
  if (found.var)
    refuse(step, FT_UNPROVED, region.at[0],
           "the subscripts of `%s` cannot be shown to stay within their rows", found.var->name);
}

Dependence find_dependence(Step *step, DependenceQuery query) {
  query.func = step->func;
  query.fp = step->fp;
  Dependence d = dependence_find(step->scratch, &query);
  if (d.status)
    return d;
  StmtList region = {0};
  APPEND(step->scratch, region, query.sources);
  APPEND(step->scratch, region, query.sinks);
  if (!query.sources.count || !query.sinks.count)
    region = stmt_list(step->scratch, query.within ? query.within : step->func->root);
  require_testable(step, region);
  return d;
}

void require_no_dependence(Step *step, DependenceQuery query, const char *note) {
  Dependence d = find_dependence(step, query);
  if (d.status)
    refuse_dependence(step, d, note);
}

static bool is_update_of(const DependenceEnd *end) {
  return end->stmt->kind == FT_STMT_REDUCE_TO && end->writes;
}

const char *advice_for(Step *step, Stmt *loop, const Dependence *d, const char *otherwise) {
  Arena *a = step->scratch;
  if (!d->var)
    return NULL;
  loop = step_current(step, loop);
  if (is_update_of(&d->source) && is_update_of(&d->sink) &&
      d->source.stmt->op == d->sink.stmt->op && reduction_commutes(d->sink.stmt, 0))
    return reduction_commutes(d->sink.stmt, step->fp)
               ? "this is a reduction, which rfactor would give a cell for each iteration"
               : "this is a reduction, but the floating-point flags forbid reassociating it";
  if (stmts_read(loop->body, d->var) && reads_are_covered(a, step->func, loop->body, d->var))
    return format(a,
                  "each iteration of `%s` writes `%s` before it reads it, so privatize would help",
                  step_name(step, loop), d->var->name);
  bool is_indirect = exprs_read_memory(d->source.index) || exprs_read_memory(d->sink.index);
  if (d->status == FT_UNPROVED && is_indirect)
    return format(a, "if no two iterations touch one cell, say so with ft_no_deps(%s) in the loop",
                  d->var->name);
  return otherwise;
}

bool step_privatize(Step *step, Stmt *loop) {
  Func *before = func_with_root(step->arena, step->func, step->func->root, step->tags.next_id);
  Func *after = privatize_scalars(step->arena, before, loop->tag->id);
  if (after == before)
    return false;
  step->func = after;
  step->tags.next_id = after->next_id;
  return true;
}
