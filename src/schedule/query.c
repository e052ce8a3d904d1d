// The public queries, which put the analysis's answers into selectors and text.
#include "analysis/dependence.h"
#include "analysis/footprint.h"
#include "ast/walk.h"
#include "program/print.h"
#include "schedule/state.h"
#include "selector/selector.h"

#include <ft/query.h>

// A hidden statement is named by the nearest visible one around it.
static const char *selector_of(ft_schedule *s, Arena *scratch, Stmt *stmt) {
  StmtList path = stmt_path(scratch, schedule_func(s)->root, stmt->tag->id);
  while (LAST(path)->tag->hidden)
    path.count--;
  return schedule_selector(s, LAST(path)->tag->id);
}

static ft_dependence publish(ft_schedule *s, Arena *scratch, const Dependence *d,
                             Distance distance) {
  static const ft_dependence_kind kinds[] = {[DEPENDENCE_FLOW] = FT_DEPENDENCE_FLOW,
                                             [DEPENDENCE_ANTI] = FT_DEPENDENCE_ANTI,
                                             [DEPENDENCE_OUTPUT] = FT_DEPENDENCE_OUTPUT,
                                             [DEPENDENCE_EFFECT] = FT_DEPENDENCE_EFFECT};
  return (ft_dependence){.kind = kinds[d->kind],
                         .var = d->var ? d->var->name : NULL,
                         .source = selector_of(s, scratch, d->source.stmt),
                         .sink = selector_of(s, scratch, d->sink.stmt),
                         .certain = d->status == FT_ILLEGAL,
                         .reduction = d->is_reduction,
                         .distance = {distance.low[0], distance.high[0]},
                         .description =
                             arena_string(schedule_texts(s), dependence_describe(scratch, d))};
}

int ft_schedule_dependences(ft_schedule *s, const char *loop, ft_dependence *found, int capacity) {
  if (!s)
    return -1;
  GUARD(s->ctx, -1);
  REQUIRE(s->ctx, loop);
  if (capacity > 0)
    REQUIRE(s->ctx, found);
  SCRATCH(scratch, s->ctx);
  Stmt *stmt = select_one(scratch, schedule_func(s), loop);
  if (stmt->kind != FT_STMT_FOR)
    fail_at(s->ctx, FT_INVALID, stmt->tag->place, "`%s` is a <%s>, not a <For>", loop,
            ft_stmt_kind_name(stmt->kind));
  DependenceQuery query = carried_by(scratch, schedule_func(s), stmt, s->options.fp);
  DependenceList all = dependences_list(scratch, &query, capacity > 0);
  DistanceList distances = capacity > 0 ? dependence_distances(scratch, &query) : (DistanceList){0};
  for (int i = 0; i < all.count && i < distances.count && i < capacity; i++)
    found[i] = publish(s, scratch, &all.at[i], distances.at[i]);
  return all.count;
}

static const char *text_of(ft_schedule *s, Expr *e) {
  return e ? print_expr(schedule_texts(s), e) : NULL;
}

ft_status ft_schedule_footprint(ft_schedule *s, const char *stmt, const char *var, ft_access access,
                                ft_footprint *footprint) {
  if (!s)
    return FT_INVALID;
  GUARD(s->ctx, ft_error_status(s->ctx));
  REQUIRE(s->ctx, stmt);
  REQUIRE(s->ctx, var);
  REQUIRE(s->ctx, footprint);
  if ((unsigned)access > FT_ACCESS_WRITE)
    fail(s->ctx, FT_INVALID, "%d is not a kind of access", (int)access);
  SCRATCH(scratch, s->ctx);
  Func *f = schedule_func(s);
  Stmt *region = select_one(scratch, f, stmt);
  Var *variable = select_var(scratch, f, region, var);
  AccessKinds kinds = access == FT_ACCESS_READ    ? ACCESS_READS
                      : access == FT_ACCESS_WRITE ? ACCESS_WRITES
                                                  : ACCESS_ALL;
  Footprint found = footprint_of(scratch, f, STMTS(region), variable, kinds);
  *footprint = (ft_footprint){.empty = true};
  if (found.is_empty)
    return FT_OK;
  ft_span *spans = NEW_ARRAY(schedule_texts(s), ft_span, variable->rank);
  for (int d = 0; d < variable->rank; d++) {
    Span span = found.spans[d];
    spans[d] = (ft_span){text_of(s, span.begin), text_of(s, span.end)};
    if (!span.extent || !expr_is_int(span.extent, &spans[d].max_length))
      spans[d].max_length = -1;
  }
  *footprint = (ft_footprint){.exact = found.is_exact,
                              .condition = found.guard ? text_of(s, found.guard) : "true",
                              .rank = variable->rank,
                              .spans = spans};
  return FT_OK;
}
