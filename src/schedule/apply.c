// The one way in which a step is applied. It works in an arena of its own, which becomes the
// schedule's next version if all goes well, and is otherwise given back.
#include "program/print.h"
#include "program/verify.h"
#include "schedule/arguments.h"
#include "schedule/marks.h"
#include "schedule/state.h"

#include <string.h>

typedef struct {
  ft_schedule *schedule;
  const StepCall *call;
  Step step;
  const StepArg *focus; // the argument at fault, if there is one
  const char *spelling;
  Version *version; // the schedule's, and then the lines that this step has added
  StepResults results;
} Attempt;

// The arenas are not on loan, since a refusal's message and clash are made from what they hold.
static void start(Attempt *attempt) {
  ft_schedule *s = attempt->schedule;
  Step *step = &attempt->step;
  attempt->spelling = attempt->call->primitive->name;
  attempt->version = s->version;
  *step = (Step){.ctx = s->ctx,
                 .func = s->version->func,
                 .fp = s->options.fp,
                 .target = s->options.target,
                 .lineage = s->lineage};
  arena_keep(step->arena = arena_new(s->ctx));
  arena_keep(step->scratch = arena_new(s->ctx));
  arena_hold(step->arena, s->version->arena);
  if (s->is_automatic && !marks_reorder_a_product(step))
    step->fp |= FP_KEEP_PRODUCTS;
  step->tags = (Tags){step->arena, step->func->next_id};
  attempt->spelling = spell_call(step->scratch, step->func, attempt->call, NULL);
  read_values(step, attempt->call, &attempt->focus);
}

static void add_line(Attempt *attempt, const char *line) {
  Step *step = &attempt->step;
  if (attempt->version->steps >= MAX_SCHEDULE_STEPS)
    refuse(step, FT_LIMIT, NULL, "a schedule may have at most %d steps", MAX_SCHEDULE_STEPS);
  attempt->version = MAKE(step->arena, struct Version, step->arena, step->func, attempt->version,
                          line, attempt->version->steps + 1);
}

static void commit(Attempt *attempt, const char *line) {
  ft_schedule *s = attempt->schedule;
  Step *step = &attempt->step;
  EACH (id, step->results)
    attempt->results.at[attempt->results.count++] = id < 0 ? NULL : schedule_selector(s, id);
  add_line(attempt, line);
  if (s->options.verbose >= 2)
    print_verbose(s->ctx, format(step->scratch, "// after %s\n%s", line,
                                 print_func(step->scratch, step->func)));
  arena_retain(step->arena);
  schedule_set_version(s, attempt->version);
}

// `given` is the program that the arguments were found in.
static void respell(Attempt *attempt, Func *given) {
  Step *step = &attempt->step;
  StepCall call = *attempt->call;
  bool differs = false;
  for (int i = 0; i < MAX_STEP_PARAMS; i++) {
    differs |= step->logged[i] != NULL;
    call.args[i] = step->logged[i] ? *step->logged[i] : call.args[i];
  }
  if (differs)
    attempt->spelling = spell_call(step->scratch, given, &call, step->args);
}

// A label changes the tree, so the operands are then found again.
static void find_and_name_operands(Attempt *attempt) {
  const StepCall *call = attempt->call;
  Step *step = &attempt->step;
  find_operands(step, call, &attempt->focus);
  StmtList unnamed = call->primitive == &label_step ? (StmtList){0} : unnamed_operands(step, call);
  if (!unnamed.count)
    return;
  EACH (s, unnamed)
    add_line(attempt, label_operand(step, call, s));
  for (int i = 0; i < MAX_STEP_PARAMS; i++)
    step->args[i].stmts = (StmtList){0};
  find_operands(step, call, &attempt->focus);
}

static void run(Attempt *attempt) {
  const StepCall *call = attempt->call;
  Step *step = &attempt->step;
  find_and_name_operands(attempt);
  Func *given = step->func;
  attempt->spelling = spell_call(step->scratch, step->func, call, step->args);
  if (!call->primitive->verbatim)
    structure_operands(step);
  Func *before = step->func;
  call->primitive->run(step);
  if (step->tags.next_id > step->func->next_id)
    step->func = func_with_root(step->arena, step->func, step->func->root, step->tags.next_id);
  verify_func(step->ctx, step->func, FT_INTERNAL);
  recheck_marks(step, before);
  respell(attempt, given);
  commit(attempt, format(step->arena, "%s%s", label_results(step, call), attempt->spelling));
}

static bool try_step(Attempt *attempt) {
  GUARD(attempt->schedule->ctx, false);
  start(attempt);
  if (attempt->call->primitive->compose)
    attempt->call->primitive->compose(attempt->schedule, attempt->step.args);
  else
    run(attempt);
  return true;
}

// A script's line takes the place of the kernel's, and a fault in a selector moves into that line.
static Place refusal_place(const Attempt *attempt, Place fault) {
  const StepArg *focus = attempt->focus;
  if (!attempt->call->place.file)
    return fault;
  Place place = focus && focus->place.file ? focus->place : attempt->call->place;
  if (focus && !focus->count && !fault.file && fault.column)
    place.column += fault.column - 1;
  return place;
}

static void record_refusal(Attempt *attempt) {
  ft_schedule *s = attempt->schedule;
  ft_status status = ft_error_status(s->ctx);
  const char *reason = ft_error_reason(s->ctx), *verdict = "";
  if (status == FT_ILLEGAL || status == FT_UNPROVED || status == FT_INTERNAL)
    verdict = ft_status_name(status);
  if (!strncmp(reason, verdict, strlen(verdict)))
    verdict = "";
  error_set(&s->refusal, status, refusal_place(attempt, ft_error_place(s->ctx)), "%.300s: %s%s%s",
            attempt->spelling, verdict, *verdict ? ": " : "", reason);
}

static void keep_evidence(Attempt *attempt) {
  ft_schedule *s = attempt->schedule;
  Step *step = &attempt->step;
  GUARD(s->ctx, (void)0);
  arena_hold(step->scratch, step->arena);
  s->evidence = arena_retain(step->scratch);
  s->clash = step->clash;
}

static void report(const ft_schedule *s) {
  GUARD(s->ctx, (void)0);
  fail_at(s->ctx, s->refusal.status, s->refusal.place, "%s", s->refusal.reason);
}

StepResults schedule_apply(ft_schedule *s, const StepCall *call) {
  if (!s || s->refusal.status)
    return (StepResults){0};
  Attempt attempt = {s, call};
  bool was_automatic = s->is_automatic;
  s->is_automatic |= call->primitive->compose != NULL;
  if (call->primitive->compose)
    ft_schedule_begin(s);
  if (!try_step(&attempt) && !s->refusal.status) {
    record_refusal(&attempt);
    if (attempt.step.clash)
      keep_evidence(&attempt);
    report(s);
  }
  if (call->primitive->compose)
    ft_schedule_commit(s);
  s->is_automatic = was_automatic;
  arena_release(attempt.step.scratch);
  arena_release(attempt.step.arena);
  return s->refusal.status ? (StepResults){0} : attempt.results;
}
