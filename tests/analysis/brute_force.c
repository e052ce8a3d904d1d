// The analysis against traces of the interpreter, on random kernels. FT_SEEDS sets how many.
#include "analysis/dependence.h"
#include "analysis/entry.h"
#include "analysis/proof.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "kernels.h"
#include "program/print.h"

#include <string.h>

static const int64_t sizes[][2] = {{0, 3}, {1, 1}, {4, 0}, {3, 5}, {6, 4}};

typedef struct {
  Subject k;
  const char *source;
  bool irregular;
  Trace traces[COUNT_OF(sizes)];
  int *tally; // of the interesting answers, so that the test cannot pass by never meeting one
} Round;

static int for_random_statements(void (*check)(const Round *r, Stmt *s), int seeds) {
  ft_context *ctx = ft_context_new();
  int tally = 0;
  for (int seed = 0; seed < (getenv("FT_SEEDS") ? atoi(getenv("FT_SEEDS")) : seeds); seed++) {
    SCRATCH(a, ctx);
    Round r = {.irregular = seed % 3 == 2, .tally = &tally};
    r.source = random_kernel(a, &(Random){seed}, r.irregular);
    r.k = subject_in(ctx, r.source, NULL);
    r.k.arena = a;
    for (int i = 0; i < COUNT_OF(sizes); i++)
      r.traces[i] = trace_of(r.k, sizes[i][0], sizes[i][1]);
    // Where a product has been taken for a stride, the cells are not those of the traces.
    if (r.k.func->buffers.at[0].var->rank == 1 && r.k.func->buffers.at[1].var->rank == 2)
      EACH (s, stmts_flatten(a, STMTS(r.k.func->root)))
        check(&r, s);
    ft_program_free(r.k.program);
  }
  ft_context_free(ctx);
  return tally;
}

#define EXPECT(r, s, condition)                                                                    \
  do {                                                                                             \
    if (!(condition))                                                                              \
      cr_assert_fail("%s\nat %s in\n%s", #condition, print_stmt_head((r)->k.arena, s),             \
                     (r)->source);                                                                 \
  } while (0)

typedef LIST(const Event *) EventList;

static EventList events_in(const Round *r, const Trace *trace, StmtList region) {
  StmtList inside = stmts_flatten(r->k.arena, region);
  EventList events = {0};
  for (int i = 0; trace->ran && i < trace->events.count; i++)
    if (CONTAINS(inside, trace->events.at[i].stmt))
      PUSH(r->k.arena, events, &trace->events.at[i]);
  return events;
}

static bool conflict(const Event *x, const Event *y) {
  return x->var == y->var && x->offset == y->offset && (x->is_write || y->is_write);
}

static bool is_end(const Event *event, const DependenceEnd *end) {
  return event->stmt == end->stmt && (event->is_write ? end->writes : end->reads) &&
         !memcmp(event->iteration, end->iteration, end->iterators.count * sizeof(int64_t));
}

static bool witness_is_real(const Round *r, const Dependence *d) {
  int64_t values[2] = {0};
  for (int i = 0; i < d->params.count; i++)
    values[d->params.at[i]->name[0] == 'm'] = d->param_values[i];
  Trace trace = trace_of(r->k, values[0], values[1]);
  bool saw_source = false;
  EACH (event, trace.events) {
    if (event.var != d->var || memcmp(event.cell, d->cell, d->var->rank * sizeof(int64_t)) != 0)
      continue;
    if (saw_source && is_end(&event, &d->sink))
      return true;
    saw_source |= is_end(&event, &d->source);
  }
  return !trace.ran;
}

// With `swapped`, whether the loop and the one inside it could not change places.
static bool trace_clashes(const Round *r, const Trace *trace, StmtList body, int depth,
                          bool swapped) {
  EventList events = events_in(r, trace, body);
  for (int i = 0; i < events.count; i++) {
    for (int j = i + 1; j < events.count && share_iteration(events.at[i], events.at[j], depth);
         j++) {
      const int64_t *x = events.at[i]->iteration + depth, *y = events.at[j]->iteration + depth;
      bool counts = swapped ? y[1] < x[1] || (y[1] == x[1] && y[0] < x[0]) : x[0] != y[0];
      if (counts && conflict(events.at[i], events.at[j]))
        return true;
    }
  }
  return false;
}

static void check_query(const Round *r, Stmt *loop, DependenceQuery query, bool swapped) {
  Dependence d = dependence_find(r->k.arena, &query);
  EXPECT(r, loop, (d.status != FT_OK) == dependence_may_exist(r->k.arena, &query));
  EXPECT(r, loop, r->irregular || d.status != FT_UNPROVED || strstr(d.doubt, "jumps"));
  if (d.status == FT_ILLEGAL && d.var)
    EXPECT(r, loop, witness_is_real(r, &d));
  for (int i = 0; i < COUNT_OF(sizes) && !d.status; i++)
    EXPECT(r, loop,
           !trace_clashes(r, &r->traces[i], query.sources, loops_around(r->k, loop), swapped));
  *r->tally += !d.status;
}

static void check_dependences(const Round *r, Stmt *loop) {
  Arena *a = r->k.arena;
  if (loop->kind != FT_STMT_FOR)
    return;
  check_query(r, loop, carried_by(a, r->k.func, loop, 0), false);
  EACH (inner, loop->body)
    if (inner->kind == FT_STMT_FOR)
      check_query(r, loop,
                  (DependenceQuery){
                      r->k.func, loop, .sources = inner->body, .sinks = inner->body,
                      .test = TIMES_REVERSED,
                      .source_time = EXPRS(expr_symbol(a, inner->var), expr_symbol(a, loop->var))},
                  true);
}

Test(brute_force, dependences) {
  cr_expect_gt(for_random_statements(check_dependences, 80), 100);
}

static bool has_cell(EventList events, const int64_t *cell) {
  EACH (event, events)
    if (event->cell[0] == cell[0] && event->cell[1] == cell[1])
      return true;
  return false;
}

// `events` are those of one execution of the statement.
static void check_box(const Round *r, Stmt *s, const Trace *trace, EventList events, Footprint f) {
  const Event *at = events.at[0];
  int64_t begin[2] = {0}, end[2] = {1, 1};
  EXPECT(r, s, !f.is_empty && (f.is_bounded || r->irregular));
  EXPECT(r, s, !f.guard || trace_value(r->k, trace, at, f.guard));
  for (int d = 0; d < at->var->rank && f.is_bounded; d++) {
    begin[d] = trace_value(r->k, trace, at, f.spans[d].begin);
    end[d] = trace_value(r->k, trace, at, f.spans[d].end);
    int64_t origin = trace_value(r->k, trace, at, f.spans[d].origin);
    EXPECT(r, s,
           origin <= begin[d] &&
               end[d] <= origin + trace_value(r->k, trace, at, f.spans[d].extent));
    EACH (event, events)
      EXPECT(r, s, begin[d] <= event->cell[d] && event->cell[d] < end[d]);
  }
  if (!f.is_bounded || (!f.is_exact && !f.member))
    return;
  ++*r->tally;
  for (int64_t x = begin[0]; x < min64(end[0], begin[0] + 8); x++) {
    for (int64_t y = begin[1]; y < min64(end[1], begin[1] + 8); y++) {
      ExprList cell =
          SLICE(EXPRS(expr_int(r->k.arena, x), expr_int(r->k.arena, y)), 0, f.cell.count);
      bool is_member =
          f.is_exact ||
          trace_value(r->k, trace, at, expr_substitute_all(r->k.arena, f.member, f.cell, cell));
      EXPECT(r, s, is_member == has_cell(events, (int64_t[]){x, y}));
    }
  }
}

// Splits off the events of one execution.
static EventList next_execution(EventList *rest, int depth) {
  int count = 1;
  while (count < rest->count && share_iteration(rest->at[0], rest->at[count], depth))
    count++;
  EventList first = SLICE(*rest, 0, count);
  *rest = SLICE(*rest, count, rest->count);
  return first;
}

static EventList events_on(const Round *r, EventList events, Var *var, bool writes_only) {
  EventList chosen = {0};
  EACH (event, events)
    if (event->var == var && (event->is_write || !writes_only))
      PUSH(r->k.arena, chosen, event);
  return chosen;
}

static void check_footprints(const Round *r, Stmt *s) {
  for (int choice = 0; choice < 2 && s->kind == FT_STMT_FOR; choice++) {
    Var *var = r->k.func->buffers.at[choice].var;
    bool writes_only = s->tag->id % 2;
    Footprint f = footprint_of(r->k.arena, r->k.func, STMTS(s), var,
                               writes_only ? ACCESS_WRITES : ACCESS_ALL);
    for (int i = 0; i < COUNT_OF(sizes); i++) {
      EventList rest = events_on(r, events_in(r, &r->traces[i], STMTS(s)), var, writes_only);
      for (int runs = 0; rest.count && runs < 4; runs++)
        check_box(r, s, &r->traces[i], next_execution(&rest, loops_around(r->k, s)), f);
    }
  }
}

Test(brute_force, footprints) {
  cr_expect_gt(for_random_statements(check_footprints, 40), 100);
}

static void check_coverage(const Round *r, Stmt *s) {
  for (int choice = 0; choice < 2 && s->kind == FT_STMT_FOR; choice++) {
    Var *var = r->k.func->buffers.at[choice].var;
    if (!stmts_read(STMTS(s), var) || !reads_are_covered(r->k.arena, r->k.func, STMTS(s), var))
      continue;
    ++*r->tally;
    for (int i = 0; i < COUNT_OF(sizes); i++) {
      for (EventList rest = events_on(r, events_in(r, &r->traces[i], STMTS(s)), var, false);
           rest.count;) {
        EventList written = {0};
        EACH (event, next_execution(&rest, loops_around(r->k, s))) {
          EXPECT(r, s, event->is_write || has_cell(written, event->cell));
          PUSH(r->k.arena, written, event);
        }
      }
    }
  }
}

Test(brute_force, coverage) {
  cr_expect_gt(for_random_statements(check_coverage, 100), 10);
}

static void check_ranges(const Round *r, Stmt *root) {
  for (int choice = 0; choice < 2 && root->kind == FT_STMT_FUNC; choice++) {
    const Buffer *buffer = &r->k.func->buffers.at[choice];
    BufferRange range = buffer_range(&(Tags){r->k.arena}, r->k.func, buffer, ACCESS_ALL, false);
    EXPECT(r, root, range.is_known || r->irregular);
    for (int i = 0; i < COUNT_OF(sizes) && range.is_known; i++) {
      const Trace *trace = &r->traces[i];
      EventList events = events_on(r, events_in(r, trace, root->body), buffer->var, false);
      bool accessed = trace_value(r->k, trace, NULL, range.accessed);
      EXPECT(r, root, accessed || !events.count);
      int64_t begin = trace_value(r->k, trace, NULL, range.begin);
      int64_t end = trace_value(r->k, trace, NULL, range.end);
      EACH (event, events)
        EXPECT(r, root, begin <= event->offset && event->offset < end);
      *r->tally += events.count > 0;
    }
  }
}

Test(brute_force, entry_ranges) {
  cr_expect_gt(for_random_statements(check_ranges, 60), 100);
}
