// Cuts a kernel into operations. An operation is a whole statement that runs in one context, and is
// one transfer or else only computes. The loops and branches around operations are written out.
#include "arith/simplify.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "opsched/timeline.h"
#include "program/print.h"
#include "support/number.h"

#include <inttypes.h>
#include <strings.h>

enum { MAX_TRIPS = 10 * MAX_OPERATIONS };
#define MAX_VARIABLE_BYTES (INT64_C(1) << 50)

typedef struct {
  Timeline *timeline;
  Arena *arena;
  int64_t trips;
} Cutter;

// Where in the written-out kernel a statement is.
typedef struct {
  const char *trip;
  Stmt *named_context;
} StmtOrigin;

int timeline_resolve(const Timeline *t, Stmt *s, const char *name, StringList names,
                     const char *what) {
  for (int i = 0; i < names.count; i++)
    if (!strcasecmp(names.at[i], name))
      return i;
  fail_at(arena_context(t->arena), FT_INVALID, s->tag->place,
          "the machine `%s` has no %s `%s`; it has %s", t->machine->name, what, name,
          join(t->arena, names, ", "));
}

void timeline_refuse_unknown(const Timeline *t, Stmt *s, Expr *e) {
  ft_context *ctx = arena_context(t->arena);
  EACH (param, t->func->params)
    if (type_is_integer(param.var->type) && expr_uses(e, param.var))
      fail_at(ctx, FT_INVALID, s->tag->place, "a timeline needs a value for the parameter `%s`",
              param.var->name);
  fail_at(ctx, FT_UNSUPPORTED, s->tag->place,
          "`%s` depends on data, so the operations cannot be planned ahead",
          print_expr(t->arena, e));
}

static int64_t constant(Cutter *c, Stmt *s, Expr *e) {
  int64_t value;
  if (!expr_is_int(simplify_expr(c->arena, NULL, e), &value))
    timeline_refuse_unknown(c->timeline, s, e);
  return value;
}

static Storage *storage_of(Cutter *c, Var *var) {
  return map_get(&c->timeline->storage_of, var);
}

static void add_storage(Cutter *c, Var *var, Stmt *def, int tier) {
  Timeline *t = c->timeline;
  if (def && def->tier)
    tier = timeline_resolve(t, def, def->tier, machine_tier_names(c->arena, t->machine), "tier");
  map_put(c->arena, &t->storage_of, var, MAKE(c->arena, Storage, var, def, tier));
}

// What the writes in a statement have in common.
typedef struct {
  Cutter *cutter;
  int writes, moves;
  Storage *source, *target; // of the first write, if it is a copy
  bool copies_alike, must_open;
} Survey;

// A scalar that names no tier is a register, so loading it is part of computing.
static bool is_copy(Cutter *c, Stmt *s) {
  if (s->kind != FT_STMT_STORE || s->value->kind != EXPR_LOAD)
    return false;
  Stmt *def = storage_of(c, s->var)->def;
  return !def || def->tier || s->var->rank > 0;
}

static bool survey_stmt(void *data, Stmt *s) {
  Survey *v = data;
  v->must_open |= s->context || s->tier;
  if (!stmt_is_write(s))
    return true;
  Storage *target = storage_of(v->cutter, s->var);
  Storage *source = is_copy(v->cutter, s) ? storage_of(v->cutter, s->value->var) : NULL;
  if (!v->writes++) {
    v->source = source;
    v->target = target;
  }
  v->copies_alike &= source && source == v->source && target == v->target;
  v->moves += source && (source->tier != target->tier ||
                         !v->cutter->timeline->machine->tiers.at[source->tier].compute);
  return true;
}

static Survey survey(Cutter *c, Stmt *s) {
  Survey v = {c, .copies_alike = true};
  Walker walker = {.stmt = survey_stmt, .data = &v};
  survey_stmt(&v, s);
  v.must_open = false;
  walk_stmts(&walker, s->body);
  walk_stmts(&walker, s->orelse);
  v.must_open |= v.moves && !v.copies_alike;
  return v;
}

static void declare(Cutter *c, Stmt *def) {
  Storage *storage = storage_of(c, def->var);
  int64_t bytes = (int64_t)ft_type_size(def->var->type);
  storage->extents = (ExprList){0};
  storage->is_fresh = true;
  EACH (extent, def->index) {
    int64_t size = max64(0, constant(c, def, extent));
    PUSH(c->arena, storage->extents, expr_int(c->arena, size));
    if (__builtin_mul_overflow(bytes, size, &bytes) || bytes > MAX_VARIABLE_BYTES)
      bytes = MAX_VARIABLE_BYTES + 1;
  }
  storage->bytes = max64(storage->bytes, bytes);
}

static void bind_storage(Cutter *c, Operation *operation, Storage *storage) {
  Timeline *t = c->timeline;
  int number = t->operations.count;
  if (!storage->lifetimes.count)
    PUSH(c->arena, t->storages, storage);
  if (storage->is_fresh || !storage->lifetimes.count) {
    PUSH(c->arena, storage->lifetimes, number);
    PUSH(c->arena, storage->lifetimes, number);
  }
  LAST(storage->lifetimes) = number;
  storage->is_fresh = false;
  PUSH(c->arena, operation->bindings, (Binding){storage, storage->extents});
}

static void add_operation(Cutter *c, Stmt *s, StmtOrigin site, const Survey *v) {
  Timeline *t = c->timeline;
  if (t->operations.count == MAX_OPERATIONS)
    fail_at(arena_context(c->arena), FT_LIMIT, s->tag->place,
            "more than the limit of %d operations; cache larger tiles", MAX_OPERATIONS);
  Operation *operation = NEW(c->arena, Operation);
  operation->stmt = s;
  operation->trip = *site.trip ? format(c->arena, "[%s]", site.trip) : "";
  operation->named_context = site.named_context;
  if (v->writes && v->copies_alike) {
    operation->source = v->source;
    operation->target = v->target;
  }
  SCRATCH(scratch, arena_context(c->arena));
  EACH (var, vars_free(scratch, STMTS(s)))
    if (storage_of(c, var))
      bind_storage(c, operation, storage_of(c, var));
  PUSH(c->arena, t->operations, operation);
}

static void cut_list(Cutter *c, StmtList list, StmtOrigin site);

static void cut_loop(Cutter *c, Stmt *loop, StmtOrigin site) {
  int64_t end = constant(c, loop, loop->end);
  for (int64_t i = constant(c, loop, loop->begin); loop->step > 0 ? i < end : i > end;
       i += loop->step) {
    if (++c->trips > MAX_TRIPS)
      fail_at(arena_context(c->arena), FT_LIMIT, loop->tag->place,
              "the loops around operations make more than the limit of %d trips", MAX_TRIPS);
    StmtOrigin inner = {format(c->arena, "%s%s%" PRId64, site.trip, *site.trip ? "," : "", i),
                        site.named_context};
    cut_list(c, stmts_substitute(c->arena, loop->body, loop->var, expr_int(c->arena, i)), inner);
  }
}

// Whether it is a branch that is decided, or a loop that makes at most one trip. Opening those
// shows an operation under its own name.
static bool is_trivial(Cutter *c, Stmt *s) {
  int64_t value;
  if (s->kind == FT_STMT_IF)
    return expr_is_int(simplify_expr(c->arena, NULL, s->cond), &value);
  return s->kind == FT_STMT_FOR && s->body.count == 1 && s->body.at[0]->kind == FT_STMT_IF &&
         expr_is_int(simplify_expr(c->arena, NULL, loop_trips(c->arena, s)), &value) && value <= 1;
}

static void cut_stmt(Cutter *c, Stmt *s, StmtOrigin site) {
  site.named_context = s->context ? s : site.named_context;
  if (s->kind == FT_STMT_VAR_DEF) {
    declare(c, s);
    return;
  }
  if (s->kind == FT_STMT_ASSERT && !*site.trip && !expr_reads_memory(s->cond)) {
    PUSH(c->arena, c->timeline->checks, s);
    return;
  }
  if (s->kind == FT_STMT_ASSUME || (s->kind == FT_STMT_EVAL && s->value->kind == EXPR_ADDRESS))
    return;
  Survey v = survey(c, s);
  if (!v.must_open && !is_trivial(c, s))
    add_operation(c, s, site, &v);
  else if (s->kind == FT_STMT_FOR)
    cut_loop(c, s, site);
  else if (s->kind == FT_STMT_IF)
    cut_list(c, constant(c, s, s->cond) ? s->body : s->orelse, site);
  else
    cut_list(c, s->body, site);
}

static void cut_list(Cutter *c, StmtList list, StmtOrigin site) {
  EACH (s, list)
    cut_stmt(c, s, site);
}

static void require_plannable(Cutter *c, Stmt *s) {
  Stmt *root = c->timeline->func->root;
  const char *obstacle = NULL;
  if (s->kind == FT_STMT_WHILE)
    obstacle = "a loop whose number of trips is not known";
  else if (stmt_is_jump(s) && s != LAST(root->body))
    obstacle = "a jump";
  else if (s->value && s->value->kind == EXPR_CALL && !s->value->callee->pure)
    obstacle = "an impure call";
  if (obstacle)
    fail_at(arena_context(c->arena), FT_UNSUPPORTED, s->tag->place,
            "a timeline cannot be planned around %s", obstacle);
}

void timeline_find_operations(Timeline *t) {
  Cutter c = {t, t->arena};
  EACH (buffer, t->func->buffers)
    add_storage(&c, buffer.var, NULL, t->machine->argument_tier);
  EACH (s, stmts_flatten(t->arena, t->func->root->body)) {
    require_plannable(&c, s);
    if (s->kind == FT_STMT_VAR_DEF)
      add_storage(&c, s->var, s, t->machine->local_tier);
  }
  cut_list(&c, t->func->root->body, (StmtOrigin){""});
}
