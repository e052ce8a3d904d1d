// The worker's way through one source, and its notes on what it did.
#include "worker.h"

#include <string.h>

// The steps of a script, each once. Its lines are comments, or `RESULTS = STEP(ARGUMENTS)`.
static const char *steps_of(const char *script) {
  Words seen = {0};
  const char *list = "";
  for (const char *line = script; *(line += strspn(line, "\n ")); line += strcspn(line, "\n")) {
    const char *end = line + strcspn(line, "(\n"), *start = end;
    while (start > line && start[-1] != ' ')
      start--;
    const char *step = formatted("%.*s", (int)(end - start), start);
    if (*line == '#' || *end != '(' || !strcmp(step, "label") || *last_match(seen, step))
      continue;
    list = formatted("%s%s%s", list, seen.count ? ", " : "", step);
    add_word(&seen, step);
  }
  return *list ? list : "no steps";
}

static const char *outcome_of(const NestPlan *nest) {
  const ft_loop_region *region = nest->region;
  const char *subject = region->nests > 1
                            ? formatted("%d loop nests in `%s`", region->nests, region->function)
                            : formatted("loop nest in `%s`", region->function);
  if (nest->reason)
    return formatted("%s left to the compiler: %s", subject, nest->reason);
  if (!nest->script)
    return formatted("%s will be recorded", subject);
  return formatted("%s scheduled with %s: %.1f times as fast %s", subject, steps_of(nest->script),
                   nest->gain, nest->is_measured ? "when timed" : "by the model");
}

static json_t *nest_json(const NestPlan *nest) {
  const ft_loop_region *region = nest->region;
  const char *problem = nest->record ? nest->record->problem : NULL;
  const char *message =
      formatted("%s%s%s", outcome_of(nest), problem ? "; " : "", problem ? problem : "");
  return json_pack("{s:o,s:i,s:i,s:o,s:i,s:b,s:o,s:o,s:o,s:b,s:o,s:o,s:b,s:o}", "file",
                   json_text(region->place.file), "line", region->place.line, "column",
                   region->place.column, "function", json_text(region->function), "nests",
                   region->nests, "taken", !nest->reason, "reason", json_text(nest->reason),
                   "symbol", json_text(nest->reason || !nest->object ? NULL : nest->name), "gain",
                   nest->script ? json_number(nest->gain) : json_null(), "measured",
                   nest->is_measured, "sizes", json_text(nest->sizes), "script",
                   json_text(nest->script), "warning", nest->is_warning, "message",
                   json_text(message));
}

// Returns why the whole source is left, or null.
static const char *improve(SourcePlan *plan) {
  size_t size;
  plan->text = read_whole(source_file(plan->build, plan->source, "text.i"), &size);
  if (!plan->ctx || !plan->text || strlen(plan->text) != size)
    return "its preprocessed text cannot be read";
  if (plan->toolchain->obstacle)
    return plan->toolchain->obstacle;
  ft_unit_options options = {plan->source->path, plan->toolchain->language.at,
                             plan->toolchain->triple, !plan->toolchain->is_clang};
  if (!(plan->unit = ft_unit_parse(plan->ctx, plan->text, &options)))
    return ft_error_reason(plan->ctx);
  plan_nests(plan);
  return assemble(plan);
}

EXPORTED ImproveSource ftc_improve_source;

void ftc_improve_source(const Build *build, const Source *source) {
  ft_context *ctx = ft_context_new();
  Toolchain toolchain = probe_toolchain(build, ctx);
  SourcePlan plan = {build, source, ctx, .toolchain = &toolchain};
  const char *failure = improve(&plan);
  json_t *nests = json_array();
  for (const NestPlan *nest = failure ? NULL : plan.nests; nest; nest = nest->next)
    json_array_append_new(nests, nest_json(nest));
  json_t *notes = json_pack("{s:o,s:o}", "left", json_text(failure), "nests", nests);
  json_dump_file(notes, source_file(build, source, "notes.json"), 0);
  json_decref(notes);
}
