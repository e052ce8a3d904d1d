// The schedule object. Programs are immutable, so a transaction or a fork only notes a version.
#include "program/print.h"
#include "schedule/state.h"
#include "selector/selector.h"
#include "target/target.h"

#include <string.h>

static void drop_refusal(ft_schedule *s) {
  arena_release(s->evidence);
  s->evidence = NULL;
  s->clash = NULL;
  s->refusal.status = FT_OK;
  s->refusal.message[0] = '\0';
}

void schedule_set_version(ft_schedule *s, Version *version) {
  Version *old = s->version;
  s->version = version;
  arena_release(s->texts);
  s->texts = NULL;
  s->log = s->text = NULL;
  if (old)
    arena_release(old->arena);
}

static void finalize(void *s) {
  drop_refusal(s);
  schedule_set_version(s, NULL);
}

static ft_schedule *schedule_at(Version *version, Lineage *lineage, ft_schedule_options options) {
  Arena *a = arena_new(arena_context(version->arena));
  ft_schedule *s = NEW(a, ft_schedule);
  s->ctx = arena_context(a);
  s->arena = a;
  s->options = options;
  s->lineage = lineage;
  arena_defer(a, finalize, s);
  arena_retain(version->arena);
  schedule_set_version(s, version);
  return s;
}

ft_schedule *ft_schedule_new(ft_program *program, const ft_schedule_options *options) {
  if (!program)
    return NULL;
  ft_context *ctx = arena_context(program->arena);
  GUARD(ctx, NULL);
  ft_schedule_options chosen = options ? *options : (ft_schedule_options){0};
  if (chosen.fp & ~(unsigned)(FT_FP_STRICT | FT_FP_RECIPROCALS))
    fail(ctx, FT_INVALID, "%#x is not a set of FT_FP flags", chosen.fp);
  if (program->script && chosen.fp & ~program->fp & FT_FP_NO_REASSOCIATE)
    fail(ctx, FT_INVALID, "the program comes from steps that were free to reassociate");
  chosen.fp |= program->fp;
  chosen.target =
      target_for_threads(ctx, chosen.target ? chosen.target : target_host(ctx), chosen.threads);
  Arena *a = arena_new(ctx);
  arena_hold(a, program->arena);
  ft_schedule *s =
      schedule_at(MAKE(a, struct Version, a, program->func),
                  MAKE(a, Lineage, program->original, program->script, .arena = a), chosen);
  arena_release(a);
  return s;
}

static void copy_error(Error *to, const Error *from) {
  error_set(to, from->status, from->place, "%s", from->reason);
}

ft_schedule *ft_schedule_fork(ft_schedule *s) {
  if (!s)
    return NULL;
  GUARD(s->ctx, NULL);
  ft_schedule *fork = schedule_at(s->version, s->lineage, s->options);
  if (s->refusal.status)
    copy_error(&fork->refusal, &s->refusal);
  return fork;
}

void ft_schedule_free(ft_schedule *s) {
  if (s)
    arena_release(s->arena);
}

ft_context *ft_schedule_context(const ft_schedule *s) {
  return s ? s->ctx : NULL;
}

Func *schedule_func(const ft_schedule *s) {
  return s->version->func;
}

const ft_schedule_options *schedule_options(const ft_schedule *s) {
  return &s->options;
}

const struct Clash *schedule_clash(const ft_schedule *s) {
  return s->clash;
}

static const char *log_text(Arena *a, const ft_schedule *s) {
  int count = s->version->steps;
  const char **lines = NEW_ARRAY(a, const char *, count);
  for (Version *v = s->version; v->previous; v = v->previous)
    lines[v->steps - 1] = v->line;
  Text log = {a};
  text_add(&log, s->lineage->script ? s->lineage->script : "");
  for (int i = 0; i < count; i++)
    text_printf(&log, "%s\n", lines[i]);
  return text_string(&log);
}

Arena *schedule_texts(ft_schedule *s) {
  if (!s->texts)
    arena_keep(s->texts = arena_new(s->ctx));
  return s->texts;
}

const char *ft_schedule_log(ft_schedule *s) {
  if (!s)
    return NULL;
  GUARD(s->ctx, NULL);
  if (!s->log)
    s->log = log_text(schedule_texts(s), s);
  return s->log;
}

const char *ft_schedule_text(ft_schedule *s) {
  if (!s)
    return NULL;
  GUARD(s->ctx, NULL);
  if (!s->text)
    s->text = print_func(schedule_texts(s), s->version->func);
  return s->text;
}

static _Noreturn void report_refusal(const ft_schedule *s) {
  fail_at(s->ctx, s->refusal.status, s->refusal.place, "%s", s->refusal.reason);
}

ft_program *ft_schedule_program(ft_schedule *s) {
  if (!s)
    return NULL;
  GUARD(s->ctx, NULL);
  if (s->refusal.status)
    report_refusal(s);
  Arena *a = arena_new(s->ctx);
  arena_hold(a, s->version->arena);
  ft_program *program = program_new(a, s->version->func);
  program->original = s->lineage->original;
  program->fp = s->options.fp;
  const char *log = log_text(a, s);
  program->script = *log ? log : NULL;
  return program;
}

ft_status ft_schedule_status(const ft_schedule *s) {
  return s ? s->refusal.status : FT_INVALID;
}

const char *ft_schedule_message(const ft_schedule *s) {
  return s ? s->refusal.message : "error: the schedule is null";
}

void schedule_refuse(ft_schedule *s) {
  if (!s->refusal.status)
    error_set(&s->refusal, ft_error_status(s->ctx), ft_error_place(s->ctx), "%s",
              ft_error_reason(s->ctx));
}

void ft_schedule_clear(ft_schedule *s) {
  if (!s || !s->refusal.status)
    return;
  if (!strcmp(ft_error_reason(s->ctx), s->refusal.reason))
    ft_error_clear(s->ctx);
  drop_refusal(s);
}

static void lose_savepoint(ft_schedule *s) {
  s->lost_savepoints++;
  schedule_refuse(s);
}

void ft_schedule_begin(ft_schedule *s) {
  if (!s)
    return;
  GUARD(s->ctx, lose_savepoint(s));
  if (s->lost_savepoints)
    s->lost_savepoints++;
  else
    PUSH(s->arena, s->savepoints, (Savepoint){s->version, s->refusal.status != FT_OK});
}

// A savepoint needs no reference of its own: every later version holds it.
static Savepoint pop_savepoint(ft_schedule *s) {
  if (s->lost_savepoints) {
    s->lost_savepoints--;
    return (Savepoint){s->version, true};
  }
  if (!s->savepoints.count)
    fail(s->ctx, FT_INVALID, "no transaction is open");
  return s->savepoints.at[--s->savepoints.count];
}

static void roll_back(ft_schedule *s, Savepoint savepoint) {
  arena_retain(savepoint.version->arena);
  schedule_set_version(s, savepoint.version);
}

ft_status ft_schedule_commit(ft_schedule *s) {
  if (!s)
    return FT_INVALID;
  GUARD(s->ctx, (schedule_refuse(s), s->refusal.status));
  Savepoint savepoint = pop_savepoint(s);
  if (s->refusal.status)
    roll_back(s, savepoint);
  return s->refusal.status;
}

void ft_schedule_abort(ft_schedule *s) {
  if (!s)
    return;
  GUARD(s->ctx, schedule_refuse(s));
  Savepoint savepoint = pop_savepoint(s);
  roll_back(s, savepoint);
  if (!savepoint.was_refused)
    ft_schedule_clear(s);
}

ft_status ft_schedule_probe(ft_schedule *s, ft_schedule_fn *steps, void *user) {
  if (!s)
    return FT_INVALID;
  GUARD(s->ctx, ft_error_status(s->ctx));
  if (!steps)
    fail(s->ctx, FT_INVALID, "the argument `steps` is null");
  if (s->refusal.status)
    report_refusal(s);
  ft_schedule *trial = schedule_at(s->version, s->lineage, s->options);
  trial->options.verbose = 0;
  steps(trial, user);
  if (trial->refusal.status)
    report_refusal(trial); // unwinding frees it
  ft_schedule_free(trial);
  return FT_OK;
}

const char *schedule_selector(ft_schedule *s, int id) {
  while (s->selectors.count <= id)
    PUSH(s->arena, s->selectors, NULL);
  if (!s->selectors.at[id])
    s->selectors.at[id] = format(s->arena, "#%d", id);
  return s->selectors.at[id];
}

int ft_schedule_find_all(ft_schedule *s, const char *selector, const char **matches, int capacity) {
  if (!s)
    return -1;
  GUARD(s->ctx, -1);
  REQUIRE(s->ctx, selector);
  if (capacity > 0)
    REQUIRE(s->ctx, matches);
  SCRATCH(scratch, s->ctx);
  StmtList found = select_all(scratch, s->version->func, selector);
  for (int i = 0; i < found.count && i < capacity; i++)
    matches[i] = schedule_selector(s, found.at[i]->tag->id);
  return found.count;
}
