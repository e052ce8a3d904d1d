// Runs a timeline on the host. Each operation becomes a function of its own, whose locals are
// arguments that point into a copy of their tier. So a hazard that was missed gives a wrong result.
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "opsched/timeline.h"
#include "program/interpret.h"

typedef struct {
  const Storage *storage;
  const Buffer *buffer;
  uintptr_t base;
  bool is_written;
} Argument;

// Hazards were found for arguments that each have memory of their own.
static void require_apart(Arena *a, const Timeline *t, const Value *args) {
  ft_context *ctx = arena_context(a);
  LIST(Argument) seen = {0};
  EACH (s, t->storages) {
    const Buffer *buffer = func_buffer(t->func, s->var);
    if (!buffer || !buffer->base || !s->bytes)
      continue;
    Argument x = {s, buffer, (uintptr_t)interpret_expr(ctx, t->func, args, buffer->base).p,
                  stmts_write(t->func->root->body, s->var)};
    EACH (y, seen) {
      uintptr_t x_begin = x.base + s->lowest, y_begin = y.base + y.storage->lowest;
      bool are_fields = buffer->is_field && y.buffer->is_field && x.base == y.base;
      if ((x.is_written || y.is_written) && !are_fields && x_begin < y_begin + y.storage->bytes &&
          y_begin < x_begin + s->bytes)
        fail(ctx, FT_INVALID, "the arguments `%s` and `%s` overlap", y.storage->var->name,
             s->var->name);
    }
    PUSH(a, seen, x);
  }
}

static Value run_part(const Timeline *t, StmtList body, const Operation *o, char *const *tiers,
                      const Value *given) {
  SCRATCH(a, arena_context(t->arena));
  struct Func *f = func_copy(a, t->func);
  LIST(Value) args = {(Value *)given, f->params.count};
  for (int i = 0; o && i < o->bindings.count; i++) {
    const Storage *s = o->bindings.at[i].storage;
    if (!s->def)
      continue;
    Var *memory =
        func_add_array(a, f, s->var->name, s->var->type, o->bindings.at[i].extents, false, false);
    body = stmts_redirect(a, body, s->var, memory, NULL, NULL);
    PUSH(a, args, (Value){.p = tiers[s->tier] + s->address});
  }
  f->result = stmts_jump_out(body) ? f->result : FT_VOID;
  f->root = stmt_with_body(a, f->root, body);
  return interpret(arena_context(a), f, args.at, NULL);
}

ft_status ft_timeline_run(ft_timeline *timeline, const ft_value *args, ft_value *result) {
  if (!timeline)
    return FT_INVALID;
  ft_context *ctx = arena_context(timeline->arena);
  GUARD(ctx, ft_error_status(ctx));
  if (timeline->func->params.count)
    REQUIRE(ctx, args);
  SCRATCH(a, ctx);
  char *tiers[MAX_MACHINE_PARTS] = {0};
  for (int tier = 0; tier < timeline->machine->tiers.count; tier++)
    tiers[tier] = arena_alloc(a, timeline_tier_extent(timeline, tier, true), 1);
  run_part(timeline, timeline->checks, NULL, tiers, args);
  require_apart(a, timeline, args);
  EACH (number, timeline->by_start) {
    const Operation *o = timeline->operations.at[number];
    Value value = run_part(timeline, STMTS(o->stmt), o, tiers, args);
    if (result && o->stmt->kind == FT_STMT_RETURN)
      *result = value;
  }
  return FT_OK;
}
