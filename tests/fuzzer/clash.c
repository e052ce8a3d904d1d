// A step that is called illegal names two iterations that clash. This runs the program with the
// witness's parameters, and watches for the first of them and then the second to touch one cell.
#include "fuzzer.h"
#include "program/interpret.h"
#include "schedule/legal.h"

#include <inttypes.h>

enum { MAX_CLASH_STEPS = 200000 };

typedef struct {
  Arena *arena;
  const Dependence *dependence;
  LIST(void *) read, written; // by the source
  bool has_happened;
} Watch;

static bool is_instance(const DependenceEnd *end, const Touch *touch) {
  if (touch->stmt->tag->id != end->stmt->tag->id || touch->var != end->var ||
      !(touch->is_write ? end->writes : end->reads))
    return false;
  for (int i = 0; i < end->iterators.count && i < touch->iterators.count; i++)
    if (touch->iteration[i] != end->iteration[i])
      return false;
  return true;
}

static void watch_touch(void *data, const Touch *touch) {
  Watch *w = data;
  if (is_instance(&w->dependence->sink, touch))
    w->has_happened |= CONTAINS(w->written, touch->address) ||
                       (touch->is_write && CONTAINS(w->read, touch->address));
  if (!is_instance(&w->dependence->source, touch))
    return;
  if (touch->is_write)
    PUSH(w->arena, w->written, touch->address);
  else
    PUSH(w->arena, w->read, touch->address);
}

// False if the run is cut short, as where the kernel is undefined for the arguments.
static bool run_witness(Watch *w, Func *f, const char *sizes, Random *random) {
  ft_context *ctx = arena_context(w->arena);
  GUARD(ctx, false);
  Trial *trial = trial_new(w->arena, f, random, sizes, 5);
  if (trial)
    interpret(ctx, f, trial->args, &(InterpretOptions){watch_touch, w, MAX_CLASH_STEPS});
  return trial;
}

void judge_clash(Judge *judge, ft_schedule *s) {
  const Clash *clash = schedule_clash(s);
  // Two calls or assertions clash without a cell to watch.
  if (!clash || !clash->dependence.var)
    return;
  SCRATCH(a, ft_schedule_context(s));
  const Dependence *d = &clash->dependence;
  StringList values = {0};
  for (int i = 0; i < d->params.count; i++)
    PUSH(a, values, format(a, "%s=%" PRId64, d->params.at[i]->name, d->param_values[i]));
  const char *sizes = join(a, values, " ");
  Watch watch = {a, d};
  bool has_ended = run_witness(&watch, clash->func, sizes, &(Random){judge->record->subject.seed});
  if (!watch.has_happened && has_ended)
    convict(judge->record, FAULT_FALSE_CLASH, "at %s, this does not happen: %s", sizes,
            ft_schedule_message(s));
  judge->record->clashes_shown += watch.has_happened;
  judge->record->clashes_unreached += !watch.has_happened;
}
