// A timeline for people and for tools: a report, a comparison, JSON, and pictures.
#include "opsched/chart.h"
#include "opsched/timeline.h"
#include "support/json.h"
#include "support/number.h"

#include <inttypes.h>
#include <string.h>

// A longer critical path is shown by its two ends.
enum { MOST_ROWS = 40 };

static const char disclaimer[] = "These cycles are modelled, not measured.";
static const char *const wait_names[] = {[FT_WAIT_NONE] = "nothing",
                                         [FT_WAIT_READ_AFTER_WRITE] = "read after write",
                                         [FT_WAIT_WRITE_AFTER_READ] = "write after read",
                                         [FT_WAIT_WRITE_AFTER_WRITE] = "write after write",
                                         [FT_WAIT_RESOURCE] = "resource"};

static const char *describe_wait(Arena *a, const Operation *o) {
  Text t = {a};
  if (o->shown.wait == FT_WAIT_NONE)
    text_add(&t, "nothing");
  else if (o->shown.wait == FT_WAIT_RESOURCE)
    text_printf(&t, "resource: %s", o->shown.cause);
  else
    text_printf(&t, "data: %s on %s", wait_names[o->shown.wait], o->shown.cause);
  if (o->starves)
    text_add(&t, "; holds a second context by the bank rule");
  if (o->shown.stall)
    text_printf(&t, "; slowed %" PRId64 " cycles on shared banks", o->shown.stall);
  return text_string(&t);
}

static int64_t busy_cycles(const Timeline *t, int context) {
  int64_t cycles = 0;
  EACH (o, t->operations)
    EACH (take, o->takes)
      cycles += take.resource == context ? o->shown.end - o->shown.begin : 0;
  return cycles;
}

static int64_t critical_waits(const Timeline *t, ft_wait wait) {
  int64_t count = 0;
  EACH (i, t->critical_path)
    count += t->operations.at[i]->shown.wait == wait;
  return count;
}

static void write_critical_path(Text *out, const Timeline *t) {
  int width = (int)strlen("operation"), count = t->critical_path.count;
  EACH (i, t->critical_path)
    width = (int)max64(width, (int64_t)strlen(t->operations.at[i]->shown.name));
  text_printf(out, "\ncritical path\n%10s %10s  %-8s %-*s  waited for\n", "begin", "end", "context",
              width, "operation");
  for (int row = 0; row < count; row++) {
    const Operation *o = t->operations.at[t->critical_path.at[row]];
    if (row < MOST_ROWS / 2 || row >= count - MOST_ROWS / 2)
      text_printf(out, "%10" PRId64 " %10" PRId64 "  %-8s %-*s  %s\n", o->shown.begin, o->shown.end,
                  o->shown.context, width, o->shown.name, describe_wait(out->arena, o));
    else if (row == MOST_ROWS / 2)
      text_printf(out, "%10s and %d more\n", "...", count - MOST_ROWS);
  }
}

// Names one change.
static const char *advise(Arena *a, const Timeline *t) {
  int busiest = 0;
  for (int i = 1; i < t->machine->contexts.count; i++)
    busiest = busy_cycles(t, i) > busy_cycles(t, busiest) ? i : busiest;
  EACH (i, t->critical_path) {
    const Operation *o = t->operations.at[i];
    if (o->starves)
      return format(
          a, "%s stays on one bank and shuts transfers out; change its stride, as with var_pad",
          o->shown.name);
    if (o->shown.wait == FT_WAIT_WRITE_AFTER_READ &&
        t->operations.at[o->shown.waited_for]->context != o->context)
      return format(a,
                    "%s waits for the memory of `%s`; a second buffer, as from pipeline, would let "
                    "it overlap",
                    o->shown.name, o->shown.cause);
  }
  return format(a, "%s is the busiest context; give it less work, or fewer and larger operations",
                t->machine->contexts.at[busiest].name);
}

static const char *write_report(Arena *a, const Timeline *t) {
  Text out = {a};
  text_printf(&out, "%s on %s: %d operations. %s\n", t->func->name, t->machine->name,
              t->operations.count, disclaimer);
  text_printf(&out, "makespan %" PRId64 " cycles; no order of them takes under %" PRId64 "\n\n",
              t->makespan, t->bound);
  for (int i = 0; i < t->machine->contexts.count; i++)
    text_printf(&out, "context %-8s busy %10" PRId64 " cycles, %3" PRId64 "%%\n",
                t->machine->contexts.at[i].name, busy_cycles(t, i),
                100 * busy_cycles(t, i) / max64(1, t->makespan));
  for (int i = 0; i < t->machine->tiers.count; i++)
    text_printf(&out, "tier    %-8s uses %10" PRId64 " bytes of %" PRId64 "\n",
                t->machine->tiers.at[i].name, timeline_tier_extent(t, i, false),
                t->machine->tiers.at[i].bytes);
  if (t->critical_path.count) {
    write_critical_path(&out, t);
    text_printf(&out, "\nnext: %s\n", advise(a, t));
  }
  return text_string(&out);
}

static const char *operation_json(Arena *a, const Operation *o) {
  ft_operation shown = o->shown;
  StringList hazards = {0};
  EACH (hazard, o->hazards)
    PUSH(a, hazards,
         format(a, "{\"after\": %d, \"kind\": \"%s\"}", hazard.earlier, wait_names[hazard.kind]));
  return format(a,
                "{\"name\": %s, \"context\": \"%s\", \"begin\": %" PRId64 ", \"end\": %" PRId64
                ", \"stall\": %" PRId64 ", \"transfer\": %s, \"critical\": %s, \"wait\": \"%s\", "
                "\"waited_for\": %d, \"cause\": %s, \"hazards\": [%s]}",
                json_quote(a, shown.name), shown.context, shown.begin, shown.end, shown.stall,
                shown.is_transfer ? "true" : "false", shown.is_critical ? "true" : "false",
                wait_names[shown.wait], shown.waited_for, json_quote(a, shown.cause),
                join(a, hazards, ", "));
}

static const char *write_json(Arena *a, const Timeline *t) {
  StringList variables = {0}, operations = {0};
  EACH (s, t->storages)
    PUSH(
        a, variables,
        format(
            a, "{\"name\": %s, \"tier\": \"%s\", \"address\": %" PRId64 ", \"bytes\": %" PRId64 "}",
            json_quote(a, s->var->name), t->machine->tiers.at[s->tier].name, s->address, s->bytes));
  EACH (o, t->operations)
    PUSH(a, operations, operation_json(a, o));
  return format(a,
                "{\"format\": \"finetile-timeline\", \"version\": 1, \"note\": \"%s\",\n"
                " \"kernel\": %s, \"machine\": %s, \"makespan\": %" PRId64 ", \"bound\": %" PRId64
                ",\n \"variables\": [\n  %s],\n \"operations\": [\n  %s]}\n",
                disclaimer, json_quote(a, t->func->name), json_quote(a, t->machine->name),
                t->makespan, t->bound, join(a, variables, ",\n  "), join(a, operations, ",\n  "));
}

// An operation has a bar in each context that it holds.
static Chart chart_of(Arena *a, const Timeline *t) {
  Chart chart = {
      format(a, "%s on %s: %" PRId64 " cycles", t->func->name, t->machine->name, t->makespan),
      disclaimer, "cycles", machine_context_names(a, t->machine)};
  PUSH(a, chart.legend, "transfer");
  PUSH(a, chart.legend, "computation");
  EACH (o, t->operations)
    EACH (take, o->takes)
      if (take.resource < chart.lanes.count)
        PUSH(a, chart.bars,
             (ChartBar){take.resource, o->shown.begin, o->shown.end, o->shown.name,
                        format(a, "waited for %s", describe_wait(a, o)), !o->shown.is_transfer,
                        o->shown.is_critical});
  return chart;
}

const char *ft_timeline_text(ft_timeline *timeline, ft_timeline_format form) {
  if (!timeline)
    return NULL;
  ft_context *ctx = arena_context(timeline->arena);
  GUARD(ctx, NULL);
  SCRATCH(a, ctx);
  Chart chart = chart_of(a, timeline);
  switch (form) {
  case FT_TIMELINE_REPORT: return arena_string(timeline->arena, write_report(a, timeline));
  case FT_TIMELINE_JSON: return arena_string(timeline->arena, write_json(a, timeline));
  case FT_TIMELINE_SVG: return chart_svg(timeline->arena, &chart);
  case FT_TIMELINE_PERFETTO:
    chart.caption = format(a, "%s A microsecond stands for a cycle.", disclaimer);
    return chart_trace(timeline->arena, &chart);
  }
  fail(ctx, FT_INVALID, "there is no timeline format %d", form);
}

static void compare_row(Text *out, const char *title, int64_t before, int64_t after) {
  text_printf(out, "%-36s %10" PRId64 " %10" PRId64 " %+10" PRId64 "\n", title, before, after,
              after - before);
}

const char *ft_timeline_compare(ft_timeline *timeline, const ft_timeline *baseline) {
  if (!timeline)
    return NULL;
  ft_context *ctx = arena_context(timeline->arena);
  GUARD(ctx, NULL);
  REQUIRE(ctx, baseline);
  Machine *m = timeline->machine;
  if (strcmp(m->json, baseline->machine->json) != 0)
    fail(ctx, FT_INVALID, "timelines on different machines cannot be compared");
  SCRATCH(a, ctx);
  Text out = {a};
  text_printf(&out, "%-36s %10s %10s %10s\n", "", "baseline", "this", "change");
  compare_row(&out, "makespan", baseline->makespan, timeline->makespan);
  compare_row(&out, "operations", baseline->operations.count, timeline->operations.count);
  for (int i = 0; i < m->contexts.count; i++)
    compare_row(&out, format(a, "busy cycles of %s", m->contexts.at[i].name),
                busy_cycles(baseline, i), busy_cycles(timeline, i));
  for (int i = 0; i < m->tiers.count; i++)
    compare_row(&out, format(a, "bytes of %s", m->tiers.at[i].name),
                timeline_tier_extent(baseline, i, false), timeline_tier_extent(timeline, i, false));
  for (ft_wait wait = FT_WAIT_READ_AFTER_WRITE; wait <= FT_WAIT_RESOURCE; wait++)
    compare_row(&out, format(a, "critical waits: %s", wait_names[wait]),
                critical_waits(baseline, wait), critical_waits(timeline, wait));
  return format(timeline->arena, "%s%s\n", text_string(&out), disclaimer);
}
